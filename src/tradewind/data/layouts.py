"""Finds the table in rows of cells, long or year by month, and takes its columns out."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tradewind.data import dates
from tradewind.data.cells import NUMBER, Row, Sheet, is_blank, to_number
from tradewind.data.dates import Stamps
from tradewind.data.records import Column
from tradewind.errors import InputError
from tradewind.indices import plain

_YEAR_NAME = re.compile(r"y|yrs?|years?|yyyy")
_MONTH_NAME = re.compile(r"m|mm|mo|mon|mth|months?|seas|season")
_DAY_NAME = re.compile(r"d|dd|dy|day")
_DATE_NAME = re.compile(r"(?:date|time|datetime|week|period|decimal|yyyymm)\b.*|t|month|season|year month")
_SUMMARY = re.compile(r"(?:grand )?(?:total|sum|mean|average|avg|min|max|std|count)\b.*")
_UNITS = re.compile(r"[\[(].*[\])]|units?|°? ?c|k|deg ?_?c|degrees?.*|m|mm.*|m3|m/s|hpa|%|-|", re.IGNORECASE)


class NoTableError(InputError):
    """Rows in which nothing looks like a dated table."""


@dataclass
class _Block:
    """A run of dated rows, with the lines above it."""

    above: list[Row] = field(default_factory=list)
    records: list[Row] = field(default_factory=list)

    def cells(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.records]

    @property
    def lines(self) -> list[int]:
        return [row.line for row in self.records]


def columns_of(sheet: Sheet) -> list[Column]:
    """Every series in a sheet, under the file's own labels."""
    rows = _upright(sheet.rows)
    clock, is_stamp = _time_column(rows)
    blocks, below = _blocks(rows, clock, is_stamp)
    notes = [row.text for row in below + sheet.comments[::-1]]
    # NOAA PSL's format declares its missing-value code alone on the line under the table.
    codes = [row.text for row in below[:1] if NUMBER.fullmatch(row.text)]
    text = " ".join([row.text for row in blocks[0].above] + notes)
    codes += re.findall(
        rf"(?:missing|fill)[ _]?(?:values?|data|code)?(?: is| are)?[ :=]*({NUMBER.pattern})", text, re.I
    )
    declared = tuple(code for code in map(to_number, codes) if code is not None and abs(code) >= 9)
    columns = []
    for block in blocks:
        for column in _read_block(block, clock, sheet.spaced):
            column.titles += [*notes, sheet.name]
            column.missing = declared
            columns.append(column)
    return columns


def _upright(rows: list[Row]) -> list[Row]:
    """Turns a table that has a row for each month and a column for each year."""
    for at, row in enumerate(rows[:50]):
        months = rows[at + 1 : at + 13]
        years = [cell for cell in row.cells if dates.YEAR.fullmatch(cell)]
        if len(years) > 2 and len(months) == 12 and all(dates.period_of(month.cells[0]) for month in months):
            turned = [Row(row.line, [year, *(m.cell(k) for m in months)]) for k, year in enumerate(years, 1)]
            return [
                *rows[:at],
                Row(row.line, ["year", *(m.cells[0] for m in months)]),
                *turned,
                *rows[at + 13 :],
            ]
    return rows


def _time_column(rows: list[Row]) -> tuple[int, Callable[[str], object]]:
    """The column that dates most rows, and a test for its cells."""
    sample = rows[:: len(rows) // 200 + 1]
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0] if sample else 0
    candidates = []
    for column in range(max(width, 4)):
        names = {plain(row.cell(column)) for row in rows[:60] if len(row.cell(column)) < 30}
        is_year, is_date = (any(map(pattern.fullmatch, names)) for pattern in (_YEAR_NAME, _DATE_NAME))
        spellings = [dates.WRITTEN_DATE.pattern, f"{dates.YEAR.pattern}|{dates.NUMERIC_DATE.pattern}"]
        if is_year or is_date:  # model years and spreadsheet day numbers look like any other figure
            spellings.append(r"\d{1,4}(?:\.\d+)?" if is_year else r"\d{5}(?:\.\d+)?")
        for rank, spelling in enumerate(spellings):
            test = re.compile(spelling, re.IGNORECASE).fullmatch
            count = sum(bool(test(row.cell(column))) for row in sample)
            candidates.append((count, (rank > 0, not (is_year or is_date), column), test))
    most = max(count for count, _, _ in candidates)
    if not most:
        raise NoTableError(
            "it has no rows with a date. Give each row a date, or a year and a month, beside its values."
        )
    _, rank_of_best, test = min((c for c in candidates if c[0] >= 0.8 * most), key=lambda c: c[1])
    return rank_of_best[2], test


