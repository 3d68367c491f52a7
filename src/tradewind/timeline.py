"""All month, season and lead arithmetic.

A month number is the integer ``12 * year + month - 1``, which means the same in every calendar.

Lead follows Barnston et al. (2012). ``init`` is the first month not yet observed, and ``lead`` counts
whole months from there to the first month of the target period. With data through March, ``init`` is
April and April–June has lead 0.

>>> init = parse_month("2026-04")
>>> period_label(init + 8)
'DJF 2026–27'
"""

import datetime as dt
import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tradewind.errors import InputError

Months = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
When = str | dt.date | np.datetime64

# Spelled out because the standard library's names follow the locale.
MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
JANUARY, FEBRUARY, MARCH, APRIL, MAY, JUNE = range(1, 7)
JULY, AUGUST, SEPTEMBER, OCTOBER, NOVEMBER, DECEMBER = range(7, 13)
_INITIALS = "".join(name[0] for name in MONTH_NAMES) * 2
_NUMPY_EPOCH = 12 * 1970


def parse_month(when: When) -> int:
    """Read a month.

    Parameters
    ----------
    when
        Text such as ``"2002-01"``, or any date.

    Returns
    -------
    int
        Its month number.
    """
    match = re.fullmatch(r"(\d{3,4})[-/](\d\d?)([-/]\d\d?([ T].*)?)?", str(when).strip())
    if not match or not 1 <= int(match[2]) <= 12:
        raise InputError(f"{str(when)!r} is not a month. Write it as YYYY-MM, such as 2002-01.")
    return 12 * int(match[1]) + int(match[2]) - 1


def month_of(year: Any, calendar_month: Any = 1) -> Any:
    """Number a month.

    Parameters
    ----------
    year
        The year, or an array of years.
    calendar_month
        1 for January to 12 for December.

    Returns
    -------
    int or ndarray
        The month number.
    """
    return 12 * year + calendar_month - 1


def year_of(month: Any) -> Any:
    """Give a month's year.

    Parameters
    ----------
    month
        A month number, or an array of them.

    Returns
    -------
    int or ndarray
        The year.
    """
    return month // 12


def month_in_year(month: Any) -> Any:
    """Give a month's row in a table that has one for each calendar month.

    Parameters
    ----------
    month
        A month number, or an array of them.

    Returns
    -------
    int or ndarray
        0 for January to 11 for December.
    """
    return month % 12


def calendar_month(month: Any) -> Any:
    """Give a month's place in the calendar.

    Parameters
    ----------
    month
        A month number, or an array of them.

    Returns
    -------
    int or ndarray
        1 for January to 12 for December.
    """
    return month % 12 + 1


def decimal_year(month: Any) -> Any:
    """Place a month on an axis of years.

    Parameters
    ----------
    month
        A month number, or an array of them. Add 0.5 for the middle of the month.

    Returns
    -------
    float or ndarray
        The year and its fraction, such as 2002.25 for the start of April 2002.
    """
    return month / 12


def this_month() -> int:
    """The number of the present month, in UTC."""
    return parse_month(dt.datetime.now(dt.UTC).date())


def months_of(times: ArrayLike) -> Months:
    """Number the months of dates.

    Parameters
    ----------
    times
        NumPy dates, or cftime dates in any calendar.

    Returns
    -------
    ndarray
        Their month numbers.
    """
    times = np.asarray(times)
    if times.dtype.kind == "M":
        return times.astype("datetime64[M]").astype(np.int64) + _NUMPY_EPOCH
    return np.array([12 * time.year + time.month - 1 for time in times], dtype=np.int64)


def first_days(months: ArrayLike) -> NDArray[np.datetime64]:
    """Date months by their first days.

    Parameters
    ----------
    months
        Month numbers.

    Returns
    -------
    ndarray
        NumPy dates.
    """
    return (np.asarray(months, dtype=np.int64) - _NUMPY_EPOCH).astype("datetime64[M]").astype("datetime64[s]")


def last_days(months: ArrayLike) -> NDArray[np.datetime64]:
    """Date months by their last days.

    Parameters
    ----------
    months
        Month numbers.

    Returns
    -------
    ndarray
        NumPy dates.
    """
    return first_days(np.asarray(months) + 1) - np.timedelta64(1, "D")


def day_numbers(months: Months, days: np.ndarray, year_length: int = 365) -> NDArray[np.int64]:
    """Count days in a calendar without leap years. 29 February counts as the 28th.

    Parameters
    ----------
    months
        Month numbers.
    days
        The day within each month, from 0.
    year_length
        The days in every year, 365 or 360.

    Returns
    -------
    ndarray
        The days since year 0 began.
    """
    first_day = _first_day_of_each_month(year_length)
    return months // 12 * year_length + np.minimum(
        first_day[months % 12] + days, first_day[months % 12 + 1] - 1
    ).astype(int)


