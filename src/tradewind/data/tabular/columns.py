"""A series as a file gives it, and its conversion to a monthly record."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.tabular.codes import without_codes
from tradewind.data.tabular.dates import DAYS_IN_MONTH, Stamps
from tradewind.errors import InputError
from tradewind.timeline import Floats, Months

_DEGREES = {"lat": "degrees_north", "lon": "degrees_east"}
_PERIODS = {"hour": 1 / 24, "day": 1, "pentad": 5, "week": 7, "dekad": 10}  # in days


class Stations(NamedTuple):
    """Stations' names, with their ``lat`` and ``lon`` if the file gives them."""

    names: list[str]
    coords: dict[str, Floats]


@dataclass
class Column:
    """A series as a file gives it.

    Attributes
    ----------
    label, units
        From the column's heading.
    values, stamps, lines
        The numbers, with their dates and line numbers. Time is the first axis.
    titles, notes
        The lines above the table, and the file's other remarks.
    header
        All the table's headings in lower case, by which some providers' files are recognised.
    missing
        The missing-value codes that the file declares.
    axes, attrs
        A netCDF variable's dimensions after time, and the attributes to pass on.
    stations
        If given, the values are ``(time, station)``.
    """

    label: str
    values: Floats
    stamps: Stamps
    lines: Sequence[int] = ()
    titles: list[str] = field(default_factory=list)
    units: str = ""
    header: str = ""
    is_yearly: bool = False
    notes: list[str] = field(default_factory=list)
    missing: Sequence[float] = ()
    axes: dict[str, np.ndarray] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    sheet: str = ""
    stations: Stations | None = None

    def as_array(self, values: Floats, axis: str, steps: np.ndarray) -> xr.DataArray:
        """Values at the ``steps`` of a time axis, with the column's other dimensions."""
        axes = {axis: steps, **({"station": self.stations.names} if self.stations else self.axes)}
        array = xr.DataArray(values, axes, list(axes))
        for name, degrees in self.stations.coords.items() if self.stations else ():
            array.coords[name] = ("station", degrees, {"units": _DEGREES[name]})
        return array

    def subset(self, rows: np.ndarray, label: str) -> "Column":
        stamps = self.stamps.take(rows)
        lines = [self.lines[row] for row in rows]
        return replace(self, label=label, values=self.values[rows], stamps=stamps, lines=lines, titles=[])

    def in_order(self, times: np.ndarray) -> tuple[np.ndarray, Floats]:
        """The rows' ``times``, sorted, and their values with codes masked. No time may appear twice."""
        order = np.argsort(times, kind="stable")
        if len(twice := np.flatnonzero(times[order][1:] == times[order][:-1])):
            rows = order[twice[0] :][:2]
            raise self.repeat_error(rows, str(times[rows[0]])[:10])
        return times[order], without_codes(self.values, self.missing)[order]

    def repeat_error(self, rows: np.ndarray, when: str) -> InputError:
        place = f"lines {' and '.join(str(self.lines[row]) for row in rows)}: " if len(self.lines) else ""
        return InputError(
            f"{place}{when} appears twice. Correct the date or, if the rows belong to different stations or "
            "series, name them in a column headed station or series."
        )


def monthly(column: Column) -> tuple[Months, Floats]:
    """Consecutive months and their values. Finer data give the means of complete months only."""
    values = without_codes(column.values, column.missing)
    rows = column.stamps.order()
    filled = rows[np.isfinite(values[rows]).reshape(len(rows), -1).any(axis=1)]
    if len(filled) > 2 and np.all(np.diff(column.stamps.months[filled]) > 0) and len(rows) > 3 * len(filled):
        rows = filled  # a monthly series in a daily table
    stamps = column.stamps.take(rows)
    months, days, _, _ = stamps
    steps, step = _steps(stamps)
    is_monthly = step > (29 if len(months) > 4 else 20)
    if len(repeats := np.flatnonzero(np.diff(months) == 0 if is_monthly else steps == 0)):
        first = repeats[0]
        when = timeline.iso(months[first]) + ("" if is_monthly else f"-{int(days[first]) + 1:02d}")
        raise column.repeat_error(rows[first : first + 2], when)
    if step > 45 and column.stamps.window == 1 and len(months) > 4:
        raise InputError(
            f"its values are {round(step / DAYS_IN_MONTH)} months apart. Give one for every month."
        )
    if step <= 20 and np.sum((steps > 27) & (steps < 32)) > 12:
        raise InputError(
            "it mixes monthly rows with daily or weekly ones. Give each kind a table of its own."
        )
    span = np.arange(months[0], months[-1] + 1)
    record = np.full((len(span), *values.shape[1:]), np.nan)
    complete, means = (months, values[rows]) if is_monthly else _month_means(stamps, values[rows], step)
    record[complete - span[0]] = means
    return span, record


