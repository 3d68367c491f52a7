"""Units of temperature: recognising their spellings, and converting between them."""

import re
from typing import Any, Literal

Scale = Literal["degC", "K", "degF"]

ZERO_CELSIUS = 273.15  # in kelvin

_SPELLING = re.compile(
    r"(?:delta|δ)?(?:deg(?:ree)?s?|[°º˚o\ufffd])?(?:(?P<degC>c|celsius|celcius|centigrade|℃)|(?P<K>k|kelvins?)"
    r"|(?P<degF>f|fahrenheit|farenheit|℉))(?:deg(?:ree)?s?|scale|[°º˚])?(?:anom(?:aly|alies)?)?"
)


def temperature_scale(units: object) -> Scale | None:
    """Recognise a unit of temperature in any of its usual spellings.

    Parameters
    ----------
    units
        The text of a ``units`` attribute or of a column's heading.

    Returns
    -------
    ``"degC"``, ``"K"`` or ``"degF"``; or None if the text names no temperature.

    Examples
    --------
    >>> [temperature_scale(text) for text in ("degrees Fahrenheit", "deg_C", "Kelvin", "mm")]
    ['degF', 'degC', 'K', None]
    """
    match = _SPELLING.fullmatch(re.sub(r"[\s_.()\[\]-]", "", str(units)).lower())
    scales: tuple[Scale, ...] = ("degC", "K", "degF")
    return next((scale for scale in scales if match and match[scale]), None)


def differ(first: object, second: object) -> bool:
    """Whether two units of anomalies are both stated, and differ by more than their spelling.

    Examples
    --------
    >>> differ("m/s", "m s-1"), differ("K", "°C"), differ("m3", "1e14 m3")
    (False, False, True)
    """
    spellings = {
        "K"
        if temperature_scale(text) in ("K", "degC")
        else re.sub(r"(?<=[a-z])\W*-1\b|[\W_]", "", text.lower())
        for text in map(str, (first, second))
    }
    return len(spellings - {""}) > 1


def to_celsius(totals: Any, scale: Scale) -> Any:
    """Convert temperatures to °C.

    Parameters
    ----------
    totals
        A number or an array of temperatures, not of anomalies.
    scale
        Their unit, as `temperature_scale` gives it.

    Returns
    -------
    The temperatures in °C.

    Examples
    --------
    >>> to_celsius(212.0, "degF")
    100.0
    """
    if scale == "K":
        return totals - ZERO_CELSIUS
    if scale == "degF":
        return (totals - 32) / 1.8
    return totals


def difference_to_kelvin(differences: Any, scale: Scale) -> Any:
    """Convert differences of temperature, such as anomalies, to kelvin.

    Parameters
    ----------
    differences
        A number or an array.
    scale
        Their unit, as `temperature_scale` gives it.

    Returns
    -------
    The differences in K, which are also the differences in °C.

    Examples
    --------
    >>> difference_to_kelvin(-0.9, "degF")
    -0.5
    """
    return differences / 1.8 if scale == "degF" else differences
