"""Tells forecasts from observations."""

from contextlib import ExitStack, suppress
from pathlib import Path

import xarray as xr

from tradewind.data.archives import read_archive
from tradewind.data.archives.axes import with_standard_axes
from tradewind.data.files import labelled_datasets
from tradewind.errors import InputError

_MIN_LEADS = 3  # an analysis or an accumulation may have a start too, a month before at most
_MAX_LEAD = 36  # a longer run of a model may serve as data


def holds_forecasts(source: Path | xr.Dataset) -> bool:
    """Whether a file or a dataset has one of the layouts of forecasts."""
    with suppress(InputError, OSError), ExitStack() as stack:
        if isinstance(source, xr.Dataset):
            return _has_starts_and_leads(source)
        if datasets := [stack.enter_context(each) for each in labelled_datasets(source, str(source))]:
            return _has_starts_and_leads(datasets[0])
        return bool(read_archive(source).entries)
    return False


def _has_starts_and_leads(dataset: xr.Dataset) -> bool:
    standard = with_standard_axes(dataset)
    leads = standard["lead"].values
    is_stated = standard.attrs["layout"].lower() != "time" and leads.max() > 0
    return bool(leads.max() <= _MAX_LEAD and (len(leads) >= _MIN_LEADS or is_stated))
