"""The figures of the dipole study, with their words."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import xarray as xr
from matplotlib.axes import Axes

from tradewind.report import figures, interpretation_sections
from tradewind.report.figures import BAND, MUTED
from tradewind.report.sections import Panel, Section

PAPER_OFFSET = 2  # the paper counts from the last month seen to the season's middle
_LABELS = {"correlation": "Correlation", "rmse": "RMS error (K)"}


def sections(results: Mapping[str, Any]) -> Iterator[Section]:
    if "skill" in results:
        yield from _observed(results)
    if found := results.get("simulated"):
        skill = found["skill"]
        yield Section(
            "On the Zebiak–Cane model",
            "Niño 3.4 from four channels, in 100 test years. "
            "The models train on 200 years, or on the last 20. "
            "Pre-training is on 100 years each of two runs with another drag.",
            [
                _panel("Trained on 200 years", skill, list(skill["model"].values[:3])),
                _panel("Trained on 20", skill, list(skill["model"].values[:2:-1])),
            ],
        )
        yield interpretation_sections.channel_importance(
            found["interpretation"], PAPER_OFFSET, "Which of its fields matters"
        )


def _observed(results: Mapping[str, Any]) -> Iterator[Section]:
    skill, series = results["skill"], results["series"]
    main = ["mtl-net", *(name for name in results["main"] if name != "mtl-net")]
    panels = [_panel(f"SON: {label}", skill, main, score) for score, label in _LABELS.items()]
    panels.append(
        Panel(
            "Fig. 2c: the SON dipole, and the network’s forecasts.",
            partial(figures.curves, series["year"], dict(series), "", "DMI (K)"),
            2.8,
            True,
        )
    )
    panels += [_panel(season, scores, main) for season, scores in results["seasons"].items()]
    yield Section(
        "Skill by lead", "Fig. 2 and Supp. Fig. 2. The band is the first model’s 95% interval.", panels
    )
    others = {f"{name}, on its own starts": found for name, found in results["dynamical"].items()}
    if results["second_data"]:
        others["The network, given another product’s SST"] = results["second_data"]
    panels = [
        _panel(caption, found["skill"], list(found["skill"]["model"].values))
        for caption, found in others.items()
    ]
    words = "What the full network gains over each variant, in mean correlation, with paired 95% intervals."
    panels.append(Panel(words, partial(figures.gains, results["gains"]), 3.4))
    yield Section(
        "Other systems, other data and ablations",
        "At lead 1, a dynamical system is given the observed September.",
        panels,
    )
    yield from interpretation_sections.sections(results["interpretation"], PAPER_OFFSET)


def _panel(caption: str, skill: xr.Dataset, models: Sequence[str], score: str = "correlation") -> Panel:
    return Panel(caption, partial(_by_lead, skill, models, score), 3.0)


def _by_lead(skill: xr.Dataset, models: Sequence[str], score: str, axes: Axes) -> None:
    first = skill.sel(model=models[0])
    axes.fill_between(
        skill["lead"], first[f"{score}_low"], first[f"{score}_high"], color=BAND, alpha=0.14, linewidth=0
    )
    if score == "correlation" and first[score].min() < 0.6:
        axes.axhline(0.5, color=MUTED, linewidth=0.8, linestyle="--")
    lines = {name.removesuffix("_fc_dmi"): skill[score].sel(model=name) for name in models}
    figures.curves(skill["lead"], lines, "Lead, as the paper counts (months)", _LABELS[score], axes)
    if score == "correlation":
        axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= 1.001])
