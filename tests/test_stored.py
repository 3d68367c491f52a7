"""Files of every stored format, which all later releases must open. Never rewrite one: add another."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from synthetic import dynamical_forecasts, planted

import tradewind as tw
from tradewind.runtime import archive

STORED = Path(__file__).with_name("stored")
MEANS = {
    f"{path.parent.name}/{name}": mean
    for path in sorted(STORED.glob("models-*/means.json"))
    for name, mean in json.loads(path.read_text()).items()
}


def record(sample):
    maps = planted(46, first=1979).assign_coords(lon=lambda data: data.lon + 100)
    return tw.Inputs(maps.assign(sample[["nino34", "wwv"]]))


@pytest.mark.parametrize("name", MEANS)
def test_a_model_predicts_as_it_did(sample, name):
    forecast = tw.load_model(STORED / f"{name}.npz").predict(record(sample))
    np.testing.assert_allclose(forecast.mean.ravel(), MEANS[name], atol=2e-3)


@pytest.mark.parametrize(
    ("name", "anomaly", "below"), [("network", -2.28528, 77.026), ("paper", -1.91614, 61.597)]
)
def test_a_teleconnection_predicts_as_it_did(name, anomaly, below):
    forecast = tw.predict(STORED / f"teleconnection-3-{name}.npz", planted(82).u_map)
    assert forecast.anomaly.mean().item() == pytest.approx(anomaly, abs=1e-4)
    assert forecast.probability.sel(category="below").mean().item() == pytest.approx(below, abs=1e-2)


def test_a_teleconnection_from_a_dynamical_model_predicts_as_it_did():
    forecast = tw.predict(STORED / "teleconnection-4.npz", planted(32).u_map.assign_attrs(units="K"))
    found = [forecast.total.mean(), forecast["quantile"].sel(level=90).mean(), forecast.target_probability[0]]
    np.testing.assert_allclose([each.item() for each in found], [0.0215, 1.9596, 33.2324], atol=1e-3)


def test_a_model_with_guidance_predicts_as_it_did(sample):
    guidance = dynamical_forecasts(sample.nino34)
    forecast = tw.predict(STORED / "guided-3.npz", sample.sel(time=slice("2023-04")), guidance=guidance)
    np.testing.assert_allclose(forecast.forecast.values.ravel(), [0.5878, 1.5667, 0.1231, 0.2517], atol=2e-3)


def test_every_kind_of_model_has_a_stored_file():
    kinds = set()
    for path in STORED.rglob("*.npz"):
        tw.load_model(path)  # which imports the kinds that load late
        with np.load(path) as saved:
            kinds |= set(re.findall(r'"kind": "([\w-]+)"', str(saved["manifest"])))
    assert kinds >= set(archive.KINDS)


def test_an_issued_outlook_can_be_verified(sample):
    skill = tw.verify(STORED / "outlook-1.nc", sample, target="nino34").sel(lead=0)
    came = sample.nino34.sel(time=slice("2015-04", "2015-06")).mean()
    assert skill.bias.sel(model="persistence") == pytest.approx(
        sample.nino34.sel(time="2015-03").item() - came
    )


def test_fitted_noise_drives_a_run():
    assert 0 < abs(tw.simulate(1, noise=STORED / "noise-1.nc").nino3).max() < 5
