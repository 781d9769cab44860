"""Which of a price list's rows a request is billed at. It needs no Numba, so that pricing a log starts quickly."""

from typing import Any

import numpy as np

from simcore.inputs.ranges import Floats, Ints
from simcore.inputs.rates import STEP_SECONDS, PriceList


def rate_row(row_at: Ints, tier_starts: Ints, seconds: Any, prompt_tokens: Any) -> Any:
    """For one request or an array. `seconds` count from the list's origin. A tier reprices the whole request."""
    row = row_at[np.uint64(np.int64(np.minimum(np.maximum(seconds * (1 / STEP_SECONDS) + 1e-9, 0.0), len(row_at) - 1)))]
    for tier in range(len(tier_starts)):
        row += prompt_tokens > tier_starts[tier]
    return row


def rate_rows(prices: PriceList, times: Floats, prompt_tokens: Floats) -> Ints:
    """Each request's row of `prices.usd_per_token`. Times are seconds since 1970."""
    if prices.usd_per_token.shape[1] == 1:
        return np.zeros(len(times), np.int64)
    return rate_row(prices.row_at, prices.tier_starts, times - prices.origin, prompt_tokens)
