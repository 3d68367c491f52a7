"""The experiments that need more data than the observations give, run on the Zebiak–Cane model."""

from dataclasses import replace
from typing import Any

import numpy as np

from tradewind import timeline
from tradewind.data.history import as_inputs
from tradewind.inputs import Inputs
from tradewind.models import Cnn, MtlNet, Ridge
from tradewind.studies.dipole.comparison import Comparison
from tradewind.workflows.interpret import interpret
from tradewind.workflows.simulate.run import simulate

TRAINING_YEARS, TEST_YEARS, SHORT_YEARS, INTERPRETED_YEARS = 200, 100, 20, 40
OTHER_DRAGS = (0.95, 1.05)  # these runs stand for climate models, which are near the truth but not it
MEMBERS = 4
FIELDS = ("sst", "thermocline", "u_wind", "v_wind")
PAIRS = (("mtl-net", "ridge"), ("cnn", "ridge"), ("short record, pre-trained", "short record"))


def measure(seed: int) -> dict[str, Any]:
    """The networks' skill with four channels, and what pre-training adds to a short record."""
    data = _run(TRAINING_YEARS + TEST_YEARS, 1.0, seed)
    first = timeline.month_of(TRAINING_YEARS + 1)
    models = Comparison(data, "nino34", np.arange(first, data.end - 15), seed)
    network = MtlNet(tasks=("nino3", "h_west", "h_east"), members=MEMBERS)
    fitted, _ = models.add_trained_once("mtl-net", network)
    models.add_trained_once("cnn", Cnn(members=MEMBERS))
    models.add_trained_once("ridge", Ridge())
    last_years = slice(timeline.month_of(TRAINING_YEARS - SHORT_YEARS), None)
    short = Inputs({name: array.isel(time=last_years) for name, array in data.items()})
    runs = tuple(_run(TRAINING_YEARS // 2, drag, seed + 1 + k) for k, drag in enumerate(OTHER_DRAGS))
    models.add_trained_once("short record", network, training=short)
    models.add_trained_once("short record, pre-trained", replace(network, pretrain=runs), training=short)
    always = np.ones(models.observed.shape, bool)
    interpreted = data.before(timeline.month_of(TRAINING_YEARS + 1 + INTERPRETED_YEARS))
    return {
        "skill": models.skill(always),
        # Nine months by the paper's count, and by Tradewind's.
        "gains": {pair: [models.gain(*pair, always, [lead]) for lead in (9, 11)] for pair in PAIRS},
        "interpretation": interpret(fitted, interpreted, start=timeline.iso(first), season="NDJ", leads=[7]),
    }


def _run(years: int, drag: float, seed: int) -> Inputs:
    data = as_inputs(simulate(years, noise=True, drag=drag, seed=seed, fields=FIELDS), with_maps=True)[0]
    return Inputs({name: data[name] for name in data if name not in FIELDS})
