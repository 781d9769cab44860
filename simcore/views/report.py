"""A budget memo or a plan-choice report: one HTML file that needs no network and can be made again from itself."""

import base64
import json
import math
import re
from dataclasses import dataclass
from datetime import date
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

import simcore
from simcore.analysis import words
from simcore.analysis.billing.pricing import OwnPrices
from simcore.analysis.source_record import as_json, recorded_source, source_record
from simcore.analysis.sources import Source
from simcore.analysis.words import money, percent
from simcore.inputs import catalogue
from simcore.inputs.errors import InputError, suggest
from simcore.inputs.files import write_atomically
from simcore.inputs.plans import load_plans
from simcore.inputs.scenario import Scenario
from simcore.views import assumptions
from simcore.views.plots import render
from simcore.views.spreadsheets import to_csv, to_excel
from simcore.views.tables import TextTable, tables_of

_RECORD = re.compile(r'<script type="application/json" id="simcore-record">(.*?)</script>', re.S)


@dataclass(frozen=True)
class Page:
    title: str
    verdict: str
    figures: list[tuple[str, str]]  # the few that a reader must see, each with what it is
    pictures: list[Any]  # results; the first is on the first page
    lead: list[tuple[str, TextTable]]  # the first page's tables, by heading
    details: list[TextTable]
    basis: list[TextTable]
    notes: list[str]


@dataclass(frozen=True)
class Report:
    verdict: str
    html: str
    tables: tuple[TextTable, ...]

    def save(self, path: str | Path) -> None:
        """As a page, or its tables as CSV or Excel, by the name's ending."""
        makers = {
            ".html": self.html.encode,
            ".csv": lambda: to_csv(self.tables),
            ".xlsx": lambda: to_excel(self.tables),
        }
        if (ending := Path(path).suffix.lower()) not in makers:
            raise InputError(f"{path}: end the report's name in .html, .csv or .xlsx. Print the page for a PDF.")
        write_atomically(path, makers[ending]())

    def _repr_html_(self) -> str:
        style = "width:100%;height:900px;border:0"
        return f'<div><iframe sandbox title="Report" srcdoc="{escape(self.html)}" style="{style}"></iframe></div>'

    def __repr__(self) -> str:
        return f"<Report: {self.verdict}>"


def _rounded_up(usd: float) -> float:
    """To three figures, as an amount to ask for."""
    step = 10.0 ** (math.floor(math.log10(usd)) - 2) if usd > 0 else 1
    return math.ceil(usd / step - 1e-9) * step


def _budget(source: Source, asked: dict[str, Any], listed_by: str) -> Page:
    confidence = asked.pop("confidence", 0.95)
    own = {key: asked[key] for key in ("models", "discount") if key in asked}
    result = simcore.forecast(source, **asked)
    ask, cost = _rounded_up(result.budget_needed(confidence)), result.cost_usd
    figures = [
        (money(ask), f"to ask for: enough in {percent(confidence)} of runs"),
        (money(float(np.median(cost))), "the median bill"),
    ]
    if result.budget_usd is not None:
        figures.append(
            (percent(result.chance_over_budget), f"the chance of passing {money(float(np.median(result.budget_usd)))}")
        )
    elif (cost > ask).any():
        figures.append((money(cost[cost > ask].mean() - ask), "the mean overrun, if it is passed"))
    source, details = result.scenario or source, tables_of(result, confidence=confidence)
    saved = simcore.savings(source, runs=60, seed=result.seed, **({} if result.scenario else own))
    if result.scenario:
        swings = simcore.sensitivity(source, samples=None, seed=result.seed)
        scale = float(np.median(cost)) / (swings.middle_usd or 1)
        rows = [
            (
                key.removeprefix("workloads."),
                f"{words.amount(row.low)} to {words.amount(row.high)}",
                money(scale * row.low_usd),
                money(scale * row.high_usd),
            )
            for key, row in swings.inputs.head(4).iterrows()
        ]
        drivers, others = TextTable(("Input", "Range", "Bill at its low", "At its high"), rows), []
    else:
        drivers = TextTable(details[1].header, details[1].rows[:4]) if len(details) > 1 else TextTable(("",), [])
        others = [
            ("the coming level of use, and its drift", "from the history", "estimated"),
            ("the mix of models and tokens", "as recently", "assumed"),
        ]
    scale = cost.mean() / (saved.before_usd.mean() or 1)
    steps = [
        (s.title, money(scale * s.saving_usd.mean()), "may cost quality" if s.assumption else "none")
        for s in saved.steps[:6]
    ]
    return Page(
        f"Budget memo: {result.name}",
        f"Ask for {money(ask)}, from {words.day(result.start)} on. {result.verdict}",
        figures,
        [result],
        [
            ("What drives the bill", drivers),
            ("What would cut it, in turn", TextTable(("Change", "Saves", "Risk"), steps)),
        ],
        details,
        [
            assumptions.assumptions(source, others),
            assumptions.rates(source, OwnPrices.parse(own), result.start, listed_by),
        ],
        list(dict.fromkeys([*result.notes, *saved.notes])),
    )


