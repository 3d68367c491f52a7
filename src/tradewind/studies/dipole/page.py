"""The figures of the dipole study."""

from collections.abc import Iterator
from functools import partial

import xarray as xr
from matplotlib.axes import Axes

from tradewind.prepare.maps import CHANNELS
from tradewind.report import Summary, figures
from tradewind.report.figures import MUTED, THRESHOLD, Panel, Section
from tradewind.report.pages import interpretation
from tradewind.studies.dipole.experiments import MAIN_MODELS, PAPER, WIDE
from tradewind.studies.dipole.periods import LEAD_OFFSET

_LABELS = {"correlation": "Correlation", "rmse": "RMS error (K)"}
_LEAD = "Lead, as the paper counts (months)"


def sections(results: Summary) -> Iterator[Section]:
    """The results on observations, and then those on the Zebiak–Cane model."""
    if "dataset" in results:
        yield _skill(results)
        if results["rankings"]:
            yield _rankings(results["rankings"])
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


def _rankings(by_season: Summary) -> Section:
    panels = []
    for season, skill in by_season.items():
        years = f"on {int(skill['years'].min())} or more common years"
        for score in _LABELS if season == "SON" else ["correlation"]:
            panels.append(_panel(f"{season}: {_LABELS[score]}, {years}", skill, score))
    caption = (
        "Fig. 2 and Supp. Fig. 2. At each lead, all are scored on the starts that they share. At lead 1, a "
        "system is given the season’s first month as observed. Each one’s mean error is taken from its RMSE. "
        "Reforecasts, and any that were detrended over all their years, may flatter a system."
    )
    return Section("Among dynamical systems", caption, panels)


def _comparisons(results: Summary) -> Section:
    skill = results["dataset"]
    names = {
        "mtl-net": "ours",
        WIDE: "the paper’s domain",
        PAPER: "its design too",
        "persistence": "persistence",
    }
    present = [name for name in names if name in skill["model"]]
    designs = skill.sel(model=present).assign_coords(model=[names[name] for name in present])
    gains = {name: loss for name, (loss, _) in results["losses"].items()}
    gains["placebo: another seed"] = results["losses"]["cnn"][1].gain
    label = "What the full network gains over each variant, in mean correlation, with paired 95% intervals."
    panels = [
        _panel("Our network, and the paper’s domain and design", designs),
        Panel(label, partial(figures.gain_chart, gains), height=3.4),
    ]
    captions = {
        "other_sst": "Supp. Fig. 4: given another product’s SST",
        "other_winds": "Supp. Fig. 4: given another product’s winds",
        "winds": "Supp. Fig. 1: with the winds and without",
    }
    panels += [
        _panel(caption, results[key]["skill"]) for key, caption in captions.items() if results.get(key)
    ]
    if results["second_archive"]:
        archives = skill.sel(model=["both archives", "one archive", "cnn"])
        panels.append(_panel("Supp. Fig. 1: the CNN, pre-trained and not", archives))
    if (weights := results.get("channel_attention")) is not None:
        lines = {CHANNELS[name]: weights.sel(channel=name) for name in weights["channel"].values}
        caption = "Supp. Fig. 5: channel attention"
        panels.append(figures.line_panel(caption, weights["lead"], lines, _LEAD, "Weight", height=3.0))
    return Section("Other designs and other data", "All are forecasts of SON.", panels)


def _panel(caption: str, skill: xr.Dataset, score: str = "correlation") -> Panel:
    return Panel(caption, partial(_by_lead, skill, score), height=3.0)


def _by_lead(skill: xr.Dataset, score: str, axes: Axes) -> None:
    first = skill.isel(model=0)
    if f"{score}_low" in skill:
        figures.band(skill["lead"], first[f"{score}_low"], first[f"{score}_high"], axes)
    if score == "correlation" and first[score].min() < 0.6:
        axes.axhline(0.5, color=MUTED, **THRESHOLD)
    lines = {name: skill[score].sel(model=name) for name in skill["model"].values.tolist()}
    figures.line_chart(skill["lead"], lines, _LEAD, _LABELS[score], axes)
    if score == "correlation":  # the legend's room reaches past 1
        axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= 1.001])
