"""The charts of the year-ahead outlook, which the study of its paper shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tradewind import timeline
from tradewind.prepare.episodes import spells
from tradewind.report import Summary, figures
from tradewind.report.figures import ACCENT, GUIDE, INK, MUTED, PHASE_COLOURS, THRESHOLD, WARM
from tradewind.report.wording import OUTCOMES

GREEN, PURPLE = "#1d6b34", "#8e5bb5"
# By whether an onset followed: the alarm's label, and the colours of its face and edge.
_ALARMS = {1: ("hit", GREEN, GREEN), 0: ("false alarm", "white", WARM), None: ("open", INK, INK)}


def odds(outlook: Summary, axes: Axes, other: str = "blend") -> None:
    """The three outcomes' odds as bars, beside climatology's and those of one ``other`` forecast."""

    def percentages(by_outcome: Summary) -> np.ndarray:
        return 100 * _numbers([by_outcome[name] for name in OUTCOMES])

    x = np.arange(3)
    axes.bar(
        x, percentages(outlook["odds"]), 0.66, color=[figures.PALE_COLD, figures.PALE_GREY, figures.PALE_WARM]
    )
    if "intervals" in outlook:
        axes.vlines(x, *percentages(outlook["intervals"]).T, color=INK, linewidth=1.2)
    climatology = percentages(outlook["climatology"])
    axes.hlines(climatology, x - 0.4, x + 0.4, color=MUTED, label="climatology", **THRESHOLD)
    axes.plot(x + 0.18, percentages(outlook[other]["odds"]), "o", color=ACCENT, label=other)
    axes.set(ylabel="Odds (%)", ylim=(0, 112), yticks=range(0, 101, 20))
    axes.set_xticks(x, list(OUTCOMES.values()))
    figures.top_legend(axes)


def alarms(method: Summary, observed: Summary, axes: Axes, since: float = -np.inf) -> None:
    """A precursor's series and each year's threshold, with its alarms and missed onsets marked above."""
    years, values = (_numbers(method["series"][key]) for key in ("year", "value"))
    low, high = np.nanmin(values), np.nanmax(values)
    top = high + 0.1 * (high - low)
    _shade_el_ninos(observed, axes)
    axes.plot(years, values, color=ACCENT, linewidth=0.9)
    edges = np.append(observed["years"], observed["years"][-1] + 1)
    thresholds = np.where(edges[:-1] <= years[-1], _numbers(method["thresholds"]), np.nan)
    axes.plot(edges.repeat(2)[1:-1], thresholds.repeat(2), color=INK, linewidth=0.9, label="threshold")
    for onset, (label, face, edge) in _ALARMS.items():
        if when := [alarm["year"] for alarm in method["alarms"] if alarm["onset"] == onset]:
            axes.plot(when, [top] * len(when), "v", markerfacecolor=face, markeredgecolor=edge, label=label)
    is_missed = (_numbers(method["signals"]) == 0) & (_numbers(observed["onsets"]) == 1)
    if len(missed := edges[:-1][is_missed]):
        axes.plot(missed + 1.5, [top] * len(missed), "x", color=MUTED, label="missed onset")
    axes.set(xlim=(max(years[0], since) - 0.3, years[-1] + 1), ylim=(low, top + 0.25 * (high - low)))
    axes.set_ylabel(method["title"] if method["name"] in ("S", "link_strength") else method["name"])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    figures.top_legend(axes)


def roc(method: Summary, axes: Axes) -> None:
    """The hit rate against the false-alarm rate as the threshold varies, with a dot at the one in use."""
    chosen = np.argmin(np.abs(_numbers(method["fragility"]["candidates"]) - _threshold(method)))
    axes.plot([0, 1], [0, 1], **GUIDE)
    for period, colour, false_alarm_rate, hit_rate in _roc_curves(method):
        axes.plot(false_alarm_rate, hit_rate, color=colour, linewidth=0.9, label=f"{period} years")
        axes.plot(false_alarm_rate[chosen], hit_rate[chosen], "o", color=colour)
    axes.set(xlabel="False-alarm rate", ylabel="Hit rate", xlim=(-0.02, 1), ylim=(0, 1.03))
    axes.legend(loc="lower right")


def threshold_scores(method: Summary, axes: Axes) -> None:
    """Each candidate threshold's score, over the range of the best ones in resampled years."""
    fragility = method["fragility"]
    axes.axvspan(*fragility["resampled"], color=ACCENT, alpha=0.14, linewidth=0)
    axes.axhline(0, **GUIDE)
    axes.axvline(_threshold(method), color=INK, linewidth=0.9)
    for _, colour, false_alarm_rate, hit_rate in _roc_curves(method):
        axes.plot(fragility["candidates"], hit_rate - false_alarm_rate, color=colour, linewidth=0.9)
    axes.set(xlabel="Threshold", ylabel="Hit rate less false-alarm rate")


