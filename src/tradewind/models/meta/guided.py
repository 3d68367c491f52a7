"""A model whose forecasts take in those of the dynamical models."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from tradewind import indices
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.evaluate.calibration import Probabilistic
from tradewind.forecast import Forecast, Task, reordered
from tradewind.inputs import Guidance, Inputs, Table
from tradewind.models.guidance.consensus import Consensus, Update, regression
from tradewind.models.index.oscillator import FittedOscillator, Oscillator
from tradewind.models.meta.blend import Blend
from tradewind.models.preprocessing.indices import Batched
from tradewind.models.registry import as_model
from tradewind.prepare.selection import choose_predictors, series_for
from tradewind.protocol import (
    Fitted,
    Model,
    calibrates_on,
    fit_seconds,
    manages_own_parallelism,
    name_of,
    releases_gil,
)
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months, month_in_year

MIN_MEMBERS = 200  # of the oscillator's ensemble, from which the errors' covariances are estimated
ENSO_INDICES = ("nino34", "rnino34")  # whose guidance also informs the other targets
_OSCILLATOR = Oscillator()


@dataclass(frozen=True)
class Guided:
    """Joins a model's forecast with other centres' forecasts, which are called guidance.

    The ``guidance`` argument of `outlook`, `hindcast` and `fit` wraps a model in this one. Each dynamical
    model is first corrected for its drift and amplitude. The forecast then moves toward their consensus, by a
    weight that is learned from earlier starts and shrunk toward a prior. An ensemble of the `Oscillator` says
    how errors at different leads and in different indices go together. That carries the change to later leads
    and to related indices, and orders the members into whole trajectories.

    Parameters
    ----------
    model
        The statistical model, or a built-in model's name.
    """

    takes_guidance: ClassVar[bool] = True
    model: Model = Blend()

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", as_model(self.model))

    @property
    def name(self) -> str:
        return name_of(self.model)

    @property
    def refit_every(self) -> int:
        return invoke.refit_interval(self.model)

    @property
    def fit_seconds(self) -> float:
        return fit_seconds(self.model)

    @property
    def needs_maps(self) -> bool | tuple[str, ...]:
        return getattr(self.model, "needs_maps", False)

    @property
    def parts(self) -> tuple[Model, ...]:
        return getattr(self.model, "parts", ())

    @property
    def releases_gil(self) -> bool:
        return releases_gil(self.model)

    def manages_own_parallelism(self, history: Inputs, task: Task) -> bool:
        return manages_own_parallelism(self.model, history.observations(), task)

    def calibrates_on(self, history: Inputs, task: Task) -> list[tuple[Model, Task]]:
        return calibrates_on(self.model, history.observations(), _with_every_lead(task))

    def builds_on(self, task: Task) -> tuple[Model, Task]:
        return self.model, _with_every_lead(task)

    def fit(self, history: Inputs, task: Task) -> FittedGuided:
        for each in history.guidance():
            if each.window not in (1, task.window):
                raise InputError(
                    f"{each.model} forecasts means of {each.window} months, and cannot guide a forecast of "
                    f"{task.window}-month periods. Leave it out."
                )
        inner, observations = _with_every_lead(task), history.observations()
        with invoke.fit_cache():
            trained = Probabilistic(self.model, observations, inner)
            last = int(observations.months_known(task.targets[0])[-1]) + 1
            has_members = invoke.memoize(
                self.model,
                ("has members", type(trained.fitted)),
                lambda: invoke.predict_one(trained.fitted, observations, last).members is not None,
            )
            targets = tuple(
                _fit_target(self.model, history, replace(inner, targets=(name,))) for name in task.targets
            )
            return FittedGuided(task, trained.fitted, None if has_members else trained.spread, targets)


@saveable("guided-target")
@dataclass(frozen=True)
class GuidedTarget:
    """The guidance for one target: its ``own``, and that for a ``related`` El Niño index if there is any.

    The ``oscillator`` forecasts the target, and then that index.
    """

    oscillator: FittedOscillator
    own: Consensus
    related: Consensus | None

    def apply(self, history: Inputs, inits: Months, mean: Floats, members: Floats) -> tuple[Floats, Floats]:
        """Take the guidance into a mean of ``(init, lead)`` and its members."""
        ensemble = self._ensemble(history, inits)
        guided_mean, gain, _ = self._update(history, inits, mean, ensemble)
        trajectories = reordered(members - mean[..., None], ensemble[:, 0, :, : members.shape[-1]])
        return guided_mean, guided_mean[..., None] + np.sqrt(1 - gain)[..., None] * trajectories

    def explain(self, history: Inputs, mean: Floats) -> list[dict[str, Any]]:
        """Describe each model that has a forecast for the start ``history.end``."""
        inits, models = np.array([history.end]), []
        for consensus, update in self._update(history, inits, mean, self._ensemble(history, inits))[2]:
            target = consensus.task.targets[0]
            for guidance, weight in zip(guidance_for(history, target), update.weights[:, 0], strict=True):
                corrected = consensus.corrected(guidance, history, inits)
                if weight.any():
                    models.append(
                        {
                            "name": guidance.model,
                            "index": target,
                            "mean": corrected.mean[0],
                            "weight": weight,
                            "months_late": int(corrected.months_late[0]),
                            "has_hindcasts": bool(corrected.has_hindcasts[0]),
                        }
                    )
        return models

    def _ensemble(self, history: Inputs, inits: Months) -> Floats:
        """The oscillator's members, as ``(init, series, lead, member)``."""
        members = invoke.predict(self.oscillator, history.observations(), inits).members
        assert members is not None
        return members

    def _update(
        self, history: Inputs, inits: Months, mean: Floats, ensemble: Floats
    ) -> tuple[Floats, Floats, list[tuple[Consensus, Update]]]:
        """Return the new mean, the share of the error variance that goes, and each consensus's update."""
        centre = ensemble.mean(axis=-1)
        errors = (ensemble - centre[..., None]).swapaxes(0, 1)
        # As (series, series, init, lead, lead).
        covariances = errors[:, None] @ errors.swapaxes(-1, -2) / errors.shape[-1]
        gain, updates = np.zeros_like(mean), []
        if self.related is not None:
            guidance = guidance_for(history, self.related.task.targets[0])
            update = self.related.update(guidance, history, inits, centre[:, 1], covariances[1, 1])
            starts, leads = np.indices(mean.shape)
            source = np.minimum(leads, np.maximum(update.reach, 0)[:, None])
            slope, explained = regression(
                covariances[0, 1][starts, leads, source],
                covariances[1, 1][starts, source, source],
                covariances[0, 0][starts, leads, leads],
            )
            mean, gain = mean + slope * update.shift[starts, source], explained * update.gain[starts, source]
            updates.append((self.related, update))
        guidance = guidance_for(history, self.own.task.targets[0])
        update = self.own.update(guidance, history, inits, mean, covariances[0, 0])
        return mean + update.shift, np.maximum(gain, update.gain), [(self.own, update), *updates]


