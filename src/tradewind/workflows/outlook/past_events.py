"""Sets the Pacific's heat content and winds beside the same months of past El Niños and La Niñas."""

from typing import Any

import numpy as np

from tradewind import indices, timeline
from tradewind.inputs import Inputs
from tradewind.prepare.episodes import Seasons
from tradewind.prepare.selection import STALE_AFTER
from tradewind.report import Summary
from tradewind.workflows.outlook.event import SIGNS, coming_winter
from tradewind.workflows.outlook.numbers import plain

KINDS = {"heat": indices.HEAT_CONTENTS, "wind": ("u850_w", "u850_c", "u850_e")}
EVENTS_SHOWN = 4
MONTHS_BEFORE, MONTHS_AFTER = 12, 6


def beside_past_events(observed: Inputs, section: Summary) -> list[dict[str, Any]]:
    """The best series of each kind, now and in the strongest past events like the section's."""
    if indices.events_of(section["name"]) is not indices.ENSO:
        return []
    months = np.arange(observed.end - MONTHS_BEFORE, observed.end + MONTHS_AFTER)
    if section["peaks"]:
        winter, sides = section["peaks"][0]["winter"], [section["peaks"][0]["category"]]
    else:
        winter, sides = coming_winter(observed.end), list(SIGNS)
    seasons = Seasons.of(observed, section["series"])
    years = np.arange(timeline.year_of(seasons.first), winter)
    phases, sizes = seasons.winters(years), seasons.at(timeline.month_of(years, timeline.DECEMBER))
    found = []
    for kind, names in KINDS.items():
        name = next((name for name in names if _is_recent(observed, name)), None)
        if name is None:
            continue
        table, last = observed.table([name]), observed.months_known(name)[-1]
        has_data = np.isfinite(table.at(last - 12 * (winter - years))[:, 0])
        events = [
            {
                "winter": year,
                "label": f"{year}–{(year + 1) % 100:02d}",
                "category": side,
                "values": plain(table.at(months - 12 * (winter - year))[:, 0]),
            }
            for side in sides
            for year in _strongest(
                years, sizes, has_data & (phases == SIGNS[side]), EVENTS_SHOWN // len(sides)
            )
        ]
        found.append(
            {
                "kind": kind,
                "series": name,
                "title": indices.title_of(name),
                "units": observed.attrs(name).get("units", ""),
                "months": [timeline.iso(month) for month in months],
                "last_month": timeline.iso(last),
                "values": plain(table.at(months)[:, 0]),
                "events": events,
            }
        )
    return found


def _is_recent(observed: Inputs, name: str) -> bool:
    return name in observed.indices and bool(
        (observed.months_known(name) >= observed.end - STALE_AFTER).any()
    )


def _strongest(years: np.ndarray, sizes: np.ndarray, is_event: np.ndarray, count: int) -> list[int]:
    order = np.argsort(-np.abs(sizes[is_event]), kind="stable")
    return sorted(years[is_event][order[:count]].tolist())
