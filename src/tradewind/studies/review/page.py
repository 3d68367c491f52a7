"""The figures of the review's study."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind.report import Summary, figures, maps
from tradewind.report.figures import (
    ACCENT,
    GUIDE,
    INK,
    LEAD_LABEL,
    PALE_GREY,
    WARM,
    Panel,
    Section,
    line_panel,
)
from tradewind.studies.review import early_networks, hybrid_forecasts, splitting
from tradewind.studies.review.records import months_held
from tradewind.timeline import Floats

NINO34_LABEL = "Niño 3.4 (K)"
_SEASONS = [timeline.season_name(centre - 1) for centre in range(12)]


def sections(results: Summary) -> Iterator[Section]:
    """A section for each group of the review's figures that had its data."""
    groups = [
        ("El Niño, and two forecasts of it", "Figs. 1 and 2.", _el_nino),
        ("The yardstick and the barrier", "Fig. 3.", _yardstick),
        ("The early networks", "Sect. 3.1.", _early),
        (
            "A random split",
            "One network in five folds, cut two ways. Red noise allows 0.2 at lead 12.",
            _split,
        ),
        ("The classifier", "Fig. 4, on a year of link strength, trained to mid-2000.", _classifier),
        ("The hybrid", "Fig. 5. It is trained to 2006, and to 2010 for the comparison with CFSv2.", _hybrid),
        ("Two forecasts by the hybrid", "Fig. 6. Any shading is the range of CFSv2’s members.", _cases),
        ("The deep ensemble", "Fig. 7, at lead 3, trained to 2001.", _deep_ensemble),
    ]
    for title, caption, draw in groups:
        if panels := list(draw(results)):
            yield Section(title, caption, panels)


def _el_nino(results: Summary) -> Iterator[Panel]:
    if pattern := results["pattern"]:
        if (index := pattern["nino34"]) is not None:
            index = index.sel(time=slice("1950", "2019"))
            years = timeline.decimal_year(months_held(index))
            yield line_panel("Niño 3.4.", years, {"": index}, "", "K")
        yield maps.map_panel("The first EOF of SST in 1950–2010 (K).", pattern["eof"])
    if issue := results["june_issues"]:
        lines = {"observed": issue["observed"], **_short_names(issue["means"])}
        caption = "IRI’s models from June 2015, each in grey, and their means."
        yield Panel(caption, partial(_among_others, issue["years"], issue["models"].T, lines))
        if (members := issue["members"]) is not None:
            count = min(len(members), len(issue["years"]))
            lines = {"observed": issue["observed"][:count], "CFSv2": members[:count].mean(axis=1)}
            draw = partial(_among_others, issue["years"][:count], members[:count], lines)
            yield Panel("CFSv2’s members from June 2015, each in grey, and their mean.", draw)


def _yardstick(results: Summary) -> Iterator[Panel]:
    if plume := results["plume"]:
        caption = "IRI’s models in 2002–2011, each in grey, and their means."
        yield Panel(caption, partial(_plume, plume), height=3.0)
    if barrier := results["barrier"]:
        caption = "The ONI’s correlation with itself months later, 1980–2018. The line is at 0.5."
        yield Panel(caption, partial(_barrier, barrier), height=3.0)


def _early(results: Summary) -> Iterator[Panel]:
    by_lead = partial(line_panel, x=early_networks.LEADS, x_label=LEAD_LABEL, y_label="Correlation")
    if early := results["early"]:
        yield by_lead("On pressure, for starts in 1982–1996.", lines=early["correlation"])
    if pair := results["pressure_or_wind"]:
        _, first, last = pair["years"]
        caption = f"Pressure against wind, from {pair['sources']}, for starts in {first}–{last}."
        yield by_lead(caption, lines=pair["correlation"])


def _split(results: Summary) -> Iterator[Panel]:
    for name, case in results["split"].items():
        yield line_panel(f"{name}.", splitting.LEADS, case["correlation"], LEAD_LABEL, "Correlation")


def _classifier(results: Summary) -> Iterator[Panel]:
    if classifier := results["classifier"]:
        label = "Its chance of El Niño a year ahead. Red bands are El Niños; dots pass the filter."
        yield Panel(label, partial(_chances, classifier), is_wide=True)


