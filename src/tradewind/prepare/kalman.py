"""Estimates of late and missing values, and their error, by a Kalman filter on a vector autoregression."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats

# Ridge penalties on the latest month and on the one before, against the sum of squared standardised errors.
# The first of each pair is for a series' own effect, or that of a core series in the latest month.
CURRENT, LAGGED = (3.0, 30.0), (30.0, 200.0)
SETTLING_MONTHS = 18  # after which the gain stays as it is, so long as the same series are missing


@saveable("kalman-filter")
@dataclass(frozen=True)
class KalmanFilter:
    """``x(t+1) = weights [x(t), x(t−1)] + e`` for standardised anomalies x; ``noise`` is e's covariance."""

    weights: Floats
    noise: Floats

    @classmethod
    def independent(cls, autocorrelation: Floats) -> KalmanFilter:
        """For series that each decay by their one-month autocorrelation."""
        weights = autocorrelation[:, None] * np.eye(len(autocorrelation), 2 * len(autocorrelation))
        return cls(weights, np.diag(1 - autocorrelation**2))

    @classmethod
    def learn(cls, anomalies: Floats, autocorrelation: Floats, is_core: np.ndarray) -> KalmanFilter:
        """From ``(month, series)``, on the months that have every series, shrunk toward `independent`.

        ``is_core`` marks the series that drive the others, whose effects are shrunk less.
        """
        prior, count = cls.independent(autocorrelation), len(autocorrelation)
        samples = np.hstack([anomalies[2:], anomalies[1:-1], anomalies[:-2]])
        outcomes, states = np.split(samples[np.isfinite(samples).all(axis=1)], [count], axis=1)
        change, is_own = outcomes - states @ prior.weights.T, np.eye(count, dtype=bool)
        penalties = np.hstack([np.where(is_own | is_core, *CURRENT), np.where(is_own, *LAGGED)])
        gram = states.T @ states
        inverses = np.linalg.inv(gram + penalties[:, None] * np.eye(2 * count))
        weights = np.einsum("sab,bs->sa", inverses, states.T @ change)
        # Errors on new data exceed a fit's own residuals, by its effective parameters per sample.
        leverage = np.einsum("sab,ab->s", inverses, gram) / max(len(states), 1)
        errors = (change - states @ weights.T) / (1 - np.minimum(leverage, 0.5))
        return cls(prior.weights + weights, (errors.T @ errors + prior.noise) / (len(errors) + 1))

    @cached_property
    def transition(self) -> Floats:
        """From the state ``[x(t), x(t−1)]`` to the next."""
        return np.vstack([self.weights, np.eye(*self.weights.shape)])

    def estimate(self, anomalies: Floats, first: int = 0) -> tuple[Floats, dict[int, Floats]]:
        """The anomalies with nothing missing; and for each row where the state is uncertain, its covariance.

        An estimate uses the values of its own month and earlier ones, and never a later one. Gaps that close
        before the row ``first`` are passed over, and hold zeros.
        """
        count, is_missing = len(self.noise), np.isnan(anomalies)
        if not is_missing.any():
            return anomalies, {}
        filled = np.pad(np.where(is_missing, 0, anomalies), ((2, 0), (0, 0)))
        is_uncertain = np.convolve(is_missing.any(axis=1), np.ones(2))[:-1] > 0
        is_uncertain[: np.flatnonzero(~is_uncertain[: max(first + 1, 0)]).max(initial=0)] = False
        is_new = np.append(True, (is_missing[1:] != is_missing[:-1]).any(axis=1))
        covariances: dict[int, Floats] = {}
        covariance: Floats
        states = np.zeros((len(anomalies), 2 * count))
        for row in np.flatnonzero(is_uncertain).tolist():
            if row - 1 not in covariances:
                state, covariance = filled[row : row + 2][::-1].ravel(), np.zeros((2 * count, 2 * count))
            if is_new[row]:
                pattern_start = row
            if row - pattern_start < SETTLING_MONTHS:
                gain, covariance = self._update(covariance, np.flatnonzero(~is_missing[row]))
                step = self.transition - gain @ self.weights
            states[row] = state = step.dot(state) + gain.dot(filled[row + 2])
            covariances[row] = covariance
        return np.where(is_missing, states[:, :count], anomalies), covariances

    def responses(self, months: int) -> Floats:
        """How each series, from the state's own month to ``months`` later, depends on the state.

        The result is ``(month, series, state)``.
        """
        responses = [np.eye(*self.weights.shape)]
        for _ in range(months):
            responses.append(responses[-1] @ self.transition)
        return np.array(responses)

    def _update(self, covariance: Floats, observed: np.ndarray) -> tuple[Floats, Floats]:
        """The gain and the state's covariance a month on, when only the ``observed`` series arrive."""
        count = len(self.noise)
        ahead = self.transition @ covariance @ self.transition.T
        ahead[:count, :count] += self.noise
        gain, rows = np.zeros((2 * count, count)), ahead[observed]
        gain[:, observed] = np.linalg.solve(rows[:, observed], rows).T
        return gain, ahead - gain @ ahead[:count]
