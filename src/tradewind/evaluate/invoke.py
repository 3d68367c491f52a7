"""Calls models, holds them to the protocol, and avoids repeating their work within one job."""

import copy
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from tradewind import timeline
from tradewind.errors import ContractError, InputError
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.protocol import Fitted, Model, name_of
from tradewind.runtime.alignment import reuse_freed_memory
from tradewind.timeline import Months

Result = TypeVar("Result")


class _Cache:
    """Results filed by the data that they came from, and then by the model or function that made them."""

    def __init__(self, max_keys: int | None = None) -> None:
        self._entries: dict[Hashable, list[tuple[object, Any]]] = {}
        self._max_keys = max_keys

    def get(self, key: Hashable, maker: object, work: Callable[[], Result]) -> Result:
        for stored_maker, result in self._entries.get(key, ()):
            if stored_maker is maker:
                return result
        result = work()
        self._entries.setdefault(key, []).append((maker, result))
        if self._max_keys and len(self._entries) > self._max_keys:
            del self._entries[next(iter(self._entries))]
        return result


class RecentWork:
    """Results that are too large to keep once the next fold has used them.

    The fits and forecasts are those from so many of the latest histories.
    """

    def __init__(self, histories: int = 4) -> None:
        self.fits, self.forecasts, self.preparations = _Cache(histories), _Cache(histories), _Cache(32)


@dataclass(frozen=True)
class Memory:
    """What one job has already worked out. Threads may share the ``summaries``, but not the recent work."""

    recent: RecentWork = field(default_factory=RecentWork)
    summaries: _Cache = field(default_factory=_Cache)


# The protocol gives `fit` no argument for this. Each thread has its own, so that none waits for a lock.
_active: ContextVar[tuple[int, Memory] | None] = ContextVar("fit_cache", default=None)


def _memory() -> Memory | None:
    thread, memory = _active.get() or (None, None)
    return memory if thread == threading.get_ident() else None


@contextmanager
def fit_cache(memory: Memory | None = None) -> Iterator[None]:
    """Inside, work on identical data is done once, and on one BLAS thread, since the matrices are small."""
    if _memory() is not None:
        yield
        return
    reuse_freed_memory()
    with _remembering(memory or Memory()), _thread_pools().limit(limits=1, user_api="blas"):
        yield


@contextmanager
def recent_work(recent: RecentWork) -> Iterator[RecentWork]:
    """Inside, large results go into ``recent``, so that they can be set aside and taken up again later."""
    with _remembering(replace(_memory() or Memory(), recent=recent)):
        yield recent


@contextmanager
def _remembering(memory: Memory) -> Iterator[None]:
    token = _active.set((threading.get_ident(), memory))
    try:
        yield
    finally:
        _active.reset(token)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must be loaded to be limited

    return ThreadpoolController()


def fit(model: Model, training: Inputs, task: Task) -> Fitted:
    """Train a model. A user's model may change itself in ``fit``, so a copy of it is trained."""
    if not type(model).__module__.startswith("tradewind."):
        try:
            model = copy.deepcopy(model)
        except (TypeError, copy.Error):  # it holds a lock, a module or an open file
            model = copy.copy(model)
    return model.fit(training, task)


def fit_once(model: Model, training: Inputs, task: Task) -> Fitted:
    """As `fit`, but reuse a recent fit of this model on the same data."""
    fits = (_memory() or Memory()).recent.fits
    return fits.get((training.fingerprint(), task), model, lambda: fit(model, training, task))


def fit_as(model: Model, training: Inputs, task: Task, fitted: Fitted) -> None:
    """Let `fit_once` give ``fitted`` for this model and these data."""
    (_memory() or Memory()).recent.fits.get((training.fingerprint(), task), model, lambda: fitted)


def memoize(model: object, key: Hashable, work: Callable[[], Result]) -> Result:
    """Keep the small result of ``work`` for the whole job. ``key`` is all else that it depends on."""
    return (_memory() or Memory()).summaries.get(key, model, work)