def _hybrid(results: Summary) -> Iterator[Panel]:
    if hybrid := results["hybrid"]:
        series = {"observed": hybrid["observed"], **hybrid["forecasts"]}
        for k, lead in enumerate(hybrid_forecasts.LEADS):
            lines = {name: series[name][:, k] for name in ("observed", "hybrid", "ARIMA")}
            if lead == 12 and "with_c2" in hybrid:
                lines["with c2"] = hybrid["with_c2"]
            yield line_panel(f"Lead {lead}.", hybrid["years"][:, k], lines, "", NINO34_LABEL)
    if cfs := results["against_cfs"]:
        for k, lead in enumerate(hybrid_forecasts.SHORT_LEADS):
            lines = {name: values[:, k] for name, values in cfs["lines"].items()}
            yield line_panel(f"Lead {lead}, beside CFSv2.", cfs["years"][:, k], lines, "", NINO34_LABEL)
    if wind := results["wind_component"]:
        caption = f"The second principal component of the zonal wind in {wind['source']}."
        yield line_panel(caption, wind["years"], {"": wind["component"]}, "", "Standard deviations")


def _cases(results: Summary) -> Iterator[Panel]:
    for name, month in (("may_2017", "May 2017"), ("december_2018", "December 2018")):
        if case := results[name]:
            yield Panel(f"With data through {month}.", partial(_one_forecast, case))


def _deep_ensemble(results: Summary) -> Iterator[Panel]:
    if ensemble := results["ensemble"]:
        label = "The forecast with one and two deviations, and the observations in black."
        yield Panel(label, partial(_ensemble, ensemble), is_wide=True)
        yield Panel("By the season forecast.", partial(_by_season, ensemble))


def _short_names(means: Summary) -> Summary:
    return {name.removeprefix("IRI ").replace(" mean", ""): values for name, values in means.items()}


def _among_others(years: Floats, others: Floats, lines: Summary, axes: Axes) -> None:
    axes.plot(years, others, **GUIDE)
    figures.line_chart(years, lines, "", NINO34_LABEL, axes)
    _label_seasons(years, axes)


def _one_forecast(case: Summary, axes: Axes) -> None:
    years = case["years"]
    if (members := case["members"]) is not None:
        axes.fill_between(
            years[: len(members)], members.min(axis=1), members.max(axis=1), color=PALE_GREY, lw=0
        )
    keys = {"hybrid": "forecast", "observed": "observed", "hybrid at lead 12": "year_ahead", "CFSv2": "cfs"}
    lines = {
        name: np.pad(case[key], (0, len(years) - len(case[key])), constant_values=np.nan)
        for name, key in keys.items()
        if np.isfinite(case.get(key, np.nan)).any()
    }
    figures.line_chart(years, lines, "", NINO34_LABEL, axes)
    _label_seasons(years, axes)


def _label_seasons(years: Floats, axes: Axes) -> None:
    shown = years[::3]
    axes.set_xticks(shown, [f"{_SEASONS[int(12 * (year % 1))]} {int(year)}" for year in shown])


def _plume(plume: Summary, axes: Axes) -> None:
    axes.plot(np.transpose(list(plume["models"].values())), **GUIDE)
    lines = {**_short_names(plume["means"]), "persistence": plume["persistence"]}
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


def _ensemble(ensemble: Summary, axes: Axes) -> None:
    years, mean, spread = ensemble["years"], ensemble["mean"], ensemble["spread"]
    for count in (1, 2):
        figures.band(years, mean - count * spread, mean + count * spread, axes)
    axes.plot(years, mean, color=ACCENT)
    axes.plot(years, ensemble["observed"], color=INK, linewidth=1)
    axes.set(ylabel=NINO34_LABEL, xticks=np.arange(np.ceil(years[0]), years[-1], 2))


def _by_season(ensemble: Summary, axes: Axes) -> None:
    lines = {"correlation": ensemble["season_skill"], "deviation (K)": ensemble["season_spread"]}
    figures.line_chart(np.arange(12), lines, "", "", axes)
    axes.set_xticks(range(0, 12, 2), _SEASONS[::2])
