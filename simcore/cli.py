"""The command line: parse, call, print. Imports wait until a command needs them."""

import atexit
import gc
import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import simcore
from simcore.inputs.errors import InputError

app = typer.Typer(
    help="Forecast what LLM use will cost, find where two options break even, and choose a plan.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Sources = Annotated[
    list[str],
    typer.Argument(metavar="SOURCE", help="A scenario file, a preset's name, or logs.", show_default=False),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a scenario's key: workloads.chat.cache=1h."),
]
Runs = Annotated[int, typer.Option(help="Periods to simulate.")]
Seed = Annotated[int, typer.Option(help="One seed gives one result.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Picture = Annotated[Path | None, typer.Option("--plot", metavar="FILE.png", help="Save the plot too.")]
PlanFile = Annotated[Path | None, typer.Option("--plans", help="Your own plans, in place of the vendors'.")]


Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="LEDGER=YOURS", help="Name a table's column: output_tokens=Reply."),
]
DefaultModel = Annotated[str | None, typer.Option("--model", help="For rows that name no model.")]
DayFirst = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="How a table writes dates such as 01/02/2027.", show_default=False),
]
Rates = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Your own [models] and discount.")]
Logs = Annotated[list[str], typer.Argument(help="Files or folders.", show_default=False)]
Timezone = Annotated[str | None, typer.Option(help="Of days, and of a table's times that name no zone.")]


def _pairs(texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"--column: {text!r} names no column. Write output_tokens=NAME, say.")
    return dict(text.split("=", 1) for text in texts or ())


def _by_person(logs: list[str] | None) -> list[Any]:
    return [_pairs([log]) if "=" in log and not Path(log).exists() else log for log in logs or ()]


