"""The Zebiak–Cane model and the CNOP searches: speed, memory, and agreement with the original program."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import jax
import numpy as np
import xarray as xr
from development import DATA
from scipy import signal, stats
from speed import command, cpu

import tradewind as tw
from tradewind.data.history import as_inputs
from tradewind.explain import search
from tradewind.explain.systems import IndexSystem
from tradewind.studies.reservoir import plan, runs, skill
from tradewind.zebiak_cane import Ensemble, Noise, grid
from tradewind.zebiak_cane.perturbation import Starts

LAMONT = DATA / "zc/background.nc"
STARTS = 15


def model_speed():
    cases = [(1, 500, False), (1, 300, True), (32, 100, False), (32, 50, True), (256, 20, False)]
    for members, years, float64 in cases + [(4096, 100, False)] * (jax.default_backend() != "cpu"):
        ensemble = Ensemble(members=members, noise=Noise.substitute(), float64=float64)
        ensemble.advance(10 * grid.STEPS_PER_YEAR)
        began = time.perf_counter()
        seconds, _ = cpu(partial(ensemble.advance, years * grid.STEPS_PER_YEAR), 1)
        wall, per = time.perf_counter() - began, 1000 / (members * years)
        print(
            f"{members} members, float64={float64}: {seconds * per:.3g} CPU s, "
            f"{wall * per:.3g} wall s per 1000 member-years"
        )


def commands():
    with tempfile.TemporaryDirectory() as folder:
        out = ["--out", Path(folder, "run.nc")]
        for options in ("--years 10", "--years 1000", "--years 10000", "--years 1000 --members 32 --noise"):
            command(f"simulate {options}", "simulate", *options.split(), *out)
        for years in (100, 1000):
            command(
                f"simulate --years {years} --field sst", "simulate", "--years", years, "--field", "sst", *out
            )
        for options in ("", "--full-field", "--model reservoir --data sample"):
            command(f"cnop {options}", "cnop", *options.split(), "--out", folder)
        command("study reservoir --quick", "study", "reservoir", "--quick", "--out", folder)


def agreement():
    reference = xr.load_dataset(DATA / "zc/reference_indices.nc")
    run = tw.simulate(1100, drag=reference.drag_factor.values, background=LAMONT, float64=True).nino3
    print(
        "largest Niño3 difference in ten years:",
        np.abs(run.values[:361].T - reference.nino3.values[:, :361]).max(axis=1),
    )
    for member in run.member.values:
        series = run[3600:, member]
        frequency, power = signal.welch(series.values, fs=36, nperseg=3600)
        by_month = series.groupby("time.month").std()
        print(
            f"drag {float(series.drag)}: mean {float(series.mean()):.3f}, std {float(series.std()):.3f}, "
            f"skewness {stats.skew(series.values):.2f}, "
            f"period {1 / max(frequency[power.argmax()], 1e-9):.2f}, "
            f"months {int(by_month.idxmax())}/{int(by_month.idxmin())}"
        )


def systems():
    """Each model at April starts in successive years."""
    ensemble = Ensemble({"drag": 0.85}, noise=Noise.substitute())
    steps = [grid.last_step_before(12 * year + 3) for year in range(320, 320 + STARTS)]
    starts, records, found = Starts(ensemble), [ensemble.now()], {"zebiak-cane": []}
    for step in [*steps, steps[-1] + 72]:
        records.append(ensemble.advance(step - ensemble.step))
        found["zebiak-cane"].append(starts.at(ensemble))
    values = np.hstack([np.concatenate([record[name] for record in records]) for name in runs.SERIES])
    experiment = skill.Experiment(
        plan.Plan(None, 0, training=10, validation=310), values.astype(float), wind=True
    )
    trained = experiment.reservoir(plan.PUBLISHED[plan.Setup("supercritical", True)], 0, 319 + STARTS)
    found["the paper's reservoir"] = [skill.ReservoirStart(trained, step) for step in steps]
    histories = [as_inputs("sample")[0].before(12 * year + 3) for year in range(2005, 2005 + STARTS)]
    for name in ("oscillator", "reservoir"):
        found[f"{name} on the sample"] = [
            IndexSystem.of(tw.fit(name, history), history) for history in histories
        ]
    return found


def timed(job):
    began = time.perf_counter()
    seconds, result = cpu(job, 1)
    return np.array([seconds, time.perf_counter() - began]), result


def searches():
    for name, starts in systems().items():
        ratios, ours, theirs, count = [], 0, 0, 0
        search.batched(starts[0], [9], 0.05), search.unperturbed(starts[0], 9)
        for seed, system in enumerate(starts[:STARTS]):
            fast, (batched,) = timed(partial(search.batched, system, [9], 0.05))
            slow, cobyla = timed(partial(search.cobyla, system, 9, 0.05, seed))
            ratios.append(batched.growth / cobyla.growth)
            ours, theirs, count = ours + fast / STARTS, theirs + slow / STARTS, count + cobyla.runs / STARTS
        print(
            f"{name}: CPU and wall {ours.round(4)} s; COBYLA {theirs.round(2)} s in {count:.0f} runs; "
            f"{(theirs / ours).round(1)} times faster; "
            f"growth ratio {np.median(ratios):.4f} ({min(ratios):.4f} to {max(ratios):.4f})",
            flush=True,
        )


if __name__ == "__main__":
    for job in sys.argv[1:] or ["model_speed", "commands", "searches"] + ["agreement"] * LAMONT.exists():
        globals()[job]()
