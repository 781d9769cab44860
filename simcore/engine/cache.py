"""The cache rule: a request reads the longest live entry, and writes the rest.

A conversation's own entry depends on that conversation alone. The shared prefix depends on everyone's
requests, so it is taken to be warm at first, and `from_prefix` notes what a cold one would take back.
"""

import numpy as np

from simcore.engine.compiled import Ints, Record, Records, kernel, step
from simcore.inputs.ranges import Floats


@step
def _readable(rule: Record, tokens: int) -> int:
    if rule.block > 1:
        tokens -= tokens % rule.block
    return tokens if tokens >= rule.minimum else 0


@step
def expiry_after(rule: Record, time: float, expiry: float, is_hit: bool) -> float:
    return max(expiry, time + rule.refresh) if is_hit else time + rule.lifetime


@step
def serve(rule: Record, request: Record, held: int, expiry: float) -> tuple[int, float]:
    """Split one request, given its conversation's entry. Returns that entry's new size and expiry."""
    cached = min(request.context, rule.most)
    cached = cached if cached >= rule.minimum else 0
    reach = 0 if request.is_missed else min(cached, rule.stable)
    own = _readable(rule, min(held if request.time <= expiry else 0, request.unchanged, reach))
    read = max(own, _readable(rule, min(rule.prefix, reach)))
    request.cached, request.read, request.from_prefix = cached, read, read - own
    held = cached + request.output if rule.holds_reply else cached
    return held if rule.is_private else 0, expiry_after(rule, request.time, expiry, own > 0)


@kernel
def serve_conversations(rule: Record, rows: Records) -> None:
    """Rows hold whole conversations in turn. A conversation's first has nothing `unchanged`."""
    held, expiry = 0, -np.inf
    for index in range(len(rows)):
        held, expiry = serve(rule, rows[index], held, expiry)


@kernel
def share_prefix(rule: Record, rows: Records, tenant_of: Ints, expiries: Floats) -> None:
    """Take back the reads of a cold prefix, from `rows` in time order."""
    for index in range(len(rows)):
        request, tenant = rows[index], tenant_of[index]
        if request.cached:
            if request.time > expiries[tenant]:
                request.read -= request.from_prefix
            expiries[tenant] = expiry_after(rule, request.time, expiries[tenant], request.read > 0)
