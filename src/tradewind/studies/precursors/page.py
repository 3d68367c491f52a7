"""The figures of the precursors study, with their words."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind.report import figures, maps
from tradewind.report.figures import COLD, INK, RULE, WARM
from tradewind.report.pages.annual import figures as annual_figures
from tradewind.report.pages.annual import sections as annual_sections
from tradewind.report.sections import Digest, Panel, Section


def sections(results: Digest) -> Iterator[Section]:
    words = "The basin (red), the other nodes (blue) and the entropy’s (black)."
    panels = [Panel(words, partial(_nodes, results["nodes"]), 3.2, True)]
    yield Section(
        "The nodes", "Figs. 1 and 4. Each basin node is linked to each node outside the basin.", panels
    )
    if links := results["links"]:
        yield from _network(links)
    yield _persistence(results["persistence"], results["buoys"])
    if entropy := results["entropy"]:
        yield annual_sections.entropy("Magnitude from entropy (Fig. 5)", entropy, entropy["observed"])
    if odds := results["odds"]:
        section = annual_sections.cooling(odds["cooling"], "The forecast for 2025 (Figs. 6–8)")
        words = "The odds. El Niño’s come from the paper’s own two hit rates, 31/34 and 11/12."
        yield section._replace(
            panels=[*section.panels, Panel(words, partial(annual_figures.odds, odds, other="CPC, for ASO"))]
        )
    if c2 := results["c2"]:
        labels = "Months later", "Correlation with the ONI"
        panels = [
            Panel(name, partial(figures.curves, np.arange(len(each["c2"])), each, *labels))
            for name, each in c2.items()
        ]
        words = "Series by Nooteboom et al. (2018), who detrended sea level over the whole record."
        yield Section("c2 against warm water volume", words, panels)
    yield _simulation(results["simulation"])


def _network(links: Digest) -> Iterator[Section]:
    whole = partial(annual_figures.alarms, links["i"], links["observed"])
    later = annual_sections.crossing("", links["later_i"], links["observed"])
    panels = [
        Panel("Fig. 2: rule i at the paper’s threshold. El Niños are shaded.", whole, 2.7, True),
        *later.panels[1:],
        Panel(
            "Fig. 3: the years of real-time forecasts, as far as the series goes.", partial(whole, since=2011)
        ),
        Panel("The mean S around an onset year.", partial(_composite, links["composite"])),
    ]
    yield Section("Link strength", later.caption, panels)


def _persistence(strengths: xr.DataArray, buoys: Digest | None) -> Section:
    label = "Autocorrelation at one day"
    panels = [
        Panel(
            "S of nodes that are wholly independent.",
            partial(figures.curves, strengths["memory"], {"S": strengths}, label, "S"),
        )
    ]
    if buoys:
        links = buoys["links"]
        pair = {"buoys": links["link_strength"], "uncoupled": links["uncoupled_link_strength"]}
        panels += [
            Panel(
                "S of the TAO buoys, and of their surrogates.",
                partial(figures.curves, links["time"], pair, "", "S"),
            ),
            Panel(
                "The buoys’ entropy over the past year. El Niños began in 1994 and 1997.",
                partial(
                    figures.curves, buoys["entropy"]["time"], {"entropy": buoys["entropy"]}, "", "Entropy"
                ),
            ),
        ]
    words = (
        "S falls as the nodes grow more persistent, coupled or not. So a threshold belongs to one data set."
    )
    return Section(
        "What S responds to", words + " Buoy data: GTMBA Project Office, NOAA/PMEL." * bool(buoys), panels
    )


def _simulation(found: Digest) -> Section:
    record, sweep = found["record"], found["sweep"]
    scaled = {
        name: (record[name] - record[name].mean()) / record[name].std()
        for name in ("nino3", "c2", "zonal_skewness")
    }
    years = np.arange(record.sizes["time"]) / 12
    return Section(
        "Attributes of the Zebiak–Cane model",
        f"A noisy run of {found['years']} years. c2, the jump and the skewness are of the thermocline, "
        "linked at 0.99, 0.99 and 0.6. The two attributes of SST and wind are linked at 0.8. "
        "The second half is forecast causally.",
        [
            Panel(
                "The last years.", partial(figures.curves, years, scaled, "Years", "Standardised"), 2.5, True
            ),
            Panel("The percolation transition, as the threshold falls.", partial(_transition, sweep)),
            Panel(
                "What each adds to Niño 3 alone, a year ahead, with 95% intervals.",
                partial(figures.gains, found["gains"]),
            ),
        ],
    )


def _nodes(nodes: Digest, axes: Axes) -> None:
    lat, lon = nodes["points"].T
    axes.scatter(lon, lat, 16, np.where(nodes["is_basin"], WARM, COLD), linewidths=0)
    axes.plot(*np.meshgrid(np.arange(190, 241, 5), [-2.5, 2.5]), ".", color=INK, markersize=4)
    maps.frame(axes, aspect=1)


def _composite(composite: xr.DataArray, axes: Axes) -> None:
    axes.axvspan(0, 12, color=annual_figures.PALE_WARM, alpha=0.55, linewidth=0)
    axes.axhline(composite.attrs["mean"], color=RULE, linewidth=0.8)
    figures.curves(composite["month"], {"S": composite}, "Months from January of the onset year", "S", axes)


def _transition(sweep: xr.Dataset, axes: Axes) -> None:
    scaled = {name: sweep[name] / sweep[name].max() for name in ("c2", "c4", "giant")}
    figures.curves(1 - sweep["threshold"], scaled, "1 − threshold", "Share of its peak", axes)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
