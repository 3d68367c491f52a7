"""Turns whatever users call their data into one record."""

import os
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.data import cache, labelled, store
from tradewind.data.catalogue import CATALOGUE
from tradewind.data.codes import without_codes
from tradewind.data.files import read_file
from tradewind.data.naming import name_columns
from tradewind.errors import InputError, UnavailableError
from tradewind.indices import KNOWN, LARGEST_SST_ANOMALY
from tradewind.inputs import Inputs

Origin: TypeAlias = str | os.PathLike[str] | xr.Dataset | xr.DataArray | pd.DataFrame | pd.Series
Data: TypeAlias = Origin | Sequence[Origin] | Inputs
Arrays = dict[str, xr.DataArray]

SAMPLE_CREDIT = "ECMWF ORAS5; indices by Zhao et al. (2024), from pythoncro, CC BY 4.0"
SAMPLE_CAVEAT = (
    "The sample's makers removed each index's mean and quadratic trend over all of 1979–2024. "
    "Its anomalies therefore use later data, and skill on it may be higher than in real time."
)
MONTHS_BEHIND = 3  # a live source that trails another of the same index by more gives way to it


def read(
    *sources: Origin | Sequence[Origin], mirror: str | Path | None = None, base: str | None = None
) -> xr.Dataset:
    """Read climate indices into one monthly dataset.

    Each source is a path, ``"sample"``, a catalogue name, ``"name@YYYY-MM-DD"`` for a cached vintage,
    ``"name=path"`` to name a file's only series, or an xarray or pandas object. ``time`` is the first of
    the month (the centre month of a seasonal index), and missing values are NaN.

    Where two sources give the same index the first wins, and ``attrs["notes"]`` says so. Totals are
    kept apart, as in ``nino34_total``, unless ``base="1991-2020"`` turns them into anomalies.
    """
    notes: list[str] = []
    arrays = _first_wins((_open(source, mirror, notes) for source in _flat(sources)), notes)
    return _on_one_axis(_with_anomalies(arrays, base) if base else arrays, notes)


def read_live(*, mirror: str | Path | None = None, before: int | None = None) -> xr.Dataset:
    """The catalogue's default sources. ``before`` is the month from which to judge how recent each is."""

    def attempt(name: str) -> cache.Vintage | UnavailableError:
        try:
            return cache.fetch(name, mirror=mirror)
        except UnavailableError as error:
            return error

    with ThreadPoolExecutor(len(CATALOGUE)) as pool:
        results = list(pool.map(attempt, [name for name, source in CATALOGUE.items() if source.default]))
    notes = [str(result) for result in results if isinstance(result, UnavailableError)]
    found = [_from_vintage(result, notes) for result in results if isinstance(result, cache.Vintage)]
    if not any({"rnino34", "nino34"} & set(arrays) for arrays in found):
        raise UnavailableError(
            f"No El Niño index is at hand. {notes[0]} Check the network, give your own files with --data, "
            "or try --data sample."
        )
    ends = [{name: _end(array, before) for name, array in arrays.items()} for arrays in found]
    for arrays, own in zip(found, ends, strict=True):
        for name in own:
            if own[name] < max(other.get(name, 0) for other in ends) - MONTHS_BEHIND:
                source = arrays.pop(name).attrs["source"]
                notes.append(
                    f"{name} in {source} stops in {timeline.in_words(own[name] - 1)}; a later source is used."
                )
    return _on_one_axis(_first_wins(found, []), notes)


def as_inputs(data: Data, *, mirror: str | Path | None = None) -> tuple[Inputs, list[str]]:
    """Data in any accepted form, with notes on how they were read.

    Fields in memory reach the models as they are. Of an ensemble, the first member is used.
    """
    if isinstance(data, Inputs):
        return data, []
    notes: list[str] = []
    parts = []
    for source in _flat([data]):
        if isinstance(source, xr.Dataset):
            notes += str(source.attrs.get("notes", "")).splitlines()
            ready = _ready(source)
            parts.append(ready)
            source = source.drop_vars(list(ready))
            if ready and not any("time" in array.dims for array in source.data_vars.values()):
                continue
        parts.append(_open(source, mirror, notes))
    arrays = _first_wins(parts, notes)
    if ensembles := {name: array.isel(member=0) for name, array in arrays.items() if "member" in array.dims}:
        notes.append("The data hold several members, and the first is used.")
    return Inputs(arrays | ensembles), notes


def _flat(sources: Iterable[Any]) -> list[Origin]:
    flat = [item for source in sources for item in (source if isinstance(source, list | tuple) else [source])]
    if not flat:
        raise InputError("No data were named. Give a file, a catalogue name or 'sample'.")
    return flat


