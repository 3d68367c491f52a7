"""Issued forecasts of a field, scored against what was observed."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tradewind as tw
from tradewind.data import field_export

CATEGORY = {"category": ["below", "normal", "above"]}
WET = xr.DataArray([20.0, 30.0, 50.0], CATEGORY)
# The RPSS of those odds if a season is dry or wet. Equal odds score 5/9 either way.
IF_DRY, IF_WET = 1 - (0.8**2 + 0.5**2) * 9 / 5, 1 - (0.2**2 + 0.5**2) * 9 / 5
GRID = {"lat": [-1.0, 1.0], "lon": [-2.0, 0.0, 2.0]}


@pytest.fixture(scope="module")
def rain():
    """In mm/day, with terciles near 3 and 4 in every season. OND 2019 is wet, and OND 2020 is dry."""
    time = pd.date_range("1989-01", "2020-12", freq="MS")
    by_year = np.r_[np.random.default_rng(0).permutation(np.linspace(2, 5, 30)), 4.5, 2.5]
    values = xr.DataArray(by_year[time.year - 1989], {"time": time}, name="rain", attrs={"units": "mm/day"})
    return values.expand_dims(GRID).transpose("time", ...).copy()


def issued(year=2019, places=GRID, terciles=None, units="mm/day", **attrs):
    ones = xr.DataArray(1.0).expand_dims(time=pd.to_datetime([f"{year}-11-01"]), **places)
    variables = {"probability": (WET * ones).assign_attrs(window=3), "total": ones.assign_attrs(units=units)}
    if terciles:
        limits = xr.DataArray(list(terciles), {"tercile": ["lower", "upper"]})
        variables["normal_tercile"] = (limits * ones).assign_attrs(units=units)
    return xr.Dataset(variables, attrs={"variable": "rain", **attrs})


def rpss(*arguments, **options):
    return tw.verify(*arguments, **options)["mean_rpss"].item()


def gauges(rain, names=("Dar es Salaam International", "Moshi")):
    points = {"lat": xr.DataArray([-1, 1], dims="station"), "lon": xr.DataArray([-2, 2], dims="station")}
    return rain.sel(points).assign_coords(station=list(names))


@pytest.mark.parametrize("ending", ["nc", "csv", "tsv"])
def test_every_export_gets_the_known_score(ending, rain, tmp_path):
    field_export.write(issued(terciles=(3, 4)), tmp_path / f"ond.{ending}")
    assert rpss(tmp_path / f"ond.{ending}", rain) == pytest.approx(IF_WET, abs=1e-5)


def test_the_forecasts_own_terciles_need_no_record_and_are_converted(rain):
    season = rain.sel(time=slice("2019-10", "2019-12"))
    in_months = (season * season["time"].dt.days_in_month).assign_attrs(units="mm").rename("rain")
    for observed in (season, in_months, (season / 86400).assign_attrs(units="kg m-2 s-1")):
        assert rpss(issued(terciles=(4.6, 5)), observed) == pytest.approx(IF_DRY, abs=1e-5)
        total = issued(terciles=(380, 400), units="mm", millimetres_a_day=1 / 92)
        assert rpss(total, observed) == pytest.approx(IF_WET, abs=1e-5)
    with pytest.raises(tw.InputError, match="other units"):
        tw.verify(issued(terciles=(3, 4)), in_months.assign_attrs(units="mm/day"))
    with pytest.raises(tw.InputError, match="0 other years of OND, and 10 are needed"):
        tw.verify(issued(), season)
    with pytest.raises(tw.InputError, match="observations are of temperature"):
        tw.verify(issued(), rain.rename("tas").assign_attrs(units="degC"))


def test_a_biased_record_is_compared_with_its_own_normal(rain):
    scores = tw.verify(issued(terciles=(3, 4), normal="1989–2018"), (0.6 * rain).assign_attrs(rain.attrs))
    assert scores["mean_rpss"].item() == pytest.approx(IF_WET, abs=1e-5)
    assert "do not fit" in scores.notes


def test_a_season_never_counts_in_its_own_normal(rain):
    def terciles(data):
        return tw.verify(issued(2005), data, normal="1991-2020")["normal_tercile"]

    xr.testing.assert_equal(terciles(rain), terciles(rain.where(rain["time"].dt.year != 2005, 99)))


def test_another_grid_is_averaged_over_the_forecasts_cells(rain):
    fine = rain.reindex(lat=[-1.5, -0.5, 0.5, 1.5], lon=np.arange(-2.5, 3), method="nearest")
    fine = fine + xr.DataArray([-1, 1] * 3, dims="lon")
    fine = fine.assign_coords(lon=fine["lon"] % 360).sortby("lon").rename("rain").assign_attrs(rain.attrs)
    np.testing.assert_allclose(tw.verify(issued(), fine)["observed"], 4.5)


def test_stations_meet_a_grid_or_other_stations(rain, tmp_path):
    observed = gauges(rain).copy()
    observed.loc[{"station": "Moshi", "time": "2019"}] = 1
    forecast = issued()
    forecast["probability"].loc[{"lon": 2}] = 100 / 3
    np.testing.assert_allclose(tw.verify(forecast, observed)["rpss"][0], [IF_WET, 0], atol=1e-5)
    at_stations = issued(places={"station": ["MOSHI", "Dar_es_Salaam_In", "Arusha"]})
    scores = tw.verify(at_stations, observed)
    np.testing.assert_allclose(scores["rpss"][0], [IF_DRY, IF_WET, np.nan], atol=1e-5)
    placed = at_stations.assign_coords(lat=("station", [0.5, 0.5, 9]), lon=("station", [358, 0, 0]))
    np.testing.assert_allclose(tw.verify(placed, rain)["rpss"][0], [IF_WET, IF_WET, np.nan], atol=1e-5)
    with pytest.raises(tw.InputError, match="same names or positions"):
        tw.verify(at_stations, gauges(rain, "ab"))


def test_issues_are_pooled_and_forecasters_share_their_seasons(rain, tmp_path):
    for name, year in (("ours", 2019), ("ours", 2020), ("ours", 2021), ("theirs", 2020)):
        field_export.write(issued(year), tmp_path / f"{name}_{year}.tsv")
    parts = [rain.sel(time=slice(None, "2019-10")), rain.sel(time=slice("2019-11", None))]
    pooled = tw.verify(sorted(tmp_path.glob("ours*")), parts)
    np.testing.assert_allclose(pooled["rpss_by_case"], [[IF_WET, IF_DRY]], atol=1e-5)
    assert "do not cover them: OND 2021" in pooled.notes
    both = tw.verify(sorted(tmp_path.glob("*.tsv")), rain)
    assert both["model"].values.tolist() == ["ours", "theirs"]
    assert both["season"].values.tolist() == ["OND 2020"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("\t20\t", "\t60\t", "not shares of 100"), ("=0.333333", "=0.2", "not terciles")],
)
def test_cpt_files_that_are_not_tercile_odds_are_refused(old, new, message, rain, tmp_path):
    (tmp_path / "odds.tsv").write_text(field_export.cpt_text(issued()).replace(old, new))
    with pytest.raises(tw.InputError, match=message):
        tw.verify(tmp_path / "odds.tsv", rain)


def test_the_command_writes_a_page_and_tables(rain, command, tmp_path):
    field_export.write(issued(), tmp_path / "ond.tsv")
    gauges(rain, ("<b>Dar", "=Moshi")).to_netcdf(tmp_path / "gauges.nc")
    ran = command("verify", tmp_path / "ond.tsv", "--data", tmp_path / "gauges.nc", "--out", tmp_path / "out")
    assert ran.status == 0
    page = (tmp_path / "out/index.html").read_text()
    assert "One season says little" in page and "&lt;b&gt;Dar" in page
    assert pd.read_csv(tmp_path / "out/skill.csv")["rpss"].item() == pytest.approx(IF_WET, abs=1e-5)
    rows = pd.read_csv(tmp_path / "out/places.csv")
    assert rows[["station", "observed_category"]].values.tolist() == [
        ["<b>Dar", "above"],
        ["'=Moshi", "above"],
    ]


def test_cpts_own_file_is_scored(real):
    folder = real.parent / "cpt"
    observed = tw.read(folder / "SEASONAL_CPCCMAPURD_PRCP_OBS_JUN-SEP_None_2021-05.tsv")
    wet = observed.max("time", keep_attrs=True).expand_dims(time=pd.to_datetime(["2020-08-01"]))
    scores = tw.verify(folder / "forecast_probabilities.txt", [wet, observed])
    assert scores["season"].values.tolist() == ["JJAS 2020"]
    assert scores["observed_share"].sel(category="above").item() == 1


def test_an_outlook_is_scored_at_each_lead_against_its_monthly_terciles(rain):
    one = issued(terciles=(95, 125), units="mm").isel(time=0, drop=True).expand_dims(lead=[0, 12])
    outlook = one.assign_coords(valid_time=("lead", pd.to_datetime(["2019-10", "2020-10"])))
    scores = tw.verify(outlook, rain.sel(time=slice("2019", None)))
    np.testing.assert_allclose(scores["rpss_by_lead"], [[IF_WET, IF_DRY]], atol=1e-5)
    assert scores["mean_rpss_low"].isnull().all()


def test_gauges_without_units_are_in_the_forecasts_millimetres(tmp_path):
    (months := tmp_path / "months.csv").write_text(
        "date,Oni,Moshi\n2019-10,150,160\n2019-11,150,140\n2019-12,90,99\n"
    )
    stations = {"station": ["Oni", "Moshi"]}
    totals = issued(places=stations, terciles=(250, 350), units="mm", millimetres_a_day=1 / 92)
    assert rpss(totals, months) == pytest.approx(IF_WET)
    (years := tmp_path / "years.csv").write_text("year,Oni,Moshi\n2019,390,399\n")
    spring = totals.assign_coords(time=pd.to_datetime(["2019-04-01"]))
    with pytest.raises(tw.InputError, match="one value a year"):
        tw.verify([totals, spring], years)


def test_cpts_amounts_get_the_known_scores(rain, command, tmp_path):
    totals = 92 * rain.isel(time=rain["time"].dt.month == 11)
    forecast = (10 + (totals + totals.mean()) / 2).assign_attrs(units="mm", window=3)
    tw.data.write(forecast.to_dataset(name="prcp"), tmp_path / "amounts.tsv")
    scores = tw.verify(tmp_path / "amounts.tsv", rain, normal="1989-2020")
    variance, years = totals.var().item(), totals.sizes["time"]
    square = 10**2 + variance / 4
    # A normal that leaves out the year itself is further from that year, by this factor.
    expected = [1, 10, np.sqrt(square), 1 - square / (variance * (years / (years - 1)) ** 2)]
    found = [scores[f"mean_{name}"].item() for name in ("correlation", "bias", "rmse", "msss")]
    assert found == pytest.approx(expected, rel=1e-3)
    assert scores["mean_msss_low"] < scores["mean_msss"] < scores["mean_msss_high"]

    rain.sel(time="2020").to_netcdf(tmp_path / "2020.nc")
    result = command(
        "verify", tmp_path / "amounts.tsv", "--data", tmp_path / "2020.nc", "--out", tmp_path / "out"
    )
    assert "needs a normal" in result.err
    assert pd.read_csv(tmp_path / "out/places.csv")["observed"].tolist() == pytest.approx([2.5 * 92] * 6)
