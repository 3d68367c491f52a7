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

from tradewind.models.neural.compilation import compiled
from tradewind.models.neural.config import TRAINING, VALIDATION
from tradewind.runtime.caches import keep_compiled_code
from tradewind.runtime.checkpoints import Checkpoints

PATH_POINTS = 96
SECONDS_BETWEEN_SAVES = 10.0
LOSSES: dict[str, Callable[[Array, Array], Array]] = {
    "mse": optax.squared_error,
    "mae": lambda output, observed: jnp.abs(output - observed),
    "huber": optax.huber_loss,
    "log_cosh": optax.log_cosh,
}


class Schedule(NamedTuple):
    """With no ``batch``, each step takes every training row, and ``x`` may have any layout.

    ``microbatch`` rows go through the network at a time, so that large images stay in the cache. It must
    divide the batch, and the number of validation rows.
    """

    learning_rate: float
    epochs: int
    patience: int
    batch: int | None = None
    weight_decay: float = 0.0
    loss: str | Callable[[Array, Array], Array] = "mse"
    microbatch: int | None = None


class Rows(NamedTuple):
    """Samples. ``x`` may be a tuple of arrays, and ``roles`` marks rows for training or validation."""

    x: Any
    y: Any
    roles: Any
    sample_weight: Any = None


class TrainingState(NamedTuple):
    epoch: Any
    weights: Any
    opt_state: Any
    best_weights: Any
    best_loss: Any
    epochs_without_gain: Any


class _Loop(NamedTuple):
    """The steps of training. ``static`` is the part of the network that is not trained."""

    static: Any
    rows: Rows
    validation: Rows
    schedule: Schedule

    @property
    def optimiser(self) -> Any:
        return optax.adamw(self.schedule.learning_rate, weight_decay=self.schedule.weight_decay)

    def initial_state(self, weights: Any) -> TrainingState:
        zero, loss = jnp.zeros((), int), jnp.full((), np.inf, jax.tree.leaves(weights)[0].dtype)
        return TrainingState(zero, weights, self.optimiser.init(weights), weights, loss, zero)

    def error(self, network: Any, data: Rows, rows: Any, role: int, key: Array | None) -> Array:
        part = jax.tree.map(lambda values: values[rows], data)
        loss = self.schedule.loss
        errors = (LOSSES[loss] if isinstance(loss, str) else loss)(network(part.x, key), part.y)
        errors = errors if part.sample_weight is None else errors * part.sample_weight
        counted = (part.roles == role).astype(errors.dtype)
        return errors.reshape(len(counted), -1).mean(axis=1) @ counted / counted.sum()

    def mean_over_microbatches(self, work: Callable[[Any], Any], rows: Any) -> Any:
        """Average ``work`` over the rows, a microbatch at a time."""
        if not self.schedule.microbatch or len(rows) == self.schedule.microbatch:
            return work(rows)
        microbatches = rows.reshape(-1, self.schedule.microbatch)
        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(work, microbatches[0]))

        def add(total: Any, microbatch: Any) -> tuple[Any, None]:
            return jax.tree.map(jnp.add, total, work(microbatch)), None

        total = jax.lax.scan(add, zeros, microbatches)[0]
        return jax.tree.map(lambda value: value / len(microbatches), total)

    def finished(self, weights: Any) -> Any:
        network = eqx.combine(weights, self.static)
        is_training = self.rows.roles == TRAINING
        return network.calibrated(self.rows.x, is_training) if hasattr(network, "calibrated") else network

    def validation_loss(self, weights: Any) -> Array:
        error = partial(self.error, self.finished(weights), self.validation, role=VALIDATION, key=None)
        every = jnp.arange(len(self.validation.y)) if self.schedule.microbatch else slice(None)
        return self.mean_over_microbatches(error, every)

    def step(self, weights: Any, opt_state: Any, rows: Any, key: Array) -> tuple[Any, Any]:
        def objective(weights: Any, rows: Any) -> Array:
            network = eqx.combine(weights, self.static)
            own_key = jax.random.fold_in(key, rows[0]) if self.schedule.microbatch else key
            penalty = network.penalty() if hasattr(network, "penalty") else 0
            return self.error(network, self.rows, rows, TRAINING, own_key) + penalty

        gradient = self.mean_over_microbatches(partial(jax.grad(objective), weights), rows)
        updates, opt_state = self.optimiser.update(gradient, opt_state, weights)
        return optax.apply_updates(weights, updates), opt_state

    def run_epoch(self, state: TrainingState, key: Array) -> TrainingState:
        shuffle_key, step_key = jax.random.split(jax.random.fold_in(key, state.epoch))
        size, is_training = self.schedule.batch, self.rows.roles == TRAINING
        order = jnp.argsort(jax.random.uniform(shuffle_key, is_training.shape) + ~is_training)

        def step(k: Any, pair: tuple) -> tuple:
            rows = jax.lax.dynamic_slice_in_dim(order, k * size, size) if size else slice(None)
            return self.step(*pair, rows, jax.random.fold_in(step_key, k))  # type: ignore[call-arg]

        # Rows that fill no whole batch wait for the next shuffle.
        steps = is_training.sum() // size if size else 1
        weights, opt_state = jax.lax.fori_loop(0, steps, step, (state.weights, state.opt_state))
        return state._replace(epoch=state.epoch + 1, weights=weights, opt_state=opt_state)

    def validated(self, state: TrainingState) -> TrainingState:
        """Keep the weights if they are the best so far."""
        loss = self.validation_loss(state.weights).astype(state.best_loss.dtype)
        is_best = loss < state.best_loss
        return state._replace(
            best_weights=jax.lax.cond(is_best, lambda: state.weights, lambda: state.best_weights),
            best_loss=jnp.fmin(loss, state.best_loss),
            epochs_without_gain=jnp.where(is_best, 0, state.epochs_without_gain + 1),
        )


