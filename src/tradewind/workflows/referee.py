"""Hindcast, verify and check models, from data and models in whatever form users give them."""

import dataclasses
import json
import operator
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data import store
from tradewind.data.results import Forecasts, gather
from tradewind.data.sources import Data, as_inputs
from tradewind.errors import ContractError, InputError, ShortRecordError
from tradewind.evaluate import contract, running
from tradewind.evaluate.bootstrap import Bootstrap
from tradewind.evaluate.hindcast import Progress, run, starts_between
from tradewind.evaluate.past_errors import Probabilistic
from tradewind.evaluate.splits import SCHEMES, Scheme, as_scheme
from tradewind.evaluate.verify import Verification
from tradewind.forecast import Fitted, Forecast, Model, Task, name_of
from tradewind.inputs import Inputs
from tradewind.models import saving
from tradewind.models.registry import REFERENCES, as_model
from tradewind.prepare.selection import check_record, check_target, find_series
from tradewind.timeline import When

LEADS = range(19)


def hindcast(
    model: Any,
    data: Data,
    target: str | Sequence[str] = "nino34",
    *,
    start: When,
    end: When | None = None,
    scheme: str | Scheme = "causal",
    leads: Iterable[int] = LEADS,
    window: int = 3,
    members: int = 100,
    seed: int = 0,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Forecast from every month between ``start`` and ``end``, as could have been done then.

    ``model`` is a model, a built-in's name, ``"module:Class"`` or a scikit-learn regressor; or a list
    of those, or a dict that names them. ``start`` and ``end`` are ``init`` months.

    Returns ``forecast(model, init, lead)`` and ``members``; a list of targets adds a ``target`` axis.
    """
    inputs, notes = as_inputs(data)
    models, scheme = named_models(model), as_scheme(scheme)
    labels, series = zip(*(resolve_target(inputs, name, window) for name in _listed(target)), strict=True)
    task = Task(series, tuple(map(operator.index, leads)), window, seed, members)
    inits = starts_between(
        inputs, series[0], timeline.parse_month(start), None if end is None else timeline.parse_month(end)
    )
    with running.one_job():
        result = labelled(
            {name: run(each, inputs, task, inits, scheme, progress) for name, each in models.items()},
            inputs,
            labels,
        )
    settings = {
        "models": {name: describe(each) for name, each in models.items()},
        "scheme": dataclasses.asdict(scheme),
    }
    result.attrs |= store.provenance(inputs, settings | dataclasses.asdict(task))
    result.attrs |= {"scheme": scheme.name, "seed": seed, "notes": "\n".join(notes + caveats(inputs))}
    return result.isel(target=0) if isinstance(target, str) else result


def verify(
    forecasts: Forecasts,
    data: Data,
    *,
    by: str | Sequence[str] = "lead",
    target: str | None = None,
    references: bool = True,
    level: float = 0.95,
    block: int = 24,
    resamples: int = 1000,
) -> xr.Dataset:
    """Score hindcasts or saved results against the data, beside the reference models.

    ``by`` is any of ``lead``, ``start_month``, ``season`` and ``decade``; what it leaves out is pooled.
    Each score ``x`` comes with ``x_low`` and ``x_high``, from a bootstrap of ``block``-month runs.
    """
    if isinstance(forecasts, xr.Dataset) and "target" in forecasts.dims and target is None:
        settings: dict[str, Any] = {"by": by, "references": references, "level": level, "block": block}
        each = [
            verify(forecasts, data, target=name, resamples=resamples, **settings)
            for name in forecasts["target"].values
        ]
        return xr.concat(each, "target", data_vars="all", coords="minimal", join="outer")
    scored = verification(forecasts, data, target)
    skill = scored.skill(_listed(by), Bootstrap(level, block, resamples))
    skill = skill.assign_coords(target=scored.hindcast["target"].item()).assign_attrs(
        scored.hindcast.attrs, level=level
    )
    return skill if references else skill.sel(model=gather(forecasts, target)["model"].values)


def compare(
    forecasts: Forecasts,
    data: Data,
    first: str,
    second: str,
    *,
    by: str | Sequence[str] = (),
    target: str | None = None,
    level: float = 0.95,
    block: int = 24,
    resamples: int = 1000,
) -> xr.Dataset:
    """A paired test: ``difference`` (first less second), ``low``, ``high`` and ``p_value`` by ``score``.

    By default scores are averaged over the leads. Either model may be a reference.
    """
    scored = verification(forecasts, data, target)
    return scored.difference((first, second), _listed(by), Bootstrap(level, block, resamples))


def reliability(forecasts: Forecasts, data: Data, *, target: str | None = None) -> xr.Dataset:
    """The reliability diagram: forecast odds against how often the event came, over all leads."""
    return verification(forecasts, data, target).reliability()


def to_climpred(forecasts: Forecasts, data: Data, *, target: str | None = None) -> Any:
    """A ``climpred.HindcastEnsemble`` with the observations attached.

    Each observation stands at the first month of its target period, where climpred looks for it.
    So climpred's own persistence would see the future; use the one from `verify`.
    """
    try:
        import climpred
    except ImportError as error:
        raise ImportError("to_climpred needs climpred. Install it with: pip install climpred") from error
    past, inputs = gather(forecasts, target), as_inputs(data)[0]
    name, window = str(past["target"].item()), int(past.attrs["window"])
    series = _truth_of(inputs, name, window)
    months = np.arange(inputs.months_known(series)[0] - window + 1, inputs.end)
    truth = Task((series,), (0,), window).observed(inputs, months)[:, 0, 0]
    observed = xr.Dataset({name: ("time", truth)}, {"time": timeline.first_days(months)}).dropna("time")
    initialized = past["members"].drop_vars("target").to_dataset(name=name)
    initialized = initialized.assign_coords(member=np.arange(past.sizes["member"]))
    return climpred.HindcastEnsemble(initialized).add_observations(observed)


def fit(
    model: Any,
    data: Data,
    target: str | Sequence[str] = "nino34",
    *,
    leads: Iterable[int] = LEADS,
    window: int = 3,
    members: int = 100,
    seed: int = 0,
) -> Fitted:
    """Train on all the data. Then ``fitted.predict(tw.Inputs(data))`` forecasts from where data end."""
    inputs = as_inputs(data)[0]
    series = tuple(resolve_target(inputs, name, window)[1] for name in _listed(target))
    for name in series:
        check_record(inputs, name)
    task = Task(series, tuple(map(operator.index, leads)), window, seed, members)
    with running.one_job():
        trained = Probabilistic(as_model(model), inputs, task)
        return trained if trained.fitted.predict(inputs).members is None else trained.fitted


def check_model(model: Any, data: Data | None = None, target: str | None = None) -> list[str]:
    """Raise `ContractError` unless the model keeps the contract. Returns what was shown.

    Changing all data after a start must leave its forecast alone, one seed must give one result, and
    a built-in model must predict the same once saved and loaded. By default this runs on 14 years of
    the sample, for a monthly target and for a seasonal one.
    """
    model = as_model(model)
    inputs = _check_data() if data is None else as_inputs(data)[0]
    targets = [target] if target else ["nino34", "oni"] if data is None else inputs.indices[:1]
    for name in targets:
        task = Task((resolve_target(inputs, name, 3)[1],))
        shown = contract.check(model, inputs, task)
    fitted = model.fit(inputs, task)
    with tempfile.TemporaryDirectory() as folder:
        try:
            saving.save_model(fitted, Path(folder, "model.npz"))
        except saving.UnsavableError:
            return shown
        if not running.agree(
            fitted.predict(inputs), saving.load_model(Path(folder, "model.npz")).predict(inputs)
        ):
            raise ContractError(f"{name_of(model)} predicts differently once saved and loaded.")
    return [*shown, "reloads and predicts the same"]


def verification(forecasts: Forecasts, data: Data, target: str | None = None) -> Verification:
    """Forecasts joined with the truth, and with the references where the record is long enough for them."""
    inputs = as_inputs(data)[0]
    known = indices.index_named(target or "")
    past = gather(forecasts, known.name if known else target)
    name, inits = str(past["target"].item()), timeline.months_of(past["init"].values)
    leads, window = tuple(past["lead"].values.tolist()), int(past.attrs["window"])
    task = Task((resolve_target(inputs, name, window)[1],), leads, window, members=past.sizes["member"])
    options = json.loads(past.attrs.get("settings", "{}")).get("scheme", {})
    scheme = SCHEMES[past.attrs.get("scheme", "causal")](**options)
    absent = [reference for reference in REFERENCES if reference not in past["model"].values]
    try:
        added = {reference: run(as_model(reference), inputs, task, inits, scheme) for reference in absent}
    except ShortRecordError as error:
        added = {}
        past = past.assign_attrs(
            notes=f"{past.attrs.get('notes', '')}\nThere are no references. {error}".strip()
        )
    if added:
        extra = labelled(added, inputs, [name]).isel(target=0).drop_vars("valid_time")
        past = xr.concat(
            [past, extra], "model", data_vars="all", coords="minimal", join="override", compat="override"
        )
    truth = dataclasses.replace(task, targets=(_truth_of(inputs, name, window),)).observed(inputs, inits)
    return Verification(past, truth[:, 0])


def resolve_target(data: Inputs, name: str, window: int) -> tuple[str, str]:
    """A target's name, and the series that it is forecast from: for RONI, the monthly one if present."""
    if indices.index_named(name) == indices.KNOWN["roni"] and "rnino34" in data and window == 3:
        return "roni", "rnino34"
    series = find_series(data, name)
    check_target(data, series, window)
    return series, series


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


def labelled(forecasts: Mapping[str, Forecast], data: Inputs, labels: Sequence[str]) -> xr.Dataset:
    """Several models' forecasts of the same task as one dataset."""
    parts = [forecast.to_dataset() for forecast in forecasts.values()]
    result = xr.concat(parts, "model", data_vars="all", coords="minimal", join="override", compat="override")
    units = {str(data.attrs(series).get("units", "")) for series in result["target"].values}
    if len(units) == 1:
        result["forecast"].attrs["units"] = result["members"].attrs["units"] = units.pop()
    return result.assign_coords(model=list(forecasts), target=list(labels))


def describe(model: Model) -> str:
    """A model's settings for the record; never the memory address in a default ``repr``."""
    return type(model).__name__ if type(model).__repr__ is object.__repr__ else repr(model)


def caveats(data: Inputs) -> list[str]:
    return list(dict.fromkeys(data.attrs(name)["caveat"] for name in data if "caveat" in data.attrs(name)))


def _truth_of(data: Inputs, name: str, window: int) -> str:
    """An index is scored against its own values where the data hold them, however it was forecast."""
    return name if name in data else resolve_target(data, name, window)[1]


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _check_data() -> Inputs:
    sample = as_inputs("sample")[0].before(timeline.parse_month("1993-01"))
    seasonal = sample["nino34"].rolling(time=3, center=True).mean().assign_attrs(window=3)
    return Inputs({**sample, "oni": seasonal})
