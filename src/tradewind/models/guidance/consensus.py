"""Weighs the dynamical models' forecasts of one index against a statistical forecast of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tradewind import timeline
from tradewind.evaluate.calibration import (
    RECORD_YEARS,
    earlier_forecasts,
    earlier_starts,
    lead_pooling,
    season_pooling,
)
from tradewind.forecast import Task, normalised
from tradewind.inputs import Guidance, Inputs, Table
from tradewind.models.guidance.correction import Correction, Pairs
from tradewind.prepare.climatology import mean_with_gaps
from tradewind.protocol import Model, suitable_parts
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months, month_in_year

# The prior, in units of the statistical forecast's error variance. A dynamical model foresees this much of
# that error, and the two forecasts differ by this much. Their ratio is the model's weight.
PRIOR_GAIN, PRIOR_DIFFERENCE = 0.45, 0.8
# The starts' worth of belief in each. The second needs no luck to measure, so a record soon settles it.
GAIN_BELIEF, DIFFERENCE_BELIEF = 100, 10
# A model gets no weight if the correlation of its first period is below these, and its full weight above.
CREDIBLE_SKILL = (0.3, 0.6)
MAX_DIFFERENCE = 1.5  # a model that differs by more is probably useless, so its weight falls faster
SHARED_ERROR = 0.6  # the share of a model's avoidable error variance that the other models have too
MAX_MONTHS_LATE, LATE_PENALTY = 2, 0.5  # an older issue stands in, with its odds times this for each month
MAX_DEPARTURE = 4.0  # from the statistical forecast, in standard deviations of the target
WEAK_CORRELATION = 0.25
MIN_HINDCAST_YEARS = 3
MAX_WEIGHT, MAX_GAIN = 0.8, 0.6


def regression(covariance: Floats, source_variance: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The slope of one error on another, and the share of its ``variance`` that this explains.

    A weak correlation in a small ensemble is mostly chance, so its slope is shrunk toward zero.
    """
    slope = covariance / np.maximum(source_variance, 1e-12)
    explained = slope * covariance / np.maximum(variance, 1e-12)
    shrinkage = explained * (1 + WEAK_CORRELATION**2) / (explained + WEAK_CORRELATION**2)
    return shrinkage * slope, shrinkage * explained


class Update(NamedTuple):
    """What the guidance changes, as ``(init, lead)``.

    ``shift`` is added to the statistical mean, and ``gain`` is the share of its error variance that goes.
    ``reach`` is the last lead that any model forecasts itself from each start, as a column, or −1.
    ``weights`` is ``(model, init, lead)``.
    """

    shift: Floats
    gain: Floats
    reach: np.ndarray
    weights: Floats


class CorrectedForecasts(NamedTuple):
    """One model's forecasts from some starts. The first three arrays are ``(init, lead)``.

    ``odds`` are its weight over that of the statistical forecast, and ``gain`` is as in `DynamicalModel`.
    """

    mean: Floats
    odds: Floats
    gain: Floats
    months_late: np.ndarray
    has_hindcasts: np.ndarray


@saveable("guidance-model")
@dataclass(frozen=True)
class DynamicalModel:
    """One centre's model. ``weight`` and ``gain`` are what it would get alone, as ``(start month, lead)``."""

    name: str
    index: str
    correction: Correction
    weight: Floats
    gain: Floats


