"""Trains any network: Adam, with early stopping that keeps the best weights.

A network is an Equinox module, called as ``network(x, key)`` on a batch; the key is None except in
training. It may also have ``penalty()``, which is added to the loss, and ``calibrated(x, weights)``, which
returns a copy with statistics of the training set, as batch normalisation needs.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

UNUSED, TRAINING, VALIDATION = 0, 1, 2
PATH_POINTS = 96
LOSSES: dict[str, Callable[[Array, Array], Array]] = {
    "mse": optax.squared_error,
    "mae": lambda made, seen: jnp.abs(made - seen),
    "huber": optax.huber_loss,
    "log_cosh": optax.log_cosh,
}


class Schedule(NamedTuple):
    """With no ``batch``, each step takes every training row."""

    learning_rate: float
    epochs: int
    patience: int
    batch: int | None = None
    weight_decay: float = 0.0
    loss: str = "mse"


@eqx.filter_jit
def train(network: Any, x: Any, y: Any, roles: Any, schedule: Schedule, key: Array) -> tuple[Any, Any]:
    """The network at its best epoch, and the number of epochs run.

    ``roles`` says what each row is for. Pad folds to one size with unused rows, and this compiles once.
    """
    start, fixed = eqx.partition(network, eqx.is_inexact_array)
    optimiser = optax.adamw(schedule.learning_rate, weight_decay=schedule.weight_decay)
    is_training = roles == TRAINING

    def error(network: Any, rows: Any, weights: Array, key: Array | None) -> Array:
        errors = LOSSES[schedule.loss](network(x[rows], key), y[rows]).reshape(len(weights), -1)
        return errors.mean(axis=1) @ weights / weights.sum()

    def objective(weights: Any, rows: Any, key: Array) -> Array:
        network = eqx.combine(weights, fixed)
        penalty = network.penalty() if hasattr(network, "penalty") else 0
        return error(network, rows, is_training[rows].astype(x.dtype), key) + penalty

    def finished(weights: Any) -> Any:
        network = eqx.combine(weights, fixed)
        return network.calibrated(x, is_training) if hasattr(network, "calibrated") else network

    def judged(weights: Any) -> Array:
        return error(finished(weights), slice(None), (roles == VALIDATION).astype(x.dtype), None)

    def epoch(carry: tuple) -> tuple:
        done, weights, state, best, least, waited = carry
        shuffle_key, step_key = jax.random.split(jax.random.fold_in(key, done))
        size = schedule.batch
        order = jnp.argsort(jax.random.uniform(shuffle_key, roles.shape) + ~is_training)

        def step(k: Any, pair: tuple) -> tuple:
            rows = jax.lax.dynamic_slice_in_dim(order, k * size, size) if size else slice(None)
            gradient = jax.grad(objective)(pair[0], rows, jax.random.fold_in(step_key, k))
            updates, state = optimiser.update(gradient, pair[1], pair[0])
            return optax.apply_updates(pair[0], updates), state

        # Rows that fill no whole batch wait for the next shuffle.
        weights, state = jax.lax.fori_loop(
            0, is_training.sum() // size if size else 1, step, (weights, state)
        )
        loss = judged(weights)
        best = jax.lax.cond(loss < least, lambda: weights, lambda: best)
        return done + 1, weights, state, best, jnp.fmin(loss, least), jnp.where(loss < least, 0, waited + 1)

    done, _, _, best, _, _ = jax.lax.while_loop(
        lambda carry: (carry[0] < schedule.epochs) & (carry[5] < schedule.patience),
        epoch,
        (0, start, optimiser.init(start), start, judged(start), 0),
    )
    return finished(best), done


@eqx.filter_jit
def outputs(network: Any, x: Any) -> Any:
    return network(x, None)


@eqx.filter_jit
def mean_gradient(network: Any, x: Any, weights: Any) -> Any:
    """Of a weighted sum of the outputs, along the line from zero to one sample.

    Times the sample, this is its integrated gradients.
    """
    nodes, shares = np.polynomial.legendre.leggauss(PATH_POINTS)
    path = ((nodes + 1) / 2).astype(x.dtype)[:, None] * x
    return shares.astype(x.dtype) / 2 @ jax.grad(lambda points: (network(points, None) @ weights).sum())(path)
