"""Opens netCDF, Zarr and GRIB data lazily, and zip files of them."""

import glob
import shutil
import tempfile
import zipfile
import zlib
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from tradewind import extras
from tradewind.data.cf import with_original_attrs
from tradewind.data.gridded.time_axis import stamps_of
from tradewind.errors import InputError

MAX_UNPACKED_BYTES = 2**30
_CLASSIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_NETCDF, _GRIB = (*_CLASSIC, b"\x89HDF"), b"GRIB"
_RAW_TIMES: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "cache": False}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
REDUCED = "reduced_from_fields"  # the attribute of a file of indices or maps that Tradewind made


class DamagedError(InputError):
    """Values that cannot be read. The message names the file, since they may be read long after it opens."""


def is_zarr(path: Path) -> bool:
    return any((path / marker).is_file() for marker in ("zarr.json", ".zgroup"))


def is_netcdf(path: Path) -> bool:
    return _head(path.open("rb")).startswith(_NETCDF)


def is_gridded_file(path: Path) -> bool:
    """Whether it is netCDF or GRIB, perhaps zipped. A workbook is a zip file too, but of other things."""
    return is_netcdf(path) or _is_grib(_head(path.open("rb"))) or bool(_zipped_files(path))


def gridded_files(path: Path) -> list[Path]:
    """The netCDF and GRIB files in a folder or pattern, without those that were reduced from the others."""
    matches = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path)))  # noqa: PTH207
    files = sorted(match for match in matches if match.is_file() and is_gridded_file(match))
    return [file for file in files if not _is_reduced(file)] or files


def _is_reduced(path: Path) -> bool:
    import netCDF4

    with suppress(OSError), netCDF4.Dataset(path) as dataset:
        return REDUCED in dataset.ncattrs()
    return False


def open_datasets(path: Path, shown_as: str) -> list[xr.Dataset]:
    """The datasets in a file or Zarr folder, with their times as they are stored."""
    if is_zarr(path) or is_netcdf(path):
        return [open_lazily(path, shown_as)]
    if entries := _zipped_files(path):
        return _unzipped(path, entries, shown_as)
    return [_with_checked_reads(dataset, shown_as) for dataset in _grib_datasets(path)]


def open_lazily(path: Path, shown_as: str = "") -> xr.Dataset:
    """A netCDF file or a Zarr folder, with its times as they are stored."""
    if path.is_dir():
        extras.require("zarr", "reading Zarr")
    kind = "Zarr store" if path.is_dir() else "netCDF file"
    options = {"engine": "zarr", "consolidated": False} if path.is_dir() else {"engine": "netcdf4"}
    try:
        dataset = xr.open_dataset(path, **_RAW_TIMES, **options)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"it is not a valid {kind} ({error}). Download or write it again.") from error
    if path.is_file() and _head(path.open("rb")).startswith(_CLASSIC):
        # The library reads the lost end of a classic file as zeros.
        needed = sum(v.size * np.dtype(v.encoding["dtype"]).itemsize for v in dataset.variables.values())
        if path.stat().st_size < needed:
            dataset.close()
            raise InputError("it is cut short. Download or write it again.")
    return _with_checked_reads(dataset, shown_as or str(path))


def _head(file: IO[bytes]) -> bytes:
    with file:
        return file.read(8)


def _is_grib(head: bytes) -> bool:
    return head.startswith(_GRIB) and head[7:8] in (b"\x01", b"\x02")  # the edition


def _zipped_files(path: Path) -> list[zipfile.ZipInfo]:
    if not _head(path.open("rb")).startswith(b"PK\x03\x04"):
        return []
    try:
        with zipfile.ZipFile(path) as archive:
            heads = [(entry, _head(archive.open(entry))) for entry in archive.infolist()]
    except _ZIP_ERRORS as error:
        raise InputError(
            f"it is not a valid zip file or workbook ({error}). Download or save it again."
        ) from error
    return [entry for entry, head in heads if head.startswith(_NETCDF) or _is_grib(head)]


def _unzipped(path: Path, entries: list[zipfile.ZipInfo], shown_as: str) -> list[xr.Dataset]:
    """Open the files in a zip archive. They are loaded, since the unpacked copies are deleted."""
    too_large = InputError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB. Unzip it first.")
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise too_large
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive, ExitStack() as stack:
        datasets = []
        for number, entry in enumerate(entries):
            copy = Path(folder, str(number))
            try:
                with archive.open(entry) as packed, copy.open("wb") as file:
                    shutil.copyfileobj(packed, file)
            except _ZIP_ERRORS as error:
                raise InputError(f"it could not be unzipped ({error}). Download it again.") from error
            datasets += [stack.enter_context(dataset) for dataset in open_datasets(copy, shown_as)]
        if sum(dataset.nbytes for dataset in datasets) > MAX_UNPACKED_BYTES:
            raise too_large
        return [dataset.load() for dataset in datasets]


def _grib_datasets(path: Path) -> list[xr.Dataset]:
    extras.require("grib", "reading GRIB")
    import cfgrib
    import eccodes

    def opened(**options: Any) -> list[xr.Dataset]:
        # An empty index path keeps cfgrib from writing beside the file.
        options |= {"indexpath": "", "errors": "raise"}
        return cfgrib.open_datasets(str(path), backend_kwargs=options, **_RAW_TIMES)

    try:
        datasets = opened()
        if any(a.attrs.get("GRIB_dataType") == "fcmean" for dataset in datasets for a in dataset.values()):
            # The steps of seasonal forecasts count hours, which differ from month to month.
            # The members of a lagged ensemble start on many days, and share a nominal start.
            is_lagged = any(np.any(stamps_of(d["time"]).days > 0) for d in datasets if "time" in d.coords)
            start = "indexing_time" if is_lagged else "time"
            datasets = opened(time_dims=(start, "forecastMonth"), read_keys=["system"])
    except (eccodes.CodesInternalError, EOFError, ValueError, KeyError) as error:
        raise InputError(f"it is not a valid GRIB file ({error}). Download it again.") from error
    for array in (array for dataset in datasets for array in dataset.values()):
        array.attrs = {key: value for key, value in array.attrs.items() if str(value) != "unknown"}
    return datasets


def _with_checked_reads(dataset: xr.Dataset, shown_as: str) -> xr.Dataset:
    variables = {}
    for name, variable in dataset.variables.items():
        if name not in dataset.indexes:
            values = indexing.LazilyIndexedArray(_CheckedArray(variable, f"{shown_as}: {name}"))
            variables[name] = variable.dims, values, with_original_attrs(variable.attrs), variable.encoding
    checked = dataset.assign(variables)
    checked.set_close(dataset.close)
    return checked


class _CheckedArray(xr.backends.BackendArray):
    """A variable on disk that raises `DamagedError`, naming its file, if a later read fails."""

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
