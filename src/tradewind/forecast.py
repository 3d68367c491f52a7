"""The contract between models and the evaluation: a task goes in, a forecast comes out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist
from typing import Protocol

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind import timeline
from tradewind.errors import ContractError, InputError
from tradewind.inputs import Inputs, Table
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months

MAX_LEAD = 120
MAX_MEMBERS = 10_000


@saveable("task")
@dataclass(frozen=True)
class Task:
    """What to forecast: the ``window``-month mean of each target at each lead.

    At lead −1, the period's first month has been observed.
    """

    targets: tuple[str, ...]
    leads: tuple[int, ...] = tuple(range(19))
    window: int = 3
    seed: int = 0
    members: int = 100

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if not self.leads or len(set(self.leads)) < len(self.leads):
            raise InputError("Give at least one lead, and each only once.")
        for setting, value, least, most in (
            ("lead", min(self.leads), -(self.window > 1), MAX_LEAD),
            ("lead", max(self.leads), -1, MAX_LEAD),
            ("window", self.window, 1, 12),
            ("members", self.members, 2, MAX_MEMBERS),
        ):
            if not least <= value <= most:
                raise InputError(f"{setting} is {value}, but must be from {least} to {most}.")

    @property
    def horizon(self) -> int:
        """The months from ``init`` to the end of the last target period."""
        return max(self.leads) + self.window

    @property
    def first_step(self) -> int:
        """The first month of any target period, counted from ``init``; but no later than that."""
        return min(0, *self.leads)

    def periods(self, paths: Floats, windows: Sequence[int]) -> Floats:
        """From ``(step, init, series, ...)``, from `first_step` on, to ``(init, series, lead, ...)``."""
        rows = np.array(self.leads) - self.first_step
        means = [
            timeline.period_means(paths[:, :, k], self.window, own)[rows] for k, own in enumerate(windows)
        ]
        return np.moveaxis(np.stack(means), 2, 0)

    def observed(self, data: Inputs, inits: Months) -> Floats:
        """What came true, as ``(init, target, lead)``; NaN where the data do not say."""
        starts = timeline.period_starts(inits, self.leads)
        truths = []
        for target in self.targets:
            table = data.table([target])
            means = timeline.period_means(table.values, self.window, data.window(target))
            truths.append(Table(table.first, means).at(starts)[..., 0])
        return np.stack(truths, axis=1)

    def forecast(
        self,
        inits: ArrayLike,
        mean: ArrayLike | None = None,
        *,
        members: ArrayLike | None = None,
        spread: ArrayLike | None = None,
        quantiles: dict[float, ArrayLike] | None = None,
    ) -> Forecast:
        """Make a forecast from arrays that broadcast to ``(init, target, lead)``.

        ``inits`` is ``history.end`` for a single start. Give the distribution as ``members`` (on one
        more axis, last), as the ``spread`` of a Gaussian, or as ``quantiles`` by level. With a mean
        alone, the evaluation adds a spread from the model's earlier errors.
        """
        starts = np.atleast_1d(np.asarray(inits, dtype=np.int64))
        shape = (len(starts), len(self.targets), len(self.leads))
        if quantiles is not None:
            curves = np.stack([_fitting(quantiles[level], shape) for level in sorted(quantiles)], axis=-1)
            members = _members_from_quantiles(sorted(quantiles), curves, self.members)
        elif spread is not None and mean is not None:
            scatter = _fitting(spread, shape)[..., None] * normal_scores(self.members)
            members = _fitting(mean, shape)[..., None] + scatter
        if members is not None:
            members = _fitting(members, (*shape, np.shape(members)[-1]))
            mean = members.mean(axis=-1) if mean is None else mean
            if members.shape[-1] != self.members:
                members = resample(members, self.members)
        if mean is None:
            raise ContractError("A forecast needs a mean, members or quantiles.")
        return Forecast(self, starts, _fitting(mean, shape), members)


@dataclass(frozen=True)
class Forecast:
    """A mean as ``(init, target, lead)``, and equally likely members that give any probability.

    Build one with `Task.forecast`, and label it with `to_dataset`. ``late_variance`` is the part of the
    members' variance that comes from late or missing inputs. ``notes`` say what a reader should know of how
    the forecast was made.
    """

    task: Task
    inits: Months
    mean: Floats
    members: Floats | None = None
    late_variance: Floats | float = 0.0
    notes: tuple[str, ...] = ()

    @classmethod
    def join(cls, parts: Sequence[Forecast]) -> Forecast:
        """One forecast with the starts of all the parts."""
        members = [part.members for part in parts if part.members is not None]
        return replace(
            parts[0],
            inits=np.concatenate([part.inits for part in parts]),
            mean=np.concatenate([part.mean for part in parts]),
            members=np.concatenate(members) if len(members) == len(parts) else None,
            late_variance=np.concatenate(
                [np.broadcast_to(part.late_variance, part.mean.shape) for part in parts]
            ),
            notes=notes_of(parts),
        )

    def widened(self, late_variance: Floats | float) -> Forecast:
        """With that much more variance, as ``(init, target, lead)``, because inputs were late or missing."""
        if self.members is None or not np.any(late_variance):
            return replace(self, late_variance=self.late_variance + late_variance)
        centre, variance = self.members.mean(axis=-1, keepdims=True), self.members.var(axis=-1)
        factor = np.sqrt(1 + late_variance / np.where(variance > 0, variance, np.inf))
        members = centre + (self.members - centre) * factor[..., None]
        return replace(self, members=members, late_variance=self.late_variance + late_variance)

    def with_spread(self, spread: ArrayLike) -> Forecast:
        """A mean alone, with Gaussian members. ``spread`` is its usual error, when no input is late."""
        usual = self.task.forecast(self.inits, self.mean, spread=spread)
        return replace(usual.widened(self.late_variance), notes=self.notes)

    def to_dataset(self) -> xr.Dataset:
        """``forecast(target, init, lead)`` and ``members``, with CF coordinates."""
        dims = ("init", "target", "lead")
        variables = {"forecast": xr.Variable(dims, self.mean, {"long_name": "forecast mean"})}
        if self.members is not None:
            variables["members"] = xr.Variable((*dims, "member"), self.members, {"long_name": "members"})
        valid = timeline.first_days(timeline.period_starts(self.inits, self.task.leads))
        coords = {
            "init": ("init", timeline.first_days(self.inits), {"standard_name": "forecast_reference_time"}),
            "target": list(self.task.targets),
            "lead": ("lead", list(self.task.leads), {"standard_name": "forecast_period", "units": "months"}),
            "valid_time": (("init", "lead"), valid, {"long_name": "first month of the target period"}),
        }
        return xr.Dataset(variables, coords, {"window": self.task.window}).transpose("target", ...)


class Fitted(Protocol):
    """A trained model.

    For speed it may add ``predict_many(history, inits)``, which forecasts from several starts at once
    and must use nothing at or after each start. The evaluation checks that at random starts in every fold.
    """

    def predict(self, history: Inputs) -> Forecast:
        """Forecast from ``history.end``."""
        ...


class Model(Protocol):
    """An immutable description of a method. It may add a ``name``, and ``refit_every`` in years."""

    def fit(self, history: Inputs, task: Task) -> Fitted: ...


def notes_of(forecasts: Iterable[Forecast]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for forecast in forecasts for note in forecast.notes))


def check_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**31:
        raise InputError(f"seed is {seed}, but must be from 0 to {2**31 - 1}.")


def name_of(model: Model) -> str:
    return str(getattr(model, "name", type(model).__name__.lower()))


def suits(model: Model, history: Inputs, task: Task) -> bool:
    """A model that serves only some data and targets may say so, with a method of this name."""
    return not hasattr(model, "suits") or model.suits(history, task)


def manages_own_parallelism(model: Model, history: Inputs, task: Task) -> bool:
    """A model that uses every core and keeps its own checkpoints says so. Its folds then go in turn."""
    return hasattr(model, "manages_own_parallelism") and model.manages_own_parallelism(history, task)


def member_levels(count: int) -> Floats:
    """The quantile levels at which ``count`` equally likely members stand."""
    return (np.arange(count) + 0.5) / count


@cache
def normal_scores(count: int) -> Floats:
    return np.array([NormalDist().inv_cdf(level) for level in member_levels(count)])


def resample(members: Floats, count: int) -> Floats:
    """The same distribution with ``count`` members on the last axis. Absent members, as NaN, are left out."""
    present = np.isfinite(members).sum(axis=-1, keepdims=True)
    if members.shape[-1] == count and np.all(present == count):
        return members
    return np.take_along_axis(
        np.sort(members, axis=-1), (member_levels(count) * present).astype(int), axis=-1
    )


def category_odds(members: Floats, lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    """The shares of members at or below ``lower``, and at or above ``upper``."""
    # A mean of 0.4, 0.5 and 0.6 is an event, whichever way its last bit falls.
    slack = 1e-9 * (np.asarray(upper) - np.asarray(lower))
    below = members <= np.asarray(lower + slack)[..., None]
    above = members >= np.asarray(upper - slack)[..., None]
    return below.mean(axis=-1), (above & ~below).mean(axis=-1)


def _fitting(values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, dtype=float)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ContractError(
            f"A forecast of shape {array.shape} does not fit the task's (init, target, lead) of {shape[:3]}."
        ) from None


def _members_from_quantiles(levels: Sequence[float], curves: Floats, count: int) -> Floats:
    """Straight lines on a normal-probability scale: exact for a Gaussian, and with tails."""
    if len(levels) < 2 or not 0 < levels[0] < levels[-1] < 1:
        raise ContractError("A forecast needs at least two quantiles, at levels between 0 and 1.")
    knots = np.array([NormalDist().inv_cdf(level) for level in levels])
    scores = normal_scores(count)
    left = np.clip(knots.searchsorted(scores) - 1, 0, len(knots) - 2)
    share = (scores - knots[left]) / (knots[left + 1] - knots[left])
    curves = np.sort(curves, axis=-1)
    return curves[..., left] * (1 - share) + curves[..., left + 1] * share
