"""Opens netCDF, Zarr and GRIB data lazily, and zip files of them."""

import shutil
import tempfile
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from tradewind.data.cf import as_given
from tradewind.errors import InputError

MAX_UNPACKED_BYTES = 2**30
_CLASSIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_NETCDF, _GRIB = (*_CLASSIC, b"\x89HDF"), b"GRIB"
_AS_STORED: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "cache": False}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


class DamagedError(InputError):
    """Values that cannot be read. The message names the file, since they may be read long after it opens."""


def is_zarr(path: Path) -> bool:
    return any((path / marker).is_file() for marker in ("zarr.json", ".zgroup"))


def is_netcdf(path: Path) -> bool:
    return _head(path.open("rb")).startswith(_NETCDF)


def is_gridded_file(path: Path) -> bool:
    """Whether it is netCDF or GRIB, perhaps zipped. A workbook is a zip file too, but of other things."""
    return is_netcdf(path) or _is_grib(_head(path.open("rb"))) or bool(_members(path))


def open_datasets(path: Path, shown_as: str) -> list[xr.Dataset]:
    """The datasets in a file or Zarr folder, with their times as they are stored."""
    if is_zarr(path) or is_netcdf(path):
        return [open_lazily(path, shown_as)]
    if members := _members(path):
        return _unzipped(path, members, shown_as)
    return [_guarded(dataset, shown_as) for dataset in _grib_datasets(path)]


def open_lazily(path: Path, shown_as: str = "") -> xr.Dataset:
    """A netCDF file or a Zarr folder, with its times as they are stored."""
    kind, options = (
        ("Zarr store", {"engine": "zarr", "consolidated": False})
        if path.is_dir()
        else ("netCDF file", {"engine": "netcdf4"})
    )
    try:
        dataset = xr.open_dataset(path, **_AS_STORED, **options)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"it is not a sound {kind} ({error}). Download or write it again.") from error
    if path.is_file() and _head(path.open("rb")).startswith(_CLASSIC):
        # The library reads the lost end of a classic file as zeros.
        needed = sum(v.size * np.dtype(v.encoding["dtype"]).itemsize for v in dataset.variables.values())
        if path.stat().st_size < needed:
            dataset.close()
            raise InputError("it is cut short. Download or write it again.")
    return _guarded(dataset, shown_as or str(path))


def _head(file: IO[bytes]) -> bytes:
    with file:
        return file.read(8)


def _is_grib(head: bytes) -> bool:
    return head.startswith(_GRIB) and head[7:8] in (b"\x01", b"\x02")  # the edition


def _members(path: Path) -> list[zipfile.ZipInfo]:
    if not _head(path.open("rb")).startswith(b"PK\x03\x04"):
        return []
    try:
        with zipfile.ZipFile(path) as archive:
            heads = [(member, _head(archive.open(member))) for member in archive.infolist()]
    except _ZIP_ERRORS as error:
        raise InputError(
            f"it is not a sound zip file or workbook ({error}). Download or save it again."
        ) from error
    return [member for member, head in heads if head.startswith(_NETCDF) or _is_grib(head)]


def _unzipped(path: Path, members: list[zipfile.ZipInfo], shown_as: str) -> list[xr.Dataset]:
    """Loaded, since the unpacked files are not kept."""
    too_large = InputError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB. Unzip it first.")
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise too_large
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive, ExitStack() as stack:
        datasets = []
        for number, member in enumerate(members):
            copy = Path(folder, str(number))
            try:
                with archive.open(member) as packed, copy.open("wb") as file:
                    shutil.copyfileobj(packed, file)
            except _ZIP_ERRORS as error:
                raise InputError(f"it could not be unzipped ({error}). Download it again.") from error
            datasets += [stack.enter_context(dataset) for dataset in open_datasets(copy, shown_as)]
        if sum(dataset.nbytes for dataset in datasets) > MAX_UNPACKED_BYTES:
            raise too_large
        return [dataset.load() for dataset in datasets]


def _grib_datasets(path: Path) -> list[xr.Dataset]:
    try:
        import cfgrib
        import eccodes
    except ImportError as error:
        raise InputError(
            "it is a GRIB file, which needs the extra 'grib'. Install it: pip install 'tradewind[grib]'."
        ) from error

    def opened(**options: Any) -> list[xr.Dataset]:
        # An empty index path keeps cfgrib from writing beside the file.
        options |= {"indexpath": "", "errors": "raise"}
        return cfgrib.open_datasets(str(path), backend_kwargs=options, **_AS_STORED)

    try:
        datasets = opened()
        if any(a.attrs.get("GRIB_dataType") == "fcmean" for dataset in datasets for a in dataset.values()):
            # The steps of seasonal forecasts count hours, which differ from month to month.
            datasets = opened(time_dims=("time", "forecastMonth"))
    except (eccodes.CodesInternalError, EOFError, ValueError, KeyError) as error:
        raise InputError(f"it is not a sound GRIB file ({error}). Download it again.") from error
    for array in (array for dataset in datasets for array in dataset.values()):
        array.attrs = {key: value for key, value in array.attrs.items() if str(value) != "unknown"}
    return datasets


def _guarded(dataset: xr.Dataset, shown_as: str) -> xr.Dataset:
    variables = {
        name: xr.Variable(
            variable.dims,
            indexing.LazilyIndexedArray(_Guarded(variable, f"{shown_as}: {name}")),
            as_given(variable.attrs),
            variable.encoding,
        )
        for name, variable in dataset.variables.items()
        if name not in dataset.indexes
    }
    guarded = dataset.assign(variables)
    guarded.set_close(dataset.close)
    return guarded


class _Guarded(xr.backends.BackendArray):
    """A variable on disk, whose failure to be read is an `InputError` whenever it comes."""

    def __init__(self, variable: xr.Variable, label: str) -> None:
        self.variable, self.label = variable, label
        self.shape, self.dtype = variable.shape, variable.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple) -> np.ndarray:
        try:
            return self.variable[key].values
        except MemoryError:
            raise
        except Exception as error:  # each library and codec has its own kind
            raise DamagedError(
                f"{self.label} could not be read ({error}). The file is damaged: download or write it again."
            ) from error
