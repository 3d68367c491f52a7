"""An outlook's numbers in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

from tradewind import timeline

Section = Mapping[str, Any]
MAIN_SEASONS = 9  # as many as CPC and IRI issue
_LIKELIHOODS = ((0.9, "very likely"), (0.66, "likely"), (0.5, "more likely than not"))


def percent(chance: float) -> str:
    """Never 0% or 100%, which no ensemble can promise."""
    whole = round(100 * chance)
    return "<1%" if whole < 1 else ">99%" if whole > 99 else f"{whole}%"


def headline(section: Section, init: int, status: str) -> str:
    return staleness(init, status) + section["headline"]


def staleness(init: int, status: str) -> str:
    """What opens the headline of an outlook that is not current."""
    if status == "current":
        return ""
    opening = "Not current: the data end in" if status == "old" else "Reissued from data through"
    return f"{opening} {timeline.in_words(init - 1)}. "


def odds_in_words(section: Section) -> str:
    """The coming season, and then the first change that the track record lets us speak of."""
    seasons = section["seasons"]
    trusted = seasons[: min(skilful_leads(section), MAIN_SEASONS)]
    first = seasons[0]
    now = _likeliest(first)
    chance = first["odds"][now]
    opening = f"{_subject(section, now)} {_likelihood(chance)} in {_period(first)} ({percent(chance)})"
    if not trusted:
        return f"{opening}, but such forecasts have shown no skill."
    if len(trusted) == 1:
        return f"{opening}."
    change = next((season for season in trusted if _likeliest(season) != now), None)
    if change is None:
        stays = "stay" if _subject(section, now).endswith(" are") else "stays"
        return f"{opening}, and {stays} the likeliest outcome through {_period(trusted[-1])}."
    then = _likeliest(change)
    peak = max(trusted[trusted.index(change) :], key=lambda season: season["odds"][then])
    odds = percent(peak["odds"][then])
    ending = f" ({odds})" if peak is change else f", reaching {odds} in {_period(peak)}"
    return f"{opening}. {_subject(section, then)} the likeliest outcome from {_period(change)}{ending}."


def skilful_leads(section: Section) -> int:
    """How many leads in a row, from the first, have shown skill."""
    return [*(season["has_skill"] for season in section["seasons"]), False].index(False)


def late_note(title: str, months: int, init: int) -> str:
    return (
        f"{title} is {months} month{'s' * (months > 1)} late, so the model estimated it for "
        f"{timeline.period_in_words(init - months, months)} and allowed for that in the spread."
    )


def source_notes(sources: Sequence[Mapping[str, Any]], init: int) -> list[str]:
    notes = []
    for source in sources:
        if late := source["months_late"]:
            notes.append(late_note(source["title"], late, init))
        elif source["reason"]:
            notes.append(f"{source['title']} is not used as a predictor: {source['reason']}.")
    newest = max(source["last_month"] or "" for source in sources)
    if newest >= timeline.iso(init):
        last, later = timeline.in_words(init - 1), timeline.in_words(timeline.parse_month(newest))
        notes.append(
            f"The forecast starts after the headline index's last month, {last}. Other series run to "
            f"{later}, and those later values are not used."
        )
    return notes


def _likeliest(season: Mapping[str, Any]) -> str:
    return max(season["odds"], key=season["odds"].get)


def _likelihood(chance: float) -> str:
    return next((words for least, words in _LIKELIHOODS if chance > least), "the likeliest outcome")


def _subject(section: Section, category: str) -> str:
    name = section["categories"][category]
    if category == "neutral" or "normal" in name:
        return f"{name.capitalize().replace(' ', '-')} conditions are"
    return f"A {name} is" if name.islower() else f"{name} is"


def _period(season: Mapping[str, Any]) -> str:
    return timeline.period_in_words(timeline.parse_month(season["first_month"]))
