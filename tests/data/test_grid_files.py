"""netCDF, GRIB and zipped files as their makers write them."""

import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from synthetic import globe

import tradewind as tw
from tradewind.data import sources
from tradewind.data.archives import read_hindcasts
from tradewind.data.gridded import containers

STORED = Path(__file__).parents[1] / "stored"
DAYS = "days since 2001-01-01"


def grid(times, attrs, name="sst", units="degC", axis="time"):
    """Four cells that hold 27 at the first step, 28 at the second, and so on."""
    values = 27.0 + np.arange(len(times))[:, None, None] % 5 + np.zeros((2, 2))
    coords = {
        axis: (axis, times, attrs),
        "Y": ("Y", [-2.5, 2.5], {"units": "degree_north"}),
        "X": ("X", [200.0, 220.0], {"units": "degree_east"}),
    }
    return xr.Dataset({name: ((axis, "Y", "X"), values, {"units": units})}, coords)


@pytest.fixture
def read(tmp_path):
    def read(dataset, **options):
        dataset.to_netcdf(tmp_path / "data.nc")
        return tw.read(tmp_path / "data.nc", **options)

    return read


def test_a_stored_run_stays_a_simulation_when_converted(tmp_path):
    tw.data.convert(STORED / "run-1.nc", tmp_path / "copy.nc")
    for path in (STORED / "run-1.nc", tmp_path / "copy.nc"):
        assert {array.attrs.get("simulated") for array in tw.read(path).values()} == {1}


@pytest.mark.parametrize(
    ("time", "attrs", "simulated"),
    [
        ({"units": DAYS, "calendar": "noleap"}, {}, 1),
        ({"units": DAYS}, {"experiment_id": "historical"}, 1),
        ({"units": DAYS}, {}, None),
        ({"units": DAYS, "calendar": "360_day"}, {"title": "NOAA ERSSTv5 (in situ only)"}, None),
        ({"units": "months since 1960-01-01", "calendar": "360_day"}, {}, None),
    ],
)
def test_only_a_models_output_is_marked_as_simulated(read, time, attrs, simulated):
    assert read(grid([15.0, 45.0], time).assign_attrs(attrs)).sst.attrs.get("simulated") == simulated


def months(array):
    return [str(time)[:7] for time in array.dropna("time", how="all")["time"].values]


def at_a_point(dataset):
    return dataset.isel(X=0, Y=0, drop=True)


def bounded(dataset, edges, name="time_bnds"):
    return dataset.assign({name: (("time", "nv"), np.array(edges, float))})


IRI = {"units": "months since 1960-01-01", "calendar": "360"}
OND = [[273, 365], [638, 730]]
SEASONS = {
    "pointwidth": grid([502.5, 514.5], IRI | {"pointwidth": 3.0}, axis="T"),
    "pointwidth in days": grid([319.0, 684.0], {"units": DAYS, "pointwidth": 92}),
    "bounds": bounded(grid([319.0, 684.0], {"units": DAYS, "bounds": "time_bnds"}), OND),
    "stamped first": bounded(grid([273.0, 638.0], {"units": DAYS, "bounds": "b"}), OND, "b"),
    "stamped last": bounded(grid([365.0, 730.0], {"units": DAYS, "bounds": "wrong"}), OND),
    "bounds at mid-month": bounded(grid([319.0, 684.0], {"units": DAYS}), [[288, 349], [653, 714]]),
    "absolute bounds": bounded(
        grid([20011116.0, 20021116.0], {"units": "day as %Y%m%d.%f", "bounds": "time_bnds"}),
        [[20011001, 20020101], [20021001, 20030101]],
    ),
    "Ti and Tf": grid([319.0, 684.0], {"units": DAYS}, axis="T").assign_coords(
        Ti=("T", [273, 638], {"units": DAYS}), Tf=("T", [364, 729], {"units": DAYS})
    ),
}


@pytest.mark.parametrize("shape", [lambda data: data, at_a_point], ids=["field", "series"])
@pytest.mark.parametrize("kind", SEASONS)
def test_a_season_keeps_its_months(read, tmp_path, kind, shape):
    found = read(shape(SEASONS[kind].rename(sst="rain")))
    assert list(found) == ["rain"]
    tw.data.write(found, tmp_path / "copy.nc")
    for rain in (found.rain, tw.read(tmp_path / "copy.nc").rain):
        assert (months(rain), rain.window) == (["2001-11", "2002-11"], 3)
        assert tw.prepare.seasonal(rain, "OND").sel(year=2002).mean() == 28


