"""The paths that need more data than the observations give, on the Zebiak–Cane model."""

from dataclasses import replace
from typing import Any

import numpy as np

from tradewind import timeline
from tradewind.data.history import as_inputs
from tradewind.inputs import Inputs
from tradewind.models import Cnn, MtlNet, Ridge
from tradewind.studies.dipole.trials import Trials
from tradewind.workflows.interpret import interpret
from tradewind.workflows.simulate.run import simulate

TRAINING_YEARS, TEST_YEARS, SHORT_YEARS = 200, 100, 20
OTHER_DRAGS = (0.95, 1.05)  # the "climate models" are near the truth, and not it
MEMBERS = 4
FIELDS = ("sst", "thermocline", "u_wind", "v_wind")


def results(effort: dict[str, Any], seed: int) -> dict[str, Any]:
    data = _run(TRAINING_YEARS + TEST_YEARS, 1.0, seed)
    first = 12 * (TRAINING_YEARS + 1)
    trials = Trials(data, "nino34", np.arange(first, data.end - 15), seed)
    settings = {"members": MEMBERS, **effort}
    network = MtlNet(tasks=("nino3", "h_west", "h_east"), **settings)
    fitted = trials.trained_once("mtl-net", network)[0]
    trials.trained_once("cnn", Cnn(**settings))
    trials.trained_once("ridge", Ridge())
    short = Inputs(
        {
            name: array.isel(time=slice(12 * (TRAINING_YEARS - SHORT_YEARS), None))
            for name, array in data.items()
        }
    )
    runs = [_run(TRAINING_YEARS // 2, drag, seed + 1 + k) for k, drag in enumerate(OTHER_DRAGS)]
    trials.trained_once("short record", network, training=short)
    trials.trained_once("short record, pre-trained", replace(network, pretrain=tuple(runs)), training=short)
    always = np.ones(trials.truth.shape, bool)
    pairs = (("mtl-net", "ridge"), ("cnn", "ridge"), ("short record, pre-trained", "short record"))
    return {
        "simulated": {
            "skill": trials.skill(list(trials.means), always),
            # Nine months by the paper's count, and by Tradewind's.
            "gains": {pair: [trials.gain(*pair, always, [lead]) for lead in (9, 11)] for pair in pairs},
            "interpretation": interpret(
                fitted, data.before(first + 12 * 40), start=timeline.iso(first), season="NDJ", leads=[7]
            ),
        }
    }


def _run(years: int, drag: float, seed: int) -> Inputs:
    data = as_inputs(simulate(years, noise=True, drag=drag, seed=seed, fields=FIELDS), with_maps=True)[0]
    return Inputs({name: data[name] for name in data if name not in FIELDS})