def _open(source: Origin, mirror: str | Path | None, notes: list[str]) -> Arrays:
    if not isinstance(source, str | os.PathLike):
        return _from_memory(labelled.as_dataset(source))
    text = os.fspath(source)
    path = Path(text).expanduser()
    if path.is_file():
        return read_file(path)
    if text.lower() == "sample":
        arrays = read_file(Path(__file__).with_name("sample.csv"), shown_as="sample")
        described = {"credit": SAMPLE_CREDIT, "caveat": SAMPLE_CAVEAT, "base_period": "1979–2024, detrended"}
        return {name: array.assign_attrs(described) for name, array in arrays.items()}
    if text.lower() in CATALOGUE:
        return _from_vintage(cache.fetch(text, mirror=mirror), notes)
    if dated := re.fullmatch(r"([\w-]+)@(\d{4}-\d\d-\d\d)", text):
        known = [v for v in cache.vintages(dated[1], mirror=mirror) if f"{v.first_seen:%Y-%m-%d}" <= dated[2]]
        if not known:
            raise InputError(f"No copy of {dated[1]} was cached by {dated[2]}. See `tradewind data list`.")
        return known[-1].read()
    if named := re.fullmatch(r"([\w.+ -]+)=(.+)", text):
        return read_file(Path(named[2]).expanduser(), named[1])
    cause = "is a folder" if path.is_dir() else "does not exist"
    raise InputError(f"{text} {cause}. Give a file, 'sample', or a name from `tradewind data list`.")


def _ready(dataset: xr.Dataset) -> Arrays:
    """The series that need no reading: those that `read` gave, and fields."""
    if "time" not in dataset.dims or dataset["time"].dtype.kind not in "MO":
        return {}
    months = timeline.months_of(dataset["time"].values)
    is_monthly = len(np.unique(months)) == len(months)
    ready = {}
    for name, array in dataset.data_vars.items():
        if "time" in array.dims and set(array.dims) - {"time", "member"}:
            ready[str(name)] = array
        elif array.dims == ("time",) and "sha256" in array.attrs and is_monthly:
            # What was read may have been edited since.
            array = array.copy(data=without_codes(array.values))
            if not (name in KNOWN and KNOWN[str(name)].is_sst and array.min() > LARGEST_SST_ANOMALY):
                ready[str(name)] = array
    return ready


def _from_memory(dataset: xr.Dataset) -> Arrays:
    try:
        arrays = name_columns(labelled.columns_of(dataset), "")
    except InputError as error:
        raise InputError(f"The data in memory: {error}") from error
    for array in arrays.values():
        array.attrs.update(source="memory", sha256=store.checksum(array))
    return arrays


def _from_vintage(vintage: cache.Vintage, notes: list[str]) -> Arrays:
    if not vintage.problem:
        return vintage.read()
    notes.append(f"{vintage.source.name} comes from the cache, {vintage.age}, because {vintage.problem}.")
    return {name: array.assign_attrs(cache_age=vintage.age) for name, array in vintage.read().items()}


def _end(array: xr.DataArray, before: int | None) -> int:
    end = Inputs({"series": array}).end
    return end if before is None else min(end, before)


def _first_wins(parts: Iterable[Arrays], notes: list[str]) -> Arrays:
    merged: Arrays = {}
    for arrays in parts:
        for name, array in arrays.items():
            if merged.setdefault(name, array) is not array:
                used, unused = (found.attrs.get("source", "memory") for found in (merged[name], array))
                notes.append(f"{name} is taken from {used}; the one in {unused} is not used.")
    return merged


def _with_anomalies(arrays: Arrays, base: str) -> Arrays:
    years = re.fullmatch(r"(\d{4})[-–](\d{4})", base)
    if not years or years[1] >= years[2]:
        raise InputError(f"{base!r} is not a base period. Write it as 1991-2020.")
    converted = dict(arrays)
    for name, totals in arrays.items():
        index = KNOWN.get(name.removesuffix("_total")) if name.endswith("_total") else None
        if index and index.name not in arrays:
            by_month = totals.sel(time=slice(years[1], years[2])).dropna("time")
            if by_month.sizes["time"] < 0.8 * 12 * (int(years[2]) - int(years[1]) + 1):
                raise InputError(
                    f"{name} covers less than 80% of {base}. Choose a base period inside its record."
                )
            anomalies = totals.groupby("time.month") - by_month.groupby("time.month").mean()
            described = {
                "long_name": index.title,
                "base_period": f"{years[1]}–{years[2]}",
                "base_end": int(years[2]),
            }
            units = {"units": index.units or totals.attrs["units"]}
            converted[index.name] = anomalies.drop_vars("month").assign_attrs(
                totals.attrs | described | units
            )
            del converted[name]
    return converted


def _on_one_axis(arrays: Arrays, notes: list[str]) -> xr.Dataset:
    spans = [array.dropna("time", how="all")["time"].values[[0, -1]] for array in arrays.values()]
    months = timeline.months_of(np.concatenate(spans))
    time = timeline.first_days(np.arange(months.min(), months.max() + 1))
    aligned = {name: array.reindex(time=time) for name, array in arrays.items()}
    return xr.Dataset(aligned, attrs={"notes": "\n".join(notes)})
