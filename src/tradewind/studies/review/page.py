"""The figures of the review's study."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind.report.figures import BAND, INK, RULE, WARM, curves
from tradewind.report.sections import Digest, Panel, Section

_SEASONS = [timeline.season_name(centre - 1) for centre in range(12)]


def sections(results: Digest) -> Iterator[Section]:
    panels = [
        Panel(caption, partial(draw, results[name]), 3.0)
        for name, caption, draw in (
            ("plume", "IRI's models in 2002–2011, each in grey, and their means.", _plume),
            (
                "barrier",
                "The ONI's correlation with itself months later, 1980–2018. The line is at 0.5.",
                _barrier,
            ),
        )
        if results[name]
    ]
    if panels:
        yield Section("The yardstick and the barrier", "As in the review's figure 3.", panels)
    if found := results["early"]:
        draw = partial(curves, found["leads"], found["correlation"], "Lead (months)", "Correlation")
        yield Section(
            "The early networks",
            "On HadSLP2, trained to 1981 and tested on starts in 1982–1996.",
            [Panel("Skill by lead.", draw)],
        )
    if found := results["classifier"]:
        panel = Panel(
            "Its chance of El Niño a year ahead. Red bands are El Niños; dots pass the filter.",
            partial(_events, found),
            is_wide=True,
        )
        yield Section(
            "The classifier", "On twelve months of link strength, trained on the years to mid-2000.", [panel]
        )
    if found := results["hybrid"]:
        yield Section(
            "The hybrid",
            "Trained to 2006. A trade-wind index stands in for the wind's second component.",
            list(_hybrid(found)),
        )
    if found := results["ensemble"]:
        lines = {"correlation": found["season_skill"], "deviation (K)": found["season_spread"]}
        panels = [
            Panel(
                "The forecast with one and two deviations, and what came in black.",
                partial(_ensemble, found),
                is_wide=True,
            ),
            Panel("By the season forecast.", partial(_by_season, lines)),
        ]
        yield Section("The deep ensemble", "At lead 3, trained to 2001.", panels)
    panels = [
        Panel(f"{name}.", partial(curves, np.arange(3, 19, 3), lines, "Lead (months)", "Correlation"))
        for name, lines in results["split"].items()
    ]
    yield Section(
        "A random split",
        "One network and the same samples, in five folds cut two ways. In the red noise, the best possible "
        "a year ahead is 0.2.",
        panels,
    )


def _plume(found: Digest, axes: Axes) -> None:
    axes.plot(np.transpose(list(found["models"].values())), color=RULE, linewidth=0.7)
    lines = {
        name.removeprefix("IRI ").replace(" mean", ""): values for name, values in found["means"].items()
    }
    curves(np.arange(9), lines | {"persistence": found["persistence"]}, "Lead (months)", "Correlation", axes)


def _barrier(found: Digest, axes: Axes) -> None:
    values = found["correlation"]
    mesh = axes.pcolormesh(np.arange(values.shape[1]), np.arange(12), values, cmap="RdBu_r", vmin=-1, vmax=1)
    axes.contour(values, [0.5], colors=INK, linewidths=1)
    axes.set_yticks(range(12), _SEASONS)
    axes.set(xlabel="Months later", ylabel="First season")
    axes.invert_yaxis()
    axes.figure.colorbar(mesh, ax=axes, pad=0.03, ticks=[-1, -0.5, 0, 0.5, 1])


def _events(found: Digest, axes: Axes) -> None:
    years = found["years"]
    axes.fill_between(years, 0, 1, where=found["happened"], color=WARM, alpha=0.15, linewidth=0)
    axes.plot(years, found["chances"], color=BAND)
    axes.plot(years[found["filtered"]], found["chances"][found["filtered"]], "o", color=INK, markersize=3)
    axes.set(ylabel="Chance", ylim=(0, 1))


def _hybrid(found: Digest) -> Iterator[Panel]:
    for k, lead in enumerate(found["leads"]):
        lines = {"observed": found["truth"][:, k]}
        lines |= {
            name: values[:, k] for name, values in found["made"].items() if name != "with c2" or lead > 6
        }
        yield Panel(
            f"Lead {lead}.", partial(curves, (found["inits"] + lead + 1.5) / 12, lines, "", "Niño 3.4 (K)")
        )


def _ensemble(found: Digest, axes: Axes) -> None:
    years, mean, spread = found["years"], found["mean"], found["spread"]
    for count in (1, 2):
        axes.fill_between(
            years, mean - count * spread, mean + count * spread, color=BAND, alpha=0.15, linewidth=0
        )
    axes.plot(years, mean, color=BAND)
    axes.plot(years, found["truth"], color=INK, linewidth=1)
    axes.set(ylabel="Niño 3.4 (K)", xticks=np.arange(np.ceil(years[0]), years[-1], 2))


def _by_season(lines: Digest, axes: Axes) -> None:
    curves(np.arange(12), lines, "", "", axes)
    axes.set_xticks(range(0, 12, 2), _SEASONS[::2])
