"""Tables with a row for each year and a column for each month, or the other way round."""

import re

import numpy as np

from tradewind.data import dates
from tradewind.data.cells import Row
from tradewind.errors import InputError

Periods = dict[int, tuple[int, int]]  # by column: the stamp month (0–11) and the window


def month_columns(names: list[str]) -> Periods:
    """Where a year-by-month header has each month or season; empty for any other row."""
    named = {at: period for at, name in enumerate(names) if (period := dates.period_of(name))}
    if len(named) >= 4:
        # Seasons beside months only sum them up.
        return _with_misspelt({at: p for at, p in named.items() if p[1] == 1} or named, names)
    initials = "".join(name.upper() if len(name) == 1 else "?" for name in names).find("JFMAMJJASOND")
    if initials >= 0:
        return {initials + month: (month, 1) for month in range(12)}
    numbered = {at: period for at, name in enumerate(names) if (period := dates.month_number(name))}
    return numbered if sorted(month for month, _ in numbered.values()) == list(range(12)) else {}


def _with_misspelt(named: Periods, names: list[str]) -> Periods:
    """Where the recognised months stand in calendar order, the columns among them are the other months."""
    offsets = {at - month for at, (month, _) in named.items()}
    january, window = min(offsets), next(iter(named.values()))[1]
    others = [at for at in range(january, january + 12) if at not in named]
    is_year_long = len(offsets) == 1 and january >= 0 and january + 12 <= len(names)
    if is_year_long and not any(re.match("year|yr|ann|mean|total|av|$", names[at], re.I) for at in others):
        return {january + month: (month, window) for month in range(12)}
    return named


def check_order(periods: Periods, names: list[str], line: int) -> None:
    for at in range(min(periods), max(periods)):
        if at not in periods and names[at] and not dates.period_of(names[at]):
            raise InputError(
                f"line {line}: {names[at]!r} stands among the months but is not one. Correct it."
            )
    steps = np.diff([month for month, _ in periods.values()])
    if np.sum(steps < 0) == 1 and np.all(steps % 12 <= 3):
        raise InputError(
            f"line {line}: the months run across New Year, so the year of each is unclear. "
            "Put January first, or give each value a row with its own date."
        )


def upright(rows: list[Row]) -> list[Row]:
    """Turns a table that has a row for each month and a column for each year."""
    for at, row in enumerate(rows[:50]):
        months = rows[at + 1 : at + 13]
        years = {
            k: m[1]
            for k, cell in enumerate(row.cells)
            if (m := re.fullmatch(r"([12]\d{3})(?:\.0|[ *(].*)?", cell))
        }
        if len(years) < 3 or len(months) < 12:
            continue
        # Split at spaces, a header may lack a word over the months.
        shift = int(min(years) == 0)
        side = next(k for k, cell in enumerate(months[0].cells) if cell)
        names = ["year", *(month.cell(side) for month in months)]
        if len(month_columns(names)) == 12:
            turned = [[year, *(month.cell(k + shift) for month in months)] for k, year in years.items()]
            return [*rows[:at], *(Row(row.line, cells) for cells in [names, *turned]), *rows[at + 13 :]]
    return rows
