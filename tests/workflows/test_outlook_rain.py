import json
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import tradewind as tw
from tradewind import timeline
from tradewind.data import destinations
from tradewind.evaluate.terciles import rpss
from tradewind.teleconnections.impacts.drivers import Drivers
from tradewind.teleconnections.impacts.response import Response
from tradewind.teleconnections.impacts.season import RainSeason
from tradewind.workflows.outlook import issue

QUICK = {"model": "linear", "as_of": "2002-09"}
WET, DRY, NOISE, DESERT = -5, 0, 5, 10  # longitudes, by what El Niño brings there


@pytest.fixture(scope="module")
def indices(sample):
    return sample[["nino34", "dmi"]]


@pytest.fixture(scope="module")
def rain(sample):
    lat, lon = np.arange(-10.0, 11, 2.5), [DRY, NOISE, DESERT, WET + 360]
    weather = np.random.default_rng(0).normal(size=(sample.time.size, len(lat), len(lon)))
    values = np.exp(0.5 * (weather + sample.nino34.values[:, None, None] * [-1, 0, 0, 1])) * [3, 3, 0.01, 3]
    coords = {"time": sample.time, "lat": lat, "lon": lon}
    return xr.DataArray(values, coords, name="precip", attrs={"units": "mm/day"})


@pytest.fixture(scope="module")
def issued(indices, rain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rain")
    outlook = tw.outlook(indices, rain=rain, region="-10,10,355,10", out=folder, **QUICK)
    return SimpleNamespace(folder=folder, outlook=outlook, saved=xr.load_dataset(folder / "rain.nc"))


def fitted(rain, index):
    years = np.arange(len(index))
    return Response.fit(rain, [], index[:, None], years, years >= 0)


def members(mean, spread):
    return stats.norm.ppf(np.linspace(0.005, 0.995, 100), mean, spread)[:, None]


def test_the_odds_follow_the_planted_link(issued):
    odds = issued.saved.probability
    assert odds.dims == ("category", "lead", "lat", "lon")
    assert list(issued.saved.season.values[[0, 6]]) == ["SON 2002", "MAM 2003"]
    np.testing.assert_allclose(odds.drop_sel(lon=DESERT).sum("category"), 100)
    first = odds.sel(lead=0).mean("lat")
    assert min(first.sel(category="above", lon=WET), first.sel(category="below", lon=DRY)) > 55
    assert abs(first.sel(lon=NOISE) - 100 / 3).max() < 5
    assert odds.sel(lon=DESERT).isnull().all()
    assert (issued.saved.is_dry == (issued.saved.lon == DESERT)).all()
    assert issued.saved.rpss.sel(lead=0, lon=[WET, DRY]).mean() > 0.2


def test_the_normal_is_that_of_the_years_that_the_file_states(issued, rain):
    winter = issued.saved.sel(lead=3, lon=NOISE)
    assert (winter.normal_first_year, winter.normal_last_year) == (1980, 2002)
    seasons = tw.prepare.seasonal(rain.sel(lon=NOISE), "DJF").sel(year=slice(1980, 2002))
    terciles = np.quantile(seasons, [1 / 3, 2 / 3], axis=0, method="weibull")
    np.testing.assert_allclose(winter.normal_tercile, terciles, rtol=1e-5)


def test_the_page_and_the_summary_tell_of_the_rain(issued):
    summary = json.loads((issued.folder / "outlook.json").read_text(encoding="utf-8"))
    assert summary["headline"].endswith(summary["rain"]["headline"])
    assert "Rain over 10°S–10°N, 5°W–10°E" in summary["headline"]
    season = summary["rain"]["seasons"][0]
    assert season["track_record"]["years"] == [1994, 2001]
    similar = [event["indices"]["nino34"] for event in season["similar"]]
    assert np.mean(similar) == pytest.approx(season["indices"]["nino34"], abs=0.4)
    page = (issued.folder / "index.html").read_text(encoding="utf-8")
    assert "What fell in similar years" in page
    assert "the record of the whole chain" in page


def test_the_headline_says_when_the_lean_is_the_trends(indices, rain):
    drying = rain.sel(lon=[NOISE]) * xr.DataArray(np.geomspace(8, 1, rain.time.size), {"time": rain.time})
    headline = tw.outlook(indices, rain=drying.rename("precip"), **QUICK).summary["rain"]["headline"]
    assert "below normal" in headline
    assert "long-term trend" in headline
    headline = tw.outlook(indices, rain=rain.sel(lon=[DRY]), **QUICK).summary["rain"]["headline"]
    assert "below normal" in headline
    assert "trend" not in headline


def test_the_trends_share_is_the_planted_one():
    random = np.random.default_rng(6)
    index = stats.zscore(random.normal(size=300))
    signal = index[:, None] * [0.5, 0.5, 0] + np.linspace(-1, 1, 300)[:, None] * [0, 0.5, 0.5]
    response = fitted(np.repeat(signal, 30, axis=1) + 0.5 * random.normal(size=(300, 90)), index)
    shares = response.share_of_trend(members(1, 0.1), 300).reshape(3, 30).mean(axis=1)
    np.testing.assert_allclose(shares, [0, 0.5, 1], atol=0.05)


def test_no_rain_from_the_start_on_is_used(issued, indices, rain):
    changed = rain.where(rain.time < np.datetime64("2002-09"), -50 * rain)
    again = tw.outlook(indices, rain=changed, region=(-10, 10, -5, 10), **QUICK)
    xr.testing.assert_equal(again.rain, issued.outlook.rain)
    assert again.summary["rain"] | {"region": None} == issued.outlook.summary["rain"] | {"region": None}


def test_gauges_that_ended_long_ago_with_one_index(indices, rain, tmp_path):
    table = rain.isel(lat=0).sel(time=slice("1995"), lon=[WET + 360, DRY]).to_pandas()
    table.columns = ["<b>Wet</b>", "Dry"]
    table.iloc[30:60, 0] = np.nan
    table.to_csv(tmp_path / "gauges.csv")
    outlook = tw.outlook(indices[["nino34"]], rain=tmp_path / "gauges.csv", out=tmp_path / "out", **QUICK)
    assert outlook.rain.probability.dims == ("category", "lead", "station")
    wet, dry = outlook.rain.probability.sel(lead=0, category="above").values
    assert wet > 45 > 25 > dry
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert "These odds are untested" in page
    assert "<b>Wet" not in page


def test_seasonal_values_give_their_own_season_and_none_that_straddles_the_start(indices, rain):
    seasons = rain.rolling(time=3, center=True).mean().assign_attrs(window=3)
    seasons = seasons.isel(time=seasons.time.dt.month.isin([8, 11]))  # JAS and OND
    request = issue._rain_request(seasons, None, None)
    history = tw.inputs.Inputs(dict(indices)).before(timeline.parse_month("2002-09"))
    found = request.fit(history, {"nino34": "nino34"})
    assert list(found.fitted) == [1]
    assert found.record.seasons[1].years[-1] == 2001
    assert "too few years to forecast SON 2002, NDJ 2002–03" in found.notes[0]


def test_the_rain_is_found_among_other_fields(rain):
    both = xr.Dataset({"tmax": rain.assign_attrs(units="degC"), "precip": rain})
    assert issue._rain_request(both, None, None).field.name == "precip"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda rain: {"region": "0,5,0,5"}, "Give its record with --rain"),
        (lambda rain: {"rain": rain, "region": "0,5"}, "is not a box"),
        (lambda rain: {"rain": rain, "region": "40,50,0,5"}, "no point in 40°N–50°N"),
        (lambda rain: {"rain": "sample"}, "and no rain"),
        (lambda rain: {"rain": "chirps"}, "as in --region"),
        (lambda rain: {"rain": rain.rename("sst").assign_attrs(units="degC")}, "sst in degC, and no rain"),
        (lambda rain: {"rain": rain.sel(time=slice("1995", None))}, "at most 8 years"),
        (lambda rain: {"rain": rain.sel(time=slice("2005", None))}, "at most 0 years"),
        (lambda rain: {"rain": rain.sel(lon=[DESERT])}, "nothing to forecast"),
        (lambda rain: {"rain": rain, "target": "wwv"}, "Add --target nino34"),
    ],
)
def test_bad_rain_is_refused_before_any_forecast(sample, rain, monkeypatch, options, message):
    monkeypatch.delattr(issue, "forecast_targets")
    with pytest.raises(tw.InputError, match=message):
        tw.outlook(sample, **options(rain), **QUICK)


