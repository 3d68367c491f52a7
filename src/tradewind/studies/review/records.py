"""Finds the series, fields and issued forecasts that the review's experiments take."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import prepare, timeline
from tradewind.data.archives import Archive, read_archive
from tradewind.data.sources import open_source, read
from tradewind.errors import InputError
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.prepare import maps, ocean_indices
from tradewind.studies.absent import covers
from tradewind.studies.request import StudyRequest
from tradewind.timeline import Floats, Months, month_of

# Each series' files in a folder of inputs, and its source in the catalogue.
SERIES = {
    "oni": ("oni.ascii.txt", "oni"),
    "nino34": ("ersst5.nino.mth*", "ersst5"),
    "wwv": ("wwv*.dat", "wwv"),
    "u850_w": ("wpac850*", "wpac850"),
    "soi": ("soi", "soi"),
    "c2": ("c2_*orap5*.csv", None),
    "c2_altimetry": ("c2_*altimetry*.csv", None),
    "link_strength": ("link_strength*daily*.csv", None),
}
FIELDS = {
    "sst": (("HadISST*.nc", "ersstv5*.nc"), "ersst-v5"),
    "slp": (("*slp*.nc",), "ncep-slp"),
    "u": (("*wind*.nc", "*wind*.cdf", "uwnd*.nc"), "ncep-u"),
}
TROPICAL_PACIFIC = prepare.Box(-30, 30, 120, 290)
EQUATORIAL_PACIFIC = prepare.Box(-10, 10, 190, 270)  # which a field must cover
PLACEBO_DELAY = 84  # months, after which ENSO has no memory


class ReviewRecords:
    """The inputs of one run of the study. Each is None or empty where its files are absent."""

    def __init__(self, request: StudyRequest) -> None:
        self.request = request
        self.training: dict[str, Any] = {"epochs": 60} if request.quick else {}
        self.series = {name: request.load(partial(_series, name), *where) for name, where in SERIES.items()}
        self._fields: dict[str, dict[str, xr.DataArray]] = {}

    def inputs(self, *names: str) -> Inputs | None:
        """Those series, if all of them are at hand."""
        series = {name: array for name in names if (array := self.series[name]) is not None}
        return Inputs(series) if len(series) == len(names) else None

    def task(self, *leads: int) -> Task:
        return Task(("nino34",), leads, seed=self.request.seed)

    def fields(self, channel: str) -> dict[str, xr.DataArray]:
        """Each record of that channel over the tropical Pacific, on the models' grid, by its file's name."""
        if channel not in self._fields:
            patterns, catalogued = FIELDS[channel]
            files = dict.fromkeys(
                each for pattern in patterns for each in self.request.sources(pattern, catalogued)
            )
            found = self.request.usable(files, partial(_pacific_map, channel))
            self._fields[channel] = {Path(file).name: field for file, field in found if field is not None}
        return self._fields[channel]

    def spanning(self, channel: str, first: int, last: int) -> tuple[str, xr.DataArray] | None:
        """The first of the `fields` that has every month from ``first`` to ``last``, with its name."""
        wanted, fields = np.arange(first, last + 1), self.fields(channel).items()
        return next((each for each in fields if np.isin(wanted, months_held(each[1])).all()), None)

    @cached_property
    def plume(self) -> Archive | None:
        files = self.request.sources("enso_plumes.json") + self.request.sources("ensofcst_ALL*")
        return self.request.first_usable(files, read_archive)

    def issued(self, name: str, inits: Months, leads: Sequence[int]) -> Floats:
        """The forecasts of one of the plume's models as ``(init, lead)``, with NaN where it has none."""
        for entry in self.plume.entries if self.plume else ():
            if entry.name == name:
                return entry.values["forecast"].reindex(init=inits, lead=list(leads)).values
        return np.full((len(inits), len(leads)), np.nan)

    def cfs_members(self, init: int) -> Floats | None:
        """The three-month means of CFSv2's members in NMME's archive, as ``(lead, member)``."""
        for entry in self._nmme.entries if self._nmme else ():
            if "CFSv2" in entry.name and "members" in entry.values and init in entry.values["init"]:
                monthly = entry.values["members"].sel(init=init).transpose("lead", "member")
                seasonal = monthly.rolling(lead=3).mean().shift(lead=-2)
                return seasonal.dropna("member", how="all").dropna("lead").values
        return None

    @cached_property
    def _nmme(self) -> Archive | None:
        return self.request.load(read_archive, "nmme_n34a*.nc")


def months_held(record: xr.DataArray) -> Months:
    return timeline.months_of(record["time"].values)


def months_in(first_year: int, last_year: int) -> Months:
    return np.arange(month_of(first_year), month_of(last_year + 1))


def mid_season(inits: Any, lead: Any) -> Floats:
    """The middle of the season that is forecast, in years."""
    return timeline.decimal_year(inits + lead + 1.5)


def delayed(record: xr.DataArray) -> xr.DataArray:
    """A placebo: each month has the value of seven years before, or in the first seven, of as long after."""
    steps = np.arange(record.sizes["time"])
    taken = np.where(steps >= PLACEBO_DELAY, steps - PLACEBO_DELAY, (steps + PLACEBO_DELAY) % len(steps))
    return record.copy(data=record.isel(time=taken).values)


def _series(name: str, source: str) -> xr.DataArray:
    table = read(source)
    return table[name] if name in table else list(table.values())[-1]


def _pacific_map(channel: str, source: str) -> xr.DataArray | None:
    """A field of another region is passed over in silence, since the folder serves other studies too."""
    field = ocean_indices.chosen_fields(open_source(source, None, [])).get(channel)
    if field is None or not covers(field, EQUATORIAL_PACIFIC):
        return None
    if not (found := maps.maps_of({channel: field})):
        raise InputError("Give monthly maps of one level.")
    return found[maps.map_name(channel)]
