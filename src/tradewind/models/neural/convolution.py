"""Convolutions of maps, with or without max pooling over 2 × 2 blocks.

A GPU runs XLA's own convolution and pooling. On a CPU those are slow, so there each block of outputs comes
from matrix products with the window of inputs that it needs. Weights are ``(lat offset, lon offset, channel,
filter)``. Past a map's edge lie zeros, or the other side of the globe if it ``wraps``.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def convolved(images: Array, weights: Array, wraps: bool, pools: bool) -> Array:
    """Convolve images of ``(channel, image, lat, lon)``. The result has filters in place of channels.

    Pooling needs an even number of rows and of columns.
    """
    padded = _padded(images, weights.shape, wraps)
    on_cpu, elsewhere = partial(_by_winograd, pools=pools), partial(_by_xla, pools=pools)
    return jax.lax.platform_dependent(padded, weights, cpu=on_cpu, default=elsewhere)


def gated_and_pooled(images: Array, gates: Array, weights: Array, wraps: bool) -> Array:
    """As `convolved` with pooling, for a first layer, whose images are first multiplied by gates.

    ``images`` is ``(group, channel, image, lat, lon)``, and ``gates`` is ``(group, channel)``. In the result,
    the images of one group follow those of another.
    """
    padded = _padded(images, weights.shape, wraps)
    return jax.lax.platform_dependent(padded, gates, weights, cpu=_by_gated_weights, default=_gated_by_xla)


def _padded(images: Array, kernel: tuple[int, ...], wraps: bool) -> Array:
    lat, lon = (((size - 1) // 2, size // 2) for size in kernel[:2])
    others = [(0, 0)] * (images.ndim - 2)
    images = jnp.pad(images, [*others, (0, 0), lon], mode="wrap" if wraps else "constant")
    return jnp.pad(images, [*others, lat, (0, 0)])


def _by_xla(padded: Array, weights: Array, pools: bool) -> Array:
    layouts, block = ("CNHW", "HWIO", "CNHW"), (1, 1, 2, 2)
    outputs = jax.lax.conv_general_dilated(padded, weights, (1, 1), "VALID", dimension_numbers=layouts)
    return jax.lax.reduce_window(outputs, -np.inf, jax.lax.max, block, block, "VALID") if pools else outputs


def _gated_by_xla(padded: Array, gates: Array, weights: Array) -> Array:
    gated = (padded * gates[..., None, None, None]).swapaxes(0, 1)
    return _by_xla(jax.lax.collapse(gated, 1, 3), weights, pools=True)


def _by_gated_weights(padded: Array, gates: Array, weights: Array) -> Array:
    """One product gives a block's four outputs, which suits few channels.

    Gating the weights in place of the images spares the costly gradient with respect to the images.
    """
    rows = jnp.stack(_windows(padded, weights.shape[0], axis=3), axis=1)
    windows = jnp.stack(_windows(rows, weights.shape[1], axis=5), axis=2)
    (groups, channels), filters = gates.shape, weights.shape[3]
    shifted = [jnp.pad(weights, [(i, 1 - i), (j, 1 - j), (0, 0), (0, 0)]) for i, j in np.ndindex(2, 2)]
    matrix = jnp.concatenate(shifted, axis=3).reshape(-1, 4 * filters).T
    gated = matrix * jnp.tile(gates, matrix.shape[1] // channels)[:, None]
    blocks = gated @ windows.reshape(groups, matrix.shape[1], -1)
    highest = _highest(blocks.reshape(groups, 4, filters, -1), 1)
    return highest.swapaxes(0, 1).reshape(filters, -1, *windows.shape[-2:])


def _by_winograd(padded: Array, weights: Array, pools: bool) -> Array:
    """Winograd's method, in which a 3 × 3 kernel takes 16 products for a block in place of 36."""
    *kernel, channels, filters = weights.shape
    to_inputs, to_weights, to_outputs = zip(*map(_winograd_matrices, kernel), strict=True)
    rows = _combined(to_inputs[0], _windows(padded, kernel[0], axis=2))
    inputs = _combined(to_inputs[1], _windows(rows, kernel[1], axis=4))
    *_, count, height, width = inputs.shape
    terms = len(inputs) * len(rows)
    factors = np.kron(*to_weights[::-1]) @ weights.transpose(1, 0, 3, 2).reshape(-1, filters * channels)
    products = factors.reshape(terms, filters, channels) @ inputs.reshape(terms, channels, -1)
    blocks = np.kron(*to_outputs[::-1]) @ products.reshape(terms, -1)
    if pools:
        return _highest(blocks, 0).reshape(filters, count, height, width)
    blocks = blocks.reshape(2, 2, filters, count, height, width).transpose(2, 3, 4, 1, 5, 0)
    outputs = blocks.reshape(filters, count, 2 * height, 2 * width)
    return outputs[..., : padded.shape[2] - kernel[0] + 1, : padded.shape[3] - kernel[1] + 1]


