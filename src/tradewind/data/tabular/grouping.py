"""Splits a table whose rows say which series or station they belong to.

A key is a column that identifies them, such as one of stations' names. Other descriptive columns, such as
remarks, are ignored.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tradewind.data.tabular import dates, headers, stations
from tradewind.data.tabular.cells import forward_filled, is_blank, one_spelling, to_number
from tradewind.data.tabular.columns import Column
from tradewind.data.tabular.dates import Stamps
from tradewind.data.tabular.labels import GENERIC_LABEL, parse_label
from tradewind.data.tabular.tables import RawTable
from tradewind.indices import index_named, plain

_SERIES = re.compile(r"index|name|variable|series")


def is_text(cells: list[str]) -> bool:
    """Whether a column holds words or dates rather than numbers, even badly typed ones."""
    filled = [cell for cell in cells[:: len(cells) // 200 + 1] if not is_blank(cell)]
    numbers = sum(
        bool(re.match(r"[-+(.]*\d", cell))
        and not (dates.WRITTEN_DATE.fullmatch(cell) or stations.POSITION.fullmatch(cell))
        for cell in filled
    )
    return 10 * numbers < len(filled)


def is_descriptive(table: RawTable, col: int, times_repeat: bool = False, is_leading: bool = False) -> bool:
    """Whether a column holds names, remarks or a station's position or code, and so is not a series.

    A column ``is_leading`` if it comes before one that dates the rows.
    """
    name, cells = table.plain_name(col), table.cells(col)
    if name in ("x", "y"):
        return is_text(cells) or col in _coordinate_columns(table)
    if any(pattern.fullmatch(name) for pattern in (headers.LAT, headers.LON, headers.HEIGHT)):
        return bool(_coordinate_columns(table)) or table.find(headers.STATION) is not None
    if is_text(cells):
        return True
    is_code = all(re.fullmatch(r"[\w-]*", cell) for cell in cells[:200])
    if headers.STATION.fullmatch(name):
        return times_repeat or (is_code and (is_leading or len(set(cells)) == 1))
    return is_code and times_repeat and is_leading and 2 * len(set(cells)) <= len(cells)


def count_duplicates(stamps: Stamps, *keys: np.ndarray) -> int:
    """How many values have the time and the keys of an earlier one."""
    return int(pd.DataFrame(dict(enumerate([stamps.months, stamps.days, *keys]))).duplicated().sum())


def split(columns: list[Column], rows: np.ndarray, table: RawTable, descriptive: list[int]) -> list[Column]:
    """Split columns into a series for each name in the key columns, or into variables at stations.

    ``rows`` gives the table's row for each of the columns' values. The keys are among the ``descriptive``.
    """
    columns = [column for column in columns if np.isfinite(column.values).any()]
    if not columns or not descriptive:
        return columns
    cells = {col: forward_filled(one_spelling(table.cells(col))) for col in descriptive}
    headings = {col: table.plain_name(col) for col in cells if _may_be_key(cells[col], table.name(col))}
    lat_lon = _coordinate_columns(table)
    lat_lon = lat_lon if set(lat_lon) <= set(cells) else []
    keys = _key_columns(columns, {col: cells[col][rows] for col in headings}, headings, lat_lon)
    if not keys:
        return columns
    names = [col for col in keys if col not in lat_lon]
    if names and not lat_lon and _are_series(cells[names[0]], headings[names[0]], columns):
        return _by_series(columns, _joined([cells[col] for col in names])[rows])
    # A second key that is not the station's code says what was measured.
    variable_cols = [col for col in names[1:] if not headers.STATION.fullmatch(headings[col])]
    station = pd.factorize(_joined([cells[col] for col in keys if col not in variable_cols]))[0]
    first_rows = np.unique(station, return_index=True)[1]
    coordinates = ([table.rows[row].cell(col) for row in first_rows] for col in lat_lon)
    parsed = stations.parse_stations(list(cells[names[0]][first_rows]) if names else [], *coordinates)
    station = station[rows]
    columns = _without_constants(columns, station)
    if not variable_cols:
        return [stations.by_station(column, station, parsed) for column in columns]
    variable = _joined([cells[col] for col in variable_cols])[rows]
    return [
        stations.by_station(part, station[variable == name], parsed)
        for name in dict.fromkeys(variable)
        for part in _subsets(columns, np.flatnonzero(variable == name), name)
    ]


def _coordinate_columns(table: RawTable) -> list[int]:
    """The columns of latitude and longitude. Those headed Y and X must also repeat, and be degrees."""
    lat, lon = (table.find(axis) for axis in headers.AXES)
    if lat is None or lon is None:
        return []
    if table.plain_name(lat) == "y":
        north = [to_number(cell) for cell in set(table.cells(lat))]
        are_positions = table.find(headers.STATION) is not None or 2 * len(north) <= len(table.rows)
        if not are_positions or any(y is None or abs(y) > 90 for y in north):
            return []
    return [lat, lon]


def _key_columns(
    columns: list[Column], cells: dict[int, np.ndarray], headings: dict[int, str], lat_lon: list[int]
) -> list[int]:
    """The fewest columns that tell the rows of one time apart, with the best one to name them first."""
    stamps, codes = columns[0].stamps, {col: pd.factorize(texts)[0] for col, texts in cells.items()}
    duplicates = count_duplicates(stamps)
    remaining = {col: count_duplicates(stamps, code) for col, code in codes.items()}
    station_cols = [col for col in cells if headers.STATION.fullmatch(headings[col])]
    # A remark may set two rows of one month apart, but only a key does so for many of them.
    has_key = duplicates > 12 and 2 * min(remaining.values(), default=duplicates) < duplicates
    if 3 * duplicates <= len(stamps.months) and not has_key:
        return _key_by_heading(columns, codes, headings, bool(lat_lon))

    def rank(col: int) -> tuple[int, ...]:
        is_name, is_words = "name" in headings[col], is_text(list(cells[col][:200]))
        return col in lat_lon, not (col in station_cols or is_name), remaining[col], not is_name, not is_words

    ranked = sorted(cells, key=rank)
    chosen = ranked[:1]
    for col in ranked[1:]:
        keys = [codes[key] for key in chosen]
        before, after = count_duplicates(stamps, *keys), count_duplicates(stamps, *keys, codes[col])
        if after < (before if col in station_cols + lat_lon else before / 2):
            chosen.append(col)
    return chosen


def _key_by_heading(
    columns: list[Column], codes: dict[int, np.ndarray], headings: dict[int, str], has_coordinates: bool
) -> list[int]:
    """Where times do not repeat, only its heading makes a column a key."""
    if not any(index_named(column.label) for column in columns):
        for col, heading in headings.items():
            count = codes[col].max() + 1
            is_stations = has_coordinates or (count > 1 and heading not in ("id", "code"))
            if headers.STATION.fullmatch(heading) and is_stations and 2 * count <= len(codes[col]):
                return [col]
    return [col for col, heading in headings.items() if _SERIES.fullmatch(heading) and len(columns) == 1][:1]


def _joined(keys: list[np.ndarray]) -> np.ndarray:
    return np.array([" ".join(words) for words in zip(*keys, strict=True)], dtype=object)


def _may_be_key(cells: np.ndarray, heading: str) -> bool:
    is_time = all(dates.period_of(cell) or dates.WRITTEN_DATE.fullmatch(cell) for cell in set(cells))
    return bool(cells[-1]) and not is_time and not headers.HEIGHT.fullmatch(plain(heading))


def _are_series(names: np.ndarray, heading: str, columns: list[Column]) -> bool:
    """Whether names that have no coordinates are those of series, as in a tidy table, or of stations."""
    # One station may well be called Oni or Mei.
    some = all if headers.STATION.fullmatch(heading) else any
    if some(map(index_named, set(names))) or any(index_named(column.label) for column in columns):
        return True
    if _SERIES.fullmatch(heading) and (heading != "name" or len(set(names)) == 1):
        return True
    if headers.STATION.fullmatch(heading):
        return False
    return any(c.label and GENERIC_LABEL.fullmatch(plain(parse_label(c.label).name)) for c in columns)


def _by_series(columns: list[Column], names: np.ndarray) -> list[Column]:
    groups = pd.Series(names).groupby(names, sort=False).indices
    return [part for name in dict.fromkeys(names) for part in _subsets(columns, groups[name], name)]


def _subsets(columns: list[Column], rows: np.ndarray, name: str) -> list[Column]:
    """Those rows of each column. A heading stays in the label for its units, or to tell several apart."""
    parts = []
    for column in columns:
        label = parse_label(column.label)
        keeps_label = len(columns) > 1 or index_named(label.name)
        part = column.subset(rows, f"{name} {column.label}" if keeps_label else name)
        parts.append(replace(part, units=label.units or column.units))
    return parts


def _without_constants(columns: list[Column], station: np.ndarray) -> list[Column]:
    """Leave out a column that never changes at a station, such as the station's code."""
    varying = [c for c in columns if (pd.Series(c.values).groupby(station).nunique(dropna=False) > 1).any()]
    return varying or columns[-1:]