def magnitudes(method: Summary, observed: Summary, axes: Axes) -> None:
    """Each year's forecast of the next peak as a bar, coloured by how it turned out, over the index."""
    years, heights = _numbers(observed["years"]), _numbers(method["magnitudes"])
    signals, onsets = _numbers(method["signals"]), _numbers(observed["onsets"])
    outcomes = {
        "hit": ((signals == 1) & (onsets == 1), GREEN),
        "false alarm": ((signals == 1) & (onsets == 0), WARM),
        "missed onset": ((signals == 0) & (onsets == 1), PURPLE),
        "rightly none": ((signals == 0) & (onsets == 0), figures.PALE_GREY),
        "open": (np.isfinite(signals) & np.isnan(onsets), INK),
    }
    _shade_el_ninos(observed, axes)
    for label, (chosen, colour) in outcomes.items():
        if chosen.any():
            axes.bar(years[chosen] + 0.5, heights[chosen], 0.7, color=colour, label=label)
    seasons = _numbers(observed["seasons"])
    axes.plot(_in_years(np.arange(len(seasons)) + 0.5, observed), seasons, color=INK, linewidth=0.8)
    axes.axhline(0.5, color=MUTED, **THRESHOLD)
    with_entropy = years[np.isfinite(_numbers(method["entropy"]))]
    axes.set(xlim=(with_entropy[0], with_entropy[-1] + 2), ylabel="Index and forecast peak (K)")
    axes.margins(y=0.15)
    figures.top_legend(axes)


def magnitude_line(method: Summary, observed: Summary, axes: Axes) -> None:
    """Earlier peaks against the entropy, the line through them, and this year's forecast."""
    line, entropy, peaks = method["line"], _numbers(method["entropy"]), _numbers(method["peaks"])
    is_used = np.isin(_numbers(observed["years"]) + 1, line["events"])
    ends = np.array([np.nanmin(entropy), np.nanmax(entropy)])
    axes.axhline(0.5, color=MUTED, **THRESHOLD)
    axes.plot(ends, line["intercept"] + line["slope"] * ends, color=ACCENT, linewidth=1)
    axes.plot(entropy[is_used], peaks[is_used], "o", color=WARM)
    axes.plot(entropy[~is_used], peaks[~is_used], "o", color=WARM, markerfacecolor="white")
    axes.errorbar(entropy[-1], line["magnitude"], line["error"], fmt="s", color=INK)
    axes.set(xlabel="Entropy of the year before", ylabel="Peak (K)")


def year_to_year(cooling: Summary, axes: Axes) -> None:
    """Each autumn's index against that of the winter a year later."""
    autumn, winter, phase = (_numbers(cooling["pairs"][key]) for key in ("autumn", "winter", "phase"))
    for level in (-0.5, 0.5):
        axes.axhline(level, **GUIDE)
        axes.axvline(level, **GUIDE)
    axes.axvline(cooling["autumn"], color=INK, linewidth=1.1)
    for sign, colour in PHASE_COLOURS.items():
        axes.scatter(autumn[phase == sign], winter[phase == sign], 18, colour, alpha=0.75, lw=0, zorder=3)
    axes.set(xlabel=f"{cooling['season']} (K)", ylabel="NDJ a year on (K)")


def logistic(cooling: Summary, axes: Axes) -> None:
    """The chance of La Niña against the autumn's index, with the cases that it was fitted to."""
    autumn, phase = (_numbers(cooling["pairs"][key]) for key in ("autumn", "phase"))
    for sign, height in ((-1, 100), (0, 0)):
        cases = autumn[(autumn < 0.5) & (phase == sign)]
        axes.scatter(cases, np.full(len(cases), height), 18, PHASE_COLOURS[sign], alpha=0.6, linewidths=0)
    axes.plot(cooling["curve"]["autumn"], 100 * _numbers(cooling["curve"]["la_nina"]), color=ACCENT)
    if cooling["applies"]:
        axes.vlines(cooling["autumn"], *(100 * _numbers(cooling["interval"])), color=INK, linewidth=1.2)
        axes.plot(cooling["autumn"], 100 * cooling["la_nina"], "s", color=INK)
    axes.set(xlabel=f"{cooling['season']} (K)", ylabel="La Niña, if no El Niño (%)")


def _numbers(values: Any) -> np.ndarray:
    """A list from a summary as an array, with NaN for None."""
    return np.array(values, dtype=float)


def _in_years(positions: np.ndarray, observed: Summary) -> np.ndarray:
    """Positions in the observed seasons, as decimal years."""
    return timeline.decimal_year(observed["first_season"] + positions)


def _shade_el_ninos(observed: Summary, axes: Axes) -> None:
    for start, stop in _in_years(spells(_numbers(observed["phases"]) == 1), observed):
        axes.axvspan(start, stop, ymax=0.88, color=figures.PALE_WARM, alpha=0.55, linewidth=0)


def _threshold(method: Summary) -> float:
    return method["threshold"] or np.mean(method["fragility"]["best"])


def _roc_curves(method: Summary) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """The name, the colour and the two rates of the learning years, and of any later ones."""
    for (period, curve), colour in zip(method["fragility"]["roc"].items(), (ACCENT, WARM), strict=False):
        yield period, colour, _numbers(curve["false_alarm_rate"]), _numbers(curve["hit_rate"])
