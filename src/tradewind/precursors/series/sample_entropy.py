"""The System Sample Entropy of Meng et al. (2020), for one year of data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from tradewind.errors import InputError
from tradewind.precursors.series.record import NodeRecord
from tradewind.runtime.simd import LANES, load, repeated, store, where_greater
from tradewind.timeline import Floats

MAX_PIECES = 10_000


class Pieces(NamedTuple):
    """How a node's year is cut into the pieces that are compared.

    Attributes
    ----------
    short
        The steps in a short piece.
    added
        The steps that a long piece adds, and the steps between two pieces' starts.
    per_node
        The number of pieces from each node.
    weight
        The days that a step stands for, so that one tolerance suits daily and weekly data alike.
    """

    short: int
    added: int
    per_node: int
    weight: float = 1.0

    @classmethod
    def of(cls, record: NodeRecord, m: int, p: int, length: int | None = None) -> "Pieces":
        """Convert the paper's m, p and effective length from days to steps."""
        year = record.steps(365)
        short, added, used = (max(round(days / record.step), 1) for days in (m, p, length or 365))
        count = (min(used, year) - short - added) // added + 1
        if min(m, p) < 1 or count < 1 or (length or 0) > 365:
            raise InputError(f"m = {m} and p = {p} must be positive, and fit a length of at most 365 days.")
        return cls(short, added, count, m / short if record.step > 1 else 1.0)


def match_counts(year: Floats, pieces: Pieces, tolerances: Sequence[float]) -> np.ndarray:
    """Count the matching pairs, as ``(long or short, pieces from each node, tolerance)``.

    Distances do not depend on the tolerance, and fewer pieces use a subset of them, so one pass serves all.
    """
    short, added, count, weight = pieces
    nodes = year.shape[1]
    if nodes * count > MAX_PIECES:
        raise InputError(f"{nodes} nodes give over {MAX_PIECES:,} pieces. Choose fewer nodes, or a larger p.")
    steps = added * np.arange(count) + np.arange(short + added)[:, None]
    table = np.zeros((short + added + 1, -(-nodes * count // LANES) * LANES))
    table[:-1, : nodes * count] = year[steps].reshape(short + added, -1)
    table[-1, : nodes * count] = np.tile(year.var(axis=0), count)
    blocks = np.ascontiguousarray(table.reshape(len(table), -1, LANES).swapaxes(0, 1))
    matches = _matches(blocks, nodes, count, short, np.square(tolerances) / weight)
    return matches.sum(axis=-1).cumsum(axis=1).astype(int)


@njit(cache=True, nogil=True)
def _matches(blocks: Floats, nodes: int, count: int, short: int, limits: Floats) -> Floats:
    """Count matches with earlier pieces, as ``(long or short, start of the later piece, limit, lane)``.

    ``blocks`` is ``(block, step, lane)``, with a piece in each lane and its node's variance after its last
    step.
    """
    counts, last = np.zeros((2, count, len(limits), LANES)), blocks.shape[1] - 1
    zero, one, lanes = repeated(0), repeated(1), np.arange(float(LANES))
    for piece in range(nodes * count):
        own = blocks[piece // LANES, :, piece % LANES]
        for number in range(piece // LANES + 1):
            block, squares = blocks[number], zero
            is_earlier = where_greater(repeated(piece - number * LANES), load(lanes, 0), one, zero)
            own_variance, other_variance = repeated(own[last]), load(block, last)
            variance = where_greater(other_variance, own_variance, other_variance, own_variance)
            for form, start, stop in ((1, 0, short), (0, short, last)):
                for step in range(start, stop):
                    difference = load(block, step) - repeated(own[np.uintp(step)])
                    squares = squares + difference * difference
                form_counts = counts[form, piece // nodes]
                for k, limit in enumerate(limits):
                    is_match = where_greater(repeated(limit) * variance, squares, is_earlier, zero)
                    store(form_counts, k, load(form_counts, k) + is_match)
    return counts


def entropies(year: Floats, pieces: Pieces, tolerances: Sequence[float]) -> Floats:
    """Compute ln(B/A) as ``(pieces from each node, tolerance)``; NaN where no long pieces match."""
    long, short = match_counts(year, pieces, tolerances)
    return np.log(np.where(long > 0, short, np.nan) / np.maximum(long, 1))
