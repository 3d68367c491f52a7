"""A model that also learns from 1958–1978, before most records of heat content begin."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from tradewind import indices
from tradewind.errors import ShortRecordError
from tradewind.evaluate import running
from tradewind.forecast import Fitted, Forecast, Model, Task
from tradewind.inputs import Inputs, Table
from tradewind.models.frame import Batched, Frame
from tradewind.models.reservoir import Reservoir
from tradewind.prepare.selection import choose_predictors
from tradewind.timeline import Months

EARLY_RECORD = Path(__file__).with_name("early_record.npz")
FEWEST_MONTHS = 108  # that it must add to be worth the time
# The user's series that can stand for each early one, best first. Other modes go by their own names.
_STAND_INS = {
    "nino34": ("nino34", "rnino34"),
    "wwv": indices.HEAT_CONTENTS,
    "wwv_w": ("wwv_w", "t300_w", "heat_w", "Hw", "ssh_w"),
}


@dataclass(frozen=True)
class Extended:
    """Trains ``model`` on the shipped early record followed by the user's, on the indices that both have.

    The early record is standardised apart, ends where the user's begins, and loses any years held out.
    """

    model: Model = Reservoir()
    name: str = "extended"

    def suits(self, history: Inputs, task: Task) -> bool:
        if len(task.targets) > 1:
            return False
        names, early = choose_predictors(history, task.targets)[0], _early()[1]
        pairs = _pairs(history, names)
        begins = max((int(history.months_known(name)[0]) for name in pairs.values()), default=0)
        return (
            {"nino34", "wwv"} <= set(pairs)
            and names[0] in pairs.values()
            and begins >= early.first + FEWEST_MONTHS
        )

    def fit(self, history: Inputs, task: Task) -> FittedExtended:
        if not self.suits(history, task):
            raise ShortRecordError(
                "extended needs a monthly Niño 3.4, ten years of heat content that begin after 1966, and one "
                "standard index as its target. Choose another model."
            )
        frame, (known, early) = Frame.learn(history, task), _early()
        pairs = _pairs(history, frame.names)
        names, columns = tuple(pairs), np.array([frame.names.index(name) for name in pairs.values()])
        begins = max(int(history.months_known(name)[0]) for name in pairs.values())
        months = np.arange(early.first, begins)
        before = early.at(months)[:, [known.index(name) for name in names]]
        target = history.table(task.targets)
        before[(months >= target.first) & np.isnan(target.at(months)[:, 0])] = np.nan
        # A gap at the join keeps the model from learning the jump between two products.
        before[-1] = np.nan
        own = frame.anomalies(history, begins).values[:, columns]
        inner = replace(task, targets=(names[int(columns.argmin())],))
        fitted = self.model.fit(Inputs.of_table(names, Table(early.first, np.vstack([before, own]))), inner)
        return FittedExtended(frame, names, columns, fitted)


@dataclass(frozen=True)
class FittedExtended(Batched):
    """``inner`` forecasts standardised anomalies. It knows the frame's ``columns`` by ``names``."""

    frame: Frame
    names: tuple[str, ...]
    columns: np.ndarray
    inner: Fitted

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        frame, table = self.frame, self.frame.anomalies(history)
        record = Inputs.of_table(self.names, Table(table.first, table.values[:, self.columns]))
        made = running.predict(self.inner, record, inits)
        members = (
            None
            if made.members is None
            else frame.expected(inits)[..., None] + frame.target_scale[..., None] * made.members
        )
        return frame.task.forecast(inits, frame.restore(inits, made.mean), members=members)


def _pairs(history: Inputs, names: tuple[str, ...] | list[str]) -> dict[str, str]:
    """From each early series to the user's monthly one. The target is tried first."""
    pairs: dict[str, str] = {}
    for early in _early()[0]:
        choices = _STAND_INS.get(early, (early,))
        ranked = [names[0], *choices] if names[0] in choices else choices
        if own := next(
            (n for n in ranked if n in names and history.window(n) == 1 and n not in pairs.values()), None
        ):
            pairs[early] = own
    return pairs


@cache
def _early() -> tuple[list[str], Table]:
    with np.load(EARLY_RECORD) as saved:
        return saved["names"].tolist(), Table(int(saved["first"]), saved["values"].astype(float))