def test_bounds_that_xarray_has_decoded_give_the_season_too():
    sst = tw.read(xr.decode_cf(SEASONS["stamped first"])).sst
    assert (months(sst), sst.window) == (["2001-11", "2002-11"], 3)


def test_a_short_season_at_the_edge_is_left_out(read):
    found = read(bounded(grid([30.0, 105.0, 197.0], {"units": DAYS}), [[0, 59], [59, 151], [151, 243]]))
    assert months(found.sst) == ["2001-04", "2001-07"]
    assert "fewer than 3 months" in found.notes


def forecasts(starts, leads, **described):
    return (grid(starts, IRI, axis="S") + xr.DataArray(np.arange(len(leads)) / 10, dims="L")).assign_coords(
        L=("L", leads, {"units": "months", **described})
    )


@pytest.mark.parametrize(
    "shape",
    [lambda data: data, at_a_point, lambda data: data.squeeze("L")],
    ids=["field", "series", "scalar lead"],
)
@pytest.mark.parametrize(("lead", "window", "stamp"), [(2.5, 3, "2001-07"), (3.0, 4, "2001-08")])
def test_a_forecast_stands_at_its_target_and_keeps_its_lead(read, tmp_path, shape, lead, window, stamp):
    found = read(shape(forecasts([496.0, 508.0], [lead], pointwidth=window).rename(sst="rain")))
    for name in ("copy.nc", "copy.tsv"):
        tw.data.write(found, tmp_path / name)
    for rain in (found.rain, tw.read(tmp_path / "copy.nc").rain, tw.read(tmp_path / "copy.tsv").rain):
        assert (months(rain)[0], rain.window, rain.lead) == (stamp, window, 1)
        assert rain.start.values[0] == np.datetime64("2001-05-01")


def test_several_leads_run_along_time_unless_they_share_a_target(read):
    yearly = read(forecasts([496.0, 508.0], [0.5, 1.5, 2.5], pointwidth=1)).sst
    assert months(yearly)[:4] == ["2001-05", "2001-06", "2001-07", "2002-05"]
    assert tw.prepare.seasonal(yearly, "JJ").sel(year=2002).mean() == pytest.approx(28.15)
    monthly = read(forecasts([496.0, 497.0], [0.5, 1.5])).sst.sel(time="2001-06-01").mean(["lat", "lon"])
    np.testing.assert_allclose(monthly.sel(lead=[0, 1]), [28, 27.1])
    one_start = forecasts([496.0], [1, 2]).squeeze("S").rename(L="forecastMonth")
    assert months(read(one_start).sst) == ["2001-05", "2001-06"]


