"""A model trained on every year, which forecasts any new season."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np
import xarray as xr
from pydantic import BaseModel

from tradewind import prepare, timeline
from tradewind.data import sources
from tradewind.errors import InputError
from tradewind.models.field.protocol import FittedFieldModel
from tradewind.prepare import amounts, regions
from tradewind.runtime.archive import saveable
from tradewind.teleconnections import labels, odds, samples, suitability
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.normals import Normal
from tradewind.teleconnections.samples import Cells
from tradewind.teleconnections.settings import Seasonal
from tradewind.teleconnections.trend import CellClimatology
from tradewind.timeline import Floats

TREND_YEARS = 5  # a forecast further past the training years says that it extrapolates the trend


class _SavedFields(BaseModel):
    """The part of the saved settings that a forecast needs. The rest could name code to import."""

    predictors: tuple[Seasonal, ...]
    predictand: Seasonal


@saveable("teleconnection", renamed={"climates": "climatologies"})
@dataclass(frozen=True)
class TrainedTeleconnection:
    """A teleconnection's first model, trained on every year, as `save_model` and `load_model` keep it.

    The attributes from ``normal`` on are absent from files of format 1, which forecast against the trend.

    Attributes
    ----------
    settings
        All of the settings, as JSON.
    name, units
        Those of the predictand.
    variables, input_units
        Those of the predictors, as their sources gave them.
    last_year
        The last training year.
    cells, climatologies
        Where each field lies, and its trend and scale: the predictors first, and then the predictand.
    terciles
        The predictand's, as ``(2, cell)``.
    model
        The fitted model, which works on standardised anomalies.
    normal, normal_period, trend_weight
        The climate normal, its years in words, and the share of each cell's trend that enters the odds.
    floor
        The least value that the predictand can take, if it has one.
    is_scored, mask_note
        The cells that are forecast, and why any others are not.
    negative_shares
        The share of each predictor's values that are negative, which tells anomalies from totals.
    first_year
        The first training year, which says how well the trend is known.
    """

    model_kind: ClassVar[str] = "field"
    settings: str
    name: str
    units: str
    variables: tuple[str, ...]
    input_units: tuple[str, ...]
    last_year: int
    cells: tuple[Cells, ...]
    climatologies: tuple[CellClimatology, ...]
    terciles: Floats
    model: FittedFieldModel
    normal: Normal | None = None
    normal_period: str = ""
    trend_weight: Floats | None = None
    floor: float | None = None
    is_scored: np.ndarray | None = None
    mask_note: str = ""
    negative_shares: tuple[float, ...] = ()
    first_year: int | None = None

    @classmethod
    def of(cls, experiment: FieldExperiment) -> TrainedTeleconnection:
        """Train the experiment's first model on all of its years."""
        data, predictors, predictand = experiment.prepare(), experiment.predictors, experiment.predictand
        return cls(
            json.dumps(experiment.settings.as_json()),
            predictand.name,
            predictand.attrs["units"],
            tuple(field.attrs["variable"] for field in predictors),
            tuple(field.attrs["source_units"] for field in predictors),
            int(experiment.years[-1]),
            tuple(field.cells for field in (*predictors, predictand)),
            (*data.input_climatologies, data.climatology),
            data.normal.terciles,
            experiment.fit(experiment.settings.models[0], data.training),
            data.normal,
            "{}–{}".format(*experiment.normal_period),
            data.trend_weight,
            data.floor,
            experiment.is_scored,
            experiment.mask_note,
            tuple(suitability.negative_share(field.values) for field in predictors),
            int(experiment.years[0]),
        )

    def predict(self, data: sources.Origin | Sequence[sources.Origin], year: int | None = None) -> xr.Dataset:
        """Forecast one season after the training years.

        Parameters
        ----------
        data
            A source for each predictor, or one that holds them all, with the names and units of training.
        year
            The year in which the forecast season ends. By default it is the latest that the data allow.

        Returns
        -------
        xarray.Dataset
            Maps of the ``anomaly``, ``total``, ``spread`` and ``normal_mean`` in the predictand's units, and
            each tercile's ``probability`` in percent.

        Raises
        ------
        InputError
            If the data do not reach that season, or differ in their units, scale or area from training.
        """
        specs, notes, seasons = _SavedFields.model_validate_json(self.settings), self._notes(), []
        origins = samples.one_source_each(sources.flat([data]), len(specs.predictors))
        for spec, variable, origin in zip(specs.predictors, self.variables, origins, strict=True):
            field = samples.monthly(spec.model_copy(update={"variable": variable}), origin, notes)
            seasons.append(
                samples.yearly(field, spec, specs.predictand.season[-1], adds_plainly=self.normal is None)
            )
        forecast = self.forecast(seasons, year)
        return forecast.assign_attrs(notes="\n".join(notes + forecast.attrs["notes"].splitlines()))

    def forecast(self, predictors: Sequence[xr.DataArray], year: int | None = None) -> xr.Dataset:
        """As `predict`, from ``predictors`` that are already one season a year."""
        target = _SavedFields.model_validate_json(self.settings).predictand
        years = reduce(np.intersect1d, [field["year"].values for field in predictors])
        year = self._checked_year(year, years, target.season_name)
        x = np.hstack([self._standardised(k, field, year) for k, field in enumerate(predictors)])
        maps, probabilities = self._maps_and_odds(x, year)
        months = len(target.season)
        first_month = timeline.month_of(year, target.season[-1]) - months + 1
        time = timeline.first_days([timeline.stamp_of(first_month, months)])
        is_scored = np.ones(self.cells[-1].used.sum(), bool) if self.is_scored is None else self.is_scored
        mapped = self.cells[-1].only(is_scored).mapped
        result = xr.Dataset({name: mapped(values[:, is_scored], time=time) for name, values in maps.items()})
        result["probability"] = mapped(
            100 * probabilities[..., is_scored], category=odds.CATEGORIES, time=time
        )
        return labels.described(result, self.units, window=months).assign_attrs(
            variable=self.name,
            season=f"{target.season_name} {year}",
            normal=self.normal_period or "the trend",
            notes=self._trend_note(year),
        )

    def _checked_year(self, year: int | None, available: np.ndarray, season: str) -> int:
        if year is not None and year <= self.last_year:
            raise InputError(
                f"The model was trained through {self.last_year}, so it forecasts only later years. "
                f"For {season} {year}, see the hindcast.nc that teleconnect wrote."
            )
        if not np.any(available > self.last_year) or (year is not None and year not in available):
            wanted = (
                f"{season} {year}" if year else f"any {season} after {self.last_year}, the last training year"
            )
            latest = f" The latest that they allow is {season} {available[-1]}." if len(available) else ""
            raise InputError(f"The data hold no whole season from which to forecast {wanted}.{latest}")
        return year or int(available[-1])

    def _trend_note(self, year: int) -> str:
        if year - self.last_year <= TREND_YEARS or not self.climatologies[-1].slope.any():
            return ""
        return (
            f"The forecast of {year} continues the trend of {self.name} for {year - self.last_year} years "
            "past the training years. If the trend may have changed, train on later years."
        )

    def _extrapolation_variance(self, year: int) -> float:
        """What the slope's error adds after the first year ahead, as a share of each cell's variance."""
        if self.first_year is None or not self.climatologies[-1].slope.any():
            return 0.0
        years = np.arange(self.first_year, self.last_year + 1)
        leverages = (np.array([self.last_year + 1, year]) - years.mean()) ** 2 / (len(years) * years.var())
        return float(leverages[1] - leverages[0])

    def _notes(self) -> list[str]:
        if self.normal is None:
            return [
                "This model was saved in format 1. Its anomalies and odds are against the trend, its odds "
                "are Gaussian, and its sums ignore the length of months. Train it again to use a normal."
            ]
        note = f"Anomalies and odds are against the normal of {self.normal_period}."
        return [note, self.mask_note] if self.mask_note else [note]

    def _maps_and_odds(self, x: Floats, year: int) -> tuple[dict[str, Floats], Floats]:
        scale = self.climatologies[-1].scale
        forecast, spread = self.model.predict(x) * scale, self.model.spread[None] * scale
        trend, last_trend = self.climatologies[-1].at(np.array([[year], [self.last_year]]))
        if self.normal is None or self.trend_weight is None:
            # Format 1 does not say whether rain was totals. If it was, even a dry year is mostly above zero.
            is_total = np.mean(last_trend + self.terciles[0]) > 0
            is_rain = amounts.is_rain(self.name, self.units) or amounts.millimetres(self.units) == 1
            total = np.maximum(trend + forecast, 0 if is_rain and is_total else -np.inf)
            maps = {"anomaly": total - trend, "total": total, "spread": spread}
            return maps, odds.gaussian_odds(forecast, spread, self.terciles)
        total, mean = np.clip(trend + forecast, self.floor, np.inf), self.normal.mean[None]
        added = self._extrapolation_variance(year)
        spread = np.sqrt(spread**2 + added * scale**2)
        maps = {"anomaly": total - mean, "total": total, "spread": spread, "normal_mean": mean}
        calibration, weight = self.model.calibration, self.trend_weight
        return maps, odds.tercile_odds(forecast, calibration, scale, self.normal, trend, weight, added)

    def _standardised(self, k: int, field: xr.DataArray, year: int) -> Floats:
        """Check the ``k``-th predictor against its training years, and return that year's row of inputs."""
        cells, climatology = self.cells[k], self.climatologies[k]
        suitability.check_units(str(field.name), field.attrs["source_units"], self.input_units[k])
        if (cells.stations is None) != regions.is_regular(field):
            raise InputError(
                f"The model learned {field.name} "
                f"{'on a grid' if cells.stations is None else 'at stations'}. Give it so."
            )
        field = field.sel(year=slice(year - suitability.CHECKED_YEARS + 1, year))
        if cells.stations is None:
            field = prepare.regrid(field, cells.mapped(np.ones(cells.used.sum())))
        else:
            names = field[field.dims[1]].values.astype(str)
            field = field.assign_coords({field.dims[1]: names}).reindex({field.dims[1]: cells.stations})
        values, expected = field.values[:, cells.used], climatology.at(field["year"].values)
        suitability.check_values(
            str(field.name),
            values,
            expected,
            climatology.scale * samples.input_weights(self.cells[:-1])[k],  # without the cells' weights
            cells.weights(),
            self.negative_shares[k] if self.negative_shares else None,
        )
        return np.nan_to_num((values - expected)[-1:] / climatology.scale)
