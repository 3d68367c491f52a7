"""Calls models, and holds them to the protocol."""

import copy
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from tradewind import timeline
from tradewind.errors import ContractError, InputError
from tradewind.forecast import Fitted, Forecast, Model, Task, name_of
from tradewind.inputs import Inputs
from tradewind.timeline import Months

Result = TypeVar("Result")
KEPT = 16  # a fold's fits and forecasts are needed again by the next fold, and can be large


@dataclass
class Memory:
    fits: dict[Hashable, Any] = field(default_factory=dict)
    forecasts: dict[Hashable, Any] = field(default_factory=dict)
    preparations: dict[Hashable, Any] = field(default_factory=dict)
    summaries: dict[Hashable, Any] = field(default_factory=dict)


_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


@contextmanager
def fit_cache(memory: Memory | None = None) -> Iterator[None]:
    """Inside, work on identical data is done once, and on one BLAS thread, since the matrices are small."""
    if _memory.get() is not None:
        yield
        return
    token = _memory.set(memory or Memory())
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        _memory.reset(token)


def fit(model: Model, training: Inputs, task: Task) -> Fitted:
    """A user's model may train itself in place, so a copy of it is trained. The built-in ones never do."""
    if not type(model).__module__.startswith("tradewind."):
        try:
            model = copy.deepcopy(model)
        except (TypeError, copy.Error):  # it holds a lock, a module or an open file
            model = copy.copy(model)
    return model.fit(training, task)


def fit_once(model: Model, training: Inputs, task: Task) -> Fitted:
    fits = (_memory.get() or Memory()).fits
    return _recall(fits, model, (training.fingerprint(), task), lambda: fit(model, training, task), KEPT)


def memoize(model: Model, detail: Hashable, work: Callable[[], Result]) -> Result:
    """The small result of ``work``. ``detail`` is all else that it depends on, data included."""
    return _recall((_memory.get() or Memory()).summaries, model, detail, work)


def recent(owner: object, detail: Hashable, work: Callable[[], Result]) -> Result:
    """As `memoize`, for a result that is too large to keep for more than a few folds."""
    return _recall((_memory.get() or Memory()).preparations, owner, detail, work, 4 * KEPT)


def _recall(
    store: dict[Hashable, Any], owner: object, detail: Hashable, work: Callable[[], Result], most: int = 0
) -> Result:
    key = id(owner), detail
    if key not in store:
        store[key] = (work(), owner)  # holding the owner keeps its id its own
        for stale in list(store)[:-most] if most else ():
            del store[stale]
    return store[key][0]


def refit_interval(model: Model) -> int:
    years = getattr(model, "refit_every", 1)
    if not isinstance(years, int) or years < 1:
        raise InputError(
            f"refit_every of {name_of(model)} is {years!r}, but must be a whole number of years."
        )
    return years


def predict(fitted: Fitted, data: Inputs, inits: Months) -> Forecast:
    """Forecasts from each start, in one batch if the model offers that."""

    def work() -> Forecast:
        if hasattr(fitted, "predict_many"):
            return _checked(fitted.predict_many(data.before(inits[-1]), inits), inits, fitted)
        return Forecast.join([predict_one(fitted, data, init) for init in inits])

    detail = data.fingerprint(inits[-1]), inits.tobytes()
    return _recall((_memory.get() or Memory()).forecasts, fitted, detail, work, KEPT)


def predict_one(fitted: Fitted, data: Inputs, init: int) -> Forecast:
    return _checked(fitted.predict(data.before(init)), np.array([init]), fitted)


def predict_checked(model: Model, fitted: Fitted, data: Inputs, inits: Months, checked: Months) -> Forecast:
    """As `predict`. In a batch, the ``checked`` starts must equal the forecasts made from them alone."""
    # These come first, so that a model cannot remember the batch's later data.
    alone = [predict_one(fitted, data, init) for init in checked] if hasattr(fitted, "predict_many") else []
    batch = predict(fitted, data, inits)
    for forecast in alone:
        if not agree(forecast, batch):
            raise ContractError(
                f"{name_of(model)} forecasts {timeline.iso(forecast.inits[0])} differently in a batch than "
                "from the history before that start. Its predict_many looks ahead, or draws random numbers "
                "that depend on the batch."
            )
    return batch


def agree(first: Forecast, second: Forecast) -> bool:
    """Whether the starts that both have are forecast alike, to single precision."""
    _, rows, other_rows = np.intersect1d(first.inits, second.inits, return_indices=True)
    for one, other in ((first.mean, second.mean), (first.members, second.members)):
        if one is None or other is None:
            return one is other
        if np.abs(one[rows] - other[other_rows]).max() > 1e-5 * np.abs(other).max():
            return False
    return True


def _checked(forecast: Forecast, inits: Months, fitted: Fitted) -> Forecast:
    who = type(fitted).__name__
    if not isinstance(forecast, Forecast):
        raise ContractError(
            f"{who} returned a {type(forecast).__name__}. Return task.forecast(history.end, mean)."
        )
    if not np.array_equal(forecast.inits, inits):
        raise ContractError(f"{who} labelled its forecast with the wrong start. It starts at history.end.")
    for values in (forecast.mean, forecast.members):
        if values is not None and not np.isfinite(values).all():
            when = timeline.iso(inits[np.argwhere(~np.isfinite(values))[0, 0]])
            raise ContractError(
                f"{who} forecast NaN or infinity from {when}. Does it allow for gaps in the data?"
            )
    return forecast
