"""Parses the many ways in which tables write dates, months and seasons."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.timeline import Floats, Months

_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_HOUR = r"(?:[ T]\d\d?:\d\d.*)?"
_SEASONS = {
    timeline.season_name(first, window): (timeline.month_in_year(timeline.stamp_of(first, window)), window)
    for window in (2, 3, 4, 5)
    for first in range(12)
}
_MONTHS = {
    name[:length].lower(): month
    for month, name in enumerate(timeline.MONTH_NAMES)
    for length in range(3, len(name) + 1)
}
_SEASON = "|".join(_SEASONS)

DAYS_IN_MONTH = 30.4
YEAR = re.compile(r"[12]\d{3}(?:\.0)?")
WHOLE_YEAR = re.compile(r"\d{1,4}(?:\.0)?")
YEAR_SPAN = re.compile(r"[12]\d{3} ?[-/_] ?(?:[12]\d)?\d\d")
PACKED_DATE = re.compile(r"[12]\d{3}(?:0[1-9]|1[0-2])(?:[0-3]\d|[1-6])?(?:\.0)?")
NUMERIC_DATE = re.compile(rf"[12]\d{{3}}[.,]\d+|{PACKED_DATE.pattern}")
WRITTEN_DATE = re.compile(
    rf"\d{{4}}(?:[-/_m]\d\d?|([-/.])\d\d?\1\d\d?){_HOUR}|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}{_HOUR}"
    rf"|\d\d?[-/]\d{{4}}|\d\d/\d\d"
    rf"|(?:\d\d?[-/. ]*)?{_NAME}[-/., ]*(?:\d\d?,? )?(?:\d\d){{1,2}}|\d{{4}}[-/ ]?{_NAME}(?:[-/ ]\d\d?)?"
    rf"|(?:{_SEASON})[-_ ]?\d{{4}}|\d{{4}}[-_ ]?(?:{_SEASON})",
    re.IGNORECASE,
)


class Stamps(NamedTuple):
    """Timestamps that mean the same in every calendar.

    Attributes
    ----------
    months
        Month numbers, as in `timeline`. A mean over several months is stamped at its centre month.
    days
        The days since that month began, with their fraction.
    month_lengths
        The days in that month.
    window
        The number of months that each value averages.
    """

    months: Months
    days: Floats
    month_lengths: Floats
    window: int = 1

    @classmethod
    def monthly(cls, months: Months, window: int = 1) -> "Stamps":
        """The first day of each month."""
        return cls.of(timeline.first_days(months))._replace(window=window)

    @classmethod
    def of(cls, times: np.ndarray) -> "Stamps":
        """From NumPy or cftime dates."""
        months = timeline.months_of(times)
        if times.dtype.kind != "M":
            days = [time.day - 1 + time.hour / 24 + time.minute / 1440 for time in times]
            return cls(months, np.array(days), np.array([time.daysinmonth for time in times], dtype=float))
        first_day, day = timeline.first_days(months), np.timedelta64(1, "D")
        return cls(months, (times - first_day) / day, (timeline.first_days(months + 1) - first_day) / day)

    def times(self) -> np.ndarray:
        """As NumPy dates, or as cftime dates where every month has 30 days."""
        if np.all(self.month_lengths == 30) and len(np.unique(self.months)) > 1:
            import cftime

            days = 30 * (self.months - timeline.month_of(1)) + self.days
            return cftime.num2date(days, "days since 0001-01-01", "360_day")
        return timeline.first_days(self.months) + np.round(86400 * self.days).astype("timedelta64[s]")

    def take(self, rows: np.ndarray | slice) -> "Stamps":
        return Stamps(self.months[rows], self.days[rows], self.month_lengths[rows], self.window)

    def order(self) -> np.ndarray:
        """The rows in order of time."""
        return np.lexsort((self.days, self.months))

    def days_until(self, ends: "Stamps") -> Floats:
        return (ends._midnights() - self._midnights()) / np.timedelta64(1, "D")

    def _midnights(self) -> np.ndarray:
        return timeline.first_days(self.months) + self.days.astype("timedelta64[D]")

    def midway_to(self, ends: "Stamps") -> "Stamps":
        """The middles of periods that are given by their first and last day."""
        first, last = self._midnights(), ends._midnights()
        window = round(float(np.median(self.days_until(ends))) / DAYS_IN_MONTH)
        if window > 1:
            return Stamps.monthly(timeline.stamp_of(self.months, window), window)
        return Stamps.of(first + (last - first) / 2)

    def of_seasons(self, seasons: Sequence[str]) -> "Stamps":
        """Move each date to the centre of the season that its row also names."""
        stamps, windows = np.array([_SEASONS[season.upper()] for season in seasons]).T
        shift = timeline.month_in_year(stamps - self.months + 6) - 6  # to the nearest such month
        return Stamps.monthly(self.months + shift, int(windows[0]))


def are_overlapping_seasons(cells: Sequence[str]) -> bool:
    """Whether the cells name running seasons, such as DJF and JFM. Four seasons alone only label months."""
    names = {cell.upper() for cell in cells}
    return len(names) > 4 and names <= set(_SEASONS)


def period_of(cell: str) -> tuple[int, int] | None:
    """The centre month (0–11) and the length of a named month or season; None for other text."""
    if cell.upper() in _SEASONS:
        return _SEASONS[cell.upper()]
    months = [_MONTHS.get(word) for word in re.split(r"[-/. ]+", cell.lower().rstrip("."), maxsplit=5)]
    first, last = months[0], months[-1]
    if first is None or last is None or None in months:
        return None
    window = timeline.month_in_year(last - first) + 1  # as in Oct-Dec
    return timeline.month_in_year(timeline.stamp_of(first, window)), window


def days_of_parts(numbers: np.ndarray) -> np.ndarray:
    """A day within each dekad (1–3) or pentad (1–6) of a month. They may also count through the year."""
    if 3 < numbers.max() <= 6 or numbers.max() > 36:
        return 5 * ((numbers - 1) % 6) + 3
    return 10 * ((numbers - 1) % 3) + 1


def from_parts(
    years: Sequence[str], periods: Sequence[str], days: Sequence[str], lines: Sequence[int]
) -> Stamps:
    """Dates from a column of years, one of months or seasons, and perhaps one of days."""
    known = {cell: period_of(cell) or month_number(cell) for cell in set(periods)}
    window = (known[periods[0]] or (0, 1))[1]
    months = np.empty(len(years), dtype=np.int64)
    for row, (year, cell) in enumerate(zip(years, periods, strict=True)):
        period = known[cell]
        if period is None or period[1] != window or not WHOLE_YEAR.fullmatch(year):
            raise _not_a_date(f"{year} {cell}", lines[row])
        months[row] = period[0]
    months += timeline.month_of(whole_years(years))
    if not days:
        return Stamps.monthly(months, window)
    cells = [
        f"{timeline.iso(month)}-{day.removesuffix('.0')}" for month, day in zip(months, days, strict=True)
    ]
    return from_cells(cells, lines)


def whole_years(cells: Sequence[str]) -> Months:
    """Read years. Those below 100 are model years if they start at 0 or 1, and otherwise lack a century."""
    years = np.array(cells, dtype=float).astype(np.int64)
    is_simulation = years[0] <= 1 and len(cells[0].removesuffix(".0")) != 2
    return years if years.max() > 99 or is_simulation else _with_century(years)


def _with_century(years: Months) -> Months:
    """Add the centuries that keep two-digit years consecutive and put the last of them in the past."""
    years = np.unwrap(years, period=100).astype(np.int64)
    return years + (timeline.year_of(timeline.this_month()) - years.max()) // 100 * 100


def from_decimal_years(years: Floats) -> Stamps:
    """Dates from numbers such as 1950.042."""
    step = np.median(np.abs(np.diff(years))) if len(years) > 1 else 1
    is_four_weekly = 0.076 < step < 0.078
    if step > 0.06 and not is_four_weekly:
        # The allowance takes in rounded starts of months (1854.08) as well as their middles.
        return Stamps.monthly(np.floor(timeline.month_of(years) + 0.25).astype(np.int64))
    whole = np.floor(years).astype(np.int64)
    first_day, next_year = (timeline.first_days(timeline.month_of(year)) for year in (whole, whole + 1))
    hours = np.timedelta64(3, "h")  # keeps a rounded midnight in its own day
    return Stamps.of(first_day + (next_year - first_day) * (years % 1) + hours)


def from_cells(cells: Sequence[str], lines: Sequence[int]) -> Stamps:
    """Dates from one column, all written in the same way. ``lines`` are for messages."""
    codes, distinct = pd.factorize(np.array(cells, dtype=object))
    if len(distinct) < len(cells):  # a table of stations repeats each date
        firsts = np.unique(codes, return_index=True)[1]
        return from_cells(list(distinct), np.asarray(lines)[firsts].tolist()).take(codes)
    text = pd.Series(cells, dtype=object)
    if text.str.fullmatch(r"\d{1,4}([.,]\d+)?").all():
        return _from_numbers(cells)
    if text.str.fullmatch(r"\d{5}(\.\d+)?").all():
        days = np.array(cells, dtype=float).astype("timedelta64[D]")
        return Stamps.of(np.datetime64("1899-12-30") + days)  # a spreadsheet's day numbers
    if text.str.fullmatch(r"\d{6}[1-6]").all():  # CDT's dekads and pentads
        days = days_of_parts(np.array([int(cell[6]) for cell in cells]))
        return from_cells([f"{cell[:6]}{day:02d}" for cell, day in zip(cells, days, strict=True)], lines)
    seasons = text.str.upper().str.extract(rf"^(?:\d{{4}}[-_ ]?)?({_SEASON})(?:[-_ ]?\d{{4}})?$")[0]
    if pd.notna(seasons[0]):
        years = text.str.extract(r"(\d{4})")[0]
        return from_parts(list(years.fillna("")), list(seasons.fillna(text)), [], lines)
    stamps = Stamps.of(_parse(text, lines))
    if re.search(r"(Z|\+00:?00)$", cells[0]) and np.all(stamps.month_lengths - stamps.days < 0.49):
        raise InputError(
            f"line {lines[0]}: {cells[0]!r} may be the next month's first midnight, moved to UTC. "
            "Write dates as YYYY-MM."
        )
    return stamps


def _from_numbers(cells: Sequence[str]) -> Stamps:
    years = np.array([cell.replace(",", ".") for cell in cells], dtype=float)
    hundredths = years % 1 * 100
    if np.all((np.abs(hundredths - hundredths.round()) < 1e-6) & (hundredths > 0.5) & (hundredths < 12.5)):
        return Stamps.monthly(timeline.month_of(np.floor(years), hundredths.round()).astype(int))  # 1950.01
    return from_decimal_years(years)


def month_number(cell: str) -> tuple[int, int] | None:
    """As `period_of`, for a month that is written as a number from 1 to 12."""
    return (int(float(cell)) - 1, 1) if re.fullmatch(r"(0?[1-9]|1[0-2])(\.0)?", cell) else None


def _parse(text: pd.Series, lines: Sequence[int]) -> np.ndarray:
    # The date as written counts: moving it to UTC would turn the 1st into the month before.
    time_of_day = text.str.extract(r"[ T](\d\d?):(\d\d)").astype(float).fillna(0)
    words = text.str.replace(r"[ T]\d\d?:\d\d.*", "", regex=True).str.lower()
    words = words.str.replace(r"(?<=\d)m(?=\d)|[-/_., ]+", " ", regex=True)
    words = words.str.replace(r" ?([a-z]{3})[a-z]* ?", r" \1 ", regex=True).str.strip()
    words = words.str.replace(r"^(\d{4})(\d\d)(\d\d)?(?: 0)?$", r"\1 \2 \3", regex=True).str.strip()
    formats = ["%Y %m %d", "%Y %m", "%Y %b", "%Y %b %d"]
    starts = ("%d %m", "%m %d", "%d %b", "%b %d", "%b", "%m")
    formats += [f"{start} {year}" for start in starts for year in ("%Y", "%y")]
    probe = words[:: len(words) // 20 + 1]
    likely = [form for form in formats if pd.to_datetime(probe, format=form, errors="coerce").notna().any()]
    parsed = {form: pd.to_datetime(words, format=form, errors="coerce") for form in likely or formats[:1]}
    complete = [_in_century(dates, form) for form, dates in parsed.items() if dates.notna().all()]
    if not complete:
        row = int(max(parsed.values(), key=lambda dates: dates.count()).isna().argmax())
        raise _not_a_date(text[row], lines[row])
    minutes = (60 * time_of_day[0] + time_of_day[1]).to_numpy().astype("timedelta64[m]")
    return _most_regular(complete, text[0], lines[0]) + minutes


def _in_century(dates: pd.Series, form: str) -> np.ndarray:
    times = dates.to_numpy().astype("datetime64[s]")
    if "%y" not in form:
        return times
    months = timeline.months_of(times)
    moved = timeline.month_of(_with_century(timeline.year_of(months))) + timeline.month_in_year(months)
    return timeline.first_days(moved) + (times - timeline.first_days(months))


def _most_regular(parsed: list[np.ndarray], cell: str, line: int) -> np.ndarray:
    """Choose between the day-first and the month-first reading: the one that gives more even steps."""
    if len(parsed) == 1 or np.array_equal(parsed[0], parsed[1]):
        return parsed[0]
    unevenness = []
    for times in parsed:
        steps = np.diff(np.unique(times)).astype(float)
        unevenness.append(np.mean(np.abs(steps / np.median(steps) - 1)) if len(steps) else 0.0)
    if abs(unevenness[0] - unevenness[1]) < 0.5:
        raise InputError(
            f"line {line}: {cell!r} could be day first or month first. Write dates as YYYY-MM-DD."
        )
    return parsed[int(np.argmin(unevenness))]


def _not_a_date(cell: str, line: int) -> InputError:
    return InputError(f"line {line}: {cell!r} is not a date like the others. Correct it.")
