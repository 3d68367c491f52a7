"""Fits the models of fields in every fold, and collects their forecasts of the tested years."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from tradewind import timeline
from tradewind.errors import ContractError, InputError
from tradewind.evaluate.runner import run_folds
from tradewind.evaluate.scores import ranked_probability_score
from tradewind.evaluate.splits import Fold
from tradewind.evaluate.tuning import search
from tradewind.models.field.fitting import fit_field_model, held_out_errors
from tradewind.models.field.protocol import FittedFieldModel, TrainingSet
from tradewind.prepare.climatology import mean_with_gaps
from tradewind.runtime.checkpoints import Arrays, is_known_code
from tradewind.runtime.progress import Progress
from tradewind.teleconnections import normals, odds
from tradewind.teleconnections.normals import Normal
from tradewind.teleconnections.samples import Cells, SeasonalField, input_weights
from tradewind.teleconnections.settings import TeleconnectionSettings, configured
from tradewind.teleconnections.trend import CellClimatology, anomalies, fit_trend
from tradewind.timeline import Floats

SEARCH_BLOCKS = 3


class FieldHindcast(NamedTuple):
    """Forecasts of the tested years. Each array ends in ``(year, scored cell)`` unless it says otherwise.

    Attributes
    ----------
    years
        The tested years.
    observed, forecast
        Anomalies from the trend. Every forecast has a first axis of models.
    rps, equal_rps
        Ranked probability scores for the terciles of those anomalies, of the models and of equal odds.
    observed_total, total
        The values themselves, with the trend.
    normal
        The mean of the normal's training years.
    category, odds
        The observed tercile of the normal, and each tercile's probability as ``(model, tercile, ...)``.
    attribution
        The first model's integrated gradients, as ``(target, year, predictors' cell)``.
    baseline
        Its forecast from predictors with no anomaly, as ``(target, year)``.
    is_linear
        False where a model with ``filters`` went beyond them, as ``(model, year)``.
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


class FoldData(NamedTuple):
    """All that is learned from a fold's training years before any model is fitted.

    Attributes
    ----------
    training
        What the models are given.
    x, anomalies, trend
        For every year, the standardised predictors, and the predictand's anomalies and trend.
    input_climatologies, climatology
        Those of the predictors, whose scales include each cell's weight, and that of the predictand.
    normal, trend_weight
        What `odds.tercile_odds` needs.
    floor
        The least value that the predictand can take, if it has one.
    """

    training: TrainingSet
    x: Floats
    anomalies: Floats
    trend: Floats
    input_climatologies: tuple[CellClimatology, ...]
    climatology: CellClimatology
    normal: Normal
    trend_weight: Floats
    floor: float | None


