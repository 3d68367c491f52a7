"""Reads an outlook's data, and keeps the duplicates and the weekly values that other jobs drop."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind.data import daily, live, sources
from tradewind.data.files import Arrays
from tradewind.data.history import Data, arrays_by_source, opened
from tradewind.data.selection import Selection
from tradewind.errors import InputError
from tradewind.inputs import Inputs

WEEKLY_INDICES = tuple(f"{kind}{region}" for kind in ("nino", "rnino") for region in ("12", "3", "34", "4"))
MAX_MISMATCH = 0.2  # kelvin, on average, between a month's value and the plain mean of its weeks


@dataclass(frozen=True)
class Products:
    """What an outlook has read.

    Attributes
    ----------
    inputs
        The series that models see, each from one source.
    sisters
        The other products, which serve only to estimate the months that those series lack.
    weekly
        The Niño indices of any weekly sources, dated at each week's middle day.
    notes
        The choices that were made in reading.
    """

    inputs: Inputs
    sisters: list[xr.DataArray] = field(default_factory=list)
    weekly: Arrays = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_products(
    data: Data | None,
    *,
    mirror: str | Path | None = None,
    before: int | None = None,
    base: str | None = None,
    with_maps: bool = False,
) -> Products:
    """Read the user's sources as `as_inputs` does, or the live catalogue if ``data`` is None."""
    if isinstance(data, Inputs):
        return Products(data)
    notes: list[str] = []
    parts: list[Arrays] = []
    weekly: Arrays = {}
    if data is None:
        fetched = live.fetch_defaults(mirror, before, notes)
        arrays, parts = live.for_outlook(fetched, before, notes), [each.arrays for each in fetched]
        for vintage, part in fetched:
            if _weekly_names(part):
                weekly = _weeks(part, vintage.read(Selection(as_dated=True))) | weekly
    else:
        for source in sources.flat([data]):
            given = opened([source], mirror=mirror, base=base) if base else source
            parts += arrays_by_source(given, mirror, notes, before, with_maps)
            if _weekly_names(parts[-1]):
                weekly = _weeks(parts[-1], daily.open_dated(source, mirror, [])) | weekly
        if not (arrays := sources.first_wins(parts, [])):
            raise InputError(f"The data give no index. {' '.join(notes)}")
        notes += [_duplicate_note(arrays[str(each.name)], each) for each in _others(parts, arrays)]
    sisters = [each for each in _others(parts, arrays) if each.ndim == 1]
    return Products(Inputs(arrays), sisters, weekly, list(dict.fromkeys(notes)))


def _others(parts: list[Arrays], chosen: Arrays) -> list[xr.DataArray]:
    return [
        each.rename(name) for part in parts for name, each in part.items() if each is not chosen.get(name)
    ]


def _duplicate_note(used: xr.DataArray, other: xr.DataArray) -> str:
    first, second = (each.attrs.get("source", "memory") for each in (used, other))
    role = "serves only to estimate late months" if other.ndim == 1 else "is not used"
    return f"{other.name} is taken from {first}; the one in {second} {role}."


def _weekly_names(arrays: Arrays) -> list[str]:
    return [name for name in WEEKLY_INDICES if name in arrays and arrays[name].attrs.get("mean_of") == "week"]


def _weeks(monthly: Arrays, dated: Arrays) -> Arrays:
    """The weeks behind each monthly Niño index.

    Dated columns keep the file's own labels, which may not say whether they are relative or totals. So each
    index takes the column whose months agree with its own.
    """
    columns = [each.dropna("time") for each in dated.values() if each.dims == ("time",)]
    columns = [each for each in columns if each.size > 1 and each["time"].dtype.kind == "M"]
    columns = [each for each in columns if np.median(np.diff(each["time"])) == np.timedelta64(7, "D")]
    means = [each.to_series().resample("MS").mean() for each in columns]
    found = {}
    for name in _weekly_names(monthly):
        mismatches = [(mean - monthly[name].to_series()).abs().mean() for mean in means]
        if mismatches and min(mismatches) < MAX_MISMATCH:
            found[name] = columns[int(np.argmin(mismatches))].assign_attrs(monthly[name].attrs)
    return found
