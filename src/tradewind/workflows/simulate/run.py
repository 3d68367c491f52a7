"""Runs the Zebiak–Cane model, from rest or from an earlier run, free or forced by winds."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind import timeline
from tradewind.data import destinations
from tradewind.data.sources import Origin, flat
from tradewind.errors import InputError
from tradewind.runtime import atomic
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.checksums import checksum, source_checksum
from tradewind.runtime.progress import Progress
from tradewind.workflows.simulate.run_file import (
    EarlierRun,
    RunRecord,
    fields_of,
    first_step,
    open_run,
    was_forced,
    write_run,
)
from tradewind.workflows.simulate.winds import read_winds
from tradewind.zebiak_cane import FIELDS, Ensemble, Noise, branching, grid
from tradewind.zebiak_cane import restart as restarts
from tradewind.zebiak_cane.forcing import Forcing
from tradewind.zebiak_cane.settings import check_names

MAX_YEARS = 100_000
MAX_BYTES_IN_MEMORY = 2**32


def simulate(
    years: float | None = None,
    *,
    out: str | Path | None = None,
    members: int | None = None,
    noise: bool | Noise | str | Path | None = None,
    background: str | Path | xr.Dataset | None = None,
    float64: bool | None = None,
    seed: int | None = None,
    fields: Sequence[str] = (),
    share_noise: bool = False,
    winds: Origin | Sequence[Origin] | None = None,
    add_winds: bool = False,
    restart: str | Path | None = None,
    join: bool = False,
    parent: int | None = None,
    nudge: Mapping[str, ArrayLike] | None = None,
    random_nudge: float | None = None,
    keep_noise: bool = False,
    decode_times: bool = True,
    progress: Progress | None = None,
    **settings: ArrayLike,
) -> xr.Dataset:
    """Run the Zebiak–Cane model of El Niño, and record every ten-day step.

    Parameters
    ----------
    years
        The length of the run, in years of 360 days. Without it, a forced run lasts until its winds end.
    out
        A netCDF file, to which the run is written as it goes. It can be continued from that file.
    members
        The members for each combination of settings; one if not given. At a restart, each earlier member
        branches into so many, with new noise.
    noise
        True for the calibrated `zebiak_cane.Noise.substitute`, or noise from `fit_noise`, or its file.
        Without noise, the run starts from the standard westerly kick. At a restart, False turns it off.
    background
        The annual cycle, as a netCDF file or a dataset, in place of the shipped one.
    float64
        Whether to compute in double precision.
    seed
        The seed of the noise and of random nudges. At a restart, another seed gives new noise.
    fields
        The names of any `zebiak_cane.FIELDS` to record, such as ``"sst"`` or ``"thermocline"``.
    share_noise
        Whether every combination of settings gets the same noise, member for member. The combinations that
        branch from one member of a restart always do.
    winds
        Fields of wind in m/s, or of stress in N m-2 or dyn cm-2, as one source or several. They drive the
        ocean in place of the model's own winds. They may be monthly or finer, or one steady map with no
        dates. Totals lose their annual cycle. A new run starts from rest at their first date, with no kick.
    add_winds
        Whether to add the ``winds`` to the model's own, which keeps it coupled.
    restart
        The file of an earlier run to continue or to branch from. Its background and precision are kept, and
        so are its settings, noise and seed unless new ones are given. Its winds must be given again.
    join
        Whether the result begins with the steps of the ``restart``, and records the same fields.
    parent
        The one member of the ``restart`` to go on from. Without it, all do.
    nudge
        Changes to the state of the ``restart``, in the boxes that `cnop` perturbs: ``nino3`` in K, and
        ``h_east`` and ``h_west`` in m. Each is a number or a list, and is swept like a setting.
    random_nudge
        The standard deviation in K of random changes to each cell's SST at the restart, which differ between
        the ``members``.
    keep_noise
        Whether the ``members`` go on with their parent's noise, and so differ only by their random nudges.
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
        ``stuck(member)`` is 1 or −1 for a member that stayed warm or cold for 15 years or more. Swept
        settings, nudges such as ``nudge_nino3``, and each branch's ``parent`` are coordinates of ``member``.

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
    if years is not None and not 1 <= years * grid.STEPS_PER_YEAR <= MAX_YEARS * grid.STEPS_PER_YEAR:
        raise InputError(f"A run lasts from one step to {MAX_YEARS:,} years, not {years:g}.")
    destinations.check_file(
        out, flat([restart, background, winds, None if isinstance(noise, Noise) else noise])
    )
    if not isinstance(restart, str | Path | None):
        raise InputError("A restart needs the file of a run. Write that run with out=.")
    check_names(settings)
    if add_winds and winds is None:
        raise InputError("add_winds needs winds to add. Give them too.")
    fields = [fields] if isinstance(fields, str) else list(fields)
    record = RunRecord(restart is None, None, {}, {}, [])
    forcing = None
    if winds is not None:
        forcing, origins = read_winds(winds, add_winds, record.notes)
        record.inputs.update(origins)
        record.options["winds"] = "added" if add_winds else "in place of the model's own"

    count = 1 if members is None else members
    if restart is None:
        restart_options = {"parent": parent is not None, "join": join, "keep_noise": keep_noise}
        restart_options |= {"nudge": bool(nudge), "random_nudge": random_nudge is not None}
        if given := [name for name, is_given in restart_options.items() if is_given]:
            raise InputError(f"{given[0]} applies to an earlier run. Give its file as the restart.")
        ensemble = _from_rest(
            settings, forcing, members=count, noise=_as_noise(noise), background=background,
            float64=bool(float64), seed=seed or 0, share_noise=share_noise,
        )  # fmt: skip
    elif background is not None or float64 is not None:
        raise InputError("A restart keeps its own background and precision. Leave them out.")
    else:
        earlier = open_run(restart)
        if noise is not None:
            earlier = branching.with_noise(earlier, _as_noise(noise))
        ensemble = branching.branched(earlier, settings, nudge or {}, members=count, parent=parent)
        _set_apart(ensemble, earlier, count, seed, random_nudge, keep_noise)
        record.inputs["restart"] = {"source": str(restart), "sha256": source_checksum(Path(restart))}
        record.options.update(restart_step=earlier.step, random_nudge=random_nudge)
        if winds is None and was_forced(Path(restart)):
            record.notes.append(f"{restart} was forced by winds. This run goes on without them.")
        if join:
            parents = np.arange(len(earlier)) if parent is None else np.array([parent])
            copied = np.repeat(parents, len(ensemble) // len(parents))
            record = record._replace(earlier=EarlierRun(Path(restart), copied))
            fields = _joined_fields(Path(restart), fields)
    ensemble.forcing = forcing
    steps = _steps(years, ensemble)
    return _run(ensemble, steps, fields, record, out, decode_times, progress)


def _as_noise(noise: bool | Noise | str | Path | xr.Dataset | None) -> Noise | None:
    if noise is None or isinstance(noise, bool):
        return Noise.substitute() if noise else None
    return noise if isinstance(noise, Noise) else Noise.load(noise)


def _from_rest(settings: Mapping[str, Any], forcing: Forcing | None, **options: Any) -> Ensemble:
    """A new ensemble. A forced one has no kick, and stands just before the winds begin."""
    if forcing is None:
        return Ensemble(settings, **options)
    ensemble = Ensemble({"kick": 0, **settings}, **options)
    if forcing.span is not None:
        ensemble.step = max(forcing.span[0] - 1, 0)
    if ensemble.step and ensemble.settings.kick.any():
        raise InputError("The kick comes in January of the year 1, before these winds begin. Leave it out.")
    return ensemble


def _set_apart(
    branch: Ensemble,
    earlier: Ensemble,
    members: int,
    seed: int | None,
    random_nudge: float | None,
    keep_noise: bool,
) -> None:
    """Make the ``members`` of each combination differ, by new noise or by random nudges."""
    has_new_noise = branch.noise is not None and not keep_noise
    if members > 1 and not has_new_noise and random_nudge is None:
        raise InputError(
            f"The {members} members would all be the same. Give them new noise or a random_nudge."
        )
    seed = earlier.seed if seed is None else seed
    if not keep_noise:
        branching.renew_noise(branch, earlier, members, seed)
    if random_nudge is not None:
        branching.nudge_at_random(branch, random_nudge, members, seed)


def _joined_fields(restart: Path, fields: list[str]) -> list[str]:
    recorded = fields_of(restart)
    if absent := [name for name in fields if name in FIELDS and name not in recorded]:
        raise InputError(
            f"{restart} did not record {absent[0]}, so it cannot be joined. Leave out one of them."
        )
    return fields or recorded


def _steps(years: float | None, ensemble: Ensemble) -> int:
    """The length of the run. Winds that stand in for the model's own must cover all of it."""
    forcing = ensemble.forcing
    if forcing is None or forcing.span is None:
        if years is None:
            raise InputError("Give the length of the run in years. Only winds with dates can set it.")
        return round(years * grid.STEPS_PER_YEAR)
    (begin, end), first = forcing.span, ensemble.step + 1
    last = end if years is None else ensemble.step + round(years * grid.STEPS_PER_YEAR)
    overlaps, covers = max(begin, first) <= min(end, last), begin <= first <= last <= end
    if not (overlaps if forcing.is_added else covers):
        months = [timeline.iso(grid.calendar_month(step)) for step in (begin, end, first, max(first, last))]
        raise InputError(
            f"The winds cover {months[0]} to {months[1]}, but the run would be from {months[2]} to "
            f"{months[3]}. Give winds with the run's dates, or another length."
        )
    return last - ensemble.step


def _run(
    ensemble: Ensemble,
    steps: int,
    fields: list[str],
    record: RunRecord,
    out: str | Path | None,
    decode_times: bool,
    progress: Progress | None,
) -> xr.Dataset:
    if out is not None:
        state = ensemble.state, ensemble.amplitudes, ensemble.step
        start = state, ensemble.settings, ensemble.noise, ensemble.seed, ensemble.streams, ensemble.forcing
        output = steps, fields, record.earlier, Path(out).resolve()
        checkpoints = Checkpoints.of(start, checksum(ensemble.background), output)
        with atomic.replacing(Path(out), keep_if_interrupted=checkpoints.folder is not None) as path:
            write_run(ensemble, steps, fields, record, path, progress, checkpoints)
            restarts.save(ensemble, path)
        return xr.open_dataset(out, engine="netcdf4", decode_times=decode_times)
    rows = ensemble.step + steps - first_step(ensemble, record)
    if rows * sum(values.nbytes for values in ensemble.now(fields).values()) > MAX_BYTES_IN_MEMORY:
        raise InputError(
            f"This run holds more than {MAX_BYTES_IN_MEMORY >> 30} GB. Give it a file with out=."
        )
    with tempfile.TemporaryDirectory() as folder:
        write_run(ensemble, steps, fields, record, Path(folder, "run.nc"), progress, Checkpoints())
        return xr.load_dataset(Path(folder, "run.nc"), engine="netcdf4", decode_times=decode_times)
