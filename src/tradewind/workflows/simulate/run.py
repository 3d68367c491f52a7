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
    """Run the Zebiak–Cane model of El Niño, and record every ten-day step.

    Parameters
    ----------
    years
        The length of the run, in years of 360 days.
    out
        A netCDF file, to which the run is written as it goes. It can be continued from that file.
    members
        The members for each combination of settings; one if not given.
    noise
        True for the calibrated `zebiak_cane.Noise.substitute`, or noise from `fit_noise`, or its file.
        Without noise, the run starts from the standard westerly kick.
    background
        The annual cycle, as a netCDF file or a dataset, in place of the shipped one.
    float64
        Whether to compute in double precision.
    seed
        The seed of the noise.
    fields
        The names of any `zebiak_cane.FIELDS` to record, such as ``"sst"`` or ``"thermocline"``.
    restart
        The file of an earlier run to continue. Its members, noise, background, precision and seed are kept,
        but a setting may be given one new value.
    decode_times
        If False, ``time`` is left as days, which is faster for very long runs.
    progress
        A function that takes a sequence and a description and yields the items, to show progress.
    **settings
        Any of `zebiak_cane.Settings`, such as ``drag=0.9``. Each is a number or a list, and every
        combination of the lists is run.

    Returns
    -------
    xarray.Dataset
        Along ``(time, member)``: the SST anomalies ``nino3`` and ``nino34`` in K, the thermocline anomalies
        ``h_west`` and ``h_east`` in m, the zonal wind anomaly ``u_central`` in m/s, and the ``fields``.
        ``stuck(member)`` is 1 or −1 for a member that stayed warm or cold for 15 years or more.

    Raises
    ------
    zebiak_cane.BlowUpError
        If a member becomes unstable.

    References
    ----------
    Zebiak and Cane (1987), Mon. Wea. Rev. 115, 2262–2278.

    Examples
    --------
    >>> import tradewind as tw
    >>> run = tw.simulate(2, drag=[0.8, 1.0])
    >>> dict(run.nino3.sizes)
    {'time': 73, 'member': 2}
    """
    if not 1 <= years * grid.STEPS_PER_YEAR <= MAX_YEARS * grid.STEPS_PER_YEAR:
        raise InputError(f"A run lasts from one step to {MAX_YEARS:,} years, not {years:g}.")
    options: dict[str, Any]
    options = {"members": members, "noise": noise, "background": background, "float64": float64, "seed": seed}
    given = [name for name, value in options.items() if value is not None]
    destinations.check_file(out, (restart, background, noise))
    if not isinstance(restart, str | Path | None):
        raise InputError("A restart needs the file of a run. Write that run with out=.")
    check_names(settings)
    if restart is None:
        options["noise"] = _as_noise(noise)
        ensemble = Ensemble(settings, **{name: options[name] for name in given})
    elif given:
        raise InputError(f"A restart keeps its own {' and '.join(given)}. Leave that out.")
    else:
        ensemble = _continued(Path(restart), settings)
    steps, fields = round(years * grid.STEPS_PER_YEAR), [fields] if isinstance(fields, str) else list(fields)
    if out is not None:
        state = ensemble.state, ensemble.amplitudes, ensemble.step
        start = state, ensemble.settings, ensemble.noise, ensemble.seed
        checkpoints = Checkpoints.of(start, checksum(ensemble.background), steps, fields, Path(out).resolve())
        with atomic.replacing(Path(out), keep_if_interrupted=checkpoints.folder is not None) as path:
            write_run(ensemble, steps, fields, path, progress, checkpoints)
        return xr.open_dataset(out, engine="netcdf4", decode_times=decode_times)
    if steps * sum(values.nbytes for values in ensemble.now(fields).values()) > MAX_BYTES_IN_MEMORY:
        raise InputError(
            f"This run holds more than {MAX_BYTES_IN_MEMORY >> 30} GB. Give it a file with out=."
        )
    with tempfile.TemporaryDirectory() as folder:
        write_run(ensemble, steps, fields, Path(folder, "run.nc"), progress, Checkpoints())
        return xr.load_dataset(Path(folder, "run.nc"), engine="netcdf4", decode_times=decode_times)


def _as_noise(noise: bool | Noise | str | Path | xr.Dataset | None) -> Noise | None:
    if noise is None or isinstance(noise, bool):
        return Noise.substitute() if noise else None
    return noise if isinstance(noise, Noise) else Noise.load(noise)


def _continued(path: Path, settings: Mapping[str, Any]) -> Ensemble:
    ensemble = open_run(path)
    if "equivalent_depth" in settings or any(np.size(value) != 1 for value in settings.values()):
        raise InputError("A restart takes one value for a setting, and cannot change equivalent_depth.")
    values = {name: float(np.ravel(value)[0]) for name, value in settings.items()}
    checked(values)
    by_member = {name: np.full(len(ensemble), value) for name, value in values.items()}
    ensemble.settings = ensemble.settings._replace(**by_member)
    ensemble.set_state(ensemble.state, ensemble.amplitudes)
    return ensemble
