"""An outlook's rain in sentences."""

from collections.abc import Sequence
from typing import Any

from tradewind.prepare import Box
from tradewind.report import Summary
from tradewind.report.wording import percent, period

LEAN = 0.395  # the odds from which a tercile stands out: 40% once rounded, as on the maps
LEAN_OF_MEAN = 0.445  # the same for the region's mean, which makes the headline
WIDESPREAD = 0.2  # of the region
SIDES = {"below": "drier", "above": "wetter"}


def place(box: Box | None, stations: Sequence[str] | None) -> str:
    """Where the rain falls, as in "at the 12 stations"."""
    if stations is None:
        return f"over {box}" if box else "over the region"
    return f"at {stations[0]}" if len(stations) == 1 else f"at the {len(stations):,} stations"


def in_words(rain: Summary) -> dict[str, Any]:
    """The ``headline``, and the ``headline_lead`` of the season that it is about."""
    seasons = [season for season in rain["seasons"] if season["share_leaning"]]
    leaning = [season for season in seasons if _side_of_mean(season) or _sides_of_places(season)]
    season = max(leaning or seasons, key=lambda each: (not _lacks_skill(each), _newsworthiness(each)))
    if leaning:
        headline = _lean(season, rain["place"]) + _caution(season)
    else:
        first, last = (period(each["first_month"]) for each in (seasons[0], seasons[-1]))
        span = f"in {first}" if first == last else f"in any season from {first} to {last}"
        headline = f"Rain {rain['place']} has no clear lean to wet or dry {span}."
    return {"headline": headline, "headline_lead": season["lead"]}


def _side_of_mean(season: Summary) -> str | None:
    """The side to which the region's mean leans. Lower odds suffice where most places lean that way too."""
    if not (odds := season["odds"]):
        return None
    side = max(odds, key=odds.get)
    needed = LEAN if season["share_leaning"][side] > 0.5 else LEAN_OF_MEAN
    return side if side in SIDES and odds[side] >= needed else None


def _sides_of_places(season: Summary) -> list[str]:
    shares = season["share_leaning"]
    return sorted((side for side in SIDES if shares[side] >= WIDESPREAD), key=shares.get, reverse=True)


def _track_record(season: Summary) -> Summary | None:
    """That of what the season's sentence is about: the region's mean, or its places."""
    return season["mean_track_record" if _side_of_mean(season) else "track_record"]


def _lacks_skill(season: Summary) -> bool:
    track = _track_record(season)
    return track is not None and track["rpss"] <= 0


def _newsworthiness(season: Summary) -> float:
    """High where much of the region is in its rains, and leans strongly."""
    lean = abs(season["odds"]["above"] - season["odds"]["below"]) if season["odds"] else 0
    return season["share_forecast"] * (lean + sum(season["share_leaning"][side] for side in SIDES))


def _lean(season: Summary, where: str) -> str:
    side, sides, shares = _side_of_mean(season), _sides_of_places(season), season["share_leaning"]
    when = period(season["first_month"])
    if side is None:
        parts = [f"{SIDES[each]} than normal in {shares[each]:.0%} of the places" for each in sides]
        return f"Rain {where} in {when} leans {', and '.join(parts)}."
    sentence = (
        f"Rain {where} has {_chance(season['odds'][side])} of being {side} normal in {when}, "
        "against the usual 33%."
    )
    if (season["share_of_trend"] or 0) > 0.5:  # after the news of El Niño, it would be read as its effect
        sentence += " That comes mostly from the rain’s long-term trend."
    for other in set(sides) - {side}:
        sentence += f" But {shares[other]:.0%} of the places lean {SIDES[other]}."
    return sentence


def _chance(odds: float) -> str:
    return f"{'an' if percent(odds).startswith('8') else 'a'} {percent(odds)} chance"


def _caution(season: Summary) -> str:
    if not _track_record(season):
        return " The records are too short to test such rain forecasts."
    return " Such rain forecasts have shown no skill for that season." if _lacks_skill(season) else ""
