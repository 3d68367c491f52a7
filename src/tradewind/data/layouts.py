"""Takes the series out of a table that is long, or year by month."""

import re

import numpy as np

from tradewind import timeline
from tradewind.data import dates, headers, wide
from tradewind.data.blocks import Block, find_blocks
from tradewind.data.cells import Row, Sheet, is_blank, to_number
from tradewind.data.codes import declared_codes
from tradewind.data.dated import PLACE
from tradewind.data.dates import Stamps
from tradewind.data.headers import Header
from tradewind.data.records import Column
from tradewind.errors import InputError
from tradewind.indices import plain
from tradewind.timeline import Floats


def columns_of(sheet: Sheet, may_be_yearly: bool = False) -> list[Column]:
    """Every series in a sheet, under the file's own labels. A yearly value stands at 31 December."""
    blocks, below = find_blocks(sheet.rows)
    notes = [row.text for row in sheet.comments + below]
    codes = declared_codes("\n".join([row.text for row in blocks[0].above] + notes))
    # NOAA PSL's format declares its missing-value code alone on the line under the table.
    codes += [code for row in below[:1] if (code := to_number(row.text))]
    columns = [column for block in blocks for column in _read_block(block, sheet.spaced, may_be_yearly)]
    for column in columns:
        column.notes = [*notes, sheet.name]
        column.missing = codes
    return columns


def _read_block(block: Block, spaced: bool, may_be_yearly: bool) -> list[Column]:
    header = headers.read_header(block.above, block.width, block.clock, spaced)
    periods, month = wide.month_columns(header.names), None
    if all(dates.WHOLE_YEAR.fullmatch(cell) for cell in block.cells(block.clock)):
        month = None if periods else _month_column(block, header)
        if month is None and may_be_yearly and not periods and block.width < 13:
            return _yearly(block, header, spaced)
        if month is None:
            return [_year_by_month(block, periods or _unnamed_months(block), header, spaced)]
    elif periods:
        raise InputError(
            f"line {block.lines[0]}: a table with a column for each month needs one calendar year in each "
            "row. Put January first, or give each value a row with its own date."
        )
    _check_one_clock(block, header)
    width = max(block.width, len(header.names))
    _check_widths(block.records, width, exact=spaced)
    stamps, used = _stamps(block, header, month)
    for at in set(range(width)) - used:
        if dates.are_overlapping_seasons(block.cells(at)):
            stamps = stamps.of_seasons(block.cells(at))
    columns = []
    for at in sorted(set(range(width)) - used - header.time_columns):
        label = header.name(at)
        if not _holds_remarks(block.cells(at)):
            values = _numbers(block, at, label)
            if at > block.clock or not _counts_rows(values, label):
                signature = " ".join(header.names).lower()
                columns.append(
                    Column(label, values, stamps, block.lines, header.titles, header.unit(at), signature)
                )
    return _split_by_name(columns, block, header)


def _check_one_clock(block: Block, header: Header) -> None:
    first_of: dict[str, int] = {}
    for at in sorted(header.time_columns):
        first = first_of.setdefault(re.sub(r" \d$", "", plain(header.name(at))), at)
        if block.cells(first) != block.cells(at):
            raise InputError(
                f"columns {first + 1} and {at + 1} give different times, as if two tables stood side by "
                "side. Put each in a file or sheet of its own."
            )


def _month_column(block: Block, header: Header) -> int | None:
    for name in (headers.MONTH, headers.SEASON):
        if (named := header.find(name)) is not None:
            return named
    for at in range(block.width):
        if all(map(dates.period_of, set(block.cells(at)))):
            return at
    if 2 * len(set(block.cells(block.clock))) > len(block.records):
        return None
    before = block.clock > 0 and all(map(dates.month_number, set(block.cells(block.clock - 1))))
    return block.clock - 1 if before else block.clock + 1


def _stamps(block: Block, header: Header, month: int | None) -> tuple[Stamps, set[int]]:
    """The rows' times, and the columns that gave them."""
    clock = block.clock
    if month is None:
        stamps, following = dates.from_cells(block.cells(clock), block.lines), block.cells(clock + 1)
        if all(re.fullmatch(r"[12]\d{7}|\d{4}-\d\d-\d\d", cell) for cell in following):
            return stamps.midway_to(dates.from_cells(following, block.lines)), {clock, clock + 1}
        return stamps, {clock}
    day = header.find(headers.DAY)
    months = set(zip(block.cells(clock), block.cells(month), strict=True))
    months_repeat = 2 * len(months) <= len(block.records)
    if not header.names and months_repeat:
        day = month - 1 if month < clock else month + 1
    days = [] if day is None else block.cells(day)
    stamps = dates.from_parts(block.cells(clock), block.cells(month), days, block.lines)
    return stamps, {at for at in (clock, month, day) if at is not None}


