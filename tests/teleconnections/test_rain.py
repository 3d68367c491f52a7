"""Seasonal rain: its odds, its normal, its amounts and its saved models."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tradewind as tw
from tradewind import prepare
from tradewind.teleconnections import normals, samples, settings_file

STORED = Path(__file__).parents[1] / "stored"
SETTINGS = {
    "predictor": {"season": "JJA"},
    "predictand": {"season": "OND"},
    "scheme": "blocked",
    "models": ["ridge"],
}


def field(seasons, name, units, last=2020):
    """Every month of a year has that year's map."""
    coords = {
        "time": xr.date_range(f"{last + 1 - len(seasons)}-01", periods=12 * len(seasons), freq="MS"),
        "lat": 2.0 * np.arange(seasons.shape[1]),
        "lon": 30 + 2.0 * np.arange(seasons.shape[2]),
    }
    return xr.DataArray(np.repeat(seasons, 12, axis=0), coords, name=name, attrs={"units": units})


def noise(years=40, seed=0):
    return np.random.default_rng(seed).normal(size=(years, 6, 8))


def linked(years=41):
    """Skewed rain follows the SST, which has one more year, and a cold one."""
    signal = noise(years, 1)[:, :1, :1]
    signal[-1] = -3
    rain = np.exp(signal + 0.4 * noise(years, 2)) + 0.3
    return field(27 + signal + 0.3 * noise(years, 3), "sst", "degC", 2021), field(rain[:-1], "rain", "mm/day")


def run(rain, sst=None, out=None, **changes):
    sst = field(noise(61, 9), "sst", "degC", 2021) if sst is None else sst
    return tw.teleconnect(SETTINGS | changes, predictor=sst, predictand=rain, out=out)


@pytest.fixture(scope="module")
def wet():
    sst, rain = linked()
    return run(rain, sst, predictand={"season": "OND", "combine": "sum"})


@pytest.mark.parametrize(
    ("shape", "years", "scheme"),
    [
        (lambda z: np.exp(1.2 * z), 40, "blocked"),
        (lambda z: np.where(z[::-1] > 1.8, np.nan, 2 * np.maximum(z + 0.9, 0) ** 2), 40, "blocked"),
        (lambda z: 3 * z**2, 22, "causal"),
    ],
)
def test_skewed_rain_with_no_skill_gets_a_third_in_each_category(shape, years, scheme):
    result = run(field(shape(noise(years)), "rain", "mm/day"), scheme=scheme, models=["ridge", "pcr", "cca"])
    np.testing.assert_allclose(result.hindcast.probability.mean(["year", "lat", "lon"]), 100 / 3, atol=1.5)
    assert result.skill.mean_rpss.max() < 0.005 and result.skill.mean_rpss_with_trend.max() < 0.005
    assert result.hindcast.total.min() >= 0


def test_a_new_value_falls_in_each_third_equally_often():
    values = np.random.default_rng(0).lognormal(size=(13, 30_000))
    values[0, ::2] = np.nan
    found = normals.Normal.of(values[:-1], 0 * values[:-1]).category(values[-1:])
    np.testing.assert_allclose(np.bincount(found[0].astype(int)) / 30_000, 1 / 3, atol=0.01)


def test_a_drought_is_likely_but_never_less_than_no_rain(wet):
    new = wet.forecast
    assert new.total.min() == 0 and wet.hindcast.total.min() == 0
    np.testing.assert_allclose(new.anomaly, new.total - new.normal_mean)
    assert new.probability.sel(category="below").min() > 70
    assert wet.skill.mean_rpss.item() > 0.25


def test_anomalies_of_rain_may_be_negative_and_are_not_dry():
    sst, rain = linked()
    new = run(prepare.anomalies(rain, "1991-2020"), sst).forecast
    assert new.total.count() == 48 and new.total.max() < -1


def test_dry_and_tied_cells_are_masked_everywhere(tmp_path):
    seasons = np.exp(noise())
    seasons[:, 0, 0], seasons[:, 0, 1] = 0, seasons[:, 0, 1] / 20
    seasons[::2, 0, 2] = 0
    result = run(field(seasons, "rain", "mm/day"))
    for values in (
        result.skill.rpss,
        result.skill.p_value,
        result.hindcast.probability,
        result.forecast.total,
    ):
        assert values.isel(lat=0, lon=[0, 1, 2]).isnull().all() and values.isel(lon=3).notnull().all()
    assert re.search(
        r"3 of the 48 cells are masked.*in 1, a third .*in 2, the season is dry", str(result.notes)
    )
    tw.save_model(result.trained, tmp_path / "model.npz")
    new = tw.predict(
        tmp_path / "model.npz", field(noise(61, 9), "sst", "degC", 2021), out=tmp_path / "new.csv"
    )
    assert len(pd.read_csv(tmp_path / "new.csv")) == 45 and "are masked" in new.notes


