"""The monthly outlook's news in sentences: the present state, the peak, and what has changed."""

from collections.abc import Sequence

from tradewind import timeline
from tradewind.report import Summary
from tradewind.report.wording import (
    amount,
    likelihood,
    percent,
    period,
    shown_units,
    skilful_leads,
    upper_first,
)

HORIZON = 12  # leads; an event that becomes the likeliest outcome only after them is not yet news


def of_index(index: Summary) -> list[str]:
    """The sentences about one index. The first is short, and can stand alone as a title."""
    if not skilful_leads(index):
        return [f"Forecasts like this one have shown no skill for {index['title']}.", _present(index)]
    if index["peaks"] is None:
        return [*_odds_by_season(index), _present(index)]
    if not index["peaks"]:
        return _neutral(index)
    event, *following = index["peaks"]
    if not event["is_under_way"]:
        odds = _best_odds(index, event["category"], _trusted(index))
        return [_onset(index, event), _present(index), odds, *_peak_ahead(index, event)]
    if not has_peaked(event):
        return [_growing(index, event), _present(index), *_peak_ahead(index, event)]
    return _past_its_peak(index, event, following[0] if following else None)


def of_outlook(sections: Sequence[Summary]) -> list[str]:
    """The first index's sentences, and one on the dipole if an event is more likely than not."""
    sentences = of_index(main := sections[0])
    if main["peaks"] is None and skilful_leads(main):
        sentences[0] = f"{main['title']}: {sentences[0]}"  # "neutral" alone would be read as El Niño's
    for dipole in (each for each in sections[1:] if each["name"] == "dmi" and skilful_leads(each)):
        best = {side: _best_season(dipole, side) for side in ("below", "above")}
        side = max(best, key=lambda side: best[side]["odds"][side])
        if (chance := best[side]["odds"][side]) > 0.5:
            name = dipole["categories"][side].replace("dipole", "Indian Ocean Dipole")
            sentences.append(f"A {name} is {likelihood(chance)} in {_when(best[side])} ({percent(chance)}).")
    return sentences


def cautions(
    index: Summary, estimated: Sequence[Summary], *, lacks_heat: bool, is_dynamical: bool
) -> list[str]:
    """What a reader of the headline alone must still be told."""
    found = []
    for each in (each for each in estimated if each["series"] == index["series"]):
        months = each["months"]
        span = timeline.period_in_words(timeline.parse_month(months[0]["month"]), len(months))
        error = f"{max(month['error'] for month in months):.2f} {shown_units(each['units'])}".strip()
        found.append(
            f"The index’s own record stops early, so {span} is estimated from related measurements, with a "
            f"typical error of up to {error}."
        )
    if lacks_heat:
        found.append(
            "The main predictor, the Pacific’s heat content, is missing, so later seasons are less sure."
        )
    if not (index["guidance"] and index["guidance"]["models"]):
        found.append(without_guidance(is_dynamical))
    return found


def without_guidance(is_dynamical: bool) -> str:
    """Say that an outlook has no guidance. ``is_dynamical`` describes its own model."""
    if is_dynamical:
        return "No other centre’s forecast is taken in as guidance."
    return "No dynamical model’s forecast is taken in as guidance, so this outlook is statistical alone."


def has_peaked(event: Summary) -> bool:
    """Whether an event's peak is more likely behind than ahead."""
    return event["chance_passed"] > 0.5


def changes(outlook: Summary, last: Summary) -> list[str]:
    """For each index in both issues, how the forecast has moved for the season that matters most."""
    earlier = {index["name"]: index["seasons"] for index in last["indices"]}
    sentences = []
    for index in outlook["indices"]:
        before = {season["first_month"]: season for season in earlier.get(index["name"], [])}
        shared = [season for season in _trusted(index) if season["first_month"] in before]
        if not shared:
            continue
        now = max(shared, key=lambda season: abs(season["mean"]))
        then, side = before[now["first_month"]], max(("below", "above"), key=now["odds"].get)
        name = index["categories"][side]
        outcome = f"{name.replace(' ', '-')} conditions" if "normal" in name else _with_article(name)
        means = (amount(season["mean"], index["units"]) for season in (then, now))
        chances = (percent(season["odds"][side]) for season in (then, now))
        sentences.append(
            f"{index['title']}: the forecast for {_when(now)} {_moved(*means)}, and the chance of {outcome} "
            f"{_moved(*chances)}."
        )
    return sentences


