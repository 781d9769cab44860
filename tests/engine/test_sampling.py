"""The default forecast, which samples busy runs, against the exact one on the same ranges."""

import numpy as np
import pytest

import simcore
from tests.helpers import launch

LOGNORMAL = {"dist": "lognormal", "mean": "200 to 600", "sigma": "0.4 to 0.9"}
CASES = {
    "no ranges": {},
    "volume": {"conversations": "2k to 9k"},
    "sizes": {"turns": {"dist": "geometric", "mean": "3 to 9"}, "output_tokens": LOGNORMAL},
    "retries": {"retries": {"redo": "1% to 20%", "timeout": 0.02}},
    "gaps": {"gap_seconds": {"dist": "lognormal", "median": "20 to 400", "sigma": 1.2}},
    "one turn": {"turns": 1, "conversations": 9000, "input_tokens": 50, "output_tokens": 20},
    "office hours": {"office_hours": True, "cache": "1h", "conversations": 1000},
    "bursts and swings": {"bursts": {"share": 0.5, "per_day": 2}, "day_swing": 0.3},
    "tenants": {"tenants": 8},
    "even": {"traffic": "even", "tenants": 3},
    "explicit": {"model": "gemini-3.8-flash", "cache": "explicit", "office_hours": True},
    "12 hours": {"model": "gpt-6.2-sol", "cache": "12h", "tenants": 10},
    "peak hours": {"model": "deepseek-v4-pro", "cache": "default"},
}


@pytest.mark.parametrize("changes", CASES.values(), ids=CASES)
def test_sampling_neither_shifts_nor_widens(changes):
    stated = launch(**{"conversations": 3000} | changes)
    exact, sampled = (simcore.forecast(stated, runs=600, exact=exact) for exact in (True, False))
    assert sampled.requests_simulated < exact.requests_simulated
    assert sampled.cost_usd.mean() == pytest.approx(exact.cost_usd.mean(), rel=0.01)
    assert np.percentile(sampled.cost_usd, [5, 50, 95]) == pytest.approx(
        np.percentile(exact.cost_usd, [5, 50, 95]), rel=0.015
    )
    assert sampled.cost_usd.std() == pytest.approx(exact.cost_usd.std(), rel=0.2)
    assert sampled.hit_rate == pytest.approx(exact.hit_rate, abs=0.005)


def test_the_work_does_not_grow_with_the_volume():
    small, large = (simcore.forecast(launch(conversations=volume), runs=300) for volume in (1e5, 1e8))
    assert large.requests_simulated == pytest.approx(small.requests_simulated, rel=0.01)
    assert large.cost_usd.mean() == pytest.approx(1000 * small.cost_usd.mean(), rel=0.001)
    assert large.cost_usd.std() == pytest.approx(np.sqrt(1000) * small.cost_usd.std(), rel=0.2)


@pytest.mark.parametrize("exact", [True, False])
def test_one_seed_gives_one_result_on_any_number_of_threads(exact):
    stated = launch(conversations="5k to 20k", day_swing=0.2, bursts={"share": 0.2})
    one, three = (simcore.forecast(stated, runs=120, exact=exact, seed=7, threads=n).daily_usd for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    assert (simcore.forecast(stated, runs=120, exact=exact, seed=8).daily_usd != one).any()


def test_two_options_see_the_same_draws():
    short, long = (simcore.sample_ledger(launch(conversations=300, cache=cache)) for cache in ("5m", "1h"))
    assert short[["time", "conversation", "output_tokens"]].equals(long[["time", "conversation", "output_tokens"]])
    assert short.cache_read_tokens.sum() < long.cache_read_tokens.sum()


def test_adding_a_workload_leaves_the_others_alone():
    extra = {"model": "small", "conversations": "1 to 50", "input_tokens": 5, "output_tokens": 5}
    alone = launch(conversations="100 to 300")
    costs = [
        simcore.forecast(s, runs=20).usd_by_workload["chat"]
        for s in (alone, alone.with_changes({"workloads.a": extra}))
    ]
    assert costs[0] == costs[1]


def test_a_run_that_would_take_hours_is_refused():
    with pytest.raises(simcore.InputError, match="leave `exact` off"):
        simcore.forecast(launch(conversations=1e9), exact=True)
