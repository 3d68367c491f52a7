"""The page that shows how much of a model's skill each climate mode carries."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind import indices, timeline
from tradewind.report import figures
from tradewind.report.figures import ACCENT, GUIDE, INK, LEAD_LABEL, WARM, Panel, Section
from tradewind.report.render import render

_COLOURS = {"uncoupled": ACCENT, "uninitialised": WARM}
_LOSS_LABEL = "Loss of correlation"
_SMALLEST_SCALE = 0.05  # so that a loss of nothing is not blown up to fill its figure


def skill_sources_page(result: xr.Dataset) -> str:
    """The page for the result of `tradewind.skill_sources`."""
    losses = result.sel(score="correlation")
    order = np.argsort(-losses["mean_loss"].isel(experiment=0).fillna(0).values, kind="stable")
    result, losses = result.isel(mode=order), losses.isel(mode=order)
    first, last = (timeline.iso(month) for month in timeline.months_of(result["init"].values[[0, -1]]))
    return render(
        "report/pages/skill_sources.html",
        title=indices.title_of(result.attrs["target"]),
        result=result,
        first=first,
        last=last,
        sections=[_section(losses.isel(mode=k)) for k in range(losses.sizes["mode"])],
    )


def _section(mode: xr.Dataset) -> Section:
    experiments = mode["experiment"].values.tolist()
    limit = max(float(abs(mode["loss_by_season"]).fillna(0).max()), _SMALLEST_SCALE)
    panels = [
        Panel("correlation, with and without it", partial(_skill, mode)),
        Panel("the loss, with its interval", partial(_by_lead, mode)),
        *(
            Panel(
                f"the loss by target season when it is {name}; a dot marks an interval that excludes zero",
                partial(_by_season, mode.sel(experiment=name), limit),
            )
            for name in experiments
        ),
    ]
    label, series = str(mode["mode"].item()), str(mode["series"].item())
    legend = {"whole model": INK} | {name: _COLOURS[name] for name in experiments}
    caption = "" if label == series else f"Taken out: {series}."
    return Section(indices.title_of(label), caption, panels, legend)


def _skill(mode: xr.Dataset, axes: Axes) -> None:
    leads = mode["lead"].values
    axes.plot(leads, mode["control_skill"], color=INK, linewidth=2, marker=_marker(leads))
    for name in mode["experiment"].values:
        without = mode["control_skill"] - mode["loss"].sel(experiment=name)
        axes.plot(leads, without, color=_COLOURS[name], linewidth=1.2, marker=_marker(leads))
    axes.set(xlabel=LEAD_LABEL, ylabel="Correlation", xticks=_ticks(leads))
    axes.set_ylim(min(axes.get_ylim()[0], 0), 1)


def _by_lead(mode: xr.Dataset, axes: Axes) -> None:
    leads = mode["lead"].values
    axes.axhline(0, **GUIDE)
    for name in mode["experiment"].values:
        own, colour = mode.sel(experiment=name), _COLOURS[name]
        axes.fill_between(leads, own["loss_low"], own["loss_high"], color=colour, alpha=0.15, linewidth=0.5)
        axes.plot(leads, own["loss"], color=colour, marker=_marker(leads))
    low, high = axes.get_ylim()
    axes.set(xlabel=LEAD_LABEL, ylabel=_LOSS_LABEL, xticks=_ticks(leads))
    axes.set_ylim(min(low, -_SMALLEST_SCALE), max(high, _SMALLEST_SCALE))


def _by_season(experiment: xr.Dataset, limit: float, axes: Axes) -> None:
    leads, rows = experiment["lead"].values, np.arange(experiment.sizes["season"])
    figures.heat_map(leads, rows, experiment["loss_by_season"].values, axes, limit=limit)
    is_clear = (experiment["loss_by_season_low"] > 0) | (experiment["loss_by_season_high"] < 0)
    row, column = np.nonzero(is_clear.values)
    axes.scatter(leads[column], row, 12, color=INK, edgecolors="white", linewidths=0.7)
    axes.set_yticks(rows, experiment["season"].values)
    axes.set(xlabel=LEAD_LABEL, xticks=_ticks(leads))
    axes.invert_yaxis()


def _marker(leads: np.ndarray) -> str:
    return "o" if len(leads) < 10 else ""


def _ticks(leads: np.ndarray) -> np.ndarray:
    return leads[:: max(len(leads) // 6, 1)]
