"""Reads other centres' hindcasts from netCDF: NMME's, C3S's, and any laid out like them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline, units
from tradewind.data.archives.axes import AXES, NotForecastsError, with_standard_axes
from tradewind.data.archives.sst import comes_from_sst, sst_indices
from tradewind.data.files import blamed_on
from tradewind.data.gridded import containers, field_values, time_axis
from tradewind.errors import InputError

# The patterns below match `indices.plain` words.
_SST = re.compile(r"\b(?:ssta?|tos|ts|tmpsfc|skt|sea surface temp\w*)\b")
_NOT_SST = re.compile(
    r"\b(?:prob\w*|pr|prec\w*|t?prate|prcp|tp|rain\w*|t2ma?|tmp2m|tas|trefa?|tmax|tmin|air|2 met\w+|mm)\b"
)
_MAX_UNFLAGGED = 900


def read_hindcasts(path: str | Path, index: str) -> xr.DataArray:
    """Read monthly anomalies of an index as ``(model, init, lead, member)``. Lead 0 is the month ``init``.

    A file may hold the index, or fields of SST. Totals become anomalies from each model's own mean for that
    start month and lead, over all its years, as the centres' anomalies are.
    """
    path = Path(path)
    with blamed_on(str(path)), containers.open_lazily(path) as opened:
        dataset = with_standard_axes(opened)
        if (window := dataset.attrs["window"]) > 1:
            raise InputError(
                f"its forecasts are means over {window} months. Give monthly means, with every lead."
            )
        found = indices_in(dataset, [index], index, path.stem)
        if index not in found:
            raise InputError(f"it has no forecasts of {index} or of SST, only {', '.join(found)}.")
        values = found[index].assign_coords(model=[str(n) or path.stem for n in found[index]["model"].values])
        if are_totals(values.values):
            values = _anomalies(values)
    return values.rename(index).assign_attrs(source=path.name)


def indices_in(
    dataset: xr.Dataset, from_sst: Sequence[str], unnamed: str, hint: str
) -> dict[str, xr.DataArray]:
    """Every index of a dataset on the standard axes, as ``(model, init, lead, member)``.

    Totals stay totals, in °C. The indices ``from_sst`` are made from any field of SST. An only series that
    names no index is taken as ``unnamed``. ``hint``, such as the file's name, may say that a field is SST.
    """
    forecasts = {
        str(name): array
        for name, array in dataset.items()
        if {"init", "lead"} <= set(array.dims)
        and array.dtype.kind in "fiu"
        and not (time_axis.holds_dates(array) or re.search("bnds|bounds", str(name)))
    }
    fields = {name: array for name, array in forecasts.items() if _is_field(array)}
    # Of two variables with one index, the one with members comes later and wins.
    series = sorted((a for name, a in forecasts.items() if name not in fields), key=lambda a: a.ndim)
    named = {index: array for array in series if (index := index_of(array))}
    if not named and len(forecasts) == len(series) == 1 and not _is_other_quantity(series[0]):
        named = {unnamed: series[0]}
    found = {index: cleaned_index(array.transpose("init", ...), index) for index, array in named.items()}
    wanted = [index for index in from_sst if comes_from_sst(index) and index not in found]
    if wanted and (sst := [array for array in fields.values() if _is_sst(array, hint, len(fields))]):
        found |= sst_indices(max(sst, key=lambda array: array.ndim), wanted, dataset.attrs["window"])
    if not found:
        held = ", ".join(map(_described, forecasts.values())) or "other data"
        raise NotForecastsError(
            f"it has no forecasts of {unnamed} or of SST, only {held}. Give forecasts of the index or of sea "
            "surface temperature, which is tmpsfc at CPC and sea_surface_temperature at C3S."
        )
    return {index: _as_ensemble(values) for index, values in found.items()}


def index_of(array: xr.DataArray) -> str:
    """The index that a variable's name or description gives; none for the observations in a file."""
    name, described = str(array.name), str(array.attrs.get("long_name", ""))
    known = indices.index_named(name) or indices.index_mentioned(described)
    is_other = re.search(r"\bobs|\bprob|spread|\bstd", indices.plain(f"{name} {described}"))
    return known.name if known and not is_other else ""