def _rates(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    from simcore.analysis.billing.pricing import load_rates

    return load_rates(path)


def _load(sources: list[str], settings: list[str] | None = None, timezone: str | None = None) -> Any:
    source = simcore.load_source(*_by_person(sources), timezone=timezone or "UTC")
    if not settings:
        return source
    from simcore.analysis.choices.options import parse_settings

    if not isinstance(source, simcore.Scenario):
        raise InputError("--set changes a scenario, and these are logs. Leave it out.")
    try:
        return source.with_changes(parse_settings(settings))
    except InputError as error:
        raise InputError(f"{sources[0]} with --set: {error}") from None


def _save_plot(result: Any, picture: Path | None) -> None:
    if picture:
        from simcore.views.plots import save_plot

        save_plot(result, picture)


def _show(result: Any, as_json: bool, picture: Path | None = None, **details: Any) -> None:
    _save_plot(result, picture)
    if as_json:
        print(json.dumps(result.to_dict(**details), allow_nan=False))
    else:
        from simcore.views.terminal import show

        show(result, **details)


@app.command()
def forecast(
    sources: Sources,
    settings: Settings = None,
    exact: Annotated[bool, typer.Option("--exact", help="Simulate every request, however many.")] = False,
    runs: Runs = 2000,
    seed: Seed = 0,
    days: Annotated[int | None, typer.Option(help="Days to forecast, at the same daily rate.")] = None,
    as_of: Annotated[str | None, typer.Option(metavar="DATE", help="The first day to forecast.")] = None,
    month: Annotated[
        bool, typer.Option("--month", help="Forecast the logs' calendar month, with its cost so far.")
    ] = False,
    actual: Annotated[
        list[str] | None, typer.Option(metavar="LOGS", help="Explain how these differ from the forecast.")
    ] = None,
    rates: Rates = None,
    budget: Annotated[str | None, typer.Option(metavar="USD", help="For the days forecast.")] = None,
    confidence: Annotated[float, typer.Option(help="With which the budget needed must hold.")] = 0.95,
    timezone: Timezone = None,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """What will it cost?"""
    source = _load(sources, settings, timezone)
    period = {"days": days, "as_of": as_of, "month": month, "timezone": timezone}
    result = simcore.forecast(source, runs=runs, seed=seed, exact=exact, budget_usd=budget, **period, **_rates(rates))
    if actual:
        _show(simcore.against_actual(result, simcore.read_usage(*actual), **_rates(rates)), as_json, picture)
    else:
        _show(result, as_json, picture, confidence=confidence)


@app.command()
def break_even(
    sources: Sources,
    a: Annotated[list[str], typer.Option("-a", "--a", metavar="OPTION", help="A plan's name, or KEY=VALUE.")],
    b: Annotated[list[str], typer.Option("-b", "--b", metavar="OPTION", help="The other option. Both may repeat.")],
    vary: Annotated[str, typer.Option(metavar="KEY", help="A scenario's key, or usage as a factor.")] = "usage",
    low: Annotated[str | None, typer.Option("--from", help="A twentieth of its value unless given.")] = None,
    high: Annotated[str | None, typer.Option("--to", help="Twenty times its value unless given.")] = None,
    settings: Settings = None,
    plans: PlanFile = None,
    points: Annotated[int, typer.Option(help="On the curve.")] = 20,
    runs: Annotated[int | None, typer.Option(help="Periods to simulate at each point.")] = None,
    seed: Seed = 0,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """Where do two options cost the same?"""
    source = _load(sources, settings)
    result = simcore.break_even(source, a, b, vary, low, high, plans=plans, points=points, runs=runs, seed=seed)
    _show(result, as_json, picture)


@app.command()
def plans(
    sources: Sources,
    plans: PlanFile = None,
    overflow: Annotated[str, typer.Option(help="At a limit: api, wait or lighter.")] = "api",
    wait_price: Annotated[str, typer.Option(metavar="USD", help="Of an hour of work that a lockout holds up.")] = "50",
    lighter_model: Annotated[str, typer.Option(help="In place of the plan's own.")] = "",
    on_plan: Annotated[str | None, typer.Option(metavar="NAME", help="The plan that the logs were made on.")] = None,
    readings: Annotated[
        list[str] | None, typer.Option("--reading", help='Such as "62% of the week on Thursday".')
    ] = None,
    complete_logs: Annotated[
        bool, typer.Option("--complete-logs", help="The logs show all that the readings count.")
    ] = False,
    seats: Annotated[int | None, typer.Option(help="Scale the people up to a team of this size.")] = None,
    annual: Annotated[bool, typer.Option("--annual", help="At the price of a year's contract.")] = False,
    other_vendors: Annotated[bool, typer.Option("--other-vendors", help="Their plans may be recommended too.")] = False,
    interactive: Annotated[
        bool | None, typer.Option("--interactive/--service", help="Whose work logs are.", show_default=False)
    ] = None,
    offline: Annotated[str, typer.Option(help="Work that can wait: api, batch or idle.")] = "api",
    offline_projects: Annotated[
        list[str] | None, typer.Option("--offline-project", help="In logs, work that can wait.")
    ] = None,
    settings: Settings = None,
    timezone: Timezone = None,
    rates: Rates = None,
    runs: Annotated[int | None, typer.Option(help="Months to simulate: 1,000 for one person, 200 for a team.")] = None,
    seed: Seed = 0,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """Which plan should I buy? For several people, which seats?"""
    from simcore.inputs.dates import local_timezone

    terms: dict[str, Any] = {
        "overflow": overflow,
        "wait_usd_per_hour": wait_price,
        "lighter_model": lighter_model,
        "annual": annual,
    }
    terms |= {"on_plan": on_plan, "readings": readings or (), "complete_logs": complete_logs}
    terms |= {"offline": offline, "offline_projects": offline_projects or (), "interactive": interactive}
    terms |= {"other_vendors": other_vendors, "timezone": timezone or local_timezone(), "seed": seed, **_rates(rates)}
    terms |= {} if runs is None else {"runs": runs}
    if len(sources) > 1 and all(source.lower().endswith(".toml") for source in sources):
        personas = {Path(source).stem: _load([source], settings) for source in sources}
        return _show(simcore.team(personas, plans, seats=seats, **terms), as_json, picture)
    source = _load(sources, settings, timezone)
    result = (
        simcore.plans(source, plans, **terms) if seats is None else simcore.team(source, plans, seats=seats, **terms)
    )
    _show(result, as_json, picture)


@app.command()
def usage(
    logs: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files or folders, or PERSON=PATH. With none, the coding agents' usual places.",
            show_default=False,
        ),
    ] = None,
    replay: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Bill it again: cache=1h, model=NAME, batch=true."),
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE.parquet", help="Merge the ledger into this file.")] = None,
    rates: Rates = None,
    timezone: Timezone = None,
    columns: Columns = None,
    model: DefaultModel = None,
    day_first: DayFirst = None,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """Where did my money go?"""
    from simcore.analysis.choices.options import parse_settings
    from simcore.inputs.dates import local_timezone

    hints = {
        "columns": _pairs(columns),
        "model": model,
        "timezone": timezone or "UTC",
        "day_first": day_first,
    }
    ledger = simcore.read_usage(*_by_person(logs), **hints)
    what_if = parse_settings(replay or ())
    result = simcore.usage(ledger, timezone=timezone or local_timezone(), what_if=what_if, **_rates(rates))
    if save:
        print(f"{save} now holds {len(simcore.save_ledger(ledger, save)):,} rows.", file=sys.stderr)
    _show(result, as_json, picture)


@app.command()
def fit(
    logs: Logs,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Save the scenario here, and not print it.")
    ] = None,
    last_days: Annotated[int, typer.Option(help="Of the logs to use; 0 for all.")] = 56,
    timezone: Timezone = None,
    rates: Rates = None,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """Turn logs into a scenario file that you can edit."""
    if output and output.exists():
        raise InputError(f"{output}: this file exists, and may hold your edits. Remove it, or choose another name.")
    ledger = simcore.read_usage(*logs, timezone=timezone or "UTC")
    result = simcore.fit(ledger, last_days=last_days or None, timezone=timezone or "UTC", **_rates(rates))
    if output:
        result.save(output)
    if output or as_json:
        _show(result, as_json, picture)
    else:
        _save_plot(result, picture)
        print(result.toml)


@app.command()
def backtest(
    logs: Logs,
    days: Annotated[int, typer.Option(help="That each forecast looks ahead.")] = 7,
    step: Annotated[int, typer.Option(help="Days between forecasts.")] = 7,
    timezone: Timezone = None,
    rates: Rates = None,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """How would the forecast have done on your own history?"""
    ledger = simcore.read_usage(*logs, timezone=timezone or "UTC")
    _show(simcore.backtest(ledger, days=days, step=step, timezone=timezone or "UTC", **_rates(rates)), as_json, picture)


@app.command()
def compare(
    sources: Sources,
    options: Annotated[
        list[str], typer.Option("-o", "--option", metavar="KEY=VALUE[;...]", help="Once for each option.")
    ],
    x: Annotated[str | None, typer.Option("--x", metavar="KEY[:LOW:HIGH]", help="With --y, map the winner.")] = None,
    y: Annotated[str | None, typer.Option("--y", metavar="KEY[:LOW:HIGH]")] = None,
    settings: Settings = None,
    seed: Seed = 0,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """Which of these options is cheapest, and by how much?"""
    source, stated = _load(sources, settings), [option.split(";") for option in options]
    if not (x or y):
        return _show(simcore.compare(source, stated, seed=seed), as_json, picture)
    if not (x and y) or any(axis.count(":") not in (0, 2) for axis in (x, y)):
        raise InputError("--x, --y: a map needs both, each as KEY or KEY:LOW:HIGH.")
    axes = [tuple(axis.split(":")) if ":" in axis else axis for axis in (x, y)]
    _show(simcore.winner_map(source, stated, *axes, seed=seed), as_json, picture)


@app.command()
def savings(
    sources: Sources,
    only: Annotated[
        list[str] | None, typer.Option(metavar="LEVER", help="Try just these, such as cache and batch.")
    ] = None,
    settings: Settings = None,
    rates: Rates = None,
    runs: Runs = 200,
    seed: Seed = 0,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """What should I change to cut the bill?"""
    _show(simcore.savings(_load(sources, settings), only=only, runs=runs, seed=seed, **_rates(rates)), as_json, picture)


@app.command()
def sensitivity(
    sources: Sources, settings: Settings = None, seed: Seed = 0, picture: Picture = None, as_json: AsJson = False
) -> None:
    """Which assumption drives the bill?"""
    _show(simcore.sensitivity(_load(sources, settings), seed=seed), as_json, picture)


@app.command()
def guardrails(
    sources: Sources,
    settings: Settings = None,
    runs: Runs = 2000,
    seed: Seed = 0,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """What do the scenario's caps and token budgets do?"""
    _show(simcore.guardrails(_load(sources, settings), runs=runs, seed=seed), as_json, picture)


@app.command()
def models(
    results: Annotated[Path, typer.Argument(help="A table with task, model, passed and cost_usd.", show_default=False)],
    failure_cost: Annotated[float, typer.Option(metavar="USD", help="Of a failed attempt, beyond its tokens.")] = 0,
    min_pass_rate: Annotated[float, typer.Option(help="Below which a model is not recommended.")] = 0,
    rates: Rates = None,
    picture: Picture = None,
    as_json: AsJson = False,
) -> None:
    """Which model costs least for each task that it gets right?"""
    _show(
        simcore.models(
            simcore.read_results(results, **_rates(rates)), failure_cost_usd=failure_cost, min_pass_rate=min_pass_rate
        ),
        as_json,
        picture,
    )


@app.command()
def report(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE", help="As for forecast; or an earlier report, to run it again.")
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE.html", help="Or its tables, as .csv or .xlsx.")
    ],
    kind: Annotated[str, typer.Option(help="budget or plans.")] = "budget",
    budget: Annotated[str | None, typer.Option(metavar="USD", help="To judge the risk against.")] = None,
    confidence: Annotated[float, typer.Option(help="With which the amount to ask for must hold.")] = 0.95,
    days: Annotated[int | None, typer.Option(help="Days to budget for.")] = None,
    plans: PlanFile = None,
    overflow: Annotated[str, typer.Option(help="At a plan's limit: api, wait or lighter.")] = "api",
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out names of people, projects and workloads.")
    ] = False,
    settings: Settings = None,
    rates: Rates = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write a budget memo or a plan-choice report, as one HTML file."""
    if sources[0].lower().endswith(".html"):
        result = simcore.rerun(sources[0])
    else:
        asked = (
            {"budget_usd": budget, "confidence": confidence, "days": days}
            if kind == "budget"
            else {"plans": plans, "overflow": overflow}
        )
        result = simcore.report(
            _load(sources, settings), kind, anonymous=anonymous, seed=seed, **asked, **_rates(rates)
        )
    result.save(output)
    print(json.dumps({"file": str(output), "verdict": result.verdict}) if as_json else f"Wrote {output}.")


Folder = Annotated[Path, typer.Argument(help="To copy the notebooks to. Any that is there is left as it is.")]
_PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


@app.command(context_settings=_PASS_ON)
def lab(context: typer.Context, folder: Folder = Path("simcore-workbook")) -> None:
    """Open the workbook in JupyterLab. Other options go to JupyterLab."""
    from simcore.views.workbook import serve

    raise typer.Exit(serve("jupyterlab", folder, context.args))


@app.command("app", context_settings=_PASS_ON)
def web_app(context: typer.Context, folder: Folder = Path("simcore-workbook")) -> None:
    """Serve the workbook on this machine only, with its code hidden. Other options go to Voilà."""
    from simcore.views.workbook import serve

    raise typer.Exit(serve("voila", folder, context.args))


def main() -> None:
    # Imports make many objects and no garbage. Searching them, then and at exit, would be a fifth of a command.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="simcore")
    except SystemExit as stop:
        if stop.code == 130:  # Ctrl-C: an ordinary exit would wait for threads that are in compiled code
            os._exit(130)
        raise
    except InputError as error:
        from simcore.views.text import printable

        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
