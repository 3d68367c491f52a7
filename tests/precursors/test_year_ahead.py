"""Alarms, magnitudes, and the year-ahead model with its hindcast."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from annual_world import make_world, seasons
from synthetic import weather

import tradewind as tw
from tradewind import timeline
from tradewind.data.daily import open_dated
from tradewind.errors import ContractError
from tradewind.evaluate import significance
from tradewind.evaluate.scores import ContingencyTable
from tradewind.precursors.forecast import odds
from tradewind.precursors.forecast.alarms import ThresholdAlarm, at_check_dates
from tradewind.precursors.forecast.hindcast import example, hindcast
from tradewind.precursors.forecast.issues import Issues
from tradewind.precursors.forecast.magnitude import EntropyAlarm
from tradewind.precursors.forecast.model import Annual

YEARS = np.arange(1950, 2014)


@pytest.fixture(scope="module")
def world():
    return make_world()


@pytest.fixture(scope="module")
def azimuth(real):
    series = open_dated(real.parent / "daily/link_strength_azimuth_daily_1950_2013.csv", None, [])["S"]
    return at_check_dates(series)


@pytest.mark.parametrize(
    ("rule", "hits", "false", "missed", "fisher"),
    [
        (
            "i",
            "50 52 57 67 71 75 76 81 90 93 96 01 05 13",
            "55 65 69 79 84 94 04",
            "57 63 65 69 79 86 04 09",
            [0.042, 0.0024],
        ),
        (
            "ii",
            "50 52 67 71 75 81 90 93 96 01 05 13",
            "55 84",
            "57 58 63 65 69 77 79 86 04 09",
            [0.022, 0.0002],
        ),
    ],
)
def test_the_reference_table_of_alarms(real, azimuth, rule, hits, false, missed, fisher):
    issues = Issues(seasons(real / "cpc/vintages/oni.ascii.2025-02.txt"), YEARS)
    signals = ThresholdAlarm(issues, azimuth.time.values, 10, rule, threshold=2.82).signals(azimuth.values)
    onsets = issues.onsets
    found = (
        YEARS[(signals == 1) & (onsets == 1)],
        YEARS[(signals == 1) & (onsets == 0)],
        YEARS[(signals == 0) & (onsets == 1)] + 1,
    )
    assert [" ".join(f"{year % 100:02d}" for year in years) for years in found] == [hits, false, missed]
    periods = YEARS <= 1980, YEARS > 1980, (YEARS > 1980) & issues.is_quiet
    assert [ContingencyTable.of(signals[p], onsets[p]).fisher_p() for p in periods] == pytest.approx(
        [*fisher, 0.0033], rel=0.02
    )


def test_the_regression_behind_the_forecast_for_2025(real):
    table, years = seasons(real / "cpc/vintages/oni_table_1dp.1950-2023.txt"), np.arange(1950, 2024)
    fitted = odds.LaNinaLogit.fit(
        table.at(timeline.month_of(years, timeline.NOVEMBER)), table.winters(years + 1)
    )
    assert (len(fitted.autumns), fitted.is_la_nina.sum(), fitted.neutral_after(-0.4)) == (26, 12, (8, 8))
    assert fitted.weights == pytest.approx([-1.9943, -2.0770], abs=5e-5)


def test_magnitude_equals_an_ordinary_regression_on_earlier_events(world):
    from scipy.stats import linregress

    oni, _, entropy = world
    issues = Issues(seasons(oni), np.arange(1950, 2020))
    forecast = EntropyAlarm(issues).forecasts(entropy.values)[60]
    assert forecast.events.max() < 60
    fitted = linregress(entropy.values[forecast.events, 0], issues.known_peaks[-1, forecast.events])
    assert forecast.magnitude == pytest.approx(fitted.intercept + fitted.slope * entropy.values[60, 0])
    # At an entropy of zero, the line's share of the error is the intercept's standard error.
    x = entropy.values[forecast.events, 0]
    residual_variance = fitted.stderr**2 * len(x) * x.var()
    error = EntropyAlarm(issues).standard_error(np.vstack([entropy.values, [0]]), forecast)
    assert error**2 == pytest.approx(residual_variance + fitted.intercept_stderr**2)
    decoy = np.column_stack([np.random.default_rng(1).normal(size=70), entropy.values])
    assert EntropyAlarm(issues).forecasts(decoy)[60].setting == 1


def test_a_useless_precursor_passes_the_surrogate_test_as_seldom_as_it_should(world, monkeypatch):
    monkeypatch.setattr(significance, "SURROGATES", 19)
    issues, dates = Issues(seasons(world[0]), np.arange(1950, 2020)), world[1].index.values
    rule, onsets = ThresholdAlarm(issues, dates, 10), np.where(issues.is_quiet, issues.onsets, np.nan)
    p_values = [
        significance.surrogate_p_value(
            lambda s: ContingencyTable.of(np.nan_to_num(rule.signals(s)), onsets).peirce_score,
            0.02 * weather(len(dates), memory=0.97, seed=k),
            k,
        )
        for k in range(30)
    ]
    assert 0.35 < np.mean(p_values) < 0.7
    assert np.mean(np.array(p_values) <= 0.05) <= 0.15


def test_a_yearly_series_threshold_owes_nothing_to_later_years(world):
    issues, dates = Issues(seasons(world[0]), np.arange(1950, 2020)), world[2].index.values
    for seed in range(6):
        values = np.random.default_rng(seed).uniform(0.3, 0.6, 70)
        rule, changed = ThresholdAlarm(issues, dates, 365), np.where(issues.years == 2015, 0.02, values)
        np.testing.assert_array_equal(rule.thresholds(values)[:65], rule.thresholds(changed)[:65])


def test_a_daily_series_is_looked_at_on_the_same_days_wherever_it_begins():
    dates = pd.date_range("2001", "2004")
    daily = xr.DataArray(np.ones(len(dates)), {"time": dates})
    checked = [at_check_dates(daily[skip:]).time.values for skip in (0, 3)]
    np.testing.assert_array_equal(checked[0][-100:], checked[1][-100:])
    assert at_check_dates(daily.where(np.arange(len(dates)) % 10 == 4)).count() == 110


@pytest.mark.parametrize("month", [timeline.OCTOBER, timeline.JANUARY, timeline.JUNE])
def test_the_hindcast_equals_fitting_and_predicting_on_each_history(month):
    data, task, _ = example()
    inits, model = timeline.month_of(np.arange(2008, 2016), month), Annual()
    hindcasts = hindcast(model, data, task, inits)
    for name, record in (("odds", data), ("index_alone", data.only(task.targets))):
        alone = [model.fit(record.before(init), task).predict(record.before(init)) for init in inits]
        np.testing.assert_array_equal(hindcasts[name], alone)
    assert np.abs(hindcasts["odds"] - hindcasts["index_alone"]).max() > 0.1


def test_a_precursor_that_begins_late_changes_no_earlier_odds():
    data, task, inits = example()
    late = tw.Inputs({"nino34": data["nino34"], "link_strength": data["link_strength"].loc["2000":]})
    hindcasts = hindcast(Annual(), late, task, inits)
    is_early = inits < timeline.month_of(2015)
    np.testing.assert_array_equal(hindcasts["odds"][is_early], hindcasts["index_alone"][is_early])


def test_a_fitted_model_forecasts_a_later_year_from_that_years_signals(world):
    oni, links, _ = world
    data = tw.Inputs({"oni": oni.oni, "link_strength": links.link_strength.rename_axis("time").to_xarray()})
    fitted = Annual().fit(data.before(timeline.month_of(2000)), tw.Task(("oni",)))
    _, issues, signals = Annual().predictors(data, "oni")
    is_later = (issues.years >= 2000) & issues.is_quiet
    warned, unwarned = (
        fitted.predict(data.before(issues.inits[is_later & (signals["links"] == signal)][0]))[2]
        for signal in (1, 0)
    )
    climatology = fitted.analogues(fitted.training).climatology()[2]
    assert unwarned < climatology < warned


class WithHindsight(Annual):
    """Gives every year the threshold that was learned on the whole record."""

    def alarm(self, kind, issues, series):
        alarm = super().alarm(kind, issues, series)
        if kind == "entropy":
            return alarm
        return replace(alarm, threshold=alarm.thresholds(series.values)[-1])


def test_the_hindcast_catches_a_threshold_learned_with_hindsight():
    with pytest.raises(ContractError, match="differ between the whole record and the history"):
        hindcast(WithHindsight(), *example())
