"""Reads the forecasts that IRI and NOAA's Climate Prediction Center issued, in their own layouts.

Both issue in the month after the last one observed, so the month of issue is the ``init``.
"""

import html
import json
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from tradewind import timeline
from tradewind.data.archives.entries import REAL_TIME, Archive, Entry, lead_of_season, values_from_rows
from tradewind.data.tabular import dates
from tradewind.errors import InputError

MAX_ANOMALY = 9  # K; the codes for a missing value lie beyond it
CPC_ON_RONI_FROM = timeline.month_of(2026, 2)
PLUME_ROW = re.compile(r"^((?:[ \d-]{3}\d){9})  ([DSC]).(\S+(?: \S+)*)", re.MULTILINE)
_ISSUE = re.compile(r"(?:issued|frm) +([a-z]{3,9}) +(\d{4})", re.IGNORECASE)
_SPELLINGS = {"AUS/ACCESS": "AUS-ACCESS", "CSI-IRI-MM": "CS-IRI-MM", "CPC CONSOLE": "CPC CONSOL"}
_IRI_MEAN_OF_NMME = "CS-IRI-MM"
_PLUME_CREDIT = "International Research Institute for Climate and Society, and the centres in its plume"
# The kinds of model that each mean takes: dynamical and statistical, but not CPC's consolidation.
_MEANS = {"IRI mean": "DS", "IRI dynamical mean": "D", "IRI statistical mean": "S"}
_CATEGORIES, _JSON_ODDS = ["below", "neutral", "above"], ["lanina", "neutral", "elnino"]

PlumeRow = tuple[int, str, str, list[float]]  # the init, the model, its kind, and nine seasons
OddsRow = tuple[int, str, *tuple[float, ...]]  # the init, the season, and each category in percent


def from_json(text: str) -> Archive:
    """Read IRI's JSON of the plume, or of its own or CPC's probabilities."""
    try:
        years = json.loads(text)["years"]
        issues = [(_month(year["year"], issue["month"]), issue) for year in years for issue in year["months"]]
        if "models" in issues[0][1]:
            rows = [(init, model) for init, issue in issues for model in issue["models"]]
            return _plume(
                [(init, str(m["model"]), m["type"][0], [*map(float, m["data"])]) for init, m in rows]
            )
        rows = [(init, row) for init, issue in issues for row in issue["probabilities"]]
        return _odds([(init, str(r["season"]), *(float(r[key]) for key in _JSON_ODDS)) for init, r in rows])
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
        raise InputError(
            f"it is not IRI's JSON of the plume or of probabilities ({error!r}). "
            "Of an outlook, give forecast.nc."
        ) from error


def from_plume_text(text: str) -> Archive:
    """Read IRI's plume as fixed-width text, in hundredths of a kelvin."""
    rows: list[PlumeRow] = []
    for block in re.split(r"^(?=Forecast)", text, flags=re.MULTILINE | re.IGNORECASE):
        if lines := PLUME_ROW.findall(block):
            init = _init_of(block)
            rows += [(init, model, kind, _nine_seasons(numbers)) for numbers, kind, model in lines]
    return _plume(rows)


def _nine_seasons(numbers: str) -> list[float]:
    fields = [numbers[at : at + 4] for at in range(0, 36, 4)]
    if not all(re.fullmatch(r" *-?\d+", each) for each in fields):
        raise InputError(f"{numbers!r} is not nine numbers of four characters. Download it again.")
    return [int(each) / 100 for each in fields]


def from_page(text: str) -> Archive:
    """Read the table of probabilities on a saved copy of CPC's web page."""
    words = " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", text)).split())
    table = re.search(
        r"Season La Niña Neutral El Niño((?: [A-Z]{3}(?: [A-Z][a-z]{2}){0,3}(?: ~?\d+){3})+)", words
    )
    if not table:
        raise InputError("it is a web page without CPC's table of probabilities. Save the page that has it.")
    init, rows = _init_of(words), re.findall(r"([A-Z]{3})\D+(\d+)\D+(\d+)\D+(\d+)", table[1])
    return _odds([(init, season, float(low), float(mid), float(high)) for season, low, mid, high in rows])


