"""A SOURCE: a scenario file, a preset's name, or logs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from simcore.inputs.ranges import times
from simcore.inputs.scenario import Scenario, load_scenario

if TYPE_CHECKING:
    import pandas as pd

# Quoted, since a forecast from a scenario never imports pandas.
Source: TypeAlias = "Scenario | pd.DataFrame"


def load_source(*sources: Any, **reading: Any) -> Source:
    """A scenario or a ledger, whichever is named. One that is already loaded is returned as it is."""
    first = sources[0]
    if not isinstance(first, str | Path | dict):
        return first
    if len(sources) == 1 and not isinstance(first, dict):
        path = Path(first).expanduser()
        if path.suffix.lower() == ".toml" or not (path.suffix or path.exists() or path.parent.name):
            return load_scenario(first)
    from simcore.logs.read import read_usage

    return read_usage(*sources, **reading)


def scaled(scenario: Scenario, factor: float) -> Scenario:
    """The scenario with `factor` times as many conversations."""
    return scenario.with_changes({"volume": times(scenario.volume, factor)})
