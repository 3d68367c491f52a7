"""Reads anyone's past forecasts from a table: a row for each forecast, or a column for each lead."""

import re

import numpy as np
import pandas as pd

from tradewind import indices, timeline
from tradewind.data.archives.axes import NotForecastsError
from tradewind.data.archives.entries import UNSTATED, Archive, Entry, lead_of_season, values_from_rows
from tradewind.data.tabular import cells, dates
from tradewind.data.tabular.cells import Row, Sheet
from tradewind.data.tabular.codes import without_codes
from tradewind.errors import InputError
from tradewind.forecast import MAX_LEAD

_COLUMNS = {
    "init": r"(?:init|start|issued?)(?: (?:time|date|month|lead))?",
    "lead": r"lead(?: time| months?)*",
    "valid": r"valid(?: time)?",
    "season": r"(?:target )?season",
    "forecast": r"(?:forecast|mean|value|prediction)(?: mean| k| c| deg ?c)?",
    "below": r"below|la ?nina",
    "neutral": r"neutral|normal",
    "above": r"above|el ?nino",
    "model": r"model|forecaster",
    "member": r"member",
    "target": r"target|index|variable",
    "window": r"window",
}
_LEAD_PREFIX = re.compile(r"^l(?:ead)?[ _]?", re.IGNORECASE)
_MEMBER = re.compile(r"(?:m|mem|member|e|ens|r) ?\d+")


def from_sheet(sheet: Sheet, stem: str, mentions_xro: bool) -> Archive:
    """Read one sheet's forecasters. One with no name is called ``stem``, the file's name.

    XRO's group tables have monthly values, and give lead 0 to the last month observed.
    """
    header, columns = _header(sheet)
    body = _body(sheet, header, columns["init"])
    is_xro = "lead" in header.cell(columns["init"]).lower()
    if is_xro and not mentions_xro:
        raise InputError(
            "it is laid out as XRO's tables are, whose lead 0 is a month observed. If it is one, "
            "put XRO in the file's name. If not, head the first column init."
        )
    rows = pd.DataFrame({"init": _months(body, columns["init"])})
    for name in {"model", "member", "target"} & set(columns):
        rows[name] = cells.one_spelling(row.cell(columns[name]) for row in body)
    default_window = 1 if is_xro else 3
    rows["window"] = _whole_numbers(body, columns["window"], 1, 12) if "window" in columns else default_window
    if {"lead", "valid", "season"} & set(columns):
        rows = _long(rows.assign(lead=_leads(rows["init"].to_numpy(), body, columns)), body, header, columns)
    else:
        rows = _wide(rows, body, header)
    if is_xro:
        rows = rows.assign(init=rows["init"] + 1, lead=rows["lead"] - 1)
    if not rows["lead"].between(-1, MAX_LEAD).all():
        raise InputError(
            f"its leads run from {rows['lead'].min()} to {rows['lead'].max()}, not within −1 to {MAX_LEAD}."
        )

    index = _index_of(sheet, header, stem, is_xro)
    rows = rows.assign(model=rows.get("model", "XRO" if is_xro else stem), target=rows.get("target", index))
    entries = []
    for (model, target, window), group in rows.groupby(["model", "target", "window"], sort=False):
        named = indices.index_named(target)
        name = named.name if named else target
        entries.append(Entry(model or stem, name, UNSTATED, values_from_rows(group), window))
    note = "Its values are taken as three-month means, and init as the first month not observed."
    return Archive(entries, [] if is_xro or "window" in columns else [note])


def _body(sheet: Sheet, header: Row, init_column: int) -> list[Row]:
    """The rows of forecasts, without repeated headers, a row of units, or remarks below the table."""
    body = [row for row in sheet.rows if row.line > header.line and row.cells != header.cells]
    while body and sum(map(bool, body[-1].cells)) == 1:
        body.pop()
    if body and not (body[0].cell(init_column) or any(re.match(r"[-+.]*\d", cell) for cell in body[0].cells)):
        body.pop(0)
    if not body:
        raise InputError(f"line {header.line}: no forecast follows the header.")
    cells.check_widths(body, len(header.cells), exact=sheet.spaced)
    return body


def _index_of(sheet: Sheet, header: Row, stem: str, is_xro: bool) -> str:
    """The index that the sheet's name, a heading or the file's name gives, or an empty string."""
    named = (indices.index_named(text) for text in (sheet.name, *header.cells))
    if index := next(filter(None, named), None) or indices.index_mentioned(stem):
        return index.name
    if is_xro:
        return "rnino34" if "rel" in stem.lower() else "nino34"
    return ""


def _header(sheet: Sheet) -> tuple[Row, dict[str, int]]:
    """The first row that names an ``init`` column, and the position of each column that it names."""
    for row in sheet.rows[:50]:
        words = [indices.plain(cell) for cell in row.cells]
        matches = {
            name: [k for k, word in enumerate(words) if re.fullmatch(pattern, word)]
            for name, pattern in _COLUMNS.items()
        }
        if not matches["forecast"]:
            matches["forecast"] = [k for k, cell in enumerate(row.cells) if indices.index_named(cell)]
        if matches["init"] and sum(map(bool, row.cells)) > 1:
            if ambiguous := [name for name, positions in matches.items() if len(positions) > 1]:
                raise InputError(f"line {row.line}: two columns could hold the {ambiguous[0]}. Rename one.")
            return row, {name: positions[0] for name, positions in matches.items() if positions}
    raise NotForecastsError(
        "it has no column named init. A table of forecasts needs init, lead and forecast."
    )


