"""Missing-value codes, declared or not."""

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
_RUNS = [int("9" * digits) for digits in range(2, 10)] + [7777, 888, 8888]
_USUAL = {run * 10.0**power for run in _RUNS for power in range(-6, 13) if run * 10.0**power >= 9}
_CODES = np.array([*_USUAL, 32767, 32768, *10.0 ** np.arange(6, 19)], dtype=np.float32)
_SHORT_CODES = np.array([9.9, 9.99, 88.8, 99, 99.9, 888, 990, 999], dtype=np.float32)


def declared_codes(text: str) -> list[float]:
    """The codes in remarks such as "missing value -99.99" or "-9 = no data"."""
    found = (to_number(after or before) for after, before in _DECLARATION.findall(text))
    return [code for code in found if code]


def without_codes(values: Floats, declared: Sequence[float] = ()) -> Floats:
    """With NaN for declared codes, and for undeclared ones such as runs of nines.

    An undeclared code must stand far from the real values, or recur as none of them does: −9.9 is a fair
    radiation anomaly, 99.9 a fair rainfall and 999 a fair pressure.
    """
    values = np.where(np.isin(values, declared) | ~(np.abs(values) < 1e19), np.nan, values).astype(float)
    single = values.astype(np.float32)
    suspect = np.isin(np.abs(single), _CODES)
    if not suspect.any():
        return values
    real = values[~suspect & np.isfinite(values)]
    if not len(real):
        return np.full_like(values, np.nan)
    low, high, typical = real.min(), real.max(), np.median(np.abs(real))
    for code in np.unique(single[suspect]):
        found = single == code
        if (
            abs(code) < 1e-6 * typical
            or _is_far(float(code), int(found.sum()), low, high)
            or _recurs(float(code), int(found.sum()), real)
        ):
            values[found] = np.nan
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
