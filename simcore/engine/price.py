"""The price rule: each request at the rates of its own time and size."""

import numpy as np

from simcore.engine.compiled import Ints, Record, Records, kernel, step
from simcore.inputs.catalogue import BILLED, FRESH, OUTPUT, READ, REQUESTS, WRITE
from simcore.inputs.ranges import Floats
from simcore.inputs.rates import STEP_SECONDS, PriceList

CELL = len(BILLED)  # the counts that are tallied for one day and row of rates


@step
def rate_row(row_at: Ints, tier_starts: Ints, seconds: float, prompt_tokens: int) -> int:
    """`seconds` count from the price list's origin. A tier reprices the whole request."""
    row = row_at[np.uint64(int(min(seconds * (1 / STEP_SECONDS) + 1e-9, len(row_at) - 1)))]
    for start in tier_starts:
        row += prompt_tokens > start
    return row


@step
def tally(request: Record, cell: int, counts: Ints) -> None:
    """Prices are linear within a row of rates, so tokens are added up first and priced afterwards."""
    at = np.uint64(cell * CELL)
    counts[at + np.uint64(FRESH)] += request.context + request.transient - request.cached
    counts[at + np.uint64(READ)] += request.read
    counts[at + np.uint64(WRITE)] += request.cached - request.read
    counts[at + np.uint64(OUTPUT)] += request.output
    counts[at + np.uint64(REQUESTS)] += 1


@step
def rewrite(tokens: int, cell: int, counts: Ints) -> None:
    """Tokens that were tallied as read turn out to be written."""
    counts[cell * CELL + READ] -= tokens
    counts[cell * CELL + WRITE] += tokens


@kernel
def _rate_rows(row_at: Ints, tier_starts: Ints, seconds: Floats, prompt_tokens: Ints, rows: Ints) -> None:
    for index in range(len(rows)):
        rows[index] = rate_row(row_at, tier_starts, seconds[index], prompt_tokens[index])


def rate_rows(prices: PriceList, times: Floats, prompt_tokens: Ints) -> Ints:
    """Each request's row of `prices.usd_per_token`. Times are seconds since 1970."""
    rows = np.empty(len(times), np.int64)
    _rate_rows(prices.row_at, prices.tier_starts, times - prices.origin, prompt_tokens.astype(np.int64), rows)
    return rows


def billed_counts(rows: Records) -> Floats:
    """[request, BILLED], with every write at the short lifetime."""
    counts = np.zeros((len(rows), CELL))
    counts[:, FRESH] = rows["context"] + rows["transient"] - rows["cached"]
    counts[:, READ] = rows["read"]
    counts[:, WRITE] = rows["cached"] - rows["read"]
    counts[:, OUTPUT] = rows["output"]
    counts[:, REQUESTS] = 1
    return counts
