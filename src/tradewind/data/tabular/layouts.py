"""Takes the series out of a table that is long, or has a column for each month, day or date."""

import re
from dataclasses import replace

import numpy as np

from tradewind import timeline
from tradewind.data.tabular import clocks, dates, headers, keys, languages, station_columns, wide
from tradewind.data.tabular.blocks import ACROSS, Block, find_blocks, is_summary
from tradewind.data.tabular.cells import Row, Sheet, to_number
from tradewind.data.tabular.codes import declared_codes
from tradewind.data.tabular.dates import Stamps
from tradewind.data.tabular.headers import Header
from tradewind.data.tabular.numerals import Numerals
from tradewind.data.tabular.records import Column
from tradewind.errors import InputError
from tradewind.indices import index_mentioned, plain
from tradewind.timeline import Floats, Months
from tradewind.units import temperature_scale


def columns_of(sheet: Sheet, may_be_yearly: bool = False) -> list[Column]:
    """Every series in a sheet, under the file's own labels. A yearly value stands at 31 December."""
    # Several yearly variables may be months under names that are not English.
    return languages.read_in_english(
        sheet,
        lambda english: _columns(english, may_be_yearly),
        is_sure=lambda columns: sum(column.is_yearly for column in columns) < 3,
    )


def _columns(sheet: Sheet, may_be_yearly: bool) -> list[Column]:
    blocks, below = find_blocks(sheet.rows)
    notes = [row.text for row in sheet.comments + below]
    codes = declared_codes("\n".join([row.text for row in blocks[0].above] + notes))
    # NOAA PSL's format declares its missing-value code alone on the line under the table.
    codes += [code for row in below[:1] if (code := to_number(row.text))]
    columns = [column for block in blocks for column in _read_block(block, sheet.spaced)]
    for column in columns:
        column.notes, column.missing, column.sheet = [*notes, sheet.name], codes, sheet.name
        if column.is_yearly and not (may_be_yearly or (column.places and column.places.coords)):
            raise InputError(
                f"line {column.lines[0]}: its rows have a year but no month, and yearly values are read "
                "only at stations with a latitude and longitude. Add a column of months or seasons, or a "
                "header that names each month."
            )
    return columns


def _read_block(block: Block, spaced: bool) -> list[Column]:
    if block.clock == ACROSS:
        return _by_date(block, spaced)
    header = headers.read_header(block.above, block.width, block.clock, spaced)
    if days := wide.day_columns(header.names):
        return _by_day(block, header, days, spaced)
    if periods := wide.month_columns(header.names):
        return _by_month(block, header, periods, spaced)
    if plain(header.name(block.clock)).startswith("init") and {"0", "1"} <= set(header.names):
        raise InputError("it is a table of forecasts by start and lead. Give it to `tradewind verify`.")
    block, stamps, used = clocks.dated_rows(block, header)
    if stamps is None and (periods := _unnamed_months(block, header, spaced)):
        return _by_month(block, replace(header, names=[]), periods, spaced)
    return _long(block, header, stamps, used, spaced)


def _long(block: Block, header: Header, stamps: Stamps | None, used: set[int], spaced: bool) -> list[Column]:
    width = max(block.width, len(header.names))
    _check_widths(block.records, width, exact=spaced)
    is_yearly = stamps is None
    if stamps is None:
        stamps = Stamps.of(timeline.last_days(12 * dates.whole_years(block.cells(block.clock)) + 11))
    others = sorted(set(range(width)) - used)
    for at in others:
        if dates.are_overlapping_seasons(block.cells(at)):
            stamps = stamps.of_seasons(block.cells(at))
    others = sorted(set(others) - header.time_columns)
    times_repeat = 3 * keys.repeats(stamps) > len(block.records)
    described = [at for at in others if keys.describes_rows(block, header, at, times_repeat, at < max(used))]
    signature = " ".join(header.names).lower()
    numerals, columns, unit = Numerals(block, header), {}, _unit_in_a_column(block, header)
    for at in sorted(set(others) - set(described)):
        label, values = header.name(at), numerals.read([at])[:, 0]
        if (at > block.clock or not _counts_rows(values, label)) and not (
            len(others) > 1 and clocks.repeats_time(values, stamps)
        ):
            columns[at] = Column(
                label, values, stamps, block.lines, header.titles, header.unit(at) or unit, signature
            )
            columns[at].is_yearly = is_yearly
    if at_stations := station_columns.from_header(columns, block.above, spaced):
        return at_stations
    return keys.split(list(columns.values()), np.arange(len(block.records)), block, header, described)


def _unit_in_a_column(block: Block, header: Header) -> str:
    at = header.find(re.compile("units?"))
    stated = set() if at is None else set(block.cells(at)) - {""}
    if len(stated) > 1 and "degF" in map(temperature_scale, stated):
        raise InputError("its column of units has °F among others. Give each unit a table of its own.")
    return stated.pop() if len(stated) == 1 else ""


def _check_widths(records: list[Row], width: int, exact: bool) -> None:
    for row in records:
        if any(row.cells[width:]) or (exact and len(row.cells) != width):
            raise InputError(
                f"line {row.line}: it has {len(row.cells)} cells where the others have {width}. "
                "Give each column one value, and write NaN for a missing one."
            )


def _counts_rows(values: Floats, label: str) -> bool:
    """The row numbers that pandas and R write, even after rows were dropped or sorted."""
    is_unnamed = plain(label) in ("", "x", "index", "id", "unnamed 0")
    is_whole = bool(np.all((values % 1 == 0) & (values >= 0)))
    return is_unnamed and is_whole and len(np.unique(values)) == len(values) > 2


