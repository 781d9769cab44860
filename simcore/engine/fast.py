"""The fast driver: blocks of conversations, in no particular time order, tallied and then dropped."""

import numpy as np

from simcore.engine.cache import serve
from simcore.engine.compiled import Ints, Records, kernel
from simcore.engine.draw import TOO_LONG, draw_block, new_rows, refuse_too_long
from simcore.engine.prepare import Prepared
from simcore.engine.price import CELL, rate_row, tally
from simcore.engine.records import CURSOR
from simcore.engine.tables import Tables
from simcore.engine.warmth import BIN, chill, mark, settle
from simcore.inputs.ranges import Floats

BLOCK = 256  # rows, which then stay in the CPU's first cache
SAMPLE_BLOCK = 8192  # a sample's cold starts rest on the means of a block


@kernel
def _drive(
    runs: Records,
    tables: Tables,
    edges: Floats,
    day_of: Ints,
    cumulatives: Floats,
    offset: float,
    row_at: Ints,
    tier_starts: Ints,
    cursors: Records,
    rows: Records,
    bins: Records,
    all_counts: Ints,
    all_started: Ints,
) -> int:
    rate_rows = all_counts.shape[1] // all_started.shape[1] // CELL
    for number in range(len(runs)):
        run, cursor, counts = runs[number], cursors[number], all_counts[number]
        rule, cumulative = run.cache, cumulatives[min(number, len(cumulatives) - 1)]
        shares_prefix = min(rule.prefix, rule.most, rule.stable) >= max(rule.minimum, 1)
        uses_bins = shares_prefix and not run.crowd
        last_bin = 0
        while cursor.conversation < run.conversations:
            enough = SAMPLE_BLOCK if run.crowd else BLOCK
            count = draw_block(run, tables, edges, day_of, cumulative, cursor, rows, enough, all_started[number])
            if count == TOO_LONG:
                return TOO_LONG
            held, expiry = 0, -np.inf
            for index in range(count):
                request = rows[np.uint64(index)]
                held, expiry = serve(rule, request, held, expiry)
                row = rate_row(row_at, tier_starts, offset + request.time, request.context + request.transient)
                request.cell = request.day * rate_rows + row
                tally(request, request.cell, counts)
                if uses_bins:
                    last_bin = max(last_bin, mark(rule, request, request.cell, bins, counts))
            if shares_prefix and run.crowd:
                chill(run, rows[:count], edges, cumulative, counts)
        if uses_bins:
            settle(rule, bins[: last_bin + 1], counts)
    return 0


def needs_time_order(runs: Records) -> np.ndarray:
    """Bins hold one prefix that every read renews. Other runs take the driver that goes in time order."""
    rule = runs["cache"]
    is_cached = np.minimum(rule["prefix"], rule["most"]) > 0
    return is_cached & (runs["crowd"] == 0) & ((rule["tenants"] > 1) | (rule["refresh"] < rule["lifetime"]))


def tally_runs(workload: Prepared, runs: Records, cumulatives: Floats) -> tuple[Ints, Ints]:
    """Billed counts [run, day, row of rates, BILLED], and conversations [run, day]."""
    prices, edges = workload.prices, workload.calendar.edges
    counts = np.zeros((len(runs), workload.days, prices.usd_per_token.shape[1], CELL), np.int64)
    started = np.zeros((len(runs), workload.days), np.int64)
    lifetime = max(runs["cache"]["lifetime"].min(), 60)
    outcome = _drive(
        runs,
        workload.tables,
        edges,
        workload.calendar.day_of,
        cumulatives,
        workload.start - prices.origin,
        prices.row_at,
        prices.tier_starts,
        np.zeros(len(runs), CURSOR),
        new_rows(),
        np.zeros(int((edges[-1] + 366 * 86400) / lifetime) + 1, BIN),
        counts.reshape(len(runs), -1),
        started,
    )
    refuse_too_long(outcome, workload.path)
    return counts, started
