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

GUIDANCE = "guidance_model"  # the attribute that marks a series as another centre's forecasts, and names it
_HEEDED = ("window", "units", "simulated", "first_estimated", GUIDANCE, "index", "period")  # by models


@dataclass(frozen=True)
class Table:
    """Monthly values side by side, each at the month by whose end it is known.

    Attributes
    ----------
    first
        The month number of the first row.
    values
        The values as ``(month, series)``.
    """

    first: int
    values: Floats

    @property
    def months(self) -> Months:
        """The month number of each row."""
        return np.arange(self.first, self.first + len(self.values))

    def at(self, months: Months) -> Floats:
        """The rows of those months; NaN outside the table."""
        rows = months - self.first
        inside = (rows >= 0) & (rows < len(self.values))
        values = np.full((*rows.shape, *self.values.shape[1:]), np.nan, self.values.dtype)
        values[inside] = self.values[rows[inside]]
        return values


@dataclass(frozen=True)
class Guidance:
    """Another centre's forecasts of one index, as the means of their members.

    Attributes
    ----------
    model
        The name of the centre's model.
    index
        The monthly index that it forecasts, such as ``"nino34"``.
    window
        The months that each value averages.
    table
        The values as ``(init, lead)``, with a row for every month and a column for each lead from 0. An
        absent issue is NaN.
    source
        The file or server that it came from.
    """

    model: str
    index: str
    window: int
    table: Table
    source: str


@dataclass(frozen=True)
class _Series:
    """The plain arrays of a labelled one, which are quicker to cut thousands of times in a hindcast."""

    values: Floats
    times: np.ndarray
    known_by: Months
    dims: tuple[Hashable, ...]
    coords: dict[Hashable, xr.Variable]
    attrs: dict[str, Any]
    is_index: bool
    hashes: np.ndarray  # each covers all the rows up to it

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
        # A centre issues its forecast in the first days of the start month, so that start may use it.
        known_by = months - 1 if GUIDANCE in array.attrs else months + timeline.months_after_stamp(window)
        series = cls(
            values,
            times,
            known_by,
            ("time", *(dim for dim in array.dims if dim != "time")),
            {key: coord.variable for key, coord in array.coords.items() if "time" not in coord.dims},
            array.attrs | {"window": window},
            is_index=values.ndim == 1 and bool(np.all(np.diff(months) > 0)),
            hashes=_running_hashes(values, known_by),
        )
        present = np.flatnonzero(np.isfinite(values).any(axis=tuple(range(1, values.ndim))))
        return series.part(present[0], present[-1] + 1) if len(present) else series.part(0, 0)

    def part(self, start: int, stop: int) -> _Series:
        rows = slice(start, stop)
        return _Series(
            self.values[rows], self.times[rows], self.known_by[rows],
            self.dims, self.coords, self.attrs, self.is_index, self.hashes[rows],
        )  # fmt: skip


def _running_hashes(values: Floats, months: Months) -> np.ndarray:
    """Running sums of a hash of each row and its date, so that cutting a series needs no new one."""
    if values.ndim == 1:
        bits = values.astype(float).view(np.uint64)
    else:
        bits = np.array([zlib.crc32(row.tobytes()) for row in values], np.uint64)
    return _running_sums(bits, months)


def _running_sums(bits: np.ndarray, months: Months) -> np.ndarray:
    dates = _mix(months.astype(np.uint64) + _mix(np.arange(len(months), dtype=np.uint64)))
    return _mix(bits + dates).cumsum(axis=-1)


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


