"""Where a map network looks, and which anomalies its forecast comes from. The two need not agree."""

from typing import Any

import equinox as eqx
import numpy as np

from tradewind import timeline
from tradewind.explain.protocols import Interpretable
from tradewind.models.neural import map_networks, training
from tradewind.models.neural.map_networks import Batch, MapNetwork
from tradewind.runtime.executor import in_threads
from tradewind.timeline import Floats, Months

PATH_POINTS = 12  # tanh networks are smooth enough for so few


class _FunctionOfMaps(eqx.Module):
    """The first task's forecasts as a function of the flattened maps alone."""

    network: MapNetwork
    start: Any
    focus: Any

    def __call__(self, rows: Any, key: None) -> Any:
        maps = rows.reshape(len(rows), -1, *self.network.design.shape)
        batch = Batch(maps, self.start.repeat(len(rows)), self.focus.repeat(len(rows)))
        return self.network(batch, key)[:, 0]


def attributions(fitted: Interpretable, maps: Floats, inits: Months, lead: int) -> Floats:
    """Integrated gradients from zero anomalies, in the first target's units, shaped like ``maps``.

    They sum to the ensemble's forecast, less the one that it makes from no anomalies at all.
    """

    def mean_gradients(network: MapNetwork) -> Floats:
        focus = _focus(network, lead)
        chosen = (np.array(network.design.leads) == focus).astype(np.float32)
        gradients = []
        for x, month in zip(maps, timeline.month_in_year(inits), strict=True):
            function = _FunctionOfMaps(network, np.array([month]), np.array([focus]))
            gradients.append(training.mean_gradient(function, x.ravel(), chosen, PATH_POINTS))
        return np.reshape(gradients, maps.shape)

    gradients = np.mean(in_threads(mean_gradients, fitted.networks(lead)), axis=0)
    return fitted.preprocessor.series_scale[0] * maps * gradients


def attention(fitted: Interpretable, maps: Floats, inits: Months, lead: int) -> tuple[Floats, Floats]:
    """The ensemble's channel weights as ``(start, channel)``, and the first task's as ``(start, lat, lon)``.

    Each map of weights is standardised, as in the paper.
    """
    channel, spatial = (each.mean(axis=0) for each in attention_of_members(fitted, maps, inits, lead))
    cells = spatial[:, 0].repeat(4, axis=1).repeat(4, axis=2)[:, : maps.shape[-2], : maps.shape[-1]]
    cells = cells - cells.mean(axis=(1, 2), keepdims=True)
    return channel, cells / np.maximum(cells.std(axis=(1, 2), keepdims=True), 1e-12)


def attention_of_members(
    fitted: Interpretable, maps: Floats, inits: Months, lead: int
) -> tuple[Floats, Floats]:
    """The weights as ``(member, start, channel)``, and as ``(member, start, task, lat, lon)`` once pooled."""
    months = timeline.month_in_year(inits)
    each = [
        map_networks.attention(network, Batch(maps, months, np.full(len(inits), _focus(network, lead))))
        for network in fitted.networks(lead)
    ]
    return np.array([found["channel"] for found in each]), np.array([found["spatial"] for found in each])


def _focus(network: MapNetwork, lead: int) -> int:
    """The lead as a network takes it. One that was trained for a single lead has its own label for it."""
    return lead if len(network.design.leads) > 1 else network.design.leads[0]
