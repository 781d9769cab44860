"""Calls that Claude Code counts in a session's running total but gives no line: compaction and searches."""

import pandas as pd

from simcore.inputs.ledger import TOKENS

_COUNTS = [*TOKENS, "web_searches"]


def _sessions(frame: pd.DataFrame) -> pd.Series:
    """A subagent's conversation is named after its session."""
    codes, names = frame["conversation"].factorize(use_na_sentinel=False)
    return pd.Series(names.str.replace("/.*", "", regex=True).take(codes), frame.index)


def unlogged(frame: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """For each model, a sum of what the totals hold beyond the frame's requests.

    A fork carries its parent's total on, with its `start`, so sessions with one start are settled together.
    """
    start = totals["start"].fillna(totals.groupby("conversation")["start"].transform("max"))
    totals = totals.assign(start=start.fillna(0), family=start.astype("str").fillna(totals["conversation"]))
    members = totals[["family", "start", "conversation"]].drop_duplicates().rename(columns={"conversation": "session"})
    rows = frame[["time", "request_id", "model", *_COUNTS]].assign(session=_sessions(frame)).merge(members)
    rows = rows[~(rows["time"] < pd.to_datetime(rows["start"], unit="ms", utc=True))]
    logged = rows.groupby(["family", "model", "request_id"])[_COUNTS].max().groupby(["family", "model"]).sum()

    latest = totals.sort_values("time", na_position="first").groupby(["family", "model"])
    rest = latest.last()
    rest[_COUNTS] = (latest[_COUNTS].max() - logged.reindex(rest.index, fill_value=0)).clip(lower=0)
    rest["cache_write_long_tokens"] = rest["cache_write_long_tokens"].clip(upper=rest["cache_write_tokens"])
    # Where the total names a model otherwise than the requests do, it would count them all again.
    misnamed = logged.index.difference(rest.index).get_level_values("family")
    rest = rest.reset_index()
    rest = rest[rest[_COUNTS].any(axis=1) & ~rest["family"].isin(misnamed)]
    ids, names = "unlogged:" + rest["family"] + ":" + rest["model"], rest["conversation"] + "/unlogged"
    return rest.assign(request_id=ids, conversation=names).drop(columns=["family", "start"])
