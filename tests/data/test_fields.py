import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from synthetic import globe

import tradewind as tw
from tradewind.data import live, sources
from tradewind.prepare import box_mean

NINO34 = (-5, 5, 190, 240)


def in_kelvin(data):
    return data.assign(sst=(data.sst + 273.15).assign_attrs(units="K"))


def months_since(data):
    return data.assign_coords(
        time=("time", np.arange(data.time.size) + 0.5, {"units": "months since 1980-01-01"})
    )


def with_expver(data):
    is_final = data.time < data.time[-3]
    return xr.concat([data.where(is_final), data.where(~is_final)], pd.Index([1, 5], name="expver"))


def end_stamped(data):
    edges = 30.0 * np.arange(data.time.size + 1)
    attrs = {"units": "days since 1980-01-01", "calendar": "360_day", "bounds": "time_bnds"}
    bounds = (("time", "nv"), np.column_stack([edges[:-1], edges[1:]]))
    return data.assign_coords(time=("time", edges[1:], attrs)).assign(time_bnds=bounds)


QUIRKS = {
    "negative longitudes": lambda d: d.assign_coords(lon=(d.lon + 180) % 360 - 180).sortby("lon"),
    "descending latitudes": lambda d: d.isel(lat=slice(None, None, -1)),
    "a repeated meridian": lambda d: xr.concat([d, d.isel(lon=[0]).assign_coords(lon=[360.0])], "lon"),
    "other names": lambda d: d.rename(time="valid_time", lat="latitude", lon="LON"),
    "another order": lambda d: d.transpose("lon", "time", "lat"),
    "one level": lambda d: d.expand_dims(lev=[0.0]),
    "ice flags": lambda d: d.fillna(-1000),
    "kelvin": in_kelvin,
    "months since": months_since,
    "expver": with_expver,
    "end stamps": end_stamped,
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_providers_quirk_changes_nothing(tmp_path, quirk):
    clean = globe(3)
    QUIRKS[quirk](clean.to_dataset()).to_netcdf(tmp_path / "field.nc")
    found = tw.read(tmp_path / "field.nc").sst
    xr.testing.assert_allclose(found, clean)
    assert found.units == "degC"


def test_zarr_and_a_file_a_month_read_like_one_file(tmp_path):
    clean = globe(1)
    clean.to_dataset().to_zarr(tmp_path / "store.zarr", consolidated=False)
    for k in range(12):
        clean.isel(time=[k]).to_netcdf(tmp_path / f"month{k}.nc")
    for source in (tmp_path / "store.zarr", tmp_path, tmp_path / "month*.nc"):
        xr.testing.assert_allclose(tw.read(source).sst, clean)
    clean.isel(time=[3]).to_netcdf(tmp_path / "again.nc")
    with pytest.raises(tw.InputError, match="1980-04 is in two"):
        tw.read(tmp_path)


def test_days_become_means_of_complete_months():
    days = pd.date_range("2000-01-10", "2000-04-29")
    daily = globe(1).isel(time=0, drop=True) + xr.DataArray(days.day, {"time": days})
    found = tw.read(daily.rename("sst")).sst - globe(1).isel(time=0, drop=True)
    np.testing.assert_allclose(found.mean(["lat", "lon"]), [15, 16])


def test_region_and_years_are_cut_and_large_fields_stay_on_disk(tmp_path, monkeypatch):
    globe(5).to_netcdf(tmp_path / "sst.nc")
    monkeypatch.setattr(sources, "MAX_LOADED_BYTES", 20_000)
    assert tw.read(tmp_path / "sst.nc").sst.chunks
    part = tw.read(tmp_path / "sst.nc", box=(-5, 5, -20, 20), years="1982-1983").sst
    assert not part.chunks
    assert part.lon.values.tolist() == list(range(-20, 21, 5))
    np.testing.assert_allclose(
        part, globe(5).sel(time=slice("1982", "1983"), lat=part.lat, lon=part.lon % 360)
    )
    for options, cause in [
        ({"box": (50, 80, 0, 20)}, "does not cover 50°N–80°N"),
        ({"years": (1950, 1960)}, "in the years asked for"),
        ({"variables": "rain"}, "holds no rain"),
        ({"box": "1,2,3"}, "not a box"),
    ]:
        with pytest.raises(tw.InputError, match=cause):
            tw.read(tmp_path / "sst.nc", **options)


def test_fields_on_different_grids_are_not_merged():
    with pytest.raises(tw.InputError, match="different grids"):
        tw.read(globe(1), globe(1).isel(lon=slice(5)).rename("other"))


def test_every_real_file_opens(fields):
    for path in [*fields.rglob("*.nc"), *fields.glob("*.cdf")]:
        table = tw.data.summary(tw.read(path))
        assert (table["gaps"] == 0).all(), path
        assert (table["min"] > -100).all() and (table["max"] < 1100).all(), path
    assert tw.read(fields / "native" / "ersst.v5.*.nc").time.size == 5


def test_the_check_values(fields, ersst, command, tmp_path):
    assert box_mean(tw.read(ersst, box=NINO34).sst).sel(time="1997-12").item() == pytest.approx(
        28.885, abs=1e-3
    )
    assert command("data", "indices", ersst, "--out", tmp_path / "indices.csv").status == 0
    found = tw.read(tmp_path / "indices.csv")
    np.testing.assert_allclose(
        found.nino34.sel(time=["1997-12", "1997-11", "2015-11"]), [2.28, 2.41, 2.71], atol=0.006
    )
    np.testing.assert_allclose(found.dmi.sel(time=["1997-11", "2019-10"]), [1.48, 1.66], atol=0.005)
    level = tw.data.indices(fields / "godas_ssh_1deg_198001-202012.nc", box=(-5, 5, -150, -90)).sshg_box
    assert level.sel(time="1997-11").item() == pytest.approx(0.276, abs=5e-4)
    assert box_mean(
        tw.read(fields / "gpcp_v23_precip_2.5deg_197901-201707.nc").precip
    ).mean() == pytest.approx(2.69, abs=0.005)
    seen, made = (
        next(iter(tw.read(fields / "nn4cast_reference" / f"{name}_test_period.nc").values()))
        for name in ("observed", "predicted")
    )
    assert box_mean(xr.corr(seen, made, "year")) == pytest.approx(0.36, abs=0.005)
    for name, correlation in (
        ("HadISST_sst_5x5.nc", 0.99),
        ("kaplan_ssta_5deg_pacific_185601-201410.nc", 0.88),
    ):
        assert xr.corr(tw.data.indices(fields / name).nino34, found.nino34) == pytest.approx(
            correlation, abs=0.011
        )


def test_field_indices_follow_the_official_ones_and_the_samples(real, ersst, sample):
    found = tw.data.indices(ersst)
    assert abs(found.roni - tw.read(real / "cpc" / "RONI.ascii.txt").roni).mean() < 0.1
    for name in set(sample) - {"wwv"}:
        assert xr.corr(tw.prepare.detrend(found[name].sel(time=slice("1979", None))), sample[name]) > 0.8, (
            name
        )


def test_a_forecast_from_a_field_knows_nothing_after_its_start():
    sst = globe(45)
    spoiled = sst.where(sst.time < np.datetime64("2012-03"), sst + 5)
    past = [tw.hindcast("oscillator", field, start="2012-03", end="2012-03") for field in (sst, spoiled)]
    xr.testing.assert_equal(past[0].forecast, past[1].forecast)
    assert "overlaps" not in past[0].notes


def test_scores_use_the_base_period_of_the_forecasts(tmp_path):
    globe(45).to_netcdf(tmp_path / "sst.nc")
    past = tw.hindcast("persistence", tmp_path / "sst.nc", start="2005-01", leads=[0]).sel(
        init=slice("2012", None)
    )
    indices = tw.data.indices(tmp_path / "sst.nc", base="1980-2000")
    scores = [
        tw.verify(past, data, resamples=10).rmse.sel(model="persistence")
        for data in (tmp_path / "sst.nc", indices)
    ]
    xr.testing.assert_allclose(*scores)


def test_an_outlook_from_real_fields(fields, ersst, command, tmp_path):
    level = fields / "godas_ssh_1deg_198001-202012.nc"
    brief = ["--set", "parts=oscillator", "--set", "network=none"]
    done = command(
        "outlook", "--data", ersst, "--data", level, "--as-of", "2015-07", "--out", tmp_path, *brief
    )
    assert done.status == 0
    forecast = xr.load_dataset(tmp_path / "forecast.nc").forecast.isel(model=0).squeeze("init")
    assert forecast.target.values.tolist() == ["roni", "nino34", "dmi", "dmi_west", "dmi_east"]
    assert forecast.sel(target="nino34", lead=3) > 1
    assert "Equatorial sea level" in (tmp_path / "index.html").read_text()


def test_the_live_field_stands_in_only_for_late_index_files(server):
    sst = globe(30)
    server.files["/psl/noaa.ersst.v6/sst.mnmean.nc"] = bytes(sst.to_netcdf(engine="scipy"))
    rows = [f"{time:%Y %m} {k % 7 / 7}" for k, time in enumerate(sst.indexes["time"])]
    server.files["/cpc/Rnino34.ascii.txt"] = "\n".join(["YR MTH ANOM", *rows])
    found = live.read_live(mirror=server.url)
    assert (found.rnino34.source, found.dmi.source) == ("Rnino34.ascii.txt", "sst.mnmean.nc")
    server.files["/psl/noaa.ersst.v6/sst.mnmean.nc"] = bytes(
        globe(31).isel(time=slice(361)).to_netcdf(engine="scipy")
    )
    assert live.read_live(mirror=server.url).rnino34.source == "sst.mnmean.nc"


def test_a_field_is_unpacked_and_downloaded_only_when_it_changes(server):
    for years in (1, 2, 2, 3):
        server.files["/hadley/HadISST_sst.nc.gz"] = gzip.compress(
            globe(years).to_netcdf(engine="scipy"), mtime=0
        )
        assert tw.read("hadisst", mirror=server.url).time.size == 12 * years
    assert server.answers == [200, 200, 304, 200]
    assert len(tw.data.vintages("hadisst", mirror=server.url)) == 2
    server.files["/hadley/HadISST_sst.nc.gz"] = server.files["/hadley/HadISST_sst.nc.gz"][:500]
    assert "could not be unpacked" in tw.read("hadisst", mirror=server.url).notes


def test_yearly_files_are_joined(server):
    level = globe(3).rename("sshg")
    for year in (1980, 1981, 1982):
        server.files[f"/psl/godas/sshg.{year}.nc"] = bytes(
            level.sel(time=str(year)).to_netcdf(engine="scipy")
        )
    xr.testing.assert_allclose(tw.read("godas", mirror=server.url, years="1980-1982").sshg, level)
    with pytest.raises(tw.InputError, match="godas/1983 could not be downloaded"):
        tw.read("godas", mirror=server.url, years="1980-1984")


def test_real_cpt_files_survive_a_round_trip(real, tmp_path):
    paths = list((real.parent / "cpt").glob("*.t*"))
    assert len(paths) == 6
    for path in paths:
        first = tw.read(path)
        tw.data.write(first, tmp_path / "copy.tsv")
        second = tw.read(tmp_path / "copy.tsv")
        xr.testing.assert_allclose(first, second)
        assert [array.window for array in first.values()] == [array.window for array in second.values()]
        if "category" in first.dims:
            np.testing.assert_allclose(next(iter(first.values())).sum("category", skipna=False).mean(), 100)


CPT = """xmlns:cpt=http://iri.columbia.edu/CPT/v10/
cpt:nfields=1
cpt:field=rain, cpt:T=1982-12/1983-02, cpt:nrow=2, cpt:ncol=2, cpt:row=Y, cpt:col=X, cpt:missing=-999
\t-10\t10
5\t1\t2
-5\t-999\t4
cpt:T=1983-12/1984-02
\t-10\t10
5\t5\t6
-5\t7\t8
"""


def test_a_cpt_season_keeps_its_months_and_its_grid(read_text):
    winters = tw.prepare.seasonal(read_text(CPT).rain, "DJF")
    assert winters.year.values.tolist() == [1983, 1984]
    np.testing.assert_array_equal(
        winters.sel(lat=[5, -5], lon=[-10, 10]), [[[1, 2], [np.nan, 4]], [[5, 6], [7, 8]]]
    )
    with pytest.raises(tw.InputError, match=r"line 7.*cut short"):
        read_text(CPT.removesuffix("-5\t7\t8\n"))
