"""What a model is asked to forecast, the forecast that it returns, and operations on its members."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind import timeline
from tradewind.errors import ContractError, InputError
from tradewind.inputs import Inputs, Table
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_range, check_ranges
from tradewind.timeline import Floats, Months

MAX_LEAD = 120
MAX_MEMBERS = 10_000
BATCH_VALUES = 2**19  # members that are worked on at a time, so that copies of them stay small


@saveable("task")
@dataclass(frozen=True)
class Task:
    """What a model is asked to forecast.

    Parameters
    ----------
    targets
        The names of the series to forecast.
    leads
        The whole months from a start to the first month of each target period. At lead −1, that first month
        has already been observed.
    window
        The months in a target period, whose mean is forecast.
    seed
        The source of every random number that the model draws.
    members
        The number of ensemble members in each forecast.

    Examples
    --------
    >>> task = Task(("nino34",), leads=(0, 6))
    >>> task.horizon
    9
    >>> task.forecast(timeline.parse_month("2024-04"), [0.5, -0.2], spread=0.4).members.shape
    (1, 1, 2, 100)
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
        check_ranges(self, window=(1, 12), members=(2, MAX_MEMBERS))
        for lead in self.leads:
            check_range("lead", lead, -1 if self.window > 1 else 0, MAX_LEAD)

    @property
    def horizon(self) -> int:
        """The months from ``init`` to the end of the last target period."""
        return max(self.leads) + self.window

    @property
    def values_per_start(self) -> int:
        """The number of members from one start, over all targets and leads."""
        return len(self.targets) * len(self.leads) * self.members

    @property
    def first_step(self) -> int:
        """The first month of any target period, counted from the start. It is −1 or 0."""
        return min(0, *self.leads)

    def periods(self, paths: Floats, windows: Sequence[int]) -> Floats:
        """Average monthly paths into the target periods.

        Parameters
        ----------
        paths
            Values as ``(step, init, series, ...)``, for each month from `first_step` up to `horizon`.
        windows
            For each series, the months that its values already average.

        Returns
        -------
        ndarray
            The means as ``(init, series, lead, ...)``.
        """
        rows = np.array(self.leads) - self.first_step
        means = [
            timeline.period_means(paths[:, :, k], self.window, own)[rows] for k, own in enumerate(windows)
        ]
        return np.moveaxis(np.stack(means), 2, 0)

    def observed(self, data: Inputs, inits: Months) -> Floats:
        """Look up what followed each start, to train on or to score against.

        Parameters
        ----------
        data
            The record of the targets.
        inits
            The starts, as month numbers.

        Returns
        -------
        ndarray
            The observed means as ``(init, target, lead)``, with NaN where the data do not say.
        """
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
        """Make a forecast from arrays that broadcast to ``(init, target, lead)``, in the targets' own units.

        Give the distribution in at most one way. With a mean alone, the evaluation adds a spread from the
        model's earlier errors.

        Parameters
        ----------
        inits
            The starts, as month numbers. For a single start this is ``history.end``.
        mean
            The expected value. None takes it from the members or quantiles.
        members
            Equally likely values, on one more axis at the end. They are resampled to the task's number.
        spread
            The standard deviation of a Gaussian about the mean.
        quantiles
            The value at each of several levels between 0 and 1.

        Returns
        -------
        Forecast
            What a model's ``predict`` must return.

        Raises
        ------
        ContractError
            If an array does not fit the task.
        """
        starts = np.atleast_1d(np.asarray(inits, dtype=np.int64))
        shape = (len(starts), len(self.targets), len(self.leads))
        if quantiles is not None:
            curves = np.stack([_broadcast(quantiles[level], shape) for level in sorted(quantiles)], axis=-1)
            members = _members_from_quantiles(sorted(quantiles), curves, self.members)
        elif spread is not None and mean is not None:
            members = _broadcast(spread, shape)[..., None] * normal_scores(self.members)
            members += _broadcast(mean, shape)[..., None]
        if members is not None:
            members = _broadcast(members, (*shape, np.shape(members)[-1]))
            mean = members.mean(axis=-1) if mean is None else mean
            if members.shape[-1] != self.members:
                members = resample(members, self.members)
        if mean is None:
            raise ContractError("A forecast needs a mean, members or quantiles.")
        return Forecast(self, starts, _broadcast(mean, shape), members)


