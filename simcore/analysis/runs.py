"""A scenario through the engine: the bills of many runs, or the requests of each."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np

from simcore.engine import ordered, price
from simcore.engine.compiled import Records
from simcore.engine.prepare import Prepared, prepare
from simcore.engine.records import REQUEST
from simcore.engine.simulate import Bills, requests_each, simulate, written_as
from simcore.engine.streams import Streams
from simcore.inputs.catalogue import WRITE
from simcore.inputs.errors import InputError
from simcore.inputs.ranges import Floats
from simcore.inputs.scenario import Scenario

MOST_RUN_DAYS = 20_000_000
MOST_ROWS = 20_000_000  # of one run, held in memory


def start_of(scenario: Scenario) -> date:
    return scenario.start or datetime.now(ZoneInfo(scenario.timezone)).date()


def check_size(runs: int, days: int) -> None:
    if runs * days > MOST_RUN_DAYS:
        raise InputError(f"runs: the limit for {days} days is {MOST_RUN_DAYS // days:,}. Use fewer.")


def bills(
    scenario: Scenario, streams: Streams, days: int, exact: bool = False, threads: int | None = None
) -> dict[str, Bills]:
    check_size(streams.runs, days)
    start, at_median = start_of(scenario), replace(streams, at_median=True)
    return {
        name: simulate(
            prepare(scenario, name, streams, start, days),
            None if exact else lambda name=name: prepare(scenario, name, at_median, start, days),  # type: ignore[misc]
            threads,
        )
        for name in scenario.workloads
    }


def total_usd(scenario: Scenario, streams: Streams) -> Floats:
    return np.sum([bill.daily_usd.sum(axis=1) for bill in bills(scenario, streams, scenario.days).values()], axis=0)


def requests_a_run(workloads: list[Prepared]) -> float:
    return sum(workload.runs["conversations"].mean() * requests_each(workload) for workload in workloads)


def requests_by_run(workload: Prepared) -> Iterator[tuple[Records, Floats, Floats]]:
    """For each run: its requests in time order, their counts [request, BILLED], and their cost."""
    if (rows := workload.runs["conversations"].max() * requests_each(workload)) > MOST_ROWS:
        raise InputError(
            f"{workload.path}: a period would hold {rows:,.0f} requests, and the limit for listing them is "
            f"{MOST_ROWS:,}. Use fewer days or conversations."
        )
    by_day, target = np.zeros(workload.days, np.int64), written_as(workload)
    for first in range(0, len(workload.runs), 32):
        cumulatives = workload.calendar.cumulative(slice(first, first + 32))
        for number in range(first, min(first + 32, len(workload.runs))):
            cumulative = cumulatives[min(number - first, len(cumulatives) - 1)]
            batches = list(ordered.in_time_order(workload, workload.runs[number], cumulative, by_day))
            requests = batches[0] if len(batches) == 1 else np.concatenate([np.empty(0, REQUEST), *batches])
            counts = price.billed_counts(requests)
            rates = workload.prices.usd_per_token.take(number, axis=0, mode="clip")
            usd = np.einsum("ij,ij->i", counts, rates[ordered.priced_rows(workload, requests)])
            usd += counts[:, WRITE] * workload.storage_usd_per_token.take(number, mode="clip")
            if target != WRITE:
                counts[:, target] += counts[:, WRITE]
                counts[:, WRITE] = 0
            yield requests, counts, usd
