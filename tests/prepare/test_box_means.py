"""Box means of fields whose cells come and go."""

import numpy as np
import pytest
import xarray as xr

import tradewind as tw
from tradewind.prepare.ocean_indices import indices_of

TIME = xr.date_range("1991-01", periods=360, freq="MS", unit="s")
ANOMALY = xr.DataArray(np.repeat(np.tile([1.0, -1.0], 15), 12), {"time": TIME})


def pacific(**grid):
    """A steep gradient, under an anomaly that is the same everywhere."""
    places = xr.Dataset(coords=grid or {"lat": np.arange(-5.0, 6, 2), "lon": np.arange(190.0, 241, 5)})
    field = ANOMALY + 0 * places.lat + 29 - (places.lon - 190) / 10
    return field.transpose("time", ...).rename("sst").assign_attrs(units="degC")


@pytest.mark.parametrize("on_disk", [False, True])
def test_anomalies_are_averaged_and_too_little_of_the_box_gives_nothing(on_disk):
    sst = pacific()
    whole = tw.prepare.box_mean(sst)
    sst[-2, :, -3:] = sst[-1, :, -6:] = np.nan
    sst = sst.chunk(time=100) if on_disk else sst
    index = tw.data.indices(sst, base="1991-2018").nino34
    np.testing.assert_allclose(index, ANOMALY[:-1], atol=1e-5)
    np.testing.assert_allclose(tw.prepare.box_mean(sst), [*whole[:-1], np.nan], atol=0.02)


@pytest.mark.parametrize("impossible", [0, -9.99, 300])
def test_an_impossible_temperature_counts_as_missing(impossible):
    sst = pacific()
    sst[-1, :, -2:] = impossible
    np.testing.assert_allclose(tw.data.indices(sst, base="1991-2018").nino34, ANOMALY, atol=1e-5)


def test_a_new_month_does_not_revise_the_relative_index():
    sst = pacific(lat=np.arange(-20.0, 21, 5), lon=np.arange(0.0, 360, 5))
    sst = sst + np.random.default_rng(0).normal(0, 0.3, sst.shape)
    earlier, later = (tw.data.indices(sst[:-months]).rnino34 for months in (4, 3))
    np.testing.assert_allclose(earlier, later[:-1], atol=1e-9)


def test_a_field_with_one_ocean_gives_no_tropical_mean():
    sst = pacific(lat=np.arange(-20.0, 21, 5), lon=np.arange(0.0, 360, 5))
    assert "rnino34" not in tw.data.indices(sst.where((sst.lon > 130) & (sst.lon < 280)))


def test_buoys_give_an_index_only_where_and_when_they_fill_its_box():
    lat, lon = (axis.ravel() for axis in np.meshgrid([-5.0, -2, 0, 2, 5], [190.0, 205, 220, 235]))
    sst = pacific(lat=("station", lat), lon=("station", lon))
    sst[:24, 1:] = sst[-12:, :5] = np.nan
    found = tw.data.indices(sst)
    assert set(found) == {"nino34", "oni"}
    np.testing.assert_allclose(found.nino34, ANOMALY[24:], atol=0.05)


def test_roni_from_a_field_agrees_with_cpc(real, ersst):
    ours, theirs = tw.data.indices(ersst), tw.read(real / "cpc/Rnino34.ascii.txt")
    assert np.sqrt(((ours.rnino34 - theirs.rnino34) ** 2).mean()) < 0.02


def test_the_relative_index_is_scaled_on_years_before_the_start():
    noise = np.random.default_rng(0).normal(size=(720, 9, 36))
    grid = {"lat": np.arange(-20.0, 21, 5), "lon": np.arange(0.0, 360, 10)}
    sst = xr.DataArray(
        27 + noise, {"time": xr.date_range("1950-01", periods=720, freq="MS"), **grid}, name="sst"
    )
    wilder = sst.where(sst.time.dt.year < 2003, 3 * sst.mean(["lat", "lon"]) - 54)
    first, second = (
        tw.hindcast("persistence", data, "roni", start="2003-01", end="2003-01").forecast
        for data in (sst, wilder)
    )
    xr.testing.assert_allclose(first, second)


@pytest.mark.parametrize("step", [2.5, 10])
def test_reading_only_the_latitudes_of_the_boxes_changes_no_index(step):
    sst = pacific(lat=np.arange(step / 2 - 90, 90, step), lon=np.arange(0.0, 360, 10)).clip(5, 35)
    sst = tw.read(sst + np.random.default_rng(0).normal(0, 0.3, sst.shape)).sst.assign_attrs(units="degC")
    found, expected = tw.data.indices(sst), indices_of({"sst": sst})
    assert "sasd" in expected and set(found) == set(expected)
    for name, index in expected.items():
        np.testing.assert_allclose(found[name], index, atol=1e-6)
