"""The compiled loops of an echo-state network.

Nearly all the time goes into one operation: a weighted sum of scattered rows, each 64 numbers wide.
`_gather` spells that out as one LLVM vector, so that the sum stays in registers on any processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64
_compiled = njit(cache=True, nogil=True, fastmath={"contract", "reassoc"}, error_model="numpy")


@intrinsic
def _gather(_: Any, out: Any, at: Any, table: Any, rows: Any, weights: Any, start: Any, stop: Any) -> Any:
    """``out[at] = sum(weights[k] * table[rows[k]] for k in range(start, stop))``, in float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        out, table, rows, weights = (
            context.make_array(signature.args[k])(context, builder, args[k]).data for k in (0, 2, 3, 4)
        )

        def row(array: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(array, vector.as_pointer()), [index])

        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, args[6], start=args[5]) as loop:
            weight = builder.load(builder.gep(weights, [loop.index]))
            spread = builder.insert_element(ir.Constant(vector, None), weight, ir.IntType(32)(0))
            from_first_lane = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
            spread = builder.shuffle_vector(spread, spread, from_first_lane)
            values = builder.load(row(table, builder.load(builder.gep(rows, [loop.index]))), align=4)
            product = builder.fmul(spread, values, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        builder.store(builder.load(total), row(out, args[1]), align=4)

    return types.void(out, types.intp, table, rows, weights, types.intp, types.intp), emit


@_compiled
def _relax(state: np.ndarray, drive: np.ndarray, leak: np.float32) -> None:
    """``state += leak * (tanh(drive) - state)``.

    The library's tanh does not vectorise. This is Lambert's continued fraction for it, cut after the
    term 21, which in single precision is within 2e-6.
    """
    f = np.float32
    for k in range(len(drive)):
        x = min(max(drive[k], f(-8)), f(8))
        s = x * x
        above = ((((s + f(2145)) * s + f(675675)) * s + f(64324260)) * s + f(1964187225)) * s + f(13749310575)
        below = ((((f(66) * s + f(45045)) * s + f(7567560)) * s + f(413513100)) * s + f(6547290750)) * s
        state[k] += leak * (x * above / (below + f(13749310575)) - state[k])


@_compiled
def drive(
    panels: np.ndarray,
    leak: np.float32,
    inputs: np.ndarray,
    is_kept: np.ndarray,
    readouts: np.ndarray,
    states: np.ndarray,
) -> None:
    """Run each network through ``inputs`` from rest, writing ``[state, input, 1]`` after each kept step.

    A missing input is replaced by the read-out's estimate of it. One sequence cannot fill the lanes,
    so here they are 64 nodes of the dense weights: ``panels`` is ``(network, panel, source, node)``.
    """
    width = states.shape[2]
    size, outside = width - inputs.shape[1] - 1, inputs.shape[1] - readouts.shape[1]
    every, now = np.empty(width, np.int32), np.empty(width, np.float32)
    total = np.empty(panels.shape[1] * LANES + width, np.float32)
    for network in range(len(states)):
        row = 0
        for j in range(width):
            every[j], now[j] = j, j == width - 1
        for step in range(len(inputs)):
            for k in range(inputs.shape[1]):
                value = inputs[step, k]
                if np.isnan(value):
                    value = np.float32(0)
                    for j in range(width if step else 0):
                        value += readouts[network, k - outside, j] * now[j]
                total[k] = value
            for k in range(inputs.shape[1]):
                now[size + k] = total[k]
            for k in range(panels.shape[1]):
                panel = k if step % 2 else panels.shape[1] - 1 - k  # the last one read is still in the cache
                _gather(total, panel, panels[network, panel], every, now, 0, width)
            _relax(now, total[:size], leak)
            if is_kept[step]:
                known, row = states[network, row], row + 1
                for j in range(width):
                    known[j] = now[j]


@_compiled
def free_run(
    bounds: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    readouts: np.ndarray,
    leak: np.float32,
    starts: np.ndarray,
    outside: np.ndarray,
    paths: np.ndarray,
    work: np.ndarray,
) -> None:
    """Close each network's loop, for 64 runs at a time.

    The sparse matrix has a row for each node of each network. ``starts`` is ``(network, run, width)``,
    ``outside`` is ``(step, input, run)``, and ``paths`` ``(network, step, output, run)`` comes in holding the
    noise. ``work`` is scratch space of ``(2, width * LANES)``.
    """
    (networks, steps, outputs, runs), width, forced = paths.shape, starts.shape[2], outside.shape[1]
    size = width - forced - outputs - 1
    now, total, every = work[0], work[1], np.empty(width, np.int32)
    for j in range(width):
        every[j] = j
    for network in range(networks):
        path, rows = paths[network], bounds[network * size :]
        for first in range(0, runs, LANES):
            count = min(LANES, runs - first)
            for lane in range(count):
                for j in range(width):
                    now[j * LANES + lane] = starts[network, first + lane, j]
            for step in range(steps):
                for k in range(outputs):
                    _gather(total, k, now, every, readouts[network, k], 0, width)
                for k in range(outputs):
                    for lane in range(count):
                        path[step, k, first + lane] += total[k * LANES + lane]
                        now[(size + forced + k) * LANES + lane] = path[step, k, first + lane]
                if step == steps - 1:
                    break
                for k in range(forced):
                    for lane in range(count):
                        now[(size + k) * LANES + lane] = outside[step, k, first + lane]
                for node in range(size):
                    _gather(total, node, now, sources, weights, rows[node], rows[node + 1])
                _relax(now, total[: size * LANES], leak)
