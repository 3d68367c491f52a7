"""Finds the dated rows of a sheet, among its titles, headers and notes."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tradewind.data.tabular import dates, headers, wide
from tradewind.data.tabular.cells import NUMBER, Row, carried_down, is_blank
from tradewind.errors import InputError
from tradewind.indices import plain

_SUMMARY = re.compile(
    r"(?:grand )?(?:total|annual|sum|mean|average|avg|min|max|std|stdev|sd|median|count|n|clim\w*)\b.*"
)


ACROSS = -1  # the clock of a table whose dates are in its header


class NoTableError(InputError):
    """Rows in which nothing looks like a dated table."""


@dataclass
class Block:
    """A run of rows dated in column ``clock``, with the lines above it."""

    clock: int
    above: list[Row]
    records: list[Row] = field(default_factory=list)

    def cells(self, column: int) -> list[str]:
        if column not in self._columns:
            self._columns[column] = [row.cell(column) for row in self.records]
        return self._columns[column]

    @cached_property
    def _columns(self) -> dict[int, list[str]]:
        return {}

    @cached_property
    def lines(self) -> list[int]:
        return [row.line for row in self.records]

    @cached_property
    def width(self) -> int:
        return _usual_width(self.records)


def find_blocks(rows: list[Row]) -> tuple[list[Block], list[Row]]:
    """The tables, and the notes under the last. A row that fits nowhere is an error, never dropped."""
    rows = _with_years_repeated(wide.upright(rows))
    if across := _dated_across(rows):
        return across
    clock, stamp = _time_column(rows)
    width = _usual_width(rows)
    blocks: list[Block] = []
    pending: list[Row] = []
    for row in rows:
        if not (stamp.fullmatch(row.cell(clock)) and _is_record(row, clock, width, is_first=not blocks)):
            pending.append(row)
            continue
        if not blocks:
            blocks.append(Block(clock, pending))
        elif pending and [line.cells for line in pending] != [line.cells for line in blocks[-1].above[-1:]]:
            if not wide.month_columns(pending[-1].cells):
                raise _stray(pending[0])
            blocks.append(Block(clock, pending))
        pending = []
        blocks[-1].records.append(row)
    if not blocks:
        raise NoTableError("it has dates but no values beside them. Add a column of numbers.")
    above, width = blocks[0].above, blocks[0].width
    if (
        len(above) > 1
        and stamp.fullmatch(above[-1].cell(clock))
        and {len(row.cells) for row in above[-2:]} == {width}
        and all(above[-2].cells[clock:])
    ):
        blocks[0].records.insert(0, above.pop())  # a first record with a bad value is no header
    if above and not headers.has_places(above) and _is_undated_record(above[-1], width):
        raise _stray(above[-1], "Give it one. Rows that give stations' places must begin with LAT and LON.")
    if pending and _is_undated_record(pending[0], width):
        raise _stray(pending[0])
    return blocks, pending


def is_summary(label: str) -> bool:
    """Whether it heads a row or column of totals, means and the like."""
    return bool(_SUMMARY.fullmatch(plain(label)))


def _dated_across(rows: list[Row]) -> tuple[list[Block], list[Row]] | None:
    """The table, if it has a row for each station or series and a column for each date."""
    for at, header in enumerate(rows[:50]):
        if not (dated := wide.date_columns(header.cells)):
            continue
        filled = [k for k in range(at + 1, len(rows)) if any(map(NUMBER.fullmatch, map(rows[k].cell, dated)))]
        if not filled or filled[0] > at + 2 or wide.date_columns(rows[at + 1].cells):
            return None
        records = [row for row in rows[filled[0] : filled[-1] + 1] if not is_summary(row.cells[0])]
        return ([Block(ACROSS, rows[: at + 1], records)], rows[filled[-1] + 1 :]) if records else None
    return None


def _usual_width(rows: Sequence[Row]) -> int:
    dated = [row for row in rows if any(map(NUMBER.fullmatch, row.cells))] or rows
    return Counter(len(row.cells) for row in dated).most_common(1)[0][0] if rows else 0


def _with_years_repeated(rows: list[Row]) -> list[Row]:
    """People and pandas write a year once, beside its first month."""

    def is_month(row: Row) -> bool:
        return bool(dates.period_of(row.cell(1)) or dates.month_number(row.cell(1)))

    for at, (first, second) in enumerate(itertools.pairwise(rows[:40])):
        if (
            dates.WHOLE_YEAR.fullmatch(first.cells[0])
            and not second.cells[0]
            and is_month(first)
            and is_month(second)
        ):
            years = carried_down([row.cells[0] for row in rows[at:]])
            pairs = zip(years, rows[at:], strict=True)
            return rows[:at] + [
                Row(row.line, [year, *row.cells[1:]]) if is_month(row) else row for year, row in pairs
            ]
    return rows


def _time_column(rows: list[Row]) -> tuple[int, re.Pattern[str]]:
    """The column that dates most rows, and the pattern of its cells."""
    sample = rows[:: len(rows) // 200 + 1]
    candidates = []
    for column in range(_usual_width(sample)):
        names = {plain(row.cell(column)[:30]) for row in rows[:60]}
        is_year, is_date = (any(map(name.fullmatch, names)) for name in (headers.YEAR, headers.DATE))
        spellings = [
            f"{dates.WRITTEN_DATE.pattern}|{dates.YEAR_SPAN.pattern}",
            f"{dates.YEAR.pattern}|{dates.NUMERIC_DATE.pattern}",
        ]
        if is_year or is_date:  # model years and spreadsheet day numbers look like any other figure
            spellings.append(r"\d{1,4}(?:\.\d+)?" if is_year else r"\d{5}(?:\.\d+)?")
        for spelling in spellings:
            stamp = re.compile(spelling, re.IGNORECASE)
            count = sum(bool(stamp.fullmatch(row.cell(column))) for row in sample)
            is_named = any(
                len(name) > 1 and (headers.YEAR.fullmatch(name) or headers.DATE.fullmatch(name))
                for name in names
            )
            is_recent = any(row.cell(column).startswith(("19", "20")) for row in sample)  # unlike a height
            doubt = (not is_named, spelling != spellings[0], not (is_year or is_date), not is_recent, column)
            candidates.append((count, (*doubt, -count), column, stamp))
    most = max((count for count, *_ in candidates), default=0)
    if not most:
        raise NoTableError("it has no rows with a date. Give each row a date, or a year and a month.")
    plausible = [candidate for candidate in candidates if candidate[0] >= 0.8 * most]
    return min(plausible, key=lambda candidate: candidate[1])[2:]


def _is_record(row: Row, clock: int, width: int, is_first: bool) -> bool:
    """Tells a record from a title or note that happens to begin with a year."""
    others = row.cells[:clock] + row.cells[clock + 1 :]
    if not is_first:
        return len(row.cells) in (1, width) or any(map(NUMBER.fullmatch, others))
    words = row.text.split()
    if width > 2 and len(words) == 2 and all(map(dates.YEAR.fullmatch, words)):
        return False  # PSL's format opens with its first and last year
    figures = sum(bool(re.match(r"[-+(.]*\d", cell)) or is_blank(cell) for cell in others)
    return figures > 0 and (len(row.cells) == width or 2 * figures > len(others))


def _is_undated_record(row: Row, width: int) -> bool:
    figures = sum(bool(NUMBER.fullmatch(cell)) for cell in row.cells)
    return (
        len(row.cells) == width
        and figures >= max(width - 2, 1)
        and not NUMBER.fullmatch(row.text)
        and not (wide.month_columns(row.cells) or wide.day_columns(row.cells))
        and not any(map(is_summary, row.cells))
        and row.cells[1:] != [str(k) for k in range(width - 1)]  # pandas numbers unnamed columns
    )


def _stray(row: Row, remedy: str = "Give it one or, if it is a remark, begin it with #.") -> InputError:
    return InputError(f"line {row.line}: {row.text[:60]!r} has no date like the other rows. {remedy}")
