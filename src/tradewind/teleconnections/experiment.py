"""Fits the models of fields in every fold, and collects their forecasts of the tested years."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tradewind import timeline
from tradewind.errors import ContractError, InputError
from tradewind.evaluate.runner import run_folds
from tradewind.evaluate.scores import ranked_probability_score
from tradewind.evaluate.splits import Fold
from tradewind.evaluate.tuning import search
from tradewind.models.field.fitting import fit_field_model, held_out_errors
from tradewind.models.field.local import LocalMap
from tradewind.models.field.network import FieldNetwork, fit_linear_part
from tradewind.models.field.protocol import FittedFieldModel, TrainingSet
from tradewind.prepare.climatology import mean_with_gaps
from tradewind.runtime.checkpoints import Arrays, is_known_code
from tradewind.runtime.progress import Progress
from tradewind.teleconnections import neighbours, normals
from tradewind.teleconnections.cells import Cells, input_weights
from tradewind.teleconnections.climate import FoldClimate
from tradewind.teleconnections.hindcasts import FieldHindcast
from tradewind.teleconnections.samples import SeasonalField
from tradewind.teleconnections.settings import TeleconnectionSettings, configured
from tradewind.teleconnections.trend import CellClimatology, anomalies, fit_trend, trend_leverage
from tradewind.timeline import Floats

SEARCH_BLOCKS = 3
SAMPLED_CELLS = 3000
THREADED_VALUES = 2_000_000  # a larger predictand's folds run one at a time, since each takes much memory
WHOLE_MAP = "area mean"  # the target of settings that name no region


class FoldData(NamedTuple):
    """All that is learned from a fold's training years before any model is fitted.

    Attributes
    ----------
    training
        What the models are given.
    x
        The standardised predictors of every year.
    input_climatologies
        Those of the predictors, whose scales include each cell's weight.
    climate, target_climate
        That of the predictand's cells, and that of the named regions' means.
    """

    training: TrainingSet
    x: Floats
    input_climatologies: tuple[CellClimatology, ...]
    climate: FoldClimate
    target_climate: FoldClimate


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
    def is_dry(self) -> np.ndarray:
        """The cells that are masked for lack of rain, by their normal or by their many years without any."""
        return (self.predictand.quantity == "rain") & ~self.is_scored & ~self._is_scarce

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

    @cached_property
    def sample(self) -> np.ndarray:
        """A mask of the scored cells, which stand for a large map wherever its mean is found many times."""
        return np.random.default_rng(self.settings.seed).permutation(self.is_scored.sum()) < SAMPLED_CELLS

    def of_sample(self) -> FieldExperiment:
        """Return the same experiment on the `sample` of cells alone, with no named regions."""
        values = self.predictand.values[:, np.flatnonzero(self.is_scored)[self.sample]]
        predictand = replace(self.predictand, cells=self.cells.only(self.sample), values=values)
        return replace(self, settings=self.settings.model_copy(update={"targets": {}}), predictand=predictand)

    def without_damping(self) -> FieldExperiment:
        """Return the same experiment with every damped trend removed whole, so none can pass for a link."""
        *predictors, predictand = (
            replace(field, spec=field.spec.model_copy(update={"detrend": "linear"}))
            if field.spec.detrend == "damped"
            else field
            for field in (*self.predictors, self.predictand)
        )
        return replace(self, predictors=tuple(predictors), predictand=predictand)

    @cached_property
    def target_names(self) -> list[str]:
        """The named regions. Without any, the whole map is one."""
        return list(self.settings.targets) or [WHOLE_MAP]

    @cached_property
    def target_weights(self) -> Floats:
        """Each cell's share of each named region, as ``(target, cell)``. A masked cell has none."""
        regions: list[Any] = list(self.settings.targets.values()) or [None]
        weights = np.zeros((len(regions), len(self.is_scored)))
        weights[:, self.is_scored] = [self.cells.weights(region) for region in regions]
        return weights

    def prepare(self, fold: Fold | None = None) -> FoldData:
        """Standardise the fields on a fold's training years, or with no fold on every year."""
        years, predictand = self.years, self.predictand
        is_training, is_validation = np.ones(len(years), bool), np.zeros(len(years), bool)
        if fold is not None:
            is_training, is_validation = self.is_training(fold), self.settings.scheme.is_validation(years)
        x, input_climatologies = self.standardised_predictors(is_training)
        trend, climatology = fit_trend(predictand.values, years, predictand.spec, is_training)
        is_normal = normals.training_years(years, is_training, self.normal_period)
        is_damped, floor = predictand.spec.detrend == "damped", predictand.floor(is_training)
        climate = FoldClimate(predictand.values, trend, climatology, is_training, is_normal, is_damped, floor)
        target_climate = climate.of_regions(self.target_weights)
        y = climate.anomalies[is_training] / climatology.scale
        y[is_gap := np.isnan(y)] = 0
        if min(np.ptp(x[is_training]), np.ptp(y)) < 1e-8:
            raise InputError("A field does not vary from year to year. Check its variable and box.")
        ends = np.cumsum([0, *map(len, self._input_weights)]).tolist()
        training = TrainingSet(
            x[is_training],
            y,
            is_validation[is_training],
            padded_size=len(years),
            seed=self.settings.seed,
            grid_index=self.predictors[0].cells.grid_index() if len(self.predictors) == 1 else None,
            trend_leverage=trend_leverage(years[is_training], predictand.spec, climatology.trend_share),
            predictor_columns=tuple(slice(*pair) for pair in pairwise(ends)),
            input_weights=np.concatenate(self._input_weights),
            area=self._area,
            is_gap=is_gap if is_gap.any() else None,
            local=self._local_map,
            target_weights=self.target_weights
            * climatology.scale
            / target_climate.climatology.scale[:, None],
        )
        return FoldData(training, x, input_climatologies, climate, target_climate)

    def standardised_predictors(self, is_training: np.ndarray) -> tuple[Floats, tuple[CellClimatology, ...]]:
        """Return every year's inputs to the models, and the climatology of each predictor."""
        columns, climatologies = [], []
        for field, weight in zip(self.predictors, self._input_weights, strict=True):
            values, climatology = anomalies(field.values, self.years, field.spec, is_training)
            climatologies.append(replace(climatology, scale=climatology.scale / weight))
            columns.append(np.where(np.isnan(values), 0, values / climatologies[-1].scale))
        return np.hstack(columns), tuple(climatologies)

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
        self, progress: Progress | None = None, folds: list[Fold] | None = None, *, explain: bool = False
    ) -> FieldHindcast:
        """Forecast the tested years of the scheme, or of other ``folds``.

        With ``explain``, each target's forecast is attributed, and each predictor is also tried alone
        unless the map is larger than its `sample`.
        """
        joined = run_folds(
            partial(self._forecast_fold, explain),
            folds or self.folds,
            progress=progress,
            axis=-2,
            depends_on=(self, explain) if is_known_code(self.settings.field_models) else None,
            releases_gil=self.predictand.values.size < THREADED_VALUES,
        )
        return FieldHindcast.of(joined)

    def _forecast_fold(self, explain: bool, fold: Fold) -> Arrays:
        data, is_tested, weights = self.prepare(fold), self.is_tested(fold), self.target_weights
        x, scale = data.x[is_tested], data.climate.climatology.scale
        models = [self.fit(name, data.training) for name in self.settings.models]
        forecast = np.array([model.predict(x) * scale for model in models])
        for name, values in zip(self.settings.models, forecast, strict=True):
            if not np.isfinite(values).all():
                raise ContractError(f"{name} forecast NaN or infinity from {self.years[is_tested][0]}.")
        calibrations = [model.calibration for model in models]
        maps = data.climate.hindcast(forecast, calibrations, is_tested)
        if explain and len(self.predictors) > 1 and self.sample.all():
            maps |= self._each_predictor_alone(data, is_tested, maps["category"], models[0])
        by_target = [each.of_regions(weights) for each in calibrations]
        means = data.target_climate.hindcast(forecast @ weights.T, by_target, is_tested)
        explained = weights * scale if explain else weights[:0]
        attribution = [[models[0].attribute(row, each) for row in x] for each in explained]
        return {
            **{name: values[..., self.is_scored].astype(np.float32) for name, values in maps.items()},
            **{f"target_{name}": values for name, values in means.items()},
            "years": self.years[is_tested, None],
            "is_linear": np.array(
                [np.full((len(x), 1), getattr(each, "is_linear", True)) for each in models]
            ),
            "attribution": np.reshape(attribution, (len(explained), *x.shape)),
            "baseline": (explained @ models[0].predict(np.zeros_like(x)).T)[..., None],
        }

    def _each_predictor_alone(
        self, data: FoldData, is_tested: np.ndarray, category: Floats, first: FittedFieldModel
    ) -> Arrays:
        """The forecasts and scores of the default model's linear part, from each predictor and from all."""
        training, forecasts, scores = data.training.filled(), [], []
        filters = getattr(self.settings.field_models[self.settings.models[0]], "filters", None)
        is_that_part = filters == FieldNetwork.filters and getattr(first, "is_linear", False)
        fits: list[FittedFieldModel] = [fit_linear_part(each)[0] for each in training.each_predictor]
        fits.append(first if is_that_part else fit_linear_part(training)[0])
        for columns, fitted in zip([*training.predictor_columns, slice(None)], fits, strict=True):
            forecasts.append(fitted.predict(data.x[is_tested][:, columns]) * data.climate.climatology.scale)
            odds = data.climate.tercile_odds(forecasts[-1], fitted.calibration, is_tested)
            scores.append(ranked_probability_score(odds, category, axis=-3))
        return {
            "forecast_by_predictor": np.array(forecasts),
            "rps_by_predictor": np.array(scores),
        }

    @cached_property
    def _input_weights(self) -> list[Floats]:
        return input_weights([field.cells for field in self.predictors])

    @cached_property
    def _area(self) -> Floats:
        return self.predictand.cells.weights()

    @cached_property
    def _local_map(self) -> LocalMap | None:
        return neighbours.local_map(self.predictors, self.predictand)

    @property
    def _normal_values(self) -> Floats:
        every_year = np.ones(len(self.years), bool)
        return self.predictand.values[normals.training_years(self.years, every_year, self.normal_period)]

    @cached_property
    def _is_scarce(self) -> np.ndarray:
        return np.isfinite(self._normal_values).sum(axis=0) < normals.MIN_VALUES

    @cached_property
    def _mask_reasons(self) -> np.ndarray:
        """For each cell, the first reason not to forecast it, or an empty string."""
        field, (first, last), values = self.predictand, self.normal_period, self._normal_values
        is_dry = mean_with_gaps(values) * (field.millimetres_a_day() or np.nan) < normals.DRY
        masks = {
            f"fewer than {normals.MIN_VALUES} of the years {first}–{last} have a value": self._is_scarce,
            f"the season is dry, with a normal under {normals.DRY} mm a day": is_dry,
            f"a third of the years {first}–{last} have the same value": normals.is_tied(values),
        }
        return np.select(list(masks.values()), list(masks), "")
