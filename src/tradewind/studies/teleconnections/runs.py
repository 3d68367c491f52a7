"""Runs one of the paper's cases: as the paper did, with a placebo, and without the detrending's leak."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind.prepare import Box, regions
from tradewind.studies.request import StudyRequest
from tradewind.studies.resampling import Resamples
from tradewind.teleconnections import diagnostics, opening, settings_file, skill
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.timeline import Floats

SEARCH_SPACE = {"modes": [4, 8, 16], "width": [16, 32, 64], "learning_rate": [0.003, 0.01, 0.03]}
PLACEBO = "The Pacific’s years shuffled, on each side of the year in which the detrending begins"
# The paper's network is too slow to train again for every year that is left out.
DEFAULT_MODEL, PAPERS_NETWORK = ("network", "ridge"), ("paper", "network", "ridge")


class Run(NamedTuple):
    """A hindcast of the first model, as anomalies of ``(year, lat, lon)``, and each model's mean correlation.

    ``diagnostics`` and ``pacific`` are as the ``diagnostics`` and the predictor's ``maps`` of `teleconnect`.
    """

    forecast: xr.DataArray
    observed: xr.DataArray
    diagnostics: xr.Dataset
    pacific: xr.Dataset
    mean_correlations: dict[str, float]

    @property
    def years(self) -> np.ndarray:
        return self.observed["year"].values

    @property
    def is_papers_network(self) -> bool:
        return "paper" in self.mean_correlations

    def correlation_map(self) -> xr.DataArray:
        values = skill.acc(self.forecast.values, self.observed.values)
        return self.observed.mean("year").copy(data=values).where(self.observed.notnull().any("year"))

    def correlation_by_year(self) -> xr.DataArray:
        shape = len(self.years), -1
        forecast, observed = self.forecast.values.reshape(shape).T, self.observed.values.reshape(shape).T
        values = skill.acc(forecast, observed, regions.areas(self.observed).values.ravel())
        return xr.DataArray(values, {"year": self.years})

    def mean_correlation(self, resamples: Resamples, *boxes: Box) -> Floats:
        """The cells' correlations, averaged over the whole map or over some boxes, in each resample."""
        is_used = self.observed.notnull().any("year").values
        if boxes:
            is_used &= np.any([cells_in(self.observed, box) for box in boxes], axis=0)
        area = regions.areas(self.observed).values[is_used]
        forecast, observed = self.forecast.values[:, is_used], self.observed.values[:, is_used]
        return skill.acc(forecast, observed, resamples.counts) @ area / area.sum()


@dataclass(frozen=True)
class FieldPair:
    """The predictor ``x`` and the predictand ``y`` by year, with their seasons and the boxes to explain."""

    x: xr.DataArray
    y: xr.DataArray
    seasons: tuple[str, str]
    targets: dict[str, Box]
    request: StudyRequest

    def as_in_the_paper(self, models: tuple[str, ...], *, is_shuffled: bool = False) -> Run:
        """With the paper's detrending, and no gap around the years that are left out."""
        x, y = xr.align(self.x, self.y, exclude=["lat", "lon"])
        # The paper's window is not published. NN4CAST's README has 50 years, and its tutorial 15.
        count = x.sizes["year"]
        window = 50 if count > 80 else min(15, count // 2)
        x, y = (detrend_as_in_the_paper(field, window) for field in (x, y))
        if is_shuffled:
            random, sides = np.random.default_rng(self.request.seed), np.split(np.arange(count), [window])
            x = x.copy(data=x.isel(year=np.concatenate([random.permutation(side) for side in sides])).values)
        return self._run(x, y, models, "none", gap=0)

    def leak_free(self, models: tuple[str, ...], east_edge: float | None = None) -> Run:
        """The default, damped trend would leave some warming in both fields, which is no teleconnection."""
        return self._run(self.x.sel(lon=slice(None, east_edge)), self.y, models, "linear", gap=2)

    def _run(self, x: xr.DataArray, y: xr.DataArray, models: tuple[str, ...], detrend: str, gap: int) -> Run:
        """As `teleconnect`, less its odds and its tests of significance, which train every model again."""
        request = self.request
        given: dict[str, Any] = {
            "predictor": {"name": "Pacific", "season": self.seasons[0], "detrend": detrend},
            "predictand": {"season": self.seasons[1], "detrend": detrend},
            "targets": self.targets,
            "models": list(models),
            "scheme": {"name": "blocked" if models == PAPERS_NETWORK else "leave-one-out", "gap": gap},
            "seed": request.seed,
        }
        if request.trials and models == DEFAULT_MODEL:
            given["search"] = {"trials": request.trials, "space": SEARCH_SPACE}
        opened = opening.open_fields(settings_file.load(given)[0], Path(), x, y, None, [])
        experiment = FieldExperiment(opened.settings, opened.years, opened.predictors, opened.predictand)
        hindcast, cells = experiment.hindcast(request.progress, explain=True), experiment.cells
        series = diagnostics.indices(experiment, hindcast)
        return Run(
            cells.mapped(hindcast.forecast[0].astype(float), year=hindcast.years),
            cells.mapped(hindcast.observed.astype(float), year=hindcast.years),
            xr.merge([series, diagnostics.modes(experiment, hindcast)], compat="override", join="exact"),
            diagnostics.maps(experiment, hindcast, series, [])["Pacific"],
            {
                name: float(skill.acc(forecast, hindcast.observed) @ cells.weights())
                for name, forecast in zip(models, hindcast.forecast, strict=True)
            },
        )


class CaseRuns(NamedTuple):
    """The three runs that decide a case's claims, and every run under its description."""

    paper: Run
    placebo: Run
    leak_free: Run
    described: dict[str, Run]


def run_case(case: FieldPair, models: tuple[str, ...]) -> CaseRuns:
    """The first of the ``models`` decides the claims. Unless it is quick, the study runs the others too."""
    runs = {}
    for each in [models] if case.request.quick else [DEFAULT_MODEL, PAPERS_NETWORK]:
        scheme = "in five blocks" if each == PAPERS_NETWORK else "year by year"
        runs[f"The paper’s detrending, {scheme}"] = paper = case.as_in_the_paper(each)
        runs[f"Leak-free, {scheme}"] = leak_free = case.leak_free(each)
        if each == models:
            placebo = case.as_in_the_paper(each, is_shuffled=True)
            runs[f"The paper’s detrending and a shuffled Pacific, {scheme}"] = placebo
            deciding = paper, placebo, leak_free
    if not case.request.quick:
        runs["Leak-free and west of 100°W only, year by year"] = case.leak_free(DEFAULT_MODEL, 260)
    return CaseRuns(*deciding, runs)


def detrend_as_in_the_paper(field: xr.DataArray, window: int) -> xr.DataArray:
    """Subtract the running mean that ends in each year. The first ``window`` years are left as they are."""
    anomalies = field - field.mean("year")
    running = anomalies.rolling(year=window).mean().where(field["year"] >= field["year"][window], 0)
    return (anomalies - running).rename(field.name).assign_attrs(field.attrs)


def cells_in(field: xr.DataArray, box: Box) -> np.ndarray:
    """A mask of ``(lat, lon)``."""
    return box.holds(field["lat"].values[:, None], field["lon"].values)
