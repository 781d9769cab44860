from datetime import UTC, datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simcore.engine.quota import LET_IN, METER, Accounts, admit
from simcore.inputs.plans import WINDOWS

HOUR = 3600


def window_start(kind, hours, time, earlier):
    """Requests let in at or after this time are in the window."""
    if kind == "sliding":
        return time - hours * HOUR + 0.5
    if kind == "fixed":
        return time // (hours * HOUR) * hours * HOUR
    if kind == "monthly":
        return datetime.fromtimestamp(time, UTC).replace(day=1, hour=0).timestamp()
    opened = None
    for moment in [*earlier, time]:
        opened = moment if opened is None or moment >= opened + hours * HOUR else opened
    return opened


def brute_force(times, units, limits):
    let_in, outcomes = [], []
    for time, size in zip(times, units, strict=True):
        starts = [window_start(kind, hours, time, [t for t, _ in let_in]) for kind, hours, _ in limits]
        full = [
            sum(u for t, u in let_in if t >= start) >= limit[2] for start, limit in zip(starts, limits, strict=True)
        ]
        outcomes.append(full.index(True) if any(full) else LET_IN)
        let_in += [(time, size)] * (not any(full))
    return outcomes


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 1, 2, 5, 24, 300]), st.integers(0, 9)), min_size=1, max_size=60),
    st.lists(
        st.tuples(st.sampled_from(WINDOWS), st.sampled_from([1, 5, 24]), st.integers(1, 30)),
        min_size=1,
        max_size=3,
    ),
)
def test_every_window_agrees_with_brute_force(requests, limits):
    times = 1_800_000_000.0 + HOUR * np.cumsum([gap for gap, _ in requests])
    units = np.array([size for _, size in requests], float)
    meters = np.zeros((2, len(limits)), METER)
    for index, (kind, hours, size) in enumerate(limits):
        meters[["window", "seconds", "size"]][:, index] = (WINDOWS.index(kind), hours * HOUR, size)
    two_accounts = Accounts(np.arange(3) * len(times), np.tile(times, 2), np.zeros(2 * len(times), np.int64))
    outcomes = admit(two_accounts, np.tile(units, 2), np.ones((1, len(limits) + 1), bool), meters)
    assert outcomes.tolist() == 2 * brute_force(times, units, limits)
