"""The netCDF and CPT files that Tradewind writes, as other programs find them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from compliance_checker.cf.cf_1_11 import CF1_11Check
from compliance_checker.suite import CheckSuite
from synthetic import globe

import tradewind as tw
from tradewind.data import cf

STORED = Path(__file__).parents[1] / "stored"
NAMES = ["São Tomé, aeroporto internacional", "São Tomé, aeroporto velho", "Beta"]
PLACES = {"lat": ("station", [0.4, 0.3, -2.0]), "lon": ("station", [6.7, 6.6, 36.5])}


def complaints(path):
    """All that the IOOS checker reports. With no vocabulary named in a file, it uses its own table."""
    suite = CheckSuite()
    suite.checkers = {"cf": CF1_11Check}
    with suite.load_dataset(str(path)) as file:
        assert "standard_name_vocabulary" not in file.ncattrs()
        ((results, crashes),) = suite.run_all(file, ["cf"], skip_checks=[]).values()
    failed = [result for result in results if result.value[0] < result.value[1]]
    return [(result.name, result.msgs) for result in failed] + list(crashes)


def stations(window=1, **coords):
    time = pd.date_range("2001-02", periods=24, freq="MS")
    values = 50.0 + np.arange(72).reshape(24, 3)
    values[3, 1] = np.nan
    attrs = {"units": "mm", "window": window}
    return xr.DataArray(
        values, {"time": time, "station": NAMES, **coords}, ["time", "station"], "rain", attrs
    )


@pytest.mark.parametrize("name", ["outlook-1.nc", "hindcast-1.nc", "links-1.nc", "noise-1.nc"])
def test_a_result_follows_cf_and_keeps_its_labels(tmp_path, name):
    result = xr.load_dataset(STORED / name)
    cf.write_netcdf(result, tmp_path / name)
    assert not complaints(tmp_path / name)
    written = xr.load_dataset(tmp_path / name)
    xr.testing.assert_equal(written.transpose(..., *result.dims), result.transpose(..., *result.dims))
    if "model" in result.dims:
        assert written.forecast.dims == result.forecast.dims
        assert written.forecast.sel(model="persistence").count() == 2


def test_a_run_follows_cf(tmp_path):
    tw.simulate(1, noise=STORED / "noise-1.nc", out=tmp_path / "run.nc").close()
    assert not complaints(tmp_path / "run.nc")


@pytest.mark.parametrize(
    "data",
    [
        stations(3, **PLACES),
        stations().assign_attrs(units="standardized units"),
        globe(1).assign_attrs(standard_name="sea_surface_temperature").expand_dims(depth=[5, 50], axis=1),
        globe(1).rename("rain").assign_attrs(units="mm/day", standard_name="lwe_pecipitation_rate"),
    ],
    ids=["seasons", "odd units", "depths", "a misspelt standard name"],
)
def test_converted_data_follow_cf_and_read_back(tmp_path, data):
    tw.data.convert(data, tmp_path / "data.nc")
    assert not complaints(tmp_path / "data.nc")
    found, given = (tw.read(source)[data.name] for source in (tmp_path / "data.nc", data))
    xr.testing.assert_allclose(found, given)
    for key in ("units", "window", "standard_name"):
        assert found.attrs.get(key) == given.attrs.get(key)


def test_a_season_is_written_with_its_bounds(tmp_path):
    tw.data.write(stations(3), tmp_path / "data.nc")
    written = xr.load_dataset(tmp_path / "data.nc")
    assert written[written.time.bounds].dt.strftime("%F")[0].values.tolist() == ["2001-01-01", "2001-04-01"]


@pytest.mark.parametrize("suffix", [".nc", ".tsv", ".csv"])
@pytest.mark.parametrize("places", [{}, PLACES], ids=["no places", "places"])
@pytest.mark.parametrize("window", [1, 3])
def test_stations_read_back_with_their_names(tmp_path, command, suffix, places, window):
    rain, path = stations(window, **places), tmp_path / f"gauges{suffix}"
    tw.data.convert(rain, path)
    found = tw.read(path).rain.dropna("time", how="all")
    xr.testing.assert_allclose(found, rain)
    assert found.attrs.get("window", 1) == window
    assert re.search(rf"^rain .* {rain.sizes['station']} station", command("data", "show", path).out, re.M)


def test_cpt_stations_keep_both_number_and_name(tmp_path):
    rain = stations(**PLACES).assign_coords(station=["1", "2", "3"], station_name=("station", NAMES))
    tw.data.write(rain, tmp_path / "gauges.tsv")
    xr.testing.assert_allclose(tw.read(tmp_path / "gauges.tsv").rain, rain)


def test_no_cpt_field_is_named_like_its_dimension(tmp_path, sample):
    tw.data.write(sample[["nino34", "dmi"]], tmp_path / "indices.tsv")
    assert "cpt:field=index_values, " in (tmp_path / "indices.tsv").read_text()
    xr.testing.assert_allclose(tw.read(tmp_path / "indices.tsv"), sample[["nino34", "dmi"]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("period", "stamp", "window"),
    [
        ("1992-6/1992-9", "1992-08", 4),
        ("1992-12-1/1993-2-28", "1993-01", 3),
        ("1992-6/1992-6", "1992-06", 1),
        ("1992-06-01T00:00:00.000000000", "1992-06", 1),
        ("1992-06-01/30", "1992-06", 1),
    ],
)
def test_cpt_dates_need_no_padding(tmp_path, encoding, period, stamp, window):
    tags = "cpt:field=prcp, cpt:S=1992-5-1T00:00, cpt:nrow=1, cpt:ncol=2, cpt:row=T, cpt:col=station"
    lines = ["xmlns:cpt=http://iri.columbia.edu/CPT/v10/", tags, "\tBogotá\tCali", "cpt:X\t-74\t-76"]
    (tmp_path / "rain.tsv").write_text("\n".join([*lines, "cpt:Y\t5\t3", f"{period}\t417.1\tnan"]), encoding)
    rain = tw.read(tmp_path / "rain.tsv").prcp
    assert (rain.sel(time=stamp, station="Bogotá").item(), rain.window) == (417.1, window)
