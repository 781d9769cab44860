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
    "usage": "analysis.usage",
    "replay": "analysis.replay",
    "price": "analysis.pricing",
    "sample_ledger": "analysis.sample",
    "forecast": "analysis.forecast",
    "break_even": "analysis.break_even",
    "plans": "analysis.plans",
    "backtest": "analysis.backtest",
    "fit": "analysis.fit",
    "against_actual": "analysis.against_actual",
    "save_scenario": "inputs.scenario_file",
    "team": "analysis.team",
    "plan_map": "analysis.plan_map",
    "meter_timeline": "analysis.meter_timeline",
    "models": "analysis.models",
    "read_results": "logs.results",
    "evaluate": "analysis.evaluate",
    "compare": "analysis.compare",
    "savings": "analysis.savings",
    "winner_map": "analysis.winner_map",
    "sensitivity": "analysis.sensitivity",
    "guardrails": "analysis.guardrails",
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
