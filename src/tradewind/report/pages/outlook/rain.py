"""The figures of the outlook's section on rain."""

import numpy as np
import xarray as xr

from tradewind.evaluate.terciles import CATEGORIES
from tradewind.report import Summary, maps, terciles, wording
from tradewind.report.figures import Panel


def panels(rain: Summary, dataset: xr.Dataset) -> dict[str, Panel]:
    """The maps of the ``odds`` and of the ``similar`` years, and any ``roc`` and ``reliability`` charts."""
    shown = dataset.sel(lead=[season["lead"] for season in rain["seasons"]])
    titles = [wording.short_period(season["first_month"]) for season in rain["seasons"]]
    found = {
        "odds": terciles.tercile_map(
            shown["probability"], shown["is_dry"], shown["rpss"] <= 0, titles=titles
        ),
        "similar": _similar_years(rain, dataset.sel(lead=rain["headline_lead"])),
    }
    if pooled := rain["pooled_scores"]:
        scores = xr.Dataset(coords={"category": list(CATEGORIES)})
        for name, rows in pooled.items():
            dims = ("category", "threshold" if name.endswith("rate") else "bin")
            scores[name] = dims[: np.ndim(rows)], np.array(rows, dtype=float)
        found |= {"roc": terciles.roc_chart(scores), "reliability": terciles.reliability_chart(scores)}
    return found


def _similar_years(rain: Summary, season: xr.Dataset) -> Panel:
    anomaly, units = season["similar_anomaly"].where(season["is_dry"] == 0), rain["units"] or "its own units"
    if rain["is_amount"]:
        anomaly, units = 100 * anomaly / season["normal_mean"], "percent"
    caption = f"The mean rain of those years, as its difference from normal in {units}."
    return maps.map_panel(caption, anomaly, colours=maps.DRY_WET)
