"""The figures of the precursors study."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind.report import Summary, figures, maps
from tradewind.report.figures import ACCENT, COLD, GUIDE, INK, PALE_WARM, WARM, Panel, Section, line_panel
from tradewind.report.pages import annual
from tradewind.report.pages.annual import charts
from tradewind.studies.precursors.experiments import LAGS


def sections(results: Summary) -> Iterator[Section]:
    """The paper's figures where their data were at hand, and then those of the review's attributes."""
    label = "The basin (red), the other nodes (blue) and the entropy’s (black), in the Niño 3.4 box."
    caption = "Figs. 1 and 4. Each basin node is linked to each node outside the basin."
    yield Section("The nodes", caption, [Panel(label, partial(_nodes, results["nodes"]), 3.2, is_wide=True)])
    if links := results["links"]:
        yield _link_strength(links)
    yield _persistence(results["persistence"], results["buoys"])
    if entropy := results["entropy"]:
        yield annual.entropy_section("Magnitude from entropy (Fig. 5)", entropy, entropy["observed"])
    if odds := results["odds"]:
        section = annual.la_nina_section("The forecast for 2025 (Figs. 6–8)", odds["cooling"])
        label = "The odds. El Niño’s come from the paper’s own two hit rates, 31/34 and 11/12."
        section.panels.append(Panel(label, partial(charts.odds, odds, other="CPC, for ASO")))
        yield section
    if c2 := results["c2"]:
        panels = [
            line_panel(name, LAGS, product["by_lag"], "Months later", "Correlation with the ONI")
            for name, product in c2.items()
        ]
        caption = "Series by Nooteboom et al. (2018), who detrended sea level over the whole record."
        yield Section("c2 against warm water volume", caption, panels)
    yield _simulation(results["simulation"])


def _link_strength(links: Summary) -> Section:
    alarms = partial(charts.alarms, links["i"], links["observed"])
    section = annual.threshold_section("Link strength", links["later_i"], links["observed"])
    panels = [
        Panel("Fig. 2: rule i at the paper’s threshold. El Niños are shaded.", alarms, 2.7, is_wide=True),
        Panel(
            "Fig. 2 under rule ii.", partial(charts.alarms, links["ii"], links["observed"]), 2.7, is_wide=True
        ),
        *section.panels[1:],
        Panel(
            "Fig. 3: the years of real-time forecasts, as far as the series goes.",
            partial(alarms, since=2011),
        ),
        Panel("The mean S around an onset year.", partial(_composite, links["composite"])),
    ]
    return section._replace(panels=panels)


def _persistence(strengths: xr.DataArray, buoys: Summary | None) -> Section:
    caption = (
        "S falls as the nodes grow more persistent, coupled or not. So a threshold belongs to one data set."
    )
    label = "S of nodes that are wholly independent."
    panels = [line_panel(label, strengths["memory"], {"S": strengths}, "Autocorrelation at one day", "S")]
    if buoys:
        caption += " Buoy data: GTMBA Project Office, NOAA/PMEL."
        links, entropy = buoys["links"], buoys["entropy"]
        pair = {"buoys": links["link_strength"], "uncoupled": links["uncoupled_link_strength"]}
        panels.append(
            line_panel("S of the TAO buoys, and of their surrogates.", links["time"], pair, "", "S")
        )
        label = "The buoys’ entropy over the past year. El Niños began in 1994 and 1997."
        panels.append(line_panel(label, entropy["time"], {"entropy": entropy}, "", "Entropy"))
    return Section("What S responds to", caption, panels)


def _simulation(simulation: Summary) -> Section:
    record = simulation["record"][["nino3", "c2", "zonal_skewness"]]
    scaled = dict((record - record.mean()) / record.std())
    years = timeline.decimal_year(np.arange(record.sizes["time"]))
    transition = partial(_transition, simulation["sweep"])
    gains = partial(figures.gain_chart, simulation["gains"] | {"placebo": simulation["placebo_gain"]})
    beyond = partial(figures.gain_chart, simulation["gains_over_placebo"])
    return Section(
        "Attributes of the Zebiak–Cane model",
        f"A noisy run of {simulation['years']} years. c2, the jump and the skewness are of the thermocline, "
        "linked at 0.99, 0.99 and 0.6. The two attributes of SST and wind are linked at 0.8. "
        "The second half is forecast causally. The placebo is Niño 3’s own mean over the past year.",
        [
            line_panel("The last years.", years, scaled, "Years", "Standardised", height=2.5, is_wide=True),
            Panel("What each adds to Niño 3 alone, a year ahead, with 95% intervals.", gains),
            Panel("What each adds to Niño 3 and the placebo.", beyond),
            Panel("The percolation transition, as the threshold falls.", transition),
        ],
    )


def _nodes(nodes: Summary, axes: Axes) -> None:
    lat, lon = nodes["points"].T
    axes.scatter(lon, lat, 16, np.where(nodes["is_basin"], WARM, COLD), linewidths=0)
    axes.plot(*np.meshgrid(np.arange(190, 241, 5), [-2.5, 2.5]), ".", color=INK, markersize=4)
    axes.plot([190, 240, 240, 190, 190], [-5, -5, 5, 5, -5], color=ACCENT, linewidth=1)
    maps.add_coasts(axes, aspect=1)


def _composite(composite: xr.DataArray, axes: Axes) -> None:
    axes.axvspan(0, 12, color=PALE_WARM, alpha=0.55, linewidth=0)
    axes.axhline(composite.attrs["mean"], **GUIDE)
    figures.line_chart(
        composite["month"], {"S": composite}, "Months from January of the onset year", "S", axes
    )


def _transition(sweep: xr.Dataset, axes: Axes) -> None:
    scaled = {name: sweep[name] / sweep[name].max() for name in ("c2", "c4", "giant")}
    figures.line_chart(1 - sweep["threshold"], scaled, "1 − threshold", "Share of its peak", axes)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
