"""The present state of an index, and the peak of the event at hand, counted from the members."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tradewind import timeline
from tradewind.forecast import Task
from tradewind.indices import Events
from tradewind.inputs import Inputs
from tradewind.report.news import HORIZON
from tradewind.timeline import Floats, Months
from tradewind.workflows.outlook.numbers import plain

SIGNS = {"below": -1, "above": 1}
SEASONS_BACK = 18  # enough to reach the start of the last El Niño year
PEAK_QUANTILES = (0.1, 0.5, 0.9)


@dataclass(frozen=True)
class Trajectories:
    """Each member's seasons as ``(season, member)``: the observed ones, and then the forecast's.

    ``firsts`` has each season's first month, and ``latest`` is the row of the last one that is known.
    """

    firsts: Months
    values: Floats
    latest: int

    @classmethod
    def of(cls, history: Inputs, series: str, members: Floats) -> "Trajectories":
        """Join the observations to members of ``(lead, member)``.

        The seasons that straddle the start are neither observed nor forecast, and a peak may lie in them.
        Their missing months are put on a line from the last value to each member's first season. Gaps
        in the observations are bridged by lines too.
        """
        window, first = history.window(series), history.end - SEASONS_BACK - Task.window
        observed = history.months_known(series)
        last, values = int(observed[-1]), history.table([series]).at(observed)[:, 0]
        known = np.interp(np.arange(first, last + 1), observed, values)[:, None]
        # A monthly line reaches the first season's value in its middle month, and a seasonal one in its last.
        steps = history.end + 1 + timeline.months_after_stamp(window) - last
        line = np.linspace(known[-1], members[0], steps + 1)[1:]
        months = np.concatenate([np.repeat(known, members.shape[1], axis=1), line])
        past = timeline.period_means(months, Task.window, window)[: history.end - first]
        firsts = np.arange(first, history.end + len(members))
        return cls(firsts, np.concatenate([past, members]), last - Task.window + 1 - first)


def present_state(paths: Trajectories, history: Inputs, series: str, events: Events | None) -> dict[str, Any]:
    """The latest whole season, and the latest month if the series is monthly. Either may be estimated."""
    first, value = paths.firsts[paths.latest : paths.latest + 1], paths.values[paths.latest, 0]
    has_gap = np.isnan(Task((series,), (0,)).observed(history, first)).item()
    month = None
    if history.window(series) == 1:
        last = history.months_known(series)[-1:]
        newest = history.table([series]).at(last).item()
        month = {"month": timeline.iso(last[0]), "value": plain(newest), **_category(newest, events)}
    return {
        "season": timeline.period_label(first.item()),
        "first_month": timeline.iso(first.item()),
        "value": plain(value),
        **_category(value, events),
        "is_estimated": has_gap or "first_estimated" in history.attrs(series),
        "latest_month": month,
    }


def peaks(
    paths: Trajectories, seasons: Sequence[dict[str, Any]], events: Events, skilful_leads: int
) -> list[dict[str, Any]]:
    """The peak of the event that is under way, and that of the next if one becomes the likeliest outcome."""
    lead_zero = len(paths.firsts) - len(seasons)
    now = _category(paths.values[paths.latest, 0], events)["category"]
    likeliest = [max(each["odds"], key=each["odds"].get) for each in seasons[: min(skilful_leads, HORIZON)]]
    change = next((lead for lead, side in enumerate(likeliest) if side != now), len(likeliest))
    onset = next((lead for lead in range(change, len(likeliest)) if likeliest[lead] in SIGNS), None)
    spans = []
    if now in SIGNS:
        spans.append((now, *_span_under_way(paths, SIGNS[now], events, range(lead_zero, lead_zero + change))))
    if onset is not None:
        winter = coming_winter(int(paths.firsts[lead_zero + onset]))
        # Some members begin before the event is the likeliest outcome, but the last event is not counted.
        first = lead_zero + change if spans else paths.latest + 1
        spans.append((likeliest[onset], first, winter, winter))
    found: list[dict[str, Any]] = []
    stop = lead_zero + skilful_leads
    for side, first, winter, last_year in spans:
        rows = slice(first, min(stop, event_year(paths.firsts).searchsorted(last_year, "right")))
        is_last_winter = paths.firsts[: paths.latest + 1] == timeline.month_of(winter - 1, timeline.NOVEMBER)
        last_winter = SIGNS[side] * paths.values[np.flatnonzero(is_last_winter), 0]
        found.append(
            {
                "category": side,
                "is_under_way": not found and side == now,
                "winter": winter,
                "follows_same_event": bool((last_winter >= events.threshold).any()),
                **_peak(paths, rows, SIGNS[side], events),
            }
        )
    return found


def event_year(first_month: Any) -> Any:
    """The El Niño year of the season that begins in a month. Such a year runs from May–July to April–June."""
    return timeline.year_of(first_month - (timeline.MAY - timeline.JANUARY))


def coming_winter(first_month: int) -> int:
    """The El Niño year in which an event that grows in that season peaks. From February, it is the next."""
    return timeline.year_of(first_month - (timeline.FEBRUARY - timeline.JANUARY))


def _span_under_way(paths: Trajectories, sign: int, events: Events, lasting: range) -> tuple[int, int, int]:
    """The first row in which the present event may peak, its winter, and the last El Niño year to look in.

    ``lasting`` has the rows from the start in which it stays the likeliest outcome. Each year of a long
    event has a peak of its own.
    """
    mean, years = sign * paths.values.mean(axis=1), event_year(paths.firsts)
    winter = last_year = coming_winter(int(paths.firsts[lasting.start]))
    if not any(mean[row] > mean[row - 1] for row in lasting if years[row] == winter):
        # An event that fades through the summer belongs to the winter before.
        winter, last_year = int(years[paths.latest - Task.window]), int(years[lasting.start])
    first = paths.latest
    while first > 0 and round(mean[first - 1], 1) >= events.threshold:
        first -= 1
    return max(first, int(years.searchsorted(winter))), winter, last_year


def _peak(paths: Trajectories, rows: slice, sign: int, events: Events) -> dict[str, Any]:
    """The chance of each strength among all members, and the size and season among those with an event."""
    values, firsts = sign * paths.values[rows], paths.firsts[rows]
    heights, row = values.max(axis=0), values.argmax(axis=0)
    observed, so_far = values[: max(paths.latest + 1 - rows.start, 0), 0], None
    if len(observed):
        so_far = {
            "first_month": timeline.iso(firsts[observed.argmax()]),
            "value": plain(sign * observed.max()),
            "strength": _category(observed.max(), events)["strength"],
        }
        heights = np.maximum(heights, round(observed.max(), 1))  # as `_category` rounds it
    has_event = heights >= min(events.threshold, heights.max())
    size = np.quantile(sign * heights[has_event], PEAK_QUANTILES)
    early, middle, late = np.quantile(firsts[row[has_event]], PEAK_QUANTILES, method="nearest").tolist()
    return {
        "season": timeline.period_label(middle),
        "first_month": timeline.iso(middle),
        "first_month_range": [timeline.iso(early), timeline.iso(late)],
        "quantiles": dict(zip(map(str, PEAK_QUANTILES), plain(size), strict=True)),
        "strength": _category(size[1], events)["strength"],
        "at_least": {name: plain(np.mean(heights >= low)) for name, low in events.strengths},
        "so_far": so_far,
        "chance_passed": plain(np.mean(row < len(observed))),
        "counted_through": timeline.iso(firsts[-1]),
        "may_come_later": bool(values.mean(axis=1).argmax() == len(values) - 1),
    }


def _category(value: float, events: Events | None) -> dict[str, str | None]:
    """The category and strength of a value as the page prints it, to a tenth, which is also NOAA's way."""
    if events is None:
        return {"category": None, "strength": None}
    size = round(abs(float(value)), 1)
    if size < events.threshold:
        return {"category": "neutral", "strength": None}
    strength = next((name for name, low in reversed(events.strengths) if size >= low), None)
    return {"category": "above" if value > 0 else "below", "strength": strength}
