"""Trains any network: Adam, with early stopping that keeps the best weights.

A network is an Equinox module, called as ``network(x, key)`` on a batch; the key is None except in
training. It may also have ``penalty()``, which is added to the loss, and ``calibrated(x, weights)``, which
returns a copy with statistics of the training set, as batch normalisation needs.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from tradewind.models.neural.config import TRAINING, VALIDATION
from tradewind.runtime.caches import keep_compiled_code
from tradewind.runtime.checkpoints import Checkpoints

keep_compiled_code()

PATH_POINTS = 96
SECONDS_BETWEEN_SAVES = 10.0
LOSSES: dict[str, Callable[[Array, Array], Array]] = {
    "mse": optax.squared_error,
    "mae": lambda made, seen: jnp.abs(made - seen),
    "huber": optax.huber_loss,
    "log_cosh": optax.log_cosh,
}


class Schedule(NamedTuple):
    """With no ``batch``, each step takes every training row.

    ``piece`` rows go through the network at a time, so that large images stay in the cache. It must divide
    the batch, and the number of rows watched.
    """

    learning_rate: float
    epochs: int
    patience: int
    batch: int | None = None
    weight_decay: float = 0.0
    loss: str | Callable[[Array, Array], Array] = "mse"
    piece: int | None = None


class Rows(NamedTuple):
    """``x`` may be a tuple of arrays. ``roles`` says what each row is for; ``emphasis`` weights ``y``."""

    x: Any
    y: Any
    roles: Any
    emphasis: Any = None


class State(NamedTuple):
    done: Any
    weights: Any
    moments: Any
    best: Any
    least: Any
    waited: Any


class _Loop(NamedTuple):
    """``watched`` rows decide when to stop. ``fixed`` is the network's untrained part."""

    fixed: Any
    rows: Rows
    watched: Rows
    schedule: Schedule

    @property
    def optimiser(self) -> Any:
        return optax.adamw(self.schedule.learning_rate, weight_decay=self.schedule.weight_decay)

    def begun(self, weights: Any) -> State:
        zero = jnp.zeros((), int)
        return State(zero, weights, self.optimiser.init(weights), weights, self.judged(weights), zero)

    def error(self, network: Any, data: Rows, rows: Any, role: int, key: Array | None) -> Array:
        part = jax.tree.map(lambda values: values[rows], data)
        loss = self.schedule.loss
        errors = (LOSSES[loss] if isinstance(loss, str) else loss)(network(part.x, key), part.y)
        errors = errors if part.emphasis is None else errors * part.emphasis
        counted = (part.roles == role).astype(errors.dtype)
        return errors.reshape(len(counted), -1).mean(axis=1) @ counted / counted.sum()

    def in_pieces(self, work: Callable[[Any], Any], rows: Any) -> Any:
        """The mean of ``work`` over pieces of the rows."""
        if not self.schedule.piece or len(rows) == self.schedule.piece:
            return work(rows)
        pieces = rows.reshape(-1, self.schedule.piece)
        nothing = jax.tree.map(
            lambda like: jnp.zeros(like.shape, like.dtype), jax.eval_shape(work, pieces[0])
        )
        total = jax.lax.scan(
            lambda total, piece: (jax.tree.map(jnp.add, total, work(piece)), None), nothing, pieces
        )[0]
        return jax.tree.map(lambda value: value / len(pieces), total)

    def finished(self, weights: Any) -> Any:
        network = eqx.combine(weights, self.fixed)
        is_training = self.rows.roles == TRAINING
        return network.calibrated(self.rows.x, is_training) if hasattr(network, "calibrated") else network

    def judged(self, weights: Any) -> Array:
        network = self.finished(weights)
        every = jnp.arange(len(self.watched.y)) if self.schedule.piece else slice(None)
        return self.in_pieces(lambda rows: self.error(network, self.watched, rows, VALIDATION, None), every)

    def step(self, weights: Any, moments: Any, rows: Any, key: Array) -> tuple[Any, Any]:
        def objective(weights: Any, rows: Any) -> Array:
            network = eqx.combine(weights, self.fixed)
            own_key = jax.random.fold_in(key, rows[0]) if self.schedule.piece else key
            penalty = network.penalty() if hasattr(network, "penalty") else 0
            return self.error(network, self.rows, rows, TRAINING, own_key) + penalty

        updates, moments = self.optimiser.update(
            self.in_pieces(partial(jax.grad(objective), weights), rows), moments, weights
        )
        return optax.apply_updates(weights, updates), moments

    def epoch(self, state: State, key: Array) -> State:
        shuffle_key, step_key = jax.random.split(jax.random.fold_in(key, state.done))
        size, is_training = self.schedule.batch, self.rows.roles == TRAINING
        order = jnp.argsort(jax.random.uniform(shuffle_key, is_training.shape) + ~is_training)

        def step(k: Any, pair: tuple) -> tuple:
            rows = jax.lax.dynamic_slice_in_dim(order, k * size, size) if size else slice(None)
            return self.step(*pair, rows, jax.random.fold_in(step_key, k))  # type: ignore[call-arg]

        # Rows that fill no whole batch wait for the next shuffle.
        steps = is_training.sum() // size if size else 1
        weights, moments = jax.lax.fori_loop(0, steps, step, (state.weights, state.moments))
        loss = self.judged(weights)
        best = jax.lax.cond(loss < state.least, lambda: weights, lambda: state.best)
        waited = jnp.where(loss < state.least, 0, state.waited + 1)
        return State(state.done + 1, weights, moments, best, jnp.fmin(loss, state.least), waited)


