"""One plan against some demand: what it lets in, and what is left to pay."""

from dataclasses import dataclass
from datetime import UTC

import numpy as np

from simcore.analysis.demand import Demand, Work
from simcore.engine.compiled import Ints, Records
from simcore.engine.quota import LET_IN, METER, admit
from simcore.inputs.catalogue import REQUESTS
from simcore.inputs.dists import Get
from simcore.inputs.plans import WINDOWS, Plan, is_match
from simcore.inputs.ranges import Floats

A_MONDAY = 4 * 86400  # 5 January 1970


@dataclass(frozen=True)
class Metered:
    """For each account."""

    api_usd: Floats  # for what the plan did not carry
    requests_over_limit: Floats
    times_run_out: Floats


def carries(plan: Plan, work: Work) -> bool:
    return plan.serves(work.model) and (work.is_interactive or not plan.personal)


def _units(plan: Plan, demand: Demand, get: Get, runs: Ints) -> Floats:
    def each(values: Floats) -> Floats:
        return values.take(runs, mode="clip") if len(values) > 1 else values

    units = demand.usd
    if meter := plan.meter:
        kinds = ("input", "cache_read", "cache_write", "cache_write", "output", "request")
        stated = [kind if getattr(meter, kind) is not None else "input" for kind in kinds]
        weights = [get(f"meter.{kind}", getattr(meter, kind)) for kind in stated]
        units = np.sum([each(weight) * demand.counts[:, kind] for kind, weight in enumerate(weights)], axis=0)
    for kind, work in enumerate(demand.kinds):
        for pattern, weight in plan.model_weights.items():
            if is_match(work.model, pattern):
                factor = each(get(f"model_weights.{pattern}", weight))
                units = np.where(demand.accounts.models == kind, units * factor, units)
                break
    return units


def _meters(plan: Plan, get: Get, runs: Ints) -> Records:
    meters = np.zeros((len(runs), len(plan.limits)), METER)
    for index, limit in enumerate(plan.limits):
        meter, reset = meters[:, index], limit.resets_at
        meter["window"] = WINDOWS.index(limit.window)
        meter["seconds"] = 3600 * get(f"limits.{index}.hours", limit.hours or 0.0).take(runs, mode="clip")
        meter["size"] = get(f"limits.{index}.units", limit.units).take(runs, mode="clip")
        meter["reset"] = reset.replace(tzinfo=reset.tzinfo or UTC).timestamp() if reset else A_MONDAY
    return meters


def meter(plan: Plan, demand: Demand, get: Get, usage: Floats) -> Metered:
    """`usage` multiplies the size of every request: one factor, or one for each run."""
    bounds = demand.accounts.bounds
    account_of = np.repeat(np.arange(len(demand.run_of)), np.diff(bounds))
    applies = [
        [*(any(is_match(work.model, p) for p in limit.models) for limit in plan.limits), carries(plan, work)]
        for work in demand.kinds
    ]
    meters, factor = _meters(plan, get, demand.run_of), usage.take(demand.run_of, mode="clip")
    with np.errstate(divide="ignore"):
        meters["size"] /= factor[:, None]
    units = _units(plan, demand, get, demand.run_of[account_of])
    outcomes = admit(demand.accounts, units, np.array(applies), meters)

    def by_account(rows: Ints, values: Floats | None = None) -> Floats:
        return np.bincount(account_of[rows], values, len(demand.run_of)).astype(float)

    paid, served = np.flatnonzero(outcomes != LET_IN), np.flatnonzero(outcomes >= LET_IN)
    is_over = outcomes[served] >= 0
    over, firsts = served[is_over], served[1:][is_over[1:] & ~is_over[:-1]]
    requests = np.maximum(demand.counts[over, REQUESTS], 1)
    return Metered(by_account(paid, demand.usd[paid]) * factor, by_account(over, requests), by_account(firsts))
