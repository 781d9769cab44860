"""The driver that goes in time order, for tenants, caches that reads do not renew, ledgers and quotas."""

from collections.abc import Iterator

import numpy as np

from simcore.engine.cache import serve_conversations, share_prefix
from simcore.engine.compiled import Ints, Record, Records, kernel
from simcore.engine.draw import draw_block, new_rows, refuse_too_long
from simcore.engine.prepare import Prepared
from simcore.engine.price import CELL, rate_rows, tally
from simcore.engine.records import CURSOR
from simcore.engine.streams import bits_at
from simcore.inputs.ranges import Floats

BLOCK = 1 << 16


@kernel
def _assign_tenants(run: Record, rows: Records, tenant_of: Ints) -> None:
    for index in range(len(rows)):
        bits = bits_at(bits_at(run.key, rows[index].conversation), -1)
        tenant_of[index] = bits % np.uint64(run.cache.tenants)


def tenants(run: Record, rows: Records) -> Ints:
    tenant_of = np.empty(len(rows), np.int64)
    _assign_tenants(run, rows, tenant_of)
    return tenant_of


def in_time_order(
    workload: Prepared, run: Record, cumulative: Floats, started: Ints, scratch: Records
) -> Iterator[Records]:
    """One run's requests in blocks, with the cache rule applied. `started` counts conversations by day."""
    calendar, cursor = workload.calendar, np.zeros(1, CURSOR)[0]
    expiries = np.full(run["cache"]["tenants"], -np.inf)
    waiting = scratch[:0].copy()
    while cursor["conversation"] < run["conversations"]:
        # Blocks grow with what is carried over, so that no request is sorted many times.
        enough = min(max(BLOCK, len(waiting)), len(scratch) // 4)
        count = draw_block(
            run, workload.tables, calendar.edges, calendar.day_of, cumulative, cursor, scratch, enough, started
        )
        refuse_too_long(count, workload.path)
        serve_conversations(run["cache"], scratch[:count])
        rows = np.concatenate([waiting, scratch[:count]]) if len(waiting) else scratch[:count]
        rows = rows.take(np.argsort(rows["time"], kind="stable"))
        # A later conversation may still start before the requests that lie past the latest start.
        is_last = cursor["conversation"] == run["conversations"]
        ready = len(rows) if is_last else np.searchsorted(rows["time"], cursor["time"], side="right")
        rows, waiting = rows[:ready], rows[ready:]
        share_prefix(run["cache"], rows, tenants(run, rows), expiries)
        yield rows


def priced_rows(workload: Prepared, rows: Records) -> Ints:
    return rate_rows(workload.prices, workload.start + rows["time"], rows["context"] + rows["transient"])


@kernel
def _tally(rows: Records, cells: Ints, counts: Ints) -> None:
    for index in range(len(rows)):
        tally(rows[index], cells[index], counts)


def tally_runs(workload: Prepared, runs: Records, cumulatives: Floats) -> tuple[Ints, Ints]:
    """As the fast driver's."""
    rate_count = workload.prices.usd_per_token.shape[1]
    counts = np.zeros((len(runs), workload.days, rate_count, CELL), np.int64)
    started = np.zeros((len(runs), workload.days), np.int64)
    scratch = new_rows()
    for number, run in enumerate(runs):
        cumulative = cumulatives[min(number, len(cumulatives) - 1)]
        for rows in in_time_order(workload, run, cumulative, started[number], scratch):
            _tally(rows, rows["day"] * rate_count + priced_rows(workload, rows), counts[number].reshape(-1))
    return counts, started
