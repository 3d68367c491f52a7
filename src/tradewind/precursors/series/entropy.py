"""The System Sample Entropy through time, and the choice of its settings."""

from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind import timeline
from tradewind.data import cf
from tradewind.data.provenance import provenance
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.precursors.series import nodes, sample_entropy
from tradewind.precursors.series.job import TEMPERATURES, Job, Sources
from tradewind.precursors.series.nodes import GLOBE, Layout, Region
from tradewind.precursors.series.record import DEVIATION_SPIN_UP, Record, phase_shifted
from tradewind.precursors.series.sample_entropy import Pieces
from tradewind.prepare import Box, regions
from tradewind.prepare.ocean_indices import SST_BOXES
from tradewind.prepare.series import Years
from tradewind.runtime import atomic
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import Floats

NINO34 = SST_BOXES["nino34"]
# What a year-ahead outlook chooses among. The paper's own setting comes first.
SHAPES, GAMMAS = ((30, 30), (60, 15), (60, 30), (30, 15)), (8, 6, 7, 9, 10, 11, 12)


def entropy(
    data: Sources,
    *,
    variable: str | None = None,
    box: Region = NINO34,
    spacing: float = 5.0,
    points: ArrayLike | None = None,
    own_nodes: bool = False,
    anomalies: bool = False,
    m: int = 30,
    p: int = 30,
    gamma: float = 8.0,
    length: int | None = None,
    surrogate: bool = False,
    seed: int = 0,
    years: Years | None = None,
    out: str | Path | None = None,
    extend: bool = False,
    mirror: str | Path | None = None,
) -> xr.Dataset:
    """The System Sample Entropy of the year up to each month's end. December's is the papers' yearly value.

    Pieces of ``m`` days match within ``gamma`` standard deviations, and the entropy says how seldom they
    still do ``p`` days on. They cover the first ``length`` days of the year: by default, as many as fit.
    ``anomalies`` says that the values are standardised anomalies already. The rest is as in `links`.
    """
    if not gamma > 0:
        raise InputError(f"gamma is {gamma}, but must be positive.")
    layout = _layout(Box.of(box), spacing, points, own_nodes)
    settings = {"precursor": "entropy", **layout.described(), "anomalies": anomalies, "m": m, "p": p}
    settings |= {"gamma": gamma, "length": length, "surrogate": surrogate, "seed": seed}
    job = Job(settings, out, extend, years, mirror)
    record = job.record(layout, job.open(data, variable, TEMPERATURES))
    pieces = Pieces.of(record, m, p, length)
    ends = job.wanted(record, _month_ends(record, anomalies))
    turns = np.random.default_rng(seed).random((record.steps(365), len(record.names)))

    def of(year: Floats) -> float:
        return sample_entropy.entropies(year, pieces, [gamma])[-1, 0] if year.shape[1] > 1 else np.nan

    windows = _years_to(record, ends, anomalies)
    found = {"entropy": np.array([of(year) for year, _ in windows])}
    if surrogate:
        found["uncoupled_entropy"] = np.array(
            [of(phase_shifted(year, turns[:, kept])) for year, kept in windows]
        )
    meanings = {
        "entropy": "System Sample Entropy",
        "uncoupled_entropy": "that of surrogate nodes without coupling",
    }
    return job.finish(_end_of_month(record, ends), found, meanings, ", or no long pieces match (raise gamma)")


