"""Figures of optimal perturbations."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from tradewind import indices
from tradewind.report.figures import BAND, INK, RULE, WARM


def paths(result: xr.Dataset, axes: Axes) -> None:
    result = result.sel(month=slice(None, int(result["lead"])))
    axes.plot(
        result["month"], result["unperturbed"], color=INK, marker="o", markersize=2.5, label="unperturbed"
    )
    for name, colour, label in (
        ("perturbed", BAND, "optimum"),
        ("field_perturbed", WARM, "full-field optimum"),
    ):
        if name in result:
            axes.plot(result["month"], result[name], color=colour, marker="o", markersize=2.5, label=label)
    axes.set(
        xlabel="Month", ylabel=indices.title_of(result.attrs["target"]), xlim=(0.7, int(result["lead"]) + 0.3)
    )
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.legend()


def against_random(growth: np.ndarray, random: np.ndarray, labels: list[str], name: str, axes: Axes) -> None:
    """``random`` is ``(case, trial)``."""
    places = np.arange(len(growth))
    jitter = np.linspace(-0.15, 0.15, random.shape[1])
    axes.scatter(places[:, None] + jitter, random, 6, color="#8a94a0", label="random")
    axes.scatter(places, growth, 70, color=WARM, marker="*", label="optimum")
    axes.set_xticks(places, labels)
    axes.set(
        xlabel=name, ylabel="Growth", xlim=(-0.6, len(growth) - 0.4), ylim=(0, 1.3 * max(growth.max(), 1e-9))
    )
    axes.legend(ncols=2, loc="upper left")


def field_map(field: xr.DataArray, axes: Axes) -> None:
    """The model's ocean has no coasts, so the equator and the date line give the bearings."""
    limit = float(abs(field).max()) or 1.0
    mesh = axes.pcolormesh(
        field["lon"], field["lat"], field, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True
    )
    axes.axhline(0, color=RULE, linewidth=0.6)
    axes.axvline(180, color=RULE, linewidth=0.6)
    axes.set_xticks([150, 180, 210, 240, 270], ["150°E", "180°", "150°W", "120°W", "90°W"])
    axes.set_yticks([-15, 0, 15], ["15°S", "0°", "15°N"])
    axes.figure.colorbar(mesh, ax=axes, pad=0.03, fraction=0.2, aspect=14, anchor=(0, 0.5))