class Inputs(Mapping[str, xr.DataArray]):
    """The data that a model may see: named arrays, each with its own grid and cadence.

    ``inputs["wwv"]`` gives a labelled copy of one array. A series with a ``window`` attribute, such as the
    ONI, counts as known only once the last month of that window has ended.

    Parameters
    ----------
    arrays
        A dataset from `read`, or any mapping from names to arrays with a ``time`` axis.

    Attributes
    ----------
    end
        The first month that is not yet observed, as a month number. A forecast from these data starts there.

    Examples
    --------
    >>> import tradewind as tw
    >>> history = tw.Inputs(tw.read("sample")).before(tw.timeline.parse_month("1997-04"))
    >>> tw.timeline.iso(history.table(["nino34", "wwv"]).months[-1])
    '1997-03'
    """

    def __init__(self, arrays: Mapping[Any, xr.DataArray]) -> None:
        if not isinstance(arrays, Mapping):
            raise InputError(
                f"A {type(arrays).__name__} cannot serve as inputs. Open it with tradewind.read."
            )
        self._series = {str(name): _Series.of(str(name), array) for name, array in arrays.items()}
        observed = [s for s in self._series.values() if len(s.values) and GUIDANCE not in s.attrs]
        self.end = max((int(series.known_by[-1]) + 1 for series in observed), default=0)
        self._fingerprints: dict[int, Hashable] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Without the fingerprints, so that equal data give equal checksums however they have been used.
        return Inputs._with, (self._series, self.end)

    @classmethod
    def of_table(cls, names: Sequence[str], table: Table) -> Inputs:
        """Make inputs of monthly indices, without the cost of labelled arrays.

        Parameters
        ----------
        names
            The name of each column.
        table
            The values.

        Returns
        -------
        Inputs
            They end after the table's last month.
        """
        months, times = table.months, timeline.first_days(table.months)
        hashes = _running_sums(table.values.T.astype(float).view(np.uint64), months)
        series = {
            name: _Series(values, times, months, ("time",), {}, {"window": 1}, True, own_hashes)
            for name, values, own_hashes in zip(names, table.values.T, hashes, strict=True)
        }
        return cls._with(series, table.first + len(months))

    def __getitem__(self, name: str) -> xr.DataArray:
        view = self.view(name)
        return view.copy(data=view.values.copy())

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

    def view(self, name: str) -> xr.DataArray:
        """Give a labelled array without copying it, which saves time for a large field.

        Parameters
        ----------
        name
            The series.

        Returns
        -------
        xarray.DataArray
            Its values cannot be changed.
        """
        series = self._series[name]
        values, coords = series.values.view(), {"time": series.times, **series.coords}
        values.flags.writeable = False
        return xr.DataArray(values, coords, series.dims, name, series.attrs)

    def attrs(self, name: str) -> Mapping[str, Any]:
        """Give a series' attributes, without copying its values.

        Parameters
        ----------
        name
            The series.

        Returns
        -------
        Mapping
            Its units, source and the like.
        """
        return self._series[name].attrs

    def window(self, name: str) -> int:
        """Say how many months each value of a series averages.

        Parameters
        ----------
        name
            The series.

        Returns
        -------
        int
            1 for a monthly series, and 3 for a seasonal one.
        """
        return self.attrs(name)["window"]

    def months_known(self, name: str) -> Months:
        """Say when each value of an index became known.

        Parameters
        ----------
        name
            The index.

        Returns
        -------
        ndarray
            For each value that is not missing, the month number by whose end it was known.
        """
        series = self._series[name]
        return series.known_by[np.isfinite(series.values)]

    @property
    def has_guidance(self) -> bool:
        """Whether any series holds another centre's forecasts."""
        return any(GUIDANCE in series.attrs for series in self._series.values())

    def with_series(self, arrays: Mapping[str, xr.DataArray]) -> Inputs:
        """Add series, or replace those of the same names.

        Parameters
        ----------
        arrays
            The series by name, each with a ``time`` axis.

        Returns
        -------
        Inputs
            All the series. They end where the later of the old and the new observations do.
        """
        added = Inputs(arrays)
        return self._with(self._series | added._series, max(self.end, added.end))

    def observations(self) -> Inputs:
        """Leave out the guidance.

        Returns
        -------
        Inputs
            The observed series, with the same `end`.
        """
        return self.only([name for name, series in self._series.items() if GUIDANCE not in series.attrs])

    def guidance(self) -> list[Guidance]:
        """Give the other centres' forecasts that have been issued, up to the one for the start `end`.

        Returns
        -------
        list of Guidance
            One for each model and index.
        """
        found = []
        for series in self._series.values():
            if GUIDANCE in series.attrs and (count := series.known_by.searchsorted(self.end)):
                inits, attrs = series.known_by[:count] + 1, series.attrs
                values = np.full((inits[-1] - inits[0] + 1, series.values.shape[1]), np.nan)
                values[inits - inits[0]] = series.values[:count]
                table = Table(int(inits[0]), values)
                source = str(attrs.get("source") or attrs[GUIDANCE])
                found.append(Guidance(attrs[GUIDANCE], attrs["index"], int(attrs["period"]), table, source))
        return found

    def only(self, names: Sequence[str]) -> Inputs:
        """Keep only some series.

        Parameters
        ----------
        names
            The series to keep.

        Returns
        -------
        Inputs
            Those series, with the same `end`.
        """
        return self._with({name: self._series[name] for name in names}, self.end)

    def before(self, month: int) -> Inputs:
        """Keep only what was known when a month began.

        Parameters
        ----------
        month
            The month number.

        Returns
        -------
        Inputs
            The history of a forecast that starts in that month.
        """
        counts = [int(series.known_by.searchsorted(month)) for series in self._series.values()]
        if month == self.end and counts == [len(series.values) for series in self._series.values()]:
            return self
        cut = {name: s.part(0, count) for (name, s), count in zip(self._series.items(), counts, strict=True)}
        return self._with(cut, month)

    def without(self, first: int, stop: int) -> Inputs:
        """Hold out a span of months.

        Parameters
        ----------
        first, stop
            The first month number to hold out, and the one after the last.

        Returns
        -------
        Inputs
            The same series, with NaN for every value whose window touches that span.
        """
        masked = {}
        for name, series in self._series.items():
            values = series.values.copy()
            values[(series.known_by >= first) & (series.known_by - self.window(name) + 1 < stop)] = np.nan
            masked[name] = replace(series, values=values, hashes=_running_hashes(values, series.known_by))
        return self._with(masked, self.end)

    def table(self, names: Sequence[str], first: int | None = None) -> Table:
        """Put indices side by side as a plain array.

        Parameters
        ----------
        names
            The indices.
        first
            The month number of the first row. None means the first index's first month.

        Returns
        -------
        Table
            Its ``values`` are ``(month, series)`` up to `end`, with NaN in gaps. It also has their
            ``months``.
        """
        if absent := [name for name in names if name not in self]:
            raise InputError(f"The data hold no {absent[0]}, only {', '.join(self)}.")
        chosen = [self._series[name] for name in names]
        if first is None:
            first = int(chosen[0].known_by[0]) if len(chosen[0].values) else self.end
        values = np.full((max(self.end - first, 0), len(chosen)), np.nan)
        for column, series in enumerate(chosen):
            skip = series.known_by.searchsorted(first)
            values[:, column][series.known_by[skip:] - first] = series.values[skip:]
        return Table(first, values)

    def fingerprint(self, before: int | None = None) -> Hashable:
        """Summarise the data in a key for caches.

        Parameters
        ----------
        before
            A month number, from which on the data are ignored. None means `end`.

        Returns
        -------
        Hashable
            A key that is equal only where every name, date and value is.
        """
        end = self.end if before is None else int(before)
        if end not in self._fingerprints:
            counts = ((s, s.known_by.searchsorted(end)) for s in self._series.values())
            hashes = (int(s.hashes[count - 1]) if count else 0 for s, count in counts)
            self._fingerprints[end] = end, *self._series, *hashes
        return self._fingerprints[end]

    def meanings(self) -> Hashable:
        """Summarise what the series are, in a key that stays the same as their records grow.

        Returns
        -------
        Hashable
            The names, the grids, and the attributes that the built-in models heed.
        """
        return tuple(
            (
                name,
                *(str(series.attrs.get(key)) for key in _HEEDED),
                str(series.attrs.get("source")) if GUIDANCE in series.attrs else None,
                *(str(coord.values.tolist()) for coord in series.coords.values()),
            )
            for name, series in self._series.items()
        )

    @staticmethod
    def _with(series: dict[str, _Series], end: int) -> Inputs:
        inputs = Inputs({})
        inputs._series, inputs.end = series, int(end)
        return inputs
