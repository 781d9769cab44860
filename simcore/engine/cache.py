"""The cache rule: a request reads the longest live entry, and writes the rest.

Each request writes its conversation's entry anew, so that entry depends on the last request alone. The shared
prefix depends on everyone's. It is taken to be warm at first, and a cold one takes back `from_prefix`.
"""

import numpy as np

from simcore.engine.compiled import Record, Records, kernel, routine, step
from simcore.inputs.ranges import Floats


@step
def _readable(rule: Record, tokens: float) -> float:
    tokens = np.floor((tokens + 0.5) * (1 / rule.block)) * rule.block
    return tokens if tokens >= rule.minimum else 0.0


@step
def shared_tokens(rule: Record) -> float:
    return _readable(rule, min(rule.prefix, rule.most, rule.stable))


@routine
def serve(rule: Record, block: Record) -> None:
    """Fill in `cached`, `read` and `from_prefix`."""
    most, minimum, stable, shared = rule.most, rule.minimum, rule.stable, shared_tokens(rule)
    lifetime = rule.lifetime if rule.is_private else -1.0
    for row in range(block.size):
        cached = min(block.context[row], most)
        cached = cached if cached >= minimum else 0.0
        reach = min(cached, stable) * (1.0 - block.is_missed[row])
        own = min(block.unchanged[row], reach) * (block.idle[row] <= lifetime)
        own = own if own >= minimum else 0.0
        read = max(own, min(shared, reach))
        block.cached[row], block.read[row], block.from_prefix[row] = cached, read, read - own
    if rule.block > 1:
        for row in range(block.size):
            read = _readable(rule, block.read[row])
            own = _readable(rule, block.read[row] - block.from_prefix[row])
            block.read[row], block.from_prefix[row] = read, read - own


@kernel
def share_prefix(rule: Record, requests: Records, expiries: Floats) -> None:
    """Take back the reads of a cold prefix, from requests in time order. `expiries` are by tenant."""
    for index in range(len(requests)):
        request = requests[index]
        if request.cached:
            expiry = expiries[request.tenant]
            if request.time > expiry:
                request.read -= request.from_prefix
            renewed = max(expiry, request.time + rule.refresh)
            expiries[request.tenant] = renewed if request.read else request.time + rule.lifetime
