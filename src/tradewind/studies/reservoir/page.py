"""Which charts make up each figure of the reservoir study, in the paper's order."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from tradewind.report import Summary
from tradewind.report.figures import Panel, Section
from tradewind.report.pages.cnop import basin_map
from tradewind.studies.reservoir import charts
from tradewind.studies.reservoir.protocol import BEST_SETUPS, MODELS, REGIMES, RESERVOIRS

LEGEND = {MODELS[model]: colour for model, colour in charts.COLOURS.items()}


def sections(results: Summary) -> Iterator[Section]:
    """The paper's figures, and then those of its appendices."""
    dataset, protocol = results["dataset"], results["protocol"]

    def panel(caption: str, chart: Callable[..., None], *arguments: Any) -> Panel:
        return Panel(caption, partial(chart, *arguments), height=2.9)

    def in_regime(regime: str, chart: Callable[..., None], *options: Any, label: str = "") -> Panel:
        selected = dataset.sel(regime=regime)
        caption = ", ".join(filter(None, [label, regime, f"drag {float(selected['drag']):g}"]))
        return panel(caption, chart, selected, *options)

    def both(chart: Callable[..., None], *options: Any, label: str = "") -> list[Panel]:
        return [in_regime(regime, chart, *options, label=label) for regime in REGIMES]

    yield Section(
        "The main claim under each kind of noise",
        "The reservoir’s median growth over Zebiak–Cane’s, 9 months from spring, with 95% intervals over the "
        "runs. The paper has it below 1, except with wind in the subcritical regime.",
        both(charts.ratio_by_noise),
    )
    yield Section(
        "Fig. 1. The synthetic observations",
        "Red lines divide the training, validation and test years.",
        both(charts.record, [protocol["validation"], protocol["test"]]),
    )
    yield Section(
        "Fig. 2. Skill by lead",
        f"The mean and standard deviation of {protocol['reservoirs']} reservoirs, on the main run.",
        both(charts.correlation),
    )
    yield Section(
        "Fig. 3. The spring barrier",
        "Errors of the median reservoir forecast.",
        [
            in_regime(setup.regime, charts.seasonal_error, setup.label, label=setup.label)
            for setup in BEST_SETUPS
        ],
    )
    yield Section(
        "Fig. 4. Growth of optimal perturbations",
        "March–May starts of the main run. Boxes hold the middle half, and whiskers reach 1.5 times as far.",
        both(charts.growth, "MAM"),
    )
    panels = both(charts.violins, "sst") + both(charts.violins, "depth")
    yield Section("Fig. 5. What the optima are made of", "March–May starts.", panels, LEGEND)
    yield Section(
        "Fig. 6. The optima at 9 months", "March–May starts.", both(charts.sst_against_depth), LEGEND
    )
    yield Section(
        "Fig. A1. The wind noise",
        "Zonal stress at one standard deviation, in dyn/cm². The paper does not publish its coefficients.",
        [
            panel(f"{kind}, with a persistence of {persistence:.2f} over ten days", basin_map, pattern)
            for kind, persistence, pattern in zip(
                dataset["noise"].values,
                dataset["noise_persistence"].values,
                dataset["noise_pattern"],
                strict=True,
            )
        ],
    )
    panels = [panel(f"drag {drag}", charts.noise_free_run, dataset, drag) for drag in (0.79, 0.8)]
    panels.append(panel("the last tenth of each run", charts.bifurcation, dataset))
    yield Section("Fig. A2. The model without noise", "From the standard kick, in double precision.", panels)
    yield Section("Fig. A3. Phase locking", "An event passes one standard deviation.", both(charts.peaks))
    yield Section(
        "Fig. A4. Autocorrelation of Niño3", "Dots mark the fastest fall.", both(charts.autocorrelation)
    )
    yield Section(
        "Fig. B1. All the optima",
        "The search keeps to the sphere, seen here down the SST axis.",
        [
            panel("Zebiak–Cane", charts.on_sphere, dataset, ["zebiak-cane"]),
            panel("the reservoirs", charts.on_sphere, dataset, RESERVOIRS),
        ],
    )
    yield Section(
        "Fig. B2. Optima against random perturbations",
        "At 9 months, with growth over the standard deviation.",
        both(charts.random_check, "zebiak-cane", label="Zebiak–Cane")
        + both(charts.random_check, "wind", label="reservoir"),
    )
    pairs = [both(charts.growth, season, label=f"{season} starts") for season in ("JJA", "SON", "DJF")]
    caption = "As Fig. 4, from the middle month of each season."
    yield Section("Fig. D1. Growth from the other seasons", caption, list(chain(*pairs)))
    yield Section(
        "Fig. D2. Zebiak–Cane's optima by ENSO phase",
        "March–May starts. A start is warm or cold past ±0.1 K (subcritical) or ±0.2 K (supercritical).",
        both(charts.by_phase, "zebiak-cane", "sst", 3, label="3 months")
        + both(charts.by_phase, "zebiak-cane", "depth", 9, label="9 months"),
    )
    pairs = [both(charts.by_phase, model, "sst", 9, label=model) for model in RESERVOIRS]
    yield Section(
        "Fig. D3. The reservoirs' optima by ENSO phase", "As Fig. D2, at 9 months.", list(chain(*pairs))
    )
