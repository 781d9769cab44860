"""Which plan should I buy?"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from simcore.analysis import demand, words
from simcore.analysis.demand import Demand, Work
from simcore.analysis.forecast import spread_of
from simcore.analysis.history import history_of
from simcore.analysis.metering import carries, meter
from simcore.analysis.pricing import LIST_PRICES
from simcore.analysis.runs import requests_a_run, start_of, total_usd
from simcore.engine.prepare import prepare
from simcore.engine.streams import Streams
from simcore.inputs.dates import MONTH_DAYS
from simcore.inputs.dists import at_median, within
from simcore.inputs.errors import InputError, named
from simcore.inputs.plans import PAY_AS_YOU_GO, Plan, load_plans
from simcore.inputs.ranges import Floats, Range, parse_fixed
from simcore.inputs.scenario import Scenario

Source: TypeAlias = Scenario | pd.DataFrame
MOST_METERED = 3e8  # requests in all runs
AS_IS = np.ones(1)


@dataclass(frozen=True)
class Option:
    """A plan, or pay-as-you-go. Arrays have a value for each run."""

    name: str
    title: str
    fee_usd: Floats
    api_usd: Floats  # for work that the plan does not serve, or that is over a limit
    requests_over_limit: Floats
    times_run_out: Floats
    history: Mapping[str, float] | None = None  # the log itself, replayed at the limits' medians
    plan: Plan | None = None

    @property
    def cost_usd(self) -> Floats:
        return self.fee_usd + self.api_usd

    @property
    def chance_runs_out(self) -> float:
        return float(np.mean(self.requests_over_limit > 0))

    @property
    def is_estimate(self) -> bool:
        return self.plan is not None and any(isinstance(limit.units, Range) for limit in self.plan.limits)


@dataclass(frozen=True)
class PlanChoice:
    options: tuple[Option, ...]  # cheapest first
    not_offered: Mapping[str, str]  # and why
    days: int
    notes: tuple[str, ...]

    @property
    def recommended(self) -> str:
        return self.options[0].name

    def __getitem__(self, name: str) -> Option:
        return {option.name: option for option in self.options}[name]

    def chance_cheapest(self, option: Option) -> float:
        cheapest = np.argmin([other.cost_usd for other in self.options], axis=0)
        return float(np.mean(cheapest == [other.name for other in self.options].index(option.name)))

    @property
    def verdict(self) -> str:
        best, period = self.options[0], words.count(self.days, "day")
        cost = words.money(best.cost_usd.mean())
        if len(self.options) == 1:
            return f"Pay as you go, at about {cost} over {period}: none of the plans can carry this work."
        sure = f"cheapest in {words.percent(self.chance_cheapest(best))} of runs"
        other = self.options[1] if best.plan is None else self[PAY_AS_YOU_GO]
        against = f"against {words.money(other.cost_usd.mean())} on {other.title}"
        if best.plan is None:
            return f"Pay as you go: about {cost} over {period} {against}, and {sure}."
        return (
            f"Buy {best.title}: about {cost} over {period} with any overflow to the API, {against}; "
            f"it is {sure}, and runs out in {words.percent(best.chance_runs_out)}."
        )

    def to_dict(self) -> dict[str, Any]:
        plans = [
            {
                "name": option.name,
                "title": option.title,
                "fee_usd": float(option.fee_usd.mean()),
                "cost_usd": spread_of(option.cost_usd),
                "chance_cheapest": self.chance_cheapest(option),
                "chance_runs_out": option.chance_runs_out,
                "times_run_out": float(option.times_run_out.mean()),
                "requests_over_limit": float(option.requests_over_limit.mean()),
                "history": option.history,
                "limits_are_estimates": option.is_estimate,
                "source": option.plan and option.plan.source,
                "as_of": option.plan and option.plan.as_of and str(option.plan.as_of),
            }
            for option in self.options
        ]
        return {
            "recommended": self.recommended,
            "verdict": self.verdict,
            "days": self.days,
            "plans": plans,
            "not_offered": dict(self.not_offered),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return f"<PlanChoice: {self.verdict}>"


def _why_not(plan: Plan, kinds: Iterable[Work]) -> str:
    served = [work for work in kinds if plan.serves(work.model)]
    if any(carries(plan, work) for work in served):
        return ""
    if served:
        return "it is for one person's own work; set `interactive = true` on a workload that is"
    return "it does not serve these models"


def _options(
    plans: Mapping[str, Plan], chunks: Iterable[Demand], fees: float, streams: Streams, usage: Floats
) -> list[Option]:
    """`fees` is how many monthly fees a run pays."""
    sums = {name: np.zeros((3, streams.runs)) for name in (PAY_AS_YOU_GO, *plans)}
    everything = {PAY_AS_YOU_GO: Plan.model_construct(fee_usd=0.0, models=()), **plans}
    for chunk in chunks:
        for name, plan in everything.items():
            metered = meter(plan, chunk, within(f"plans.{name}", streams.get), usage)
            for total, values in zip(sums[name], vars(metered).values(), strict=True):
                np.add.at(total, chunk.run_of, values)
    return [
        Option(
            name,
            plan.title or name,
            fees * streams.get(f"plans.{name}.fee_usd", plan.fee_usd),
            sums[name][0],
            sums[name][1],
            sums[name][2],
            plan=plans.get(name),
        )
        for name, plan in everything.items()
    ]


def _check_size(requests: float, streams: Streams) -> None:
    if requests * streams.runs > MOST_METERED:
        raise InputError(
            f"runs: a period holds {requests:,.0f} requests, and plans can meter {MOST_METERED:,.0f} in all. "
            f"Use {max(int(MOST_METERED / requests / streams.points), 1):,} runs or fewer."
        )


def weigh(
    source: Source,
    plans: Mapping[str, Plan],
    streams: Streams,
    usage: Floats = AS_IS,
    as_of: date | None = None,
) -> PlanChoice:
    """Every plan that can carry some of the work, on the same periods of demand."""
    notes: list[str] = []
    if isinstance(source, Scenario):
        kinds = tuple(Work(w.model, w.interactive and not w.batch) for w in source.workloads.values())
    else:
        history = history_of(source, LIST_PRICES, as_of, "UTC")
        logged = demand.as_logged(history)
        kinds = logged.kinds
    refused = {name: reason for name, plan in plans.items() if (reason := _why_not(plan, kinds))}
    offered = {name: plan for name, plan in plans.items() if name not in refused}

    if not isinstance(source, Scenario):
        days, people = MONTH_DAYS, len(logged.run_of)
        _check_size(len(logged.usd) * MONTH_DAYS / max(history.days, 1), streams)
        options = _options(offered, demand.of_history(history, logged, streams), people, streams, usage)
        options = [_with_history(option, logged) for option in options]
        notes += [
            f"Each month is made of weeks drawn from the log, at most its last {demand.RECENT_WEEKS}.",
            *history.notes,
        ]
        notes += [f"Each of the {people} people has a plan of their own."] * (people > 1)
    elif offered:
        days = source.days
        workloads = [prepare(source, name, streams, start_of(source), days) for name in source.workloads]
        _check_size(requests_a_run(workloads), streams)
        options = _options(offered, demand.of_scenario(workloads, kinds), days / MONTH_DAYS, streams, usage)
    else:
        days, none = source.days, np.zeros(streams.runs)
        options = [Option(PAY_AS_YOU_GO, PAY_AS_YOU_GO, none, total_usd(source, streams) * usage, none, none)]
    if any(option.is_estimate for option in options):
        notes.append("Vendors do not publish most quota sizes. They are estimates, drawn from a range in each run.")
    return PlanChoice(tuple(sorted(options, key=lambda option: option.cost_usd.mean())), refused, days, tuple(notes))


def _with_history(option: Option, logged: Demand) -> Option:
    plan = option.plan or Plan.model_construct(fee_usd=0.0, models=())
    totals = {key: values.sum() for key, values in vars(meter(plan, logged, at_median, AS_IS)).items()}
    history = {key: float(total) if key == "api_usd" else int(total) for key, total in totals.items()}
    return replace(option, history=history)


def plans(
    source: Source,
    plans: Mapping[str, Plan] | str | Path | None = None,
    *,
    usage: float = 1.0,
    runs: int = 500,
    seed: int = 0,
) -> PlanChoice:
    """The cheapest plan for a scenario or a ledger, where work over a limit goes to the API.

    `plans` is a plan file or what `load_plans` gave. The vendors' plans are the default. `usage` is a factor
    on the size of every request.
    """
    known = plans if isinstance(plans, Mapping) else load_plans(plans)
    return weigh(source, known, Streams.checked(runs, seed), np.array([named("usage", parse_fixed, usage)]))
