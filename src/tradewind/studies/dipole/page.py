"""The figures of the dipole study."""

from collections.abc import Iterator
from functools import partial

import xarray as xr
from matplotlib.axes import Axes

from tradewind.report import Summary, figures
from tradewind.report.figures import MUTED, THRESHOLD, Panel, Section
from tradewind.report.pages import interpretation
from tradewind.studies.dipole.comparison import LEAD_OFFSET
from tradewind.studies.dipole.experiments import MAIN_MODELS

_LABELS = {"correlation": "Correlation", "rmse": "RMS error (K)"}


def sections(results: Summary) -> Iterator[Section]:
    """The results on observations, and then those on the Zebiak–Cane model."""
    if "dataset" in results:
        yield _skill(results)
        yield _comparisons(results)
        yield from interpretation.sections(results["interpretation"], LEAD_OFFSET)
    if simulated := results.get("simulated"):
        skill = simulated["skill"]
        yield Section(
            "On the Zebiak–Cane model",
            "Niño 3.4 from four channels, in 100 test years. "
            "The models train on 200 years, or on the last 20. "
            "Pre-training is on 100 years each of two runs with another drag.",
            [
                _panel("Trained on 200 years", skill.sel(model=["mtl-net", "cnn", "ridge"])),
                _panel("Trained on 20", skill.sel(model=["short record, pre-trained", "short record"])),
            ],
        )
        title = "Which of its fields matters"
        yield interpretation.channel_importance(simulated["interpretation"], LEAD_OFFSET, title)


def _skill(results: Summary) -> Section:
    models = ["mtl-net", *(name for name in MAIN_MODELS if name != "mtl-net")]
    son = results["dataset"].sel(model=models)
    series = partial(figures.line_chart, results["years"], results["series"], "", "DMI (K)")
    panels = [
        *(_panel(f"SON: {label}", son, score) for score, label in _LABELS.items()),
        Panel("Fig. 2c: the SON dipole, and the network’s forecasts.", series, 2.8, is_wide=True),
        *(_panel(season, skill.sel(model=models)) for season, skill in results["seasons"].items()),
    ]
    caption = "Fig. 2 and Supp. Fig. 2. The band is the first model’s 95% interval."
    return Section("Skill by lead", caption, panels)


def _comparisons(results: Summary) -> Section:
    panels = [
        _panel(f"{name}, on its own starts", pair["skill"]) for name, pair in results["dynamical"].items()
    ]
    if other_sst := results["other_sst"]:
        panels.append(_panel("The network, given another product’s SST", other_sst["skill"]))
    label = "What the full network gains over each variant, in mean correlation, with paired 95% intervals."
    panels.append(Panel(label, partial(figures.gain_chart, results["gains"]), height=3.4))
    caption = "At lead 1, a dynamical system is given the observed September."
    return Section("Other systems, other data and ablations", caption, panels)


def _panel(caption: str, skill: xr.Dataset, score: str = "correlation") -> Panel:
    return Panel(caption, partial(_by_lead, skill, score), height=3.0)


def _by_lead(skill: xr.Dataset, score: str, axes: Axes) -> None:
    first = skill.isel(model=0)
    figures.band(skill["lead"], first[f"{score}_low"], first[f"{score}_high"], axes)
    if score == "correlation" and first[score].min() < 0.6:
        axes.axhline(0.5, color=MUTED, **THRESHOLD)
    lines = {name: skill[score].sel(model=name) for name in skill["model"].values.tolist()}
    figures.line_chart(skill["lead"], lines, "Lead, as the paper counts (months)", _LABELS[score], axes)
    if score == "correlation":  # the legend's room reaches past 1
        axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= 1.001])
