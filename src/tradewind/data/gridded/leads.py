"""Re-dates forecasts that are stored by start and lead, so that time is the month forecast."""

import re

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.gridded import time_axis
from tradewind.errors import InputError

LEAD_NAME = r"lead(_?time)?|l|forecastmonth|forecast_period"


def lead_months(lead: xr.DataArray, window: int = 0) -> tuple[np.ndarray, int]:
    """The whole months from a start to the first month of each target period, and that period's length.

    A file of Tradewind's own states its ``window``, and its leads are already counted in this way.
    """
    if str(lead.name).lower() == "forecastmonth":  # C3S counts the first month as 1
        return np.atleast_1d(lead.values).astype(int) - 1, 1
    if not _is_in_months(lead):
        units = lead.attrs.get("units", "days")
        raise InputError(f"its leads are in {units}. Give monthly means, with leads in months.")
    values = np.atleast_1d(lead.values).astype(float)
    if width := round(float(lead.attrs.get("pointwidth", 0))):  # IRI's lead reaches the period's centre
        return np.ceil(values - width / 2 - 1e-3).astype(int), width
    if values.min() == 1 and not window:
        raise InputError(
            "its leads begin at 1, which may be the start month or the next. Number the start month 0 or 0.5."
        )
    return np.floor(values).astype(int), window or 1


def start_months(start: xr.DataArray) -> np.ndarray:
    """The month of each forecast's start, of which there may be only one in a month."""
    months = time_axis.stamps_of(start).months
    if len(np.unique(months)) < len(months):
        raise InputError(
            "it has several starts in one month. Join them as members of the next month's first day."
        )
    return months


def by_target(dataset: xr.Dataset) -> xr.Dataset:
    """On a ``time`` axis of target periods, with their ``window`` and ``start``. Other data are unchanged.

    Where several starts forecast the same period, they lie along ``lead``.
    """
    coords = [array for array in dataset.coords.values() if array.ndim < 2]
    start = next((array for array in coords if time_axis.holds_starts(array)), None)
    lead = next((array for array in coords if _is_lead(array)), None)
    if start is None or lead is None or (start.ndim and start.dims == lead.dims):
        return dataset
    dates = dataset[time_axis.time_name(dataset)]
    is_dated = not time_axis.holds_starts(dates) and dates.dims in (start.dims, lead.dims)
    is_one_step = lead.size == 1 and not _is_in_months(lead)  # as of an analysis or an accumulation
    if (is_dated and dates.name in dataset.dims) or (is_one_step and (is_dated or not lead.values.any())):
        return dataset
    leads, window = lead_months(lead, int(dataset.attrs.get("window", 0)))
    starts = start_months(start)
    dims = {*start.dims, *lead.dims}
    unwanted = [name for name, array in dataset.items() if 0 < len(dims & set(array.dims)) < len(dims)]
    unwanted += [name for name, array in dataset.coords.items() if dims & set(array.dims)]
    dataset = dataset.drop_vars({*unwanted, start.name, lead.name, dates.name})
    names = [name for name, array in dataset.items() if dims <= set(array.dims) and array.ndim]
    forecasts = dataset[names]
    if len(leads) > 1 or not start.ndim:  # without dask, joining would load the values
        forecasts = forecasts.chunk(dict.fromkeys(start.dims, "auto") | dict.fromkeys(lead.dims, 1))
    parts = []
    for k, months in enumerate(leads):
        part = forecasts.isel(dict.fromkeys(lead.dims, k))
        part = part.rename({start.dims[0]: "time"}) if start.ndim else part.expand_dims("time")
        time = timeline.first_days(timeline.stamp_of(starts + months, window))
        parts.append(part.assign_coords(time=time, start=("time", timeline.first_days(starts))))
    whole = _joined(parts, leads)
    whole = whole.assign({name: array.assign_attrs(window=window) for name, array in whole.items()})
    return whole.assign(dataset.drop_vars(names).data_vars)


def with_lead(array: xr.DataArray) -> xr.DataArray:
    """With the attribute ``lead``, if all its starts are equally far from their target periods."""
    if "start" not in array.coords:
        return array
    known = array["start"].notnull().values
    times, starts = (timeline.months_of(array[name].values[known]) for name in ("time", "start"))
    leads = np.unique(times - timeline.stamp_of(starts, int(array.attrs.get("window", 1))))
    return array.assign_attrs(lead=int(leads[0])) if len(leads) == 1 else array


def _is_lead(array: xr.DataArray) -> bool:
    is_named = re.fullmatch(LEAD_NAME, str(array.name), re.IGNORECASE)
    return bool(is_named) or array.attrs.get("standard_name") == "forecast_period"


def _is_in_months(lead: xr.DataArray) -> bool:
    units = str(lead.attrs.get("units", "months")).lower()
    return lead.dtype.kind != "m" and (units.startswith("month") or units == "1")


def _joined(parts: list[xr.Dataset], leads: np.ndarray) -> xr.Dataset:
    if len(parts) == 1:
        return parts[0]
    times = np.concatenate([part["time"].values for part in parts])
    if len(np.unique(times)) == len(times):
        return xr.concat(parts, "time", data_vars="all", coords="minimal", compat="override")
    parts = [part.drop_vars("start") for part in parts]
    whole = xr.concat(parts, "lead", data_vars="all", coords="minimal", compat="override", join="outer")
    return whole.assign_coords(lead=("lead", leads, {"units": "months"}))
