"""Reduces a live source's downloads to indices.

NMME has a file for each model and year, some two hundred a month. Finding the indices has a high fixed cost,
so files that are alike are reduced together.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.archives.axes import with_standard_axes
from tradewind.data.archives.sst import rows_between
from tradewind.data.files import blamed_on
from tradewind.data.gridded import containers
from tradewind.data.guidance import files
from tradewind.data.guidance.forecasts import Forecasts
from tradewind.data.guidance.issue_cache import IssueCache
from tradewind.data.remote.issues import Download
from tradewind.errors import InputError
from tradewind.prepare.ocean_indices import SST_BOXES

SST = files.Given(is_sst=True)
MAX_BATCH_BYTES = 2**25
LEVELS = (15, 150)  # which part anomalies, totals in °C and totals in kelvin


def add_to_cache(downloads: Iterable[Download], cache: IssueCache, failed: Callable[[str], None]) -> None:
    """Keep each download's indices. ``failed`` takes the reason for which one is left out."""
    batch: list[tuple[Download, xr.DataArray]] = []

    def add(own: Sequence[Download], read: Callable[[], list[Forecasts]]) -> None:
        try:
            found = read()
        except InputError as error:
            failed(str(error))
            return
        good = [each for each in own if _holds(found, each.starts)]
        for each in own:
            if each not in good:
                failed(f"{each.shown_as} is not netCDF with totals of SST from the start in its name")
        if good:
            cache.add(own[0].model, found, [start for each in good for start in each.starts])

    def add_batch() -> None:
        if batch:
            own, fields = zip(*batch, strict=True)
            batch.clear()
            add(own, partial(_read_together, fields, own[0]))

    try:
        for each in downloads:
            if (field := _tropical_field(each)) is None:
                add([each], partial(files.from_labelled_file, each.path, each.shown_as, SST, []))
                continue
            if batch and (
                _kind(*batch[0]) != _kind(each, field) or len(batch) * field.nbytes > MAX_BATCH_BYTES
            ):
                add_batch()
            batch.append((each, field))
    finally:
        add_batch()  # also if the provider stops answering


def _holds(found: Sequence[Forecasts], starts: Sequence[int]) -> bool:
    return bool(found) and all(each.is_total and each.means.index.isin(starts).any() for each in found)


def _tropical_field(download: Download) -> xr.DataArray | None:
    """The tropics of a file that is plainly one field from the expected start. Others are read alone."""
    if len(download.starts) == 1 and containers.is_netcdf(download.path):
        with suppress(InputError), containers.open_lazily(download.path) as opened:
            # Cut first, since giving the axes their names loads the values.
            if {"lat", "lon"} <= set(opened.indexes) and len(opened) == 1:
                tropics = SST_BOXES["tropics"]
                dataset = with_standard_axes(rows_between(opened, tropics.south, tropics.north))
                (field,) = dataset.values()
                is_plain = set(field.dims) == {"init", "lead", "lat", "lon"} and dataset.attrs["window"] == 1
                if is_plain and timeline.months_of(field["init"].values).tolist() == download.starts:
                    return field.load()
    return None


def _kind(download: Download, field: xr.DataArray) -> Hashable:
    """What files must share to be reduced together."""
    level = np.searchsorted(LEVELS, np.median(np.nan_to_num(field.values.ravel()[::97])))
    axes = (field.indexes[axis].values.tobytes() for axis in ("lead", "lat", "lon"))
    labels = sorted((key, str(value)) for key, value in field.attrs.items() if key != "long_name")
    return download.model, field.name, field.dims, level, *axes, *labels


def _read_together(fields: Sequence[xr.DataArray], first: Download) -> list[Forecasts]:
    joined = xr.concat(fields, "init", coords="minimal", compat="override", join="override")
    with blamed_on(first.shown_as):
        return files.from_dataset(joined.to_dataset(), first.path, SST, [])
