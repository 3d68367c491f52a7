"""Cleans the values of a field as they are read: undeclared flags become NaN, and temperatures °C."""

import re
from functools import partial, reduce

import numpy as np
import xarray as xr

from tradewind import units
from tradewind.units import Scale

_FLAGS = -np.array([99, 99.9, 99.99, 999, 999.9, 999.99, 1000, 9999, 9999.9, 32767, 32768, 99999], np.float32)
_FILL_VALUE = 1e19
_COLDEST = {"degC": -99, "K": -99, "degF": -140}  # HadISST marks sea ice with −1000
_HOTTEST = 900
_MIN_KELVIN = 150
_WARMEST_SEA = 45  # °C
_MAX_MEAN_ANOMALY = 12  # °F
_SAMPLE_BYTES = 2**24
_SST = re.compile(r"^(sst|tos)\b|sea.surface.temp", re.IGNORECASE)
_ANOMALY = re.compile(r"anom|ssta|departure|difference|sea.level|\bsla\b", re.IGNORECASE)


def cleaned(field: xr.DataArray) -> xr.DataArray:
    """Clean a field whose first axis is time. Total temperatures become °C, and °F anomalies K."""
    stated = str(field.attrs.get("units", "")).strip()
    words = " ".join(
        str(word) for word in (field.name, *map(field.attrs.get, ("long_name", "standard_name")))
    )
    scale, is_anomaly = units.temperature_scale(stated), bool(_ANOMALY.search(words))
    is_sst = bool(_SST.search(words)) and not re.search("err|count|flag|mask|quality", words, re.IGNORECASE)
    attrs, is_total = dict(field.attrs), False
    if scale or (is_sst and not stated):
        scale, is_total = _temperature(field, scale, is_sst, is_anomaly)
        attrs["units"] = "degC" if is_total or scale == "degC" else "K"
    is_amount = stated.startswith("mm") and not is_anomaly
    clean = partial(_converted, scale=scale, is_total=is_total, is_amount=is_amount)
    if not field.chunks:
        return field.copy(data=clean(field.values.copy())).assign_attrs(attrs)
    meta = clean(np.empty((0,) * field.ndim, field.dtype))
    return field.copy(data=field.data.map_blocks(clean, meta=meta)).assign_attrs(attrs)


def _temperature(
    field: xr.DataArray, stated: Scale | None, is_sst: bool, is_anomaly: bool
) -> tuple[Scale, bool]:
    """The scale, and whether these are totals to convert. The values are trusted before the labels."""
    # A mild month in °F may look like anomalies, but a whole year does not.
    values = sample(field, 12 if stated == "degF" else 1)
    median = np.median(values) if len(values) else 0
    if median > _MIN_KELVIN:
        return "K", True
    if is_sst and median > _WARMEST_SEA:
        return "degF", True
    if stated == "degF" and len(values):
        return stated, bool(np.abs(values).mean() > _MAX_MEAN_ANOMALY * (2 if is_anomaly else 1))
    return stated or "degC", False


def sample(field: xr.DataArray, steps: int) -> np.ndarray:
    """Some values of the first steps that have any. Land may be filled with zeros."""
    first, max_steps = 0, max(_SAMPLE_BYTES * len(field) // max(field.nbytes, 1), 1)
    while first < len(field):
        values = np.asarray(field.data[first : first + min(steps, max_steps)]).ravel()
        values = values[(values > _COLDEST["degC"]) & (values < _HOTTEST) & (values != 0)]
        if len(values):
            return values[:: len(values) // 10_000 + 1]
        first, steps = first + min(steps, max_steps), 8 * steps
    return np.empty(0)


def _converted(values: np.ndarray, scale: Scale | None, is_total: bool, is_amount: bool) -> np.ndarray:
    """The given array is left as it is, and is returned uncopied if it needs no change."""
    values = values.astype(np.result_type(values, np.float32), copy=False)
    if not values.size:
        return values
    low, high = _COLDEST[scale] if scale else -_FILL_VALUE, _HOTTEST if is_total else _FILL_VALUE
    if scale == "K" and is_total:
        low = 0
    lowest = np.fmin.reduce(values, None)
    if lowest <= low or np.fmax.reduce(values, None) >= high:
        values = np.where((values <= low) | (values >= high), np.nan, values)
    if lowest <= _FLAGS[0] and scale in (None, "degF"):
        values = np.where(_flagged(values, is_amount), np.nan, values)
    if scale is not None:
        values = units.to_celsius(values, scale) if is_total else units.difference_to_kelvin(values, scale)
    return np.ascontiguousarray(values)


def _flagged(values: np.ndarray, is_amount: bool) -> np.ndarray:
    """A common code is a flag only if it lies apart from the real values: −99 mm is a plausible anomaly."""
    is_low = values <= _FLAGS[0]
    low = values[is_low].astype(np.float32, copy=False)
    if is_amount and np.count_nonzero(values < 0) == len(low) and np.count_nonzero(values >= 0) > 100:
        return is_low  # of an amount, which is never negative
    matches = {code: low == code for code in _FLAGS[low.min(initial=0) <= _FLAGS]}
    is_code = reduce(np.logical_or, matches.values(), np.zeros(len(low), bool))
    if is_code.all():
        lowest = np.fmin.reduce(values, None, where=~is_low, initial=np.inf)
    else:
        lowest = np.where(is_code, np.inf, low).min()
    for code, is_match in matches.items():
        count, is_outside = np.count_nonzero(is_match), code < (2 if code > -100 else 1.2) * lowest
        # Inside the range of the real values, a flag is commoner than all its neighbours together.
        if not (is_outside or (count > 5 and 2 * count > np.count_nonzero(abs(values - code) < -code / 20))):
            is_code &= ~is_match
    is_low[is_low] = is_code
    return is_low
