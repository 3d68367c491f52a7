"""Predictors of every kind, and predictands from tables, as they reach the models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tradewind as tw
from tradewind import timeline
from tradewind.teleconnections import matching, opening, settings_file, suitability
from tradewind.teleconnections.settings import Seasonal

YEARS = np.arange(1991, 2011)
GRID = {"lat": [-4.0, -2.0], "lon": [30.0, 32.0, 34.0]}


def observed(years=YEARS):
    time = xr.date_range(f"{years[0]}-01", periods=12 * len(years), freq="MS")
    values = np.random.default_rng(0).gamma(4, size=(len(time), 2, 3))
    return xr.DataArray(values, {"time": time, **GRID}, name="rain", attrs={"units": "mm/day"})


def forecasts(years=YEARS, months=(9,), leads=6, offset=0.0, members=None):
    """Each value adds 1000 for each year after 1990, 10 times the start month, and the lead."""
    starts = pd.to_datetime([f"{year}-{month}-01" for year in years for month in months])
    code = 1000.0 * (starts.year - 1990) + 10 * starts.month
    lead = xr.DataArray(np.arange(leads) + 0.5, dims="L", attrs={"units": "months"})
    values = np.add.outer(code.values, np.arange(leads))[..., None, None] + np.full((2, 3), offset)
    field = xr.DataArray(values, {"S": starts, "L": lead, **GRID}, name="prec", attrs={"units": "mm/day"})
    return field + xr.DataArray(members, dims="M") if members else field


def opened(predictors, predictand=None, folder=Path(), given=None, **more):
    settings = {"predictors": predictors, "predictand": predictand or {"season": "OND"}, **more}
    config, notes = settings_file.load(settings)
    rain = None if config.predictand.data else observed()
    return opening.open_fields(config, folder, given, rain, None, notes), notes


def new_seasons(fields, data):
    specs, variables = fields.settings.predictors, [each.attrs["variable"] for each in fields.predictors]
    return opening.new_seasons(specs, fields.settings.predictand, variables, data, None, [])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, offset in (("flor_a06", 0.25), ("flor_b01", 0.5)):
        forecasts(offset=offset).to_netcdf(folder / f"{name}_hindcast.nc")
        forecasts([2015], offset=offset).to_netcdf(folder / f"{name}_forecast.nc")
    forecasts([2015], months=[8]).to_netcdf(folder / "august.nc")
    return folder


@pytest.mark.parametrize(
    "predictor",
    [
        {"data": ["flor_a06_forecast.nc", "flor_a06_hindcast.nc"]},
        {"data": "flor_a06_hindcast.nc", "forecast": "flor_a06_forecast.nc", "season": "OND"},
        {"data": "flor_a06_*.nc"},
    ],
)
def test_a_hindcast_and_its_forecast_are_one_predictor(models, predictor):
    fields, _ = opened(predictor, folder=models)
    (model,), (seasons,) = fields.predictors, fields.seasons
    assert (model.name, model.start, model.is_dynamical) == ("flor_a06", 9, True)
    np.testing.assert_array_equal(model.values[:, 0], 1000 * (YEARS - 1990) + 92.25)
    assert seasons.sel(year=2015)[0, 0] == 25_092.25
    assert timeline.iso(seasons.start.sel(year=2015).item()) == "2015-09"


@pytest.mark.parametrize(("choice", "code"), [({"start": "Aug"}, 83), ({"lead": 0}, 101), ({"start": 9}, 92)])
def test_all_months_of_a_season_come_from_one_start_and_members_are_averaged(choice, code):
    every_month = forecasts(months=range(1, 13), members=[-3, 1, 2])
    fields, _ = opened(choice, given=every_month)
    np.testing.assert_allclose(fields.predictors[0].values[:, 0], 1000 * (YEARS - 1990) + code)


def test_the_forecast_decides_among_the_starts_of_its_hindcasts():
    fields, _ = opened({}, given=[forecasts(months=[7, 8, 9]), forecasts([2015], months=[8])])
    assert fields.predictors[0].start == 8 and fields.seasons[0][-1, 0, 0] == 25_083


@pytest.mark.parametrize(
    ("season", "target", "month", "years_between"),
    [("NDJ", "OND", 9, 0), ("DJF", "DJF", 10, 1), ("OND", "JFM", 9, 1), ("JFM", "JFM", 1, 0)],
)
def test_a_forecast_is_paired_with_the_season_after_its_start(season, target, month, years_between):
    fields, _ = opened({"season": season}, {"season": target}, given=forecasts(months=[month]))
    np.testing.assert_array_equal(
        fields.predictors[0].values[:, 0] // 1000 + 1990, fields.years - years_between
    )


@pytest.mark.parametrize(
    ("predictor", "given", "message"),
    [
        ({}, lambda: forecasts(months=[8, 9]), "from starts in September, August. Choose one"),
        ({"start": "Jul"}, lambda: forecasts(months=[8, 9]), "this predictor starts in July"),
        ({}, lambda: [forecasts(), forecasts([2015], [8])], "hindcasts from its own start month"),
        ({"season": "NDJ"}, lambda: forecasts(months=[11]), "starts in November, when OND has begun"),
        ({"season": "OND"}, lambda: forecasts(months=range(1, 13), leads=1), "no whole OND from one start"),
        ({}, lambda: [forecasts(), forecasts(offset=1)], "forecast the same years"),
        ({}, observed, "holds several seasons"),
    ],
)
def test_forecasts_that_cannot_be_paired_are_refused(predictor, given, message):
    with pytest.raises(tw.InputError, match=message):
        opened(predictor, given=given())


def test_a_forecast_replaces_the_years_of_a_hindcast_that_runs_on():
    fields, _ = opened({}, given=[forecasts(range(1991, 2017)), forecasts([2015], offset=0.5)])
    assert fields.seasons[0].year[-1] == 2015 and fields.seasons[0][-1, 0, 0] == 25_092.5


def test_a_note_says_which_years_a_short_model_costs():
    _, notes = opened([{"name": "long"}, {"name": "short"}], given=[forecasts(), forecasts(YEARS[4:])])
    assert "Only years with every predictor are used, which leaves 16 of 20: short lacks 1991–1994." in notes


def test_each_model_along_an_axis_is_a_predictor():
    both = forecasts() + xr.DataArray([0.25, 0.5], {"model": ["one", "two"]})
    fields, _ = opened({}, given=both.rename("prec"))
    assert {each.name: each.values[0, 0] for each in fields.predictors} == {"one": 1092.25, "two": 1092.5}


def test_new_forecasts_find_their_models_in_any_order(models):
    fields, _ = opened([{"data": f"flor_{name}_hindcast.nc"} for name in ("a06", "b01")], folder=models)
    a06, b01 = (models / f"flor_{name}_forecast.nc" for name in ("a06", "b01"))
    for data in ([b01, a06], [f"flor_b01={b01}", a06], [b01, models / "flor_a06_hindcast.nc", a06]):
        assert [each[-1, 0, 0] for each in new_seasons(fields, data)] == [25_092.25, 25_092.5]
    for data, message in (([a06], "cannot be both"), ([a06, models / "august.nc"], "starts in September")):
        with pytest.raises(tw.InputError, match=message):
            new_seasons(fields, data)


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (
            ["GEOS_PRCP_iniJun.tsv", "CFSv2_PRCP_iniJun.tsv"],
            ["GEOSfcst_PRCP_iniJun2021.tsv", "CFSv2fcst.tsv"],
        ),
        (["CanSIPS.PRCP.tsv", "SEAS51.PRCP.tsv"], ["CanSIPS.PRCP_f2023.tsv", "SEAS51.PRCP_f2023.tsv"]),
        (["ecmwf/hindcast.nc", "ukmo/hindcast.nc"], ["ecmwf/forecast.nc", "ukmo/forecast.nc"]),
        (["gem.nc", "gem_nemo.nc"], ["gem_2026.nc", "gem_nemo_2026.nc"]),
    ],
)
def test_files_are_matched_by_their_names(trained, given):
    specs = [Seasonal(data=name, variable="prec", season="OND", lead=1) for name in trained]
    assert matching.sources_of(specs, given[::-1], lambda *_: True, []) == [[name] for name in given]


def test_indices_and_a_box_mean_are_predictors_of_their_own(sample, tmp_path):
    sample[["nino34", "dmi"]].to_dataframe().to_csv(tmp_path / "two.csv")
    observed().to_netcdf(tmp_path / "rain.nc")
    predictors = [
        {"data": "sample", "variable": ["wwv", "IOB"], "season": "JAS"},
        {"data": "two.csv", "season": "Dec"},
        {"data": "rain.nc", "season": "Sep", "box": [-4, -4, 30, 32], "box_mean": True},
    ]
    fields, _ = opened(predictors, {"season": "SON"}, tmp_path)
    assert [each.name for each in fields.predictors] == ["wwv", "iob", "nino34", "dmi", "rain"]
    assert all(each.is_index and not each.is_dynamical for each in fields.predictors)
    expected = [
        sample.wwv.sel(time=slice("1997-07", "1997-09")).mean(),
        sample.iob.sel(time=slice("1997-07", "1997-09")).mean(),
        sample.nino34.sel(time="1996-12-01"),
        sample.dmi.sel(time="1996-12-01"),
        observed().sel(time="1997-09-01")[0, :2].mean(),
    ]
    np.testing.assert_allclose([each.values[6, 0] for each in fields.predictors], expected)
    again = new_seasons(fields, [tmp_path / "rain.nc", tmp_path / "two.csv", "sample"])
    np.testing.assert_allclose([each.sel(year=1997).item() for each in again], expected)
    assert [timeline.iso(each.start.sel(year=1997).item()) for each in again[1:3]] == ["1997-10", "1997-01"]


@pytest.mark.parametrize("value", [0.001, 3.5])
def test_an_index_may_be_neutral_or_extreme(value):
    one = np.ones(1)
    suitability.check_values("nino34", np.array([[value]]), np.zeros((1, 1)), one, one, 0.5)
    with pytest.raises(tw.InputError, match="far from every training year"):
        suitability.check_values("nino34", np.array([[27 + value]]), np.zeros((1, 1)), one, one, 0.5)


def gauges():
    """Monthly totals at three gauges. The last opened late, and the second lacks one November."""
    table = observed()[:, 0].to_pandas().set_axis(["Dar es Salaam", "Dodoma", "New"], axis=1).round(1) * 30
    table.loc[:"2003", "New"] = table.loc["1995-11", "Dodoma"] = np.nan
    return table.rename_axis(index="date", columns="station")


def long_table():
    rows = gauges().stack().dropna().rename("rain").reset_index()
    return rows.assign(year=rows.date.dt.year, month=rows.date.dt.month).drop(columns="date")


def season_totals():
    months = gauges()[gauges().index.month > 9]
    return months.groupby(months.index.year.rename("year")).sum(min_count=3)


def three_months():
    rows = long_table().pivot(index=["station", "year"], columns="month", values="rain")
    return rows[[10, 11, 12]].set_axis(["Oct", "Nov", "Dec"], axis=1).reset_index()


@pytest.mark.parametrize(
    "table",
    [
        lambda: gauges().reset_index(),
        lambda: long_table()[["station", "year", "month", "rain"]],
        lambda: season_totals().reset_index(),
        lambda: season_totals().T.reset_index(),
        lambda: season_totals().stack().rename("rain").reset_index(),
        lambda: season_totals().rename(index="{}-10-01".format).rename_axis("date").reset_index(),
        three_months,
    ],
)
def test_gauges_without_places_come_from_any_table(table, tmp_path):
    table().to_csv(tmp_path / "gauges.csv", index=False)
    predictand = {"data": "gauges.csv", "season": "OND", "combine": "sum"}
    targets = {"coast": ["dar es salaam"], "both": ["Dodoma", "Dar es Salaam"]}
    fields, notes = opened({}, predictand, tmp_path, forecasts(), targets=targets)
    cells = fields.predictand.cells
    np.testing.assert_allclose(fields.predictand.values, season_totals().values[:, :2])
    assert notes[-1].endswith("fewer than 10 of the 20 years, and cannot be forecast: New.")
    assert [cells.weights(each).tolist() for each in fields.settings.targets.values()] == [[1, 0], [0.5, 0.5]]
    with pytest.raises(tw.InputError, match="The nearest are Dodoma"):
        cells.weights(["Dodomma"])


def test_cpts_scheme_wraps_its_window_and_drops_places_and_then_years():
    rain = observed()
    rain[:36, 0, 0] = rain[-12:, 1, 1] = np.nan
    config, notes = settings_file.load({"predictor": {}, "predictand": {"season": "OND"}, "scheme": "cpt"})
    fields = opening.open_fields(config, Path(), forecasts(), rain, None, notes)
    assert fields.predictand.values.shape == (19, 5) and notes[0].endswith("of the places: 2010.")
    is_training = config.scheme.is_training(config.scheme.folds(fields.years)[0], fields.years)
    assert fields.years[~is_training].tolist() == [1991, 1992, 1993, 2008, 2009]


@pytest.mark.parametrize(("season", "first"), [("OND", 1991), ("DJF", 1992), ("JFM", 1992)])
def test_years_written_as_1991_92_run_from_july_to_june(season, first, tmp_path):
    rows = "".join(f"{year}/{(year + 1) % 100:02d},{year - 1900.5},{year % 7}\n" for year in YEARS)
    (tmp_path / "gauges.csv").write_text(f"Year,63801,63802\n{rows}")
    predictor = {"data": "sample", "variable": "nino34", "season": "JJA"}
    fields, _ = opened(predictor, {"data": "gauges.csv", "season": season}, tmp_path)
    assert (fields.years[0], fields.predictand.values[0, 0]) == (first, 90.5)
    assert fields.predictand.cells.stations.tolist() == ["63801", "63802"]


def test_the_season_chooses_among_columns_that_are_named_for_seasons(tmp_path):
    season_totals().stack().rename("OND").reset_index().assign(MAM=lambda rows: rows.OND / 2).to_csv(
        tmp_path / "two.csv", index=False
    )
    fields, _ = opened({}, {"data": "two.csv", "season": "OND"}, tmp_path, forecasts())
    np.testing.assert_allclose(fields.predictand.values, season_totals().values[:, :2])
    with pytest.raises(tw.InputError, match="hold OND, MAM, not JAS"):
        opened({}, {"data": "two.csv", "season": "JAS"}, tmp_path, forecasts())


def test_a_saved_model_forecasts_from_an_index_and_a_new_forecast_alone(tmp_path, command):
    weather = xr.DataArray(np.random.default_rng(1).gamma(9, size=21), dims="S")
    model = (0 * forecasts([*YEARS, 2015]) + weather).rename("prec")
    model[:-1].to_netcdf(tmp_path / "cola_hindcast.nc")
    model[-1:].to_netcdf(new := tmp_path / "cola_forecast.nc")
    predictors = [
        {"data": tmp_path / "cola_hindcast.nc"},
        {"data": "sample", "variable": "dmi", "season": "Jul"},
    ]
    settings = {"predictors": predictors, "predictand": {"season": "OND"}, "models": "ridge", "amounts": 3}
    result = tw.teleconnect(settings, predictand=observed())
    assert {"cola", "dmi"} < set(result.skill.predictor.values)
    tw.save_model(result.trained, saved := tmp_path / "model.npz")
    out = tmp_path / "ond.nc"
    run = command("predict", saved, "--data", "sample", "--data", new, "--amount", "2,6", "--out", out)
    found = xr.load_dataset(out)
    assert (run.status, found.season, found.start) == (0, "OND 2015", "2015-09")
    assert found.amount.values.tolist() == [2, 6] and (found.exceedance.diff("amount") < 0).all()


def opened_gauges(table, folder, **predictand):
    table.to_csv(folder / "gauges.csv")
    predictor = {"data": "sample", "variable": "nino34", "season": "JJA"}
    return opened(predictor, {"data": "gauges.csv", "season": "OND", **predictand}, folder)


@pytest.mark.parametrize(("date", "first"), [("12-01", 1992), ("01-15", 1991), ("02-28", 1991)])
def test_one_date_a_year_stands_for_the_season_that_holds_it(date, first, tmp_path):
    table = season_totals().fillna(90).rename(index=lambda year: f"{year}-{date}").rename_axis("date")
    fields, _ = opened_gauges(table, tmp_path, season="DJF")
    assert (fields.years[0], fields.predictand.values[0, 0]) == (first, pytest.approx(table.iloc[0, 0]))
    if date == "02-28":
        with pytest.raises(tw.InputError, match="dated in February, which is not in OND"):
            opened_gauges(table, tmp_path)


@pytest.mark.parametrize("names", [["Oni"], ["Oni", "Dodoma"]])
def test_a_gauge_may_have_the_name_of_an_index(names, tmp_path):
    fields, _ = opened_gauges(
        gauges().rename(columns={"Dar es Salaam": "Oni"})[names], tmp_path, combine="sum"
    )
    assert fields.predictand.cells.stations.tolist() == names
    np.testing.assert_allclose(fields.predictand.values[:, 0], season_totals().values[:, 0])


@pytest.mark.parametrize(("factor", "offset", "units"), [(1, 0, "mm"), (1 / 25.4, 0, ""), (1 / 30, 60, "")])
def test_gauges_without_units_are_in_millimetres_unless_they_look_like_inches_or_heat(
    factor, offset, units, tmp_path
):
    fields, notes = opened_gauges(gauges() * factor + offset, tmp_path)
    assert fields.predictand.attrs.get("units", "") == units
    assert any("mm a month" in note for note in notes) == bool(units)


@pytest.mark.parametrize(("units", "is_doubted"), [("mm/day", True), ("mm/month", False)])
def test_rain_heavier_than_any_on_earth_has_its_units_doubted(units, is_doubted, tmp_path):
    _, notes = opened_gauges(2 * gauges(), tmp_path, units=units)
    assert any("look wrong" in note for note in notes) == is_doubted


@pytest.mark.parametrize(("season", "is_late"), [("JAS", False), ("ASO", True)])
def test_a_note_says_that_a_predictor_runs_into_the_season(season, is_late):
    _, notes = opened({"data": "sample", "variable": "nino34", "season": season})
    assert any("runs into OND" in note for note in notes) == is_late
