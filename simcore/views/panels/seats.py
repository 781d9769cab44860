"""Questions about plans."""

from typing import Any

import simcore
from simcore.inputs.plans import PAY_AS_YOU_GO
from simcore.inputs.scenario import Scenario
from simcore.views import controls
from simcore.views.panel import Question

AT_A_LIMIT = [("pay API prices", "api"), ("wait for the reset", "wait"), ("use a lighter model", "lighter")]


def one_person(source: Any) -> Any:
    """Of several people's logs, the busiest one's."""
    if isinstance(source, Scenario) or source["user"].nunique(dropna=False) == 1:
        return source
    return source[source["user"] == source["user"].mode()[0]]


def _own_plans(source: Any) -> list[tuple[str, str]]:
    options = simcore.plans(source, runs=20).options
    return [(option.title, option.name) for option in options if option.name != PAY_AS_YOU_GO]


def plans_question(source: Any) -> Question:
    source = one_person(source)
    inputs = {
        "usage": controls.factor("Usage"),
        "overflow": controls.choice("At a limit", AT_A_LIMIT),
        "wait": controls.typed("An hour's wait (USD)", 50),
        "other_vendors": controls.switch("Other vendors' plans too"),
    }
    if not isinstance(source, Scenario) and (own := _own_plans(source)):
        inputs["reading"] = controls.typed("My meter showed", hint="62% of the week on Thursday")
        inputs["on_plan"] = controls.choice("On the plan", own)

    def answer(wait: str, reading: str = "", **terms: Any) -> Any:
        readings = [reading] if reading.strip() else []
        return simcore.plans(source, runs=200, wait_usd_per_hour=wait, readings=readings, **terms)

    return answer, inputs


def plan_map_question(source: Any) -> Question:
    source = one_person(source)
    return lambda overflow: simcore.plan_map(source, overflow=overflow), {
        "overflow": controls.choice("At a limit", AT_A_LIMIT)
    }


def timeline_question(source: Any) -> Question:
    source = one_person(source)
    own = _own_plans(source) or [("Claude Pro", "claude-pro")]
    return lambda plan: simcore.meter_timeline(source, plan), {"plan": controls.choice("Plan", own)}


def team_question(source: Any) -> Question:
    people = 1 if isinstance(source, Scenario) else source["user"].nunique(dropna=False)
    return lambda **terms: simcore.team(source, runs=60, **terms), {
        "seats": controls.whole("Seats", people, 1, 100),
        "usage": controls.factor("Usage"),
        "overflow": controls.choice("At a limit", AT_A_LIMIT),
        "annual": controls.switch("A year's contract"),
    }
