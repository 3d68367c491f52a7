"""The page of a hindcast's scores."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind.report import Summary, figures
from tradewind.report.figures import COLD, LEAD_LABEL, WARM, image
from tradewind.report.render import render


def scorecard_page(results: Summary) -> str:
    """The page for the scores that `write_scorecard` gathers."""
    images = figures.skill_images(results["track_record"], results["units"])
    images["reliability"] = image(partial(_reliability, results["reliability"].isel(model=0)))
    if results["by_start_month"]["correlation"].notnull().any():
        images["start_month"] = image(partial(_by_start_month, results["by_start_month"]))
    return render("report/pages/scorecard.html", images=images, **results)


def _by_start_month(scores: xr.Dataset, axes: Axes) -> None:
    months, leads = scores["start_month"].values, scores["lead"].values
    rows = np.arange(len(months))
    figures.heat_map(leads, rows, scores["correlation"].values, axes)
    axes.set_yticks(rows, [timeline.season_name(month - 1, 1) for month in months])
    axes.set(xlabel=LEAD_LABEL, ylabel="Start month", xticks=leads[:: max(len(leads) // 6, 1)])
    axes.invert_yaxis()


def _reliability(table: xr.Dataset, axes: Axes) -> None:
    curves = {}
    for event, label, colour in (("below", "low", COLD), ("above", "high", WARM)):
        bins = table.sel(event=event)
        share = bins["count"] / max(int(bins["count"].sum()), 1)
        curves[label] = colour, bins["forecast_odds"], bins["observed_share"], share
    figures.reliability(curves, axes)
