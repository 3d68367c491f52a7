"""Against a real scheduler and worker processes on the loopback."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from sklearn.linear_model import Ridge
from synthetic import planted

import tradewind as tw
from tradewind.runtime import cluster as cluster_module
from tradewind.runtime import executor
from tradewind.runtime.executor import Executor, in_threads

OWN_MODEL = """
import os, signal
from pathlib import Path
import numpy as np

class Fatal:
    def fit(self, history, task):
        Path({folder!r}, f"{{os.getpid()}}.pid").touch()
        if history.end == 12 * 2010 and Path({folder!r}, "armed").exists():
            Path({folder!r}, "armed").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        np.random.seed(history.end)
        return Fitted(task, np.random.normal())

class Fitted:
    def __init__(self, task, value):
        self.task, self.value = task, value

    def predict(self, history):
        return self.task.forecast(history.end, self.value, spread=1)
"""
JOBS = {
    "folds": lambda: tw.hindcast("blend", "sample", start="2019-01", leads=[0, 6]).members,
    "means": lambda: tw.hindcast(Ridge(50), "sample", start="2019-06", leads=[0, 6]).members,
    "trials": lambda: tw.tune(
        "reservoir",
        {"leak": (0.2, 1.0), "networks": [1]},
        "sample",
        start="1999-01",
        end="2001-12",
        trials=14,
    ).trials.to_xarray(),
    "ensembles": lambda: tw.simulate(2, noise=True, members=3, float64=True).nino3,
    "nudges": lambda: tw.cnop(start="0002-01", leads=2).perturbation,
    "starts": lambda: tw.cnop("oscillator", "sample", leads=3, method="cobyla").perturbation,
    "members": lambda: xr.DataArray(
        tw.fit(tw.models.Cnn(members=2, epochs=1), planted(20), "dmi", leads=[1]).weights
    ),
}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        **options,
    ) as running:
        yield running


def tasks_done(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.mark.parametrize("job", JOBS)
def test_results_equal_the_serial_ones(cluster, job, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TRADEWIND_CORES", "1")
        serial = JOBS[job]()
    with Client(cluster) as client:
        before = tasks_done(client)
        xr.testing.assert_equal(JOBS[job](), serial)
        assert tasks_done(client) > before + 1


def test_a_worker_killed_midway_costs_nothing(cluster, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fatal.py").write_text(OWN_MODEL.format(folder=str(tmp_path)))
    arguments = ["hindcast", "--data", "sample", "--start", "2002-01", "--model", "fatal:Fatal"]
    Path("armed").touch()
    assert command(*arguments, "--scheduler", cluster.scheduler_address, "--out", "spread").status == 0
    assert not Path("armed").exists()
    workers = {int(path.stem) for path in tmp_path.glob("*.pid")}
    assert len(workers) > 1
    assert os.getpid() not in workers
    assert command(*arguments, "--out", "alone").status == 0
    xr.testing.assert_equal(*(xr.load_dataset(f"{name}/hindcast.nc") for name in ("spread", "alone")))


@dataclass(frozen=True)
class Logged:
    """A part that notes each of its fits in a folder."""

    folder: Path

    def fit(self, history, task):
        with (self.folder / str(os.getpid())).open("a") as log:
            print(history.end, file=log)
        return tw.models.Persistence().fit(history, task)


def test_the_workers_share_the_forecasts_of_a_blends_parts(cluster, sample, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    with Client(cluster):
        tw.hindcast(tw.models.Blend((Logged(logs), "linear")), sample, start="2010-01", leads=[3])
    fits = [end for log in logs.iterdir() for end in log.read_text().split()]
    assert len(set(fits)) == 37  # from 1989, the first year with a record to train on
    assert len(fits) < 45  # an idle worker may take over a fold, and train its parts again
    assert not (logs / str(os.getpid())).exists()


def test_a_workers_error_reaches_the_user(cluster, sample):
    with Client(cluster), pytest.raises(tw.InputError, match="too short"):
        tw.hindcast("linear", sample, start="1985-01")


def test_a_model_that_cannot_be_sent_says_so(cluster, sample):
    @dataclass
    class Locked:
        lock: object

        def fit(self, history, task):
            return tw.models.Linear().fit(history, task)

    with Client(cluster), pytest.raises(tw.InputError, match="cannot be sent"):
        tw.hindcast(Locked(threading.Lock()), sample, start="2020-01")


def test_a_scheduler_that_does_not_answer(command, server, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT", 0.3)
    server.stop()
    done = command(
        "simulate", "--years", 1, "--out", "run.nc", "--scheduler", server.url.replace("http", "tcp")
    )
    assert (done.status, "No Dask scheduler answers" in done.err) == (2, True)


def test_work_declared_slow_runs_in_local_processes_with_one_thread_each(monkeypatch):
    monkeypatch.setattr(executor, "cores", lambda: 2)

    def work(number):
        from threadpoolctl import threadpool_info

        inner = set(in_threads(lambda _: threading.get_ident(), range(4)))
        is_alone = inner == {threading.get_ident()} and {
            pool["num_threads"] for pool in threadpool_info()
        } == {1}
        return number**2, os.getpid(), is_alone

    squares, processes, are_alone = np.transpose(Executor(work, releases_gil=False, seconds=5).map(range(8)))
    assert squares.tolist() == [number**2 for number in range(8)]
    assert os.getpid() not in processes
    assert are_alone.all()
    assert Executor(lambda _: os.getpid(), releases_gil=False, seconds=0.1).map(range(8)) == [os.getpid()] * 8


def test_work_that_cannot_be_sent_stays_here_and_says_so(monkeypatch):
    monkeypatch.setattr(executor, "cores", lambda: 2)
    lock = threading.Lock()
    with pytest.warns(UserWarning, match="Running on one core.*locks"):
        found = Executor(lambda number: number + lock.locked(), releases_gil=False, seconds=5).map(range(5))
    assert found == [*range(5)]
