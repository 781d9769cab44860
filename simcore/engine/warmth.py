"""Whether the shared prefix is warm, without putting the requests in time order.

When every request is simulated, bins one lifetime wide settle it exactly: only a bin's first request can
find the prefix cold. A sample has no such neighbours, so there it follows from the true arrival rate.
"""

import math

import numpy as np

from simcore.engine.compiled import Ints, Record, Records, record, step
from simcore.engine.price import rewrite
from simcore.engine.streams import bits_at, uniform
from simcore.inputs.ranges import Floats

# All zero when empty.
BIN = record(first_expiry=np.float64, last_expiry=np.float64, from_prefix=np.int64, cell=np.int64)
SURELY_WARM = 20.0  # conversations within reach of a request


@step
def mark(rule: Record, request: Record, cell: int, bins: Records, counts: Ints) -> int:
    """Note a request in its bin, and return the bin."""
    index = int(min(request.time * (1 / rule.lifetime), len(bins)))
    if index == len(bins):  # a conversation that outlasts the period by a year
        rewrite(request.from_prefix, cell, counts)
        return 0
    entry, expiry = bins[np.uint64(index)], request.time + rule.lifetime
    if expiry < entry.first_expiry or entry.first_expiry == 0:
        entry.first_expiry, entry.from_prefix, entry.cell = expiry, request.from_prefix, cell
    entry.last_expiry = max(entry.last_expiry, expiry)
    return index


@step
def settle(rule: Record, bins: Records, counts: Ints) -> None:
    """Bill the cold starts, and empty the bins."""
    warm_until = -np.inf
    for index in range(len(bins)):
        entry = bins[index]
        if entry.first_expiry:
            if entry.first_expiry > warm_until + rule.lifetime:
                rewrite(entry.from_prefix, entry.cell, counts)
            warm_until = entry.last_expiry
            entry.first_expiry = entry.last_expiry = 0.0


@step
def _interpolate(x: float, xs: Floats, ys: Floats) -> float:
    if x <= xs[0] or x >= xs[-1]:
        return ys[0] if x <= xs[0] else ys[-1]
    low, high = 0, len(xs) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if xs[middle] <= x else (low, middle)
    return ys[low] + (ys[high] - ys[low]) * (x - xs[low]) / (xs[high] - xs[low])


@step
def _arrivals(run: Record, time: float, reach: float, edges: Floats, cumulative: Floats) -> float:
    """The conversations expected to start in the `reach` seconds before `time`."""
    return run.crowd * (_interpolate(time, edges, cumulative) - _interpolate(time - reach, edges, cumulative))


@step
def _cold_weight(run: Record, arrivals: float, chance_draw: float) -> float:
    """On average, the chance that none of the conversations within reach is this tenant's."""
    tenants = run.cache.tenants
    mean = arrivals / tenants
    if mean > SURELY_WARM:
        return 0.0
    if run.is_even:
        return math.pow(1 - 1 / tenants, math.floor(arrivals)) * (1 - arrivals % 1 / tenants)
    cold = math.exp(-mean)
    # Given their number, Poisson gaps are not independent: long ones crowd each other out. Shrinking the
    # coin toward its mean gives the count of long gaps its true variance.
    spread = math.sqrt(max(1 - mean * mean * cold / max(1 - cold, 1e-12), 0.0))
    return cold + spread * ((chance_draw < cold) - cold)


@step
def _rewrites(run: Record, busy: float, edges: Floats, cumulative: Floats) -> float:
    """How often an entry is written if reads do not renew it in full: walk from expiry to expiry."""
    rule = run.cache
    rate, is_steady = run.crowd / rule.tenants, run.is_even and rule.tenants == 1
    draws = writes = tenants = 0
    while tenants < rule.tenants and draws < 3000:  # enough tenants for a steady mean
        tenants += 1
        expiry = seen_until = -np.inf
        while expiry < edges[-1]:
            draws += 1
            wait = (0.5 if is_steady else -math.log(1 - uniform(bits_at(~run.key, draws)))) / rate
            if rule.refresh and seen_until > -np.inf:  # look back for a read that keeps it a little longer
                latest = _interpolate(_interpolate(expiry, edges, cumulative) - wait, cumulative, edges)
                renewed = min(latest + busy, expiry) + rule.refresh
                is_renewed = latest > seen_until and renewed > expiry
                seen_until, expiry = (expiry, renewed) if is_renewed else (-np.inf, expiry)
                continue
            share = _interpolate(expiry - (0 if rule.refresh else busy), edges, cumulative) + wait
            if share >= 1:
                break
            seen_until = max(expiry, _interpolate(share, cumulative, edges))
            expiry, writes = seen_until + rule.lifetime, writes + 1
    return writes * rule.tenants / tenants


@step
def chill(run: Record, rows: Records, edges: Floats, cumulative: Floats, counts: Ints) -> None:
    """Bill a sample's expected cold starts."""
    rule = run.cache
    conversations = lookups = 0
    busy = 0.0  # seconds between a conversation's requests in which it keeps the prefix warm
    for index in range(len(rows)):
        is_first = index == 0 or rows[index].conversation != rows[index - 1].conversation
        gap = 0.0 if is_first else rows[index].time - rows[index - 1].time
        busy += min(gap, rule.lifetime)
        conversations += is_first
        # A conversation that has just used the prefix needs nobody else to have.
        if rule.refresh == rule.lifetime and not is_first and gap <= rule.lifetime:
            rows[index].from_prefix = 0
        lookups += rows[index].from_prefix > 0
    if not lookups:
        return
    busy /= conversations
    weight = 0.0
    if rule.refresh < rule.lifetime:
        weight = _rewrites(run, busy, edges, cumulative) / (run.crowd * lookups / conversations)
    for index in range(len(rows)):
        request = rows[index]
        if request.from_prefix:
            if rule.refresh == rule.lifetime:
                arrivals = _arrivals(run, request.time, rule.lifetime + busy, edges, cumulative)
                weight = _cold_weight(run, arrivals, uniform(bits_at(~run.key, request.conversation)))
            rewrite(int(request.from_prefix * weight + 0.5), request.cell, counts)
