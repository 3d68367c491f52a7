"""Finds a model's optimal perturbations from one start or many, and writes them as a page."""

import operator
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data import cf, destinations
from tradewind.data.history import Data
from tradewind.data.provenance import provenance
from tradewind.data.sources import flat
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.explain import full_field, search
from tradewind.explain.protocols import FieldPerturbable, Labelled, Perturbable
from tradewind.forecast import check_seed
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.executor import Executor
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import When
from tradewind.workflows.cnop.starts import StartsRequest, SystemAtStart, systems_at_starts

MAX_MONTHS = 36
MAX_STARTS = 10_000
METHODS = ("batched", "cobyla")


def cnop(
    model: Any = "zebiak-cane",
    data: Data | None = None,
    *,
    start: When | Iterable[When] | None = None,
    end: When | None = None,
    every: int = 1,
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
    unperturbed monthly target. The model runs without noise, or with the same noise in every run.

    Parameters
    ----------
    model
        One of four kinds:

        - ``"zebiak-cane"``, a `zebiak_cane.Ensemble` or the file of a run. Its first member is advanced to
          the last step before ``start``.
        - ``"zebiak-cane"`` with ``data``, which starts from the observed state.
        - Any other model that `hindcast` takes, such as the blend or your own. It is trained on the ``data``
          before ``start``, and needs no gradients.
        - Any object with ``variables``, ``weights`` and ``run(perturbations, months)``, or its
          ``"module:Class"``. See `explain.protocols.Perturbable`.
    data
        The series to train on, or the fields from which Zebiak–Cane starts, as for `read`.
    start
        The first month forecast. Without it, that is the month after the data or the run end. A list gives
        many starts. Those in one calendar year share a fit, on the data before the first of them.
    end, every
        With one ``start``, the last of many starts, and the months from each to the next.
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
        ``field_size``, also the maps ``sst`` in K and ``thermocline`` in m, and their ``field_growth``. With
        many starts, each has a first axis ``init``.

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
    inits, is_many = _inits(start, end, every)
    request = StartsRequest(inits, target, variables, months[-1], seed)

    def optimise(at: SystemAtStart) -> xr.Dataset:
        shown = None if is_many else progress
        found = _optima(at.system, months, size, method.lower(), random, seed, shown)
        if field_size is None:
            return found
        if not isinstance(at.system, FieldPerturbable):
            raise InputError("Only zebiak-cane has fields to perturb. Leave the full field out.")
        return _with_fields(found, at.system, at.attrs, field_size, seed, shown)

    results, starts = [], []
    with invoke.fit_cache():
        systems = systems_at_starts(model, data, request)
        for _ in tracked(inits, "Starts", progress if is_many else None):
            at = next(systems)
            results.append(optimise(at))
            starts.append(at.attrs)
    result = _along_starts(results, starts) if is_many else results[0]
    attrs = {key: value for key, value in starts[0].items() if key not in result.coords}
    if is_many:
        del attrs["start"]
    settings = {"size": size, "field_size": field_size, "method": method.lower(), "seed": seed}
    result.attrs = provenance(settings | attrs.pop("settings", {}), attrs.pop("inputs", {})) | attrs
    result.attrs["target"] = at.system.target if isinstance(at.system, Labelled) else "target"
    result.attrs |= {"size": size, "method": method.lower(), "field_size": field_size or 0}
    if out is not None:
        from tradewind.report.pages.cnop import cnop_page

        destinations.write_folder(out, cnop_page(result), {"cnop.nc": partial(cf.write_netcdf, result)})
    return result


def _inits(
    start: When | Iterable[When] | None, end: When | None, every: int
) -> tuple[list[int | None], bool]:
    """The starts in order, where None is the model's own; and whether the result has an axis for them."""
    is_list = isinstance(start, Iterable) and not isinstance(start, str)
    if end is not None and (start is None or is_list):
        raise InputError("An end needs one start, from which the starts then run.")
    if every < 1 or (every != 1 and end is None):
        raise InputError("every is the months from one start to the next, 1 or more. It needs an end.")
    if start is None:
        return [None], False
    given: Any = start if is_list else [start]
    inits = sorted(set(map(timeline.parse_month, getattr(given, "values", given))))
    if end is not None:
        inits = list(range(inits[0], timeline.parse_month(end) + 1, every))
    if not 1 <= len(inits) <= MAX_STARTS:
        raise InputError(
            f"Give 1 to {MAX_STARTS:,} starts, and no end before the start. These are {len(inits):,}."
        )
    return [*inits], is_list or end is not None


def _optima(
    system: Perturbable,
    leads: list[int],
    size: float,
    method: str,
    random: int,
    seed: int,
    progress: Progress | None,
) -> xr.Dataset:
    if method == "cobyla":
        optima = [search.cobyla(system, lead, size, seed) for lead in tracked(leads, "COBYLA", progress)]
    else:
        optima = search.batched(system, leads, size)
    result = _as_dataset(system, leads, optima)
    result["random_growth"] = (("lead", "trial"), search.random_growth(system, leads, size, random, seed))
    return result


def _with_fields(
    boxes: xr.Dataset,
    system: FieldPerturbable,
    attrs: dict[str, Any],
    size: float,
    seed: int,
    progress: Progress | None,
) -> xr.Dataset:
    """Add the optima over all cells, whose search sets out from those of the boxes."""
    leads = boxes["lead"].values.tolist()
    jobs = list(zip(leads, (boxes["perturbation"] / boxes["weight"]).values, strict=True))
    ascent: Executor = Executor(
        lambda job: full_field.optimise(system, job[0], size, job[1], seed)._asdict(), releases_gil=True
    )
    checkpoints = Checkpoints.of(attrs, system.state, jobs, size, seed)
    fields = [full_field.FieldOptimum(**o) for o in checkpoints.map(ascent, jobs, "Full field", progress)]
    return boxes.assign(_field_variables(fields, leads[-1])).assign_coords(system.coords)


def _along_starts(results: list[xr.Dataset], starts: list[dict[str, Any]]) -> xr.Dataset:
    def dates(key: str) -> np.ndarray:
        return timeline.first_days([timeline.parse_month(attrs[key]) for attrs in starts])

    joined = xr.concat(results, "init", data_vars="all", coords=["weight"], compat="equals", join="exact")
    joined = joined.assign_coords(init=dates("start"))
    if "trained_before" in starts[0]:
        joined.coords["trained_before"] = ("init", dates("trained_before"))
    return joined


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
