"""A ledger as a series of days."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from simcore.analysis.pricing import OwnPrices, Priced, caveats, price_rows, unpriced_models
from simcore.engine.compiled import Ints
from simcore.inputs.dates import midnights
from simcore.inputs.errors import InputError
from simcore.inputs.ledger import as_ledger, local_days, seconds
from simcore.inputs.ranges import Floats


@dataclass(frozen=True)
class History:
    """The rows before `start`, at the prices that hold from `start`."""

    ledger: pd.DataFrame
    start: date  # the first day after the history
    timezone: str
    days: int  # from the first row's day until `start`
    day_of: Ints  # for each row
    priced: Priced
    notes: tuple[str, ...]

    @property
    def usd(self) -> Floats:
        return np.nan_to_num(self.priced.usd)

    @property
    def daily_usd(self) -> Floats:
        return np.bincount(self.day_of, self.usd, self.days)


def moved_to(times: Floats, when: float) -> Floats:
    """Each time moved by whole weeks into the week from `when`, so that peak hours stay peak hours."""
    return when + (times - when) % (7 * 86400)


def history_of(ledger: pd.DataFrame, prices: OwnPrices, as_of: date | None, timezone: str) -> History:
    ledger, notes = as_ledger(ledger), []
    if undated := ledger["time"].isna().sum():
        notes.append(f"{undated:,} rows have no time and are left out.")
        ledger = ledger[ledger["time"].notna()]
    if ledger.empty:
        raise InputError("the ledger has no rows with a time, so it has no history. Add a `time` column.")
    dates = local_days(ledger, timezone)
    first, last = dates.min().date(), dates.max().date()
    start = as_of or last + timedelta(days=1)
    if start <= first:
        raise InputError(f"as_of: the ledger begins on {first}, so nothing lies before {start}. Use a later date.")
    days = (start - first).days
    day_of = (dates - dates.min()).dt.days.to_numpy()
    ledger, day_of = ledger[day_of < days], day_of[day_of < days]
    priced = price_rows(ledger, prices, moved_to(seconds(ledger), midnights(start, 0, timezone)[0]))
    if np.isnan(priced.usd).all():
        names = ", ".join(unpriced_models(ledger, priced.usd))
        raise InputError(f"model: no price is known for {names}. Correct the name, or give your own rates.")
    return History(ledger, start, timezone, days, day_of, priced, (*notes, *caveats(ledger, priced)))
