"""The model from one state, with its SST and thermocline perturbed and the noise off."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tradewind.runtime.executor import parallel_map
from tradewind.timeline import Floats
from tradewind.zebiak_cane import grid, model, ocean, ocean_operators
from tradewind.zebiak_cane.compilation import compiled, with_row
from tradewind.zebiak_cane.ensemble import Ensemble
from tradewind.zebiak_cane.model import Coefficients, CoupledState
from tradewind.zebiak_cane.ocean_operators import LAT_MEAN, LON_MEAN
from tradewind.zebiak_cane.settings import Settings

RUNS_AT_ONCE = 16
MAX_MONTHS = 36
GRADIENT_SUBSTEPS = 4

_IS_EAST, _IS_EQUATORIAL = ocean_operators.LON > 180, np.abs(ocean_operators.LAT) <= 5
# What each of the three boxes perturbs, as (lon, lat, box): SST, and depth on the coarse and the fine grid.
_BOXES = (
    np.stack([grid.NINO3, 0 * grid.NINO3, 0 * grid.NINO3], axis=-1),
    np.stack([0 * grid.EAST, grid.EAST, grid.WEST], axis=-1),
    np.stack([np.outer(side, _IS_EQUATORIAL) for side in (0.0 * _IS_EAST, _IS_EAST, ~_IS_EAST)], axis=-1),
)
# From coarse cells to the ocean's own points.
_FINE_LON = grid.interpolation(ocean_operators.LON, grid.LON)
_FINE_LAT = grid.interpolation(ocean_operators.LAT, grid.ALL_LAT)[:, grid.ACTIVE[1]]


def increment(sst: Any, coarse_depth: Any, depth: Any, waves: ocean_operators.Waves) -> CoupledState:
    """The change of state for anomalies given as ``(lon, lat, member)``, with ``depth`` on the ocean's grid.

    The part of ``depth`` that projects on the Kelvin wave is moved into that wave, since the next step would
    otherwise erase it. The remainder is not in geostrophic balance, so it enters as a forcing of the modes.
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
        coarse=ocean.CoarseOcean((grid.along_lon(lon_mean, depth) @ lat_mean).swapaxes(1, 2), zero, zero),
        v_memory=-grid.along_lon(lon_mean[:, :-1], memory) @ to_v,
    )
    unchanged = jax.tree.map(lambda _: zero, model.MEMBER_AXES)
    return unchanged._replace(sst=sst, lagged_ocean=ocean.CoarseOcean(coarse_depth, zero, zero), ocean=sea)


_compiled_increment = compiled(increment, static_argnames="waves")


def box_increments(waves: ocean_operators.Waves, dtype: Any) -> CoupledState:
    """The change of state for one kelvin or metre in each of the three boxes, as three members."""
    sst, coarse_depth, depth = (np.asarray(box, dtype) for box in _BOXES)
    return _compiled_increment(sst, coarse_depth, depth, waves)


class Starts:
    """One member's fixed arrays, from which `at` makes a perturbable model at any of its states."""

    def __init__(self, ensemble: Ensemble, member: int = 0) -> None:
        self.precision, self.cast, self.member = ensemble.precision, ensemble.cast, member
        self.coefficients, self.settings = ensemble.coefficients(member), ensemble.settings_of(member)
        self.waves = ocean_operators.waves(self.settings.equivalent_depth)
        with self.precision():
            self.boxes = self.cast(box_increments(self.waves, ensemble.dtype))

    def at(self, ensemble: Ensemble) -> "PerturbableState":
        """The member in the ensemble's present state."""
        return PerturbableState(self, model.members_of(ensemble.state, [self.member]), ensemble.step)


