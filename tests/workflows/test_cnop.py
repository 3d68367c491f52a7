from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import tradewind as tw
from tradewind.explain import full_field, search
from tradewind.zebiak_cane import Ensemble, Noise, grid
from tradewind.zebiak_cane.perturbation import Starts

STORED = Path(__file__).parents[1] / "stored"


class LinearSystem:
    """Its optimum is the leading singular vector."""

    def __init__(self, count):
        self.variables, self.weights = [f"x{k}" for k in range(count)], np.arange(1.0, count + 1)
        self.response = np.random.default_rng(count).normal(size=(count, 9))

    def run(self, perturbations, months):
        return 1 + perturbations @ self.response[:, :months]


class TwoPeaks:
    variables, weights = ("a", "b", "c"), (1, 1, 1)

    def run(self, perturbations, months):
        """A broad peak at +a, and a narrower but higher one at −a."""
        a = perturbations[:, :1] / 0.05
        return np.where(a > 0, a, 1.02 * a**20) * np.ones(months)


@pytest.fixture(scope="module")
def ensemble():
    run = Ensemble({"drag": 0.85}, noise=Noise.substitute(), float64=True)
    run.advance(grid.last_step_before(tw.timeline.parse_month("0021-04")))
    return run


@pytest.mark.parametrize(
    ("count", "method"), [(1, "batched"), (2, "batched"), (3, "batched"), (6, "batched"), (3, "cobyla")]
)
def test_a_linear_system_gives_its_singular_vector(count, method):
    system = LinearSystem(count)
    found = tw.cnop(system, leads=6, method=method).isel(lead=0)
    vectors, values, _ = np.linalg.svd(system.weights[:, None] * system.response[:, :6])
    assert found.growth == pytest.approx(0.05 * values[0], rel=1e-3)
    assert abs(vectors[:, 0] @ (found.perturbation / found.weight).values) == pytest.approx(0.05, rel=5e-3)


def test_a_system_may_label_its_result():
    system = LinearSystem(2)
    assert tw.cnop(system, leads=1).series_units.values.tolist() == ["", ""]
    system.target, system.units = "rain", ("K", "m")
    found = tw.cnop(system, leads=1)
    assert (found.target, found.series_units.values.tolist()) == ("rain", ["K", "m"])


def test_a_second_peak_is_refined_too():
    assert tw.cnop(TwoPeaks(), leads=1).growth.item() == pytest.approx(1.02, abs=0.003)


def test_a_smooth_response_takes_few_runs():
    assert tw.cnop(LinearSystem(3), leads=6).runs.item() <= 65


def test_a_narrow_peak_beside_the_broad_one_is_found():
    class Switched:
        variables, weights = ("a", "b", "c"), (1, 1, 1)

        def run(self, perturbations, months):
            """A switch raises the response by half in a band of b, whose best point is at its edge."""
            a, b, _ = perturbations.T[..., None] / 0.05
            return a * np.where((b > 0.5) & (b < 0.7), 1.5, 1) * np.ones(months)

    assert tw.cnop(Switched(), leads=1).growth.item() == pytest.approx(1.5 * np.sqrt(0.75), rel=0.01)


def test_zebiak_cane_unperturbed_is_the_run_with_its_noise_off(ensemble):
    calm = ensemble.first_member()
    calm.settings = calm.settings._replace(noise_factor=np.zeros(1))
    calm.set_state(calm.state, calm.amplitudes)
    expected = calm.advance(27)["nino3"].reshape(9, 3).mean(axis=1)
    np.testing.assert_allclose(search.unperturbed(Starts(ensemble).at(ensemble), 9), expected, atol=1e-12)


def test_the_gradient_agrees_with_differences(ensemble):
    system = Starts(ensemble).at(ensemble)
    reference = search.unperturbed(system, 2)
    shape = (2, 2, *grid.SHAPE, full_field.STARTING_POINTS)  # as in a search, whose compiled code it shares
    fields, direction = np.random.default_rng(0).normal(size=shape) * [[[[0.01]]], [[[0.5]]]]
    squares = [
        search.distance(system.run_fields(fields + h * direction, 2), reference) ** 2 for h in (-1e-6, 1e-6)
    ]
    slopes = (system.gradient(fields, reference) * direction).sum(axis=(0, 1, 2))
    np.testing.assert_allclose(slopes, (squares[1] - squares[0]) / 2e-6, rtol=1e-5)


