import fine_ocean
import jax
import numpy as np
import pytest
import xarray as xr
from scipy import signal, stats

import tradewind as tw
from tradewind.zebiak_cane import (
    Ensemble,
    Noise,
    atmosphere,
    background,
    grid,
    model,
    ocean,
    perturbation,
)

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
    waves = atmosphere.as_waves(heating[..., None], ops)
    u, v = np.split(atmosphere.response(ops.winds, waves, ops)[..., 0], 2, axis=1)
    divergence = atmosphere.response(ops.divergence, waves, ops)[..., 0]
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


def test_noise_has_its_stated_size_and_memory_and_differs_by_member():
    run = (
        tw.simulate(60, noise=True, members=2, drag=0, fields=["tau_x"]).tau_x.sel(lon=241.875, lat=1).values
    )
    assert run.std() == pytest.approx(0.015, rel=0.12)
    assert np.corrcoef(run[1:, 0], run[:-1, 0])[0, 1] == pytest.approx(0.9, abs=0.03)
    assert abs(np.corrcoef(run.T)[0, 1]) < 0.25
