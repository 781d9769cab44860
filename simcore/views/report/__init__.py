"""A budget memo or a plan-choice report: one HTML file that needs no network and can be made again from itself."""

import base64
import json
import re
from dataclasses import dataclass
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from simcore.analysis.source_record import as_json, recorded_source, source_record
from simcore.analysis.sources import Source
from simcore.inputs import catalogue
from simcore.inputs.errors import InputError, suggest
from simcore.inputs.files import write_atomically
from simcore.inputs.plans import load_plans
from simcore.views.plots import render
from simcore.views.report.pages import budget_memo, plan_report
from simcore.views.spreadsheets import to_csv, to_excel
from simcore.views.tables import TextTable

_KINDS = {"budget": budget_memo, "plans": plan_report}
_RECORD = re.compile(r'<script type="application/json" id="simcore-record">(.*?)</script>', re.S)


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


def _made(record: dict[str, Any], source: Source) -> Report:
    listings = {key: catalogue.from_record(stored) for key, stored in record["catalogue"].items()}
    token = catalogue.pinned.set(listings)
    try:
        page = _KINDS[record["kind"]](source, dict(record["asked"]), record["prices"])
    finally:
        catalogue.pinned.reset(token)
    record = record | {"catalogue": {key: catalogue.to_record(listings[key]) for key in sorted(listings)}}
    record["versions"] = {name: version(name) for name in ("simcore", "numpy", "scipy", "numba")}
    pictures = [base64.b64encode(render(result, "svg")).decode() for result in page.pictures]
    templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True, trim_blocks=True)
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
    stored = source_record(source, anonymous)
    record = {"kind": kind, "asked": given, "prices": catalogue.source(), "source": stored, "catalogue": {}}
    return _made(record, recorded_source(stored))  # from the record, as a later run will be


def rerun(path: str | Path) -> Report:
    """Make a report again from its own record, at the prices that it was made with."""
    try:
        found = _RECORD.search(Path(path).read_text(encoding="utf-8"))
        record = json.loads(found[1] if found else "")
        source = recorded_source(record["source"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path}: this holds no report's record. Give a file that `simcore report` wrote.") from None
    return _made(record, source)