def _continues(schedule: Schedule, state: TrainingState) -> Any:
    return (state.epoch < schedule.epochs) & (state.epochs_without_gain < schedule.patience)


def train(
    network: Any, x: Any, y: Any, roles: Any, schedule: Schedule, key: Array, sample_weight: Any = None
) -> tuple[Any, Any]:
    """The network at its best epoch, and the number of epochs run.

    ``roles`` says what each row is for. Pad folds to one size with unused rows, and this compiles once.
    """
    keep_compiled_code()
    return _train(network, Rows(x, y, roles, sample_weight), schedule, key)


@eqx.filter_jit
def _train(network: Any, rows: Rows, schedule: Schedule, key: Array) -> tuple[Any, Any]:
    start, static = eqx.partition(network, eqx.is_inexact_array)
    loop = _Loop(static, rows, rows, schedule)
    state = jax.lax.while_loop(
        partial(_continues, schedule),
        lambda state: loop.validated(loop.run_epoch(state, key)),
        loop.validated(loop.initial_state(start)),
    )
    return loop.finished(state.best_weights), state.epoch


def train_in_rounds(
    network: Any,
    rows_of: Callable[[int], Rows],
    validation: Rows,
    schedule: Schedule,
    key: Array,
    checkpoints: Checkpoints,
    label: Any,
) -> Any:
    """As `train`, with each epoch on rows drawn afresh, so that the data need not fit in memory.

    The state is saved as it goes, and a later call with the same ``checkpoints`` and ``label`` resumes.
    """
    keep_compiled_code()
    start, static = eqx.partition(network, eqx.is_inexact_array)
    validation = jax.device_put(validation._replace(roles=np.full(len(validation.y), VALIDATION)))
    # The limits on epochs matter only out here, and would each compile anew.
    loop = _Loop(static, validation, validation, schedule._replace(epochs=0, patience=0))
    state, saved_at = _validated(loop, _initial_state(loop, start)), time.monotonic()
    if saved := checkpoints.load("member", label):
        state = jax.tree.unflatten(jax.tree.structure(state), list(map(jnp.asarray, saved.values())))
    while _continues(schedule, state):
        state = _validated(loop, _epoch(loop._replace(rows=rows_of(int(state.epoch))), state, key))
        if time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES or not _continues(schedule, state):
            checkpoints.save({str(k): leaf for k, leaf in enumerate(jax.tree.leaves(state))}, "member", label)
            saved_at = time.monotonic()
    return eqx.combine(state.best_weights, static)


_initial_state = compiled(_Loop.initial_state)
_epoch = compiled(_Loop.run_epoch)
_validated = compiled(_Loop.validated)


@compiled
def outputs(network: Any, x: Any) -> Any:
    return network(x, None)


@compiled
def mean_gradient(network: Any, x: Any, weights: Any, points: int = PATH_POINTS) -> Any:
    """Average the gradient of a weighted sum of the outputs along the line from zero to one sample.

    Multiplied by the sample, this gives its integrated gradients.
    """
    nodes, shares = np.polynomial.legendre.leggauss(points)
    path = ((nodes + 1) / 2).astype(x.dtype)[:, None] * x
    return shares.astype(x.dtype) / 2 @ jax.grad(lambda rows: (network(rows, None) @ weights).sum())(path)
