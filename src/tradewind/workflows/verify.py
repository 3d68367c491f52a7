"""Verify and compare hindcasts and saved results, beside the reference models."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any
from unittest import mock

import numpy as np
import xarray as xr

from tradewind import indices, timeline, units
from tradewind.data.history import Data, as_inputs
from tradewind.data.results import Forecasts, gather
from tradewind.errors import InputError, ShortRecordError
from tradewind.evaluate.hindcast import run
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.splits import SCHEMES
from tradewind.evaluate.verify import Verification
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models.registry import REFERENCES, as_model
from tradewind.timeline import Floats
from tradewind.workflows.hindcast import labelled, listed, resolve_target

MAX_SCALE_RATIO = 5  # between the forecasts' variation and the truth's


def verify(
    forecasts: Forecasts,
    data: Data,
    *,
    by: str | Sequence[str] = "lead",
    target: str | None = None,
    level: float = 0.95,
    block: int = 24,
    resamples: int = 1000,
) -> xr.Dataset:
    """Score hindcasts or saved results against the data, beside the reference models.

    ``by`` is any of ``lead``, ``start_month``, ``season`` and ``decade``; what it leaves out is pooled.
    Each score ``x`` comes with ``x_low`` and ``x_high``, from a bootstrap of ``block``-month runs.
    """
    if isinstance(forecasts, xr.Dataset) and "target" in forecasts.dims and target is None:
        settings: dict[str, Any] = {"by": by, "level": level, "block": block}
        each = [
            verify(forecasts, data, target=name, resamples=resamples, **settings)
            for name in forecasts["target"].values
        ]
        return xr.concat(each, "target", data_vars="all", coords="minimal", join="outer")
    return verification(forecasts, data, target).skill(listed(by), Bootstrap(level, block, resamples))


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
    return scored.difference((first, second), listed(by), Bootstrap(level, block, resamples))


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
    past = gather(forecasts, target)
    inputs = _as_forecast_from(data, past)
    name, window = str(past["target"].item()), int(past.attrs["window"])
    series = _truth_of(inputs, name, window)
    months = np.arange(inputs.months_known(series)[0] - window + 1, inputs.end)
    truth = Task((series,), (0,), window).observed(inputs, months)[:, 0, 0]
    observed = xr.Dataset({name: ("time", truth)}, {"time": timeline.first_days(months)}).dropna("time")
    initialized = past["members"].drop_vars("target").to_dataset(name=name)
    initialized = initialized.assign_coords(member=np.arange(past.sizes["member"]))
    # climpred downloads CF's table of names only to add descriptions, and fails without a network.
    with mock.patch("cf_xarray.accessor.CFAccessor.add_canonical_attributes", lambda cf, **_: cf._obj):
        return climpred.HindcastEnsemble(initialized).add_observations(observed)


def verification(forecasts: Forecasts, data: Data, target: str | None = None) -> Verification:
    """Forecasts joined with the truth, and with the references where the record is long enough for them."""
    known = indices.index_named(target or "")
    past = gather(forecasts, known.name if known else target)
    inputs = _as_forecast_from(data, past)
    name, inits = str(past["target"].item()), timeline.months_of(past["init"].values)
    leads, window = tuple(past["lead"].values.tolist()), int(past.attrs["window"])
    task = Task((resolve_target(inputs, name, window)[1],), leads, window, members=past.sizes["member"])
    options = json.loads(past.attrs.get("settings", "{}")).get("scheme", {})
    scheme = SCHEMES[past.attrs["scheme"]](**options)
    absent = [reference for reference in REFERENCES if reference not in past["model"].values]
    try:
        added = {reference: run(as_model(reference), inputs, task, inits, scheme) for reference in absent}
    except ShortRecordError as error:
        added = {}
        past = _with_note(past, f"There are no references. {error}")
    if added:
        extra = labelled(added, inputs, [name]).isel(target=0).drop_vars("valid_time")
        past = xr.concat(
            [past, extra], "model", data_vars="all", coords="minimal", join="override", compat="override"
        )
    asked = known.name if known else name
    series = _truth_of(inputs, asked, window)
    truth = dataclasses.replace(task, targets=(series,)).observed(inputs, inits)
    _check_truth(past.isel(model=0), inputs, series, truth[:, 0])
    past = past.assign_coords(target=asked)
    is_made = past["forecast"].notnull().any("lead")
    if unshared := int((is_made.any("model") & ~is_made.all("model")).sum()):
        past = _with_note(
            past, f"{unshared} starts are left out, because not every model forecast from them."
        )
    return Verification(past, truth[:, 0])


def _check_truth(past: xr.Dataset, data: Inputs, series: str, truth: Floats) -> None:
    """Data other than those that the forecasts were made from may be totals, or in other units."""
    attrs, members = data.attrs(series), past["members"].transpose("init", "lead", "member").values
    if units.differ(attrs.get("units", ""), past["forecast"].attrs.get("units", "")):
        raise InputError(
            f"{series} is in {attrs['units']}, but the forecasts are in {past['forecast'].attrs['units']}. "
            "Give data in the forecasts' units."
        )
    is_due = np.isfinite(truth) & np.isfinite(members).any(axis=-1)
    if not is_due.any() or (attrs.get("sha256") or "none") in past.attrs.get("inputs", ""):
        return
    middle, usual = np.nanmean(members[is_due]), np.nanstd(members[is_due])
    varies = np.nanstd(data.table([series]).values)
    is_far = np.median(np.abs(truth[is_due] - middle)) > MAX_SCALE_RATIO * usual
    if usual > 0 and (is_far or (len(data.months_known(series)) >= 24 and MAX_SCALE_RATIO * varies < usual)):
        raise InputError(
            f"{series} is around {np.mean(truth[is_due]):.3g} and varies by {varies:.2g}, but the forecasts "
            f"are around {middle:.3g} and vary by {usual:.2g}. One may be totals, or in other units. "
            "Give data like those that the forecasts were made from."
        )


def _as_forecast_from(data: Data, past: xr.Dataset) -> Inputs:
    """With a field's indices on the base period that the forecasts had."""
    start = past.attrs.get("base_before") or past["init"].values.min()
    return as_inputs(data, before=timeline.parse_month(start))[0]


def _with_note(past: xr.Dataset, note: str) -> xr.Dataset:
    return past.assign_attrs(notes=f"{past.attrs.get('notes', '')}\n{note}".strip())


def _truth_of(data: Inputs, name: str, window: int) -> str:
    """An index is scored against its own values where the data hold them, however it was forecast."""
    return name if name in data else resolve_target(data, name, window)[1]
