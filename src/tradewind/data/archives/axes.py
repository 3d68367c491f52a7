"""Puts the centres' many layouts of forecasts on one set of axes."""

import re

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.gridded import time_axis
from tradewind.data.gridded.leads import LEAD_NAME, lead_months, start_months
from tradewind.errors import InputError
from tradewind.forecast import MAX_LEAD

AXES = {
    "init": r"init(ial)?(_?time)?|s|start(_?date)?|forecast_reference_time|indexing_time|time",
    "lead": LEAD_NAME,
    "member": r"member|m|number|case|realization|ens(emble|mem)?",
    "model": r"model|system|centre",
    "lat": r"lat(itude)?|y",
    "lon": r"lon(gitude)?|x",
}
INDEX_PLUME = "CPC's index plume"
_PLUME_DIMS, _PLUME_MEMBERS = ("ens", "time", "lev", "lat", "lon"), 40


class NotForecastsError(InputError):
    """A file or a sheet with no forecasts of an index. It may stand beside others that have them."""


def with_standard_axes(dataset: xr.Dataset) -> xr.Dataset:
    """Give the axes the names in `AXES`, with each start on the first of its month and the leads in months.

    The attribute ``window`` gives the months that each value averages, and ``layout`` tells the providers
    apart.
    """
    if "anom" in dataset and dataset["anom"].dims == _PLUME_DIMS and dataset.sizes["lat"] == 1:
        return _from_index_plume(dataset)
    start, lead = _axis(dataset, "init"), _axis(dataset, "lead")
    has_targets = any(time_axis.holds_dates(dataset[dim]) for dim in dataset.dims if dim != start)
    if start and lead and (lead in dataset.dims or not has_targets):
        standard = _from_leads(dataset, start, lead)
    elif start and start != "time" and (has_targets or "time" in dataset.coords):
        standard = _from_targets(dataset, start)
    else:
        raise NotForecastsError(
            f"it has the dimensions {', '.join(map(str, dataset.dims))}. Name two of them init and lead."
        )
    leads = standard["lead"].values
    if len(np.unique(leads)) < len(leads) or leads.min() < -1 or leads.max() > MAX_LEAD:
        raise InputError(
            f"its {len(leads)} leads run from {leads.min()} to {leads.max()} months. "
            "Give monthly means, with each lead once and the start month as 0."
        )
    others = {_axis(standard, axis): axis for axis in AXES if axis not in ("init", "lead")}
    standard = standard.rename({name: axis for name, axis in others.items() if name in standard.dims})
    return standard.drop_vars([name for name in standard.coords if name not in (*standard.dims, "model")])


def _axis(dataset: xr.Dataset, axis: str) -> str:
    """The name of an axis, which may have a single value and no dimension; or an empty string."""
    variables = (name for name, variable in dataset.variables.items() if variable.ndim < 2)
    names = [
        str(name)
        for name in (*dataset.dims, *variables)
        if re.fullmatch(AXES[axis], str(name), re.IGNORECASE)
    ]
    # A time is the start only if nothing else is named as one.
    return min(names, key=lambda name: name.lower() == "time", default="")


def _from_leads(dataset: xr.Dataset, start: str, lead: str) -> xr.Dataset:
    # What `read` gives is dated at the target period, and its leads are already ours.
    was_read = start == "time" and any({"sha256", "window"} <= set(a.attrs) for a in dataset.values())
    stated = _stated_window(dataset) if was_read else int(dataset.attrs.get("window", 0))
    starts, (leads, window) = start_months(dataset[start]), lead_months(dataset[lead], stated)
    for name, axis in ((start, "init"), (lead, "lead")):
        dims, dataset = dataset[name].dims, dataset.drop_vars(name, errors="ignore")
        if axis in dataset.dims and dims != (axis,):
            raise InputError("its starts and leads do not make a grid. Give each a dimension of its own.")
        dataset = dataset.rename({dims[0]: axis}) if dims else dataset.expand_dims(axis)
    dataset = dataset.assign_coords(init=timeline.first_days(starts), lead=leads)
    if was_read:
        first = starts - timeline.stamp_of(0, window)
        by_lead = [dataset.sel(lead=[k]).assign_coords(init=timeline.first_days(first - k)) for k in leads]
        dataset = xr.concat(by_lead, "lead", data_vars="all", join="outer")
    return dataset.assign_attrs(window=window, layout=lead)


def _from_targets(dataset: xr.Dataset, start: str) -> xr.Dataset:
    """From forecasts that are dated at their target periods, as CPC's and CPT's are."""
    if dataset[start].size == 1:
        dataset = dataset.squeeze(dataset[start].dims)
    elif start in dataset.dims:
        raise InputError("it has several starts but no leads. Give it a dimension named lead.")
    elif dataset[start].isnull().any():
        dataset = dataset.isel({dataset[start].dims[0]: dataset[start].notnull().values})
    starts = time_axis.stamps_of(dataset[start]).months
    dated = time_axis.with_dates(dataset.drop_vars([start, "lead"], errors="ignore"))
    window = max(dated.stamps.window, _stated_window(dataset))
    leads = dated.stamps.months - timeline.stamp_of(starts, window)
    inits, dataset = timeline.first_days(starts), dated.dataset
    if len(np.unique(starts)) == 1:
        dataset = dataset.rename({dated.axis: "lead"}).assign_coords(lead=leads).expand_dims(init=inits[:1])
    else:
        dataset = dataset.assign_coords(init=(dated.axis, inits), lead=(dated.axis, leads))
        dataset = dataset.set_index({dated.axis: ("init", "lead")}).unstack(dated.axis)
    return dataset.assign_attrs(window=window, layout=dated.axis)


def _from_index_plume(dataset: xr.Dataset) -> xr.Dataset:
    """CPC's plume of CFSv2 has no start. It begins with observations, which its last member holds too."""
    members = dataset["anom"].isel(ens=slice(_PLUME_MEMBERS), lev=0, lat=0, lon=0, drop=True)
    members = members.where(abs(members) < 99)
    is_forecast = (members.max("ens") > members.min("ens")).values
    if not is_forecast.any():
        raise InputError("its members are alike in every month, so it holds no forecast. Download it again.")
    months = time_axis.stamps_of(dataset["time"]).months[is_forecast]
    members = members.isel(time=is_forecast).drop_vars("time").rename(ens="member", time="lead")
    members = members.assign_coords(lead=months - months[0]).expand_dims(init=timeline.first_days(months[:1]))
    return members.to_dataset().assign_attrs(title="CFSv2", window=1, layout=INDEX_PLUME)


def _stated_window(dataset: xr.Dataset) -> int:
    return max((int(array.attrs.get("window", 1)) for array in dataset.values()), default=1)