def _plans(source: Source, asked: dict[str, Any], listed_by: str) -> Page:
    result = simcore.plans(source, **asked)
    own = {key: asked[key] for key in ("models", "discount") if key in asked}
    tables, known, pictures = tables_of(result), load_plans(asked["plans"]), [result]
    if hasattr(result, "seats"):
        cost = result.cost_usd
        shown = list(result.one_for_all)
        lead = [("The choices", tables.pop(1)), ("Who gets what", tables.pop(0))]
        third = (money(result.one_for_all["pay-as-you-go"].mean() - cost.mean()), "saved against pay-as-you-go")
    else:
        best = result.options[0]
        cost = best.cost_usd
        shown = [option.name for option in result.options]
        lead = [("The choices", tables.pop(0))]
        third = (percent(best.chance_runs_out), "the chance of meeting a limit")
        if best.plan.limits:
            pictures.append(simcore.meter_timeline(source, best.name, known, **own))
    start: date = source.start if isinstance(source, Scenario) and source.start else source["time"].max().date()  # type: ignore[index]
    at_limit = {"api": "work goes to the API", "wait": "work waits", "lighter": "work moves to a lighter model"}
    others = [("at a limit", at_limit[asked.get("overflow", "api")], "assumed"), ("future use", "as above", "assumed")]
    return Page(
        "Plan choice",
        result.verdict,
        [
            (money(_rounded_up(np.percentile(cost, 95))), "to ask for: enough in 95% of runs"),
            (money(cost.mean()), "the expected bill"),
            third,
        ],
        pictures,
        lead,
        tables,
        [
            assumptions.assumptions(source, others),
            assumptions.plan_limits({name: known[name] for name in shown if name in known}),
            assumptions.rates(source, OwnPrices.parse(own), start, listed_by),
        ],
        list(result.notes),
    )


_KINDS = {"budget": _budget, "plans": _plans}


def _made(record: dict[str, Any]) -> Report:
    listings = {key: catalogue.from_record(stored) for key, stored in record["catalogue"].items()}
    token = catalogue.pinned.set(listings)
    try:
        page = _KINDS[record["kind"]](recorded_source(record["source"]), dict(record["asked"]), record["prices"])
    finally:
        catalogue.pinned.reset(token)
    record = record | {"catalogue": {key: catalogue.to_record(listings[key]) for key in sorted(listings)}}
    record["versions"] = {name: version(name) for name in ("simcore", "numpy", "scipy", "numba")}
    pictures = [base64.b64encode(render(result, "svg")).decode() for result in page.pictures]
    templates = Environment(loader=PackageLoader("simcore.views", "."), autoescape=True, trim_blocks=True)
    templates.policies["json.dumps_kwargs"] = {}  # the order of keys is part of the record
    html = templates.get_template("report.html").render(page=page, pictures=pictures, record=record)
    summary = TextTable(("Summary", "Figure"), [(what, figure) for figure, what in page.figures])
    tables = [summary, *(table for _, table in page.lead), *page.details, *page.basis]
    return Report(page.verdict, html, tuple(table for table in tables if table.rows))


def report(source: Source, kind: str = "budget", *, anonymous: bool = False, seed: int = 0, **asked: Any) -> Report:
    """`asked` holds the arguments of `forecast` and a `confidence`, or for kind "plans" those of `plans`."""
    if kind not in _KINDS:
        raise InputError(f"kind: {kind!r} is not known. {suggest(kind, _KINDS)}")
    if kind == "plans":
        asked["plans"] = load_plans(asked.get("plans"))
    given = as_json({key: value for key, value in asked.items() if value is not None} | {"seed": seed})
    return _made(
        {
            "kind": kind,
            "asked": given,
            "prices": catalogue.source(),
            "source": source_record(source, anonymous),
            "catalogue": {},
        }
    )


def rerun(path: str | Path) -> Report:
    """Make a report again from its own record, at the prices that it was made with."""
    try:
        found = _RECORD.search(Path(path).read_text(encoding="utf-8"))
        record = json.loads(found[1] if found else "")
        recorded_source(record["source"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path}: this holds no report's record. Give a file that `simcore report` wrote.") from None
    return _made(record)