def _winograd_matrices(size: int) -> tuple[np.ndarray, ...]:
    """The transforms of inputs, weights and products that give two outputs of a kernel of that size.

    A convolution multiplies polynomials, which is one product at each of ``size + 1`` points. Points spread
    evenly round a half circle keep the rounding errors small.
    """
    angles = np.pi * np.arange(size + 1)[:, None] / (size + 1)

    def powers(count: int) -> np.ndarray:
        return np.cos(angles) ** np.arange(count)[::-1] * np.sin(angles) ** np.arange(count)

    matrices = np.linalg.inv(powers(size + 1)).T, powers(size), powers(2).T
    return tuple(matrix.round(12).astype(np.float32) for matrix in matrices)


def _windows(values: Array, size: int, axis: int) -> list[Array]:
    """The ``size + 1`` inputs that each pair of outputs needs along one axis, as one array for each."""
    pairs = (values.shape[axis] - size + 2) // 2
    length = pairs + size // 2
    padding = [(0, 2 * length - values.shape[axis] if k == axis else 0) for k in range(values.ndim)]
    # Unlike a strided slice, this has a gradient that XLA computes quickly.
    paired = jnp.pad(values, padding).reshape(*values.shape[:axis], length, 2, *values.shape[axis + 1 :])
    halves = jnp.unstack(paired, axis=axis + 1)
    return [jax.lax.slice_in_dim(halves[k % 2], k // 2, k // 2 + pairs, axis=axis) for k in range(size + 1)]


def _combined(matrix: np.ndarray, arrays: list[Array]) -> Array:
    """The product of a small, sparse matrix with the stacked arrays."""
    return jnp.stack([sum(row[k] * arrays[k] for k in np.flatnonzero(row)) for row in matrix])


def _highest_and_chosen(blocks: Array, axis: int) -> tuple[Array, Array]:
    """The maximum of the four cells along that axis, and which of them holds it."""
    cells = jnp.unstack(blocks, axis=axis)
    highest = jnp.maximum(jnp.maximum(*cells[:2]), jnp.maximum(*cells[2:]))
    chosen = jnp.full_like(highest, 3)
    for number in (2, 1, 0):
        chosen = jnp.where(cells[number] == highest, number, chosen)
    return highest, chosen


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _highest(blocks: Array, axis: int) -> Array:
    """As ``blocks.max(axis)``, whose own gradient takes several passes to share out ties."""
    return _highest_and_chosen(blocks, axis)[0]


def _highest_gradient(axis: int, chosen: Array, gradient: Array) -> tuple[Array]:
    cells = np.arange(4, dtype=chosen.dtype).reshape(-1, *[1] * (chosen.ndim - axis))
    return (jnp.where(jnp.expand_dims(chosen, axis) == cells, jnp.expand_dims(gradient, axis), 0),)


_highest.defvjp(_highest_and_chosen, _highest_gradient)
