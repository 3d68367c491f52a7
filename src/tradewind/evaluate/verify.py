"""Scores several models' forecasts of one target: by any grouping, with intervals, and in pairs.

Every forecaster, whether one of our models or another centre's archive, is scored from one form: a dataset
on ``init``, in month numbers, and ``lead``. It holds any of

- ``forecast``, the mean;
- ``members``, on a further ``member`` axis;
- ``below`` and ``above``, the probabilities of the two outer categories, from 0 to 1.

Members supply the probabilities too. A score that needs what a forecast lacks is NaN.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.evaluate.groups import Groups
from tradewind.evaluate.scores import category_limits, reliability_table, statistics
from tradewind.evaluate.scores.continuous import joint_range
from tradewind.evaluate.significance import Bootstrap
from tradewind.forecast import category_odds, resample
from tradewind.timeline import Floats

EVENTS = ["below", "above"]


class Verification:
    """Forecasts beside the observations, on the starts and leads that they all have.

    Parameters
    ----------
    forecasts
        Each model's dataset, by name. Skill scores are against the one named ``climatology``.
    observed
        What came true, as ``(init, lead)``. Its name is the target's, and its attributes hold the
        ``window`` in months and anything else that the scores should carry.
    """

    def __init__(self, forecasts: Mapping[str, xr.Dataset], observed: xr.DataArray) -> None:
        self.forecasts = {name: aligned(forecast, observed) for name, forecast in forecasts.items()}
        self.models, self.target, self.inits = list(forecasts), str(observed.name), observed["init"].values
        self.observed = observed.where(np.all([has_values(each) for each in self.forecasts.values()], axis=0))
        self.is_scored = np.isfinite(self.observed.values)
        if not self.is_scored.any():
            raise InputError(
                "No forecast can be scored: the data cover none of the target periods that all the models "
                "forecast. Give later data, or forecasts from the same starts."
            )

    @classmethod
    def of_hindcast(cls, hindcast: xr.Dataset, observed: Floats) -> Self:
        """From one target's hindcast as `tradewind.hindcast` labels it, and the truth as ``(init, lead)``."""
        coords = {"init": timeline.months_of(hindcast["init"].values), "lead": hindcast["lead"].values}
        by_month = hindcast[["forecast", "members"]].reset_coords(drop=True).assign_coords(coords)
        forecasts = {str(name): by_month.sel(model=name, drop=True) for name in hindcast["model"].values}
        target = str(hindcast["target"].item())
        return cls(forecasts, xr.DataArray(observed, coords, ("init", "lead"), target, hindcast.attrs))

    @property
    def attrs(self) -> dict[Any, Any]:
        """The hindcast's attributes, such as its ``window``, ``scheme`` and ``notes``."""
        return self.observed.attrs

    @property
    def units(self) -> str:
        """The units of the first model's mean, or an empty string."""
        return str(self.forecasts[self.models[0]]["forecast"].attrs.get("units", ""))

    def skill(self, by: Sequence[str], bootstrap: Bootstrap) -> xr.Dataset:
        """Every score as ``(model, *by)``, with its ``_low`` and ``_high`` limits."""
        groups, counts = Groups(self.observed, by), bootstrap.counts(self.inits)
        columns: dict[str, list[Floats]] = {}
        for model in self.models:
            for name, draws in self._draws(model, groups, counts).items():
                low, high = bootstrap.interval(draws[1:], groups.months)
                for key, values in ((name, draws[0]), (f"{name}_low", low), (f"{name}_high", high)):
                    columns.setdefault(key, []).append(values.reshape(groups.shape))
        return xr.Dataset(
            {name: (("model", *by), np.stack(values)) for name, values in columns.items()},
            {"model": self.models, "target": self.target, **groups.labels},
            self.attrs | {"level": bootstrap.level},
        ).assign(count=(tuple(by), groups.sizes.reshape(groups.shape)))

    def difference(self, pair: tuple[str, str], by: Sequence[str], bootstrap: Bootstrap) -> xr.Dataset:
        """The first model's scores minus the second's, as ``(score, *by)``, on the same resamples.

        Without ``lead`` in ``by``, scores are taken at each lead and then averaged.
        """
        for name in pair:
            if name not in self.models:
                raise InputError(f"The hindcast has no model {name!r}. It has: {', '.join(self.models)}.")
        groups = Groups(self.observed, by if "lead" in by else [*by, "lead"])
        counts = bootstrap.counts(self.inits)
        first, second = (self._draws(name, groups, counts) for name in pair)
        draws = np.stack([first[score] - second[score] for score in first], axis=1)
        draws, months = draws.reshape(*draws.shape[:2], *groups.shape), groups.months.reshape(groups.shape)
        if "lead" not in by:
            draws, months = np.ma.masked_invalid(draws).mean(axis=-1).filled(np.nan), months.max(axis=-1)
        low, high = bootstrap.interval(draws[1:], months)
        p_value = bootstrap.p_value(draws[1:], months)
        variables = {"difference": draws[0], "low": low, "high": high, "p_value": p_value}
        labels = {"score": list(first), **{dim: groups.labels[dim] for dim in by}}
        return xr.Dataset({name: (("score", *by), values) for name, values in variables.items()}, labels)

    def reliability(self) -> xr.Dataset:
        """How often each event occurred, for each model and bin of forecast probability."""
        bins, dims = statistics.RELIABILITY_BINS, ("model", "event", "bin")
        tables = [
            [reliability_table(*pair, bins) for pair in zip(self._odds(model), self._occurred, strict=True)]
            for model in self.models
        ]
        count, probability, frequency = np.moveaxis(np.array(tables), 2, 0)
        variables = {"forecast_odds": probability, "observed_share": frequency, "count": count.astype(int)}
        coords = {"model": self.models, "event": EVENTS, "bin": (np.arange(bins) + 0.5) / bins}
        return xr.Dataset({name: (dims, values) for name, values in variables.items()}, coords)

    @cached_property
    def _truth(self) -> Floats:
        """The observation of each case. A case is a scored ``(init, lead)``."""
        return self.observed.values[self.is_scored]

    @cached_property
    def _cases(self) -> dict[str, dict[str, Floats]]:
        """Each model's arrays, with the cases on the first axis. Absent members are filled from the rest."""
        cases = {
            model: {str(name): array.values[self.is_scored] for name, array in forecast.items()}
            for model, forecast in self.forecasts.items()
        }
        # The scores of members depend a little on their number, so every ensemble gets as many as the first.
        ensembles = [arrays for arrays in cases.values() if "members" in arrays]
        for arrays in ensembles:
            arrays["members"] = resample(arrays["members"], ensembles[0]["members"].shape[-1])
        return cases

    @cached_property
    def _limits(self) -> tuple[Floats, Floats]:
        """The edges of the categories. They are NaN where they need a climatology, and there is none."""
        unknown = np.full((len(self._truth), 1), np.nan)
        return category_limits(self.target, self._cases.get("climatology", {}).get("members", unknown))

    @cached_property
    def _occurred(self) -> Floats:
        """Whether each event occurred, as ``(event, case)``."""
        occurred = category_odds(self._truth[:, None], *self._limits)
        return np.where(np.isfinite(self._limits[0]), occurred, np.nan)

    def _odds(self, model: str) -> Floats:
        """The probability of each event, as ``(event, case)``; NaN for a mean alone."""
        arrays = self._cases[model]
        if "members" in arrays:
            return np.stack(category_odds(arrays["members"], *self._limits))
        return np.stack([arrays.get(event, self._truth * np.nan) for event in EVENTS])

    @cached_property
    def _statistics(self) -> dict[str, dict[str, Floats]]:
        by_model: dict[str, dict[str, Floats]] = {model: {} for model in self.models}
        for model, arrays in self._cases.items():
            if "forecast" in arrays:
                by_model[model] |= statistics.of_mean(arrays["forecast"], self._truth)
            if "members" in arrays:
                by_model[model] |= statistics.of_members(arrays["members"], self._truth)
            if np.isfinite((odds := self._odds(model)) + self._occurred).all():
                by_model[model] |= statistics.of_probabilities(odds, self._occurred)
        return by_model

    def _draws(self, model: str, groups: Groups, counts: Floats) -> dict[str, Floats]:
        """Each score as ``(resample, group)``."""
        own, climatology = self._statistics[model], self._statistics.get("climatology", {})
        reference = {name: climatology[name] for name in statistics.SKILL_STATISTICS if name in climatology}
        stacked = np.stack([np.ones(len(self._truth)), *own.values(), *reference.values()])
        mean = self._cases[model].get("forecast", self._truth * np.nan)
        value_range = joint_range(groups.columns(mean), groups.columns(self._truth))
        batches = []
        for sums in groups.resampled_sums(stacked, counts):
            with np.errstate(invalid="ignore", divide="ignore"):
                means = sums[1:] / sums[0]
                own_means = dict(zip(own, means[: len(own)], strict=True))
                reference_means = dict(zip(reference, means[len(own) :], strict=True))
                batches.append(statistics.scores_from(own_means, reference_means, sums[0], value_range))
        draws = {score: np.concatenate([batch[score] for batch in batches]) for score in batches[0]}
        return {score: np.where(np.isfinite(values), values, np.nan) for score, values in draws.items()}


def aligned(forecast: xr.Dataset, observed: xr.DataArray) -> xr.Dataset:
    """A forecast on the starts and leads of the observations, with NaN where it has none."""
    return forecast.reindex_like(observed, copy=False).transpose("init", "lead", ...)


def has_values(forecast: xr.Dataset) -> np.ndarray:
    """Which ``(init, lead)`` of an `aligned` forecast have all its variables. One member is enough."""
    return np.all([np.isfinite(np.atleast_3d(array)).any(axis=-1) for array in forecast.values()], axis=0)
