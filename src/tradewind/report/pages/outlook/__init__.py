"""The page of the monthly outlook: each index's plume, its odds and its track record."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind.report import Summary, figures, wording
from tradewind.report.figures import ACCENT, COLD, FULL_WIDTH, GUIDE, INK, THRESHOLD, WARM, image
from tradewind.report.render import render

# The quantiles that bound each shaded range, and its opacity.
RANGES = (("0.025", "0.975", 0.1), ("0.1", "0.9", 0.16), ("0.25", "0.75", 0.22))


def outlook_page(outlook: Summary) -> str:
    """The page for an outlook's summary, which is what ``outlook.json`` holds."""
    return render(
        "report/pages/outlook/page.html",
        outlook=outlook,
        images_by_index=[_images(index) for index in outlook["indices"]],
        skilful_leads=wording.skilful_leads,
        main_seasons=wording.MAIN_SEASONS,
    )


def _images(index: Summary) -> dict[str, Any]:
    """The plume is drawn a second time for narrow screens, so that its text stays legible."""
    lacks_skill = [not season["has_skill"] for season in index["seasons"]]
    return {
        "plume": image(partial(_plume, index), FULL_WIDTH, 3.9),
        "narrow_plume": image(partial(_plume, index, is_narrow=True), 4.3, 3.5),
        "poles": [image(partial(_plume, pole, is_narrow=True)) for pole in index["poles"]],
        **figures.skill_images(index["track_record"], index["units"], lacks_skill),
    }


def _plume(index: Summary, axes: Axes, *, is_narrow: bool = False) -> None:
    seasons = index["seasons"]
    observed = index["observed"][-9:] if is_narrow else index["observed"]
    past, future = (
        [timeline.parse_month(row["first_month"]) for row in rows] for rows in (observed, seasons)
    )
    values = np.array([row["value"] for row in observed], dtype=float)
    figures.hatch(future, [not season["has_skill"] for season in seasons], axes)
    for *levels, alpha in RANGES:
        low, high = ([season["quantiles"][level] for season in seasons] for level in levels)
        figures.band(future, low, high, axes, alpha=alpha)
    if threshold := index["threshold"]:
        axes.axhline(0, **GUIDE)
        axes.axhline(threshold, color=WARM, **THRESHOLD)
        axes.axhline(-threshold, color=COLD, **THRESHOLD)
    figures.plot_lines(future, index["models"], axes, first_width=2.6)
    axes.plot(past, values, color=INK, linewidth=2, marker="o", markersize=2.5)
    axes.plot([past[-1], future[0]], [values[-1], seasons[0]["mean"]], ":", color=ACCENT, linewidth=1.4)
    spacing, margin = (6, 1.5) if is_narrow else (3, 0.7)
    ticks = [month for month in range(past[0], future[-1] + 1) if (month - future[0]) % spacing == 0]
    axes.set_xticks(ticks, [timeline.period_label(month).replace(" ", "\n") for month in ticks])
    axes.set_xlim(past[0] - 0.5, future[-1] + margin)
    axes.set_ylabel(figures.with_units(index["title"], index["units"]))
