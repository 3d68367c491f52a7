"""Finds a model's optimal perturbations from one start, and writes them as a page."""

import operator
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data import cf, destinations
from tradewind.data.history import Data, as_inputs
from tradewind.data.provenance import origins, provenance
from tradewind.data.sources import flat
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.explain import full_field, search
from tradewind.explain.protocols import FieldPerturbable, Labelled, Perturbable
from tradewind.explain.systems import IndexSystem
from tradewind.forecast import Task, check_seed
from tradewind.models.registry import as_model
from tradewind.prepare.selection import check_record
from tradewind.protocol import name_of
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.executor import Executor
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import When
from tradewind.workflows.hindcast import describe, resolve_target

MAX_MONTHS = 36
METHODS = ("batched", "cobyla")


def cnop(
    model: Any = "zebiak-cane",
    data: Data | None = None,
    *,
    start: When | None = None,
    leads: int | Iterable[int] = (3, 6, 9),
    size: float = 0.05,
    method: str = "batched",
    field_size: float | None = None,
    target: str | None = None,
    variables: Sequence[str] | None = None,
    random: int = 50,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Find the conditional nonlinear optimal perturbation: the small change that moves a forecast furthest.

    A perturbation's growth is the root of the summed squared differences between the perturbed and the
    unperturbed monthly target. The model runs without noise.

    Parameters
    ----------
    model
        One of three kinds:

        - ``"zebiak-cane"``, a `zebiak_cane.Ensemble` or the file of a run. Its first member is advanced to
          the last step before ``start``.
        - An oscillator or a reservoir, which is trained on the ``data`` before ``start``.
        - Any object with ``variables``, ``weights`` and ``run(perturbations, months)``. See
          `explain.protocols.Perturbable`.
    data
        The series to train on, as for `read`. Only a trained model takes them.
    start
        The first month forecast. Without it, that is the month after the data or the run end.
    leads
        The numbers of months over which growth is summed. Each has its own optimum.
    size
        The largest perturbation: the root sum of squares of its parts, in units of 2 K and 50 m.
    method
        ``"batched"`` runs many directions at once and refines the best. ``"cobyla"`` uses Powell's method.
    field_size
        If given, Zebiak–Cane also gets an optimum over all its grid cells, of this size.
    target
        The index whose growth is measured, for a trained model. Without it, Niño 3.4.
    variables
        The series to perturb, for a trained model. Without it, the target and the heat content.
    random
        The number of random perturbations to compare the optimum with.
    seed
        The seed of all random numbers.
    out
        A folder in which to write ``index.html`` and ``cnop.nc``.
    progress
        A function that takes a sequence and a description and yields the items, to show progress.

    Returns
    -------
    xarray.Dataset
        ``perturbation(lead, series)`` in each series' units, its ``growth(lead)``, the paths
        ``unperturbed(month)`` and ``perturbed(lead, month)``, and ``random_growth(lead, trial)``. With
        ``field_size``, also the maps ``sst`` in K and ``thermocline`` in m, and their ``field_growth``.

    References
    ----------
    Guardamagna, Wieners and Dijkstra, "Explaining the high skill of reservoir computing methods in El Niño
    prediction".

    Examples
    --------
    >>> import tradewind as tw
    >>> found = tw.cnop("oscillator", "sample", start="1997-04", leads=6)
    >>> found.series.values.tolist()
    ['nino34', 'wwv']
    >>> bool(found.growth.item() > found.random_growth.mean())
    True
    """
    months = sorted(set(map(operator.index, leads if isinstance(leads, Iterable) else [leads])))
    if not months or months[0] < 1 or months[-1] > MAX_MONTHS or not 1 <= random <= 10_000:
        raise InputError(
            f"Leads are 1 to {MAX_MONTHS} months, and the random check takes 1 to 10,000 trials."
        )
    if not all(0 < bound <= 10 for bound in (size, 1 if field_size is None else field_size)):
        raise InputError("A perturbation's size must be above 0 and at most 10.")
    if method.lower() not in METHODS:
        raise InputError(f"{method!r} is not a method. Choose from {', '.join(METHODS)}.")
    check_seed(seed)
    destinations.check_folder(out, ("index.html", "cnop.nc"), flat([model, data]))
    variables = [variables] if isinstance(variables, str) else variables
    first = None if start is None else timeline.parse_month(start)
    system, attrs = _system(model, data, first, target, variables, seed)
    if field_size is not None and not isinstance(system, FieldPerturbable):
        raise InputError("Only zebiak-cane has fields to perturb. Leave the full field out.")

    if method.lower() == "cobyla":
        optima = [search.cobyla(system, lead, size, seed) for lead in tracked(months, "COBYLA", progress)]
    else:
        optima = search.batched(system, months, size)
    result = _as_dataset(system, months, optima)
    result["random_growth"] = (("lead", "trial"), search.random_growth(system, months, size, random, seed))
    if field_size is not None and isinstance(system, FieldPerturbable):
        jobs = [(lead, optimum.point) for lead, optimum in zip(months, optima, strict=True)]
        ascent: Executor = Executor(
            lambda job: full_field.optimise(system, job[0], field_size, job[1], seed)._asdict(),
            releases_gil=True,
        )
        checkpoints = Checkpoints.of(attrs, system.state, jobs, field_size, seed)
        fields = [full_field.FieldOptimum(**o) for o in checkpoints.map(ascent, jobs, "Full field", progress)]
        result = result.assign(_field_variables(fields, months[-1])).assign_coords(system.coords)
    settings = {"size": size, "field_size": field_size, "method": method.lower(), "seed": seed}
    result.attrs = provenance(settings | attrs.pop("settings", {}), attrs.pop("inputs", {})) | attrs
    result.attrs["target"] = system.target if isinstance(system, Labelled) else "target"
    result.attrs |= {"size": size, "method": method.lower(), "field_size": field_size or 0}
    if out is not None:
        from tradewind.report.pages.cnop import cnop_page

        destinations.write_folder(out, cnop_page(result), {"cnop.nc": partial(cf.write_netcdf, result)})
    return result


def _system(
    model: Any,
    data: Data | None,
    start: int | None,
    target: str | None,
    variables: Sequence[str] | None,
    seed: int,
) -> tuple[Perturbable, dict[str, Any]]:
    """The model at its start, and attributes that describe it."""
    if data is not None:
        return _index_system(model, data, start, target or "nino34", variables, seed)
    if target or variables:
        raise InputError(
            "A target and variables can be chosen only for a model trained on data. Give --data."
        )
    if isinstance(model, Perturbable):
        return model, {"model": type(model).__name__, "start": ""}
    return _zebiak_cane(model, start, seed)


def _index_system(
    model: Any, data: Data, start: int | None, target: str, variables: Sequence[str] | None, seed: int
) -> tuple[IndexSystem, dict[str, Any]]:
    if isinstance(model, str) and model.lower() == "zebiak-cane":
        raise InputError("zebiak-cane does not start from data. Choose --model oscillator or reservoir.")
    model, inputs = as_model(model), as_inputs(data, before=start)[0]
    series = resolve_target(inputs, target, Task.window)[1]
    check_record(inputs, series)
    latest = int(inputs.months_known(series)[-1]) + 1
    if start is not None and start > latest:
        raise InputError(
            f"{series} ends in {timeline.in_words(latest - 1)}. Start by {timeline.iso(latest)}."
        )
    history = inputs.before(latest if start is None else start)
    check_record(history, series)
    with invoke.fit_cache():
        system = IndexSystem.of(invoke.fit(model, history, Task((series,), seed=seed)), history, variables)
    attrs = {"model": name_of(model), "start": timeline.iso(history.end), "inputs": origins(inputs)}
    return system, attrs | {"settings": {"model": describe(model)}}


def _zebiak_cane(model: Any, start: int | None, seed: int) -> tuple[Perturbable, dict[str, Any]]:
    from tradewind.workflows.simulate.run_file import open_run
    from tradewind.zebiak_cane import Ensemble, Noise, grid
    from tradewind.zebiak_cane.perturbation import Starts

    if isinstance(model, str) and model.lower() == "zebiak-cane":
        ensemble = Ensemble({"drag": 0.85}, noise=Noise.substitute(), seed=seed)
        start = timeline.parse_month("0051-04") if start is None else start
    elif isinstance(model, Ensemble):
        ensemble = model.first_member()
    elif isinstance(model, Path) or (isinstance(model, str) and Path(model).is_file()):
        ensemble = open_run(model).first_member()
    elif isinstance(model, xr.Dataset) or (isinstance(model, str) and model.lower().endswith(".nc")):
        raise InputError(
            "That is not the file of a run. Write one with `tradewind simulate --out`, and give its path."
        )
    else:
        raise InputError(f"{name_of(as_model(model))} needs data to be trained on. Give --data.")
    earliest = grid.calendar_month(ensemble.step) + 1
    if start is not None and start < earliest:
        raise InputError(
            f"The run is already past {timeline.iso(start)}. Start at {timeline.iso(earliest)} or later."
        )
    ensemble.advance(grid.last_step_before(earliest if start is None else start) - ensemble.step)
    attrs = {
        "model": "zebiak-cane",
        "start": timeline.iso(grid.calendar_month(ensemble.step + 1)),
        "settings": ensemble.settings_of(0)._asdict() | {"step": ensemble.step},
        "inputs": origins({"background": ensemble.background}),
    }
    return Starts(ensemble).at(ensemble), attrs


def _as_dataset(system: Perturbable, leads: list[int], optima: list[search.Optimum]) -> xr.Dataset:
    perturbations = np.array([optimum.point for optimum in optima]) * system.weights
    paths = system.run(np.vstack([0 * perturbations[:1], perturbations]), leads[-1])
    months = np.arange(1, leads[-1] + 1)
    variables = {
        "perturbation": (("lead", "series"), perturbations),
        "growth": ("lead", [optimum.growth for optimum in optima]),
        "runs": ("lead", [optimum.runs for optimum in optima]),
        "unperturbed": ("month", paths[0]),
        "perturbed": (("lead", "month"), np.where(months <= np.array(leads)[:, None], paths[1:], np.nan)),
    }
    units = system.units if isinstance(system, Labelled) else [""] * len(system.weights)
    coords = {
        "lead": leads,
        "month": months,
        "series": list(system.variables),
        "weight": ("series", list(system.weights)),
        "series_units": ("series", list(units)),
    }
    return xr.Dataset(variables, coords)


def _field_variables(optima: list[full_field.FieldOptimum], longest: int) -> dict[str, Any]:
    sst, depth = np.array([optimum.fields for optimum in optima]).transpose(1, 0, 3, 2)
    paths = [np.pad(o.path, (0, longest - len(o.path)), constant_values=np.nan) for o in optima]
    return {
        "sst": (("lead", "lat", "lon"), sst, {"units": "K"}),
        "thermocline": (("lead", "lat", "lon"), depth, {"units": "m"}),
        "field_growth": ("lead", [optimum.growth for optimum in optima]),
        "scaled_box_growth": ("lead", [optimum.box_growth for optimum in optima]),
        "field_perturbed": (("lead", "month"), np.array(paths)),
    }
