"""Missing-value codes, declared or not."""

import re
from collections.abc import Sequence

import numpy as np

from tradewind.data.cells import NUMBER, to_number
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


def declared_codes(text: str) -> list[float]:
    """The codes in remarks such as "missing value -99.99" or "-9 = no data"."""
    found = (to_number(after or before) for after, before in _DECLARATION.findall(text))
    return [code for code in found if code]


def without_codes(values: Floats, declared: Sequence[float] = ()) -> Floats:
    """With NaN for declared codes, and for undeclared ones such as runs of nines.

    An undeclared code must stand apart from the real values: −9.9 is a fair radiation anomaly, and
    99.9 a fair rainfall.
    """
    values = np.where(np.isin(values, declared) | ~(np.abs(values) < 1e19), np.nan, values).astype(float)
    single = values.astype(np.float32)
    suspect = np.isin(np.abs(single), _CODES)
    real = values[~suspect & np.isfinite(values)]
    if not len(real):
        return np.full_like(values, np.nan)
    low, high, typical = real.min(), real.max(), np.median(np.abs(real))
    commonest = np.unique(real[real != 0], return_counts=True)[1].max(initial=1)
    for code in np.unique(single[suspect]):
        found = single == code
        margin = 0 if (code <= -99 and code < 1.2 * low) or code < 0 <= low else (high - low) / 2
        is_outside = not low - margin <= code <= high + margin
        if is_outside or abs(code) < 1e-6 * typical or found.sum() > 2 * commonest:
            values[found] = np.nan
    return values
