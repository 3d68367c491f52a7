"""Fields as tables with a row for each year and a column for each cell that has data."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import prepare, timeline
from tradewind.data import sources
from tradewind.data.files import Arrays, is_field
from tradewind.data.gridded.fields import MEMBER
from tradewind.data.selection import Selection
from tradewind.errors import InputError
from tradewind.indices import index_named
from tradewind.prepare import amounts, regions, regridding
from tradewind.teleconnections.cells import GIVE_PLACES, MAX_CELLS, Cells
from tradewind.teleconnections.settings import Seasonal
from tradewind.teleconnections.starts import season_named
from tradewind.timeline import Floats
from tradewind.units import temperature_scale

MAX_GRID_CELLS = 1_000_000  # with those that have no values, such as land
MAX_VALUES = 100_000_000
STATIONS = "stations"  # the name of a field that is made of a table's columns
_COMMON_YEAR = 2001  # any year but a leap year


@dataclass(frozen=True)
class SeasonalField:
    """One season of a field, with ``values`` as ``(year, cell)``. ``spec`` is how it was read."""

    spec: Seasonal
    name: str
    attrs: dict[str, Any]
    cells: Cells
    values: Floats

    @classmethod
    def of(
        cls,
        field: xr.DataArray,
        spec: Seasonal,
        years: np.ndarray,
        *,
        needs_every_year: bool = True,
        may_have_gaps: bool = False,
    ) -> SeasonalField:
        """Take those years of the result of `yearly`. One that is only composited need not have them all."""
        field = field.reindex(year=years)
        if (count := int(field.notnull().any(field.dims[1:]).sum())) < 5:
            raise InputError(
                f"{field.name} has {count} of the years {years[0]}–{years[-1]}. Give a longer record."
            )
        cells = Cells.of(
            field if needs_every_year else field.dropna("year", how="all"), may_have_gaps=may_have_gaps
        )
        return cls(
            spec, spec.name or str(field.name), field.attrs, cells, field.values[:, cells.used].astype(float)
        )

    @property
    def start(self) -> int | None:
        """The calendar month (1–12) in which a dynamical model's forecasts start, if that is known."""
        return self.spec.start

    @property
    def is_dynamical(self) -> bool:
        """Whether it holds a dynamical model's forecasts, and not observations."""
        return self.start is not None

    @property
    def is_index(self) -> bool:
        """Whether it is one series, such as Niño 3.4 or a box's mean. That is one station with no place."""
        return bool(self.attrs.get("is_index"))

    @property
    def is_rain(self) -> bool:
        """Whether its names, units or values show it to be precipitation."""
        names = " ".join(str(self.attrs.get(key, "")) for key in ("variable", "long_name", "standard_name"))
        units = self.attrs.get("monthly_units", "")
        if amounts.is_rain(f"{self.spec.name} {names}", units):
            return True
        if np.nanmin(self.values) < 0:
            return False
        if units:
            return amounts.millimetres(units) == 1
        # Gauges often come with no name or units. Rain varies far more about its mean than temperature does.
        return bool(np.mean(np.nanstd(self.values, axis=0) > 0.08 * np.nanmean(self.values, axis=0)) > 0.5)

    @property
    def quantity(self) -> str:
        """``"rain"``, ``"temperature"`` or ``"other"``."""
        if temperature_scale(self.attrs.get("units", "")):
            return "temperature"
        return "rain" if self.is_rain else "other"

    def floor(self, rows: np.ndarray | slice = slice(None)) -> float | None:
        """Return zero if those years show a quantity that cannot be negative, and otherwise None."""
        values = self.values[rows]
        if temperature_scale(self.attrs.get("units", "")):
            return None
        if not np.any(values < 0):
            return 0.0
        # Packing and interpolation leave traces of negative rain in some records of totals.
        slack = 0.01 if self.is_rain else 0
        return 0.0 if -np.nansum(np.minimum(values, 0)) <= slack * np.nansum(np.abs(values)) else None

    def millimetres_a_day(self) -> float | None:
        """Return one unit in mm a day, for totals of rain whose units are known, and otherwise None."""
        if not self.is_rain or self.floor() is None:
            return None
        months, units = (
            timeline.month_of(_COMMON_YEAR, np.array(self.spec.season)),
            self.attrs.get("units", ""),
        )
        days = amounts.days_in(months).sum()
        if rate := amounts.rate_in(self.attrs):
            depth, periods = amounts.millimetres(rate.amount), rate.periods(months).sum()
        elif amounts.millimetres(self.attrs.get("monthly_units")) == 1000:
            return None  # reanalyses write "m" for metres a day, or an hour
        else:
            is_monthly = self.spec.combine == "mean" and self.attrs.get("is_from_months")
            depth, periods = amounts.millimetres(units), len(months) if is_monthly else 1
        return depth and float(depth * periods / days)


