"""The networks of Ham et al. (2019) and Ling et al. (2022), conditioned on lead and season.

Each takes `Batch` rows, and gives ``(row, task, lead)``.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from tradewind import timeline
from tradewind.models.neural.architecture import MONTHS, Design
from tradewind.models.neural.compilation import compiled
from tradewind.models.neural.convolution import convolved, gated_and_pooled
from tradewind.models.neural.noise import dropped_out
from tradewind.models.neural.shortcut import Shortcut

CONTEXT = 16
START_SCALES = dict.fromkeys(("conv0", "dense", "lstm_input"), 0.5)  # so that training begins nearly linear
START_ATTENTION = 0.5  # the first weight of the strongest feature in the spatial attention
PLACE_SCALE = 4.0  # so that the places' weights are learned in the few steps before training stops
LEAD_SPACING = 3.0  # months between the curves from which the read-out of each lead is made
_WAVES = np.column_stack([np.ones(12), timeline.annual_cycle(np.arange(12), 2)]).astype(np.float32)


class Batch(NamedTuple):
    """``maps`` is ``(row, month, channel, lat, lon)``, ``start`` the calendar month of ``init``, from 0, and
    ``focus`` the lead that the row is for.
    """

    maps: Any
    start: Any
    focus: Any


def conditions(batch: Batch) -> Array:
    """What a network is told of each row: the seasons of its start and its target, and its lead."""
    waves = jnp.asarray(_WAVES[:, 1:3])
    target = waves[timeline.month_in_year(batch.start + batch.focus)]
    return jnp.concatenate([waves[batch.start], target, batch.focus[:, None] / 6 - 1], axis=1)


def readout_bases(design: Design, start: Array) -> tuple[np.ndarray, Array]:
    """Curves of ``(lead, knot)`` and ``(row, lead, wave)``, by which near leads and seasons share weights."""
    leads = np.array(design.leads)
    curves = np.exp(-0.5 * ((leads[:, None] - design.knots(LEAD_SPACING)) / (0.7 * LEAD_SPACING)) ** 2)
    return curves.astype(np.float32), jnp.asarray(_WAVES)[timeline.month_in_year(start[:, None] + leads)]


class MapNetwork(eqx.Module):
    weights: dict[str, Any]
    design: Design = eqx.field(static=True)
    shortcut: Shortcut | None = None

    def __call__(self, batch: Batch, key: Array | None) -> Array:
        return self.run(batch, key)[0]

    def run(self, batch: Batch, key: Array | None) -> tuple[Array, dict[str, Array]]:
        """The forecasts, and any attention weights."""
        design, w = self.design, self.weights
        height, width = design.padded
        padding = [(0, height - design.shape[1]), (0, width - design.shape[2])]
        maps = jnp.pad(batch.maps, [(0, 0)] * 3 + padding)
        context = jnp.tanh(conditions(batch).astype(maps.dtype) @ w["context"] + w["context_bias"])
        body = self._multi_task if design.has_attention else self._single_task
        hidden, attention = body(maps, context, key)
        parts = jnp.einsum("bth,thkw->btkw", hidden, w["output"])
        outputs = jnp.einsum("btkw,lk,blw->btl", parts, *readout_bases(design, batch.start))
        if self.shortcut is not None:
            outputs += self.shortcut(batch.maps, batch.start)
        return outputs, attention

    def _trunk(self, images: Array, gates: Array) -> Array:
        """Three convolutions and two poolings, which give ``(filter, image, place)``.

        Pooling before tanh gives the same, for less work.
        """
        w, wraps = self.weights, self.design.wraps
        features = jnp.tanh(gated_and_pooled(images, gates, w["conv0"], wraps) + w["bias0"])
        features = jnp.tanh(convolved(features, w["conv1"], wraps, pools=True) + w["bias1"])
        features = jnp.tanh(convolved(features, w["conv2"], wraps, pools=False) + w["bias2"])
        return jax.lax.collapse(features, 2)

    def _dropout(self, values: Array, key: Array | None) -> Array:
        if key is None or not self.design.dropout:
            return values
        return dropped_out(values, self.design.dropout, key)

    def _single_task(self, maps: Array, context: Array, key: Array | None) -> tuple[Array, dict[str, Array]]:
        w, (rows, _, _, height, width) = self.weights, maps.shape
        images = maps.reshape(rows, -1, height, width).swapaxes(0, 1)
        features = self._dropout(self._trunk(images[None], jnp.ones((1, len(images)), maps.dtype)), key)
        inputs = features.swapaxes(0, 1).reshape(rows, -1) @ w["dense"]
        return jnp.tanh(inputs + context @ w["dense_context"])[:, None], {}

    def _multi_task(self, maps: Array, context: Array, key: Array | None) -> tuple[Array, dict[str, Array]]:
        w, (rows, _, channels, height, width), tasks = self.weights, maps.shape, self.design.tasks
        images = maps.swapaxes(0, 1).reshape(-1, channels, height, width)
        squeezed = jax.nn.relu(jnp.stack([images.mean(axis=(2, 3)), images.max(axis=(2, 3))]) @ w["squeeze"])
        excitation = (squeezed @ w["excite"]).sum(axis=0).reshape(MONTHS, rows, channels)
        gates = jax.nn.sigmoid(excitation + context @ w["channel_context"] + w["channel_bias"])
        features = self._trunk(images[:, :, None], 2 * gates.reshape(-1, channels))

        # Each task's 3-D convolution spans three months at one place.
        padded = jnp.pad(features.reshape(len(features), MONTHS, -1), [(0, 0), (1, 1), (0, 0)])
        spans = jnp.concatenate([padded[:, k : k + MONTHS] for k in range(3)])
        per_task = jnp.tanh(w["conv3d"].T @ spans.reshape(len(spans), -1))
        spatial = self._spatial_attention(per_task.reshape(tasks, self.design.task_filters, -1), context)
        # A matrix gives each filter its task's attention, since XLA is slow at the gradient of a broadcast.
        to_filters = np.eye(tasks, dtype=np.float32).repeat(self.design.task_filters, axis=0)
        attended = self._dropout(per_task * (2 * to_filters @ spatial.reshape(tasks, -1)), key)
        attended = attended.reshape(tasks, -1, *features.shape[1:]).swapaxes(1, 2)

        inputs = (attended.reshape(tasks, MONTHS * rows, -1) @ w["lstm_input"]).reshape(
            tasks, MONTHS, rows, -1
        )
        hidden = self._lstm(inputs + (context @ w["lstm_context"])[:, None])
        places = spatial.reshape(tasks, MONTHS, rows, height // 4, width // 4).mean(axis=1)
        return hidden.swapaxes(0, 1), {"channel": gates.mean(axis=0), "spatial": places.swapaxes(0, 1)}

    def _spatial_attention(self, features: Array, context: Array) -> Array:
        """Weights as ``(task, image, place)``, from the mean and maximum of each task's features."""
        w, tasks = self.weights, len(features)
        mix = jnp.tile((w["spatial"] + context @ w["spatial_context"]).T, MONTHS).reshape(2, tasks, -1, 1)
        summaries = features.mean(axis=1), features.max(axis=1), (features**2).mean(axis=1)
        mean, highest, energy = (each.reshape(tasks, mix.shape[2], -1) for each in summaries)
        logits = mix[0] * mean + mix[1] * highest
        # Convolutions cannot tell where they are, so each place may have a weight of its own.
        if self.design.place_weights:
            places = PLACE_SCALE * w["places"].reshape(tasks, 1, -1)
            if self.design.place_weights == "gain":
                places *= energy / (energy.mean(axis=2, keepdims=True) + 1e-3)
            logits += places
        return jax.nn.sigmoid(logits)

    def _lstm(self, inputs: Array) -> Array:
        """An LSTM through ``(task, month, row, 4 * width)``; or without one, a dense layer."""
        if not self.design.has_lstm:
            parts = jnp.split(inputs, 4, axis=-1)
            return jnp.tanh(sum(parts[month][:, month] for month in range(MONTHS)))
        hidden = cell = jnp.zeros_like(inputs[:, 0, :, : self.design.width])
        for month in range(MONTHS):
            gates = inputs[:, month] + hidden @ self.weights["lstm_hidden"]
            input_gate, forget_gate, output_gate, candidate = jnp.split(gates, 4, axis=-1)
            cell = jax.nn.sigmoid(forget_gate + 1) * cell + jax.nn.sigmoid(input_gate) * jnp.tanh(candidate)
            hidden = jax.nn.sigmoid(output_gate) * jnp.tanh(cell)
        return hidden


