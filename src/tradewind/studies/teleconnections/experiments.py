"""The paper's two cases, each run with the paper's detrending and again without its leak."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from tradewind.studies.request import StudyRequest
from tradewind.teleconnections import samples
from tradewind.teleconnections.settings import Seasonal
from tradewind.workflows.teleconnect import Teleconnection, teleconnect

ATLANTIC, RAIN = "The tropical Atlantic", "Europe’s rain"
CASES: dict[str, dict[str, Any]] = {
    ATLANTIC: {
        "predictor": {"name": "Pacific", "season": "DJF", "box": (-30, 30, 120, 290), "grid": 2},
        "predictand": {"season": "MAM", "box": (-10, 40, -80, 20), "grid": 2},
        "targets": {"west": (10, 20, -70, -50), "east": (10, 20, -25, -15)},
    },
    RAIN: {
        "predictor": {"name": "Pacific", "season": "OND", "box": (-20, 75, 120, 290), "grid": 2},
        "predictand": {"season": "OND", "box": (35, 75, -10, 30), "grid": 2.5, "combine": "sum"},
    },
}
YEARS = slice(1901, 2019)
SEARCH_SPACE = {"modes": [4, 8, 16], "width": [16, 32, 64], "learning_rate": [0.003, 0.01, 0.03]}


class CaseRuns(NamedTuple):
    """The two main runs of a case, and the mean correlation of each model in those and the other runs."""

    paper: Teleconnection
    leak_free: Teleconnection
    mean_correlations: dict[str, dict[str, float]]


def measure(request: StudyRequest) -> dict[str, CaseRuns]:
    """The runs of each case whose data are at hand."""
    shared: dict[str, Any] = {"models": ["network", "ridge"], "seed": request.seed}
    if request.trials:
        shared["search"] = {"trials": request.trials, "space": SEARCH_SPACE}
    sst = request.sources("ersstv5*.nc", "ersst-v5")
    predictands = {ATLANTIC: sst, RAIN: request.sources("cru*pre*.nc") + request.sources("gpcp*.nc", "gpcp")}
    results = {}
    for name, case in CASES.items():
        x = request.first_usable(sst, partial(_yearly, case["predictor"], request.notes))
        y = request.first_usable(predictands[name], partial(_yearly, case["predictand"], request.notes))
        if x is not None and y is not None:
            results[name] = _run_case(shared | case, x, y, request)
    return results


def detrend_as_in_the_paper(field: xr.DataArray, window: int) -> xr.DataArray:
    """Subtract the running mean that ends in each year. The first ``window`` years are left as they are."""
    anomalies = field - field.mean("year")
    running = anomalies.rolling(year=window).mean().where(field["year"] >= field["year"][window], 0)
    return (anomalies - running).rename(field.name).assign_attrs(field.attrs)


def _yearly(options: dict[str, Any], notes: list[str], source: str) -> xr.DataArray:
    seasonal = Seasonal(**options, variable="pre" if Path(source).name.startswith("cru") else None)
    return samples.yearly(samples.monthly(seasonal, source, notes), seasonal)


def _run_case(settings: dict[str, Any], x: xr.DataArray, y: xr.DataArray, request: StudyRequest) -> CaseRuns:
    def run(x: xr.DataArray, y: xr.DataArray, **changes: Any) -> Teleconnection:
        return teleconnect(settings | changes, predictor=x, predictand=y, progress=request.progress)

    x, y = xr.align(x.sel(year=YEARS), y.sel(year=YEARS), exclude=["lat", "lon"])
    # The paper's window is not published. NN4CAST's README has 50 years, and its tutorial 15.
    window = 50 if x.sizes["year"] > 80 else 15
    no_detrending = {side: settings[side] | {"detrend": "none"} for side in ("predictor", "predictand")}
    detrended = [detrend_as_in_the_paper(field, window) for field in (x, y)]
    run_as_paper = partial(run, *detrended, **no_detrending)
    paper, leak_free = run_as_paper(scheme={"gap": 0}), run(x, y)
    west = run(x.sel(lon=slice(None, 260)), y, predictor=settings["predictor"] | {"box": None})
    runs = {"The paper’s detrending": paper, "Leak-free": leak_free, "Leak-free, west of 100°W only": west}
    if not request.quick:
        models, blocks = [*settings["models"], "paper"], {"name": "blocked", "gap": 0}
        runs["The paper’s detrending, five blocks"] = run_as_paper(scheme=blocks, models=models)
        runs["Leak-free, five blocks"] = run(x, y, scheme="blocked", models=models)
    correlations = {name: result.skill["mean_acc"].to_series().to_dict() for name, result in runs.items()}
    return CaseRuns(paper, leak_free, correlations)
