"""The charts of the reservoir study. Each takes the results first, most of them those of one regime."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind.report import figures
from tradewind.report.figures import ACCENT, COLD, GUIDE, INK, LEAD_LABEL, PHASE_COLOURS, WARM
from tradewind.report.pages.cnop import against_random
from tradewind.studies.reservoir.estimates import growth_ratios
from tradewind.studies.reservoir.protocol import MODELS, PERTURBATION_SIZE, RESERVOIRS, in_season

COLOURS = {"zebiak-cane": INK, "wind": ACCENT, "no wind": "#d9822b"}
PARTS = {"sst": "Change in Niño3 (K)", "depth": "Change in h_E + h_W (m)"}
_INITIALS = [name[0] for name in timeline.MONTH_NAMES]


def record(results: xr.Dataset, boundaries: Sequence[int], axes: Axes) -> None:
    """The main run's Niño3, with a line at each of those years."""
    axes.plot(results["year"], results["nino3"], color=INK, linewidth=0.3)
    for year in boundaries:
        axes.axvline(year, color=WARM, linewidth=1)
    axes.set(xlabel="Year", ylabel="Niño3 (K)")


def correlation(results: xr.Dataset, axes: Axes) -> None:
    """Both forecasters' correlation by lead on the main run, with and without the wind."""
    for inputs in RESERVOIRS:
        skill = results.sel(inputs=inputs).isel(run=0)
        mean, linear = (skill["correlation"].sel(forecaster=name) for name in ("reservoir", "linear"))
        spread, colour = skill["correlation_spread"], COLOURS[inputs]
        axes.fill_between(skill["lead"], mean - spread, mean + spread, color=colour, alpha=0.2, linewidth=0)
        axes.plot(skill["lead"], mean, color=colour, label=MODELS[inputs])
        axes.plot(skill["lead"], linear, "--", color=colour, label=f"linear, {inputs}")
    axes.set(xlabel=LEAD_LABEL, ylabel="Correlation", xticks=range(3, 19, 3))
    axes.legend()


def seasonal_error(results: xr.Dataset, inputs: str, axes: Axes) -> None:
    """Both forecasters' errors by lead, from spring and from autumn."""
    for season, colour in (("MAM", WARM), ("SON", COLD)):
        for forecaster, style in (("reservoir", "-"), ("linear", "--")):
            errors = results["mae"].sel(run=0, inputs=inputs, season=season, forecaster=forecaster)
            axes.plot(results["lead"], errors, style, color=colour, label=f"{forecaster}, {season} starts")
    axes.set(xlabel=LEAD_LABEL, ylabel="MAE / standard deviation", xticks=range(3, 19, 3), ylim=(0, None))
    axes.legend(loc="lower right")


def growth(results: xr.Dataset, season: str, axes: Axes) -> None:
    """Box plots of the optima's growth from the starts in one season."""
    for model, positions, values in _side_by_side(in_season(results, season)["growth"]):
        lines: Any = {
            f"{part}props": {"color": COLOURS[model]} for part in ("box", "median", "whisker", "cap")
        }
        axes.boxplot(values, positions=positions, widths=0.2, showfliers=False, label=MODELS[model], **lines)
    _label_leads(results, "Growth / standard deviation", axes)
    axes.set_ylim(0, None)
    axes.legend(loc="upper left")


def ratio_by_noise(results: xr.Dataset, axes: Axes) -> None:
    """Each reservoir's growth at 9 months over Zebiak–Cane's, under each kind of noise."""
    ratios, kinds = growth_ratios(results["survey_growth"]).sel(cnop_lead=9), results["noise"].values
    for offset, model in zip((-0.1, 0.1), RESERVOIRS, strict=True):
        ratio, low, high = ratios.sel(model=model).transpose("limit", "noise").values
        positions = np.arange(len(kinds)) + offset
        axes.vlines(positions, low, high, color=COLOURS[model])
        axes.plot(positions, ratio, "o", color=COLOURS[model], label=MODELS[model])
    axes.axhline(1, **GUIDE)
    axes.set_xticks(range(len(kinds)), kinds)
    axes.set(xlabel="Noise", ylabel="Ratio of growth", xlim=(-0.5, len(kinds) - 0.5), ylim=(0, None))
    axes.legend(loc="upper left")


def violins(results: xr.Dataset, part: str, axes: Axes) -> None:
    """The distribution of one part of the spring optima."""
    for model, positions, values in _side_by_side(in_season(results, "MAM")[part]):
        # A density cannot be estimated from optima that are all the same, so they are set a little apart.
        apart = values + 1e-6 * np.arange(len(values))[:, None]
        shapes: Any = axes.violinplot(apart, positions, widths=0.24, showextrema=False, bw_method=0.2)
        for body in shapes["bodies"]:
            body.set(facecolor=COLOURS[model], edgecolor=COLOURS[model], alpha=0.7)
    axes.axhline(0, **GUIDE)
    _label_leads(results, PARTS[part], axes)


