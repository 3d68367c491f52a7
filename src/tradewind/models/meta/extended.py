"""A model that also learns from 1958–1978, before most records of heat content begin."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tradewind.errors import ShortRecordError
from tradewind.evaluate import invoke
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs, Table
from tradewind.models.index import early_record
from tradewind.models.index.reservoir import Reservoir
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor
from tradewind.models.registry import as_model
from tradewind.prepare.selection import choose_predictors
from tradewind.protocol import Fitted, Model
from tradewind.runtime.archive import saveable
from tradewind.timeline import Months

MIN_MONTHS = 108  # that it must add to be worth the time
NOTE = "The model also learned from a bundled record of 1958–1978, made from ERSSTv5 and ORAS5."

Pairs = dict[str, tuple[str, int]]  # for each early series, the user's, and the sign that makes them alike


@dataclass(frozen=True)
class Extended:
    """Trains a model on a bundled record of 1958–1978, followed by your own.

    Most records of heat content begin around 1980, and so hold few El Niños to learn from.
    The model sees only the indices that both records have. The early record is standardised on its own, ends
    where yours begins, and loses any years that are held out. It joins only observed series that behave as
    its own do, and takes their sign.

    Parameters
    ----------
    model
        The model to train.
    name
        Its label in results.
    """

    model: Model = Reservoir()
    name: str = "extended"

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", as_model(self.model))

    def suits(self, history: Inputs, task: Task) -> bool:
        return bool(_pairs(history, task))

    def fit(self, history: Inputs, task: Task) -> FittedExtended:
        if not (pairs := _pairs(history, task)):
            raise ShortRecordError(
                "extended needs observations of a monthly Niño 3.4, ten years of the equatorial Pacific's "
                "heat content that begin after 1966, and one standard index as its target. "
                "Choose another model."
            )
        preprocessor = IndexPreprocessor.learn(history, task)
        names, columns = tuple(pairs), np.array([preprocessor.names.index(own) for own, _ in pairs.values()])
        # A blend extends several models with the same record.
        key = history.fingerprint(), task
        record = invoke.memoize_briefly(_joined, key, lambda: _joined(history, preprocessor, pairs))
        inner = replace(task, targets=(names[int(columns.argmin())],))
        return FittedExtended(preprocessor, names, columns, invoke.fit(self.model, record, inner))


@saveable("extended")
@dataclass(frozen=True)
class FittedExtended(Batched):
    """A trained `Extended`. ``inner`` sees the preprocessor's ``columns``, standardised, as ``names``."""

    preprocessor: IndexPreprocessor
    names: tuple[str, ...]
    columns: np.ndarray
    inner: Fitted

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        preprocessor, table = self.preprocessor, self.preprocessor.anomalies(history)
        own, key = Table(table.first, table.values[:, self.columns]), (history.fingerprint(), self.names)
        record = invoke.memoize_briefly(preprocessor, key, lambda: Inputs.of_table(self.names, own))
        forecast = invoke.predict(self.inner, record, inits)
        members = (
            None
            if forecast.members is None
            else preprocessor.expected(inits)[..., None]
            + preprocessor.target_scale[..., None] * forecast.members
        )
        restored = preprocessor.task.forecast(
            inits, preprocessor.restore(inits, forecast.mean), members=members
        )
        return replace(
            restored, late_variance=forecast.late_variance * preprocessor.target_scale**2, notes=(NOTE,)
        )


def _joined(history: Inputs, preprocessor: IndexPreprocessor, pairs: Pairs) -> Inputs:
    """The early record, and then the user's standardised series."""
    (known, early), (series, signs) = early_record.load(), zip(*pairs.values(), strict=True)
    join = min(_first_month(history, pairs), int(early.months[-1]) + 1)
    months = np.arange(early.first, join)
    before = early.at(months)[:, [known.index(name) for name in pairs]] * signs
    target = history.table(preprocessor.task.targets)
    before[(months >= target.first) & np.isnan(target.at(months)[:, 0])] = np.nan
    # A gap at the join keeps the model from learning the jump between two products.
    before[-1] = np.nan
    own = preprocessor.anomalies(history, join).values[:, [preprocessor.names.index(name) for name in series]]
    return Inputs.of_table(tuple(pairs), Table(early.first, np.vstack([before, own])))


def _pairs(history: Inputs, task: Task) -> Pairs:
    """Match the early series to the user's. The result is empty if the early record does not fit them."""
    return invoke.memoize_briefly(
        _pairs, (history.fingerprint(), task.targets), lambda: _matched(history, task)
    )


def _matched(history: Inputs, task: Task) -> Pairs:
    names, (known, early) = choose_predictors(history, task.targets)[0], early_record.load()
    temperature = early_record.stand_in("nino34", history, names)
    if (
        len(task.targets) > 1
        or temperature is None
        or history.end <= early.months[-1]
        or early_record.is_simulated(history, names)
    ):
        return {}
    pairs, correlations = {}, early_record.lagged_correlations(history, temperature, names)
    for name in known:
        own = early_record.stand_in(name, history, names)
        if own and (sign := early_record.sign_of(name, correlations[own])):
            pairs[name] = own, sign
    is_complete = {"nino34", "wwv"} <= set(pairs) and any(own == names[0] for own, _ in pairs.values())
    return pairs if is_complete and _first_month(history, pairs) >= early.first + MIN_MONTHS else {}


def _first_month(history: Inputs, pairs: Pairs) -> int:
    """The first month in which the user has both Niño 3.4 and heat content."""
    return max(int(history.months_known(pairs[name][0])[0]) for name in ("nino34", "wwv"))
