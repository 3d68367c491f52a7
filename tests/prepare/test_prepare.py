import numpy as np
import pytest
import xarray as xr
from synthetic import globe

import tradewind as tw
from tradewind import prepare
from tradewind.prepare.series import season_months


def yearly(values):
    return xr.DataArray(values, {"year": 1900 + np.arange(len(values))}, name="x")


def test_box_means_weigh_by_area_in_either_convention():
    lat = np.arange(-89.5, 90)
    field = xr.DataArray(
        np.sin(np.radians(lat))[:, None] * np.ones(360), {"lat": lat, "lon": np.arange(360.0)}
    )
    assert prepare.box_mean(field, (0, 90, 0, 360)) == pytest.approx(0.5, abs=1e-4)
    sst = globe(1)
    for one, other in [((-5, 5, 160, 210), (-5, 5, 160, -150)), ((-5, 5, -20, 20), (-5, 5, 340, 20))]:
        xr.testing.assert_allclose(prepare.box_mean(sst, one), prepare.box_mean(sst, other))
        xr.testing.assert_allclose(prepare.box_mean(sst, one), prepare.box_mean(prepare.cut(sst, other)))


def test_regridding_keeps_coasts_and_means():
    sst = globe(1).isel(time=0)
    coarse = prepare.regrid(sst, 10)
    assert coarse.notnull().values[sst.sel(lat=coarse.lat, lon=coarse.lon).notnull().values].all()
    np.testing.assert_allclose(prepare.regrid(0 * sst + 3, 2).fillna(3), 3)
    ocean, box = sst.fillna(20), (-55, 60, 0, 360)
    thirds = prepare.regrid(
        ocean, xr.Dataset(coords={"lat": np.arange(-50, 60, 15), "lon": np.arange(0, 360, 15)})
    )
    assert prepare.box_mean(thirds) == pytest.approx(prepare.box_mean(ocean, box).item(), abs=0.02)
    xr.testing.assert_allclose(prepare.regrid(sst, sst), sst)


def test_a_curvilinear_ocean_agrees_with_the_skin_temperature_above_it(fields):
    ocean, skin = (tw.read(next((fields / "models").glob(f"{name}_*")))[name] for name in ("tos", "ts"))
    box = (-10, 10, 180, 260)
    for field in (ocean, prepare.regrid(ocean, skin)):
        assert xr.corr(prepare.box_mean(field, box), prepare.box_mean(skin, box)) > 0.95


def test_december_belongs_to_the_next_winter():
    time = globe(3).time
    months = xr.DataArray(np.arange(36.0), {"time": time})
    for season in ("DJF", [12, 1, 2], [1, 2, 12]):
        assert prepare.seasonal(months, season).to_series().to_dict() == {1981: 12, 1982: 24}
    assert prepare.seasonal(months.where(months != 11), "djf", "sum").fillna(-1).values.tolist() == [-1, 72]
    with pytest.raises(tw.InputError, match="not a run of months"):
        prepare.seasonal(months, [1, 3])


@pytest.mark.parametrize(
    ("season", "months"),
    [
        ("jun", [6]),
        (6, [6]),
        ("NDJFM", [11, 12, 1, 2, 3]),
        ([1, 12], [12, 1]),
        ([7, *range(1, 7), *range(8, 13)], [*range(7, 13), *range(1, 7)]),
    ],
)
def test_a_season_may_be_named_or_numbered(season, months):
    assert season_months(season) == months


@pytest.mark.parametrize("season", ["", "DJA", [], [0, 1], [13], [1.0], ["Jan"], None])
def test_anything_else_is_no_season(season):
    with pytest.raises(tw.InputError, match="not a run of months"):
        season_months(season)


def test_anomalies_vanish_over_their_base():
    found = prepare.anomalies(globe(6), "1981-1983")
    assert abs(found.sel(time=slice("1981", "1983")).groupby("time.month").mean()).max() < 1e-9


def test_detrending():
    line = yearly(0.1 * np.arange(100))
    assert abs(prepare.detrend(line)).max() < 1e-12
    broken = line.where(line.year < 1950, 0)
    np.testing.assert_allclose(prepare.detrend(broken, fit=(1900, 1949)), broken - line, atol=1e-12)
    moving = prepare.detrend(line, "moving", window=30)
    assert abs(moving.diff("year")).max() < 0.051
    np.testing.assert_allclose(moving[30:], 1.55)
    np.testing.assert_array_equal(prepare.detrend(broken, "moving")[:50], moving[:50])


def test_a_filter_parts_slow_from_fast():
    slow, fast = (yearly(np.sin(2 * np.pi * np.arange(200) / period)) for period in (50, 4))
    for keep, wanted in (("low", slow), ("high", fast)):
        np.testing.assert_allclose(
            prepare.butterworth(slow + fast, 12, keep)[30:-30], wanted[30:-30], atol=0.01
        )


def test_eofs_are_the_weighted_singular_vectors():
    field = prepare.anomalies(globe(4), (1980, 1983))
    found = prepare.eofs(field, 2)
    weighted = (field * np.sqrt(np.cos(np.radians(field.lat)))).stack(cell=["lat", "lon"]).dropna("cell")
    vectors, sizes, _ = np.linalg.svd(weighted.values, full_matrices=False)
    np.testing.assert_allclose(found.variance_share, sizes[:2] ** 2 / (sizes**2).sum())
    np.testing.assert_allclose(abs(found.component), abs(vectors[:, :2]) * np.sqrt(48), atol=1e-8)
    np.testing.assert_allclose(found.pattern[0], (found.component[:, 0] * field).mean("time"), atol=1e-9)


def test_eofs_fill_scattered_gaps():
    random = np.random.default_rng(0)
    whole = globe(10).isel(lon=slice(None, None, 9))
    whole = whole + 3 * xr.DataArray(random.normal(size=120), dims="time")
    gappy = whole.where(random.random(whole.shape) > 0.2)
    found, right = tw.prepare.eofs(gappy, 2), tw.prepare.eofs(whole, 2)
    assert abs(xr.corr(found.component, right.component, "time")[0]) > 0.999
    assert found.variance_share[0] == pytest.approx(right.variance_share[0].item(), abs=0.02)
    assert found.pattern.count() == right.pattern.count()
    assert f"{(whole.count() - gappy.count()).item():,}" in found.notes
    assert not right.notes
