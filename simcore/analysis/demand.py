"""The work that a plan would have to carry: periods of requests, from a scenario or from a history."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simcore.analysis.history import History
from simcore.analysis.pricing import UNNAMED
from simcore.analysis.runs import requests_by_run
from simcore.engine.compiled import Ints
from simcore.engine.prepare import Prepared
from simcore.engine.quota import Accounts
from simcore.engine.streams import Streams
from simcore.inputs.dates import MONTH_DAYS, midnights
from simcore.inputs.ledger import billed_counts, seconds
from simcore.inputs.ranges import Floats

RECENT_WEEKS = 13
CHUNK_ROWS = 200_000


@dataclass(frozen=True)
class Work:
    model: str
    is_interactive: bool


@dataclass(frozen=True)
class Demand:
    """Some accounts' requests. An account is one person in one run."""

    accounts: Accounts  # its `models` index `kinds`
    kinds: tuple[Work, ...]
    run_of: Ints  # for each account
    counts: Floats  # [request, BILLED]
    usd: Floats  # at pay-as-you-go prices


Period = tuple[int, Floats, Ints, Floats, Floats]  # run, times, kinds of work, counts, cost


def _in_chunks(periods: Iterator[Period], kinds: tuple[Work, ...]) -> Iterator[Demand]:
    held: list[Period] = []
    rows = 0
    for period in periods:
        held.append(period)
        rows += len(period[1])
        if rows >= CHUNK_ROWS:
            yield _joined(held, kinds)
            held, rows = [], 0
    if held:
        yield _joined(held, kinds)


def _joined(periods: list[Period], kinds: tuple[Work, ...]) -> Demand:
    runs, *columns = zip(*periods, strict=True)
    times, models, counts, usd = (np.concatenate(column) for column in columns)
    bounds = np.cumsum([0, *map(len, columns[0])])
    return Demand(Accounts(bounds, times, models), kinds, np.array(runs), counts, usd)


def of_scenario(workloads: list[Prepared], kinds: tuple[Work, ...]) -> Iterator[Demand]:
    """One account a run, which carries every workload."""

    def periods() -> Iterator[Period]:
        for run, parts in enumerate(zip(*map(requests_by_run, workloads), strict=True)):
            times = np.concatenate([w.start + part[0]["time"] for w, part in zip(workloads, parts, strict=True)])
            kind = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
            counts, usd = (np.concatenate([part[column] for part in parts]) for column in (1, 2))
            order = np.argsort(times, kind="stable") if len(parts) > 1 else slice(None)
            yield run, times[order], kind[order], counts[order], usd[order]

    return _in_chunks(periods(), kinds)


def as_logged(history: History) -> Demand:
    """One account a person."""
    ledger, times = history.ledger, seconds(history.ledger)
    people = ledger["user"].factorize(use_na_sentinel=False)[0]
    models, names = ledger["model"].fillna(UNNAMED).factorize()
    kind = 2 * models + (ledger["service_tier"].str.lower() != "batch").to_numpy()
    used, kind = np.unique(kind, return_inverse=True)
    kinds = tuple(Work(names[code // 2], bool(code % 2)) for code in used)
    order = np.lexsort((times, people))
    accounts = Accounts(np.searchsorted(people[order], np.arange(people.max() + 2)), times[order], kind[order])
    return Demand(
        accounts,
        kinds,
        np.zeros(people.max() + 1, np.int64),
        billed_counts(ledger)[order],
        history.usd[order],
    )


def of_history(history: History, logged: Demand, streams: Streams) -> Iterator[Demand]:
    """Months made of each person's recent weeks, drawn whole so that busy days stay together."""
    times, bounds = logged.accounts.times, logged.accounts.bounds
    start = midnights(history.start, 0, history.timezone)[0]

    def periods() -> Iterator[Period]:
        for person in range(len(bounds) - 1):
            own = times[bounds[person] : bounds[person + 1]]
            first_day, last_day = np.floor((own[[0, -1]] - start) / 86400)
            span = int(last_day - first_day) + 1
            length = min(7, span)  # under a week of history repeats as it is
            begins = start + 86400 * (last_day + 1 - length * np.arange(1, min(span // length, RECENT_WEEKS) + 1))
            places = start + 86400 * ((last_day + 1) % length + length * np.arange(-1, MONTH_DAYS // length + 1))
            draws = streams.generator(f"weeks.{person}").random((streams.runs // streams.points, len(places)))
            for run, picks in enumerate(np.tile(draws * len(begins), (streams.points, 1)).astype(int)):
                shifts = places - begins[picks]
                ends = np.clip([places, places + 86400 * length], start, start + 86400 * MONTH_DAYS) - shifts
                lows, highs = np.searchsorted(own, ends) + bounds[person]
                rows = np.concatenate([np.arange(low, high) for low, high in zip(lows, highs, strict=True)])
                moved = times[rows] + np.repeat(shifts, highs - lows)
                yield (
                    run,
                    moved,
                    logged.accounts.models[rows],
                    logged.counts.take(rows, axis=0),
                    logged.usd[rows],
                )

    return _in_chunks(periods(), logged.kinds)
