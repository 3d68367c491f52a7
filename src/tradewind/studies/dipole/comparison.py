"""Forecasts of several models from the same starts, and their scores in chosen seasons."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from tradewind.evaluate import hindcast, invoke
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.splits import Causal
from tradewind.evaluate.verify import Verification
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.protocol import Fitted, Model
from tradewind.runtime.progress import current_progress
from tradewind.studies.measures import correlation_gain
from tradewind.timeline import Floats, Months
from tradewind.workflows.interpret import LEADS

# The paper counts a lead from the last month observed to the middle of the season, which is two more.
LEAD_OFFSET = 2
PAPER_LEADS = np.array(LEADS) + LEAD_OFFSET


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

    @property
    def observed(self) -> Floats:
        return self.task().observed(self.data, self.inits)[:, 0] - self.climatology

    def skill(self, is_scored: np.ndarray, names: Sequence[str] = ()) -> xr.Dataset:
        """The correlation and RMSE of those models, or of all, with their intervals, by the paper's lead."""
        scores = self._verification(names or list(self.forecasts), is_scored).skill(["lead"], Bootstrap())
        wanted = [f"{score}{limit}" for score in ("correlation", "rmse") for limit in ("", "_low", "_high")]
        return scores[wanted].assign_coords(lead=scores["lead"] + LEAD_OFFSET).drop_attrs()

    def gain(
        self, first: str, second: str, is_scored: np.ndarray, leads: Iterable[int] = PAPER_LEADS
    ) -> Floats:
        """The first's gain in mean correlation over those of the paper's leads, and its 95% limits."""
        verification = self._verification([first, second], is_scored & np.isin(PAPER_LEADS, list(leads)))
        return correlation_gain(verification.difference((first, second), [], Bootstrap()))

    def _verification(self, names: Sequence[str], is_scored: np.ndarray) -> Verification:
        """Leads with nothing to score are left out."""
        has_forecasts = np.isfinite([self.forecasts[name] for name in names]).all(axis=0)
        coords, attrs = {"init": self.inits, "lead": list(LEADS)}, {"window": self.task().window}
        observed = xr.DataArray(self.observed, coords, name=self.target, attrs=attrs).where(is_scored)
        anomalies = {name: xr.DataArray(self.forecasts[name] - self.climatology, coords) for name in names}
        forecasts = {name: values.to_dataset(name="forecast") for name, values in anomalies.items()}
        return Verification(forecasts, observed.isel(lead=(is_scored & has_forecasts).any(axis=0)))
