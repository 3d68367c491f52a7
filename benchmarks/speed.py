"""Time and memory beside the peers, in one run. Python jobs are CPU seconds on one core."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from development import CMIP6, NOAA
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import tradewind as tw
from tradewind.models.echo_state import EchoState

COMMAND = str(Path(sys.executable).with_name("tradewind"))


def cpu(job, repeats=3):
    """The best of a few runs, so that imports and compilation do not count, and the last result."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        result = job()
        times.append(time.process_time() - began)
    return min(times), result


def compared(job, ours, peer, theirs):
    print(f"{job}: {ours:.2f} s; {peer} {theirs:.2f} s; {theirs / ours:.1f} times faster", flush=True)


def command(label, *arguments, **environment):
    # A child inherits its parent's peak memory, so a small go-between starts it.
    timer = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(f'{time.perf_counter() - began:.2f} s,',"
        "resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024, 'MB')"
    )
    line = [sys.executable, "-c", timer, COMMAND, *map(str, arguments)]
    print(
        f"{label}: {subprocess.check_output(line, env=os.environ | environment, text=True).strip()}",
        flush=True,
    )


def commands():
    with tempfile.TemporaryDirectory() as folder:
        sample, out = ["--data", "sample"], ["--out", folder]
        command("--help", "--help")
        command(
            "outlook, sample, first run",
            "outlook",
            *sample,
            *out,
            NUMBA_CACHE_DIR=folder,
            MPLCONFIGDIR=folder,
        )
        command("outlook, sample", "outlook", *sample, *out, NUMBA_CACHE_DIR=folder, MPLCONFIGDIR=folder)
        command("outlook, four provider files", "outlook", *(f"--data={f}" for f in NOAA), *out)
        for model in ("oscillator", "blend"):
            command(f"hindcast, {model}", "hindcast", *sample, "--start", "2002-01", "--model", model, *out)
        table = Path(folder, "daily.csv")
        days = pd.date_range("1900-01-01", "2019-12-31", name="date")
        pd.DataFrame(np.random.default_rng(0).normal(size=(len(days), 20)), days).add_prefix("s").round(
            3
        ).to_csv(table)
        command("data show, 120 years of 20 daily series", "data", "show", table)


def hindcasts():
    sample = tw.read("sample")
    simulation = tw.read(CMIP6).isel(model=1, drop=True)
    for label, data, start in (
        ("sample", sample, "2002-01"),
        ("CMIP6 run", simulation[["nino34", "Hm", "Hw"]], "1940-01"),
    ):
        theirs, _ = cpu(partial(peers.xro_hindcast, data, start), 1)
        for model in ("oscillator", "blend"):
            ours, _ = cpu(partial(tw.hindcast, model, data, start=start))
            compared(f"hindcast, {label} from {start}, {model}", ours, "XRO", theirs)


def reservoirs():
    """391 nodes; 300 years of ten-day steps to train on; 54 steps from each of 7200 starts."""
    random = np.random.default_rng(0)
    step = np.arange(18_060)
    noise = lfilter([1], [1, -1.94, 0.9424], random.normal(size=(len(step), 4)), axis=0)
    inputs = np.column_stack([np.sin(2 * np.pi * (0.5 + step / 3) / 12), 0.25 * noise / noise.std(axis=0)])
    settings = {
        "size": 391,
        "density": 0.1586,
        "spectral_radius": 0.8376,
        "input_scale": 0.7831,
        "leak": 0.5679,
    }
    network = EchoState.draw(random, 5, **settings)
    job = (network, inputs, np.arange(180, 10_800), np.arange(10_800, 18_000), 54, 0.0816)

    def train(network, inputs, rows, starts, steps, ridge):
        states = network.drive(inputs[: starts[-1] + 1])
        trained = network.trained(states[rows], inputs[rows + 1, 1:], ridge)
        seasons = inputs[starts + 1 + np.arange(steps)[:, None], :1].swapaxes(1, 2)
        return partial(trained.forecast, states[starts], seasons)

    training, forecast = cpu(partial(train, *job))
    forecasting, paths = cpu(forecast)
    theirs, their_paths = cpu(partial(peers.reservoirpy_workload, *job), 1)
    compared("reservoir, training and forecasts", training + forecasting, "reservoirpy", theirs)
    print(f"  largest difference in any forecast: {np.abs(paths - their_paths).max():.1e}")
    their_training, their_forecast = cpu(partial(peers.reservoirpy_jax_workload, *job))
    theirs, their_paths = cpu(their_forecast)
    compared(
        "reservoir, training and forecasts", training + forecasting, "its JAX nodes", their_training + theirs
    )
    compared("reservoir, forecasts alone", forecasting, "its JAX nodes, compiled", theirs)
    print(f"  largest difference in any forecast: {np.abs(paths - their_paths).max():.1e}")


if __name__ == "__main__":
    jobs = {"commands": commands, "hindcasts": hindcasts, "reservoirs": reservoirs}
    for name in sys.argv[1:] or jobs:
        if name == "commands":
            commands()
            continue
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        with threadpool_limits(1):
            jobs[name]()
        os.sched_setaffinity(0, cores)
