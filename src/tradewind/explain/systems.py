"""A fitted model at one start, in the forms that the CNOP search perturbs and runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tradewind import indices
from tradewind.errors import ContractError, InputError
from tradewind.evaluate import invoke
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.indices import IndexPreprocessor
from tradewind.prepare.selection import find_series
from tradewind.protocol import Fitted, Propagator
from tradewind.timeline import Floats

SST_WEIGHT, DEPTH_WEIGHT = 2.0, 50.0  # K and m: the perturbations that count as a size of one
_HALVES = [("h_east", "h_west"), *((f"{kind}_e", f"{kind}_w") for kind in ("wwv", "t300", "heat", "ssh"))]


@dataclass(frozen=True)
class IndexSystem:
    """A `protocols.Perturbable` that changes a model's latest month and leaves earlier ones alone."""

    preprocessor: IndexPreprocessor
    propagator: Propagator
    init: int
    variables: tuple[str, ...]
    units: tuple[str, ...]
    weights: tuple[float, ...]

    @classmethod
    def of(cls, fitted: Any, history: Inputs, variables: Sequence[str] | None = None) -> "IndexSystem":
        """From a fitted model that has `FittedHooks.propagator`, at the end of the history."""
        perturbed = _perturbed(fitted.preprocessor, history, variables)
        return cls(fitted.preprocessor, fitted.propagator(history), history.end, *perturbed)

    @property
    def target(self) -> str:
        return self.preprocessor.names[0]

    def run(self, perturbations: Floats, months: int) -> Floats:
        climatology = self.preprocessor.baseline
        all_series = np.zeros((len(perturbations), len(self.preprocessor.names)))
        all_series[:, [self.preprocessor.names.index(name) for name in self.variables]] = perturbations
        paths = self.propagator(all_series / climatology.scale, months)[:, 0].T
        return climatology.at(self.init + np.arange(months))[:, 0] + climatology.scale[0] * paths


@dataclass(frozen=True)
class ForecastSystem:
    """A `protocols.Perturbable` for any fitted model, which changes the data and forecasts again.

    Each series is changed in its latest observed month. The model must have been trained to forecast one
    target at every lead from 0.
    """

    fitted: Fitted
    history: Inputs
    target: str
    variables: tuple[str, ...]
    units: tuple[str, ...]
    weights: tuple[float, ...]
    is_run_singly: bool = True

    @classmethod
    def of(
        cls, fitted: Fitted, preprocessor: IndexPreprocessor, history: Inputs, variables: Sequence[str] | None
    ) -> "ForecastSystem":
        """At the end of the history. The ``preprocessor`` gives the series and their weights."""
        system = cls(fitted, history, preprocessor.names[0], *_perturbed(preprocessor, history, variables))
        first, again = system.run(np.zeros((2, len(system.variables))), preprocessor.task.horizon)
        if not np.allclose(first, again, rtol=0, atol=1e-5 * preprocessor.baseline.scale[0]):
            raise ContractError(
                f"{type(fitted).__name__} gives two different forecasts from the same data, which would hide "
                "a perturbation's growth. Draw its random numbers from task.seed, anew in each predict."
            )
        return system

    def run(self, perturbations: Floats, months: int) -> Floats:
        series = [self.history[name] for name in self.variables]
        latest = [np.flatnonzero(np.isfinite(array.values))[-1] for array in series]
        paths = []
        for changes in perturbations:
            changed = {}
            for name, array, row, change in zip(self.variables, series, latest, changes, strict=True):
                changed[name] = array.copy()
                changed[name].values[row] += change
            forecast = invoke.predict_one(self.fitted, self.history.with_series(changed), self.history.end)
            paths.append(forecast.mean[0, 0, :months])
        return np.array(paths)


def _perturbed(
    preprocessor: IndexPreprocessor, history: Inputs, variables: Sequence[str] | None
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[float, ...]]:
    """The names, units and weights of the series to perturb."""
    wanted, used = variables or _default_variables(preprocessor), preprocessor.names
    names = tuple(dict.fromkeys(find_series(history, name) for name in wanted))
    if unused := [name for name in names if name not in used]:
        raise InputError(f"The model does not use {unused[0]}. Choose from {', '.join(used)}.")
    units = tuple(str(history.attrs(name).get("units", "")) for name in names)
    return names, units, tuple(_weight(preprocessor, *pair) for pair in zip(names, units, strict=True))


def _default_variables(preprocessor: IndexPreprocessor) -> list[str]:
    """The target, and the thermocline in the east and the west, or else as a whole."""
    names = preprocessor.names
    whole = [] if preprocessor.heat is None else [names[preprocessor.heat]]
    return [names[0], *next((pair for pair in _HALVES if set(pair) <= set(names)), whole)]


def _weight(preprocessor: IndexPreprocessor, name: str, units: str) -> float:
    """For a series that is neither SST nor depth: as many standard deviations as 2 K is of El Niño's."""
    if name in indices.KNOWN and indices.KNOWN[name].is_sst:
        return SST_WEIGHT
    if units == "m":
        return DEPTH_WEIGHT
    scale = preprocessor.baseline.scale
    return float(SST_WEIGHT * scale[preprocessor.names.index(name)] / scale[preprocessor.temperature])
