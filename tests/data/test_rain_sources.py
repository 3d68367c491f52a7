"""CHIRPS and NMME's fields, from a provider on the loopback and from a mirror folder."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from forecast_files import MONTHS_SINCE_1960, classic_bytes, cpc_name

import tradewind as tw
from tradewind import timeline
from tradewind.teleconnections import opening, settings_file

BOX = [-4, 0, 30, 34]
YEARS = range(2001, 2016)
ISSUE = "/International/nmme/netcdf/sep2020ic"


def chirps_year(folder, year, months=12, step=0.5):
    lat, lon = np.arange(-60 + step / 2, 60, step), np.arange(-180 + step / 2, 180, step)
    values = np.random.default_rng(year).gamma(2, 50, (months, len(lat), len(lon))).astype("f4")
    values[:, :, abs(lon - 33) < 0.5] = np.nan
    coords = {
        "time": xr.date_range(f"{year}-01", periods=months, freq="MS"),
        "latitude": lat,
        "longitude": lon,
    }
    rain = xr.DataArray(values, coords, name="precip", attrs={"units": "mm/month"})
    encoding = {"precip": {"_FillValue": -9999.0, "chunksizes": (1, 30, 60)}}
    rain.to_netcdf(path := folder / f"chirps-v3.0.{year}.monthly.nc", encoding=encoding)
    return path, rain


def nmme_file(start, offset, variable="prate"):
    """In mm a day, the rain is the year since 2000, plus a tenth of the lead, plus the model's offset."""
    first, lat, lon = start - timeline.month_of(1960), np.arange(20.0, -21, -2), np.arange(0.0, 360, 2)
    values = (
        timeline.year_of(start) - 2000 + offset + np.arange(5)[:, None, None] / 10 + 0 * lat[:, None] * lon
    )
    values, units = (values / 86_400, "mm/s") if variable == "prate" else (values + 273.15, "K")
    coords = {
        "target": ("target", np.float32(first + np.arange(5)), MONTHS_SINCE_1960),
        "initial_time": ("initial_time", np.float32([first]), MONTHS_SINCE_1960),
        "lat": np.float32(lat),
        "lon": np.float32(lon),
    }
    return classic_bytes(
        xr.Dataset({"fcst": (("target", "lat", "lon"), np.float32(values), {"units": units})}, coords)
    )


def nmme_files(offsets, variable="prate"):
    starts = [timeline.month_of(year, 9) for year in (*YEARS, 2020)]
    return {
        f"{ISSUE}/{model}/{cpc_name(model, start, variable)}": nmme_file(start, offset, variable)
        for model, offset in offsets.items()
        for start in starts
    }


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_chirps_is_fetched_for_its_box_and_a_whole_year_only_once(server, tmp_path, takes_ranges):
    server.takes_ranges, years = takes_ranges, [chirps_year(tmp_path, 2019), chirps_year(tmp_path, 2020, 2)]
    server.files.update({f"/chc/{path.name}": path.read_bytes() for path, _ in years})
    found = tw.read("chirps", box=BOX, years="2019-2021", mirror=server.url).precip
    expected = xr.concat([rain for _, rain in years], "time").sel(
        latitude=slice(-4, 0), longitude=slice(30, 34)
    )
    np.testing.assert_array_equal(found, expected)
    assert found.units == "mm/month" and "Santa Barbara" in found.credit
    assert (sum(server.sent) < sum(map(len, server.files.values())) / 5) == takes_ranges

    server.requests.clear()
    server.faults["/chc/chirps-v3.0.2020.monthly.nc"] += [(503, "")] * 3
    again = tw.read("chirps", box=BOX, years="2019-2020", mirror=server.url)
    np.testing.assert_array_equal(again.precip, expected)
    assert "comes from the cache" in again.notes and not any("2019" in path for path in server.requests)


def test_a_box_of_chirps_may_cross_the_date_line_in_a_mirror_folder(tmp_path):
    _, rain = chirps_year(tmp_path, 2019, step=2)
    found = tw.read("chirps", box=[-20, -16, 176, -176], mirror=tmp_path).precip
    assert found.lon.values.tolist() == [177, 179, 181, 183]
    np.testing.assert_array_equal(found, rain.sel(latitude=[-19, -17], longitude=[177, 179, -179, -177]))


@pytest.mark.parametrize(
    ("name", "box", "message"),
    [
        ("chirps", None, "only for a box"),
        ("nmme-rain", None, "only for a box"),
        ("chirps", [-60, 60, 0, 360], "limit"),
    ],
)
def test_a_large_source_needs_a_modest_box(server, name, box, message):
    with pytest.raises(tw.InputError, match=message):
        tw.read(name, box=box, mirror=server.url)
    assert not server.requests


def test_nmme_gives_each_model_and_their_mean_to_a_teleconnection(server):
    server.files.update(nmme_files({"CFSv2": 0, "CanESM5": 1}))
    time = xr.date_range("2001-01", periods=180, freq="MS")
    rain = xr.DataArray(np.arange(720.0).reshape(-1, 2, 2), {"time": time, "lat": [-2, 0], "lon": [31, 33]})
    predictors = [{"data": "nmme-rain"}, {"data": "nmme-rain", "variable": "mean", "start": "Sep"}]
    settings, notes = settings_file.load({"predictors": predictors, "predictand": {"season": "OND"}})
    fields = opening.open_fields(settings, Path(), None, rain, server.url, notes)
    assert [each.name for each in fields.predictors] == ["CFSv2", "CanESM5", "multi-model_mean"]
    assert {(each.start, each.spec.box) for each in fields.predictors} == {(9, (-7, 5, 26, 38))}
    for each, offset in zip(fields.predictors, (0, 1, 0.5), strict=True):
        np.testing.assert_allclose(each.values.T - np.arange(1, 16), 0.2 + offset, atol=1e-4)
    assert sum(server.sent) < sum(map(len, server.files.values())) / 2

    server.files.clear()
    specs, variables = fields.settings.predictors, [each.attrs["variable"] for each in fields.predictors]
    seasons = opening.new_seasons(specs, settings.predictand, variables, "nmme-rain", server.url, notes)
    np.testing.assert_allclose(
        [each.sel(year=2020).mean() for each in seasons], [20.2, 21.2, 20.7], atol=1e-4
    )
    assert variables[-1] == "CFSv2+CanESM5" and any("comes from the cache" in note for note in notes)


def test_an_earlier_issue_of_nmmes_temperature_has_nothing_later(tmp_path):
    for name, content in nmme_files({"CFSv2": 0}, "tmp2m").items():
        (path := tmp_path / "cpc" / name.partition("netcdf/")[2]).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    newest = tw.read("nmme-temperature", box=BOX, mirror=tmp_path).CFSv2
    assert newest.units == "degC" and newest.sel(time="2020-11").mean() == pytest.approx(20.2, abs=1e-3)
    earlier = tw.read("nmme-temperature@2014-09", box=BOX, mirror=tmp_path)
    assert str(earlier.time.values[-1])[:7] == "2015-01" and list(earlier) == ["CFSv2", "mean"]