def monthly(
    spec: Seasonal, source: sources.Origin, notes: list[str], *, mirror: str | Path | None = None
) -> xr.DataArray:
    """Open one source's field in its box, without loading it."""
    selection = Selection(spec.box, may_be_yearly=True, may_be_gauges=not spec.variable)
    arrays = sources.open_source(source, mirror, notes, selection)
    return of_one_level(chosen_field(arrays, spec, notes))


def named(arrays: Arrays, variable: str | None) -> Arrays:
    """Return the array of that name, whatever its capitals. An index may be spelt otherwise, or be totals."""
    index = index_named(variable or "")
    names = [(variable or "").lower(), *([index.name, f"{index.name}_total"] if index else [])]
    found = ({key: array for key, array in arrays.items() if key.lower() == name.lower()} for name in names)
    return next(filter(None, found), {})


def chosen_field(arrays: Arrays, spec: Seasonal, notes: list[str], *, any_name: bool = False) -> xr.DataArray:
    """Pick a source's field, stations or index. With ``any_name``, a lone one may have any name."""
    wanted = named(arrays, spec.variable) if spec.variable else _named_as_season(arrays, spec)
    fields = {name: array for name, array in (wanted or arrays).items() if is_field(array)}
    is_table = not (wanted or fields) and len(arrays) > 1 and spec.variable not in (None, STATIONS)
    if is_table and (not any_name or any(map(index_named, arrays))):
        raise InputError(
            f"The data hold {', '.join(list(arrays)[:30])}, not {spec.variable}. Name one as the variable; "
            "or if the columns are stations, leave the variable out."
        )
    fields = fields or _unplaced(wanted or arrays, spec)
    if len(fields) != 1:
        raise InputError(f"The data hold {', '.join(fields) or 'no field'}. Name one field as the variable.")
    field = next(iter(fields.values()))
    if spec.variable and not wanted and spec.variable != field.name:
        if not any_name:
            raise InputError(
                f"The data hold {field.name}, not {spec.variable}. If that is the same quantity, give "
                f"{spec.variable}=FILE."
            )
        notes.append(f"There is no {spec.variable}, so the only field, {field.name}, is used.")
    return field


def _named_as_season(arrays: Arrays, spec: Seasonal) -> Arrays:
    """Of yearly variables that are all named for seasons, the one of this season."""
    seasons = {name: season_named(name) for name, array in arrays.items() if "year" in array.dims}
    if not spec.season or len(seasons) < len(arrays) or not all(seasons.values()):
        return {}
    if spec.season not in seasons.values():
        raise InputError(f"The data hold {', '.join(arrays)}, not {spec.season_name}. Change the season.")
    return {name: arrays[name] for name, season in seasons.items() if season == spec.season}


def of_one_level(field: xr.DataArray) -> xr.DataArray:
    """Return the field, unless it has an axis beside time and space."""
    if field.ndim > len(regions.space_dims(field)) + 1:
        raise InputError(
            f"{field.name} runs along {', '.join(map(str, field.dims))}. Select one level or member."
        )
    return field


