"""A simulated evaluation to start from. No real model was run."""

import numpy as np
import pandas as pd
from scipy.special import expit

from simcore.logs.results import read_results

KINDS = {"extract": (-2.5, 0.4), "answer": (0.0, 1.0), "fix code": (2.2, 2.5)}  # difficulty and size
OPTIONS = {  # skill, and the USD and seconds of a task of size 1
    ("light", "low"): (0.3, 0.010, 2),
    ("light", "high"): (1.1, 0.026, 7),
    ("balanced", "low"): (1.9, 0.022, 4),
    ("balanced", "high"): (3.0, 0.055, 13),
    ("flagship", "low"): (2.9, 0.075, 7),
    ("flagship", "high"): (4.2, 0.170, 25),
}


def example_results(tasks: int = 120, attempts: int = 3, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    kinds = np.resize(list(KINDS), tasks)
    difficulty, size = np.array([KINDS[kind] for kind in kinds]).T
    difficulty, size = rng.normal(difficulty, 1.5), size * rng.lognormal(0, 0.4, tasks)
    frames = []
    for (model, effort), (skill, usd, seconds) in OPTIONS.items():
        chance = expit(rng.normal(skill, 0.7, tasks) - difficulty)
        for attempt in range(1, attempts + 1):
            work = size * rng.lognormal(0, 0.25, tasks)
            labels = {"task": np.arange(tasks) + 1, "kind": kinds, "model": model, "effort": effort, "attempt": attempt}
            outcome = {"passed": rng.random(tasks) < chance, "cost_usd": usd * work, "latency_s": seconds * work}
            frames.append(pd.DataFrame(labels | outcome))
    results = read_results(pd.concat(frames))
    results.attrs["notes"].append("These results are simulated. No real model was run.")
    return results
