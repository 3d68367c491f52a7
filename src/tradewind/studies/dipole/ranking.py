"""Ranks the network among dynamical systems, on the starts that they all have."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.studies.claims import Placebo
from tradewind.studies.dipole.comparison import Comparison, Resampled
from tradewind.studies.dipole.periods import PAPER_LEADS
from tradewind.timeline import Floats
from tradewind.workflows.interpret import LEADS

NETWORK, PLACEBO = "mtl-net", "persistence"
MIN_YEARS = 10


class Standing(NamedTuple):
    """How far the network is ahead, with 95% limits, and the same for persistence in its place."""

    estimate: Floats
    placebo: Placebo
    systems: list[str]
    years: int


@dataclass(frozen=True)
class Ranking:
    """``takes_part`` says at which leads each system is ranked, and ``is_scored`` picks the common starts."""

    models: Comparison
    takes_part: dict[str, np.ndarray]
    is_scored: np.ndarray

    @classmethod
    def of(cls, models: Comparison, systems: Mapping[str, xr.DataArray], in_season: np.ndarray) -> Self:
        """At each lead the systems join, longest record first, as long as they leave ten common years."""
        theirs = {name: _as_seasons(models, monthly) for name, monthly in systems.items()}
        has_forecast = {name: np.isfinite(values + models.observed) for name, values in theirs.items()}
        is_scored, takes_part = in_season, {}
        for name in sorted(theirs, key=lambda name: -(has_forecast[name] & in_season).sum(axis=0).max()):
            shared = is_scored & has_forecast[name]
            if (has_enough := shared.sum(axis=0) >= MIN_YEARS).any():
                is_scored, takes_part[name] = np.where(has_enough, shared, is_scored), has_enough
        is_ranked = np.any([np.zeros(len(LEADS), bool), *takes_part.values()], axis=0)
        ours = {name: models.forecasts[name] for name in (NETWORK, PLACEBO)}
        return cls(replace(models, forecasts=ours | theirs), takes_part, is_scored & is_ranked)

    def by_lead(self) -> xr.Dataset:
        """Each model's ``correlation`` and ``rmse`` on the common starts, and the number of ``years``."""
        draws, names = self.models.resampled(self.is_scored), [NETWORK, *self.takes_part, PLACEBO]
        variables = {
            score: (("model", "lead"), [self._scores(draws, name, score)[0] for name in names])
            for score in ("correlation", "rmse")
        }
        years = self.is_scored.sum(axis=0)
        return xr.Dataset(variables, {"model": names, "lead": draws.leads}).assign(
            years=("lead", years[years > 0])
        )

    def share_beaten(self, lead: int) -> Standing | None:
        """The share of the systems whose correlation is below the network's."""
        if (draws := self._resampled([lead])) is None:
            return None
        theirs = self._of_systems(draws, "correlation")
        ours = [draws.correlation(name) for name in (NETWORK, PLACEBO)]
        return self._standing(draws, [(each > theirs).mean(axis=0) for each in ours])

    def gain_over_median(self, leads: Iterable[int], score: str = "correlation") -> Standing | None:
        """By how much the network's score is better than the median system's, on average over the leads."""
        if (draws := self._resampled(leads)) is None:
            return None
        median, sign = np.nanmedian(self._of_systems(draws, score), axis=0), -1 if score == "rmse" else 1
        ours = [self._scores(draws, name, score) for name in (NETWORK, PLACEBO)]
        return self._standing(draws, [sign * (each - median) for each in ours])

    def _resampled(self, leads: Iterable[int]) -> Resampled | None:
        is_scored = self.is_scored & np.isin(PAPER_LEADS, list(leads))
        return self.models.resampled(is_scored) if is_scored.any() else None

    def _systems(self, draws: Resampled) -> list[str]:
        return [name for name, has_lead in self.takes_part.items() if has_lead[draws.leads - 1].any()]

    def _scores(self, draws: Resampled, name: str, score: str) -> Floats:
        values = draws.unbiased_rmse(name) if score == "rmse" else draws.correlation(name)
        return (
            np.where(self.takes_part[name][draws.leads - 1], values, np.nan)
            if name in self.takes_part
            else values
        )

    def _of_systems(self, draws: Resampled, score: str) -> Floats:
        return np.array([self._scores(draws, name, score) for name in self._systems(draws)])

    def _standing(self, draws: Resampled, network_and_placebo: list[Floats]) -> Standing:
        network, placebo = (each.mean(axis=1) for each in network_and_placebo)
        in_its_place = Placebo(
            "Persistence in its place", draws.estimate(placebo), draws.estimate(network - placebo)
        )
        years = int(self.is_scored.sum(axis=0)[draws.leads - 1].min())
        return Standing(draws.estimate(network), in_its_place, self._systems(draws), years)


def _as_seasons(models: Comparison, means: xr.DataArray) -> Floats:
    """A system's monthly anomalies as seasons. The first lead's season has one observed month."""
    task = models.task()
    monthly = means.reindex(init=timeline.first_days(models.inits), lead=np.arange(task.horizon))
    observed = FieldPreprocessor.of_series(models.data, task).anomalies(models.data).at(models.inits - 1)
    seasonal = task.periods(np.vstack([observed.T, monthly.values.T])[..., None], (1,))[:, 0]
    return seasonal + models.climatology
