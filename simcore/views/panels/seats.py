"""Questions about plans. What a source's requests cost is worked out once, and kept while the controls move."""

from typing import Any

import simcore
from simcore.analysis.subscriptions.demand import Demand
from simcore.analysis.subscriptions.offers import offers
from simcore.engine.streams import Streams
from simcore.inputs.plans import PAY_AS_YOU_GO, load_plans
from simcore.inputs.scenario import Scenario
from simcore.views import controls
from simcore.views.panel import Question

AT_A_LIMIT = [("pay API prices", "api"), ("wait for the reset", "wait"), ("use a lighter model", "lighter")]
RUNS = 100


def one_person(source: Any) -> Any:
    """Of several people's logs, the busiest one's."""
    if isinstance(source, Scenario) or source["user"].nunique(dropna=False) == 1:
        return source
    return source[source["user"] == source["user"].mode()[0]]


def demand_of(source: Any) -> Demand:
    return offers(one_person(source), None, Streams(RUNS, 0), {}).demand


def own_plans(demand: Demand) -> list[tuple[str, str]]:
    found = offers(demand, None, Streams(1, 0), {})
    return [(found.plans[name].title, name) for name in found.eligible if name != PAY_AS_YOU_GO]


def plans_question(source: Any) -> Question:
    demand = demand_of(source)
    own = own_plans(demand)
    inputs = {
        "usage": controls.factor("Usage"),
        "overflow": controls.choice("At a limit", AT_A_LIMIT),
        "wait_usd_per_hour": controls.typed("An hour's wait (USD)", 50),
        "other_vendors": controls.switch("Other vendors' plans too"),
    }
    if own and not isinstance(source, Scenario):
        inputs["readings"] = controls.typed("My meter showed", hint="62% of the week on Thursday")
        inputs["on_plan"] = controls.choice("On the plan", own)

    def answer(**terms: Any) -> Any:
        plans = None if terms["other_vendors"] or not own else {name: load_plans()[name] for _, name in own}
        return simcore.plans(demand, plans, runs=RUNS, **stated(terms))

    return answer, inputs


def stated(terms: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in terms.items() if not isinstance(value, str) or value.strip()}


def plan_map_question(source: Any) -> Question:
    demand = demand_of(source)
    return lambda overflow: simcore.plan_map(demand, runs=8, overflow=overflow), {
        "overflow": controls.choice("At a limit", AT_A_LIMIT)
    }


def timeline_question(source: Any) -> Question:
    demand = demand_of(source)
    source = source if isinstance(source, Scenario) else demand
    own = own_plans(demand) or [("Claude Pro", "claude-pro")]
    return lambda plan: simcore.meter_timeline(source, plan), {"plan": controls.choice("Plan", own)}


def team_question(source: Any) -> Question:
    demand = offers(source, None, Streams(RUNS, 0), {}).demand
    return lambda **terms: simcore.team(demand, runs=30, **terms), {
        "seats": controls.whole("Seats", len(demand.people), 1, 100),
        "usage": controls.factor("Usage"),
        "overflow": controls.choice("At a limit", AT_A_LIMIT),
        "annual": controls.switch("A year's contract"),
    }