class PerturbableState:
    """The model at one start, as an `explain.protocols.FieldPerturbable` whose target is Niño3."""

    target = "nino3"
    variables = ("nino3", "h_east", "h_west")
    units = ("K", "m", "m")
    weights = (2.0, 50.0, 50.0)
    box_shapes = np.stack([_BOXES[0], _BOXES[1]])  # as (SST or depth, lon, lat, box)
    coords = grid.COORDS

    def __init__(self, starts: Starts, state: CoupledState, step: int) -> None:
        self.starts, self.state, self.step = starts, state, step

    def run(self, perturbations: Floats, months: int) -> Floats:
        """Monthly Niño3 as ``(run, month)``, for uniform perturbations of the boxes as ``(run, box)``."""
        width = 1 if len(perturbations) == 1 else RUNS_AT_ONCE
        padded = np.resize(perturbations, (-(-len(perturbations) // width), width, 3))

        def run(block: Floats) -> Floats:
            with self.starts.precision():
                runs = _run_boxes(*self._arguments(block.T), self.starts.boxes, np.int32(months))
                return np.asarray(runs, float)

        return np.concatenate(parallel_map(run, list(padded)), axis=1)[:months, : len(perturbations)].T

    def run_fields(self, fields: Floats, months: int) -> Floats:
        """As `run`, for perturbations of every cell as ``(SST or depth, lon, lat, run)``."""
        with self.starts.precision():
            return np.array(self._months(*self._arguments(fields), months)[1], float).T

    def gradient(self, fields: Floats, reference: Floats) -> Floats:
        """Of each run's squared distance from ``reference``. It holds only between the model's switches.

        The adjoint goes back a month at a time, so that all leads share one compilation and little is stored.
        """
        with self.starts.precision():
            fields, start = jax.device_put(self._arguments(fields))
            states, means = self._months(fields, start, len(reference))
            forcing = self.starts.cast(2 * (np.array(means) - reference[:, None]))
            adjoint = jax.tree.map(np.zeros_like, states[0])
            for month in reversed(range(len(reference))):
                adjoint = _month_back(start, states[month], np.int32(month), (adjoint, forcing[month]))
            return np.asarray(_perturbed_back(fields, start.state, self.starts.waves, adjoint), float)

    def _months(self, fields: Any, start: "_Start", months: int) -> tuple[list[CoupledState], list[Any]]:
        """The state at the start of each month, and the month's mean Niño3."""
        start, states, means = jax.device_put(start), [], []
        state = _compiled_perturbed(fields, start.state, self.starts.waves)
        for month in range(months):
            states.append(state)
            state, mean = _compiled_month(start, state, np.int32(month))
            means.append(mean)
        return states, means

    def _arguments(self, perturbations: Floats) -> tuple[Any, "_Start"]:
        settings = jax.tree.map(lambda value: np.full(perturbations.shape[-1], value), self.starts.settings)
        perturbations, state, settings = self.starts.cast((perturbations, self.state, settings))
        return perturbations, _Start(state, settings, np.int32(self.step), self.starts.coefficients)


class _Start(NamedTuple):
    state: CoupledState
    settings: Settings
    step: Any
    coefficients: Coefficients


def _month(
    start: _Start, state: CoupledState, month: Any, substeps: int | None = None
) -> tuple[CoupledState, Any]:
    """The state at the end of that month after the start, and the month's mean Niño3."""

    def advance(state: CoupledState, number: Any) -> tuple[CoupledState, Any]:
        state, _ = model.step(state, number, 0, start.settings, start.coefficients, substeps)
        return state, grid.mean_over(grid.NINO3, state.sst)

    numbers = start.step + 1 + grid.STEPS_PER_MONTH * month + jnp.arange(grid.STEPS_PER_MONTH)
    state, nino3 = jax.lax.scan(advance, state, numbers)
    return state, nino3.mean(axis=0)


def _perturbed(fields: Any, state: CoupledState, waves: ocean_operators.Waves) -> CoupledState:
    with jax.default_matmul_precision("highest"):
        lon, lat = _FINE_LON.astype(fields.dtype), _FINE_LAT.astype(fields.dtype)
        fine = jnp.einsum("pi,ijm,qj->pqm", lon, fields[1], lat)
        return jax.tree.map(jnp.add, state, increment(fields[0], fields[1], fine, waves))


_compiled_month, _compiled_perturbed = compiled(_month), compiled(_perturbed, static_argnames="waves")


@compiled
def _month_back(start: _Start, state: CoupledState, month: Any, adjoint: Any) -> CoupledState:
    return jax.vjp(lambda state: _month(start, state, month, GRADIENT_SUBSTEPS), state)[1](adjoint)[0]


@partial(compiled, static_argnames="waves")
def _perturbed_back(fields: Any, state: CoupledState, waves: Any, adjoint: CoupledState) -> Any:
    return jax.vjp(lambda fields: _perturbed(fields, state, waves), fields)[1](adjoint)[0]


@compiled
def _run_boxes(perturbations: Any, start: _Start, boxes: CoupledState, months: Any) -> Any:
    def combined(basis: Any, axis: int) -> Any:
        per_box = perturbations[:, :, None] if axis == 1 else perturbations
        return sum(jax.lax.index_in_dim(basis, box, axis) * per_box[box] for box in range(3))

    def advance(month: Any, carried: tuple[CoupledState, Any]) -> tuple[CoupledState, Any]:
        state, mean = _month(start, carried[0], month)
        return state, with_row(carried[1], mean, month)

    state = jax.tree.map(jnp.add, start.state, jax.tree.map(combined, boxes, model.MEMBER_AXES))
    means = jnp.zeros((MAX_MONTHS, perturbations.shape[1]), perturbations.dtype)
    return jax.lax.fori_loop(0, months, advance, (state, means))[1]
