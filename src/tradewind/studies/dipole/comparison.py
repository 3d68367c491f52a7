"""Forecasts of several models from the same starts, and their scores in chosen seasons."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr
from scipy import stats

from tradewind.evaluate import hindcast, invoke, scores
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.splits import Causal
from tradewind.evaluate.verify import Verification
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.protocol import Fitted, Model
from tradewind.runtime.progress import current_progress
from tradewind.studies.claims import Placebo
from tradewind.studies.dipole.periods import LEAD_OFFSET, PAPER_LEADS
from tradewind.timeline import Floats, Months
from tradewind.workflows.interpret import LEADS


@dataclass
class Comparison:
    """``forecasts`` holds each model's means as ``(init, lead)``.

    Scores are of anomalies from ``climatology``. Their argument ``is_scored`` picks the starts and leads.
    """

    data: Inputs
    target: str
    inits: Months
    seed: int
    climatology: Floats | float = 0.0
    forecasts: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of_anomalies(cls, data: Inputs, target: str, inits: Months, seed: int) -> Self:
        """The climatology is of the 30 years before each start, so that warming is not scored as skill."""
        preprocessor = FieldPreprocessor.of_series(data, Task((target,), LEADS))
        return cls(data, target, inits, seed, preprocessor.normals(data, inits)[:, 0])

    def task(self, *targets: str) -> Task:
        return Task(targets or (self.target,), LEADS, seed=self.seed, members=20)

    def add_trained_once(
        self, name: str, model: Model, *targets: str, training: Inputs | None = None
    ) -> tuple[Fitted, Floats]:
        """Train on the months before the first start. Returns the fit, and its ``(init, target, lead)``."""
        with invoke.fit_cache():
            fitted = model.fit((training or self.data).before(self.inits[0]), self.task(*targets))
            forecast = invoke.predict_checked(model, fitted, self.data, self.inits, self.inits[:1])
        self.forecasts[name] = forecast.mean[:, 0]
        return fitted, forecast.mean

    def add_refitted(self, name: str, model: Model, data: Inputs | None = None) -> None:
        """Refit as the years pass, as a causal hindcast does."""
        forecast = hindcast.run(
            model, data or self.data, self.task(), self.inits, Causal(), current_progress()
        )
        self.forecasts[name] = forecast.mean[:, 0]

    @cached_property
    def observed(self) -> Floats:
        return self.task().observed(self.data, self.inits)[:, 0] - self.climatology

    def skill(self, is_scored: np.ndarray, names: Sequence[str] = ()) -> xr.Dataset:
        """The correlation and RMSE of those models, or of all, with their intervals, by the paper's lead."""
        found = self._verification(names or list(self.forecasts), is_scored).skill(["lead"], Bootstrap())
        wanted = [f"{score}{limit}" for score in ("correlation", "rmse") for limit in ("", "_low", "_high")]
        return found[wanted].assign_coords(lead=found["lead"] + LEAD_OFFSET).drop_attrs()

    def resampled(self, is_scored: np.ndarray, leads: Iterable[int] = PAPER_LEADS) -> "Resampled":
        """The scores at those of the paper's leads, on resamples that all the models share."""
        return Resampled(self, is_scored & np.isin(PAPER_LEADS, list(leads)) & np.isfinite(self.observed))

    def gain(
        self, first: str, second: str, is_scored: np.ndarray, leads: Iterable[int] = PAPER_LEADS
    ) -> Floats:
        """The first's gain in mean correlation over those of the paper's leads, and its 95% limits."""
        has_both = np.isfinite(self.forecasts[first] + self.forecasts[second])
        draws = self.resampled(is_scored & has_both, leads)
        return draws.estimate((draws.correlation(first) - draws.correlation(second)).mean(axis=1))

    def gain_by_adding(
        self, real: str, base: str, placebo: str, is_scored: np.ndarray, leads: Iterable[int] = PAPER_LEADS
    ) -> tuple[Floats, Placebo]:
        """What ``real`` gains over ``base``, and what the model named ``placebo`` gains in its place."""
        pairs = ((real, base), (placebo, base), (real, placebo))
        gain, placebo_gain, excess = (self.gain(*pair, is_scored, leads) for pair in pairs)
        return gain, Placebo(placebo, placebo_gain, excess)

    def loss_by_changing(
        self, full: str, variant: str, placebo: str, is_scored: np.ndarray, leads: Iterable[int] = PAPER_LEADS
    ) -> tuple[Floats, Placebo]:
        """What ``full`` loses by becoming ``variant``, and by becoming the model named ``placebo``."""
        pairs = ((full, variant), (full, placebo), (placebo, variant))
        loss, placebo_loss, excess = (self.gain(*pair, is_scored, leads) for pair in pairs)
        return loss, Placebo(placebo, placebo_loss, excess)

    def _verification(self, names: Sequence[str], is_scored: np.ndarray) -> Verification:
        """Leads with nothing to score are left out."""
        has_forecasts = np.isfinite([self.forecasts[name] for name in names]).all(axis=0)
        coords, attrs = {"init": self.inits, "lead": list(LEADS)}, {"window": self.task().window}
        observed = xr.DataArray(self.observed, coords, name=self.target, attrs=attrs).where(is_scored)
        anomalies = {name: xr.DataArray(self.forecasts[name] - self.climatology, coords) for name in names}
        forecasts = {name: values.to_dataset(name="forecast") for name, values in anomalies.items()}
        return Verification(forecasts, observed.isel(lead=(is_scored & has_forecasts).any(axis=0)))


class Resampled:
    """Scores as ``(1 + resample, lead)``, at the ``leads`` that have cases. The first row is the sample's."""

    def __init__(self, models: Comparison, is_scored: np.ndarray) -> None:
        rows, columns = is_scored.any(axis=1), is_scored.any(axis=0)
        self.models, self.leads, self._cases = models, PAPER_LEADS[columns], np.ix_(rows, columns)
        self._observed = np.where(is_scored, models.observed, np.nan)[self._cases]
        self._counts, self._span = Bootstrap().counts(models.inits[rows]), np.ptp(models.inits[rows]) + 1

    def _anomalies(self, name: str) -> Floats:
        # Rounding leaves a forecast of the climatology exactly constant.
        return (self.models.forecasts[name] - self.models.climatology)[self._cases].round(9)

    def correlation(self, name: str) -> Floats:
        """A network that learned nothing forecasts the climatology, which counts as zero."""
        return scores.correlation(self._anomalies(name), self._observed, self._counts, if_constant=0.0)

    def unbiased_rmse(self, name: str) -> Floats:
        """The RMS error without the mean error at each lead, which holds a dynamical system's drift."""
        errors = self._anomalies(name) - self._observed
        cases = np.maximum(self._counts @ np.isfinite(errors), 1)
        mean, square = (self._counts @ np.nan_to_num(errors**power) / cases for power in (1, 2))
        return np.sqrt(np.maximum(square - mean**2, 0))

    def estimate(self, draws: Floats) -> Floats:
        """The sample's value of a statistic, and its 95% limits."""
        return np.array([draws[0], *Bootstrap().interval(draws[1:], self._span)])


def mean_with_interval(values: Floats, level: float = 0.95) -> Floats:
    """The mean of independent values, and Student's limits for it."""
    half_width = stats.t.ppf((1 + level) / 2, len(values) - 1) * stats.sem(values)
    return values.mean() + half_width * np.array([0, -1, 1])
