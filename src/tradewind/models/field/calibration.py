"""How far a model of fields can be trusted, judged from its forecasts of held-out training years."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats

MAX_EXPLAINED = 0.99
MAX_WEIGHT, MAX_SLOPE = 1.5, 1.3
POOLED_WEIGHT = 100.0  # of the whole field's slope, against a cell's own sum of squared forecasts
SIGNAL_ERROR = 5.0  # over the number of years: the variance that a signal of one deviation adds
MAX_SMOOTHNESS, SOME_SKILL = 0.8, 0.015  # the latter is a share of the variance
# What is believed of a forecast's weight before its record is seen.
USUAL_WEIGHT, WEIGHT_DEVIATION, CHANCE_OF_NO_SKILL = 0.75, 0.25, 0.15


@saveable("calibration")
@dataclass(frozen=True)
class Calibration:
    """How to turn each cell's forecast into a distribution.

    Attributes
    ----------
    slope
        That of the outcomes on the held-out forecasts.
    explained
        The share of the variance that those forecasts explain.
    signal_error
        How much a large forecast widens the distribution, since its coefficients are uncertain.
    smoothness
        How far to correct the odds for the sampling error of the terciles. Without skill it is zero.
    of_targets
        The same for the mean of each named region.
    """

    slope: Floats | float
    explained: Floats | float
    signal_error: float = 0.0
    smoothness: Floats | float = 0.0
    of_targets: Calibration | None = None

    @classmethod
    def of(cls, observed: Floats, errors: Floats) -> Calibration:
        """Fit to standardised anomalies and the errors of their held-out forecasts, as ``(year, cell)``."""
        forecast = observed - errors
        return cls.about(field_weights(forecast[None], observed, [USUAL_WEIGHT])[0], forecast, observed)

    @classmethod
    def about(cls, pooled: float, forecast: Floats, observed: Floats) -> Calibration:
        """Shrink each cell's slope toward the whole field's, since one cell's few years say little.

        Both arrays are ``(year, cell)``, and zero in any gaps.
        """
        products, squares, total = (
            np.einsum("ij,ij->j", *pair)
            for pair in ((forecast, observed), (forecast, forecast), (observed, observed))
        )
        slope = (products + POOLED_WEIGHT * pooled) / (squares + POOLED_WEIGHT)
        slope = np.clip(slope, 0, min(2 * pooled, max(MAX_SLOPE, pooled)))
        signal = slope**2 * squares
        noise = np.maximum(total - 2 * slope * products + signal, 0)
        explained = np.minimum(signal / np.maximum(signal + noise, 1e-30), MAX_EXPLAINED)
        smoothness = MAX_SMOOTHNESS * np.minimum(explained / SOME_SKILL, 1)
        return cls(slope, explained, SIGNAL_ERROR / len(observed), smoothness)

    def of_regions(self, weights: Floats) -> Calibration:
        """Return that of the named regions, or the mean of their cells' if the model did not measure it."""
        if self.of_targets:
            return self.of_targets
        slope, explained, smoothness = (
            np.sum(weights * each, axis=1) for each in (self.slope, self.explained, self.smoothness)
        )
        return Calibration(slope, explained, self.signal_error, smoothness)


UNCALIBRATED = Calibration(1.0, 0.0)  # for files of format 1, whose odds come from the spread


def field_weights(forecasts: Floats, observed: Floats, usual: list[float]) -> Floats:
    """Return one weight for each of the held-out ``forecasts``, which are ``(forecast, year, cell)``.

    This is a Bayesian regression over all cells. Its prior is centred on the ``usual`` weights, but allows
    that there is no skill at all. Cells are far from independent, so the evidence is counted by years.
    """
    prior, cells, identity = np.array(usual), observed.shape[1], np.eye(len(usual))
    products = np.einsum("ayc,byc->aby", forecasts, forecasts) / cells
    with_observed = np.einsum("ayc,yc->ay", forecasts, observed) / cells
    gram, gradients = products.sum(axis=-1), with_observed - prior @ products
    noise = gradients @ gradients.T + 1e-12 * identity
    with_skill = noise + WEIGHT_DEVIATION**2 * gram @ gram
    weights = prior + WEIGHT_DEVIATION**2 * gram @ np.linalg.solve(with_skill, gradients.sum(axis=1))
    evidence = _log_density(gradients.sum(axis=1), with_skill) - _log_density(
        with_observed.sum(axis=1), noise
    )
    log_odds = evidence + np.log(1 / CHANCE_OF_NO_SKILL - 1)
    chance_of_skill = np.exp(-np.logaddexp(0, -log_odds))
    return chance_of_skill * np.clip(weights, 0, MAX_WEIGHT)


def _log_density(value: Floats, covariance: Floats) -> float:
    """That of a Gaussian with a mean of zero, less its constant."""
    return -0.5 * float(value @ np.linalg.solve(covariance, value) + np.linalg.slogdet(covariance)[1])
