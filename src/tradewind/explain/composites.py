"""The mean of strong events, with its significance."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from tradewind.timeline import Floats

FEWEST_EVENTS = 2


def strong_events(years: np.ndarray, values: Floats) -> dict[str, list[int]]:
    """The years beyond one standard deviation, on each side."""
    scores = (values - np.nanmean(values)) / np.nanstd(values)
    return {"positive": years[scores > 1].tolist(), "negative": years[scores < -1].tolist()}


def composite(values: xr.DataArray, events: Mapping[str, list[int]]) -> xr.Dataset:
    """The mean over each phase's ``year``, and as ``_p`` its p-value against zero by Student's t."""
    from scipy.special import stdtr

    parts = []
    for years in events.values():
        chosen = values.sel(year=years)
        mean, count = chosen.mean("year", keep_attrs=True), chosen.count("year")
        freedom = (count - 1).where(count >= FEWEST_EVENTS)
        error = (((chosen - mean) ** 2).sum("year") / freedom / count) ** 0.5
        p_value = 2 * xr.apply_ufunc(stdtr, freedom, -abs(mean) / error.where(error > 0))
        parts.append(xr.Dataset({values.name: mean, f"{values.name}_p": p_value.drop_attrs()}))
    return xr.concat(parts, "phase").assign_coords(phase=list(events))
