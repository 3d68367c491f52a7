"""The paper's first case, in Figs. 3 and 4: from the Pacific in winter to the tropical Atlantic in spring."""

from typing import Any

import numpy as np

from tradewind.evaluate.scores import correlation
from tradewind.prepare import Box, regions
from tradewind.report import Summary
from tradewind.studies.resampling import Resamples
from tradewind.studies.teleconnections import composites
from tradewind.studies.teleconnections.composites import GLOBE, GRID, Term, attribution_from, high_years
from tradewind.studies.teleconnections.records import SeasonalRecords, described
from tradewind.studies.teleconnections.runs import (
    DEFAULT_MODEL,
    PLACEBO,
    CaseRuns,
    FieldPair,
    Run,
    cells_in,
    run_case,
)
from tradewind.timeline import Floats

WEST, EAST = 0, 1
TARGETS = {"western box": Box(10, 20, -70, -50), "eastern box": Box(10, 20, -25, -15)}
CASE: dict[str, Any] = {
    "predictor": {"season": "DJF", "box": (-30, 30, 120, 290), "grid": 2},
    "predictand": {"season": "MAM", "box": (-10, 40, -80, 20), "grid": 2},
}
CENTRAL_PACIFIC, OPPOSING_PACIFIC = Box(-30, 30, 170, 210), Box(-30, 30, 230, 250)
ATLANTIC_CENTRE, PACIFIC_CENTRE = Box(5, 25, -60, -20), Box(-10, 10, 160, 260)
# The features of spring's circulation that the paper describes, and the target whose warm years have each.
FEATURES: dict[str, tuple[int, list[Term]]] = {
    "south_westerlies": (EAST, [(1, "u", TARGETS["eastern box"]), (1, "v", TARGETS["eastern box"])]),
    "convergence": (
        WEST,
        [
            (1, "u", Box(-5, 5, 150, 180)),
            (-1, "u", Box(-5, 5, 200, 230)),
            (1, "v", Box(-15, -5, 170, 210)),
            (-1, "v", Box(5, 15, 170, 210)),
        ],
    ),
    "negative_nao": (WEST, [(1, "slp", Box(60, 70, -40, -10)), (-1, "slp", Box(30, 40, -40, -10))]),
    "weak_trades": (WEST, [(1, "u", Box(10, 20, -60, -20))]),
}


def measure(records: SeasonalRecords) -> Summary:
    """The runs, the estimates for each claim, and the composites to draw."""
    x, y = (records.covering("sst", CASE[side]["box"], **CASE[side]) for side in ("predictor", "predictand"))
    if x is None or y is None:
        return {}
    runs = run_case(FieldPair(x, y, ("DJF", "MAM"), TARGETS, records.request), DEFAULT_MODEL)
    resamples = Resamples.of_years(runs.paper.years)
    return {
        "runs": runs,
        "source": " and ".join(dict.fromkeys(map(described, (x, y)))),
        **_skill(runs, resamples),
        **_sources_of_skill(runs, resamples),
        **{
            name: composites.contrast(records, "MAM", terms, runs.paper, target)
            for name, (target, terms) in FEATURES.items()
        },
        "composites": {name: _composites(records, runs.paper, k) for k, name in enumerate(TARGETS)},
    }


def _skill(runs: CaseRuns, resamples: Resamples) -> Summary:
    paper, placebo, leak_free = (
        run.mean_correlation(resamples) for run in (runs.paper, runs.placebo, runs.leak_free)
    )
    by_year, years = runs.paper.correlation_by_year().values, resamples.times
    is_1980s = years // 10 == 198
    return {
        "skill": resamples.gain(paper, np.zeros(1), placebo, PLACEBO),
        "best_cell": [float(run.correlation_map().max()) for run in (runs.paper, runs.leak_free)],
        "leak": resamples.estimate(paper - leak_free),
        "skilful_years": resamples.estimate(resamples.mean(by_year >= 0.4)),
        "median_year": float(np.median(by_year)),
        "in_1980s": resamples.estimate(
            resamples.mean(by_year, is_1980s) - resamples.mean(by_year, ~is_1980s)
        ),
    }


def _sources_of_skill(runs: CaseRuns, resamples: Resamples) -> Summary:
    """The two boxes' maps are much alike, so their shares are averaged into one measurement."""

    def amount(run: Run, box: Box) -> Floats:
        return np.add(*(attribution_from(run, k, box, high_years(run, k), resamples) for k in (WEST, EAST)))

    def share(run: Run, box: Box) -> Floats:
        return amount(run, box) / amount(run, GLOBE)

    high = runs.paper.pacific["attribution_composite"].sel(phase="high")
    area = regions.areas(high).values * high.notnull().values[0]
    by_area = area[cells_in(high, CENTRAL_PACIFIC)].sum() / area.sum()
    # Even a model of noise leans on the cells that vary together, so the placebo is weighed by its size.
    real, placebo = (
        (amount(run, CENTRAL_PACIFIC) - by_area * amount(run, GLOBE)) / amount(runs.paper, GLOBE)
        for run in (runs.paper, runs.placebo)
    )
    return {
        "central_pacific": resamples.gain(real, np.zeros(1), placebo, PLACEBO),
        "central_area": float(by_area),
        "opposing_pacific": resamples.estimate(share(runs.paper, OPPOSING_PACIFIC)),
        "of_papers_network": [
            [resamples.estimate(share(run, box)) for box in (CENTRAL_PACIFIC, OPPOSING_PACIFIC)]
            for run in [each for each in runs.described.values() if each.is_papers_network][:1]
        ],
        "map_likeness": float(correlation(*high.values.reshape(len(TARGETS), -1))),
    }


def _composites(records: SeasonalRecords, run: Run, target: int) -> Summary:
    """Fig. 4 for one box. Each record of pressure gets a map, with the winds of its own region."""
    years, pacific = high_years(run, target), run.pacific.isel(target=target).sel(phase="high")
    pressures = []
    for source in records.monthly("slp"):
        if found := composites.composite(records.yearly("slp", source, season="MAM", grid=GRID), years):
            lat, lon = (float(found.field[axis].median()) for axis in ("lat", "lon"))
            centre = Box(lat - GRID, lat + GRID, lon - GRID, lon + GRID)
            pressures.append(
                (found, composites.circulation(records, "MAM", centre, years, ("u", "v", "z200")))
            )
    return {
        "events": len(years),
        "forecast": run.forecast.sel(year=years).mean("year"),
        "atlantic_winds": composites.circulation(records, "MAM", ATLANTIC_CENTRE, years, ("u", "v")),
        "attribution": pacific["attribution_composite"],
        "sst": pacific["composite"],
        "pacific_winds": composites.circulation(records, "DJF", PACIFIC_CENTRE, years, ("u", "v")),
        "pressures": pressures,
    }
