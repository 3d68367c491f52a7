import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import tradewind as tw
from tradewind.cli.model_options import configured

ROOT = Path(__file__).parents[2]


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tradewind", "--help"], capture_output=True, text=True
    )
    assert "outlook" in run.stdout
    assert not re.search(r"\| +(numpy|xarray|pandas|numba|matplotlib)\b", run.stderr)


def test_hindcast_writes_what_python_gives_and_verify_reads_it(command, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    monkeypatch.setattr(sys, "path", list(sys.path))
    models = ["--model", "oscillator", "--model", "own_model:Analogues"]
    result = command(
        "hindcast", "--data", "sample", "--target", "nino34", "--start", "2015-01", *models, "--out", tmp_path
    )
    assert result.status == 0
    assert "trend over all of 1979–2024" in result.err
    saved, past = (
        xr.load_dataset(tmp_path / "hindcast.nc"),
        tw.hindcast("oscillator", sample, start="2015-01"),
    )
    assert saved.forecast.dims == ("model", "init", "lead")
    xr.testing.assert_allclose(saved.forecast.sel(model=["oscillator"]), past.forecast)

    skill = pd.read_csv(tmp_path / "skill.csv").set_index(["model", "lead"])
    assert list(skill.index.unique("model")) == [
        "oscillator",
        "analogues",
        "linear",
        "persistence",
        "climatology",
    ]
    assert skill.rmse["oscillator"].values == pytest.approx(tw.verify(past, sample).rmse[0].values, rel=1e-4)
    assert (
        command("verify", tmp_path / "hindcast.nc", "--data", "sample", "--out", tmp_path / "again").status
        == 0
    )
    assert (tmp_path / "again/skill.csv").read_text() == (tmp_path / "skill.csv").read_text()


def test_issued_outlooks_are_kept_apart_and_can_be_verified(command, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for month in ("1997-01", "1997-02"):
        assert command("outlook", "--data", "sample", "--as-of", month, "--model", "linear").status == 0
    issued = sorted(tmp_path.glob("outlook-*/forecast.nc"))
    assert command("verify", *issued, "--data", "sample", "--target", "iod").status == 0
    assert set(pd.read_csv("verification/skill.csv")["count"]) == {2}


def test_data_show_and_convert(command, tmp_path):
    assert command("data", "convert", "sample", tmp_path / "sample.nc").status == 0
    assert re.search(
        r"wwv +1979-01 2024-12 .* m +sample.nc", command("data", "show", tmp_path / "sample.nc").out
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["outlook", "--data", "absent.csv"], "absent.csv does not exist"),
        (["outlook", "--data", "sample", "--as-of", "March"], "YYYY-MM"),
        (["data", "fetch", "weather"], "not in the catalogue"),
        (["verify", ROOT / "README.md", "--data", "sample"], "README.md: it has no column named init"),
    ],
)
def test_bad_input_exits_with_two_and_one_message(command, arguments, message):
    result = command(*arguments)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_accented_names_in_an_ascii_locale(sample, tmp_path):
    tw.fit("persistence", sample, out=tmp_path / "modèle.npz")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    line = [sys.executable, "-m", "tradewind", "predict", "modèle.npz", "--data", "sample", "--out", "año.nc"]
    assert subprocess.run(line, cwd=tmp_path, env=ascii_only).returncode == 0
    assert xr.load_dataset(tmp_path / "año.nc").model.item() == "modèle"


def test_the_blends_parts_are_named_on_the_command_line():
    (model,) = configured(["blend"], ["parts=oscillator,linear"], None)
    assert model.parts == (tw.models.Oscillator(), tw.models.Linear())


@pytest.mark.parametrize(
    ("model", "setting", "message"),
    [
        ("oscillator", "members=abc", "it takes int | None"),
        ("oscillator", "colour=red", "no model that was named has that setting"),
        ("longest", "model=none", "give one of its own settings"),
        ("ridge", "channels=1", "does not suit the model"),
        ("mtl-net", "enso_weight=a,b", "it takes a value like (1.0, 4.0)"),
        ("reservoir", "size=1.5", "--set size=1.5 does not suit the model"),
        ("broken:Model", "size=1", "broken"),
    ],
)
def test_a_mistaken_model_or_setting_gives_one_message(
    command, tmp_path, monkeypatch, model, setting, message
):
    monkeypatch.chdir(tmp_path)
    Path("broken.py").write_text("class Model(:")
    result = command("fit", "--data", "sample", "--model", model, "--set", setting, "--out", "m.npz")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
