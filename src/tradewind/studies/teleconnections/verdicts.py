"""The claims of Galván Fraile et al., each with the rule that decides it."""

from collections.abc import Iterator, Mapping

import numpy as np
import xarray as xr

from tradewind import prepare
from tradewind.studies.claims import Claim, judged, no_data
from tradewind.studies.teleconnections.experiments import ATLANTIC, RAIN, CaseRuns

CENTRAL_PACIFIC = (-30, 30, 170, 210)


def claims(results: Mapping[str, CaseRuns]) -> list[Claim]:
    """Every claim, judged by the first model of each run."""
    atlantic = [
        no_data("Figs. 3, 4: the Pacific in winter forecasts the tropical Atlantic in spring", "up to 0.9")
    ]
    rain = [no_data("Figs. 5, 6: the Pacific bears on Europe’s autumn rain", "in some regions and decades")]
    if case := results.get(ATLANTIC):
        atlantic = [
            *atlantic_skill(case.paper.skill.isel(model=0), case.leak_free.skill.isel(model=0)),
            *atlantic_sources(case.paper.maps["Pacific"]["attribution_composite"].sel(phase="high")),
        ]
    if case := results.get(RAIN):
        rain = [*rain_skill(case.paper.skill.isel(model=0)), *rain_modes(case.paper.diagnostics.sel(mode=1))]
    return atlantic + rain


def atlantic_skill(paper: xr.Dataset, leak_free: xr.Dataset) -> Iterator[Claim]:
    """From the skill with the paper's detrending, and without its leak."""
    for label, skill in (("the paper’s detrending", paper), ("leak-free", leak_free)):
        best, median = float(skill["acc"].max()), float(skill["acc_by_year"].median())
        claim = f"Fig. 3a: the best cell’s correlation, {label} (within 0.1)"
        yield judged(claim, "0.9", f"{best:.2f}", abs(best - 0.9) <= 0.1)
        claim = f"Fig. 3b: the median year’s map correlation, {label}"
        yield judged(claim, "0.4 to 0.8", f"{median:.2f}", 0.4 <= median <= 0.8)
    leaky, fair = float(paper["mean_acc"]), float(leak_free["mean_acc"])
    claim = "Sect. 3.1: the detrending lends no skill (mean correlation within 0.05 of the leak-free one)"
    yield judged(claim, "no future information", f"{leaky:.2f} against {fair:.2f}", leaky - fair <= 0.05)


def atlantic_sources(attributions: xr.DataArray) -> Iterator[Claim]:
    """From the map of attributions in the high years of each target box."""
    for target in ("west", "east"):
        cells = attributions.sel(target=target)
        share = float(prepare.cut(cells, CENTRAL_PACIFIC).sum() / cells.sum())
        claim = (
            f"Fig. 4: 170°E–150°W is a major source for the {target}ern box, the paper’s detrending "
            "(more than its 24% of the longitudes)"
        )
        yield judged(claim, "a major contributor", f"{share:.0%} of the warm composite", share > 0.24)


def rain_skill(skill: xr.Dataset) -> Iterator[Claim]:
    """A period is judged only if the record has all of its years."""
    share = float((skill["p_value"] < 0.05).sum() / skill["p_value"].count())
    claim = (
        "Fig. 5a: only parts of Europe have significant skill "
        "(more than chance’s 5% of cells, and under half)"
    )
    yield judged(claim, "three regions", f"{share:.0%} of cells", 0.05 < share < 0.5)
    periods = ((1950, 1979, "above 0.4", 0.4, 1), (2000, 2009, "about 0", -0.15, 0.15))
    for first, last, published, low, high in periods:
        values = skill["acc_by_year"].sel(year=slice(first, last))
        mean = float(values.mean()) if values.size > last - first else np.nan
        claim = f"Fig. 5b: the mean map correlation in {first}–{last} ({low} to {high})"
        yield judged(claim, published, f"{mean:.2f}", low <= mean <= high, has_data=np.isfinite(mean))


def rain_modes(first_mode: xr.Dataset) -> Iterator[Claim]:
    """From the first EOF of the observed rain, and its match among those of the forecasts."""
    shares, match = first_mode["variance_share"].values, float(first_mode["pattern_match"])
    claim = "Fig. 6: the first EOF’s share of the variance, observed and forecast (within 10 points)"
    is_close = np.abs(shares - [0.3, 0.44]) <= 0.1
    yield judged(claim, "30%, 44%", f"{shares[0]:.0%}, {shares[1]:.0%}", is_close.all())
    yield judged("Fig. 6: their patterns match (above 0.9)", "0.98", f"{match:.2f}", match > 0.9)
    running = first_mode["mode_running_correlation"].sel(year=slice(1940, 1969))
    mean = float(running.mean()) if running.count() == 30 else np.nan
    claim = "Fig. 6c: their components’ running correlation in 1940–1969"
    yield judged(claim, "0.4 to 0.7", f"{mean:.2f}", 0.4 <= mean <= 0.7, has_data=np.isfinite(mean))
