"""Recognises wide tables, which have a column for each month, day, date or year."""

import re
from collections import defaultdict

import numpy as np

from tradewind import timeline
from tradewind.data.tabular import dates
from tradewind.data.tabular.cells import NUMBER, Row
from tradewind.errors import InputError
from tradewind.indices import plain

Periods = dict[int, tuple[int, int]]  # by column: the centre month (0–11) and the window

# What programs write over a column that has no name.
PLACEHOLDER = re.compile(r"(?:(?:v|col|column|unnamed|field|var) ?)?\d{0,2}")
_ROMAN = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]
_NUMBERED = re.compile(r"(\D{0,12}?)(\d\d?)(?:\.0)?(\D{0,3})")


def month_columns(names: list[str]) -> Periods:
    """Where a year-by-month header has each month or season; empty for any other row."""
    named = {col: period for col, name in enumerate(names) if (period := dates.period_of(name))}
    if len(named) >= 4:
        # Seasonal columns beside monthly ones are summaries, and are left out.
        return _with_misspelt({col: p for col, p in named.items() if p[1] == 1} or named, names)
    letters = {col: name.upper() for col, name in enumerate(names) if len(name) == 1 and name.isalpha()}
    lettered = list(letters)[-12:]
    for first in range(12 if len(lettered) == 12 else 0):
        # Other languages change a few of the initials.
        initials = zip(lettered, timeline.season_name(first, 12), strict=True)
        if sum(letters[col] == initial for col, initial in initials) > 8:
            return {col: (timeline.month_in_year(first + k), 1) for k, col in enumerate(lettered)}
    roman = {col: (_ROMAN.index(name), 1) for col, name in enumerate(names) if name in _ROMAN}
    if len(roman) == 12:
        return roman
    for word, numbers in _numbered(names).items():
        months = {col: (number - 1, 1) for col, number in numbers.items() if number != 13}  # 13 is the year
        if re.fullmatch("|x|m|mo|mon|month", word) and sorted(m for m, _ in months.values()) == [*range(12)]:
            return months
    return {}


def few_month_columns(names: list[str]) -> Periods:
    """Where a header has the two or three months of one season, side by side; empty for any other row."""
    periods = {col: dates.period_of(name) for col, name in enumerate(names)}
    months = {col: period for col, period in periods.items() if period and period[1] == 1}
    offsets = {timeline.month_in_year(month - col) for col, (month, _) in months.items()}
    return months if len(months) > 1 and len(offsets) == 1 else {}


def day_columns(names: list[str]) -> dict[int, int]:
    """Where a header has each day of the month, as in ``Day1 … Day31``; empty for any other row."""
    runs = (numbers for numbers in _numbered(names).values() if list(numbers.values()) == [*range(1, 32)])
    return next(runs, {})


def date_columns(names: list[str]) -> dict[int, str]:
    """Where a header has each date, beside the columns that name the rows; empty for any other row."""
    cells = [re.sub(r"^X(\d{4})\.(?=\d\d)", r"\1-", name).removeprefix("X") for name in names]  # as R writes
    cells = [re.sub(r"^(\d{4}-\d\d)\.", r"\1-", cell) for cell in cells]
    for spelling in (dates.WRITTEN_DATE, dates.PACKED_DATE, dates.YEAR):
        dated = {col: cell for col, cell in enumerate(cells) if spelling.fullmatch(cell)}
        is_header = len(set(dated.values())) == len(dated) > 2 and len(dated) < len(cells)
        if is_header and spelling is dates.YEAR:  # unlike heights or codes, years follow one another
            is_header = np.median(np.abs(np.diff([float(cell) for cell in dated.values()]))) == 1
        if is_header and not any(NUMBER.fullmatch(cells[col]) for col in set(range(len(cells))) - set(dated)):
            return dated
    return {}


def names_some_months(names: list[str]) -> bool:
    """Whether a row has the English names of several months or seasons, but not of all twelve."""
    return 3 < len({dates.period_of(name) for name in names[:60]} - {None}) < 12


def _numbered(names: list[str]) -> dict[str, dict[int, int]]:
    """The headings that hold a number, by the word beside it and then by column."""
    groups: dict[str, dict[int, int]] = defaultdict(dict)
    for col, name in enumerate(names):
        if match := _NUMBERED.fullmatch(name):
            groups[plain(match[1] + match[3])][col] = int(match[2])
    return groups


def _with_misspelt(named: Periods, names: list[str]) -> Periods:
    """Where the recognised months stand in calendar order, the columns among them are the other months."""
    offsets = {col - month for col, (month, _) in named.items()}
    january, window = min(offsets), next(iter(named.values()))[1]
    others = [col for col in range(january, january + 12) if col not in named]
    is_year_long = len(offsets) == 1 and january >= 0 and january + 12 <= len(names)
    if is_year_long and not any(
        re.match("year|yr|ann|mean|total|av[eg]|$", names[col], re.I) for col in others
    ):
        return {january + month: (month, window) for month in range(12)}
    return named


def check_order(periods: Periods, names: list[str], line: int, may_cross: bool) -> None:
    """Refuse a stray heading among the months, and months that run across New Year unless they may."""
    for col in range(min(periods), max(periods)):
        if col not in periods and names[col] and not dates.period_of(names[col]):
            raise InputError(
                f"line {line}: {names[col]!r} stands among the months but is not one. Correct it."
            )
    steps = np.diff([month for month, _ in periods.values()])
    if not may_cross and np.sum(steps < 0) == 1 and np.all(timeline.month_in_year(steps) <= 3):
        raise InputError(
            f"line {line}: the months run across New Year, so the year of each is unclear. "
            "Write each row's years as 2001-2002, or give each value a row with its own date."
        )


def with_years_as_rows(rows: list[Row]) -> list[Row]:
    """Transpose a table that has a row for each month and a column for each year. Others are unchanged."""
    for top, row in enumerate(rows[:50]):
        months = rows[top + 1 : top + 13]
        matches = [re.fullmatch(r"([12]\d{3})(?:\.0|[ *(].*)?", cell) for cell in row.cells]
        years = {col: match[1] for col, match in enumerate(matches) if match}
        if len(years) < 3 or len(months) < 12:
            continue
        # Split at spaces, a header may lack a word over the months.
        shift = int(min(years) == 0)
        label_col = next(col for col, cell in enumerate(months[0].cells) if cell)
        names = ["year", *(month.cell(label_col) for month in months)]
        if len(month_columns(names)) == 12:
            by_year = [[year, *(month.cell(col + shift) for month in months)] for col, year in years.items()]
            return [*rows[:top], *(Row(row.line, cells) for cells in [names, *by_year]), *rows[top + 13 :]]
    return rows