def _unplaced(arrays: Arrays, spec: Seasonal) -> Arrays:
    """Treat series as fields at stations whose places are unknown. Each plain column is a station."""
    if spec.box or spec.grid:
        raise InputError(f"The data have no lat and lon, so they take no box or grid. {GIVE_PLACES}")
    fields, columns = {}, {}
    for name, array in arrays.items():
        array = array.rename({dim: "member" for dim in array.dims if MEMBER.fullmatch(str(dim))})
        if places := [dim for dim in array.dims if dim not in ("time", "year", "lead", "member")]:
            fields[name] = array.rename({places[-1]: "station"}).transpose(..., "station")
        else:
            columns[name] = array
    if not fields and columns:
        quantities = {
            (str(each.attrs.get("units", "")), each.attrs.get("window", 1)) for each in columns.values()
        }
        if len(quantities) > 1:
            raise InputError(
                f"The columns {', '.join(columns)} differ in their units or periods, so they are not "
                "stations of one quantity. Name one as the variable."
            )
        name = next(iter(columns)) if len(columns) == 1 else STATIONS
        table = xr.concat(list(columns.values()), "station", join="outer", combine_attrs="drop_conflicts")
        table = table.assign_coords(station=list(columns)).assign_attrs(is_index=int(len(columns) == 1))
        fields = {name: table.rename(name).transpose(..., "station")}
    return {name: _without_places(field) for name, field in fields.items()}


def _without_places(field: xr.DataArray) -> xr.DataArray:
    unknown = np.full(field.sizes["station"], np.nan)
    return field.assign_coords(lat=("station", unknown), lon=("station", unknown))


def paired(
    field: xr.DataArray, spec: Seasonal, predictand: Seasonal, earlier: int = 0, *, adds_plainly: bool = False
) -> xr.DataArray:
    """As `yearly`, with each of a predictor's seasons under the year of the season that it forecasts.

    The coordinate ``start`` is the number of the first month that the predictor has not seen.
    """
    seasons = yearly(field, spec, earlier=earlier, adds_plainly=adds_plainly)
    # These months are counted for the seasons that end in the year zero.
    last, target_last = (timeline.month_of(0, each.season[-1]) for each in (spec, predictand))
    if spec.lead is None:
        start = last - earlier + 1
        shift = int(last > target_last)
    else:
        start, target_first = (
            last - len(spec.season) + 1 - spec.lead,
            target_last - len(predictand.season) + 1,
        )
        nearest, soonest = timeline.year_of(last - target_last + 5), -timeline.year_of(target_first - start)
        if soonest > nearest and start <= timeline.month_of(nearest) + target_last and not spec.years_earlier:
            raise InputError(
                f"{spec.name or field.name} starts in {timeline.MONTH_NAMES[timeline.month_in_year(start)]}, "
                f"when {predictand.season_name} has begun. Choose an earlier start, or a later season."
            )
        shift = max(nearest, soonest)
    years = seasons["year"].values
    starts = timeline.month_of(years - spec.years_earlier) + start
    return seasons.assign_coords(year=years + shift).assign_coords(start=("year", starts))