def dates_of(numbers: NDArray[np.int64], year_length: int = 365) -> NDArray[np.datetime64]:
    """Turn `day_numbers` back into dates. 29 and 30 February become the 28th.

    Parameters
    ----------
    numbers
        The days since year 0 began.
    year_length
        The days in every year, 365 or 360.

    Returns
    -------
    ndarray
        NumPy dates.
    """
    first_day, (years, days) = _first_day_of_each_month(year_length), np.divmod(numbers, year_length)
    month = first_day.searchsorted(days, side="right") - 1
    day = np.minimum(days - first_day[month], np.diff(_first_day_of_each_month(365))[month] - 1)
    return first_days(12 * years + month) + day.astype("timedelta64[D]")


def _first_day_of_each_month(year_length: int) -> NDArray[np.int64]:
    return np.cumsum(
        [0, *([30] * 12 if year_length == 360 else [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])]
    )


def iso(month: int | np.integer) -> str:
    """Write a month in figures.

    Parameters
    ----------
    month
        A month number.

    Returns
    -------
    str
        Such as ``"2002-01"``.
    """
    return f"{month // 12:04d}-{month % 12 + 1:02d}"


def in_words(month: int) -> str:
    """Write a month in words.

    Parameters
    ----------
    month
        A month number.

    Returns
    -------
    str
        Such as ``"January 2002"``.
    """
    return f"{MONTH_NAMES[month % 12]} {month // 12}"


def months_after_stamp(window: int) -> int:
    """Say how far a mean reaches past the month at which it is stamped.

    Parameters
    ----------
    window
        The months in the period.

    Returns
    -------
    int
        1 for three months, since FMA is stamped March. 0 for two, since December–January is stamped January.
    """
    return (window - 1) // 2


def stamp_of(first: Any, window: int) -> Any:
    """Give the month at which a period's mean is stamped.

    Parameters
    ----------
    first
        The month number in which the period begins.
    window
        The months in the period.

    Returns
    -------
    int or ndarray
        The number of its centre month, or of the later of two.
    """
    return first + window // 2


def season_name(first: int, window: int = 3) -> str:
    """Name a season.

    Parameters
    ----------
    first
        The month number in which the period begins.
    window
        The months in the period.

    Returns
    -------
    str
        ``"DJF"`` for three months from December, or ``"Dec"`` for one.
    """
    return MONTH_NAMES[first % 12][:3] if window == 1 else _INITIALS[first % 12 :][:window]


def period_label(first: int, window: int = 3) -> str:
    """Name a season with its year.

    Parameters
    ----------
    first
        The month number in which the period begins.
    window
        The months in the period.

    Returns
    -------
    str
        Such as ``"MAM 2026"``, or ``"DJF 2026–27"`` across New Year.
    """
    year, last_year = first // 12, (first + window - 1) // 12
    return f"{season_name(first, window)} {year}" + (f"–{last_year % 100:02d}" if last_year > year else "")


def period_in_words(first: int, window: int = 3) -> str:
    """Write a period in words.

    Parameters
    ----------
    first
        The month number in which the period begins.
    window
        The months in the period.

    Returns
    -------
    str
        Such as ``"March–May 2026"``, or ``"December 2026–February 2027"``.
    """
    last = first + window - 1
    if window == 1:
        return in_words(first)
    opening = MONTH_NAMES[first % 12] if first // 12 == last // 12 else in_words(first)
    return f"{opening}–{in_words(last)}"


def period_starts(inits: Months, leads: ArrayLike) -> Months:
    """Give the first month of each target period.

    Parameters
    ----------
    inits
        The starts, as month numbers.
    leads
        The leads in months.

    Returns
    -------
    ndarray
        Month numbers as ``(init, lead)``.
    """
    return inits[:, None] + np.asarray(leads, dtype=np.int64)


def period_means(values: Floats, window: int, own_window: int) -> Floats:
    """Average over the period that begins in each month.

    A series that is already such a mean is only moved, and never averaged again.

    Parameters
    ----------
    values
        Monthly values along the first axis, each at the last month of its own window.
    window
        The months in the period.
    own_window
        The months that each value already averages.

    Returns
    -------
    ndarray
        The means, which are ``window - 1`` fewer than the values.
    """
    if own_window == window:
        return values[window - 1 :]
    count = max(len(values) - window + 1, 0)
    return sum((values[k : k + count] for k in range(1, window)), start=values[:count]) / window


def annual_cycle(months: ArrayLike, harmonics: int = 1) -> Floats:
    """Give the harmonics of the year at the middle of each month.

    Parameters
    ----------
    months
        Month numbers.
    harmonics
        How many harmonics to give.

    Returns
    -------
    ndarray
        The cosine and the sine of each, on a new last axis.
    """
    phase = 2 * np.pi * (np.asarray(months) % 12 + 0.5) / 12
    waves = [wave(k * phase) for k in range(1, harmonics + 1) for wave in (np.cos, np.sin)]
    return np.stack(waves, axis=-1)
