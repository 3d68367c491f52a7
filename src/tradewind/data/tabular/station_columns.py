"""Tables with a column for each station, and workbooks with a sheet for each."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tradewind.data.tabular import headers, stations
from tradewind.data.tabular.cells import Row, forward_filled, to_number
from tradewind.data.tabular.codes import without_codes
from tradewind.data.tabular.columns import Column
from tradewind.data.tabular.dates import Stamps
from tradewind.data.tabular.labels import GENERIC_LABEL, parse_label
from tradewind.indices import index_named, plain


class _HeaderLevel(NamedTuple):
    """One row of headings: the text before the first station, and a cell for each station."""

    label: str
    cells: list[str]

    @property
    def distinct(self) -> int:
        return len(set(self.cells))


def from_header(columns: dict[int, Column], above: list[Row], spaced: bool) -> list[Column]:
    """The variables at stations; none unless the rows ``above`` say that the columns are stations.

    They say so by giving coordinates, as in CDT's and CPT's files, or by names above a repeated heading.
    """
    has_coordinates = headers.has_coordinates(above)
    if not columns or (spaced and not has_coordinates):
        return []
    if spaced:  # the column of dates may have no heading, which shifts the others
        above = [
            row._replace(cells=["", *row.cells]) if len(row.cells) == max(columns) else row for row in above
        ]
    columns = {
        col: column for col, column in columns.items() if any(row.cell(col) for row in above)
    } or columns
    rows = [row for row in above if len(row.cells) > max(columns) and any(map(row.cell, columns))]
    levels = [
        _HeaderLevel(plain(" ".join(row.cells[: min(columns)])), [*map(row.cell, columns)]) for row in rows
    ]
    lat, lon = (_cells_of(axis, levels) for axis in headers.AXES)
    if not (lat and lon):
        lat = lon = []
    levels = [
        _HeaderLevel(label, list(forward_filled(cells)))
        for label, cells in levels
        if not any(kind.fullmatch(label) for kind in (*headers.AXES, headers.HEIGHT))
    ]
    if not has_coordinates and any(index_named(cell) for level in levels for cell in set(level.cells)):
        return []
    names = _names(levels, len(columns), has_coordinates)
    if not names and not lat:
        return []
    variables, parts = _variables(levels, names, len(columns)), list(columns.values())
    titles = [row.text for row in above if row not in rows]
    found = []
    for variable in dict.fromkeys(variables):
        chosen = [k for k, name in enumerate(variables) if name == variable]
        parsed = stations.parse_stations(
            *([cells[k] for k in chosen if cells] for cells in (names, lat, lon))
        )
        values = np.column_stack([parts[k].values for k in chosen])
        found.append(replace(parts[chosen[0]], label=variable, values=values, titles=titles, stations=parsed))
    return found


def _cells_of(label: re.Pattern[str], levels: list[_HeaderLevel]) -> list[str]:
    return next((level.cells for level in levels if label.fullmatch(level.label)), [])


def _names(levels: list[_HeaderLevel], count: int, has_coordinates: bool) -> list[str]:
    """The row that names the stations. Words are preferred to codes, and codes to numbers."""
    levels = [level for level in levels if not all(map(headers.UNITS.fullmatch, level.cells))]
    is_stated = any(headers.STATION.fullmatch(level.label) for level in levels) and len(levels) > 1
    if not (has_coordinates or is_stated):
        # Headings that all differ name their own series.
        levels = levels[:-1] if levels and levels[-1].distinct < count else []
    varied = [level for level in levels if all(level.cells) and (level.distinct > 1 or count == 1)]

    def rank(level: _HeaderLevel) -> tuple[bool, int, bool, bool]:
        is_words = any(to_number(cell) is None for cell in level.cells)
        is_named = (
            is_words and bool(headers.STATION.fullmatch(level.label)) and "id" not in level.label.split()
        )
        return is_named, level.distinct, is_words, any(cell != cell.upper() for cell in level.cells)

    return max(varied, key=rank).cells if varied else []


def _variables(levels: list[_HeaderLevel], names: list[str], count: int) -> list[str]:
    """What each column measures. A row that changes only with the station, such as its code, cannot say."""
    words = [
        [f"({cell.strip('()[]')})" if headers.UNITS.fullmatch(cell.strip("()[]")) else cell for cell in cells]
        for _, cells in levels
        if cells is not names
        and to_number(cells[0]) is None
        and (len(set(cells)) == 1 or len(set(zip(names, cells, strict=False))) > len(set(names)))
    ]
    return [" ".join(cells[k] for cells in words) for k in range(count)]


def from_sheets(columns: list[Column]) -> list[Column]:
    """Take each sheet of a workbook as a station, if the sheets have the same headings."""
    sheets = list(dict.fromkeys(column.sheet for column in columns))
    pairs = {(column.sheet, column.label) for column in columns}
    labels = Counter(column.label for column in columns)
    names = [*sheets, *(parse_label(label).name for label in labels)]
    if len(pairs) < len(columns) or max(labels.values()) < 2 or any(column.stations for column in columns):
        return columns
    if any(GENERIC_LABEL.fullmatch(plain(name)) or index_named(name) for name in names):
        return columns
    found = []
    for label in labels:
        parts = [column for column in columns if column.label == label]
        times = (np.concatenate(field) for field in zip(*(part.stamps[:3] for part in parts), strict=True))
        stacked = replace(
            parts[0],
            values=np.concatenate([without_codes(part.values, part.missing) for part in parts]),
            stamps=Stamps(next(times), next(times), next(times), parts[0].stamps.window),
            lines=[line for part in parts for line in part.lines],
        )
        station = np.concatenate([np.full(len(part.values), sheets.index(part.sheet)) for part in parts])
        found.append(stations.by_station(stacked, station, stations.parse_stations(sheets)))
    return found
