"""The synthetic observations, and what they show of the model itself."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.evaluate.scores import correlation
from tradewind.prepare.episodes import spells
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.progress import Progress
from tradewind.studies.reservoir.protocol import SCREEN_LIMIT, SCREEN_YEARS, ReservoirProtocol
from tradewind.timeline import Floats, month_in_year
from tradewind.workflows.simulate.run import simulate
from tradewind.zebiak_cane import Noise, grid

SERIES = ("nino3", "h_east", "h_west", "u_central")
BIFURCATION_DRAGS = (
    0.66, 0.68, 0.7, 0.72, 0.74, 0.76, 0.77, 0.78, 0.79, 0.8, 0.82, 0.85, 0.88, 0.9, 0.95, 1.0,
)  # fmt: skip


def first_step(year: int) -> int:
    """The first of the three steps in that year's January."""
    return grid.STEPS_PER_YEAR * year - 1


def start_step(year: int, month: int) -> int:
    """The last step before that calendar month, so that the months that follow a start are whole."""
    return first_step(year) + grid.STEPS_PER_MONTH * (month - 1) - 1


def monthly_means(steps: Floats) -> Floats:
    """Means over each month's steps, along the first axis."""
    return steps.reshape(-1, grid.STEPS_PER_MONTH, *steps.shape[1:]).mean(axis=1)


@dataclass(frozen=True)
class NoisyRuns:
    """One regime's runs.

    ``values`` is ``(member, step, series)``, and ``screened`` lists the members that passed the screen.
    ``restart`` is the file of their state a year before the first perturbation.
    """

    values: Floats
    screened: list[int]
    restart: Path

    def monthly_nino3(self, first_year: int, end_year: int, run: int = 0) -> Floats:
        """Niño3 in K of a run that passed the screen. The first is the main run."""
        steps = slice(first_step(first_year), first_step(end_year))
        return monthly_means(self.values[self.screened[run], steps, 0])

    def month_ahead(self, run: int, starts: np.ndarray, lead: int) -> Floats:
        """That run's Niño3 in the month that ends ``lead`` months after each start."""
        steps = starts[:, None] + grid.STEPS_PER_MONTH * lead - np.arange(grid.STEPS_PER_MONTH)
        return self.values[self.screened[run], steps, 0].mean(axis=1)


def noisy_runs(
    protocol: ReservoirProtocol,
    drag: float,
    kind: str,
    noise: Noise,
    checkpoints: Checkpoints,
    progress: Progress | None,
) -> NoisyRuns:
    """Simulate the runs at one drag and noise, or read those that an interrupted study had finished."""
    early, late = (checkpoints.path("run", kind, drag, part, ending=".nc") for part in ("early", "late"))
    if not early.exists():
        simulate(
            protocol.perturbed - 1,
            out=early,
            drag=drag,
            noise=noise,
            members=protocol.runs,
            background=protocol.background,
            seed=protocol.seed,
            progress=progress,
        ).close()
    if not late.exists():  # two more years, for the last forecasts to come due
        simulate(protocol.end - protocol.perturbed + 3, out=late, restart=early, progress=progress).close()
    parts = [xr.load_dataset(path, decode_times=False)[list(SERIES)].to_dataarray() for path in (early, late)]
    values = np.concatenate([part.values for part in parts], axis=1).T
    nino3 = values[:, first_step(protocol.training) : first_step(protocol.end), 0]
    screened = np.flatnonzero(passes_screen(nino3))
    if not len(screened):
        raise InputError(f"All {protocol.runs} runs at drag {drag} stuck warm or cold. Try another --seed.")
    return NoisyRuns(values, screened.tolist(), early)


def passes_screen(nino3: Floats) -> np.ndarray:
    """Whether each member avoids a long warm or cold state, from ``(member, step)`` in whole years."""
    annual = nino3.reshape(len(nino3), -1, grid.STEPS_PER_YEAR).mean(axis=2)
    means = np.lib.stride_tricks.sliding_window_view(annual, SCREEN_YEARS, axis=1).mean(axis=2)
    return np.abs(means).max(axis=1) <= SCREEN_LIMIT


def bifurcation(protocol: ReservoirProtocol, progress: Progress | None) -> dict[str, Floats]:
    """Niño3 without noise, as ``(step, drag)``. The threshold is fragile, so this is in double precision."""
    years, background = protocol.bifurcation_years, protocol.background
    run = simulate(years, drag=BIFURCATION_DRAGS, background=background, float64=True, progress=progress)
    return {"nino3": run["nino3"].values}


def periods(nino3: Floats) -> Floats:
    """The years of each column's strongest cycle in the second half of ``(step, run)``."""
    settled = nino3[len(nino3) // 2 :]
    padded = 8 * len(settled)  # for finer frequencies
    power = np.abs(np.fft.rfft(settled - settled.mean(axis=0), padded, axis=0))[1:]
    return 1 / np.fft.rfftfreq(padded, 1 / grid.STEPS_PER_YEAR)[1:][power.argmax(axis=0)]


def peak_months(monthly: Floats) -> Floats:
    """How many warm and cold events peak in each calendar month. An event passes one standard deviation."""
    counts = np.zeros((2, 12))
    for side, series in enumerate((monthly - monthly.mean(), monthly.mean() - monthly)):
        for first, stop in spells(series > monthly.std()):
            counts[side, month_in_year(first + series[first:stop].argmax())] += 1
    return counts


def autocorrelation(monthly: Floats) -> Floats:
    """The correlation of each calendar month with those 0 to 12 months later, as ``(month, lag)``."""
    starts = np.arange(0, len(monthly) - 24, 12)[:, None, None] + np.arange(12)[:, None]
    return correlation(monthly[starts], monthly[starts + np.arange(13)])


def barrier_months(correlations: Floats) -> np.ndarray:
    """For each start month, the calendar month (0–11) into which the autocorrelation falls fastest."""
    return month_in_year(np.arange(12) + np.diff(correlations, axis=1).argmin(axis=1) + 1)
