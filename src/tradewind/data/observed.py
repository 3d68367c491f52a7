"""Opens sources of observations, and refuses forecasts that are given in their place."""

import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path

import xarray as xr

from tradewind.data import sources
from tradewind.data.archives import read_archive
from tradewind.data.archives.axes import with_standard_axes
from tradewind.data.files import Arrays, labelled_datasets
from tradewind.data.gridded.containers import gridded_files, is_zarr
from tradewind.data.guidance.live import is_live_source
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.data.sources import Origin
from tradewind.errors import InputError

# What `read` calls the contents of a file of forecasts that it takes for observations.
_TELLING_NAME = re.compile(r"fcst|anom|forecast|(?:lead|l)?[ _]?\d*|mean", re.IGNORECASE)
_MIN_LEADS = 3  # an analysis or an accumulation may have a start too, a month before at most
_MAX_LEAD = 36  # a longer run of a model may serve as data


def open_observations(source: Origin, mirror: str | Path | None, notes: list[str]) -> Arrays:
    """As `sources.open_source`. Forecasts would pass for months that are already observed."""
    try:
        arrays = sources.open_source(source, mirror, notes)
    except InputError:
        refuse_forecasts(source)
        raise
    if any(_TELLING_NAME.fullmatch(name) or _has_lead(array) for name, array in arrays.items()):
        refuse_forecasts(source)
    return arrays


def refuse_forecasts(source: Origin) -> None:
    """Raise an `InputError` that names the right option, if the source holds forecasts."""
    holds_forecasts = False
    with suppress(InputError, OSError):
        if isinstance(source, xr.Dataset):
            holds_forecasts = _has_starts_and_leads(source)
        elif isinstance(source, str | os.PathLike):
            holds_forecasts = _names_forecasts(os.fspath(source))
    if holds_forecasts:
        raise InputError(
            f"{sources.label_of(source)}: it holds forecasts, not observations. Give it with --guidance "
            "(guidance= in Python) in place of --data."
        )


def _has_lead(array: xr.DataArray) -> bool:
    return "lead" in array.dims or "lead" in array.attrs or "start" in array.coords


def _names_forecasts(text: str) -> bool:
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (which fails on an unknown ~name)
    if not path.is_file() and (is_live_source(text) or text.lower() in CATALOGUE):
        return is_live_source(text)
    if not path.exists() and "=" in text:
        return _names_forecasts(text.partition("=")[2])
    if not (path.is_file() or is_zarr(path)):
        return any(_names_forecasts(str(first)) for first in gridded_files(path)[:1])
    with ExitStack() as stack:
        if datasets := [stack.enter_context(dataset) for dataset in labelled_datasets(path, text)]:
            return _has_starts_and_leads(datasets[0])
    return bool(read_archive(path).entries)


def _has_starts_and_leads(dataset: xr.Dataset) -> bool:
    standard = with_standard_axes(dataset)
    leads = standard["lead"].values
    is_stated = standard.attrs["layout"].lower() != "time" and leads.max() > 0
    return bool(leads.max() <= _MAX_LEAD and (len(leads) >= _MIN_LEADS or is_stated))
