"""Galván Fraile et al.: the Pacific's hold on the tropical Atlantic, and on Europe's rain."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind import prepare
from tradewind.report.pages.study import teleconnection_study_page
from tradewind.runtime.progress import Progress
from tradewind.studies.claims import Claim, judged, judged_if, no_data, write_study
from tradewind.studies.shelf import Shelf
from tradewind.teleconnections import samples
from tradewind.teleconnections.settings import Seasonal
from tradewind.workflows.teleconnect import Teleconnection, teleconnect

ATLANTIC, RAIN = "The tropical Atlantic", "Europe’s rain"
YEARS = (1901, 2019)
CENTRAL_PACIFIC = (-30, 30, 170, 210)
SEARCH_SPACE = {"modes": [4, 8, 16], "width": [16, 32, 64], "learning_rate": [0.003, 0.01, 0.03]}


class Case(NamedTuple):
    """``paper`` has the paper's detrending and no gap. ``table`` has each run's mean correlations."""

    paper: Teleconnection
    leak_free: Teleconnection
    table: dict[str, dict[str, float]]


def run(
    out: Path, data: Path | None, quick: bool, seed: int, progress: Progress | None, trials: int = 0
) -> list[Claim]:
    shared: dict[str, Any] = {"models": ["network", "ridge"], "seed": seed}
    shared |= {"search": {"trials": trials, "space": SEARCH_SPACE}} if trials else {}
    cases, shelf = {}, Shelf(data)
    sst = shelf.sources("ersstv5*.nc", "ersst-v5")
    plans = {
        ATLANTIC: (
            {"name": "Pacific", "season": "DJF", "box": (-30, 30, 120, 290), "grid": 2},
            {"season": "MAM", "box": (-10, 40, -80, 20), "grid": 2},
            sst,
            {"west": (10, 20, -70, -50), "east": (10, 20, -25, -15)},
        ),
        RAIN: (
            {"name": "Pacific", "season": "OND", "box": (-20, 75, 120, 290), "grid": 2},
            {"season": "OND", "box": (35, 75, -10, 30), "grid": 2.5, "combine": "sum"},
            shelf.sources("cru*pre*.nc") + shelf.sources("gpcp*.nc", "gpcp"),
            {},
        ),
    }
    for name, (x, y, candidates, targets) in plans.items():
        fields = [
            shelf.first(found, partial(_yearly, spec, shelf.notes))
            for found, spec in ((sst, x), (candidates, y))
        ]
        if fields[0] is not None and fields[1] is not None:
            settings = shared | {"predictor": x, "predictand": y, "targets": targets}
            cases[name] = _case(settings, fields[0], fields[1], quick, progress)
    claims = [*_atlantic_claims(cases.get(ATLANTIC)), *_rain_claims(cases.get(RAIN))]
    about = {"quick": quick, "notes": list(dict.fromkeys(shelf.notes))}
    write_study(out, teleconnection_study_page(cases, claims, about), claims)
    return claims


def _yearly(spec: dict[str, Any], notes: list[str], source: str) -> xr.DataArray:
    seasonal = Seasonal(**spec, variable="pre" if Path(source).name.startswith("cru") else None)
    return samples.yearly(samples.monthly(seasonal, source, notes), seasonal)


def _case(
    settings: dict[str, Any], x: xr.DataArray, y: xr.DataArray, quick: bool, progress: Progress | None
) -> Case:
    x, y = xr.align(*(field.sel(year=slice(*YEARS)) for field in (x, y)), exclude=["lat", "lon"])
    # The paper's window is not published. NN4CAST's README has 50 years, and its tutorial 15.
    window = 50 if x.sizes["year"] > 80 else 15
    jumpy = [_as_in_the_paper(field, window) for field in (x, y)]
    as_given = {side: settings[side] | {"detrend": "none"} for side in ("predictor", "predictand")}

    def result(fields: list[xr.DataArray], **changes: Any) -> Teleconnection:
        return teleconnect(settings | changes, predictor=fields[0], predictand=fields[1], progress=progress)

    runs = {
        "The paper’s detrending": result(jumpy, scheme={"gap": 0}, **as_given),
        "Leak-free": result([x, y]),
        "Leak-free, west of 100°W only": result(
            [x.sel(lon=slice(None, 260)), y], predictor=settings["predictor"] | {"box": None}
        ),
    }
    if not quick:
        models = [*settings["models"], "paper"]
        runs["The paper’s detrending, five blocks"] = result(
            jumpy, scheme={"name": "blocked", "gap": 0}, models=models, **as_given
        )
        runs["Leak-free, five blocks"] = result([x, y], scheme="blocked", models=models)
    paper, leak_free, *_ = runs.values()
    return Case(
        paper, leak_free, {name: each.skill["mean_acc"].to_series().to_dict() for name, each in runs.items()}
    )


def _as_in_the_paper(field: xr.DataArray, window: int) -> xr.DataArray:
    """Less the running mean that ends in each year, except in the first ``window`` years."""
    anomalies = field - field.mean("year")
    running = anomalies.rolling(year=window).mean().where(field["year"] >= field["year"][window], 0)
    return (anomalies - running).rename(field.name).assign_attrs(field.attrs)


def _atlantic_claims(case: Case | None) -> Iterator[Claim]:
    if case is None:
        yield no_data(
            "Figs. 3, 4: the Pacific in winter forecasts the tropical Atlantic in spring", "up to 0.9"
        )
        return
    for label, result in (("the paper’s detrending", case.paper), ("leak-free", case.leak_free)):
        own = result.skill.isel(model=0)
        peak, yearly = float(own["acc"].max()), float(own["acc_by_year"].median())
        yield judged(
            f"Fig. 3a: the best cell’s correlation, {label} (within 0.1)",
            "0.9",
            f"{peak:.2f}",
            abs(peak - 0.9) <= 0.1,
        )
        yield judged(
            f"Fig. 3b: the median year’s map correlation, {label}",
            "0.4 to 0.8",
            f"{yearly:.2f}",
            0.4 <= yearly <= 0.8,
        )
    paper, fair = (float(result.skill["mean_acc"][0]) for result in (case.paper, case.leak_free))
    yield judged(
        "Sect. 3.1: the detrending lends no skill (mean correlation within 0.05 of the leak-free one)",
        "no future information",
        f"{paper:.2f} against {fair:.2f}",
        paper - fair <= 0.05,
    )
    for target in ("west", "east"):
        parts = case.paper.maps["Pacific"]["attribution_composite"].sel(target=target, phase="high")
        share = float(prepare.cut(parts, CENTRAL_PACIFIC).sum() / parts.sum())
        yield judged(
            f"Fig. 4: 170°E–150°W is a major source for the {target}ern box, the paper’s detrending "
            "(more than its 24% of the longitudes)",
            "a major contributor",
            f"{share:.0%} of the warm composite",
            share > 0.24,
        )


def _rain_claims(case: Case | None) -> Iterator[Claim]:
    if case is None:
        yield no_data("Figs. 5, 6: the Pacific bears on Europe’s autumn rain", "in some regions and decades")
        return
    own, modes = case.paper.skill.isel(model=0), case.paper.diagnostics.sel(mode=1)
    share = float((own["p_value"] < 0.05).sum() / own["p_value"].count())
    yield judged(
        "Fig. 5a: only parts of Europe have significant skill "
        "(more than chance’s 5% of cells, and under half)",
        "three regions",
        f"{share:.0%} of cells",
        0.05 < share < 0.5,
    )
    for first, last, published, low, high in (
        (1950, 1979, "above 0.4", 0.4, 1),
        (2000, 2009, "about 0", -0.15, 0.15),
    ):
        claim = f"Fig. 5b: the mean map correlation in {first}–{last} ({low} to {high})"
        values = own["acc_by_year"].sel(year=slice(first, last))
        mean = float(values.mean()) if values.size > last - first else np.nan
        yield judged_if(not np.isnan(mean), claim, published, f"{mean:.2f}", low <= mean <= high)
    shares, match = modes["variance_share"].values, float(modes["pattern_match"])
    yield judged(
        "Fig. 6: the first EOF’s share of the variance, observed and forecast (within 10 points)",
        "30%, 44%",
        f"{shares[0]:.0%}, {shares[1]:.0%}",
        np.all(np.abs(shares - [0.3, 0.44]) <= 0.1),
    )
    yield judged("Fig. 6: their patterns match (above 0.9)", "0.98", f"{match:.2f}", match > 0.9)
    claim = "Fig. 6c: their components’ running correlation in 1940–1969"
    running = modes["mode_running_correlation"].sel(year=slice(1940, 1969))
    mean = float(running.mean()) if running.count() == 30 else np.nan
    yield judged_if(not np.isnan(mean), claim, "0.4 to 0.7", f"{mean:.2f}", 0.4 <= mean <= 0.7)
