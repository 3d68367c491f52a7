"""The statistics that several studies report."""

import numpy as np
import xarray as xr

from tradewind.timeline import Floats


def correlation(first: Floats, second: Floats) -> Floats:
    """Pearson's along the first axis, over the rows that both have. The arrays broadcast."""
    is_shared = np.isfinite(first + second)
    with np.errstate(invalid="ignore", divide="ignore"):
        x, y = (np.where(is_shared, each, np.nan).astype(float) for each in (first, second))
        x, y = (np.nan_to_num(each - np.nansum(each, axis=0) / is_shared.sum(axis=0)) for each in (x, y))
        return (x * y).sum(axis=0) / np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0))


def correlation_gain(paired: xr.Dataset) -> Floats:
    """From a paired comparison: the difference in correlation, and its two limits."""
    return paired.sel(score="correlation")[["difference", "low", "high"]].to_dataarray().values
