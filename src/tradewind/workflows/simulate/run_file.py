"""Streams a run of the Zebiak–Cane model into CF netCDF."""

import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import netCDF4
import numpy as np
import xarray as xr

from tradewind.data import cf
from tradewind.data.gridded.simulated import RUN_TITLE
from tradewind.data.provenance import check_format, provenance
from tradewind.runtime import checkpoints
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import Floats
from tradewind.zebiak_cane import FIELDS, Ensemble, describe_settings, grid
from tradewind.zebiak_cane import restart as restarts
from tradewind.zebiak_cane.branching import MAX_NUDGES
from tradewind.zebiak_cane.outputs import OUTPUTS

STUCK_BEYOND, STUCK_YEARS = 0.3, 15  # K of annual-mean Niño3, and years in a row
_LABELS = {
    "parent": {"long_name": "the member of the earlier run from which this one was branched"},
    **{
        f"nudge_{name}": {"units": OUTPUTS[name].units, "long_name": f"nudge of {name} at the branch"}
        for name in MAX_NUDGES
    },
}


class EarlierRun(NamedTuple):
    """The file of a run that a new one is joined to, and the member of it that each new member continues."""

    path: Path
    members: np.ndarray


class RunRecord(NamedTuple):
    """What a run's file holds beside its new steps.

    ``options``, ``inputs`` and ``notes`` go into its attributes. A run that ``is_new`` also records the state
    in which it starts, and one with an ``earlier`` run begins with that run's steps.
    """

    is_new: bool
    earlier: EarlierRun | None
    options: dict[str, Any]
    inputs: dict[str, Any]
    notes: list[str]


def fields_of(path: Path) -> list[str]:
    """The fields that a saved run recorded."""
    with netCDF4.Dataset(path) as file:
        return [name for name in FIELDS if name in file.variables]


def was_forced(path: Path) -> bool:
    """Whether a saved run had prescribed winds."""
    with netCDF4.Dataset(path) as file:
        return "winds" in json.loads(getattr(file, "settings", "{}"))


def open_run(path: str | Path) -> Ensemble:
    """The ensemble at the end of a saved run."""
    ensemble = restarts.load(path)
    with netCDF4.Dataset(path) as file:
        check_format(int(file.format_version), Path(path))
    return ensemble


def write_run(
    ensemble: Ensemble,
    steps: int,
    fields: list[str],
    record: RunRecord,
    path: Path,
    progress: Progress | None,
    resume: Checkpoints,
) -> None:
    """Advance the ensemble, writing each piece of output to ``path`` as it comes.

    An interrupted run goes on from the checkpoints in ``resume``.
    """
    first, last = first_step(ensemble, record), ensemble.step + steps
    capacity, initial = ensemble.steps_at_once(fields), ensemble.now(fields)
    spells = _SpellCounter(len(ensemble))
    cf.write_netcdf(_file_header(ensemble, record), path)
    with netCDF4.Dataset(path, "a") as file:
        file.set_fill_off()
        # CF wants members before time, unless time is the record dimension.
        file.createDimension("time", None)
        count = last + 1 - first

        def create(name: str, kind: str, shape: tuple[int, ...], **attrs: Any) -> netCDF4.Variable:
            dims = ("time", "member", "lat", "lon")[: 1 + len(shape)]
            chunks = cf.chunk_sizes((count, *shape), np.dtype(kind).itemsize)
            variable = file.createVariable(name, kind, dims, chunksizes=chunks)
            variable.set_var_chunk_cache(size=4 * cf.CHUNK_BYTES)
            variable.setncatts(cf.described(name, attrs, np.dtype(kind), is_coordinate=not shape))
            return variable

        days = create("time", "f8", (), units="days since 0001-01-01", calendar="360_day")
        step = create("step", "i4", (), long_name="ten-day steps since mid-January of the year 1")
        for name, values in initial.items():
            described = {"units": OUTPUTS[name].units, "long_name": OUTPUTS[name].long_name}
            shape = _swap_layout(values).shape[1:]
            kind = ensemble.dtype.str[1:]
            create(name, kind, shape, **described, coordinates="step", simulated=np.int32(1))

        def append(records: Mapping[str, Floats]) -> None:
            rows = slice(len(step), len(step) + len(records["nino3"]))
            numbers = first + np.arange(rows.start, rows.stop)
            step[rows], days[rows] = numbers, 15 + 10 * numbers
            for name, values in records.items():
                file[name][rows] = _swap_layout(values)
            spells.add(records["nino3"])

        if record.is_new:
            append(initial)
        if record.earlier is not None:
            for records in _earlier_steps(record.earlier, capacity, list(initial)):
                append(records)
        for records in _replayed(ensemble, resume, first, capacity, list(initial)):
            append(records)
        saved_at = time.monotonic()
        for start in tracked(range(ensemble.step, last, capacity), "Simulating", progress):
            append(ensemble.advance(min(capacity, last - start), fields))
            if resume.folder and time.monotonic() - saved_at >= checkpoints.SECONDS_BETWEEN_SAVES:
                file.sync()
                position = {"step": ensemble.step, "rows": str(path.resolve())}
                resume.save(restarts.state_of(ensemble) | position, "state")
                saved_at = time.monotonic()
        warm, cold = spells.longest
        file["warm_spell"][:], file["cold_spell"][:] = warm, cold
        file["stuck"][:] = (np.maximum(warm, cold) >= STUCK_YEARS) * np.sign(warm - cold + 0.5)


