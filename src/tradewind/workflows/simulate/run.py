"""Runs the Zebiak–Cane model, from rest or from an earlier run."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind.data import destinations
from tradewind.errors import InputError
from tradewind.runtime import atomic
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.checksums import checksum
from tradewind.runtime.progress import Progress
from tradewind.workflows.simulate.run_file import open_run, write_run
from tradewind.zebiak_cane import Ensemble, Noise, grid
from tradewind.zebiak_cane.settings import check_names, checked

MAX_YEARS = 100_000
MAX_BYTES_IN_MEMORY = 2**32


def simulate(
    years: float,
    *,
    out: str | Path | None = None,
    members: int | None = None,
    noise: bool | Noise | str | Path | None = None,
    background: str | Path | xr.Dataset | None = None,
    float64: bool | None = None,
    seed: int | None = None,
    fields: Sequence[str] = (),
    restart: str | Path | None = None,
    decode_times: bool = True,
    progress: Progress | None = None,
    **settings: ArrayLike,
) -> xr.Dataset:
    """Run the Zebiak–Cane model, streaming each ten-day step to ``out`` if given.

    ``settings`` are those of `zebiak_cane.Settings`, such as ``drag=0.9``. A list sweeps a setting, with
    ``members`` members (default 1) for each value. ``noise`` is True for the calibrated substitute, or a
    fitted noise or its file; without it the run starts from the standard kick.

    ``restart`` continues an earlier run's file with all of its options, though single settings may change.
    Returns ``nino3(time, member)``, the other indices, the ``fields`` asked for, and ``stuck(member)``.
    For very long runs, ``decode_times=False`` leaves ``time`` as days, and saves building each date.
    """
    if not 1 <= years * grid.STEPS_PER_YEAR <= MAX_YEARS * grid.STEPS_PER_YEAR:
        raise InputError(f"A run lasts from one step to {MAX_YEARS:,} years, not {years:g}.")
    options = {"members": members, "noise": noise, "background": background, "float64": float64, "seed": seed}
    given = [name for name, value in options.items() if value is not None]
    destinations.check_file(out, (restart, background, noise))
    if not isinstance(restart, str | Path | None):
        raise InputError("A restart needs the file of a run. Write that run with out=.")
    check_names(settings)
    if restart is None:
        ensemble = Ensemble(
            settings,
            members=1 if members is None else members,
            noise=as_noise(noise),
            background=background,
            float64=bool(float64),
            seed=seed or 0,
        )
    elif given:
        raise InputError(f"A restart keeps its own {' and '.join(given)}. Leave that out.")
    else:
        ensemble = _continued(Path(restart), settings)
    steps, fields = round(years * grid.STEPS_PER_YEAR), [fields] if isinstance(fields, str) else list(fields)
    if out is not None:
        start = (
            ensemble.state,
            ensemble.amplitudes,
            ensemble.settings,
            ensemble.noise,
            ensemble.step,
            ensemble.seed,
        )
        kept = Checkpoints.of(start, checksum(ensemble.background), steps, fields, Path(out).resolve())
        with atomic.replacing(Path(out), keep_if_interrupted=kept.folder is not None) as path:
            write_run(ensemble, steps, fields, path, progress, kept)
        return xr.open_dataset(out, engine="netcdf4", decode_times=decode_times)
    if steps * sum(values.nbytes for values in ensemble.now(fields).values()) > MAX_BYTES_IN_MEMORY:
        raise InputError(
            f"This run holds more than {MAX_BYTES_IN_MEMORY >> 30} GB. Give it a file with out=."
        )
    with tempfile.TemporaryDirectory() as folder:
        write_run(ensemble, steps, fields, Path(folder, "run.nc"), progress, Checkpoints())
        return xr.load_dataset(Path(folder, "run.nc"), engine="netcdf4", decode_times=decode_times)


def as_noise(noise: bool | Noise | str | Path | xr.Dataset | None) -> Noise | None:
    if noise is None or isinstance(noise, bool):
        return Noise.substitute() if noise else None
    return noise if isinstance(noise, Noise) else Noise.load(noise)


def _continued(path: Path, settings: Mapping[str, Any]) -> Ensemble:
    ensemble = open_run(path)
    if "equivalent_depth" in settings or any(np.size(value) != 1 for value in settings.values()):
        raise InputError("A restart takes one value for a setting, and cannot change equivalent_depth.")
    values = {name: float(np.ravel(value)[0]) for name, value in settings.items()}
    checked(values)
    ensemble.settings = ensemble.settings._replace(
        **{k: np.full(len(ensemble), v) for k, v in values.items()}
    )
    ensemble.place(ensemble.state, ensemble.amplitudes)
    return ensemble
