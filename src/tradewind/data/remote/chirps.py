"""Fetches the part of CHIRPS's monthly rain that lies in a box. The whole record is over 8 GB."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import extras, timeline
from tradewind.data.files import Arrays, blamed_on, join_files, read_file
from tradewind.data.gridded.containers import open_lazily
from tradewind.data.remote.byte_ranges import NotFoundError, PartialCopy
from tradewind.data.remote.cache import box_folder, with_retries
from tradewind.data.remote.catalogue import CHC, Source
from tradewind.data.remote.download import TIMEOUT, PermanentError, is_server
from tradewind.data.selection import Selection
from tradewind.errors import InputError, UnavailableError
from tradewind.prepare import regions
from tradewind.prepare.regions import Box
from tradewind.runtime import atomic
from tradewind.runtime.progress import reported

MAX_SQUARE_DEGREES = 10_000  # four million cells, or 200 MB a year
MAX_FILE_BYTES = 2**30


def read(source: Source, mirror: str | Path | None, selection: Selection, notes: list[str]) -> Arrays:
    """The rain in the selected box and years. A whole year that is cached is not fetched again."""
    box = Box.of(selection.box or "")
    if (area := (box.north - box.south) * box.width) > MAX_SQUARE_DEGREES:
        raise InputError(
            f"{box} is {area:,.0f} square degrees, past the limit of {MAX_SQUARE_DEGREES:,} for "
            f"{source.name}. Choose a smaller box, or gpcp."
        )
    if not mirror or is_server(str(mirror)):
        extras.require("chirps", "Downloading a box of CHIRPS")
    files, folder = source.yearly_files(), box_folder(source.name, mirror, box)
    years = np.array(list(files))
    years = years[selection.rows(timeline.month_of(years))].tolist()
    found, problem = {}, ""
    for year in reported(years, "Fetching CHIRPS"):
        path = folder / f"{year}.nc"
        arrays = _cached(path, files[year], selection)
        # Once the provider has failed, waiting for it again for each year would take minutes.
        if not problem and not (arrays and arrays[source.gives].sizes["time"] == 12):
            try:
                _fetch(files[year], mirror, box, path)
                arrays = _cached(path, files[year], selection)
            except NotFoundError:
                pass
            except regions.UncoveredError:
                raise
            except (InputError, OSError) as error:
                problem = str(error).rstrip(".")
        if arrays:
            found[year] = arrays
    lacking = [year for year in years if year not in found]
    if not found or (problem and any(year < years[-1] for year in lacking)):
        cause = (
            problem
            or f"{source.addresses(str(mirror) if mirror else None)[0]} was not found for any year asked for"
        )
        raise UnavailableError(f"{source.name} could not be downloaded and is not cached: {cause}.")
    if problem:
        notes.append(f"{source.name} comes from the cache, to {max(found)}, because {problem}.")
    if gaps := [str(year) for year in lacking if min(found) < year < max(found)]:
        notes.append(f"{source.name} has no file for {', '.join(gaps)}.")
    arrays = join_files(list(found.values()), source.name)
    return {name: array.assign_attrs(credit=source.credit) for name, array in arrays.items()}


def _cached(path: Path, source: Source, selection: Selection) -> Arrays:
    """A copy that is absent or damaged gives nothing, and is fetched again."""
    with suppress(InputError):
        return read_file(path, shown_as=source.file, selection=Selection(selection.box))
    return {}


def _fetch(source: Source, mirror: str | Path | None, box: Box, path: Path) -> None:
    addresses = source.addresses(str(mirror) if mirror else None)
    if mirror:
        addresses.append(f"{str(mirror).rstrip('/')}/{CHC.split('/', 3)[3]}/{source.file}")
    for address in addresses:
        with suppress(NotFoundError):
            rain = with_retries(partial(_in_box, address, source.gives, box))
            rain = rain.drop_encoding()
            rain.encoding = {"zlib": True, "complevel": 1}
            with atomic.replacing(path) as scratch:
                rain.to_netcdf(scratch, engine="netcdf4")
            return
    raise NotFoundError(f"{addresses[0]} was not found")


def _in_box(address: str, name: str, box: Box) -> xr.DataArray:
    with _opened(address) as dataset:
        if name not in dataset or set(dataset[name].dims) != {"time", "latitude", "longitude"}:
            raise PermanentError(f"{address} holds no {name} by time, latitude and longitude")
        rain = dataset[name].rename("CHIRPS").rename(latitude="lat", longitude="lon")
        inside = regions.occupied(regions.inside(rain, box))
        # Slices are read much faster than lists of positions. A box across 180° has two.
        rows, columns = inside["lat"], inside["lon"]
        runs = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
        parts = [rain.isel(lat=slice(rows[0], rows[-1] + 1), lon=slice(run[0], run[-1] + 1)) for run in runs]
        rain = xr.concat([part.load() for part in parts], "lon")
    return rain.where(rain >= 0).rename(name).assign_attrs(units=rain.attrs.get("units", "mm/month"))


@contextmanager
def _opened(address: str) -> Iterator[xr.Dataset]:
    """Open a file where it lies. From a server, only the blocks that are read get downloaded."""
    if not is_server(address):
        if not Path(address).is_file():
            raise NotFoundError(f"{address} was not found")
        with blamed_on(address):
            dataset = open_lazily(Path(address))
        with dataset:
            yield dataset
        return
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "download")
        with PartialCopy(address, path, TIMEOUT, MAX_FILE_BYTES) as copy:
            try:
                if copy.fetch(0, 4) == b"\x89HDF":
                    dataset = xr.open_dataset(copy, engine="h5netcdf", decode_times=False)  # type: ignore[arg-type]
                else:
                    copy.fetch(0, copy.size)
                    dataset = xr.open_dataset(path, engine="netcdf4", decode_times=False)
                with dataset:
                    yield dataset
            except OSError as error:
                raise InputError(f"{address} is not a valid netCDF file ({error})") from error
