"""Takes the series out of a table that is long, or has a column for each month, day or date."""

import re
from dataclasses import replace

import numpy as np

from tradewind import timeline
from tradewind.data.tabular import dates, grouping, headers, languages, row_dates, station_columns, wide
from tradewind.data.tabular.cells import Sheet, check_widths, to_number
from tradewind.data.tabular.codes import declared_codes
from tradewind.data.tabular.columns import Column
from tradewind.data.tabular.dates import Stamps
from tradewind.data.tabular.numerals import NumberReader
from tradewind.data.tabular.tables import DATES_IN_HEADER, RawTable, find_tables, is_summary
from tradewind.errors import InputError
from tradewind.indices import index_mentioned, plain
from tradewind.timeline import Floats, Months
from tradewind.units import temperature_scale


def columns_of(sheet: Sheet, may_be_yearly: bool = False) -> list[Column]:
    """Every series in a sheet, under the file's own labels. A yearly value is dated 31 December."""
    # Several yearly variables may be months under names that are not English.
    return languages.read_in_english(
        sheet,
        lambda english: _columns(english, may_be_yearly),
        is_sure=lambda columns: sum(column.is_yearly for column in columns) < 3,
    )


def _columns(sheet: Sheet, may_be_yearly: bool) -> list[Column]:
    tables, below = find_tables(sheet)
    notes = [row.text for row in sheet.comments + below]
    codes = declared_codes("\n".join([row.text for row in tables[0].above] + notes))
    # NOAA PSL's format declares its missing-value code alone on the line under the table.
    codes += [code for row in below[:1] if (code := to_number(row.text))]
    columns = [column for table in tables for column in _read_table(table)]
    for column in columns:
        column.notes, column.missing, column.sheet = [*notes, sheet.name], codes, sheet.name
        if column.is_yearly and not (may_be_yearly or (column.stations and column.stations.coords)):
            raise InputError(
                f"line {column.lines[0]}: its rows have a year but no month, and yearly values are read "
                "only at stations with a latitude and longitude. Add a column of months or seasons, or a "
                "header that names each month."
            )
    return columns


def _read_table(table: RawTable) -> list[Column]:
    if table.date_col == DATES_IN_HEADER:
        return _by_date(table)
    if days := wide.day_columns(table.names):
        return _by_day(table, days)
    if periods := wide.month_columns(table.names):
        return _by_month(table, periods)
    if table.plain_name(table.date_col).startswith("init") and {"0", "1"} <= set(table.names):
        raise InputError("it is a table of forecasts by start and lead. Give it to `tradewind verify`.")
    if _has_split_years(table):
        if periods := wide.few_month_columns(table.names):
            return _by_month(table, periods)
        col = table.date_col
        rows = [
            row._replace(cells=[*row.cells[:col], row.cell(col)[:4], *row.cells[col + 1 :]])
            for row in table.rows
        ]
        columns = _by_row(replace(table, rows=rows), None, {col})
        return [replace(column, attrs={"spans_two_years": 1}) for column in columns]
    table, stamps, date_cols = row_dates.dated_rows(table)
    if stamps is None and (periods := _unnamed_months(table)):
        return _by_month(replace(table, names=[]), periods)
    if stamps is None and (periods := wide.few_month_columns(table.names)):
        return _by_month(table, periods)
    return _by_row(table, stamps, date_cols)


def _has_split_years(table: RawTable) -> bool:
    """Whether the rows are years such as 1991/92, with nothing to date them more closely."""
    spans = set(table.date_cells)
    return (
        len(spans) > 2
        and all(
            dates.YEAR_SPAN.fullmatch(span) and int(span[-2:]) == (int(span[:4]) + 1) % 100 for span in spans
        )
        and table.time_columns <= {table.date_col}
    )


