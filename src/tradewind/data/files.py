"""Reads one file or Zarr store. Its content decides how, not its name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from tradewind.data.gridded import containers, cpt, fields, labelled, leads, time_axis
from tradewind.data.gridded.simulated import is_simulation
from tradewind.data.gridded.time_axis import DatedDataset
from tradewind.data.selection import Selection
from tradewind.data.tabular.encoding import decode
from tradewind.data.tabular.table_file import named_series, read_table, table_bytes
from tradewind.errors import InputError
from tradewind.runtime.checksums import joint_checksum, source_checksum

_ONLY_FIELDS = "only fields are joined across files. Name each table by itself."
EVERYTHING = Selection()
Arrays = dict[str, xr.DataArray]


def read_file(path: Path, name: str = "", shown_as: str = "", selection: Selection = EVERYTHING) -> Arrays:
    """The series and fields of a file or Zarr store. ``name`` names the series of a file that does not."""
    shown_as = shown_as or str(path)
    with blamed_on(shown_as):
        arrays = _arrays(path, shown_as, name, selection)
        origin = {"source": Path(shown_as).name, "sha256": source_checksum(path)}
    return {key: array.assign_attrs(origin) for key, array in arrays.items()}


@contextmanager
def blamed_on(shown_as: str) -> Iterator[None]:
    """A context that puts a file's name before the message of any input error."""
    try:
        yield
    except containers.DamagedError:
        raise
    except InputError as error:
        raise type(error)(f"{shown_as}: {error}") from error
    except OSError as error:
        raise InputError(
            f"{shown_as}: {error.strerror or error}. Give the path of a readable file."
        ) from error


def join_files(files: Sequence[Arrays], shown_as: str) -> Arrays:
    """Join fields that come as one file for each month or year."""
    with blamed_on(shown_as):
        if not all(is_field(array) for arrays in files for array in arrays.values()):
            raise InputError(_ONLY_FIELDS)
        return {
            name: fields.joined(pieces).assign_attrs(
                source=Path(shown_as).name, sha256=joint_checksum(part.attrs["sha256"] for part in pieces)
            )
            for name, pieces in _by_name(files).items()
        }


def _by_name(files: Sequence[Arrays]) -> dict[str, list[xr.DataArray]]:
    parts = defaultdict(list)
    for arrays in files:
        for name, array in arrays.items():
            parts[name].append(array)
    return parts


def _joined(parts: list[xr.DataArray]) -> xr.DataArray:
    if parts[1:] and not all(map(is_field, parts)):
        raise InputError(_ONLY_FIELDS)
    return fields.joined(parts)


def is_field(array: xr.DataArray) -> bool:
    """Whether the values are on a grid, or at stations with coordinates."""
    return "lat" in array.coords and array["lat"].ndim > 0


def split_dataset(dataset: xr.Dataset, file_name: str, name: str, selection: Selection) -> Arrays:
    """A dataset's fields, and its series under their standard names.

    A model's output gets the attribute ``simulated``, and any doubt about the dates is put in ``notes``.
    """
    attrs: dict[str, Any] = {"simulated": 1} if is_simulation(dataset) else {}
    dated = time_axis.with_dates(leads.by_target(labelled.with_stations(dataset)))
    if dated.notes:
        attrs["notes"] = "\n".join(f"{file_name or 'The data in memory'}: {note}" for note in dated.notes)
    arrays = _fields_and_series(dated, file_name, name, selection)
    return {key: leads.with_lead(array).assign_attrs(attrs) for key, array in arrays.items()}


def _fields_and_series(dated: DatedDataset, file_name: str, name: str, selection: Selection) -> Arrays:
    gridded = fields.gridded_names(dated.dataset, dated.axis)
    if name and len(wanted := [key for key in gridded if selection.wants(key)]) == 1:
        # The name comes first, since it may be all that says that this is SST.
        alone = dated.dataset.drop_vars(set(gridded) - set(wanted)).rename({wanted[0]: name})
        return fields.fields_of(dated._replace(dataset=alone), replace(selection, variables=None))
    arrays = fields.fields_of(dated, selection)
    # Some providers repeat the date as a variable beside their fields, or give bounds that nothing points to.
    unwanted = [
        key
        for key, array in dated.dataset.data_vars.items()
        if "YYYY" in str(array.attrs.get("units")) or str(key).endswith(("_bnds", "_bounds"))
    ]
    rest = dated.dataset.drop_vars({*gridded, *unwanted})
    columns = labelled.columns_of(dated._replace(dataset=rest))
    series = named_series(columns, file_name, name, selection) if columns or not gridded else {}
    return {key: labelled.with_labels(array, dated) for key, array in series.items()} | arrays


def _arrays(path: Path, shown_as: str, name: str, selection: Selection) -> Arrays:
    file_name = Path(shown_as).name
    if not (datasets := labelled_datasets(path, shown_as)):
        return read_table(table_bytes(path), file_name, name, selection)
    parts = [split_dataset(dataset, file_name, name, selection) for dataset in datasets]
    return {key: _joined(pieces) for key, pieces in _by_name(parts).items()}


def labelled_datasets(path: Path, shown_as: str) -> list[xr.Dataset]:
    """The datasets in a netCDF, Zarr, GRIB or CPT file. A table has none."""
    if containers.is_zarr(path) or containers.is_gridded_file(path):
        return containers.open_datasets(path, shown_as)
    with path.open("rb") as file:
        # Without its zero bytes, the opening reads the same in any encoding.
        opening = file.read(200).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n")
    return [cpt.parse(decode(table_bytes(path, cpt.MAX_BYTES)))] if opening.startswith(b"xmlns:cpt") else []
