"""Scores several models' forecasts of one target: by any grouping, with intervals, and in pairs.

Every forecaster, whether one of our models or another centre's archive, is scored from one form: a dataset
on ``init``, in month numbers, and ``lead``. It holds any of

- ``forecast``, the mean;
- ``members``, on a further ``member`` axis;
- ``below`` and ``above``, the probabilities of the two outer categories, from 0 to 1.

Members supply the probabilities too. A score that needs what a forecast lacks is NaN. In place of
its members a dataset may hold their `ensembles.summarise`, with their number as its ``member_count``.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.evaluate.ensembles import EVENTS, LIMITS, summarise
from tradewind.evaluate.groups import MAX_SUMS, Groups
from tradewind.evaluate.scores import category_limits, reliability_table, statistics
from tradewind.evaluate.scores.continuous import joint_range
from tradewind.evaluate.significance import Bootstrap
from tradewind.forecast import category_odds
from tradewind.timeline import Floats

ALL_SCORES = tuple(statistics.SCORES)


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
        counts = (each.attrs.get("member_count", each.sizes.get("member")) for each in forecasts.values())
        count, climatology = next(filter(None, counts), 0), self.forecasts.get("climatology")
        if climatology is not None:
            climatology = self.forecasts["climatology"] = summarised(climatology, observed, count, None)
        limits = limits_of(observed, climatology)
        self.forecasts = {
            name: summarised(each, observed, count, limits) for name, each in self.forecasts.items()
        }
        self.models, self.target, self.inits = list(forecasts), str(observed.name), observed["init"].values
        self.observed = observed.where(np.all([has_values(each) for each in self.forecasts.values()], axis=0))
        self.is_scored = np.isfinite(self.observed.values)
        if not self.is_scored.any():
            raise InputError(
                "No forecast can be scored: the data cover none of the target periods that all the models "
                "forecast. Give later data, or forecasts from the same starts."
            )
        self._limits = limits[:, self.is_scored]
        self._counts = cache(partial(Bootstrap.counts, times=self.inits))
        self._groups = cache(partial(Groups, self.observed))
        self._kept_draws = lru_cache(8)(lambda *arguments: list(self._resampled(*arguments)))

    @property
    def attrs(self) -> dict[Any, Any]:
        """The hindcast's attributes, such as its ``window``, ``scheme`` and ``notes``."""
        return self.observed.attrs

    @property
    def units(self) -> str:
        """The units of the first model's mean, or an empty string."""
        return str(self.forecasts[self.models[0]]["forecast"].attrs.get("units", ""))

    def skill(
        self, by: Sequence[str], bootstrap: Bootstrap, scores: Sequence[str] = ALL_SCORES
    ) -> xr.Dataset:
        """Each score as ``(model, *by)``, with its ``_low`` and ``_high`` limits."""
        groups = self._groups(tuple(by))
        found = np.empty((3, len(scores), len(self.models), len(groups.sizes)))
        for k, model in enumerate(self.models):
            for batch, draws in self._draws(model, groups, bootstrap, scores):
                found[:, :, k, batch] = draws[0], *bootstrap.interval(draws[1:], groups.months[None, batch])
        names = [f"{score}{limit}" for score in scores for limit in ("", "_low", "_high")]
        columns = found.swapaxes(0, 1).reshape(len(names), len(self.models), *groups.shape)
        return xr.Dataset(
            {name: (("model", *by), values) for name, values in zip(names, columns, strict=True)},
            {"model": self.models, "target": self.target, **groups.labels},
            self.attrs | {"level": bootstrap.level},
        ).assign(count=(tuple(by), groups.sizes.reshape(groups.shape)))

    def difference(
        self,
        pair: tuple[str, str],
        by: Sequence[str],
        bootstrap: Bootstrap,
        scores: Sequence[str] = ALL_SCORES,
    ) -> xr.Dataset:
        """The first model's scores minus the second's, as ``(score, *by)``, on the same resamples.

        Without ``lead`` in ``by``, scores are taken at each lead and then averaged.
        """
        for name in pair:
            if name not in self.models:
                raise InputError(f"The hindcast has no model {name!r}. It has: {', '.join(self.models)}.")
        groups = self._groups(tuple(by) if "lead" in by else (*by, "lead"))
        first, second = ([each for _, each in self._draws(name, groups, bootstrap, scores)] for name in pair)
        draws = np.concatenate(first, axis=-1) - np.concatenate(second, axis=-1)
        draws, months = draws.reshape(*draws.shape[:2], *groups.shape), groups.months.reshape(groups.shape)
        if "lead" not in by:
            draws, months = np.ma.masked_invalid(draws).mean(axis=-1).filled(np.nan), months.max(axis=-1)
        low, high = bootstrap.interval(draws[1:], months)
        p_value = bootstrap.p_value(draws[1:], months)
        variables = {"difference": draws[0], "low": low, "high": high, "p_value": p_value}
        labels = {"score": list(scores), **{dim: groups.labels[dim] for dim in by}}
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
        """Each model's arrays, with one value for each case."""
        return {
            model: {str(name): array.values[self.is_scored] for name, array in forecast.items()}
            for model, forecast in self.forecasts.items()
        }

    @cached_property
    def _occurred(self) -> Floats:
        """Whether each event occurred, as ``(event, case)``."""
        occurred = category_odds(self._truth[:, None], *self._limits)
        return np.where(np.isfinite(self._limits[0]), occurred, np.nan)

    def _odds(self, model: str) -> Floats:
        """The probability of each event, as ``(event, case)``; NaN for a mean alone."""
        return np.stack([self._cases[model].get(event, self._truth * np.nan) for event in EVENTS])

    @cached_property
    def _statistics(self) -> dict[str, dict[str, Floats]]:
        by_model: dict[str, dict[str, Floats]] = {model: {} for model in self.models}
        for model, arrays in self._cases.items():
            if "forecast" in arrays:
                by_model[model] |= statistics.of_mean(arrays["forecast"], self._truth)
            by_model[model] |= {name: arrays[name] for name in statistics.MEMBER_STATISTICS if name in arrays}
            if np.isfinite((odds := self._odds(model)) + self._occurred).all():
                by_model[model] |= statistics.of_probabilities(odds, self._occurred)
        return by_model

    def _draws(
        self, model: str, groups: Groups, bootstrap: Bootstrap, scores: Sequence[str]
    ) -> Iterable[tuple[slice, Floats]]:
        """Batches of the groups, with their scores as ``(resample, score, group)``.

        Small results are kept for a while, since comparisons ask for the same model again and again.
        """
        is_small = bootstrap.resamples * len(scores) * len(groups.sizes) <= MAX_SUMS
        return (self._kept_draws if is_small else self._resampled)(model, groups, bootstrap, tuple(scores))

    def _resampled(
        self, model: str, groups: Groups, bootstrap: Bootstrap, scores: Sequence[str]
    ) -> Iterator[tuple[slice, Floats]]:
        climatology = self._statistics.get("climatology", {})
        known = self._statistics[model] | {f"climatology_{name}": each for name, each in climatology.items()}
        chosen = [statistics.SCORES[name] for name in scores]
        needed = [name for name in known if any(name in score.statistics for score in chosen)]
        stacked = np.stack([np.ones(len(self._truth)), *(known[name] for name in needed)])
        mean = self._cases[model].get("forecast", self._truth * np.nan)
        value_range = joint_range(groups.columns(mean), groups.columns(self._truth))
        for batch, sums in groups.resampled_sums(stacked, self._counts(bootstrap)):
            draws = np.full(
                (len(chosen), *sums[0].T.shape), np.nan
            )  # a group's draws lie together, to be sorted
            with np.errstate(invalid="ignore", divide="ignore"):
                sums[1:] /= sums[0]
                means = dict(zip(["count", *needed], sums, strict=True)) | {"range": value_range[batch]}
                for row, (names, function) in zip(draws, chosen, strict=True):
                    if means.keys() >= set(names):
                        row[:] = function(*(means[name] for name in names)).T
            draws[np.isinf(draws)] = np.nan
            yield batch, np.moveaxis(draws, -1, 0)


