"""A network that has learned El Niño from climate models alone, and has seen no observation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import numpy as np

from tradewind import timeline
from tradewind.errors import ShortRecordError
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.index import early_record
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months

WEIGHTS = Path(__file__).with_name("prior.npz")
TARGETS = ("nino34", "rnino34", "nino3")
SPANS = (0, 1, 2, 3, 5, 7, 9, 12, 15, 18, 24, 30, 36, 48)  # months back; older ones are averaged more widely
MONTHS_AHEAD = 24
FIRST_YEAR = 1800  # a record that begins earlier is a simple model's, with other dynamics
NOTE = "The forecast draws on a bundled network that was trained on 40 CMIP6 climate models."


@dataclass(frozen=True)
class Prior:
    """A bundled network that forecasts Niño 3.4 as 40 CMIP6 climate models would continue it.

    It sees four years of the target and of heat content. It has been trained on no observation, and learns
    only the climatology, the scale and the sign of heat content from your data. It suits only observed,
    monthly ``nino34``, ``rnino34`` or ``nino3``. ``scripts/make_priors.py`` trains it.
    """

    name: ClassVar[str] = "prior"

    def suits(self, history: Inputs, task: Task) -> bool:
        name = task.targets[0]
        return (
            task.targets == (name,)
            and name in TARGETS
            and history.window(name) == 1
            and history.table([name]).first >= timeline.month_of(FIRST_YEAR)
            and not early_record.is_simulated(history, [name])
            and early_record.sign_of("nino34", early_record.lagged_correlations(history, name, [name])[name])
            == 1
        )

    def fit(self, history: Inputs, task: Task) -> FittedPrior:
        if not self.suits(history, task):
            raise ShortRecordError(
                f"prior forecasts observations of one of the monthly {', '.join(TARGETS)}, which must vary "
                "as El Niño does. Choose another model."
            )
        preprocessor = IndexPreprocessor.learn(history, task)
        names = preprocessor.names
        if (heat := early_record.stand_in("wwv", history, names)) is None:
            return FittedPrior(preprocessor, _bundled_layers(), heat=0, heat_sign=0)
        # The climate models' own heat content often behaves as the observed western half does.
        correlations = early_record.lagged_correlations(history, names[0], names)
        sign = early_record.sign_of("wwv", correlations[heat], rivals=["nino34"])
        return FittedPrior(preprocessor, _bundled_layers(), names.index(heat), sign)


@saveable("prior")
@dataclass(frozen=True)
class FittedPrior(Batched):
    """A `Prior` that is matched to the user's data.

    Each of the ``layers`` is ``(network, input + 1, output)``, with the biases last. Heat content is the
    preprocessor's column ``heat`` times ``heat_sign``, which is 0 if the data hold none that fits.
    """

    preprocessor: IndexPreprocessor
    layers: tuple[Floats, ...]
    heat: int
    heat_sign: int

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        preprocessor, past = self.preprocessor, self.preprocessor.latest(history, inits, SPANS[-1])
        heat = self.heat_sign * past[..., self.heat] if self.heat_sign else None
        values = features(past[..., 0], heat, inits)
        for layer in self.layers:
            values = values @ layer[:, :-1] + layer[:, -1:]
            values = values if layer is self.layers[-1] else np.tanh(values)
        paths = np.pad(values.mean(axis=0).T, [(0, max(preprocessor.task.horizon - MONTHS_AHEAD, 0)), (0, 0)])
        paths = np.broadcast_to(paths[:, :, None, None], (*paths.shape, len(preprocessor.names), 1))
        return replace(preprocessor.ensemble(history, inits, paths), members=None, notes=(NOTE,))


def features(temperature: Floats, heat: Floats | None, inits: Months) -> Floats:
    """The network's inputs, from standardised anomalies as ``(init, month)``, newest first."""
    series = (temperature, 0 * temperature if heat is None else heat)
    means = [values[:, near:far].mean(axis=1) for values in series for near, far in pairwise(SPANS)]
    return np.column_stack([*means, np.full(len(inits), heat is not None), timeline.annual_cycle(inits, 2)])


@cache
def _bundled_layers() -> tuple[Floats, ...]:
    with np.load(WEIGHTS) as saved:
        return tuple(saved[name].astype(float) for name in sorted(saved))
