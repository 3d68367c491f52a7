"""Searches for the conditional nonlinear optimal perturbation (CNOP) among a few variables.

The CNOP is the perturbation, no larger than a given size, that moves the target's path furthest. The search
works with points: perturbations divided by the system's weights, so that the constraint is a ball.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tradewind.explain.protocols import Emulable, Expensive, Perturbable
from tradewind.runtime.executor import Executor
from tradewind.timeline import Floats

DIRECTIONS = 255  # spread over the whole sphere
ROUNDS, CAP_POINTS = 4, 16  # each round tries so many more directions in a cap around the best
FIRST_RADIUS, SHRINK = 0.15, 0.45  # of the cap, in radians, and its factor in each round
MIN_SEPARATION = np.radians(60)  # of the two directions that are refined
RUNS_PER_TERM, MAX_MISFIT = 4, 0.01  # of a quadratic that stands in for the model; the misfit is relative
COBYLA_RUNS = 40  # from one start, roughly
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Optimum(NamedTuple):
    """The best ``point``, its ``growth`` by `distance`, and the model ``runs`` that the search took."""

    point: Floats
    growth: float
    runs: int


def distance(paths: Floats, reference: Floats) -> Floats:
    """The root of the summed squared monthly differences of each path from the reference."""
    return np.sqrt(((paths - reference) ** 2).sum(axis=-1))


def unperturbed(system: Perturbable, months: int) -> Floats:
    """The target's monthly path with no perturbation."""
    return system.run(np.zeros((1, len(system.weights))), months)[0]


def batched(system: Perturbable, leads: Sequence[int], size: float) -> list[Optimum]:
    """The optimum for each lead, on the sphere of that size."""
    if isinstance(system, Emulable) and system.is_run_singly:
        return _emulated(system, leads, size)
    return _refined(system, leads, size)


class _Quadratic(NamedTuple):
    """A `Perturbable` whose response is a polynomial, with ``coefficients`` as ``(term, month)``."""

    variables: Sequence[str]
    weights: Sequence[float]
    coefficients: Floats

    def run(self, perturbations: Floats, months: int, /) -> Floats:
        return _terms(perturbations / self.weights) @ self.coefficients[:, :months]


def _terms(points: Floats) -> Floats:
    """Each coordinate, and each product of two."""
    left, right = np.triu_indices(points.shape[1])
    return np.hstack([points, points[:, left] * points[:, right]])


def _emulated(system: Perturbable, leads: Sequence[int], size: float) -> list[Optimum]:
    """Search a quadratic that is fitted to a few runs, and then run the model itself at each optimum.

    A model that the quadratic does not fit gets the full search.
    """
    weights = np.array(system.weights)
    points = size * _lattice(len(weights), RUNS_PER_TERM * _terms(weights[None]).shape[1])
    paths = system.run(np.vstack([0 * weights, points * weights]), max(leads))
    responses = paths[1:] - paths[0]
    coefficients = np.linalg.lstsq(_terms(points), responses, rcond=None)[0]
    misfit = _terms(points) @ coefficients - responses
    if any(np.linalg.norm(misfit[:, :n]) > MAX_MISFIT * np.linalg.norm(responses[:, :n]) for n in leads):
        return [best._replace(runs=best.runs + len(paths)) for best in _refined(system, leads, size)]
    optima = []
    proposals = _refined(_Quadratic(system.variables, system.weights, coefficients), leads, size)
    for lead, proposal in zip(leads, proposals, strict=True):
        tried = np.vstack([paths[1:, :lead], system.run(proposal.point[None] * weights, lead)])
        growth = distance(tried, paths[0, :lead])
        optima.append(
            Optimum(np.vstack([points, proposal.point])[growth.argmax()], growth.max(), len(tried) + 1)
        )
    return optima


