"""Reads the small files in which ECCC, JAMSTEC and the Bureau of Meteorology give one monthly issue."""

import json
import re

import numpy as np
import pandas as pd

from tradewind import indices, timeline
from tradewind.data.archives.entries import REAL_TIME, Entry, values_from_rows
from tradewind.data.tabular import cells, dates
from tradewind.data.tabular.cells import Row
from tradewind.data.tabular.codes import without_codes
from tradewind.errors import InputError

_CANSIPS_HEADER = re.compile(r"""\A\W*INDEX["']?[,;\t]""")
_CANSIPS_NAME = re.compile(r"indices_month_(\d{4})(\d\d)_\d{6}")
_SINTEX_HEADER = re.compile(r"\A\W*time\W+Obs\W+Mean\W.*\bN\dK\d")
_SINTEX_MEMBER = re.compile(r"N\dK\d\w*")
_BOM_MEANS = re.compile(r'"mean"\s*:\s*\{\s*"[A-Z][a-z]{2} \d{4}"')


def entries_in(text: str, stem: str) -> list[Entry]:
    """The forecasts in a file whose name is ``stem``; none if it has another layout."""
    named = indices.index_mentioned(stem)
    index = named.name if named else ""
    if _CANSIPS_HEADER.match(text) and (first := _CANSIPS_NAME.search(stem)):
        return _cansips(cells.text_sheet(text).rows, timeline.parse_month(f"{first[1]}-{first[2]}"))
    if _SINTEX_HEADER.match(text):
        return [_sintex(cells.text_sheet(text).rows, index)]
    if _BOM_MEANS.search(text):
        return [_bom(text, index)]
    return []


def _cansips(rows: list[Row], init: int) -> list[Entry]:
    """A row for each index. Its months are headed partly in French, so they are counted from the name's."""
    entries = []
    for row in rows[1:]:
        if index := indices.index_named(row.cell(0)):
            values = _numbers(row, range(1, len(rows[0].cells)))[:, None]
            entries.append(_entry("ECCC CanSIPS", index.name, init + np.arange(len(values)), values))
    return entries


def _sintex(rows: list[Row], index: str) -> Entry:
    """Its rows of observations are those in which the members agree."""
    columns = [k for k, cell in enumerate(rows[0].cells) if _SINTEX_MEMBER.fullmatch(cell)]
    members = pd.DataFrame([_numbers(row, columns) for row in rows[1:]])
    is_forecast = (members.max(axis=1) > members.min(axis=1)).to_numpy()
    if not is_forecast.any():
        raise InputError("its members are alike in every month, so it holds no forecast. Download it again.")
    months = dates.from_cells([row.cell(0) for row in rows[1:]], [row.line for row in rows[1:]]).months
    return _entry("JAMSTEC SINTEX-F", index, months[is_forecast], members[is_forecast].to_numpy())


def _bom(text: str, index: str) -> Entry:
    try:
        means = pd.Series(json.loads(text)["data"]["mean"]).astype(float).dropna()
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"it is not the Bureau's JSON of a plume ({error!r}). Save it again.") from error
    if means.empty:
        raise InputError("its plume holds no forecast. Save it again.")
    months = dates.from_cells(list(means.index), range(1, len(means) + 1)).months
    return _entry("BoM ACCESS-S", index, months, means.to_numpy()[:, None])


def _numbers(row: Row, columns: range | list[int]) -> np.ndarray:
    numbers = [cells.to_number(row.cell(column)) for column in columns]
    if None in numbers:
        raise InputError(f"line {row.line}: {row.cell(columns[numbers.index(None)])!r} is not a number.")
    return without_codes(np.array(numbers, float))


def _entry(model: str, index: str, months: np.ndarray, values: np.ndarray) -> Entry:
    """From ``(month, member)``. The first month that is forecast is taken as the start."""
    step, member = np.indices(values.shape).reshape(2, -1)
    rows = {
        "init": months.min(),
        "lead": months[step] - months.min(),
        "member": member,
        "forecast": values.ravel(),
    }
    return Entry(
        model, index, REAL_TIME, values_from_rows(pd.DataFrame(rows)), window=1, credit=model.split()[0]
    )
