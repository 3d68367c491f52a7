"""The panels of the reservoir study. Each takes the results, usually of one regime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind import timeline
from tradewind.report import cnop_figures
from tradewind.report.figures import BAND, COLD, INK, RULE, WARM

COLOURS = {"zebiak-cane": INK, "wind": BAND, "no wind": "#d9822b"}
LABELS = {"zebiak-cane": "Zebiak–Cane", "wind": "reservoir, wind", "no wind": "reservoir, no wind"}
PARTS = {"sst": "Niño3 nudge (K)", "depth": "h_E + h_W nudge (m)"}
_INITIALS = [name[0] for name in timeline.MONTH_NAMES]


def in_season(results: xr.Dataset, season: str) -> xr.Dataset:
    return results.isel(start=results["start_season"] == season)


def record(edges: Sequence[int], results: xr.Dataset, axes: Axes) -> None:
    axes.plot(results["year"], results["nino3"], color=INK, linewidth=0.3)
    for year in edges:
        axes.axvline(year, color=WARM, linewidth=1)
    axes.set(xlabel="Year", ylabel="Niño3 (K)")


def correlation(results: xr.Dataset, axes: Axes) -> None:
    for inputs in results["inputs"].values:
        own = results.sel(inputs=inputs).isel(run=0)
        mean, linear = (own["correlation"].sel(forecaster=name) for name in ("reservoir", "linear"))
        spread, colour = own["correlation_spread"], COLOURS[inputs]
        axes.fill_between(own["lead"], mean - spread, mean + spread, color=colour, alpha=0.2, linewidth=0)
        axes.plot(own["lead"], mean, color=colour, label=LABELS[inputs])
        axes.plot(own["lead"], linear, color=colour, linestyle="--", label=f"linear, {inputs}")
    axes.set(xlabel="Lead (months)", ylabel="Correlation", xticks=range(3, 19, 3))
    axes.legend()


def seasonal_error(inputs: str, results: xr.Dataset, axes: Axes) -> None:
    for season, colour in (("MAM", WARM), ("SON", COLD)):
        for method, style in (("reservoir", "-"), ("linear", "--")):
            errors = results["mae"].sel(inputs=inputs, season=season, forecaster=method)
            axes.plot(
                results["lead"], errors, color=colour, linestyle=style, label=f"{method}, {season} starts"
            )
    axes.set(
        xlabel="Lead (months)", ylabel="MAE / standard deviation", xticks=range(3, 19, 3), ylim=(0, None)
    )
    axes.legend(loc="lower right")


def growth(season: str, results: xr.Dataset, axes: Axes) -> None:
    for offset, model, values in _by_model(in_season(results, season)["growth"]):
        line: Any = {"color": COLOURS[model]}
        axes.boxplot(
            values,
            positions=np.arange(values.shape[1]) + offset,
            widths=0.2,
            showfliers=False,
            label=LABELS[model],
            boxprops=line,
            medianprops=line,
            whiskerprops=line,
            capprops=line,
        )
    _by_lead(results, "Growth / standard deviation", axes)
    axes.set_ylim(0, None)
    axes.legend(loc="upper left")


def violins(part: str, results: xr.Dataset, axes: Axes) -> None:
    for offset, model, values in _by_model(in_season(results, "MAM")[part]):
        # A hair of spread, for optima that are all the same.
        spread = values + 1e-6 * np.arange(len(values))[:, None]
        shapes: Any = axes.violinplot(
            spread, np.arange(values.shape[1]) + offset, widths=0.24, showextrema=False, bw_method=0.2
        )
        for body in shapes["bodies"]:
            body.set(facecolor=COLOURS[model], edgecolor=COLOURS[model], alpha=0.7)
    axes.axhline(0, color=RULE, linewidth=0.8)
    _by_lead(results, PARTS[part], axes)


def plane(results: xr.Dataset, axes: Axes) -> None:
    spring = in_season(results, "MAM").sel(cnop_lead=9)
    for model, colour in COLOURS.items():
        own = spring.sel(model=model)
        axes.scatter(own["sst"] / 2, own["depth"] / 50, 8, color=colour, alpha=0.6, linewidth=0)
    axes.set(xlabel="Niño3 nudge / 2 K", ylabel="(h_E + h_W) / 50 m", xlim=(-0.06, 0.06), ylim=(-0.08, 0.08))


def on_sphere(models: Sequence[str], results: xr.Dataset, axes: Axes) -> None:
    """Seen down the SST axis, with the SST nudge as the colour."""
    nudge = results["perturbation"].sel(model=list(models))
    sst, east, west = (nudge.sel(series=name).values.ravel() for name in nudge["series"].values)
    dots = axes.scatter(
        east / 50, west / 50, 3, sst / 2, cmap="coolwarm", vmin=-0.05, vmax=0.05, rasterized=True
    )
    angle = np.linspace(0, 2 * np.pi, 100)
    axes.plot(0.05 * np.cos(angle), 0.05 * np.sin(angle), color=RULE, linewidth=0.8)
    axes.set(xlabel="h_E / 50 m", ylabel="h_W / 50 m", aspect="equal")
    axes.figure.colorbar(dots, ax=axes, pad=0.03, label="Niño3 / 2 K", ticks=[-0.05, 0, 0.05])


def random_check(model: str, results: xr.Dataset, axes: Axes) -> None:
    april = results.isel(start=np.flatnonzero(results["start_month"] == 4)[:5]).sel(model=model, cnop_lead=9)
    labels = [str(k + 1) for k in range(april.sizes["start"])]
    cnop_figures.against_random(
        april["growth"].values, april["random_growth"].values, labels, "April start", axes
    )


def by_phase(model: str, part: str, lead: int, results: xr.Dataset, axes: Axes) -> None:
    spring = in_season(results, "MAM").sel(model=model, cnop_lead=lead)
    for phase, colour in ((-1, COLD), (0, "#8a94a0"), (1, WARM)):
        values = spring[part].values[spring["phase"].values == phase]
        axes.scatter(phase + np.linspace(-0.25, 0.25, len(values)), values, 9, color=colour, linewidth=0)
    axes.axhline(0, color=RULE, linewidth=0.8)
    axes.set_xticks([-1, 0, 1], ["cold", "neutral", "warm"])
    limit = 0.11 if part == "sst" else 3.9
    axes.set(xlabel="Niño3 at the start", ylabel=PARTS[part], xlim=(-1.5, 1.5), ylim=(-limit, limit))


def calm_run(drag: float, results: xr.Dataset, axes: Axes) -> None:
    series = results["calm_nino3"].sel(calm_drag=drag)[::3]
    axes.plot(np.arange(len(series)) / 12, series, color=INK, linewidth=0.5)
    axes.set(xlabel="Year", ylabel="Niño3 (K)")


def bifurcation(results: xr.Dataset, axes: Axes) -> None:
    axes.plot(results["calm_drag"], results["calm_std"], color=BAND, marker="o", markersize=3)
    axes.set(xlabel="Drag factor", ylabel="Final standard deviation (K)")


def peaks(results: xr.Dataset, axes: Axes) -> None:
    for offset, event, colour in ((-0.2, "El Niño", WARM), (0.2, "La Niña", COLD)):
        axes.bar(results["month"] + offset, results["peaks"].sel(event=event), 0.4, color=colour, label=event)
    axes.set_xticks(results["month"], _INITIALS)
    axes.set(xlabel="Month of the peak", ylabel="Events")
    axes.legend(loc="upper left")


def autocorrelation(results: xr.Dataset, axes: Axes) -> None:
    values, months = results["autocorrelation"], results["month"]
    mesh = axes.pcolormesh(np.arange(13), months, values, cmap="BrBG", vmin=-1, vmax=1, rasterized=True)
    fastest = (results["barrier"] - months - 1) % 12 + 1
    axes.scatter(fastest, months, 12, color="black", edgecolor="white", linewidth=0.5)
    axes.set_yticks(months, _INITIALS)
    axes.set(xlabel="Lag (months)", ylabel="Start month")
    axes.figure.colorbar(mesh, ax=axes, pad=0.03, ticks=[-1, 0, 1])


def _by_model(values: xr.DataArray) -> list[tuple[float, str, np.ndarray]]:
    return [(0.27 * (k - 1), model, values.sel(model=model).values) for k, model in enumerate(COLOURS)]


def _by_lead(results: xr.Dataset, label: str, axes: Axes) -> None:
    axes.set_xticks(range(results.sizes["cnop_lead"]), results["cnop_lead"].values)
    axes.set(xlabel="Lead (months)", ylabel=label)