@saveable("guidance-consensus")
@dataclass(frozen=True)
class Consensus:
    """The dynamical models that forecast one target.

    ``scale`` is the target's standard deviation, and ``variance`` the statistical forecast's mean squared
    error at each lead.
    """

    task: Task
    scale: float
    variance: Floats
    trained_before: int
    models: tuple[DynamicalModel, ...]

    @classmethod
    def fit(
        cls, reference: Model, guidance: Sequence[Guidance], observations: Inputs, task: Task
    ) -> Consensus:
        """Learn each model's correction, and its weight from how it did beside ``reference``."""
        (target,) = task.targets
        scale = float(np.nanstd(observations.table([target]).values[-12 * RECORD_YEARS :])) or 1.0
        starts = earlier_starts(observations, task)
        first = min((each.table.first for each in guidance), default=observations.end)
        starts = starts[timeline.year_of(starts) >= timeline.year_of(first)]
        # A blend's own record would cost a fit for each year, whereas its parts' records are at hand.
        parts = suitable_parts(reference, observations, task) or [reference]
        records = [earlier_forecasts(part, observations, task, starts).mean[:, 0] for part in parts]
        means = mean_with_gaps(np.array(records))
        errors = task.observed(observations, starts)[:, 0] - means
        # Until there is a record, the error variance is taken to grow to the target's own over a year.
        expected = scale**2 * np.clip((np.array(task.leads) + 2) / 16, 0.05, 1)
        variance = (np.nansum(errors**2, axis=0) + 12 * expected) / (np.isfinite(errors).sum(axis=0) + 12)

        models = []
        for each in guidance:
            pairs = Pairs.of(each, observations, task)
            correction, corrected = Correction.fit(pairs, scale)
            differences = Table(each.table.first, corrected).at(starts) - means
            differences[np.abs(differences) > MAX_DEPARTURE * scale] = np.nan
            weight, gain = _weight_and_gain(
                differences / np.sqrt(variance), errors / np.sqrt(variance), starts, task
            )
            weight *= np.interp(correction.skill, CREDIBLE_SKILL, (0, 1))
            models.append(DynamicalModel(each.model, each.index, correction, weight, gain))
        return cls(task, scale, variance, observations.end, tuple(models))

    def corrected(self, guidance: Guidance, history: Inputs, inits: Months) -> CorrectedForecasts:
        """Correct one model's forecasts. Where it has no issue for a start, an earlier one stands in."""
        pairs = Pairs.of(guidance, history, self.task)
        known = (each for each in self.models if (each.name, each.index) == (guidance.model, guidance.index))
        model = next(known, None) or self._newcomer(guidance, history)
        issued = pairs.inits[np.isfinite(pairs.forecast).any(axis=1)]
        months_late = np.isin(inits[:, None] - np.arange(MAX_MONTHS_LATE + 1), issued).argmax(axis=1)
        rows = month_in_year(inits - months_late)
        mean, drift_variance = (
            model.correction.apply(pairs, inits - months_late, inits),
            model.correction.drift_variance[rows, 1:],
        )
        # Totals cannot be used without a drift, and any drift that is poorly known adds to the model's error.
        mean[drift_variance > (MAX_DEPARTURE / 2 * self.scale) ** 2] = np.nan
        weight = model.weight[rows]
        odds = weight / (1 - weight + weight * drift_variance / (PRIOR_GAIN * self.variance))
        odds *= LATE_PENALTY ** months_late[:, None]

        def from_this_start(values: Floats) -> Floats:
            padded = np.pad(values, [(0, 0), (0, MAX_MONTHS_LATE)], constant_values=np.nan)
            return np.take_along_axis(padded, np.arange(values.shape[1]) + months_late[:, None], axis=1)

        mean, odds, gain = map(from_this_start, (mean, odds, model.gain[rows]))
        has_hindcasts = model.correction.years[rows] >= MIN_HINDCAST_YEARS
        return CorrectedForecasts(mean, odds, gain, months_late, has_hindcasts)

    def update(
        self, guidance: Sequence[Guidance], history: Inputs, inits: Months, mean: Floats, covariance: Floats
    ) -> Update:
        """Combine the models with the statistical ``mean``, which is ``(init, lead)``.

        ``covariance`` is that of its errors, as ``(init, lead, lead)``. It carries each model's difference
        from the mean on past that model's last lead, so the forecast has no jump there.
        """
        if not guidance:
            return Update(0 * mean, 0 * mean, np.full(len(inits), -1), np.empty((0, *mean.shape)))
        # These arrays are (model, init, lead).
        forecasts, odds, gains = np.stack(
            [self.corrected(each, history, inits)[:3] for each in guidance], axis=1
        )
        is_valid = np.abs(forecasts - mean) <= MAX_DEPARTURE * self.scale
        models, starts, leads = np.indices(is_valid.shape)
        leads_apart = np.abs(np.subtract.outer(self.task.leads, self.task.leads))
        nearest = np.where(is_valid[:, :, None], leads_apart, np.inf).argmin(axis=-1)
        differences, odds, gains = (
            np.where(is_valid, each, 0)[models, starts, nearest] for each in (forecasts - mean, odds, gains)
        )
        variance = np.einsum("ill->il", covariance)
        slope, explained = regression(covariance[starts, leads, nearest], variance[starts, nearest], variance)

        # The models of one source, such as IRI's plume, share more of their errors than others do.
        sources = np.array([each.source for each in guidance])
        companions = np.tensordot(sources[:, None] == sources, 1.0 * (odds > 0), axes=1)
        merits = odds**2 / np.sqrt(np.maximum(companions, 1))
        # Past its last lead, a model follows those that reach further, and its departure from them fades.
        course = (normalised(merits * explained**2, axis=0) * slope * differences).sum(axis=0)
        differences = course + slope * (differences - course[starts, nearest])

        # More models remove only the part of their errors that they do not share.
        shares = normalised(merits, axis=0)
        typical, total = (shares * odds).sum(axis=0), odds.sum(axis=0)
        joint = typical * total / np.maximum(SHARED_ERROR * total + (1 - SHARED_ERROR) * typical, 1e-300)
        weights = shares * joint / (1 + joint)
        gain = np.minimum((weights * gains * explained).sum(axis=0), MAX_GAIN)
        reach = np.where(is_valid, leads, -1).max(axis=(0, 2))
        return Update((weights * differences).sum(axis=0), gain, reach, weights)

    def _newcomer(self, guidance: Guidance, history: Inputs) -> DynamicalModel:
        """Give the prior's weight to a model that training did not see, and use any hindcasts from then."""
        pairs = Pairs.of(guidance, history.before(self.trained_before), self.task)
        correction, prior = Correction.fit(pairs, self.scale)[0], np.ones((12, len(self.task.leads)))
        weight = PRIOR_GAIN / PRIOR_DIFFERENCE * np.interp(correction.skill, CREDIBLE_SKILL, (0, 1))
        return DynamicalModel(guidance.model, guidance.index, correction, weight * prior, PRIOR_GAIN * prior)


def _weight_and_gain(differences: Floats, errors: Floats, inits: Months, task: Task) -> tuple[Floats, Floats]:
    """Regress the statistical forecast's errors on a model's differences from it, by start month and lead.

    Both are ``(init, lead)``, in units of those errors' usual size.
    """
    is_valid = np.isfinite(differences + errors)
    differences, errors = np.where(is_valid, differences, 0), np.where(is_valid, errors, 0)
    seasons, leads = season_pooling(inits, 2.5, 0.2), lead_pooling(task.leads)
    evidence = seasons @ errors**2
    difference = (seasons @ differences**2 + DIFFERENCE_BELIEF * PRIOR_DIFFERENCE) / (
        evidence + DIFFERENCE_BELIEF
    )
    # A model that hardly differs from the statistical forecast cannot foresee much of its error.
    prior = PRIOR_GAIN * np.minimum(difference / PRIOR_DIFFERENCE, 1)
    gain = (seasons @ (differences * errors) @ leads + GAIN_BELIEF * prior) / (evidence @ leads + GAIN_BELIEF)
    weight = gain / difference * min(1, MAX_DIFFERENCE / difference.mean(axis=0).max())
    return weight.clip(0, MAX_WEIGHT), gain.clip(0, 1)
