"""Late, short and missing predictors."""

import numpy as np
import pytest
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter as Reference
from synthetic import autoregression, monthly, planted, rotation, weather

import tradewind as tw
from tradewind.prepare.kalman import KalmanFilter


def late(data, months, target="nino34"):
    is_in = data.time <= data.time[-1 - months]
    return tw.Inputs(data.where(is_in).assign({target: data[target]}))


def test_the_filter_agrees_with_statsmodels():
    values = autoregression(rotation(), 400).T / 3.5
    kalman = KalmanFilter.learn(values, np.array([0.9, 0.9]), np.array([True, True]))
    values[100:110, 1] = values[108:112, 0] = values[390:, 1] = np.nan
    reference = Reference(2, 4, 2, design=np.eye(2, 4), transition=kalman.transition, selection=np.eye(4, 2))
    reference["state_cov"] = kalman.noise
    reference.initialize_known(np.zeros(4), np.eye(4))
    reference.bind(values.copy())
    expected, (filled, covariances) = reference.filter(), kalman.estimate(values)
    np.testing.assert_allclose(filled, expected.filtered_state[:2].T, atol=1e-8)
    np.testing.assert_allclose(covariances[399], expected.filtered_state_cov[..., 399], atol=1e-8)
    np.testing.assert_array_equal(kalman.estimate(values, 109)[0][109:], filled[109:])


def test_the_range_covers_as_often_when_every_predictor_is_late(sample):
    fitted = tw.fit("blend", sample.sel(time=slice(None, "2001")), members=40)
    ends = np.arange(12 * 23, 12 * 44, 5)
    truth = fitted.task.observed(tw.Inputs(sample), 12 * 1979 + ends)
    coverage, widths = [], []
    for months in (0, 3, 12):
        forecast = tw.Forecast.join(
            [fitted.predict(late(sample.isel(time=slice(end)), months)) for end in ends]
        )
        low, high = np.quantile(forecast.members, [0.1, 0.9], axis=-1, method="hazen")
        coverage.append(np.mean((low <= truth) & (truth <= high)))
        widths.append(np.mean(high - low))
    assert coverage[1:] == pytest.approx([coverage[0]] * 2, abs=0.04)
    assert widths == sorted(widths)


def test_a_late_target_has_the_spread_of_a_longer_lead():
    x = autoregression(0.8, 3600)[0]
    data = monthly("1700-01", x=x, clock=np.arange(3600) % 7)
    fitted = tw.fit("damped-persistence", data, "x", leads=[0, 3], window=1, members=1000)
    timely, delayed = (
        fitted.predict(late(data, months, "clock")).members.std(axis=-1).ravel() for months in (0, 3)
    )
    assert delayed[0] == pytest.approx(timely[1], rel=0.1)


def test_late_maps_widen_the_spread():
    data = planted(40)
    fitted = tw.fit("ridge", data, "dmi", leads=range(7), window=1)
    timely, delayed = (
        fitted.predict(late(data, months, "dmi")).members.std(axis=-1).ravel() for months in (0, 3)
    )
    assert delayed[2] > 1.3 * timely[2]


@pytest.mark.parametrize("model", ["oscillator", "reservoir", "linear"])
def test_a_short_predictor_does_not_cost_the_others_their_years(sample, model):
    noise = np.where(sample.time.dt.year >= 1997, weather(sample.sizes["time"], memory=0), np.nan)
    plain, crowded = (
        tw.hindcast(model, data, start="2013-01", members=20).forecast
        for data in (sample, sample.assign(noise=("time", noise)))
    )
    shortened = tw.hindcast(model, sample.sel(time=slice("1997", None)), start="2013-01", members=20).forecast
    assert (crowded - plain).std() < 0.5 * (shortened - plain).std()


def test_a_short_predictor_still_helps():
    driver = weather(1203, memory=0.3)
    data = monthly("1900-01", x=driver[:-3], early=np.where(np.arange(1200) >= 900, driver[3:], np.nan))
    past = tw.hindcast("linear", data, "x", start="1991-01", leads=[2], window=1)
    assert tw.verify(past, data, resamples=0).correlation.sel(model="linear") > 0.95
