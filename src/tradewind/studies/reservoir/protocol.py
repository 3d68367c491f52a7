"""The protocol of Guardamagna, Wieners and Dijkstra, fixed before any run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import xarray as xr

REGIMES = SUBCRITICAL, SUPERCRITICAL = "subcritical", "supercritical"
# The models that are perturbed, and their labels.
MODELS = {"zebiak-cane": "Zebiak–Cane", "wind": "reservoir, wind", "no wind": "reservoir, no wind"}
RESERVOIRS = ["wind", "no wind"]
# The placebo for the wind is another run's. That for the reservoir has its memory but not its nonlinearity.
PLACEBO_WIND, FORECASTERS = "placebo wind", ["reservoir", "linear", "linear with memory"]
PLACEBO_LAGS = (0, 1, 2, 3, 6, 9, 12, 18, 27, 36, 54, 72)  # in steps
PUBLISHED_STD = {SUBCRITICAL: 0.24, SUPERCRITICAL: 0.47}  # K of Niño3, in the test years
SKILL_LEADS, CNOP_LEADS = tuple(range(1, 19)), (3, 6, 9)
SEASONS = {"DJF": (12, 1, 2), "MAM": (3, 4, 5), "JJA": (6, 7, 8), "SON": (9, 10, 11)}
START_MONTHS = (1, 3, 4, 5, 7, 10)  # the paper's spring, and the middle of each other season
PERTURBATION_SIZE, RANDOM_PERTURBATIONS, SURVEY_DIRECTIONS = 0.05, 50, 63
SCREEN_YEARS, SCREEN_LIMIT = 50, 0.3  # a run is dropped if any 50-year mean of Niño3 passes ±0.3 K
PHASE_LIMITS = {SUBCRITICAL: 0.1, SUPERCRITICAL: 0.2}  # K of Niño3 past which a start is warm or cold


class Setup(NamedTuple):
    """A regime of the model, and whether the forecasters are given its wind."""

    regime: str
    wind: bool

    @property
    def label(self) -> str:
        return "wind" if self.wind else "no wind"


SETUPS = [Setup(regime, wind) for regime in REGIMES for wind in (True, False)]
BEST_SETUPS = (Setup(SUBCRITICAL, False), Setup(SUPERCRITICAL, True))

SEARCH_SPACE: dict[str, Any] = {
    "size": (100, 600),
    "leak": (0.1, 1.0),
    "density": (0.02, 0.2),
    "spectral_radius": (0.5, 1.2),
    "input_scale": (0.1, 1.0),
    "ridge": (1e-3, 1.0, "log"),
}
# The best values of those settings in the authors' public repository.
PUBLISHED_SETTINGS = {
    setup: dict(zip(SEARCH_SPACE, values, strict=True))
    for setup, values in (
        (Setup(SUBCRITICAL, True), (476, 0.5928, 0.1078, 0.7970, 0.6278, 0.0574)),
        (Setup(SUBCRITICAL, False), (534, 0.1713, 0.1735, 0.8844, 0.3790, 0.0462)),
        (Setup(SUPERCRITICAL, True), (391, 0.5679, 0.1586, 0.8376, 0.7831, 0.0816)),
        (Setup(SUPERCRITICAL, False), (404, 0.3920, 0.1999, 1.0688, 0.5844, 0.0789)),
    )
}
_QUICK_YEARS = {"training": 30, "validation": 130, "test": 150, "perturbed": 197, "end": 200}
_QUICK_COUNTS = {"runs": 8, "runs_scored": 3, "reservoirs": 2, "reservoirs_per_run": 1, "survey_every": 1}


@dataclass(frozen=True)
class ReservoirProtocol:
    """The year of a run in which each period begins, and how many runs and reservoirs there are.

    The training, validation and test periods each end where the next begins. Perturbations start in every
    year of the main run from ``perturbed`` to ``end``, and ``survey_every`` so many years of all the scored
    runs. The main run has ``reservoirs``, and each of the others has ``reservoirs_per_run``.
    """

    background: Path | None
    seed: int
    training: int = 300
    validation: int = 600
    test: int = 800
    perturbed: int = 955
    end: int = 1000
    runs: int = 16
    runs_scored: int = 8
    reservoirs: int = 50
    reservoirs_per_run: int = 2
    bifurcation_years: int = 200
    scaling_years: int = 90
    survey_every: int = 3

    @classmethod
    def choose(cls, folder: Path | None, quick: bool, seed: int) -> Self:
        """The full or the quick protocol, on the Lamont background if the folder has it."""
        paths = [folder / "zc" / "background.nc", folder / "background.nc"] if folder else []
        background = next(filter(Path.is_file, paths), None)
        if quick:
            return cls(
                background, seed, **_QUICK_YEARS, **_QUICK_COUNTS, bifurcation_years=80, scaling_years=45
            )
        return cls(background, seed)

    @property
    def drags(self) -> dict[str, float]:
        """Each regime's drag. On the shipped background, weaker ones give the paper's two amplitudes."""
        return dict(zip(REGIMES, (0.77, 0.9) if self.background else (0.70, 0.85), strict=True))


def in_season(results: xr.Dataset, season: str) -> xr.Dataset:
    """The perturbations that start in that season."""
    return results.isel(start=results["start_season"] == season)
