"""The nodes' values at even steps, and their anomalies from past data alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.tabular.dates import Stamps
from tradewind.errors import InputError, ShortRecordError
from tradewind.prepare.baseline import bridge
from tradewind.timeline import Floats

LONGEST_STEP = 15  # days
MEAN_SPIN_UP, DEVIATION_SPIN_UP = 2, 5  # years before a seasonal cycle's mean, or its deviation, can be used
MIN_NODES = 5
MIN_COVER = 0.8  # the share of a window in which a node must have values, to count in it
GAP_MEMORY = 10.0  # days over which the last anomaly before a gap decays
SMOOTHING = 15  # days each side, for a seasonal cycle that single calendar days cannot give


@dataclass(frozen=True)
class Record:
    """``values`` is ``(step, node)``, NaN in gaps, and ``days`` are as in `timeline.day_numbers`."""

    values: Floats
    days: np.ndarray
    year_length: int
    step: int
    names: np.ndarray
    lat: Floats
    lon: Floats
    is_gridded: bool

    @classmethod
    def of(cls, nodes: xr.DataArray, *, is_gridded: bool, may_be_monthly: bool = False) -> Record:
        stamps, values = Stamps.of(nodes["time"].values), nodes.values
        year_length = 360 if nodes["time"].dt.calendar == "360_day" else 365
        if len(values) < 3:
            raise ShortRecordError(
                f"{nodes.name} has only {len(values)} dates. Give more than a year of days."
            )
        days = timeline.day_numbers(stamps.months, stamps.days.astype(int), year_length)
        usual = float(np.median(np.diff(days + stamps.days % 1)))
        if usual > (32 if may_be_monthly else LONGEST_STEP + 0.5):
            kind = "is monthly" if usual < 32 else f"has values {usual:.0f} days apart"
            raise InputError(
                f"{nodes.name} {kind}, and a precursor needs its weather. Give daily or weekly data."
            )
        if usual < 1.5:
            is_kept = (stamps.months % 12 != 1) | (stamps.days < 28) | (year_length == 360)
            days, values = _daily_means(days[is_kept], values[is_kept], max(round(1 / usual), 1))
        step = 30 if usual > 27 else max(round(usual), 1)
        strides = np.diff(days) / (year_length / 12 if step == 30 else step)
        if (is_odd := (np.abs(strides - strides.round()) > 0.35) | (strides < 0.5)).any():
            when = str(timeline.dates_of(days[1:][is_odd][:1], year_length)[0])[:10]
            raise InputError(
                f"{nodes.name} comes every {step} days, but {when} is out of step. Give even steps."
            )
        rows = np.cumsum([0, *strides.round().astype(int)])
        if rows[-1] > 20 * len(rows):
            raise InputError(
                f"{nodes.name} lacks over 95% of the dates in its span. Check its first and last."
            )
        even = values
        if rows[-1] >= len(rows):
            even = np.full((rows[-1] + 1, values.shape[1]), np.nan)
            even[rows] = values
        days = np.interp(np.arange(len(even)), rows, days).round().astype(np.int64)
        names, lat, lon = (nodes[coord].values for coord in ("node", "lat", "lon"))
        return cls(even, days, year_length, step, names, lat, lon, is_gridded)

    def steps(self, days: float) -> int:
        """That many days as steps, at least one."""
        return max(round(days * self.year_length / 365 / self.step), 1)

    def dates(self, rows: np.ndarray, steps_on: int = 0) -> np.ndarray:
        """When those steps were known. A value for several days is taken to be dated at their centre."""
        days, half = self.days[rows] + steps_on * self.step, self.step // 2
        if self.step == 30:
            return timeline.last_days(timeline.months_of(timeline.dates_of(days, self.year_length)))
        if self.year_length == 360:
            return timeline.dates_of(days + half, 360)
        return timeline.dates_of(days) + np.timedelta64(half, "D")

    def check_length(self, needed: int, purpose: str) -> None:
        if len(self.values) < needed:
            raise ShortRecordError(
                f"The record has {len(self.values) * self.step} days, and {purpose} needs "
                f"{needed * self.step}. Give more years."
            )

    def anomalies(self, spin_up: int, *, standardise: bool = False) -> Floats:
        """Less the mean of that time of year so far, and never revised.

        The first ``spin_up`` years share their mean, so nothing may be issued before they end. A daily grid
        uses single calendar days, as the papers do.
        """
        found = np.empty_like(self.values)
        for nodes in np.array_split(np.arange(found.shape[1]), -(-found.size * self.step // 2**18)):
            if len(nodes):
                columns = slice(nodes[0], nodes[-1] + 1)
                found[:, columns] = self._anomalies(self.values[:, columns], spin_up, standardise)
        return found

    def _anomalies(self, values: Floats, spin_up: int, standardise: bool) -> Floats:
        is_seen = np.isfinite(values)
        # Measured from each node's first value, sums of squares keep their digits.
        values = values - np.take_along_axis(values, is_seen.argmax(axis=0)[None], axis=0)
        terms = np.where(is_seen, values, 0)
        reach = 0 if self.step == 1 and self.is_gridded else SMOOTHING
        count, total = (self._so_far(part, spin_up, reach) for part in (is_seen.astype(float), terms))
        # A station that starts late has no anomaly until it has a past of its own.
        least = 1 + (1 + 2 * standardise) * max(reach / self.step, 1) * (0.5 if reach else 1)
        count[count < (least if reach else 2)] = np.nan
        mean = total / count
        values -= mean
        values[np.abs(values) < 1e-12 * np.abs(mean)] = 0  # a pure cycle leaves only rounding
        if not standardise:
            return values
        variance = self._so_far(terms**2, spin_up, reach) / count - mean**2
        return values / np.sqrt(np.where(variance > 1e-12 * mean**2, variance, np.inf))

    def _so_far(self, terms: Floats, spin_up: int, reach: int) -> Floats:
        """Each step's own term, and those within ``reach`` days of its date in earlier years."""
        from scipy.ndimage import convolve1d

        slot = int(np.gcd.reduce([self.year_length, *np.unique(np.diff(self.days))]))
        rows, year = (self.days - self.days[0]) // slot, self.year_length // slot
        spread = np.zeros((max(rows[-1] // year + 1, spin_up) * year, terms.shape[1]))
        spread[rows if self.step > 1 else slice(len(rows))] = terms
        early = spread[: spin_up * year].reshape(spin_up, year, -1).sum(axis=0)
        if reach:
            box = np.ones(2 * (reach // slot) + 1)
            spread = convolve1d(spread, box, 0, mode="constant")
            early = convolve1d(early, box, 0, mode="wrap")
        sums = spread.reshape(-1, year, terms.shape[1])
        for number in range(1, len(sums)):
            sums[number] += sums[number - 1]
        if reach:
            sums[1:] = sums[:-1].copy()
        sums[:spin_up] = early
        found = spread[rows if self.step > 1 else slice(len(rows))]
        return found + terms * (rows >= spin_up * year)[:, None] if reach else found

    def counted(self, anomalies: Floats, ends: np.ndarray, window: int, before: int = 0) -> np.ndarray:
        """Which nodes count in the windows that end at those steps, as ``(end, node)``.

        A node needs values through most of the window, and of the ``before`` steps that lags reach into. One
        that does not vary there has no correlations, and is an error.
        """
        is_seen = np.isfinite(anomalies)
        counted = np.ones((len(ends), is_seen.shape[1]), bool)
        if not is_seen.all():
            seen = _window_sums(is_seen, ends - np.array([[0], [before]]), window)
            counted = seen.min(axis=0) >= MIN_COVER * window
        counted[counted.sum(axis=1) < min(MIN_NODES, len(self.names))] = False
        stops = ends - np.array([[0], [before // 2], [before]])
        for values in (self.values, anomalies):
            held = values if np.isfinite(values).all() else bridge(values, np.ones(1), longest=None)
            changes = np.diff(held, axis=0, prepend=np.nan) != 0
            suspects = np.flatnonzero(np.count_nonzero(~changes, axis=0) >= window - 1)
            is_flat = counted[:, suspects] & (_window_sums(changes[:, suspects], stops, window - 1) == 0)
            if is_flat.any():
                shift, end, node = np.argwhere(is_flat)[0]
                last = str(self.dates(stops[shift, end]))[:10]
                raise InputError(
                    f"The node {self.names[suspects[node]]} is constant, apart from any seasonal cycle, "
                    f"through the window that ends on {last}. "
                    "Mark those values as missing, or leave the node out."
                )
        return counted

    def filled(self, anomalies: Floats) -> Floats:
        """Into a gap the last value decays. The value after it may lie in the future, so is not used."""
        if np.isfinite(anomalies).all():
            return anomalies
        return bridge(anomalies, np.exp([-self.step / GAP_MEMORY]), longest=None)


def phase_shifted(window: Floats, turns: Floats) -> Floats:
    """A surrogate of ``(step, node)``: each node keeps its autocorrelation, and loses its coupling."""
    spectrum = np.fft.rfft(window - window.mean(axis=0), axis=0)
    spectrum[: (len(window) + 1) // 2] *= np.exp(2j * np.pi * turns[: (len(window) + 1) // 2])
    return np.fft.irfft(spectrum, len(window), axis=0)


def _window_sums(flags: np.ndarray, ends: np.ndarray, window: int) -> np.ndarray:
    totals = np.zeros((len(flags) + 1, flags.shape[1]), np.int32)
    np.cumsum(flags, axis=0, out=totals[1:])
    return totals[ends + 1] - totals[ends + 1 - window]


def _daily_means(days: np.ndarray, values: Floats, each_day: int) -> tuple[np.ndarray, Floats]:
    """Of whole days only, since part of a day has the daily cycle in it."""
    found, firsts, counts = np.unique(days, return_index=True, return_counts=True)
    if len(found) == len(days):
        return days, values
    is_whole = counts >= each_day
    return found[is_whole], (np.add.reduceat(values, firsts) / counts[:, None])[is_whole]