def aligned(forecast: xr.Dataset, observed: xr.DataArray) -> xr.Dataset:
    """A forecast on the starts and leads of the observations, with NaN where it has none."""
    return forecast.reindex_like(observed, copy=False).transpose("init", "lead", ...)


def summarised(forecast: xr.Dataset, observed: xr.DataArray, count: int, limits: Floats | None) -> xr.Dataset:
    """An `aligned` forecast with any members replaced by what `ensembles.summarise` keeps of them."""
    if "members" not in forecast:
        return forecast
    summary = summarise(forecast["members"].values, observed.values, str(observed.name), count, limits)
    variables = {name: (("init", "lead"), values) for name, values in summary.items()}
    return forecast.drop_dims("member").assign(variables).assign_attrs(member_count=count)


def limits_of(observed: xr.DataArray, climatology: xr.Dataset | None) -> Floats:
    """The edges of the categories. They are NaN where they need a `summarised` climatology, and lack one."""
    if climatology is not None and "lower" in climatology:
        return np.stack([climatology[name].values for name in LIMITS])
    return np.stack(category_limits(str(observed.name), np.full((*observed.shape, 1), np.nan)))


def has_values(forecast: xr.Dataset) -> np.ndarray:
    """Which ``(init, lead)`` of an `aligned` forecast have all its variables. One member is enough."""
    arrays = [forecast[name] for name in ("forecast", "members", *EVENTS) if name in forecast]
    return np.all([np.isfinite(np.atleast_3d(array)).any(axis=-1) for array in arrays], axis=0)