def memoize_briefly(maker: object, key: Hashable, work: Callable[[], Result]) -> Result:
    """As `memoize`, for a result that is too large to keep for more than a few folds."""
    return (_memory() or Memory()).recent.preparations.get(key, maker, work)


def refit_interval(model: Model) -> int:
    """The years between a model's trainings in a causal hindcast."""
    years = getattr(model, "refit_every", 1)
    if not isinstance(years, int) or years < 1:
        raise InputError(
            f"refit_every of {name_of(model)} is {years!r}, but must be a whole number of years."
        )
    return years


def predict(fitted: Fitted, data: Inputs, inits: Months) -> Forecast:
    """Forecast from each start, in one batch if the model offers that."""
    return _validated(_predict(fitted, data, inits), fitted)


def predict_where_covered(fitted: Fitted, data: Inputs, inits: Months, task: Task) -> Forecast:
    """As `predict`, with NaN at the starts and leads that the model's ``covers`` rules out."""
    if not hasattr(fitted, "covers"):
        return predict(fitted, data, inits)
    shape = (len(inits), len(task.targets), len(task.leads))
    is_covered = np.broadcast_to(fitted.covers(data.before(inits[-1]), inits), shape[::2])[:, None]
    rows = is_covered.any(axis=(1, 2))
    if not rows.any():
        return Forecast(task, inits, np.full(shape, np.nan))
    forecast = _validated(_predict(fitted, data, inits[rows]), fitted, is_covered[rows])
    mean, late_variance, members = np.full(shape, np.nan), np.zeros(shape), None
    mean[rows], late_variance[rows] = forecast.mean, forecast.late_variance
    if forecast.members is not None:
        members = np.full((*shape, forecast.members.shape[-1]), np.nan)
        members[rows] = np.where(is_covered[rows][..., None], forecast.members, np.nan)
    mean = np.where(is_covered, mean, np.nan)
    return replace(forecast, inits=inits, mean=mean, members=members, late_variance=late_variance)


def predict_one(fitted: Fitted, data: Inputs, init: int) -> Forecast:
    """Forecast from one start, showing the model only the history before it."""
    return _validated(_predict_one(fitted, data, init), fitted)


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
        if one.ndim == 4:  # round-off can swap the order of two members that are nearly equal
            one, other = np.sort(one), np.sort(other)
        if np.abs(one[rows] - other[other_rows]).max() > 1e-5 * np.abs(other).max():
            return False
    return True


def _predict(fitted: Fitted, data: Inputs, inits: Months) -> Forecast:
    def work() -> Forecast:
        if hasattr(fitted, "predict_many"):
            return _as_forecast(fitted.predict_many(data.before(inits[-1]), inits), inits, fitted)
        return Forecast.join([_predict_one(fitted, data, init) for init in inits])

    forecasts = (_memory() or Memory()).recent.forecasts
    return forecasts.get((data.fingerprint(inits[-1]), inits.tobytes()), fitted, work)


def _predict_one(fitted: Fitted, data: Inputs, init: int) -> Forecast:
    return _as_forecast(fitted.predict(data.before(init)), np.array([init]), fitted)


def _as_forecast(result: object, inits: Months, fitted: Fitted) -> Forecast:
    who = type(fitted).__name__
    if not isinstance(result, Forecast):
        raise ContractError(
            f"{who} returned a {type(result).__name__}. Return task.forecast(history.end, mean)."
        )
    if not np.array_equal(result.inits, inits):
        raise ContractError(f"{who} labelled its forecast with the wrong start. It starts at history.end.")
    return result


def _validated(forecast: Forecast, fitted: Fitted, is_covered: np.ndarray | bool = True) -> Forecast:
    is_finite = np.isfinite(forecast.mean)
    if forecast.members is not None:
        is_finite &= np.isfinite(forecast.members).all(axis=-1)
    if len(faults := np.argwhere(is_covered & ~is_finite)):
        raise ContractError(
            f"{type(fitted).__name__} forecast NaN or infinity from "
            f"{timeline.iso(forecast.inits[faults[0, 0]])}. Does it allow for gaps in the data?"
        )
    return forecast