def _unnamed_months(block: Block, header: Header, spaced: bool) -> wide.Periods:
    """Twelve columns after the year are January to December, unless they have headings of their own."""
    last = max(at for row in block.records for at, cell in enumerate(row.cells) if cell)
    columns = range(block.clock + 1, last + 1)
    if len(columns) != 12 or headers.has_places(block.above):
        return {}
    above = block.above[-1].cells if block.above else []
    # R and pandas write nothing over the years, so their headings look like a title of twelve words.
    names = [header.name(at) for at in columns] if header.names else above if len(above) == 12 else []
    is_prose = any(map(str.islower, names)) and not all(map(str.islower, names))
    is_title = spaced and is_prose and index_mentioned(" ".join(names))
    if not is_title and not all(map(wide.PLACEHOLDER.fullmatch, map(plain, names))):
        return {}
    return {at: (month, 1) for month, at in enumerate(columns)}


def _by_month(block: Block, header: Header, periods: wide.Periods, spaced: bool) -> list[Column]:
    stamps_in_year = np.array([month for month, _ in periods.values()])
    cells = block.cells(block.clock)
    is_split = all(map(dates.YEAR_SPAN.fullmatch, cells)) and np.sum(np.diff(stamps_in_year) < 0) == 1
    if is_split:  # as in 2001-2002, with July first
        cells = [cell[:4] for cell in cells]
        stamps_in_year += 12 * np.cumsum(np.diff(stamps_in_year, prepend=0) < 0)
    elif not clocks.has_years(block):
        raise InputError(
            f"line {block.lines[0]}: a table with a column for each month needs one calendar year in each "
            "row. Put January first, or give each value a row with its own date."
        )
    years = dates.whole_years(cells)
    if header.names:
        wide.check_order(periods, header.names, block.above[-1].line, may_cross=is_split)
    # Split at spaces, only the latest year can stop short without doubt about which months it lacks.
    earlier = [row for row, year in zip(block.records, years, strict=True) if year < years.max()]
    _check_widths(earlier, block.width if spaced else max(block.width, len(header.names)), exact=spaced)
    months = np.add.outer(12 * years, stamps_in_year)
    day = clocks.day_column(block, header, min(periods) - 1, block.clock) if min(periods) > 1 else None
    if day is not None and day != block.clock:
        days = np.array(clocks.days_of_month(block, header, day))
        return _by_calendar_day(block, header, list(periods), months, days[:, None], {block.clock, day})
    stamps = Stamps.monthly(months.ravel(), window=next(iter(periods.values()))[1])
    return _unstacked(block, header, list(periods), stamps, {block.clock})


def _by_day(block: Block, header: Header, days: dict[int, int], spaced: bool) -> list[Column]:
    block, stamps, used = clocks.dated_rows(block, replace(header, names=header.names[: min(days)]))
    if stamps is None:
        raise InputError(
            f"line {block.lines[0]}: it has a column for each day, but no month. Add a column of months."
        )
    _check_widths(block.records, max(block.width, len(header.names)), exact=False)
    numbers = np.array(list(days.values()))
    return _by_calendar_day(block, header, list(days), stamps.months[:, None], numbers, used)


def _by_calendar_day(
    block: Block, header: Header, columns: list[int], months: Months, days: np.ndarray, used: set[int]
) -> list[Column]:
    """Such a table has cells for days that do not exist, like 30 February."""
    stamps = Stamps.of((timeline.first_days(months) + (days - 1).astype("timedelta64[D]")).ravel())
    exists = stamps.months == np.broadcast_to(months, (len(block.records), len(columns))).ravel()
    return _unstacked(block, header, columns, stamps, used, np.flatnonzero(exists))


def _by_date(block: Block, spaced: bool) -> list[Column]:
    """A row for each station or series, under a header of dates."""
    *titles, names = block.above
    dated = wide.date_columns(names.cells)
    header = Header([row.text for row in titles], names.cells, [])
    _check_widths(block.records, len(names.cells), exact=spaced)
    for at in range(min(dated), max(dated)):
        if at not in dated and not is_summary(names.cells[at]):
            raise InputError(
                f"line {names.line}: {names.cells[at]!r} stands among the dates but is not one. Correct it."
            )
    block, cells = replace(block, clock=min(dated) - 1), list(dated.values())
    is_yearly = all(map(dates.YEAR.fullmatch, cells))
    if is_yearly and (month := clocks.named_months(block, header)) is not None:
        periods, lines = (np.repeat(own, len(cells)).tolist() for own in (block.cells(month), block.lines))
        stamps = dates.from_parts(cells * len(block.records), periods, [], lines)
        return _unstacked(block, header, list(dated), stamps, {month})
    stamps = dates.from_cells(
        [f"{cell[:4]}-12-31" for cell in cells] if is_yearly else cells, [names.line] * len(cells)
    )
    stamps = stamps.take(np.tile(np.arange(len(cells)), len(block.records)))
    columns = _unstacked(block, header, list(dated), stamps, set())
    return [replace(column, is_yearly=is_yearly) for column in columns]


def _unstacked(
    block: Block,
    header: Header,
    columns: list[int],
    stamps: Stamps,
    used: set[int],
    kept: np.ndarray | slice = slice(None),
) -> list[Column]:
    """The series of a table with several values in each row. ``stamps`` run along the rows."""
    rows = np.repeat(np.arange(len(block.records)), len(columns))[kept]
    values = Numerals(block, header).read(columns).ravel()[kept]
    lines = np.asarray(block.lines)[rows].tolist()
    column = Column("", values, stamps.take(kept), lines, header.titles, header.unit(columns[0]))
    others = sorted(set(range(max(block.width, len(header.names)))) - set(columns) - used)
    described = [at for at in others if at < min(columns) or keys.describes_rows(block, header, at)]
    return keys.split([column], rows, block, header, described) or [column]