@pytest.mark.parametrize(("size", "units"), [(0, "mm/day"), (0.1, "mm/day"), (3, "mm"), (1e-6, "kg m-2 s-1")])
def test_a_wholly_dry_season_says_so(size, units):
    with pytest.raises(tw.InputError, match="nothing to forecast in OND"):
        run(field(size * np.exp(noise() / 3), "rain", units))


@pytest.mark.parametrize(
    ("record", "wanted", "period"),
    [
        ((1979, 2016), None, (1981, 2010)),
        ((1950, 2020), None, (1991, 2020)),
        ((1993, 2016), None, (1993, 2016)),
        ((1979, 2016), (1991, 2020), (1991, 2016)),
    ],
)
def test_the_years_of_the_normal(record, wanted, period):
    assert normals.period_of(np.arange(record[0], record[1] + 1), wanted) == period


def test_warming_is_part_of_the_forecast_but_no_teleconnection():
    warming = np.linspace(0, 5, 61)[:, None, None]
    air = field(noise(60) + warming[:-1], "t2m", "degC")
    sst = field(noise(61, 9) + warming, "sst", "degC", 2021)
    result = run(air, sst, normal="1981-2010", scheme={"name": "causal", "test": "1985-2020"})
    scores, past, new = result.skill.isel(model=0), result.hindcast, result.forecast
    assert scores.mean_acc < 0.15 and scores.mean_rpss < 0.01 and scores.field_p_value > 0.05
    assert scores.mean_acc_with_trend > 0.5 and scores.mean_rpss_with_trend > 0.2
    assert new.normal == "1981–2010" and new.probability.sel(category="above").mean() > 85

    def mean(first, last):
        return air.sel(time=slice(str(first), str(last))).mean("time")

    np.testing.assert_allclose(new.normal_mean[0], mean(1981, 2010))
    # A fold uses its training years of the normal, or else the nearest that it has.
    np.testing.assert_allclose(past.normal_mean.sel(year=2000), mean(1981, 1997), atol=1e-5)
    np.testing.assert_allclose(past.normal_mean.sel(year=1985), mean(1961, 1982), atol=1e-5)


@pytest.mark.parametrize(
    ("units", "per_day", "amount"),
    [
        ("mm/day", 1, "mm"),
        ("mm d-1", 1, "mm"),
        ("mm/s", 86_400, "mm"),
        ("kg m-2 s-1", 86_400, "mm"),
        ("Kg/m^2/s", 86_400, "mm"),
        ("kg m**-2 s**-1", 86_400, "mm"),
        ("mm/hr", 24, "mm"),
        ("m/day", 1, "m"),
        ("m s-1", 86_400, "m"),
        ("inches per day", 1, "inches"),
    ],
)
def test_the_sum_of_a_rate_is_an_amount(units, per_day, amount):
    months = field(np.full((3, 1, 1), 2.0), "rain", units)
    means = months.sel(time=["2019-01-01", "2020-01-01"]).assign_attrs(window=3)
    for data in (months, means):
        found = prepare.seasonal(data, "DJF", "sum")
        np.testing.assert_allclose(found.squeeze(), 2 * per_day * np.array([90, 91]))
        assert (found.units, found.name) == (amount, "rain")


@pytest.mark.parametrize(
    ("units", "options", "total", "label"),
    [
        ("mm/month", {}, 6, "mm"),
        ("mm", {}, 6, "mm"),
        ("", {"units": "mm/day"}, 184, "mm"),
        ("m/day", {"units": "mm/day", "divide_by": 0.001}, 184_000, "mm"),
        ("m/day", {"units": "mm", "divide_by": 0.001}, 184_000, "mm"),
        ("mm/day", {"divide_by": 10}, 18.4, "10 mm"),
    ],
)
def test_a_sum_follows_the_settings_units(units, options, total, label):
    given = SETTINGS | {"predictand": {"season": "OND", "combine": "sum"} | options}
    found = samples.yearly(
        field(np.full((1, 1, 1), 2.0), "rain", units), settings_file.load(given)[0].predictand
    )
    assert (found.item(), found.units) == (pytest.approx(total), label)


