"""Cheap random numbers for the steps of training."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def uniform(key: Array, shape: tuple[int, ...], stream: int = 0) -> Array:
    """Uniform numbers from a hash of a counter. JAX's generator would take longer than the whole step."""
    counter = jnp.arange(math.prod(shape), dtype=jnp.uint32)
    bits = counter + np.uint32(stream << 28) + jax.random.key_data(key)[0]
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits = (bits ^ (bits >> shift)) * np.uint32(factor)
    return (bits >> 8).astype(jnp.int32).astype(jnp.float32).reshape(shape) / 2**24


def dropped_out(values: Array, rate: float, key: Array, stream: int = 0) -> Array:
    """Set that share of the values to zero, and scale the rest to keep their mean."""
    return values * ((uniform(key, values.shape, stream) >= rate) / (1 - rate))
