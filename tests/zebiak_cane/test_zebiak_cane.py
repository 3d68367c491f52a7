from pathlib import Path

import fine_ocean
import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import signal, stats

import tradewind as tw
from tradewind.zebiak_cane import (
    BlowUpError,
    Ensemble,
    Noise,
    atmosphere,
    background,
    grid,
    model,
    ocean,
    perturbation,
)

STORED = Path(__file__).parents[1] / "stored"

INDICES = ["nino3", "h_west", "h_east", "u_central"]


@pytest.fixture(scope="module")
def zc(real):
    return real.parent / "zc"


def test_ten_years_match_the_original_program_at_five_drags(zc):
    reference = xr.load_dataset(zc / "reference_indices.nc").isel(step=slice(361))
    run = tw.simulate(10, drag=reference.drag_factor.values, background=zc / "background.nc", float64=True)
    for name in INDICES:
        np.testing.assert_allclose(run[name].T, reference[name], rtol=0, atol=1e-8)


def test_fields_match_the_original_program_in_a_strong_el_nino(zc):
    snapshots = xr.load_dataset(zc / "reference_snapshots.nc").isel(lon=grid.ACTIVE[0], lat=grid.ACTIVE[1])
    names = {
        "sst": "sst",
        "thermocline": "h_coarse",
        "u_wind": "u_wind",
        "v_wind": "v_wind",
        "tau_x": "tau_x",
        "tau_y": "tau_y",
    }
    flows = {"u_current": "u_surface", "v_current": "v_surface", "upwelling": "upwelling"}
    run = tw.simulate(7, background=zc / "background.nc", float64=True, fields=[*names, *flows]).isel(
        member=0
    )
    for ours, theirs in (names | flows).items():  # the original stores the flow that the step used
        np.testing.assert_allclose(
            run[ours][237], snapshots[theirs].sel(step=237 + (ours in flows)), atol=1e-8
        )


def test_long_runs_have_the_original_statistics(zc):
    run = tw.simulate(400, drag=[0.77, 0.85, 0.9, 1.0], background=zc / "background.nc").nino3[3600:]
    spread = run.std("time").values
    assert spread[0] < 0.001 < 0.1 < spread[1]
    assert spread[2] == pytest.approx(0.22, abs=0.03)
    assert 0.8 < spread[3] < 1.45
    assert stats.skew(run[:, 2].values) == pytest.approx(0.55, abs=0.15)
    frequency, power = signal.welch(run.values[:, 2:], fs=36, nperseg=3600, axis=0)
    np.testing.assert_allclose(1 / frequency[power.argmax(axis=0)], 4, atol=0.5)
    by_month = run[:, 2].groupby("time.month").std()
    assert (by_month.idxmax(), by_month.idxmin()) == (10, 5)


def test_the_shipped_background_is_the_recipes(zc):
    region = {"lon": grid.ACTIVE[0], "lat": grid.ACTIVE[1]}
    ours, theirs = background.load().isel(region), background.load(zc / "background_coads.nc").isel(region)
    for name in ours:
        assert abs(ours[name] - theirs[name]).max() < 0.005 * theirs[name].std(), name


def test_the_shipped_background_gives_enso():
    spread = tw.simulate(200, drag=[0.75, 0.9]).nino3[3600:].std("time")
    assert spread[0] < 0.01
    assert spread[1] == pytest.approx(0.63, abs=0.15)


def test_the_modal_ocean_and_its_perturbation_equal_the_fine_grid():
    random, waves = np.random.default_rng(0), fine_ocean.WAVES
    fine, sea, old_tau_y = (
        (np.zeros(79), *np.zeros((2, 79, 115))),
        model.at_rest(1).ocean,
        np.zeros(grid.SHAPE),
    )
    depth = random.normal(size=(79, 115))
    with jax.enable_x64():
        for step in range(6):
            if step == 3:
                kelvin = depth @ waves.kelvin / fine_ocean.K
                wave = np.outer(kelvin, waves.kelvin)
                fine = (fine[0] + kelvin, fine[1] - wave, fine[2] + depth - wave, fine[3])
                change = perturbation.increment(*np.zeros((2, *grid.SHAPE, 1)), depth[..., None], waves)
                sea = jax.tree.map(np.add, sea, change.ocean)
                np.testing.assert_allclose(np.squeeze(sea.coarse), fine_ocean.coarse(*fine), atol=1e-9)
            tau_x, tau_y = 0.1 * random.normal(size=(2, *grid.SHAPE))
            fine = fine_ocean.step(*fine[:3], tau_x, tau_y)
            stresses = (stress[..., None] for stress in (tau_x, tau_y, old_tau_y))
            sea, old_tau_y = (
                ocean.advance(sea, *stresses, np.array([fine_ocean.DECAY]), waves.operators),
                tau_y,
            )
            np.testing.assert_allclose(np.squeeze(sea.coarse), fine_ocean.coarse(*fine), atol=1e-9)


