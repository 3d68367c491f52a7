"""Killed commands, full disks and shared caches."""

import hashlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from synthetic import cpc_monthly

import tradewind as tw
from tradewind.evaluate import hindcast
from tradewind.runtime import checkpoints, checksums
from tradewind.runtime.checksums import source_checksum
from tradewind.zebiak_cane import Ensemble

# The command, killed without warning at the nth call of one function.
KILLED = """
import os, signal, sys
from tradewind.cli import main
from tradewind.runtime import checkpoints
from {module} import {owner} as owner
checkpoints.SECONDS_BETWEEN_SAVES = 0
original, calls = owner.{method}, []
def fatal(*given):
    calls.append(1)
    if len(calls) == {call}:
        os.kill(os.getpid(), signal.SIGKILL)
    return original(*given)
owner.{method} = fatal
main()
"""
CRAMPED = """
import resource
from tradewind.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))
main()
"""
HINDCAST = ["hindcast", "--data", "sample", "--model", "oscillator", "--start", "2015-01"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)


def killed(arguments, owner, method, call):
    code = KILLED.format(module=owner.__module__, owner=owner.__name__, method=method, call=call)
    assert subprocess.run([sys.executable, "-c", code, *map(str, arguments)]).returncode == -signal.SIGKILL


def counted(monkeypatch, owner, method, fail_at=None):
    original, calls = getattr(owner, method), []

    def counting(*given):
        calls.append(1)
        if len(calls) == fail_at:
            raise KeyboardInterrupt
        return original(*given)

    monkeypatch.setattr(owner, method, counting)
    return calls


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_killed_hindcast_spares_the_earlier_result_and_resumes(command, monkeypatch):
    assert command(*HINDCAST, "--out", "out").status == 0
    earlier, whole = contents("out"), xr.load_dataset("out/hindcast.nc")
    killed([*HINDCAST, "--out", "out"], tw.models.Oscillator, "fit", 8)
    assert contents("out") == earlier
    fits = counted(monkeypatch, tw.models.Oscillator, "fit")
    assert command(*HINDCAST, "--out", "other", "--seed", 1).status == 0
    assert len(fits) == 11
    assert command(*HINDCAST, "--out", "out").status == 0
    assert len(fits) == 11 + 4
    xr.testing.assert_identical(xr.load_dataset("out/hindcast.nc"), whole)
    assert not list(Path("cache/checkpoints").iterdir())


def test_pieces_serve_only_the_same_model_and_data(sample, resuming, monkeypatch):
    def folds_run(model, data=sample, **options):
        with monkeypatch.context() as patch:
            calls = counted(patch, hindcast._FoldForecaster, "__call__")
            tw.hindcast(model, data, **{"start": "2023-01", "leads": [0]} | options)
        return len(calls)

    revised = sample.copy(deep=True)
    revised["tna"][5] += 1e-9
    assert [folds_run("linear"), folds_run("linear"), folds_run("linear", revised)] == [3, 0, 3]
    assert [
        folds_run(tw.models.Linear(2)),
        folds_run("linear", leads=[1]),
        folds_run("linear", scheme="leave-one-out"),
    ] == [3, 3, 3]
    assert [folds_run(Ridge()), folds_run(Ridge()), folds_run(Ridge(2))] == [3, 0, 3]
    own = make_pipeline(FunctionTransformer(squared), Ridge())
    assert [folds_run(own), folds_run(own)] == [3, 3]
    for piece in Path("checkpoints").rglob("*.npz"):
        piece.write_bytes(piece.read_bytes()[:100])
    assert folds_run("linear") == 3


def squared(x):
    return x**2


def test_a_killed_simulation_goes_on_from_where_it_was(command, monkeypatch):
    arguments = ["simulate", "--years", 45, "--noise", "--members", 2, "--field", "sst", "--out"]
    assert command(*arguments, "whole.nc").status == 0
    killed([*arguments, "runs/run.nc"], Ensemble, "advance", 3)
    assert not Path("runs/run.nc").exists()
    advances = counted(monkeypatch, Ensemble, "advance", fail_at=2)
    assert command(*arguments, "runs/run.nc").status == 130
    assert command(*arguments, "runs/run.nc").status == 0
    assert len(advances) == 2 + 2
    assert list(contents("runs")) == ["run.nc"]
    for group in (None, "restart"):
        xr.testing.assert_identical(
            *(xr.load_dataset(path, group=group) for path in ("whole.nc", "runs/run.nc"))
        )


@pytest.mark.parametrize(
    "arguments",
    [
        [*HINDCAST, "--out", "out"],
        ["simulate", "--years", "200", "--out", "out/run.nc"],
        ["fit", "--data", "sample", "--model", "reservoir", "--out", "out/model.npz"],
    ],
    ids=["hindcast", "simulate", "fit"],
)
def test_a_full_disk_gives_one_message_and_loses_nothing(command, arguments):
    assert command(*HINDCAST[:-1], "2024-01", "--out", "out").status == 0
    before = contents("out")
    done = subprocess.run([sys.executable, "-c", CRAMPED, *arguments], capture_output=True, text=True)
    assert (done.returncode, "could not be written" in done.stderr, "Traceback" in done.stderr) == (
        2,
        True,
        False,
    )
    assert contents("out") == before


def test_a_cache_that_cannot_be_written_only_costs_the_checkpoints(command, monkeypatch):
    assert command(*HINDCAST, "--out", "plain").status == 0
    Path("blocked").write_text("a file, where the folder should be")
    monkeypatch.setenv("TRADEWIND_CACHE", "blocked/cache")
    assert command(*HINDCAST, "--out", "out").status == 0
    assert Path("out/skill.csv").read_text() == Path("plain/skill.csv").read_text()


def test_runs_can_share_one_cache(server, sample):
    server.files["/Rnino34.ascii.txt"] = cpc_monthly(sample.nino34.to_series())
    code = KILLED.format(module="tradewind.models", owner="Linear", method="fit", call=0)
    line = [sys.executable, "-c", code, "hindcast", "--data=rnino34", "--target=rnino34", "--start=2010-01"]
    line += ["--mirror", server.url]
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda out: subprocess.run([*line, "--out", out]), "ab"))
    assert [run.returncode for run in runs] == [0, 0]
    np.testing.assert_array_equal(*(xr.load_dataset(f"{out}/hindcast.nc").members for out in "ab"))


def test_scratch_files_of_killed_runs_are_cleared_once_they_are_old(sample):
    old, live = (Path(f".sample.csv.{digit * 32}.part") for digit in "01")
    for path in (old, live):
        path.touch()
    os.utime(old, (0, 0))
    tw.data.write(sample, "sample.csv")
    assert (old.exists(), live.exists()) == (False, True)


def test_only_a_huge_input_has_a_sampled_checksum(monkeypatch):
    content = np.random.default_rng(0).bytes(2**20)
    for name, own in {"a": content, "b": content[:-1] + b"!", "store/a": content, "store/b": b""}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(own)
    assert source_checksum(Path("a")) == hashlib.sha256(content).hexdigest()
    monkeypatch.setattr(checksums, "MAX_CHECKED_BYTES", 2**19)
    found = {source_checksum(Path(name)) for name in ("a", "b", "store")}
    assert [each[:8] for each in found] == ["sampled:"] * 3
