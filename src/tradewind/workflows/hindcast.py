"""Hindcast, fit and check models, from data and models in whatever form users give them."""

import dataclasses
import operator
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data import sources
from tradewind.data.guidance import GuidanceSources
from tradewind.data.history import Data, as_inputs
from tradewind.data.provenance import provenance
from tradewind.errors import InputError
from tradewind.evaluate import invoke, tuning
from tradewind.evaluate.calibration import Probabilistic
from tradewind.evaluate.hindcast import run, starts_between
from tradewind.evaluate.splits import Scheme, as_scheme
from tradewind.evaluate.tuning import Space, Tuning
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.registry import as_model
from tradewind.models.trained import TrainedModel
from tradewind.prepare.selection import check_record, check_target, find_series
from tradewind.protocol import Model, name_of, needs_maps
from tradewind.runtime.progress import Progress, reporting
from tradewind.timeline import When
from tradewind.workflows import saving
from tradewind.workflows.guidance import REFORECAST_NOTE, guided, with_guidance

LEADS = range(19)


def hindcast(
    model: Any,
    data: Data,
    target: str | Sequence[str] = "nino34",
    *,
    start: When,
    end: When | None = None,
    guidance: GuidanceSources | None = None,
    scheme: str | Scheme = "causal",
    leads: int | Iterable[int] = LEADS,
    window: int = 3,
    members: int = 100,
    mirror: str | Path | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Forecast from every month of a past period, as could have been done at the time.

    Parameters
    ----------
    model
        A model, a built-in model's name, ``"module:Class"`` or a scikit-learn regressor. Give a list of
        those to run several, or a dict to name them.
    data
        A dataset, or any source that `read` takes, or a list of those.
    target
        The name of the series to forecast, or a list of names.
    start, end
        The first and last starts, such as ``"2002-01"``. A start is the first month that is not yet observed.
        Without an ``end``, the starts run as far as the data allow.
    guidance
        Other centres' forecasts with their hindcasts, as a source or a list of them. Each model takes them
        in, as `models.Guided` describes.
    scheme
        What each fit may train on: ``"causal"``, ``"blocked"``, ``"leave-one-out"`` or ``"hold-out"``, or an
        instance of `Causal`, `Blocked`, `LeaveOneOut` or `HoldOut`.
    leads
        The whole months from a start to the first month of each target period.
    window
        The months in a target period.
    members
        The number of ensemble members in each forecast.
    mirror
        A folder or an address that stands in for the providers of catalogued data and of live guidance.
    seed
        The source of every random number.
    progress
        A function that wraps a sequence and a description to show progress, such as ``rich.progress.track``.

    Returns
    -------
    xarray.Dataset
        ``forecast(model, init, lead)`` and its ``members``, in the target's units. A list of targets adds a
        ``target`` axis. Score it with `verify`.

    Raises
    ------
    ContractError
        If a model looks ahead, or returns something that is not a forecast.

    References
    ----------
    Barnston et al. (2012), whose definition of lead this follows.

    Examples
    --------
    >>> import tradewind as tw
    >>> past = tw.hindcast("oscillator", "sample", start="2015-01", end="2019-12", leads=[0, 6])
    >>> dict(past.forecast.sizes)
    {'model': 1, 'init': 60, 'lead': 2}
    """
    first = timeline.parse_month(start)
    models, scheme = named_models(model), as_scheme(scheme)
    with_maps = wants_maps(models.values(), listed(target))
    inputs, notes = as_inputs(data, mirror=mirror, before=first, with_maps=with_maps)
    inputs = with_guidance(inputs, guidance, notes, mirror)
    models = {name: guided(each, inputs) for name, each in models.items()}
    if inputs.has_guidance:
        notes.append(REFORECAST_NOTE)
    labels, series = zip(*(resolve_target(inputs, name, window) for name in listed(target)), strict=True)
    task = Task(series, _leads(leads), window, seed, members)
    inits = starts_between(inputs, series[0], first, None if end is None else timeline.parse_month(end))
    notes += [
        f"The base period of {name} overlaps the starts, so its anomalies use later data."
        for name in inputs
        if inputs.attrs(name).get("base_end", 0) >= timeline.year_of(inits[0])
    ]
    with invoke.fit_cache():
        result = labelled(
            {name: run(each, inputs, task, inits, scheme, progress) for name, each in models.items()},
            inputs,
            labels,
        )
    settings = {
        "models": {name: describe(each) for name, each in models.items()},
        "scheme": dataclasses.asdict(scheme),
    }
    result.attrs |= provenance(settings | dataclasses.asdict(task), inputs)
    result.attrs |= {
        "scheme": scheme.name,
        "seed": seed,
        "base_before": timeline.iso(first),
        "notes": "\n".join(notes + result.attrs["notes"].splitlines() + caveats(inputs)),
    }
    return result.isel(target=0) if isinstance(target, str) else result


def fit(
    model: Any,
    data: Data,
    target: str | Sequence[str] = "nino34",
    *,
    guidance: GuidanceSources | None = None,
    leads: int | Iterable[int] = LEADS,
    window: int = 3,
    members: int = 100,
    mirror: str | Path | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> TrainedModel:
    """Train a model on all the data, to forecast from later data.

    Parameters
    ----------
    model
        A model, a built-in model's name, ``"module:Class"`` or a scikit-learn regressor.
    data
        A dataset, or any source that `read` takes, or a list of those.
    target
        The name of the series to forecast, or a list of names.
    guidance
        Other centres' forecasts with their hindcasts, as a source or a list of them. Each model takes them
        in, as `models.Guided` describes.
    leads
        The whole months from a start to the first month of each target period.
    window
        The months in a target period.
    members
        The number of ensemble members in each forecast.
    mirror
        A folder or an address that stands in for the providers of catalogued data and of live guidance.
    out
        A ``.npz`` file in which to save a built-in model, for `predict`.
    seed
        The source of every random number.
    progress
        A function that wraps a sequence and a description to show progress, such as ``rich.progress.track``.

    Returns
    -------
    TrainedModel
        Its ``predict`` forecasts from where any data end. It refuses inputs whose units, scale or age differ
        from those in training.

    Examples
    --------
    >>> import tradewind as tw
    >>> data = tw.read("sample")
    >>> fitted = tw.fit("linear", data.sel(time=slice("2010")), leads=[0, 6])
    >>> tw.timeline.iso(fitted.predict(data).inits[0])
    '2025-01'
    """
    model = as_model(model)
    saving.check_destination(out, sources.flat([data, guidance]), mirror)
    inputs, notes = as_inputs(data, mirror=mirror, with_maps=wants_maps([model], listed(target)))
    inputs = with_guidance(inputs, guidance, notes, mirror)
    model = guided(model, inputs)
    series = tuple(resolve_target(inputs, name, window)[1] for name in listed(target))
    for name in series:
        check_record(inputs, name)
    task = Task(series, _leads(leads), window, seed, members)
    with invoke.fit_cache(), reporting(progress):
        trained = Probabilistic(model, inputs, task)
        known = inputs.before(int(inputs.months_known(series[0])[-1]) + 1)
        spread = (
            trained.spread if invoke.predict_one(trained.fitted, known, known.end).members is None else None
        )
    fitted = TrainedModel.of(trained.fitted, task, inputs, spread)
    fitted = dataclasses.replace(fitted, reading_notes=tuple(notes))
    if out is not None:
        saving.save_model(fitted, out)
    return fitted


def tune(
    model: Any,
    space: Space,
    data: Data,
    target: str = "nino34",
    *,
    start: When,
    end: When,
    trials: int = 40,
    leads: int | Iterable[int] = LEADS,
    window: int = 3,
    seed: int = 0,
    progress: Progress | None = None,
) -> Tuning:
    """Search a model's settings for the lowest RMSE in a causal hindcast of a validation period.

    Nothing after ``end`` is used, so the tuned model can fairly be tested on later starts. To tune inside
    each fit instead, use `Tuned`.

    Parameters
    ----------
    model
        A model, a built-in model's name, ``"module:Class"`` or a scikit-learn regressor.
    space
        For each setting, ``(low, high)``, ``(low, high, "log")`` or a list of choices.
    data
        A dataset, or any source that `read` takes, or a list of those.
    target
        The name of the series to forecast.
    start, end
        The first and last months of the validation period, such as ``"1992-01"``.
    trials
        The number of settings to try.
    leads
        The whole months from a start to the first month of each target period.
    window
        The months in a target period.
    seed
        The source of every random number.
    progress
        A function that wraps a sequence and a description to show progress, such as ``rich.progress.track``.

    Returns
    -------
    Tuning
        The best ``model``, its ``settings``, and a table of all the ``trials``.

    Examples
    --------
    >>> import tradewind as tw
    >>> space = {"ridge": [10.0, 1e6]}
    >>> tw.tune("linear", space, "sample", start="1997-01", end="2001-12", trials=4, leads=3).settings
    {'ridge': 10.0}
    """
    model = as_model(model)
    inputs = as_inputs(data, before=timeline.parse_month(start), with_maps=wants_maps([model], [target]))[0]
    inputs = inputs.before(timeline.parse_month(end) + 1)
    task = Task((resolve_target(inputs, target, window)[1],), _leads(leads), window, seed)
    return tuning.tune(model, space, inputs, task, timeline.parse_month(start), trials, progress)


def resolve_target(data: Inputs, name: str, window: int) -> tuple[str, str]:
    """A target's name, and the series that it is forecast from: for RONI, the monthly one if present."""
    if indices.index_named(name) == indices.KNOWN["roni"] and "rnino34" in data and window == 3:
        return "roni", "rnino34"
    series = find_series(data, name)
    check_target(data, series, window)
    return series, series


def wants_maps(models: Iterable[Model], targets: Sequence[str]) -> bool:
    """Whether any of the models would use maps for these targets."""
    return any(needs_maps(model, targets) for model in models)


def named_models(models: Any) -> dict[str, Model]:
    if isinstance(models, Mapping):
        return {str(name): as_model(model) for name, model in models.items()}
    named: dict[str, Model] = {}
    for model in map(as_model, models if isinstance(models, list | tuple) else [models]):
        if named.setdefault(name_of(model), model) != model:
            raise InputError(f"Two models are called {name_of(model)}. Give a dict that names each.")
    if not named:
        raise InputError("No model was named. Try 'blend'.")
    return named


def labelled(forecasts: dict[str, Forecast], data: Inputs, labels: Sequence[str]) -> xr.Dataset:
    """Several models' forecasts of one task as one dataset. They leave the dict, so none is held twice."""
    names = list(forecasts)
    notes = [f"{name}: {note}" for name, forecast in forecasts.items() for note in forecast.notes]
    result = forecasts.pop(names[0]).to_dataset()
    for key in list(result):
        result[key] = _with_room_for_models(result[key].variable, len(names))
    for k, name in enumerate(names[1:], 1):
        for key, array in forecasts.pop(name).to_dataset().items():
            result[key].values[k] = array.values
    units = {str(data.attrs(series).get("units", "")) for series in result["target"].values}
    if len(units) == 1:
        result["forecast"].attrs["units"] = result["members"].attrs["units"] = units.pop()
    return result.assign_coords(model=names, target=list(labels)).assign_attrs(notes="\n".join(notes))


def _with_room_for_models(first: xr.Variable, count: int) -> xr.Variable:
    """The first model's values on a new ``model`` axis. The rest takes no memory until it is filled."""
    values = first.values[None]
    if count > 1 or not values.flags.writeable:
        values = np.empty((count, *first.shape))
        values[0] = first.values
    return xr.Variable(("model", *first.dims), values, first.attrs)


def describe(model: Model) -> str:
    """A model's settings for the record; never the memory address in a default ``repr``."""
    return type(model).__name__ if type(model).__repr__ is object.__repr__ else repr(model)


def caveats(data: Inputs) -> list[str]:
    return list(dict.fromkeys(data.attrs(name)["caveat"] for name in data if "caveat" in data.attrs(name)))


def listed(names: str | Sequence[str]) -> list[str]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [str(names)]


def _leads(leads: int | Iterable[int]) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, leads if isinstance(leads, Iterable) else [leads]))
    except TypeError:
        raise InputError(f"Leads are whole months, which {leads!r} are not.") from None
