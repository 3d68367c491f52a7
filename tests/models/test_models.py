import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from synthetic import autoregression, monthly, rotation

import tradewind as tw
from tradewind.inputs import Table
from tradewind.models.index.echo_state import EchoState
from tradewind.prepare.climatology import MonthlyClimatology
from tradewind.prepare.gaps import bridge

DYNAMIC = ["oscillator", "reservoir", "blend"]


@pytest.fixture(scope="module")
def swing():
    """A damped oscillation, whose best forecast and its error are known."""
    temperature, heat = 0.25 * autoregression(rotation(), 1800)
    return monthly("1850-01", nino34=temperature, wwv=heat)


@pytest.mark.parametrize("model", [*DYNAMIC, "linear", tw.models.Sklearn(Ridge(), lags=1)], ids=str)
def test_models_approach_the_best_forecast_of_a_known_system(swing, model):
    past = tw.hindcast(model, swing, start="1990-01", leads=[5], window=1, members=400).squeeze()
    before = swing.to_dataarray().values[:, -past.init.size :]
    best = (np.linalg.matrix_power(rotation(), 6) @ before)[0]
    assert np.sqrt(np.mean((past.forecast.values - best) ** 2)) < 0.25 * best.std()
    assert past.members.std("member").mean() == pytest.approx(
        0.25 * np.sqrt((0.96 ** (2 * np.arange(6))).sum()), rel=0.15
    )


def test_damped_persistence_finds_the_autocorrelation():
    data = monthly("1700-01", x=autoregression(0.8, 3600)[0])
    fitted = tw.fit("damped-persistence", data, "x", leads=[0, 2], window=1)
    np.testing.assert_allclose(fitted.damping[0], [0.8, 0.8**3], atol=0.04)


def test_climatology_and_persistence_by_hand():
    data = monthly("1960-01", x=np.tile(np.arange(12), 40) + np.repeat(np.arange(40), 12))
    past = tw.hindcast(
        ["climatology", "persistence"], data, "x", start="2000-01", leads=[3]
    ).forecast.squeeze()
    assert past.values.tolist() == pytest.approx([4 + np.arange(10, 40).mean(), 11 + 39])


def test_linear_is_least_squares(sample):
    ours = tw.hindcast(tw.models.Linear(ridge=0), sample, start="2024-01", leads=[4])
    inputs = tw.Inputs(sample).before(tw.timeline.parse_month("2024-01"))
    preprocessor = tw.fit("linear", inputs, leads=[4]).preprocessor
    x, y = (
        preprocessor.anomalies(inputs),
        preprocessor.outcomes(inputs, inputs.table(["nino34"]).months + 1).ravel(),
    )
    reference = LinearRegression().fit(x.values[np.isfinite(y)], y[np.isfinite(y)]).predict(x.values[-1:])
    assert ours.forecast[0, 0, 0] == pytest.approx(
        preprocessor.restore(np.array([inputs.end]), reference).item()
    )


@pytest.mark.parametrize("model", [*DYNAMIC, "linear", "damped-persistence"])
def test_forecasts_are_on_the_targets_own_base_with_the_trend_put_back(model):
    months = np.arange(480 + 24)
    expected = 3 + months / 120 + np.cos(2 * np.pi * months / 12)
    data = monthly(x=(expected + 0.05 * autoregression(0.3, len(months))[0])[:480])
    past = tw.hindcast(model, data, "x", start="1990-01", window=1).squeeze()
    np.testing.assert_allclose(past.forecast, expected[480:499], atol=0.06)


@pytest.mark.parametrize("model", DYNAMIC)
def test_units_and_a_constant_column_do_not_matter(sample, model):
    data = sample[["nino34", "wwv"]].assign(flat=sample.nino34 * 0 + 0.1)
    metres, huge = (
        tw.hindcast(model, d, start="2024-01").forecast for d in (data, data.assign(wwv=data.wwv * 1e13))
    )
    np.testing.assert_allclose(metres, huge, atol=1e-4)


@pytest.mark.parametrize("model", ["oscillator", "reservoir"])
def test_a_late_predictor_is_estimated_by_the_model(swing, model):
    fitted = tw.fit(model, swing.isel(time=slice(1200)), leads=[5], members=20)
    errors = {"estimated": [], "carried forward": []}
    for end in range(1300, 1800, 10):
        whole = swing.isel(time=slice(end))
        late = whole.assign(wwv=whole.wwv.where(whole.time < whole.time[-6]))
        carried = late.fillna(whole.wwv[-7].item())
        ideal = fitted.predict(tw.Inputs(whole)).mean
        for name, data in zip(errors, (late, carried), strict=True):
            errors[name].append(fitted.predict(tw.Inputs(data)).mean - ideal)
    assert 0 < np.std(errors["estimated"]) < 0.8 * np.std(errors["carried forward"])


