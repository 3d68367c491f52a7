"""Tells column names and units from the titles above them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tradewind.data.tabular.cells import Row
from tradewind.data.tabular.wide import month_columns
from tradewind.indices import index_named, plain

YEAR = re.compile(r"y|yy|yrs?|years?|yyyy")
MONTH = re.compile(r"m|mm|mo|mon|mth|months?")
SEASON = re.compile(r"seas|season")
DAY = re.compile(r"d|dd|dy|day")
DAY_OF_YEAR = re.compile(r"d|dy|days?|doy|j(?:ulian)? ?day|day of (?:the )?year|yday")
PART_OF_MONTH = re.compile(r"dek|de[kc]ada?|dekade|pentad")
STATION = re.compile(
    r"(?:station|stn|sta|site|gauge|wmo|location|place|city|town|buoy)s?"
    r"(?: ?(?:id|name|no|number|code))?|id|code"
)
LAT = re.compile(r"(?:\w+ )?lat(?:it\w*|s)?(?: (?:deg\w*|dd|n|s|north))*")
LON = re.compile(r"(?:\w+ )?lon(?:g|git\w*|s)?(?: (?:deg\w*|dd|e|east))*")
HEIGHT = re.compile(r"(?:\w+ )?(?:elev\w*|alt|altit\w*)(?: m)?")
# CDT labels such rows LAT or DAILY/LAT, and CPT labels them LAT or cpt:Y.
AXES = (re.compile(f"{LAT.pattern}|(?:cpt )?y"), re.compile(f"{LON.pattern}|(?:cpt )?x"))
DATE = re.compile(
    r"(?:date|time|datetime|week|period|decimal|dec ?year|yyyymm)\b.*|t|month|season|year month"
)
UNITS = re.compile(
    r"units?|[°o\ufffd]? ?c|k|deg(?:rees?)?[ _.]*(?:c|k|celsius)?|celsius|kelvin|c?m|mm\b.*|hpa|mb|%|-|"
    r"[°o\ufffd]? ?f|deg(?:rees?)?[ _.]*(?:f|fahrenheit|kelvin)|fahrenheit|in|inch(?:es)?|"
    r"|(?:1[0e]\S* ?)?m\W*3|m ?/ ?s|m s-1|w ?/? ?m\W*2",
    re.IGNORECASE,
)


class Header(NamedTuple):
    """The title lines above a table, and each column's name and units where the table gives them."""

    titles: list[str]
    names: list[str]
    units: list[str]


def names_time(name: str) -> bool:
    """Whether a heading names a date or a part of one. One letter is too little to go by."""
    word = plain(name)
    return len(word) > 1 and any(p.fullmatch(word) for p in (YEAR, MONTH, SEASON, DAY, PART_OF_MONTH, DATE))


def has_coordinates(lines: Sequence[Row]) -> bool:
    """Whether rows above a table give each column's latitude and longitude."""
    labels = [plain(next((cell for cell in row.cells if cell), "")[:30]) for row in lines[-20:]]
    return all(any(map(axis.fullmatch, labels)) for axis in AXES)


def read_header(lines: Sequence[Row], width: int, date_col: int, spaced: bool) -> Header:
    """Read the lines above a table from the bottom up: units, names, names of groups, then titles."""
    above = [row for row in lines if not re.fullmatch(r"[-=:_ ]+", row.text)]
    if has_coordinates(above):  # of the many rows of headings, only one that names the time is of use here
        timed = [r for r in above if any(YEAR.fullmatch(plain(cell)) for cell in r.cells[: date_col + 1])]
        names = timed[-1].cells[: date_col + 3] if timed else []
        return Header([], [name if names_time(name) else "" for name in names], [])
    is_alone = len(above) > 1 and (
        len(above[-1].cells) == 1 or (len(above[-2].cells) == width and all(above[-2].cells[date_col + 1 :]))
    )
    if is_alone and above[-1].text == above[-1].cell(date_col) and DATE.fullmatch(plain(above[-1].text)):
        above.pop()  # pandas prints the index's name on a line of its own
    units = [cell.strip("[]()") for cell in above.pop().cells] if _ends_with_units(above, date_col) else []
    names = _names(above[-1], width, date_col, spaced) if above else []
    if names:
        above.pop()
    if above and (grouped := _with_groups(names, above[-1], spaced)):
        names, above = grouped, above[:-1]
    return Header([row.text for row in above], names, units)


def _ends_with_units(above: list[Row], date_col: int) -> bool:
    if len(above) < 2 or len(above[-2].cells) != len(above[-1].cells):
        return False
    cells = [cell for col, cell in enumerate(above[-1].cells) if col != date_col]
    return 2 * sum(bool(UNITS.fullmatch(cell)) or cell[0] in "[(" for cell in cells) > len(cells)


def _names(row: Row, width: int, date_col: int, spaced: bool) -> list[str]:
    """The row's cells as column names; none if it is a title."""
    names = row.cells
    if spaced and len(names) != width:  # "Nino 3.4" and "SST (K)" are one name each
        names = re.sub(r"(?i)\b(ni.[oa]) (?=\d)| (?=[\[(])", r"\1", row.text).split()
    months = month_columns(names)
    if date_col in months or (len(names) == width - 1 and not months and _are_surely_names(names)):
        return ["", *names]  # R and pandas write no name over the row labels
    if months:
        return names
    if len(names) < width or (spaced and len(names) > width):
        return []
    is_padded_title = row.text == names[date_col] and not DATE.fullmatch(plain(row.text))
    return [] if is_padded_title else names


def _are_surely_names(words: list[str]) -> bool:
    has_time = any(
        len(word) > 1 and (YEAR.fullmatch(word.lower()) or DATE.fullmatch(word.lower())) for word in words
    )
    is_code_like = all(word.islower() for word in words) and not index_named(" ".join(words))
    return has_time or all(map(index_named, words)) or (is_code_like and any(map(index_named, words)))


def _with_groups(names: list[str], row: Row, spaced: bool) -> list[str] | None:
    """Prefix repeated names, as in ``SST SSTA SST SSTA``, with the groups named on the line above."""
    repeated = [col for col, name in enumerate(names) if name and names.count(name) > 1]
    if not repeated:
        return None
    groups = [cell for cell in row.cells[0 if spaced else repeated[0] :] if cell]
    if len(groups) != names.count(names[repeated[0]]) or len(repeated) % len(groups):
        return None
    group_of = {col: groups[k * len(groups) // len(repeated)] for k, col in enumerate(repeated)}
    return [f"{group_of[col]} {name}" if col in group_of else name for col, name in enumerate(names)]
