"""Finds the precursors among a user's sources, as ready series or as raw fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind import precursors, timeline
from tradewind.data import daily
from tradewind.data.files import Arrays
from tradewind.data.history import Data
from tradewind.data.provenance import origins
from tradewind.data.sources import Origin, flat, label_of
from tradewind.data.tabular.dates import Stamps
from tradewind.errors import InputError
from tradewind.indices import index_named, plain
from tradewind.inputs import Inputs
from tradewind.precursors.forecast.alarms import YEARLY_STEP, at_check_dates, median_step
from tradewind.precursors.forecast.issues import Issues
from tradewind.precursors.series.builder import TEMPERATURES
from tradewind.precursors.series.entropy import entropy_choices
from tradewind.precursors.series.percolation import SEA_LEVELS
from tradewind.precursors.series.record import MAX_STEP
from tradewind.report.wording import PRECURSOR_TITLES
from tradewind.runtime.progress import Progress

# For each kind, the names that its series goes by, best first.
_NAMES = {
    "links": (r"(mean |average )?link ?strength( s)?( t)?", r"s( t)?"),
    "entropy": (r"(system )?(sample )?entropy|sys ?samp ?en",),
    "percolation": (r"c ?2", r"largest jump"),
}


class Candidate(NamedTuple):
    """A source that may give a precursor. One that the user named for it must."""

    source: Origin
    arrays: Arrays
    is_named: bool


@dataclass
class PrecursorFinder:
    """Collects the ``candidates`` for each kind of precursor, and takes a series from the best of them."""

    mirror: str | Path | None
    notes: list[str]
    seed: int
    progress: Progress | None
    candidates: dict[str, list[Candidate]] = field(default_factory=dict)

    def take_precursors(self, data: Data | None, named: Mapping[str, Origin | None]) -> Data | None:
        """Keep the named sources and the data's precursors as candidates. Return the data with indices."""
        for kind, source in named.items():
            if source is not None:
                arrays = daily.open_dated(source, self.mirror, self.notes)
                self.candidates[kind] = [Candidate(source, arrays, is_named=True)]
        if data is None or isinstance(data, Inputs) or not flat([data]):
            return data
        index_sources = []
        for source in flat([data]):
            try:
                arrays = daily.open_dated(source, self.mirror, [])
            except InputError:
                arrays = {}  # reading it as an index will give the more helpful error
            kinds = [kind for kind in _NAMES if _series_name(kind, arrays) or _has_raw_field(kind, arrays)]
            for kind in kinds:
                self.candidates.setdefault(kind, []).append(Candidate(source, arrays, is_named=False))
            name = next(iter(arrays), "")
            if not kinds and len(arrays) == 1 and not index_named(name) and _is_frequent(arrays[name]):
                self.notes.append(
                    f"{name} is a predictor for the blend only. If it is a precursor, give it with --links, "
                    "--entropy or --percolation."
                )
            if not kinds or any(index_named(name) for name, array in arrays.items() if array.ndim == 1):
                index_sources.append(source)
        if not index_sources:
            raise InputError("The data hold only precursors. Add the ONI or Niño 3.4, as with --data oni.")
        return index_sources

    def series(self, issues: Issues) -> dict[str, xr.DataArray]:
        """Return each kind's series up to the last issue, as ``(time)`` or ``(time, setting)``.

        Its attributes give its origin, and any series from uncoupled nodes is its coordinate ``uncoupled``.
        """
        (first, last), stop, usable = issues.years[[0, -1]], issues.watched_until[-1], {}
        for kind, title in PRECURSOR_TITLES.items():
            if (series := self._first_usable(kind, stop - 1)) is None:
                continue
            series = series[timeline.months_of(series["time"].values) < stop]
            months = timeline.months_of(series.dropna("time", how="all")["time"].values)
            if len(months) < 2 or timeline.year_of(months[-1]) < first:
                self.notes.append(f"{title} is not used: it has no values from {first} to {last}.")
            elif series.min() == series.max():
                raise InputError(f"{title} never varies in {series.attrs['source']}. Check its column.")
            else:
                usable[kind] = series if kind == "entropy" else at_check_dates(series)
        return usable

    def _first_usable(self, kind: str, month: int) -> xr.DataArray | None:
        """Named sources come first, then those that reach ``month``; and ready series before raw fields."""

        def rank(candidate: Candidate) -> tuple[bool, bool, bool]:
            name = _series_name(kind, candidate.arrays)
            is_stale = name is not None and timeline.months_of(_dates(candidate.arrays[name]))[-1] < month
            return not candidate.is_named, is_stale, not name

        ranked = sorted(self.candidates.get(kind, []), key=rank)
        for number, (source, arrays, is_named) in enumerate(ranked, 1):
            try:
                series = self._series(kind, source, arrays, month)
            except InputError as error:
                if is_named:
                    raise
                self.notes.append(f"{label_of(source)} gives no {kind}: {error}")
                continue
            for other in (label_of(candidate.source) for candidate in ranked[number:]):
                self.notes.append(f"For {kind}, {label_of(source)} is used and {other} is not.")
            return series
        return None

    def _series(self, kind: str, source: Origin, arrays: Arrays, month: int) -> xr.DataArray:
        first, usual_name = next(iter(arrays.values())), _series_name(kind, arrays)
        name = usual_name or (next(iter(arrays)) if len(arrays) == first.ndim == 1 else None)
        if name is None:
            computed = self._computed(kind, source, month)
            self.notes.extend(computed.attrs.get("notes", "").splitlines())
            arrays, name = {str(key): array for key, array in computed.items()}, str(next(iter(computed)))
        elif not usual_name and (index_named(name) or any(_series_name(other, arrays) for other in _NAMES)):
            raise InputError(f"{label_of(source)} holds {name}, not {kind}. Give it with --data.")
        series = _dated(arrays[name])
        series.attrs = origins({kind: first.attrs})[kind]
        if (uncoupled := arrays.get(f"uncoupled_{name}")) is not None:
            series.coords["uncoupled"] = uncoupled.variable
        return series

    def _computed(self, kind: str, source: Origin, month: int) -> xr.Dataset:
        options: dict[str, Any] = {"mirror": self.mirror, "progress": self.progress}
        if kind == "links":
            return precursors.links(source, surrogate=True, seed=self.seed, **options)
        if kind == "percolation":
            return precursors.percolation(source, **options)
        air = daily.open_variable(source, None, TEMPERATURES, years=None, mirror=self.mirror, notes=[])
        return entropy_choices(air, timeline.calendar_month(month), self.seed)


