"""What index models share: from history to standardised anomalies, and back to a forecast."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tradewind import indices
from tradewind.errors import InputError, ShortRecordError
from tradewind.evaluate import invoke
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs, Table
from tradewind.prepare.climatology import MonthlyClimatology
from tradewind.prepare.gaps import MAX_BRIDGE
from tradewind.prepare.kalman import KalmanFilter
from tradewind.prepare.selection import choose_predictors, series_for
from tradewind.prepare.sisters import Estimate
from tradewind.runtime.archive import saveable
from tradewind.runtime.turns import long_call
from tradewind.timeline import Floats, Months

MIN_SAMPLES = 60
# The factors on the variance from late inputs, at leads 0 and 12. The Kalman filter's autoregression decays
# too fast: on records before 2002, late inputs moved the blend's forecasts a year ahead more than it implies.
LATE_INFLATION = ((0, 12), (1.0, 1.5))


class Batched(ABC):
    """A fitted model that forecasts in batches, so that a single start is a batch of one."""

    def predict(self, history: Inputs) -> Forecast:
        history = history if isinstance(history, Inputs) else Inputs(history)
        return self.predict_many(history, np.array([history.end]))

    @abstractmethod
    def predict_many(self, history: Inputs, inits: Months) -> Forecast: ...


@saveable("frame")
@dataclass(frozen=True)
class IndexPreprocessor:
    """Turns a history into standardised anomalies for a model, and the model's output back into a forecast.

    ``names`` are the series that the model was trained on, with the targets first. ``baseline`` holds their
    annual cycle, trend and scale, and ``kalman`` estimates their missing values.
    """

    task: Task
    names: tuple[str, ...]
    windows: tuple[int, ...]
    baseline: MonthlyClimatology
    kalman: KalmanFilter

    @classmethod
    def learn(cls, history: Inputs, task: Task, *, with_predictors: bool = True) -> Self:
        """Fit to the training period. The parts of a blend all ask for the same one, so it is memoized."""
        detail = history.fingerprint(), task, with_predictors
        return invoke.memoize_briefly(cls, detail, lambda: cls._learn(history, task, with_predictors))

    @classmethod
    def _learn(cls, history: Inputs, task: Task, with_predictors: bool) -> Self:
        names = choose_predictors(history, task.targets)[0] if with_predictors else list(task.targets)
        table = history.table(names)
        stop = np.flatnonzero(np.isfinite(table.values[:, 0]))[-1] + 1
        table = Table(table.first, table.values[:stop])
        baseline = MonthlyClimatology.fit(table)
        core = [series_for(kind, names) for kind in (indices.ENSO_TEMPERATURES, indices.HEAT_CONTENTS)]
        is_core = np.array([name in (names[0], *core) for name in names])
        kalman = KalmanFilter.learn(baseline.standardise(table).values, baseline.autocorrelation, is_core)
        return cls(task, tuple(names), tuple(map(history.window, names)), baseline, kalman)

    @property
    def temperature(self) -> int:
        """The column of the El Niño temperature, or of the first target if the data hold none."""
        return self.position(*indices.ENSO_TEMPERATURES) or 0

    @property
    def heat(self) -> int | None:
        """The column of the equatorial Pacific's heat content, if the data hold it."""
        return self.position(*indices.HEAT_CONTENTS)

    def position(self, *wanted: str) -> int | None:
        """The column of the first of those series that is present."""
        name = series_for(wanted, self.names)
        return None if name is None else self.names.index(name)

    def anomalies(self, history: Inputs, first: int | None = None) -> Table:
        """Standardised anomalies, with NaN where nothing was observed."""
        if absent := [name for name in self.names if name not in history]:
            raise InputError(f"The model was trained with {', '.join(absent)}, which these data lack.")

        def standardised() -> Table:
            table = self.baseline.standardise(history.table(self.names, first))
            table.values.flags.writeable = False  # since every part of a blend gets the same one
            return table

        return invoke.memoize_briefly(self, ("anomalies", history.fingerprint(), first), standardised)

    def filled(self, history: Inputs, first: int) -> Table:
        """Standardised anomalies from the month ``first`` on, with each missing value estimated."""
        observed = self.anomalies(history)
        skipped = max(first - observed.first, 0)
        return Table(observed.first + skipped, self.kalman.estimate(observed.values, skipped)[0][skipped:])

    def training(self, history: Inputs) -> tuple[Table, Table]:
        """Anomalies as observed, to be predicted; and `filled` ones, to predict from.

        Both span the first target's record, so a predictor that begins later costs the others no years.
        The months deep in a gap of the target stay missing.
        """
        observed = self.anomalies(history)
        has_target = np.convolve(np.isfinite(observed.values[:, 0]), np.ones(1 + MAX_BRIDGE)) > 0
        first = observed.first
        filled = invoke.memoize_briefly(self, history.fingerprint(), lambda: self.filled(history, first))
        return observed, Table(first, np.where(has_target[:-MAX_BRIDGE, None], filled.values, np.nan))

    def latest(self, history: Inputs, inits: Months, lags: int = 1) -> Floats:
        """The `filled` months before each start, as ``(init, lag, series)``."""
        filled = self.filled(history, inits.min() - lags)
        return np.nan_to_num(filled.at(inits[:, None] - 1 - np.arange(lags)))

    def periods(self, paths: Floats) -> Floats:
        """Average monthly ``(step, init, series, ...)`` into the targets' ``(init, target, lead, ...)``."""
        return self.task.periods(paths, self.windows[: len(self.task.targets)])

    def expected(self, inits: Months) -> Floats:
        """The climatology of each target period, with its trend, as ``(init, target, lead)``."""
        steps = np.arange(self.task.first_step, self.task.horizon)
        months = inits + steps[:, None]
        span = np.arange(months.min(), months.max() + 1) if months.size else steps
        return self.periods(self.baseline.at(span)[:, : len(self.task.targets)][months - span[0]])

    @property
    def target_scale(self) -> Floats:
        return self.baseline.scale[: len(self.task.targets), None]

    def outcomes(self, history: Inputs, inits: Months) -> Floats:
        """What followed each start, as standardised anomalies."""
        return (self.task.observed(history, inits) - self.expected(inits)) / self.target_scale

    def restore(self, inits: Months, anomalies: Floats) -> Floats:
        """Return standardised anomalies to the targets' own units and base period, with the trend."""
        return self.expected(inits) + self.target_scale * anomalies

    def ensemble(self, history: Inputs, inits: Months, paths: Floats) -> Forecast:
        """Make a forecast from simulated anomalies, given as ``(step, init, series, member)``."""
        if self.task.first_step:
            observed = self.latest(history, inits).swapaxes(0, 1)[..., None]
            paths = np.concatenate([np.broadcast_to(observed, paths[:1].shape), paths])
        members = self.expected(inits)[..., None] + self.target_scale[..., None] * self.periods(paths)
        return self.task.forecast(inits, members=members).widened(self.late_variance(history, inits))

    def gaussian(self, history: Inputs, inits: Months, anomalies: Floats, spread: Floats | None) -> Forecast:
        """Make a forecast from standardised anomalies, and any ``spread`` in the targets' own units."""
        forecast = self.task.forecast(inits, self.restore(inits, anomalies), spread=spread)
        return forecast.widened(self.late_variance(history, inits))

    def late_variance(self, history: Inputs, inits: Months) -> Floats | float:
        """The variance that late or missing inputs add to each forecast, as ``(init, target, lead)``."""
        observed = self.anomalies(history)
        rows = (inits - 1 - observed.first).tolist()
        covariances = self.kalman.estimate(observed.values, min(rows))[1]
        if not any(row in covariances for row in rows):
            return 0.0
        certain = np.zeros_like(self.kalman.transition)
        return self._variance_ahead([covariances.get(row, certain) for row in rows])

    def variance_from(self, estimates: Mapping[str, Estimate], init: int) -> Floats | float:
        """The variance that months estimated from sister products add to the forecast from ``init``.

        It comes from the estimates' past errors side by side, since related series err together.
        """
        count, samples = len(self.names), []
        for column, name in enumerate(self.names):
            if estimate := estimates.get(name):
                errors = estimate.past_errors[:, ::-1][:, :2] / self.baseline.scale[column]
                state = np.zeros((len(errors), 2 * count))
                state[:, column::count][:, : errors.shape[1]] = np.nan_to_num(errors) / np.sqrt(
                    np.isfinite(errors).sum(axis=0)
                )
                months_since = init - 1 - estimate.months[-1]
                samples.append(state @ np.linalg.matrix_power(self.kalman.transition, months_since).T)
        if not samples:
            return 0.0
        joint = np.sum(samples, axis=0)
        return self._variance_ahead([joint.T @ joint])

    def _variance_ahead(self, covariances: list[Floats]) -> Floats:
        """Carry each start's covariance of the filter's state to ``(init, target, lead)``."""
        paths = self.kalman.responses(self.task.horizon)[1 + self.task.first_step :, None]
        responses = self.periods(paths)[0] * self.target_scale[..., None]
        linear = [(responses @ covariance * responses).sum(axis=-1) for covariance in covariances]
        return np.array(linear) * np.interp(self.task.leads, *LATE_INFLATION)

    def shocks(self, inits: Months, members: int, stream: int) -> Floats:
        """Standard normal ``(step, init, series, member)``, the same for a start in any batch.

        They come in opposite pairs, which takes most of the sampling noise out of the mean.
        """
        detail = self.task.seed, stream, tuple(inits.tolist()), (self.task.horizon, len(self.names), members)
        return invoke.memoize_briefly(_draw_shocks, detail, lambda: _draw_shocks(*detail))