@dataclass(frozen=True)
class FieldExperiment:
    """The predictors and the predictand in the ``years`` that they share, with the settings to test."""

    settings: TeleconnectionSettings
    years: np.ndarray
    predictors: tuple[SeasonalField, ...]
    predictand: SeasonalField

    @cached_property
    def folds(self) -> list[Fold]:
        """Those of the settings' scheme. Each year is stamped with its January."""
        return self.settings.scheme.folds(self.years)

    def is_training(self, fold: Fold) -> np.ndarray:
        """Return a mask of the years that train in a fold."""
        return self.settings.scheme.is_training(fold, self.years)

    def is_tested(self, fold: Fold) -> np.ndarray:
        """Return a mask of the years that a fold forecasts."""
        return np.isin(timeline.month_of(self.years), fold.inits)

    @property
    def is_forward(self) -> bool:
        """Whether every fold trains on earlier years alone."""
        return all(
            self.years[self.is_training(fold)][-1] < timeline.year_of(fold.inits[0]) for fold in self.folds
        )

    @cached_property
    def normal_period(self) -> tuple[int, int]:
        """The first and last year of the climate normal."""
        return normals.period_of(self.years, self.settings.normal)

    @cached_property
    def is_scored(self) -> np.ndarray:
        """The cells that are not masked. Models are fitted on all, so the mask changes no forecast."""
        field, is_scored = self.predictand, self._mask_reasons == ""
        if not is_scored.any():
            raise InputError(
                f"{field.name} has nothing to forecast in {field.spec.season_name}: in every cell "
                f"{', or '.join(np.unique(self._mask_reasons))}. "
                "Choose another season or box, or check its units."
            )
        return is_scored

    @property
    def mask_note(self) -> str:
        """A sentence on the masked cells, or nothing if there are none."""
        reasons, counts = np.unique(self._mask_reasons[~self.is_scored], return_counts=True)
        if not counts.any():
            return ""
        places = "cells" if self.predictand.cells.stations is None else "stations"
        causes = "; ".join(f"in {count:,}, {reason}" for reason, count in zip(reasons, counts, strict=True))
        verb = "is" if counts.sum() == 1 else "are"
        return (
            f"{counts.sum():,} of the {len(self.is_scored):,} {places} {verb} masked, with no forecast and "
            f"no score: {causes if len(reasons) > 1 else reasons[0]}."
        )

    @cached_property
    def cells(self) -> Cells:
        """The predictand's cells that are scored."""
        return self.predictand.cells.only(self.is_scored)

    def prepare(self, fold: Fold | None = None) -> FoldData:
        """Standardise the fields on a fold's training years, or with no fold on every year."""
        years, predictand = self.years, self.predictand
        is_training, is_validation = np.ones(len(years), bool), np.zeros(len(years), bool)
        if fold is not None:
            is_training, is_validation = self.is_training(fold), self.settings.scheme.is_validation(years)
        x, input_climatologies = self._standardised_predictors(is_training)
        trend, climatology = fit_trend(predictand.values, years, predictand.spec, is_training)
        departures = predictand.values - trend
        y = np.nan_to_num(departures[is_training]) / climatology.scale
        if min(np.abs(x[is_training]).max(), np.abs(y).max()) < 1e-8:
            raise InputError("A field does not vary from year to year. Check its variable and box.")
        elapsed = years[is_training] - years[is_training].mean()
        training = TrainingSet(
            x[is_training],
            y,
            is_validation[is_training],
            padded_size=len(years),
            seed=self.settings.seed,
            grid_index=self.predictors[0].cells.grid_index() if len(self.predictors) == 1 else None,
            trend_leverage=elapsed**2 / (elapsed @ elapsed) if predictand.spec.detrend == "linear" else 0,
        )
        is_normal = normals.training_years(years, is_training, self.normal_period)
        normal = Normal.of(predictand.values[is_normal], trend[is_normal])
        weight = odds.trend_weight(predictand.values[is_training], departures[is_training])
        floor = predictand.floor(is_training)
        return FoldData(
            training, x, departures, trend, input_climatologies, climatology, normal, weight, floor
        )

    def fit(self, name: str, training: TrainingSet) -> FittedFieldModel:
        """Train one of the models. A search of the first one's settings uses the training years alone."""
        settings, model = self.settings, self.settings.field_models[name]
        if settings.search and name == settings.models[0]:

            def error_of(choices: dict[str, Any]) -> float:
                return float(
                    np.mean(held_out_errors(configured(model, choices), training, SEARCH_BLOCKS) ** 2)
                )

            tried = search(error_of, settings.search.space, settings.search.trials, settings.seed)
            model = configured(model, tried[0][1])
        return fit_field_model(model, training)

    def hindcast(
        self,
        targets: Sequence[Floats] = (),
        progress: Progress | None = None,
        folds: list[Fold] | None = None,
    ) -> FieldHindcast:
        """Forecast the tested years of the scheme, or of other ``folds``.

        Each of the ``targets`` is a weight for each scored cell, and the weighted sum is attributed.
        """
        target_weights = np.zeros((len(targets), len(self.is_scored)))
        target_weights[:, self.is_scored] = np.reshape(targets, (-1, self.is_scored.sum()))
        joined = run_folds(
            partial(self._forecast_fold, target_weights),
            folds or self.folds,
            progress=progress,
            axis=-2,
            depends_on=(self, targets) if is_known_code(self.settings.field_models) else None,
            releases_gil=True,
        )
        # These have no cells, and were given a last axis only so that their years join like the others'.
        by_year = {name: joined.pop(name)[..., 0] for name in ("years", "baseline", "is_linear")}
        return FieldHindcast(**joined, **by_year)

    def _forecast_fold(self, target_weights: Floats, fold: Fold) -> Arrays:
        data, is_tested = self.prepare(fold), self.is_tested(fold)
        x, scale, trend = data.x[is_tested], data.climatology.scale, data.trend[is_tested]
        models = [self.fit(name, data.training) for name in self.settings.models]
        forecast = np.array([model.predict(x) * scale for model in models])
        for name, values in zip(self.settings.models, forecast, strict=True):
            if not np.isfinite(values).all():
                raise ContractError(f"{name} forecast NaN or infinity from {self.years[is_tested][0]}.")

        def odds_against(normal: Normal, trend: Floats, weight: Floats) -> Floats:
            by_model = [
                odds.tercile_odds(mean, model.calibration, scale, normal, trend, weight)
                for mean, model in zip(forecast, models, strict=True)
            ]
            return np.array(by_model, np.float32)

        training, no_trend = data.anomalies[self.is_training(fold)], np.zeros_like(scale)
        detrended = Normal.of(training, np.zeros_like(training))
        tercile, observed = detrended.category(data.anomalies[is_tested]), self.predictand.values[is_tested]
        rps = ranked_probability_score(odds_against(detrended, no_trend, no_trend), tercile, axis=-3)
        maps = {
            "observed": data.anomalies[is_tested],
            "forecast": forecast,
            "rps": rps.astype(np.float32),
            "equal_rps": ranked_probability_score(np.full(3, 1 / 3), tercile),
            "observed_total": observed,
            "total": np.clip(trend + forecast, data.floor, np.inf),
            "normal": np.broadcast_to(data.normal.mean, observed.shape),
            "category": data.normal.category(observed),
            "odds": odds_against(data.normal, trend, data.trend_weight),
        }
        attribution = [[models[0].attribute(row, weights * scale) for row in x] for weights in target_weights]
        return {name: values[..., self.is_scored] for name, values in maps.items()} | {
            "years": self.years[is_tested, None],
            "is_linear": np.array(
                [np.full((len(x), 1), getattr(each, "is_linear", True)) for each in models]
            ),
            "attribution": np.reshape(attribution, (len(target_weights), *x.shape)),
            "baseline": (target_weights @ (models[0].predict(np.zeros_like(x)) * scale).T)[..., None],
        }

    def _standardised_predictors(self, is_training: np.ndarray) -> tuple[Floats, tuple[CellClimatology, ...]]:
        columns, climatologies = [], []
        weights = input_weights([field.cells for field in self.predictors])
        for field, weight in zip(self.predictors, weights, strict=True):
            values, climatology = anomalies(field.values, self.years, field.spec, is_training)
            climatologies.append(replace(climatology, scale=climatology.scale / weight))
            columns.append(np.nan_to_num(values / climatologies[-1].scale))
        return np.hstack(columns), tuple(climatologies)

    @cached_property
    def _mask_reasons(self) -> np.ndarray:
        """For each cell, the first reason not to forecast it, or an empty string."""
        field, (first, last), every_year = self.predictand, self.normal_period, np.ones(len(self.years), bool)
        values = field.values[normals.training_years(self.years, every_year, self.normal_period)]
        is_dry = mean_with_gaps(values) * (field.millimetres_a_day() or np.nan) < normals.DRY
        is_scarce = np.isfinite(values).sum(axis=0) < normals.MIN_VALUES
        masks = {
            f"fewer than {normals.MIN_VALUES} of the years {first}–{last} have a value": is_scarce,
            f"the season is dry, with a normal under {normals.DRY} mm a day": is_dry,
            f"a third of the years {first}–{last} have the same value": normals.is_tied(values),
        }
        return np.select(list(masks.values()), list(masks), "")
