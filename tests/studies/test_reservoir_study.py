import json
import re
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from verdict_checks import captions

import tradewind as tw
from tradewind.evaluate.scores import correlation
from tradewind.studies.request import StudyRequest
from tradewind.studies.reservoir import noises, perturbations, runs
from tradewind.studies.reservoir.forecasters import ReservoirStart, SyntheticRecord
from tradewind.studies.reservoir.protocol import PUBLISHED_SETTINGS, SEARCH_SPACE, ReservoirProtocol, Setup

TINY = ReservoirProtocol(None, 0, 10, 50, 60, 69, 70, 4, 2, 2, 1, 20, 9)


@pytest.fixture(scope="module")
def record():
    run = tw.simulate(72, drag=0.85, noise=True)
    return SyntheticRecord(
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


def test_forecasts_use_nothing_after_their_start(record):
    cut = runs.first_step(65)
    changed = SyntheticRecord(TINY, np.vstack([record.values[:cut], -record.values[cut:]]), wind=True)
    settings = PUBLISHED_SETTINGS[Setup("supercritical", True)] | {"size": 60}
    for forecasts in (
        lambda each: each.reservoir(settings, 0, TINY.end).test_forecasts(),
        SyntheticRecord.linear_forecasts,
    ):
        before, after = forecasts(record), forecasts(changed)
        np.testing.assert_array_equal(before[:60], after[:60])
        assert not np.allclose(before[60], after[60])
        assert correlation(before, record.observed())[0] > 0.97


def test_a_perturbed_reservoir_equals_one_driven_by_perturbed_data(record):
    trained = record.reservoir(PUBLISHED_SETTINGS[Setup("supercritical", True)] | {"size": 60}, 0, TINY.end)
    step, perturbation = runs.first_step(65), np.array([[0.05, -1.0, 2.0]])
    inputs = record.inputs[trained.first : step + 1].copy()
    inputs[-1, 1:4] += perturbation[0] / [2, 50, 50]
    paths = trained.network.forecast(
        trained.network.drive(inputs)[-1:], record.inputs[step + 1 : step + 10, :1, None]
    )
    found = ReservoirStart(trained, step).run(perturbation, 3)
    np.testing.assert_allclose(found[0], 2 * paths[:, 0, 0].reshape(3, 3).mean(axis=1), atol=1e-5)


def test_the_study_resumes_after_an_interruption_and_writes_its_verdicts(command, tmp_path, monkeypatch):
    monkeypatch.setattr(ReservoirProtocol, "choose", lambda *_: TINY)
    monkeypatch.setitem(SEARCH_SPACE, "size", (30, 60))
    optima = perturbations.optima

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(perturbations, "optima", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tw.study("reservoir", tmp_path, data=tmp_path, search=3)
    # A slow simulation also saves its own state as it goes.
    pieces = [path for path in tmp_path.glob("checkpoints/*/*") if not path.name.startswith("state")]
    finished = {path: path.stat().st_mtime_ns for path in pieces}
    assert {path.name.split("-")[0] for path in finished} == {"scaling", "run", "trial", "skill"}

    monkeypatch.setattr(perturbations, "optima", optima)
    assert command("study", "reservoir", "--data", tmp_path, "--search", 3, "--out", tmp_path).status == 0
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    claims = json.loads((tmp_path / "claims.json").read_text(encoding="utf-8"))
    results = xr.load_dataset(tmp_path / "results.nc")
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    # These need the Lamont background, or a noise that was not calibrated to them.
    unjudged = [claim["claim"].split(":")[0] for claim in claims if claim["verdict"] == "no data"]
    assert unjudged == ["Fig. A2", "Fig. 1", "Fig. 2", "Fig. 3", "Fig. 2", "Fig. 3"]
    for claim in (claim for claim in claims if "main claim" in claim["claim"]):
        assert (
            "persistent" in claim["measured"]
            and "white" in claim["measured"]
            and "substitute" in claim["setup"]
        )
    assert (results.growth >= 0.999 * results.random_growth.max("trial")).mean() > 0.95
    # The survey's first start is the main run's first in March, and it comes close to the optimum.
    surveyed = results.survey_growth.sel(noise="persistent", run=0).isel(survey_start=0)
    reach = (surveyed / results.growth.isel(start=1)).sel(model="zebiak-cane")
    assert reach.mean() > 0.8 and reach.max() < 1.001
    figures = "1 2 3 4 5 6 A1 A2 A3 A4 B1 B2 D1 D2 D3"
    assert " ".join(re.findall(r"<h2>Fig\. (\w+)", page)) == figures
    assert captions(tmp_path)[6:8] == ["No wind, subcritical, drag 0.7", "Wind, supercritical, drag 0.85"]
    assert (results.growth.diff("cnop_lead") > 0).mean() > 0.9
    assert json.loads(results.settings)["settings"]["subcritical, wind"]["size"] <= 60


def test_the_noise_is_fitted_to_the_wind_that_sst_does_not_explain_and_then_scaled(tmp_path):
    random, time = np.random.default_rng(0), xr.date_range("1990", periods=240, freq="MS")
    coords = {"lat": np.arange(-20, 21, 5.0), "lon": np.arange(125, 281, 5.0)}
    east = xr.DataArray(np.ones((9, 1)) * np.exp(-(((coords["lon"] - 240) / 25) ** 2)), coords)
    ocean, bursts = (xr.DataArray(random.normal(size=240), {"time": time}) for _ in range(2))
    sst = ocean * east + 0.01 * random.normal(size=(240, *east.shape))
    stress = 0.1 * ocean * (1 - east) + 0.01 * bursts * east
    assert noises.fitted(StudyRequest(tmp_path)) is None
    sst.rename("sst").assign_attrs(units="K").to_netcdf(tmp_path / "sosstsst.nc")
    stress.rename("sozotaux").assign_attrs(units="N m-2").to_netcdf(tmp_path / "sozotaux.nc")
    noise, sources = noises.fitted(StudyRequest(tmp_path))
    assert sources == ("sozotaux.nc", "sosstsst.nc")
    assert abs(noise.to_dataset()["pattern"].mean(["mode", "lat"]).idxmax() - 240) < 5

    factor = noises.scaling(noise, replace(TINY, scaling_years=30))
    run = tw.simulate(60, drag=0.7, noise=noise, noise_factor=factor, members=4)
    assert run.nino3.std() == pytest.approx(0.24, rel=0.3)


def test_the_background_decides_the_drags(tmp_path):
    assert list(ReservoirProtocol.choose(tmp_path, False, 0).drags.values()) == [0.70, 0.85]
    (tmp_path / "zc").mkdir()
    (tmp_path / "zc/background.nc").touch()
    assert list(ReservoirProtocol.choose(tmp_path, False, 0).drags.values()) == [0.77, 0.9]
