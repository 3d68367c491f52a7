"""A model trained on every year, which forecasts any new season."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from pydantic import BaseModel

from tradewind import prepare, timeline
from tradewind.data import sources
from tradewind.errors import InputError
from tradewind.evaluate.terciles import CATEGORIES
from tradewind.models.field.calibration import Calibration
from tradewind.models.field.protocol import FittedFieldModel
from tradewind.prepare import amounts, regions
from tradewind.runtime.archive import saveable
from tradewind.teleconnections import labels, odds, opening, suitability
from tradewind.teleconnections.cells import Cells, input_weights
from tradewind.teleconnections.exceedance import exceedance
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.normals import Normal
from tradewind.teleconnections.odds import SeasonDistribution
from tradewind.teleconnections.settings import Seasonal
from tradewind.teleconnections.trend import CellClimatology
from tradewind.timeline import Floats

TREND_YEARS = 5  # a forecast further past the training years says that it extrapolates the trend
LEVELS = np.arange(1, 100)  # of the quantiles, in percent
# The axes that some variables have before those of time and place.
_AXES: dict[str, dict[str, Any]] = {
    "probability": {"category": CATEGORIES},
    "quantile": {"level": LEVELS},
    "normal_quantile": {"level": LEVELS},
    "normal_tercile": {"tercile": ["lower", "upper"]},
}


class _SavedFields(BaseModel):
    """The part of the saved settings that a forecast needs. The rest could name code to import."""

    predictors: tuple[Seasonal, ...]
    predictand: Seasonal
    amounts: tuple[float, ...] = ()
    percentiles: tuple[float, ...] = ()


@saveable("targets")
@dataclass(frozen=True)
class TrainedTargets:
    """The named regions, with each one's ``weights`` on the cells, and the climate of its mean."""

    names: tuple[str, ...]
    weights: Floats
    climatology: CellClimatology
    normal: Normal
    trend_weight: Floats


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
    quantity
        ``"rain"``, ``"temperature"`` or ``"other"``.
    is_dry
        The cells that are masked for lack of rain.
    targets
        The named regions.
    rpss, target_rpss
        The skill of the odds in the hindcast, for each scored cell and each region.
    millimetres_a_day
        One of the ``units``, for rain. It tells a season's total from a mean of monthly totals.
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
    quantity: str = "other"
    is_dry: np.ndarray | None = None
    targets: TrainedTargets | None = None
    rpss: Floats | None = None
    target_rpss: Floats | None = None
    millimetres_a_day: float | None = None

    @classmethod
    def of(cls, experiment: FieldExperiment) -> TrainedTeleconnection:
        """Train the experiment's first model on all of its years."""
        data, predictors, predictand = experiment.prepare(), experiment.predictors, experiment.predictand
        climate, regional = data.climate, data.target_climate
        return cls(
            json.dumps(experiment.settings.as_json()),
            predictand.name,
            predictand.attrs["units"],
            tuple(field.attrs["variable"] for field in predictors),
            tuple(field.attrs["source_units"] for field in predictors),
            int(experiment.years[-1]),
            tuple(field.cells for field in (*predictors, predictand)),
            (*data.input_climatologies, climate.climatology),
            climate.normal.terciles,
            experiment.fit(experiment.settings.models[0], data.training),
            climate.normal,
            "{}–{}".format(*experiment.normal_period),
            climate.trend_weight,
            climate.floor,
            experiment.is_scored,
            experiment.mask_note,
            tuple(suitability.negative_share(field.values) for field in predictors),
            int(experiment.years[0]),
            predictand.quantity,
            experiment.is_dry,
            TrainedTargets(
                tuple(experiment.target_names),
                experiment.target_weights,
                regional.climatology,
                regional.normal,
                regional.trend_weight,
            ),
            millimetres_a_day=predictand.millimetres_a_day(),
        )

    def predict(
        self,
        data: sources.Origin | Sequence[sources.Origin],
        year: int | None = None,
        *,
        mirror: str | Path | None = None,
    ) -> xr.Dataset:
        """Forecast one season after the training years.

        Parameters
        ----------
        data
            A source for each predictor, or one that holds them all, with the names and units of training.
        year
            The year in which the forecast season ends. By default it is the latest that the data allow.
        mirror
            A folder or an address that stands in for the providers of catalogue sources.

        Returns
        -------
        xarray.Dataset
            Maps of the ``anomaly``, ``total``, ``spread``, ``normal_mean`` and each ``quantile`` in the
            predictand's units, and each tercile's ``probability`` in percent. The variables whose names begin
            with ``target_`` are for the means of the named regions.

        Raises
        ------
        InputError
            If the data do not reach that season, or differ in their units, scale or area from training.
        """
        specs, notes = _SavedFields.model_validate_json(self.settings), self._notes()
        seasons = opening.new_seasons(
            specs.predictors,
            specs.predictand,
            self.variables,
            data,
            mirror,
            notes,
            adds_plainly=self.normal is None,
        )
        forecast = self.forecast(seasons, year)
        return forecast.assign_attrs(notes="\n".join(notes + forecast.attrs["notes"].splitlines()))

    def forecast(self, predictors: Sequence[xr.DataArray], year: int | None = None) -> xr.Dataset:
        """As `predict`, from ``predictors`` that are already one season a year."""
        specs = _SavedFields.model_validate_json(self.settings)
        season, months = specs.predictand.season_name, len(specs.predictand.season)
        years = reduce(np.intersect1d, [field["year"].values for field in predictors])
        year = self._checked_year(year, years, season)
        x = np.hstack(
            [self._standardised(k, field, year, specs.predictors[k]) for k, field in enumerate(predictors)]
        )
        first_month = timeline.month_of(year, specs.predictand.season[-1]) - months + 1
        time = timeline.first_days([timeline.stamp_of(first_month, months)])
        result = self._labelled(x, year, specs.predictand, time)
        result = labels.described(result, self.units, window=months)
        if "rpss" in result:
            result["rpss"].attrs["long_name"] = "ranked probability skill score of these odds in the hindcast"
        if specs.amounts or specs.percentiles:
            result = result.assign(exceedance(result, amount=specs.amounts, percentile=specs.percentiles))
        starts = [int(field["start"].sel(year=year)) for field in predictors if "start" in field.coords]
        return result.assign_attrs(
            variable=self.name,
            quantity=self.quantity,
            season=f"{season} {year}",
            normal=self.normal_period or "the trend",
            notes=self._trend_note(year, specs.predictand),
            **({"start": timeline.iso(max(starts))} if starts else {}),
            **({"millimetres_a_day": self.millimetres_a_day} if self.millimetres_a_day else {}),
        )

    def _labelled(self, x: Floats, year: int, spec: Seasonal, time: np.ndarray) -> xr.Dataset:
        climatology, calibration, cells = self.climatologies[-1], self.model.calibration, self.cells[-1]
        forecast, spread = self.model.predict(x) * climatology.scale, self.model.spread * climatology.scale
        if self.normal is None or self.trend_weight is None:
            maps = self._against_the_trend(forecast, spread, year)
        else:
            maps = self._distribution(
                forecast, calibration, climatology, self.normal, self.trend_weight, year, spec
            )
            added = self._extrapolation_variance(year, spec, climatology)
            maps["spread"] = np.sqrt(spread**2 + added * climatology.scale**2)[None]
        is_scored = np.ones(cells.used.sum(), bool) if self.is_scored is None else self.is_scored
        mapped = cells.only(is_scored).mapped
        result = xr.Dataset(
            {
                name: mapped(values[..., is_scored], **_AXES.get(name, {}), time=time)
                for name, values in maps.items()
            }
        )
        if (own := self.targets) and self.is_dry is not None:
            regional = calibration.of_regions(own.weights)
            means = self._distribution(
                forecast @ own.weights.T, regional, own.climatology, own.normal, own.trend_weight, year, spec
            )
            for name, values in means.items():
                axes = _AXES.get(name, {}) | {"time": time, "target": list(own.names)}
                result[f"target_{name}"] = xr.DataArray(values, axes)
            if self.rpss is not None:
                result["target_rpss"], result["rpss"] = ("target", self.target_rpss), mapped(self.rpss)
            result["is_dry"] = cells.mapped(np.where(self.is_dry, 1, np.where(is_scored, 0, np.nan)))
        return result

    def _distribution(
        self,
        forecast: Floats,
        calibration: Calibration,
        climatology: CellClimatology,
        normal: Normal,
        trend_weight: Floats,
        year: int,
        spec: Seasonal,
    ) -> dict[str, Floats]:
        """The forecast of some cells or regions. Each array ends in ``(time, column)``."""
        trend = climatology.at(self._trend_years(np.array([year]), spec))
        added = self._extrapolation_variance(year, spec, climatology)
        distribution = SeasonDistribution.of(
            forecast, calibration, climatology.scale, normal, trend, trend_weight, self.floor, added
        )
        total, mean = np.clip(trend + forecast, self.floor, np.inf), normal.mean[None]
        quantiles, usual = (
            each.quantiles(LEVELS / 100)[:, None] for each in (distribution, distribution.climatological())
        )
        result = {
            "anomaly": total - mean,
            "total": total,
            "normal_mean": mean,
            "probability": 100 * distribution.odds(),
            "quantile": quantiles,
            "normal_quantile": usual,
            "normal_tercile": normal.terciles[:, None],
        }
        if self.floor is not None and self.quantity == "rain":
            result["percent_of_normal"] = 100 * total / np.where(mean > 0, mean, np.nan)
        return result

    def _against_the_trend(self, forecast: Floats, spread: Floats, year: int) -> dict[str, Floats]:
        """The forecast of a model in format 1, which knows no normal."""
        trend, last_trend = self.climatologies[-1].at(np.array([[year], [self.last_year]]))
        # Format 1 does not say whether rain was totals. If it was, even a dry year is mostly above zero.
        is_total = np.mean(last_trend + self.terciles[0]) > 0
        is_rain = amounts.is_rain(self.name, self.units) or amounts.millimetres(self.units) == 1
        total = np.maximum(trend + forecast, 0 if is_rain and is_total else -np.inf)
        probability = 100 * odds.gaussian_odds(forecast, spread, self.terciles)
        return {"anomaly": total - trend, "total": total, "spread": spread[None], "probability": probability}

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

    def _trend_note(self, year: int, spec: Seasonal) -> str:
        if year - self.last_year <= TREND_YEARS:
            return ""
        ahead = f"{year - self.last_year} years past the training years"
        if spec.detrend != "linear":
            return f"The forecast of {year} lies {ahead}. Train on later years if you can."
        return (
            f"The forecast of {year} continues the trend of {self.name} for {ahead}. "
            "If the trend may have changed, train on later years."
        )

    def _trend_years(self, years: np.ndarray, spec: Seasonal) -> Floats:
        """The years at which to read a trend. A damped one fades over the length of the record."""
        if spec.detrend != "damped" or self.first_year is None:
            return years
        length, beyond = self.last_year - self.first_year + 1, np.maximum(years - self.last_year - 1, 0)
        return years - beyond - length * np.expm1(-beyond / length)

    def _extrapolation_variance(
        self, year: int, spec: Seasonal, climatology: CellClimatology
    ) -> Floats | float:
        """What the slope's error adds after the first year ahead, as a share of each cell's variance."""
        if self.first_year is None or not climatology.slope.any():
            return 0.0
        years = np.arange(self.first_year, self.last_year + 1)
        ends = self._trend_years(np.array([self.last_year + 1, year]), spec)
        leverages = (ends - years.mean()) ** 2 / (len(years) * years.var())
        return climatology.trend_share * (leverages[1] - leverages[0])

    def _notes(self) -> list[str]:
        if self.normal is None:
            return [
                "This model was saved in format 1. Its anomalies and odds are against the trend, its odds "
                "are Gaussian, and its sums ignore the length of months. Train it again to use a normal."
            ]
        note = f"Anomalies and odds are against the normal of {self.normal_period}."
        return [note, self.mask_note] if self.mask_note else [note]

    def _standardised(self, k: int, field: xr.DataArray, year: int, spec: Seasonal) -> Floats:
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
        values, expected = (
            field.values[:, cells.used],
            climatology.at(self._trend_years(field["year"].values, spec)),
        )
        suitability.check_values(
            str(field.name),
            values,
            expected,
            climatology.scale * input_weights(self.cells[:-1])[k],  # without the cells' weights
            cells.weights(),
            self.negative_shares[k] if self.negative_shares else None,
            is_dynamical=spec.lead is not None,
        )
        return np.nan_to_num((values - expected)[-1:] / climatology.scale)
