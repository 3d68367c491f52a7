"""Ridge regression, and the leave-one-out errors by which its penalty is chosen.

`solve_ridge` suits many samples of a few predictors. The rest suits a few years of many cells: it works in
the principal components of the predictors, where ridge keeps a share of each one, its *filter factor*.
"""

import numpy as np

from tradewind.errors import InputError
from tradewind.timeline import Floats

MAX_LEVERAGE = 1 - 1e-9
SAFE_PENALTY = 0.01  # of a sample's variance; under a smaller one, an inverse would magnify the round-off


def solve_ridge(gram: Floats, moments: Floats, penalties: Floats) -> tuple[Floats, float]:
    """Return the weights and their effective number, from ``x.T @ x``, ``x.T @ y`` and a penalty for each."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    penalised = gram.astype(float, order="C")
    penalised.flat[:: len(gram) + 1] += penalties
    # The matrix is symmetric, so its transpose is the same one in the layout that LAPACK works on in place.
    upper, failed = dpotrf(penalised.T, overwrite_a=True)
    if failed:
        raise InputError("The ridge penalty is too small for these data. Raise it.")
    # One triangular inverse gives both results, at a third of the cost of a full inverse.
    root = dtrtri(upper, overwrite_c=True)[0]
    return root @ (root.T @ moments), len(penalties) - float(penalties @ np.einsum("ij,ij->i", root, root))


def filter_factors(variances: Floats, penalties: Floats) -> Floats:
    """Return the share of each principal component that each penalty keeps, as ``(penalty, component)``."""
    return variances / (variances + penalties[:, None])


def leave_one_out_errors(
    pcs: Floats, factors: Floats, y: Floats, trend_leverage: Floats | float = 0
) -> Floats:
    """Find each sample's error when it is left out of the fit, without fitting again.

    Parameters
    ----------
    pcs
        The centred predictors' principal components, as orthonormal columns.
    factors
        Filter factors as ``(setting, component)``: ridge's, or ones and zeros for a truncation.
    y
        The centred predictands, as ``(sample, predictand)``.
    trend_leverage
        Each sample's leverage on a trend that was removed from ``y``.

    Returns
    -------
    numpy.ndarray
        Observed less predicted, as ``(setting, sample, predictand)``.
    """
    leverage = factors @ pcs.T**2 + 1 / len(pcs) + trend_leverage
    fitted = pcs @ (factors[..., None] * (pcs.T @ y))
    return (y - fitted) / (1 - np.minimum(leverage, MAX_LEVERAGE))[..., None]


def kernel_ridge(gram: Floats, y: Floats, penalties: Floats) -> tuple[Floats, Floats, Floats]:
    """Fit each predictand with a constant, and with the penalty that has the least leave-one-out error.

    Parameters
    ----------
    gram
        ``x @ x.T``, of predictors that need not be centred.
    y
        The predictands, as ``(sample, predictand)``.
    penalties
        Those to choose from, in the units of ``gram``.

    Returns
    -------
    duals
        As ``(predictand, sample)``. The weights of the predictors are ``duals @ x``.
    constants
        One for each predictand.
    errors
        The leave-one-out errors, shaped as ``y``.
    """
    means, anomalies = gram.mean(axis=0), y - y.mean(axis=0)
    centred = gram - means - means[:, None] + means.mean()
    # With nothing to choose, an inverse is several times quicker than eigenvectors.
    if len(penalties) == 1 and penalties[0] > SAFE_PENALTY * gram.diagonal().mean():
        inverse = np.linalg.inv(centred + penalties * np.eye(len(y))) - 1 / (len(y) * penalties)
        duals = anomalies.T @ inverse
        return duals, y.mean(axis=0) - duals @ means, (duals / inverse.diagonal()).T
    variances, pcs = np.linalg.eigh(centred)
    variances = np.maximum(variances, 0)
    errors = leave_one_out_errors(pcs, filter_factors(variances, penalties), anomalies)
    best = (errors**2).sum(axis=1).argmin(axis=0)
    duals = anomalies.T @ pcs / (variances + penalties[best, None]) @ pcs.T
    return duals, y.mean(axis=0) - duals @ means, errors[best, :, np.arange(len(best))].T
