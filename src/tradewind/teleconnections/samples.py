"""Fields as tables with a row for each year and a column for each cell that has data."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from tradewind import prepare, timeline
from tradewind.data import sources
from tradewind.data.files import Arrays, is_field
from tradewind.data.selection import Selection
from tradewind.errors import InputError
from tradewind.prepare import amounts, regions, regridding
from tradewind.runtime.archive import saveable
from tradewind.teleconnections.settings import Seasonal
from tradewind.timeline import Floats
from tradewind.units import temperature_scale

MAX_CELLS = 200_000
MAX_GRID_CELLS = 1_000_000  # with those that have no values, such as land
MAX_VALUES = 100_000_000
STATIONS = "stations"  # the name of a field that is made of a table's columns
MIN_PRESENT = 0.9  # the share of years in which a cell must have a value
_GIVE_PLACES = "Give a table with columns station, lat, lon, year, month and value, or leave it out."


@saveable("cells")
@dataclass(frozen=True)
class Cells:
    """Where a table's columns lie: on a regular grid, or at ``stations``, whose places may be NaN."""

    lat: Floats
    lon: Floats
    stations: np.ndarray | None
    used: np.ndarray

    @classmethod
    def of(cls, field: xr.DataArray) -> Cells:
        used = field.notnull().mean("year").values >= MIN_PRESENT
        if not 0 < used.sum() <= MAX_CELLS:
            raise InputError(
                f"{field.name} has {used.sum():,} cells with values in {MIN_PRESENT:.0%} of the years, "
                f"and needs 1 to {MAX_CELLS:,}. Change its box, grid or years."
            )
        stations = None if regions.is_regular(field) else field[field.dims[1]].values.astype(str)
        return cls(field["lat"].values, field["lon"].values, stations, used)

    def mapped(self, values: Any, **axes: Any) -> xr.DataArray:
        """Values whose last axis is the cells, on the map; ``axes`` label the others."""
        full = np.full((*np.shape(values)[:-1], *self.used.shape), np.nan)
        full[..., self.used] = values
        if self.stations is None:
            return xr.DataArray(full, axes | {"lat": self.lat, "lon": self.lon})
        located = {"lat": ("station", self.lat), "lon": ("station", self.lon)} if self.has_places else {}
        return xr.DataArray(full, axes | {"station": self.stations}).assign_coords(located)

    @property
    def has_places(self) -> bool:
        return bool(np.isfinite(self.lat).any())

    def only(self, is_kept: np.ndarray) -> Cells:
        """The same map, with only some of the cells in use."""
        used = self.used.copy()
        used[self.used] = is_kept
        return dataclasses.replace(self, used=used)

    def weights(self, box: prepare.Box | None = None) -> Floats:
        """Shares of the area, of everything or of a box."""
        if not self.has_places:
            if box:
                raise InputError(f"A target is a box, but the stations have no places. {_GIVE_PLACES}")
            return np.full(self.used.sum(), 1 / self.used.sum())
        layout = self.mapped(np.ones(self.used.sum())).rename("The predictand")
        weights = (regions.areas(layout) * (regions.inside(layout, box) if box else 1)).values[self.used]
        if not weights.any():
            raise InputError(f"The predictand has no values in {box}, or is dry there. Move that target.")
        return weights / weights.sum()


@dataclass(frozen=True)
class Table:
    spec: Seasonal
    name: str
    attrs: dict[str, Any]
    cells: Cells
    values: Floats

    @classmethod
    def of(cls, field: xr.DataArray, spec: Seasonal, years: np.ndarray, *, is_sampled: bool = True) -> Table:
        """A field that is only composited need not have every year."""
        field = field.reindex(year=years)
        if (count := int(field.notnull().any(field.dims[1:]).sum())) < 5:
            raise InputError(
                f"{field.name} has {count} of the years {years[0]}–{years[-1]}. Give a longer record."
            )
        cells = Cells.of(field if is_sampled else field.dropna("year", how="all"))
        return cls(
            spec, spec.name or str(field.name), field.attrs, cells, field.values[:, cells.used].astype(float)
        )

    @property
    def is_rain(self) -> bool:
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

    def floor(self, rows: np.ndarray | slice = slice(None)) -> float | None:
        """Zero, if those years show a quantity that cannot be negative. Anomalies and temperatures can be."""
        values = self.values[rows]
        if temperature_scale(self.attrs.get("units", "")):
            return None
        # Packing and interpolation leave traces of negative rain in some records of totals.
        slack = 0.01 if self.is_rain else 0
        return 0.0 if -np.nansum(np.minimum(values, 0)) <= slack * np.nansum(np.abs(values)) else None

    def millimetres_a_day(self) -> float | None:
        """What one unit is, for totals of rain whose units are known."""
        if not self.is_rain or self.floor() is None:
            return None
        months, units = np.array(self.spec.season) - 1, self.attrs.get("units", "")
        days = amounts.days_in(12 * 2001 + months).sum()
        if rate := amounts.rate_in(self.attrs):
            depth, periods = amounts.millimetres(rate.amount), rate.periods(12 * 2001 + months).sum()
        elif amounts.millimetres(self.attrs.get("monthly_units")) == 1000:
            return None  # reanalyses write "m" for metres a day, or an hour
        else:
            is_monthly = self.spec.combine == "mean" and self.attrs.get("is_from_months")
            depth, periods = amounts.millimetres(units), len(months) if is_monthly else 1
        return depth and float(depth * periods / days)


