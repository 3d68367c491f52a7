"""A model trained on every year, which forecasts any new season."""

from __future__ import annotations

import re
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
from tradewind.models.neural.layers import Layer, Perceptron
from tradewind.prepare import regions
from tradewind.teleconnections import networks
from tradewind.teleconnections.experiment import Experiment, tercile_odds
from tradewind.teleconnections.folds import Climate, Fold
from tradewind.teleconnections.regressions import Linear
from tradewind.teleconnections.samples import Cells
from tradewind.teleconnections.settings import Settings
from tradewind.teleconnections.skill import CATEGORIES
from tradewind.timeline import Floats

MOST_MISSING = 0.1  # of the area of a new predictor


@dataclass(frozen=True)
class Trained:
    """``cells`` and ``climates`` list the predictors and then the predictand. ``settings`` is JSON."""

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
            ready.terciles,
            experiment.fit(experiment.settings.models[0], ready.problem),
        )

    def save(self, path: Path) -> None:
        saving.write_archive(self, path, _KINDS)

    @staticmethod
    def load(path: str | Path) -> Trained:
        return saving.read_archive(path, _KINDS)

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
        x = np.hstack([self._input(k, field.sel(year=when), when) for k, field in enumerate(predictors)])
        cells, climate = self.cells[-1], self.climates[-1]
        anomaly, spread = self.model.predict(x) * climate.scale, self.model.spread * climate.scale
        months = len(target.season)
        time = timeline.first_days(timeline.stamp_of(12 * when + target.season[-1] - months, months))
        physical = {"anomaly": anomaly, "total": anomaly + climate.at(when), "spread": spread[None]}
        result = {
            name: cells.mapped(values, time=time).assign_attrs(units=self.units, window=months)
            for name, values in physical.items()
        }
        odds = cells.mapped(
            100 * tercile_odds(anomaly, spread, self.terciles), category=CATEGORIES, time=time
        )
        result["probability"] = odds.assign_attrs(units="probability (%)", window=months)
        return xr.Dataset(result, attrs={"variable": self.name, "season": f"{target.season_name} {when[0]}"})

    def _input(self, k: int, field: xr.DataArray, when: np.ndarray) -> Floats:
        cells, climate = self.cells[k], self.climates[k]
        units = (field.attrs["source_units"], self.input_units[k])
        if all(units) and len({re.sub("[^a-z]|ay", "", text.lower()) for text in units}) > 1:
            raise InputError(f"{field.name} is in {units[0]}, but the model learned {units[1]}. Convert it.")
        if (cells.stations is None) != regions.is_regular(field):
            raise InputError(
                f"The model learned {field.name} "
                f"{'on a grid' if cells.stations is None else 'at stations'}. Give it so."
            )
        if cells.stations is None:
            field = prepare.regrid(field, cells.mapped(np.ones(cells.used.sum())))
        else:
            field = field.reindex({field.dims[1]: cells.stations})
        x = (field.values[:, cells.used] - climate.at(when)) / climate.scale
        if (missing := np.isnan(x[0]) @ cells.weights()) > MOST_MISSING:
            raise InputError(
                f"{field.name} lacks {missing:.0%} of the area that the model was trained on. "
                "Give the whole field."
            )
        if np.nanmedian(np.abs(x)) > 8:
            raise InputError(
                f"{field.name} is far from every training year. "
                "Check its units, and whether it holds totals or anomalies."
            )
        return np.nan_to_num(x)


_KINDS: dict[str, type] = {
    "teleconnection": Trained,
    "cells": Cells,
    "climate": Climate,
    "linear-map": Linear,
    "corrected": networks.Corrected,
    "on-cells": networks.OnCells,
    "perceptron": Perceptron,
    "layer": Layer,
}
