"""Opens each kind of source, and merges what they hold into one dataset."""

import itertools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.data.files import EVERYTHING, Arrays, blamed_on, is_field, join_files, read_file, split_dataset
from tradewind.data.gridded import labelled
from tradewind.data.gridded.containers import gridded_files, is_zarr
from tradewind.data.remote import cache, chirps, nmme_fields
from tradewind.data.remote.catalogue import CATALOGUE, source_named
from tradewind.data.selection import Selection
from tradewind.errors import InputError
from tradewind.indices import KNOWN
from tradewind.prepare.climatology import months_along
from tradewind.prepare.series import Years, anomalies, parse_years
from tradewind.runtime.checksums import checksum

Origin: TypeAlias = str | os.PathLike[str] | xr.Dataset | xr.DataArray | pd.DataFrame | pd.Series

SAMPLE_CREDIT = "ECMWF ORAS5; indices by Zhao et al. (2024), from pythoncro, CC BY 4.0"
SAMPLE_CAVEAT = (
    "The sample's makers removed each index's mean and quadratic trend over all of 1979–2024. "
    "Its anomalies therefore use later data, and skill on it may be higher than in real time."
)
FIRST_MEMBER_NOTE = "The data hold several members, and the first is used."
MAX_LOADED_BYTES = 500 * 2**20


def read(
    *sources: Origin | Sequence[Origin],
    mirror: str | Path | None = None,
    base: str | None = None,
    box: Sequence[float] | str | None = None,
    years: Years | None = None,
    variables: str | Sequence[str] | None = None,
) -> xr.Dataset:
    """Read climate indices and gridded fields into one monthly dataset.

    Parameters
    ----------
    *sources
        Each is a path, a folder or pattern of netCDF files, ``"sample"``, a name in the catalogue,
        ``"name@YYYY-MM-DD"`` for the copy that was cached by that date, ``"name=path"`` to name a file's only
        series, or an xarray or pandas object. Where two give the same name, the first is used.
    mirror
        A server or a folder to fetch catalogue sources from, in place of their providers.
    base
        A base period, such as ``"1991-2020"``, from which to take anomalies of fields and of indices that are
        given as totals. Without it, such an index is named apart, as in ``nino34_total``.
    box
        The part of each field to keep: south, north, west and east, in degrees.
    years
        The years to keep, as ``"1980-2020"`` or ``(1980, 2020)``.
    variables
        The names of the series and fields to keep.

    Returns
    -------
    xarray.Dataset
        ``time`` is the first of the month, or of the centre month of a seasonal value, and missing values are
        NaN. A known index has its standard name, such as ``nino34``. Fields have ``lat`` and ``lon``, with
        temperatures in °C. ``attrs["notes"]`` has a line for each choice that was made in reading.

    Raises
    ------
    InputError
        If a source cannot be read, or two fields are on different grids.
    UnavailableError
        If a catalogue source can neither be downloaded nor found in the cache.

    Notes
    -----
    ``box``, ``years`` and ``variables`` are applied before anything is loaded. Fields that still hold more
    than 500 MB stay on disk, as Dask arrays.

    Examples
    --------
    >>> import tradewind as tw
    >>> data = tw.read("sample", years="1997-1998", variables=["nino34", "wwv"])
    >>> dict(data.sizes), data.nino34.units
    ({'time': 24}, 'K')
    """
    notes: list[str] = []
    selection = Selection(box, years, [variables] if isinstance(variables, str) else variables)
    arrays = first_wins((open_source(source, mirror, notes, selection) for source in flat(sources)), notes)
    # On a shared axis, a short field grows to the length of a long series.
    steps = len(_joint_time(arrays))
    sizes = [a.nbytes * steps / a.sizes["time"] if "time" in a.dims else a.nbytes for a in arrays.values()]
    if sum(sizes) <= MAX_LOADED_BYTES:
        arrays = {name: array.compute() for name, array in arrays.items()}
    if base:
        arrays = with_anomalies(arrays, base)
        arrays |= {name: anomalies(array, base) for name, array in arrays.items() if is_field(array)}
    return on_one_axis(arrays, notes)


