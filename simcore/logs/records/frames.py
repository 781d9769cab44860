"""Rows as frames with the ledger's columns."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from simcore.inputs.ledger import COLUMNS, METER_COLUMNS
from simcore.logs.records.rows import Columns, Links, to_columns

_DTYPES = {name: dtype for name, (dtype, _) in COLUMNS.items()} | {"time": "float64"} | METER_COLUMNS
_ARROW = {
    "str": pa.large_string(),
    "float64": pa.float64(),
    "int64": pa.int64(),
    "Int64": pa.int64(),
    "bool": pa.bool_(),
}


def _array(values: Any, name: str, length: int) -> pa.Array:
    kind = _ARROW[_DTYPES[name]]
    return pa.array(values, kind) if isinstance(values, tuple) else pa.repeat(pa.scalar(values, kind), length)


def to_table(columns: Columns) -> pa.Table:
    """A batch of rows, packed. Tables are far cheaper than frames to make and to join."""
    if not columns:
        return pa.table({})
    length = len(columns["request_id"])
    named = {name: columns.get(name) for name in COLUMNS}
    if meters := columns["meter"]:
        meters = meters if isinstance(meters, tuple) else [meters] * length
        named |= {name: tuple(meter and meter.get(name) for meter in meters) for name in METER_COLUMNS}
    return pa.table({name: _array(values, name, length) for name, values in named.items()})


def to_frames(tables: list[pa.Table], links: Links) -> list[pd.DataFrame]:
    """One frame, or none if there are no rows. Echoes that repeat nothing are added, and traces get their owners."""
    table = pa.concat_tables([*tables, to_table(to_columns(links.originals()))], promote_options="default")
    if not len(table):
        return []
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get, use_threads=False)
    frame = frame.astype({name: _DTYPES[name] for name in frame})
    micros = np.rint(frame["time"].to_numpy() * 1e6).astype("datetime64[us]")
    frame["time"] = pd.Series(micros).dt.tz_localize("UTC")
    if links.owners:
        owners = pd.DataFrame(list(links.owners.values()), list(links.owners), ["user", "session"], "str")
        known = owners.reindex(frame["conversation"]).set_axis(frame.index)
        frame["user"] = frame["user"].fillna(known["user"])
        frame["conversation"] = known["session"].fillna(frame["conversation"])
    return [frame]
