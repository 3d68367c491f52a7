"""The kinds of wind noise under which the study runs. The paper gives its recipe, but not its numbers."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tradewind.data.sources import open_fields
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.studies.request import StudyRequest
from tradewind.studies.reservoir.protocol import PUBLISHED_STD, SUBCRITICAL, ReservoirProtocol
from tradewind.workflows.noise import fit_noise
from tradewind.workflows.simulate.run import simulate
from tradewind.zebiak_cane import Noise, grid

FITTED, PERSISTENT, WHITE = "fitted", "persistent", "white"
# Stress before wind, as the paper's is ORAS5's stress.
WIND_FILES = ("sozotaux*.nc", "*taux*.nc", "uflx*.nc", "NCEP_wind*.nc", "uwnd*.nc")
SST_FILES = ("sosstsst*.nc", "ersstv5*.nc", "HadISST*.nc")
SCALING_PASSES = 3
_WHITE_DEVIATION = 0.06  # dyn/cm²: a first guess, which the scaling corrects


class FittedNoise(NamedTuple):
    """Noise by the paper's recipe, and the names of the sources of its wind and SST."""

    noise: Noise
    sources: tuple[str, str]


def fitted(request: StudyRequest) -> FittedNoise | None:
    """The first EOF of the zonal stress that SST does not explain, if there are fields to fit it to."""
    if (sst := request.first_usable(_sources(request, SST_FILES, "ersst-v5"), _with_fields)) is None:
        return None

    def fit(wind: str) -> FittedNoise:
        return FittedNoise(Noise.load(fit_noise(wind, sst)), (Path(wind).name, Path(sst).name))

    return request.first_usable(_sources(request, WIND_FILES, "ncep-u"), fit)


def kinds(
    observed: FittedNoise | None, protocol: ReservoirProtocol, checkpoints: Checkpoints
) -> tuple[dict[str, Noise], dict[str, float]]:
    """Each kind of noise, the nearest to the paper's first, and the factors of those that were scaled.

    The persistent noise is the model's usual substitute, which is calibrated already.
    """
    noises = {FITTED: observed.noise} if observed else {}
    noises |= {PERSISTENT: Noise.substitute(), WHITE: Noise.substitute(0, _WHITE_DEVIATION)}
    factors = {}
    for kind in [each for each in noises if each != PERSISTENT]:
        noise = noises[kind]
        saved = checkpoints.arrays(lambda: {"factor": scaling(noise, protocol)}, "scaling", kind)  # noqa: B023
        factors[kind] = float(saved["factor"])
        noises[kind] = noise._replace(patterns=factors[kind] * noise.patterns)
    return noises, factors


def scaling(noise: Noise, protocol: ReservoirProtocol) -> float:
    """The factor that gives the paper's subcritical amplitude, which is nearly proportional to it.

    It comes from short runs of their own, so neither skill nor growth has a say in it.
    """
    factor, years = 1.0, protocol.scaling_years
    for _ in range(SCALING_PASSES):
        run = simulate(
            years,
            drag=protocol.drags[SUBCRITICAL],
            noise=noise,
            noise_factor=factor,
            members=protocol.runs,
            background=protocol.background,
            seed=protocol.seed + 1,
        )
        settled = run["nino3"].values[grid.STEPS_PER_YEAR * years // 3 :]
        factor *= PUBLISHED_STD[SUBCRITICAL] / float(np.median(settled.std(axis=0)))
    return factor


def _sources(request: StudyRequest, patterns: tuple[str, ...], catalogued: str) -> list[str]:
    return list(dict.fromkeys(each for pattern in patterns for each in request.sources(pattern, catalogued)))


def _with_fields(source: str) -> str:
    """Refuses a source that cannot be opened, so that the note names it and not the wind."""
    open_fields(source)
    return source
