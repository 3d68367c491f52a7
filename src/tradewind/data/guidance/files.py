"""Reads guidance from a file, a folder or data in memory."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import xarray as xr

from tradewind import indices, timeline
from tradewind.data.archives import Entry, read_archive
from tradewind.data.archives.axes import NotForecastsError, with_standard_axes
from tradewind.data.archives.entries import REAL_TIME
from tradewind.data.archives.netcdf import cleaned_index, index_of, indices_in
from tradewind.data.destinations import is_in_result
from tradewind.data.files import blamed_on, labelled_datasets
from tradewind.data.gridded.containers import is_gridded_file, is_zarr
from tradewind.data.guidance import names
from tradewind.data.guidance.forecasts import NAMED, Forecasts, ensemble_means
from tradewind.errors import InputError
from tradewind.runtime.checksums import checksum, source_checksum
from tradewind.runtime.progress import reported

FROM_SST = ("nino34", "rnino34", "dmi")
DEFAULT_INDEX = "nino34"
_NAMED = re.compile(r"([\w.+ -]+)=(.+)")
_TABLE = re.compile(r"(?!readme|licen[cs]e|~\$).*\.(csv|tsv|txt|dat|json|xls[xmb]?|ods)", re.IGNORECASE)


@dataclass(frozen=True)
class Given:
    """What ``NAME=FILE`` says of a file: its ``model``, its ``index``, or that it ``is_sst``."""

    model: str = ""
    index: str = ""
    is_sst: bool = False


def from_path(text: str, notes: list[str], given: Given = Given()) -> list[Forecasts]:
    """Read a file, a folder or a pattern, perhaps after ``NAME=``."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (which fails on an unknown ~name)
    if path.is_file() or is_zarr(path):
        return _from_file(path, given, notes)
    if not path.exists() and (named := _NAMED.fullmatch(text)):
        return from_path(named[2], notes, _with_name(given, named[1].strip()))
    paths = _files_in(path)
    if not paths:
        cause = "is a folder with no forecasts" if path.is_dir() else "does not exist"
        raise InputError(f"{text} {cause}. Give a file or a folder of forecasts, nmme, c3s or none.")
    found, others = [], []
    for each in reported(paths, "Reading guidance"):
        try:
            found += _from_file(each, given, notes)
        except NotForecastsError as error:
            others.append((each.name, error))
    if not found:
        raise others[-1][1]
    if others:
        more = f" and {len(others) - 1} more" if others[1:] else ""
        notes.append(f"{text}: files with no forecasts of SST are left out ({others[-1][0]}{more}).")
    return found


def from_memory(data: xr.Dataset | xr.DataArray, notes: list[str]) -> list[Forecasts]:
    """Read an xarray object as the file that would hold it."""
    if isinstance(data, xr.DataArray):
        data = data.to_dataset(name=data.name or "forecast").assign_attrs(data.attrs)
    opened_from = data.encoding.get("source") or next(iter(data.values()), data).encoding.get("source", "")
    with blamed_on("The guidance in memory"):
        found = from_dataset(data, Path(opened_from), Given(), notes)
    return [replace(each, source="memory", sha256=checksum(xr.DataArray(each.means))) for each in found]


