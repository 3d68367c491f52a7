"""Finds the dates of labelled data, and the months that each value covers."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.data import cf
from tradewind.data.gridded.simulated import has_model_calendar
from tradewind.data.tabular import dates
from tradewind.data.tabular.dates import DAYS_IN_MONTH, Stamps
from tradewind.errors import InputError
from tradewind.timeline import Floats

_TOLERANCE = 0.02  # months: an edge this near the turn of a month is on it
_TIME_NAME = re.compile(r"t|time|date|valid_time|time_centered", re.IGNORECASE)
_START_NAME = re.compile(
    r"s|init(_?time)?|start(_?date)?|forecast_reference_time|indexing_time", re.IGNORECASE
)


class DatedDataset(NamedTuple):
    """A dataset without its time bounds, the name of its time dimension, and the date of each step."""

    dataset: xr.Dataset
    axis: str
    stamps: Stamps
    notes: list[str]
    is_yearly: bool = False


def holds_dates(array: xr.DataArray) -> bool:
    """Whether the values are dates, or numbers whose units make them dates."""
    return cf.holds_dates(array) or bool(re.search(" since | as %Y", str(array.attrs.get("units"))))


def holds_starts(array: xr.DataArray) -> bool:
    """Whether these are the dates on which forecasts began."""
    is_named = array.attrs.get("standard_name") == "forecast_reference_time"
    return bool(is_named or _START_NAME.fullmatch(str(array.name))) and holds_dates(array)


def holds_years(time: xr.DataArray) -> bool:
    """Whether an axis counts plain years, as one of seasonal means does."""
    if time.dtype.kind not in "iuf" or holds_dates(time):
        return False
    return bool(
        np.all(time.values % 1 == 0) and (time.name == "year" or 1000 < time.min() <= time.max() < 3000)
    )


def time_name(dataset: xr.Dataset) -> str:
    """The variable with the dates. It may stand beside an axis that has none, or be a single date."""
    ranks = {}
    for name in [*dataset.dims, *dataset.variables]:
        array = dataset[name]
        is_axis = name in dataset.dims
        is_named = bool(_TIME_NAME.fullmatch(str(name))) or array.attrs.get("standard_name") == "time"
        if array.ndim > 1 or not array.size:
            continue
        is_dates = holds_dates(array)
        is_column_of_dates = array.ndim == 1 and str(name).lower() in ("time", "date")
        if is_dates or (is_named and (is_axis or is_column_of_dates)):
            # NEMO may leave its axis all zeros, and GRIB's axis is the start of a forecast.
            is_blank = array.size > 1 and bool(np.all(array.values == array.values[0]))
            is_start = is_dates and holds_starts(array)
            ranks[str(name)] = (not array.ndim, is_blank, not is_dates, is_start, not is_axis, not is_named)
    best = min(ranks, key=ranks.__getitem__, default=None)
    if "year" in dataset.dims and "month" not in dataset.dims and best not in dataset.dims:
        return "year"
    if best is None:
        raise InputError("it has no time axis. Give its series a dimension of dates named 'time'.")
    return best


def time_axis(dataset: xr.Dataset) -> str:
    """The dimension of time; or for a single date, its name."""
    name = time_name(dataset)
    return str(dataset[name].dims[0]) if dataset[name].ndim else name


def with_dates(dataset: xr.Dataset) -> DatedDataset:
    """Work out the period of each time step. A mean over several months is dated at its centre month."""
    name, notes = time_name(dataset), list[str]()
    if not dataset[name].ndim:
        # Without dask, a new axis would load the values.
        dataset = dataset.set_coords(name).chunk().expand_dims(name)
    time, axis = dataset[name], str(dataset[name].dims[0])
    if holds_years(time):
        januaries = timeline.month_of(time.values.astype(int))
        return DatedDataset(dataset, axis, Stamps.monthly(januaries), notes, is_yearly=True)
    stamps = stamps_of(time)
    names, edges = _time_bounds(dataset, time, stamps)
    if edges:
        rows, stamps = _stamps_from_bounds(edges[0], edges[1], stamps, notes)
        dataset = dataset if rows.all() else dataset.isel({axis: rows})
    elif (window := _point_width(time, stamps)) > 1:
        # The centre of an even number of months is the turn of a month, give or take a day.
        centres = (
            stamps.months if window % 2 else np.round(fractional_months(stamps) - _TOLERANCE).astype(np.int64)
        )
        stamps = Stamps.monthly(centres, window)
    else:
        stamps = _stamps_without_bounds(dataset, time, stamps, notes)
    starts = [key for key, array in dataset.coords.items() if array.dims in ((), (axis,)) and key != name]
    start = next((dataset[key] for key in starts if holds_starts(dataset[key])), None)
    dataset = dataset.drop_vars([*names, name, _declared_bounds(time)], errors="ignore")
    if start is not None:
        dataset = _with_starts(dataset, axis, start, stamps)
    return DatedDataset(dataset, axis, stamps, notes)


def _with_starts(dataset: xr.Dataset, axis: str, start: xr.DataArray, stamps: Stamps) -> xr.Dataset:
    """With the first day of the month in which each forecast began, as ``start``."""
    values = np.broadcast_to(start.values, stamps.months.shape)
    known, starts = ~pd.isna(values), np.full(len(values), np.datetime64("NaT", "s"))
    if not known.any():
        return dataset
    months = _decoded(values[known], start.attrs).months
    if start.name not in ("S", "start") and np.any(months >= stamps.months[known]):
        return dataset  # an analysis has a start too, but no lead
    starts[known] = timeline.first_days(months)
    return dataset.assign_coords(start=(axis, starts))


def stamps_of(time: xr.DataArray) -> Stamps:
    """The dates as they are written, whatever period they stand for."""
    return _decoded(np.atleast_1d(time.values), time.attrs)


def _decoded(values: np.ndarray, attrs: dict[Any, Any]) -> Stamps:
    units = str(attrs.get("units", ""))
    if pd.isna(values).any():
        raise InputError(
            f"step {int(pd.isna(values).argmax()) + 1} of its time axis has no date. Give that step its date."
        )
    if values.dtype.kind == "M" or hasattr(values[0], "daysinmonth"):
        return Stamps.of(values)
    if re.match("months? since", units):
        whole = np.floor(values + 1e-3).astype(np.int64)
        return _from_fractions(timeline.parse_month(units.split()[2]) + whole, np.maximum(values - whole, 0))
    if " as %Y%m" in units:
        return _from_cdo_numbers(values, has_days="%d" in units)
    if " since " in units:
        time_attrs = {key: attrs[key] for key in ("units", "calendar") if key in attrs}
        if str(time_attrs.get("calendar")) == "360":
            time_attrs["calendar"] = "360_day"
        try:
            # Model years before 1582 decode well, but with a warning.
            with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
                return Stamps.of(xr.decode_cf(xr.Dataset({"t": ("step", values, time_attrs)}))["t"].values)
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"its time units, {units!r}, are not understood. Use 'days since DATE'."
            ) from error
    if values.dtype.kind in "iuf" and values.min() < 1000:
        raise InputError("its time axis has numbers but no units. Add units such as 'days since 1950-01-01'.")
    cells = [str(value).removesuffix(".0") for value in values.astype(str)]
    try:
        return dates.from_cells(cells, range(1, len(values) + 1))
    except InputError as error:
        raise InputError(
            f"its time axis, which begins with {cells[0]}, does not hold dates. "
            "Give it units such as 'days since 1950-01-01'."
        ) from error


def _from_fractions(months: np.ndarray, shares: Floats) -> Stamps:
    stamps = Stamps.monthly(months)
    return stamps._replace(days=shares * stamps.month_lengths)


def _from_cdo_numbers(values: Floats, has_days: bool) -> Stamps:
    """CDO writes the date itself as a number: 20010115.5, or 200101.5."""
    whole, rest = np.divmod(values, 100 if has_days else 1)
    years, months = np.divmod(whole.astype(np.int64), 100)
    if np.any((months < 1) | (months > 12) | (rest >= 32)):
        raise InputError("its time axis has a number that is no date. Correct it, as with cdo settaxis.")
    if has_days:
        return Stamps.monthly(timeline.month_of(years, months))._replace(days=np.maximum(rest - 1, 0))
    return _from_fractions(timeline.month_of(years, months), rest)


def fractional_months(stamps: Stamps) -> Floats:
    """Month numbers, plus the fraction of the month that has passed."""
    return stamps.months + stamps.days / stamps.month_lengths


def _declared_bounds(time: xr.DataArray) -> str:
    return str((time.encoding | time.attrs).get("bounds", ""))


def _time_bounds(dataset: xr.Dataset, time: xr.DataArray, stamps: Stamps) -> tuple[list[str], list[Stamps]]:
    """The variables that give each period's first and last moment, and those moments."""
    if all(name in dataset.variables and dataset[name].dims == time.dims for name in ("Ti", "Tf")):
        return ["Ti", "Tf"], [stamps_of(dataset["Ti"]), stamps_of(dataset["Tf"])]
    declared, shape = _declared_bounds(time), sorted([time.size, 2])
    likely = [str(name) for name in dataset.variables if re.search("bnd|bound", str(name), re.IGNORECASE)]
    for name in [declared, *likely]:
        bounds = dataset.variables.get(name)
        if bounds is None or time.dims[0] not in bounds.dims or sorted(bounds.shape) != shape:
            continue
        time_attrs = time.encoding | time.attrs | (bounds.attrs if holds_dates(dataset[name]) else {})
        try:
            edges = [
                _decoded(edge, time_attrs) for edge in np.sort(bounds.transpose(*time.dims, ...).values).T
            ]
        except InputError:  # some providers leave them unfilled
            continue
        first, stamped, last = map(fractional_months, (edges[0], stamps, edges[1]))
        if name == declared or np.all((first - _TOLERANCE <= stamped) & (stamped <= last + 0.1)):
            return [name], edges
    return [], []


