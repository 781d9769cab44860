"""A frame of cells as a ledger."""

from collections.abc import Sequence

import pandas as pd

from simcore.inputs.errors import InputError, suggest
from simcore.inputs.ledger import COLUMNS, TOKENS, as_ledger
from simcore.logs import cells
from simcore.logs.cells import Column
from simcore.logs.sheets import plain_name


def header_score(row: Sequence[str]) -> int:
    return len({plain_name(cell) for cell in row} & COLUMNS.keys())


def to_ledger(
    frame: pd.DataFrame, source: str, timezone: str = "UTC", day_first: bool | None = None
) -> pd.DataFrame:
    names = [plain_name(name) for name in frame.columns]
    for needed in ("fresh_input_tokens", "output_tokens"):
        if needed not in names:
            raise InputError(f"{source}: there is no column {needed!r}. {suggest(needed, names)}")
    columns = {}
    for name, (dtype, _) in COLUMNS.items():
        if name in names:
            column = Column(source, name, frame.iloc[:, names.index(name)])
            if name == "time":
                columns[name] = cells.times(column, timezone, day_first)
            else:
                read = (
                    cells.counts
                    if name in (*TOKENS, "requests")
                    else {"str": cells.text, "bool": cells.flags}.get(dtype, cells.money)
                )
                columns[name] = read(column)
    return as_ledger(pd.DataFrame(columns).reset_index(drop=True))
