"""Opens sources of observations, and refuses forecasts that are given in their place."""

import os
import re
from contextlib import suppress
from pathlib import Path

import xarray as xr

from tradewind.data import sources
from tradewind.data.archives.recognition import holds_forecasts
from tradewind.data.files import Arrays
from tradewind.data.gridded.containers import gridded_files, is_zarr
from tradewind.data.guidance.live import is_live_source
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.data.sources import Origin
from tradewind.errors import InputError

# What `read` calls the contents of a file of forecasts that it takes for observations.
_TELLING_NAME = re.compile(r"fcst|anom|forecast|(?:lead|l)?[ _]?\d*|mean", re.IGNORECASE)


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
    is_forecast = isinstance(source, xr.Dataset) and holds_forecasts(source)
    with suppress(InputError, OSError):
        is_forecast |= isinstance(source, str | os.PathLike) and _names_forecasts(os.fspath(source))
    if is_forecast:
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
    if path.is_file() or is_zarr(path):
        return holds_forecasts(path)
    return any(map(holds_forecasts, gridded_files(path)[:1]))
