"""Each optional library is asked for by one message, before any work."""

import re
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import tradewind as tw
from tradewind.data.guidance import live
from tradewind.extras import EXTRAS

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
SEARCH = """
predictor: {data: absent.nc, season: JJA}
predictand: {data: absent.nc, season: OND}
models: [paper]
search: {trials: 2, space: {epochs: [1, 2]}}
"""
COMMANDS = [
    ("c3s", "outlook --data sample --guidance c3s"),
    ("chirps", "data fetch chirps --box=-1,1,36,38 --mirror {url}"),
    ("cluster", "hindcast --data sample --start 2020-01 --scheduler {url}"),
    ("era5", "precursors entropy --data era5-daily --out entropy.nc"),
    ("grib", "data show sst.grib"),
    (
        "sklearn",
        "hindcast --data sample --start 2020-01 --model blend --model deep-ensemble --set lasso=true",
    ),
    ("sklearn", "hindcast --data sample --start 2020-01 --model with_ridge:Model"),
    ("tune", "study reservoir --search 5 --out study"),
    ("tune", "teleconnect search.yaml"),
    ("zarr", "outlook --data sst.zarr"),
]


@pytest.fixture
def no_extras(monkeypatch):
    for module in {module for modules in EXTRAS.values() for module in modules}:
        monkeypatch.setitem(sys.modules, module, None)


def test_the_extras_are_those_that_are_declared_and_documented():
    declared = {
        extra: list(map(Requirement, lines)) for extra, lines in PROJECT["optional-dependencies"].items()
    }
    assert declared["all"][0].extras == set(EXTRAS) == declared.keys() - {"all", "bench", "dev", "docs"}
    mandatory = {Requirement(line).name for line in PROJECT["dependencies"]}
    manual = (ROOT / "docs/install.md").read_text(encoding="utf-8")
    for extra, packages in EXTRAS.items():
        assert set(packages.values()) <= {each.name for each in declared[extra]} - mandatory
        assert re.search(rf"^\|[^|]*`{extra}`", manual, re.MULTILINE)


@pytest.mark.parametrize(("extra", "line"), COMMANDS)
def test_a_command_names_the_extra_that_it_lacks(
    extra, line, no_extras, command, server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CDSAPI_URL", server.url)
    monkeypatch.setattr(sys, "path", list(sys.path))  # --model module:Class adds the current folder
    Path("with_ridge.py").write_text("import sklearn")
    Path("sst.zarr").mkdir()
    Path("sst.zarr/zarr.json").write_text("{}")
    Path("sst.grib").write_bytes(b"GRIB\0\0\0\2")
    Path("search.yaml").write_text(SEARCH)
    result = command(*line.format(url=server.url).split())
    assert (result.status, result.out, result.err.count("\n"), server.requests) == (2, "", 1, [])
    assert f"tradewind[{extra}]" in result.err
    assert f"-m pip install {' '.join(EXTRAS[extra].values())}`" in result.err


def test_in_python_it_is_both_an_input_error_and_an_import_error(no_extras):
    with pytest.raises(ImportError, match=r"tradewind\[climpred\]"):
        tw.to_climpred("absent.nc", "sample")
    with pytest.raises(tw.InputError, match=r"tradewind\[tune\]"):
        tw.Tuned("linear", {"ridge": (0.1, 1.0)})


def test_a_live_outlook_goes_on_without_c3s(no_extras, monkeypatch):
    monkeypatch.setenv("CDSAPI_KEY", "any")
    notes = []
    assert live.default_sources("mirror", notes) == ["nmme", "c3s"]
    assert live.default_sources(None, notes) == ["nmme"]
    assert ["tradewind[c3s]" in note for note in notes] == [True]