def sst_against_depth(results: xr.Dataset, axes: Axes) -> None:
    """The two parts of each spring optimum at 9 months."""
    for model, colour in COLOURS.items():
        optima = in_season(results, "MAM").sel(cnop_lead=9, model=model)
        axes.scatter(optima["sst"] / 2, optima["depth"] / 50, 8, color=colour, alpha=0.6, linewidth=0)
    axes.set(xlabel="Niño3 / 2 K", ylabel="(h_E + h_W) / 50 m", xlim=(-0.06, 0.06), ylim=(-0.08, 0.08))


def on_sphere(results: xr.Dataset, models: list[str], axes: Axes) -> None:
    """Every optimum of those models, seen down the SST axis, with the SST part as the colour."""
    optima, size = results["perturbation"].sel(model=models), PERTURBATION_SIZE
    sst, east, west = (optima.sel(series=name).values.ravel() for name in optima["series"].values)
    dots = axes.scatter(
        east / 50, west / 50, 3, sst / 2, cmap="coolwarm", vmin=-size, vmax=size, rasterized=True
    )
    angle = np.linspace(0, 2 * np.pi, 100)
    axes.plot(size * np.cos(angle), size * np.sin(angle), **GUIDE)
    axes.set(xlabel="h_E / 50 m", ylabel="h_W / 50 m", aspect="equal")
    figures.colour_bar(dots, axes, label="Niño3 / 2 K", ticks=[-size, 0, size])


def random_check(results: xr.Dataset, model: str, axes: Axes) -> None:
    """The first five optima from April, against random perturbations."""
    april = results.isel(start=np.flatnonzero(results["start_month"] == 4)[:5]).sel(model=model, cnop_lead=9)
    against_random(april, np.arange(april.sizes["start"]) + 1, "April start", axes)


def by_phase(results: xr.Dataset, model: str, part: str, lead: int, axes: Axes) -> None:
    """One part of the spring optima, by whether the start is cold, neutral or warm."""
    spring = in_season(results, "MAM").sel(model=model, cnop_lead=lead)
    for phase, colour in PHASE_COLOURS.items():
        values = spring[part].values[spring["phase"].values == phase]
        axes.scatter(phase + np.linspace(-0.25, 0.25, len(values)), values, 9, color=colour, linewidth=0)
    axes.axhline(0, **GUIDE)
    axes.set_xticks([-1, 0, 1], ["cold", "neutral", "warm"])
    limit = 0.11 if part == "sst" else 3.9
    axes.set(xlabel="Niño3 at the start", ylabel=PARTS[part], xlim=(-1.5, 1.5), ylim=(-limit, limit))


def noise_free_run(results: xr.Dataset, drag: float, axes: Axes) -> None:
    """Niño3 at one step of each month."""
    series = results["calm_nino3"].sel(calm_drag=drag)[::3]
    axes.plot(timeline.decimal_year(np.arange(len(series))), series, color=INK, linewidth=0.5)
    axes.set(xlabel="Year", ylabel="Niño3 (K)")


def bifurcation(results: xr.Dataset, axes: Axes) -> None:
    """The final amplitude without noise, against the drag."""
    axes.plot(results["calm_drag"], results["calm_std"], color=ACCENT, marker="o", markersize=3)
    axes.set(xlabel="Drag factor", ylabel="Final standard deviation (K)")


def peaks(results: xr.Dataset, axes: Axes) -> None:
    """How many events peak in each calendar month."""
    for offset, event, colour in ((-0.2, "El Niño", WARM), (0.2, "La Niña", COLD)):
        axes.bar(results["month"] + offset, results["peaks"].sel(event=event), 0.4, color=colour, label=event)
    axes.set_xticks(results["month"], _INITIALS)
    axes.set(xlabel="Month of the peak", ylabel="Events")
    axes.legend(loc="upper left")


def autocorrelation(results: xr.Dataset, axes: Axes) -> None:
    """Niño3's autocorrelation by start month and lag, with a dot where it falls fastest."""
    months = results["month"]
    figures.heat_map(np.arange(13), months, results["autocorrelation"], axes)
    lags = timeline.month_in_year(results["barrier"] - months - 1) + 1
    axes.scatter(lags, months, 12, color="black", edgecolor="white", linewidth=0.5)
    axes.set_yticks(months, _INITIALS)
    axes.set(xlabel="Lag (months)", ylabel="Start month")


def _side_by_side(values: xr.DataArray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each model, its position at each lead, and its values as ``(start, lead)``."""
    for k, model in enumerate(MODELS):
        yield model, np.arange(values.sizes["cnop_lead"]) + 0.27 * (k - 1), values.sel(model=model).values


def _label_leads(results: xr.Dataset, y_label: str, axes: Axes) -> None:
    axes.set_xticks(range(results.sizes["cnop_lead"]), results["cnop_lead"].values)
    axes.set(xlabel=LEAD_LABEL, ylabel=y_label)
