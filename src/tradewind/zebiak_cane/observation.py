"""Compares the model with maps on another grid, and turns a misfit into a change of its state."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from tradewind.prepare.regions import edges
from tradewind.timeline import Floats
from tradewind.zebiak_cane import grid, ocean_operators
from tradewind.zebiak_cane.model import CoupledState

# What is expected of an error in the thermocline, before it is seen. Each is a ratio of variances.
KELVIN_VARIANCE = 15.0  # of the Kelvin wave, to the first Rossby wave
ROSSBY_DECAY = 4.0  # modes over which the Rossby waves' variance falls by a factor of e
MAP_VARIANCE = 0.05  # of a map's error, to the waves' on the equator
WALL_MODES = 2  # the first modes hug the northern and southern walls


class MapOperators(NamedTuple):
    """Matrices between the model's grids and that of the maps, each as ``(to, from)``."""

    lon_mean: Any
    lat_mean: Any
    to_lon: Any
    to_lat: Any
    to_columns: Any
    to_waves: Any

    @classmethod
    def of(cls, lon: Floats, lat: Floats, equivalent_depth: float) -> "MapOperators":
        """For maps whose cells have those centres."""
        return cls(
            _cell_means(lon, grid.LON),
            _cell_means(lat, grid.LAT),
            grid.interpolation(grid.LON, lon),
            grid.interpolation(grid.LAT, lat),
            grid.interpolation(ocean_operators.LON, lon),
            _wave_gain(lat, ocean_operators.waves(equivalent_depth)),
        )

    def as_map(self, field: Any) -> Any:
        """Average a field of the model over the cells of the maps."""
        return jnp.einsum("ai,ijm,bj->abm", self.lon_mean, field, self.lat_mean)

    def seen(self, state: CoupledState) -> Any:
        """A state's maps of SST and of thermocline depth, on a first axis."""
        return jnp.stack([self.as_map(state.sst), self.as_map(state.ocean.coarse.h)])

    def as_field(self, values: Any) -> Any:
        """Interpolate a map to the model's grid."""
        return jnp.einsum("ia,abm,jb->ijm", self.to_lon, values, self.to_lat)

    def corrected(self, state: CoupledState, sst: Any, depth: Any) -> CoupledState:
        """Add maps of SST and of thermocline depth to a state.

        The depth enters as Kelvin and Rossby waves, so it brings the currents that balance it.
        """
        waves = jnp.einsum("pa,abm,kb->pmk", self.to_columns, depth, self.to_waves)
        sea = state.ocean
        sea = sea._replace(kelvin=sea.kelvin + waves[..., :1], modes=sea.modes + waves[..., 1:])
        return state._replace(sst=state.sst + self.as_field(sst), ocean=sea)


def misfit(observed: Any, modelled: Any) -> Any:
    """The observed minus the modelled values, and zero where nothing was observed."""
    return jnp.where(jnp.isnan(observed), 0, jnp.nan_to_num(observed) - modelled)


def _cell_means(new: Floats, old: Floats) -> Floats:
    """Weights by overlap, as ``(new cell, old cell)``."""
    outer, inner = edges(new), edges(old)
    shared = (np.minimum(outer[1:, None], inner[1:]) - np.maximum(outer[:-1, None], inner[:-1])).clip(0)
    return shared / shared.sum(axis=1, keepdims=True)


def _wave_gain(lat: Floats, waves: ocean_operators.Waves) -> Floats:
    """The likeliest amplitudes of the waves for a profile of depth, as ``(Kelvin and other modes, lat)``."""
    depths = np.column_stack([waves.kelvin, waves.modes[len(ocean_operators.LAT) :]])
    shapes = _cell_means(lat, ocean_operators.LAT) @ depths
    rossby = np.exp(-np.arange(waves.modes.shape[1] - WALL_MODES) / ROSSBY_DECAY)
    kelvin = KELVIN_VARIANCE / (2 * waves.kelvin @ waves.kelvin)  # the other modes have unit energy
    weighted = shapes * np.concatenate([[kelvin], np.zeros(WALL_MODES), rossby])
    covariance = weighted @ shapes.T
    error = MAP_VARIANCE * covariance.diagonal().max() * np.eye(len(lat))
    return np.linalg.solve(covariance + error, weighted).T
