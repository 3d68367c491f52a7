"""Gathers the catalogue's default sources, and takes each index from the best that is up to date."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import xarray as xr

from tradewind import timeline
from tradewind.data import sources
from tradewind.data.files import EVERYTHING, Arrays
from tradewind.data.history import with_field_indices
from tradewind.data.remote import cache
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.data.selection import Selection
from tradewind.errors import InputError, UnavailableError
from tradewind.inputs import Inputs

MAX_MONTHS_BEHIND = 3  # an index file that ends earlier than another by more is replaced by it
SHIP_ERA = Selection(years=(1950, 9999))  # earlier tropical SST is mostly interpolated


def read_live(*, mirror: str | Path | None = None, before: int | None = None) -> xr.Dataset:
    """The indices and maps of a live outlook. How recent each source is, is judged at month ``before``."""

    def attempt(name: str) -> cache.Vintage | UnavailableError:
        try:
            return cache.fetch(name, mirror=mirror)
        except UnavailableError as error:
            return error

    with ThreadPoolExecutor(len(CATALOGUE)) as pool:
        results = list(pool.map(attempt, [name for name, source in CATALOGUE.items() if source.default]))
    notes = [str(result) for result in results if isinstance(result, UnavailableError)]
    vintages = [result for result in results if isinstance(result, cache.Vintage)]
    by_source = [_indices(vintage, notes, before) for vintage in vintages]
    if not any({"rnino34", "nino34"} & set(arrays) for arrays in by_source):
        raise UnavailableError(
            f"No El Niño index is at hand. {notes[0]} Check the network, give your own files with --data, "
            "or try --data sample."
        )
    ends = [{name: _end(array, before) for name, array in arrays.items()} for arrays in by_source]
    # The official files are computed from the field, so one that ends before it is simply late.
    allowances = [0 if vintage.source.is_field else MAX_MONTHS_BEHIND for vintage in vintages]
    for arrays, own_ends, vintage in zip(by_source, ends, vintages, strict=True):
        for name in own_ends:
            expected = max(end.get(name, 0) - months for end, months in zip(ends, allowances, strict=True))
            if own_ends[name] < expected and not vintage.source.is_field:
                source, last = arrays.pop(name).attrs["source"], timeline.in_words(own_ends[name] - 1)
                notes.append(f"{name} in {source} stops in {last}; a later source is used.")
    return sources.on_one_axis(sources.first_wins(by_source, []), notes)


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