def _leads(inits: np.ndarray, body: list[Row], columns: dict[str, int]) -> np.ndarray:
    """Each row's lead. Conventions differ, so a period that is given as well must agree with it."""
    leads = []
    if "lead" in columns:
        leads.append(_whole_numbers(body, columns["lead"], -1, MAX_LEAD))
    if "valid" in columns:
        leads.append(_months(body, columns["valid"]) - inits)
    if "season" in columns and re.search(r"\d{4}", body[0].cell(columns["season"])):
        leads.append(_months(body, columns["season"]) - inits)
    elif "season" in columns:
        ahead = lead_of_season(inits, [row.cell(columns["season"]) for row in body])
        if np.isnan(ahead).any():
            line = body[np.isnan(ahead).argmax()].line
            raise InputError(f"line {line}: its season is not one such as DJF or DJF 2016.")
        # A season's name does not give its year, so that comes from the lead, if there is one.
        years_ahead = timeline.year_of(leads[0] + 1) if leads else 0
        leads.append(ahead.astype(int) + timeline.month_of(years_ahead))
    if len(differ := np.flatnonzero(np.ptp(leads, axis=0))):
        raise InputError(
            f"line {body[differ[0]].line}: its lead does not match its period. "
            "Count from the first month not observed to the period's first month, or leave the lead out."
        )
    return leads[0]


def _long(rows: pd.DataFrame, body: list[Row], header: Row, columns: dict[str, int]) -> pd.DataFrame:
    """Add the values of a table that has a row for each start and lead."""
    members = [k for k, cell in enumerate(header.cells) if _MEMBER.fullmatch(indices.plain(cell))]
    has_odds = {"below", "above"} <= set(columns) and "member" not in columns
    if len(members) > 1 and "member" not in columns and not has_odds:
        return pd.concat([rows.assign(member=k, forecast=_numbers(body, k)) for k in members])
    if "forecast" in columns:
        rows["forecast"] = _numbers(body, columns["forecast"])
    elif not has_odds:
        raise InputError("it has no column named forecast, nor a pair named below and above.")
    return rows.assign(**_odds(body, columns)) if has_odds else rows


def _odds(body: list[Row], columns: dict[str, int]) -> dict[str, np.ndarray]:
    sides = [side for side in ("below", "above", "neutral") if side in columns]
    odds = np.array([_numbers(body, columns[side]) for side in sides])
    odds /= 100 if (odds > 1).any() else 1
    total = odds.sum(axis=0)
    for is_wrong, fault in (
        ((odds < 0).any(axis=0), "are negative"),
        (total > 1.025, "add up to more than 100%"),
        ((total < 0.975) & ("neutral" in sides), "add up to less than 100%"),
    ):
        if is_wrong.any():
            raise InputError(f"line {body[is_wrong.argmax()].line}: its odds {fault}.")
    return {"below": odds[0], "above": odds[1]}


def _wide(rows: pd.DataFrame, body: list[Row], header: Row) -> pd.DataFrame:
    """Add the values of a table that has a column for each lead."""
    headings = [cells.to_number(_LEAD_PREFIX.sub("", cell)) for cell in header.cells]
    leads = {k: int(n) for k, n in enumerate(headings) if n is not None and n.is_integer() and abs(n) < 1e4}
    if not leads or any(lead and lead % 1 > 0 for lead in headings):
        raise InputError("it has no column named lead, nor columns headed by whole leads such as 0, 1 and 2.")
    return pd.concat([rows.assign(lead=lead, forecast=_numbers(body, k)) for k, lead in leads.items()])


def _months(body: list[Row], column: int) -> np.ndarray:
    """A column of dates as month numbers. A season gives its first month."""
    stamps = dates.from_cells([row.cell(column) for row in body], [row.line for row in body])
    return stamps.months - stamps.window // 2


def _numbers(body: list[Row], column: int) -> np.ndarray:
    numbers = [cells.to_number(row.cell(column).removesuffix("%").strip()) for row in body]
    if None in numbers:
        row = body[numbers.index(None)]
        raise InputError(
            f"line {row.line}: {row.cell(column)!r} is not a number. Write NaN if there is none."
        )
    return without_codes(np.array(numbers, float))


def _whole_numbers(body: list[Row], column: int, lowest: int, highest: int) -> np.ndarray:
    numbers = _numbers(body, column)
    if len(wrong := np.flatnonzero(~np.isin(numbers, np.arange(lowest, highest + 1)))):
        row = body[wrong[0]]
        raise InputError(
            f"line {row.line}: {row.cell(column)!r} is not a whole number of months "
            f"from {lowest} to {highest}."
        )
    return numbers.astype(int)
