"""Stations: their names and places, and one variable at all of them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tradewind.data.tabular.cells import to_number
from tradewind.data.tabular.dates import Stamps
from tradewind.data.tabular.records import Column, Places
from tradewind.errors import InputError

MAX_VALUES = 50_000_000
PLACE = re.compile(
    r"(?<![\d.])(\d+(?:\.\d+)?)°? ?([ns])[ _,]*(\d+(?:\.\d+)?)°? ?([ew])(?![a-z])", re.IGNORECASE
)
_ANGLE = re.compile(
    r"(-?)(\d+(?:[.,]\d+)?)[° :]*(?:(\d+(?:[.,]\d+)?)['′ :]*)?(?:(\d+(?:[.,]\d+)?)[\"'′ ]*)?([nsew]?)"
)


def places(names: Sequence[str], lat: Sequence[str] = (), lon: Sequence[str] = ()) -> Places:
    """From the cells that give each station's name, latitude and longitude. Any of them may be absent."""
    north, east = (np.array([degrees(cell) for cell in cells]) for cells in (lat, lon))
    is_absent = (north <= -99) | (np.abs(east) >= 999)  # missing-value codes
    north[is_absent] = east[is_absent] = np.nan
    if (wrong := (np.abs(north) > 90) | (np.abs(east) > 360)).any():
        at = wrong.argmax()
        raise InputError(f"latitude {lat[at]} and longitude {lon[at]} are not on the globe. Give degrees.")
    names = names or [
        f"{abs(y):g}{'S' if y < 0 else 'N'} {x % 360:g}E" for y, x in zip(north, east, strict=True)
    ]
    seen, unique = Counter[str](), []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return Places(unique, {"lat": north, "lon": east % 360} if np.isfinite(north + east).any() else {})


def degrees(cell: str) -> float:
    """From ``-1.5``, ``1.5S`` or ``1°30'S``."""
    if (number := to_number(cell)) is not None:
        return number
    if not (match := _ANGLE.fullmatch(cell.lower())):
        raise InputError(f"{cell[:40]!r} is not a latitude or a longitude. Write it in degrees, as -1.5.")
    size = sum((to_number(part) or 0) / 60**k for k, part in enumerate(match.group(2, 3, 4)) if part)
    return -size if match[1] or match[5] in ("s", "w") else size


def gathered(column: Column, station: np.ndarray, where: Places) -> Column:
    """As ``(time, station)``, from values that each belong to the ``station`` of that number."""
    stamps, count = column.stamps, len(where.names)
    is_monthly = not pd.DataFrame({"station": station, "month": stamps.months}).duplicated().any()
    if is_monthly and len(np.unique(stamps.days)) > 1 and not column.is_yearly:
        stamps = Stamps.monthly(stamps.months, stamps.window)  # stations may date a month by different days
    _, firsts, row = np.unique(stamps.months * 32.0 + stamps.days, return_index=True, return_inverse=True)
    if len(firsts) * count > MAX_VALUES or (where.coords and count > 100 and len(row) < 1.5 * count):
        raise InputError(
            f"it has {count:,} stations and {len(firsts):,} dates, as if its positions wander from row to "
            "row. Give each station's nominal position, or use netCDF."
        )
    slots = row * count + station
    if (twice := pd.Series(slots).duplicated().to_numpy()).any():
        rows = np.flatnonzero(slots == slots[twice.argmax()])[:2]
        when = str(stamps.take(rows).times()[0])[: 10 if stamps.days.any() else 7]
        raise column.repeat_error(rows, f"{when} at {where.names[station[rows[0]]]}")
    values = np.full((len(firsts), count), np.nan)
    values.flat[slots] = column.values
    lines = np.asarray(column.lines)[firsts].tolist()
    return replace(column, values=values, stamps=stamps.take(firsts), lines=lines, places=where)
