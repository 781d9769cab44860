"""Usage that the simulator makes up, for notebooks to start on."""

from functools import cache

import pandas as pd

from simcore.analysis.sample import sample_ledger
from simcore.inputs.scenario import Scenario, load_scenario

# For each made-up developer: conversations a day, the model, the cache and the project.
_TEAM = (
    (3.0, "claude-opus-5-5", "5m", "storefront"),
    (1.0, "claude-sonnet-5-5", "5m", "storefront"),
    (9.0, "claude-opus-5-5", "1h", "billing"),
    (0.2, "claude-sonnet-5-5", "5m", "docs"),
    (1.5, "claude-opus-5-5", "5m", "billing"),
)


@cache
def _developer(number: int) -> pd.DataFrame:
    per_day, model, cache, project = _TEAM[number]
    changes = {"conversations_per_day": per_day, "model": model, "cache": cache}
    scenario = load_scenario("coding-agent").with_changes(
        {"start": "2026-11-09", "days": 56} | {f"workloads.agent.{key}": value for key, value in changes.items()}
    )
    rows, user = sample_ledger(scenario, seed=number).drop(columns="cost_usd"), f"developer {number + 1}"
    return rows.assign(user=user, project=project, conversation=f"{number + 1}-" + rows["conversation"])


def example_usage(people: int = 1) -> pd.DataFrame:
    """Eight simulated weeks of a coding agent, for one to five people."""
    return pd.concat(map(_developer, range(len(_TEAM))[:people])).sort_values("time", ignore_index=True)


def example_scenario(preset: str) -> Scenario:
    """With its start pinned, since prices and weekdays depend on the date."""
    return load_scenario(preset).with_changes({"start": "2027-02-01"})
