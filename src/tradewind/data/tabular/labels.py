"""What a column's label and a table's titles say about its series."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tradewind import indices, units
from tradewind.data.tabular.headers import UNITS
from tradewind.indices import Index, plain

_TEMPERATURE = r"(?:° ?|deg(?:rees?)?[ _.]*)(?:c|f|k|celsius|fahrenheit)|celsius|fahrenheit|kelvin"
_LENGTHS = {"two": 2, "three": 3, "five": 5}
_LENGTH, _SLIDING = r"(\d\d?|two|three|five) ?(?:months?|mon|mo|m)", "(?:running|rolling|moving)"
_WINDOW = re.compile(
    rf"\b{_LENGTH} ?(?:cent\w+ )?(?:{_SLIDING}|mean|average|avg|season|rm\b)"
    rf"|\b{_SLIDING} (?:\w+ )?{_LENGTH}\b"
)
# Words that make a series something other than the index that they stand beside.
_ALTERED = re.compile(rf"\b(?:f|degf|lag\w*|lead|shift\w*|t \d|smooth\w*|filter\w*|{_SLIDING}|forecast\w*)\b")
_OTHER_SUBJECT = re.compile(r"\b(?:rain\w*|precip\w*|\w*flow|runoff|discharge|yields?)\b")
_UNRELATED = re.compile(rf"{_OTHER_SUBJECT.pattern}|\b(?:vs|versus|against|lag\d*)\b")
# Headings that do not say what was measured.
GENERIC_LABEL = re.compile(r"(?:(?:anom\w*|ssta?|total|climadjust|volume|values?|index|data|mean) ?)*")
_BASE = re.compile(r"(?:based? (?:on|period)|normali[sz]ed to|climatology)\D{0,20}(\d{4}) ?- ?(\d{4})", re.I)


class Label(NamedTuple):
    """A column's heading, in parts. ``window`` is the months of a running mean, or 0 if none is stated."""

    name: str
    units: str = ""
    window: int = 0


def parse_label(label: str) -> Label:
    """Split units or a window off the end, as in ``nino34 (°C)`` or ``rain (3-month mean)``."""
    label = re.sub(r"\s+missing value.*", "", label, flags=re.IGNORECASE).lstrip("'")
    window = window_in([label])
    if bracket := re.search(r"\s*[\[(]([^\[(]+)[\])]\s*$", label):
        name, inside = label[: bracket.start()], bracket[1].strip()
        if window or UNITS.fullmatch(inside) or units.temperature_scale(inside):
            return Label(name, "" if window else inside, window)
        if unit := re.search(rf"[ ,;]({_TEMPERATURE})$", inside, re.IGNORECASE):  # "(anomaly, °F)"
            return Label(parse_label(f"{name} ({inside[: unit.start()].strip(', ')})").name, unit[1])
        # "ONI (CPC)" is the ONI, but "ONI (lag 3)" is not, and "Rain (Nairobi)" is not just rain.
        is_index = indices.index_named(name) and not indices.index_named(label)
        if is_index and not _ALTERED.search(plain(inside)):
            return Label(name)
    elif ending := re.search(rf"(?:,? in |[_ ,]+)((?:1e\d+[_ ])?m3|{_TEMPERATURE}|k)$", label, re.IGNORECASE):
        return Label(label[: ending.start()], ending[1].replace("_", " ").lower(), window)
    elif re.search("[_ ]F$", label) and indices.index_named(label[:-2]):
        return Label(label[:-2], "degF", window)
    return Label(label, "", window)


def window_in(lines: Sequence[str]) -> int:
    """The months of a running mean that the lines declare; 0 if none, or if they first say "monthly"."""
    words = plain(_joined(lines))
    match = _WINDOW.search(words)
    if not match or re.search(r"\bmonthly\b.*\b(?:r?oni|is|are)\b", words[: match.start()]):
        return 0
    length = match[1] or match[2]
    return _LENGTHS.get(length) or int(length)


def base_period_in(lines: Sequence[str]) -> str:
    """The last base period that the lines name, since remarks on the source precede those on the series."""
    periods = _BASE.findall(_joined(lines))
    return "–".join(periods[-1]) if periods else ""


def subject_of(lines: Sequence[str]) -> Index | None:
    """The index that titles or a file name are about."""
    # The Climate Explorer describes its series as "name [units] description", under many other remarks.
    for line in sorted(lines, key=lambda line: not re.match(r"\S+ \[.*\] ", line)):
        if _UNRELATED.search(plain(line[:300])):
            return None
        if index := indices.index_mentioned(line[:300]):
            return index
    return None


def other_subject(lines: Sequence[str]) -> str:
    """What titles are about if no known index measures it, such as ``"rainfall"``."""
    match = _OTHER_SUBJECT.search(plain(_joined(lines)))
    return match[0] if match and not any(indices.index_mentioned(line[:300]) for line in lines) else ""


def is_relative(index: Index, lines: Sequence[str]) -> bool:
    """Whether titles turn a Niño region into its relative form."""
    subject = subject_of(lines[:1])
    is_called_so = subject is not None and subject.name == f"r{index.name}"
    return is_called_so or bool(re.match(r"(weekly |monthly )?relative sst", plain(" ".join(lines[:1]))))


def _joined(lines: Sequence[str]) -> str:
    return " ".join(line[:300] for line in lines)
