"""The year-ahead outlook's numbers in plain words."""

from collections.abc import Mapping
from typing import Any

from tradewind import timeline
from tradewind.report.wording import _staleness, percent

TITLES = {"links": "Link strength", "entropy": "Entropy", "percolation": "Percolation"}
OUTCOMES = {"la_nina": "La Niña", "neutral": "Neutral", "el_nino": "El Niño"}
TOO_LITTLE = (
    "it has gaps this year, or its earlier years give no threshold that beats chance "
    "(15 years and 3 onsets are needed)",
    "it has no value for this year, or its earlier El Niños give no rising line (3 are needed)",
)


def in_words(summary: Mapping[str, Any]) -> dict[str, str]:
    init, through = (timeline.parse_month(summary[key]) for key in ("init", "data_through"))
    words = f"For {summary['winter']}: {_listed(summary['odds'])}."
    if through != init - 1:
        words = (
            f"For {summary['winter']}, as it looked after {timeline.in_words(through)}: "
            f"{_listed(summary['odds'])}. "
            f"After {timeline.in_words(init - 1)}, the blend gives {_listed(summary['blend']['odds'])}."
        )
    return {
        "headline": _staleness(init, summary["status"]) + words,
        "odds_in_words": words,
        "reason": _reason(summary),
    }


def _listed(odds: Mapping[str, float]) -> str:
    ranked = sorted(odds, key=odds.__getitem__, reverse=True)
    return ", ".join(
        f"{OUTCOMES[name].replace('Neutral', 'neutral')} {percent(odds[name])}" for name in ranked
    )


def _reason(summary: Mapping[str, Any]) -> str:
    title, case = summary["index"]["title"], summary["case"]
    said = {
        signal: " and ".join(
            TITLES[kind].lower()
            for kind, method in summary["precursors"].items()
            if method["signal"] == signal and kind in summary["earlier_winters"]
        )
        for signal in ("alarm", "no alarm")
    }
    return {
        "under way": f"An El Niño is under way or near, with {title} at {summary['index']['newest']:+.1f}, "
        "so no alarm counts. The odds are those of the winters after earlier such years.",
        "index alone": f"No precursor has both a forecast and a record, so the odds rest on {title} alone.",
        "alarm": f"There is an alarm from {said['alarm']}. The odds are those that followed earlier alarms.",
        "no alarm": f"There is no alarm from {said['no alarm']}. "
        "The odds are those that followed earlier years without one.",
        "disagreement": f"The precursors disagree: there is an alarm from {said['alarm']}, and none from "
        f"{said['no alarm']}. The odds are the mean of their records, and the ranges take in each.",
    }[case]
