"""Demand from a ledger, or from scenarios."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from simcore.analysis.billing import lineage
from simcore.analysis.billing.history import history_of, on_day
from simcore.analysis.billing.pricing import OwnPrices, price_rows
from simcore.analysis.runs import billing, prepared, requests_a_run, requests_by_run, start_of
from simcore.analysis.sample import as_columns, as_times
from simcore.analysis.subscriptions.demand import TOOL_VENDORS, Demand, Person, cut_into_days
from simcore.engine.routes import parts_of
from simcore.engine.streams import Streams
from simcore.inputs.dates import MONTH_DAYS, midnights
from simcore.inputs.dists import at_median
from simcore.inputs.errors import InputError
from simcore.inputs.ledger import FREE, as_ledger, codes, firsts, seconds
from simcore.inputs.plans import is_match
from simcore.inputs.ranges import Floats
from simcore.inputs.scenario import Scenario

RECENT_WEEKS = 13
OFFLINE = ("api", "batch", "idle")
# No one person sends more than this on a usual day.
MOST_REQUESTS_A_DAY, MOST_CONVERSATIONS_A_DAY = 15_000, 500
ROWS, MOST_ROWS = 600_000, 4_000_000  # that a scenario's periods aim at, and may reach
LEAST_PERIODS = 8


@dataclass(frozen=True)
class Hybrid:
    """What is one person's own work, and what to do with work that can wait."""

    interactive: bool | None = None  # for a ledger; judged from it unless given
    offline: str = "api"  # one of OFFLINE
    offline_projects: Sequence[str] = ()


