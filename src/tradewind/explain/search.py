"""Searches for the conditional nonlinear optimal perturbation (CNOP) among a few variables.

The CNOP is the perturbation, no larger than a given size, that moves the target's path furthest. The search
works with points: perturbations divided by the system's weights, so that the constraint is a ball.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from tradewind.explain.protocols import Emulable, Expensive, Perturbable
from tradewind.runtime.executor import Executor
from tradewind.timeline import Floats

FIRST_DIRECTIONS, DIRECTIONS = 31, 255  # over the sphere; with the unperturbed run they fill blocks of 16
PROMISING_DIRECTIONS = 64  # of the many, which a rough response adds to the first
ROUNDS, CAP_POINTS = 3, 16  # each round tries so many more directions in a cap around a peak
FIRST_RADIUS, SHRINK = 0.3, 0.35  # of the cap, in radians, and its factor in each round
MIN_SEPARATION = np.radians(60)  # of the two peaks that are refined
MAX_FITTED_VARIABLES = 3  # with more, a polynomial has too many terms for these runs
SMOOTH_SPHERE, SMOOTH_CAP = 0.05, 0.005  # the largest misfits of a smooth response, relative to its growth
HOPELESS = 0.85  # a smooth second peak under this share of the first is left alone
MARGIN, RIVAL = 2, 0.98  # a peak is refined while so many misfits would bring it to this share of the best
RUNS_PER_TERM, MAX_MISFIT = 4, 0.01  # of a quadratic that stands in for the model; the misfit is relative
COBYLA_RUNS = 40  # from one start, roughly
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))

# The target's paths as (run, month), for unit vectors as (run, variable) and a number of months.
_Run = Callable[[Floats, int], Floats]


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
    scale = size * np.array(system.weights)

    def run(directions: Floats, months: int) -> Floats:
        return system.run(directions * scale, months)

    search = _emulated if isinstance(system, Emulable) and system.is_run_singly else _refined
    return [best._replace(point=size * best.point) for best in search(run, len(scale), leads)]


class _Polynomial(NamedTuple):
    """The response as a function of direction, with ``coefficients`` and ``misfits`` by month."""

    degree: int
    coefficients: Floats
    misfits: Floats

    @classmethod
    def fit(cls, directions: Floats, responses: Floats, degree: int) -> "_Polynomial":
        terms = _terms(directions, degree)
        coefficients = np.linalg.pinv(terms) @ responses
        return cls(degree, coefficients, terms @ coefficients - responses)

    def run(self, directions: Floats, months: int | None = None) -> Floats:
        return _terms(directions, self.degree) @ self.coefficients[:, :months]

    def growth(self, directions: Floats) -> Floats:
        return np.linalg.norm(self.run(directions), axis=1)

    @property
    def misfit_by_run(self) -> Floats:
        return np.linalg.norm(self.misfits, axis=1)


def _terms(directions: Floats, degree: int) -> Floats:
    """The products of ``degree`` coordinates, and of one fewer. On a sphere they include the lower ones."""
    coordinates = range(directions.shape[1])
    factors = (list(combinations_with_replacement(coordinates, n)) for n in (degree - 1, degree))
    return np.hstack([directions[:, chosen].prod(axis=2) for chosen in factors])


class _Trials:
    """The directions that have been run for one lead, and their growth."""

    def __init__(self, run: _Run, reference: Floats, directions: Floats, responses: Floats) -> None:
        self.run, self.reference = run, reference
        self.directions, self.growth = directions, np.linalg.norm(responses, axis=1)

    def attempt(self, directions: Floats) -> Floats:
        """Run more directions, and return their responses."""
        return self.add(directions, self.run(directions, len(self.reference)))

    def add(self, directions: Floats, paths: Floats) -> Floats:
        responses = paths[:, : len(self.reference)] - self.reference
        self.directions = np.vstack([self.directions, directions])
        self.growth = np.append(self.growth, np.linalg.norm(responses, axis=1))
        return responses

    def best_near(self, centre: Floats, radius: float) -> int:
        return int(np.where(self.directions @ centre >= np.cos(radius), self.growth, -1).argmax())

    @property
    def optimum(self) -> Optimum:
        return Optimum(self.directions[self.growth.argmax()], self.growth.max(), len(self.growth) + 1)


def _first_trials(run: _Run, lattice: Floats, leads: Sequence[int]) -> tuple[list[_Trials], Floats]:
    """Run the lattice once for all leads. Returns the trials of each, and the responses."""
    paths = run(np.vstack([0 * lattice[0], lattice]), max(leads))
    responses = paths[1:] - paths[0]
    return [_Trials(run, paths[0, :lead], lattice, responses[:, :lead]) for lead in leads], responses


def _emulated(run: _Run, dimensions: int, leads: Sequence[int]) -> list[Optimum]:
    """Search a quadratic that is fitted to a few runs, and then run the model itself at each optimum.

    A model that the quadratic does not fit gets the full search.
    """
    lattice = _lattice(dimensions, RUNS_PER_TERM * _terms(np.eye(dimensions), 2).shape[1])
    by_lead, responses = _first_trials(run, lattice, leads)
    fit = _Polynomial.fit(lattice, responses, 2)
    if any(np.linalg.norm(fit.misfits[:, :n]) > MAX_MISFIT * np.linalg.norm(responses[:, :n]) for n in leads):
        return [best._replace(runs=best.runs + len(lattice) + 1) for best in _refined(run, dimensions, leads)]
    for trials, proposal in zip(by_lead, _refined(fit.run, dimensions, leads), strict=True):
        trials.attempt(proposal.point[None])
    return [trials.optimum for trials in by_lead]


def _refined(run: _Run, dimensions: int, leads: Sequence[int]) -> list[Optimum]:
    """Cover the sphere once for all leads, then refine the highest peak and the highest one far from it.

    Where the response is smooth, polynomials find the peaks between the runs, so that few are needed.
    """
    if dimensions > MAX_FITTED_VARIABLES:
        by_lead, _ = _first_trials(run, _lattice(dimensions, DIRECTIONS), leads)
        for trials in by_lead:
            _climb_at_random(trials)
        return [trials.optimum for trials in by_lead]
    by_lead, responses = _first_trials(run, _lattice(dimensions, FIRST_DIRECTIONS), leads)
    summits = np.array([_climb(t, _peaks(t, responses[:, : len(t.reference)])) for t in by_lead])
    for trials, summit, path in zip(by_lead, summits, run(summits, max(leads)), strict=True):
        trials.add(summit[None], path[None])
    return [trials.optimum for trials in by_lead]


def _peaks(trials: _Trials, responses: Floats) -> Floats:
    """The peaks of a cubic through the first runs.

    If it misses those runs, the model has switches that may cause narrow peaks, so more directions are run.
    """
    fit = _Polynomial.fit(trials.directions, responses, 3)
    lattice = _lattice(trials.directions.shape[1], DIRECTIONS)
    growth = fit.growth(lattice)
    # A misfit matters only as far as the growth there comes near the highest.
    if (fit.misfit_by_run * trials.growth).max() <= SMOOTH_SPHERE * growth.max() ** 2:
        first, second = _highest_two(lattice, growth)
        return lattice[[first] if growth[second] < HOPELESS * growth[first] else [first, second]]
    trials.attempt(lattice[np.argsort(-growth)[:PROMISING_DIRECTIONS]])
    return trials.directions[_highest_two(trials.directions, trials.growth)]


def _highest_two(directions: Floats, growth: Floats) -> list[int]:
    best = int(growth.argmax())
    is_far = directions @ directions[best] <= np.cos(MIN_SEPARATION)
    return [best, int(np.where(is_far, growth, -1).argmax())]


def _climb(trials: _Trials, peaks: Floats) -> Floats:
    """Run ever smaller caps around each peak, until a quadratic fits it or it falls behind the other.

    Returns the highest summit of those quadratics, which has not been run.
    """
    summit, height = peaks[0], 0.0
    for number in range(ROUNDS):
        radius, unsettled = FIRST_RADIUS * SHRINK**number, []
        caps = [_cap(peak, radius, CAP_POINTS, number) for peak in peaks]
        responses = np.split(trials.attempt(np.vstack(caps)), len(caps))
        for peak, cap, response in zip(peaks, caps, responses, strict=True):
            fit, best = _Polynomial.fit(cap, response, 2), trials.best_near(peak, radius)
            misfit = fit.misfit_by_run.max()
            if trials.growth[best] + MARGIN * misfit < RIVAL * trials.growth.max():
                continue
            top = _summit(fit, peak, radius)
            if misfit > SMOOTH_CAP * trials.growth[best]:
                unsettled.append(trials.directions[best])
            elif top @ peak < np.cos(0.9 * radius):  # the slope goes on beyond the cap
                unsettled.append(top)
            elif (expected := fit.growth(top[None])[0]) > height:
                summit, height = top, expected
        if not unsettled:
            break
        peaks = np.array(unsettled)
    return summit


def _summit(fit: _Polynomial, centre: Floats, radius: float) -> Floats:
    """The direction in a cap for which the polynomial grows most."""
    for width in (radius, radius / 8):
        cap = _cap(centre, width, 128, 0)
        centre = cap[fit.growth(cap).argmax()]
    return centre


def _climb_at_random(trials: _Trials) -> None:
    """Among many variables, try random directions in a wide cap around each peak, and narrow it slowly."""
    best = _highest_two(trials.directions, trials.growth)
    peaks, heights = trials.directions[best], trials.growth[best]
    for number, radius in enumerate(np.geomspace(0.6, 0.006, 12 * peaks.shape[1], endpoint=False)):
        caps = np.stack([_cap(peak, radius, CAP_POINTS, number) for peak in peaks])
        growth = np.linalg.norm(trials.attempt(caps.reshape(-1, peaks.shape[1])), axis=1).reshape(2, -1)
        improved = growth.max(axis=1) > heights
        peaks[improved] = caps[[0, 1], growth.argmax(axis=1)][improved]
        heights = np.maximum(heights, growth.max(axis=1))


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


def _cap(centre: Floats, radius: float, count: int, turn: int) -> Floats:
    """Directions within ``radius`` radians of the centre, spread like a sunflower's seeds."""
    across = np.linalg.svd(centre[None])[2][1:]
    k = np.arange(count)
    if len(across) > 2:
        offsets = random_directions(np.random.default_rng(turn), count, len(across))
    else:
        angle = _GOLDEN_ANGLE * k + turn
        offsets = np.column_stack([np.cos(angle), np.sin(angle)])[:, : len(across)]
    return _unit(centre + radius * np.sqrt((k[:, None] + 0.5) / count) * offsets @ across)
