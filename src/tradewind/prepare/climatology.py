"""Climatologies and trends, from which every anomaly is taken.

Each is fitted on some years and can then be applied to any others, so a caller decides which years it may
see. Time is the first axis of a plain array, and NaN is a gap. There are four kinds:

- `base_climatology`: of fixed base years, as providers state their anomalies.
- `MonthlyClimatology`: with a trend, of an index model's training years.
- `running_climatology`: of the 30 years before each month, for the models that take maps.
- `expanding_anomalies`: of all the years so far, for daily and weekly records.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.inputs import Table
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months

TRAINING_YEARS = 50  # of a `MonthlyClimatology`
RUNNING_YEARS = 30  # of `running_climatology`
MAX_AUTOCORRELATION = 0.98
CHUNK_VALUES = 2**18  # daily values handled at once, so that the sums stay in the cache


def mean_with_gaps(values: Floats) -> Floats:
    """The mean of each series' finite values; NaN, with no warning, for a series that has none."""
    is_valid = np.isfinite(values)
    return _ratio(np.where(is_valid, values, 0).sum(axis=0), is_valid.sum(axis=0))


def calendar_means(values: Floats, months: Months) -> Floats:
    """The mean of each calendar month, from ``(time, series)`` to ``(12, series)``; NaN if it is empty."""
    is_valid = np.isfinite(values)
    membership = np.eye(12)[:, timeline.month_in_year(months)]
    return _ratio(membership @ np.where(is_valid, values, 0), membership @ is_valid)


@dataclass(frozen=True)
class Trend:
    """A least-squares line for each series."""

    intercept: Floats
    slope: Floats

    @classmethod
    def fit(cls, values: Floats, times: np.ndarray) -> Trend:
        """Fit each series at the times where it has values. One with fewer than two gets NaN."""
        times = _where_valid(times, values)
        mean_time, mean = mean_with_gaps(times), mean_with_gaps(values)
        slope = _slope(values - mean, times - mean_time)
        return cls(mean - slope * mean_time, slope)

    def at(self, times: np.ndarray) -> Floats:
        """The lines at those times, with time on the first axis."""
        return self.intercept + np.multiply.outer(times, self.slope)


def detrended_anomalies(values: Floats, months: Months) -> Floats:
    """Remove the annual cycle and a linear trend, fitted together, from ``(time, series)``."""
    anomalies = _without_cycle(values, months)
    times = _without_cycle(_where_valid(months, values), months)
    return anomalies - _slope(anomalies, times) * times


@saveable("baseline", renamed={"since": "trend_start", "memory": "autocorrelation"})
@dataclass(frozen=True)
class MonthlyClimatology:
    """The annual cycle, trend and variability of monthly series: what to expect without a forecast.

    Attributes
    ----------
    cycle
        Each calendar month's value when the trend starts, as ``(12, series)``.
    slope
        The trend per month.
    trend_start
        The month in which the trend starts. It is flat before then.
    scale
        The standard deviation of the anomalies.
    autocorrelation
        The autocorrelation of the anomalies at a lag of one month.
    """

    cycle: Floats
    slope: Floats
    trend_start: int
    scale: Floats
    autocorrelation: Floats

    @classmethod
    def fit(cls, table: Table) -> MonthlyClimatology:
        """Fit to the latest `TRAINING_YEARS` of the table."""
        months, values = table.months[-12 * TRAINING_YEARS :], table.values[-12 * TRAINING_YEARS :]
        elapsed = _where_valid(months - months[0], values)
        mean_value, mean_time = calendar_means(values, months), calendar_means(elapsed, months)
        rows = timeline.month_in_year(months)
        anomalies, times = values - mean_value[rows], elapsed - mean_time[rows]
        slope = _slope(anomalies, times)
        residuals = anomalies - slope * times

        variance = mean_with_gaps(residuals**2)
        # A series that never varies gets a scale of one, so that its anomalies stay zero.
        variance = np.where(variance > 1e-24 * np.fmax.reduce(values**2), variance, 1)
        lagged = np.nansum(residuals[1:] * residuals[:-1], axis=0) / np.isfinite(values).sum(axis=0)
        autocorrelation = np.clip(lagged / variance, 0, MAX_AUTOCORRELATION)

        # A few El Niños at one end of a record look like a trend. So the slope is shrunk, and is zero
        # if it lies within two standard errors of zero.
        slope_variance = variance * (1 + autocorrelation) / (1 - autocorrelation) / np.nansum(times**2, 0)
        slope *= 1 - 4 * slope_variance / np.maximum(slope**2, 4 * slope_variance)
        cycle = np.nan_to_num(mean_value - slope * mean_time)
        return cls(cycle, slope, int(months[0]), np.sqrt(variance), autocorrelation)

    def at(self, months: Months) -> Floats:
        """The expected values in those months, with the series on a new last axis."""
        elapsed = np.maximum(months - self.trend_start, 0)
        return self.cycle[timeline.month_in_year(months)] + self.slope * elapsed[..., None]

    def standardise(self, table: Table) -> Table:
        """The table's anomalies, in units of their standard deviation."""
        return Table(table.first, (table.values - self.at(table.months)) / self.scale)


