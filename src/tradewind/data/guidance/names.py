"""Names each dynamical model as a forecaster would, and knows which names mean the same model."""

import re
from collections.abc import Iterable

from tradewind import indices, timeline

NMME_MEAN = "NMME mean"
CANSIPS = "ECCC CanSIPS"
# Every pattern here matches `indices.plain` words.
_MODELS = {
    "ECMWF SEAS5": r"seas ?5(?: 1)?|(?:ecmwf|ecmf) (?:s|sys|system)? ?51?",
    "NCEP CFSv2": r"cfs ?v?2|(?:ncep|kwbc) (?:s|sys|system)? ?2",
    "ECCC CanESM5": r"canesm ?5(?: 1)?",
    "ECCC GEM5.2-NEMO": r"gem ?5 ?2(?: ?nemo)?",
    CANSIPS: r"cansips?(?: ?ic ?4)?(?! ?(?:ic|v) ?\d)",
    "NASA GEOS-S2S": r"geos ?(?:s2s|5 ?v2)(?! ?3)|nasa gmao|^nasa$",
    "NCAR CCSM4": r"ccsm ?4",
    "NCAR CESM1": r"cesm ?1",
    "GFDL SPEAR": r"spear",
    "BoM ACCESS-S": r"access ?s ?2?|aus (?:access|relative)",
    "JAMSTEC SINTEX-F": r"sintex ?f?",
    "CMCC SPS3.5": r"sps ?3 ?5|cmcc (?:s|sys|system)? ?35",
    "CMCC SPS4": r"sps ?4|cmcc (?:s|sys|system)? ?4",
    "DWD GCFS2.1": r"gcfs ?2 ?1|dwd (?:s|sys|system)? ?21",
    "DWD GCFS2.2": r"gcfs ?2 ?2|dwd (?:s|sys|system)? ?22",
}
# The versions of one centre's system share their errors, so they count as one model.
_CENTRES = {
    "ECMWF": r"ecmwf|ecmf|seas ?\d",
    "UKMO": r"ukmo|egrr|met ?office|glosea ?\d?",
    "Météo-France": r"met(?:eo)? ?france|lfpw",
    "DWD": r"dwd|edzw|gcfs ?\d?",
    "CMCC": r"cmcc|cnmc",
    "JMA": r"jma|rjtd",
    "BoM": r"bom|ammc",
    "ECCC": r"eccc|cwao|cansips\w*|cancm ?\di?|cmc ?\d|gem ?\d? ?nemo",
    "NCEP": r"ncep|kwbc",
}
_CANSIPS_PARTS = frozenset({"ECCC CanESM5", "ECCC GEM5.2-NEMO"})
_NMME_PARTS = _CANSIPS_PARTS | {"NCEP", "NASA GEOS-S2S", "NCAR CCSM4", "NCAR CESM1", "GFDL SPEAR"}
_MEAN = re.compile(r"\b(?:multi ?model|mme?|consensus|consol\w*)\b|^(?:ensemble |all )?(?:mean|average)$")
_MONTHS = "|".join(f"{name}|{name[:3]}" for name in timeline.MONTH_NAMES)
_NOT_A_NAME = re.compile(
    r"(?<![^\W_])(?:(?:re|hind|fore)+casts?|[fh]cst|fc|hc|real.?time|seasonal|monthly|means?|ensmean|ensemble"
    r"|members|anom\w*?|totals?|ssta?|tos|tmpsfc|index|indices|latest|new|data|copy|of|the|and|for|from|to"
    r"|(?:r|rel|relative)?.?ni[nñ]o.?3.?4(?:mon)?|r?oni|dmi|iod|(?:rel)?enso|guidance|plumes?"
    rf"|(?:{_MONTHS})?(?:19|20)\d\d(?:-?\d\d){{0,3}}(?:ic)?|(?:{_MONTHS})(?:ic)?|\(\d+\))(?![^\W_])",
    re.IGNORECASE,
)
_MAX_WORDS = 4


def known_name(text: str, *, whole: bool = False) -> str:
    """The name of the model that the text mentions, or that is the ``whole`` of it; or an empty string."""
    words = indices.plain(text)
    for name, pattern in _MODELS.items():
        is_whole = words == indices.plain(name) or re.fullmatch(pattern, words)
        if is_whole or (not whole and re.search(rf"\b(?:{pattern})\b", words)):
            return name
    return ""


def name_from(labels: Iterable[str]) -> str:
    """Name a model from a file's title, its name and the like, best first.

    Dates and words such as "hindcast" are left out, so that all of a model's files give one name.
    """
    names = [_bare(text) for text in labels]
    known = (known_name(name) for name in names)
    short = (name for name in names if indices.plain(name) and len(name.split()) <= _MAX_WORDS)
    return next(filter(None, known), "") or next(short, "")


def system_name(centre: str, system: object) -> str:
    """Name a system of C3S from its centre's code and its number."""
    centre = _centre_of(centre) or centre
    return known_name(f"{centre} {system}") or (f"{centre} system {system}" if system else centre)


def is_mean(name: str) -> bool:
    """Whether the name is that of a mean of several centres' models."""
    return name == NMME_MEAN or bool(_MEAN.search(indices.plain(name)))


def share_a_model(first: str, second: str) -> bool:
    """Whether two names cover any model in common. A mean of unknown models may cover any."""
    is_unknown_mean = any(is_mean(name) and name != NMME_MEAN for name in (first, second))
    return is_unknown_mean or bool(_parts(first) & _parts(second))


def _bare(text: str) -> str:
    words = re.sub(r"[_,:;]|(?<!\d)\.|\.(?!\d)", " ", _NOT_A_NAME.sub(" ", text)).split()
    name = " ".join(words).strip(" -–")
    return NMME_MEAN if name.upper() == "NMME" else name


def _parts(name: str) -> frozenset[str]:
    if name == NMME_MEAN:
        return _NMME_PARTS
    if name in _CANSIPS_PARTS:
        return frozenset({name})
    centre = _centre_of(name)
    return _CANSIPS_PARTS if centre == "ECCC" else frozenset({centre or name})


def _centre_of(text: str) -> str:
    words = indices.plain(text)
    return next((name for name, pattern in _CENTRES.items() if re.search(rf"\b(?:{pattern})\b", words)), "")