def test_gaps_are_bridged_from_the_past_alone():
    values = np.array([[np.nan, 8, np.nan, np.nan, np.nan, 100]]).T
    np.testing.assert_array_equal(
        bridge(values, np.array([0.5]), longest=2)[:, 0], [np.nan, 8, 4, 2, np.nan, 100]
    )


def test_noise_is_seldom_taken_for_a_trend():
    noise = autoregression(0.9 * np.eye(200), 360).T
    assert np.mean(MonthlyClimatology.fit(Table(0, noise)).slope != 0) < 0.15


@pytest.mark.parametrize("model", DYNAMIC)
def test_an_extreme_start_does_not_blow_up(sample, model):
    extreme = sample.copy(deep=True)
    extreme["nino34"][-3:], extreme["wwv"][-3:] = 6, 40
    assert np.abs(tw.hindcast(model, extreme, start="2025-01").members).max() < 12


def test_the_blend_learns_to_prefer_the_better_part_and_to_fit_its_errors(swing):
    blend = tw.models.Blend((tw.models.Persistence(), tw.models.Oscillator()), caution=1)
    fitted = tw.fit(blend, swing, leads=[9], window=1)
    assert fitted.weights[0, 0, 1] > 0.7 > 0.2 > fitted.weights[0, 0, 0]
    assert fitted.inflation.item() < 0.9  # persistence's wide spread is not needed


def test_the_blend_matches_xro_on_the_sample(sample):
    """Against XRO's means over leads 0–18, which benchmarks/skill.py measures."""
    past = tw.hindcast("blend", sample, start="2002-01")
    skill = tw.verify(past, sample, resamples=0).sel(model="blend").mean("lead")
    assert skill.correlation >= 0.559
    assert skill.rmse <= 0.658
    assert 0.72 <= skill.coverage_80 <= 0.88


@pytest.mark.parametrize(("size", "runs"), [(1, 1), (70, 65), (130, 200)])
def test_the_kernel_follows_the_equations(size, runs):
    random = np.random.default_rng(size)
    settings = {"density": 0.2, "spectral_radius": 0.8, "input_scale": 2.0, "leak": 0.6, "bias_scale": 0.5}
    network = EchoState.draw(random, 3, size=size, **settings)
    inputs = random.normal(size=(400, 3)) * np.geomspace(0.01, 10, 400)[:, None]

    def advance(x, u):
        return 0.4 * x + 0.6 * np.tanh(np.hstack([x, u, np.ones_like(u[..., :1])]) @ network.weights.T)

    states = [np.zeros(size)]
    for u in inputs:
        states.append(advance(states[-1], u))
    states, driven = np.array(states[1:]), network.drive(inputs)
    np.testing.assert_allclose(driven[:, :size], states, atol=2e-5)

    trained, reference = (
        network.trained(driven[:-1], inputs[1:, 1:], 50.0),
        Ridge(50.0).fit(states[:-1], inputs[1:, 1:]),
    )
    season, noise = random.normal(size=(5, 1, runs)), random.normal(size=(5, 2, runs))
    paths, x = trained.forecast(driven[-runs:], season, noise), states[-runs:]
    for step in range(5):
        output = reference.predict(x) + noise[step].T
        np.testing.assert_allclose(paths[step].T, output, atol=2e-4)
        x = advance(x, np.hstack([season[step].T, output]))


def test_stacked_networks_run_as_they_do_alone():
    random = np.random.default_rng(0)
    settings = {"size": 70, "density": 0.2, "spectral_radius": 0.8, "input_scale": 1.0, "leak": 0.6}
    networks = [EchoState.draw(random, 3, **settings) for _ in range(3)]
    inputs, season = random.normal(size=(200, 3)), random.normal(size=(4, 1, 5))

    def run(network):
        trained = network.trained(network.drive(inputs, np.arange(199)), inputs[1:, 1:], 1.0)
        with_gap = np.where(np.arange(200)[:, None] == [-1, 194, 196], np.nan, inputs)
        return trained.forecast(trained.drive(with_gap)[..., -5:, :], season)

    np.testing.assert_allclose(run(EchoState.stacked(networks)), [run(each) for each in networks], atol=1e-4)


def test_loading_refuses_other_files_and_saving_other_models(sample, tmp_path):
    np.savez(tmp_path / "pickle.npz", manifest=np.array([print], dtype=object))
    with pytest.raises(tw.InputError, match="not a saved model"):
        tw.load_model(tmp_path / "pickle.npz")
    with pytest.raises(tw.InputError, match="Only built-in"):
        tw.save_model(tw.fit(Ridge(), sample, leads=[0]), tmp_path / "model.npz")
