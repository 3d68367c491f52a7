"""Splits a table whose rows say which series or station they belong to."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tradewind.data.tabular import dates, headers, stations
from tradewind.data.tabular.blocks import Block
from tradewind.data.tabular.cells import carried_down, is_blank, one_spelling, to_number
from tradewind.data.tabular.dates import Stamps
from tradewind.data.tabular.headers import Header
from tradewind.data.tabular.labels import NAMELESS, parse_label
from tradewind.data.tabular.records import Column
from tradewind.indices import index_named, plain

_SERIES = re.compile(r"index|name|variable|series")


def holds_words(cells: list[str]) -> bool:
    """Whether a column is words or dates, and not numbers, however badly typed."""
    filled = [cell for cell in cells[:: len(cells) // 200 + 1] if not is_blank(cell)]
    figures = sum(
        bool(re.match(r"[-+(.]*\d", cell))
        and not (dates.WRITTEN_DATE.fullmatch(cell) or stations.PLACE.fullmatch(cell))
        for cell in filled
    )
    return 10 * figures < len(filled)


def describes_rows(
    block: Block, header: Header, at: int, times_repeat: bool = False, is_leading: bool = False
) -> bool:
    """Whether a column holds names, remarks or a station's particulars, and so no series.

    A leading column stands before one that dates the rows.
    """
    name, cells = plain(header.name(at)), block.cells(at)
    if name in ("x", "y"):
        return holds_words(cells) or at in _axes(block, header)
    if any(pattern.fullmatch(name) for pattern in (headers.LAT, headers.LON, headers.HEIGHT)):
        return bool(_axes(block, header)) or header.find(headers.STATION) is not None
    if holds_words(cells):
        return True
    is_code = all(re.fullmatch(r"[\w-]*", cell) for cell in cells[:200])
    if headers.STATION.fullmatch(name):
        return times_repeat or (is_code and (is_leading or len(set(cells)) == 1))
    return is_code and times_repeat and is_leading and 2 * len(set(cells)) <= len(cells)


def repeats(stamps: Stamps, *keys: np.ndarray) -> int:
    """How many values have the time and the keys of an earlier one."""
    return int(pd.DataFrame(dict(enumerate([stamps.months, stamps.days, *keys]))).duplicated().sum())


def split(
    columns: list[Column], rows: np.ndarray, block: Block, header: Header, described: list[int]
) -> list[Column]:
    """A series for each name in the ``described`` columns, or one variable at all the stations they name.

    ``rows`` gives the record that each of the columns' values came from.
    """
    columns = [column for column in columns if np.isfinite(column.values).any()]
    if not columns or not described:
        return columns
    cells = {at: carried_down(one_spelling(block.cells(at))) for at in described}
    headings = {at: plain(header.name(at)) for at in described if _may_name(cells[at], header.name(at))}
    axes = _axes(block, header)
    axes = axes if set(axes) <= set(cells) else []
    chosen = _keys(columns, {at: cells[at][rows] for at in headings}, headings, axes)
    names = [at for at in chosen if at not in axes]
    if not chosen:
        return columns
    if names and not axes and _are_series(cells[names[0]], headings[names[0]], columns):
        return _by_series(columns, _joined([cells[at] for at in names])[rows])
    # A second key that is not the station's code says what was measured.
    elements = [at for at in names[1:] if not headers.STATION.fullmatch(headings[at])]
    station = pd.factorize(_joined([cells[at] for at in chosen if at not in elements]))[0]
    firsts = np.unique(station, return_index=True)[1]
    lat_and_lon = ([block.records[row].cell(at) for row in firsts] for at in axes)
    places = stations.places(list(cells[names[0]][firsts]) if names else [], *lat_and_lon)
    station = station[rows]
    columns = _without_particulars(columns, station)
    if not elements:
        return [stations.gathered(column, station, places) for column in columns]
    element = _joined([cells[at] for at in elements])[rows]
    return [
        stations.gathered(part, station[element == name], places)
        for name in dict.fromkeys(element)
        for part in _parts(columns, np.flatnonzero(element == name), name)
    ]


def _axes(block: Block, header: Header) -> list[int]:
    """The columns of latitude and longitude. Y and X must repeat as places do, and be degrees."""
    lat, lon = (header.find(axis) for axis in headers.AXES)
    if lat is None or lon is None:
        return []
    if plain(header.name(lat)) == "y":
        north = [to_number(cell) for cell in set(block.cells(lat))]
        is_places = header.find(headers.STATION) is not None or 2 * len(north) <= len(block.records)
        if not is_places or any(y is None or abs(y) > 90 for y in north):
            return []
    return [lat, lon]


def _keys(
    columns: list[Column], cells: dict[int, np.ndarray], headings: dict[int, str], axes: list[int]
) -> list[int]:
    """The fewest columns that tell the rows of one time apart, with the best one to name them first."""
    stamps, codes = columns[0].stamps, {at: pd.factorize(own)[0] for at, own in cells.items()}
    left = repeats(stamps)
    alone = {at: repeats(stamps, own) for at, own in codes.items()}
    sites = [at for at in cells if headers.STATION.fullmatch(headings[at])]
    # A remark may set two rows of one month apart, but only a key does so for many of them.
    if 3 * left <= len(stamps.months) and not (left > 12 and 2 * min(alone.values(), default=left) < left):
        return _stated_key(columns, codes, headings, bool(axes))

    def rank(at: int) -> tuple[int, ...]:
        is_name, is_words = "name" in headings[at], holds_words(list(cells[at][:200]))
        return at in axes, not (at in sites or is_name), alone[at], not is_name, not is_words

    ranked = sorted(cells, key=rank)
    chosen = ranked[:1]
    for at in ranked[1:]:
        before, after = (repeats(stamps, *(codes[k] for k in own)) for own in (chosen, [*chosen, at]))
        if after < (before if at in sites + axes else before / 2):
            chosen.append(at)
    return chosen


def _stated_key(
    columns: list[Column], codes: dict[int, np.ndarray], headings: dict[int, str], is_placed: bool
) -> list[int]:
    """Where times do not repeat, only its heading makes a column a key."""
    if not any(index_named(column.label) for column in columns):
        for at, heading in headings.items():
            count = codes[at].max() + 1
            is_stations = is_placed or (count > 1 and heading not in ("id", "code"))
            if headers.STATION.fullmatch(heading) and is_stations and 2 * count <= len(codes[at]):
                return [at]
    return [at for at, heading in headings.items() if _SERIES.fullmatch(heading) and len(columns) == 1][:1]


def _joined(keys: list[np.ndarray]) -> np.ndarray:
    return np.array([" ".join(words) for words in zip(*keys, strict=True)], dtype=object)


def _may_name(cells: np.ndarray, heading: str) -> bool:
    is_time = all(dates.period_of(cell) or dates.WRITTEN_DATE.fullmatch(cell) for cell in set(cells))
    return bool(cells[-1]) and not is_time and not headers.HEIGHT.fullmatch(plain(heading))


def _are_series(names: np.ndarray, heading: str, columns: list[Column]) -> bool:
    """Whether names with no places beside them are those of series, as in a tidy table, or of stations."""
    # One station may well be called Oni or Mei.
    some = all if headers.STATION.fullmatch(heading) else any
    if some(map(index_named, set(names))) or any(index_named(column.label) for column in columns):
        return True
    if _SERIES.fullmatch(heading) and (heading != "name" or len(set(names)) == 1):
        return True
    if headers.STATION.fullmatch(heading):
        return False
    return any(c.label and NAMELESS.fullmatch(plain(parse_label(c.label).name)) for c in columns)


def _by_series(columns: list[Column], names: np.ndarray) -> list[Column]:
    groups = pd.Series(names).groupby(names, sort=False).indices
    return [part for name in dict.fromkeys(names) for part in _parts(columns, groups[name], name)]


def _parts(columns: list[Column], rows: np.ndarray, name: str) -> list[Column]:
    """Those rows of each column. A heading stays in the label for its units, or to tell several apart."""
    parts = []
    for column in columns:
        label = parse_label(column.label)
        is_telling = len(columns) > 1 or index_named(label.name)
        part = column.subset(rows, f"{name} {column.label}" if is_telling else name)
        parts.append(replace(part, units=label.units or column.units))
    return parts


def _without_particulars(columns: list[Column], station: np.ndarray) -> list[Column]:
    """A number that never changes at a station, such as its code, is no series."""
    count = station.max() + 1
    varying = [
        column
        for column in columns
        if len(pd.DataFrame({"at": station, "value": column.values}).drop_duplicates()) > count
    ]
    return varying or columns[-1:]