def _blocks(rows: list[Row], clock: int, is_stamp: Callable[[str], object]) -> tuple[list[_Block], list[Row]]:
    """Split rows into tables. A row that fits nowhere is an error, never dropped."""
    blocks: list[_Block] = []
    pending: list[Row] = []
    for row in rows:
        if not (is_stamp(row.cell(clock)) and _holds_values(row, among_records=bool(blocks) and not pending)):
            pending.append(row)
            continue
        if blocks and pending and [r.cells for r in pending] == [r.cells for r in blocks[-1].above[-1:]]:
            pending = []  # the header, repeated
        if blocks and pending and not _month_columns(pending[-1].cells):
            raise _stray(pending[0])
        if pending or not blocks:
            blocks.append(_Block(pending))
            pending = []
        blocks[-1].records.append(row)
    if not blocks:
        raise NoTableError("it has dates but no values beside them. Add a column of numbers.")
    first = blocks[0].records
    if (
        len(first) > 1
        and len(first[0].text.split()) == 2
        and all(map(dates.YEAR.fullmatch, first[0].text.split()))
    ):
        del first[0]  # PSL's format opens with its first and last year
    for row in blocks[0].above[-1:] + pending[:1]:
        figures = sum(bool(NUMBER.fullmatch(cell)) for cell in row.cells)
        like_a_record = len(row.cells) == len(first[0].cells) and figures >= max(len(row.cells) - 2, 1)
        if like_a_record and not _month_columns(row.cells) and re.search(r"\d|^$", row.cell(clock)):
            is_summary = any(_SUMMARY.fullmatch(plain(cell)) for cell in row.cells)
            if not is_summary and not NUMBER.fullmatch(row.text):
                raise _stray(row)
    return blocks, pending


def _holds_values(row: Row, among_records: bool) -> bool:
    """Tells a record from a title that happens to begin with a year."""
    return (
        (among_records and len(row.cells) < 3)
        or any(map(NUMBER.fullmatch, row.cells[1:]))
        or (
            len(row.cells) > 1
            and (bool(NUMBER.fullmatch(row.cells[0])) and not dates.YEAR.fullmatch(row.cells[0]))
        )
        or any(map(is_blank, row.cells))
    )


def _stray(row: Row) -> InputError:
    return InputError(
        f"line {row.line}: {row.text[:60]!r} has no date like the other rows. Correct it or delete the row."
    )


def _month_columns(names: Sequence[str]) -> dict[int, tuple[int, int]]:
    """Where a year-by-month header has each month or season; empty for any other row."""
    named = {at: period for at, name in enumerate(names) if (period := dates.period_of(name))}
    if len(named) >= 4 and len({window for _, window in named.values()}) > 1:
        named = {
            at: period for at, period in named.items() if period[1] == 1
        }  # seasonal summaries beside months
    if len(named) >= 4:
        return named
    numbered = {
        at: (int(name) - 1, 1) for at, name in enumerate(names) if re.fullmatch(r"0?[1-9]|1[0-2]", name)
    }
    return numbered if [month for month, _ in numbered.values()] == list(range(12)) else {}