@saveable("guided")
@dataclass(frozen=True)
class FittedGuided(Batched):
    """A trained `Guided`. ``spread`` serves a statistical model that gives only a mean."""

    task: Task
    statistical: Fitted
    spread: Floats | None
    targets: tuple[GuidedTarget, ...]

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        forecast = invoke.predict(self.statistical, history.observations(), inits)
        if self.spread is not None:
            forecast = forecast.with_spread(self.spread[month_in_year(inits)])
        assert forecast.members is not None
        guided = [
            target.apply(history, inits, forecast.mean[:, k], forecast.members[:, k])
            for k, target in enumerate(self.targets)
        ]
        columns = [forecast.task.leads.index(lead) for lead in self.task.leads]
        mean, members = (np.stack(arrays, axis=1)[:, :, columns] for arrays in zip(*guided, strict=True))
        return Forecast(self.task, inits, mean, members, notes=forecast.notes)

    def explain_guidance(self, history: Inputs) -> dict[str, Any]:
        forecast = invoke.predict(self.statistical, history.observations(), np.array([history.end]))
        columns = [forecast.task.leads.index(lead) for lead in self.task.leads]
        models = self.targets[0].explain(history, forecast.mean[:, 0])
        return {
            "statistical": forecast.mean[0, 0, columns],
            "models": [each | {key: each[key][columns] for key in ("mean", "weight")} for each in models],
        }


def guidance_for(history: Inputs, target: str) -> list[Guidance]:
    """Each model's forecasts of a target. Niño 3.4 and its relative index stand in for each other."""
    wanted = _guided_index(target)
    choices = ENSO_INDICES if wanted in ENSO_INDICES else (wanted,)
    found = [each for each in history.guidance() if each.index in choices]
    own = [each for each in found if each.index == wanted]
    stand_ins = [each for each in found if each.index != wanted]
    # A model counts once, so its stand-in serves only the issues that lack its own index.
    for number, each in enumerate(stand_ins):
        for other in (other for other in own if other.model == each.model):
            has_own = np.isfinite(other.table.at(each.table.months)).any(axis=1, keepdims=True)
            table = Table(each.table.first, np.where(has_own, np.nan, each.table.values))
            stand_ins[number] = replace(each, table=table)
    return own + stand_ins


def _fit_target(model: Model, history: Inputs, task: Task) -> GuidedTarget:
    (target,), observations = task.targets, history.observations()
    own = Consensus.fit(model, guidance_for(history, target), observations, task)
    # The recharge oscillator's two series are enough for the covariances, and are much quicker than all.
    predictors = choose_predictors(observations, task.targets)[0]
    enso = series_for((*ENSO_INDICES, "oni", "roni"), predictors)
    core = [name for name in (enso, series_for(indices.HEAT_CONTENTS, predictors)) if name]
    related = None
    is_other = _guided_index(target) not in ENSO_INDICES
    if is_other and enso and observations.window(enso) in (1, task.window) and guidance_for(history, enso):
        related_task = replace(task, targets=(enso,))
        fit = partial(
            Consensus.fit, _OSCILLATOR, guidance_for(history, enso), observations.only(core), related_task
        )
        # The dipole and its poles all ask for the same one.
        related = invoke.memoize(_OSCILLATOR, ("consensus", history.fingerprint(), related_task, *core), fit)
    targets = (target, *related.task.targets) if related else (target,)
    ensemble_task = replace(task, targets=targets, members=max(task.members, MIN_MEMBERS))
    return GuidedTarget(_OSCILLATOR.fit(observations.only([target, *core]), ensemble_task), own, related)


def _with_every_lead(task: Task) -> Task:
    """The guidance is carried from its own last lead, so every lead up to the longest is forecast."""
    return replace(task, leads=tuple(range(task.first_step, max(max(task.leads), 0) + 1)))


def _guided_index(target: str) -> str:
    return indices.monthly_name(target.removesuffix("_total"))
