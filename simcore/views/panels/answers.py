"""A panel for each answer. Each takes a scenario or a ledger."""

from typing import Any

import simcore
from simcore.analysis.offers import Source
from simcore.analysis.options import USAGE
from simcore.analysis.sources import scaled
from simcore.inputs.cache_rules import cache_names
from simcore.inputs.plans import PAY_AS_YOU_GO
from simcore.inputs.rates import listing_of
from simcore.inputs.scenario import Scenario
from simcore.views import controls
from simcore.views.panel import Question
from simcore.views.panels.seats import one_person

RUNS = 400


def _first_workload(scenario: Scenario) -> tuple[str, list[str]]:
    """Its dotted key, and the caches that its model has."""
    name, workload = next(iter(scenario.workloads.items()))
    model = scenario.model_of(workload)
    return f'workloads."{name}"', cache_names(listing_of(workload.model, model), model)


def forecast_question(source: Source) -> Question:
    is_scenario = isinstance(source, Scenario)
    inputs = {
        "days": controls.whole("Days", source.days if is_scenario else 30, 7, 120),
        "budget": controls.typed("Budget (USD)", source.budget_usd if is_scenario else None, "none"),
    }
    if is_scenario:
        path, caches = _first_workload(source)
        present = next(iter(source.workloads.values())).cache
        inputs["volume"] = controls.factor("Conversations")
        inputs["cache"] = controls.choice("Cache", list(dict.fromkeys([present, *caches])))

    def answer(days: int, budget: str, volume: float = 1, cache: str = "") -> Any:
        changed = source
        if is_scenario:
            changed = scaled(source, volume).with_changes({f"{path}.cache": cache, "budget_usd": None})
        return simcore.forecast(changed, days=days, budget_usd=budget.strip() or None, runs=RUNS)

    return answer, inputs


def break_even_question(source: Source) -> Question:
    """Two caches against the gap between turns for a scenario, and two plans against usage for a ledger."""
    if not isinstance(source, Scenario):
        source = one_person(source)
        names = [option.name for option in simcore.plans(source, runs=20).options if option.name != PAY_AS_YOU_GO]
        options = [PAY_AS_YOU_GO, *names]
        inputs = {
            "a": controls.choice("Option A", options),
            "b": controls.choice("Option B", options, min(1, len(names))),
            "reach": controls.whole("Usage up to (× the present)", 10, 2, 50),
        }
        return lambda a, b, reach: simcore.break_even(source, a, b, USAGE, 0.05, reach, points=12), inputs

    path, caches = _first_workload(source)
    gap = source.value_of(f"{path}.gap_seconds")
    centre = next((f".{key}" for key in ("median", "mean") if isinstance(gap, dict) and key in gap), "")
    volume = "conversations" if source.value_of(f"{path}.conversations") else "conversations_per_day"
    axes = {
        "Seconds between turns": (f"{path}.gap_seconds{centre}", 5, 5000),
        "Conversations": (f"{path}.{volume}", None, None),
    }

    def answer(a: str, b: str, against: str, factor: float) -> Any:
        options = ({f"{path}.cache": cache} for cache in (a, b))
        return simcore.break_even(scaled(source, factor), *options, *axes[against], points=12, runs=40)

    inputs = {
        "a": controls.choice("Cache A", caches),
        "b": controls.choice("Cache B", caches, min(1, len(caches) - 1)),
        "against": controls.choice("Against", list(axes)),
        "factor": controls.factor("Conversations", 100),
    }
    return answer, inputs