def _read_block(block: _Block, clock: int, spaced: bool) -> list[Column]:
    width = Counter(len(row.cells) for row in block.records).most_common(1)[0][0]
    above = list(block.above)
    names, units = _header(above, width, clock, spaced)
    titles = [row.text for row in above]
    years = all(re.fullmatch(r"\d{1,4}(\.0)?", cell) for cell in block.cells(clock))
    periods = _month_columns(names) if years else {}
    month = _month_column(block, names, clock, width) if years and not periods else None
    if years and month is None:
        return [_year_by_month(block, clock, periods, titles, spaced)]
    _check_widths(block.records, max(width, len(names)), exact=spaced)
    stamps, used = _stamps(block, names, clock, month, width)
    header = " ".join(names).lower()
    columns = []
    for at in sorted(set(range(max(width, len(names)))) - used):
        label = names[at] if at < len(names) else ""
        values = _numbers(block, at, label)
        if values is not None and not _counts_rows(values, label):
            columns.append(
                Column(label, values, stamps, block.lines, list(titles), units.get(at, ""), header)
            )
    return _split_by_name(columns, block, names, used)


def _header(above: list[Row], width: int, clock: int, spaced: bool) -> tuple[list[str], dict[int, str]]:
    """Take the column names and units off the end of ``above``."""
    units: dict[int, str] = {}
    while above and re.fullmatch(r"[-=:_ ]+", above[-1].text):
        above.pop()
    if len(above) > 1 and len(above[-2].cells) == len(above[-1].cells):
        beside_clock = [cell for at, cell in enumerate(above[-1].cells) if at != clock]
        if 2 * sum(bool(_UNITS.fullmatch(cell)) for cell in beside_clock) > len(beside_clock):
            units = {at: cell.strip("[]()") for at, cell in enumerate(above.pop().cells)}
    if not above:
        return [], units
    names = above[-1].cells
    if spaced and len(names) != width:
        names = re.sub(r"(?i)\b(ni.[oa]) (?=\d)| (?=[\[(])", r"\1", above[-1].text).split()
    if not _month_columns(names) and (len(names) < width or (spaced and len(names) > width)):
        return [], units  # a title
    if sum(map(bool, names)) == 1 and names[clock] and not _DATE_NAME.fullmatch(plain(names[clock])):
        return [], units  # a title, padded by a spreadsheet
    above.pop()
    return _with_groups(names, above, spaced), units


def _with_groups(names: list[str], above: list[Row], spaced: bool) -> list[str]:
    """Repeated names, as in ``SST SSTA SST SSTA``, belong to groups named on the line above."""
    repeated = [at for at, name in enumerate(names) if name and names.count(name) > 1]
    if not above or not repeated:
        return names
    groups = [cell for cell in above[-1].cells[0 if spaced else repeated[0] :] if cell]
    if len(groups) != names.count(names[repeated[0]]) or len(repeated) % len(groups):
        return names
    above.pop()
    size = len(repeated) // len(groups)
    return [
        f"{groups[repeated.index(at) // size]} {name}" if at in repeated else name
        for at, name in enumerate(names)
    ]


def _named(names: list[str], pattern: re.Pattern[str]) -> int | None:
    return next((at for at, name in enumerate(names) if pattern.fullmatch(plain(name))), None)


def _month_column(block: _Block, names: list[str], clock: int, width: int) -> int | None:
    if (named := _named(names, _MONTH_NAME)) is not None:
        return named
    for at in sorted(set(range(width)) - {clock}):
        cells = set(block.cells(at))
        if all(map(dates.period_of, cells)):
            return at
    repeats = 2 * len(set(block.cells(clock))) <= len(block.records)
    return clock + 1 if repeats else None


def _stamps(
    block: _Block, names: list[str], clock: int, month: int | None, width: int
) -> tuple[Stamps, set[int]]:
    """The rows' times, and the columns that only repeat them."""
    patterns = (_YEAR_NAME, _MONTH_NAME, _DAY_NAME, _DATE_NAME)
    used = {clock} | {
        at for at, name in enumerate(names) if any(p.fullmatch(plain(name)) for p in patterns[:3])
    }
    used |= {at for at, name in enumerate(names) if len(name) > 1 and _DATE_NAME.fullmatch(plain(name))}
    if month is not None:
        day = _named(names, _DAY_NAME)
        if (
            not names
            and width > month + 2
            and all(re.fullmatch(r"[0-3]?\d", c) for c in block.cells(month + 1))
        ):
            day = month + 1
        days = [] if day is None else block.cells(day)
        stamps = dates.from_parts(block.cells(clock), block.cells(month), days, block.lines)
        return stamps, used | {month} | ({day} if day else set())
    stamps = dates.from_cells(block.cells(clock), block.lines)
    following = block.cells(clock + 1)
    if all(re.fullmatch(r"[12]\d{7}|\d{4}-\d\d-\d\d", cell) for cell in following):
        return stamps.midway_to(dates.from_cells(following, block.lines)), used | {clock + 1}
    return stamps, used


