import numpy as np
import pytest
from scipy import stats

from simcore import InputError, forecast, sample_ledger
from tests.helpers import assert_mean, assert_share, scenario

A_DOLLAR_EACH = {"rates": {"input": 1e4, "output": 0}}


def starts(**keys):
    return sample_ledger(scenario(**keys)).time


def daily(runs=1, days=None, **keys):
    return forecast(scenario(**A_DOLLAR_EACH | keys), runs=runs, days=days, exact=True).daily_usd


def test_even_traffic_is_evenly_spaced():
    assert set(starts(conversations=720).diff().dt.total_seconds().round(3).dropna()) == {3600}


@pytest.mark.parametrize("mean", [0.5, 30, 3000])
def test_poisson_counts(mean):
    counts = daily(2000, conversations=mean, traffic="poisson").sum(axis=1).round()
    assert_mean(counts, mean)
    assert_mean((counts - mean) ** 2, mean)


def test_poisson_gaps_are_exponential():
    gaps = starts(conversations=20_000, traffic="poisson").diff().dt.total_seconds().dropna()
    assert stats.kstest(gaps, stats.expon(scale=gaps.mean()).cdf).pvalue > 0.001


def test_office_hours_follow_the_local_clock_across_a_change_of_daylight_saving():
    top = {"timezone": "America/New_York", "start": "2027-03-01"}
    local = starts(top=top, conversations=9000, office_hours={"start": 8.5, "end": 17}).dt.tz_convert(top["timezone"])
    hours = local.dt.hour + local.dt.minute / 60
    assert set(hours.groupby(local.dt.date).min().round(1)) == {8.5}
    assert hours.max() < 17
    assert set(local.dt.day_of_week) == {0, 1, 2, 3, 4}


def test_a_night_shift_belongs_to_the_day_it_began():
    times = starts(conversations=900, timezone="Asia/Kolkata", office_hours={"start": 22, "end": 2, "days": "fri"})
    local = times.dt.tz_convert("Asia/Kolkata")
    assert set(zip(local.dt.day_of_week, local.dt.hour, strict=True)) == {(4, 22), (4, 23), (5, 0), (5, 1)}


def test_daily_and_weekly_shapes():
    times = starts(top={"days": 28}, conversations=9600, daily_shape=[1] * 12 + [3] * 12, weekly_shape=[2] + [1] * 6)
    assert (times.dt.hour >= 12).mean() == pytest.approx(0.75, abs=0.002)
    assert (times.dt.day_of_week == 0).mean() == pytest.approx(0.25, abs=0.002)


def test_bursts_gather_a_share_of_each_day():
    times = starts(conversations=60_000, traffic="poisson", bursts={"share": 0.5, "per_day": 2, "minutes": 10})
    per_slot = times.dt.floor("5min").value_counts()
    assert_share(per_slot[per_slot > 50].sum(), len(times), 0.5 + 0.5 * 4 / 288)


def test_swings_keep_the_mean():
    days = daily(300, conversations_per_day=1000, day_swing=0.3).ravel()
    assert_mean(days, 1000)
    assert_mean(np.log(days / 1000) ** 2, 0.3**2 + (0.3**2 / 2) ** 2)


def test_growth_compounds_and_a_longer_period_keeps_the_daily_rate():
    (days,) = daily(days=60, conversations=30_000, growth_per_month=0.5)
    assert days[:30].sum() == pytest.approx(30_000, abs=1)
    assert days[30:].sum() == pytest.approx(45_000, abs=1)


def test_no_conversations_cost_nothing():
    assert not daily(3, conversations=0, traffic="poisson").any()


def test_a_period_with_no_open_hour_is_refused():
    with pytest.raises(InputError, match="no time open"):
        daily(top={"days": 2}, office_hours={"days": "sun"})