def _moved(then: str, now: str) -> str:
    return f"stays at {now}" if then == now else f"has gone from {then} to {now}"


def _present(index: Summary) -> str:
    now, units = index["present"], index["units"]
    verb = "is estimated at" if now["is_estimated"] else "was"
    words = f"{_name(index)} {verb} {amount(now['value'], units)} in {_when(now)}"
    month = now["latest_month"]
    if month and (month["category"], month["strength"]) != (now["category"], now["strength"]):
        name = timeline.in_words(timeline.parse_month(month["month"])).split()[0]
        return f"{words}, and {amount(month['value'], units)} in {name} alone."
    return f"{words}."


def _neutral(index: Summary) -> list[str]:
    cold, warm = (_best_season(index, side) for side in ("below", "above"))
    names, trusted = index["categories"], _trusted(index)
    return [
        f"Conditions are neutral, and neither {names['above']} nor {names['below']} is favoured.",
        _present(index),
        f"Looking as far as {_when(trusted[-1])}, the chance of {names['above']} in any one season is at "
        f"most {percent(warm['odds']['above'])}, and that of {names['below']} "
        f"{percent(cold['odds']['below'])}.",
    ]


def _onset(index: Summary, event: Summary) -> str:
    side = event["category"]
    name, chance = index["categories"][side], _best_season(index, side)["odds"][side]
    first = next(season for season in _trusted(index) if _likeliest(season) == side)
    month = index["present"]["latest_month"]
    if month and month["category"] == side and first["lead"] == 0 and chance > 0.5:
        verb = "returning" if event["follows_same_event"] else "developing"
        return f"{upper_first(name)} is {verb}{_expected_strength(event)}."
    if chance <= 0.5:
        return f"Conditions are neutral, and lean toward {name}."
    verb = "return" if event["follows_same_event"] else "develop"
    return f"Conditions are neutral, but {name} is {likelihood(chance)} to {verb}."


def _best_odds(index: Summary, side: str, seasons: Sequence[Summary]) -> str:
    first = next(season for season in seasons if _likeliest(season) == side)
    best = max(seasons, key=lambda season: season["odds"][side])
    name = upper_first(index["categories"][side])
    words = f"{name} is the likeliest outcome from {_when(first)} ({percent(first['odds'][side])})"
    if best["odds"][side] < first["odds"][side] + 0.1:
        return f"{words}."
    return f"{words}, and its chance rises to {percent(best['odds'][side])} in {_when(best)}."


def _growing(index: Summary, event: Summary) -> str:
    again = ", as it was last winter" if event["follows_same_event"] else ""
    ahead = ", and is near its peak" if _is_near_peak(index, event) else _expected_strength(event)
    return f"{_present_event(index)} is under way{again}{ahead}."


def _present_event(index: Summary) -> str:
    now = index["present"]
    name = index["categories"][now["category"]]
    return f"A {now['strength']} {name}" if now["strength"].endswith("strong") else upper_first(name)


def _is_near_peak(index: Summary, event: Summary) -> bool:
    return event["first_month"] < index["seasons"][0]["first_month"]


def _strength_so_far(event: Summary) -> str | None:
    return event["so_far"]["strength"] if event["so_far"] else None


def _expected_strength(event: Summary) -> str:
    """A clause for a strong or very strong event that is more likely than not, and not yet reached."""
    for strength in ("very strong", "strong"):
        if strength == _strength_so_far(event):
            break
        if (chance := event["at_least"][strength]) > 0.5:
            return f", and is {likelihood(chance)} to become {strength}"
    return ""


def _peak_ahead(index: Summary, event: Summary) -> list[str]:
    low, middle, high = event["quantiles"].values()
    size = f"about {amount(middle, index['units'])}"
    if not _is_near_peak(index, event):  # such a season is partly interpolated, so its range is too narrow
        size += f" (80% range {amount(low)} to {amount(high)})"
    strength = event["strength"]
    if abs(middle) < index["strength_limits"].get(strength, 0):  # only the rounding reaches this class
        strength = f"borderline {strength}"
    is_sure = event["is_under_way"] or event["at_least"]["weak"] > 0.9
    opening = "It is expected to" if is_sure else "If it comes, it is expected to"
    if event["may_come_later"]:
        return [
            f"{opening} reach {size} by {period(event['counted_through'])}, which is {strength}.",
            *_strength_odds(event, "By then, the"),
            "It may go on growing after that.",
        ]
    peak = f"{opening} peak around {_when(event)} at {size}, which is {strength}."
    return [peak, *_strength_odds(event, "The")]