def _check_widths(records: list[Row], width: int, exact: bool) -> None:
    for row in records:
        if any(row.cells[width:]) or (exact and len(row.cells) != width):
            raise InputError(
                f"line {row.line}: it has {len(row.cells)} cells where the others have {width}. "
                "Give each column one value, and write NaN for a missing one."
            )


def _holds_remarks(cells: list[str]) -> bool:
    """Whether a column is words or dates, and not numbers, however badly typed."""
    filled = [cell for cell in cells[:: len(cells) // 200 + 1] if not is_blank(cell)]
    figures = sum(
        bool(re.match(r"[-+(.]*\d", cell))
        and not (dates.WRITTEN_DATE.fullmatch(cell) or PLACE.fullmatch(cell))
        for cell in filled
    )
    return 10 * figures < len(filled)


def _numbers(block: Block, at: int, label: str) -> Floats:
    cells = block.cells(at)
    values = [to_number(cell) for cell in cells]
    if None in values:
        row = values.index(None)
        raise InputError(
            f"line {block.lines[row]}, column {label or at + 1}: {cells[row][:40]!r} is not a number. "
            "Correct it, or leave the cell empty."
        )
    commas = [row for row, cell in enumerate(cells) if "," in cell]
    if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cells[row]) for row in commas):
        raise InputError(
            f"line {block.lines[commas[0]]}: the comma in {cells[commas[0]]!r} could mark decimals or "
            "thousands. Write numbers with a decimal point and no other mark."
        )
    return np.array(values, dtype=float)


def _counts_rows(values: Floats, label: str) -> bool:
    """The row numbers that pandas and R write, even after rows were dropped or sorted."""
    is_unnamed = plain(label) in ("", "x", "index", "id", "unnamed 0")
    is_whole = bool(np.all((values % 1 == 0) & (values >= 0)))
    return is_unnamed and is_whole and len(np.unique(values)) == len(values) > 2


def _split_by_name(columns: list[Column], block: Block, header: Header) -> list[Column]:
    """A tidy table has one column of values, and names each row's series in another."""
    columns = [column for column in columns if np.isfinite(column.values).any()]
    if len(columns) != 1:
        return columns
    times = list(zip(columns[0].stamps.months, columns[0].stamps.days, strict=True))
    times_repeat = 1.5 * len(set(times)) < len(times)
    for at in sorted(set(range(block.width)) - header.time_columns - {block.clock}):
        labels = block.cells(at)
        is_key = times_repeat or plain(header.name(at)) in ("index", "name", "variable", "series")
        if is_key and _holds_remarks(labels) and not dates.period_of(labels[0]):
            return [columns[0].subset(np.array(labels) == label, label) for label in dict.fromkeys(labels)]
    return columns


def _yearly(block: Block, header: Header, spaced: bool) -> list[Column]:
    _check_widths(block.records, max(block.width, len(header.names)), exact=spaced)
    ends = timeline.last_days(12 * dates.whole_years(block.cells(block.clock)) + 11)
    return [
        Column(
            header.name(at), _numbers(block, at, header.name(at)), Stamps.of(ends), block.lines, header.titles
        )
        for at in range(block.width)
        if at != block.clock and not _holds_remarks(block.cells(at))
    ]


def _unnamed_months(block: Block) -> wide.Periods:
    last = max(at for row in block.records for at, cell in enumerate(row.cells) if cell)
    if last - block.clock != 12:
        raise InputError(
            f"line {block.lines[0]}: its rows have a year but no month, and not 12 values. "
            "Add a column of months, or a header that names each month."
        )
    return {block.clock + 1 + month: (month, 1) for month in range(12)}


def _year_by_month(block: Block, periods: wide.Periods, header: Header, spaced: bool) -> Column:
    years = dates.whole_years(block.cells(block.clock))
    if header.names:
        wide.check_order(periods, header.names, block.above[-1].line)
    # Split at spaces, only the latest year can stop short without doubt about which months it lacks.
    earlier = [row for row, year in zip(block.records, years, strict=True) if year < years.max()]
    _check_widths(earlier, block.width if spaced else max(block.width, len(header.names)), exact=spaced)
    months = np.add.outer(12 * years, np.array([month for month, _ in periods.values()]))
    values = np.column_stack([_numbers(block, at, header.name(at)) for at in periods])
    stamps = Stamps.monthly(months.ravel(), window=next(iter(periods.values()))[1])
    return Column("", values.ravel(), stamps, np.repeat(block.lines, len(periods)).tolist(), header.titles)
