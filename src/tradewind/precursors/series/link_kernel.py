"""The compiled loops behind link strength.

A window's sum of products is the difference of two running totals, so each day's product is formed once
for each link and lag, and not once for each window. Every operation runs across `LANES` outside nodes.
"""

from typing import Any

import numpy as np
from numba import njit

from tradewind.runtime.simd import load, repeated, store, where_greater

LAGS_AT_ONCE = 41  # so that their running totals stay in the cache


@njit(cache=True, nogil=True)
def over_lags(
    basin: np.ndarray,
    outside: np.ndarray,
    first: int,
    every: int,
    window: int,
    lags: int,
    is_azimuth: bool,
    scratch: np.ndarray,
    reduced: np.ndarray,
) -> None:
    """Reduce one basin node's correlations c over the lags, for windows that end at ``first + k * every``.

    ``basin`` is ``(3, step)`` and ``outside`` is ``(3, step, lane)``: the values, and the mean and the
    scaling factor of the window that ends at each step. ``scratch`` is ``(window // every + 2, LAGS_AT_ONCE,
    lane)``. ``reduced`` is ``(window, 7, lane)``, and receives Σc, Σ|c|, Σc², the highest and lowest c, and
    the lags of those two.
    """
    x, mean_x, factor_x = basin[0], basin[1], basin[2]
    y, mean_y, factor_y = outside[0], outside[1], outside[2]
    reduced[:, :3], reduced[:, 3], reduced[:, 4] = 0, -1e300, 1e300
    # One later window starts between each two ends. The totals at its start wait in a ring until it ends.
    overlap, remainder = divmod(window, every)
    running, ring, zero = scratch[0], scratch[1:], repeated(0)
    for lowest in range(-lags, lags + 1, LAGS_AT_ONCE):
        running[:] = 0
        for number in range(-overlap, len(reduced)):
            end, slot = first + number * every, reduced[max(number, 0)]
            at_next_start, at_own_start = ring[number % len(ring)], ring[(number + 1) % len(ring)]
            total, magnitude, squares = load(slot, 0), load(slot, 1), load(slot, 2)
            high, low, high_lag, low_lag = load(slot, 3), load(slot, 4), load(slot, 5), load(slot, 6)
            for row, lag in enumerate(range(lowest, min(lowest + LAGS_AT_ONCE, lags + 1))):
                end_x, end_y = end - max(lag, 0), end - max(-lag, 0)
                sums = load(running, row)
                if number > -overlap:
                    sums = sums + _products(x, y, end_x - remainder, end_y - remainder, every - remainder)
                store(at_next_start, row, sums)
                sums = sums + _products(x, y, end_x, end_y, remainder)
                store(running, row, sums)
                if number < 0:
                    continue
                scale_x, scale_y = (end - abs(lag), end - abs(lag)) if is_azimuth else (end_x, end_y)
                from_means = repeated(window * mean_x[np.uintp(end_x)]) * load(mean_y, end_y)
                covariance = sums - load(at_own_start, row) - from_means
                c = covariance * repeated(factor_x[np.uintp(scale_x)]) * load(factor_y, scale_y)
                total, squares = total + c, squares + c * c
                magnitude = magnitude + where_greater(c, zero - c, c, zero - c)
                high_lag = where_greater(c, high, repeated(lag), high_lag)
                low_lag = where_greater(low, c, repeated(lag), low_lag)
                high, low = where_greater(c, high, c, high), where_greater(low, c, c, low)
            for row, lanes in enumerate((total, magnitude, squares, high, low, high_lag, low_lag)):
                store(slot, row, lanes)


@njit(inline="always")
def _products(x: np.ndarray, y: np.ndarray, end_x: int, end_y: int, count: int) -> Any:
    """Sum the products of the ``count`` values of x and y up to those ends."""
    total = repeated(0)
    for back in range(count):
        total = total + repeated(x[np.uintp(end_x - back)]) * load(y, end_y - back)
    return total


@njit(cache=True, nogil=True, error_model="numpy")
def running_moments(table: np.ndarray, window: int, is_scaled: bool) -> None:
    """From the values in ``table[0]``, fill in the means and scaling factors that `over_lags` takes."""
    values, (total, squares) = table[0], np.zeros((2, table.shape[2]))
    for step in range(len(values)):
        for node in range(table.shape[2]):
            new, old = values[step, node], values[step - window, node] if step >= window else 0.0
            total[node] += new - old
            squares[node] += new * new - old * old
            spread = squares[node] - total[node] ** 2 / window if is_scaled else window
            table[1, step, node] = total[node] / window
            table[2, step, node] = 1 / np.sqrt(max(spread, 1e-100))


@njit(cache=True, nogil=True, error_model="numpy")
def add_links(reduced: np.ndarray, is_usable: np.ndarray, lags: int, totals: np.ndarray) -> None:
    """Add the statistics of the usable ``(window, lane)`` links to ``totals``, from `over_lags`' results."""
    share = 1 / (2 * lags + 1)
    for number, slot in enumerate(reduced):
        for lane in range(is_usable.shape[1]):
            if not is_usable[number, lane]:
                continue
            mean, magnitude, squares = share * slot[0, lane], share * slot[1, lane], share * slot[2, lane]
            high, low, spread = slot[3, lane], slot[4, lane], np.sqrt(squares - mean**2)
            strength = (max(high, -low) - magnitude) / np.sqrt(squares - magnitude**2)
            weights = (high - mean) / spread, (mean - low) / spread
            statistics = (strength, *weights, slot[5, lane], slot[6, lane], high, low, mean, spread)
            for k, value in enumerate(statistics):
                totals[number, k] += value