def test_heating_draws_in_westerlies_from_the_west_and_converges():
    ops = atmosphere.operators(0.3)
    heating = np.exp(-(((grid.LON[:, None] - 200) / 18) ** 2) - (grid.LAT / 6) ** 2)
    waves = (ops.to_waves @ heating).reshape(33, 40, 1)
    u, v, divergence = (
        ops.from_waves @ (matrix @ waves).reshape(66, 20) for matrix in (ops.u, ops.v, ops.divergence)
    )
    assert u[grid.LON == 180, 10] > 0 > u[grid.LON == 236.25, 10]
    centred = (u[2:, 1:-1] - u[:-2, 1:-1]) / 1.125 + (v[1:-1, 2:] - v[1:-1, :-2]) / 0.4
    np.testing.assert_allclose(divergence[1:-1, 1:-1], centred, atol=0.05 * abs(divergence).max())
    assert divergence.min() < -0.3


def test_single_precision_follows_double_for_a_year():
    single, double = (tw.simulate(1, float64=wide).nino3 for wide in (False, True))
    assert (single.dtype, double.dtype) == (np.float32, np.float64)
    np.testing.assert_allclose(single, double, atol=1e-4)
    assert not jax.config.jax_enable_x64


def test_a_sweep_equals_separate_runs():
    sweep = tw.simulate(2, drag=[0.8, 1.0], equivalent_depth=[0.86, 0.7], members=7, float64=True)
    assert sweep.equivalent_depth.units == "m"
    for member in (0, 13, 27):
        own = sweep.isel(member=member)
        alone = tw.simulate(
            2, drag=own.drag.item(), equivalent_depth=own.equivalent_depth.item(), float64=True
        )
        np.testing.assert_allclose(own.nino3, alone.nino3[:, 0], atol=1e-10)


@pytest.mark.parametrize("name", tw.zebiak_cane.describe_settings())
def test_every_setting_matters(name):
    usual = getattr(tw.zebiak_cane.Settings(), name)
    options = {"noise": Noise.substitute(deviation=0.3)} if name == "noise_factor" else {}
    run = Ensemble({name: [usual, 0.9 * usual]}, **options).advance(72)["nino3"]
    assert abs(run[:, 0] - run[:, 1]).max() > 0.01


@pytest.mark.parametrize(("members", "noise", "years"), [(1, False, 0.25), (1, True, 11), (18, True, 1.5)])
def test_a_restarted_run_equals_an_unbroken_one(tmp_path, members, noise, years):
    options = {"members": members, "noise": noise, "drag": 0.9, "seed": 3}
    first = tw.simulate(years, out=tmp_path / "first.nc", **options)
    joined = xr.concat([first[INDICES], tw.simulate(3, restart=tmp_path / "first.nc")[INDICES]], "time")
    xr.testing.assert_equal(joined, tw.simulate(years + 3, **options)[INDICES])


def test_a_run_stored_in_format_one_goes_on():
    stored = tw.simulate(1, restart=STORED / "run-1.nc").nino3
    whole = tw.simulate(2, noise=True, drag=0.85).nino3[-36:]
    np.testing.assert_allclose(stored[:3], whole[:3], atol=1e-3)
    np.testing.assert_allclose(
        stored, whole, atol=0.02
    )  # another compiler may tip one of the model's switches


def test_noise_has_its_stated_size_and_memory_and_differs_by_member():
    run = (
        tw.simulate(60, noise=True, members=2, drag=0, fields=["tau_x"]).tau_x.sel(lon=241.875, lat=1).values
    )
    assert run.std() == pytest.approx(0.015, rel=0.12)
    assert np.corrcoef(run[1:, 0], run[:-1, 0])[0, 1] == pytest.approx(0.9, abs=0.03)
    assert abs(np.corrcoef(run.T)[0, 1]) < 0.25


def test_a_blow_up_names_the_step_and_the_cause_and_spares_the_earlier_file(tmp_path):
    (tmp_path / "run.nc").write_text("earlier")
    with pytest.raises(BlowUpError, match=r"Member 1 blew up at step \d+ .*sub-steps.*drag=300"):
        tw.simulate(5, drag=[1, 300], out=tmp_path / "run.nc")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_members_that_stick_are_reported(command, tmp_path):
    result = command(
        "simulate",
        "--years",
        40,
        "--set",
        "ocean-damping=30,3",
        "--set",
        "warm_subsurface=60",
        "--out",
        tmp_path / "run.nc",
    )
    assert "1 of 2 members stuck warm: 1." in result.err
    assert xr.load_dataset(tmp_path / "run.nc").stuck.values.tolist() == [0, 1]