def _draw_shocks(seed: int, stream: int, inits: tuple[int, ...], shape: tuple[int, int, int]) -> Floats:
    steps, series, members = shape
    shocks, half = np.empty((steps, len(inits), series, members), np.float32), (members + 1) // 2
    with long_call():
        for column, init in enumerate(inits):
            random = np.random.default_rng([seed, stream, init])
            shocks[:, column, :, :half] = random.standard_normal((steps, series, half), dtype=np.float32)
        np.negative(shocks[..., : members - half], out=shocks[..., half:])
    return shocks


def complete_rows(*arrays: Floats) -> np.ndarray:
    """Which samples have no missing value in any of the arrays."""
    rows = np.all([np.isfinite(array).reshape(len(array), -1).all(axis=1) for array in arrays], axis=0)
    if rows.sum() < MIN_SAMPLES:
        raise ShortRecordError(
            f"The record is too short or too broken: {rows.sum()} complete training samples, where "
            f"{MIN_SAMPLES} are needed. Give longer records, or leave out the series with gaps."
        )
    return rows


def unbroken(values: Floats, months: int) -> np.ndarray:
    """Which rows of ``(month, series)`` end a run of so many months with nothing missing."""
    return np.convolve(np.isfinite(values).all(axis=1), np.ones(months))[: len(values)] == months
