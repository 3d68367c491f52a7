"""Percolation, and the other attributes of a correlation network in Nooteboom et al. (2018)."""

import numpy as np
from numba import njit

from tradewind.timeline import Floats

CLUSTER_SIZES = (2, 3, 4)
STATISTICS = {
    **{f"c{size}": f"share of nodes in clusters of {size}" for size in CLUSTER_SIZES},
    "giant": "share of nodes in the largest cluster",
    "largest_jump": "largest growth of that share as links are added, strongest first",
    "zonal_skewness": "skewness in longitude of the nodes' degree",
}
JOINT_STATISTICS = {
    "cross_clustering": "mean share of a node's neighbours in the second field that are linked",
    "connectivity": "algebraic connectivity of the two fields' joint network",
}


def link_weights(values: Floats, lags: int = 0) -> np.ndarray:
    """Return the largest size of each pair's correlation over the lags, as ``(node, node)``.

    ``values`` is ``(step, node)``. Its first ``lags`` steps lie before the window, for the lags to reach.
    """
    latest = _standardised(values[lags:])
    weights = latest @ latest.T
    np.abs(weights, out=weights)
    for lag in range(1, lags + 1):
        np.maximum(weights, np.abs(latest @ _standardised(values[lags - lag : -lag]).T), out=weights)
    return np.maximum(weights, weights.T) if lags else weights


def attributes(
    weights: np.ndarray, threshold: float, skewness_threshold: float, eastward: Floats
) -> dict[str, float]:
    """Compute one network's `STATISTICS`. ``eastward`` is each node's distance east, in degrees."""
    sizes, jump = percolate(np.ascontiguousarray(weights), threshold)
    counts = {f"c{size}": size * np.sum(sizes == size) for size in CLUSTER_SIZES}
    counts |= {"giant": sizes.max(), "largest_jump": jump}
    shares = {name: float(count / len(weights)) for name, count in counts.items()}
    return shares | {"zonal_skewness": zonal_skewness(weights > skewness_threshold, eastward)}


def joint_attributes(weights: np.ndarray, first: int, threshold: float) -> dict[str, float]:
    """Compute the `JOINT_STATISTICS` of two fields. The ``first`` nodes belong to the first field."""
    return {
        "cross_clustering": cross_clustering(weights > threshold, first),
        "connectivity": algebraic_connectivity(weights, threshold),
    }


def _standardised(values: Floats) -> np.ndarray:
    centred = values - values.mean(axis=0)
    return np.ascontiguousarray((centred / np.sqrt((centred**2).sum(axis=0) + 1e-300)).T, dtype=np.float32)


def percolate(weights: np.ndarray, threshold: float) -> tuple[np.ndarray, int]:
    """Return the clusters' sizes at ``threshold``, and the giant component's largest jump, in nodes.

    Only the links of the maximum spanning tree ever join two clusters, so it gives both exactly.
    """
    parents, strengths = _spanning_tree(weights)
    order = np.argsort(-strengths, kind="stable")[:-1]
    return _join(order, parents, int((strengths > threshold).sum()))


@njit(cache=True, nogil=True)
def _spanning_tree(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Prim's method: each node's parent, and the weight of its link to it. The root has a weight of −1."""
    count = len(weights)
    # Non-negative floats rank as their bits do, and integer maxima vectorise.
    ranks = weights.view(np.int32)
    best, is_out = np.full(count, -1, np.int32), np.ones(count, np.bool_)
    parents, strengths, newest = np.zeros(count, np.int32), np.full(count, -1, np.float32), 0
    for _ in range(count - 1):
        is_out[newest], best[newest] = False, -1
        row, highest = ranks[newest], np.int32(-1)
        for node in range(count):
            is_better = is_out[node] & (row[node] > best[node])
            parents[node] = newest if is_better else parents[node]
            best[node] = row[node] if is_better else best[node]
            highest = max(highest, best[node])
        newest = 0
        while best[newest] != highest:
            newest += 1
        strengths[newest] = weights[parents[newest], newest]
    return parents, strengths


@njit(cache=True, nogil=True)
def _join(order: np.ndarray, parents: np.ndarray, above: int) -> tuple[np.ndarray, int]:
    """Add the tree's links in ``order``, by union-find. Clusters are measured after ``above`` links."""
    roots, sizes = np.arange(len(parents)), np.ones(len(parents), np.int64)
    at_threshold, giant, jump = sizes.copy(), 1, 0
    for added, node in enumerate(order):
        one, other = _root(roots, node), _root(roots, parents[node])
        roots[one], sizes[other], sizes[one] = other, sizes[one] + sizes[other], 0
        jump, giant = max(jump, sizes[other] - giant), max(giant, sizes[other])
        if added + 1 == above:
            at_threshold = sizes.copy()
    return at_threshold[at_threshold > 0], jump


@njit(inline="always")
def _root(roots: np.ndarray, node: int) -> int:
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node


def zonal_skewness(is_linked: np.ndarray, eastward: Floats) -> float:
    """Compute the skewness of mean degree over longitude. It is positive when links gather in the west."""
    longitudes, column = np.unique(eastward, return_inverse=True)
    links = is_linked.view(np.uint8).sum(axis=1, dtype=np.uint16) - is_linked.diagonal()
    degree = np.bincount(column, links) / np.bincount(column)
    if np.count_nonzero(degree) < 2 or np.isnan(longitudes).any():
        return np.nan
    offsets = longitudes - np.average(longitudes, weights=degree)
    return float(np.average(offsets**3, weights=degree) / np.average(offsets**2, weights=degree) ** 1.5)


def cross_clustering(is_linked: np.ndarray, first: int) -> float:
    """Average, over the ``first`` nodes, the linked share of pairs of their neighbours among the rest."""
    to_rest = is_linked[:, first:].astype(np.float32)
    across, within = to_rest[:first], to_rest[first:]
    np.fill_diagonal(within, 0)
    neighbours, linked_pairs = across.sum(axis=1), ((across @ within) * across).sum(axis=1)
    return float(np.mean(linked_pairs / np.maximum(neighbours * (neighbours - 1), 1)))


def algebraic_connectivity(weights: np.ndarray, threshold: float) -> float:
    """Return the Laplacian's second smallest eigenvalue. It is zero unless the network is connected."""
    from scipy.linalg import eigvalsh

    if len(percolate(weights, threshold)[0]) > 1:
        return 0.0
    adjacency = (weights > threshold).astype(float)
    return float(eigvalsh(np.diag(adjacency.sum(axis=1)) - adjacency, subset_by_index=(1, 1))[0])