def running_climatology(values: Floats) -> Floats:
    """For each month of ``values`` and twelve more, that calendar month's mean over the 30 years before.

    It follows warming, or a climate model's drift, without looking ahead. It is NaN in the first year.
    """
    years = -(-len(values) // 12) + 1
    padded = np.full((12 * years, *values.shape[1:]), np.nan, values.dtype)
    padded[: len(values)] = values
    by_year, means = padded.reshape(years, 12, -1), np.full_like(padded, np.nan)
    total, count = np.zeros(by_year.shape[1:]), np.zeros(by_year.shape[1:], np.int8)
    is_valid = np.isfinite(by_year)
    np.copyto(by_year, 0, where=~is_valid)
    for year, row in enumerate(means.reshape(by_year.shape)):
        np.divide(total, count, out=row, where=count > 0)
        total += by_year[year]
        count += is_valid[year]
        if year >= RUNNING_YEARS:
            total -= by_year[year - RUNNING_YEARS]
            count -= is_valid[year - RUNNING_YEARS]
    return means[: len(values) + 12]


def expanding_anomalies(
    values: Floats,
    days: np.ndarray,
    year_length: int,
    step: int,
    *,
    spin_up: int,
    smoothing: int = 0,
    standardise: bool = False,
) -> Floats:
    """Anomalies of daily or weekly values from the climatology of the years so far. They are never revised.

    Parameters
    ----------
    values
        As ``(step, node)``, with NaN in gaps.
    days
        The day of each step, as from `timeline.day_numbers`.
    year_length, step
        The days in a year, and between two steps.
    spin_up
        The first years, which share one climatology. No forecast may be issued before they end.
    smoothing
        The days on each side of a date that count toward its climatology in later years.
    standardise
        Whether to divide by the climatology's standard deviation as well.
    """
    # A station that starts late has no anomaly until it has a past of its own.
    years_needed = 3 if standardise else 1
    min_count = 1 + years_needed * max(smoothing / step, 1) / 2 if smoothing else 2
    sums = partial(_expanding_sums, days=days, year_length=year_length, spin_up=spin_up, smoothing=smoothing)
    anomalies, width = np.empty_like(values), max(CHUNK_VALUES // (len(values) * step), 1)
    for first in range(0, values.shape[1], width):
        chunk = values[:, first : first + width]
        is_valid = np.isfinite(chunk)
        # Measured from each node's first value, sums of squares keep their digits.
        chunk = chunk - np.take_along_axis(chunk, is_valid.argmax(axis=0)[None], axis=0)
        terms, count = np.where(is_valid, chunk, 0), sums(is_valid.astype(float))
        count[count < min_count] = np.nan
        mean = sums(terms) / count
        chunk -= mean
        chunk[np.abs(chunk) < 1e-12 * np.abs(mean)] = 0  # a pure seasonal cycle leaves only round-off
        if standardise:
            variance = sums(terms**2) / count - mean**2
            chunk /= np.sqrt(np.where(variance > 1e-12 * mean**2, variance, np.inf))
        anomalies[:, first : first + width] = chunk
    return anomalies


def base_climatology(
    data: xr.DataArray, base: tuple[int, int] | None, dim: str = "time", min_share: float = 0.0
) -> xr.DataArray:
    """Each calendar month's mean over the ``base`` years, or over all, on a ``month`` axis.

    It is NaN where fewer than ``min_share`` of those years have a value. Data in Dask stay in Dask.
    """
    months = months_along(data, dim)
    is_base = is_in_years(months, base) if base else np.ones(len(months), bool)
    samples = [data.isel({dim: is_base & (timeline.month_in_year(months) == month)}) for month in range(12)]
    means = [sample.mean(dim).where(sample.count(dim) >= min_share * sample.sizes[dim]) for sample in samples]
    return xr.concat(means, "month", coords="minimal", compat="override")


def at_times_of(data: xr.DataArray, climatology: xr.DataArray, dim: str = "time") -> xr.DataArray:
    """Repeat a `base_climatology` along the time axis of ``data``."""
    return climatology.isel(month=xr.DataArray(timeline.month_in_year(months_along(data, dim)), dims=dim))


def months_along(data: xr.DataArray, dim: str = "time") -> Months:
    """The month numbers of an axis of dates. An axis of years gives their Januaries."""
    times = data[dim].values
    return timeline.months_of(times) if times.dtype.kind in "MO" else timeline.month_of(times.astype(int))


def is_in_years(months: Months, years: tuple[int, int]) -> np.ndarray:
    """Which months lie from the first of those years to the last, both included."""
    return (timeline.year_of(months) >= years[0]) & (timeline.year_of(months) <= years[1])


def _expanding_sums(
    terms: Floats, days: np.ndarray, year_length: int, spin_up: int, smoothing: int
) -> Floats:
    """Sum each step's own term and those within ``smoothing`` days of its date in earlier years."""
    from scipy.ndimage import convolve1d

    # Lay the terms on an even calendar, in which a year has a whole number of slots.
    slot_days = int(np.gcd.reduce([year_length, *np.unique(np.diff(days))]))
    slots, per_year = (days - days[0]) // slot_days, year_length // slot_days
    rows = slice(len(slots)) if slots[-1] + 1 == len(slots) else slots  # a slice avoids a copy
    calendar = np.zeros((max(slots[-1] // per_year + 1, spin_up) * per_year, terms.shape[1]))
    calendar[rows] = terms
    spin_up_sums = calendar[: spin_up * per_year].reshape(spin_up, per_year, -1).sum(axis=0)
    if smoothing:
        boxcar = np.ones(2 * (smoothing // slot_days) + 1)
        calendar = convolve1d(calendar, boxcar, 0, mode="constant")
        spin_up_sums = convolve1d(spin_up_sums, boxcar, 0, mode="wrap")
    by_year = calendar.reshape(-1, per_year, terms.shape[1])
    for year in range(1, len(by_year)):
        by_year[year] += by_year[year - 1]
    if smoothing:  # the boxcar reaches into the future, so only earlier years' sums may be used
        by_year[1:] = by_year[:-1].copy()
    by_year[:spin_up] = spin_up_sums
    if not smoothing:
        return calendar[rows]
    return calendar[rows] + np.where((slots >= spin_up * per_year)[:, None], terms, 0)


def _without_cycle(values: Floats, months: Months) -> Floats:
    return values - calendar_means(values, months)[timeline.month_in_year(months)]


def _where_valid(times: np.ndarray, values: Floats) -> Floats:
    """The times once for each series, with NaN in that series' gaps."""
    return np.where(np.isfinite(values).T, times, np.nan).T


def _slope(values: Floats, times: Floats) -> Floats:
    """The least-squares slope, for values and times that both have a mean of zero."""
    return _ratio(np.nansum(times * values, axis=0), np.nansum(times**2, axis=0))


def _ratio(total: Floats, count: np.ndarray) -> Floats:
    return total / np.where(count > 0, count, np.nan)