def _stamps_from_bounds(
    begin: Stamps, end: Stamps, stamps: Stamps, notes: list[str]
) -> tuple[np.ndarray, Stamps]:
    """Which periods are whole, and their middles. Some models date a mean at the end of its period."""
    first, last = fractional_months(begin), fractional_months(end)
    all_rows = np.ones(len(first), bool)
    if np.median(last - first) < 1.5:
        if np.median(last - first) > 0.9 and np.all(abs(first % 1 - 0.5) < 0.1):
            return all_rows, stamps  # bounds that were guessed, halfway between the stamps
        # Counted in days, so that the middles of days and weeks stay evenly spaced.
        span = (end.months - begin.months) * begin.month_lengths + end.days - begin.days
        middle = begin.days + span / 2
        is_next = middle >= begin.month_lengths
        return all_rows, Stamps(
            begin.months + is_next,
            np.where(is_next, middle - begin.month_lengths, middle),
            np.where(is_next, end.month_lengths, begin.month_lengths),
        )
    months = np.floor(first + _TOLERANCE).astype(np.int64)
    windows = np.ceil(last - _TOLERANCE).astype(np.int64) - months
    window = int(windows.max())
    whole = windows == window
    if not whole[1:-1].all():
        raise InputError("its periods have different lengths. Put each length in a file of its own.")
    if not whole.all():
        notes.append(f"a period at the edge of the record has fewer than {window} months, and is left out.")
    return whole, Stamps.monthly(timeline.stamp_of(months[whole], window), window)


