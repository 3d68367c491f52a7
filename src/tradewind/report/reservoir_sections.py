"""Which panels make up each figure of the reservoir study, in the paper's order."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import xarray as xr

from tradewind.report import cnop_figures
from tradewind.report import reservoir_figures as draw
from tradewind.report.sections import Panel, Section

_panel = partial(Panel, height=2.9)


def sections(results: xr.Dataset, about: Mapping[str, Any]) -> list[Section]:
    regimes = {str(name): results.sel(regime=name) for name in results["regime"].values}

    def both(panel: Callable[..., None], *options: Any, what: str = "") -> list[Panel]:
        return [
            _panel(f"{what}{name}, drag {float(own['drag']):g}", partial(panel, *options, own))
            for name, own in regimes.items()
        ]

    def whole(caption: str, panel: Callable[..., None], *options: Any) -> Panel:
        return _panel(caption, partial(panel, *options, results))

    noise = partial(cnop_figures.field_map, results["noise_pattern"])
    errors = [
        both(draw.seasonal_error, inputs, what=f"{inputs}, ")[k]
        for k, inputs in enumerate(("no wind", "wind"))
    ]
    return [
        Section(
            "Fig. 1. The synthetic observations",
            "Red lines divide the training, validation and test years.",
            both(draw.record, [about["validation"], about["test"]]),
        ),
        Section(
            "Fig. 2. Skill by lead",
            f"The mean and standard deviation of {about['reservoirs']} reservoirs, on the main run.",
            both(draw.correlation),
        ),
        Section("Fig. 3. The spring barrier", "Errors of the median reservoir forecast.", errors),
        Section(
            "Fig. 4. Growth of optimal perturbations",
            "March–May starts. Boxes hold the middle half, and whiskers reach 1.5 times as far.",
            both(draw.growth, "MAM"),
        ),
        Section(
            "Fig. 5. What the optima are made of",
            "March–May starts.",
            both(draw.violins, "sst") + both(draw.violins, "depth"),
            has_model_key=True,
        ),
        Section("Fig. 6. The optima at 9 months", "March–May starts.", both(draw.plane), has_model_key=True),
        Section(
            "Fig. A1. The wind noise",
            "A calibrated substitute: the paper's own pattern and coefficients are not published.",
            [_panel("zonal stress at one standard deviation (dyn/cm²)", noise)],
        ),
        Section(
            "Fig. A2. The model without noise",
            "From the standard kick, in double precision.",
            [whole(f"drag {drag}", draw.calm_run, drag) for drag in (0.79, 0.8)]
            + [whole("the last tenth of each run", draw.bifurcation)],
        ),
        Section("Fig. A3. Phase locking", "An event passes one standard deviation.", both(draw.peaks)),
        Section(
            "Fig. A4. Autocorrelation of Niño3", "Dots mark the fastest fall.", both(draw.autocorrelation)
        ),
        Section(
            "Fig. B1. All the optima",
            "The search keeps to the sphere, seen here down the SST axis.",
            [
                whole("Zebiak–Cane", draw.on_sphere, ["zebiak-cane"]),
                whole("the reservoirs", draw.on_sphere, ["wind", "no wind"]),
            ],
        ),
        Section(
            "Fig. B2. Optima against random perturbations",
            "At 9 months, with growth over the standard deviation.",
            both(draw.random_check, "zebiak-cane", what="Zebiak–Cane, ")
            + both(draw.random_check, "wind", what="reservoir, "),
        ),
        Section(
            "Fig. D1. Growth from the other seasons",
            "As Fig. 4.",
            [
                panel
                for season in ("JJA", "SON", "DJF")
                for panel in both(draw.growth, season, what=f"{season} starts, ")
            ],
        ),
        Section(
            "Fig. D2. Zebiak–Cane's optima by ENSO phase",
            "March–May starts. A start is warm or cold past ±0.1 K (subcritical) or ±0.2 K (supercritical).",
            both(draw.by_phase, "zebiak-cane", "sst", 3, what="3 months, ")
            + both(draw.by_phase, "zebiak-cane", "depth", 9, what="9 months, "),
        ),
        Section(
            "Fig. D3. The reservoirs' optima by ENSO phase",
            "As Fig. D2, at 9 months.",
            [
                panel
                for model in ("wind", "no wind")
                for panel in both(draw.by_phase, model, "sst", 9, what=f"{model}, ")
            ],
        ),
    ]