def _is_own(ledger: pd.DataFrame) -> np.ndarray:
    """A service's traffic is too heavy for a person, or is known only as sums from an API's bill."""
    days = pd.DataFrame(
        {"person": ledger["person"], "day": seconds(ledger) // 86400, "chat": lineage.conversations(ledger)}
    )
    days["chat"] = days["chat"].where(ledger["conversation"].notna())
    usual = days.groupby(["person", "day"])["chat"].agg(["size", "nunique"]).groupby("person").median()
    is_person = (usual["size"] <= MOST_REQUESTS_A_DAY) & (usual["nunique"] <= MOST_CONVERSATIONS_A_DAY)
    return (
        is_person.to_numpy()[ledger["person"]] & (~ledger["is_sum"] | ledger["provider"].isin(TOOL_VENDORS)).to_numpy()
    )


def _with_offline(
    ledger: pd.DataFrame, is_patient: np.ndarray, policy: str, reprice: Callable[[pd.DataFrame], np.ndarray]
) -> pd.DataFrame:
    """Patient work stays on the API, goes to its batch service, or moves to the person's quietest hours."""
    ledger = ledger.assign(is_own=np.where(is_patient, policy == "idle", ledger["is_own"]))
    if policy == "batch" and is_patient.any():
        batched = ledger.assign(service_tier=ledger["service_tier"].mask(is_patient, "batch"))
        usd = reprice(batched)
        return batched.assign(cost_usd=np.where(is_patient & (usd < ledger["cost_usd"]), usd, ledger["cost_usd"]))
    if policy == "idle" and is_patient.any():
        times = seconds(ledger)
        busy = np.bincount((times[~is_patient] // 3600 % 24).astype(int), minlength=24)
        # Five hours for the work, and five more for its window to close before the person is back.
        quiet = 3600 * np.argmin(sum(np.roll(busy, -hour) for hour in range(10)))
        began = pd.Series(times).groupby(lineage.conversations(ledger)).transform("min").to_numpy()
        # They keep their order, within five hours of the same day.
        moved = began // 86400 * 86400 + quiet + began % 86400 * 5 / 24 + times - began
        ledger = ledger.assign(time=as_times(np.where(is_patient, moved, times)))
    return ledger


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
    ledger = _with_offline(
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


def _only(scenario: Scenario, names: Iterable[str]) -> Scenario:
    return scenario.model_copy(update={"workloads": {name: scenario.workloads[name] for name in names}, "caps": {}})


def _simulated(scenario: Scenario, streams: Streams) -> pd.DataFrame:
    """The requests of several periods."""
    frames, parts = [], prepared(scenario, streams)
    for number, (part, workload) in enumerate(parts):
        stated = part.workload
        requests, counts, usd = zip(*requests_by_run(workload), strict=True)
        labels = {
            "time": as_times(workload.start + np.concatenate([each["time"] for each in requests])),
            "model": stated.model,
            "provider": scenario.model_of(stated).provider or None,
            "service_tier": stated.tier,
            "period": np.repeat(np.arange(streams.runs), list(map(len, requests))),
            "chat": np.concatenate([each["conversation"] for each in requests]).astype(int) * len(parts) + number,
            "is_own": stated.interactive,
            "is_patient": stated.is_patient,
        }
        frames.append(pd.DataFrame(labels | as_columns(np.concatenate(counts), np.concatenate(usd))))
    return pd.concat(frames, ignore_index=True)


def from_scenarios(scenarios: Mapping[str, Scenario], streams: Streams, hybrid: Hybrid, carries_any: bool) -> Demand:
    """Each scenario is a person. Unless a plan `carries_any` work, only their own is listed request by request."""
    lead = next(iter(scenarios.values()))
    start, frames, counts = midnights(start_of(lead), 0, lead.timezone)[0], [], []
    others: list[dict[str, Floats]] = []
    prices = OwnPrices.model_construct(
        models={k: v for s in scenarios.values() for k, v in s.models.items()}, discount=lead.discount
    )
    for label, scenario in scenarios.items():
        if scenario.days != lead.days:
            raise InputError(f"{label}: days: the personas' periods differ. Give each {lead.days} days.")
        scenario = scenario.with_changes({"start": start_of(lead)})
        if hybrid.offline == "batch":
            patient = [name for name, workload in scenario.workloads.items() if workload.is_patient]
            scenario = scenario.with_changes({f'workloads."{name}".batch': True for name in patient})
        listed = [
            name
            for name, workload in scenario.workloads.items()
            if carries_any or (hybrid.offline == "idle" if workload.is_patient else workload.interactive)
        ]
        probe = replace(streams, runs=20, ranges={}) if streams.points == 1 else streams
        rows = requests_a_run([workload for _, workload in prepared(_only(scenario, listed), probe)])
        if rows * 2 > MOST_ROWS:
            raise InputError(
                f"{label}: a period holds {rows:,.0f} requests, and plans can meter {MOST_ROWS // 2:,}. Use fewer days."
            )
        count = max(ROWS / len(scenarios) / max(rows, 1), min(LEAST_PERIODS, MOST_ROWS / max(rows, 1)))
        periods = streams if streams.points > 1 else replace(streams, runs=int(min(count, streams.runs)))
        rest = billing(_only(scenario, [name for name in scenario.workloads if name not in listed]), periods, lead.days)
        others.append({})
        for name, bill in rest.bills.items():
            model = rest.parts[name].workload.model
            others[-1][model] = others[-1].get(model, 0) + bill.daily_usd.sum(axis=1)
        counts.append(periods.runs)
        if listed:
            frames.append(_simulated(_only(scenario, listed), periods).assign(person=len(others) - 1))
    columns = {"time": as_times(np.zeros(0)), "is_own": False, "is_patient": False} | dict.fromkeys(
        ("person", "period", "chat"), 0
    )
    ledger = (
        pd.concat(frames, ignore_index=True)
        if frames
        else pd.DataFrame(columns | as_columns(np.zeros((0, 5)), np.zeros(0)))
    )
    # Numbers serve as names here, since text for so many rows would take longer than the rest.
    ledger = as_ledger(ledger).assign(user=codes(ledger, "person", "period"), conversation=ledger["chat"])
    if hybrid.offline == "idle":
        ledger = _with_offline(ledger, ledger["is_patient"].to_numpy(), "idle", lambda rows: rows["cost_usd"])
    if hybrid.offline == "idle" or any(len(list(parts_of(each, at_median))) > 1 for each in scenarios.values()):
        ledger = ledger.iloc[np.lexsort((seconds(ledger), ledger["period"], ledger["person"]))].reset_index(drop=True)

    times, people, begins = seconds(ledger), [], start + 86400.0 * np.arange(lead.days)
    keys = ledger["person"].to_numpy() * streams.runs + ledger["period"].to_numpy()
    for number, (label, other) in enumerate(zip(scenarios, others, strict=True)):
        bounds = np.searchsorted(keys, number * streams.runs + np.arange(counts[number] + 1))
        days = np.array([cut_into_days(times[first:end], first, begins) for first, end in pairwise(bounds)])
        days["first"][:, 0], days["end"][:, -1] = bounds[:-1], bounds[1:]  # conversations run past the period
        people.append(Person(label, days, None, other_usd=other))
    fewest = min(counts)
    notes = [f"The work is so large that only {fewest} periods of it are simulated."] * (fewest < min(50, streams.runs))
    return Demand(ledger, tuple(people), start, lead.days, prices, tuple(notes))
