"""A fitted index model at one start, in the form that the CNOP search perturbs and runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tradewind import indices
from tradewind.errors import InputError
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.indices import IndexPreprocessor
from tradewind.prepare.selection import find_series
from tradewind.protocol import Propagator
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
        if not hasattr(fitted, "propagator"):
            raise InputError(
                "This model cannot be run forward from a perturbation. Use oscillator or reservoir."
            )
        preprocessor, used = fitted.preprocessor, fitted.preprocessor.names
        wanted = variables or _default_variables(preprocessor)
        names = tuple(dict.fromkeys(find_series(history, name) for name in wanted))
        if unused := [name for name in names if name not in used]:
            raise InputError(f"The model does not use {unused[0]}. Choose from {', '.join(used)}.")
        units = tuple(str(history.attrs(name).get("units", "")) for name in names)
        weights = tuple(_weight(preprocessor, name, unit) for name, unit in zip(names, units, strict=True))
        return cls(preprocessor, fitted.propagator(history), history.end, names, units, weights)

    @property
    def target(self) -> str:
        return self.preprocessor.names[0]

    def run(self, perturbations: Floats, months: int) -> Floats:
        climatology = self.preprocessor.baseline
        all_series = np.zeros((len(perturbations), len(self.preprocessor.names)))
        all_series[:, [self.preprocessor.names.index(name) for name in self.variables]] = perturbations
        paths = self.propagator(all_series / climatology.scale, months)[:, 0].T
        return climatology.at(self.init + np.arange(months))[:, 0] + climatology.scale[0] * paths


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
