import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tradewind as tw
from tradewind.workflows.simulate.winds import read_winds
from tradewind.zebiak_cane import grid

LAT, LON = np.arange(-30, 31, 5.0), np.arange(100, 301, 5.0)


def uniform(values, times, name="u", **attrs):
    series = xr.DataArray(np.asarray(values, float), {"time": times}, name=name, attrs=attrs)
    return series.expand_dims(lat=LAT, lon=LON).transpose("time", ...).copy()


def months(count, first="2000-01"):
    return pd.date_range(first, periods=count, freq="MS")


def at_one_cell(source, month, count=3):
    steps = grid.last_step_before(tw.timeline.parse_month(month)) + 1 + np.arange(count)
    return read_winds(source, True, [])[0].at(steps).values[:, 0, 10, 10, 0]


def test_a_steady_stress_tilts_the_thermocline_until_its_pressure_balances_it(command, tmp_path):
    uniform([0.01], months(1), "taux", units="N m-2").isel(time=0, drop=True).to_netcdf(tmp_path / "east.nc")
    options = ["--winds", tmp_path / "east.nc", "--years", 12, "--field", "thermocline"]
    assert command("simulate", *options, "--out", tmp_path / "run.nc").status == 0
    depth = xr.load_dataset(tmp_path / "run.nc").thermocline[-1, 0].sel(lat=[-1, 1], lon=slice(160, 250))
    per_metre = np.polyfit(depth.lon, depth.mean("lat"), 1)[0] / 111e3
    assert per_metre == pytest.approx(0.01 / (1000 * 9.81 * 0.86), rel=0.05)  # τ / (ρ c²)


def test_a_run_is_replayed_by_its_own_stress_and_by_its_own_winds(tmp_path):
    tw.simulate(1, drag=0.9, out=tmp_path / "start.nc").close()
    restart = {"restart": tmp_path / "start.nc", "fields": ["thermocline"]}
    free = tw.simulate(1, **restart | {"fields": ["tau_x", "tau_y", "u_wind", "v_wind"]})
    assert abs(free.nino3).max() > 0.3
    # With no heating, the model's own winds cannot be what drives it.
    for names in (["tau_x", "tau_y"], ["u_wind", "v_wind"]):
        replayed = tw.simulate(winds=free[names], heating=0, **restart)
        np.testing.assert_allclose(replayed.nino3, free.nino3, atol=1e-4)
    calm = tw.simulate(1, winds=0 * free.u_wind[:5], add_winds=True, **restart)
    np.testing.assert_allclose(calm.nino3, free.nino3, atol=1e-4)


def test_a_westerly_burst_sends_a_kelvin_wave_east_at_its_speed():
    burst = uniform(np.arange(10) < 10, pd.date_range("1997-03-01", periods=10), "taux", units="dyn cm-2")
    burst = burst.sel(lon=slice(150, 160))
    run = tw.simulate(0.25, winds=burst, add_winds=True, drag=0, fields=["thermocline"])
    assert str(run.time.values[1]).startswith("1997-03-06")
    crests = run.thermocline[2:6, 0].sel(lat=1).clip(0) ** 2
    centres = (crests * crests.lon).sum("lon") / crests.sum("lon")
    speed = np.diff(centres).mean() * 111e3 / (365.25 / 36 * 86400)
    assert speed == pytest.approx(np.sqrt(9.81 * 0.86), rel=0.05)


def test_a_forced_run_joins_its_restart(tmp_path):
    options = {"winds": uniform(np.sin(np.arange(24)), months(24)), "fields": ["thermocline"]}
    tw.simulate(0.5, **options, out=tmp_path / "first.nc").close()
    joined = tw.simulate(**options, restart=tmp_path / "first.nc", join=True)
    xr.testing.assert_equal(joined, tw.simulate(**options))
    assert "goes on without them" in tw.simulate(1, restart=tmp_path / "first.nc").notes


def test_observed_winds_give_the_observed_el_ninos(fields, ersst):
    run = tw.simulate(winds=fields / "NCEP_wind10m_5x5.nc", fields=["thermocline"])
    assert "annual cycle over 1991-01 to 2021-12 was removed" in run.notes
    observed = tw.data.indices(tw.read(ersst, years=(1991, 2020))).nino3
    assert xr.corr(tw.read(run[["nino3"]]).nino3.squeeze(), observed) > 0.6


def test_winds_are_put_on_the_models_clock():
    np.testing.assert_allclose(at_one_cell(uniform([0, 3], months(2)), "2000-01", 7), [0, 0, 1, 2, 3, 3, 0])
    days = uniform(np.arange(1, 32), pd.date_range("2000-01-01", periods=31))
    np.testing.assert_allclose(at_one_cell(days, "2000-01"), [5.5, 15.5, 26])
    np.testing.assert_allclose(at_one_cell(uniform([0, np.nan, 6], months(3)), "2000-02"), [2, 3, 4])
    flux = uniform([0.1], months(1), "uflx", units="N/m^2")
    np.testing.assert_allclose(at_one_cell(flux, "2000-01"), -1)


def test_each_component_may_come_alone_or_in_its_own_source():
    zonal, meridional = uniform([1], months(1), "u10"), uniform([2], months(1), "v10")
    for sources, expected in [(zonal, [1, 0]), (meridional, [0, 2]), ([meridional, zonal], [1, 2])]:
        np.testing.assert_allclose(read_winds(sources, True, [])[0].values[0, :, 10, 10], expected)


def test_totals_lose_their_annual_cycle_and_anomalies_do_not():
    totals = -6 + np.cos(np.arange(48) * np.pi / 6) + np.repeat([1, -1, 0, 0], 12)
    np.testing.assert_allclose(at_one_cell(uniform(totals, months(48)), "2000-06"), 1)
    said = uniform(totals, months(48), long_name="Wind anomaly")
    assert at_one_cell(said, "2000-01")[1] == pytest.approx(-4)
    np.testing.assert_allclose(at_one_cell(uniform([-5, -5], months(2)), "2000-01"), -5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"winds": uniform([1, 2], months(2)), "years": 1}, "cover 2000-01 to 2000-02, but the run"),
        ({"winds": uniform([1, 2], months(13)[::12])}, "no values between 2000-01 and 2001-01"),
        ({"winds": uniform([-5, -6], months(2))}, "too short to take anomalies"),
        ({"winds": uniform([1], months(1), "taux")}, "has the units ''"),
        ({"winds": uniform([1], months(1), "sst")}, "named like taux"),
        ({"winds": uniform([900], months(1))}, "reaches 900 m/s"),
        ({"winds": uniform([1], months(1)).sel(lat=[25, 30])}, "no values in the model's ocean"),
        ({"winds": uniform([1], months(1)), "kick": 1}, "before these winds begin"),
        ({"years": 1, "add_winds": True}, "needs winds"),
        ({}, "length of the run"),
    ],
)
def test_impossible_winds_say_why(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.simulate(**options)
