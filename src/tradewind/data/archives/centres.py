"""Reads the forecasts that IRI and NOAA's Climate Prediction Center issued, in their own layouts.

Both issue in the month after the last one observed, so the month of issue is the ``init``.
"""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from tradewind import timeline
from tradewind.data.archives.entries import REAL_TIME, Archive, Entry, gridded
from tradewind.data.tabular import dates
from tradewind.errors import InputError

MISSING = -9  # below this, in kelvin or in hundredths
CPC_ON_RONI_FROM = 12 * 2026 + 1
PLUME_ROW = re.compile(r"^((?:[ \d-]{3}\d){9})  ([DSC]).(\S+(?: \S+)*)", re.MULTILINE)
_ISSUE = re.compile(r"(?:issued|frm) +([a-z]{3,9}) +(\d{4})", re.IGNORECASE)
_SPELLINGS = {"AUS/ACCESS": "AUS-ACCESS", "CSI-IRI-MM": "CS-IRI-MM", "CPC CONSOLE": "CPC CONSOL"}
_MEANS = {"IRI mean": "DS", "IRI dynamical mean": "D", "IRI statistical mean": "S"}

Line = tuple[int, str, str, list[float]]  # of the plume: the issue, the model, its kind and nine seasons
Odds = tuple[
    int, str, float, float, float
]  # the issue, the season, and La Niña, neutral and El Niño in percent


def from_json(text: str) -> Archive:
    try:
        issues = [
            (_month(year["year"], each["month"]), each)
            for year in json.loads(text)["years"]
            for each in year["months"]
        ]
        if "models" in issues[0][1]:
            return _plume(
                [
                    (init, str(m["model"]), m["type"][0], [float(v) for v in m["data"]])
                    for init, each in issues
                    for m in each["models"]
                ]
            )
        return _odds(
            [
                (init, str(row["season"]), float(row["lanina"]), float(row["neutral"]), float(row["elnino"]))
                for init, each in issues
                for row in each["probabilities"]
            ]
        )
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
        raise InputError(
            f"it is not IRI's JSON of the plume or of probabilities ({error!r}). "
            "Of an outlook, give forecast.nc."
        ) from error


def from_plume_text(text: str) -> Archive:
    def lines() -> Iterator[Line]:
        for block in re.split(r"^(?=Forecast)", text, flags=re.MULTILINE | re.IGNORECASE):
            for numbers, kind, model in PLUME_ROW.findall(block):
                fields = [numbers[at : at + 4] for at in range(0, 36, 4)]
                if not all(re.fullmatch(r" *-?\d+", each) for each in fields):
                    raise InputError(
                        f"{numbers!r} is not nine numbers of four characters. Download it again."
                    )
                yield _issued(block), model, kind, [int(each) / 100 for each in fields]

    return _plume(list(lines()))


def from_page(text: str) -> Archive:
    words = " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", text)).split())
    table = re.search(
        r"Season La Niña Neutral El Niño((?: [A-Z]{3}(?: [A-Z][a-z]{2}){0,3}(?: ~?\d+){3})+)", words
    )
    if not table:
        raise InputError("it is a web page without CPC's table of probabilities. Save the page that has it.")
    init, rows = _issued(words), re.findall(r"([A-Z]{3})\D+(\d+)\D+(\d+)\D+(\d+)", table[1])
    return _odds([(init, season, float(low), float(mid), float(high)) for season, low, mid, high in rows])


def _month(year: Any, month: Any) -> int:
    if not (0 <= month < 12 and 1900 < year < 3000):
        raise InputError(f"it has month {month} of {year}, where IRI counts months from 0 to 11.")
    return 12 * int(year) + int(month)


def _issued(text: str) -> int:
    if not (found := _ISSUE.search(text)):
        raise InputError("it has forecasts with no date of issue. Download it again.")
    return int(dates.from_cells([f"{found[1]} {found[2]}"], [1]).months[0])


def _plume(lines: list[Line]) -> Archive:
    """Where an issue is listed twice, the second is a correction."""
    found = {}
    for init, label, kind, values in lines:
        model = label.split("  ")[0].strip()
        model = _SPELLINGS.get(model, model)
        for lead, value in enumerate(values):
            if MISSING < value < -MISSING:
                found[model, init, lead] = kind, value
    if not found:
        raise InputError("its plume holds no forecast. Download it again.")
    rows = pd.DataFrame(
        [(*key, *value) for key, value in found.items()],
        columns=["model", "init", "lead", "kind", "forecast"],
    )
    rows["index"] = rows["model"].str.contains("RELATIVE").map({True: "rnino34", False: "nino34"})
    pools = {
        name: rows[rows["kind"].isin(list(kinds)) & (rows["index"] == "nino34")]
        for name, kinds in _MEANS.items()
    }
    means = [
        Entry(
            name, "nino34", REAL_TIME, gridded(own.groupby(["init", "lead"])["forecast"].mean().reset_index())
        )
        for name, own in pools.items()
        if len(own)
    ]
    models = [
        Entry(model, index, REAL_TIME, gridded(own), is_minor=True)
        for (model, index), own in rows.groupby(["model", "index"])
    ]
    return Archive(means + models, ["The plume's models each have their own base period."])


def _odds(listed: list[Odds]) -> Archive:
    """IRI's first season begins in the month of issue, and CPC's a month before."""
    openings = {timeline.season_name(first): first for first in range(12)}
    rows = pd.DataFrame(listed, columns=["init", "season", "below", "neutral", "above"])
    rows["lead"] = (rows["season"].str.upper().map(openings) - rows["init"] + 1) % 12 - 1
    total = rows[["below", "neutral", "above"]].sum(axis=1)
    # An issue that is listed twice may be the next one under the wrong date, so the first stands.
    is_repeat = rows.duplicated(["init", "lead"]).groupby(rows["init"]).cummax()
    is_sound = (
        rows["lead"].notna()
        & total.between(97, 103)
        & ~is_repeat
        & (rows[["below", "neutral", "above"]] >= 0).all(axis=1)
    )
    rows = rows.assign(below=rows["below"] / total, above=rows["above"] / total)
    rows = rows[is_sound].astype({"lead": int})
    if rows.empty:
        raise InputError("it has no probabilities that add up to 100. Download it again.")
    centre = "CPC" if (rows["lead"] == -1).any() else "IRI"
    is_relative = (rows["init"] >= CPC_ON_RONI_FROM) & (centre == "CPC")
    entries = [
        Entry(f"{centre} probabilities", "roni" if on_roni else "oni", REAL_TIME, gridded(own))
        for on_roni, own in rows.groupby(is_relative)
    ]
    dropped = int((~is_sound).sum())
    return Archive(
        entries, [f"{dropped} rows are left out as repeats, or for not adding up to 100."] * bool(dropped)
    )
