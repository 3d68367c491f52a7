"""Zebiak–Cane as a forecaster, on maps that the free-running model made."""

import numpy as np
import pytest
import xarray as xr

import tradewind as tw
from tradewind.models import ZebiakCane
from tradewind.models.dynamical import pacific
from tradewind.models.dynamical.zebiak_cane import _correction, _observed, _start, _year_of_starts
from tradewind.zebiak_cane import Ensemble, Noise, grid

START = tw.timeline.parse_month("1993-06")
NUDGED = ZebiakCane("nudging")  # the gradients are too slow for every test


@pytest.fixture(scope="module")
def world():
    """Fourteen years of SST and sea level from 1980, with an annual cycle."""
    ensemble = Ensemble({"drag": 0.9}, noise=Noise.substitute(), seed=1)
    ensemble.advance(grid.last_step_before(tw.timeline.month_of(6)), ("sst", "thermocline"))
    run = ensemble.advance(14 * 36, ("sst", "thermocline"))
    time = xr.date_range("1980-01", periods=168, freq="MS", unit="s")
    cycle = xr.DataArray(np.cos(np.arange(168) * np.pi / 6), {"time": time})

    def as_map(name):
        monthly = run[name].reshape(168, 3, *grid.SHAPE).mean(axis=1)
        field = xr.DataArray(monthly, {"time": time, "lon": grid.LON, "lat": grid.LAT})
        return field.interp(lon=pacific.LON, lat=pacific.LAT).transpose("time", "lat", "lon")

    nino34 = ("time", run["nino34"].reshape(168, 3).mean(axis=1))
    maps = {"sst_map": 27 + as_map("sst") + cycle, "ssh_map": as_map("thermocline") / 200 + 0.02 * cycle}
    return xr.Dataset(maps | {"nino34": nino34})


@pytest.fixture(scope="module")
def fitted(world):
    return tw.fit(NUDGED, tw.Inputs(world).before(START), leads=[0, 3])


def forecast(world):
    """From ten years, which leaves no earlier starts to run."""
    history = tw.Inputs(world).before(tw.timeline.month_of(1990))
    return NUDGED.fit(history, tw.Task(("nino34",), (0, 3))).predict(history)


def test_it_beats_persistence_in_the_world_of_the_free_run(world):
    past = tw.hindcast(NUDGED, tw.Inputs(world), start="1990-01", leads=[0, 3])
    correlation = tw.verify(past, world[["nino34"]], resamples=0).correlation
    assert correlation.sel(model="zebiak-cane", lead=0) > 0.85
    assert correlation.sel(model="zebiak-cane", lead=3) > correlation.sel(model="persistence", lead=3)


def test_the_units_and_the_zero_of_sea_level_do_not_matter(world):
    other = world.assign(ssh_map=100 * world.ssh_map + 50, sst_map=world.sst_map + 273.15)
    np.testing.assert_allclose(forecast(other).mean, forecast(world).mean, atol=1e-3)


def test_a_rising_sea_is_not_taken_for_stored_heat(world):
    rise = xr.DataArray(0.003 * np.arange(168) / 12, {"time": world.time})
    fields = pacific.PacificPreprocessor.learn(tw.Inputs(world), ("sst", "ssh"))
    level, risen = (
        fields.before(tw.Inputs(each), np.array([START]), 6)[:, 1]
        for each in (world, world.assign(ssh_map=world.ssh_map + rise))
    )
    assert np.abs(risen - level).max() < 0.05 * abs(fields.fields[1].factor) * rise[-1]


def test_westerlies_warm_the_forecast_whichever_way_their_sign_is_given(world):
    wind = (world.nino34 + 0 * world.sst_map).copy()
    burst = wind + 3 * (wind.time >= np.datetime64("1989-11")) * (wind.lon < 220)
    calm, westerly, reversed_sign = (
        forecast(world.assign(u_map=each)).mean for each in (wind, burst, -burst)
    )
    assert westerly[0, 0, 0] > calm[0, 0, 0]
    np.testing.assert_allclose(reversed_sign, westerly, atol=1e-5)