def test_the_full_field_beats_the_boxes_in_the_real_model(command, tmp_path, monkeypatch):
    monkeypatch.setattr(full_field, "MOVES", 4)
    run = tmp_path / "run.nc"
    assert (
        command("simulate", "--years", 20, "--drag", 0.85, "--noise", "--float64", "--out", run).status == 0
    )
    options = ["--model", run, "--start", "0021-04", "--lead", 2, "--full-field", "--out", tmp_path]
    assert command("cnop", *options).status == 0
    found = xr.load_dataset(tmp_path / "cnop.nc").isel(lead=0)
    assert np.sqrt(((found.perturbation / found.weight) ** 2).sum()) == pytest.approx(0.05)
    assert found.growth >= found.random_growth.max()
    assert np.sqrt(((found.sst / 2) ** 2 + (found.thermocline / 50) ** 2).sum()) == pytest.approx(0.5)
    assert found.field_growth > 1.2 * found.scaled_box_growth
    assert found.field_growth == pytest.approx(np.linalg.norm(found.field_perturbed - found.unperturbed))
    assert "Map of the thermocline" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_the_default_search_matches_cobyla_on_zebiak_cane(ensemble):
    batched, cobyla = (tw.cnop(ensemble, leads=3, method=method) for method in ("batched", "cobyla"))
    assert batched.growth.item() >= 0.999 * cobyla.growth.item()
    assert batched.attrs["start"] == "0021-04"


@pytest.mark.parametrize("model", ["oscillator", "reservoir"])
def test_models_trained_on_observations(sample, model):
    found = tw.cnop(model, sample, start="1997-04", leads=[1, 9])
    cut = sample.sel(time=slice(None, "1997-03"))
    xr.testing.assert_allclose(found, tw.cnop(model, cut, leads=[1, 9]))
    assert (found.growth >= found.random_growth.max("trial") * 0.9999).all()

    # The same perturbation, made to the data, moves the model's ordinary forecast alike.
    fitted, best = tw.fit(model, cut, leads=range(9), window=1, members=1000), found.sel(lead=9)
    changed = cut.copy(deep=True)
    for name in best.series.values:
        changed[name][-1] += best.perturbation.sel(series=name).item()
    before, after = (fitted.predict(data).mean.ravel() for data in (cut, changed))
    assert before[0] == pytest.approx(best.unperturbed[0].item(), abs=1e-4)
    np.testing.assert_allclose(after - before, best.perturbed - best.unperturbed, atol=0.03)


def test_many_starts_of_a_run_equal_single_ones(ensemble, tmp_path):
    many = tw.cnop(ensemble, start="0021-04", end="0021-12", every=6, leads=2, random=1, out=tmp_path)
    single = tw.cnop(ensemble, start="0021-10", leads=2, random=1)
    xr.testing.assert_equal(many.isel(init=1, drop=True), single)
    assert "over 2 starts from 0021-04 to 0021-10" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_many_starts_share_a_yearly_fit_that_sees_nothing_later(sample):
    starts = ["1998-04", "1997-04", "1997-10"]
    many = tw.cnop("oscillator", sample, start=starts, leads=6)
    assert many.trained_before.dt.strftime("%Y-%m").values.tolist() == ["1997-04", "1997-04", "1998-04"]
    single = tw.cnop("oscillator", sample, start="1998-04", leads=6)
    xr.testing.assert_equal(many.isel(init=2, drop=True), single)
    changed = sample.where(sample.time < np.datetime64("1997-10"), -sample)
    other = tw.cnop("oscillator", changed, start=starts, leads=6)
    xr.testing.assert_equal(other.isel(init=[0, 1]), many.isel(init=[0, 1]))
    assert other.growth[2] != many.growth[2]


def test_a_dynamical_model_is_perturbed_in_the_state_that_it_makes_from_earlier_data(ensemble, sample):
    last_months = []

    class Started(OwnModel):
        def initial_state(self, history):
            last_months.append(tw.timeline.iso(history.months_known("nino34")[-1]))
            return ensemble

    found = tw.cnop(Started(), sample, start=["1997-04", "1998-04"], leads=2, random=1)
    assert last_months == ["1997-03", "1998-03"]
    xr.testing.assert_equal(found.isel(init=1, drop=True), tw.cnop(ensemble, leads=2, random=1))


