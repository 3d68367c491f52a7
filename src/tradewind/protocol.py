"""What a model must offer, every optional hook, and what holds when a hook is absent."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np

from tradewind import indices
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.timeline import Floats, Months

Propagator = Callable[[Floats, int], Floats]


class Model(Protocol):
    """An immutable description of a forecasting method. `ModelHooks` lists what else it may offer."""

    def fit(self, history: Inputs, task: Task) -> Fitted:
        """Learn from the training period.

        Parameters
        ----------
        history
            All that the model may learn from. Months that are held out are NaN.
        task
            The targets and leads to forecast, and the seed to draw any random numbers from.

        Returns
        -------
        Fitted
            The trained model.
        """
        ...


class Fitted(Protocol):
    """A trained model. `FittedHooks` lists what else it may offer."""

    def predict(self, history: Inputs) -> Forecast:
        """Forecast from the month ``history.end``.

        Parameters
        ----------
        history
            All that was known before the start.

        Returns
        -------
        Forecast
            The result of `Task.forecast`.
        """
        ...


class ModelHooks(Protocol):
    """Everything that a `Model` may add to ``fit``. Each is optional, and Tradewind looks for nothing else.

    Attributes
    ----------
    name
        Its label in results. Without one, it is the class's name in lower case.
    refit_every
        The years between trainings in a causal hindcast. Without it, the model is trained every year.
    fit_seconds
        Roughly the CPU seconds that one fit takes. If the folds or trials of a job add up to enough, they run
        in several local processes. Without it, they run one after another.
    needs_maps
        True if fields should reach the model as coarse maps too, or the names of the targets for which
        they should.
    parts
        The models inside this one. An outlook shows their forecasts beside its own.
    releases_gil
        True if its time goes into compiled code, so that an outlook may forecast its targets in threads.
    is_dynamical
        True if it runs physical equations, so that an outlook does not call its forecast statistical.
    takes_guidance
        True if it reads `Inputs.guidance` itself. Otherwise a job with guidance wraps it in `models.Guided`.
    is_interpretable
        True if its fitted form offers the networks that `interpret` explains.
    """

    name: str
    refit_every: int
    fit_seconds: float
    needs_maps: bool | tuple[str, ...]
    parts: tuple[Model, ...]
    releases_gil: bool
    is_dynamical: bool
    takes_guidance: bool
    is_interpretable: bool

    def suits(self, history: Inputs, task: Task) -> bool:
        """Say whether the model can serve these data. If it cannot, a blend leaves it out.

        Parameters
        ----------
        history, task
            As for `Model.fit`.
        """
        ...

    def manages_own_parallelism(self, history: Inputs, task: Task) -> bool:
        """Say whether a fit uses every core and saves its own checkpoints. If so, folds run one at a time.

        Parameters
        ----------
        history, task
            As for `Model.fit`.
        """
        ...

    def calibrates_on(self, history: Inputs, task: Task) -> list[tuple[Model, Task]]:
        """Name the models, each with its task, from whose earlier forecasts a fit learns.

        A causal hindcast then makes those forecasts once, and shares them among its folds and workers.

        Parameters
        ----------
        history, task
            As for `Model.fit`.
        """
        ...

    def builds_on(self, task: Task) -> tuple[Model, Task]:
        """Name the model, with its task, that this one trains on the observations and then adjusts.

        An outlook keeps that model's past forecasts, so that new guidance does not make it repeat them.

        Parameters
        ----------
        task
            As for `Model.fit`.
        """
        ...


class FittedHooks(Protocol):
    """Everything that a `Fitted` model may add to ``predict``. Each is optional."""

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        """Forecast from several starts at once, for speed.

        Each forecast must use nothing from its start on. The evaluation checks that at random starts in
        every fold.

        Parameters
        ----------
        history
            The data before the last start.
        inits
            The starts, as month numbers.
        """
        ...

    def covers(self, history: Inputs, inits: Months) -> np.ndarray:
        """Say where the model has a forecast, as booleans that broadcast to ``(init, lead)``.

        A blend asks only for those starts, ignores the other leads, and uses its other parts there.

        Parameters
        ----------
        history, inits
            As for `predict_many`.
        """
        ...

    def explain_guidance(self, history: Inputs) -> dict[str, Any]:
        """Say what each dynamical model adds to the forecast of the first target, for the outlook's page.

        The result has ``statistical``, the mean at each lead without guidance, and a list of ``models``. Each
        of those has a ``name``, the ``index`` that it forecasts, its corrected ``mean`` and its ``weight`` at
        each lead, its ``months_late``, and whether it ``has_hindcasts``.

        Parameters
        ----------
        history
            The data before the start, with the guidance.
        """
        ...

    def propagator(self, history: Inputs) -> Propagator:
        """Give the model's dynamics without noise, from which `cnop` finds the fastest-growing perturbation.

        The result is a function. It takes perturbations of the latest month as ``(run, series)`` and a number
        of months, and returns anomalies as ``(month, series, run)``. Both are standardised as by the fitted
        model's ``preprocessor``.

        Parameters
        ----------
        history
            The data before the start.
        """
        ...


def name_of(model: Model) -> str:
    return str(getattr(model, "name", type(model).__name__.lower()))


def fit_seconds(model: Model) -> float:
    return float(getattr(model, "fit_seconds", 0))


def needs_maps(model: Model, targets: Iterable[str]) -> bool:
    """Whether the model uses maps when it forecasts any of these targets."""
    declared = getattr(model, "needs_maps", False)
    if isinstance(declared, tuple):
        return any(indices.index_named(name) == indices.KNOWN[own] for name in targets for own in declared)
    return bool(declared)


def suits(model: Model, history: Inputs, task: Task) -> bool:
    return not hasattr(model, "suits") or model.suits(history, task)


def suitable_parts(model: Model, history: Inputs, task: Task) -> list[Model]:
    return [part for part in getattr(model, "parts", ()) if suits(part, history, task)]


def calibrates_on(model: Model, history: Inputs, task: Task) -> list[tuple[Model, Task]]:
    return model.calibrates_on(history, task) if hasattr(model, "calibrates_on") else []


def releases_gil(model: Model) -> bool:
    return bool(getattr(model, "releases_gil", False))


def manages_own_parallelism(model: Model, history: Inputs, task: Task) -> bool:
    return hasattr(model, "manages_own_parallelism") and model.manages_own_parallelism(history, task)
