"""The flat records that the kernels read and write."""

import numpy as np

from simcore.engine.compiled import record
from simcore.engine.tables import DRAW

REQUEST = record(
    time=np.float64,  # seconds from the period's start, as the request starts
    conversation=np.int64,
    day=np.int64,  # on which its conversation began
    context=np.int64,  # the prompt, less its transient text
    transient=np.int64,
    unchanged=np.int64,  # leading tokens that are as the last request and its reply left them
    output=np.int64,
    is_missed=np.int64,  # the cache fails it although an entry is alive
    # The cache rule fills in these:
    cached=np.int64,  # tokens read or written
    read=np.int64,
    from_prefix=np.int64,  # the part of `read` that needs the shared prefix to be warm
    cell=np.int64,  # where the request was tallied
)

CACHE = record(
    lifetime=np.float64,
    refresh=np.float64,
    minimum=np.int64,
    block=np.int64,
    most=np.int64,  # tokens that may be cached
    stable=np.int64,  # tokens before the first volatile one
    prefix=np.int64,
    tenants=np.int64,
    holds_reply=np.bool_,
    is_private=np.bool_,  # each conversation has an entry of its own
)

# A request's fate is one uniform draw, so these chances are cumulative.
FAILURES = record(rejected=np.float64, timeout=np.float64, redo=np.float64)

# One workload in one simulated period, with every range drawn.
RUN = record(
    key=np.uint64,
    conversations=np.int64,  # to simulate
    crowd=np.float64,  # that really share the prefix, if those simulated are a sample; else 0
    is_even=np.bool_,
    phase=np.float64,
    spacing=DRAW,
    turns=DRAW,
    opening=DRAW,
    input=DRAW,
    output=DRAW,
    gap=DRAW,
    tool_calls=DRAW,
    tool_result=DRAW,
    tool_gap=DRAW,
    reasoning=DRAW,
    retrieved=DRAW,
    has_tools=np.bool_,
    has_extras=np.bool_,  # reasoning, retrieved text, misses or growth
    keeps_reasoning=np.bool_,
    drops_reasoning=np.bool_,  # at the person's next turn
    prefix=np.int64,
    max_output=np.int64,
    growth=np.float64,
    window=np.int64,
    shrink_at=np.int64,
    shrink_to=np.int64,
    summary=np.int64,  # 0 for truncation
    miss_chance=np.float64,
    failures=FAILURES,
    max_attempts=np.int64,
    backoff=np.float64,
    max_backoff=np.float64,
    timeout_seconds=np.float64,
    outage_key=np.uint64,
    outage_seconds=np.float64,
    outage_share=np.float64,
    outage_failures=FAILURES,
    cache=CACHE,
)

# How far the drawing of a run has come, carried from one block to the next.
CURSOR = record(
    conversation=np.int64,
    slot=np.int64,
    position=np.float64,  # spacings so far
    span=np.float64,  # all spacings
    time=np.float64,  # of the latest start
)
