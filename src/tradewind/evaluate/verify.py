"""Scores for labelled hindcasts: by any grouping, with intervals, and in pairs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.evaluate.scores import category_limits
from tradewind.evaluate.scores import statistics as scores
from tradewind.evaluate.scores.probabilistic import probability_bin
from tradewind.evaluate.significance import Bootstrap
from tradewind.forecast import category_odds, resample
from tradewind.timeline import Floats

GROUPINGS = ("lead", "start_month", "season", "decade")
_RESAMPLED_AT_ONCE = 2**22  # means held at a time, so that fine groupings need little memory


class Verification:
    """One target's hindcast beside the truth, on the starts and leads that all its models share."""

    def __init__(self, hindcast: xr.Dataset, truth: Floats) -> None:
        self.hindcast = hindcast.transpose("model", "init", "lead", ...)
        self.models = [str(name) for name in hindcast["model"].values]
        self.target = str(hindcast["target"].item())
        self.inits = timeline.months_of(hindcast["init"].values)
        self.mean = self.hindcast["forecast"].values
        self.members = resample(self.hindcast["members"].values, hindcast.sizes["member"])
        self.counted = np.isfinite(truth) & np.isfinite(self.mean + self.members[..., 0]).all(axis=0)
        self.truth = np.where(self.counted, truth, np.nan)
        if not self.counted.any():
            raise InputError(
                "No forecast can be scored: the data cover none of the target periods that all the models "
                "forecast. Give later data, or forecasts from the same starts."
            )

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        has_climate = "climatology" in self.models
        climate = self.members[self.models.index("climatology")] if has_climate else self.members[0] * np.nan
        return category_limits(self.target, climate)

    def skill(self, by: Sequence[str], bootstrap: Bootstrap) -> xr.Dataset:
        """Every score as ``(model, *by)``, with its ``_low`` and ``_high`` limits."""
        groups = _Groups(self, by)
        counts = bootstrap.counts(self.inits)
        columns: dict[str, list[Floats]] = {}
        for model in self.models:
            for name, draws in self._draws(model, groups, counts).items():
                low, high = bootstrap.interval(draws[1:], groups.months)
                for key, values in ((name, draws[0]), (f"{name}_low", low), (f"{name}_high", high)):
                    columns.setdefault(key, []).append(values.reshape(groups.shape))
        variables: dict[str, Any] = {
            name: (("model", *by), np.stack(values)) for name, values in columns.items()
        }
        variables["count"] = (tuple(by), groups.sizes.reshape(groups.shape))
        return xr.Dataset(
            variables,
            {"model": self.models, "target": self.target, **groups.labels},
            self.hindcast.attrs | {"level": bootstrap.level},
        )

    def difference(self, pair: tuple[str, str], by: Sequence[str], bootstrap: Bootstrap) -> xr.Dataset:
        """The first model's scores less the second's, as ``(score, *by)``, on the same resamples.

        Without ``lead`` in ``by``, scores are taken at each lead and then averaged.
        """
        for name in pair:
            if name not in self.models:
                raise InputError(f"The hindcast has no model {name!r}. It has: {', '.join(self.models)}.")
        groups = _Groups(self, by if "lead" in by else [*by, "lead"])
        counts = bootstrap.counts(self.inits)
        first, second = (self._draws(name, groups, counts) for name in pair)
        draws = np.stack([first[name] - second[name] for name in scores.SCORES], axis=1)
        draws, months = draws.reshape(*draws.shape[:2], *groups.shape), groups.months.reshape(groups.shape)
        if "lead" not in by:
            draws, months = np.ma.masked_invalid(draws).mean(axis=-1).filled(np.nan), months.max(axis=-1)
        low, high = bootstrap.interval(draws[1:], months)
        found = {
            "difference": draws[0],
            "low": low,
            "high": high,
            "p_value": bootstrap.p_value(draws[1:], months),
        }
        labels = {"score": list(scores.SCORES), **{dim: groups.labels[dim] for dim in by}}
        return xr.Dataset({name: (("score", *by), values) for name, values in found.items()}, labels)

    def reliability(self) -> xr.Dataset:
        """For each model, kind of event and bin of forecast odds: how often the event came."""
        counted = self.counted & np.isfinite(self.limits[0])
        lower, upper = (limit[counted] for limit in self.limits)
        odds = np.stack(category_odds(self.members[:, counted], lower, upper), axis=1)
        happened = np.stack(category_odds(self.truth[counted, None], lower, upper))
        inside = probability_bin(odds, scores.PROBABILITY_BINS)[..., None] == np.arange(
            scores.PROBABILITY_BINS
        )
        count = inside.sum(axis=2)
        shares = inside / np.where(count > 0, count, np.nan)[:, :, None]
        dims = ("model", "event", "bin")
        variables = {
            "forecast_odds": (dims, (odds[..., None] * shares).sum(axis=2)),
            "observed_share": (dims, (happened[..., None] * shares).sum(axis=2)),
            "count": (dims, count),
        }
        centres = (np.arange(scores.PROBABILITY_BINS) + 0.5) / scores.PROBABILITY_BINS
        return xr.Dataset(variables, {"model": self.models, "event": ["below", "above"], "bin": centres})

    @cached_property
    def _statistics(self) -> dict[str, dict[str, Floats]]:
        return {
            model: scores.statistics(mean, members, self.truth, self.limits)
            for model, mean, members in zip(self.models, self.mean, self.members, strict=True)
        }

    def _draws(self, model: str, groups: "_Groups", counts: Floats) -> dict[str, Floats]:
        """Each score as ``(resample, group)``."""
        own = self._statistics[model]
        climate = self._statistics.get("climatology", {name: value * np.nan for name, value in own.items()})
        of_climate = ("crps", "brier_below", "brier_above")
        stacked = np.stack(
            [np.ones(self.truth.shape), *own.values(), *(climate[name] for name in of_climate)], axis=1
        )
        by_start = groups.by_start(stacked)
        extent = groups.extent(np.stack([self.mean[self.models.index(model)], self.truth]))
        parts = []
        for chunk in np.array_split(counts, 1 + len(counts) * groups.count * len(own) // _RESAMPLED_AT_ONCE):
            sizes, *sums = groups.resampled(by_start, chunk)
            with np.errstate(invalid="ignore", divide="ignore"):
                means = {name: total / sizes for name, total in zip(own, sums, strict=False)}
                means |= {"range": extent, "count": sizes}
                reference = {
                    name: total / sizes for name, total in zip(of_climate, sums[len(own) :], strict=True)
                }
                parts.append([score(means, reference) for score in scores.SCORES.values()])
        draws = np.concatenate(parts, axis=1)
        return dict(zip(scores.SCORES, np.where(np.isfinite(draws), draws, np.nan), strict=True))


class _Groups:
    """Which group each counted ``(init, lead)`` belongs to."""

    def __init__(self, verification: Verification, by: Sequence[str]) -> None:
        if set(by) - set(GROUPINGS) or len(set(by)) < len(by):
            raise InputError(
                f"Scores cannot be grouped by {', '.join(by)}. Choose from {', '.join(GROUPINGS)}."
            )
        inits, leads = verification.inits, verification.hindcast["lead"].values
        window = int(verification.hindcast.attrs["window"])
        periods = timeline.period_starts(inits, leads)
        keys = {
            "lead": leads[None],
            "start_month": inits[:, None] % 12 + 1,
            "season": timeline.stamp_of(periods, window) % 12,
            "decade": inits[:, None] // 120 * 10,
        }
        self.labels: dict[str, Any] = {}
        group = np.zeros(periods.shape, dtype=int)
        for dim in by:
            self.labels[dim], number = np.unique(
                np.broadcast_to(keys[dim], periods.shape), return_inverse=True
            )
            group = group * len(self.labels[dim]) + number.reshape(periods.shape)
        if "season" in by:
            self.labels["season"] = [
                timeline.season_name(stamp - window // 2, window) for stamp in self.labels["season"]
            ]
        self.shape = tuple(len(self.labels[dim]) for dim in by)
        self.count = int(np.prod(self.shape))
        self._counted = verification.counted
        self._group = group[self._counted]
        self.sizes = np.bincount(self._group, minlength=self.count)
        # What counts toward an interval is the years of starts, however many starts each year has.
        years = np.broadcast_to(inits[:, None] // 12, periods.shape)[self._counted]
        present = np.unique((years - years.min()) * self.count + self._group) % self.count
        self.months = 12.0 * np.bincount(present, minlength=self.count)
        # A start reaches only a few groups, and all the starts of one kind reach the same ones.
        kinds, kind = np.unique(group, axis=0, return_inverse=True)
        self._kinds = [(np.flatnonzero(kind.ravel() == k), reached) for k, reached in enumerate(kinds)]

    def by_start(self, values: Floats) -> list[Floats]:
        """From ``(init, statistic, lead)``: for each kind of start, ``(init, statistic, group reached)``."""
        values = np.where(self._counted[:, None], values, 0)
        found = []
        for rows, reached in self._kinds:
            order = np.argsort(reached, kind="stable")
            firsts = np.unique(reached[order], return_index=True)[1]
            found.append(np.add.reduceat(values[rows][..., order], firsts, axis=-1))
        return found

    def resampled(self, by_start: list[Floats], counts: Floats) -> Floats:
        """Sums as ``(statistic, resample, group)``, with each start counted so many times."""
        totals = np.zeros((by_start[0].shape[1], self.count, len(counts)))
        for (rows, reached), own in zip(self._kinds, by_start, strict=True):
            totals[:, np.unique(reached)] += np.tensordot(own, counts[:, rows], (0, 1))
        return totals.swapaxes(1, 2)

    def extent(self, stacked: Floats) -> Floats:
        """Each group's highest value less its lowest."""
        high, low = np.full(self.count, -np.inf), np.full(self.count, np.inf)
        np.maximum.at(high, self._group, stacked[:, self._counted].max(axis=0))
        np.minimum.at(low, self._group, stacked[:, self._counted].min(axis=0))
        return high - low
