"""The Zebiak–Cane model and the CNOP searches: speed; and, as a script, agreement with the original."""

import time
from functools import partial

import jax
import numpy as np
import xarray as xr
from development import DATA
from scipy import signal, stats
from timing import compared, cpu

import tradewind as tw
from tradewind.data.history import as_inputs
from tradewind.explain import search
from tradewind.explain.systems import IndexSystem
from tradewind.studies.reservoir import forecasters, protocol, runs
from tradewind.zebiak_cane import Ensemble, Noise, grid
from tradewind.zebiak_cane.perturbation import Starts

LAMONT = DATA / "zc/background.nc"
STARTS = 15


def model_speed():
    cases = [(1, 1000, False), (1, 300, True), (32, 200, False), (32, 100, True), (256, 30, False)]
    if jax.default_backend() != "cpu":
        cases.append((4096, 100, False))
    for members, years, float64 in cases:
        simulate = partial(tw.simulate, members=members, noise=True, float64=float64)
        simulate(1)
        seconds, _ = cpu(partial(simulate, years))
        per = 1000 / (members * years)
        size = f"1,000 years, per member of {members}, {'double' if float64 else 'single'} precision"
        compared("Zebiak–Cane, CPU time", size, seconds * per, "", "")


def agreement():
    reference = xr.load_dataset(DATA / "zc/reference_indices.nc")
    nino3 = tw.simulate(1100, drag=reference.drag_factor.values, background=LAMONT, float64=True).nino3
    print(
        "largest Niño3 difference in ten years:",
        np.abs(nino3.values[:361].T - reference.nino3.values[:, :361]).max(axis=1),
    )
    for member in nino3.member.values:
        series = nino3[3600:, member]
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
    steps = [grid.last_step_before(tw.timeline.month_of(year, 4)) for year in range(320, 320 + STARTS)]
    starts, records, found = Starts(ensemble), [ensemble.now()], {"zebiak-cane": []}
    for step in [*steps, steps[-1] + 72]:
        records.append(ensemble.advance(step - ensemble.step))
        found["zebiak-cane"].append(starts.at(ensemble))
    values = np.hstack([np.concatenate([record[name] for record in records]) for name in runs.SERIES])
    experiment = forecasters.SyntheticRecord(
        protocol.ReservoirProtocol(None, 0, training=10, validation=310), values.astype(float), wind=True
    )
    trained = experiment.reservoir(
        protocol.PUBLISHED_SETTINGS[protocol.Setup("supercritical", True)], 0, 319 + STARTS
    )
    found["the paper's reservoir"] = [forecasters.ReservoirStart(trained, step) for step in steps]
    histories = [
        as_inputs("sample")[0].before(tw.timeline.month_of(year, 4)) for year in range(2005, 2005 + STARTS)
    ]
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
        ratios, ours, theirs, counts = [], 0, 0, []
        search.batched(starts[0], [9], 0.05)
        for seed, system in enumerate(starts[:STARTS]):
            fast, (batched,) = timed(partial(search.batched, system, [9], 0.05))
            slow, cobyla = timed(partial(search.cobyla, system, 9, 0.05, seed))
            ratios.append(batched.growth / cobyla.growth)
            ours, theirs = ours + fast / STARTS, theirs + slow / STARTS
            counts.append([batched.runs, cobyla.runs])
        compared("CNOP search, wall time", name, float(ours[1]), "SciPy's COBYLA", float(theirs[1]))
        print(
            f"  {theirs[0] / ours[0]:.1f} times faster in CPU time; "
            f"runs, ours and COBYLA's: {np.mean(counts, axis=0).round()}; "
            f"growth ratio {np.median(ratios):.4f} ({min(ratios):.4f} to {max(ratios):.4f})"
        )


def run():
    model_speed()
    searches()


if __name__ == "__main__":
    agreement()