def yearly(
    field: xr.DataArray,
    spec: Seasonal,
    *,
    earlier: int = 0,
    adds_plainly: bool = False,
) -> xr.DataArray:
    """Reduce a field to one season a year, on the grid that its settings ask for.

    ``earlier`` moves the season back by that many months, under the same year. With ``adds_plainly``, a sum
    ignores the units, as it did for models saved in format 1.
    """
    source_units = str(field.attrs.get("units", ""))
    # A rate in the settings describes the data after their division. Other units there only label the result.
    units = spec.units if spec.units and amounts.rate_of(spec.units) else source_units
    is_from_months = "time" in field.dims and int(field.attrs.get("window", 1)) == 1
    own = {"variable": str(field.name), "source_units": source_units, "is_from_months": int(is_from_months)}
    field = field.assign_attrs(units="" if adds_plainly else units)
    if adds_plainly:
        field.attrs.pop("mean_of", None)
    field = _seasons(field, spec, earlier)
    own["monthly_units"] = spec.units or units
    if spec.units and units != spec.units:
        own["units"] = spec.units
    elif spec.divide_by != 1 and not spec.units and units:
        own["units"] = f"{spec.divide_by:g} {field.attrs['units']}"
    attrs, grid = field.attrs | own, spec.grid or (2 if field["lat"].ndim > 1 else None)
    if spec.box_mean and field["lat"].notnull().any():
        field = _without_places(prepare.box_mean(field).expand_dims(station=[str(field.name)], axis=-1))
        attrs, grid = attrs | {"is_index": 1}, None
    _check_size(field, grid)
    if grid:
        field = prepare.regrid(field, grid)
    years_moved = timeline.year_of(timeline.month_of(0, spec.season[-1]) - earlier)
    shift = spec.years_earlier - years_moved
    field = (field / spec.divide_by).compute().dropna("year", how="all").assign_attrs(attrs)
    return field.assign_coords(year=field["year"] + shift)


def _seasons(field: xr.DataArray, spec: Seasonal, earlier: int) -> xr.DataArray:
    if "time" in field.dims:
        window = int(field.attrs.get("window", 1))
        covered = timeline.months_of(field["time"].values)[:, None] - window // 2 + np.arange(window)
        skipped = np.isin(covered, [timeline.parse_month(month) for month in spec.skip]).any(axis=1)
        season = [timeline.calendar_month(timeline.month_of(0, month) - earlier) for month in spec.season]
        return prepare.seasonal(field.isel(time=~skipped), season, spec.combine)
    if earlier or spec.skip:
        raise InputError(
            f"{field.name} is already by year, so it has no lags or months to skip. Give monthly data."
        )
    if field.attrs.get("spans_two_years") and (spec.season[-1] <= 6 or spec.season[0] > spec.season[-1]):
        field = field.assign_coords(year=field["year"] + 1)
    if month := field.attrs.get("dated_month"):
        field = _by_last_year(field, spec, month)
    if spec.combine == "sum" and (rate := amounts.rate_of(field.attrs["units"])):
        months = timeline.month_of(field["year"].values[:, None], spec.season[-1]) - np.arange(
            len(spec.season)
        )
        amount = field * xr.DataArray(rate.periods(months).sum(axis=1), dims="year")
        return amount.rename(field.name).assign_attrs(field.attrs, units=rate.amount)
    return field


def _by_last_year(field: xr.DataArray, spec: Seasonal, month: int) -> xr.DataArray:
    """Put values that are dated in one ``month`` of each year under the year in which their season ends."""
    if month not in (*spec.season, 1, 12):  # the first or last day of a year may stand for all of it
        raise InputError(
            f"{field.name} has one value a year, dated in {timeline.MONTH_NAMES[month - 1]}, which is not in "
            f"{spec.season_name}. Change the season, or give years in place of the dates."
        )
    if month in spec.season and month > spec.season[-1]:
        return field.assign_coords(year=field["year"] + 1)
    return field


def _check_size(field: xr.DataArray, grid: float | None) -> None:
    """Refuse a field that is too large, before it is loaded. At most two seasons are read to count cells."""
    size = math.prod(map(len, regridding.axes_of(field, grid))) if grid else field[0].size
    count = size
    if MAX_CELLS < size <= MAX_GRID_CELLS:
        count = round(size * float(field[[0, -1]].notnull().mean()))
    if count > MAX_CELLS:
        raise InputError(
            f"{field.name} has {count:,} cells{f' on a grid of {grid:g}°' if grid else ''}, past the "
            f"limit of {MAX_CELLS:,}. Give it a coarser grid or a smaller box."
        )
    if size * field.sizes["year"] > MAX_VALUES:
        raise InputError(
            f"{field.name} has {field.sizes['year']:,} years of {size:,} cells, past the limit of "
            f"{MAX_VALUES:,} values. Give it a coarser grid, a smaller box or a shorter record."
        )