@dataclass(frozen=True)
class Forecast:
    """What every model of indices returns. Build one with `Task.forecast`.

    Attributes
    ----------
    task
        What is forecast.
    inits
        The starts, as month numbers.
    mean
        The expected values as ``(init, target, lead)``, in the targets' own units.
    members
        Equally likely values on one more axis, from which any probability follows. None for a mean alone.
    late_variance
        The part of the members' variance that comes from late or missing inputs.
    notes
        What a reader should know about how the forecast was made.
    """

    task: Task
    inits: Months
    mean: Floats
    members: Floats | None = None
    late_variance: Floats | float = 0.0
    notes: tuple[str, ...] = ()

    @classmethod
    def join(cls, parts: Sequence[Forecast]) -> Forecast:
        """Join forecasts of one task from different starts.

        Parameters
        ----------
        parts
            The forecasts, in order of their starts.

        Returns
        -------
        Forecast
            One with all their starts.
        """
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
        """Add the variance that comes from late or missing inputs.

        Parameters
        ----------
        late_variance
            The variance to add, as ``(init, target, lead)``, in the targets' units squared.

        Returns
        -------
        Forecast
            The same mean, with wider members.
        """
        if self.members is None or not np.any(late_variance):
            return replace(self, late_variance=self.late_variance + late_variance)
        centre, variance = self.members.mean(axis=-1, keepdims=True), self.members.var(axis=-1)
        factor = np.sqrt(1 + late_variance / np.where(variance > 0, variance, np.inf))
        members = centre + (self.members - centre) * factor[..., None]
        return replace(self, members=members, late_variance=self.late_variance + late_variance)

    def with_spread(self, spread: ArrayLike) -> Forecast:
        """Give Gaussian members to a forecast of the mean alone.

        Parameters
        ----------
        spread
            The root-mean-square error when no input is late, in the targets' units.

        Returns
        -------
        Forecast
            The same mean, with members that are also widened by `late_variance`.
        """
        spread = _broadcast(spread, self.mean.shape)
        late_variance = np.where(spread > 0, self.late_variance, 0) / normal_scores(self.task.members).var()
        gaussian = self.task.forecast(self.inits, self.mean, spread=np.sqrt(spread**2 + late_variance))
        return replace(self, members=gaussian.members)

    def to_dataset(self) -> xr.Dataset:
        """Label the arrays.

        Returns
        -------
        xarray.Dataset
            ``forecast(target, init, lead)`` and any ``members``, with CF coordinates.
        """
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


def notes_of(forecasts: Iterable[Forecast]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for forecast in forecasts for note in forecast.notes))


def check_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**31:
        raise InputError(f"seed is {seed}, but must be from 0 to {2**31 - 1}.")


def batches(rows: np.ndarray, values_per_row: int) -> list[np.ndarray]:
    """Split rows into even batches of at most `BATCH_VALUES` values, or else of one row."""
    size = max(BATCH_VALUES // values_per_row, 1)
    return np.array_split(rows, max(-(-len(rows) // size), 1))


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


def normalised(weights: Floats, axis: int = -1) -> Floats:
    """Scale weights to sum to one along an axis, or leave them at zero."""
    return weights / np.maximum(weights.sum(axis=axis, keepdims=True), 1e-300)


def reordered(members: Floats, template: Floats) -> Floats:
    """Put the members at each lead in the template's rank order, as in ensemble copula coupling."""
    result = np.empty_like(members)
    np.put_along_axis(result, np.argsort(template, axis=-1), np.sort(members, axis=-1), axis=-1)
    return result


def category_odds(members: Floats, lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    """The shares of members at or below ``lower``, and at or above ``upper``."""
    # A mean of 0.4, 0.5 and 0.6 is an event, whichever way its last bit falls.
    slack = 1e-9 * (np.asarray(upper) - np.asarray(lower))
    below = members <= np.asarray(lower + slack)[..., None]
    above = members >= np.asarray(upper - slack)[..., None]
    return below.mean(axis=-1), (above & ~below).mean(axis=-1)


def _broadcast(values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, dtype=float)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ContractError(
            f"A forecast of shape {array.shape} does not fit the task's (init, target, lead) of {shape[:3]}."
        ) from None


def _members_from_quantiles(levels: Sequence[float], curves: Floats, count: int) -> Floats:
    """Interpolate on a normal-probability scale, which is exact for a Gaussian and gives tails."""
    if len(levels) < 2 or not 0 < levels[0] < levels[-1] < 1:
        raise ContractError("A forecast needs at least two quantiles, at levels between 0 and 1.")
    knots = np.array([NormalDist().inv_cdf(level) for level in levels])
    scores = normal_scores(count)
    left = np.clip(knots.searchsorted(scores) - 1, 0, len(knots) - 2)
    share = (scores - knots[left]) / (knots[left + 1] - knots[left])
    curves = np.sort(curves, axis=-1)
    return curves[..., left] * (1 - share) + curves[..., left + 1] * share
