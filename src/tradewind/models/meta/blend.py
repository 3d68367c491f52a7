"""Several models combined, by how well each has forecast so far."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.evaluate.calibration import earlier_forecasts, earlier_starts
from tradewind.forecast import (
    Fitted,
    Forecast,
    Model,
    Task,
    manages_own_parallelism,
    name_of,
    notes_of,
    suits,
)
from tradewind.inputs import Inputs
from tradewind.models.index.oscillator import Oscillator
from tradewind.models.index.prior import Prior
from tradewind.models.index.reservoir import Reservoir
from tradewind.models.maps.convolutional import MtlNet
from tradewind.models.maps.ridge import TropicalRidge
from tradewind.models.meta.extended import Extended
from tradewind.models.meta.longest import Longest
from tradewind.models.meta.map_blend import takes_maps, with_maps
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months

LEAD_POOLING = 3.0  # months over which neighbouring leads share their evidence
SPREAD_PRIOR = 24  # starts' worth of belief that the parts' own spread is right
SPREAD_SHRINKAGE = 0.4  # the share of the spread's swings, on a logarithmic scale, that is taken out
PARTS = (
    Oscillator(),
    Reservoir(),
    Extended(),
    Extended(Oscillator(), "extended-oscillator"),
    Longest(),
    Prior(),
)


@dataclass(frozen=True)
class Blend:
    """A weighted mean of ``parts``, calibrated on a causal hindcast inside the training period.

    For each lead, non-negative weights minimise the earlier errors, shrunk toward equal shares by
    ``caution``. They sum to at most one, so that a lead without skill falls back to the baseline.
    The parts' quantiles are averaged, and stretched so that the earlier errors fit them.

    ``ridge`` and ``network`` join in for the dipole, where the data hold maps that are long enough.
    """

    name: ClassVar[str] = "blend"
    parts: tuple[Model, ...] = PARTS
    caution: float = 1000.0
    ridge: TropicalRidge | None = TropicalRidge()
    network: MtlNet | None = MtlNet(members=5)

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(self.parts))
        if not self.parts or self.caution <= 0:
            raise InputError("A blend needs at least one part, and a positive caution.")

    def fit(self, history: Inputs, task: Task) -> Fitted:
        with invoke.fit_cache():
            return with_maps(self._from_indices(history, task), self.ridge, self.network, history, task)

    def manages_own_parallelism(self, history: Inputs, task: Task) -> bool:
        has_network = self.network is not None and takes_maps(history, task)
        return has_network or any(manages_own_parallelism(part, history, task) for part in self.parts)

    def parts_for(self, history: Inputs, task: Task) -> list[Model]:
        """A part with a ``suits`` method is left out where that says no, unless it is the only one."""
        return [part for part in self.parts if suits(part, history, task)] or [*self.parts]

    def _from_indices(self, history: Inputs, task: Task) -> FittedBlend:
        parts = self.parts_for(history, task)
        preprocessor = IndexPreprocessor.learn(history, task, with_predictors=False)
        inits = earlier_starts(history, task)
        records = [earlier_forecasts(part, history, task, inits) for part in parts]
        fitted = tuple(invoke.fit_once(part, history, task) for part in parts)
        expected = preprocessor.expected(inits)
        signals = np.stack(
            [(record.mean - expected) / preprocessor.target_scale for record in records], axis=-1
        )
        outcomes = preprocessor.outcomes(history, inits)
        seen = np.isfinite(outcomes) & np.isfinite(signals).all(axis=-1)
        signals, outcomes = np.where(seen[..., None], signals, 0), np.where(seen, outcomes, 0)
        pooling = np.exp(-0.5 * (np.subtract.outer(task.leads, task.leads) / LEAD_POOLING) ** 2)
        pooling /= pooling.sum(axis=0)
        weights = _weights(signals, outcomes, pooling, self.caution)

        errors = ((signals * weights).sum(axis=-1) - outcomes) * preprocessor.target_scale
        spreads = np.ma.masked_invalid([record.spread for record in records]).mean(axis=0).filled(0)
        seen &= spreads > 0
        usual = np.sqrt((spreads**2 * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1))
        spreads = spreads * _spread_shrinkage(spreads, usual)
        squared_z = np.divide(errors, spreads, out=np.zeros_like(errors), where=seen) ** 2
        stretch = (squared_z.sum(axis=0) @ pooling + SPREAD_PRIOR) / (
            seen.sum(axis=0) @ pooling + SPREAD_PRIOR
        )
        return FittedBlend(preprocessor, tuple(map(name_of, parts)), fitted, weights, np.sqrt(stretch), usual)


@saveable("blend")
@dataclass(frozen=True)
class FittedBlend(Batched):
    """``weights`` is ``(target, lead, part)``; ``stretch`` and ``usual`` are ``(target, lead)``."""

    preprocessor: IndexPreprocessor
    names: tuple[str, ...]
    parts: tuple[Fitted, ...]
    weights: Floats
    stretch: Floats
    usual: Floats

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        forecasts = [invoke.predict(part, history, inits) for part in self.parts]
        expected = self.preprocessor.expected(inits)
        signals = np.stack([forecast.mean - expected for forecast in forecasts], axis=-1)
        mean = expected + (signals * self.weights).sum(axis=-1)
        spread_parts = [forecast for forecast in forecasts if forecast.members is not None]
        made = replace(self.preprocessor.task.forecast(inits, mean), notes=notes_of(forecasts))
        late = sum(forecast.late_variance for forecast in spread_parts or forecasts) / len(
            spread_parts or forecasts
        )
        if not spread_parts:
            return made.widened(late)
        shape = np.mean([np.sort(part.members, axis=-1) for part in spread_parts], axis=0)  # type: ignore[arg-type]
        # The calibration is for complete inputs, so what lateness adds is set aside and then put back.
        variance = shape.var(axis=-1)
        timely = np.sqrt(np.maximum(variance - late, 0.01 * variance))
        calibrated = self.stretch * _spread_shrinkage(timely, self.usual) * timely
        factor = calibrated / np.sqrt(np.where(variance > 0, variance, np.inf))
        scatter = (shape - shape.mean(axis=-1, keepdims=True)) * factor[..., None]
        return replace(made, members=mean[..., None] + scatter).widened(late)


def _spread_shrinkage(spreads: Floats, usual: Floats) -> Floats:
    """Draws a spread toward its lead's usual one: the parts' noise is seasonal, and their faults are not."""
    return (
        np.divide(usual, spreads, out=np.ones_like(spreads), where=(spreads > 0) & (usual > 0))
        ** SPREAD_SHRINKAGE
    )


def _weights(signals: Floats, outcomes: Floats, pooling: Floats, caution: float) -> Floats:
    """Ridge regression toward equal shares, held to non-negative weights that sum to at most one."""
    count = signals.shape[-1]
    gram = np.einsum("tlab,lk->tkab", np.einsum("itla,itlb->tlab", signals, signals), pooling)
    moments = np.einsum("tla,lk->tka", np.einsum("itla,itl->tla", signals, outcomes), pooling)
    weights = np.linalg.solve(gram + caution * np.eye(count), moments[..., None] + caution / count)[..., 0]
    weights = np.maximum(weights, 0)
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1)