def test_plain_columns_are_stations(tmp_path):
    sst, rain = linked()
    table = pd.DataFrame(30 * rain.values[:, 0, :3], rain.time.to_index(), ["Arusha", "Moshi", "Tanga"])
    table.to_csv(tmp_path / "gauges.csv")
    result = run(tmp_path / "gauges.csv", sst, tmp_path / "out", modes=1)
    assert result.skill.station.values.tolist() == list(table) and result.skill.acc.min() > 0.6
    assert "so there is no map" in (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    with pytest.raises(tw.InputError, match="station, lat, lon"):
        run(tmp_path / "gauges.csv", sst, targets={"north": [0, 5, 30, 40]})


def test_limits_are_checked_before_anything_is_loaded():
    import dask.array

    def never(block):
        raise AssertionError("the field was loaded")

    values = dask.array.zeros((480, 1800, 3600), chunks=(1, -1, -1)).map_blocks(
        never, meta=np.empty((0, 0, 0))
    )
    time, lat, lon = linked()[1].time, np.arange(1800) / 10 - 89.95, np.arange(3600) / 10
    huge = xr.DataArray(values, {"time": time, "lat": lat, "lon": lon}, name="rain")
    with pytest.raises(tw.InputError, match="6,480,000 cells"):
        samples.yearly(huge, settings_file.load(SETTINGS)[0].predictand)
    coarse = linked()[0].assign_coords(lat=10.0 * np.arange(6), lon=40.0 * np.arange(8))
    with pytest.raises(tw.InputError, match=r"on a grid of 0\.05°"):
        run(linked()[1], coarse, predictor={"season": "JJA", "grid": 0.05})
    with pytest.raises(tw.InputError, match="coarser grid"):
        prepare.regrid(coarse, 0.05)


@pytest.mark.parametrize("are_totals", [True, False])
def test_a_saved_model_refuses_another_scale(are_totals, tmp_path):
    totals = field(3 + noise(41, 5).clip(-3), "rain", "mm/day", 2021)
    own, other = (totals, totals - 3) if are_totals else (totals - 3, totals)
    own, other = (each.assign_attrs(units="mm/day") for each in (own, other))
    tw.save_model(run(linked()[1], own).trained, path := tmp_path / "model.npz")
    for years in (slice(None), slice("2021", None)):
        for wrong in (other, own / 30, own * 30):
            with pytest.raises(tw.InputError, match="totals or anomalies"):
                tw.predict(path, wrong.sel(time=years).assign_attrs(units="mm/day"))
        assert tw.predict(path, own.sel(time=years).assign_attrs(units="mm d-1")).season == "OND 2021"
    with pytest.raises(tw.InputError, match="learned mm/day"):
        tw.predict(path, own.assign_attrs(units="m/day"))


def test_a_model_stored_in_format_2_forecasts_as_it_did():
    found = tw.predict(STORED / "teleconnection-2.npz", linked()[0], year=2021)
    assert (found.normal, found.total.units) == ("1991–2020", "mm")
    assert found.anomaly.mean().item() == pytest.approx(-130.50, abs=0.01)
    assert found.probability.sel(category="below").mean().item() == pytest.approx(99.375, abs=0.01)


@pytest.mark.parametrize(("step", "total"), [("D", 2 * 92), ("dekad", 2 * 9)])
@pytest.mark.parametrize("label", ["rain (mm)", "rain"])
def test_a_season_of_daily_or_dekadal_amounts_sums_to_their_total(read_text, step, total, label):
    days = xr.date_range("2001-01-01", "2002-12-31")
    dates = days if step == "D" else days[days.day.isin([1, 11, 21])]
    rain = read_text(f"date,{label}\n" + "".join(f"{date:%Y-%m-%d},2\n" for date in dates)).rain
    np.testing.assert_allclose(tw.prepare.seasonal(rain, "OND", "sum"), total)


def test_a_trend_that_is_carried_far_widens_the_forecast(tmp_path):
    years = np.arange(1971, 1996)
    warming = field(20 + 0.1 * (years - 1971)[:, None, None] + noise(25), "t2m", "degC", 1995)
    sst = field(noise(61, 9), "sst", "degC", 2021)
    run(warming, sst, out=tmp_path, predictand={"season": "OND", "detrend": "linear"})
    near, far = (tw.predict(tmp_path / "model.npz", sst, year=year) for year in (1996, 2020))
    # The variance of a least-squares line at those two years, for noise of variance one.
    added = (37**2 - 13**2) / ((years - 1983) ** 2).sum()
    assert (far.spread.values**2 - near.spread.values**2).mean() == pytest.approx(added, rel=0.2)


def test_a_damped_trend_fades_and_chance_makes_none():
    sst, elapsed = field(noise(61, 9), "sst", "degC", 2021), np.arange(25)[:, None, None]
    steady, warming = (
        run(field(20 + rate * elapsed + noise(25), "t2m", "degC", 1995), sst) for rate in (0, 0.3)
    )
    assert np.mean(steady.trained.climatologies[-1].slope == 0) > 0.9
    near, far = (warming.trained.predict(sst, year).total.mean().item() for year in (1996, 2021))
    assert near == pytest.approx(27.5, abs=0.3)
    assert far - near == pytest.approx(0.3 * 25 * (1 - np.exp(-1)), rel=0.1)