def _by_row(table: RawTable, stamps: Stamps | None, date_cols: set[int]) -> list[Column]:
    """Read a table with a row for each date and a column for each series."""
    check_widths(table.rows, table.full_width, exact=table.spaced)
    is_yearly = stamps is None
    if stamps is None:
        stamps = Stamps.of(timeline.last_days(timeline.month_of(dates.whole_years(table.date_cells), 12)))
    others = sorted(set(range(table.full_width)) - date_cols)
    for col in others:
        if dates.are_overlapping_seasons(table.cells(col)):
            stamps = stamps.of_seasons(table.cells(col))
    others = sorted(set(others) - table.time_columns)
    times_repeat = 3 * grouping.count_duplicates(stamps) > len(table.rows)
    last = max(date_cols)
    descriptive = [col for col in others if grouping.is_descriptive(table, col, times_repeat, col < last)]
    reader, unit, header = NumberReader(table), _unit_in_a_column(table), " ".join(table.names).lower()
    columns = {}
    for col in sorted(set(others) - set(descriptive)):
        label, values = table.name(col), reader.read([col])[:, 0]
        is_row_number = col <= table.date_col and _is_row_number(values, label)
        if is_row_number or (len(others) > 1 and row_dates.repeats_time(values, stamps)):
            continue
        units = table.unit(col) or unit
        columns[col] = Column(label, values, stamps, table.lines, table.titles, units, header, is_yearly)
    if at_stations := station_columns.from_header(columns, table.above, table.spaced):
        return at_stations
    return grouping.split(list(columns.values()), np.arange(len(table.rows)), table, descriptive)


def _unit_in_a_column(table: RawTable) -> str:
    col = table.find(re.compile("units?"))
    stated = set() if col is None else set(table.cells(col)) - {""}
    if len(stated) > 1 and "degF" in map(temperature_scale, stated):
        raise InputError("its column of units has °F among others. Give each unit a table of its own.")
    return stated.pop() if len(stated) == 1 else ""


def _is_row_number(values: Floats, label: str) -> bool:
    """Whether these are the row numbers that pandas and R write, even after dropping or sorting rows."""
    is_unnamed = plain(label) in ("", "x", "index", "id", "unnamed 0")
    is_whole = bool(np.all((values % 1 == 0) & (values >= 0)))
    return is_unnamed and is_whole and len(np.unique(values)) == len(values) > 2


def _unnamed_months(table: RawTable) -> wide.Periods:
    """Twelve columns after the year are January to December, unless they have headings of their own."""
    last = max(col for row in table.rows for col, cell in enumerate(row.cells) if cell)
    cols = range(table.date_col + 1, last + 1)
    if len(cols) != 12 or headers.has_coordinates(table.above):
        return {}
    above = table.above[-1].cells if table.above else []
    # R and pandas write nothing over the years, so their headings look like a title of twelve words.
    names = [table.name(col) for col in cols] if table.names else above if len(above) == 12 else []
    is_prose = any(map(str.islower, names)) and not all(map(str.islower, names))
    is_title = table.spaced and is_prose and index_mentioned(" ".join(names))
    if not is_title and not all(map(wide.PLACEHOLDER.fullmatch, map(plain, names))):
        return {}
    return {col: (month, 1) for month, col in enumerate(cols)}


def _by_month(table: RawTable, periods: wide.Periods) -> list[Column]:
    """Read a table with a row for each year and a column for each month or season."""
    months_in_year = np.array([month for month, _ in periods.values()])
    cells = table.date_cells
    is_split = all(map(dates.YEAR_SPAN.fullmatch, cells)) and np.sum(np.diff(months_in_year) < 0) == 1
    if is_split:  # as in 2001-2002, with July first
        cells = [cell[:4] for cell in cells]
        months_in_year += timeline.month_of(np.cumsum(np.diff(months_in_year, prepend=0) < 0))
    elif not row_dates.has_years(table):
        raise InputError(
            f"line {table.lines[0]}: a table with a column for each month needs one calendar year in each "
            "row. Put January first, or give each value a row with its own date."
        )
    years = dates.whole_years(cells)
    if table.names:
        wide.check_order(periods, table.names, table.above[-1].line, may_cross=is_split)
    # Split at spaces, only the latest year can stop short without doubt about which months it lacks.
    earlier = [row for row, year in zip(table.rows, years, strict=True) if year < years.max()]
    check_widths(earlier, table.width if table.spaced else table.full_width, exact=table.spaced)
    months = np.add.outer(timeline.month_of(years), months_in_year)
    day = row_dates.day_column(table, min(periods) - 1, table.date_col) if min(periods) > 1 else None
    if day is not None and day != table.date_col:
        days = np.array(row_dates.days_of_month(table, day))
        return _by_calendar_day(table, list(periods), months, days[:, None], {table.date_col, day})
    stamps = Stamps.monthly(months.ravel(), window=next(iter(periods.values()))[1])
    return _unstacked(table, list(periods), stamps, {table.date_col})


