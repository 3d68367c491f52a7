"""Ridge regression whose penalty is not chosen, but averaged over by the evidence of a whole region.

Each term of the regression acts either nowhere, or in some share of the cells with some strength. Every such
hypothesis gives each cell a ridge penalty, and counts by its posterior probability. So one cell's chance
correlation is ignored, unless the region as a whole shows more of them than chance would.
"""

import numpy as np
from scipy.special import softmax

from tradewind.timeline import Floats

# A strength is the variance of a true coefficient over that of its sampling error.
STRENGTHS, STRENGTH_PRIOR = np.array([0.5, 2, 8, 32]), np.array([8, 4, 2, 1]) / 15
SHARES, SHARE_PRIOR = np.array([0.1, 0.5, 1]), np.array([1, 1, 2]) / 4
NO_EFFECT_PRIOR = 0.35


def kept_shares(squared_t: Floats, freedom: int, independent_cells: float) -> Floats:
    """Return the share of each least-squares coefficient to keep.

    ``squared_t`` holds the squared t statistics of orthogonal terms as ``(term, cell)``, with ``freedom``
    degrees of freedom. Together, the cells weigh as much as ``independent_cells``.
    """
    strength = STRENGTHS[:, None, None].astype(squared_t.dtype)
    share = SHARES[:, None, None, None].astype(squared_t.dtype)
    ratio = (freedom + squared_t) / (freedom + squared_t / (1 + strength))
    bayes_factor = ratio ** ((freedom + 1) / 2) / np.sqrt(1 + strength)
    likelihood = 1 - share + share * bayes_factor
    prior = np.outer(SHARE_PRIOR, STRENGTH_PRIOR) * (1 - NO_EFFECT_PRIOR) / NO_EFFECT_PRIOR
    log_odds = independent_cells * np.log(likelihood).mean(axis=-1) + np.log(prior)[..., None]
    with_no_effect = np.vstack([np.zeros(len(squared_t)), log_odds.reshape(-1, len(squared_t))])
    posterior = softmax(with_no_effect, axis=0)[1:].reshape(*log_odds.shape, 1).astype(squared_t.dtype)
    return ((posterior * share / likelihood).sum(axis=0) * bayes_factor * strength / (1 + strength)).sum(0)


def independent_cells(residuals: Floats, freedom: int) -> float:
    """Estimate the spatial degrees of freedom of ``(year, cell)``, from how alike the years' maps are."""
    gram = (residuals @ residuals.T).astype(float)
    if not np.trace(gram) > 0:
        return 1.0
    likeness = np.sum(gram**2) / np.trace(gram) ** 2 - 1 / freedom
    return float(1 / max(likeness, 1 / residuals.shape[1]))
