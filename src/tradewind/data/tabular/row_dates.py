"""Works out the date of each row of a table, from one column or from several."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from tradewind import timeline
from tradewind.data.tabular import dates, headers
from tradewind.data.tabular.cells import NUMBER
from tradewind.data.tabular.dates import Stamps
from tradewind.data.tabular.tables import RawTable
from tradewind.errors import InputError
from tradewind.indices import index_named

_ISO_DAY = re.compile(r"[12]\d{7}|\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d.*)?")
_POSITIVE_INTEGER = re.compile(r"0*[1-9]\d{0,2}(?:\.0)?")
_END = re.compile(r"(?:end|to|until|last)\b.*")


def has_years(table: RawTable) -> bool:
    """Whether the date column holds whole years and nothing more."""
    return all(map(dates.WHOLE_YEAR.fullmatch, set(table.date_cells)))


def dated_rows(table: RawTable) -> tuple[RawTable, Stamps | None, set[int]]:
    """The rows to use, their dates, and the columns that gave the dates.

    The dates are None if the rows have only a year.
    """
    _check_time_columns_agree(table)
    if not has_years(table):
        return _from_dates(table)
    years, month = table.date_cells, _month_column(table)
    if month is None:
        return table, *_from_days_of_year(table)
    day = day_column(table, month - 1 if month < table.date_col else month + 1, month)
    days = [] if day is None else [str(number) for number in days_of_month(table, day)]
    stamps = dates.from_parts(years, table.cells(month), days, table.lines)
    return table, stamps, {col for col in (table.date_col, month, day) if col is not None}


def day_column(table: RawTable, beside: int, month: int) -> int | None:
    """Find the column of days, pentads or dekads by its heading, or else test the column ``beside``."""
    if (named := table.find(headers.DAY, headers.PART_OF_MONTH)) is not None:
        return named
    days = _positive_integers(table, beside)
    later = table.rows[0].cells[max(table.date_col, month, beside) + 1 :]
    if not days or max(days) > 31 or index_named(table.name(beside)) or not any(later):
        return None
    months = set(zip(table.date_cells, table.cells(month), strict=True))
    if 2 * len(months) <= len(table.rows):
        return beside if max(days) >= 28 or not table.names else None
    return beside if days in ({1}, {15}, {16}) or (len(days) > 1 and min(days) >= 28) else None


def days_of_month(table: RawTable, col: int) -> list[int]:
    """The day of the month in each row, from a column of days or of the numbers of dekads or pentads."""
    cells, distinct = table.cells(col), _positive_integers(table, col)
    if not distinct:
        row = next(row for row, cell in enumerate(cells) if not _POSITIVE_INTEGER.fullmatch(cell))
        raise InputError(
            f"line {table.lines[row]}: {cells[row][:40]!r} is not a day of the month. Correct it."
        )
    numbers = np.array(cells, dtype=float).astype(int)
    is_parts = headers.PART_OF_MONTH.fullmatch(table.plain_name(col)) or (
        not table.names and distinct in ({1, 2, 3}, {1, 2, 3, 4, 5, 6})
    )
    return (dates.days_of_parts(numbers) if is_parts else numbers).tolist()


def repeats_time(values: np.ndarray, stamps: Stamps) -> bool:
    """Whether a column is only the year, month or day of each row's date, under a heading in any language."""
    parts = [timeline.year_of(stamps.months)]
    if len(np.unique(values)) > 3:
        parts += [timeline.month_in_year(stamps.months) + 1, np.floor(stamps.days) + 1]
    return any(np.array_equal(values, part) for part in parts)


def _positive_integers(table: RawTable, col: int) -> set[int]:
    """The column's distinct values if all are integers from 1 to 999; otherwise none."""
    cells = set(table.cells(col)) if col >= 0 else set()
    return {int(float(cell)) for cell in cells} if all(map(_POSITIVE_INTEGER.fullmatch, cells)) else set()


