"""The price rule: each request at the rates of its own time and size."""

import numpy as np

from simcore.engine.compiled import Ints, Record, Records, kernel, routine, step, whole_sums
from simcore.inputs.catalogue import BILLED, FRESH, OUTPUT, READ, REQUESTS, WRITE
from simcore.inputs.ranges import Floats
from simcore.inputs.rates import STEP_SECONDS, PriceList


@step
def rate_row(row_at: Ints, tier_starts: Ints, seconds: float, prompt_tokens: float) -> int:
    """`seconds` count from the price list's origin. A tier reprices the whole request."""
    row = row_at[np.uint64(int(min(max(seconds * (1 / STEP_SECONDS) + 1e-9, 0.0), len(row_at) - 1)))]
    for tier in range(len(tier_starts)):
        row += prompt_tokens > tier_starts[tier]
    return row


@whole_sums
def _add_up(block: Record, first: int, end: int, counts: Floats) -> None:
    prompt = cached = read = output = requests = 0.0
    for row in range(np.uint64(first), np.uint64(end)):
        prompt += block.context[row] + block.transient[row]
        cached, read = cached + block.cached[row], read + block.read[row]
        output, requests = output + block.output[row], requests + block.is_billed[row]
    counts[FRESH] += prompt - cached
    counts[READ] += read
    counts[WRITE] += cached - read
    counts[OUTPUT] += output
    counts[REQUESTS] += requests


@routine
def tally(block: Record, offset: float, row_at: Ints, tier_starts: Ints, rate_rows: int, counts: Floats) -> None:
    """Prices are linear within a row of rates, so tokens are added up by day and row, and priced later."""
    size, differences, first = block.size, 0, 0
    if rate_rows > 1:
        for row in range(size):
            prompt = block.context[row] + block.transient[row]
            rates = rate_row(row_at, tier_starts, offset + block.time[row], prompt)
            block.cell[row] = block.day[row] * rate_rows + rates
    else:
        for row in range(size):
            block.cell[row] = block.day[row]
    cell = block.cell[0]
    for row in range(size):
        differences |= block.cell[row] ^ cell
    for row in range(size if differences else 0):
        if block.cell[row] != cell:
            _add_up(block, first, row, counts[cell])
            first, cell = row, block.cell[row]
    _add_up(block, first, size, counts[cell])


@step
def rewrite(tokens: float, cell: int, counts: Floats) -> None:
    """Tokens that were tallied as read turn out to be written."""
    counts[cell, READ] -= tokens
    counts[cell, WRITE] += tokens


@kernel
def _rate_rows(row_at: Ints, tier_starts: Ints, seconds: Floats, prompt_tokens: Floats, rows: Ints) -> None:
    for index in range(len(rows)):
        rows[index] = rate_row(row_at, tier_starts, seconds[index], prompt_tokens[index])


def rate_rows(prices: PriceList, times: Floats, prompt_tokens: Floats) -> Ints:
    """Each request's row of `prices.usd_per_token`. Times are seconds since 1970."""
    rows = np.zeros(len(times), np.int64)
    if prices.usd_per_token.shape[1] > 1:
        _rate_rows(prices.row_at, prices.tier_starts, times - prices.origin, np.array(prompt_tokens, float), rows)
    return rows


def billed_counts(requests: Records) -> Floats:
    """[request, BILLED], with every write at the short lifetime."""
    counts = np.zeros((len(BILLED), len(requests)))
    counts[FRESH] = requests["prompt"] - requests["cached"]
    counts[READ] = requests["read"]
    counts[WRITE] = requests["cached"] - requests["read"]
    counts[OUTPUT] = requests["output"]
    counts[REQUESTS] = 1
    return counts.T
