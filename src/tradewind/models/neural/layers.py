"""The dense encoder–decoder of Galván Fraile et al., with all of its options."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tradewind.runtime.archive import saveable

_IN_JAX = ("elu", "relu", "selu", "gelu", "swish", "sigmoid", "softplus", "tanh")
ACTIVATIONS: dict[str, Callable] = {"linear": lambda x: x} | {name: getattr(jax.nn, name) for name in _IN_JAX}
FILTERS, CONVOLUTION_PENALTY = 32, 0.05


@saveable("layer")
class Layer(eqx.Module):
    """Weights, perhaps batch normalisation, and an activation. ``bypass`` is a linear path around it."""

    weights: Array
    bias: Array
    gain: Array | None
    moments: Array | None
    bypass: Array | None
    activation: str

    def __call__(self, x: Array, is_training: bool, share: Array | None) -> tuple[Array, Self]:
        """With each row's ``share``, the moments are taken anew, and the layer returned holds them."""
        values, layer = x @ self.weights, self
        if self.gain is not None and self.moments is not None:
            moments = self.moments
            if is_training or share is not None:
                rows = values.reshape(len(values), -1, values.shape[-1])
                mean = jnp.average(rows.mean(axis=1), axis=0, weights=share)
                variance = jnp.average(((rows - mean) ** 2).mean(axis=1), axis=0, weights=share)
                moments = jnp.stack([mean, variance])
                layer = dataclasses.replace(self, moments=moments)
            values = self.gain * (values - moments[0]) * jax.lax.rsqrt(moments[1] + 1e-3)
        values = ACTIVATIONS[self.activation](values + self.bias)
        return values if self.bypass is None else values + x @ self.bypass, layer


@saveable("perceptron")
class Perceptron(eqx.Module):
    """Convolution blocks if any, dropout, dense layers, and a linear output.

    ``places`` is the input that each pixel shows, or −1 for land. ``shortcut`` is a linear path from the
    input to the last hidden layer. The penalties act on the first dense layer.
    """

    convolutions: tuple[Layer, ...]
    dense: tuple[Layer, ...]
    places: Array | None = None
    shortcut: Array | None = None
    dropout: float = 0.0
    l1: float = 0.0
    l2: float = 0.0

    def __call__(self, x: Array, key: Array | None) -> Array:
        return self._run(x, key, None)[0]

    def calibrated(self, x: Array, weights: Array) -> Self:
        return self._run(x, None, weights.astype(x.dtype))[1]

    def penalty(self) -> Any:
        first = self.dense[0].weights
        total = CONVOLUTION_PENALTY * sum((layer.weights**2).sum() for layer in self.convolutions)
        return total + (self.l1 and self.l1 * abs(first).sum()) + (self.l2 and self.l2 * (first**2).sum())

    def _run(self, x: Array, key: Array | None, share: Array | None) -> tuple[Array, Self]:
        convolutions, dense = list(self.convolutions), list(self.dense)
        if self.places is not None:
            x = jnp.where(self.places >= 0, x[:, self.places], 0)[..., None]
            for k, layer in enumerate(self.convolutions):
                x, convolutions[k] = layer(_neighbourhoods(x), key is not None, share)
                x = _pooled(x)
            x = x.reshape(len(x), -1)
        if self.dropout and key is not None:
            x = x * jax.random.bernoulli(key, 1 - self.dropout, x.shape) / (1 - self.dropout)
        values = x
        for k, layer in enumerate(self.dense):
            if layer is self.dense[-1] and self.shortcut is not None:
                values = values + x @ self.shortcut
            values, dense[k] = layer(values, key is not None, share)
        return values, dataclasses.replace(self, convolutions=tuple(convolutions), dense=tuple(dense))


def _neighbourhoods(image: Array) -> Array:
    """Each pixel's 3 × 3 block as channels. On a CPU, XLA's own convolution is very slow inside a loop."""
    padded, (_, height, width, _) = jnp.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)]), image.shape
    return jnp.concatenate([padded[:, i : i + height, j : j + width] for i, j in np.ndindex(3, 3)], axis=-1)


def _pooled(image: Array) -> Array:
    image = jnp.pad(image, [(0, 0), (0, image.shape[1] % 2), (0, image.shape[2] % 2), (0, 0)])
    count, height, width, channels = image.shape
    return image.reshape(count, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))


def perceptron(
    sizes: Sequence[int],
    activations: Sequence[str],
    random: np.random.Generator,
    *,
    places: np.ndarray | None = None,
    convolutions: int = 0,
    batch_norm: bool = False,
    he_normal: bool = True,
    input_skip: bool = False,
    layer_skips: bool = False,
    **options: float,
) -> Perceptron:
    """A new network with these ``sizes``, from input to output. It starts by forecasting zero."""

    def drawn(rows: int, columns: int) -> Any:
        if he_normal:
            return random.standard_normal((rows, columns), np.float32) * np.float32(np.sqrt(2 / rows))
        return (random.uniform(-1, 1, (rows, columns)) * np.sqrt(6 / (rows + columns))).astype(np.float32)

    def zeros(*shape: int) -> Any:
        return np.zeros(shape, np.float32)

    def layer(rows: int, columns: int, activation: str, is_normed: bool, has_skip: bool) -> Layer:
        gain, moments = (zeros(columns) + 1, zeros(2, columns)) if is_normed else (None, None)
        bypass = zeros(rows, columns) if has_skip else None
        return Layer(drawn(rows, columns), zeros(columns), gain, moments, bypass, activation)

    blocks = [layer(9 * (FILTERS if k else 1), FILTERS, "relu", True, False) for k in range(convolutions)]
    widths = list(sizes[:-1])
    if convolutions and places is not None:
        widths[0] = FILTERS * int(np.prod(-(-np.array(places.shape) // 2**convolutions)))
    shapes = zip(widths[:-1], widths[1:], activations, strict=True)
    hidden = [layer(*shape, batch_norm, layer_skips) for shape in shapes]
    last = Layer(zeros(widths[-1], sizes[-1]), zeros(sizes[-1]), None, None, None, "linear")
    pixels: Any = places if convolutions else None
    shortcut = zeros(widths[0], widths[-1]) if input_skip else None
    return Perceptron(tuple(blocks), (*hidden, last), pixels, shortcut, **options)
