"""Reads one source on disk, whatever its name, by what it holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import xarray as xr

from tradewind.data import cpt, fields, labelled, store
from tradewind.data.fields import Selection
from tradewind.data.simulated import is_simulation
from tradewind.data.table_file import MAX_TABLE_BYTES, named_series, read_table, table_bytes
from tradewind.errors import InputError

MAX_CPT_BYTES = 500 * 2**20
EVERYTHING = Selection()
Arrays = dict[str, xr.DataArray]


def read_file(path: Path, name: str = "", shown_as: str = "", selection: Selection = EVERYTHING) -> Arrays:
    """The series and fields of a file or Zarr store. ``name`` names the series of a file that does not."""
    shown_as = shown_as or str(path)
    with blamed_on(shown_as):
        arrays = _arrays(path, Path(shown_as).name, name, selection)
        described = {"source": Path(shown_as).name, "sha256": store.source_checksum(path)}
    return {key: array.assign_attrs(described) for key, array in arrays.items()}


@contextmanager
def blamed_on(shown_as: str) -> Iterator[None]:
    """Errors inside name that file."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{shown_as}: {error}") from error
    except OSError as error:
        raise InputError(
            f"{shown_as}: {error.strerror or error}. Give the path of a readable file."
        ) from error


def join_files(files: Sequence[Arrays], shown_as: str) -> Arrays:
    """Fields that come as one file for each month or year."""
    parts = defaultdict(list)
    for arrays in files:
        for name, array in arrays.items():
            if not is_field(array):
                raise InputError(
                    f"{shown_as}: only fields are joined across files. Name each table by itself."
                )
            parts[name].append(array)
    try:
        checksums = {
            name: store.joint_checksum(part.attrs["sha256"] for part in own) for name, own in parts.items()
        }
        return {
            name: fields.joined(own).assign_attrs(source=Path(shown_as).name, sha256=checksums[name])
            for name, own in parts.items()
        }
    except InputError as error:
        raise InputError(f"{shown_as}: {error}") from error


def is_field(array: xr.DataArray) -> bool:
    return "lat" in array.coords and array["lat"].ndim > 0


def is_zarr(path: Path) -> bool:
    return any((path / marker).is_file() for marker in ("zarr.json", ".zgroup"))


def is_netcdf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")


def split_dataset(dataset: xr.Dataset, file_name: str, name: str, selection: Selection) -> Arrays:
    """Its fields, and its series under their known names. A model's output is marked ``simulated``."""
    if is_simulation(dataset):
        dataset = dataset.assign({key: array.assign_attrs(simulated=1) for key, array in dataset.items()})
    gridded = fields.gridded_names(dataset)
    arrays = fields.fields_of(dataset, selection)
    if name and len(arrays) == 1:
        return {name: arrays.popitem()[1].rename(name)}
    rest = dataset.drop_vars(gridded)
    # Some providers repeat the date as a variable beside their fields, or give bounds that nothing points to.
    rest = rest.drop_vars(
        [
            key
            for key, array in rest.data_vars.items()
            if "YYYY" in str(array.attrs.get("units")) or str(key).endswith(("_bnds", "_bounds"))
        ]
    )
    columns = labelled.columns_of(rest) if labelled.time_axis(dataset) in rest.dims else []
    return (named_series(columns, file_name, name, selection) if columns or not gridded else {}) | arrays


def _arrays(path: Path, file_name: str, name: str, selection: Selection) -> Arrays:
    if is_zarr(path) or is_netcdf(path):
        return split_dataset(labelled.open_lazily(path), file_name, name, selection)
    with path.open("rb") as file:
        is_cpt = file.read(200).lstrip(b"\xef\xbb\xbf \r\n").startswith(b"xmlns:cpt")
    content = table_bytes(path, MAX_CPT_BYTES if is_cpt else MAX_TABLE_BYTES)
    if is_cpt:
        return split_dataset(
            cpt.parse(content.decode("utf-8-sig", errors="replace")), file_name, name, selection
        )
    return read_table(content, file_name, name, selection)