def by_year_if_yearly(column: Column) -> Column:
    """Make a column yearly if its dates all lie in one calendar month, which becomes its ``dated_month``."""
    months = np.unique(column.stamps.months)
    calendar_months = np.unique(timeline.calendar_month(months))
    is_once_a_year = len(months) == len(column.stamps.months) > 4 and len(calendar_months) == 1
    if column.is_yearly or column.stamps.window > 1 or not is_once_a_year:
        return column
    return replace(column, is_yearly=True, attrs=column.attrs | {"dated_month": int(calendar_months[0])})


def averaged_rows(stamps: Stamps) -> np.ndarray:
    """The rows of a daily or weekly record that `monthly` would use."""
    months, counts = monthly(Column("", np.ones(len(stamps.months)), stamps))
    step = _steps(stamps.take(stamps.order()))[1]
    return np.flatnonzero(np.isin(stamps.months, months[np.isfinite(counts)]) & _stays_in_month(stamps, step))


def step_of(stamps: Stamps) -> dict[str, str]:
    """As the attribute ``mean_of``: the period of values that come more often than monthly.

    A month's mean of daily amounts is an amount a day, which a sum over a season must know.
    """
    step = _steps(stamps.take(stamps.order()))[1]
    names = [name for name, days in _PERIODS.items() if abs(step / days - 1) < 0.12]
    return {"mean_of": names[0]} if names else {}


def _steps(stamps: Stamps) -> tuple[Floats, float]:
    """The days between sorted stamps, and the median of those steps."""
    months, days, lengths, _ = stamps
    steps = np.diff(days) + np.diff(months) * lengths[:-1]
    return steps, float(np.median(steps[steps > 0])) if np.any(steps > 0) else 30.0


def _stays_in_month(stamps: Stamps, step: float) -> np.ndarray:
    """False for a week that runs into the next month, whose weather a forecast may not yet know."""
    _, days, lengths, _ = stamps
    return ~((abs(step - 7) < 0.5) & (days + 3 >= lengths))


def _month_means(stamps: Stamps, values: Floats, step: float) -> tuple[Months, Floats]:
    """The complete months of values that come every ``step`` days, and their means."""
    months, days, lengths, _ = stamps
    firsts = np.flatnonzero(np.diff(months, prepend=months[0] - 1))
    lasts = np.append(firsts[1:], len(months)) - 1
    inner_gaps = np.append(np.where(np.diff(months) == 0, np.diff(days), 0), 0)
    # Many daily records leave out 29 February.
    lengths = np.where(lengths == 29, 28, lengths) if abs(step - 1) < 0.01 else lengths
    complete = (step > 20) | (
        (days[firsts] < step - 1e-3)
        & (lengths[lasts] - days[lasts] <= step * (1.2 if step > 8 else 1.01))
        & (np.maximum.reduceat(inner_gaps, firsts) < 1.5 * step)
    )
    counted = _stays_in_month(stamps, step)
    sums = np.add.reduceat(np.where(counted[:, None], values.reshape(len(values), -1), 0), firsts)
    means = sums[complete] / np.add.reduceat(counted.astype(int), firsts)[complete, None]
    return months[firsts][complete], means.reshape(-1, *values.shape[1:])
