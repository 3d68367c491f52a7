"""Learns and removes one dynamical model's drift, its error of amplitude, and jumps in its bias."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tradewind import timeline
from tradewind.evaluate import scores
from tradewind.evaluate.calibration import seasonal_spread
from tradewind.forecast import Task
from tradewind.inputs import Guidance, Inputs, Table
from tradewind.prepare.climatology import calendar_means
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months, month_in_year

DRIFT_YEARS = 15  # the latest starts of each calendar month that set its drift
UNKNOWN_DRIFT = 0.3  # of a model with no record, in standard deviations of the target
AMPLITUDE_PRIOR = 4  # years' worth of belief that a model's amplitude is right
RECENT_MEMORY = 2.0  # the months over which a model's errors in its first month fade
RECENT_PRIOR = (0.6, 12)  # the share of such an error that lasts, and the starts' worth of belief in that
SKILL_PRIOR = (0.9, 6)  # a sound model's first correlation, and the starts' worth of belief in that
SUDDEN = 2.5  # a recent error beyond this many standard deviations is a jump, and is removed in full
JUMP_THRESHOLD, MAX_JUMPS = 3.5, 2  # in standard errors
INDEPENDENT_AFTER = 6  # months between starts whose errors are taken as independent


class Pairs(NamedTuple):
    """A model's forecasts beside what followed, as ``(init, column)``.

    The first column is the earliest period that can be verified, which is the start month itself if both are
    monthly. The other columns are the task's leads.
    """

    inits: Months
    forecast: Floats
    observed: Floats
    delay: int  # months from a start until its first column is observed

    @classmethod
    def of(cls, guidance: Guidance, history: Inputs, task: Task) -> Pairs:
        (target,), inits = task.targets, guidance.table.months
        if first_estimated := history.attrs(target).get("first_estimated"):  # estimates verify nothing
            history = history.before(first_estimated)
        forecast, observed = period_forecasts(guidance, task), task.observed(history, inits)[:, 0]
        if guidance.window == history.window(target) == 1:
            first = guidance.table.values[:, 0], history.table([target]).at(inits)[:, 0]
            delay = 1
        else:
            first = forecast[:, task.leads.index(0)], observed[:, task.leads.index(0)]
            delay = task.window
        return cls(inits, np.column_stack([first[0], forecast]), np.column_stack([first[1], observed]), delay)


@saveable("guidance-correction")
@dataclass(frozen=True)
class Correction:
    """Turns a model's forecast x into ``amplitude * x - drift``, less a share of its latest errors.

    The first three arrays are ``(start month, column)``, with the columns of `Pairs`. ``drift_variance`` says
    how uncertain the drift is. ``persistence`` is the share of the latest errors that lasts to each column,
    and ``recent_scale`` their usual size. ``jumps`` are the starts at which the model's bias changed, by
    ``steps`` of ``(jump, column)``. Earlier forecasts are first moved to the latest level. ``skill`` is the
    correlation of the first column with what was observed, and ``years`` counts each start month's record.
    """

    amplitude: Floats
    drift: Floats
    drift_variance: Floats
    persistence: Floats
    recent_scale: float
    jumps: Months
    steps: Floats
    skill: float
    years: Floats

    @classmethod
    def fit(cls, pairs: Pairs, scale: float) -> tuple[Correction, Floats]:
        """Learn from earlier starts. ``scale`` is the target's standard deviation.

        Also returns those starts' corrected forecasts, each with a drift that leaves out its own error.
        """
        jumps, steps = _find_jumps(pairs)
        forecast = pairs.forecast + (pairs.inits[:, None] < jumps) @ steps
        rows, is_valid = month_in_year(pairs.inits), np.isfinite(forecast + pairs.observed)
        amplitude = _amplitude(forecast, pairs.observed, pairs.inits)
        errors = amplitude[rows] * forecast - pairs.observed
        drift, drift_variance, left_out = _drift(errors, pairs.inits, scale)
        years = _counts(is_valid[:, 0], pairs.inits)
        skill = _skill(forecast[:, 0], pairs.observed[:, 0], pairs.inits)

        residuals = errors - left_out
        recent = _recent_errors(residuals[:, 0], pairs.inits, pairs.inits, pairs.delay)
        squares = recent**2 @ is_valid
        variance = float(squares[0] + (UNKNOWN_DRIFT * scale) ** 2) / (is_valid[:, 0].sum() + 1)
        share, belief = RECENT_PRIOR[0] / pairs.delay, RECENT_PRIOR[1] * variance
        persistence = np.clip((recent @ np.nan_to_num(residuals) + belief * share) / (squares + belief), 0, 1)
        corrected = pairs.observed + residuals - np.outer(recent, persistence)
        correction = cls(
            amplitude, drift, drift_variance, persistence, variance**0.5, jumps, steps, skill, years
        )
        return correction, corrected[:, 1:]

    def apply(self, pairs: Pairs, issues: Months, inits: Months) -> Floats:
        """The corrected forecasts of those issues, as ``(issue, lead)``, given what is known at ``inits``."""
        rows = month_in_year(pairs.inits)
        forecast = pairs.forecast + (pairs.inits[:, None] < self.jumps) @ self.steps
        forecast = self.amplitude[rows] * forecast - self.drift[rows]
        # A start month with no record has no drift to remove, so its errors say nothing about the others.
        is_usable = self.drift_variance[rows, 0] < 9 * self.recent_scale**2
        errors = np.where(is_usable, forecast[:, 0] - pairs.observed[:, 0], np.nan)
        recent = _recent_errors(errors, pairs.inits, inits, pairs.delay)
        usual = np.clip(recent, -SUDDEN * self.recent_scale, SUDDEN * self.recent_scale)
        offset = np.outer(usual, self.persistence) + (recent - usual)[:, None]
        return (Table(int(pairs.inits[0]), forecast).at(issues) - offset)[:, 1:]


def period_forecasts(guidance: Guidance, task: Task) -> Floats:
    """The guidance as ``(init, lead)`` for the task's periods, with NaN where it does not reach.

    A monthly forecast also serves the period that is centred on its last month, as if that month lasted.
    """
    values = np.pad(guidance.table.values, [(0, 0), (0, task.horizon)], constant_values=np.nan).T
    if guidance.window == 1:
        for _ in range(timeline.months_after_stamp(task.window)):
            values[1:] = np.where(np.isnan(values[1:]), values[:-1], values[1:])
        values = timeline.period_means(values, task.window, 1)
    return Table(0, values).at(np.array(task.leads)).T


def _without_cycle(values: Floats, inits: Months) -> Floats:
    return values - calendar_means(values, inits)[month_in_year(inits)]


def _find_jumps(pairs: Pairs) -> tuple[Months, Floats]:
    """Find the starts at which the model's bias jumps, and each step as ``(jump, column)``.

    A new analysis or model version changes the bias at once, which shows best in the first column's errors.
    """
    forecast, jumps, steps = pairs.forecast, [], []
    for _ in range(MAX_JUMPS):
        errors = _without_cycle(forecast - pairs.observed, pairs.inits)
        if (jump := _clearest_jump(errors[:, 0], pairs.inits)) is None:
            break
        # The step is fitted together with each start month's mean.
        is_after = pairs.inits >= jump
        indicator = np.where(np.isfinite(errors), is_after[:, None], np.nan)
        indicator = np.nan_to_num(_without_cycle(indicator, pairs.inits))
        squares, products = (indicator**2).sum(axis=0), (indicator * np.nan_to_num(errors)).sum(axis=0)
        # Longer leads have noisy errors, so their step is shrunk toward that of the first column.
        belief = 2.0 * INDEPENDENT_AFTER
        step = (products + belief * products[0] / max(squares[0], 1e-9)) / (squares + belief)
        forecast = forecast + np.outer(~is_after, step)
        jumps.append(jump)
        steps.append(step)
    return np.array(jumps, np.int64), np.reshape(steps, (-1, forecast.shape[1]))


def _clearest_jump(errors: Floats, inits: Months) -> int | None:
    """The start at which the errors' mean most clearly changes, if it passes `JUMP_THRESHOLD`."""
    inits, errors = inits[np.isfinite(errors)], errors[np.isfinite(errors)]
    independent = len(np.unique(inits // INDEPENDENT_AFTER))
    if independent < 10:
        return None
    count, before = len(errors), np.arange(1, len(errors))
    explained = np.cumsum(errors - errors.mean())[:-1] ** 2 * count / (before * (count - before))
    explained[np.minimum(before, count - before) < 2 * count / independent] = 0
    best = int(explained.argmax())
    is_clear = independent * explained[best] > JUMP_THRESHOLD**2 * (count * errors.var() - explained[best])
    return int(inits[best + 1]) if is_clear and explained[best] > 1e-12 else None


def _amplitude(forecast: Floats, observed: Floats, inits: Months) -> Floats:
    """The observed standard deviation over the model's, as ``(start month, column)``, shrunk toward one."""
    is_valid = np.isfinite(forecast + observed)
    model, truth = (
        seasonal_spread(_without_cycle(np.where(is_valid, each, np.nan), inits), inits)
        for each in (forecast, observed)
    )
    ratio = np.divide(truth, model, out=np.ones_like(model), where=(model > 0) & (truth > 0))
    years = np.maximum(_counts(is_valid, inits).max(axis=0) - 1, 0)
    return np.clip(ratio, 0.25, 4) ** (years / (years + AMPLITUDE_PRIOR))


def _skill(forecast: Floats, observed: Floats, inits: Months) -> float:
    """The correlation of the anomalies, shrunk toward that of a sound model while the record is short."""
    is_valid = np.isfinite(forecast + observed)
    pair = _without_cycle(np.column_stack([forecast, observed])[is_valid], inits[is_valid])
    count = max(is_valid.sum() - len(np.unique(month_in_year(inits[is_valid]))), 0)
    measured = np.nan_to_num(scores.correlation(*pair.T)) if count > 2 else 0.0
    return float((count * measured + SKILL_PRIOR[1] * SKILL_PRIOR[0]) / (count + SKILL_PRIOR[1]))


def _counts(is_valid: np.ndarray, inits: Months) -> Floats:
    return np.eye(12)[:, month_in_year(inits)] @ is_valid


def _drift(errors: Floats, inits: Months, scale: float) -> tuple[Floats, Floats, Floats]:
    """The mean error by start month and its variance; and for each start, that mean without its own error.

    A mean of few years is mostly noise. So it is shrunk toward zero, as far as the model's drift in all
    months is small beside that noise. Totals have a huge drift, and are not shrunk at all.
    """
    rows, is_valid = month_in_year(inits), np.isfinite(errors)
    is_recent = is_valid.copy()
    for month in range(12):
        later = np.cumsum(is_valid[rows == month][::-1], axis=0)[::-1]
        is_recent[rows == month] &= later <= DRIFT_YEARS
    recent = np.where(is_recent, errors, 0)
    counts, sums = _counts(is_recent, inits), np.eye(12)[:, rows] @ recent
    means, has_record = sums / np.maximum(counts, 1), counts > 0
    squares = (np.where(is_recent, errors - means[rows], 0) ** 2).sum(axis=0)
    noise = (squares + (scale / 2) ** 2) / ((counts - has_record).sum(axis=0) + 1)
    excess = ((means**2 - noise / np.maximum(counts, 1)) * has_record).sum(axis=0)
    prior = (np.maximum(excess, 0) + (UNKNOWN_DRIFT * scale) ** 2) / (has_record.sum(axis=0) + 1)
    weights = counts + noise / prior
    left_out = (sums[rows] - recent) / (weights[rows] - is_recent)
    # One year alone says nothing about a large drift, so it cannot be corrected without itself.
    is_alone = (counts[rows] - is_recent < 1) & (prior > scale**2)
    return sums / weights, noise / weights, np.where(is_alone, np.nan, left_out)


def _recent_errors(errors: Floats, starts: Months, inits: Months, delay: int) -> Floats:
    """At each of the ``inits``, a fading mean of the errors from the ``starts`` that have been verified."""
    lags = delay + np.arange(12)
    latest = Table(int(starts[0]), errors).at(inits[:, None] - lags)
    weights = np.isfinite(latest) * np.exp(-(lags - delay) / RECENT_MEMORY)
    # The half in the denominator stands for an error of zero, so that old errors count for little.
    return (weights * np.nan_to_num(latest)).sum(axis=1) / (weights.sum(axis=1) + 0.5)
