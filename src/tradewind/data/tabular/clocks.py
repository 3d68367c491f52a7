"""Works out when each row of a long table stands, from whichever columns date it."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from tradewind import timeline
from tradewind.data.tabular import dates, headers
from tradewind.data.tabular.blocks import Block
from tradewind.data.tabular.cells import NUMBER
from tradewind.data.tabular.dates import Stamps
from tradewind.data.tabular.headers import Header
from tradewind.errors import InputError
from tradewind.indices import index_named, plain

_ISO_DAY = re.compile(r"[12]\d{7}|\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d.*)?")
_COUNT = re.compile(r"0*[1-9]\d{0,2}(?:\.0)?")
_END = re.compile(r"(?:end|to|until|last)\b.*")


def has_years(block: Block) -> bool:
    return all(map(dates.WHOLE_YEAR.fullmatch, set(block.cells(block.clock))))


def dated_rows(block: Block, header: Header) -> tuple[Block, Stamps | None, set[int]]:
    """The rows to use, their times, and the columns that gave them. Rows with only a year have no times."""
    _check_one_clock(block, header)
    if not has_years(block):
        return _from_dates(block, header)
    years, month = block.cells(block.clock), _month_column(block, header)
    if month is None:
        return block, *_from_days_of_year(block, header)
    day = day_column(block, header, month - 1 if month < block.clock else month + 1, month)
    days = [] if day is None else [str(number) for number in days_of_month(block, header, day)]
    stamps = dates.from_parts(years, block.cells(month), days, block.lines)
    return block, stamps, {at for at in (block.clock, month, day) if at is not None}


def day_column(block: Block, header: Header, beside: int, month: int) -> int | None:
    """The column of days, pentads or dekads: by its heading, or by its values if it is the one ``beside``."""
    for name in (headers.DAY, headers.PART_OF_MONTH):
        if (named := header.find(name)) is not None:
            return named
    days = _counts(block, beside)
    later = block.records[0].cells[max(block.clock, month, beside) + 1 :]
    if not days or max(days) > 31 or index_named(header.name(beside)) or not any(later):
        return None
    months = set(zip(block.cells(block.clock), block.cells(month), strict=True))
    if 2 * len(months) <= len(block.records):
        return beside if max(days) >= 28 or not header.names else None
    return beside if days in ({1}, {15}, {16}) or (len(days) > 1 and min(days) >= 28) else None


def days_of_month(block: Block, header: Header, at: int) -> list[int]:
    """From a column of days, or of the numbers of dekads or pentads."""
    cells, counts = block.cells(at), _counts(block, at)
    if not counts:
        row = next(row for row, cell in enumerate(cells) if not _COUNT.fullmatch(cell))
        raise InputError(
            f"line {block.lines[row]}: {cells[row][:40]!r} is not a day of the month. Correct it."
        )
    numbers = np.array(cells, dtype=float).astype(int)
    is_parts = headers.PART_OF_MONTH.fullmatch(plain(header.name(at))) or (
        not header.names and counts in ({1, 2, 3}, {1, 2, 3, 4, 5, 6})
    )
    return (dates.days_of_parts(numbers) if is_parts else numbers).tolist()


def repeats_time(values: np.ndarray, stamps: Stamps) -> bool:
    """Whether a column is only the year, month or day of each row's date, under a heading in any language."""
    parts = (stamps.months % 12 + 1, np.floor(stamps.days) + 1) if len(np.unique(values)) > 3 else ()
    return any(np.array_equal(values, part) for part in (stamps.months // 12, *parts))


def _counts(block: Block, at: int) -> set[int]:
    """The column's values, if all are counting numbers."""
    cells = set(block.cells(at)) if at >= 0 else set()
    return {int(float(cell)) for cell in cells} if all(map(_COUNT.fullmatch, cells)) else set()


def _check_one_clock(block: Block, header: Header) -> None:
    first_of: dict[str, int] = {}
    for at in sorted(header.time_columns):
        first = first_of.setdefault(re.sub(r" \d$", "", plain(header.name(at))), at)
        if block.cells(first) != block.cells(at):
            raise InputError(
                f"columns {first + 1} and {at + 1} give different times, as if two tables stood side by "
                "side. Put each in a file or sheet of its own."
            )


def named_months(block: Block, header: Header) -> int | None:
    """The column that is headed as months or seasons, or that holds their names."""
    for name in (headers.MONTH, headers.SEASON):
        if (named := header.find(name)) is not None:
            return named
    return next(
        (at for at in range(block.width) if all(map(dates.period_of, dict.fromkeys(block.cells(at))))), None
    )


def _month_column(block: Block, header: Header) -> int | None:
    named = named_months(block, header)
    if named is not None or 2 * len(set(block.cells(block.clock))) > len(block.records):
        return named
    found = []
    for at in set(range(max(block.clock - 3, 0), min(block.clock + 4, block.width))) - {block.clock}:
        counts = Counter(block.cells(at))
        months = [cell for cell in counts if dates.month_number(cell) or dates.period_of(cell)]
        others = (headers.STATION, headers.DAY, headers.PART_OF_MONTH)
        # A few bad cells are let through, so that the error can name their lines.
        is_months = len(months) > 1 and sum(map(counts.__getitem__, months)) > 0.9 * len(block.records)
        if is_months and not any(name.fullmatch(plain(header.name(at))) for name in others):
            found.append((-len(months), abs(at - block.clock), at))
    return min(found)[2] if found else None


def _from_days_of_year(block: Block, header: Header) -> tuple[Stamps | None, set[int]]:
    named = header.find(headers.DAY_OF_YEAR)
    at = block.clock + 1 if named is None else named
    last = max(_counts(block, at), default=0)
    is_daily = len(block.records) > 12 * len(set(block.cells(block.clock)))
    if not (0 < last <= 366 and (named is not None or (is_daily and last >= 365))):
        return None, {block.clock}
    januaries = 12 * dates.whole_years(block.cells(block.clock))
    days = np.array(block.cells(at), dtype=float).astype(int)
    stamps = Stamps.of(timeline.first_days(januaries) + (days - 1).astype("timedelta64[D]"))
    if (late := stamps.months >= januaries + 12).any():
        raise InputError(f"line {block.lines[late.argmax()]}: that year has no day 366. Correct the date.")
    return stamps, {block.clock, at}


def _from_dates(block: Block, header: Header) -> tuple[Block, Stamps, set[int]]:
    """From one column of dates, or from two that give each period's first and last day."""
    clock = block.clock
    starts, following = dates.from_cells(block.cells(clock), block.lines), block.cells(clock + 1)
    is_named_end = _END.fullmatch(plain(header.name(clock + 1))) and not NUMBER.fullmatch(following[0])
    if not all(map((dates.WRITTEN_DATE if is_named_end else _ISO_DAY).fullmatch, following)):
        return block, starts, {clock}
    ends, used = dates.from_cells(following, block.lines), {clock, clock + 1}
    length = float(np.median(starts.days_until(ends)))
    steps = np.diff(np.unique(starts.times())) / np.timedelta64(1, "D")
    if not len(steps) or np.median(steps) > min(length / 1.5, 20):
        return block, starts.midway_to(ends), used
    # Running means. Any but the one that ends with a month would bring in days of the next.
    if length < 27:
        return block, ends, used
    rows = np.flatnonzero(np.floor(ends.days) + 1 == ends.month_lengths)
    if not len(rows):
        raise InputError("none of its running means ends on a month's last day. Give one for every month.")
    window = round(length / 30.4)
    months = ends.months[rows] - timeline.months_after_stamp(window)
    return replace(block, records=[block.records[row] for row in rows]), Stamps.monthly(months, window), used
