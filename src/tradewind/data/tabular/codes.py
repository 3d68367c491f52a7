"""Finds missing-value codes such as −99.99, whether or not the file declares them."""

import re
from collections.abc import Sequence

import numpy as np

from tradewind.data.tabular.cells import NUMBER, to_number
from tradewind.timeline import Floats

_GAP = r"(?:missing|fill|no ?data)"
_DECLARATION = re.compile(
    rf"{_GAP}(?:[ _]?(?:values?|data|code)(?: is| are)?[ :=]*| *[:=] *| (?=-))({NUMBER.pattern})"
    rf"|({NUMBER.pattern}) *(?:[:=]|is|are|means|indicates|denotes|marks|for) *(?:a )?{_GAP}",
    re.IGNORECASE,
)
_REPEATED_DIGITS = [int("9" * digits) for digits in range(2, 10)] + [7777, 888, 8888]
_SCALED = np.outer(_REPEATED_DIGITS, 10.0 ** np.arange(-6, 13))
_CODES = np.array([*_SCALED[_SCALED >= 9], 32767, 32768, *10.0 ** np.arange(6, 19)], dtype=np.float32)
_SHORT_CODES = np.array([9.9, 9.99, 88.8, 99, 99.9, 888, 990, 999], dtype=np.float32)


def declared_codes(text: str) -> list[float]:
    """The codes in remarks such as "missing value -99.99" or "-9 = no data"."""
    found = (to_number(after or before) for after, before in _DECLARATION.findall(text))
    return [code for code in found if code]


def without_codes(values: Floats, declared: Sequence[float] = ()) -> Floats:
    """Replace declared codes, and undeclared ones such as runs of nines, with NaN.

    An undeclared code must lie far from the real values, or recur more often than any of them, since −9.9 is
    a plausible radiation anomaly, 99.9 a plausible rainfall and 999 a plausible pressure.
    """
    values = np.where(np.isin(values, declared) | ~(np.abs(values) < 1e19), np.nan, values).astype(float)
    single = values.astype(np.float32)
    is_suspect = np.isin(np.abs(single), _CODES)
    if not is_suspect.any():
        return values
    real = values[~is_suspect & np.isfinite(values)]
    if not len(real):
        return np.full_like(values, np.nan)
    low, high, typical = real.min(), real.max(), np.median(np.abs(real))
    for code in np.unique(single[is_suspect]):
        is_code = single == code
        value, count = float(code), int(is_code.sum())
        if abs(code) < 1e-6 * typical or _is_far(value, count, low, high) or _recurs(value, count, real):
            values[is_code] = np.nan
    return values


def _is_far(code: float, count: int, low: float, high: float) -> bool:
    gap = max(low - code, code - high)
    if code < 0:
        is_below = code < (1.2 if code <= -999 else 2) * low and code <= -99
        return low >= 0 or is_below or gap > (high - low) / 2
    # Amounts such as rain have a long tail, so one storm may be several times any other.
    if 0 <= low < high / 2 and count <= 2 and np.float32(code) in _SHORT_CODES:
        return code > (10 if count == 1 else 3) * high
    return gap > max((high - low) / 2, 0.2 * min(abs(low), abs(high)))


def _recurs(code: float, count: int, real: Floats) -> bool:
    """Whether it is far commoner than any real value but zero."""
    commonest = np.unique(real[real != 0], return_counts=True)[1].max(initial=1)
    is_inside = real.min() <= code <= real.max()
    return count > max(2 * commonest, 4 if is_inside else 2)
