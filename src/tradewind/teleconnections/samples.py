"""Fields as tables with a row for each year and a column for each cell that has data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from tradewind import prepare, timeline
from tradewind.data import sources
from tradewind.data.fields import Selection
from tradewind.data.files import is_field
from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.teleconnections.settings import Seasonal
from tradewind.timeline import Floats

MOST_CELLS = 200_000
LEAST_PRESENT = 0.9  # the share of years in which a cell must have a value


@dataclass(frozen=True)
class Cells:
    """Where a table's columns lie: on a regular grid, or at the ``stations`` named."""

    lat: Floats
    lon: Floats
    stations: np.ndarray | None
    used: np.ndarray

    @classmethod
    def of(cls, field: xr.DataArray) -> Cells:
        used = field.notnull().mean("year").values >= LEAST_PRESENT
        if not 0 < used.sum() <= MOST_CELLS:
            raise InputError(
                f"{field.name} has {used.sum():,} cells with values in {LEAST_PRESENT:.0%} of the years, "
                f"and needs 1 to {MOST_CELLS:,}. Change its box, grid or years."
            )
        stations = None if regions.is_regular(field) else field[field.dims[1]].values.astype(str)
        return cls(field["lat"].values, field["lon"].values, stations, used)

    def mapped(self, values: Any, **axes: Any) -> xr.DataArray:
        """Values whose last axis is the cells, on the map; ``axes`` label the others."""
        full = np.full((*np.shape(values)[:-1], *self.used.shape), np.nan)
        full[..., self.used] = values
        if self.stations is None:
            return xr.DataArray(full, axes | {"lat": self.lat, "lon": self.lon})
        located = {"lat": ("station", self.lat), "lon": ("station", self.lon)}
        return xr.DataArray(full, axes | {"station": self.stations}).assign_coords(located)

    def weights(self, box: prepare.Box | None = None) -> Floats:
        """Shares of the area, of everything or of a box."""
        layout = self.mapped(np.ones(self.used.sum())).rename("The predictand")
        weights = (regions.areas(layout) * (regions.inside(layout, box) if box else 1)).values[self.used]
        if not weights.any():
            raise InputError(f"The predictand has no values in {box}. Move that target.")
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


def monthly(
    spec: Seasonal, source: sources.Origin, notes: list[str], *, any_name: bool = False
) -> xr.DataArray:
    """The field in its box, unloaded. With ``any_name``, a source's only field need not be the variable."""
    if isinstance(source, str) and not source:
        raise InputError(
            "A field has no data. Give its file in the settings, or with --predictor or --predictand."
        )
    fields = {
        name: array
        for name, array in sources.open_source(source, None, notes, Selection(spec.box)).items()
        if is_field(array)
    }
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


def yearly(
    field: xr.DataArray, spec: Seasonal, last_month: int | None = None, earlier: int = 0
) -> xr.DataArray:
    """Its seasons, each under the year of the first ``last_month`` that does not come before its end.

    ``earlier`` moves the season back by that many months.
    """
    if "time" in field.dims:
        window = int(field.attrs.get("window", 1))
        covered = timeline.months_of(field["time"].values)[:, None] - window // 2 + np.arange(window)
        skipped = np.isin(covered, [timeline.parse_month(month) for month in spec.skip]).any(axis=1)
        field = prepare.seasonal(
            field.isel(time=~skipped), [(month - 1 - earlier) % 12 + 1 for month in spec.season], spec.combine
        )
    elif earlier or spec.skip:
        raise InputError(
            f"{field.name} is already by year, so it has no lags or months to skip. Give monthly data."
        )
    if spec.grid or field["lat"].ndim > 1:
        field = prepare.regrid(field, spec.grid or 2)
    later = (
        spec.years_earlier + (spec.season[-1] > (last_month or 12)) - (spec.season[-1] - 1 - earlier) // 12
    )
    units = str(field.attrs.get("units", ""))
    attrs = field.attrs | {"units": spec.units or units, "variable": str(field.name), "source_units": units}
    field = (field / spec.divide_by).compute().dropna("year", how="all").assign_attrs(attrs)
    return field.assign_coords(year=field["year"] + later)
