"""The synthetic observations, and what they show of the model itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.prepare.episodes import spells
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.progress import Progress
from tradewind.studies.measures import correlation
from tradewind.studies.reservoir.plan import SCREEN_LIMIT, SCREEN_YEARS, Plan
from tradewind.timeline import Floats
from tradewind.workflows.simulate.run import simulate
from tradewind.zebiak_cane import grid

SERIES = ("nino3", "h_east", "h_west", "u_central")
BIFURCATION_DRAGS = (
    0.66, 0.68, 0.7, 0.72, 0.74, 0.76, 0.77, 0.78, 0.79, 0.8, 0.82, 0.85, 0.88, 0.9, 0.95, 1.0,
)  # fmt: skip


def first_step(year: int) -> int:
    """The first of January's three steps."""
    return grid.STEPS_PER_YEAR * year - 1


def by_month(steps: Floats) -> Floats:
    return steps.reshape(-1, grid.STEPS_PER_MONTH, *steps.shape[1:]).mean(axis=1)


@dataclass(frozen=True)
class Runs:
    """``values`` is ``(member, step, series)``. ``restart`` is from a year before the first CNOP."""

    values: Floats
    screened: list[int]
    restart: Path

    def monthly_nino3(self, first_year: int, end_year: int) -> Floats:
        """Of the main run: the first that passed the screen."""
        return by_month(self.values[self.screened[0], first_step(first_year) : first_step(end_year), 0])


def noisy_runs(plan: Plan, drag: float, kept: Checkpoints, progress: Progress | None) -> Runs:
    early, late = (kept.path("run", drag, part, ending=".nc") for part in ("early", "late"))
    if not early.exists():
        options: dict[str, Any] = {"members": plan.runs, "background": plan.background, "seed": plan.seed}
        simulate(plan.perturbed - 1, out=early, drag=drag, noise=True, progress=progress, **options).close()
    if not late.exists():  # two more years, for the last forecasts to come due
        simulate(plan.end - plan.perturbed + 3, out=late, restart=early, progress=progress).close()
    parts = [xr.load_dataset(path, decode_times=False)[list(SERIES)].to_dataarray() for path in (early, late)]
    values = np.concatenate([part.values for part in parts], axis=1).T
    screened = np.flatnonzero(passes_screen(values[:, first_step(plan.training) : first_step(plan.end), 0]))
    if not len(screened):
        raise InputError(f"All {plan.runs} runs at drag {drag} stuck warm or cold. Try another --seed.")
    return Runs(values, screened.tolist(), early)


def passes_screen(nino3: Floats) -> np.ndarray:
    """For ``(member, step)`` over whole years."""
    annual = nino3.reshape(len(nino3), -1, grid.STEPS_PER_YEAR).mean(axis=2)
    means = np.lib.stride_tricks.sliding_window_view(annual, SCREEN_YEARS, axis=1).mean(axis=2)
    return np.abs(means).max(axis=1) <= SCREEN_LIMIT


def bifurcation(plan: Plan, progress: Progress | None) -> dict[str, Floats]:
    """Niño3 without noise, as ``(step, drag)``. The threshold is fragile, so this is in double precision."""
    run = simulate(
        plan.bifurcation_years,
        drag=BIFURCATION_DRAGS,
        background=plan.background,
        float64=True,
        progress=progress,
    )
    return {"nino3": run["nino3"].values}


def peak_months(monthly: Floats) -> Floats:
    """How many warm and cold events peak in each calendar month. An event passes one standard deviation."""
    counts = np.zeros((2, 12))
    for side, series in enumerate((monthly - monthly.mean(), monthly.mean() - monthly)):
        for first, stop in spells(series > monthly.std()):
            counts[side, (first + series[first:stop].argmax()) % 12] += 1
    return counts


def autocorrelation(monthly: Floats) -> Floats:
    """As ``(start month, lag)``, for lags of 0 to 12 months."""
    starts = np.arange(0, len(monthly) - 24, 12)[:, None, None] + np.arange(12)[:, None]
    return correlation(monthly[starts], monthly[starts + np.arange(13)])


def barrier_months(correlations: Floats) -> np.ndarray:
    """For each start month, the calendar month (0–11) into which the autocorrelation falls fastest."""
    return (np.arange(12) + np.diff(correlations, axis=1).argmin(axis=1) + 1) % 12
