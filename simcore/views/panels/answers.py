"""Questions about a scenario's bill. Controls act on its first workload."""

from typing import Any

import simcore
from simcore.analysis.choices.levers import LEVERS
from simcore.analysis.choices.options import USAGE
from simcore.analysis.sources import Source, scaled
from simcore.inputs import catalogue
from simcore.inputs.cache_rules import cache_names
from simcore.inputs.plans import PAY_AS_YOU_GO
from simcore.inputs.rates import listing_of
from simcore.inputs.scenario import Scenario
from simcore.views import controls
from simcore.views.panel import Question
from simcore.views.panels.logs import next_month_question
from simcore.views.panels.seats import demand_of, own_plans

RUNS = 128
_TYPED = {
    "turns": "Turns in a conversation",
    "prefix_tokens": "Shared prompt (tokens)",
    "output_tokens": "Reply (tokens)",
}


def as_scenario(source: Source) -> Scenario:
    return source if isinstance(source, Scenario) else simcore.fit(source).scenario


def _first(scenario: Scenario) -> tuple[str, list[str]]:
    """The first workload's dotted key, and the caches that its model has."""
    name, workload = next(iter(scenario.workloads.items()))
    model = scenario.model_of(workload)
    return f'workloads."{name}"', cache_names(listing_of(workload.model, model), model)


def _centre(scenario: Scenario, key: str) -> str:
    """The dotted key of a dist's mean or median, where it has one."""
    value = scenario.value_of(key)
    return key + next((f".{part}" for part in ("median", "mean") if isinstance(value, dict) and part in value), "")


def _volume(scenario: Scenario, path: str) -> tuple[str, str]:
    if scenario.value_of(f"{path}.conversations") is None:
        return f"{path}.conversations_per_day", "Conversations a day"
    return f"{path}.conversations", f"Conversations in {scenario.days} days"


def forecast_question(source: Source) -> Question:
    if not isinstance(source, Scenario):
        return next_month_question(source)
    (path, caches), first = _first(source), next(iter(source.workloads.values()))
    keys = dict([_volume(source, path), *((_centre(source, f"{path}.{key}"), label) for key, label in _TYPED.items())])
    keys = {key: label for key, label in keys.items() if not isinstance(source.value_of(key), dict)}

    def answer(factor: float, days: int, budget: str, model: str, cache: str, **typed: str) -> Any:
        changes = {key: text.strip() or None for key, text in typed.items()} | {
            "budget_usd": None,
            f"{path}.cache": cache,
        }
        changed = scaled(source.with_changes(changes | {f"{path}.model": model.strip()}), factor)
        return simcore.forecast(changed, days=days, budget_usd=budget.strip() or None, runs=RUNS, explain=False)

    return answer, {
        "factor": controls.factor("Traffic"),
        "days": controls.whole("Days", source.days, 7, 120),
        **{key: controls.typed(label, source.value_of(key), "70k to 140k") for key, label in keys.items()},
        "budget": controls.typed("Budget (USD)", source.budget_usd, "none"),
        "model": controls.suggested("Model", [*source.models, *catalogue.model_names()], first.model),
        "cache": controls.choice("Cache", list(dict.fromkeys([first.cache, *caches, "default"]))),
    }


def break_even_question(source: Source) -> Question:
    """Two caches against the gap between turns for a scenario, and two plans against usage for a ledger."""
    if isinstance(source, Scenario):
        return cache_question(source)
    demand = demand_of(source)
    options = [(PAY_AS_YOU_GO, PAY_AS_YOU_GO), *own_plans(demand)]
    return lambda a, b, reach: simcore.break_even(demand, a, b, USAGE, 0.05, reach, points=12, runs=60), {
        "a": controls.choice("Option A", options),
        "b": controls.choice("Option B", options, min(1, len(options) - 1)),
        "reach": controls.whole("Usage up to (× the present)", 10, 2, 50),
    }


def cache_question(source: Source) -> Question:
    scenario = as_scenario(source)
    path, caches = _first(scenario)
    axes: dict[str, Any] = {
        "Seconds between turns": (_centre(scenario, f"{path}.gap_seconds"), 5, 5000),
        "Conversations": (_volume(scenario, path)[0],),
    }
    if isinstance(scenario.value_of(axes["Seconds between turns"][0]), dict):  # observed shares have no one centre
        axes["Seconds between turns"] = (f"{path}.gap_seconds", 5, 5000)

    def answer(a: str, b: str, against: str, factor: float) -> Any:
        options = ({f"{path}.cache": cache} for cache in (a, b))
        return simcore.break_even(scaled(scenario, factor), *options, *axes[against], points=12, runs=10)

    return answer, {
        "a": controls.choice("Cache A", caches),
        "b": controls.choice("Cache B", caches, min(1, len(caches) - 1)),
        "against": controls.choice("Against", list(axes)),
        "factor": controls.factor("Traffic", 100),
    }


def cache_map_question(source: Source) -> Question:
    scenario = as_scenario(source)
    (path, caches) = _first(scenario)
    prefix = next(iter(scenario.workloads.values())).prefix_tokens
    key = _volume(scenario, path)[0]
    options = {name: {f"{path}.cache": name} for name in caches}
    volume = (key, 30, 3e5) if key.endswith("conversations") else (key, 1, 1e4)

    def answer(prefix: str) -> Any:
        changed = scenario.with_changes({f"{path}.prefix_tokens": prefix})
        return simcore.winner_map(
            changed, options, (_centre(changed, f"{path}.gap_seconds"), 5, 20_000), volume, points=12, runs=1
        )

    return answer, {"prefix": controls.typed("Shared prompt (tokens)", prefix)}


def savings_question(source: Source) -> Question:
    def answer(risky: bool) -> Any:
        return simcore.savings(
            source, only=[key for key, lever in LEVERS.items() if risky or not lever.assumption], runs=20
        )

    return answer, {"risky": controls.switch("Include what may cost quality", True)}


def sensitivity_question(source: Source) -> Question:
    scenario = as_scenario(source)
    path, caches = _first(scenario)
    choices = list(dict.fromkeys([next(iter(scenario.workloads.values())).cache, *caches]))
    return lambda cache: simcore.sensitivity(scenario.with_changes({f"{path}.cache": cache}), samples=64), {
        "cache": controls.choice("Cache", choices)
    }


def guardrails_question(source: Source) -> Question:
    scenario = as_scenario(source)
    usd = float(f"{simcore.forecast(scenario, runs=RUNS, explain=False).budget_needed(0.75) * 30 / scenario.days:.2g}")
    first = next(iter(scenario.workloads.values()))
    lighter = catalogue.lighter_than(listing_of(first.model, scenario.model_of(first))) or ""

    def answer(cap: str, lighter: str, left: int) -> Any:
        downgrade = {"downgrade_to": lighter.strip(), "downgrade_below": left / 100} if lighter.strip() and left else {}
        return simcore.guardrails(scenario.with_changes({"caps.everything": {"usd": cap} | downgrade}), runs=RUNS)

    return answer, {
        "cap": controls.typed("Cap for 30 days (USD)", usd),
        "lighter": controls.suggested("Downgrade to", catalogue.model_names(), lighter, "no downgrade"),
        "left": controls.whole("with this much left (%)", 10, 0, 50),
    }
