"""Reading usage from files."""

from pathlib import Path

import pandas as pd

from simcore.logs.sheets import read_sheets
from simcore.logs.tables import header_score, to_ledger


def read_usage(*paths: str | Path) -> pd.DataFrame:
    """The ledger in CSV or Parquet files."""
    ledgers = [
        to_ledger(sheet, str(path)) for path in paths for sheet in read_sheets(Path(path), header_score)
    ]
    return pd.concat(ledgers, ignore_index=True)
