"""The whole distribution of a forecast, at each place and for each region, against known truths."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import tradewind as tw
from tradewind.evaluate.significance import false_discovery_rates
from tradewind.models.field.calibration import Calibration
from tradewind.teleconnections.normals import Normal
from tradewind.teleconnections.odds import SeasonDistribution

LEVELS = np.arange(1, 100) / 100


def seasons(values, name, units="mm/day", first=1991):
    years, rows, columns = values.shape
    coords = {
        "year": first + np.arange(years),
        "lat": np.arange(rows) - 4.0,
        "lon": 30.0 + np.arange(columns),
    }
    return xr.DataArray(values, coords, name=name, attrs={"units": units})


def as_months(field):
    time = xr.date_range(f"{field.year[0].item()}-01", periods=12 * field.sizes["year"], freq="MS")
    return field.isel(year=np.arange(len(time)) // 12).rename(year="time").assign_coords(time=time)


def run(predictors, rain, **settings):
    defaults = {"predictors": [{"season": "OND"}] * len(predictors), "predictand": {"season": "OND"}}
    defaults |= {"models": "network", "scheme": "blocked"}
    sources = [as_months(each) for each in predictors]
    return tw.teleconnect(defaults | settings, predictor=sources, predictand=as_months(rain))


def two_models(years=25):
    """Rain whose predictable part differs from cell to cell, a model that knows it, and one that does not."""
    signal, weather, error, unrelated = np.random.default_rng(0).normal(size=(4, years, 8, 8))
    rain = 3 * np.exp(0.25 * (signal + weather))
    models = {"good": 5 + 0.5 * signal + 0.2 * error, "poor": 5 + 0.5 * unrelated}
    return [seasons(values, name) for name, values in models.items()], seasons(rain[:-1], "rain")


@pytest.fixture(scope="module")
def guided():
    return run(*two_models(), targets={"north": [0, 4, 30, 38]}, amounts=[2.5, 4], percentiles=20)


def test_models_are_used_at_each_place_and_each_ones_skill_is_shown(guided):
    # Sixty-four independent signals are beyond the modes that twenty years can give.
    good, poor, together = guided.skill.rpss_by_predictor.values
    assert good > 0.15 and abs(poor) < 0.015 and together > 0.06
    assert together == pytest.approx(guided.skill.mean_rpss_with_trend.item(), abs=1e-5)


def test_attributions_add_up_with_a_local_forecast(guided):
    total = sum(guided.maps[name].attribution.sum(["lat", "lon"]) for name in ("good", "poor"))
    np.testing.assert_allclose(total, guided.diagnostics.index_forecast, atol=1e-9)


@pytest.mark.parametrize("prefix", ["", "target_"])
def test_terciles_quantiles_and_exceedances_are_one_distribution(guided, prefix):
    forecast = guided.forecast
    assert (forecast[f"{prefix}quantile"].diff("level") >= 0).all() and forecast[
        f"{prefix}quantile"
    ].min() >= 0
    chances = tw.exceedance(forecast, percentile=[100 / 3, 200 / 3])[f"{prefix}percentile_exceedance"]
    below, _, above = forecast[f"{prefix}probability"].values
    np.testing.assert_allclose(chances, [100 - below, above], atol=1.5)
    lower = forecast[f"{prefix}normal_tercile"].values[0].flat[0]
    passing = tw.exceedance(forecast, amount=lower)[f"{prefix}exceedance"].values.flat[0]
    assert passing == pytest.approx(100 - below.flat[0], abs=1)
    assert forecast[f"{prefix}exceedance"].amount.values.tolist() == [2.5, 4]


def test_a_regions_forecast_is_of_its_mean(guided):
    north = guided.forecast.sel(lat=slice(0, 4))
    for name in ("total", "normal_mean"):
        assert north[f"target_{name}"].item() == pytest.approx(north[name].mean().item(), rel=1e-3)
    expected = 100 * north.target_total / north.target_normal_mean
    assert north.target_percent_of_normal.item() == pytest.approx(expected.item())
    # The weather of independent cells averages out.
    width = north["quantile"].sel(level=90) - north["quantile"].sel(level=10)
    assert np.ptp(north.target_quantile.sel(level=[10, 90]).values) < width.mean() / 3


def test_a_gap_at_a_wet_station_does_not_dry_its_region():
    models, rain = two_models()
    rain = rain * np.where(np.arange(8) < 2, 10, 1)[:, None]
    whole, gappy = (
        run(models[:1], each).hindcast for each in (rain, rain.where((rain.year != 2000) | (rain.lat != -4)))
    )
    assert gappy.target_observed_total.sel(year=2000).item() == pytest.approx(
        whole.target_observed_total.sel(year=2000).item(), rel=0.1
    )


@pytest.mark.parametrize(
    ("years", "correlation", "shape"), [(15, 0, 2), (30, 0, 6), (30, 0.6, 6), (30, 0.6, None)]
)
def test_a_new_season_falls_below_each_quantile_as_often_as_stated(years, correlation, shape):
    signal, noise = np.random.default_rng(1).normal(size=(2, years + 1, 6000))
    scores = correlation * signal + np.sqrt(1 - correlation**2) * noise
    values = scores if shape is None else stats.gamma(shape).ppf(stats.norm.cdf(scores))
    past, zero = values[:-1], np.zeros(6000)
    scale, calibration = past.std(axis=0), Calibration(1.0, correlation**2, 0, correlation and 0.8)
    normal, forecast = Normal.of(past, 0 * past), correlation * signal[-1:] * scale
    quantiles = SeasonDistribution.of(
        forecast, calibration, scale, normal, zero, zero, shape and 0.0
    ).quantiles(LEVELS)
    np.testing.assert_allclose((values[-1] < quantiles).mean(axis=1), LEVELS, atol=0.025)


def test_exceedance_between_and_beyond_the_quantiles_is_a_gaussians():
    quantile = xr.DataArray(stats.norm(10, 2).ppf(LEVELS), {"level": np.arange(1, 100)})
    forecast, amounts = (
        xr.Dataset({"quantile": quantile, "normal_quantile": quantile - 1}),
        [2, 7.3, 10, 15.5],
    )
    chances = tw.exceedance(forecast, amount=amounts, percentile=90)
    np.testing.assert_allclose(chances.exceedance, 100 * stats.norm(10, 2).sf(amounts), rtol=1e-5)
    assert chances.percentile_exceedance.item() == pytest.approx(100 * stats.norm.sf(1.28155 - 0.5), rel=1e-4)
    with pytest.raises(tw.InputError, match="from 1 to 99"):
        tw.exceedance(forecast, percentile=0.2)


def test_no_rain_at_all_has_a_chance_of_its_own():
    quantile = xr.DataArray(np.maximum(np.arange(1, 100) - 20.0, 0), {"level": np.arange(1, 100)})
    chances = tw.exceedance(xr.Dataset({"quantile": quantile, "normal_quantile": quantile}), amount=[-1, 0])
    np.testing.assert_allclose(chances.exceedance, [100, 80], atol=1e-3)


@pytest.mark.parametrize(("years", "points"), [(15, 5), (30, 3)])
def test_with_no_link_the_odds_stay_near_a_third(years, points):
    random = np.random.default_rng(years)
    coherent = random.normal(size=(2, years, 3)) @ random.normal(size=(3, 64)) + random.normal(
        size=(2, years, 64)
    )
    model, rain = (seasons(np.exp(0.2 * each).reshape(years, 8, 8), "rain") for each in coherent)
    result = run([model], rain, scheme="leave-one-out")
    assert abs(result.hindcast.probability - 100 / 3).mean() < points


def test_false_discovery_rates_are_scipys():
    p_values = np.random.default_rng(0).random((3, 50)) ** 3
    np.testing.assert_allclose(
        false_discovery_rates(p_values), stats.false_discovery_control(p_values, axis=1)
    )


@pytest.mark.parametrize(
    ("case", "models", "observed", "expected"),
    [
        ("tanzania_ond", "[cf][ol][lo]*_hindcast.nc", "chirps_hindcast.nc", 0.127),
        ("us_stations_jjas", "[CS]*.PRCP.tsv", "GHCN.PRCP.tsv", 0.062),
    ],
)
def test_the_skill_on_real_cases_is_as_documented(real, case, models, observed, expected):
    folder = real.parent / "rain" / case
    predictors = [{"data": str(path)} for path in sorted(folder.glob(models))]
    settings = {"predictors": predictors, "predictand": {"data": str(folder / observed)}, "models": "network"}
    assert tw.teleconnect(settings).skill.rpss_with_trend.mean().item() == pytest.approx(expected, abs=0.003)


def test_observations_are_not_taken_for_a_models_forecast(tmp_path):
    (model, _), rain = two_models()
    for name, field in {
        "cola_hindcast": model[:-1],
        "cola_forecast": model[-1:],
        "gauges": model[-1:],
    }.items():
        as_months(field).drop_vars("year", errors="ignore").to_netcdf(tmp_path / f"{name}.nc")
    predictor = {"data": str(tmp_path / "cola_hindcast.nc"), "season": "OND", "start": "Sep"}
    settings = {
        "predictor": predictor,
        "predictand": {"season": "OND"},
        "models": "ridge",
        "scheme": "blocked",
    }
    trained = tw.teleconnect(settings, predictand=as_months(rain)).trained
    with pytest.raises(tw.InputError, match=r"may hold observations.*cola=FILE"):
        trained.predict(tmp_path / "gauges.nc")
    by_name = trained.predict(tmp_path / "cola_forecast.nc")
    np.testing.assert_allclose(trained.predict(f"cola={tmp_path / 'gauges.nc'}").total, by_name.total)
