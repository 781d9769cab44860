"""Forecast what LLM use will cost, find where two options break even, and choose a plan."""

from importlib import import_module
from typing import Any

# Names load on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "InputError": "inputs.errors",
    "Scenario": "inputs.scenario",
    "Workload": "inputs.workload",
    "PRESETS": "inputs.scenario",
    "load_scenario": "inputs.scenario",
    "load_source": "analysis.sources",
    "load_plans": "inputs.plans",
    "count_tokens": "inputs.tokens",
    "read_usage": "logs.read",
    "save_ledger": "logs.store",
    "usage": "analysis.billing.usage",
    "replay": "analysis.billing.replay",
    "price": "analysis.billing.pricing",
    "sample_ledger": "analysis.sample",
    "forecast": "analysis.forecasting.forecast",
    "break_even": "analysis.choices.break_even",
    "plans": "analysis.subscriptions.plans",
    "backtest": "analysis.forecasting.backtest",
    "fit": "analysis.fitting.fit",
    "against_actual": "analysis.forecasting.against_actual",
    "save_scenario": "inputs.scenario_file",
    "team": "analysis.subscriptions.team",
    "plan_map": "analysis.subscriptions.plan_map",
    "meter_timeline": "analysis.subscriptions.meter_timeline",
    "models": "analysis.evaluation.models",
    "read_results": "logs.results",
    "evaluate": "analysis.evaluation.evaluate",
    "compare": "analysis.choices.compare",
    "savings": "analysis.choices.savings",
    "winner_map": "analysis.choices.winner_map",
    "sensitivity": "analysis.choices.sensitivity",
    "guardrails": "analysis.choices.guardrails",
    "report": "views.report",
    "rerun": "views.report",
    "plot": "views.plots",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simcore' has no attribute {name!r}")
    return getattr(import_module(f"simcore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
