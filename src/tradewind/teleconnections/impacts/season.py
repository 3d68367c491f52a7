"""One season's rain beside its indices: what is fitted to it, and the hindcast of the whole chain."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tradewind import timeline
from tradewind.evaluate.runner import run_folds
from tradewind.evaluate.splits import Fold, Scheme
from tradewind.forecast import Task
from tradewind.prepare.climatology import mean_with_gaps
from tradewind.runtime.checkpoints import Arrays
from tradewind.teleconnections import normals
from tradewind.teleconnections.cells import MIN_PREDICTAND_YEARS
from tradewind.teleconnections.impacts.drivers import Drivers
from tradewind.teleconnections.impacts.response import Response, Terms
from tradewind.teleconnections.normals import Normal
from tradewind.timeline import Floats, Months

MIN_TRAINING_YEARS, MIN_TESTED_YEARS = 15, 5
DIPOLE_WEIGHT = 0.5  # beside El Niño's 1, in the likeness of two years


class FittedSeason(NamedTuple):
    """The response and the normal of a season's training years, and the cells that get a forecast."""

    response: Response
    normal: Normal
    normal_period: tuple[int, int]
    is_dry: np.ndarray
    is_forecast: np.ndarray

    def odds(self, members: Floats, year: int) -> Floats:
        """Return `Response.odds`, with NaN in the masked cells."""
        return np.where(self.is_forecast, self.response.odds(members, year), np.nan)


class ChainHindcast(NamedTuple):
    """The tested years, their ``odds`` as ``(tercile, year, cell)``, and the observed ``category``."""

    years: np.ndarray
    odds: Floats
    category: Floats


@dataclass(frozen=True)
class RainSeason:
    """The years in which both a season's rain and the first index are known.

    Attributes
    ----------
    first_months
        The first month of each year's season.
    rain, adjacent
        The season's rain as ``(year, cell)``, and that of the seasons a month earlier and later.
    indices
        The observed indices of the same season, as ``(year, index)``.
    millimetres_a_day
        One unit of the rain, or NaN if that is unknown. No cell then counts as dry.
    normal_years
        The normal's first and last year. None takes the last three whole decades of the training years.
    """

    first_months: Months
    rain: Floats
    adjacent: tuple[Floats, ...]
    indices: Floats
    millimetres_a_day: float
    normal_years: tuple[int, int] | None = None

    @property
    def years(self) -> np.ndarray:
        """The year of each season's last month."""
        return year_of_season(self.first_months)

    def fit(self, fold: Fold | None = None) -> FittedSeason:
        """Learn from a fold's training years, or from every year."""
        rows = slice(None) if fold is None else self._is_training(fold)
        years, rain = self.years[rows], self.rain[rows]
        period = normals.period_of(years, self.normal_years)
        is_normal = normals.training_years(years, np.ones(len(years), bool), period)
        values = rain[is_normal]
        normal = Normal.of(values, np.zeros_like(values))
        has_values = (np.isfinite(values).sum(axis=0) >= normals.MIN_VALUES) & (
            np.isfinite(rain).sum(axis=0) >= MIN_PREDICTAND_YEARS
        )
        is_dry = has_values & (normal.mean * self.millimetres_a_day < normals.DRY)
        is_forecast = has_values & ~is_dry & ~normals.is_tied(values)
        # Masked cells are left out, so that they are no evidence about the rest.
        own, *adjacent = (np.where(is_forecast, each[rows], np.nan) for each in (self.rain, *self.adjacent))
        response = Response.fit(own, adjacent, self.indices[rows], years, is_normal)
        first, last = years[is_normal][[0, -1]].tolist()
        return FittedSeason(response, normal, (first, last), is_dry, is_forecast)

    def hindcast(self, drivers: Drivers, scheme: Scheme, refit_every: int = 1) -> ChainHindcast | None:
        """Forecast each year from its forecast indices, unless too few years allow that."""
        inits = np.intersect1d(self.first_months - drivers.lead, drivers.inits)
        horizon = drivers.lead + Task.window
        yearly = scheme.folds(inits, horizon) if len(inits) else []
        trained = [fold.inits for fold in yearly if self._is_training(fold).sum() >= MIN_TRAINING_YEARS]
        if sum(map(len, trained)) < MIN_TESTED_YEARS:
            return None

        def forecast_fold(fold: Fold) -> Arrays:
            fitted, rows = self.fit(fold), self.first_months.searchsorted(fold.inits + drivers.lead)
            odds = [
                fitted.odds(drivers.at(init), year)
                for init, year in zip(fold.inits, self.years[rows], strict=True)
            ]
            category = fitted.normal.category(self.rain[rows])
            return {"odds": np.stack(odds, axis=1, dtype=np.float32), "category": category.astype(np.float32)}

        inits = np.concatenate(trained)
        folds = scheme.folds(inits, horizon, refit_every)
        joined = run_folds(forecast_fold, folds, axis=-2, picklable=False)
        return ChainHindcast(year_of_season(inits + drivers.lead), **joined)

    def area_mean(self, weights: Floats) -> RainSeason:
        """Return the weighted mean as one cell. It averages anomalies, so that a gap does not shift it."""

        def mean_of(rain: Floats) -> Floats:
            usual, present = np.nan_to_num(mean_with_gaps(rain)), np.isfinite(rain) @ weights
            anomaly = np.nan_to_num(rain - usual) @ weights / np.where(present > 0, present, np.nan)
            return (usual @ weights + anomaly)[:, None]

        adjacent = tuple(map(mean_of, self.adjacent))
        return replace(self, rain=mean_of(self.rain), adjacent=adjacent, millimetres_a_day=np.nan)

    def most_like(self, indices: Floats, count: int) -> np.ndarray:
        """Return the rows of the years whose indices came nearest to these, in order of time."""
        terms = Terms.of(self.indices, self.years)
        known = np.where(np.isnan(self.indices), terms.mean, self.indices)
        distance = np.nan_to_num((known - indices) / terms.scale) ** 2 @ [1, DIPOLE_WEIGHT][: len(indices)]
        return np.sort(np.argsort(distance, kind="stable")[:count])

    def _is_training(self, fold: Fold) -> np.ndarray:
        """A year trains only if its adjacent seasons, which reach a month further, may too."""
        return fold.may_train_on(self.first_months - 1) & fold.may_train_on(self.first_months + Task.window)


def year_of_season(first_months: Months) -> np.ndarray:
    """Return the year of each season's last month, by which `prepare.seasonal` labels it."""
    return timeline.year_of(first_months + Task.window - 1)
