"""A forecast from a ledger's history."""

from datetime import date

import numpy as np
import pandas as pd

from simcore.analysis.drift import HALF_LIFE_DAYS, future_days
from simcore.analysis.forecast import Forecast
from simcore.analysis.history import history_of
from simcore.analysis.pricing import UNNAMED, OwnPrices
from simcore.engine.streams import Streams
from simcore.inputs import catalogue
from simcore.inputs.catalogue import BILLED
from simcore.inputs.errors import named
from simcore.inputs.ledger import billed_counts
from simcore.inputs.traffic import check_timezone


def from_ledger(
    ledger: pd.DataFrame, streams: Streams, days: int, as_of: date | None, timezone: str, prices: OwnPrices
) -> Forecast:
    history = history_of(ledger, prices, as_of, named("timezone", check_timezone, timezone))
    daily = future_days(history.daily_usd, days, streams)
    totals = daily.sum(axis=1)
    # The mix of models and tokens is the recent one.
    weights = 0.5 ** ((history.day_of.max() - history.day_of) / HALF_LIFE_DAYS)
    weights *= totals.mean() / max(weights @ history.usd, 1e-300)
    by_model = pd.Series(weights * history.usd).groupby(history.ledger["model"].fillna(UNNAMED).to_numpy()).sum()
    by_kind = dict(zip(BILLED, (weights @ np.nan_to_num(history.priced.by_kind)).tolist(), strict=True))
    return Forecast(
        name="Usage",
        start=history.start,
        daily_usd=daily,
        budget_usd=None,
        usd_by_workload=by_model.sort_values(ascending=False).to_dict(),
        usd_by_kind=by_kind | {"stated": float(weights @ (history.usd * history.priced.is_stated))},
        counts=dict(zip(BILLED, (weights @ billed_counts(history.ledger)).tolist(), strict=True)),
        requests_simulated=0,
        mean_error_usd=float(totals.std() / np.sqrt(streams.runs)),
        ranges=(),
        variance_from_ranges=None,
        seed=streams.seed,
        prices=catalogue.source(),
        notes=history.notes,
    )
