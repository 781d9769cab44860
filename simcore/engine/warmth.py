"""Whether the shared prefix is warm, without putting the requests in time order.

When every request is simulated, bins one lifetime wide settle it exactly: only a bin's first request can
find the prefix cold. A sample has no such neighbours, so there it follows from the true arrival rate.
"""

import math

import numpy as np

from simcore.engine.compiled import Record, Records, record, routine, step
from simcore.engine.price import rewrite
from simcore.engine.streams import bits_at, uniform
from simcore.inputs.ranges import Floats

BIN = record(first_expiry=np.float64, warm_until=np.float64, from_prefix=np.float64, cell=np.int64)  # 0 if empty
SURELY_WARM = 20.0  # conversations within reach of a request


@step
def _list_openers(rule: Record, block: Record) -> int:
    """List the requests that their own conversation has not just warmed the prefix for."""
    lifetime, count = rule.lifetime, np.uint64(0)
    for row in range(block.size):
        block.openers[count] = row
        count += np.uint64((block.idle[row] > lifetime) | (block.unchanged[row] == 0))
    return np.int64(count)  # type: ignore[return-value]


@routine
def mark(rule: Record, block: Record, steps: int, bins: Records, counts: Floats) -> int:
    """Note each unbroken stretch of requests in the bin where it begins. Returns the last bin used."""
    lifetime, per_second, last_bin = rule.lifetime, 1 / rule.lifetime, 0
    block.idle[0] = np.inf  # a block's edge breaks a stretch, and a further request stands alone
    for row in range(steps, block.size):
        block.idle[row] = np.inf
    count = _list_openers(rule, block)
    block.openers[count] = block.size
    for opener in range(count):
        row, last = np.uint64(block.openers[opener]), np.uint64(block.openers[opener + 1] - 1)
        time = block.time[row]
        if time * per_second >= len(bins):  # a conversation that outlasts the period by a year
            rewrite(block.from_prefix[row], block.cell[row], counts)
        elif time > -np.inf:
            index = int(time * per_second)
            entry, last_bin = bins[np.uint64(index)], max(last_bin, index)
            if time + lifetime < entry.first_expiry or entry.first_expiry == 0:
                entry.first_expiry, entry.from_prefix = time + lifetime, block.from_prefix[row]
                entry.cell = block.cell[row]
            entry.warm_until = max(entry.warm_until, block.time[last] + lifetime)
    return last_bin


@routine
def settle(rule: Record, bins: Records, counts: Floats) -> None:
    """Bill the cold starts, and empty the bins."""
    warm_until = -np.inf
    for index in range(len(bins)):
        entry = bins[index]
        if entry.first_expiry:
            if entry.first_expiry > warm_until + rule.lifetime:
                rewrite(entry.from_prefix, entry.cell, counts)
            warm_until = max(warm_until, entry.warm_until)
            entry.first_expiry = entry.warm_until = 0.0


@routine
def _interpolate(x: float, xs: Floats, ys: Floats) -> float:
    if x <= xs[0] or x >= xs[-1]:
        return ys[0] if x <= xs[0] else ys[-1]
    low, high = 0, len(xs) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if xs[middle] <= x else (low, middle)
    return ys[low] + (ys[high] - ys[low]) * (x - xs[low]) / (xs[high] - xs[low])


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


@routine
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


@routine
def chill(run: Record, block: Record, begun: int, edges: Floats, cumulative: Floats, counts: Floats) -> None:
    """Bill the expected cold starts of a sample's block, in which `begun` conversations begin."""
    rule, lifetime = run.cache, run.cache.lifetime
    is_first = block.started == begun and begun > 0
    reach = 0.0 if is_first else block.reach
    for row in range(block.size):
        reach += min(block.idle[row], lifetime) if block.unchanged[row] else lifetime * block.is_billed[row]
    block.reach = reach
    reach /= block.started  # the seconds for which a conversation keeps the prefix warm
    if is_first:
        block.least_rate = np.inf
        for slot in range(len(edges) - 1):
            share = (cumulative[slot + 1] - cumulative[slot]) / (edges[slot + 1] - edges[slot])
            block.least_rate = min(block.least_rate, share * run.crowd / rule.tenants)
    if rule.refresh < lifetime:
        if is_first:
            block.rewrites = _rewrites(run, max(reach - lifetime, 0.0), edges, cumulative)
        lookups = 0
        for row in range(block.size):
            lookups += block.from_prefix[row] > 0
        weight = min(block.rewrites / run.crowd * begun / max(lookups, 1), 1.0)
        for row in range(block.size):
            rewrite(block.from_prefix[row] * weight, block.cell[row], counts)
        return
    for opener in range(_list_openers(rule, block)):
        row = block.openers[opener]
        time = block.time[row]
        if reach <= time <= edges[-1] and reach * block.least_rate > SURELY_WARM:
            continue
        arrivals = _interpolate(time, edges, cumulative) - _interpolate(time - reach, edges, cumulative)
        chance_draw = uniform(bits_at(~run.key, int(block.conversation[row])))
        weight = _cold_weight(run, run.crowd * arrivals, chance_draw)
        rewrite(block.from_prefix[row] * weight, block.cell[row], counts)
