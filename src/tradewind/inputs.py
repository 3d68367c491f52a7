"""What a model is allowed to see: named series, cut at a start."""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.errors import InputError
from tradewind.timeline import Floats, Months


@dataclass(frozen=True)
class Table:
    """Monthly values as ``(month, series)``, each at the month by whose end it is known."""

    first: int
    values: Floats

    @property
    def months(self) -> Months:
        return np.arange(self.first, self.first + len(self.values))

    def at(self, months: Months) -> Floats:
        """The rows of those months; NaN outside the table."""
        rows = months - self.first
        inside = (rows >= 0) & (rows < len(self.values))
        found = np.full((*rows.shape, *self.values.shape[1:]), np.nan, self.values.dtype)
        found[inside] = self.values[rows[inside]]
        return found


@dataclass(frozen=True)
class _Series:
    """A labelled array taken apart, since hindcasts cut it thousands of times."""

    values: Floats
    times: np.ndarray
    known_by: Months
    dims: tuple[Hashable, ...]
    coords: dict[Hashable, xr.Variable]
    attrs: dict[str, Any]
    is_index: bool
    digests: np.ndarray  # of all the rows up to each

    @classmethod
    def of(cls, name: str, array: xr.DataArray) -> _Series:
        if "time" not in array.dims or array["time"].dtype.kind not in "MO":
            raise InputError(f"{name} has no dates on a 'time' axis. Open the data with tradewind.read.")
        if not array.indexes["time"].is_monotonic_increasing:
            array = array.sortby("time")
        values = array.transpose("time", ...).values.astype(float)
        values.flags.writeable = False
        times = array["time"].values
        months = timeline.months_of(times)
        window = indices.window_of(name, int(array.attrs.get("window", 1)))
        series = cls(
            values,
            times,
            months + timeline.months_after_stamp(window),
            ("time", *(dim for dim in array.dims if dim != "time")),
            {key: coord.variable for key, coord in array.coords.items() if "time" not in coord.dims},
            array.attrs | {"window": window},
            is_index=values.ndim == 1 and bool(np.all(np.diff(months) > 0)),
            digests=_digests(values, months + timeline.months_after_stamp(window)),
        )
        present = np.flatnonzero(np.isfinite(values).any(axis=tuple(range(1, values.ndim))))
        return series.part(present[0], present[-1] + 1) if len(present) else series.part(0, 0)

    def part(self, start: int, stop: int) -> _Series:
        rows = slice(start, stop)
        return _Series(
            self.values[rows], self.times[rows], self.known_by[rows],
            self.dims, self.coords, self.attrs, self.is_index, self.digests[rows],
        )  # fmt: skip


def _digests(values: Floats, months: Months) -> np.ndarray:
    """Running sums of a hash of each row and its date, so that cutting a series needs no new one."""
    if values.ndim == 1:
        bits = values.astype(float).view(np.uint64)
    else:
        bits = np.array([zlib.crc32(row.tobytes()) for row in values], np.uint64)
    return _mixed(
        bits + _mixed(months.astype(np.uint64) + _mixed(np.arange(len(bits), dtype=np.uint64)))
    ).cumsum()


def _mixed(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


class Inputs(Mapping[str, xr.DataArray]):
    """A named collection of labelled arrays, each with its own grid and cadence.

    ``end`` is the first month not yet observed, and so the ``init`` of a forecast made from here.
    A series with a ``window`` attribute counts as known only once that window has ended.
    """

    def __init__(self, arrays: Mapping[Any, xr.DataArray]) -> None:
        if not isinstance(arrays, Mapping):
            raise InputError(
                f"A {type(arrays).__name__} cannot serve as inputs. Open it with tradewind.read."
            )
        self._series = {str(name): _Series.of(str(name), array) for name, array in arrays.items()}
        self.end = max((int(s.known_by[-1]) + 1 for s in self._series.values() if len(s.values)), default=0)

    @classmethod
    def of_table(cls, names: Sequence[str], table: Table) -> Inputs:
        """Monthly indices, without the cost of labelled arrays."""
        months, series = table.months, {}
        for name, values in zip(names, table.values.T, strict=True):
            series[name] = _Series(
                values,
                timeline.first_days(months),
                months,
                ("time",),
                {},
                {"window": 1},
                True,
                _digests(values, months),
            )
        return cls._with(series, table.first + len(months))

    def __getitem__(self, name: str) -> xr.DataArray:
        series = self._series[name]
        coords = {"time": series.times, **series.coords}
        return xr.DataArray(series.values.copy(), coords, series.dims, name, series.attrs)

    def __iter__(self) -> Iterator[str]:
        return iter(self._series)

    def __len__(self) -> int:
        return len(self._series)

    def __contains__(self, name: object) -> bool:
        return name in self._series

    def __repr__(self) -> str:
        return f"Inputs({', '.join(self)}; before {timeline.iso(self.end)})"

    @property
    def indices(self) -> list[str]:
        """The names of the series that have one number a month."""
        return [name for name, series in self._series.items() if series.is_index]

    def attrs(self, name: str) -> Mapping[str, Any]:
        return self._series[name].attrs

    def window(self, name: str) -> int:
        return self.attrs(name)["window"]

    def months_known(self, name: str) -> Months:
        """For each value that an index holds, the month by whose end it was known."""
        series = self._series[name]
        return series.known_by[np.isfinite(series.values)]

    def only(self, names: Sequence[str]) -> Inputs:
        return self._with({name: self._series[name] for name in names}, self.end)

    def before(self, month: int) -> Inputs:
        """Only what was known when ``month`` began."""
        cut = {name: s.part(0, int(s.known_by.searchsorted(month))) for name, s in self._series.items()}
        return self._with(cut, month)

    def without(self, first: int, stop: int) -> Inputs:
        """With NaN for every value whose window touches a month from ``first`` up to ``stop``."""
        kept = {}
        for name, series in self._series.items():
            values = series.values.copy()
            values[(series.known_by >= first) & (series.known_by - self.window(name) + 1 < stop)] = np.nan
            kept[name] = replace(series, values=values, digests=_digests(values, series.known_by))
        return self._with(kept, self.end)

    def table(self, names: Sequence[str], first: int | None = None) -> Table:
        """Those indices side by side, from ``first`` (default: the first one's start) up to ``end``."""
        chosen = [self._series[name] for name in names]
        if first is None:
            first = int(chosen[0].known_by[0]) if len(chosen[0].values) else self.end
        values = np.full((max(self.end - first, 0), len(chosen)), np.nan)
        for column, series in enumerate(chosen):
            skip = series.known_by.searchsorted(first)
            values[series.known_by[skip:] - first, column] = series.values[skip:]
        return Table(first, values)

    def fingerprint(self, before: int | None = None) -> Hashable:
        """Equal only where every name, date and value is; of all the data, or of those ``before`` a month."""
        end = self.end if before is None else int(before)
        counts = ((s, s.known_by.searchsorted(end)) for s in self._series.values())
        return end, *self._series, *(int(s.digests[count - 1]) if count else 0 for s, count in counts)

    @staticmethod
    def _with(series: dict[str, _Series], end: int) -> Inputs:
        inputs = Inputs({})
        inputs._series, inputs.end = series, int(end)
        return inputs
