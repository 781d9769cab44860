"""Demand from a ledger."""

import numpy as np
import pandas as pd

from simcore.analysis.billing import lineage
from simcore.analysis.billing.history import history_of, on_day
from simcore.analysis.billing.pricing import price_rows
from simcore.analysis.subscriptions.demand import TOOL_VENDORS, Demand, Person, cut_into_days
from simcore.analysis.subscriptions.hybrid import Hybrid, with_offline
from simcore.inputs.dates import MONTH_DAYS, midnights
from simcore.inputs.errors import InputError
from simcore.inputs.ledger import FREE, codes, firsts, seconds
from simcore.inputs.plans import is_match
from simcore.inputs.rates import OwnPrices

RECENT_WEEKS = 13
# No one person sends more than this on a usual day.
MOST_REQUESTS_A_DAY, MOST_CONVERSATIONS_A_DAY = 15_000, 500


def _is_own(ledger: pd.DataFrame) -> np.ndarray:
    """A service's traffic is too heavy for a person, or is known only as sums from an API's bill."""
    days = pd.DataFrame(
        {"person": ledger["person"], "day": seconds(ledger) // 86400, "chat": lineage.conversations(ledger)}
    )
    days["chat"] = days["chat"].where(ledger["conversation"].notna())
    usual = days.groupby(["person", "day"])["chat"].agg(["size", "nunique"]).groupby("person").median()
    is_person = (usual["size"] <= MOST_REQUESTS_A_DAY) & (usual["nunique"] <= MOST_CONVERSATIONS_A_DAY)
    is_bill = ledger["is_sum"] & ledger["conversation"].isna() & ~ledger["provider"].isin(TOOL_VENDORS)
    return is_person.to_numpy()[ledger["person"]] & ~is_bill.to_numpy()


def from_ledger(ledger: pd.DataFrame, prices: OwnPrices, hybrid: Hybrid) -> Demand:
    """Months are made of each person's recent weeks, drawn whole so that busy days stay together."""
    history = history_of(ledger, prices, None, "UTC")
    ledger = history.ledger.assign(cost_usd=history.usd, person=codes(history.ledger, "user"))
    ledger = ledger[ledger["service_tier"] != FREE]
    ledger["person"] = codes(ledger, "person")
    ledger["is_own"] = _is_own(ledger) if hybrid.interactive is None else hybrid.interactive
    projects = [
        name for name in ledger["project"].dropna().unique() if any(is_match(name, p) for p in hybrid.offline_projects)
    ]
    if hybrid.offline_projects and not projects:
        raise InputError(f"offline_projects: none of {', '.join(hybrid.offline_projects)} is a project in the logs.")
    is_patient = (ledger["project"].isin(projects) | (ledger["service_tier"] == "batch")).to_numpy()
    ledger = with_offline(
        ledger,
        is_patient,
        hybrid.offline,
        lambda rows: price_rows(rows, prices, on_day(seconds(rows), history.start)).usd,
    )
    ledger = ledger.iloc[np.lexsort((seconds(ledger), ledger["person"]))].reset_index(drop=True)

    times, start, people = seconds(ledger), midnights(history.start, 0, "UTC")[0], []
    bounds = np.r_[firsts(ledger["person"].to_numpy()), len(ledger)]
    for first, end, name in zip(bounds, bounds[1:], ledger["user"].iloc[bounds[:-1]].fillna("you"), strict=False):
        own = times[first:end]
        after = (own[-1] // 86400 + 1) * 86400
        span = int(after - own[0] // 86400 * 86400) // 86400
        # Under a week of log is taken as all of a week, unless it has had little chance to show a day off.
        length, blocks = (7, min(span // 7, RECENT_WEEKS)) if span >= 7 else (7 if span >= 4 else span, 1)
        begins = after + 86400.0 * (np.arange(length) - length * np.arange(1, blocks + 1)[:, None])
        people.append(Person(name, cut_into_days(own, first, begins), int((start - after) // 86400 % length)))
    notes = [f"Each month is made of weeks drawn from the log, at most its last {RECENT_WEEKS}.", *history.notes]
    if short := [person.name for person in people if len(person.days) < 3]:
        who = "The log holds" if len(people) == 1 else f"{len(short)} of the {len(people)} people have"
        notes.append(f"{who} under three weeks, so months will differ more than these do.")
    return Demand(ledger, tuple(people), start, MONTH_DAYS, prices, tuple(notes))
