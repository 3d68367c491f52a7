"""Convolution and pooling of images held as ``(channel, lat, lon, image)``.

With the images last, every operation vectorises across them however few the channels are. A convolution is
one matrix product with shifted copies, since XLA's own is very slow inside a loop on a CPU.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def patches(images: Array, kernel: tuple[int, ...], wraps: bool, is_flipped: bool = False) -> Array:
    """As ``(offset, channel, lat, lon, image)``. Past the edge lie zeros, or the globe's other side."""
    _, height, width, _ = images.shape
    lat, lon = (((k - 1 + is_flipped) // 2, (k - is_flipped) // 2) for k in kernel[:2])
    padded = jnp.pad(images, [(0, 0), (0, 0), lon, (0, 0)], mode="wrap" if wraps else "constant")
    # Without the barrier, the padding is done again for each offset.
    padded = jax.lax.optimization_barrier(jnp.pad(padded, [(0, 0), lat, (0, 0), (0, 0)]))
    return jnp.stack([padded[:, i : i + height, j : j + width] for i, j in np.ndindex(*kernel[:2])])


def applied(weights: Array, shifted: Array) -> Array:
    """``weights`` is ``(lat offset, lon offset, channel, filter)``."""
    matrix = weights.reshape(-1, weights.shape[-1])
    return (matrix.T @ shifted.reshape(len(matrix), -1)).reshape(-1, *shifted.shape[2:])


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def convolved(images: Array, weights: Array, wraps: bool) -> Array:
    return applied(weights, patches(images, weights.shape, wraps))


def _convolution_gradients(wraps: bool, saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    """Both come from one set of the gradient's patches, where autodiff would scatter and add each offset."""
    images, weights = saved
    shifted = patches(gradient, weights.shape, wraps, is_flipped=True)
    flipped = weights[::-1, ::-1].swapaxes(2, 3)
    change = shifted.reshape(flipped[..., 0].size, -1) @ images.reshape(len(images), -1).T
    return applied(flipped, shifted), change.reshape(flipped.shape)[::-1, ::-1].swapaxes(2, 3)


convolved.defvjp(
    lambda images, weights, wraps: (convolved(images, weights, wraps), (images, weights)),
    _convolution_gradients,
)


def _highest(images: Array) -> tuple[Array, Array]:
    """The maximum of each 2 × 2 block, and which of its four cells holds that."""
    channels, height, width, count = images.shape
    blocks = images.reshape(channels, height // 2, 2, width // 2, 2, count)
    cells = [blocks[:, :, i, :, j] for i, j in np.ndindex(2, 2)]
    highest = jnp.maximum(jnp.maximum(*cells[:2]), jnp.maximum(*cells[2:]))
    chosen = jnp.full_like(highest, 3)
    for number in (2, 1, 0):
        chosen = jnp.where(cells[number] == highest, number, chosen)
    return highest, chosen


@jax.custom_vjp
def pooled(images: Array) -> Array:
    return _highest(images)[0]


def _pooling_gradient(chosen: Array, gradient: Array) -> tuple[Array]:
    (channels, height, width, count), cells = gradient.shape, np.arange(4.0).reshape(2, 1, 2, 1)
    is_highest = chosen[:, :, None, :, None] == cells.astype(chosen.dtype)
    spread = jnp.where(is_highest, gradient[:, :, None, :, None], 0)
    return (spread.reshape(channels, 2 * height, 2 * width, count),)


pooled.defvjp(_highest, _pooling_gradient)
