"""The CNOP with every cell's SST and thermocline free, by automatic differentiation.

The model's step has switches, so a gradient only proposes a move. The real model runs every proposal,
and a move is kept only if it grows more.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tradewind.explain.search import distance, unperturbed
from tradewind.explain.systems import DEPTH_WEIGHT, SST_WEIGHT
from tradewind.timeline import Floats

if TYPE_CHECKING:
    from tradewind.zebiak_cane.perturbation import Perturbed

CLIMBERS, MOVES = 16, 40
_WEIGHTS = np.array([SST_WEIGHT, DEPTH_WEIGHT])[:, None, None, None]


class FieldOptimum(NamedTuple):
    """``fields`` is ``(SST or depth, lon, lat)``, in K and m. ``box_growth`` is at the same norm."""

    fields: Floats
    path: Floats
    growth: Any
    box_growth: Any


def optimise(system: "Perturbed", lead: int, size: float, box_nudge: Floats, seed: int) -> FieldOptimum:
    """Climb from the three-box optimum, from its opposite, and from random smooth fields."""
    from scipy.ndimage import gaussian_filter

    def on_sphere(points: Floats) -> Floats:
        return size * points / np.maximum(np.sqrt((points**2).sum(axis=(0, 1, 2))), 1e-300)

    reference = unperturbed(system, lead)
    boxes = (system.box_shapes @ box_nudge)[..., None]
    rough = np.random.default_rng(seed).standard_normal((*boxes.shape[:3], CLIMBERS - 2))
    points = on_sphere(np.concatenate([boxes, -boxes, gaussian_filter(rough, (0, 4, 2, 0))], axis=-1))
    paths = system.run_fields(points * _WEIGHTS, lead)
    growth = distance(paths, reference)
    box_growth, strides = float(growth[0]), np.ones(CLIMBERS)
    for _ in range(MOVES):
        uphill = np.nan_to_num(system.gradient(points * _WEIGHTS, reference)) * _WEIGHTS
        proposals = on_sphere(points + strides * on_sphere(uphill))
        their_paths = system.run_fields(proposals * _WEIGHTS, lead)
        is_better = distance(their_paths, reference) > growth
        points[..., is_better], paths[is_better] = proposals[..., is_better], their_paths[is_better]
        growth = distance(paths, reference)
        # A stride that has shrunk to nothing sits at a switch, and a long one may clear it.
        strides = np.where(
            is_better, np.minimum(1.5 * strides, 4), np.where(strides < 0.01, 1.5, 0.4 * strides)
        )
    best = growth.argmax()
    return FieldOptimum((points * _WEIGHTS)[..., best], paths[best], float(growth[best]), box_growth)
