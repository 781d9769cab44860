"""The quota rule: a request is let in when every meter is below its limit, and then counts in full."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simcore.engine.compiled import Ints, Record, Records, kernel, record, step
from simcore.inputs.plans import WINDOWS
from simcore.inputs.ranges import Floats

SLIDING, ANCHORED, FIXED, MONTHLY = range(len(WINDOWS))
LET_IN, NOT_SERVED = -1, -2  # any other outcome is the limit that stopped the request

METER = record(
    window=np.int64,
    seconds=np.float64,
    size=np.float64,
    reset=np.float64,  # any one time at which a fixed window opens
    # State:
    used=np.float64,
    closes=np.float64,
    oldest=np.int64,  # the first request that a sliding window still holds
)


@step
def _read_meter(meter: Record, time: float, times: Floats, counted: Floats, index: int) -> float:
    """What the window holds at `time`. `counted[i]` is what it took in before request i."""
    if meter.window == SLIDING:
        while meter.oldest < index and times[meter.oldest] <= time - meter.seconds:
            meter.oldest += 1
        return counted[index] - counted[meter.oldest]
    return meter.used if time < meter.closes else 0.0


@step
def _count(meter: Record, time: float, units: float, month_starts: Floats) -> None:
    if time >= meter.closes:
        meter.used, meter.closes = 0.0, time + meter.seconds
        if meter.window == FIXED:
            meter.closes = meter.reset + (np.floor((time - meter.reset) / meter.seconds) + 1) * meter.seconds
        elif meter.window == MONTHLY:
            for start in month_starts[::-1]:
                meter.closes = start if start > time else meter.closes
    meter.used += units


@kernel
def _admit(
    times: Floats,
    units: Floats,
    models: Ints,
    applies: NDArray[np.bool_],
    bounds: Ints,
    meters: Records,
    month_starts: Floats,
    counted: Floats,
    outcomes: Ints,
) -> None:
    for account in range(len(meters)):
        own = meters[account]
        for limit in range(len(own)):
            own[limit].closes, own[limit].oldest, counted[limit, bounds[account]] = (
                -np.inf,
                bounds[account],
                0,
            )
        for index in range(bounds[account], bounds[account + 1]):
            time, model = times[index], models[index]
            outcome = LET_IN if applies[model, len(own)] else NOT_SERVED
            for limit in range(len(own)):
                is_open = outcome == LET_IN and applies[model, limit]
                if is_open and _read_meter(own[limit], time, times, counted[limit], index) >= own[limit].size:
                    outcome = limit
            for limit in range(len(own)):
                counted[limit, index + 1] = counted[limit, index]
                if outcome == LET_IN and applies[model, limit]:
                    _count(own[limit], time, units[index], month_starts)
                    counted[limit, index + 1] += units[index]
            outcomes[index] = outcome


@dataclass(frozen=True)
class Accounts:
    """The requests of several accounts, one account after another, each in time order."""

    bounds: Ints  # where each account's requests begin, and the last one's end
    times: Floats  # seconds since 1970
    models: Ints


def admit(accounts: Accounts, units: Floats, applies: NDArray[np.bool_], meters: Records) -> Ints:
    """Each request's outcome. `meters` is [account, limit].

    `applies[model, limit]` says which limits count a model, and a last column whether it is served at all.
    """
    times, outcomes = accounts.times, np.empty(len(units), np.int64)
    months = np.array([times.min(initial=4e9), times.max(initial=0)]).astype("datetime64[s]").astype("datetime64[M]")
    month_starts = np.arange(months[0], months[1] + 2).astype("datetime64[s]").astype(float)
    counted = np.empty((meters.shape[1], len(units) + 1))
    _admit(times, units, accounts.models, applies, accounts.bounds, meters, month_starts, counted, outcomes)
    return outcomes