def untrained(design: Design, random: np.random.Generator) -> MapNetwork:
    """Draw a new network, which forecasts the climatology."""
    channels, filters, width, tasks = design.shape[0], design.filters, design.width, design.tasks
    places = design.padded[0] * design.padded[1] // 16
    sources = (channels * (1 if design.has_attention else MONTHS), filters, filters)
    random_shapes: dict[str, tuple[int, ...]] = {"context": (5, CONTEXT)}
    random_shapes |= {f"conv{k}": (*design.kernels[k], sources[k], filters) for k in range(3)}
    zero_shapes = {"context_bias": (CONTEXT,), **{f"bias{k}": (filters, 1, 1, 1) for k in range(3)}}
    zero_shapes["output"] = (tasks, width, len(design.knots(LEAD_SPACING)), _WAVES.shape[1])
    if design.has_attention:
        random_shapes |= {"squeeze": (channels, 8), "conv3d": (3 * filters, tasks * design.task_filters)}
        random_shapes["lstm_input"] = (tasks, design.task_filters * places, 4 * width)
        random_shapes["lstm_hidden"] = (tasks, width, 4 * width)
        zero_shapes |= {"channel_context": (CONTEXT, channels), "channel_bias": (channels,)}
        zero_shapes |= {"spatial": (2 * tasks,), "spatial_context": (CONTEXT, 2 * tasks)}
        zero_shapes["excite"] = (8, channels)
        if design.place_weights:
            zero_shapes["places"] = (tasks, places, 1, 1)
        zero_shapes["lstm_context"] = (tasks, CONTEXT, 4 * width)
    else:
        random_shapes["dense"], zero_shapes["dense_context"] = (filters * places, width), (CONTEXT, width)
    weights = {name: np.zeros(shape, np.float32) for name, shape in zero_shapes.items()}
    for name, shape in random_shapes.items():
        inputs = np.prod(shape[:-1]) if name.startswith("conv") else shape[-2]
        values = START_SCALES.get(name, 1.0) * random.standard_normal(shape) / np.sqrt(inputs)
        weights[name] = values.astype(np.float32)
    if design.has_attention and design.place_weights != "bias":
        weights["spatial"][tasks:] = START_ATTENTION  # so that it follows the input from the first step
    return MapNetwork(weights, design)


@compiled
def attention(network: MapNetwork, batch: Batch) -> dict[str, Array]:
    return network.run(batch, None)[1]
