"""The mean link strength S(t) of Ludescher et al., and the link attributes of Gozolchiani et al."""

from dataclasses import dataclass

import numpy as np

from tradewind.evaluate.significance import phase_shifted
from tradewind.precursors.series import link_kernel
from tradewind.runtime.alignment import aligned_zeros
from tradewind.runtime.checks import check_choice
from tradewind.runtime.executor import in_threads
from tradewind.runtime.progress import Progress, tracked
from tradewind.runtime.simd import LANES
from tradewind.timeline import Floats

STATISTICS = {
    "link_strength": "mean link strength S",
    "positive_weight": "mean of (highest − mean) / deviation of the links' correlations",
    "negative_weight": "mean of (mean − lowest) / deviation of the links' correlations",
    "lag_of_max": "mean days by which the basin leads, at the highest correlation",
    "lag_of_min": "mean days by which the basin leads, at the lowest correlation",
    "max_correlation": "mean of the links' highest correlation",
    "min_correlation": "mean of the links' lowest correlation",
    "mean_correlation": "mean of the links' correlation over the lags",
    "sd_correlation": "mean of the links' deviation over the lags",
}
SCALINGS = ("pearson", "covariance", "azimuth")
SURROGATE_NODES = 2 * LANES


@dataclass(frozen=True)
class LagWindows:
    """The windows' ``length``, their longest lag and their spacing, all in steps.

    The ``azimuth`` scaling divides both series by their shifted windows' deviations, as that project does.
    """

    length: int = 365
    lags: int = 200
    every: int = 10
    scaling: str = "pearson"

    def __post_init__(self) -> None:
        check_choice("scaling", self.scaling, SCALINGS)

    @property
    def span(self) -> int:
        """The steps that one window needs, with its lags."""
        return self.length + self.lags


def link_means(
    values: Floats,
    is_basin: np.ndarray,
    is_usable: np.ndarray,
    windows: LagWindows,
    progress: Progress | None = None,
) -> Floats:
    """Average the `STATISTICS` over the links between usable nodes, as ``(window, statistic)``.

    ``values`` is ``(step, node)`` without gaps, and begins with the first window's longest lag.
    ``is_usable`` is ``(window, node)``. Lags are in steps.
    """
    basin, outside = np.flatnonzero(is_basin), np.flatnonzero(~is_basin)
    basin_tables = np.ascontiguousarray(_with_moments(values[:, basin], windows).transpose(2, 0, 1))

    def block_totals(nodes: np.ndarray) -> Floats:
        block = _with_moments(values[:, np.resize(nodes, LANES)], windows)
        overlap = windows.length // windows.every
        scratch = aligned_zeros(overlap + 2, link_kernel.LAGS_AT_ONCE, LANES, dtype=float)
        reduced = aligned_zeros(len(is_usable), 7, LANES, dtype=float)
        totals = np.zeros((len(is_usable), len(STATISTICS)))
        for node, basin_table in zip(basin, basin_tables, strict=True):
            link_kernel.over_lags(
                basin_table, block, windows.span - 1, windows.every, windows.length, windows.lags,
                windows.scaling == "azimuth", scratch, reduced,
            )  # fmt: skip
            link_kernel.add_links(reduced, is_usable[:, nodes] & is_usable[:, [node]], windows.lags, totals)
        return totals

    blocks = np.split(outside, range(LANES, len(outside), LANES))
    totals = np.sum(in_threads(block_totals, blocks, "Link strength", progress), axis=0)
    if windows.scaling == "azimuth":  # its deviation has one less in the divisor
        totals[:, 0] *= np.sqrt(2 * windows.lags / (2 * windows.lags + 1))
    links = is_usable[:, basin].sum(axis=1) * is_usable[:, outside].sum(axis=1)
    return totals / np.where(links > 0, links, np.nan)[:, None]


def uncoupled_strength(
    values: Floats,
    is_basin: np.ndarray,
    is_usable: np.ndarray,
    windows: LagWindows,
    seed: int,
    progress: Progress | None,
) -> Floats:
    """Compute S for surrogate nodes, which keep each window's autocorrelations and lose all coupling.

    The windows then share no sums, so evenly chosen outside nodes stand in for all of them, for speed.
    """
    phases = np.random.default_rng(seed).random((windows.span, len(is_basin)))
    single = LagWindows(windows.length, windows.lags, windows.length, windows.scaling)

    def strength(number: int) -> float:
        basin, outside = (np.flatnonzero(is_usable[number] & side) for side in (is_basin, ~is_basin))
        if not len(basin) or not len(outside):
            return np.nan
        nodes = np.concatenate([basin, outside[:: -(-len(outside) // SURROGATE_NODES)]])
        window = phase_shifted(values[number * windows.every :][: windows.span, nodes], phases[:, nodes])
        return link_means(window, is_basin[nodes], np.ones((1, len(nodes)), bool), single)[0, 0]

    return np.array([strength(n) for n in tracked(range(len(is_usable)), "Uncoupled nodes", progress)])


def _with_moments(values: Floats, windows: LagWindows) -> Floats:
    """Stack the values with their running means and scaling factors, as ``(3, step, node)``."""
    table, length = aligned_zeros(3, *values.shape, dtype=float), windows.length
    np.subtract(values, values[:length].mean(axis=0), out=table[0])
    link_kernel.running_moments(table, length, windows.scaling != "covariance")
    return table
