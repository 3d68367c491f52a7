"""Reads other centres' hindcasts from netCDF: NMME's, C3S's, and any laid out like them."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data.files import blamed_on
from tradewind.data.gridded import containers, field_values
from tradewind.data.gridded.leads import LEAD_NAME, lead_months, start_months
from tradewind.errors import InputError
from tradewind.prepare import box_mean
from tradewind.prepare.ocean_indices import DIFFERENCES, SST_BOXES

_AXES = {
    "init": r"init(_?time)?|s|start(_?date)?|forecast_reference_time|indexing_time|time",
    "lead": LEAD_NAME,
    "member": r"member|m|number|case|realization|ens(emble)?",
    "model": r"model|system|centre",
    "lat": r"lat(itude)?|y",
    "lon": r"lon(gitude)?|x",
}


def read_hindcasts(path: str | Path, index: str) -> xr.DataArray:
    """Read monthly anomalies of an index as ``(model, init, lead, member)``. Lead 0 is the month ``init``.

    A file may hold the index, or fields of SST. Totals become anomalies from each model's own mean for that
    start month and lead, over all its years, as the centres' anomalies are.
    """
    with blamed_on(str(path)), containers.open_lazily(Path(path)) as dataset:
        values = _variable_for(_with_standard_axes(dataset), index)
        is_field = "lat" in values.dims
        if is_field or (index in indices.KNOWN and indices.KNOWN[index].is_sst):
            values = values.assign_attrs(long_name="sea surface temperature")  # even where it has no units
        values = field_values.cleaned(values.transpose("init", ...).chunk({"init": "auto"}))
        if is_field:
            boxes = [box_mean(values, SST_BOXES[box]) for box in DIFFERENCES.get(index, (index,))]
            values = boxes[0] - boxes[1] if index in DIFFERENCES else boxes[0]
        values = _as_ensemble(values, Path(path).stem).astype(float).compute()
        if is_field or float(values.mean()) > indices.MAX_SST_ANOMALY:
            values = _anomalies(values)
    return values.sortby(["init", "lead"]).rename(index).assign_attrs(source=Path(path).name)


def _with_standard_axes(dataset: xr.Dataset) -> xr.Dataset:
    """Give the axes our names, with each start on the first of its month and the leads in months."""
    dims = {
        axis: dim
        for axis, pattern in _AXES.items()
        if (dim := next((str(d) for d in dataset.dims if re.fullmatch(pattern, str(d), re.IGNORECASE)), None))
    }
    if not {"init", "lead"} <= set(dims):
        raise InputError(
            f"it has the dimensions {', '.join(map(str, dataset.dims))}. Name two of them init and lead."
        )
    starts = start_months(dataset[dims["init"]])
    leads, window = lead_months(dataset[dims["lead"]])
    if window > 1:
        raise InputError(
            f"its forecasts are means over {window} months. Give monthly means, with every lead."
        )
    dataset = dataset.reset_coords(drop=True).rename({dim: axis for axis, dim in dims.items()})
    return dataset.assign_coords(init=timeline.first_days(starts), lead=leads)


def _as_ensemble(values: xr.DataArray, default_model: str) -> xr.DataArray:
    """Put an index on exactly the axes ``(model, init, lead, member)``."""
    extra = [dim for dim in values.dims if dim not in _AXES]
    if long := [dim for dim in extra if values.sizes[dim] != 1]:
        raise InputError(f"{values.name} also runs along {long[0]}. Put each value in a file of its own.")
    defaults: dict[str, Any] = {"model": [default_model], "member": 1}
    absent = {dim: labels for dim, labels in defaults.items() if dim not in values.dims}
    values = values.squeeze(extra, drop=True).expand_dims(absent).drop_vars("member", errors="ignore")
    values = values.assign_coords(model=[str(name) for name in values["model"].values])
    return values.transpose("model", "init", "lead", "member")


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


def _index_of(name: str, array: xr.DataArray) -> str:
    """The index that a variable's name or description gives; none for the observations in a file."""
    described = str(array.attrs.get("long_name", ""))
    known = indices.index_named(name) or indices.index_mentioned(described)
    return known.name if known and not re.search(r"\bobs", f"{name} {described}", re.IGNORECASE) else ""


def _variable_for(dataset: xr.Dataset, index: str) -> xr.DataArray:
    """The variable named as the index, or else the SST, or else the only one. Members are preferred."""
    forecasts = {str(name): array for name, array in dataset.items() if {"init", "lead"} <= set(array.dims)}
    choices = [name for name, array in forecasts.items() if _index_of(name, array) == index]
    gridded = [name for name, array in forecasts.items() if "lat" in array.dims]
    if not choices and (index in SST_BOXES or index in DIFFERENCES):
        choices = [name for name in gridded if name.lower() in ("sst", "tos", "ts")]
    if not choices and len(forecasts) == 1 and not gridded:
        choices = [name for name, array in forecasts.items() if not _index_of(name, array)]
    if not choices:
        raise InputError(
            f"it has no forecasts of {index} or of SST, only {', '.join(forecasts) or 'other data'}."
        )
    return forecasts[max(choices, key=lambda name: forecasts[name].ndim)]
