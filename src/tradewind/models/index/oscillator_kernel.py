"""The compiled loops of the oscillator. A state is ``(now or before or slow, series, sample)``."""

import numpy as np
from numba import njit

_compiled = njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")


@_compiled
def fill_terms(state: np.ndarray, products: np.ndarray, saturation: float, terms: np.ndarray) -> None:
    """Write the right-hand side's terms as ``(term, sample)``: the state, the products, and a constant."""
    _, count, samples = state.shape
    for row in range(3 * count):
        for k in range(samples):
            terms[row, k] = state[row // count, row % count, k]
    for row in range(len(products)):
        for k in range(samples):
            left, right = state[0, products[row, 0], k], state[0, products[row, 1], k]
            left, right = min(max(left, -saturation), saturation), min(max(right, -saturation), saturation)
            terms[3 * count + row, k] = left * right
    for k in range(samples):
        terms[-1, k] = 1


@_compiled
def integrate(
    states: np.ndarray,
    operators: np.ndarray,
    products: np.ndarray,
    saturation: float,
    slow_share: float,
    paths: np.ndarray,
    terms: np.ndarray,
) -> None:
    """Step each start's state forward, changing it in place.

    ``operators`` is ``(step, init, series, term)``. ``paths`` is ``(step, init, series, sample)``, and comes
    in holding the noise. ``terms`` is scratch space.
    """
    steps, starts, count, samples = paths.shape
    for start in range(starts):
        state = states[start]
        for step in range(steps):
            fill_terms(state, products, saturation, terms)
            for series in range(count):
                new = paths[step, start, series]
                for term in range(len(terms)):
                    weight = operators[step, start, series, term]
                    for k in range(samples):
                        new[k] += weight * terms[term, k]
                for k in range(samples):
                    state[1, series, k] = state[0, series, k]
                    state[0, series, k] = new[k]
                    state[2, series, k] += slow_share * (new[k] - state[2, series, k])
