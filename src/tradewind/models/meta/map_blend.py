"""The blend's forecast of the dipole, where the data hold maps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tradewind import timeline
from tradewind.errors import ShortRecordError
from tradewind.evaluate import invoke
from tradewind.forecast import Fitted, Forecast, Model, Task, name_of, resample
from tradewind.inputs import Inputs
from tradewind.models.preprocessing.fields import usable_channels
from tradewind.models.preprocessing.indices import Batched
from tradewind.runtime.archive import saveable
from tradewind.runtime.checkpoints import resumable
from tradewind.timeline import Floats, Months

INDEX_SHARE = 0.5  # against 1 for each model of maps
NETWORK_LEADS = (-1, 3)  # its share grows between these, since a coarse map blurs the poles' present state
NETWORK_YEARS = 40


def takes_maps(history: Inputs, task: Task) -> bool:
    return task.targets == ("dmi",) and bool(usable_channels(history))


def with_maps(
    from_indices: Fitted, ridge: Model | None, network: Model | None, history: Inputs, task: Task
) -> Fitted:
    """Those of the two models that the maps allow, averaged with the forecast from indices.

    The shares are fixed: a few decades of dipoles are too few to learn them from.
    """
    if not takes_maps(history, task):
        return from_indices
    parts, shares = {"indices": from_indices}, [np.full(len(task.leads), INDEX_SHARE)]
    for model, share in (
        (ridge, np.ones(len(task.leads))),
        (network, np.interp(task.leads, NETWORK_LEADS, (0, 1))),
    ):
        if model is not None and (
            fitted := _fitted(model, history, task, NETWORK_YEARS * (model is network))
        ):
            parts[name_of(model)] = fitted
            shares.append(share)
    return (
        FittedMapBlend(tuple(parts), tuple(parts.values()), np.array(shares)) if shares[1:] else from_indices
    )


def _fitted(model: Model, history: Inputs, task: Task, least_years: int) -> Fitted | None:
    """A costly model is trained only up to a round year, so that a hindcast's folds share it."""
    every = 12 * invoke.refit_interval(model)
    try:
        if every == 12:
            return model.fit(history, task)
        training, task = history.before(history.end // every * every), replace(task, members=Task.members)
        fields = usable_channels(training).values()
        months = timeline.months_of(next(iter(fields))["time"].values) if fields else np.arange(0)
        if len(np.intersect1d(months, training.months_known("dmi"))) < 12 * least_years:
            return None
        with resumable(keep=True):  # next month's outlook needs the same networks
            return invoke.memoize(model, (training.fingerprint(), task), lambda: model.fit(training, task))
    except ShortRecordError:
        return None


@saveable("map-blend")
@dataclass(frozen=True)
class FittedMapBlend(Batched):
    """``shares`` is ``(part, lead)``. The first part alone forecasts a start that has no maps."""

    names: tuple[str, ...]
    parts: tuple[Any, ...]
    shares: Floats

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        first = invoke.predict(self.parts[0], history, inits)
        assert first.members is not None
        weights = np.tile(self.shares[0], (len(inits), 1, 1))
        mean, members = first.mean * weights, np.sort(first.members) * weights[..., None]
        for part, share in zip(self.parts[1:], self.shares[1:], strict=True):
            if (rows := part.preprocessor.has_maps_for(history, inits)).any():
                forecast = invoke.predict(part, history, inits[rows])
                assert forecast.members is not None
                weights[rows] += share
                mean[rows] += share * forecast.mean
                members[rows] += share[:, None] * np.sort(resample(forecast.members, members.shape[-1]))
        blended = first.task.forecast(inits, mean / weights, members=members / weights[..., None])
        return replace(blended, notes=first.notes)