def first_step(ensemble: Ensemble, record: RunRecord) -> int:
    """The first step that the run's file will hold."""
    if record.earlier is None:
        return ensemble.step if record.is_new else ensemble.step + 1
    with netCDF4.Dataset(record.earlier.path) as file:
        return int(file["step"][0])


def _earlier_steps(earlier: EarlierRun, capacity: int, names: list[str]) -> Iterator[dict[str, Floats]]:
    """The output of a saved run, piece by piece, as `Ensemble.advance` gave it."""
    low, high = earlier.members.min(), earlier.members.max()
    with netCDF4.Dataset(earlier.path) as file:
        file.set_auto_mask(False)
        for row in range(0, len(file["step"]), capacity):
            pieces = {name: file[name][row : row + capacity, low : high + 1] for name in names}
            yield {name: _swap_layout(piece[:, earlier.members - low]) for name, piece in pieces.items()}


def _replayed(
    ensemble: Ensemble, resume: Checkpoints, first: int, capacity: int, names: list[str]
) -> Iterator[dict[str, Floats]]:
    """The output of an interrupted run, as `Ensemble.advance` gave it. The ensemble moves along with it."""
    if (saved := resume.load("state")) is None:
        return
    partial_file, reached = Path(str(saved["rows"])), int(saved["step"])
    try:
        earlier = netCDF4.Dataset(partial_file)
    except OSError:  # it is gone, or another run is still writing it
        return
    with earlier:
        earlier.set_auto_mask(False)
        for start in range(ensemble.step, reached, capacity):
            ensemble.step = min(start + capacity, reached)
            parts = {name: earlier[name][start + 1 - first : ensemble.step + 1 - first] for name in names}
            yield {name: _swap_layout(values) for name, values in parts.items()}
    restarts.restore(ensemble, saved)
    partial_file.unlink(missing_ok=True)


def _swap_layout(values: Floats) -> Floats:
    """Swap between the model's ``(time, lon, lat, member)`` and the file's ``(time, member, lat, lon)``."""
    return values.transpose(0, *range(values.ndim - 1, 0, -1))


def _file_header(ensemble: Ensemble, record: RunRecord) -> xr.Dataset:
    coords: dict[str, Any] = {"member": np.arange(len(ensemble)), **grid.COORDS}
    coords |= {name: ("member", values, _LABELS[name]) for name, values in ensemble.labels.items()}
    fixed = {}
    for (name, (units, meaning)), values in zip(describe_settings().items(), ensemble.settings, strict=True):
        if name == "drag" or np.ptp(values) > 0:
            coords[name] = ("member", values, {"units": units, "long_name": meaning})
        if np.ptp(values) == 0:
            fixed[name] = float(values[0])
    descriptions = {
        "warm_spell": f"most years in a row with mean Niño3 above {STUCK_BEYOND} K",
        "cold_spell": f"most years in a row with mean Niño3 below −{STUCK_BEYOND} K",
        "stuck": f"1 if stuck warm and −1 if stuck cold, for {STUCK_YEARS} years or more",
    }
    zeros = np.zeros(len(ensemble), "i4")
    reports = {name: ("member", zeros, {"long_name": text}) for name, text in descriptions.items()}
    options = {"noise": ensemble.noise is not None, "precision": ensemble.dtype.name, "seed": ensemble.seed}
    attrs = provenance(fixed | options | record.options, {"background": ensemble.background} | record.inputs)
    attrs["notes"] = "\n".join(record.notes)
    return xr.Dataset(reports, coords, {"title": RUN_TITLE, **attrs})


class _SpellCounter:
    """Counts the ``longest`` runs of warm and of cold years, as ``(warm or cold, member)``."""

    def __init__(self, members: int) -> None:
        self._pending = np.empty((0, members))
        self._current, self.longest = np.zeros((2, 2, members), int)

    def add(self, nino3: Floats) -> None:
        steps = np.concatenate([self._pending, nino3])
        years = len(steps) // grid.STEPS_PER_YEAR
        whole, self._pending = np.split(steps, [years * grid.STEPS_PER_YEAR])
        for mean in whole.reshape(years, grid.STEPS_PER_YEAR, steps.shape[1]).mean(axis=1):
            self._current = (self._current + 1) * np.array([mean > STUCK_BEYOND, mean < -STUCK_BEYOND])
            self.longest = np.maximum(self.longest, self._current)
