"""Parses stations' names and positions, and lays one variable out by station."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tradewind.data.tabular.cells import to_number
from tradewind.data.tabular.columns import Column, Stations
from tradewind.data.tabular.dates import Stamps
from tradewind.errors import InputError

MAX_VALUES = 50_000_000
POSITION = re.compile(
    r"(?<![\d.])(\d+(?:\.\d+)?)°? ?([ns])[ _,]*(\d+(?:\.\d+)?)°? ?([ew])(?![a-z])", re.IGNORECASE
)
_ANGLE = re.compile(
    r"(-?)(\d+(?:[.,]\d+)?)[° :]*(?:(\d+(?:[.,]\d+)?)['′ :]*)?(?:(\d+(?:[.,]\d+)?)[\"'′ ]*)?([nsew]?)"
)


def parse_stations(names: Sequence[str], lat: Sequence[str] = (), lon: Sequence[str] = ()) -> Stations:
    """Stations from the cells of their names, latitudes and longitudes. Any of those may be absent."""
    north, east = (np.array([degrees(cell) for cell in cells]) for cells in (lat, lon))
    is_absent = (north <= -99) | (np.abs(east) >= 999)  # missing-value codes
    north[is_absent] = east[is_absent] = np.nan
    if (wrong := (np.abs(north) > 90) | (np.abs(east) > 360)).any():
        k = wrong.argmax()
        raise InputError(f"latitude {lat[k]} and longitude {lon[k]} are not on the globe. Give degrees.")
    names = names or [
        f"{abs(y):g}{'S' if y < 0 else 'N'} {x % 360:g}E" for y, x in zip(north, east, strict=True)
    ]
    counts, unique = Counter[str](), []
    for name in names:
        counts[name] += 1
        unique.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return Stations(unique, {"lat": north, "lon": east % 360} if np.isfinite(north + east).any() else {})


def degrees(cell: str) -> float:
    """An angle from ``-1.5``, ``1.5S`` or ``1°30'S``."""
    if (number := to_number(cell)) is not None:
        return number
    if not (match := _ANGLE.fullmatch(cell.lower())):
        raise InputError(f"{cell[:40]!r} is not a latitude or a longitude. Write it in degrees, as -1.5.")
    angle = sum((to_number(part) or 0) / 60**k for k, part in enumerate(match.group(2, 3, 4)) if part)
    return -angle if match[1] or match[5] in ("s", "w") else angle


def position_in(name: str) -> tuple[float, float]:
    """The latitude and longitude in a name such as ``0n140w``; NaN if it has none."""
    if not (match := POSITION.search(name)):
        return np.nan, np.nan
    return degrees(match[1] + match[2]), degrees(match[3] + match[4]) % 360


def by_station(column: Column, station: np.ndarray, stations: Stations) -> Column:
    """Reshape a column to ``(time, station)``. ``station`` gives the station's number for each value."""
    stamps, count = column.stamps, len(stations.names)
    is_monthly = not pd.DataFrame({"station": station, "month": stamps.months}).duplicated().any()
    if is_monthly and len(np.unique(stamps.days)) > 1 and not column.is_yearly:
        stamps = Stamps.monthly(stamps.months, stamps.window)  # stations may date a month by different days
    _, firsts, row = np.unique(stamps.months * 32.0 + stamps.days, return_index=True, return_inverse=True)
    if len(firsts) * count > MAX_VALUES or (stations.coords and count > 100 and len(row) < 1.5 * count):
        raise InputError(
            f"it has {count:,} stations and {len(firsts):,} dates, as if its positions wander from row to "
            "row. Give each station's nominal position, or use netCDF."
        )
    slots = row * count + station
    if (twice := pd.Series(slots).duplicated().to_numpy()).any():
        rows = np.flatnonzero(slots == slots[twice.argmax()])[:2]
        when = str(stamps.take(rows).times()[0])[: 10 if stamps.days.any() else 7]
        raise column.repeat_error(rows, f"{when} at {stations.names[station[rows[0]]]}")
    values = np.full((len(firsts), count), np.nan)
    values.flat[slots] = column.values
    lines = np.asarray(column.lines)[firsts].tolist()
    return replace(column, values=values, stamps=stamps.take(firsts), lines=lines, stations=stations)
