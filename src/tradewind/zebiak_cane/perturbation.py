"""The model from one state, with its SST and thermocline nudged and the noise off."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tradewind.runtime.executor import parallel_map
from tradewind.timeline import Floats
from tradewind.zebiak_cane import grid, model, ocean, ocean_operators
from tradewind.zebiak_cane.ensemble import Ensemble
from tradewind.zebiak_cane.model import State, World
from tradewind.zebiak_cane.ocean_operators import LAT_MEAN, LON_MEAN
from tradewind.zebiak_cane.settings import Settings

BLOCK = 16
MAX_MONTHS = 36
GRADIENT_SUBSTEPS = 4

_WITHIN_FIVE = np.abs(ocean_operators.LAT) <= 5
_BOXES = (
    np.stack([grid.NINO3, 0 * grid.NINO3, 0 * grid.NINO3], axis=-1),
    np.stack([0 * grid.EAST, grid.EAST, grid.WEST], axis=-1),
    np.stack(
        [
            np.outer(side, _WITHIN_FIVE)
            for side in (0 * ocean_operators.LON, ocean_operators.LON > 180, ocean_operators.LON <= 180)
        ],
        axis=-1,
    ),
)
# From coarse cells to the ocean's own points.
_FINE_LON = grid.interpolation(ocean_operators.LON, grid.LON)
_FINE_LAT = grid.interpolation(ocean_operators.LAT, grid.ALL_LAT)[:, grid.ACTIVE[1]]


def increment(sst: Any, coarse_depth: Any, depth: Any, waves: ocean_operators.Waves) -> State:
    """The change of state for anomalies given as ``(lon, lat, member)``, with ``depth`` on the ocean's grid.

    The Kelvin part of ``depth`` moves into the Kelvin wave; left in the rest, the march would erase it.
    That rest is not in balance, so it enters through what the next step remembers of this one.
    """
    phi, swap, forced, to_v, lon_mean, lat_mean = (
        matrix.astype(depth.dtype)
        for matrix in (waves.kelvin, waves.swap, waves.modes * waves.gain, waves.to_v, LON_MEAN, LAT_MEAN)
    )
    depth, zero = depth.swapaxes(1, 2), jnp.zeros_like(sst)
    kelvin = depth @ phi[:, None] / (2 * phi @ phi)
    z = jnp.dstack([-kelvin * phi, depth - kelvin * phi])
    memory = (z[1:] + z[:-1]) / float(2 * waves.dt) - (z[1:] - z[:-1]) @ swap / float(2 * waves.dx)
    terms = jnp.vstack([jnp.zeros_like(z[:1]), memory]) @ forced
    sea = ocean.Ocean(
        kelvin=kelvin,
        modes=ocean.march(terms[::-1], waves.ratio.astype(depth.dtype))[::-1],
        coarse=ocean.Coarse((grid.along_lon(lon_mean, depth) @ lat_mean).swapaxes(1, 2), zero, zero),
        v_memory=-grid.along_lon(lon_mean[:, :-1], memory) @ to_v,
    )
    still = jax.tree.map(lambda _: zero, model.MEMBER_AXES)
    return still._replace(sst=sst, seen=ocean.Coarse(coarse_depth, zero, zero), ocean=sea)


class Starts:
    """One member's model, ready to be perturbed at any of its states."""

    def __init__(self, ensemble: Ensemble, member: int = 0) -> None:
        self.precision, self.typed, self.member = ensemble.precision, ensemble.typed, member
        self.world, self.settings = ensemble.world(member), ensemble.settings_of(member)
        self.waves = ocean_operators.waves(self.settings.equivalent_depth)
        with self.precision():
            sst, coarse_depth, depth = self.typed(_BOXES)
            self.boxes = self.typed(increment(sst, coarse_depth, depth, self.waves))

    def at(self, ensemble: Ensemble) -> "Perturbed":
        return Perturbed(self, model.members_of(ensemble.state, [self.member]), ensemble.step)