def from_dataset(dataset: xr.Dataset, path: Path, given: Given, notes: list[str]) -> list[Forecasts]:
    """Read forecasts in any of the centres' layouts. ``path`` only helps to say what they are."""
    dataset = with_standard_axes(_without_results_axes(dataset))
    index = given.index or _index_mentioned(path.stem) or _index_mentioned(str(dataset.attrs.get("title")))
    from_sst = [given.index] if given.index else FROM_SST
    by_index = indices_in(dataset, from_sst, index or DEFAULT_INDEX, "sst" if given.is_sst else path.stem)
    is_field = dataset.sizes.get("lat", 1) * dataset.sizes.get("lon", 1) > 1
    if not (index or is_field or any(map(index_of, dataset.values()))):
        notes.append(_assumed_index(path))
    layout = f"{'SST' if is_field else 'index'} by {dataset.attrs['layout']}"
    default_name = _name_in(dataset, path)
    found = []
    for name, values in by_index.items():
        window = indices.window_of(name, dataset.attrs["window"])
        inits, leads = timeline.months_of(values["init"].values), values["lead"].values
        for label, members in zip(values["model"].values, values.values, strict=True):
            means, corrupt = ensemble_means(members, name)
            if corrupt:
                notes.append(_corrupt_note(path, corrupt, name))
            table = pd.DataFrame(means, inits, leads)
            found.append(Forecasts(str(label), indices.monthly_name(name), window, table, layout))
    credit = str(dataset.attrs.get("source") or dataset.attrs.get("institution") or "")
    return [replace(each, credit=credit) for each in _named(found, default_name, given)]


