"""The System Sample Entropy of Meng et al. (2020), and its two tests of a setting."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tradewind.errors import InputError
from tradewind.precursors.record import Record
from tradewind.timeline import Floats

MOST_PIECES = 10_000
TEST_NODES = 22


class Pieces(NamedTuple):
    """Each node gives ``per_node`` pieces, ``added`` steps apart, ``short`` and ``short + added`` long.

    ``weight`` is the days that a step stands for, so that one tolerance suits days and weeks alike.
    """

    short: int
    added: int
    per_node: int
    weight: float = 1.0

    @classmethod
    def of(cls, record: Record, m: int, p: int, length: int | None = None) -> "Pieces":
        """From the paper's m, p and effective length, in days."""
        year = record.steps(365)
        short, added, used = (max(round(days / record.step), 1) for days in (m, p, length or 365))
        count = (min(used, year) - short - added) // added + 1
        if min(m, p) < 1 or count < 1 or (length or 0) > 365:
            raise InputError(
                f"m = {m} and p = {p} must be positive, and fit into a length of at most 365 days."
            )
        return cls(short, added, count, m / short if record.step > 1 else 1.0)


def match_counts(year: Floats, pieces: Pieces, tolerances: Sequence[float]) -> np.ndarray:
    """Matching pairs as ``(long or short, pieces from each node, tolerance)``, for rising ``tolerances``.

    Distances do not depend on the tolerance, and fewer pieces use a subset of them, so one pass serves all.
    """
    short, added, count, weight = pieces
    nodes = year.shape[1]
    if nodes * count > MOST_PIECES:
        raise InputError(
            f"{nodes} nodes give more than {MOST_PIECES:,} pieces. Choose fewer nodes, or a larger p."
        )
    steps = added * np.arange(count)[:, None] + np.arange(short + added)
    rows = (year - year.mean())[steps].transpose(0, 2, 1).reshape(count * nodes, -1)
    variance = np.tile(year.var(axis=0), count)
    limits = np.square(tolerances) / weight
    counts = np.zeros((2, count, len(limits) + 1), int)
    for form, part in enumerate((rows, rows[:, :short])):
        squares = (part**2).sum(axis=1)
        for number in range(count):
            own, stop = slice(number * nodes, (number + 1) * nodes), (number + 1) * nodes
            distances = squares[own, None] + squares[:stop] - 2 * part[own] @ part[:stop].T
            distances /= np.maximum(variance[own, None], variance[:stop])
            distances[:, own][~np.tri(nodes, k=-1, dtype=bool)] = np.inf
            near = distances[distances < limits[-1]]
            counts[form, number] = np.bincount(
                limits.searchsorted(near, side="right"), minlength=len(limits) + 1
            )
    return counts[..., :-1].cumsum(axis=1).cumsum(axis=2)


def entropies(year: Floats, pieces: Pieces, tolerances: Sequence[float]) -> Floats:
    """ln(B/A) as ``(pieces from each node, tolerance)``; NaN where no long pieces match."""
    long, short = match_counts(year, pieces, tolerances)
    return np.log(np.where(long > 0, short, np.nan) / np.maximum(long, 1))


def spatial_trial(
    year: Floats, lat: Floats, lon: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Series from neighbouring nodes, and from anywhere: the second should be the more disordered."""
    phi, lam, centre = np.radians(lat), np.radians(lon), random.integers(len(lat))
    nearness = np.sin(phi) * np.sin(phi[centre]) + np.cos(phi) * np.cos(phi[centre]) * np.cos(
        lam - lam[centre]
    )
    neighbours = np.argsort(-nearness, kind="stable")[:TEST_NODES]
    return year[:, random.choice(neighbours, TEST_NODES)], year[:, random.choice(len(lat), TEST_NODES)]


def temporal_trial(
    year: Floats, lat: Floats, lon: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The series as they are, and with one noise added to them all: the second is the more disordered."""
    return year, year + year.std(axis=0).mean() * random.uniform(-0.5, 0.5, (len(year), 1))
