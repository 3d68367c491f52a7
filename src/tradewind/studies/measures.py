"""A statistic that several studies report."""

import xarray as xr

from tradewind.timeline import Floats


def correlation_gain(paired: xr.Dataset) -> Floats:
    """The difference in correlation and its two limits, from a paired comparison of two models."""
    return paired.sel(score="correlation")[["difference", "low", "high"]].to_dataarray().values
