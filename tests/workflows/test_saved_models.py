"""A saved model forecasts from inputs like those that it learned, and refuses others."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from synthetic import planted

import tradewind as tw
from tradewind.protocol import needs_maps


@pytest.fixture(scope="module")
def pair(sample):
    return sample[["nino34", "wwv"]]


@pytest.fixture(scope="module")
def saved(pair, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "linear.npz"
    tw.fit("linear", pair.sel(time=slice(None, "2005")), out=path)
    return path


# MTL-NET is slow to compile, is saved as the same class as the CNN, and is reloaded by the leak test.
@pytest.mark.parametrize("name", [name for name in tw.models.MODELS if name != "mtl-net"])
def test_every_built_in_model_can_be_saved_and_then_predict(name, sample, tmp_path):
    data, model = sample[["nino34", "wwv"]].sel(time=slice(None, "1992")), tw.models.MODELS[name]
    if needs_maps(model(), ["nino34"]):
        data = planted(14, first=1979).assign_coords(lon=lambda maps: maps.lon + 100).assign(data)
    brief = {key: 1 for key in ("members", "epochs") if hasattr(model, "epochs") and hasattr(model, key)}
    if name == "zebiak-cane":
        brief = {"initialisation": "nudging"}
    fitted = tw.fit(model(**brief), data, leads=[0, 3], out=tmp_path / "model.npz")
    forecast = tw.predict(tmp_path / "model.npz", data).squeeze(["model", "init", "target"])
    np.testing.assert_allclose(forecast.members, fitted.predict(tw.Inputs(data)).members[0, 0], atol=1e-5)
    assert (forecast.members.std("member") > 0).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda wwv: wwv * 1e14, "varies 1e\\+14 times"),
        (lambda wwv: wwv * 1.8, "varies 1.8 times"),
        (lambda wwv: wwv + 130, "its mean is"),
        (lambda wwv: -wwv, "correlate at -1"),
        (lambda wwv: wwv.assign_attrs(units="m3"), "is in m3"),
        (lambda wwv: wwv.assign_attrs(window=3), "3-month means"),
        (lambda wwv: wwv.where(wwv.time.dt.year < 2015), "stops in December 2014"),
        (lambda wwv: wwv.where(wwv.time.dt.year > 2015) * 100, "its values run from"),
        (lambda wwv: wwv.where(wwv.time.dt.year > 2015) / 100, "its values run from"),
        (lambda wwv: wwv.where(wwv.time.dt.year > 2005) * 4, "its values run from"),
    ],
)
def test_inputs_of_another_unit_scale_or_age_are_refused(pair, saved, spoil, message):
    data = pair.assign(wwv=spoil(pair.wwv))
    with pytest.raises(tw.InputError, match=message):
        tw.load_model(saved).predict(tw.Inputs(data))
    with pytest.raises(tw.InputError, match="wwv"):
        tw.predict(saved, data)


@pytest.mark.parametrize("factor", [0.01, -1, 1.8])
def test_a_short_input_is_checked_too(pair, saved, factor):
    short = pair.sel(time=slice("1997-01", "1998-06"))
    assert tw.predict(saved, short).forecast.notnull().all()
    with pytest.raises(tw.InputError, match="over the same months"):
        tw.predict(saved, short.assign(wwv=short.wwv * factor))


def test_a_fresh_process_loads_each_kind_and_imports_jax_only_for_networks(saved):
    stored = Path(__file__).parents[1] / "stored"
    script = (
        "import sys, tradewind\nfor p in sys.argv[1:]: tradewind.load_model(p); print('jax' in sys.modules)"
    )
    paths = [saved, stored / "teleconnection-2.npz", stored / "teleconnection-1.npz"]
    printed = subprocess.check_output([sys.executable, "-c", script, *paths], text=True)
    assert printed.split() == ["False", "False", "True"]


def test_a_model_replaces_only_a_model(pair, tmp_path):
    (tmp_path / "mine.py").write_text("class Model: ...")
    with pytest.raises(tw.InputError, match="not a saved model"):
        tw.fit("linear", pair, out=tmp_path / "mine.py")


def test_revised_recent_and_slightly_late_inputs_are_taken(pair, saved):
    noise = np.random.default_rng(0).normal(size=pair.sizes["time"])
    revised = pair.assign(wwv=pair.wwv + 0.4 * float(pair.wwv.std()) * noise)
    whole = tw.predict(saved, pair).forecast
    assert abs(tw.predict(saved, revised).forecast - whole).max() < 0.5
    np.testing.assert_allclose(tw.predict(saved, pair.sel(time=slice("2020", None))).forecast, whole)
    assert "2 months late" in tw.predict(saved, pair.assign(wwv=pair.wwv[:-2])).notes


def test_a_field_on_another_scale_is_refused(tmp_path):
    data = planted(20)
    tw.fit("ridge", data, "dmi", leads=[0], out=tmp_path / "ridge.npz")
    with pytest.raises(tw.InputError, match=r"zonal wind varies .* times as much"):
        tw.predict(tmp_path / "ridge.npz", data.assign(u_map=100 * data.u_map))
