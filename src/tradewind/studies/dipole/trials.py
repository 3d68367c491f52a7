"""Forecasts of several models from the same starts, and their scores in one season."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from tradewind.evaluate import hindcast, invoke
from tradewind.evaluate.bootstrap import Bootstrap
from tradewind.evaluate.splits import Causal
from tradewind.evaluate.verify import Verification
from tradewind.forecast import Fitted, Model, Task
from tradewind.inputs import Inputs
from tradewind.runtime.progress import current_progress
from tradewind.studies.dipole.page import PAPER_OFFSET
from tradewind.studies.measures import correlation_gain
from tradewind.timeline import Floats, Months
from tradewind.workflows.interpret import LEADS


@dataclass
class Trials:
    """``means`` holds each model's forecasts as ``(init, lead)``. Scores are of anomalies from ``normal``."""

    data: Inputs
    target: str
    inits: Months
    seed: int
    normal: Floats | float = 0.0
    means: dict[str, Floats] = field(default_factory=dict)

    def task(self, *targets: str) -> Task:
        return Task(targets or (self.target,), LEADS, seed=self.seed, members=20)

    def trained_once(
        self, name: str, model: Model, *targets: str, training: Inputs | None = None
    ) -> tuple[Fitted, Floats]:
        """On all before the first start. Returns the model, and its forecasts as ``(init, target, lead)``."""
        with invoke.fit_cache():
            fitted = model.fit((training or self.data).before(self.inits[0]), self.task(*targets))
            made = invoke.predict_checked(model, fitted, self.data, self.inits, self.inits[:1])
        self.means[name] = made.mean[:, 0]
        return fitted, made.mean

    def refitted(self, name: str, model: Model, data: Inputs | None = None) -> None:
        self.means[name] = hindcast.run(
            model, data or self.data, self.task(), self.inits, Causal(), current_progress()
        ).mean[:, 0]

    @property
    def truth(self) -> Floats:
        return self.task().observed(self.data, self.inits)[:, 0] - self.normal

    def scored(self, names: Any, counted: np.ndarray) -> Verification:
        """``counted`` is ``(init, lead)``. Leads with nothing counted are left out."""
        is_used = (counted & np.isfinite([self.means[name] for name in names]).all(axis=0)).any(axis=0)
        task = replace(self.task(), leads=tuple(np.array(LEADS)[is_used].tolist()), members=2)
        parts = []
        for name in names:
            anomalies = (self.means[name] - self.normal)[:, None, is_used]
            labelled = task.forecast(self.inits, anomalies, spread=0).to_dataset()
            parts.append(labelled.isel(target=0).drop_vars("valid_time"))
        joined = xr.concat(parts, "model", data_vars="all", coords="minimal").assign_coords(model=list(names))
        return Verification(joined, np.where(counted, self.truth, np.nan)[:, is_used])

    def skill(self, names: Any, counted: np.ndarray) -> xr.Dataset:
        scores = self.scored(names, counted).skill(["lead"], Bootstrap())
        kept = [f"{score}{limit}" for score in ("correlation", "rmse") for limit in ("", "_low", "_high")]
        return scores[kept].assign_coords(lead=scores["lead"] + PAPER_OFFSET).drop_attrs()

    def gain(self, first: str, second: str, counted: np.ndarray, leads: Any = range(1, 16)) -> Floats:
        """In correlation, averaged over those of the paper's leads; and its paired 95% interval."""
        counted = counted & np.isin(np.array(LEADS) + PAPER_OFFSET, list(leads))
        paired = self.scored([first, second], counted).difference((first, second), [], Bootstrap())
        return correlation_gain(paired)
