"""Reads what was observed in the forecasts' seasons, at the places that are scored."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.remote.catalogue import listed_as
from tradewind.data.sources import Origin, label_of
from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.prepare.regions import UncoveredError
from tradewind.teleconnections import samples
from tradewind.teleconnections.cells import Cells
from tradewind.teleconnections.samples import SeasonalField
from tradewind.teleconnections.settings import Seasonal
from tradewind.timeline import Floats
from tradewind.units import differ, difference_to_kelvin, temperature_scale, to_celsius
from tradewind.workflows.verify_fields import places

MARGIN = 3.0  # degrees around the forecasts, which holds the edge cells of a coarse grid


@dataclass(frozen=True)
class SeasonRecord:
    """One season in each of the ``years``. The ``field`` has a column for every place of the layout."""

    years: np.ndarray
    field: SeasonalField

    @property
    def units(self) -> str:
        return str(self.field.attrs.get("units", ""))


def open_observed(
    origins: Sequence[Origin],
    variable: str | None,
    forecast: xr.DataArray,
    mirror: str | Path | None,
    notes: list[str],
) -> list[xr.DataArray]:
    """Open each source's field, unloaded. Several sources must be parts of one record."""
    fields = []
    for origin in origins:
        spec = Seasonal(season=(1,), variable=variable)
        # The catalogue downloads only a box. A file is not cut, since it need not cover one.
        box = places.box_around(places.layout_of(forecast), MARGIN) if listed_as(origin) else None
        try:
            field = samples.monthly(spec.model_copy(update={"box": box}), origin, notes, mirror=mirror)
        except UncoveredError:
            field = samples.monthly(spec, origin, notes, mirror=mirror)
        except InputError as error:
            raise type(error)(str(error).replace("as the variable", "with --target")) from error
        fields.append(field)
    layouts = [places.layout_of(field) for field in fields]
    for origin, layout in zip(origins[1:], layouts[1:], strict=True):
        if not _is_same_network(layouts[0], layout):
            raise InputError(
                f"{label_of(origins[0])} and {label_of(origin)} are on different grids, so they are not "
                "one record. A season must be compared with its own record’s normal, so give only one."
            )
    return fields


def season_record(
    fields: Sequence[xr.DataArray], layout: xr.DataArray, months: tuple[int, ...], combine: Any
) -> SeasonRecord | None:
    """That season in every year that the fields hold it whole, or None if they never do."""
    spec, parts = Seasonal(season=months, combine=combine), []
    by_kind = defaultdict(list)
    for field in fields:
        if (needed := _in_season(field, months)).size:
            kind = "time" in field.dims, field.attrs.get("window", 1), field.attrs.get("units", "")
            by_kind[kind].append(places.onto(needed, layout).compute())
    # Monthly files are joined first, since a season may begin in one and end in the next.
    for alike in by_kind.values():
        joined = reduce(xr.DataArray.combine_first, alike).assign_attrs(alike[0].attrs)
        try:
            yearly = samples.yearly(joined.rename(alike[0].name), spec)
        except InputError:  # no season is whole
            continue
        if yearly.size:
            parts.append(_record(yearly, spec))
    return reduce(_joined, parts) if parts else None


def converter(
    units: str, millimetres_a_day: float | None, record: SeasonRecord
) -> Callable[[Floats], Floats] | None:
    """A function that puts values in the record's units, or None if they are of another quantity.

    ``millimetres_a_day`` is the size of one of the ``units``, if they measure rain.
    """
    if millimetres_a_day and (own := record.field.millimetres_a_day()):
        factor = 1.0 if np.isclose(millimetres_a_day, own) else millimetres_a_day / own
        return lambda values: values * factor
    given, wanted = temperature_scale(units), temperature_scale(record.units)
    if given and wanted:
        zero, degree = to_celsius(0.0, wanted), difference_to_kelvin(1.0, wanted)
        return lambda values: (to_celsius(values, given) - zero) / degree
    return None if differ(units, record.units) else lambda values: values


def _is_same_network(first: xr.DataArray, second: xr.DataArray) -> bool:
    """Whether two layouts are both stations, or grids with the same spacing."""
    if "station" in first.dims or "station" in second.dims:
        return first.dims == second.dims
    if not (regions.is_regular(first) and regions.is_regular(second)):
        return first.shape == second.shape
    steps = [
        [np.ptp(regions.edges(each[dim].values)) / each.sizes[dim] for dim in each.dims]
        for each in (first, second)
    ]
    return bool(np.allclose(steps[0], steps[1], rtol=0.01))


def _in_season(field: xr.DataArray, months: tuple[int, ...]) -> xr.DataArray:
    """The times that could be part of the season, so that no others are read."""
    if "time" not in field.dims:
        return field
    window = int(field.attrs.get("window", 1))
    first = timeline.calendar_month(timeline.months_of(field["time"].values) - timeline.stamp_of(0, window))
    is_needed = np.isin(first, months) if window == 1 else (first == months[0]) & (window == len(months))
    return field.isel(time=np.flatnonzero(is_needed)).drop_vars("start", errors="ignore")


def _record(yearly: xr.DataArray, spec: Seasonal) -> SeasonRecord:
    yearly = yearly.transpose("year", ...)
    cells = Cells(yearly["lat"].values, yearly["lon"].values, None, np.ones(yearly.shape[1:], bool))
    values = yearly.values.reshape(len(yearly), -1).astype(float)
    return SeasonRecord(
        yearly["year"].values, SeasonalField(spec, str(yearly.name), yearly.attrs, cells, values)
    )


def _joined(first: SeasonRecord, second: SeasonRecord) -> SeasonRecord:
    """The years of both, in the units of the first, whose values are used where both have one."""
    convert = converter(second.units, second.field.millimetres_a_day(), first)
    if convert is None:
        raise InputError(f"The observations are in {first.units} and in {second.units}. Give one quantity.")
    years = np.union1d(first.years, second.years)
    values = np.full((2, len(years), first.field.values.shape[1]), np.nan)
    values[0, years.searchsorted(first.years)] = first.field.values
    values[1, years.searchsorted(second.years)] = convert(second.field.values)
    return SeasonRecord(
        years, replace(first.field, values=np.where(np.isnan(values[0]), values[1], values[0]))
    )
