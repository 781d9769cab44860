"""Figures worked by hand, at frozen prices."""

import numpy as np
import pytest
from scipy import stats

import simcore
from tests.helpers import SMALL, assert_mean, bill, launch, ledger, prompts, scenario

TIERS = {
    "flagship": {"input": 8, "output": 40, "cache_read": 0.2, "cache_write": 10},
    "balanced": {"input": 4, "output": 20, "cache_read": 0.2, "cache_write": 5},
    "light": {"input": 2, "output": 10, "cache_read": 0.2, "cache_write": 2.5},
}


def million_in(model, read, output=0, rows=1):
    tokens = {
        "fresh_input_tokens": 1_000_000 - read,
        "cache_read_tokens": read,
        "output_tokens": [output] * rows,
    }
    return simcore.price(ledger(model=model, **tokens), TIERS).cost_usd.sum()


def test_1_mean_input_price():
    at_60, at_90 = million_in("balanced", 600_000), million_in("balanced", 900_000)
    assert (at_60, at_90) == pytest.approx((1.72, 0.58))
    assert round(1 - at_90 / at_60, 2) == 0.66


def test_2_a_bill_ratio_is_below_the_list_ratio():
    flagship, balanced = (million_in(model, 900_000, 50_000) for model in ("flagship", "balanced"))
    assert (flagship, balanced) == pytest.approx((2.98, 1.58))
    assert round(flagship / balanced, 2) == 1.89


def test_3_a_month_of_it():
    bills = [million_in(model, 900_000, 50_000, rows=2000 * 30) for model in ("flagship", "balanced")]
    assert bills == pytest.approx([178_800, 94_800])


@pytest.mark.parametrize(
    ("tier", "warm", "cold"), [("flagship", 31.07, 31.13), ("balanced", 15.55, 15.58), ("light", 7.79, 7.81)]
)
def test_4_a_growing_context(tier, warm, cold):
    keys = {
        "turns": 30,
        "prefix_tokens": 6000,
        "input_tokens": 0,
        "output_tokens": 4000,
        "context_growth": 0.05,
    }
    alone = scenario(TIERS[tier], cache="prefix", **keys)
    sizes = prompts(simcore.sample_ledger(alone))
    assert (sum(sizes), sizes[-1]) == (3_459_227, 286_428)
    assert round(bill(alone), 2) == cold
    assert round(bill(scenario(TIERS[tier], cache="prefix", conversations=10_000, **keys)) / 10_000, 2) == warm


def test_5_all_but_new_tokens_are_read():
    sizes = {"dist": "lognormal", "mean": 300, "sigma": 1}
    rows = simcore.sample_ledger(
        scenario(cache="5m", turns=40, prefix_tokens=900, input_tokens=sizes, output_tokens=sizes)
    )
    assert rows.cache_read_tokens.sum() == sum(prompts(rows)) - prompts(rows)[-1]


@pytest.mark.parametrize(("cache", "pays_from", "cost"), [("5m", 2, 1.35), ("1h", 3, 2.2)])
def test_6_when_a_cache_pays(cache, pays_from, cost):
    def usd(cache, turns):
        return bill(scenario(cache=cache, turns=turns, prefix_tokens=1_000_000, input_tokens=0, output_tokens=0))

    assert usd(cache, pays_from) == pytest.approx(cost)
    assert usd("off", pays_from) == pytest.approx(pays_from)
    assert usd(cache, pays_from - 1) > usd("off", pays_from - 1)


def support_bot(cache, batch):
    common = {"model": "small", "conversations": 100_000, "traffic": "even"}
    chat = {"turns": 6, "prefix_tokens": 8000, "input_tokens": 100, "output_tokens": 300, "cache": cache}
    summaries = {"input_tokens": 2500, "output_tokens": 150, "cache": "off", "batch": batch}
    return simcore.Scenario(models={"small": SMALL}, workloads={"chat": common | chat, "summaries": common | summaries})


@pytest.mark.parametrize("exact", [True, False])
def test_9_the_naive_bot(exact):
    result = simcore.forecast(support_bot("off", False), runs=3, exact=exact)
    assert result.usd_by_workload == pytest.approx({"chat": 6360, "summaries": 325})
    assert result.cost_usd == pytest.approx([6685] * 3)
    assert result.counts["fresh_input"] == pytest.approx(100_000 * (54_600 + 2500))
    assert result.counts["output"] == pytest.approx(100_000 * (1800 + 150))


@pytest.mark.parametrize("exact", [True, False])
def test_10_the_cached_and_batched_bot(exact):
    result = simcore.forecast(support_bot("5m", True), runs=3, exact=exact)
    assert result.usd_by_workload == pytest.approx({"chat": 1687.5, "summaries": 162.5}, abs=0.02)
    assert result.counts["cache_read"] / 100_000 == pytest.approx(52_500, abs=0.2)
    assert result.counts["cache_write"] / 100_000 == pytest.approx(2100, abs=0.2)


def launch_conversation_usd(lifetime, write):
    """Turns are geometric, so turn k happens with chance (5/6)^(k-1). The prefix is always warm."""
    turn = np.arange(1, 400)
    context, redos = 8000 + 400 * turn - 300, 0.03 / 0.97
    in_time = stats.lognorm(1.2, scale=60).cdf(lifetime) * (turn > 1)
    read = in_time * (context - 400) + (1 - in_time) * 8000
    usd = 0.1 * (read + redos * context) + write * (context - read) + 5 * 300 * (1 + redos)
    return usd @ (5 / 6) ** (turn - 1) / 1e6


@pytest.mark.parametrize(("cache", "lifetime", "write", "usd"), [("5m", 300, 1.25, 1902.7), ("1h", 3600, 2, 1952.2)])
def test_11_the_launch_at_a_known_volume(cache, lifetime, write, usd):
    assert round(100_000 * launch_conversation_usd(lifetime, write), 1) == usd
    known = launch(conversations=100_000, cache=cache)
    assert_mean(simcore.forecast(known, runs=100, exact=True).cost_usd, usd)
    sampled = simcore.forecast(known)
    assert sampled.cost_usd.mean() == pytest.approx(usd, abs=4 * sampled.mean_error_usd)


def test_12_the_launch_as_written():
    result = simcore.forecast(launch())
    assert np.percentile(result.cost_usd, [50, 95]) == pytest.approx([1884, 2664], rel=0.01)
    assert round(result.chance_over_budget, 2) == 0.09


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("per_lifetime", [0.2, 1, 3])
def test_13_a_shared_prefix_is_warm_with_poisson_chance(per_lifetime, exact):
    keys = {
        "conversations": per_lifetime * 8640,
        "prefix_tokens": 1_000_000,
        "input_tokens": 0,
        "output_tokens": 0,
    }
    reads_alone = {"input": 0, "output": 0, "cache_read": 1, "cache_write": 0}
    result = simcore.forecast(scenario(reads_alone, traffic="poisson", cache="5m", **keys), runs=400, exact=exact)
    expected = per_lifetime * 8640 * (1 - np.exp(-per_lifetime))
    assert result.cost_usd.mean() == pytest.approx(expected, abs=4 * result.mean_error_usd)
