"""Where the columns of a seasonal table lie, and how much of the map each one stands for."""

from __future__ import annotations

import dataclasses
import difflib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from tradewind import prepare
from tradewind.errors import InputError
from tradewind.prepare import regions
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats

MAX_CELLS = 200_000
MIN_PRESENT = 0.9  # the share of years in which a predictor's cell must have a value
MIN_PREDICTAND_PRESENT, MIN_PREDICTAND_YEARS = 0.5, 8
GIVE_PLACES = "Give a table with columns station, lat, lon, year, month and value, or leave it out."


def years_needed(years: int) -> int:
    """Return in how many of a record's years a predictand's cell must have a value."""
    return max(math.ceil(MIN_PREDICTAND_PRESENT * years), MIN_PREDICTAND_YEARS)


@saveable("cells")
@dataclass(frozen=True)
class Cells:
    """Where a table's columns lie: on a grid, or at ``stations``, whose ``lat`` and ``lon`` may be NaN.

    ``used`` is a mask of the grid or of the stations, which is true for those that are columns.
    ``station_names`` are there if the source has names beside the stations' identifiers.
    """

    lat: Floats
    lon: Floats
    stations: np.ndarray | None
    used: np.ndarray
    station_names: np.ndarray | None = None

    @classmethod
    def of(cls, field: xr.DataArray, *, may_have_gaps: bool = False) -> Cells:
        """Use the cells of a yearly field that have enough values."""
        years = field.sizes["year"]
        needed = years_needed(years) if may_have_gaps else math.ceil(round(MIN_PRESENT * years, 6))
        used = field.count("year").values >= needed
        if not 0 < used.sum() <= MAX_CELLS:
            raise InputError(
                f"{field.name} has {used.sum():,} cells with values in {needed} of the {years} years, "
                f"and needs 1 to {MAX_CELLS:,}. Change its box, grid or years."
            )
        stations = None if regions.is_regular(field) else field[field.dims[1]].values.astype(str)
        names = field["station_name"].values.astype(str) if "station_name" in field.coords else None
        return cls(field["lat"].values, field["lon"].values, stations, used, names)

    @property
    def labels(self) -> np.ndarray:
        """What to call each station, used or not: its name, or else its identifier. A grid has none."""
        if self.stations is None:
            return np.empty(0, str)
        if self.station_names is None:
            return self.stations
        return np.where(self.station_names == "", self.stations, self.station_names)

    def mapped(self, values: Any, **axes: Any) -> xr.DataArray:
        """Put values whose last axis is the cells on the map. ``axes`` label their other axes."""
        values = np.asarray(values)
        values = values.astype(np.result_type(values, np.float32), copy=False)
        # Taking a column for every place is several times as fast as assigning through a mask.
        full = values.take(self.used.cumsum().reshape(self.used.shape) - 1, axis=-1)
        full[..., ~self.used] = np.nan
        if self.stations is None:
            return xr.DataArray(full, axes | {"lat": self.lat, "lon": self.lon})
        located = {"lat": ("station", self.lat), "lon": ("station", self.lon)} if self.has_places else {}
        if self.station_names is not None:
            located["station_name"] = ("station", self.labels)
        return xr.DataArray(full, axes | {"station": self.stations}).assign_coords(located)

    @property
    def has_places(self) -> bool:
        """Whether the latitudes and longitudes are known."""
        return bool(np.isfinite(self.lat).any())

    def only(self, is_chosen: np.ndarray) -> Cells:
        """Return the same map with only the chosen columns in use."""
        used = self.used.copy()
        used[self.used] = is_chosen
        return dataclasses.replace(self, used=used)

    def weights(self, target: prepare.Box | Sequence[str] | None = None) -> Floats:
        """Return each cell's share of the area of the whole map, of a box, or of the stations named."""
        if target is not None and not isinstance(target, prepare.Box):
            is_named = self._are_named(target)[self.used]
            if not is_named.any():
                raise InputError(
                    f"None of {', '.join(target)} can be forecast, as they are dry or lack too many years. "
                    "Change that target."
                )
            return is_named / is_named.sum()
        box = target
        if not self.has_places:
            if box:
                raise InputError(
                    "A target is a box, but the stations have no places. List its stations by name, or give "
                    "a table with columns station, lat, lon, year, month and value."
                )
            return np.full(self.used.sum(), 1 / self.used.sum())
        layout = self.mapped(np.ones(self.used.sum())).rename("The predictand")
        weights = (regions.areas(layout) * (regions.inside(layout, box) if box else 1)).values[self.used]
        if not weights.any():
            raise InputError(f"The predictand has no values in {box}, or is dry there. Move that target.")
        return weights / weights.sum()

    def _are_named(self, names: Sequence[str]) -> np.ndarray:
        """A mask of the stations with those names or identifiers, whatever their capitals."""
        if self.stations is None:
            raise InputError(
                f"A target names the stations {', '.join(names)}, but the predictand is a grid. Give a box: "
                "south, north, west, east."
            )
        known = np.char.lower(np.char.strip(np.array([self.stations, self.labels])))
        for name in names:
            if name.strip().lower() not in known:
                close = difflib.get_close_matches(name.lower(), known[1].tolist(), 3, 0)
                nearest = ", ".join(self.labels[known[1].tolist().index(each)] for each in close)
                raise InputError(f"A target names {name}, which is not a station. The nearest are {nearest}.")
        return np.logical_or(*np.isin(known, [name.strip().lower() for name in names]))

    def grid_index(self) -> np.ndarray | None:
        """Return the column at each point of a grid, or −1 where there is none. Stations give None."""
        if self.stations is not None:
            return None
        return np.where(self.used, np.cumsum(self.used).reshape(self.used.shape) - 1, -1)


def input_weights(predictors: Sequence[Cells]) -> list[Floats]:
    """Return a factor for each predictor's cells, so that they count by area and all predictors alike."""
    mean_count = np.mean([cells.used.sum() for cells in predictors])
    return [np.sqrt(np.maximum(cells.weights() * mean_count, 1e-12)) for cells in predictors]
