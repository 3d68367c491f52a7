"""Reads other centres' hindcasts from netCDF: NMME's, C3S's, and any laid out like them."""

import re
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data import labelled
from tradewind.errors import InputError
from tradewind.prepare import box_mean
from tradewind.prepare.ocean_indices import DIFFERENCES, SST_BOXES

_AXES = {
    "init": r"init(_?time)?|s|start(_?date)?|forecast_reference_time|indexing_time|time",
    "lead": r"lead(_?time)?|l|forecastmonth|forecast_period",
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
    try:
        with labelled.open_lazily(Path(path)) as dataset:
            found = _tidied(dataset, index, Path(path).stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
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
    starts, leads = labelled.stamps_of(dataset, named["init"]).months, _leads(dataset[named["lead"]])
    if len(np.unique(starts)) < len(starts):
        raise InputError(
            "it has several starts in one month. Join them as members of the next month's first day."
        )
    dataset = dataset.reset_coords(drop=True).rename({dim: axis for axis, dim in named.items()})
    values = _chosen(dataset, index).assign_coords(init=timeline.first_days(starts), lead=leads)
    is_total = "lat" in values.dims
    if is_total:
        poles = [box_mean(values, SST_BOXES[box]) for box in DIFFERENCES.get(index, (index,))]
        values = poles[0] - poles[1] if poles[1:] else poles[0]
    values = values.squeeze(
        [dim for dim in values.dims if dim not in _AXES and values.sizes[dim] == 1], drop=True
    )
    if extra := set(values.dims) - set(_AXES):
        raise InputError(f"{values.name} also runs along {extra.pop()}. Keep one value of that.")
    values = values.expand_dims(
        {dim: labels for dim, labels in (("model", [stem]), ("member", [0])) if dim not in values.dims}
    )
    values = values.where(values > -99).astype(float).compute()
    if is_total or float(values.mean()) > indices.LARGEST_SST_ANOMALY:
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


def _leads(lead: xr.DataArray) -> np.ndarray:
    values, units = lead.values.astype(float), str(lead.attrs.get("units", "months"))
    if str(lead.name).lower() == "forecastmonth":  # C3S counts the first month as 1
        return values.astype(int) - 1
    if not units.lower().startswith("month") and units != "1":
        raise InputError(f"its leads are in {units}. Give monthly means, with leads in months.")
    if values.min() == 1:
        raise InputError(
            "its leads begin at 1, which may be the start month or the next. Number the start month 0 or 0.5."
        )
    return np.floor(values).astype(int)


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
