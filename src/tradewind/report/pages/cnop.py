"""The page of optimal perturbations."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tradewind import indices
from tradewind.report import figures, maps
from tradewind.report.figures import ACCENT, GREY, GUIDE, INK, WARM, image
from tradewind.report.render import render

_FORECASTS = (
    ("unperturbed", INK, "unperturbed"),
    ("perturbed", ACCENT, "optimum"),
    ("field_perturbed", WARM, "full-field optimum"),
)


def cnop_page(result: xr.Dataset) -> str:
    """The page for the result of `tradewind.cnop`."""
    optima = [result.sel(lead=lead) for lead in result["lead"].values]
    images = [{"paths": image(partial(_paths, optimum))} for optimum in optima]
    for own_images, optimum in zip(images, optima, strict=True):
        for name in {"sst", "thermocline"} & set(result):
            own_images[name] = image(partial(basin_map, optimum[name]), height=2.0)
    return render(
        "report/pages/cnop.html",
        title=indices.title_of(result.attrs["target"]),
        result=result,
        optima=optima,
        images=images,
        random_image=image(partial(against_random, result, result["lead"].values, "Months")),
    )


def against_random(optima: xr.Dataset, labels: np.ndarray, x_label: str, axes: Axes) -> None:
    """Each optimum's ``growth``, above the ``random_growth`` of other perturbations of its size."""
    growth, random = optima["growth"].values, optima["random_growth"].values
    positions, jitter = np.arange(len(growth)), np.linspace(-0.15, 0.15, random.shape[1])
    axes.scatter(positions[:, None] + jitter, random, 6, color=GREY, label="random")
    axes.scatter(positions, growth, 70, color=WARM, marker="*", label="optimum")
    axes.set_xticks(positions, labels)
    axes.set(xlabel=x_label, ylabel="Growth")
    axes.set(xlim=(-0.6, len(growth) - 0.4), ylim=(0, 1.3 * max(growth.max(), 1e-9)))
    figures.top_legend(axes)


def basin_map(field: xr.DataArray, axes: Axes) -> None:
    """A field of the Zebiak–Cane model. Its ocean has no coasts, so the equator and date line are drawn."""
    limit = float(abs(field).max()) or 1.0
    figures.heat_map(field["lon"], field["lat"], field, axes, limit=limit, colours=maps.WARM_COLD)
    axes.axhline(0, **GUIDE)
    axes.axvline(180, **GUIDE)
    maps.label_longitudes(axes)
    maps.label_latitudes(axes)


def _paths(optimum: xr.Dataset, axes: Axes) -> None:
    lead = int(optimum["lead"])
    paths = optimum.sel(month=slice(None, lead))
    for name, colour, label in _FORECASTS:
        if name in paths:
            axes.plot(paths["month"], paths[name], color=colour, marker="o", markersize=2.5, label=label)
    axes.set(xlabel="Month", ylabel=indices.title_of(optimum.attrs["target"]), xlim=(0.7, lead + 0.3))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
