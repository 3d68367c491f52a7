"""Finds, among the files of each quantity, the longest record of a region, as one map a year."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.files import is_field
from tradewind.data.sources import open_source
from tradewind.prepare import Box, ocean_indices
from tradewind.studies.absent import covers
from tradewind.studies.request import StudyRequest
from tradewind.teleconnections import samples
from tradewind.teleconnections.settings import Seasonal

_WINDS = ("*wind*.nc", "*wind*.cdf")
# Each quantity's files in a folder of inputs, the paper's first, and its sources in the catalogue.
FILES = {
    "sst": ("HadISST*.nc", "ersstv5*.nc"),
    "rain": ("cru*pre*.nc", "gpcp*.nc"),
    "slp": ("*slp*.nc",),
    "u": (*_WINDS, "uwnd*.nc"),
    "v": (*_WINDS, "vwnd*.nc"),
    "z200": ("z200*.nc",),
    "u200": ("u200*.nc",),
}
CATALOGUED = {
    "sst": ["ersst-v5"],
    "rain": ["cru", "gpcp"],
    "slp": ["ncep-slp"],
    "u": ["ncep-u"],
    "v": ["ncep-v"],
}
FIRST_YEAR, LAST_YEAR = 1901, 2019
MIN_YEARS = 10


class SeasonalRecords:
    """The fields of one run of the study."""

    def __init__(self, request: StudyRequest) -> None:
        self.request = request
        self._opened: dict[str, dict[str, xr.DataArray]] = {}
        self._yearly: dict[tuple[str, Seasonal], xr.DataArray | None] = {}

    def monthly(self, quantity: str) -> dict[str, xr.DataArray]:
        """Each source's field, not yet loaded, with those that have most of the paper's years first."""
        if quantity not in self._opened:
            sources = [each for pattern in FILES[quantity] for each in self.request.sources(pattern)]
            if self.request.folder is None:
                # CRU's file is too large for a quick run.
                sources = [
                    each for each in CATALOGUED.get(quantity, []) if each != "cru" or not self.request.quick
                ]
            opened = self.request.usable(dict.fromkeys(sources), partial(self._field, quantity))
            fields = {source: field for source, field in opened if field is not None}
            held = {source: _years_held(field) for source, field in fields.items()}
            longest_first = sorted(held, key=held.__getitem__, reverse=True)
            self._opened[quantity] = {each: fields[each] for each in longest_first if held[each] >= MIN_YEARS}
        return self._opened[quantity]

    def covering(self, quantity: str, region: Any, **options: Any) -> xr.DataArray | None:
        """The longest record that reaches across a region. The options are those of a field's settings."""
        sources = [name for name, field in self.monthly(quantity).items() if covers(field, Box.of(region))]
        found = (self.yearly(quantity, source, **options) for source in sources)
        return next((each for each in found if each is not None), None)

    def yearly(self, quantity: str, source: str, **options: Any) -> xr.DataArray | None:
        """One source's seasons in the paper's years, or None, with a note, if it is refused."""
        spec = Seasonal(**options, variable=str(self.monthly(quantity)[source].name))

        def seasons(source: str) -> xr.DataArray:
            field = samples.yearly(samples.monthly(spec, source, self.request.notes), spec)
            return field.sel(year=slice(FIRST_YEAR, LAST_YEAR))

        if (source, spec) not in self._yearly:
            self._yearly[source, spec] = self.request.first_usable([source], seasons)
        return self._yearly[source, spec]

    def _field(self, quantity: str, source: str) -> xr.DataArray | None:
        arrays = open_source(source, None, [])
        fields = {name: array for name, array in arrays.items() if is_field(array) and "time" in array.dims}
        if quantity in ("sst", "slp", "u", "v"):
            return ocean_indices.chosen_fields(fields).get(quantity)
        variable = next((name for name in ("pre", "precip") if name in fields), None)
        return samples.chosen_field(fields, Seasonal(variable=variable), [])


def described(field: xr.DataArray) -> str:
    """A yearly field's source and years."""
    return f"{field.attrs.get('source', field.name)}, {int(field['year'][0])}–{int(field['year'][-1])}"


def _years_held(field: xr.DataArray) -> float:
    years = timeline.year_of(timeline.months_of(field["time"].values))
    return float(np.sum((years >= FIRST_YEAR) & (years <= LAST_YEAR)) / 12)
