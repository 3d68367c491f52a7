"""A model trained on every year, which forecasts any new season."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import prepare, timeline
from tradewind.errors import InputError
from tradewind.models import saving
from tradewind.prepare import amounts, regions
from tradewind.runtime.archive import saveable
from tradewind.teleconnections import labels, odds, suitability
from tradewind.teleconnections.experiment import Experiment
from tradewind.teleconnections.folds import Climate, Fold
from tradewind.teleconnections.normals import Normal
from tradewind.teleconnections.samples import Cells
from tradewind.teleconnections.settings import Settings
from tradewind.timeline import Floats


@saveable("teleconnection")
@dataclass(frozen=True)
class Trained:
    """``cells`` and ``climates`` list the predictors and then the predictand. ``settings`` is JSON.

    The fields with defaults are absent from files of format 1, which forecast against the trend.
    """

    settings: str
    name: str
    units: str
    variables: tuple[str, ...]
    input_units: tuple[str, ...]
    last_year: int
    cells: tuple[Cells, ...]
    climates: tuple[Climate, ...]
    terciles: Floats
    model: Any
    normal: Normal | None = None
    normal_period: str = ""
    trend_weight: Floats | None = None
    floor: float | None = None
    is_scored: np.ndarray | None = None
    mask_note: str = ""
    negative_shares: tuple[float, ...] = ()

    @classmethod
    def of(cls, experiment: Experiment) -> Trained:
        every, tables = np.ones(len(experiment.years), bool), (*experiment.predictors, experiment.predictand)
        ready = experiment.prepared(Fold(every, ~every, ~every))
        return cls(
            experiment.settings.model_dump_json(),
            experiment.predictand.name,
            experiment.predictand.attrs["units"],
            tuple(table.attrs["variable"] for table in experiment.predictors),
            tuple(table.attrs["source_units"] for table in experiment.predictors),
            int(experiment.years[-1]),
            tuple(table.cells for table in tables),
            (*ready.input_climates, ready.climate),
            ready.normal.terciles,
            experiment.fit(experiment.settings.models[0], ready.problem),
            ready.normal,
            "{}–{}".format(*experiment.normal_period),
            ready.trend_weight,
            ready.floor,
            experiment.is_scored,
            experiment.mask_note,
            tuple(suitability.negative_share(table.values) for table in experiment.predictors),
        )

    @property
    def is_format_1(self) -> bool:
        return self.normal is None

    @property
    def notes(self) -> list[str]:
        if self.is_format_1:
            return [
                "This model was saved in format 1. Its anomalies and odds are against the trend, its odds "
                "are Gaussian, and its sums ignore the length of months. Train it again to use a normal."
            ]
        return [
            f"Anomalies and odds are against the normal of {self.normal_period}.",
            *filter(None, [self.mask_note]),
        ]

    def save(self, path: Path) -> None:
        saving.write_archive(self, path)

    @staticmethod
    def load(path: str | Path) -> Trained:
        return saving.read_archive(path)

    def forecast(self, predictors: Sequence[xr.DataArray], year: int | None = None) -> xr.Dataset:
        """From yearly predictors, for one year after the training years; by default the latest possible."""
        target = Settings.model_validate_json(self.settings).predictand
        years = reduce(np.intersect1d, [field["year"].values for field in predictors])
        years = years[years > self.last_year]
        if not len(years) or (year is not None and year not in years):
            wanted = f"{target.season_name} {year}" if year else f"any {target.season_name}"
            raise InputError(
                f"The data hold no whole season from which to forecast {wanted} after {self.last_year}, "
                "the last training year. Give later data."
            )
        when = np.array([year or years[-1]])
        x = np.hstack([self._input(k, field, when[0]) for k, field in enumerate(predictors)])
        physical, chances = self._outputs(x, when)
        months = len(target.season)
        time = timeline.first_days(timeline.stamp_of(12 * when + target.season[-1] - months, months))
        kept = np.ones(self.cells[-1].used.sum(), bool) if self.is_scored is None else self.is_scored
        cells = self.cells[-1].only(kept)
        result = xr.Dataset(
            {name: cells.mapped(values[:, kept], time=time) for name, values in physical.items()}
        )
        result["probability"] = cells.mapped(100 * chances[..., kept], category=odds.CATEGORIES, time=time)
        result = labels.described(result, self.units, window=months)
        about = {"variable": self.name, "season": f"{target.season_name} {when[0]}"}
        return result.assign_attrs(about, normal=self.normal_period or "the trend")

    def _outputs(self, x: Floats, when: np.ndarray) -> tuple[dict[str, Floats], Floats]:
        """The maps in the predictand's units, and the odds."""
        climate = self.climates[-1]
        forecast, spread = self.model.predict(x) * climate.scale, self.model.spread[None] * climate.scale
        trend = climate.at(when)
        if self.normal is None or self.trend_weight is None:
            # These files do not say whether rain was totals. If it was, even a dry year is mostly above zero.
            is_total = np.mean(climate.at(np.array([self.last_year])) + self.terciles[0]) > 0
            is_rain = amounts.is_rain(self.name, self.units) or amounts.millimetres(self.units) == 1
            total = np.maximum(trend + forecast, 0 if is_rain and is_total else -np.inf)
            physical = {"anomaly": total - trend, "total": total, "spread": spread}
            return physical, odds.gaussian_odds(forecast, spread, self.terciles)
        total, mean = np.clip(trend + forecast, self.floor, np.inf), self.normal.mean[None]
        return (
            {"anomaly": total - mean, "total": total, "spread": spread, "normal_mean": mean},
            odds.tercile_odds(
                forecast, self.model.calibration, climate.scale, self.normal, trend, self.trend_weight
            ),
        )

    def _input(self, k: int, field: xr.DataArray, year: int) -> Floats:
        cells, climate = self.cells[k], self.climates[k]
        suitability.check_units(str(field.name), field.attrs["source_units"], self.input_units[k])
        if (cells.stations is None) != regions.is_regular(field):
            raise InputError(
                f"The model learned {field.name} "
                f"{'on a grid' if cells.stations is None else 'at stations'}. Give it so."
            )
        field = field.sel(year=slice(year - suitability.YEARS + 1, year))
        if cells.stations is None:
            field = prepare.regrid(field, cells.mapped(np.ones(cells.used.sum())))
        else:
            names = field[field.dims[1]].values.astype(str)
            field = field.assign_coords({field.dims[1]: names}).reindex({field.dims[1]: cells.stations})
        values, expected = field.values[:, cells.used], climate.at(field["year"].values)
        # The stored scale also holds each cell's weight.
        weights = cells.weights() * np.mean([each.used.sum() for each in self.cells[:-1]])
        suitability.check_values(
            str(field.name),
            values,
            expected,
            climate.scale * np.sqrt(np.maximum(weights, 1e-12)),
            cells.weights(),
            self.negative_shares[k] if self.negative_shares else None,
        )
        return np.nan_to_num((values - expected)[-1:] / climate.scale)
