"""A result on the terminal: the verdict, the tables, then the notes."""

import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simcore.views.tables import tables_of
from simcore.views.text import price_date, printable


def show(result: Any, **details: Any) -> None:
    tables = tables_of(result, **details)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 140)
    console.print(Text(printable(result.verdict), style="bold"), soft_wrap=True)
    for table in tables:
        shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading, side in zip(table.header, table.sides, strict=True):
            shown.add_column(Text(printable(heading)), justify="left" if side == "left" else "right", overflow="fold")
        for row in table.rows:
            shown.add_row(*(Text(printable(cell)) for cell in row))
        console.print("", shown)
    console.print()
    for note in (*result.notes, price_date()):
        console.print(Text(printable(note)), soft_wrap=True)