def cleaned_index(values: xr.DataArray, index: str) -> xr.DataArray:
    """With flags as NaN, and temperatures in °C. The first axis must be the start."""
    if index not in indices.KNOWN or not indices.KNOWN[index].is_sst:
        return field_values.cleaned(values.compute())
    # The name tells `cleaned` what they are, even where they have no units.
    attrs = {"long_name": "sea surface temperature"}
    scale = units.temperature_scale(values.attrs.get("units"))
    values = field_values.cleaned(values.compute().assign_attrs(attrs, units=scale or ""))
    limit, numbers = indices.MAX_SST_ANOMALY, values.values
    is_possible = abs(numbers - 2 * limit * are_totals(numbers)) < limit
    is_stated = (numbers != 0) & (abs(numbers) < _MAX_UNFLAGGED)  # zeros and huge numbers pad a file
    if np.count_nonzero(is_stated & ~is_possible) > np.count_nonzero(is_stated) / 10:
        raise InputError(
            f"its forecasts of {indices.title_of(index)} run from {numbers[is_stated].min():g} to "
            f"{numbers[is_stated].max():g}. Give either anomalies or totals, in °C or K."
        )
    return values.where(is_possible)


def are_totals(values: np.ndarray) -> bool:
    """Whether temperatures in °C are totals, judged by the first of them."""
    first = values[np.isfinite(values)][:100]
    return bool(len(first) and np.median(first) > indices.MAX_SST_ANOMALY)


def _is_field(array: xr.DataArray) -> bool:
    return {"lat", "lon"} <= set(array.dims) and array.sizes["lat"] * array.sizes["lon"] > 1


def _words(array: xr.DataArray) -> str:
    labels = (array.name, *(array.attrs.get(key, "") for key in ("long_name", "standard_name", "units")))
    return indices.plain(" ".join(map(str, labels)))


def _is_other_quantity(array: xr.DataArray) -> bool:
    return bool(_NOT_SST.search(_words(array)))


def _is_sst(field: xr.DataArray, hint: str, fields: int) -> bool:
    """CPC calls every field ``fcst``, and only its description or its file's name says what it is."""
    words = _words(field) + (f" {indices.plain(hint)}" if fields == 1 else "")
    return bool(_SST.search(words)) and not _is_other_quantity(field)


def _described(array: xr.DataArray) -> str:
    description = array.attrs.get("long_name")
    return f"{array.name} ({description})" if description else str(array.name)


def _as_ensemble(values: xr.DataArray) -> xr.DataArray:
    """Put an index on exactly the axes ``(model, init, lead, member)``. A model with no name gets ``""``."""
    extra = [dim for dim in values.dims if dim not in AXES or dim in ("lat", "lon")]
    if long := [dim for dim in extra if values.sizes[dim] != 1]:
        raise InputError(f"{values.name} also runs along {long[0]}. Put each value in a file of its own.")
    labels = np.atleast_1d(values["model"].values) if "model" in (*values.dims, *values.coords) else [""]
    names = [label.decode(errors="replace") if isinstance(label, bytes) else str(label) for label in labels]
    values = values.squeeze(extra, drop=True).drop_vars(["member", "model"], errors="ignore")
    absent: dict[str, Any] = {dim: 1 for dim in ("model", "member") if dim not in values.dims}
    values = values.expand_dims(absent).assign_coords(model=[name.strip() for name in names])
    return values.transpose("model", "init", "lead", "member").astype(float).sortby(["init", "lead"])


def _anomalies(totals: xr.DataArray) -> xr.DataArray:
    """Subtract each model's mean for that start month and lead, over all its years and members."""
    starts = timeline.months_of(totals["init"].values)
    if len(np.unique(timeline.year_of(starts))) < 10:
        raise InputError(
            "it has totals for under ten years, too few to give the model's own climate. "
            "Give its hindcasts too."
        )
    month = xr.DataArray(timeline.month_in_year(starts), dims="init", name="month")
    return totals - totals.groupby(month).mean(["init", "member"]).sel(month=month).drop_vars("month")
