"""Scores of a forecast that is a single value, such as an ensemble's mean."""

from collections.abc import Iterator, Sequence

import numpy as np

from tradewind.timeline import Floats

ROUND_OFF = 1e-12  # a variance below this share of the mean square counts as zero


def correlation(
    forecast: Floats,
    observed: Floats,
    weights: Floats | None = None,
    *,
    axis: int = 0,
    if_constant: float = np.nan,
) -> Floats:
    """Pearson's correlation, over the cases in which both values are present.

    Parameters
    ----------
    forecast, observed
        Arrays that broadcast against each other.
    weights
        The weight of each case, such as its area. A matrix ``(resample, case)``, as from
        `Bootstrap.counts`, gives one correlation for each resample, on a new first axis.
    axis
        The axis along which the cases lie.
    if_constant
        The result where either series does not vary, so that the correlation is undefined. Zero lets
        a constant forecast count as having no skill in a mean over many places.

    Examples
    --------
    >>> print(correlation(np.array([1.0, 2.0, 3.0, 4.0]), np.array([2.0, 6.0, 4.0, np.nan])).round(3))
    0.5
    """
    forecast, observed = (np.moveaxis(each, axis, 0) for each in np.broadcast_arrays(forecast, observed))
    weights = np.ones(len(forecast)) if weights is None else weights
    is_paired = np.isfinite(forecast) & np.isfinite(observed)
    total = np.maximum(np.tensordot(weights, is_paired, 1), 1e-300)
    terms = moment_terms(_departures(forecast, is_paired), _departures(observed, is_paired))
    return correlation_from_moments([np.tensordot(weights, term, 1) / total for term in terms], if_constant)


def moment_terms(forecast: Floats, observed: Floats) -> Iterator[Floats]:
    """The five terms of each case whose means `correlation_from_moments` takes."""
    yield forecast
    yield observed
    yield forecast * forecast
    yield observed * observed
    yield forecast * observed


def correlation_from_moments(moments: Sequence[Floats], if_constant: float = np.nan) -> Floats:
    """Pearson's correlation from the means of `moment_terms`, however those were grouped or weighted."""
    f, o, ff, oo, fo = moments
    forecast_variance, observed_variance = ff - f**2, oo - o**2
    varies = (forecast_variance > ROUND_OFF * ff) & (observed_variance > ROUND_OFF * oo)
    scale = np.sqrt(np.maximum(forecast_variance * observed_variance, 1e-300))
    return np.where(varies, (fo - f * o) / scale, if_constant)


def rmse(forecast: Floats, observed: Floats, *, axis: int = 0) -> Floats:
    """The root-mean-square error along ``axis``, over the cases in which both values are present."""
    squares = (forecast - observed) ** 2
    count = np.isfinite(squares).sum(axis)
    return np.sqrt(np.nansum(squares, axis) / np.where(count > 0, count, np.nan))


def nrmse(forecast: Floats, observed: Floats, *, axis: int = 0) -> Floats:
    """The `rmse` divided by the `joint_range`, as in Dijkstra et al. (2019)."""
    return rmse(forecast, observed, axis=axis) / joint_range(forecast, observed, axis=axis)


def joint_range(forecast: Floats, observed: Floats, *, axis: int = 0) -> Floats:
    """The highest value of either series minus the lowest, over the cases in which both are present."""
    highest, lowest = np.maximum(forecast, observed), np.minimum(forecast, observed)
    return np.fmax.reduce(highest, axis) - np.fmin.reduce(lowest, axis)


def _departures(values: Floats, is_paired: np.ndarray) -> Floats:
    """Each series minus its first value, so that squares of totals keep their digits. Gaps are zero."""
    if is_paired.all():
        return values - values[:1]
    first = np.take_along_axis(values, is_paired.argmax(axis=0)[None], axis=0)
    return np.where(is_paired, values - first, 0)
