"""The climate indices that Tradewind knows: their names, their spellings and their events."""

import re
import unicodedata
from dataclasses import dataclass
from math import inf

MAX_SST_ANOMALY = 15.0  # kelvin; a tropical total is larger in any unit


@dataclass(frozen=True)
class Events:
    """The names of an index's events. A value at or beyond ``±threshold`` is one.

    ``strengths`` gives each class of strength with the absolute value at which it begins.
    """

    threshold: float
    below: str
    above: str
    strengths: tuple[tuple[str, float], ...] = ()


ENSO = Events(
    0.5, "La Niña", "El Niño", (("weak", 0.5), ("moderate", 1.0), ("strong", 1.5), ("very strong", 2.0))
)
# Our own classes, and not Peru's official ones. Niño 1+2 swings further than Niño 3.4, so they are wider.
COASTAL = Events(
    0.5,
    "coastal La Niña",
    "coastal El Niño",
    (("weak", 0.5), ("moderate", 1.0), ("strong", 2.0), ("very strong", 3.0)),
)
DIPOLE = Events(0.4, "negative dipole", "positive dipole")


@dataclass(frozen=True)
class Index:
    """A known index, with its standard ``name`` and the months that each value averages, its ``window``.

    ``pattern`` matches its other names once `plain` has simplified them. A long record is taken to hold
    totals, not anomalies, if its mean is more than ``totals_beyond`` standard deviations from zero.
    """

    name: str
    title: str
    pattern: str
    units: str = ""
    window: int = 1
    events: Events | None = None
    is_sst: bool = False
    totals_beyond: float = 1


def _sst(name: str, title: str, pattern: str, window: int = 1, events: Events | None = None) -> Index:
    return Index(name, title, pattern, "K", window, events, is_sst=True)


_NINO = r"(?:(?:el )?ni.[oa] ?|n(?=3 ?4))"
_NINO_REGIONS = {
    "12": ("1+2", r"1(?: ?2)?"),
    "3": ("3", r"3(?! 4\b)"),
    "4": ("4", "4"),
    "34": ("3.4", "3 ?4"),
}
_WWV, _T300 = "(?:wwv|warm water volume)", "t300"


def _nino_indices() -> list[Index]:
    found = []
    for code, (region, digits) in _NINO_REGIONS.items():
        events = {"34": ENSO, "12": COASTAL}.get(code)
        relative = rf"(?:r|rel|relative) ?{_NINO}{digits}|{_NINO}{digits} ?(?:r|a? ?rel|relative)"
        found.append(_sst(f"rnino{code}", f"Relative Niño {region}", relative, events=events))
        found.append(_sst(f"nino{code}", f"Niño {region}", f"{_NINO}{digits}a?", events=events))
    return found


_INDICES = [
    _sst("roni", "RONI", "roni(?: 3 ?4)?|rel(?:ative)? (?:oni|oceanic ni.o)", 3, ENSO),
    _sst("oni", "ONI", "oni(?: (?:ni.o ?)?3 ?4)?|oceanic ni.o", 3, ENSO),
    _sst("icen", "Coastal El Niño Index", "icen|indice costero(?: el ni.o)?|coastal el ni.o", 3, COASTAL),
    *_nino_indices(),
    _sst("dmi_west", "Dipole, western pole", "dmi ?west|wtio"),
    _sst("dmi_east", "Dipole, eastern pole", "dmi ?east|setio"),
    _sst("siod", "Southern Indian Ocean Dipole", "siod|(?:southern|subtropical) indian ocean dipole"),
    _sst("dmi", "Dipole Mode Index", "dmi|iod|dipole mode|indian ocean dipole", events=DIPOLE),
    _sst("npmm", "North Pacific Meridional Mode", "npmm"),
    _sst("spmm", "South Pacific Meridional Mode", "spmm"),
    _sst("iob", "Indian Ocean Basin mode", "iob"),
    _sst("tna", "Tropical North Atlantic", "tnaa?|tropical north(?:ern)? atlantic"),
    _sst("tsa", "Tropical South Atlantic", "tsaa?|tropical south(?:ern)? atlantic"),
    _sst("atl3", "Atlantic Niño", "atl ?3"),
    _sst("sasd", "South Atlantic Subtropical Dipole", "sasd"),
    Index("wwv_w", "Warm water volume, west", f"{_WWV} w(?:est)?|{_WWV} .*120e 155w|west(?:ern)? {_WWV}"),
    Index("wwv_e", "Warm water volume, east", f"{_WWV} e(?:ast)?|{_WWV} .*155w 80w|east(?:ern)? {_WWV}"),
    Index("wwv", "Warm water volume", f"{_WWV}(?: c)?"),
    Index("t300_w", "Upper 300 m temperature, west", f"{_T300} w(?:est)?", "K"),
    Index("t300_e", "Upper 300 m temperature, east", f"{_T300} e(?:ast)?", "K"),
    Index("t300", "Upper 300 m temperature", f"{_T300}(?: c)?", "K"),
    Index("heat_content", "Heat content, 130°E–80°W", "heat content|130e 80w", "K"),
    Index("heat_content_160e", "Heat content, 160°E–80°W", "heat content 160e|160e 80w", "K"),
    Index("heat_content_180w", "Heat content, 180–100°W", "heat content 180w|180w 100w", "K"),
    Index("ssh_w", "Equatorial sea level, west", "ssh w(?:est)?", totals_beyond=5),
    Index("ssh_e", "Equatorial sea level, east", "ssh e(?:ast)?", totals_beyond=5),
    Index("ssh_eq", "Equatorial sea level", "ssh eq", totals_beyond=5),
    Index("heat_w", "Equatorial heat content, west", "heat w", totals_beyond=5),
    Index("heat_e", "Equatorial heat content, east", "heat e", totals_beyond=5),
    Index("heat_eq", "Equatorial heat content", "heat eq", totals_beyond=5),
    Index("u850_w", "Trade wind, west Pacific", "u850 w|wpac850|trade wind .*west pacific", "m s-1"),
    Index("u850_c", "Trade wind, central Pacific", "u850 c|cpac850|trade wind .*central pacific", "m s-1"),
    Index("u850_e", "Trade wind, east Pacific", "u850 e|epac850|trade wind .*east pacific", "m s-1"),
    Index("olr", "Outgoing long-wave radiation", "olr|outgoing long ?wave radiation", "W m-2"),
    Index("soi", "Southern Oscillation Index", "soi|southern oscillation|tahiti .*darwin", totals_beyond=inf),
    Index("mei", "Multivariate ENSO Index", "mei(?: ?v2)?|multivariate enso", window=2, totals_beyond=inf),
    Index("pdo", "Pacific Decadal Oscillation", "pdo|pacific decadal oscillation", totals_beyond=inf),
]
KNOWN = {index.name: index for index in _INDICES}

