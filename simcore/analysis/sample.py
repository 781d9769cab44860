"""A simulated period as a ledger, in the form that real logs are read into."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simcore.analysis.runs import prepared, requests_by_run
from simcore.engine.streams import Streams
from simcore.inputs.catalogue import FRESH, OUTPUT, READ, WRITE, WRITE_LONG
from simcore.inputs.ledger import as_ledger
from simcore.inputs.ranges import Floats
from simcore.inputs.scenario import Scenario


def as_columns(counts: Floats, usd: Floats) -> dict[str, Any]:
    """The ledger's numeric columns, less the time, for simulated requests."""
    return {
        "fresh_input_tokens": counts[:, FRESH],
        "cache_read_tokens": counts[:, READ],
        "cache_write_tokens": counts[:, WRITE] + counts[:, WRITE_LONG],
        "cache_write_long_tokens": counts[:, WRITE_LONG],
        "output_tokens": counts[:, OUTPUT],
        "cost_usd": usd,
    }


def as_times(seconds: Floats) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.rint(seconds * 1e6).astype("datetime64[us]"), tz="UTC")


def sample_ledger(scenario: Scenario, seed: int = 0, *, at_median: bool = False) -> pd.DataFrame:
    """One simulated period as a ledger, with `cost_usd`. Each workload is a `project`.

    `at_median` keeps every range at its median, where otherwise each is drawn once. Caps are not applied.
    """
    streams, frames = replace(Streams.checked(1, seed), at_median=at_median), []
    for part, workload in prepared(scenario, streams):
        name, stated = part.label, part.workload
        requests, counts, usd = next(requests_by_run(workload))
        labels = {
            "time": as_times(workload.start + requests["time"]),
            "model": stated.model,
            "conversation": f"{name}-" + pd.Series(requests["conversation"].astype("i8")).astype("str"),
            "project": name,
            "provider": scenario.model_of(stated).provider or None,
            "service_tier": stated.tier,
            "after": np.where(requests["is_person"], "user", "tool"),
        }
        frames.append(pd.DataFrame(labels | as_columns(counts, usd)))
    return as_ledger(pd.concat(frames).sort_values("time", kind="stable", ignore_index=True))
