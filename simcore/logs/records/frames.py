"""Rows as frames with the ledger's columns."""

import numpy as np
import pandas as pd
import pyarrow as pa

from simcore.inputs.ledger import COLUMNS, METER_COLUMNS
from simcore.logs.records.rows import Columns, Links, to_columns


def _column(values: object, dtype: str, index: pd.Index) -> pd.Series:
    if not isinstance(values, tuple):
        return pd.Series(values, index, dtype)
    if dtype == "str":
        return pd.Series(pa.array(values, pa.large_string()), index, dtype)
    if dtype == "Int64":
        counts = pa.array(values, pa.int64())
        is_null = counts.is_null().to_numpy(zero_copy_only=False)
        return pd.Series(pd.arrays.IntegerArray(counts.fill_null(0).to_numpy().copy(), is_null), index)
    return pd.Series(np.array(values, dtype), index)


def to_frames(columns: Columns) -> list[pd.DataFrame]:
    """One frame, or none if there are no rows."""
    if not columns:
        return []
    index = pd.RangeIndex(len(columns["request_id"]))
    series = {
        name: _column(columns.get(name), "float64" if name == "time" else dtype, index)
        for name, (dtype, _) in COLUMNS.items()
    }
    micros = np.rint(series["time"].to_numpy() * 1e6).astype("datetime64[us]")
    series["time"] = pd.Series(micros).dt.tz_localize("UTC")
    if meters := columns["meter"]:
        meters = meters if isinstance(meters, tuple) else [meters] * len(index)
        for name, dtype in METER_COLUMNS.items():
            series[name] = _column(tuple(meter and meter.get(name) for meter in meters), dtype, index)
    return [pd.DataFrame(series, copy=False)]


def settle(frames: list[pd.DataFrame], links: Links) -> list[pd.DataFrame]:
    """Add the rows that repeat no other, and give traces their users and sessions."""
    frames = frames + to_frames(to_columns(links.originals()))
    if links.owners:
        owners = pd.DataFrame(list(links.owners.values()), list(links.owners), ["user", "session"], "str")
        for frame in frames:
            known = owners.reindex(frame["conversation"]).set_axis(frame.index)
            frame["user"] = frame["user"].fillna(known["user"])
            frame["conversation"] = known["session"].fillna(frame["conversation"])
    return frames