def _strength_odds(event: Summary, opening: str) -> list[str]:
    strong, very_strong = (percent(event["at_least"][name]) for name in ("strong", "very strong"))
    if _strength_so_far(event) == "very strong":
        return []
    if strong == ">99%":
        return [f"{opening} chance of a very strong event is {very_strong}."]
    ending = "" if strong == "<1%" else f", and of a very strong one {very_strong}"
    return [f"{opening} chance of at least a strong event is {strong}{ending}."]


def _past_its_peak(index: Summary, event: Summary, following: Summary | None) -> list[str]:
    side, peak, trusted = event["category"], event["so_far"], _trusted(index)
    has = "has" if event["chance_passed"] > 0.9 else "has probably"
    title = f"{upper_first(index['categories'][side])} {has} passed its peak"
    if peak["first_month"] == index["present"]["first_month"]:
        title = f"{_present_event(index)} is near its peak"
        sentences = [_present(index)]
    else:
        size = amount(peak["value"], index["units"])
        sentences = [_present(index), f"Its peak was {size} in {_when(peak)}, which is {peak['strength']}."]
    end = next((season for season in trusted if _likeliest(season) != side), None)
    if end is None:
        stays = f"It stays the likeliest outcome at least until {_when(trusted[-1])}."
        return [f"{title}, but is expected to persist.", *sentences, stays]
    if _likeliest(end) == "neutral":
        chance = percent(end["odds"]["neutral"])
        sentences.append(f"Neutral conditions are the likeliest outcome from {_when(end)} ({chance}).")
    if following is None:
        return [f"{title}, and is expected to fade.", *sentences]
    other, later = following["category"], trusted[trusted.index(end) :]
    best = max(season["odds"][other] for season in later)
    will = f"is {likelihood(best)} to" if best > 0.5 else "may"
    if other == side:
        title = f"{_present_event(index)} is expected to fade, but {will} return."
    else:
        title += f", and {index['categories'][other]} {will} follow."
    by = f" by {period(following['counted_through'])}" if following["may_come_later"] else ""
    strong = f"The chance that it becomes at least strong{by} is {percent(following['at_least']['strong'])}."
    return [title, *sentences, _best_odds(index, other, later), strong]


def _odds_by_season(index: Summary) -> list[str]:
    """The likeliest outcome of the coming season, and its first change, for an index without strengths."""
    trusted = _trusted(index)
    first, now = trusted[0], _likeliest(trusted[0])
    chance = first["odds"][now]
    opening = f"{_subject(index, now)} {likelihood(chance)} in {_when(first)} ({percent(chance)})."
    change = next((season for season in trusted if _likeliest(season) != now), None)
    if len(trusted) == 1:
        return [opening]
    if change is None:
        return [opening, f"That stays the likeliest outcome at least until {_when(trusted[-1])}."]
    then = _likeliest(change)
    best = max(trusted[trusted.index(change) :], key=lambda season: season["odds"][then])
    odds = percent(best["odds"][then])
    ending = f" ({odds})" if best is change else f", reaching {odds} in {_when(best)}"
    return [opening, f"{_subject(index, then)} the likeliest outcome from {_when(change)}{ending}."]


def _trusted(index: Summary) -> list[Summary]:
    return index["seasons"][: min(skilful_leads(index), HORIZON)]


def _best_season(index: Summary, side: str) -> Summary:
    return max(_trusted(index), key=lambda season: season["odds"][side])


def _likeliest(season: Summary) -> str:
    return max(season["odds"], key=season["odds"].get)


def _subject(index: Summary, category: str) -> str:
    name = index["categories"][category]
    if category == "neutral" or "normal" in name:
        return f"{name.capitalize().replace(' ', '-')} conditions are"
    return f"{upper_first(_with_article(name))} is"


def _name(index: Summary) -> str:
    title = index["title"]
    return f"The {title}" if title.endswith("Index") else f"The {title} index"


def _with_article(name: str) -> str:
    return f"a {name}" if name.islower() else name


def _when(season: Summary) -> str:
    return period(season["first_month"])
