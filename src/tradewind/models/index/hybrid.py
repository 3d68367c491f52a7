"""The hybrid of Nooteboom et al. (2018): ARIMA, and a small network for what it leaves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import ClassVar

import numpy as np

from tradewind import indices, timeline
from tradewind.evaluate.calibration import seasonal_spread
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.index.arima import MEMORY, Arima
from tradewind.models.neural.config import VALIDATION, MlpConfig, segment_roles
from tradewind.models.neural.mlp_ensemble import MlpEnsemble, train_all
from tradewind.models.preprocessing import features
from tradewind.models.preprocessing.features import Patterns
from tradewind.models.preprocessing.fields import usable_channels
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_choice
from tradewind.timeline import Floats, Months, month_in_year

MAX_WIDTH, MAX_DEPTH = 4, 3
ARCHITECTURES = [
    sizes for depth in range(1, MAX_DEPTH + 1) for sizes in product(range(1, MAX_WIDTH + 1), repeat=depth)
]
SEGMENTS = 4  # the last of them chooses the architecture
WIND_INDICES = ("pc2", "u850_w", "u850_c", "u_central")


@dataclass(frozen=True)
class Hybrid:
    """An ARIMA model, with a small network for each lead that forecasts what ARIMA leaves.

    Each network is the best of 84 architectures. The last quarter of the training years stops them early and
    chooses among them. They see the target, the time of year, heat content, and the second principal
    component of the Pacific's zonal wind. Without a field of wind they see a wind index.

    Parameters
    ----------
    moving_average
        The order q, 0 or 1, of ARIMA(12, 1, q).
    c2_from
        The lead in months from which the three-month mean of the percolation index ``c2`` replaces heat
        content, if the data hold both.
    epochs
        The most epochs of training.
    refit_every
        The years between trainings in a causal hindcast.

    References
    ----------
    Nooteboom et al. (2018), as described by Dijkstra et al., The application of machine learning techniques
    to improve El Niño prediction skill.
    """

    name: ClassVar[str] = "hybrid"
    needs_maps: ClassVar[bool] = True
    moving_average: int = 0
    c2_from: int = 9
    epochs: int = 400
    refit_every: int = 5

    def __post_init__(self) -> None:
        check_choice("moving_average", self.moving_average, (0, 1))

    def fit(self, history: Inputs, task: Task) -> FittedHybrid:
        return self.search(history, task)[0]

    def search(self, history: Inputs, task: Task) -> tuple[FittedHybrid, MlpEnsemble]:
        """Train the model. Also returns every network tried, by lead and then by architecture."""
        has_wind = "u" in usable_channels(history)
        kinds = (indices.HEAT_CONTENTS, ("c2",), () if has_wind else WIND_INDICES)
        wanted = [name for choices in kinds for name in features.first_present(choices, history)]
        preprocessor = features.preprocessor_for(history, task, wanted, self.name)
        wind = Patterns.learn(preprocessor, history, "u", 2, is_extended=False) if has_wind else None
        arima = Arima.fit(preprocessor.anomalies(history).values[:, 0], 12, bool(self.moving_average))
        fitted = FittedHybrid(preprocessor, arima, wind, None, np.empty(0))
        inits = features.training_starts(preprocessor, history, 13)
        inits = inits if wind is None else np.intersect1d(inits, wind.starts(history))
        x, leads = fitted.network_inputs(history, inits), np.array(task.leads)
        y = (preprocessor.outcomes(history, inits) - fitted.linear(history, inits))[:, 0].T

        is_input = np.ones((len(leads), x.shape[1]), bool)
        if (c2 := preprocessor.position("c2")) is not None and preprocessor.heat:
            is_input[:, c2], is_input[:, preprocessor.heat] = leads >= self.c2_from, leads < self.c2_from
        sizes = np.array([[*each, 0, 0][:MAX_DEPTH] for each in ARCHITECTURES])
        count, roles = len(sizes), segment_roles(inits, y, SEGMENTS, leads + task.window)[:, -1:]
        masks = is_input[:, None], *(size[:, None] > np.arange(MAX_WIDTH) for size in sizes.T)
        plan = MlpConfig(learning_rate=0.02, l2=0.002, epochs=self.epochs)
        networks = train_all(plan, x, y[:, None], roles, masks, task.seed)

        errors = networks(x)[..., 0].reshape(len(leads), count, -1) - y[:, None]
        scores = np.nanmean(np.where(roles == VALIDATION, errors**2, np.nan), axis=2)
        best, each = scores.argmin(axis=1), np.arange(len(leads))
        # The best of 84 validation scores is too optimistic, so the median one sets the spread.
        inflation = np.maximum(np.median(scores, axis=1) / np.nanmean(errors[each, best] ** 2, axis=1), 1)
        spread = np.sqrt(inflation) * seasonal_spread(errors[each, best].T[:, None], inits)
        return replace(fitted, networks=networks.take(count * each + best), spread=spread), networks


@saveable("hybrid")
@dataclass(frozen=True)
class FittedHybrid(Batched):
    preprocessor: IndexPreprocessor
    arima: Arima
    wind: Patterns | None
    networks: MlpEnsemble | None
    spread: Floats

    def network_inputs(self, history: Inputs, inits: Months) -> Floats:
        past = self.preprocessor.latest(history, inits, 3)
        latest = np.where(np.array(self.preprocessor.names) == "c2", past.mean(axis=1), past[:, 0])
        wind = [] if self.wind is None else [self.wind.of(history, inits)[:, -2]]
        return np.column_stack([latest, timeline.annual_cycle(inits), *wind])

    def linear(self, history: Inputs, inits: Months) -> Floats:
        """ARIMA's own forecast, as standardised anomalies of ``(init, target, lead)``."""
        task, past = self.preprocessor.task, self.preprocessor.latest(history, inits, MEMORY)[..., 0]
        paths = np.vstack([past[:, : -task.first_step].T, self.arima.paths(past, task.horizon)])
        return self.preprocessor.periods(paths[..., None])

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        assert self.networks is not None
        residuals = self.networks(self.network_inputs(history, inits)).transpose(1, 2, 0)
        anomalies = self.linear(history, inits) + residuals
        spread = self.spread[month_in_year(inits)] * self.preprocessor.target_scale
        return self.preprocessor.gaussian(history, inits, anomalies, spread)
