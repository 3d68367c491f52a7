"""Finds the precursors among a user's sources, as ready series or as raw fields."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind import precursors, timeline
from tradewind.data import daily
from tradewind.data.files import Arrays
from tradewind.data.sources import Origin, label_of
from tradewind.data.tabular.dates import Stamps
from tradewind.errors import InputError
from tradewind.indices import index_named, plain
from tradewind.precursors.forecast.alarms import usual_step
from tradewind.precursors.series.entropy import entropy_choices
from tradewind.precursors.series.job import TEMPERATURES
from tradewind.precursors.series.percolation import SEA_LEVELS
from tradewind.precursors.series.record import LONGEST_STEP
from tradewind.runtime.progress import Progress

# For each kind, the names that its series goes by, best first.
_NAMES = {
    "links": (r"(mean |average )?link ?strength( s)?( t)?", r"s( t)?"),
    "entropy": (r"(system )?(sample )?entropy|sys ?samp ?en",),
    "percolation": (r"c ?2", r"largest jump"),
}


class Precursor(NamedTuple):
    """``values`` is ``(time,)``, or ``(time, setting)``. ``uncoupled`` is the same from surrogate nodes."""

    values: xr.DataArray
    uncoupled: xr.DataArray | None
    origin: dict[str, Any]


class Finder(NamedTuple):
    mirror: str | Path | None
    notes: list[str]
    seed: int
    progress: Progress | None

    def sort(
        self, data: Sequence[Origin], named: Mapping[str, Origin | None]
    ) -> tuple[list[Origin], dict[str, list[tuple[Origin, Arrays, bool]]]]:
        """The sources of indices; and for each kind, the sources that may give it, and whether they must."""
        offers: dict[str, list[tuple[Origin, Arrays, bool]]] = {kind: [] for kind in _NAMES}
        for kind, source in named.items():
            if source is not None:
                offers[kind].append((source, daily.open_dated(source, self.mirror, self.notes), True))
        indices = []
        for source in data:
            try:
                arrays = daily.open_dated(source, self.mirror, [])
            except InputError:
                arrays = {}  # as an index, it meets the error that fits
            kinds = [kind for kind in _NAMES if _ready(kind, arrays) or _is_raw(kind, arrays)]
            for kind in kinds:
                offers[kind].append((source, arrays, False))
            name = next(iter(arrays), "")
            if not kinds and len(arrays) == 1 and not index_named(name) and _is_frequent(arrays[name]):
                self.notes.append(
                    f"{name} is a predictor for the blend only. If it is a precursor, give it with --links, "
                    "--entropy or --percolation."
                )
            if not kinds or any(index_named(name) for name, array in arrays.items() if array.ndim == 1):
                indices.append(source)
        return indices, offers

    def first_usable(
        self, kind: str, offers: Sequence[tuple[Origin, Arrays, bool]], month: int
    ) -> Precursor | None:
        """Named sources come first, then those that reach ``month``; and ready series before raw fields."""

        def rank(offer: tuple[Origin, Arrays, bool]) -> tuple[bool, bool, bool]:
            name = _ready(kind, offer[1])
            is_stale = name is not None and timeline.months_of(_dates(offer[1][name]))[-1] < month
            return not offer[2], is_stale, not name

        ranked = sorted(offers, key=rank)
        for number, (source, arrays, is_named) in enumerate(ranked, 1):
            try:
                found = self._precursor(kind, source, arrays, month)
            except InputError as error:
                if is_named:
                    raise
                self.notes.append(f"{label_of(source)} gives no {kind}: {error}")
                continue
            self.notes.extend(
                f"For {kind}, {label_of(source)} is used and {label_of(other)} is not."
                for other, *_ in ranked[number:]
            )
            return found
        return None

    def _precursor(self, kind: str, source: Origin, arrays: Arrays, month: int) -> Precursor:
        first = next(iter(arrays.values()))
        origin = {"source": "", **first.attrs}
        name = _ready(kind, arrays) or (next(iter(arrays)) if len(arrays) == first.ndim == 1 else None)
        if name is None:
            series = self._computed(kind, source, month)
            self.notes.extend(series.attrs.get("notes", "").splitlines())
            arrays, name = {str(key): array for key, array in series.items()}, str(next(iter(series)))
        elif not _ready(kind, arrays) and (
            index_named(name) or any(_ready(other, arrays) for other in _NAMES)
        ):
            raise InputError(f"{label_of(source)} holds {name}, not {kind}. Give it with --data.")
        uncoupled = arrays.get(f"uncoupled_{name}")
        return Precursor(_dated(arrays[name]), None if uncoupled is None else _dated(uncoupled), origin)

    def _computed(self, kind: str, source: Origin, month: int) -> xr.Dataset:
        options: dict[str, Any] = {"mirror": self.mirror, "progress": self.progress}
        if kind == "links":
            return precursors.links(source, surrogate=True, seed=self.seed, **options)
        if kind == "percolation":
            return precursors.percolation(source, **options)
        field = daily.open_variable(source, None, TEMPERATURES, years=None, mirror=self.mirror, notes=[])
        return entropy_choices(field, month % 12, self.seed)


def _ready(kind: str, arrays: Arrays) -> str | None:
    series = [name for name, array in arrays.items() if array.ndim == 1]
    return next(
        (name for pattern in _NAMES[kind] for name in series if re.fullmatch(pattern, plain(name))), None
    )


def _is_raw(kind: str, arrays: Arrays) -> bool:
    usual = SEA_LEVELS if kind == "percolation" else TEMPERATURES
    fields = [a for name, a in arrays.items() if name.lower() in usual and a.ndim > 1 and "time" in a.dims]
    return bool(fields) and _is_frequent(fields[0])


def _is_frequent(array: xr.DataArray) -> bool:
    return "time" in array.dims and usual_step(_dates(array)) <= LONGEST_STEP


def _dates(array: xr.DataArray) -> np.ndarray:
    stamps = Stamps.of(array["time"].values)
    days = np.minimum(stamps.days, 27 if array["time"].dtype == "O" else 31)
    return timeline.first_days(stamps.months) + days.astype("timedelta64[D]")


def _dated(series: xr.DataArray) -> xr.DataArray:
    """On NumPy dates. A yearly value that is stamped with its year alone is known when that year ends."""
    dates = _dates(series)
    months = timeline.months_of(dates)
    if usual_step(dates) > 300 and np.all(months % 12 < 8):
        dates = timeline.last_days(months // 12 * 12 + 11)
    return series.assign_coords(time=dates)