def entropy_tests(
    data: Sources,
    *,
    variable: str | None = None,
    box: Region = NINO34,
    anomalies: bool = False,
    m: int = 30,
    p: int = 30,
    spatial_trials: int = 1000,
    temporal_trials: int = 100,
    seed: int = 0,
    years: Years | None = None,
    out: str | Path | None = None,
    mirror: str | Path | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """How often each ``length`` and ``gamma`` ranks the more disordered of two systems higher.

    The ``spatial`` test sets neighbouring nodes against nodes from anywhere in the field, which should span
    the globe. The ``temporal`` test adds noise to the nodes in ``box``. ``success`` is the share of all
    trials, and ``success_if_valid`` that of trials in which both entropies are positive.
    """
    if not 1 <= min(spatial_trials, temporal_trials) <= max(spatial_trials, temporal_trials) <= 100_000:
        raise InputError("Each test takes from 1 to 100,000 trials.")
    job = Job({"m": m, "p": p, "seed": seed}, out, years=years, mirror=mirror)
    field, gammas = job.open(data, variable, TEMPERATURES), np.arange(1, 20)
    extent = Box(*(float(end(field[axis].values)) for axis in ("lat", "lon") for end in (np.min, np.max)))
    everywhere = Layout(GLOBE, nodes.lattice(extent, 5) if regions.is_regular(field) else None)
    if not extent.width > 300:
        job.notes.append("The data do not span the globe, so the spatial test has little contrast to find.")
    tests = {
        "spatial": (everywhere, sample_entropy.spatial_trial, spatial_trials),
        "temporal": (_layout(Box.of(box)), sample_entropy.temporal_trial, temporal_trials),
    }
    random, counts = np.random.default_rng(seed), []
    for name, (layout, trial, trials) in tests.items():
        record = job.record(layout, field)
        pieces, ends = Pieces.of(record, m, p), _month_ends(record, anomalies)
        windows = [pair for pair in _years_to(record, ends[::-12], anomalies) if pair[1].sum() > 1]
        if not windows:
            raise InputError(
                f"No year has two nodes with enough values for the {name} test. Give fuller data."
            )
        pairs = []
        for drawn in tracked(random.integers(len(windows), size=trials).tolist(), name, progress):
            year, kept = windows[drawn]
            systems = trial(year, record.lat[kept], record.lon[kept], random)
            pairs.append([sample_entropy.entropies(system, pieces, gammas.tolist()) for system in systems])
        orderly, disordered = np.swapaxes(pairs, 0, 1)
        is_valid = (orderly > 0) & (disordered > 0)
        counts.append([is_valid.mean(axis=0), (is_valid & (disordered > orderly)).mean(axis=0)])
    valid, success = np.swapaxes(counts, 0, 1)
    shares = {
        "success": success,
        "success_if_valid": success / np.where(valid > 0, valid, np.nan),
        "valid": valid,
    }
    lengths = record.step * (pieces.short + pieces.added * np.arange(1, pieces.per_node + 1))
    scores = xr.Dataset(
        {name: (("test", "length", "gamma"), values) for name, values in shares.items()},
        {"test": list(tests), "length": lengths, "gamma": gammas},
        provenance(job.settings, job.inputs) | {"notes": "\n".join(dict.fromkeys(job.notes))},
    )
    if out is not None:
        with atomic.replacing(Path(out)) as path:
            if Path(out).suffix.lower() == ".nc":
                cf.write_netcdf(scores, path)
            else:
                write_csv(scores.to_dataframe().reset_index(), path)
    return scores


def entropy_choices(field: xr.DataArray, month: int, seed: int) -> xr.Dataset:
    """``entropy(time, setting)`` and its uncoupled twin, at the end of that month (0–11) each year."""
    record = Job({}).record(_layout(NINO34), field)
    ends = _month_ends(record, False)
    ends = ends[timeline.months_of(record.dates(ends)) % 12 == month]
    turns = np.random.default_rng(seed).random((record.steps(365), len(record.names)))
    found = np.full((2, len(ends), len(SHAPES), len(GAMMAS)), np.nan)
    for number, (year, kept) in enumerate(_years_to(record, ends, False)):
        for kind, system in enumerate((year, phase_shifted(year, turns[:, kept])) if kept.sum() > 1 else ()):
            for shape, (m, p) in enumerate(SHAPES):
                pieces = Pieces.of(record, m, p)
                found[kind, number, shape] = sample_entropy.entropies(system, pieces, GAMMAS)[-1]
    settings = [f"m = {m}, p = {p}, γ = {gamma}" for m, p in SHAPES for gamma in GAMMAS]
    coupled, uncoupled = ((("time", "setting"), part.reshape(len(ends), len(settings))) for part in found)
    return xr.Dataset(
        {"entropy": coupled, "uncoupled_entropy": uncoupled},
        {"time": _end_of_month(record, ends), "setting": settings},
    )


def _layout(box: Box, spacing: float = 5.0, points: ArrayLike | None = None, own: bool = False) -> Layout:
    """Rows stand half a spacing inside the box, as the paper's two do in Niño 3.4."""
    inset = min(spacing, box.north - box.south) / 2
    rows = box._replace(south=box.south + inset, north=box.north - inset)
    return Layout.of(rows, spacing, points, own)._replace(box=box)


def _month_ends(record: Record, anomalies: bool) -> np.ndarray:
    """The last step known by the end of each whole month, once there is a year to measure."""
    first = record.steps(365 * (1 if anomalies else DEVIATION_SPIN_UP))
    record.check_length(first, "the entropy")
    following = record.dates(np.array([-1]), steps_on=1)
    months = timeline.months_of(np.concatenate([record.dates(np.arange(len(record.values))), following]))
    ends = np.flatnonzero(np.diff(months))
    if not len(ends := ends[ends >= first - 1]):
        record.check_length(len(record.values) + record.steps(31), "the entropy at a month's end")
    return ends


def _years_to(record: Record, ends: np.ndarray, anomalies: bool) -> list[tuple[Floats, np.ndarray]]:
    """The year of standardised anomalies up to each end, at the nodes that count; and which those are."""
    departures = record.values if anomalies else record.anomalies(DEVIATION_SPIN_UP, standardise=True)
    year, values = record.steps(365), record.filled(departures)
    return [
        (values[end + 1 - year : end + 1, slice(None) if kept.all() else kept], kept)
        for end, kept in zip(ends, record.counted(departures, ends, year), strict=True)
    ]


def _end_of_month(record: Record, ends: np.ndarray) -> np.ndarray:
    return timeline.last_days(timeline.months_of(record.dates(ends)))
