"""Gathers the catalogue's default sources, and takes each index from the best that is up to date."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from tradewind import indices, timeline
from tradewind.data import sources
from tradewind.data.files import EVERYTHING, Arrays
from tradewind.data.history import with_field_indices
from tradewind.data.remote import cache
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.data.selection import Selection
from tradewind.errors import InputError, UnavailableError
from tradewind.inputs import Inputs
from tradewind.prepare.selection import STALE_AFTER

MAX_MONTHS_BEHIND = 3  # where nothing is estimated, a file that ends earlier than another by more is replaced
SHIP_ERA = Selection(years=(1950, 9999))  # earlier tropical SST is mostly interpolated
# What an outlook needs, each with the series that can give it, best first.
_NEEDS = (
    ("rnino34", "roni"), ("nino34", "oni"), ("nino12",), ("nino3",), ("nino4",), ("dmi",),
    ("wwv", "t300", "heat_content"), ("u850_w", "u850_c", "u850_e"),
)  # fmt: skip


class Fetched(NamedTuple):
    """A source's cached file, and the indices and maps that come from it."""

    vintage: cache.Vintage
    arrays: Arrays


def read_live(*, mirror: str | Path | None = None, before: int | None = None) -> xr.Dataset:
    """The live indices and maps, for a job that estimates no late month. Lateness is judged at ``before``."""
    notes: list[str] = []
    fetched = fetch_defaults(mirror, before, notes, with_standby=False)
    # The official files are computed from the field, so one that ends before it is simply late.
    allowances = [0 if vintage.source.is_field else MAX_MONTHS_BEHIND for vintage, _ in fetched]
    return sources.on_one_axis(_first_up_to_date(fetched, allowances, before, notes), notes)


def fetch_defaults(
    mirror: str | Path | None, before: int | None, notes: list[str], *, with_standby: bool = True
) -> list[Fetched]:
    """Download and read the default sources. The notes name those that fail, except for standby ones."""

    def attempt(name: str) -> cache.Vintage | UnavailableError:
        try:
            return cache.fetch(name, mirror=mirror)
        except UnavailableError as error:
            return error

    names = [name for name, each in CATALOGUE.items() if each.default and (with_standby or not each.standby)]
    with ThreadPoolExecutor(len(names)) as pool:
        results = dict(zip(names, pool.map(attempt, names), strict=True))
    notes += [
        str(result)
        for name, result in results.items()
        if isinstance(result, UnavailableError) and not CATALOGUE[name].standby
    ]
    vintages = [result for result in results.values() if isinstance(result, cache.Vintage)]
    fetched = [Fetched(vintage, _indices(vintage, notes, before)) for vintage in vintages]
    if not any({"rnino34", "nino34", "roni", "oni"} & set(arrays) for _, arrays in fetched):
        raise UnavailableError(
            f"No El Niño index is at hand. {notes[0]} Check the network, give your own files with --data, "
            "or try --data sample."
        )
    return fetched


def for_outlook(fetched: list[Fetched], before: int | None, notes: list[str]) -> Arrays:
    """The series for a monthly outlook, which estimates the months that a late one lacks.

    A standby source gives a series only where the usual ones are absent or have long stopped.
    """
    usual = [each for each in fetched if not each.vintage.source.standby]
    standby = [each.arrays for each in fetched if each.vintage.source.standby]
    arrays = _first_up_to_date(usual, [STALE_AFTER] * len(usual), before, notes)
    newest = max(_end(array, before) for _, part in fetched for array in part.values())

    def current(names: tuple[str, ...], parts: list[Arrays]) -> list[tuple[str, xr.DataArray]]:
        held = [(name, part[name]) for name in names for part in parts if name in part]
        return [(name, array) for name, array in held if _end(array, before) >= newest - STALE_AFTER]

    for names in _NEEDS:
        if not current(names, [arrays]) and (offers := current(names, standby)):
            name, array = offers[0]
            if name == "roni":  # RONI is forecast from the monthly index wherever there is one
                arrays.pop("rnino34", None)
            arrays[name] = array
            notes.append(
                f"{indices.title_of(name)} is taken from {array.attrs['source']}, because no usual source "
                "is up to date."
            )
    return arrays


def _first_up_to_date(
    fetched: list[Fetched], allowances: list[int], before: int | None, notes: list[str]
) -> Arrays:
    """Each series from the first source that no other is ahead of by more than that other's allowance."""
    ends = [{name: _end(array, before) for name, array in arrays.items()} for _, arrays in fetched]
    chosen: Arrays = {}
    for (vintage, arrays), own_ends in zip(fetched, ends, strict=True):
        for name, array in arrays.items():
            expected = max(end.get(name, 0) - months for end, months in zip(ends, allowances, strict=True))
            if own_ends[name] >= expected or vintage.source.is_field:
                chosen.setdefault(name, array)
            else:
                source, last = array.attrs["source"], timeline.in_words(own_ends[name] - 1)
                notes.append(f"{name} in {source} stops in {last}; a later source is used.")
    return chosen


def _indices(vintage: cache.Vintage, notes: list[str], before: int | None) -> Arrays:
    try:
        arrays = sources.from_vintages([vintage], notes, SHIP_ERA if vintage.source.is_field else EVERYTHING)
        return with_field_indices(arrays, notes, before, with_maps=True)
    except InputError as error:
        notes.append(f"{vintage.source.name} is not used: {error}")
        return {}


def _end(array: xr.DataArray, before: int | None) -> int:
    end = Inputs({"series": array}).end
    return end if before is None else min(end, before)