def test_the_initial_state_is_the_observed_one(world):
    month = world.nino34.isel(time=slice(72, None)).idxmax().values
    init = int(tw.timeline.months_of([month])[0]) + 1
    ensemble = ZebiakCane().initial_state(tw.Inputs(world).before(init))
    assert grid.calendar_month(ensemble.step + 1) == init == grid.calendar_month(ensemble.step) + 1
    history = tw.Inputs(world).before(init)
    maps = pacific.PacificPreprocessor.learn(history, ("sst",)).before(history, np.array([init]), 1)
    observed = pacific.index_of(maps[:, 0, ..., 0], pacific.SST).item()
    assert observed > 0.4
    assert ensemble.now()["nino34"].item() == pytest.approx(observed, rel=0.2)


def test_the_gradients_bring_the_model_nearer_the_maps_than_it_runs_alone(world):
    history, inits = tw.Inputs(world), tw.timeline.month_of(1992, np.arange(1, 13))
    fields = pacific.PacificPreprocessor.learn(history, ("sst", "ssh"))
    model = ZebiakCane("variational", sst_nudging=0, thermocline_nudging=0, error_learning=(0, 0))
    seen = (
        _year_of_starts(model).maps.seen(_start(model, _observed(model, fields, history, inits)).state)
        / model.scale
    )
    observed = fields.before(history, inits, 1)[0, :2]
    # With no nudging the first guess is at rest, and its error is all of the observed variance.
    assert (((seen - observed) ** 2).sum(axis=(1, 2, 3)) < 0.5 * (observed**2).sum(axis=(1, 2, 3))).all()


def test_the_fit_of_one_start_takes_nothing_from_later_starts_in_its_batch(world):
    model, inits = ZebiakCane(), tw.timeline.month_of(1992, np.arange(1, 13))
    fields = pacific.PacificPreprocessor.learn(tw.Inputs(world).before(inits[0]), ("sst", "ssh"))
    changed = world.where(world.time < np.datetime64("1992-06"), world.shift(time=20))
    before, after = (
        np.asarray(
            _year_of_starts(model).maps.seen(
                _start(model, _observed(model, fields, tw.Inputs(each), inits)).state
            )
        )
        for each in (world, changed)
    )
    np.testing.assert_allclose(after[..., :6], before[..., :6], atol=1e-6)
    assert abs(after[..., 6] - before[..., 6]).max() > 1e-3


def test_the_correction_finds_a_planted_bias_amplitude_and_error():
    truth, noise = np.random.default_rng(0).normal(size=(2, 24_000, 1, 1))
    found = _correction(2 * truth + 1, truth + 0.3 * noise, np.arange(24_000), 1.0)
    np.testing.assert_allclose([each.mean() for each in found], [0.5, 0.5, 0.3], atol=0.02)


def test_late_maps_widen_the_forecast_and_stale_ones_are_refused(world, fitted):
    def late(months):
        maps = world[["sst_map", "ssh_map"]].sel(time=slice("1993-05")).isel(time=slice(-months or None))
        return fitted.predict(tw.Inputs({**maps, "nino34": world.nino34}).before(START))

    assert late(3).members[0, 0, 0].std() > late(0).members[0, 0, 0].std()
    assert "without the last maps of sea level" in late(3).notes[-1]
    with pytest.raises(tw.InputError, match=r"1993-0[56]"):
        late(4)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda world: world.assign(ssh_map=100 * world.ssh_map), "times the size"),
        (lambda world: world.drop_vars("ssh_map"), "trained with sea level"),
    ],
)
def test_a_trained_model_refuses_other_fields(world, fitted, spoil, message):
    with pytest.raises(tw.InputError, match=message):
        fitted.predict(tw.Inputs(spoil(world)))


def test_it_says_what_it_lacks_and_what_it_cannot_forecast(world):
    assert "without sea level" in forecast(world.drop_vars("ssh_map")).notes[0]
    with pytest.raises(tw.InputError, match=r"field of SST.*--data"):
        tw.hindcast("zebiak-cane", "sample", start="2020-01")
    with pytest.raises(tw.InputError, match="cannot forecast dmi"):
        tw.fit("zebiak-cane", tw.Inputs(world.rename(nino34="dmi")), "dmi")
