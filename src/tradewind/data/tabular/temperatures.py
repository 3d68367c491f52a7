"""Puts a table's temperatures into °C, and their anomalies into kelvin."""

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
    """The values and their unit. Where ``is_total`` is None, values centred on zero are anomalies.

    The total of a sea temperature shows its own unit, whatever the file says.
    """
    scale, finite = units.temperature_scale(unit), values[np.isfinite(values)]
    middle = np.median(finite)
    if is_sea and is_total:
        scale = "K" if middle > _KELVIN_TOTALS[0] else "degF" if middle > _HOTTEST_SEA else "degC"
        return units.to_celsius(values, scale), "degC"
    if scale == "K" and _KELVIN_TOTALS[0] < finite.min() <= finite.max() < _KELVIN_TOTALS[1]:
        return units.to_celsius(values, scale), "degC"
    if scale != "degF":
        return values, unit
    if abs(middle) > max(finite.std(), 5) if is_total is None else is_total:
        return units.to_celsius(values, scale), "degC"
    return units.difference_to_kelvin(values, scale), "K"
