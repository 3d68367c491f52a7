"""Reads other centres' hindcasts from netCDF: NMME's, C3S's, and any laid out like them."""

import re
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data.files import blamed_on
from tradewind.data.gridded import containers, field_values, time_axis
from tradewind.data.gridded.leads import LEAD_NAME, lead_months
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
    """Monthly anomalies of an index as ``(model, init, lead, member)``, where lead 0 is the month ``init``.

    A file may hold the index, or fields of SST. Totals lose each model's own mean for that start month and
    lead, over all its years, as the centres' anomalies do.
    """
    with blamed_on(str(path)), containers.open_lazily(Path(path)) as dataset:
        found = _tidied(dataset, index, Path(path).stem)
    return found.assign_attrs(source=Path(path).name)


def _tidied(dataset: xr.Dataset, index: str, stem: str) -> xr.DataArray:
    named = {
        axis: dim
        for axis, pattern in _AXES.items()
        if (dim := next((str(d) for d in dataset.dims if re.fullmatch(pattern, str(d), re.IGNORECASE)), None))
    }
    if not {"init", "lead"} <= set(named):
        raise InputError(
            f"it has the dimensions {', '.join(map(str, dataset.dims))}. Name two of them init and lead."
        )
    starts = time_axis.stamps_of(dataset[named["init"]]).months
    leads, window = lead_months(dataset[named["lead"]])
    if window > 1:
        raise InputError(
            f"its forecasts are means over {window} months. Give monthly means, with every lead."
        )
    if len(np.unique(starts)) < len(starts):
        raise InputError(
            "it has several starts in one month. Join them as members of the next month's first day."
        )
    dataset = dataset.reset_coords(drop=True).rename({dim: axis for axis, dim in named.items()})
    values = _chosen(dataset, index).assign_coords(init=timeline.first_days(starts), lead=leads)
    if "lat" in values.dims or (index in indices.KNOWN and indices.KNOWN[index].is_sst):
        values = values.assign_attrs(long_name="sea surface temperature")  # even where it has no units
    values = field_values.cleaned(values.transpose("init", ...).chunk({"init": "auto"}))
    is_total = "lat" in values.dims
    if is_total:
        poles = [box_mean(values, SST_BOXES[box]) for box in DIFFERENCES.get(index, (index,))]
        values = poles[0] - poles[1] if poles[1:] else poles[0]
    values = values.squeeze(
        [dim for dim in values.dims if dim not in _AXES and values.sizes[dim] == 1], drop=True
    )
    if extra := set(values.dims) - set(_AXES):
        raise InputError(
            f"{values.name} also runs along {extra.pop()}. Put each value of that in a file of its own."
        )
    values = values.expand_dims(
        {dim: labels for dim, labels in (("model", [stem]), ("member", [0])) if dim not in values.dims}
    )
    values = values.astype(float).compute()
    if is_total or float(values.mean()) > indices.MAX_SST_ANOMALY:
        if len(np.unique(starts // 12)) < 10:
            raise InputError(
                "it has totals for under ten years, too few to give the model's own climate. "
                "Give its hindcasts too."
            )
        month = xr.DataArray(starts % 12, dims="init", name="month")
        values = values - values.groupby(month).mean(["init", "member"]).sel(month=month).drop_vars("month")
    values = values.assign_coords(model=[str(name) for name in values["model"].values]).drop_vars(
        "member", errors="ignore"
    )
    return values.sortby(["init", "lead"]).transpose("model", "init", "lead", "member").rename(index)


def _index_of(name: str, array: xr.DataArray) -> str:
    """By its name, or by its description. Some files hold the observations too."""
    described = str(array.attrs.get("long_name", ""))
    known = indices.index_named(name) or indices.index_mentioned(described)
    return known.name if known and not re.search(r"\bobs", f"{name} {described}", re.IGNORECASE) else ""


def _chosen(dataset: xr.Dataset, index: str) -> xr.DataArray:
    """The variable that is named as the index, with members if there is a choice; or else the only one."""
    forecasts = {str(name): array for name, array in dataset.items() if {"init", "lead"} <= set(array.dims)}
    is_named = {name: _index_of(name, array) == index for name, array in forecasts.items()}
    fields = [
        name
        for name, array in forecasts.items()
        if "lat" in array.dims and re.fullmatch(r"sst|tos|ts", name, re.IGNORECASE)
    ]
    lone = [
        name
        for name, array in forecasts.items()
        if len(forecasts) == 1 and not _index_of(name, array) and "lat" not in array.dims
    ]
    choices = (
        [name for name in forecasts if is_named[name]]
        or fields * (index in SST_BOXES or index in DIFFERENCES)
        or lone
    )
    if not choices:
        raise InputError(
            f"it has no forecasts of {index} or of SST, only {', '.join(forecasts) or 'other data'}."
        )
    return forecasts[max(choices, key=lambda name: forecasts[name].ndim)]
