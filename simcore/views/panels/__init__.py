"""A panel for each question. It takes a scenario, a ledger or another panel to follow, or starts on an example."""

from functools import partial
from typing import Any

import simcore
from simcore.analysis.examples import example_scenario, example_usage
from simcore.inputs.errors import InputError
from simcore.inputs.ranges import parse_number, times
from simcore.inputs.scenario import PRESETS
from simcore.inputs.scenario_file import to_toml
from simcore.views.panel import Panel
from simcore.views.panels import answers, logs, seats
from simcore.views.picker import Loader

USAGE: dict[str, Loader] = {"A simulated developer": example_usage, "A simulated team": partial(example_usage, 5)}
SCENARIOS: dict[str, Loader] = {
    name.replace("-", " ").capitalize(): partial(example_scenario, name) for name in PRESETS
}


def _budget_report(panel: Panel) -> tuple[str, bytes]:
    result = panel.result
    asked = {"month": True} if result.spent_days else {"days": result.days}
    made = simcore.report(
        result.scenario or logs.as_usage(panel.source),
        budget_usd=panel.controls["budget"].value.strip() or None,
        **asked,
    )
    return "budget.html", made.html.encode()


def _scenario(panel: Panel) -> tuple[str, bytes]:
    if (scenario := panel.result.scenario) is None:
        return "scenario.toml", simcore.fit(logs.as_usage(panel.source)).toml.encode()
    # Other days keep the daily rate, so the file is for the scenario's own days, with the budget in proportion.
    budget = panel.controls["budget"].value.strip()
    budget = times(parse_number(budget), scenario.days / panel.result.days) if budget else None
    return "scenario.toml", to_toml(scenario.with_changes({"budget_usd": budget})).encode()


def _plan_report(panel: Panel) -> tuple[str, bytes]:
    terms = seats.stated({name: control.value for name, control in panel.controls.items()})
    source = panel.source if "seats" in terms else seats.one_person(panel.source)
    return "plans.html", simcore.report(source, "plans", **terms).html.encode()


def _one_table(*paths: Any) -> Any:
    if len(paths) > 1:
        raise InputError("results are read from one table. Upload one file.")
    return simcore.read_results(*paths)


def _or(source: Any, example: Loader) -> Any:
    return example() if source is None else source


def forecast_panel(source: Any = None) -> Panel:
    savers = {"Save report": _budget_report, "Save scenario": _scenario}
    return Panel(answers.forecast_question, _or(source, SCENARIOS["Support bot"]), SCENARIOS | USAGE, savers=savers)


def next_month_panel(source: Any = None) -> Panel:
    savers = {"Save report": _budget_report, "Save scenario": _scenario}
    return Panel(logs.next_month_question, _or(source, USAGE["A simulated team"]), USAGE, savers=savers)


def usage_panel(source: Any = None) -> Panel:
    return Panel(logs.usage_question, _or(source, USAGE["A simulated team"]), USAGE)


def cache_panel(source: Any = None) -> Panel:
    return Panel(answers.cache_question, _or(source, SCENARIOS["Support bot"]), SCENARIOS | USAGE)


def savings_panel(source: Any = None) -> Panel:
    start = _or(source, lambda: example_scenario("support-bot").with_changes({"workloads.chat.cache": "off"}))
    return Panel(answers.savings_question, start, SCENARIOS | USAGE)


def plans_panel(source: Any = None) -> Panel:
    examples = {"A simulated developer": example_usage, "Coding agent": SCENARIOS["Coding agent"]}
    return Panel(seats.plans_question, _or(source, example_usage), examples, savers={"Save report": _plan_report})


def team_panel(source: Any = None) -> Panel:
    return Panel(
        seats.team_question, _or(source, USAGE["A simulated team"]), USAGE, savers={"Save report": _plan_report}
    )


def models_panel(results: Any = None) -> Panel:
    from simcore.analysis.examples import example_results
    from simcore.views.panels.models import models_question

    examples: dict[str, Loader] = {"A simulated evaluation": example_results}
    return Panel(models_question, _or(results, example_results), examples, _one_table)


# These have no example of their own, and usually follow one of the above.
break_even_panel = partial(Panel, answers.break_even_question)
cache_map_panel = partial(Panel, answers.cache_map_question)
sensitivity_panel = partial(Panel, answers.sensitivity_question)
guardrails_panel = partial(Panel, answers.guardrails_question)
backtest_panel = partial(Panel, logs.backtest_question)
fit_panel = partial(
    Panel, logs.fit_question, savers={"Save scenario": lambda panel: ("scenario.toml", panel.result.toml.encode())}
)
plan_map_panel = partial(Panel, seats.plan_map_question)
timeline_panel = partial(Panel, seats.timeline_question)
