"""The JAX code of `mlp_ensemble`, which trains many small networks in one compiled call on each core."""

from itertools import pairwise
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tradewind.models.neural import training
from tradewind.models.neural.compilation import compiled
from tradewind.models.neural.config import LEVELS, ROWS_AT_A_TIME, UNUSED, Masks, MlpConfig
from tradewind.models.neural.layers import ACTIVATIONS
from tradewind.models.neural.noise import dropped_out, uniform
from tradewind.runtime.caches import keep_compiled_code
from tradewind.runtime.executor import cores, in_threads
from tradewind.timeline import Floats


class _Network(eqx.Module):
    """``masks`` say which inputs and hidden units exist. A hidden layer with none is passed over."""

    layers: tuple[Array, ...]
    masks: tuple[Array, ...]
    plan: MlpConfig = eqx.field(static=True)

    def __call__(self, x: Array, key: Array | None) -> Array:
        """From ``(input, sample)`` to ``(sample, output)``."""
        plan, values = self.plan, x
        if key is not None and plan.noise:
            values = values + plan.noise * 12**0.5 * (uniform(key, values.shape) - 0.5)
        layers = (self.layers[0] * jnp.append(self.masks[0], True)[:, None], *self.layers[1:])
        for depth, (layer, mask) in enumerate(zip(layers, self.masks[1:], strict=False)):
            hidden = ACTIVATIONS[plan.activation](_dense(layer, values)) * mask[:, None]
            if key is not None and plan.dropout:
                hidden = dropped_out(hidden, plan.dropout, key, depth + 1)
            values = jnp.where(mask.any(), hidden, values) if depth else hidden
        return _apply_head(_dense(layers[-1], values).T, plan.head)

    def penalty(self) -> Array:
        first = self.layers[0][:-1]
        return self.plan.l1 * abs(first).sum() + self.plan.l2 * (first**2).sum()


def _dense(layer: Array, values: Array) -> Array:
    return layer[:-1].T @ values + layer[-1][:, None]


def _apply_head(raw: Array, head: str) -> Array:
    if head == "gaussian":
        return jnp.stack([raw[:, 0], jax.nn.softplus(raw[:, 1] + 0.5) + 1e-3], axis=1)
    if head == "quantiles":  # positive gaps out from the median, so that they cannot cross
        heights = jnp.cumsum(jax.nn.softplus(raw.at[:, 0].set(0) + 0.5), axis=1)
        return raw[:, :1] + heights - heights[:, len(LEVELS) // 2, None]
    return raw


def _gaussian(output: Array, observed: Array) -> Array:
    return jnp.log(output[:, 1:]) + 0.5 * ((observed - output[:, :1]) / output[:, 1:]) ** 2


def _pinball(output: Array, observed: Array) -> Array:
    levels = np.array(LEVELS, np.float32)
    return 2 * jnp.maximum(levels * (observed - output), (levels - 1) * (observed - output))


def _cross_entropy(logit: Array, observed: Array) -> Array:
    return jax.nn.softplus(logit) - observed * logit


_HEADS: dict[str, tuple[int, Any]] = {
    "mean": (1, "mse"),
    "gaussian": (2, _gaussian),
    "quantiles": (len(LEVELS), _pinball),
    "class": (1, _cross_entropy),
}


@compiled
def _train_each(x: Any, schedule: training.Schedule, jobs: tuple) -> Any:
    def one(job: tuple) -> Any:
        network, y, roles, sample_weight, key = job
        key = jax.random.wrap_key_data(key)
        return training.train(network, x, y[:, None], roles, schedule, key, sample_weight[:, None])[0].layers

    # A GPU steps them all at once. On a CPU they go in turn, so that none waits for the last to stop.
    return jax.lax.map(one, jobs, batch_size=None if jax.default_backend() == "cpu" else len(jobs[1]))


def _train_on_cores(x: np.ndarray, schedule: training.Schedule, jobs: tuple) -> tuple[np.ndarray, ...]:
    """Give each core the same number of networks, so that one compilation serves them all."""
    count = len(jobs[1])
    threads = min(cores(), count) if jax.default_backend() == "cpu" else 1
    shares = np.resize(np.arange(count), (-(-count // threads), threads)).T

    def train_share(share: np.ndarray) -> Any:
        return jax.device_get(_train_each(x, schedule, jax.tree.map(lambda each: each[share], jobs)))

    by_layer = zip(*in_threads(train_share, list(shares)), strict=True)
    return tuple(np.stack(parts, axis=1).reshape(-1, *parts[0].shape[1:])[:count] for parts in by_layer)


def train(
    plan: MlpConfig, x: Floats, y: Floats, roles: np.ndarray, masks: Masks, seed: int, sample_weight: Floats
) -> tuple[np.ndarray, ...]:
    """Draw and train the networks, and return their layers. `mlp_ensemble.train_all` describes the rest."""
    keep_compiled_code()
    random, count, (outputs, loss) = np.random.default_rng(seed), len(y), _HEADS[plan.head]
    layers = []
    for before, after in pairwise([*(mask.shape[1] for mask in masks), outputs]):
        layer = random.uniform(-1, 1, (count, before + 1, after)) * np.sqrt(6 / (before + after))
        layer[:, -1] = 0
        layers.append(layer.astype(np.float32))
    layers[-1] *= 0.1

    def padded(values: Any, kind: type) -> np.ndarray:
        return np.pad(values, [(0, 0), (0, -len(x) % ROWS_AT_A_TIME)]).astype(kind)

    schedule = training.Schedule(plan.learning_rate, plan.epochs, plan.patience, loss=loss)
    jobs = (
        _Network(tuple(layers), masks, plan),  # type: ignore[arg-type]
        padded(np.nan_to_num(y), np.float32),
        padded(np.where(np.isfinite(y), roles, UNUSED), int),
        padded(sample_weight, np.float32),
        np.asarray(jax.random.key_data(jax.random.split(jax.random.key(seed), count))),
    )
    return _train_on_cores(_by_input(x), schedule, jobs)


def outputs(plan: MlpConfig, layers: tuple[Floats, ...], masks: Masks, x: Floats) -> Floats:
    """As ``(network, sample, output)``."""
    keep_compiled_code()
    networks = _Network(layers, masks, plan)  # type: ignore[arg-type]
    return np.asarray(_outputs(networks, _by_input(x)), float)[:, : len(x)]


_outputs = compiled(jax.vmap(lambda network, x: network(x, None), (0, None)))


def _by_input(x: Floats) -> np.ndarray:
    """Pad the samples and put them last, where they fill the vector units as a few inputs would not."""
    return np.pad(x.T, [(0, 0), (0, -len(x) % ROWS_AT_A_TIME)]).astype(np.float32, order="C")
