"""Next winter's odds, from how often each outcome followed the same signs before."""

import copy
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tradewind.precursors.forecast.hindcast import AnnualHindcast
from tradewind.prepare.episodes import WARM
from tradewind.timeline import Floats

PHASES = (-1, 0, 1)  # La Niña, neutral, El Niño: the order of all odds
PRIOR_YEARS = 2  # as many as Laplace's rule assumes
MIN_FORECASTS = 5
DRAWS = 20_000


class LaNinaLogit(NamedTuple):
    """The odds of La Niña against neutral, in years without El Niño at either end, by the autumn's ONI.

    ``weights`` are an unpenalised logistic regression's. It has none where the cases do not overlap.
    """

    autumns: Floats
    is_la_nina: np.ndarray
    weights: Floats | None
    covariance: Floats | None

    @classmethod
    def fit(cls, autumns: Floats, winters: Floats) -> "LaNinaLogit":
        is_case = (autumns < WARM) & (winters < 1)
        x, y = autumns[is_case], winters[is_case] == -1
        if not (y.any() and not y.all() and x[y].max() > x[~y].min() and x[~y].max() > x[y].min()):
            return cls(x, y, None, None)
        design, weights = np.column_stack([np.ones(len(x)), x]), np.zeros(2)
        for _ in range(15):  # Newton's method, which also gives the covariance
            chance = _logistic(design @ weights)
            covariance = np.linalg.inv(design.T * (chance * (1 - chance)) @ design)
            weights = weights + covariance @ design.T @ (y - chance)
        return cls(x, y, weights, covariance)

    def chance(self, autumn: Floats | float) -> Floats:
        if self.weights is None:
            return np.full(np.shape(autumn), laplace(int(self.is_la_nina.sum()), len(self.is_la_nina)))
        return _logistic(self.weights[0] + self.weights[1] * np.asarray(autumn))

    def draws(self, autumn: float, random: np.random.Generator) -> Floats:
        if self.weights is None or self.covariance is None:
            return random.beta(self.is_la_nina.sum() + 1, (~self.is_la_nina).sum() + 1, DRAWS)
        return _logistic(random.multivariate_normal(self.weights, self.covariance, DRAWS) @ [1, autumn])

    def like(self, autumn: float) -> tuple[int, int]:
        """For Laplace's rule: the neutral winters after autumns in this phase, and those autumns."""
        is_alike = (self.autumns > -WARM) == (autumn > -WARM)
        return int((is_alike & ~self.is_la_nina).sum()), int(is_alike.sum())


def laplace(count: int, cases: int) -> float:
    return (count + 1) / (cases + 2)


def split(el_nino: Floats | float, la_nina_otherwise: Floats | float) -> Floats:
    """The three odds, on the last axis."""
    rest = 1 - np.asarray(el_nino)
    return np.stack([rest * la_nina_otherwise, rest * (1 - la_nina_otherwise), 1 - rest], axis=-1)


class Evidence:
    """What one issue knows: the earlier winters, and what each precursor said before them."""

    def __init__(self, replay: AnnualHindcast, issue: int, signals: Mapping[str, Floats]) -> None:
        self.winters = replay.views[issue].winters(replay.years + 1)
        self.is_quiet, self.autumn = bool(replay.is_quiet[issue]), float(replay.autumn[issue])
        self.is_alike = np.isfinite(self.winters + replay.newest) & (replay.is_quiet == self.is_quiet)
        self.cooling = LaNinaLogit.fit(replay.autumn, self.winters)
        # With an El Niño under way there is no onset to warn of, and the precursors have no say.
        self.same_signal = {
            name: self.is_alike & (said == said[issue])
            for name, said in signals.items()
            if self.is_quiet
            and np.isfinite(said[issue])
            and np.isfinite(said[self.is_alike]).sum() >= MIN_FORECASTS
        }

    def without_precursors(self) -> "Evidence":
        alone = copy.copy(self)
        alone.same_signal = {}
        return alone

    def counts(self, years: np.ndarray) -> np.ndarray:
        return np.array([(self.winters[years] == phase).sum() for phase in PHASES])

    def climatology(self) -> Floats:
        counts = self.counts(np.isfinite(self.winters))
        return counts / counts.sum()

    def _beliefs(self) -> Floats:
        """For each precursor, the years for and against El Niño, with a prior from the ONI alone."""
        *others, warm = self.counts(self.is_alike)
        if not self.same_signal:
            return np.array([[warm + 1, sum(others) + 1]])
        base = laplace(warm, warm + sum(others))
        counts = np.array([self.counts(years) for years in self.same_signal.values()])
        prior = PRIOR_YEARS * np.array([base, 1 - base])
        return np.column_stack([counts[:, 2], counts[:, :2].sum(axis=1)]) + prior

    def odds(self) -> Floats:
        """The precursors are averaged, as in the paper, and not multiplied: they are not independent."""
        if not self.is_quiet:
            counts = self.counts(self.is_alike) + 1
            return counts / counts.sum()
        beliefs = self._beliefs()
        return split(np.mean(beliefs[:, 0] / beliefs.sum(axis=1)), self.cooling.chance(self.autumn))

    def draws(self, seed: int) -> Floats:
        """Odds that the record allows. Each draw trusts one precursor, so disagreement widens the range."""
        random = np.random.default_rng(seed)
        if not self.is_quiet:
            return random.dirichlet(self.counts(self.is_alike) + 1, DRAWS)
        return split(
            random.beta(*random.choice(self._beliefs(), DRAWS).T), self.cooling.draws(self.autumn, random)
        )


def ranked_probability_score(odds: Floats, winters: Floats) -> Floats:
    happened = winters[..., None] <= np.array(PHASES)
    return ((odds.cumsum(axis=-1) - happened) ** 2).sum(axis=-1)


def _logistic(logit: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logit / 2)