def _check_time_columns_agree(table: RawTable) -> None:
    first_of: dict[str, int] = {}
    for col in sorted(table.time_columns):
        first = first_of.setdefault(re.sub(r" \d$", "", table.plain_name(col)), col)
        if table.cells(first) != table.cells(col):
            raise InputError(
                f"columns {first + 1} and {col + 1} give different times, as if two tables stood side by "
                "side. Put each in a file or sheet of its own."
            )


def named_months(table: RawTable) -> int | None:
    """The column that is headed as months or seasons, or that holds their names."""
    if (named := table.find(headers.MONTH, headers.SEASON)) is not None:
        return named
    cols = (col for col in range(table.width) if all(map(dates.period_of, dict.fromkeys(table.cells(col)))))
    return next(cols, None)


def _month_column(table: RawTable) -> int | None:
    named = named_months(table)
    if named is not None or 2 * len(set(table.date_cells)) > len(table.rows):
        return named
    candidates, nearby = [], range(max(table.date_col - 3, 0), min(table.date_col + 4, table.width))
    for col in set(nearby) - {table.date_col}:
        counts = Counter(table.cells(col))
        months = [cell for cell in counts if dates.month_number(cell) or dates.period_of(cell)]
        other_headings = (headers.STATION, headers.DAY, headers.PART_OF_MONTH)
        # A few bad cells are let through, so that the error can name their lines.
        is_months = len(months) > 1 and sum(map(counts.__getitem__, months)) > 0.9 * len(table.rows)
        if is_months and not any(name.fullmatch(table.plain_name(col)) for name in other_headings):
            candidates.append((-len(months), abs(col - table.date_col), col))
    return min(candidates)[2] if candidates else None


def _from_days_of_year(table: RawTable) -> tuple[Stamps | None, set[int]]:
    named = table.find(headers.DAY_OF_YEAR)
    col = table.date_col + 1 if named is None else named
    last = max(_positive_integers(table, col), default=0)
    is_daily = len(table.rows) > 12 * len(set(table.date_cells))
    if not (0 < last <= 366 and (named is not None or (is_daily and last >= 365))):
        return None, {table.date_col}
    januaries = timeline.month_of(dates.whole_years(table.date_cells))
    days = np.array(table.cells(col), dtype=float).astype(int)
    stamps = Stamps.of(timeline.first_days(januaries) + (days - 1).astype("timedelta64[D]"))
    if (late := timeline.year_of(stamps.months) > timeline.year_of(januaries)).any():
        raise InputError(f"line {table.lines[late.argmax()]}: that year has no day 366. Correct the date.")
    return stamps, {table.date_col, col}


def _from_dates(table: RawTable) -> tuple[RawTable, Stamps, set[int]]:
    """From one column of dates, or from two that give each period's first and last day."""
    date_col = table.date_col
    starts, following = dates.from_cells(table.cells(date_col), table.lines), table.cells(date_col + 1)
    is_named_end = _END.fullmatch(table.plain_name(date_col + 1)) and not NUMBER.fullmatch(following[0])
    if not all(map((dates.WRITTEN_DATE if is_named_end else _ISO_DAY).fullmatch, following)):
        return table, starts, {date_col}
    ends, used = dates.from_cells(following, table.lines), {date_col, date_col + 1}
    length = float(np.median(starts.days_until(ends)))
    steps = np.diff(np.unique(starts.times())) / np.timedelta64(1, "D")
    if not len(steps) or np.median(steps) > min(length / 1.5, 20):
        return table, starts.midway_to(ends), used
    # These are running means. Only those that end with a month are used: others hold days of the next.
    if length < 27:
        return table, ends, used
    rows = np.flatnonzero(np.floor(ends.days) + 1 == ends.month_lengths)
    if not len(rows):
        raise InputError("none of its running means ends on a month's last day. Give one for every month.")
    window = round(length / dates.DAYS_IN_MONTH)
    months = ends.months[rows] - timeline.months_after_stamp(window)
    return replace(table, rows=[table.rows[row] for row in rows]), Stamps.monthly(months, window), used