def test_output_is_a_valid_input_to_hindcast(command, tmp_path):
    assert (
        command(
            "simulate", "--years", 50, "--drag", 0.85, "--noise", "--members", 2, "--out", tmp_path / "run.nc"
        ).status
        == 0
    )
    run = xr.load_dataset(tmp_path / "run.nc")
    assert (run.nino3.dims, run.sizes["time"], run.step[0]) == (("time", "member"), 1801, 0)
    assert tw.read(run).nino3.isel(member=1, time=0) == pytest.approx(
        float(run.nino3[2:5, 1].mean())
    )  # February
    options = ["--target", "nino3", "--start", "0030-01", "--model", "oscillator", "--out", tmp_path]
    assert "the first is used" in command("hindcast", "--data", tmp_path / "run.nc", *options).err
    assert pd.read_csv(tmp_path / "skill.csv").correlation[6] > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"years": 10**6}, "100,000 years"),
        ({"members": 10**6}, "16,384 members"),
        ({"draft": 1}, "not a setting"),
        ({"drag": -1}, "drag is -1"),
        ({"fields": ["rain"]}, "not a field"),
        ({"background": __file__}, "could not be opened"),
        ({"background": background.load().drop_vars("upwelling")}, "lacks upwelling"),
        ({"background": background.load().isel(lat=slice(20))}, "30 values of lat"),
        ({"restart": STORED / "hindcast-1.nc"}, "no saved state"),
        ({"restart": STORED / "run-1.nc", "members": 2}, "keeps its own members"),
        ({"restart": "run.nc", "out": "run.nc"}, "file being read"),
    ],
)
def test_impossible_runs_say_why(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.simulate(**{"years": 1} | options)


def test_the_noise_recipe_recovers_a_planted_pattern():
    random, planted = np.random.default_rng(0), Noise.substitute(persistence=0.7, deviation=0.1)
    steps = signal.lfilter([np.sqrt(1 - 0.7**2)], [1, -0.7], random.normal(size=7200))
    amplitude = steps.reshape(-1, 3).mean(axis=1)[:, None, None]
    enso = signal.lfilter([1], [1, -0.9], random.normal(size=2400))[:, None, None]
    coords = {"time": pd.date_range("1800-01", periods=2400, freq="MS"), "lon": grid.LON, "lat": grid.LAT}
    sst = 27 + enso * grid.NINO3 + 0.1 * random.normal(size=(2400, *grid.SHAPE))
    stress = 0.3 * enso * grid.CENTRAL + amplitude * planted.patterns + 0.01 * random.normal(size=sst.shape)
    stress = xr.DataArray(
        (stress + np.cos(np.arange(2400) * np.pi / 6)[:, None, None]) / 10, coords, attrs={"units": "N m-2"}
    )
    stress = stress.assign_coords(lon=(stress.lon + 180) % 360 - 180).isel(lat=slice(None, None, -1))
    found = Noise.load(tw.fit_noise(stress, xr.DataArray(sst, coords)))
    np.testing.assert_allclose(found.patterns, planted.patterns, atol=0.008)
    assert found.persistence == pytest.approx([0.7], abs=0.04)


@pytest.mark.parametrize("winds", ["NCEP_wind10m_5x5.nc", "monthly_navy_winds.cdf"])
def test_the_noise_recipe_on_real_winds(real, command, tmp_path, winds):
    fields = [real.parent / "fields" / name for name in (winds, "ersstv5_sst_2deg_185401-202012.nc")]
    assert (
        command("noise", "--stress", fields[0], "--sst", fields[1], "--out", tmp_path / "noise.nc").status
        == 0
    )
    assert 0.1 < xr.load_dataset(tmp_path / "noise.nc").variance_share < 0.3
    assert 0.2 < tw.simulate(30, noise=tmp_path / "noise.nc", drag=0.7).nino3.std() < 2


def test_the_noise_fit_refuses_wrong_fields_and_passes_over_spoiled_months(real, tmp_path):
    winds = tw.read(real.parent / "fields" / "monthly_navy_winds.cdf")
    sst = tw.read(real.parent / "fields" / "ersstv5_sst_2deg_185401-202012.nc", years=(1982, 1992))
    whole = tw.fit_noise(winds, sst)
    assert "UWND, with VWND. It covers 100%" in whole.notes
    holed = tw.fit_noise(winds.where((winds.time != winds.time[50]) | (winds.lon > 200)), sst)
    assert "100%" in holed.notes
    assert holed.persistence.item() == pytest.approx(whole.persistence.item(), abs=0.05)
    for stress, temperature, cause in [
        (winds.VWND, sst, "named like taux"),
        (winds, winds.UWND, "named like sst"),
        (winds.isel(lon=(winds.lon < 100) | (winds.lon > 290)), sst, "covers 0%"),
        (winds.isel(time=slice(None, None, 2)), sst, "consecutive months"),
        (0 * winds.UWND, sst, "nothing but an annual cycle"),
    ]:
        with pytest.raises(tw.InputError, match=cause):
            tw.fit_noise(stress, temperature)
    tw.data.write(winds, tmp_path / "winds.nc")
    with pytest.raises(tw.InputError, match="being read"):
        tw.fit_noise(tmp_path / "winds.nc", sst, out=tmp_path / "winds.nc")