# The two halves of the recharge oscillator, best first.
ENSO_TEMPERATURES = ("nino34", "rnino34", "nino3", "oni", "roni", "nino4", "nino12", "mei")
HEAT_CONTENTS = (
    "wwv", "t300", "heat_eq", "heat_content", "Hm", "ssh_eq", "heat_content_160e",
    "wwv_w", "t300_w", "heat_w", "Hw", "ssh_w", "h_west",
)  # fmt: skip

_FILLER = re.compile(
    r"\b(?:index|anom\w*|annom|ssta?|total|climadjust|norm|standardi[sz]ed|monthly|mean|value|region"
    r"|(?<!water )volume)\b"
)

# Words that say who made an index, or that it is a total. They may be all that tells two columns apart.
_QUALIFIER = re.compile(
    r"\b(?:noaa|cpc|psl|ncei|ncep|bom|jma|(?:ersst|oisst|hadisst) ?v?\d?|indice|obs|observed|abs|absolute|raw"
    r"|actual|full|totals|temp|temperatures?|sea surface)\b"
)


def unaccented(text: str) -> str:
    """In lower case and without accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).lower()


def plain(text: str) -> str:
    """Lower-case words without accents or punctuation: ``"Niño-3.4"`` gives ``"nino 3 4"``."""
    return " ".join(re.findall(r"(?:[^\W_]|\ufffd)+", unaccented(text)))


def _without_filler(text: str) -> str:
    return " ".join(_FILLER.sub(" ", plain(text)).split())


def index_named(label: str) -> Index | None:
    """The index that a whole label names. ``nino34_lag3`` is not Niño 3.4."""
    words = re.sub(r"(?<=\d)(?:anom|ssta)$", "", _without_filler(label))
    return next((index for index in _INDICES if re.fullmatch(index.pattern, words)), None)


def index_described(label: str) -> Index | None:
    """The index that a label names, perhaps beside its provider or a word such as "absolute"."""
    return index_named(label) or index_named(_QUALIFIER.sub(" ", plain(label)))


def index_mentioned(text: str) -> Index | None:
    """The first index that a title or file name mentions; of two at one place, the longer."""
    words = _without_filler(text)
    found = [
        ((match.start(), -match.end()), index)
        for index in _INDICES
        if (match := re.search(rf"\b(?:{index.pattern})\b", words))
    ]
    return min(found, key=lambda pair: pair[0])[1] if found else None


def monthly_name(name: str) -> str:
    """The monthly index whose three-month mean this is, as ``nino34`` for ``oni``; or else the same name."""
    return {"oni": "nino34", "roni": "rnino34"}.get(name, name)


def title_of(name: str) -> str:
    """An index's name as a page shows it."""
    return KNOWN[name].title if name in KNOWN else name


def window_of(name: str, stated: int = 1) -> int:
    """The months that each value averages. ONI is a seasonal mean even where nothing says so."""
    return stated if stated > 1 or name not in KNOWN else KNOWN[name].window


def events_of(name: str) -> Events | None:
    """How an index's events are defined, if it has any."""
    return KNOWN[name].events if name in KNOWN else None
