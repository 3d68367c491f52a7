"""The values of a network's nodes at evenly spaced dates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.tabular.dates import Stamps
from tradewind.errors import InputError, ShortRecordError
from tradewind.prepare.climatology import expanding_anomalies
from tradewind.prepare.gaps import bridge
from tradewind.timeline import Floats

MAX_STEP = 15  # days
MONTHLY_STEP = 30  # the step that stands for monthly data
MEAN_SPIN_UP, DEVIATION_SPIN_UP = 2, 5  # years before a seasonal cycle's mean, or its deviation, can be used
MIN_NODES = 5
MIN_COVER = 0.8  # the share of a window in which a node must have values, to count in it
GAP_MEMORY = 10.0  # days over which the last anomaly before a gap decays
SMOOTHING = 15  # days each side, for a seasonal cycle that single calendar days cannot give


@dataclass(frozen=True)
class NodeRecord:
    """The values of a network's nodes at evenly spaced dates.

    Attributes
    ----------
    values
        As ``(step, node)``, with NaN in gaps.
    days
        The day of each step, as from `timeline.day_numbers`.
    year_length, step
        The days in a year, and between two steps.
    names, lat, lon
        Each node's name and position.
    is_gridded
        Whether the nodes come from a grid, and not from stations.
    """

    values: Floats
    days: np.ndarray
    year_length: int
    step: int
    names: np.ndarray
    lat: Floats
    lon: Floats
    is_gridded: bool

    @classmethod
    def of(cls, nodes: xr.DataArray, *, is_gridded: bool, may_be_monthly: bool = False) -> Self:
        """Put ``(time, node)`` on even steps. Finer data become daily means, without 29 February."""
        name, stamps, values = nodes.name, Stamps.of(nodes["time"].values), nodes.values
        year_length = 360 if nodes["time"].dt.calendar == "360_day" else 365
        if len(values) < 3:
            raise ShortRecordError(f"{name} has only {len(values)} dates. Give more than a year of days.")
        days = timeline.day_numbers(stamps.months, stamps.days.astype(int), year_length)
        median_step = float(np.median(np.diff(days + stamps.days % 1)))
        if median_step > (32 if may_be_monthly else MAX_STEP + 0.5):
            kind = "is monthly" if median_step < 32 else f"has values {median_step:.0f} days apart"
            raise InputError(f"{name} {kind}, and a precursor needs its weather. Give daily or weekly data.")
        if median_step < 1.5:
            is_february = timeline.calendar_month(stamps.months) == timeline.FEBRUARY
            is_kept = ~is_february | (stamps.days < 28) | (year_length == 360)
            days, values = _daily_means(days[is_kept], values[is_kept], max(round(1 / median_step), 1))
        step = MONTHLY_STEP if median_step > 27 else max(round(median_step), 1)
        strides = np.diff(days) / (year_length / 12 if step == MONTHLY_STEP else step)
        if (is_uneven := (np.abs(strides - strides.round()) > 0.35) | (strides < 0.5)).any():
            when = str(timeline.dates_of(days[1:][is_uneven][:1], year_length)[0])[:10]
            raise InputError(f"{name} comes every {step} days, but {when} is out of step. Give even steps.")
        rows = np.cumsum([0, *strides.round().astype(int)])
        if rows[-1] > 20 * len(rows):
            raise InputError(f"{name} lacks over 95% of the dates in its span. Check its first and last.")
        even = values
        if rows[-1] >= len(rows):
            even = np.full((rows[-1] + 1, values.shape[1]), np.nan)
            even[rows] = values
        days = np.interp(np.arange(len(even)), rows, days).round().astype(np.int64)
        names, lat, lon = (nodes[coord].values for coord in ("node", "lat", "lon"))
        return cls(even, days, year_length, step, names, lat, lon, is_gridded)

    def steps(self, days: float) -> int:
        """Convert days to a number of steps, which is at least one."""
        return max(round(days * self.year_length / 365 / self.step), 1)

    def dates(self, rows: np.ndarray, steps_on: int = 0) -> np.ndarray:
        """Return the date on which each of those steps, moved ``steps_on`` later, became known.

        A mean over several days is taken to be dated at their centre, so it is known half a step later.
        """
        days, half = self.days[rows] + steps_on * self.step, self.step // 2
        if self.step == MONTHLY_STEP:
            return timeline.last_days(timeline.months_of(timeline.dates_of(days, self.year_length)))
        if self.year_length == 360:
            return timeline.dates_of(days + half, 360)
        return timeline.dates_of(days) + np.timedelta64(half, "D")

    def check_length(self, needed: int, purpose: str) -> None:
        """Raise `ShortRecordError` if there are fewer than ``needed`` steps."""
        if len(self.values) < needed:
            raise ShortRecordError(
                f"The record has {len(self.values) * self.step} days, and {purpose} needs "
                f"{needed * self.step}. Give more years."
            )

    def anomalies(self, spin_up: int, *, standardise: bool = False) -> Floats:
        """Remove the seasonal cycle so far. A daily grid uses single calendar days, as the papers do."""
        smoothing = 0 if self.step == 1 and self.is_gridded else SMOOTHING
        calendar = self.days, self.year_length, self.step
        return expanding_anomalies(
            self.values, *calendar, spin_up=spin_up, smoothing=smoothing, standardise=standardise
        )

    def usable_nodes(self, anomalies: Floats, ends: np.ndarray, window: int, before: int = 0) -> np.ndarray:
        """Return which nodes count in the windows that end at those steps, as ``(end, node)``.

        A node needs values through most of the window, and through most of the window that ends ``before``
        steps earlier, which the lags reach. A constant node has no correlations, so it is an error.
        """
        is_valid = np.isfinite(anomalies)
        is_usable = np.ones((len(ends), is_valid.shape[1]), bool)
        if not is_valid.all():
            counts = _window_sums(is_valid, ends - np.array([[0], [before]]), window)
            is_usable = counts.min(axis=0) >= MIN_COVER * window
        is_usable[is_usable.sum(axis=1) < min(MIN_NODES, len(self.names))] = False
        stops = ends - np.array([[0], [before // 2], [before]])
        for values in (self.values, anomalies):
            gapless = values if np.isfinite(values).all() else bridge(values, np.ones(1), longest=None)
            changes = np.insert(gapless[1:] != gapless[:-1], 0, True, axis=0)
            suspects = np.flatnonzero(np.count_nonzero(~changes, axis=0) >= window - 1)
            is_flat = is_usable[:, suspects] & (_window_sums(changes[:, suspects], stops, window - 1) == 0)
            if is_flat.any():
                shift, end, node = np.argwhere(is_flat)[0]
                last = str(self.dates(stops[shift, end]))[:10]
                raise InputError(
                    f"The node {self.names[suspects[node]]} is constant, apart from any seasonal cycle, "
                    f"through the window that ends on {last}. "
                    "Mark those values as missing, or leave the node out."
                )
        return is_usable

    def filled(self, anomalies: Floats) -> Floats:
        """Fill each gap by letting the last anomaly decay. The value after it may lie in the future."""
        if np.isfinite(anomalies).all():
            return anomalies
        return bridge(anomalies, np.exp([-self.step / GAP_MEMORY]), longest=None)


def _window_sums(flags: np.ndarray, ends: np.ndarray, window: int) -> np.ndarray:
    totals = np.zeros((len(flags) + 1, flags.shape[1]), np.int32)
    np.cumsum(flags, axis=0, out=totals[1:])
    return totals[ends + 1] - totals[ends + 1 - window]


def _daily_means(days: np.ndarray, values: Floats, per_day: int) -> tuple[np.ndarray, Floats]:
    """Average the values of each whole day. Part of a day would carry the diurnal cycle."""
    unique_days, firsts, counts = np.unique(days, return_index=True, return_counts=True)
    if len(unique_days) == len(days):
        return days, values
    is_whole = counts >= per_day
    return unique_days[is_whole], (np.add.reduceat(values, firsts) / counts[:, None])[is_whole]
