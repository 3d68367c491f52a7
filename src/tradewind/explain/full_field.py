"""The CNOP with every cell's SST and thermocline free, by automatic differentiation.

The model's step is not smooth, so a gradient only proposes a move. The model runs every proposal, and a
move is kept only if it increases the growth.
"""

from typing import Any, NamedTuple

import numpy as np

from tradewind.explain.protocols import FieldPerturbable
from tradewind.explain.search import distance, unperturbed
from tradewind.explain.systems import DEPTH_WEIGHT, SST_WEIGHT
from tradewind.timeline import Floats

STARTING_POINTS, MOVES = 16, 40
_WEIGHTS = np.array([SST_WEIGHT, DEPTH_WEIGHT])[:, None, None, None]


class FieldOptimum(NamedTuple):
    """The best ``fields``, as ``(SST or depth, lon, lat)`` in K and m, with their path and growth.

    ``box_growth`` is that of the three-box optimum, scaled to the same size.
    """

    fields: Floats
    path: Floats
    growth: Any
    box_growth: Any


def optimise(system: FieldPerturbable, lead: int, size: float, box_point: Floats, seed: int) -> FieldOptimum:
    """Gradient ascent from the three-box optimum, from its opposite, and from random smooth fields."""
    from scipy.ndimage import gaussian_filter

    def on_sphere(points: Floats) -> Floats:
        return size * points / np.maximum(np.sqrt((points**2).sum(axis=(0, 1, 2))), 1e-300)

    reference = unperturbed(system, lead)
    boxes = (system.box_shapes @ box_point)[..., None]
    noise = np.random.default_rng(seed).standard_normal((*boxes.shape[:3], STARTING_POINTS - 2))
    points = on_sphere(np.concatenate([boxes, -boxes, gaussian_filter(noise, (0, 4, 2, 0))], axis=-1))
    paths = system.run_fields(points * _WEIGHTS, lead)
    growth = distance(paths, reference)
    box_growth, steps = float(growth[0]), np.ones(STARTING_POINTS)
    for _ in range(MOVES):
        uphill = np.nan_to_num(system.gradient(points * _WEIGHTS, reference)) * _WEIGHTS
        proposals = on_sphere(points + steps * on_sphere(uphill))
        new_paths = system.run_fields(proposals * _WEIGHTS, lead)
        is_better = distance(new_paths, reference) > growth
        points[..., is_better], paths[is_better] = proposals[..., is_better], new_paths[is_better]
        growth = distance(paths, reference)
        # A step that has shrunk to nothing is stuck at a kink, and a long one may clear it.
        steps = np.where(is_better, np.minimum(1.5 * steps, 4), np.where(steps < 0.01, 1.5, 0.4 * steps))
    best = growth.argmax()
    return FieldOptimum((points * _WEIGHTS)[..., best], paths[best], float(growth[best]), box_growth)
