"""The protocol of Guardamagna, Wieners and Dijkstra, fixed before any run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

REGIMES = ("subcritical", "supercritical")
SKILL_LEADS, CNOP_LEADS = tuple(range(1, 19)), (3, 6, 9)
SEASONS = {"DJF": (11, 0, 1), "MAM": (2, 3, 4), "JJA": (5, 6, 7), "SON": (8, 9, 10)}
SIZE = 0.05
SCREEN_YEARS, SCREEN_LIMIT = 50, 0.3  # a run is dropped if any 50-year mean of Niño3 passes ±0.3 K
PHASE_LIMITS = {"subcritical": 0.1, "supercritical": 0.2}  # K of Niño3 past which a start is warm or cold


class Setup(NamedTuple):
    regime: str
    wind: bool

    @property
    def label(self) -> str:
        return "wind" if self.wind else "no wind"


SETUPS = [Setup(regime, wind) for regime in REGIMES for wind in (True, False)]
BEST_SETUPS = (Setup("subcritical", False), Setup("supercritical", True))

_NAMES = ("size", "leak", "density", "spectral_radius", "input_scale", "ridge")
# The best sets in the authors' public repository.
PUBLISHED = {
    setup: dict(zip(_NAMES, values, strict=True))
    for setup, values in zip(
        SETUPS,
        [
            (476, 0.5928, 0.1078, 0.7970, 0.6278, 0.0574),
            (534, 0.1713, 0.1735, 0.8844, 0.3790, 0.0462),
            (391, 0.5679, 0.1586, 0.8376, 0.7831, 0.0816),
            (404, 0.3920, 0.1999, 1.0688, 0.5844, 0.0789),
        ],
        strict=True,
    )
}
SPACE: dict[str, Any] = dict(
    zip(
        _NAMES, [(100, 600), (0.1, 1.0), (0.02, 0.2), (0.5, 1.2), (0.1, 1.0), (1e-3, 1.0, "log")], strict=True
    )
)


@dataclass(frozen=True)
class Plan:
    """Years count from the start of a run, and each period ends where the next begins."""

    background: Path | None
    seed: int
    training: int = 300
    validation: int = 600
    test: int = 800
    perturbed: int = 955
    end: int = 1000
    runs: int = 32
    runs_scored: int = 9
    reservoirs: int = 50
    reservoirs_per_run: int = 5
    bifurcation_years: int = 200

    @classmethod
    def choose(cls, data: Path | None, quick: bool, seed: int) -> "Plan":
        places = [data / "zc" / "background.nc", data / "background.nc"] if data else []
        background = next(filter(Path.is_file, places), None)
        return (
            cls(background, seed, 30, 130, 150, 197, 200, 16, 2, 3, 1, 80) if quick else cls(background, seed)
        )

    @property
    def drags(self) -> dict[str, float]:
        """On the shipped background, weaker drags give the paper's two amplitudes."""
        return dict(zip(REGIMES, (0.77, 0.9) if self.background else (0.70, 0.85), strict=True))
