"""Next winter's odds, from how often each outcome followed the same signals in earlier years."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tradewind.prepare.episodes import WARM
from tradewind.timeline import Floats

PHASES = (-1, 0, 1)  # La Niña, neutral, El Niño: the order of all odds
PRIOR_YEARS = 2  # as many as Laplace's rule assumes
DRAWS = 20_000


class LaNinaLogit(NamedTuple):
    """The odds of La Niña against neutral, from the index in the autumn before.

    The cases are the years with no El Niño in that autumn or in the winter forecast. ``weights`` are those of
    an unpenalised logistic regression, and None where the two outcomes do not overlap.
    """

    autumns: Floats
    is_la_nina: np.ndarray
    weights: Floats | None
    covariance: Floats | None

    @classmethod
    def fit(cls, autumns: Floats, winters: Floats) -> Self:
        """Fit on each year's autumn index in K, and the phase of the winter a year later."""
        is_case = (autumns < WARM) & (winters < 1)
        x, y = autumns[is_case], winters[is_case] == -1
        if not (y.any() and not y.all() and x[y].max() > x[~y].min() and x[~y].max() > x[y].min()):
            return cls(x, y, None, None)
        design, weights = np.column_stack([np.ones(len(x)), x]), np.zeros(2)
        for _ in range(15):  # Newton's method, which also gives the covariance
            fitted = _logistic(design @ weights)
            covariance = np.linalg.inv(design.T * (fitted * (1 - fitted)) @ design)
            weights = weights + covariance @ design.T @ (y - fitted)
        return cls(x, y, weights, covariance)

    def probability(self, autumn: Floats | float) -> Floats:
        """Return the probability of La Niña if no El Niño comes."""
        if self.weights is None:
            return np.full(np.shape(autumn), laplace(int(self.is_la_nina.sum()), len(self.is_la_nina)))
        return _logistic(self.weights[0] + self.weights[1] * np.asarray(autumn))

    def draws(self, autumn: float, random: np.random.Generator) -> Floats:
        """Draw that probability from its sampling distribution."""
        if self.weights is None or self.covariance is None:
            return random.beta(self.is_la_nina.sum() + 1, (~self.is_la_nina).sum() + 1, DRAWS)
        return _logistic(random.multivariate_normal(self.weights, self.covariance, DRAWS) @ [1, autumn])

    def neutral_after(self, autumn: float) -> tuple[int, int]:
        """Count the neutral winters after autumns in the same phase, and all those autumns."""
        is_alike = (self.autumns > -WARM) == (autumn > -WARM)
        return int((is_alike & ~self.is_la_nina).sum()), int(is_alike.sum())


def laplace(count: int, cases: int) -> float:
    """Estimate a probability by Laplace's rule of succession."""
    return (count + 1) / (cases + 2)


def three_odds(el_nino: Floats | float, la_nina_otherwise: Floats | float) -> Floats:
    """Divide what El Niño leaves between La Niña and neutral. The odds are on the last axis."""
    rest = 1 - np.asarray(el_nino)
    return np.stack([rest * la_nina_otherwise, rest * (1 - la_nina_otherwise), 1 - rest], axis=-1)


@dataclass(frozen=True)
class Analogues:
    """The earlier years that resemble an issue's year, and the odds that their winters give.

    Attributes
    ----------
    winters
        The phase of the winter that each training year forecast, or NaN where it is not yet known.
    same_state
        The training years whose newest season was on the same side of 0.5 K as the issue's.
    same_signal
        For each precursor that counts, those of them in which it gave the same signal.
    is_quiet, autumn
        Whether the issue's newest season is under 0.5 K, and its autumn index in K.
    la_nina
        The regression that divides the odds between La Niña and neutral.
    """

    winters: Floats
    same_state: np.ndarray
    same_signal: dict[str, np.ndarray]
    is_quiet: bool
    autumn: float
    la_nina: LaNinaLogit

    def odds(self) -> Floats:
        """Return the three odds. The precursors are not independent, so theirs are averaged."""
        if not self.is_quiet:
            counts = self.counts(self.same_state) + 1
            return counts / counts.sum()
        shapes = self._beta_shapes()
        return three_odds(np.mean(shapes[:, 0] / shapes.sum(axis=1)), self.la_nina.probability(self.autumn))

    def index_alone(self) -> Floats:
        """Return the three odds as they would be without precursors."""
        return replace(self, same_signal={}).odds()

    def climatology(self) -> Floats:
        """Return each phase's share of all the known winters."""
        counts = self.counts(np.isfinite(self.winters))
        return counts / counts.sum()

    def draws(self, seed: int) -> Floats:
        """Draw odds from their posterior. Each draw follows one precursor, so disagreement widens it."""
        random = np.random.default_rng(seed)
        if not self.is_quiet:
            return random.dirichlet(self.counts(self.same_state) + 1, DRAWS)
        el_nino = random.beta(*random.choice(self._beta_shapes(), DRAWS).T)
        return three_odds(el_nino, self.la_nina.draws(self.autumn, random))

    def counts(self, years: np.ndarray) -> np.ndarray:
        """Count the winters of each phase after the years in that mask."""
        return (self.winters[years, None] == PHASES).sum(axis=0)

    def _beta_shapes(self) -> Floats:
        """Count the years for and against El Niño for each precursor, with a prior from the index alone."""
        *others, warm = self.counts(self.same_state)
        if not self.same_signal:
            return np.array([[warm + 1, sum(others) + 1]])
        base_rate = laplace(warm, warm + sum(others))
        counts = np.array([self.counts(years) for years in self.same_signal.values()])
        prior = PRIOR_YEARS * np.array([base_rate, 1 - base_rate])
        return np.column_stack([counts[:, 2], counts[:, :2].sum(axis=1)]) + prior


def _logistic(logit: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logit / 2)