def _files_in(path: Path) -> list[Path]:
    """The files of data in a folder and its subfolders, or that match a pattern.

    They are in falling order, because of two files with one start, the later name is the newer run.
    """
    pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
    matches = filter(Path.is_file, map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    data_files = (each for each in matches if _TABLE.fullmatch(each.name) or is_gridded_file(each))
    # An earlier result that was written into the folder must not guide the next.
    return sorted((each for each in data_files if not is_in_result(each)), reverse=True)


def _with_name(given: Given, name: str) -> Given:
    if name.lower() == "sst":
        return replace(given, is_sst=True)
    if index := indices.index_named(name):
        return replace(given, index=indices.monthly_name(index.name))
    return replace(given, model=names.known_name(name, whole=True) or name)


def from_labelled_file(path: Path, shown_as: str, given: Given, notes: list[str]) -> list[Forecasts]:
    """Read a netCDF, Zarr, GRIB or CPT file. Any other kind gives nothing."""
    found, failure = [], None
    with blamed_on(shown_as), ExitStack() as stack:
        # A GRIB file or a zip file may hold other variables too.
        for dataset in [stack.enter_context(each) for each in labelled_datasets(path, shown_as)]:
            try:
                found += from_dataset(dataset, path, given, notes)
            except NotForecastsError as error:
                failure = error
        if failure and not found:
            raise failure
    return found


def _from_file(path: Path, given: Given, notes: list[str]) -> list[Forecasts]:
    found = from_labelled_file(path, str(path), given, notes) or _from_archive(path, given, notes)
    sha256 = source_checksum(path)
    return [replace(each, source=path.name, sha256=sha256) for each in found]


def _from_archive(path: Path, given: Given, notes: list[str]) -> list[Forecasts]:
    """Read a table, a workbook, or one of the centres' text files."""
    archive = read_archive(path)
    with blamed_on(str(path)):
        entries = [entry for entry in archive.entries if "forecast" in entry.values]
        if not entries:
            raise NotForecastsError(
                "it holds probabilities alone, and guidance needs forecasts of the index itself. "
                "Give those, or rank these odds with tradewind verify."
            )
        if left_out := [entry for entry in entries if not entry.is_dynamical]:
            notes.append(f"{path.name}: only its dynamical models are used, and not their means.")
        if len(left_out) == len(entries):
            raise NotForecastsError("it holds no dynamical model. Give a plume that has one.")
        if not (given.index or all(entry.index for entry in entries)):
            notes.append(_assumed_index(path))
        found = [_from_entry(entry, path, given, notes) for entry in entries if entry.is_dynamical]
        notes += [f"{path.name}: {note}" for note in archive.notes]
        return _named(found, _name_of_file(path), given)


def _from_entry(entry: Entry, path: Path, given: Given, notes: list[str]) -> Forecasts:
    index = indices.monthly_name(entry.index) or given.index or DEFAULT_INDEX
    values = entry.values.get("members", entry.values["forecast"].expand_dims("member"))
    members = cleaned_index(values.transpose("init", "lead", "member"), index)
    means, corrupt = ensemble_means(members.values, index)
    if corrupt:
        notes.append(_corrupt_note(path, corrupt, index))
    table = pd.DataFrame(means, members["init"].values, members["lead"].values)
    label, is_real_time = "" if entry.name == path.stem else entry.name, entry.issued == REAL_TIME
    layout = "archive" if is_real_time else "table"
    return Forecasts(
        label, index, entry.window, table, layout, credit=entry.credit, is_real_time=is_real_time
    )


def _named(found: Sequence[Forecasts], default_name: str, given: Given) -> list[Forecasts]:
    """One file's forecasts under their usual names, without empty rows, and as far as ``given`` chooses."""
    found = [replace(each, means=each.means.loc[:, 0:].dropna(how="all")) for each in found]
    if not (found := [each for each in found if each.means.size]):
        raise InputError("all its forecasts are missing, or are too large to be SST in °C or K. Check them.")
    if given.index:
        held = ", ".join(dict.fromkeys(each.index for each in found))
        if not (found := [each for each in found if each.index == given.index]):
            raise NotForecastsError(
                f"it has no forecasts of {given.index}, only of {held}. Leave out the name."
            )
    usual = {each.model: names.known_name(each.model) or each.model or default_name for each in found}
    if given.model and len(usual) == 1:
        return [replace(each, model=given.model, layout=NAMED) for each in found]
    if given.model:
        wanted = given.model.lower()
        found = [each for each in found if wanted in (each.model.lower(), usual[each.model].lower())]
    if not found:
        raise InputError(
            f"it holds several models ({', '.join(usual)}), and {given.model} is none of them. "
            "Name one of those, or leave out the name."
        )
    return [replace(each, model=usual[each.model]) for each in found]


def _without_results_axes(dataset: xr.Dataset) -> xr.Dataset:
    """Tradewind's own results keep their indices along ``target``. Their first model is the one issued."""
    if not ("tradewind_version" in dataset.attrs and {"forecast", "target"} <= set(dataset.variables)):
        return dataset
    means = dataset["forecast"].isel(model=0, missing_dims="ignore").drop_attrs(deep=False)
    means = means if "target" in means.dims else means.expand_dims("target")
    return means.to_dataset("target").assign_attrs(window=dataset.attrs["window"])


def _name_in(dataset: xr.Dataset, path: Path) -> str:
    arrays = list(dataset.values())
    if centre := dataset.attrs.get("GRIB_centre"):
        system = next((a.attrs["GRIB_system"] for a in arrays if "GRIB_system" in a.attrs), "")
        return names.system_name(str(centre), system)
    titles = [str(dataset.attrs.get(key, "")) for key in ("title", "model")]
    # CPC's description begins with the model.
    if "fcst" in dataset and "ensemble" in (described := str(dataset["fcst"].attrs.get("long_name"))):
        titles.append(described.split()[0])
    return _name_of_file(path, titles)


def _name_of_file(path: Path, titles: Sequence[str] = ()) -> str:
    return names.name_from([*titles, path.stem]) or names.name_from([path.parent.name]) or "Unnamed model"


def _index_mentioned(text: str) -> str:
    index = indices.index_mentioned(re.sub(r"Mon(?![a-z])", " ", text))  # as in CPC's nino34Mon.nc
    return indices.monthly_name(index.name) if index else ""


def _assumed_index(path: Path) -> str:
    return (
        f"{path.name or 'The guidance in memory'} does not name its index, so it is taken as Niño 3.4. "
        "To name another, write it first, as in dmi=FILE."
    )


def _corrupt_note(path: Path, count: int, index: str) -> str:
    return (
        f"{path.name or 'The guidance in memory'}: members that lie far from all the others in "
        f"{indices.title_of(index)} are left out as corrupt ({count} in all)."
    )