def monthly(
    spec: Seasonal, source: sources.Origin, notes: list[str], *, any_name: bool = False
) -> xr.DataArray:
    """The field in its box, unloaded. With ``any_name``, a source's only field need not be the variable."""
    if isinstance(source, str) and not source:
        raise InputError(
            "A field has no data. Give its file in the settings, or with --predictor or --predictand."
        )
    arrays = sources.open_source(source, None, notes, Selection(spec.box))
    fields = {name: array for name, array in arrays.items() if is_field(array)} or _unplaced(arrays, spec)
    named = [array for name, array in fields.items() if name.lower() == (spec.variable or "").lower()]
    if not named and len(fields) != 1:
        raise InputError(f"The data hold {', '.join(fields) or 'no field'}. Name one field as the variable.")
    if spec.variable and not (named or any_name):
        raise InputError(
            f"The data hold {next(iter(fields))}, not {spec.variable}. If that is the same quantity, give "
            f"{spec.variable}=FILE."
        )
    field = named[0] if named else next(iter(fields.values()))
    if spec.variable and not named:
        notes.append(f"There is no {spec.variable}, so the only field, {field.name}, is used.")
    if field.ndim > len(regions.space_dims(field)) + 1:
        raise InputError(
            f"{field.name} runs along {', '.join(map(str, field.dims))}. Select one level or member."
        )
    return field


def _unplaced(arrays: Arrays, spec: Seasonal) -> Arrays:
    """Series as fields at stations whose places are unknown. Plain columns are a station each."""
    if spec.box or spec.grid:
        raise InputError(f"The data have no lat and lon, so they take no box or grid. {_GIVE_PLACES}")
    fields = {
        name: array.rename({array.dims[-1]: "station"}) for name, array in arrays.items() if array.ndim > 1
    }
    named = {name: array for name, array in arrays.items() if name.lower() == (spec.variable or "").lower()}
    if not fields and (columns := named or arrays):
        if (
            len(
                {(str(each.attrs.get("units", "")), each.attrs.get("window", 1)) for each in columns.values()}
            )
            > 1
        ):
            raise InputError(
                f"The columns {', '.join(columns)} differ in their units or periods, so they are not "
                "stations of one quantity. Name one as the variable."
            )
        name = next(iter(columns)) if len(columns) == 1 else STATIONS
        table = xr.concat(list(columns.values()), "station", join="outer", combine_attrs="drop_conflicts")
        fields = {name: table.assign_coords(station=list(columns)).rename(name).transpose(..., "station")}
    return {
        name: field.assign_coords(
            {axis: ("station", np.full(field.sizes["station"], np.nan)) for axis in ("lat", "lon")}
        )
        for name, field in fields.items()
    }


def yearly(
    field: xr.DataArray,
    spec: Seasonal,
    last_month: int | None = None,
    earlier: int = 0,
    *,
    adds_plainly: bool = False,
) -> xr.DataArray:
    """Its seasons, each under the year of the first ``last_month`` that does not come before its end.

    ``earlier`` moves the season back by that many months. With ``adds_plainly``, a sum ignores the units.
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
    _check_size(field, grid)
    if grid:
        field = prepare.regrid(field, grid)
    later = (
        spec.years_earlier + (spec.season[-1] > (last_month or 12)) - (spec.season[-1] - 1 - earlier) // 12
    )
    field = (field / spec.divide_by).compute().dropna("year", how="all").assign_attrs(attrs)
    return field.assign_coords(year=field["year"] + later)


def _seasons(field: xr.DataArray, spec: Seasonal, earlier: int) -> xr.DataArray:
    if "time" in field.dims:
        window = int(field.attrs.get("window", 1))
        covered = timeline.months_of(field["time"].values)[:, None] - window // 2 + np.arange(window)
        skipped = np.isin(covered, [timeline.parse_month(month) for month in spec.skip]).any(axis=1)
        season = [(month - 1 - earlier) % 12 + 1 for month in spec.season]
        return prepare.seasonal(field.isel(time=~skipped), season, spec.combine)
    if earlier or spec.skip:
        raise InputError(
            f"{field.name} is already by year, so it has no lags or months to skip. Give monthly data."
        )
    if spec.combine == "sum" and (rate := amounts.rate_of(field.attrs["units"])):
        months = 12 * field["year"].values[:, None] + spec.season[-1] - 1 - np.arange(len(spec.season))
        amount = field * xr.DataArray(rate.periods(months).sum(axis=1), dims="year")
        return amount.rename(field.name).assign_attrs(field.attrs, units=rate.amount)
    return field


def _check_size(field: xr.DataArray, grid: float | None) -> None:
    """Before the seasons are loaded. At most two of them are read, to count the cells that have values."""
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