ENDS = np.cumsum([31.0, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
CESM = {"units": DAYS, "calendar": "noleap", "bounds": "time_bound"}
JANUARY_FIRST = {
    "absolute days": grid(20010115.5 + 100 * np.arange(12), {"units": "day as %Y%m%d.%f"}),
    "absolute months": grid(200101.5 + np.arange(12), {"units": "month as %Y%m.%f"}),
    "auxiliary": grid(np.zeros(12), {"units": "seconds since 1900-01-01"}, axis="counter").assign_coords(
        time_centered=("counter", ENDS - 15, {"units": DAYS})
    ),
    "no axis": grid(ENDS - 15, {"units": DAYS}).rename_dims(time="record").reset_index("time"),
    "one date": grid([15.0], {"units": DAYS}).squeeze("time"),
    "misnamed bounds": bounded(grid(ENDS, CESM), np.column_stack([[0, *ENDS[:-1]], ENDS])),
    "absent bounds": grid(ENDS, CESM),
    "unfilled bounds": bounded(grid(ENDS - 15, CESM), np.full((12, 2), 9.97e36), "time_bound"),
    "guessed bounds": bounded(
        grid([0.0, 31, 59], {"units": DAYS, "bounds": "time_bnds"}), [[-16, 15], [15, 45], [45, 74]]
    ),
}


@pytest.mark.parametrize("kind", JANUARY_FIRST)
def test_the_dates_are_found(read, kind):
    sst = read(JANUARY_FIRST[kind]).sst
    assert (months(sst)[0], sst.dims, sst.values[0, 0, 0]) == ("2001-01", ("time", "lat", "lon"), 27)


def test_cf_stations_keep_their_names(read):
    variables = {
        "rain": (("site", "time"), [[1.0, 2], [3, 4]]),
        "label": ("site", np.array([b"Alpha", b"Beta "]), {"cf_role": "timeseries_id"}),
        "lat": ("site", [0.0, 5]),
        "lon": ("site", [30.0, 35]),
    }
    rain = read(xr.Dataset(variables, {"time": ("time", [15, 45], {"units": DAYS})})).rain
    assert rain.sel(station="Beta").values.tolist() == [3, 4]


def test_absent_bounds_are_noted(command, tmp_path):
    grid(ENDS[2:6], CESM).to_netcdf(tmp_path / "cut.nc")
    found = tw.read(tmp_path / "cut.nc")
    assert months(found.sst)[0] == "2001-04"
    assert "cut.nc: its time bounds, time_bound, are absent" in found.notes
    assert "absent" in command("data", "show", tmp_path / "cut.nc").err


@pytest.mark.parametrize("hours", [[216.0, 222, 228], [738.0, 744]])
def test_no_complete_month_is_a_message(read, hours):
    with pytest.raises(tw.InputError, match="no complete month"):
        read(grid(hours, {"units": "hours since 2001-01-01"}))


def test_a_zip_files_members_are_joined(tmp_path, monkeypatch):
    whole = grid(ENDS - 15, {"units": DAYS})
    parts = [whole.isel(time=slice(6, None)), whole.isel(time=slice(6)), whole.rename(sst="t2m")]
    with zipfile.ZipFile(tmp_path / "download.nc", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "Terms of use")
        for number, part in enumerate(parts):
            archive.writestr(f"data/{number}.nc", bytes(part.to_netcdf(engine="scipy")))
    found = tw.read(tmp_path / "download.nc")
    for name in ("sst", "t2m"):
        np.testing.assert_array_equal(found[name], whole.sst)
    monkeypatch.setattr(containers, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(tw.InputError, match="Unzip it"):
        tw.read(tmp_path / "download.nc")


def write_grib(path, messages):
    eccodes = pytest.importorskip("eccodes")
    place = {"Ni": 2, "Nj": 2, "iDirectionIncrementInDegrees": 5, "jDirectionIncrementInDegrees": 5}
    for end, lat, lon in (("First", 2.5, 200), ("Last", -2.5, 205)):
        place |= {f"latitudeOf{end}GridPointInDegrees": lat, f"longitudeOf{end}GridPointInDegrees": lon}
    with path.open("wb") as file:
        for keys, value in messages:
            message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib1")
            for key, setting in (place | {"shortName": "sst", "dataTime": 0} | keys).items():
                eccodes.codes_set(message, key, setting)
            eccodes.codes_set_values(message, np.full(4, value))
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)


def test_grib_is_read_and_leaves_no_index(tmp_path, monkeypatch):
    path = tmp_path / "era5.grib"
    write_grib(path, [({"dataDate": 20010101}, 300.15), ({"dataDate": 20010201}, 301.15)])
    sst = tw.read(path).sst
    assert (months(sst), sst.units) == (["2001-01", "2001-02"], "degC")
    np.testing.assert_allclose(sst[:, 0, 0], [27, 28], atol=1e-3)
    assert list(tmp_path.iterdir()) == [path]
    monkeypatch.setitem(sys.modules, "cfgrib", None)
    with pytest.raises(tw.InputError, match=r"GRIB.*tradewind\[grib\]"):
        tw.read(path)


def test_a_grib_accumulation_stands_at_its_valid_time(tmp_path):
    evening = {"dataTime": 1800, "step": 12}
    write_grib(tmp_path / "a.grib", [(evening | {"dataDate": day}, 300) for day in (20001231, 20010131)])
    assert months(tw.read(tmp_path / "a.grib").sst) == ["2001-01", "2001-02"]


def test_a_seasonal_forecast_in_grib_stands_at_its_target(tmp_path):
    seasonal = {"localDefinitionNumber": 16, "stream": "msmm", "type": "fcmean", "dataDate": 20010501}
    leads = [{"forecastMonth": 2, "step": 1464}, {"forecastMonth": 3, "step": 2208}]
    write_grib(tmp_path / "c3s.grib", [(seasonal | lead, 300) for lead in leads])
    assert months(tw.read(tmp_path / "c3s.grib").sst) == ["2001-06", "2001-07"]


def test_a_damaged_file_is_named_once_whenever_it_is_read(tmp_path, monkeypatch):
    path, sst = tmp_path / "damaged.nc", globe(3).rename("rain").assign_attrs(units="mm")
    sst.to_netcdf(path, encoding={"rain": {"zlib": True, "chunksizes": (1, *sst.shape[1:])}})
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 500] = bytes(500)
    path.write_bytes(content)
    monkeypatch.setattr(sources, "MAX_LOADED_BYTES", 0)
    with pytest.raises(tw.InputError, match="file is damaged") as caught:
        tw.read(path).compute()
    assert str(caught.value).count("damaged.nc") == 1
    path.write_bytes(bytes(sst.to_netcdf(engine="scipy"))[:-20_000])
    with pytest.raises(tw.InputError, match=r"damaged\.nc: it is cut short"):
        tw.read(path)


def test_a_short_field_is_not_stretched_in_memory_beside_a_long_series(monkeypatch):
    field = globe(1)
    monkeypatch.setattr(sources, "MAX_LOADED_BYTES", 5 * field.nbytes)
    assert tw.read(field, "sample").sst.chunks


@pytest.mark.parametrize("units", ["degF", "degrees Fahrenheit", "°F", "Kelvin", "degK", ""])
def test_temperatures_become_celsius_even_after_an_empty_step(units):
    sst = globe(2)
    sst[0] = np.nan
    for given in {"": [sst + 273.15, sst * 1.8 + 32, sst]}.get(
        units, [sst * 1.8 + 32 if "F" in units else sst + 273.15]
    ):
        found = tw.read(given.assign_attrs(units=units)).sst
        np.testing.assert_allclose(found, sst, atol=1e-4)
        assert found.units == "degC"


def test_anomalies_in_fahrenheit_are_only_rescaled():
    anomaly = (globe(2) - globe(2).mean("time")).rename("sst")
    found = tw.read((1.8 * anomaly).assign_attrs(units="deg_F")).sst
    np.testing.assert_allclose(found, anomaly, atol=1e-5)
    assert found.units == "K"


@pytest.mark.parametrize(
    ("units", "usual", "odd", "is_flag"),
    [
        ("mm/month", (-60, 60), -143, False),
        ("mm", (-80, 80), -99, False),
        ("W m-2", (-1100, 0), -999, False),
        ("degF", (-90, 60), -110, False),
        ("mm", (-300, 300), -999, True),
        ("mm", (0, 300), -99, True),
        ("mm", (0, 300), -888, True),
        ("m s-1", (-9, 9), -99.9, True),
        ("degC", (0, 30), -1000, True),
        ("K", (280, 300), 0, True),
    ],
)
def test_only_a_value_that_stands_apart_is_a_flag(units, usual, odd, is_flag):
    field = grid(30.0 * np.arange(36) + 15, {"units": DAYS}, "value", units)
    field["value"][:] = np.linspace(*usual, 144).reshape(36, 2, 2)
    field["value"][5, 0, 0] = odd
    gaps = tw.read(field)["value"].isnull()
    assert (gaps.sum(), gaps[5, 0, 0]) == (is_flag, is_flag)


def test_an_archive_in_fahrenheit_with_flags_gives_the_same_anomalies(tmp_path):
    sst = globe(12).isel(time=slice(4, None, 12)).rename(time="init").expand_dims(lead=[0.5])
    sst.loc[{"lat": 0, "lon": 200}] = np.nan
    sst.to_netcdf(tmp_path / "c.nc")
    (1.8 * sst + 32).fillna(-999).assign_attrs(units="degF").to_netcdf(tmp_path / "f.nc")
    celsius, fahrenheit = (read_hindcasts(tmp_path / name, "nino34") for name in ("c.nc", "f.nc"))
    assert celsius.std() > 0.1
    np.testing.assert_allclose(fahrenheit, celsius, atol=1e-4)
