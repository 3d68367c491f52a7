"""All month, season and lead arithmetic.

A month is an integer, ``12 * year + month - 1``, so it means the same in every calendar.

Lead follows Barnston et al. (2012). ``init`` is the first month not yet observed, and ``lead`` counts
whole months from there to the first month of the target period. With data through March, ``init`` is
April and April–June has lead 0.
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
    """The month of ``"2002-01"`` or of any date."""
    match = re.fullmatch(r"(\d{3,4})[-/](\d\d?)([-/]\d\d?([ T].*)?)?", str(when).strip())
    if not match or not 1 <= int(match[2]) <= 12:
        raise InputError(f"{str(when)!r} is not a month. Write it as YYYY-MM, such as 2002-01.")
    return 12 * int(match[1]) + int(match[2]) - 1


def month_of(year: Any, calendar_month: Any = 1) -> Any:
    """The month number of a year and a calendar month from 1 to 12; of numbers or of arrays."""
    return 12 * year + calendar_month - 1


def year_of(month: Any) -> Any:
    return month // 12


def month_in_year(month: Any) -> Any:
    """0 for January to 11 for December, as an index into anything that has a row for each calendar month."""
    return month % 12


def calendar_month(month: Any) -> Any:
    """1 for January to 12 for December."""
    return month % 12 + 1


def this_month() -> int:
    return parse_month(dt.datetime.now(dt.UTC).date())


def months_of(times: ArrayLike) -> Months:
    """The months of NumPy dates, or of cftime dates in any calendar."""
    times = np.asarray(times)
    if times.dtype.kind == "M":
        return times.astype("datetime64[M]").astype(np.int64) + _NUMPY_EPOCH
    return np.array([12 * time.year + time.month - 1 for time in times], dtype=np.int64)


def first_days(months: ArrayLike) -> NDArray[np.datetime64]:
    return (np.asarray(months, dtype=np.int64) - _NUMPY_EPOCH).astype("datetime64[M]").astype("datetime64[s]")


def last_days(months: ArrayLike) -> NDArray[np.datetime64]:
    return first_days(np.asarray(months) + 1) - np.timedelta64(1, "D")


def day_numbers(months: Months, days: np.ndarray, year_length: int = 365) -> NDArray[np.int64]:
    """Days from year 0, in years of 365 or 360 days. ``days`` count from 0; 29 February is the 28th."""
    opens = _month_opens(year_length)
    return months // 12 * year_length + np.minimum(
        opens[months % 12] + days, opens[months % 12 + 1] - 1
    ).astype(int)


def dates_of(numbers: NDArray[np.int64], year_length: int = 365) -> NDArray[np.datetime64]:
    """The inverse of `day_numbers`. 29 and 30 February become the 28th."""
    opens, (years, days) = _month_opens(year_length), np.divmod(numbers, year_length)
    month = opens.searchsorted(days, side="right") - 1
    day = np.minimum(days - opens[month], np.diff(_month_opens(365))[month] - 1)
    return first_days(12 * years + month) + day.astype("timedelta64[D]")


def _month_opens(year_length: int) -> NDArray[np.int64]:
    return np.cumsum(
        [0, *([30] * 12 if year_length == 360 else [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])]
    )


def iso(month: int | np.integer) -> str:
    return f"{month // 12:04d}-{month % 12 + 1:02d}"


def in_words(month: int) -> str:
    return f"{MONTH_NAMES[month % 12]} {month // 12}"


def months_after_stamp(window: int) -> int:
    """How far a mean reaches past its stamp: FMA is stamped March, and December–January January."""
    return (window - 1) // 2


def stamp_of(first: Any, window: int) -> Any:
    """The month at which the period that begins in ``first`` is stamped."""
    return first + window // 2


def season_name(first: int, window: int = 3) -> str:
    """``"DJF"`` for three months from December; ``"Dec"`` for one."""
    return MONTH_NAMES[first % 12][:3] if window == 1 else _INITIALS[first % 12 :][:window]


def period_label(first: int, window: int = 3) -> str:
    """``"MAM 2026"``, or ``"DJF 2026–27"`` across New Year."""
    year, last_year = first // 12, (first + window - 1) // 12
    return f"{season_name(first, window)} {year}" + (f"–{last_year % 100:02d}" if last_year > year else "")


def period_in_words(first: int, window: int = 3) -> str:
    """``"March–May 2026"``, or ``"December 2026–February 2027"``."""
    last = first + window - 1
    if window == 1:
        return in_words(first)
    opening = MONTH_NAMES[first % 12] if first // 12 == last // 12 else in_words(first)
    return f"{opening}–{in_words(last)}"


def period_starts(inits: Months, leads: ArrayLike) -> Months:
    """The first month of each target period, as ``(init, lead)``."""
    return inits[:, None] + np.asarray(leads, dtype=np.int64)


def period_means(values: Floats, window: int, own_window: int) -> Floats:
    """Means over ``window`` months from each month on, along the first axis.

    ``values`` stand at the last month of their own window. A series that is already such a mean is
    only moved, never averaged again. The result is ``window - 1`` shorter.
    """
    if own_window == window:
        return values[window - 1 :]
    count = max(len(values) - window + 1, 0)
    return sum((values[k : k + count] for k in range(1, window)), start=values[:count]) / window


def annual_cycle(months: ArrayLike, harmonics: int = 1) -> Floats:
    """Cosine and sine of each harmonic of the year at mid-month, on a new last axis."""
    phase = 2 * np.pi * (np.asarray(months) % 12 + 0.5) / 12
    waves = [wave(k * phase) for k in range(1, harmonics + 1) for wave in (np.cos, np.sin)]
    return np.stack(waves, axis=-1)