def _point_width(time: xr.DataArray, stamps: Stamps) -> int:
    """The months that the IRI Data Library's ``pointwidth`` gives each step."""
    width, units = float(time.attrs.get("pointwidth", 0)), str((time.encoding | time.attrs).get("units"))
    if len(np.unique(stamps.months)) < len(stamps.months):
        return 1
    # It stays in months when xarray rewrites the dates as days.
    if width <= 12:
        return round(width)
    return round(width / DAYS_IN_MONTH) if units.startswith("day") else 1


def _stamps_without_bounds(
    dataset: xr.Dataset, time: xr.DataArray, stamps: Stamps, notes: list[str]
) -> Stamps:
    """Decide whether a date at the turn of a month opens its month or, as in CESM, closes it."""
    if np.any(stamps.days > 0) or np.any(np.diff(stamps.months) != 1):
        return stamps
    declared, months = _declared_bounds(time), stamps.months
    is_mean = bool(declared) or any("mean" in str(a.attrs.get("cell_methods")) for a in dataset.values())
    units = str((time.encoding | time.attrs).get("units"))
    origin = re.search(r"since (\d+)-0?1-0?1\b", units)
    follows_origin = origin is not None and months[0] == timeline.month_of(int(origin[1]), 2)
    is_february_to_january = timeline.month_in_year(months[[0, -1]]).tolist() == [1, 0]
    if is_mean and sum((is_february_to_january, follows_origin, has_model_calendar(time))) >= 2:
        notes.append(
            "its time bounds are absent. Its stamps begin on 1 February, so each is taken as the end of its "
            f"month, and the first mean as {timeline.in_words(months[0] - 1)}."
        )
        return Stamps.monthly(months - 1)
    if declared:
        notes.append(
            f"its time bounds, {declared}, are absent. Each stamp is taken as the first day of its month. "
            "If the stamps close their months, add the bounds."
        )
    return stamps
