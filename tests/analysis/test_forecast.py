from datetime import date

import numpy as np
import pandas as pd
import pytest

import simcore
from simcore import InputError, forecast
from tests.helpers import launch, ledger, scenario

TEN_A_DAY = {"rates": {"input": 1e4, "output": 0}, "conversations_per_day": 10}


def test_the_budget_runs_out_on_the_day_it_is_passed():
    result = forecast(scenario(top={"budget_usd": 95}, **TEN_A_DAY), runs=5)
    assert (result.chance_over_budget, result.runs_out_on) == (1, date(2027, 1, 13))
    assert result.path(50)[0] == pytest.approx(10 * np.arange(1, 31))
    assert "13 Jan 2027" in result.verdict


def test_a_budget_that_is_just_met_holds():
    result = forecast(scenario(**TEN_A_DAY), runs=5, budget_usd=300)
    assert (result.chance_over_budget, result.runs_out_on) == (0, None)


def test_the_budget_needed_is_passed_as_often_as_allowed():
    needed = forecast(launch()).budget_needed(0.8)
    assert forecast(launch(), budget_usd=needed).chance_over_budget == pytest.approx(0.2, abs=0.001)


def test_other_days_keep_the_rate_and_scale_the_budget():
    result = forecast(scenario(top={"budget_usd": 600}, **TEN_A_DAY), runs=2, days=7)
    assert (result.cost_usd[0], result.budget_usd[0]) == pytest.approx((70, 140))


def test_the_splits_add_up():
    result = forecast(simcore.load_scenario("retrieval-assistant"), runs=100)
    for split in (result.usd_by_kind, result.usd_by_workload):
        assert sum(split.values()) == pytest.approx(result.cost_usd.mean())


def test_it_says_where_the_spread_comes_from():
    assert "no ranges" in forecast(launch(conversations=1000), runs=50).notes[0]
    # Poisson counts of mean 100 have variance 100, and this range has about as much.
    mixed = forecast(scenario(TEN_A_DAY["rates"], conversations="84.4 to 117.2", traffic="poisson"))
    assert mixed.variance_from_ranges == pytest.approx(0.5, abs=0.05)


def steady_ledger(days, model="claude-sonnet-5", first="2026-09-01"):
    return ledger(time=pd.date_range(f"{first} 12:00", periods=days, tz="UTC"), model=model, output_tokens=1_000_000)


def test_a_ledger_is_forecast_from_the_day_after_it_ends():
    result = forecast(steady_ledger(70), days=28)
    low, high = np.percentile(result.cost_usd, [25, 75])
    assert (result.start, result.days) == (date(2026, 11, 10), 28)
    assert low < 280 < high
    assert sum(result.usd_by_kind.values()) == pytest.approx(result.cost_usd.mean())


def test_rows_from_as_of_on_are_not_seen():
    whole, part = forecast(steady_ledger(70), as_of="2026-10-01"), forecast(steady_ledger(30))
    np.testing.assert_array_equal(whole.daily_usd, part.daily_usd)
    with pytest.raises(InputError, match="as_of: the ledger begins on 2026-09-01"):
        forecast(steady_ledger(70), as_of="2026-09-01")


def test_a_ledger_without_a_price_is_refused():
    with pytest.raises(InputError, match="no price is known for zebra"):
        forecast(steady_ledger(9, "zebra"))
    assert forecast(steady_ledger(9, "zebra"), models={"zebra": {"input": 1, "output": 1}}).cost_usd.mean() > 0