def open_fields(source: Origin) -> Arrays:
    """The fields of one source, unloaded."""
    return {name: array for name, array in open_source(source, None, []).items() if is_field(array)}


def flat(sources: Iterable[Any]) -> list[Origin]:
    """One list of sources from sources and lists of them."""
    items = [
        item for source in sources for item in (source if isinstance(source, list | tuple) else [source])
    ]
    if not items:
        raise InputError("No data were named. Give a file, a catalogue name or 'sample'.")
    return items


def label_of(source: Origin) -> str:
    """What messages call a source."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "The data in memory"


def open_source(
    source: Origin, mirror: str | Path | None, notes: list[str], selection: Selection = EVERYTHING
) -> Arrays:
    """The series of one source, and its fields unloaded. Remarks on reading it are added to ``notes``."""
    if isinstance(source, str | os.PathLike):
        arrays = _from_name(os.fspath(source), mirror, notes, selection)
    else:
        arrays = _from_memory(labelled.as_dataset(source), selection)
    arrays, label = _without_notes(arrays, notes), label_of(source)
    if absent := [name for name in selection.variables or () if name.lower() not in map(str.lower, arrays)]:
        notes.append(f"{label} holds no {', '.join(absent)}.")
    wanted = {name: array for name, array in arrays.items() if selection.wants(name)}
    for name, array in wanted.items():
        if not is_field(array):
            axis = "time" if "time" in array.dims else "year"
            wanted[name] = array = array.isel({axis: selection.rows(months_along(array, axis))})
        if not (array.size if is_field(array) else array.count()):
            remedy = " in the years asked for. Choose years in its record." if selection.years else ""
            raise InputError(f"{label}: {name} has no complete month{remedy or '. Give whole months.'}")
    return wanted


def _without_notes(arrays: Arrays, notes: list[str]) -> Arrays:
    """Move the readers' remarks from the arrays' attributes to ``notes``."""
    for array in arrays.values():
        notes += [note for note in array.attrs.pop("notes", "").splitlines() if note not in notes]
    return arrays


def _from_name(text: str, mirror: str | Path | None, notes: list[str], selection: Selection) -> Arrays:
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (which fails on an unknown ~name)
    if path.is_file() or is_zarr(path):
        return read_file(path, selection=selection)
    if text.lower() == "sample":
        arrays = read_file(Path(__file__).with_name("sample.csv"), shown_as="sample")
        described = {"credit": SAMPLE_CREDIT, "caveat": SAMPLE_CAVEAT, "base_period": "1979–2024, detrended"}
        return {name: array.assign_attrs(described) for name, array in arrays.items()}
    name, _, date = text.lower().partition("@")
    if name in CATALOGUE and CATALOGUE[name].is_forecast and selection.box is not None:
        issue = timeline.parse_month(date) if date else None
        return nmme_fields.read(CATALOGUE[name], issue, mirror, selection, notes)
    if name in CATALOGUE and CATALOGUE[name].needs_box and selection.box is not None and not date:
        return chirps.read(CATALOGUE[name], mirror, selection, notes)
    if name in CATALOGUE and (not date or CATALOGUE[name].is_forecast):
        return from_vintages(cache.fetch_files(name, mirror, selection), notes, selection)
    if dated := re.fullmatch(r"([\w-]+)@(\d{4}-\d\d-\d\d)", text):
        if source_named(dated[1]).first_year:
            raise InputError(
                f"{dated[1]} comes as a file for each year, so it has no vintages. Leave out the date."
            )
        known = [v for v in cache.vintages(dated[1], mirror=mirror) if f"{v.first_seen:%Y-%m-%d}" <= dated[2]]
        if not known:
            raise InputError(f"No copy of {dated[1]} was cached by {dated[2]}. See `tradewind data list`.")
        return known[-1].read(selection)
    if named := re.fullmatch(r"([\w.+ -]+)=(.+)", text):
        return read_file(Path(named[2]).expanduser(), named[1], selection=selection)
    if paths := gridded_files(path):
        return join_files([read_file(match, selection=selection) for match in paths], text)
    cause = "is a folder with no netCDF files" if path.is_dir() else "does not exist"
    raise InputError(f"{text} {cause}. Give a file, 'sample', or a name from `tradewind data list`.")


def _from_memory(dataset: xr.Dataset, selection: Selection) -> Arrays:
    with blamed_on(label_of(dataset)):
        arrays = split_dataset(dataset, "", "", selection)
    for name, array in arrays.items():
        if not is_field(array):
            array.attrs.update(source="memory", sha256=checksum(array))
        elif "sha256" not in array.attrs:
            # A checksum of a field that is still on disk would read all of it.
            given = dataset[name]
            array.attrs.update(source="memory", sha256="" if given.chunks else checksum(given))
    return arrays


def from_vintages(
    vintages: list[cache.Vintage], notes: list[str], selection: Selection = EVERYTHING
) -> Arrays:
    """Read a catalogue source from its cached files, and note if they could not be refreshed."""
    files, newest = [vintage.read(selection) for vintage in vintages], vintages[-1]
    arrays = files[0] if len(files) == 1 else join_files(files, newest.source.name.partition("/")[0])
    arrays = _without_notes(arrays, notes)
    if not newest.problem:
        return arrays
    notes.append(f"{newest.source.name} comes from the cache, {newest.age}, because {newest.problem}.")
    return {name: array.assign_attrs(cache_age=newest.age) for name, array in arrays.items()}


def first_wins(parts: Iterable[Arrays], notes: list[str]) -> Arrays:
    """Merge the arrays of several sources. Of two with one name, the first is used, and a note says so."""
    merged: Arrays = {}
    for arrays in parts:
        for name, array in arrays.items():
            if merged.setdefault(name, array) is not array:
                used, unused = (found.attrs.get("source", "memory") for found in (merged[name], array))
                notes.append(f"{name} is taken from {used}; the one in {unused} is not used.")
    return merged


def with_anomalies(arrays: Arrays, base: str) -> Arrays:
    """Replace the totals of known indices by their anomalies from the ``base`` period."""
    converted, last = dict(arrays), parse_years(base)[1]
    for name, totals in arrays.items():
        index = KNOWN.get(name.removesuffix("_total")) if name.endswith("_total") else None
        if index and index.name not in arrays:
            attrs = {"long_name": index.title, "base_end": last, "units": index.units or totals.units}
            converted[index.name] = anomalies(converted.pop(name).rename(name), base).assign_attrs(attrs)
    return converted


def _joint_time(arrays: Arrays) -> np.ndarray:
    """Series get every month of their joint span. Fields alone keep their own months."""
    dated = [array for array in arrays.values() if "time" in array.dims]
    spans = [
        (array if is_field(array) else array.dropna("time", how="all"))["time"].values for array in dated
    ]
    months = np.unique(timeline.months_of(np.concatenate(spans))) if dated else np.empty(0, int)
    return timeline.first_days(months if all(map(is_field, dated)) else np.arange(months[0], months[-1] + 1))


def on_one_axis(arrays: Arrays, notes: list[str]) -> xr.Dataset:
    """One dataset with a common time axis, and the notes as an attribute."""
    if not arrays:
        raise InputError(f"Nothing is left to read. {' '.join(notes)} See `tradewind data show`.")
    time = _joint_time(arrays)
    arrays = arrays | {name: a.reindex(time=time) for name, a in arrays.items() if "time" in a.dims}
    starts = [array["start"].variable for array in arrays.values() if "start" in array.coords]
    if not all(start.equals(starts[0]) for start in starts):
        # A dataset can have only one such coordinate. Each forecast still has its lead.
        arrays = {name: array.drop_vars("start", errors="ignore") for name, array in arrays.items()}
    fields = [name for name in arrays if is_field(arrays[name])]
    for first, other in itertools.pairwise(fields):
        if not all(arrays[first][x].variable.equals(arrays[other][x].variable) for x in ("lat", "lon")):
            raise InputError(
                f"{first} and {other} are on different grids. "
                "Read them apart; tradewind.prepare.regrid joins them."
            )
    return xr.Dataset(arrays, attrs={"notes": "\n".join(notes)})