def _by_day(table: RawTable, days: dict[int, int]) -> list[Column]:
    """Read a table with a row for each month and a column for each day."""
    dated, stamps, date_cols = row_dates.dated_rows(replace(table, names=table.names[: min(days)]))
    table = replace(dated, names=table.names)
    if stamps is None:
        raise InputError(
            f"line {table.lines[0]}: it has a column for each day, but no month. Add a column of months."
        )
    check_widths(table.rows, table.full_width, exact=False)
    numbers = np.array(list(days.values()))
    return _by_calendar_day(table, list(days), stamps.months[:, None], numbers, date_cols)


def _by_calendar_day(
    table: RawTable, cols: list[int], months: Months, days: np.ndarray, date_cols: set[int]
) -> list[Column]:
    """Unstack values by month and day, without the cells of days that do not exist, like 30 February."""
    stamps = Stamps.of((timeline.first_days(months) + (days - 1).astype("timedelta64[D]")).ravel())
    exists = stamps.months == np.broadcast_to(months, (len(table.rows), len(cols))).ravel()
    return _unstacked(table, cols, stamps, date_cols, np.flatnonzero(exists))


def _by_date(table: RawTable) -> list[Column]:
    """Read a table with a row for each station or series and a column for each date."""
    dated, line = wide.date_columns(table.names), table.above[-1].line
    check_widths(table.rows, len(table.names), exact=table.spaced)
    for col in range(min(dated), max(dated)):
        if col not in dated and not is_summary(table.names[col]):
            raise InputError(
                f"line {line}: {table.names[col]!r} stands among the dates but is not one. Correct it."
            )
    table, cells = replace(table, date_col=min(dated) - 1), list(dated.values())
    is_yearly = all(map(dates.YEAR.fullmatch, cells))
    if is_yearly and (month := row_dates.named_months(table)) is not None:
        periods, lines = (np.repeat(each, len(cells)).tolist() for each in (table.cells(month), table.lines))
        stamps = dates.from_parts(cells * len(table.rows), periods, [], lines)
        return _unstacked(table, list(dated), stamps, {month})
    stamps = dates.from_cells(
        [f"{cell[:4]}-12-31" for cell in cells] if is_yearly else cells, [line] * len(cells)
    )
    stamps = stamps.take(np.tile(np.arange(len(cells)), len(table.rows)))
    columns = _unstacked(table, list(dated), stamps, set())
    return [replace(column, is_yearly=is_yearly) for column in columns]


def _unstacked(
    table: RawTable,
    cols: list[int],
    stamps: Stamps,
    date_cols: set[int],
    exists: np.ndarray | slice = slice(None),
) -> list[Column]:
    """The series of a table with several values in each row. ``stamps`` date them row by row."""
    rows = np.repeat(np.arange(len(table.rows)), len(cols))[exists]
    values = NumberReader(table).read(cols).ravel()[exists]
    lines = np.asarray(table.lines)[rows].tolist()
    column = Column("", values, stamps.take(exists), lines, table.titles, table.unit(cols[0]))
    others = sorted(set(range(table.full_width)) - set(cols) - date_cols)
    descriptive = [col for col in others if col < min(cols) or grouping.is_descriptive(table, col)]
    return grouping.split([column], rows, table, descriptive) or [column]
