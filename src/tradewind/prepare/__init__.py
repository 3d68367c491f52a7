"""Turns raw records into what models learn from: regions, grids, seasons, anomalies, filters and EOFs."""

from tradewind.prepare.box_means import box_mean
from tradewind.prepare.maps import upper_mean
from tradewind.prepare.regions import Box, cut
from tradewind.prepare.regridding import regrid
from tradewind.prepare.series import anomalies, butterworth, detrend, seasonal
from tradewind.prepare.svd import eofs

__all__ = [
    "Box",
    "anomalies",
    "box_mean",
    "butterworth",
    "cut",
    "detrend",
    "eofs",
    "regrid",
    "seasonal",
    "upper_mean",
]