def _check_widths(records: list[Row], width: int, exact: bool) -> None:
    for row in records:
        if any(row.cells[width:]) or (exact and len(row.cells) != width):
            raise InputError(
                f"line {row.line}: it has {len(row.cells)} cells where the others have {width}. "
                "Give each column one value, and write NaN for a missing one."
            )


def _numbers(block: _Block, at: int, label: str) -> np.ndarray | None:
    """A column's values; None for one that is empty or holds remarks."""
    cells = block.cells(at)
    values = [to_number(cell) for cell in cells]
    words = [row for row, value in enumerate(values) if value is None]
    numbers = np.array(values, dtype=float)
    figures = int(np.isfinite(numbers).sum())
    if words and (figures >= len(words) or re.match(r"[-+(]?\d", cells[words[0]])):
        if dates.WRITTEN_DATE.fullmatch(cells[words[0]]) and not figures:
            return None
        raise InputError(
            f"line {block.records[words[0]].line}, column {label or at + 1}: {cells[words[0]][:40]!r} is not a "
            "number. Correct it, or leave the cell empty."
        )
    commas = [row for row, cell in enumerate(cells) if "," in cell]
    if (
        figures
        and commas
        and not words
        and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cells[row]) for row in commas)
    ):
        raise InputError(
            f"line {block.records[commas[0]].line}: the comma in {cells[commas[0]]!r} could mark decimals or "
            "thousands. Write numbers with a decimal point and no other mark."
        )
    return numbers if figures and not words else None


def _counts_rows(values: np.ndarray, label: str) -> bool:
    """The row numbers that pandas and R write."""
    return (
        plain(label) in ("", "index", "id", "unnamed 0")
        and len(values) > 2
        and bool(np.all(np.diff(values) == 1))
    )


def _split_by_name(columns: list[Column], block: _Block, names: list[str], used: set[int]) -> list[Column]:
    """A tidy table has one column of values, and names each row's series in another."""
    key = _named(names, re.compile("index|name|variable|series|index name"))
    if len(columns) != 1 or key is None or key in used or NUMBER.fullmatch(block.records[0].cell(key)):
        return columns
    labels = np.array(block.cells(key))
    return [columns[0].subset(labels == label, str(label)) for label in dict.fromkeys(labels)]


def _year_by_month(
    block: _Block, clock: int, periods: dict[int, tuple[int, int]], titles: list[str], spaced: bool
) -> Column:
    longest = max(len(row.cells) for row in block.records)
    if not periods:
        filled = max(at for row in block.records for at, cell in enumerate(row.cells) if cell)
        if filled - clock != 12:
            raise InputError(
                f"line {block.lines[0]}: its rows have a year but no month, and not 12 values. "
                "Add a column of months, or a header that names each month."
            )
        periods = {clock + 1 + month: (month, 1) for month in range(12)}
    if spaced:  # only the latest year can stop short without doubt about which months it lacks
        latest = max(block.records, key=lambda row: float(row.cell(clock)))
        _check_widths([row for row in block.records if row is not latest], longest, exact=True)
    years = np.array(block.cells(clock), dtype=float).astype(np.int64)
    months = 12 * years[:, None] + [month for month, _ in periods.values()]
    values = np.full(months.shape, np.nan)
    for position, at in enumerate(periods):
        found = _numbers(block, at, "")
        if found is not None:
            values[:, position] = found
    stamps = Stamps.monthly(months.ravel(), window=next(iter(periods.values()))[1])
    return Column("", values.ravel(), stamps, np.repeat(block.lines, len(periods)).tolist(), titles)
