"""The figures of the review's study."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind.report import Summary, figures, maps
from tradewind.report.figures import ACCENT, GUIDE, INK, LEAD_LABEL, WARM, Panel, Section, line_panel
from tradewind.studies.review import splitting

_SEASONS = [timeline.season_name(centre - 1) for centre in range(12)]


def sections(results: Summary) -> Iterator[Section]:
    """A section for each experiment that had its data."""
    panels = []
    if plume := results["plume"]:
        caption = "IRI's models in 2002–2011, each in grey, and their means."
        panels.append(Panel(caption, partial(_plume, plume), height=3.0))
    if barrier := results["barrier"]:
        caption = "The ONI's correlation with itself months later, 1980–2018. The line is at 0.5."
        panels.append(Panel(caption, partial(_barrier, barrier), height=3.0))
    if panels:
        yield Section("The yardstick and the barrier", "As in the review's figure 3.", panels)
    if early := results["early"]:
        panel = line_panel("Skill by lead.", early["leads"], early["correlation"], LEAD_LABEL, "Correlation")
        caption = "On HadSLP2, trained to 1981 and tested on starts in 1982–1996."
        yield Section("The early networks", caption, [panel])
    if classifier := results["classifier"]:
        label = "Its chance of El Niño a year ahead. Red bands are El Niños; dots pass the filter."
        caption = "On twelve months of link strength, trained on the years to mid-2000."
        yield Section("The classifier", caption, [Panel(label, partial(_chances, classifier), is_wide=True)])
    if hybrid := results["hybrid"]:
        caption = "Trained to 2006. A trade-wind index stands in for the wind's second component."
        yield Section("The hybrid", caption, list(_hybrid(hybrid)))
    if ensemble := results["ensemble"]:
        label = "The forecast with one and two deviations, and the observations in black."
        panels = [
            Panel(label, partial(_ensemble, ensemble), is_wide=True),
            Panel("By the season forecast.", partial(_by_season, ensemble)),
        ]
        yield Section("The deep ensemble", "At lead 3, trained to 2001.", panels)
    yield Section(
        "A random split",
        "One network and the same samples, in five folds cut two ways. In the red noise, the best possible "
        "a year ahead is 0.2.",
        [
            line_panel(f"{name}.", splitting.LEADS, lines, LEAD_LABEL, "Correlation")
            for name, lines in results["split"].items()
        ],
    )


def _plume(plume: Summary, axes: Axes) -> None:
    axes.plot(np.transpose(list(plume["models"].values())), **GUIDE)
    lines = {name.removeprefix("IRI ").replace(" mean", ""): skill for name, skill in plume["means"].items()}
    lines["persistence"] = plume["persistence"]
    figures.line_chart(np.arange(9), lines, LEAD_LABEL, "Correlation", axes)


def _barrier(barrier: Summary, axes: Axes) -> None:
    values = barrier["correlation"]
    seasons, lags = map(np.arange, values.shape)
    figures.heat_map(lags, seasons, values, axes, colours=maps.WARM_COLD)
    axes.contour(values, [0.5], colors=INK, linewidths=1)
    axes.set_yticks(seasons, _SEASONS)
    axes.set(xlabel="Months later", ylabel="First season")
    axes.invert_yaxis()


def _chances(classifier: Summary, axes: Axes) -> None:
    years, chances, passes = classifier["years"], classifier["chances"], classifier["filtered"]
    axes.fill_between(years, 0, 1, where=classifier["is_el_nino"], color=WARM, alpha=0.15, linewidth=0)
    axes.plot(years, chances, color=ACCENT)
    axes.plot(years[passes], chances[passes], "o", color=INK, markersize=3)
    axes.set(ylabel="Chance", ylim=(0, 1))


def _hybrid(hybrid: Summary) -> Iterator[Panel]:
    """The review uses c2 only beyond six months."""
    series = {"observed": hybrid["observed"], **hybrid["forecasts"]}
    for k, lead in enumerate(hybrid["leads"]):
        lines = {name: values[:, k] for name, values in series.items() if name != "with c2" or lead > 6}
        yield line_panel(f"Lead {lead}.", hybrid["years"][:, k], lines, "", "Niño 3.4 (K)")


def _ensemble(ensemble: Summary, axes: Axes) -> None:
    years, mean, spread = ensemble["years"], ensemble["mean"], ensemble["spread"]
    for count in (1, 2):
        figures.band(years, mean - count * spread, mean + count * spread, axes)
    axes.plot(years, mean, color=ACCENT)
    axes.plot(years, ensemble["observed"], color=INK, linewidth=1)
    axes.set(ylabel="Niño 3.4 (K)", xticks=np.arange(np.ceil(years[0]), years[-1], 2))


def _by_season(ensemble: Summary, axes: Axes) -> None:
    lines = {"correlation": ensemble["season_skill"], "deviation (K)": ensemble["season_spread"]}
    figures.line_chart(np.arange(12), lines, "", "", axes)
    axes.set_xticks(range(0, 12, 2), _SEASONS[::2])
