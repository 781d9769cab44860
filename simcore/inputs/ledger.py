"""The ledger: a pandas DataFrame with a row for each request, or for each sum of requests."""

from typing import Any

import numpy as np
import pandas as pd

from simcore.inputs.catalogue import WRITE, WRITE_LONG
from simcore.inputs.errors import InputError, suggest
from simcore.inputs.ranges import Floats

TOKENS = (
    "fresh_input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "cache_write_long_tokens",  # a part of the writes
    "output_tokens",
)
FREE = "free"  # the service tier of a row that its source says was not billed
# Each column's type, and its value where the source has none.
COLUMNS: dict[str, tuple[str, Any]] = {
    "time": ("datetime64[us, UTC]", None),
    "model": ("str", None),
    "request_id": ("str", None),
    "conversation": ("str", None),
    "user": ("str", None),
    "project": ("str", None),
    "provider": ("str", None),
    "service_tier": ("str", None),
    "stated_cost_usd": ("float64", None),
    "fresh_input_tokens": ("int64", 0),
    "cache_read_tokens": ("Int64", None),
    "cache_write_tokens": ("Int64", None),
    "cache_write_long_tokens": ("Int64", None),
    "output_tokens": ("int64", 0),
    "output_is_final": ("bool", True),
    "requests": ("Int64", None),
    "is_sum": ("bool", False),
    "after": ("str", None),  # what came before the request: "user", "tool" or "compaction"
    "is_subagent": ("bool", False),
    "retries": ("Int64", None),  # failed attempts that were logged beside it
    "reasoning_tokens": ("Int64", None),  # a part of the output
    "web_searches": ("Int64", None),
    "is_regional": ("bool", False),  # billed at the premium for keeping data in one region
}
# A plan's own meter, as Codex logs it. These columns are there only if a source has them.
METER_COLUMNS = {
    "plan": "str",
    **{
        f"{window}_{name}": "float64"
        for window in ("primary", "secondary")
        for name in ("used_percent", "window_minutes", "resets_at")
    },
}


def _blank(index: pd.Index, name: str) -> pd.Series:
    dtype, default = COLUMNS[name]
    return pd.Series(
        pd.Series([default], dtype=dtype).array.take(np.zeros(len(index), np.intp)), index, dtype, copy=False
    )


def _typed(column: pd.Series, name: str) -> pd.Series:
    dtype, default = COLUMNS[name]
    try:
        if column.dtype != dtype:
            if name == "time":
                column = pd.to_datetime(column, utc=True, format="ISO8601")
            elif dtype == "bool" and pd.api.types.infer_dtype(column) not in ("boolean", "integer", "empty"):
                raise ValueError(name)
            column = (column if default is None else column.fillna(default)).astype(dtype)
    except (ValueError, TypeError):
        raise InputError(
            f"the ledger's column {name!r} should be of type {dtype}. `read_usage` converts typed values."
        ) from None
    if name in (*TOKENS, "requests") and (column < 0).any():
        raise InputError(f"the ledger's column {name!r} has a negative count. Correct or remove that row.")
    return column


def as_ledger(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with every ledger column in its proper type. Other columns are kept."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"a {type(frame).__name__} is not a ledger. Read one with `simcore.read_usage`.")
    for name in ("fresh_input_tokens", "output_tokens"):
        if name not in frame:
            hint = suggest(name, map(str, frame.columns))
            raise InputError(f"the ledger has no column {name!r}. {hint} `read_usage` maps other names.")
    columns = {name: _typed(frame[name], name) if name in frame else _blank(frame.index, name) for name in COLUMNS}
    if "is_sum" not in frame:
        columns["is_sum"] = (columns["requests"] > 1).fillna(False).astype(bool)
    columns["requests"] = columns["requests"].mask(columns["requests"].isna() & ~columns["is_sum"], 1)
    if (columns["cache_write_long_tokens"].fillna(0) > columns["cache_write_tokens"].fillna(0)).any():
        raise InputError(
            "the ledger's `cache_write_long_tokens` is above `cache_write_tokens`, of which it is a part. "
            "Give all the writes in `cache_write_tokens`."
        )
    ledger = pd.DataFrame(columns | {name: frame[name] for name in frame if name not in COLUMNS}, copy=False)
    ledger.attrs = dict(frame.attrs)
    return ledger


def billed_counts(ledger: pd.DataFrame) -> Floats:
    """[row, BILLED]. An unknown count is 0."""
    names = (*TOKENS, "requests", "web_searches")
    counts = np.array([ledger[name].to_numpy(float, na_value=0) for name in names])
    counts[WRITE] -= counts[WRITE_LONG]
    return counts.T


def seconds(ledger: pd.DataFrame) -> Floats:
    """Each row's time in seconds since 1970, or NaN."""
    micros = ledger["time"].array.view("i8")
    return np.where(ledger["time"].isna(), np.nan, micros / 1e6)


def local_days(ledger: pd.DataFrame, timezone: str) -> pd.Series:
    """Each row's date. A sum over a UTC day belongs to that date in any time zone."""
    utc, local = (ledger["time"].dt.tz_convert(zone).dt.tz_localize(None) for zone in ("UTC", timezone))
    is_midnight = utc == utc.dt.normalize()
    is_daily = ledger["is_sum"] & is_midnight & (is_midnight | ~ledger["is_sum"]).all()
    return local.dt.normalize().mask(is_daily, utc)


def codes(frame: pd.DataFrame, *columns: str) -> np.ndarray:
    """A number for each distinct combination, blanks included, counting from 0 in order of appearance."""
    combined, count = np.zeros(len(frame), np.int64), 0
    for name in columns:
        if (column := frame[name]).dtype != "str" or column.notna().any():  # blank text is slow to number
            own, values = column.factorize()
            if len(values) > 1 or own.min(initial=0) < 0:
                combined, count = combined * (len(values) + 1) + own + 1, count + 1
                combined = pd.factorize(combined)[0] if count > 1 else combined
    return pd.factorize(combined)[0] if count == 1 else combined


def firsts(numbers: np.ndarray) -> np.ndarray:
    """The first row of each of `codes`."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