def _series_name(kind: str, arrays: Arrays) -> str | None:
    """Find a ready series of that kind by its name."""
    series = [name for name, array in arrays.items() if array.ndim == 1]
    matches = (name for pattern in _NAMES[kind] for name in series if re.fullmatch(pattern, plain(name)))
    return next(matches, None)


def _has_raw_field(kind: str, arrays: Arrays) -> bool:
    names = SEA_LEVELS if kind == "percolation" else TEMPERATURES
    fields = [a for name, a in arrays.items() if name.lower() in names and a.ndim > 1 and "time" in a.dims]
    return bool(fields) and _is_frequent(fields[0])


def _is_frequent(array: xr.DataArray) -> bool:
    return "time" in array.dims and median_step(_dates(array)) <= MAX_STEP


def _dates(array: xr.DataArray) -> np.ndarray:
    """Return NumPy dates, whatever the calendar. In a model's calendar, late days become the 28th."""
    stamps = Stamps.of(array["time"].values)
    days = np.minimum(stamps.days, 27 if array["time"].dtype == "O" else 31)
    return timeline.first_days(stamps.months) + days.astype("timedelta64[D]")


def _dated(series: xr.DataArray) -> xr.DataArray:
    """Put a series on NumPy dates. A yearly value dated before September is known when its year ends."""
    dates = _dates(series)
    months = timeline.months_of(dates)
    if median_step(dates) > YEARLY_STEP and np.all(timeline.calendar_month(months) < timeline.SEPTEMBER):
        dates = timeline.last_days(timeline.month_of(timeline.year_of(months), timeline.DECEMBER))
    return series.assign_coords(time=dates)
