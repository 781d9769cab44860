"""A panel for each question."""

from functools import partial
from typing import Any

from simcore.analysis.examples import example_usage
from simcore.inputs.scenario import load_scenario
from simcore.views.panel import Panel
from simcore.views.panels import answers, logs, seats
from simcore.views.picker import Loader

USAGE: dict[str, Loader] = {"A simulated developer": example_usage, "A simulated team": partial(example_usage, 5)}
PEOPLE: dict[str, Loader] = {
    "A simulated developer": example_usage,
    "The coding-agent preset": partial(load_scenario, "coding-agent"),
}


def forecast_panel(source: Any) -> Panel:
    return Panel(answers.forecast_question, source)


def break_even_panel(source: Any) -> Panel:
    return Panel(answers.break_even_question, source)


def plans_panel(source: Any = None) -> Panel:
    return Panel(seats.plans_question, example_usage() if source is None else source, PEOPLE)


def plan_map_panel(leader: Any) -> Panel:
    return Panel(seats.plan_map_question, leader)


def timeline_panel(leader: Any) -> Panel:
    return Panel(seats.timeline_question, leader)


def team_panel(source: Any = None) -> Panel:
    return Panel(seats.team_question, example_usage(5) if source is None else source, USAGE)


def usage_panel(ledger: Any = None) -> Panel:
    return Panel(logs.usage_question, example_usage(5) if ledger is None else ledger, USAGE)


def next_month_panel(ledger: Any = None) -> Panel:
    return Panel(logs.next_month_question, example_usage(5) if ledger is None else ledger, USAGE)


def backtest_panel(leader: Any) -> Panel:
    return Panel(logs.backtest_question, leader)


def fit_panel(leader: Any) -> Panel:
    return Panel(logs.fit_question, leader)


def models_panel(results: Any = None) -> Panel:
    from simcore.analysis.models_example import example_results
    from simcore.logs.results import read_results
    from simcore.views.panels.models import models_question

    examples: dict[str, Loader] = {"A simulated evaluation": example_results}
    return Panel(
        models_question,
        example_results() if results is None else results,
        examples,
        lambda path, *_: read_results(path),
    )
