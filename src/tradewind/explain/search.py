"""Searches for the conditional nonlinear optimal perturbation (CNOP) among a few variables.

The CNOP is the nudge, no larger than a given size, that moves the target's path furthest. Here nudges are
in units of the system's weights, so that the constraint is a ball.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tradewind.explain.systems import Perturbable
from tradewind.runtime.executor import Executor
from tradewind.timeline import Floats

LATTICE, CAP_POINTS, ROUNDS = 255, 16, 4
FIRST_CAP, SHRINK, APART = 0.15, 0.45, np.cos(np.radians(60))
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Optimum(NamedTuple):
    """``growth`` is the root of the summed squared monthly differences from the unperturbed run."""

    nudge: Floats
    growth: float
    runs: int


def distance(paths: Floats, reference: Floats) -> Floats:
    return np.sqrt(((paths - reference) ** 2).sum(axis=-1))


def unperturbed(system: Perturbable, months: int) -> Floats:
    return system.run(np.zeros((1, len(system.weights))), months)[0]


def batched(system: Perturbable, leads: Sequence[int], size: float) -> list[Optimum]:
    """Cover the sphere once for all leads, then refine the best point and the best one far from it."""
    scale = size * np.array(system.weights)
    lattice = _lattice(len(scale))
    paths = system.run(np.vstack([0 * scale, lattice * scale]), max(leads))
    # More variables need a wider first cap and more, gentler rounds.
    rounds, first_cap, shrink = (
        (ROUNDS, FIRST_CAP, SHRINK)
        if len(scale) <= 3
        else (12 * len(scale), 0.6, 0.01 ** (1 / (12 * len(scale))))
    )
    found = []
    for lead in leads:
        growth = distance(paths[1:, :lead], paths[0, :lead])
        best = growth.argmax()
        pair = [best, np.where(lattice @ lattice[best] <= APART, growth, -1).argmax()]
        centres, highest = lattice[pair], growth[pair]
        for number in range(rounds):
            tries = np.stack([_cap(centre, first_cap * shrink**number, number) for centre in centres])
            tried = system.run(tries.reshape(-1, len(scale)) * scale, lead)
            grown = distance(tried, paths[0, :lead]).reshape(2, -1)
            improved = grown.max(axis=1) > highest
            centres[improved] = tries[[0, 1], grown.argmax(axis=1)][improved]
            highest = np.maximum(highest, grown.max(axis=1))
        found.append(
            Optimum(size * centres[highest.argmax()], highest.max(), len(paths) + 2 * rounds * CAP_POINTS)
        )
    return found


def cobyla(system: Perturbable, lead: int, size: float, seed: int, starts: int = 10) -> Optimum:
    """Powell's method from several random points, as in Guardamagna et al."""
    from scipy.optimize import minimize

    weights, reference = np.array(system.weights), unperturbed(system, lead)

    def growth(nudge: Floats) -> float:
        return float(distance(system.run(nudge[None] * weights, lead)[0], reference))

    random = np.random.default_rng(seed)
    guesses = size * random_directions(random, starts, len(weights)) * random.uniform(0.2, 1, (starts, 1))
    inside = {"type": "ineq", "fun": lambda nudge: size - np.linalg.norm(nudge)}
    options = {"rhobeg": size / 2, "tol": size / 500, "catol": size * 1e-6}
    climb = partial(minimize, lambda x: -growth(x), method="COBYLA", constraints=inside, options=options)
    results = Executor(climb, releases_gil=False).map(list(guesses))
    # The method may end just outside the ball, where growth is unfairly large.
    ends = [result.x * min(1, size / np.linalg.norm(result.x)) for result in results]
    growths = [growth(end) for end in ends]
    return Optimum(ends[int(np.argmax(growths))], max(growths), sum(result.nfev + 1 for result in results))


def random_growth(system: Perturbable, leads: Sequence[int], size: float, count: int, seed: int) -> Floats:
    """The growth of random nudges of the full size, as ``(lead, trial)``. An optimum should beat them all."""
    nudges = (
        size * random_directions(np.random.default_rng(seed), count, len(system.weights)) * system.weights
    )
    paths = system.run(np.vstack([0 * nudges[:1], nudges]), max(leads))
    return np.array([distance(paths[1:, :lead], paths[0, :lead]) for lead in leads])


def random_directions(random: np.random.Generator, count: int, dimensions: int) -> Floats:
    return _unit(random.standard_normal((count, dimensions)))


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _lattice(dimensions: int) -> Floats:
    """Even directions: Fibonacci's points on a sphere."""
    k = np.arange(LATTICE)
    if dimensions == 2:
        return np.column_stack([np.cos(2 * np.pi * k / LATTICE), np.sin(2 * np.pi * k / LATTICE)])
    if dimensions != 3:
        return random_directions(np.random.default_rng(0), LATTICE, dimensions)
    height = 1 - (2 * k + 1) / LATTICE
    radius = np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(_GOLDEN_ANGLE * k), radius * np.sin(_GOLDEN_ANGLE * k), height])


def _cap(centre: Floats, radius: float, turn: int) -> Floats:
    """Directions within ``radius`` radians of the centre, spread like a sunflower's seeds."""
    across = np.linalg.svd(centre[None])[2][1:]
    k = np.arange(CAP_POINTS)
    if len(across) > 2:
        offsets = random_directions(np.random.default_rng(turn), CAP_POINTS, len(across))
    else:
        angle = _GOLDEN_ANGLE * k + turn
        offsets = np.column_stack([np.cos(angle), np.sin(angle)])[:, : len(across)]
    return _unit(centre + radius * np.sqrt((k[:, None] + 0.5) / CAP_POINTS) * offsets @ across)