def _goes_on(schedule: Schedule, state: State) -> Any:
    return (state.done < schedule.epochs) & (state.waited < schedule.patience)


@eqx.filter_jit
def train(
    network: Any, x: Any, y: Any, roles: Any, schedule: Schedule, key: Array, emphasis: Any = None
) -> tuple[Any, Any]:
    """The network at its best epoch, and the number of epochs run.

    ``roles`` says what each row is for. Pad folds to one size with unused rows, and this compiles once.
    """
    start, fixed = eqx.partition(network, eqx.is_inexact_array)
    rows = Rows(x, y, roles, emphasis)
    loop = _Loop(fixed, rows, rows, schedule)
    state = jax.lax.while_loop(partial(_goes_on, schedule), partial(loop.epoch, key=key), loop.begun(start))
    return loop.finished(state.best), state.done


def train_in_rounds(
    network: Any,
    rows_of: Callable[[int], Rows],
    watched: Rows,
    schedule: Schedule,
    key: Array,
    shelf: Checkpoints,
    label: Any,
) -> Any:
    """As `train`, with each epoch on rows drawn afresh, so that the data need not fit in memory.

    The state is saved as it goes, and a later call with the same ``shelf`` and ``label`` goes on from there.
    """
    start, fixed = eqx.partition(network, eqx.is_inexact_array)
    watched = jax.device_put(watched._replace(roles=np.full(len(watched.y), VALIDATION)))
    # The limits on epochs matter only out here, and would each compile anew.
    loop = _Loop(fixed, watched, watched, schedule._replace(epochs=0, patience=0))
    state, saved_at = _begun(loop, start), time.monotonic()
    if saved := shelf.load("member", label):
        state = jax.tree.unflatten(jax.tree.structure(state), list(map(jnp.asarray, saved.values())))
    while _goes_on(schedule, state):
        state = _epoch(loop._replace(rows=rows_of(int(state.done))), state, key)
        if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES or not _goes_on(schedule, state):
            shelf.save({str(k): leaf for k, leaf in enumerate(jax.tree.leaves(state))}, "member", label)
            saved_at = time.monotonic()
    return eqx.combine(state.best, fixed)


_begun, _epoch = eqx.filter_jit(_Loop.begun), eqx.filter_jit(_Loop.epoch)


@eqx.filter_jit
def outputs(network: Any, x: Any) -> Any:
    return network(x, None)


@eqx.filter_jit
def mean_gradient(network: Any, x: Any, weights: Any, points: int = PATH_POINTS) -> Any:
    """Of a weighted sum of the outputs, along the line from zero to one sample.

    Times the sample, this is its integrated gradients.
    """
    nodes, shares = np.polynomial.legendre.leggauss(points)
    path = ((nodes + 1) / 2).astype(x.dtype)[:, None] * x
    return shares.astype(x.dtype) / 2 @ jax.grad(lambda rows: (network(rows, None) @ weights).sum())(path)