def _refined(system: Perturbable, leads: Sequence[int], size: float) -> list[Optimum]:
    """Cover the sphere once for all leads, then refine the best point and the best one far from it."""
    scale = size * np.array(system.weights)
    lattice = _lattice(len(scale), DIRECTIONS)
    paths = system.run(np.vstack([0 * scale, lattice * scale]), max(leads))
    rounds, radius, shrink = ROUNDS, FIRST_RADIUS, SHRINK
    if len(scale) > 3:  # more variables need a wider first cap and more, gentler rounds
        rounds, radius = 12 * len(scale), 0.6
        shrink = 0.01 ** (1 / rounds)
    runs = len(paths) + 2 * rounds * CAP_POINTS
    optima = []
    for lead in leads:
        growth = distance(paths[1:, :lead], paths[0, :lead])
        best = growth.argmax()
        pair = [best, np.where(lattice @ lattice[best] <= np.cos(MIN_SEPARATION), growth, -1).argmax()]
        centres, highest = lattice[pair], growth[pair]
        for number in range(rounds):
            candidates = np.stack([_cap(centre, radius * shrink**number, number) for centre in centres])
            new_paths = system.run(candidates.reshape(-1, len(scale)) * scale, lead)
            new_growth = distance(new_paths, paths[0, :lead]).reshape(2, -1)
            improved = new_growth.max(axis=1) > highest
            centres[improved] = candidates[[0, 1], new_growth.argmax(axis=1)][improved]
            highest = np.maximum(highest, new_growth.max(axis=1))
        optima.append(Optimum(size * centres[highest.argmax()], highest.max(), runs))
    return optima


def cobyla(system: Perturbable, lead: int, size: float, seed: int, starts: int = 10) -> Optimum:
    """Powell's method from several random points, as in Guardamagna et al."""
    from scipy.optimize import minimize

    weights, reference = np.array(system.weights), unperturbed(system, lead)

    def growth(point: Floats) -> float:
        return float(distance(system.run(point[None] * weights, lead)[0], reference))

    random = np.random.default_rng(seed)
    guesses = size * random_directions(random, starts, len(weights)) * random.uniform(0.2, 1, (starts, 1))
    inside = {"type": "ineq", "fun": lambda point: size - np.linalg.norm(point)}
    options = {"rhobeg": size / 2, "tol": size / 500, "catol": size * 1e-6}
    climb = partial(minimize, lambda x: -growth(x), method="COBYLA", constraints=inside, options=options)
    seconds = COBYLA_RUNS * system.seconds_per_run if isinstance(system, Expensive) else 0
    results = Executor(climb, releases_gil=False, seconds=seconds).map(list(guesses))
    # The method may end just outside the ball, where growth is unfairly large.
    ends = [result.x * min(1, size / np.linalg.norm(result.x)) for result in results]
    growths = [growth(end) for end in ends]
    return Optimum(ends[int(np.argmax(growths))], max(growths), sum(result.nfev + 1 for result in results))


def random_growth(system: Perturbable, leads: Sequence[int], size: float, count: int, seed: int) -> Floats:
    """The growth of random perturbations of that size, as ``(lead, trial)``. An optimum should beat them."""
    directions = random_directions(np.random.default_rng(seed), count, len(system.weights))
    paths = system.run(np.vstack([0 * directions[:1], size * directions * system.weights]), max(leads))
    return np.array([distance(paths[1:, :lead], paths[0, :lead]) for lead in leads])


def random_directions(random: np.random.Generator, count: int, dimensions: int) -> Floats:
    """Unit vectors that are uniform on the sphere."""
    return _unit(random.standard_normal((count, dimensions)))


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _lattice(dimensions: int, count: int) -> Floats:
    """Evenly spread directions: in three dimensions, a Fibonacci lattice."""
    k = np.arange(count)
    if dimensions == 1:
        return np.array([[1.0], [-1.0]])
    if dimensions == 2:
        return np.column_stack([np.cos(2 * np.pi * k / count), np.sin(2 * np.pi * k / count)])
    if dimensions != 3:
        return random_directions(np.random.default_rng(0), count, dimensions)
    height = 1 - (2 * k + 1) / count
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
