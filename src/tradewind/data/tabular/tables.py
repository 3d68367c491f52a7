"""Finds the dated rows of a sheet, among its titles, headers and notes."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tradewind.data.tabular import dates, headers, wide
from tradewind.data.tabular.cells import NUMBER, Row, Sheet, forward_filled, is_blank
from tradewind.errors import InputError
from tradewind.indices import plain

_SUMMARY = re.compile(
    r"(?:grand )?(?:total|annual|sum|mean|average|avg|min|max|std|stdev|sd|median|count|n|clim\w*)\b.*"
)
DATES_IN_HEADER = -1  # the ``date_col`` of a table that has a column for each date


class NoTableError(InputError):
    """Rows in which nothing looks like a dated table."""


@dataclass
class RawTable:
    """Consecutive rows with a date in the column ``date_col``, still as text, and the lines above them.

    ``titles``, ``names`` and ``units`` are read from those lines. ``spaced`` is as in `Sheet`.
    """

    date_col: int
    above: list[Row]
    spaced: bool
    rows: list[Row] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    _cells: dict[int, list[str]] = field(default_factory=dict, init=False)

    def cells(self, col: int) -> list[str]:
        """The cells of one column."""
        if col not in self._cells:
            self._cells[col] = [row.cell(col) for row in self.rows]
        return self._cells[col]

    def name(self, col: int) -> str:
        return self.names[col] if col < len(self.names) else ""

    def plain_name(self, col: int) -> str:
        return plain(self.name(col))

    def unit(self, col: int) -> str:
        return self.units[col] if col < len(self.units) else ""

    def find(self, *patterns: re.Pattern[str]) -> int | None:
        """The first column whose name matches, trying the patterns in order."""
        names = [plain(name) for name in self.names]
        return next((col for p in patterns for col, name in enumerate(names) if p.fullmatch(name)), None)

    @property
    def time_columns(self) -> set[int]:
        return {col for col, name in enumerate(self.names) if headers.names_time(name)}

    @property
    def date_cells(self) -> list[str]:
        return self.cells(self.date_col)

    @cached_property
    def lines(self) -> list[int]:
        return [row.line for row in self.rows]

    @cached_property
    def width(self) -> int:
        return _commonest_width(self.rows)

    @property
    def full_width(self) -> int:
        """The width, counting columns that have a name and no values."""
        return max(self.width, len(self.names))


def find_tables(sheet: Sheet) -> tuple[list[RawTable], list[Row]]:
    """The tables of a sheet, and the notes under the last.

    A row that fits nowhere is an error, so that no data are dropped in silence.
    """
    rows = _with_years_repeated(wide.with_years_as_rows(sheet.rows))
    if found := _with_dates_in_header(rows, sheet.spaced):
        return found
    date_col, date_pattern = _date_column(rows)
    width = _commonest_width(rows)
    tables: list[RawTable] = []
    undated: list[Row] = []
    for row in rows:
        is_dated = date_pattern.fullmatch(row.cell(date_col))
        if not (is_dated and _is_data_row(row, date_col, width, is_first=not tables)):
            undated.append(row)
            continue
        if not tables:
            tables.append(RawTable(date_col, undated, sheet.spaced))
        elif undated and [line.cells for line in undated] != [line.cells for line in tables[-1].above[-1:]]:
            if not wide.month_columns(undated[-1].cells):
                raise _undated_error(undated[0])
            tables.append(RawTable(date_col, undated, sheet.spaced))
        undated = []
        tables[-1].rows.append(row)
    if not tables:
        raise NoTableError("it has dates but no values beside them. Add a column of numbers.")
    above, width = tables[0].above, tables[0].width
    if (
        len(above) > 1
        and date_pattern.fullmatch(above[-1].cell(date_col))
        and {len(row.cells) for row in above[-2:]} == {width}
        and all(above[-2].cells[date_col:])
    ):
        tables[0].rows.insert(0, above.pop())  # a first row of data with a bad value is not the header
    if above and not headers.has_coordinates(above) and _is_data_without_date(above[-1], width):
        raise _undated_error(above[-1], "Give it one. Rows of coordinates must begin with LAT and LON.")
    if undated and _is_data_without_date(undated[0], width):
        raise _undated_error(undated[0])
    for table in tables:
        header = headers.read_header(table.above, table.width, date_col, sheet.spaced)
        table.titles, table.names, table.units = header
    return tables, undated


def is_summary(label: str) -> bool:
    """Whether it heads a row or column of totals, means and the like."""
    return bool(_SUMMARY.fullmatch(plain(label)))


def _with_dates_in_header(rows: list[Row], spaced: bool) -> tuple[list[RawTable], list[Row]] | None:
    """The table, if it has a row for each station or series and a column for each date."""
    for top, header in enumerate(rows[:50]):
        if not (dated := wide.date_columns(header.cells)):
            continue
        below = range(top + 1, len(rows))
        filled = [k for k in below if any(map(NUMBER.fullmatch, map(rows[k].cell, dated)))]
        if not filled or filled[0] > top + 2 or wide.date_columns(rows[top + 1].cells):
            return None
        data_rows = [row for row in rows[filled[0] : filled[-1] + 1] if not is_summary(row.cells[0])]
        titles = [row.text for row in rows[:top]]
        table = RawTable(DATES_IN_HEADER, rows[: top + 1], spaced, data_rows, titles, header.cells)
        return ([table], rows[filled[-1] + 1 :]) if data_rows else None
    return None


def _commonest_width(rows: Sequence[Row]) -> int:
    numeric = [row for row in rows if any(map(NUMBER.fullmatch, row.cells))] or rows
    return Counter(len(row.cells) for row in numeric).most_common(1)[0][0] if rows else 0


def _with_years_repeated(rows: list[Row]) -> list[Row]:
    """Repeat each year beside all its months, where people or pandas wrote it only beside the first."""

    def is_month(row: Row) -> bool:
        return bool(dates.period_of(row.cell(1)) or dates.month_number(row.cell(1)))

    for position, (first, second) in enumerate(itertools.pairwise(rows[:40])):
        is_year_once = dates.WHOLE_YEAR.fullmatch(first.cells[0]) and not second.cells[0]
        if is_year_once and is_month(first) and is_month(second):
            years = forward_filled([row.cells[0] for row in rows[position:]])
            pairs = zip(years, rows[position:], strict=True)
            return rows[:position] + [
                Row(row.line, [year, *row.cells[1:]]) if is_month(row) else row for year, row in pairs
            ]
    return rows


def _date_column(rows: list[Row]) -> tuple[int, re.Pattern[str]]:
    """The column that dates most rows, and the pattern of its cells."""
    sample = rows[:: len(rows) // 200 + 1]
    candidates = []
    for col in range(_commonest_width(sample)):
        names = {plain(row.cell(col)[:30]) for row in rows[:60]}
        is_year, is_date = (any(map(name.fullmatch, names)) for name in (headers.YEAR, headers.DATE))
        spellings = [
            f"{dates.WRITTEN_DATE.pattern}|{dates.YEAR_SPAN.pattern}",
            f"{dates.YEAR.pattern}|{dates.NUMERIC_DATE.pattern}",
        ]
        if is_year or is_date:  # model years and spreadsheet day numbers look like any other number
            spellings.append(r"\d{1,4}(?:\.\d+)?" if is_year else r"\d{5}(?:\.\d+)?")
        is_named = any(headers.YEAR.fullmatch(n) or headers.DATE.fullmatch(n) for n in names if len(n) > 1)
        is_recent = any(row.cell(col).startswith(("19", "20")) for row in sample)  # unlike a height
        for spelling in spellings:
            date_pattern = re.compile(spelling, re.IGNORECASE)
            count = sum(bool(date_pattern.fullmatch(row.cell(col))) for row in sample)
            rank = (not is_named, spelling != spellings[0], not (is_year or is_date), not is_recent, col)
            candidates.append((count, (*rank, -count), col, date_pattern))
    most = max((count for count, *_ in candidates), default=0)
    if not most:
        raise NoTableError("it has no rows with a date. Give each row a date, or a year and a month.")
    plausible = [candidate for candidate in candidates if candidate[0] >= 0.8 * most]
    return min(plausible, key=lambda candidate: candidate[1])[2:]


def _is_data_row(row: Row, date_col: int, width: int, is_first: bool) -> bool:
    """Tell a row of data from a title or note that happens to begin with a year."""
    others = row.cells[:date_col] + row.cells[date_col + 1 :]
    if not is_first:
        return len(row.cells) in (1, width) or any(map(NUMBER.fullmatch, others))
    words = row.text.split()
    if width > 2 and len(words) == 2 and all(map(dates.YEAR.fullmatch, words)):
        return False  # PSL's format opens with its first and last year
    numbers = sum(bool(re.match(r"[-+(.]*\d", cell)) or is_blank(cell) for cell in others)
    return numbers > 0 and (len(row.cells) == width or 2 * numbers > len(others))


def _is_data_without_date(row: Row, width: int) -> bool:
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in row.cells)
    return (
        len(row.cells) == width
        and numbers >= max(width - 2, 1)
        and not NUMBER.fullmatch(row.text)
        and not (wide.month_columns(row.cells) or wide.day_columns(row.cells))
        and not any(map(is_summary, row.cells))
        and not any(
            kind.fullmatch(plain(row.cells[0])) for kind in (headers.YEAR, headers.DATE)
        )  # then codes
        and row.cells[1:] != [str(k) for k in range(width - 1)]  # pandas numbers unnamed columns
    )


def _undated_error(
    row: Row, remedy: str = "Give it one or, if it is a remark, begin it with #."
) -> InputError:
    return InputError(f"line {row.line}: {row.text[:60]!r} has no date like the other rows. {remedy}")