def test_an_issued_rain_forecast_is_neither_lost_nor_left_beside_a_newer_page(issued, tmp_path, monkeypatch):
    monkeypatch.setattr("tradewind.report.pages.outlook.outlook_page", lambda *_: "")
    outlook, current = issued.outlook, {"status": "current"}
    issue.Outlook(outlook.forecast, outlook.summary | current, outlook.rain).write(tmp_path)
    issue.Outlook(outlook.forecast, outlook.summary | current | {"init": "2002-10"}).write(tmp_path)
    assert not (tmp_path / "rain.nc").exists()
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "earlier/2002-09/rain.nc"), issued.saved)


def test_a_record_called_rain_nc_is_never_replaced_or_deleted(issued, rain, tmp_path, monkeypatch, command):
    monkeypatch.setattr("tradewind.report.pages.outlook.outlook_page", lambda *_: "")
    tw.data.write(rain.to_dataset(), path := tmp_path / destinations.RAIN)
    refused = command("outlook", "--data", "sample", "--rain", path, "--out", tmp_path)
    assert (refused.status, "is a file being read" in " ".join(refused.err.split())) == (2, True)
    with pytest.raises(tw.InputError, match="would replace it"):
        issued.outlook.write(tmp_path)
    issue.Outlook(issued.outlook.forecast, issued.outlook.summary).write(tmp_path)
    assert "precip" in xr.load_dataset(path)