def _month(year: Any, month: Any) -> int:
    if not (0 <= month < 12 and 1900 < year < 3000):
        raise InputError(f"it has month {month} of {year}, where IRI counts months from 0 to 11.")
    return timeline.month_of(int(year), int(month) + 1)


def _init_of(text: str) -> int:
    if not (match := _ISSUE.search(text)):
        raise InputError("it has forecasts with no date of issue. Download it again.")
    return int(dates.from_cells([f"{match[1]} {match[2]}"], [1]).months[0])


def _plume(lines: list[PlumeRow]) -> Archive:
    """The plume's means, then its models. Where an issue is listed twice, the second is a correction."""
    forecasts = {}
    for init, label, kind, values in lines:
        model = label.split("  ")[0].strip()
        model = _SPELLINGS.get(model, model)
        for lead, value in enumerate(values):
            if abs(value) < MAX_ANOMALY:
                forecasts[model, init, lead] = kind, value
    if not forecasts:
        raise InputError("its plume holds no forecast. Download it again.")
    columns = ["model", "init", "lead", "kind", "forecast"]
    rows = pd.DataFrame([(*key, *value) for key, value in forecasts.items()], columns=columns)
    rows["index"] = rows["model"].str.contains("RELATIVE").map({True: "rnino34", False: "nino34"})
    entries = []
    for name, kinds in _MEANS.items():
        if len(pool := rows[rows["kind"].isin(list(kinds)) & (rows["index"] == "nino34")]):
            mean = pool.groupby(["init", "lead"])["forecast"].mean().reset_index()
            entries.append(Entry(name, "nino34", REAL_TIME, values_from_rows(mean), is_dynamical=False))
    for (model, index), group in rows.groupby(["model", "index"]):
        is_dynamical = set(group["kind"]) == {"D"} and model != _IRI_MEAN_OF_NMME
        entry = Entry(model, index, REAL_TIME, values_from_rows(group), is_minor=True, credit=_PLUME_CREDIT)
        entries.append(replace(entry, is_dynamical=is_dynamical))
    return Archive(entries, ["The plume's models each have their own base period."])


def _odds(odds: list[OddsRow]) -> Archive:
    """Probabilities. IRI's first season begins in the month of issue, and CPC's a month before."""
    rows = pd.DataFrame(odds, columns=["init", "season", *_CATEGORIES])
    rows["lead"] = lead_of_season(rows["init"], rows["season"])
    total = rows[_CATEGORIES].sum(axis=1)
    # An issue that is listed twice may be the next one under the wrong date, so the first stands.
    is_repeat = rows.duplicated(["init", "lead"]).groupby(rows["init"]).cummax()
    adds_up = total.between(97, 103) & (rows[_CATEGORIES] >= 0).all(axis=1)
    is_valid = rows["lead"].notna() & adds_up & ~is_repeat
    rows = rows.assign(below=rows["below"] / total, above=rows["above"] / total)
    rows = rows[is_valid].astype({"lead": int})
    if rows.empty:
        raise InputError("it has no probabilities that add up to 100. Download it again.")
    centre = "CPC" if (rows["lead"] == -1).any() else "IRI"
    is_relative = (rows["init"] >= CPC_ON_RONI_FROM) & (centre == "CPC")
    entries = [
        Entry(f"{centre} probabilities", "roni" if on_roni else "oni", REAL_TIME, values_from_rows(group))
        for on_roni, group in rows.groupby(is_relative)
    ]
    if dropped := int((~is_valid).sum()):
        return Archive(entries, [f"{dropped} rows are left out as repeats, or for not adding up to 100."])
    return Archive(entries)