class OwnModel:
    """Forecasts from the latest month alone, and offers nothing but ``fit`` and ``predict``."""

    def fit(self, history, task):
        self.task = task
        return self

    def predict(self, history):
        latest = history.table(["nino34", "wwv"]).values[-1]
        return self.task.forecast(history.end, self.respond(*latest))

    def respond(self, temperature, depth):
        return 0.8 ** np.array(self.task.leads) * temperature + 0.01 * np.array(self.task.leads) * depth


def test_a_users_model_gives_its_singular_vector_in_few_runs(command, tmp_path):
    options = ["--data", "sample", "--start", "1997-04", "--start", "1999-01", "--lead", 6, "--out", tmp_path]
    assert "Medians over 2 starts" in command("cnop", "--model", f"{__name__}:OwnModel", *options).out
    found = xr.load_dataset(tmp_path / "cnop.nc")
    response = np.array([2 * 0.8 ** np.arange(6), 50 * 0.01 * np.arange(6)])
    np.testing.assert_allclose(found.growth, 0.05 * np.linalg.norm(response, 2), rtol=1e-6)
    assert found.runs.max() < 30
    assert tw.cnop(f"{__name__}:TwoPeaks", leads=1).growth.item() == pytest.approx(1.02, abs=0.003)


def test_a_response_that_is_no_quadratic_gets_the_full_search():
    system = TwoPeaks()
    system.is_run_singly = True
    assert tw.cnop(system, leads=1).growth.item() == pytest.approx(1.02, abs=0.003)


def test_a_model_that_never_repeats_itself_is_refused(sample):
    class Unseeded(OwnModel):
        def respond(self, temperature, _):
            self.calls = getattr(self, "calls", 0) + 1
            return temperature + 0.01 * self.calls

    with pytest.raises(tw.ContractError, match="two different forecasts"):
        tw.cnop(Unseeded(), sample)


def test_the_blends_optimum_moves_its_ordinary_forecast_by_its_growth(sample):
    blend, data = tw.models.Blend(("oscillator", "prior")), sample[["nino34", "wwv"]].isel(time=slice(180))
    best = tw.cnop(blend, data, leads=6, random=10).isel(lead=0)
    changed = data.copy(deep=True)
    for name in best.series.values:
        changed[name][-1] += best.perturbation.sel(series=name).item()
    fitted = tw.fit(blend, data, leads=range(6), window=1)
    moved = fitted.predict(changed).mean - fitted.predict(data).mean
    assert np.linalg.norm(moved) == pytest.approx(best.growth.item())
    assert best.growth >= best.random_growth.max()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "oscillator"}, "needs data"),
        ({"model": LinearSystem(2), "start": ["2000-01", "2001-01"]}, "holds its own start"),
        ({"model": "oscillator", "data": "sample", "start": ["2000-01", "2030-01"]}, "Start by 2025-01"),
        ({"start": "0051-01", "end": "0050-01"}, "no end before the start"),
        ({"end": "0060-01"}, "needs one start"),
        ({"start": "0051-01", "every": 12}, "needs an end"),
        ({"model": "oscillator", "data": "sample", "field_size": 0.5}, "Only zebiak-cane"),
        ({"model": "oscillator", "data": "sample", "start": "2030-01"}, "Start by 2025-01"),
        ({"model": STORED / "run-1.nc", "start": "0001-06"}, "already past"),
        ({"leads": 99}, "1 to 36 months"),
        ({"size": 0}, "above 0"),
        ({"method": "guess"}, "not a method"),
    ],
)
def test_impossible_searches_say_why(options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.cnop(**options)


def test_a_run_that_ends_within_a_month_starts_at_the_next(tmp_path):
    tw.simulate(5, out=tmp_path / "run.nc").close()
    found = tw.cnop(tmp_path / "run.nc", leads=3, random=1)
    assert found.start == "0006-02"
    monthly = tw.read(tw.simulate(6)).nino3.squeeze()
    np.testing.assert_allclose(
        found.unperturbed, monthly[monthly.time >= np.datetime64("0006-02")][:3], atol=0.01
    )
