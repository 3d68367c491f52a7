"""One leaky echo-state network, on plain arrays at any time step."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from tradewind.prepare.ridge import solve_ridge
from tradewind.runtime.alignment import aligned_zeros
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats

SINGLE_PRECISION_RIDGE = 1e-4  # for each sample; above it, the ridge swamps the round-off of single precision


class _Connections(NamedTuple):
    """A network's weights as its kernels read them: in dense panels, and as compressed rows."""

    panels: Floats
    sparse: tuple[np.ndarray, np.ndarray, Floats]

    @classmethod
    def of(cls, weights: Floats) -> Self:
        from tradewind.models.index.echo_kernel import LANES

        size, width = weights.shape
        panels = aligned_zeros(-(-size // LANES), width, LANES)
        for panel, first in zip(panels, range(0, size, LANES), strict=True):
            panel[:, : size - first] = weights[first : first + LANES].T
        rows, sources = np.nonzero(weights)
        bounds = np.searchsorted(rows, np.arange(size + 1))
        return cls(panels, (bounds, sources.astype(np.int32), _single(weights[rows, sources])))


@saveable("echo-state")
@dataclass(frozen=True)
class EchoState:
    """``x ← (1 − leak) x + leak tanh(W x + W_in u + b)``, with a linear read-out of the next input.

    The inputs ``u`` are the outside ones, such as the season, and then those that the network
    predicts. ``weights`` and ``readout`` both act on the vector ``[x, u, 1]``, here called a state.
    ``parameters`` is the read-out's effective number of parameters for each output.
    """

    weights: Floats
    leak: float
    readout: Floats
    parameters: float = 0.0

    def __post_init__(self) -> None:
        # The kernels trust these shapes, and a damaged file could hold others.
        if self.readout.shape[1] != self.weights.shape[1] or len(self.readout) > self.inputs:
            raise ValueError(f"The read-out {self.readout.shape} does not fit weights {self.weights.shape}.")

    @property
    def inputs(self) -> int:
        return self.weights.shape[1] - len(self.weights) - 1

    @classmethod
    def draw(
        cls,
        random: np.random.Generator,
        inputs: int,
        *,
        size: int,
        density: float,
        spectral_radius: float,
        input_scale: float | Floats,
        leak: float,
        bias_scale: float = 0.0,
    ) -> Self:
        """An untrained network with uniform weights."""
        recurrent = random.uniform(-1, 1, (size, size)) * (random.random((size, size)) < density)
        recurrent *= spectral_radius / _radius(recurrent.tobytes(), size)
        scales = np.append(np.broadcast_to(input_scale, inputs), bias_scale)
        weights = np.hstack([recurrent, random.uniform(-1, 1, (size, inputs + 1)) * scales])
        return cls(weights.astype(np.float32), leak, np.zeros((inputs, size + inputs + 1), np.float32))

    def drive(self, inputs: Floats) -> Floats:
        """The state after each of the ``(step, input)`` rows. The read-out stands in for NaN."""
        from tradewind.models.index import echo_kernel

        forced = self.inputs - len(self.readout)
        if inputs.shape[1] != self.inputs or np.isnan(inputs[:, :forced]).any():
            raise ValueError(f"The network takes {self.inputs} inputs. The first {forced} must be complete.")
        states = np.empty((len(inputs), self.weights.shape[1]), np.float32)
        echo_kernel.drive(
            self._connections.panels, np.float32(self.leak), _single(inputs), _single(self.readout), states
        )
        return states

    def trained(self, states: Floats, outputs: Floats, ridge: float) -> Self:
        """Fit the read-out by ridge regression on the nodes, with a free intercept."""
        precision: Any = np.float32 if ridge > SINGLE_PRECISION_RIDGE * len(states) else np.float64
        nodes, shares = states[:, : len(self.weights)], np.full(len(states), 1 / len(states), precision)
        centre, level = shares @ nodes, shares @ outputs
        nodes, outputs = nodes - centre, (outputs - level).astype(precision)
        weights, parameters = solve_ridge(nodes.T @ nodes, nodes.T @ outputs, np.full(len(centre), ridge))
        readout = np.zeros((outputs.shape[1], states.shape[1]), np.float32)
        readout[:, : len(centre)], readout[:, -1] = weights.T, level - centre @ weights
        trained = replace(self, readout=readout, parameters=1 + parameters)
        vars(trained)["_connections"] = self._connections  # they are the same, and slow to lay out again
        return trained

    def forecast(self, states: Floats, outside: Floats, noise: Floats | None = None) -> Floats:
        """Feed the outputs back from each of the ``(run, width)`` states, all in one batch.

        ``outside`` is ``(step, input, run)`` for the steps being predicted. The result, and any
        ``noise`` to add at each step, are ``(step, output, run)``.
        """
        from tradewind.models.index import echo_kernel

        forced = self.inputs - len(self.readout)
        if states.shape[1] != self.weights.shape[1] or outside.shape[1:] != (forced, len(states)):
            raise ValueError(f"States {states.shape} and inputs {outside.shape} do not fit the network.")
        paths = np.zeros((len(outside), len(self.readout), len(states)), np.float32)
        if noise is not None:
            paths += noise
        leak, scratch = np.float32(self.leak), aligned_zeros(2, states.shape[1] * echo_kernel.LANES)
        readout, starts = _single(self.readout), _single(states)
        echo_kernel.free_run(
            *self._connections.sparse, readout, leak, starts, _single(outside), paths, scratch
        )
        return paths

    def forecast_from(self, earlier: Floats, inputs: Floats, outside: Floats) -> Floats:
        """As `forecast`, but first feed each run its own ``inputs``, given the one state a step ``earlier``.

        ``inputs`` is ``(run, output)``. ``outside`` is ``(step, input)``, from the step of ``inputs`` on.
        """
        noise = np.zeros((len(outside), len(self.readout), len(inputs)), np.float32)
        noise[0] = (inputs - self.readout @ earlier).T
        states = np.broadcast_to(earlier, (len(inputs), len(earlier)))
        return self.forecast(states, np.repeat(outside[..., None], len(inputs), axis=2), noise)[1:]

    @cached_property
    def _connections(self) -> _Connections:
        return _Connections.of(self.weights)


@lru_cache(maxsize=10)
def _radius(matrix: bytes, size: int) -> float:
    """An ensemble draws the same recurrent weights whatever its inputs, and eigenvalues are slow to find."""
    return float(np.abs(np.linalg.eigvals(np.frombuffer(matrix).reshape(size, size))).max()) or 1.0


def _single(values: Floats) -> Floats:
    return np.require(values, np.float32, ["C", "W"])
