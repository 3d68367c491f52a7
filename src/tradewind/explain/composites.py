"""The mean of strong events, with its significance."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from tradewind.evaluate.significance import block_orders, permutation_p_value
from tradewind.timeline import Floats

MIN_EVENTS = 2
SHUFFLES = 399
CELLS_AT_ONCE = 5000


def strong_events(years: np.ndarray, values: Floats) -> dict[str, list[int]]:
    """The years beyond one standard deviation, on each side."""
    scores = (values - np.nanmean(values)) / np.nanstd(values)
    return {"positive": years[scores > 1].tolist(), "negative": years[scores < -1].tolist()}


def composite(values: xr.DataArray, events: Mapping[str, list[int]]) -> xr.Dataset:
    """The mean over each phase's ``year``, and its two-sided p-value under the name with ``_p``.

    The p-value is from a permutation test: how often the same number of other years has so extreme a mean.
    """
    table = values.transpose("year", ...)
    parts = []
    for years in events.values():
        mean = table.sel(year=years).mean("year", keep_attrs=True)
        p_value = _p_values(table.values.reshape(len(table), -1), np.isin(table["year"], years))
        tested = mean.copy(data=p_value.reshape(mean.shape)).drop_attrs(deep=False)
        parts.append(xr.Dataset({values.name: mean, f"{values.name}_p": tested}))
    return xr.concat(parts, "phase").assign_coords(phase=list(events))


def _p_values(values: Floats, is_event: np.ndarray) -> Floats:
    """Of each column of ``(year, cell)``."""
    selections = is_event[block_orders(len(values), SHUFFLES, 0)].astype(float)
    p_values = []
    for part in np.array_split(values, 1 + values.shape[1] // CELLS_AT_ONCE, axis=1):
        counts = selections @ np.isfinite(part)
        means = selections @ np.nan_to_num(part) / np.where(counts >= MIN_EVENTS, counts, np.nan)
        # The same years in another order may differ by round-off, and still count as a tie.
        tolerance = 1e-9 * np.abs(means[0])
        high, low = (permutation_p_value(each[0], each[1:], tolerance) for each in (means, -means))
        p_values.append(np.minimum(2 * np.minimum(high, low), 1))
    return np.concatenate(p_values)
