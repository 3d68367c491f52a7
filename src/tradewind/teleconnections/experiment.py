"""Fits the models in every fold, and keeps their forecasts of the years that they did not see."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tradewind.errors import InputError
from tradewind.evaluate.tuning import search
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.executor import Executor
from tradewind.runtime.progress import Progress
from tradewind.teleconnections import folds, networks, normals, odds, regressions
from tradewind.teleconnections.folds import Climate, Fold
from tradewind.teleconnections.normals import Normal
from tradewind.teleconnections.regressions import FieldModel, TrainingSet
from tradewind.teleconnections.samples import Cells, Table
from tradewind.teleconnections.settings import Settings
from tradewind.timeline import Floats

SEARCH_BLOCKS = 3


class Hindcast(NamedTuple):
    """As ``(year, scored cell)``. Forecasts lead with a model axis, and attributions with a target.

    ``observed`` and ``forecast`` are anomalies from the trend, and the ranked probability scores ``rps`` and
    ``equal_rps`` (of equal odds) are for their terciles. ``category`` and ``odds`` are against the normal.
    """

    years: np.ndarray
    observed: Floats
    forecast: Floats
    rps: Floats
    equal_rps: Floats
    observed_total: Floats
    total: Floats
    normal: Floats
    category: Floats
    odds: Floats
    attribution: Floats
    baseline: Floats
    is_linear: np.ndarray


class Prepared(NamedTuple):
    """A fold's standardised inputs, and the predictand's anomalies and trend, for all years."""

    x: Floats
    anomalies: Floats
    trend: Floats
    input_climates: tuple[Climate, ...]
    climate: Climate
    normal: Normal
    trend_weight: Floats
    floor: float | None
    problem: TrainingSet


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    years: np.ndarray
    predictors: tuple[Table, ...]
    predictand: Table
    architecture: networks.Architecture | None = None

    @cached_property
    def normal_period(self) -> tuple[int, int]:
        return normals.period_of(self.years, self.settings.normal)

    @cached_property
    def is_scored(self) -> np.ndarray:
        """The cells that are not masked. Models are fitted on all, so the mask changes no forecast."""
        rows = normals.training_years(self.years, np.ones(len(self.years), bool), self.normal_period)
        values, table = self.predictand.values[rows], self.predictand
        is_scored = (np.isfinite(values).sum(axis=0) >= normals.MIN_VALUES) & ~normals.is_tied(values)
        if to_rate := table.millimetres_a_day():
            is_scored &= np.ma.masked_invalid(values).mean(axis=0).filled(0) * to_rate >= normals.DRY
        if not is_scored.any():
            raise InputError(
                f"{table.name} has nothing to forecast in {table.spec.season_name}: in every cell "
                f"{self.mask_rule}. Choose another season or box, or check its units."
            )
        return is_scored

    @property
    def mask_rule(self) -> str:
        first, last = self.normal_period
        tied = f"a third of the years {first}–{last} have the same value"
        if self.predictand.millimetres_a_day():
            return f"the season is dry, with a normal under {normals.DRY} mm a day, or {tied}"
        return f"{tied}, as in a dry season" if self.predictand.is_rain else tied

    @property
    def mask_note(self) -> str:
        """Empty if no cell is masked."""
        if self.is_scored.all():
            return ""
        places = "cells" if self.predictand.cells.stations is None else "stations"
        return (
            f"{np.sum(~self.is_scored):,} of the {len(self.is_scored):,} {places} are masked, because "
            f"{self.mask_rule}. They have no forecast and no score."
        )

    @cached_property
    def cells(self) -> Cells:
        """Those that are scored."""
        return self.predictand.cells.only(self.is_scored)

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
        trend, climate = folds.trend(self.predictand.values, self.years, fold.train, self.predictand.spec)
        anomalies = self.predictand.values - trend
        x, known = np.hstack(inputs), np.nan_to_num(anomalies[fold.train]) / climate.scale
        if min(np.abs(x[fold.train]).max(), np.abs(known).max()) < 1e-8:
            raise InputError("A field does not vary from year to year. Check its variable and box.")
        used = self.predictors[0].cells.used
        places = (
            np.where(used, np.cumsum(used).reshape(used.shape) - 1, -1)
            if len(inputs) == 1 and used.ndim == 2
            else None
        )
        elapsed = self.years[fold.train] - self.years[fold.train].mean()
        problem = TrainingSet(
            x[fold.train],
            known,
            fold.stopping[fold.train],
            len(self.years),
            self.settings.seed,
            places,
            elapsed**2 / (elapsed @ elapsed) * (self.predictand.spec.detrend == "linear"),
        )
        values, rows = (
            self.predictand.values,
            normals.training_years(self.years, fold.train, self.normal_period),
        )
        weight = odds.trend_weight(values[fold.train], anomalies[fold.train])
        normal = Normal.of(values[rows], trend[rows])
        floor = self.predictand.floor(fold.train)
        return Prepared(x, anomalies, trend, tuple(climates), climate, normal, weight, floor, problem)

    def fit(self, name: str, problem: TrainingSet) -> FieldModel:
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

    def hindcast(
        self,
        targets: Sequence[Floats] = (),
        progress: Progress | None = None,
        splits: list[Fold] | None = None,
    ) -> Hindcast:
        """``targets`` are weights of the scored cells, whose sums are attributed.

        ``splits`` take the place of the scheme's folds.
        """
        is_scored = self.is_scored
        sums = np.zeros((len(targets), len(is_scored)))
        sums[:, is_scored] = np.reshape(targets, (-1, is_scored.sum()))

        def one(fold: Fold) -> dict[str, Any]:
            ready = self.prepared(fold)
            x, scale, trend = ready.x[fold.test], ready.climate.scale, ready.trend[fold.test]
            models = [self.fit(name, ready.problem) for name in self.settings.models]
            forecast = np.array([model.predict(x) * scale for model in models])

            def odds_against(normal: Normal, trend: Floats, weight: Floats) -> Floats:
                each = [
                    odds.tercile_odds(mean, model.calibration, scale, normal, trend, weight)
                    for mean, model in zip(forecast, models, strict=True)
                ]
                return np.array(each, np.float32)

            known, nothing = ready.anomalies[fold.train], np.zeros_like(scale)
            detrended = Normal.of(known, np.zeros_like(known))
            thirds, values = detrended.category(ready.anomalies[fold.test]), self.predictand.values[fold.test]
            maps = {
                "observed": ready.anomalies[fold.test],
                "forecast": forecast,
                "rps": odds.ranked_score(odds_against(detrended, nothing, nothing), thirds).astype(
                    np.float32
                ),
                "equal_rps": odds.ranked_score(1 / 3, thirds),
                "observed_total": values,
                "total": np.clip(trend + forecast, ready.floor, np.inf),
                "normal": np.broadcast_to(ready.normal.mean, values.shape),
                "category": ready.normal.category(values),
                "odds": odds_against(ready.normal, trend, ready.trend_weight),
            }
            parts = [[models[0].attribute(row, weights * scale) for row in x] for weights in sums]
            return {name: each[..., is_scored] for name, each in maps.items()} | {
                "years": self.years[fold.test, None],
                "is_linear": np.array([np.full((len(x), 1), model.is_linear) for model in models]),
                "attribution": np.reshape(parts, (len(sums), *x.shape)),
                "baseline": (sums @ (models[0].predict(0 * x) * scale).T)[..., None],
            }

        kept = Checkpoints.of(self, targets, splits) if self.architecture is None else Checkpoints()
        done = kept.map(
            Executor(one, releases_gil=True),
            splits or folds.folds_of(self.years, self.settings.scheme),
            "Folds",
            progress,
        )
        joined = Hindcast(
            *(np.concatenate([part[name] for part in done], axis=-2) for name in Hindcast._fields)
        )
        return joined._replace(years=joined.years[:, 0], baseline=joined.baseline[..., 0])

    def _fit(self, name: str, problem: TrainingSet, settings: Settings) -> FieldModel:
        if name == "network":
            return networks.corrected(problem, settings.network)
        if name == "paper":
            return networks.encoder_decoder(problem, settings.paper, self.architecture)
        return {"ridge": regressions.ridge, "pcr": regressions.pcr, "cca": regressions.cca}[name](problem)

    def _inner_error(self, settings: Settings, problem: TrainingSet) -> float:
        blocks, errors = np.arange(len(problem.x)) * SEARCH_BLOCKS // len(problem.x), []
        for held in (blocks == k for k in range(SEARCH_BLOCKS)):
            x, y = (table - table[~held].mean(axis=0) for table in (problem.x, problem.y))
            inner = dataclasses.replace(
                problem, x=x[~held], y=y[~held], stopping=np.zeros((~held).sum(), bool), trend_leverage=0
            )
            errors.append(self._fit(settings.models[0], inner, settings).predict(x[held]) - y[held])
        return float(np.mean(np.vstack(errors) ** 2))
