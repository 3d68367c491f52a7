"""Streams a run of the Zebiak–Cane model into CF netCDF, with the state at its end."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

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
from tradewind.zebiak_cane import Ensemble, describe_settings, grid
from tradewind.zebiak_cane import restart as restarts
from tradewind.zebiak_cane.outputs import OUTPUTS

STUCK_BEYOND, STUCK_YEARS = 0.3, 15  # K of annual-mean Niño3, and years in a row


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
    path: Path,
    progress: Progress | None,
    kept: Checkpoints,
) -> None:
    first, last = ensemble.step + (ensemble.step > 0), ensemble.step + steps
    room, opening = ensemble.steps_at_once(fields), ensemble.now(fields)
    spells = _Spells(len(ensemble))
    cf.write_netcdf(_skeleton(ensemble), path)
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
        step = create("step", "i4", (), long_name="ten-day steps since the run began")
        for name, values in opening.items():
            described = {"units": OUTPUTS[name].units, "long_name": OUTPUTS[name].long_name}
            shape = _members_last(values).shape[1:]
            create(
                name, ensemble.dtype.str[1:], shape, **described, coordinates="step", simulated=np.int32(1)
            )

        def append(records: Mapping[str, Floats]) -> None:
            numbers = np.arange(ensemble.step - len(records["nino3"]), ensemble.step) + 1
            rows = slice(numbers[0] - first, numbers[-1] + 1 - first)
            step[rows], days[rows] = numbers, 15 + 10 * numbers
            for name, values in records.items():
                file[name][rows] = _members_last(values)
            spells.add(records["nino3"])

        if first == 0:
            append(opening)
        for records in _replayed(ensemble, kept, first, room, list(opening)):
            append(records)
        saved_at = time.monotonic()
        for begun in tracked(range(ensemble.step, last, room), "Simulating", progress):
            append(ensemble.advance(min(room, last - begun), fields))
            if kept.folder and time.monotonic() - saved_at >= checkpoints.SECONDS_BETWEEN_SAVES:
                file.sync()
                place = {"step": ensemble.step, "rows": str(path.resolve())}
                kept.save(restarts.state_of(ensemble) | place, "state")
                saved_at = time.monotonic()
        warm, cold = spells.longest
        file["warm_spell"][:], file["cold_spell"][:] = warm, cold
        file["stuck"][:] = (np.maximum(warm, cold) >= STUCK_YEARS) * np.sign(warm - cold + 0.5)
    restarts.save(ensemble, path)


def _replayed(
    ensemble: Ensemble, kept: Checkpoints, first: int, room: int, names: list[str]
) -> Iterator[dict[str, Floats]]:
    """The output of an interrupted run, as `Ensemble.advance` gave it. The ensemble moves along with it."""
    if (saved := kept.load("state")) is None:
        return
    rows, reached = Path(str(saved["rows"])), int(saved["step"])
    try:
        earlier = netCDF4.Dataset(rows)
    except OSError:  # it is gone, or another run is still writing it
        return
    with earlier:
        earlier.set_auto_mask(False)
        for begun in range(ensemble.step, reached, room):
            ensemble.step = min(begun + room, reached)
            parts = {name: earlier[name][begun + 1 - first : ensemble.step + 1 - first] for name in names}
            yield {name: _members_last(values) for name, values in parts.items()}
    restarts.place(ensemble, saved)
    rows.unlink(missing_ok=True)


def _members_last(values: Floats) -> Floats:
    """Or first again: the file has the axes after time in the other order."""
    return values.transpose(0, *range(values.ndim - 1, 0, -1))


def _skeleton(ensemble: Ensemble) -> xr.Dataset:
    coords: dict[str, Any] = {
        "member": ("member", np.arange(len(ensemble)), {"standard_name": "realization"}),
        **grid.COORDS,
    }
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
    reports = {
        name: ("member", np.zeros(len(ensemble), "i4"), {"long_name": text})
        for name, text in descriptions.items()
    }
    settings = fixed | {
        "noise": ensemble.noise is not None,
        "precision": ensemble.dtype.name,
        "seed": ensemble.seed,
    }
    attrs = provenance(settings, {"background": ensemble.background})
    return xr.Dataset(reports, coords, {"title": RUN_TITLE, **attrs})


class _Spells:
    """The longest runs of warm and of cold years, as ``(warm or cold, member)``."""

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
