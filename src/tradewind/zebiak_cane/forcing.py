"""Prescribed anomalies of wind or stress, which drive the ocean with or without the model's own."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from tradewind.timeline import Floats
from tradewind.zebiak_cane import atmosphere
from tradewind.zebiak_cane.atmosphere import Atmosphere


class StepForcing(NamedTuple):
    """The anomalies of one step, as ``(zonal or meridional, lon, lat, 1)``, or of many along a first axis."""

    values: Any
    is_stress: Any
    is_added: Any

    def stress(self, air: Atmosphere, background: Any, drag: Any) -> tuple[Any, Any]:
        """The stress in dyn/cm². A wind goes through the bulk formula with any of the model's own."""
        wind = jnp.where(self.is_stress, 0, self.values)
        u, v = (jnp.where(self.is_added, own, 0) + wind[k] for k, own in enumerate((air.u, air.v)))
        tau_x, tau_y = atmosphere.stress(air._replace(u=u, v=v), background, drag)
        given = jnp.where(self.is_stress, self.values, 0)
        return tau_x + given[0], tau_y + given[1]


class Forcing(NamedTuple):
    """A record of anomalies in m/s or dyn/cm², as ``values(sample, zonal or meridional, lon, lat)``.

    ``steps`` places each sample on the model's clock. The record covers the steps of ``span``, both ends
    included, and is zero outside it. A steady forcing has one sample and no span.
    """

    steps: Floats
    values: Floats
    span: tuple[int, int] | None
    is_stress: bool
    is_added: bool

    def at(self, steps: np.ndarray) -> StepForcing:
        """The anomalies at those steps, interpolated linearly."""
        position = np.interp(steps, self.steps, np.arange(len(self.steps)))
        before, after = (self.values[side(position).astype(int)] for side in (np.floor, np.ceil))
        values = before + (position % 1)[:, None, None, None] * (after - before)
        if self.span is not None:
            values[(steps < self.span[0]) | (steps > self.span[1])] = 0
        return StepForcing(values[..., None], self.is_stress, self.is_added)
