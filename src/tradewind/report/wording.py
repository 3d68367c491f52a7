"""The numbers of the monthly and the year-ahead outlook, in plain words. `news` has the monthly headline.

The outlooks' results hold these sentences too, so this module draws nothing and is quick to import.
"""

from collections.abc import Mapping, Sequence

from tradewind import timeline
from tradewind.report import Summary

MAIN_SEASONS = 9  # as many as CPC and IRI issue
OUTCOMES = {"la_nina": "La Niña", "neutral": "Neutral", "el_nino": "El Niño"}
PRECURSOR_TITLES = {"links": "Link strength", "entropy": "Entropy", "percolation": "Percolation"}
_LIKELIHOODS = ((0.9, "very likely"), (0.66, "likely"), (0.5, "more likely than not"))


def percent(chance: float) -> str:
    """A probability as a whole percentage. It is never 0% or 100%, which no ensemble can promise."""
    whole = round(100 * chance)
    return "<1%" if whole < 1 else ">99%" if whole > 99 else f"{whole}%"


def likelihood(chance: float) -> str:
    """The IPCC's word for the chance of the likeliest outcome."""
    return next((words for bound, words in _LIKELIHOODS if chance > bound), "the likeliest outcome")


def shown_units(units: str) -> str:
    """Units as a reader knows them. An anomaly is the same in kelvin and in degrees Celsius."""
    return {"K": "°C", "degC": "°C", "m s-1": "m/s", "m3": "m³", "W m-2": "W/m²"}.get(units, units)


def amount(value: float, units: str = "") -> str:
    """An anomaly with its sign and units, as in "−1.2 °C"."""
    style = "+.2g" if abs(value) >= 1e5 else "+z.1f"
    return f"{value:{style}}".replace("-", "−") + f" {shown_units(units)}".rstrip()


def period(first_month: str) -> str:
    """The season that begins in a month, as in "June–August 2026"."""
    return timeline.period_in_words(timeline.parse_month(first_month))


def short_period(first_month: str) -> str:
    """The season that begins in a month, as in "Jun–Aug 2026" or "Dec–Feb 2026–27"."""
    first = timeline.parse_month(first_month)
    years = timeline.period_label(first).split()[1]
    return f"{timeline.season_name(first, 1)}–{timeline.season_name(first + 2, 1)} {years}"


def upper_first(text: str) -> str:
    """The text with a capital first letter, and the others as they are."""
    return text[:1].upper() + text[1:]


def staleness(init: int, status: str) -> str:
    """The sentence that opens the headline of an outlook that is not current."""
    if status == "current":
        return ""
    opening = "Not current: the data end in" if status == "old" else "Reissued from data through"
    return f"{opening} {timeline.in_words(init - 1)}. "


def skilful_leads(index: Summary) -> int:
    """How many leads in a row, from the first, have shown skill."""
    return [*(season["has_skill"] for season in index["seasons"]), False].index(False)


def late_note(title: str, months: int, init: int) -> str:
    """The note for a predictor whose last ``months`` before the start had to be estimated."""
    return (
        f"{title} is {months} {'months' if months > 1 else 'month'} late, so the model estimated it for "
        f"{timeline.period_in_words(init - months, months)} and allowed for that in the spread."
    )


def source_notes(sources: Sequence[Summary], init: int) -> list[str]:
    """Notes on the series that are late, are not used, or run past the start."""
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


def annual_in_words(outlook: Summary) -> dict[str, str]:
    """The year-ahead outlook's ``headline``, ``odds_in_words`` and ``reason``."""
    init, through = (timeline.parse_month(outlook[key]) for key in ("init", "data_through"))
    words = f"For {outlook['winter']}: {_ranked_odds(outlook['odds'])}."
    if through != init - 1:
        words = (
            f"For {outlook['winter']}, as it looked after {timeline.in_words(through)}: "
            f"{_ranked_odds(outlook['odds'])}. "
            f"After {timeline.in_words(init - 1)}, the blend gives {_ranked_odds(outlook['blend']['odds'])}."
        )
    return {
        "headline": staleness(init, outlook["status"]) + words,
        "odds_in_words": words,
        "reason": _annual_reason(outlook),
    }


def why_no_forecast(precursor: str) -> str:
    """What that kind of precursor lacks when its series is up to date and it still gives no forecast."""
    if precursor == "entropy":
        return "it has no value for this year, or its earlier El Niños give no rising line (3 are needed)"
    return (
        "it has gaps this year, or its earlier years give no threshold that beats chance "
        "(15 years and 3 onsets are needed)"
    )


def _ranked_odds(odds: Mapping[str, float]) -> str:
    names = OUTCOMES | {"neutral": "neutral"}
    ranked = sorted(odds, key=odds.__getitem__, reverse=True)
    return ", ".join(f"{names[outcome]} {percent(odds[outcome])}" for outcome in ranked)


def _annual_reason(outlook: Summary) -> str:
    """Why the odds are what they are, for each case that the precursors can make."""
    title = outlook["index"]["title"]
    alarmed, quiet = (
        " and ".join(
            PRECURSOR_TITLES[kind].lower()
            for kind, method in outlook["precursors"].items()
            if method["signal"] == signal and kind in outlook["earlier_winters"]
        )
        for signal in ("alarm", "no alarm")
    )
    return {
        "under way": f"An El Niño is under way or near, with {title} at {outlook['index']['newest']:+.1f}, "
        "so no alarm counts. The odds are those of the winters after earlier such years.",
        "index alone": f"No precursor has both a forecast and a record, so the odds rest on {title} alone.",
        "alarm": f"There is an alarm from {alarmed}. The odds are those that followed earlier alarms.",
        "no alarm": f"There is no alarm from {quiet}. "
        "The odds are those that followed earlier years without one.",
        "disagreement": f"The precursors disagree: there is an alarm from {alarmed}, and none from "
        f"{quiet}. The odds are the mean of their records, and the ranges take in each.",
    }[outlook["case"]]
