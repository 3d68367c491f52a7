"""Fits the models in every fold, and keeps their forecasts of the years that they did not see."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from tradewind.data.checkpoints import Checkpoints
from tradewind.errors import InputError
from tradewind.evaluate.tuning import search
from tradewind.parallel import Crew
from tradewind.progress import Progress
from tradewind.teleconnections import folds, networks, regressions
from tradewind.teleconnections.folds import Climate, Fold
from tradewind.teleconnections.regressions import FieldModel, Problem
from tradewind.teleconnections.samples import Table
from tradewind.teleconnections.settings import Settings
from tradewind.timeline import Floats

SEARCH_BLOCKS = 3


class Hindcast(NamedTuple):
    """Anomalies as ``(year, cell)``. Forecasts lead with a model axis, and attributions with a target."""

    years: np.ndarray
    observed: Floats
    category: Floats
    forecast: Floats
    odds: Floats
    attribution: Floats
    baseline: Floats


class Prepared(NamedTuple):
    """A fold's standardised inputs and the predictand's anomalies, for all years."""

    x: Floats
    anomalies: Floats
    input_climates: tuple[Climate, ...]
    climate: Climate
    terciles: Floats
    problem: Problem


def tercile_odds(forecast: Floats, spread: Floats, terciles: Floats) -> Floats:
    """Below, normal and above, on a new first axis, for errors that are Gaussian."""
    low, high = (ndtr((limit - forecast) / np.maximum(spread, 1e-12)) for limit in terciles)
    return np.stack([low, high - low, 1 - high])


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    years: np.ndarray
    predictors: tuple[Table, ...]
    predictand: Table
    architecture: networks.Architecture | None = None

    def prepared(self, fold: Fold) -> Prepared:
        inputs, climates = [], []
        for table in self.predictors:
            values, climate = folds.anomalies(table.values, self.years, fold.train, table.spec)
            # Cells count by their area, and each predictor as much as any other.
            weights = table.cells.weights() * np.mean([other.values.shape[1] for other in self.predictors])
            climates.append(
                dataclasses.replace(climate, scale=climate.scale / np.sqrt(np.maximum(weights, 1e-12)))
            )
            inputs.append(np.nan_to_num(values / climates[-1].scale))
        anomalies, climate = folds.anomalies(
            self.predictand.values, self.years, fold.train, self.predictand.spec
        )
        x, known = np.hstack(inputs), np.nan_to_num(anomalies[fold.train])
        if min(np.abs(x[fold.train]).max(), np.abs(known).max()) < 1e-8:
            raise InputError("A field does not vary from year to year. Check its variable and box.")
        used = self.predictors[0].cells.used
        places = (
            np.where(used, np.cumsum(used).reshape(used.shape) - 1, -1)
            if len(inputs) == 1 and used.ndim == 2
            else None
        )
        elapsed = self.years[fold.train] - self.years[fold.train].mean()
        problem = Problem(
            x[fold.train],
            known / climate.scale,
            fold.stopping[fold.train],
            len(self.years),
            self.settings.seed,
            places,
            elapsed**2 / (elapsed @ elapsed) * (self.predictand.spec.detrend == "linear"),
        )
        return Prepared(
            x, anomalies, tuple(climates), climate, np.quantile(known, [1 / 3, 2 / 3], axis=0), problem
        )

    def fit(self, name: str, problem: Problem) -> FieldModel:
        settings = self.settings
        if settings.search and name == settings.models[0]:
            tried = search(
                lambda choices: self._inner_error(settings.with_choices(choices), problem),
                settings.search.space,
                settings.search.trials,
                settings.seed,
            )
            settings = settings.with_choices(tried[0][1])
        return self._fit(name, problem, settings)

    def hindcast(self, targets: Sequence[Floats] = (), progress: Progress | None = None) -> Hindcast:
        """``targets`` are weights of the predictand's cells, whose sums are attributed."""

        def one(fold: Fold) -> dict[str, Any]:
            ready = self.prepared(fold)
            x, scale, observed = ready.x[fold.test], ready.climate.scale, ready.anomalies[fold.test]
            models = [self.fit(name, ready.problem) for name in self.settings.models]
            forecast = np.array([model.predict(x) * scale for model in models])
            odds = [
                tercile_odds(mean, model.spread * scale, ready.terciles)
                for mean, model in zip(forecast, models, strict=True)
            ]
            parts = np.reshape(
                [[models[0].attribute(row, weights * scale) for row in x] for weights in targets],
                (len(targets), *x.shape),
            )
            at_zero = np.reshape(targets, (-1, len(scale))) @ (models[0].predict(0 * x) * scale).T
            category = np.where(np.isnan(observed), np.nan, (observed > ready.terciles[:, None]).sum(axis=0))
            return Hindcast(
                self.years[fold.test, None],
                observed,
                category,
                forecast,
                np.array(odds, np.float32),
                parts,
                at_zero[..., None],
            )._asdict()

        kept = Checkpoints.of(self, targets) if self.architecture is None else Checkpoints()
        done = kept.map(
            Crew(one, is_compiled=True), folds.folds_of(self.years, self.settings.scheme), "Folds", progress
        )
        joined = Hindcast(
            *(np.concatenate([part[name] for part in done], axis=-2) for name in Hindcast._fields)
        )
        return joined._replace(years=joined.years[:, 0], baseline=joined.baseline[..., 0])

    def by_ridge(self, **changes: Any) -> Hindcast:
        settings = self.settings.model_copy(update={"models": ("ridge",), "search": None})
        return dataclasses.replace(self, settings=settings, **changes).hindcast()

    def _fit(self, name: str, problem: Problem, settings: Settings) -> FieldModel:
        if name == "network":
            return networks.corrected(problem, settings.network)
        if name == "paper":
            return networks.encoder_decoder(problem, settings.paper, self.architecture)
        return {"ridge": regressions.ridge, "pcr": regressions.pcr, "cca": regressions.cca}[name](problem)

    def _inner_error(self, settings: Settings, problem: Problem) -> float:
        blocks, errors = np.arange(len(problem.x)) * SEARCH_BLOCKS // len(problem.x), []
        for held in (blocks == k for k in range(SEARCH_BLOCKS)):
            x, y = (table - table[~held].mean(axis=0) for table in (problem.x, problem.y))
            inner = dataclasses.replace(
                problem, x=x[~held], y=y[~held], stopping=np.zeros((~held).sum(), bool), trend_leverage=0
            )
            errors.append(self._fit(settings.models[0], inner, settings).predict(x[held]) - y[held])
        return float(np.mean(np.vstack(errors) ** 2))
