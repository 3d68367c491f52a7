"""Converts a table's temperatures to °C, and their anomalies to kelvin."""

import re
from collections.abc import Sequence

import numpy as np

from tradewind import units
from tradewind.errors import InputError
from tradewind.timeline import Floats

_STATED = re.compile(
    r"(?:°|\bdeg(?:ree)?s?[ _.]*)[cfk]\b|[\[(][cfk][\])]|\b(?:celsius|fah?renheit|kelvin)", re.I
)
_KELVIN_TOTALS = (150, 350)
_HOTTEST_SEA = 45  # °C


def scale_in(lines: Sequence[str]) -> str:
    """``"degF"`` if titles or notes give that unit. Kelvin shows in the values, and °C needs no change."""
    scales = {units.temperature_scale(word) for line in lines for word in _STATED.findall(line[:300])}
    if "degF" in scales and len(scales) > 1:
        raise InputError(
            "the lines around its table name both °F and another unit. "
            "Give the unit in the column's heading, as in 'nino34 (°F)'."
        )
    return "degF" if "degF" in scales else ""


def converted(values: Floats, unit: str, is_total: bool | None, is_sea: bool) -> tuple[Floats, str]:
    """The converted values and their unit.

    If ``is_total`` is None, values centred on zero are taken as anomalies. The unit of a total sea
    temperature is judged from its values, whatever the file says.
    """
    scale, finite = units.temperature_scale(unit), values[np.isfinite(values)]
    median = np.median(finite)
    if is_sea and is_total:
        scale = "K" if median > _KELVIN_TOTALS[0] else "degF" if median > _HOTTEST_SEA else "degC"
        return units.to_celsius(values, scale), "degC"
    if scale == "K" and _KELVIN_TOTALS[0] < finite.min() <= finite.max() < _KELVIN_TOTALS[1]:
        return units.to_celsius(values, scale), "degC"
    if scale != "degF":
        return values, unit
    if abs(median) > max(finite.std(), 5) if is_total is None else is_total:
        return units.to_celsius(values, scale), "degC"
    return units.difference_to_kelvin(values, scale), "K"
