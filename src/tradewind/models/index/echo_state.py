"""A leaky echo-state network, on plain arrays at any time step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from tradewind.prepare.ridge import solve_ridge
from tradewind.runtime.alignment import aligned_zeros
from tradewind.runtime.archive import saveable
from tradewind.runtime.turns import long_call
from tradewind.timeline import Floats

SINGLE_PRECISION_RIDGE = 1e-4  # for each sample; above it, the ridge swamps the round-off of single precision


class _Connections(NamedTuple):
    """Networks' weights as the kernels read them: in dense panels, and as compressed rows."""

    panels: Floats
    sparse: tuple[np.ndarray, np.ndarray, Floats]

    @classmethod
    def of(cls, weights: Floats) -> Self:
        from tradewind.models.index.echo_kernel import LANES

        count, size, width = weights.shape
        panels = aligned_zeros(count, -(-size // LANES), width, LANES)
        for panel, first in enumerate(range(0, size, LANES)):
            panels[:, panel, :, : size - first] = weights[:, first : first + LANES].mT
        matrix = weights.reshape(-1, width)
        rows, sources = np.nonzero(matrix)
        bounds = np.searchsorted(rows, np.arange(len(matrix) + 1))
        return cls(panels, (bounds, sources.astype(np.int32), _single(matrix[rows, sources])))


@saveable("echo-state")
@dataclass(frozen=True)
class EchoState:
    """``x ← (1 − leak) x + leak tanh(W x + W_in u + b)``, with a linear read-out of the next input.

    The inputs ``u`` are the outside ones, such as the season, and then those that the network
    predicts. ``weights`` and ``readout`` both act on the vector ``[x, u, 1]``, here called a state.
    ``parameters`` is the read-out's effective number of parameters for each output.

    Networks of one size may be `stacked`, to run in one call. Every array then has them on a first axis.
    """

    weights: Floats
    leak: float
    readout: Floats
    parameters: Floats | float = 0.0

    def __post_init__(self) -> None:
        # The kernels trust these shapes, and a damaged file could hold others.
        *stack, outputs, width = self.readout.shape
        if self.weights.shape != (*stack, self.size, width) or outputs > self.inputs:
            raise ValueError(f"The read-out {self.readout.shape} does not fit weights {self.weights.shape}.")

    @property
    def size(self) -> int:
        return self.weights.shape[-2]

    @property
    def inputs(self) -> int:
        return self.weights.shape[-1] - self.size - 1

    @classmethod
    def stacked(cls, networks: Sequence[Self]) -> Self:
        weights, readout, parameters = zip(
            *((n.weights, n.readout, n.parameters) for n in networks), strict=True
        )
        return cls(np.array(weights), networks[0].leak, np.array(readout), np.array(parameters))

    def unstacked(self) -> list[Self]:
        each = zip(self.weights, self.readout, np.ravel(self.parameters).tolist(), strict=True)
        return [type(self)(weights, self.leak, readout, parameters) for weights, readout, parameters in each]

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

    def drive(self, inputs: Floats, steps: np.ndarray | None = None) -> Floats:
        """The state after each of the ``(step, input)`` rows, or after some rising ``steps`` alone.

        The read-out stands in for NaN.
        """
        from tradewind.models.index import echo_kernel

        *stack, outputs, width = self.readout.shape
        forced = self.inputs - outputs
        if inputs.shape[1] != self.inputs or np.isnan(inputs[:, :forced]).any():
            raise ValueError(f"The network takes {self.inputs} inputs. The first {forced} must be complete.")
        is_kept = np.full(len(inputs), steps is None)
        is_kept[[] if steps is None else steps] = True
        states, leak = np.empty((*stack, is_kept.sum(), width), np.float32), np.float32(self.leak)
        panels, readouts = self._connections.panels, _stack(self.readout)
        with long_call():
            echo_kernel.drive(panels, leak, _single(inputs), is_kept, readouts, _stack(states))
        return states

    def trained(self, states: Floats, outputs: Floats, ridge: float) -> Self:
        """Fit the read-out by ridge regression on the nodes, with a free intercept."""
        *stack, samples, width = states.shape
        precision: Any = np.float32 if ridge > SINGLE_PRECISION_RIDGE * samples else np.float64
        nodes, shares = states[..., : self.size], np.full(samples, 1 / samples, precision)
        level, penalties = shares @ outputs, np.full(self.size, ridge)
        with long_call():
            centre = shares @ nodes
            nodes = nodes - centre[..., None, :]
            gram, moments = nodes.mT @ nodes, nodes.mT @ (outputs - level).astype(precision)
        readout, parameters = np.zeros((*stack, outputs.shape[1], width), np.float32), np.ones(stack)
        for k in np.ndindex(*stack):
            weights, effective = solve_ridge(gram[k], moments[k], penalties)
            readout[k][:, : self.size], readout[k][:, -1] = weights.T, level - centre[k] @ weights
            parameters[k] += effective
        trained = replace(self, readout=readout, parameters=parameters[()])
        vars(trained)["_connections"] = self._connections  # they are the same, and slow to lay out again
        return trained

    def forecast(self, states: Floats, outside: Floats, noise: Floats | None = None) -> Floats:
        """Feed the outputs back from each of the ``(run, width)`` states, all in one batch.

        ``outside`` is ``(step, input, run)`` for the steps being predicted. The result, and any
        ``noise`` to add at each step, are ``(step, output, run)``.
        """
        from tradewind.models.index import echo_kernel

        (*stack, outputs, width), runs = self.readout.shape, outside.shape[2]
        if states.shape != (*stack, runs, width) or outside.shape[1] != self.inputs - outputs:
            raise ValueError(f"States {states.shape} and inputs {outside.shape} do not fit the network.")
        paths = np.zeros((*stack, len(outside), outputs, runs), np.float32)
        if noise is not None:
            paths[:] = noise
        with long_call():
            echo_kernel.free_run(
                *self._connections.sparse,
                _stack(self.readout),
                np.float32(self.leak),
                _stack(states),
                _single(outside),
                paths if stack else paths[None],
                aligned_zeros(2, width * echo_kernel.LANES),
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
        return _Connections.of(_stack(self.weights))


@lru_cache(maxsize=10)
def _radius(matrix: bytes, size: int) -> float:
    """An ensemble draws the same recurrent weights whatever its inputs, and eigenvalues are slow to find."""
    return float(np.abs(np.linalg.eigvals(np.frombuffer(matrix).reshape(size, size))).max()) or 1.0


def _stack(matrices: Floats) -> Floats:
    """With an axis of networks, even for one."""
    return _single(matrices if matrices.ndim == 3 else matrices[None])


def _single(values: Floats) -> Floats:
    return np.require(values, np.float32, ["C", "W"])