def test_noise_gives_a_third_each():
    random = np.random.default_rng(1)
    odds = [
        fitted(random.gamma(2, size=(35, 200)), random.normal(size=35)).odds(members(2, 0.4), 35)
        for _ in range(10)
    ]
    assert np.abs(np.array(odds) - 1 / 3).mean() < 0.02


@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_long_record_gives_the_odds_of_the_true_link(missing):
    random = np.random.default_rng(2)
    index = stats.zscore(random.normal(size=300))
    rain = np.exp(0.6 * index[:, None] + 0.8 * random.normal(size=(300, 100)))
    rain[random.random(rain.shape) < missing] = np.nan
    for spread in (0.1, 1):
        true = np.diff(stats.norm.cdf(stats.norm.ppf([0, 1 / 3, 2 / 3, 1]), 0.6, np.hypot(0.8, 0.6 * spread)))
        odds = fitted(rain, index).odds(members(1, spread), 300)
        np.testing.assert_allclose(odds.mean(axis=1), true, atol=0.03)


def test_an_el_nino_beyond_the_record_gives_no_certainty():
    random = np.random.default_rng(3)
    index = random.normal(size=35)
    response = fitted(index[:, None] * [0.4, 20] + random.normal(size=(35, 2)), index)
    weak, strong = response.odds(members(30, 0.1), 90)[2]
    assert weak < 0.9
    assert strong == pytest.approx(0.98)


def test_members_are_paired_by_the_errors_known_at_the_start():
    random = np.random.default_rng(4)
    errors = random.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 400)
    errors[297:, 1] *= -9
    drivers, given = Drivers(1, np.arange(400), np.empty(0), errors, 0), random.normal(size=(2, 1000))
    paired = drivers.coupled(given, 300)
    assert np.corrcoef(paired.T)[0, 1] == pytest.approx(0.7, abs=0.07)
    np.testing.assert_array_equal(np.sort(paired.T), np.sort(given))


def test_the_track_record_is_causal_and_rests_on_forecast_indices():
    random, months = np.random.default_rng(5), timeline.month_of(np.arange(1960, 2000), 10)
    index = random.normal(size=(40, 1))
    rain = index + 0.5 * random.normal(size=(40, 20))

    def hindcast(rain, forecast):
        drivers = Drivers(1, months - 1, forecast[..., None] + members(0, 0.2).T, np.empty(0), 0)
        return RainSeason(months, rain, (rain,), index, np.nan).hindcast(drivers, tw.Causal())

    good, useless = hindcast(rain, index), hindcast(rain, random.permutation(index))
    assert rpss(*good[1:], np.ones(20))[1] > 0.3 > 0 > rpss(*useless[1:], np.ones(20))[1]
    changed = hindcast(np.vstack([rain[:30], -rain[30:]]), index)
    np.testing.assert_array_equal(changed.odds[:, good.years <= 1990], good.odds[:, good.years <= 1990])