class Perturbed:
    """The deterministic model from one state. Its runs are monthly means of Niño3, as ``(run, month)``."""

    target = "nino3"
    variables = ("nino3", "h_east", "h_west")
    units = ("K", "m", "m")
    weights = (2.0, 50.0, 50.0)
    box_shapes = np.stack([_BOXES[0], _BOXES[1]])  # as (SST or depth, lon, lat, box)
    coords = grid.COORDS

    def __init__(self, starts: Starts, state: State, step: int) -> None:
        self.starts, self.state, self.step = starts, state, step

    def run(self, nudges: Floats, months: int) -> Floats:
        """With uniform nudges in the three boxes, given as ``(run, variable)``."""
        width = 1 if len(nudges) == 1 else BLOCK
        padded = np.resize(nudges, (-(-len(nudges) // width), width, 3))

        def run(block: Floats) -> Floats:
            with self.starts.precision():
                return np.asarray(
                    _run_boxes(*self._given(block.T), self.starts.boxes, np.int32(months)), float
                )

        return np.concatenate(parallel_map(run, list(padded)), axis=1)[:months, : len(nudges)].T

    def run_fields(self, fields: Floats, months: int) -> Floats:
        """With nudges in every cell, given as ``(SST or depth, lon, lat, run)``."""
        with self.starts.precision():
            runs = _run_fields(*self._given(fields), self.starts.waves, np.int32(months))
            return np.asarray(runs, float)[:months].T

    def gradient(self, fields: Floats, reference: Floats) -> Floats:
        """Of each run's squared distance from ``reference``. It holds only between the model's switches."""
        with self.starts.precision():
            return np.asarray(
                _gradient(*self._given(fields), self.starts.waves, self.starts.typed(reference)), float
            )

    def _given(self, nudges: Floats) -> tuple[Any, ...]:
        settings = jax.tree.map(lambda value: np.full(nudges.shape[-1], value), self.starts.settings)
        return *self.starts.typed((nudges, self.state, settings)), np.int32(self.step), self.starts.world


def _monthly_nino3(
    state: State,
    change: State,
    settings: Settings,
    step: Any,
    world: World,
    months: Any,
    fixed: int | None = None,
) -> Any:
    def advance(k: Any, carried: tuple[State, Any]) -> tuple[State, Any]:
        state, _ = model.step(carried[0], step + 1 + k, 0, settings, world, fixed)
        share = grid.mean_over(grid.NINO3, state.sst) / grid.STEPS_PER_MONTH
        return state, carried[1].at[k // grid.STEPS_PER_MONTH].add(share)

    state = jax.tree.map(lambda field, nudge: field + nudge, state, change)
    means = jnp.zeros((MAX_MONTHS, state.sst.shape[-1]), state.sst.dtype)
    return jax.lax.fori_loop(0, grid.STEPS_PER_MONTH * months, advance, (state, means))[1]


def _field_increment(fields: Any, waves: ocean_operators.Waves) -> State:
    with jax.default_matmul_precision("highest"):
        lon, lat = _FINE_LON.astype(fields.dtype), _FINE_LAT.astype(fields.dtype)
        fine = jnp.einsum("pi,ijm,qj->pqm", lon, fields[1], lat)
        return increment(fields[0], fields[1], fine, waves)


@model.compiled
def _run_boxes(
    nudges: Any, state: State, settings: Settings, step: Any, world: World, boxes: State, months: Any
) -> Any:
    def combined(basis: Any, axis: int) -> Any:
        per_box = nudges[:, :, None] if axis == 1 else nudges
        return sum(jax.lax.index_in_dim(basis, box, axis) * per_box[box] for box in range(3))

    return _monthly_nino3(
        state, jax.tree.map(combined, boxes, model.MEMBER_AXES), settings, step, world, months
    )


@partial(model.compiled, static_argnames="waves")
def _run_fields(
    fields: Any, state: State, settings: Settings, step: Any, world: World, waves: Any, months: Any
) -> Any:
    return _monthly_nino3(state, _field_increment(fields, waves), settings, step, world, months)


@partial(model.compiled, static_argnames="waves")
@jax.grad
def _gradient(
    fields: Any, state: State, settings: Settings, step: Any, world: World, waves: Any, reference: Any
) -> Any:
    months = len(reference)
    means = _monthly_nino3(
        state, _field_increment(fields, waves), settings, step, world, months, GRADIENT_SUBSTEPS
    )
    return ((means[:months] - reference[:, None]) ** 2).sum()
