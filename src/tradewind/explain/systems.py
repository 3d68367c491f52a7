"""Models at one start, as things that can be nudged and run forward."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from tradewind import indices
from tradewind.errors import InputError
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.indices import IndexPreprocessor
from tradewind.prepare.selection import find_series
from tradewind.timeline import Floats

SST_WEIGHT, DEPTH_WEIGHT = 2.0, 50.0  # K and m: the sizes that count as one in the constraint
_HALVES = [("h_east", "h_west"), *((f"{kind}_e", f"{kind}_w") for kind in ("wwv", "t300", "heat", "ssh"))]


class Perturbable(Protocol):
    """A deterministic model at one start. ``weights`` are the variables' characteristic sizes."""

    @property
    def variables(self) -> Sequence[str]: ...

    @property
    def weights(self) -> Sequence[float]: ...

    def run(self, nudges: Floats, months: int) -> Floats:
        """The target's monthly means as ``(run, month)``, for nudges given as ``(run, variable)``."""
        ...


@dataclass(frozen=True)
class IndexSystem:
    """A trained index model, with its latest month nudged and its memory of earlier ones left alone."""

    preprocessor: IndexPreprocessor
    propagator: Any
    init: int
    variables: tuple[str, ...]
    units: tuple[str, ...]
    weights: tuple[float, ...]

    @classmethod
    def of(cls, fitted: Any, history: Inputs, variables: Sequence[str] | None = None) -> "IndexSystem":
        if not hasattr(fitted, "propagator"):
            raise InputError(
                "This model cannot be run forward from a nudge. Use oscillator, reservoir or zebiak-cane."
            )
        preprocessor = fitted.preprocessor
        names = tuple(
            dict.fromkeys(
                find_series(history, name) for name in variables or _default_variables(preprocessor)
            )
        )
        if unused := [name for name in names if name not in preprocessor.names]:
            raise InputError(
                f"The model does not use {unused[0]}. Choose from {', '.join(preprocessor.names)}."
            )
        units = tuple(str(history.attrs(name).get("units", "")) for name in names)
        weights = tuple(_weight(preprocessor, name, unit) for name, unit in zip(names, units, strict=True))
        return cls(preprocessor, fitted.propagator(history), history.end, names, units, weights)

    @property
    def target(self) -> str:
        return self.preprocessor.names[0]

    def run(self, nudges: Floats, months: int) -> Floats:
        baseline = self.preprocessor.baseline
        placed = np.zeros((len(nudges), len(self.preprocessor.names)))
        placed[:, [self.preprocessor.names.index(name) for name in self.variables]] = nudges
        paths = self.propagator(placed / baseline.scale, months)[:, 0].T
        return baseline.at(self.init + np.arange(months))[:, 0] + baseline.scale[0] * paths


def _default_variables(preprocessor: IndexPreprocessor) -> list[str]:
    """The target, and the thermocline in the east and the west, or else as a whole."""
    whole = [] if preprocessor.heat is None else [preprocessor.names[preprocessor.heat]]
    return [
        preprocessor.names[0],
        *next((pair for pair in _HALVES if set(pair) <= set(preprocessor.names)), whole),
    ]


def _weight(preprocessor: IndexPreprocessor, name: str, units: str) -> float:
    """A series that is neither SST nor depth counts as El Niño's temperature does, in standard deviations."""
    if name in indices.KNOWN and indices.KNOWN[name].is_sst:
        return SST_WEIGHT
    scale = preprocessor.baseline.scale
    return (
        DEPTH_WEIGHT
        if units == "m"
        else float(SST_WEIGHT * scale[preprocessor.names.index(name)] / scale[preprocessor.temperature])
    )
