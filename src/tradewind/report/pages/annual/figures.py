"""The figures of the year-ahead outlook, which the study of its paper shares."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tradewind.prepare.episodes import spells
from tradewind.report.annual_wording import OUTCOMES
from tradewind.report.figures import BAND, COLD, INK, MUTED, RULE, WARM
from tradewind.report.sections import Digest

HIT, PALE_WARM, PALE_COLD = "#1d6b34", "#f6b9a4", "#a9cdea"
_BY_PHASE = {-1: COLD, 0: MUTED, 1: WARM}


def _numbers(values: Any) -> np.ndarray:
    return np.array(values, dtype=float)


def odds(summary: Digest, axes: Axes, other: str = "blend") -> None:
    own, climate, rival = (
        100 * _numbers([part[name] for name in OUTCOMES])
        for part in (summary["odds"], summary["climatology"], summary[other]["odds"])
    )
    x = np.arange(3)
    axes.bar(x, own, 0.66, color=[PALE_COLD, "#cfd5dc", PALE_WARM])
    if "intervals" in summary:
        axes.vlines(
            x, *(100 * _numbers([summary["intervals"][name] for name in OUTCOMES]).T), color=INK, lw=1.2
        )
    axes.hlines(climate, x - 0.4, x + 0.4, color=MUTED, linestyle="--", linewidth=1, label="climatology")
    axes.plot(x + 0.18, rival, "o", color=BAND, label=other)
    axes.set(ylabel="Odds (%)", ylim=(0, 112), yticks=range(0, 101, 20))
    axes.set_xticks(x, list(OUTCOMES.values()))
    axes.legend(ncols=2, loc="upper left")


def _shade_el_ninos(observed: Digest, axes: Axes) -> None:
    for start, stop in (spells(_numbers(observed["phases"]) == 1) + observed["first_season"]) / 12:
        axes.axvspan(start, stop, ymax=0.88, color=PALE_WARM, alpha=0.55, linewidth=0)


def _missed(method: Digest, observed: Digest) -> np.ndarray:
    is_missed = (_numbers(method["signals"]) == 0) & (_numbers(observed["onsets"]) == 1)
    return _numbers(observed["years"])[is_missed]


def alarms(method: Digest, observed: Digest, axes: Axes, since: float = -np.inf) -> None:
    years, values = (_numbers(method["series"][key]) for key in ("year", "value"))
    low, high = np.nanmin(values), np.nanmax(values)
    top = high + 0.1 * (high - low)
    _shade_el_ninos(observed, axes)
    axes.plot(years, values, color=BAND, linewidth=0.9)
    edges = np.append(observed["years"], observed["years"][-1] + 1)
    thresholds = np.where(edges[:-1] <= years[-1], _numbers(method["thresholds"]), np.nan)
    axes.plot(
        np.repeat(edges, 2)[1:-1], np.repeat(thresholds, 2), color=INK, linewidth=0.9, label="threshold"
    )
    for onset, label, face, edge in (
        (1, "hit", HIT, HIT),
        (0, "false alarm", "white", WARM),
        (None, "open", INK, INK),
    ):
        if when := [alarm["year"] for alarm in method["alarms"] if alarm["onset"] == onset]:
            axes.plot(when, [top] * len(when), "v", markerfacecolor=face, markeredgecolor=edge, label=label)
    if len(missed := _missed(method, observed)):
        axes.plot(missed + 1.5, [top] * len(missed), "x", color=MUTED, label="missed onset")
    axes.set(xlim=(max(years[0], since) - 0.3, years[-1] + 1), ylim=(low, top + 0.25 * (high - low)))
    axes.set_ylabel(method["title"] if method["name"] in ("S", "link_strength") else method["name"])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.legend(
        ncols=5, loc="upper left", borderaxespad=0.1, columnspacing=0.8, handletextpad=0.2, handlelength=1.4
    )


def _threshold(method: Digest) -> float:
    return method["threshold"] or np.mean(method["fragility"]["best"])


def roc(method: Digest, axes: Axes) -> None:
    fragility = method["fragility"]
    chosen = np.argmin(np.abs(_numbers(fragility["candidates"]) - _threshold(method)))
    axes.plot([0, 1], [0, 1], color=RULE, linewidth=0.8)
    for (name, curve), colour in zip(fragility["roc"].items(), (BAND, WARM), strict=False):
        x, y = curve["false_alarm_rate"], curve["hit_rate"]
        axes.plot(x, y, color=colour, linewidth=0.9, label=f"{name} years")
        axes.plot(x[chosen], y[chosen], "o", color=colour)
    axes.set(xlabel="False-alarm rate", ylabel="Hit rate", xlim=(-0.02, 1), ylim=(0, 1.03))
    axes.legend(loc="lower right")


def threshold_scores(method: Digest, axes: Axes) -> None:
    fragility = method["fragility"]
    axes.axvspan(*fragility["resampled"], color=BAND, alpha=0.14, linewidth=0)
    axes.axhline(0, color=RULE, linewidth=0.8)
    axes.axvline(_threshold(method), color=INK, linewidth=0.9)
    for curve, colour in zip(fragility["roc"].values(), (BAND, WARM), strict=False):
        score = _numbers(curve["hit_rate"]) - _numbers(curve["false_alarm_rate"])
        axes.plot(fragility["candidates"], score, color=colour, linewidth=0.9)
    axes.set(xlabel="Threshold", ylabel="Hit rate less false-alarm rate")


def magnitudes(method: Digest, observed: Digest, axes: Axes) -> None:
    years, heights = _numbers(observed["years"]), _numbers(method["magnitudes"])
    signals, onsets = _numbers(method["signals"]), _numbers(observed["onsets"])
    kinds = {
        "hit": ((signals == 1) & (onsets == 1), HIT),
        "false alarm": ((signals == 1) & (onsets == 0), WARM),
        "missed onset": ((signals == 0) & (onsets == 1), "#8e5bb5"),
        "rightly none": ((signals == 0) & (onsets == 0), "#cfd5dc"),
        "open": (np.isfinite(signals) & np.isnan(onsets), INK),
    }
    _shade_el_ninos(observed, axes)
    for label, (chosen, colour) in kinds.items():
        if chosen.any():
            axes.bar(years[chosen] + 0.5, heights[chosen], 0.7, color=colour, label=label)
    seasons = _numbers(observed["seasons"])
    axes.plot(
        (observed["first_season"] + np.arange(len(seasons)) + 0.5) / 12, seasons, color=INK, linewidth=0.8
    )
    axes.axhline(0.5, color=MUTED, linewidth=0.8, linestyle="--")
    held = years[np.isfinite(_numbers(method["entropy"]))]
    axes.set(xlim=(held[0], held[-1] + 2), ylabel="Index and forecast peak (K)")
    axes.margins(y=0.15)
    axes.legend(ncols=5, loc="upper left", borderaxespad=0.1)


def magnitude_line(method: Digest, observed: Digest, axes: Axes) -> None:
    line, entropy, peaks = method["line"], _numbers(method["entropy"]), _numbers(method["peaks"])
    is_used = np.isin(_numbers(observed["years"]) + 1, line["events"])
    ends = np.array([np.nanmin(entropy), np.nanmax(entropy)])
    axes.axhline(0.5, color=MUTED, linewidth=0.8, linestyle="--")
    axes.plot(ends, line["intercept"] + line["slope"] * ends, color=BAND, linewidth=1)
    axes.plot(entropy[is_used], peaks[is_used], "o", color=WARM)
    axes.plot(entropy[~is_used], peaks[~is_used], "o", color=WARM, markerfacecolor="white")
    axes.errorbar(entropy[-1], line["magnitude"], line["error"], fmt="s", color=INK)
    axes.set(xlabel="Entropy of the year before", ylabel="Peak (K)")


def year_to_year(cooling: Digest, axes: Axes) -> None:
    autumn, winter, phase = (_numbers(cooling["pairs"][key]) for key in ("autumn", "winter", "phase"))
    for level in (-0.5, 0.5):
        axes.axhline(level, color=RULE, linewidth=0.8)
        axes.axvline(level, color=RULE, linewidth=0.8)
    axes.axvline(cooling["autumn"], color=INK, linewidth=1.1)
    for sign, colour in _BY_PHASE.items():
        axes.scatter(
            autumn[phase == sign], winter[phase == sign], 18, color=colour, alpha=0.75, linewidths=0, zorder=3
        )
    axes.set(xlabel=f"{cooling['season']} (K)", ylabel="NDJ a year on (K)")


def logistic(cooling: Digest, axes: Axes) -> None:
    autumn, phase = (_numbers(cooling["pairs"][key]) for key in ("autumn", "phase"))
    for sign in (-1, 0):
        cases = autumn[(autumn < 0.5) & (phase == sign)]
        axes.scatter(
            cases, np.full(len(cases), -100 * sign), 18, color=_BY_PHASE[sign], alpha=0.6, linewidths=0
        )
    axes.plot(cooling["curve"]["autumn"], 100 * _numbers(cooling["curve"]["la_nina"]), color=BAND)
    if cooling["applies"]:
        axes.vlines(cooling["autumn"], *(100 * _numbers(cooling["interval"])), color=INK, linewidth=1.2)
        axes.plot(cooling["autumn"], 100 * cooling["la_nina"], "s", color=INK)
    axes.set(xlabel=f"{cooling['season']} (K)", ylabel="La Niña, if no El Niño (%)")
