import json

import numpy as np
import pytest
import xarray as xr

import tradewind as tw
from tradewind.studies.reservoir import experiments, runs, skill
from tradewind.studies.reservoir.plan import PUBLISHED, SPACE, Plan, Setup

TINY = Plan(None, 0, 10, 50, 60, 69, 70, 4, 2, 2, 1, 20)


@pytest.fixture(scope="module")
def experiment():
    run = tw.simulate(72, drag=0.85, noise=True)
    return skill.Experiment(
        TINY, run[list(runs.SERIES)].isel(member=0).to_dataarray().values.T.astype(float), wind=True
    )


def test_the_screen_drops_a_stuck_spell():
    nino3 = np.tile(np.sin(np.arange(7200) * 2 * np.pi / 144), (3, 1))
    nino3[1, 1800:2520], nino3[2, 1800:2160] = -1, 1  # twenty years, and ten
    assert runs.passes_screen(nino3).tolist() == [True, False, True]


def test_diagnostics_find_a_planted_season():
    random = np.random.default_rng(0)
    yearly = np.roll(np.repeat(random.normal(size=400), 12), 4)  # a new anomaly each May
    series = yearly * (1 + 0.3 * np.cos(2 * np.pi * (np.arange(4800) - 11) / 12))
    assert runs.peak_months(series).argmax(axis=1).tolist() == [11, 11]
    assert set(runs.barrier_months(runs.autocorrelation(series))) == {4}


def test_forecasts_use_nothing_after_their_start(experiment):
    cut = runs.first_step(65)
    changed = skill.Experiment(
        TINY, np.vstack([experiment.values[:cut], -experiment.values[cut:]]), wind=True
    )
    settings = PUBLISHED[Setup("supercritical", True)] | {"size": 60}
    for forecasts in (
        lambda e: e.reservoir(settings, 0, TINY.end).test_forecasts(),
        skill.Experiment.linear_forecasts,
    ):
        before, after = forecasts(experiment), forecasts(changed)
        np.testing.assert_array_equal(before[:60], after[:60])
        assert not np.allclose(before[60], after[60])
        assert skill.correlation(before, experiment.truth())[0] > 0.97


def test_a_nudged_reservoir_equals_one_driven_by_nudged_data(experiment):
    trained = experiment.reservoir(PUBLISHED[Setup("supercritical", True)] | {"size": 60}, 0, TINY.end)
    step, nudge = runs.first_step(65), np.array([[0.05, -1.0, 2.0]])
    inputs = experiment.inputs[trained.first : step + 1].copy()
    inputs[-1, 1:4] += nudge[0] / [2, 50, 50]
    paths = trained.network.forecast(
        trained.network.drive(inputs)[-1:], experiment.inputs[step + 1 : step + 10, :1, None]
    )
    found = skill.ReservoirStart(trained, step).run(nudge, 3)
    np.testing.assert_allclose(found[0], 2 * paths[:, 0, 0].reshape(3, 3).mean(axis=1), atol=1e-5)


def test_the_study_resumes_after_an_interruption_and_writes_its_verdicts(command, tmp_path, monkeypatch):
    monkeypatch.setattr(Plan, "choose", lambda *_: TINY)
    monkeypatch.setitem(SPACE, "size", (30, 60))
    optima = experiments._optima

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(experiments, "_optima", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tw.study("reservoir", tmp_path, search=3)
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("checkpoints/*/*")}
    assert {path.name.split("-")[0] for path in finished} == {"run", "trial", "skill"}

    monkeypatch.setattr(experiments, "_optima", optima)
    assert command("study", "reservoir", "--search", 3, "--out", tmp_path).status == 0
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    claims = json.loads((tmp_path / "claims.json").read_text(encoding="utf-8"))
    assert {tuple(claim) for claim in claims} == {("claim", "published", "measured", "verdict")}
    assert {claim["verdict"] for claim in claims} == {"reproduced", "not reproduced"}
    assert (tmp_path / "index.html").read_text(encoding="utf-8").count("<img") > 40
    results = xr.load_dataset(tmp_path / "results.nc")
    assert (results.growth.diff("cnop_lead") > 0).mean() > 0.9
    assert json.loads(results.settings)["settings"]["subcritical, wind"]["size"] <= 60


def test_the_background_decides_the_drags(tmp_path):
    assert list(Plan.choose(tmp_path, False, 0).drags.values()) == [0.70, 0.85]
    (tmp_path / "zc").mkdir()
    (tmp_path / "zc/background.nc").touch()
    assert list(Plan.choose(tmp_path, False, 0).drags.values()) == [0.77, 0.9]
