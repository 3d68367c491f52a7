"""The bundled record of 1958–1978, and which of a user's series are the same quantities as its own."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from tradewind import timeline
from tradewind.evaluate import invoke
from tradewind.inputs import Inputs, Table
from tradewind.prepare.climatology import MonthlyClimatology
from tradewind.prepare.selection import series_for
from tradewind.timeline import Floats

PATH = Path(__file__).with_name("early_record.npz")
LAGS = np.arange(-12, 13, 3)  # months by which Niño 3.4 follows a series
# How alike in shape, and how strong, a series' lagged correlations with Niño 3.4 must be beside the record's.
MIN_SIMILARITY, MIN_STRENGTH = 0.55, 0.45
MAX_OPPOSITION = 0.25  # for modes whose link to El Niño is too weak to confirm them

# The names of the series that can stand for each early one, best first. Other modes go by their own names.
_STAND_INS = {
    "nino34": ("nino34", "rnino34"),
    "wwv": ("wwv", "t300", "heat_eq", "heat_content", "Hm", "ssh_eq", "heat_content_160e"),
    "wwv_w": ("wwv_w", "t300_w", "heat_w", "Hw", "ssh_w"),
}


@cache
def load() -> tuple[list[str], Table]:
    """The names of its series, Niño 3.4 first, and their standardised anomalies."""
    with np.load(PATH) as saved:
        return saved["names"].tolist(), Table(int(saved["first"]), saved["values"].astype(float))


def is_simulated(history: Inputs, names: Sequence[str]) -> bool:
    """Whether the files say so, or the record runs into the future."""
    is_marked = any(history.attrs(name).get("simulated") for name in names)
    return is_marked or history.months_known(names[0])[-1] > timeline.this_month()


def stand_in(early: str, history: Inputs, names: Sequence[str]) -> str | None:
    """The monthly series among ``names`` that is named as the early one. The first of them is preferred."""
    choices, monthly = _STAND_INS.get(early, (early,)), [name for name in names if history.window(name) == 1]
    return series_for(choices, {names[0]} & {*monthly}) or series_for(choices, monthly)


def lagged_correlations(history: Inputs, temperature: str, names: Sequence[str]) -> dict[str, Floats]:
    """Each series' correlations with the El Niño ``temperature``, at the `LAGS`."""

    def work() -> dict[str, Floats]:
        table = history.table([temperature, *names])
        anomalies = MonthlyClimatology.fit(table).standardise(table).values
        return dict(zip(names, _with_first_column(anomalies)[1:], strict=True))

    return invoke.memoize_briefly(lagged_correlations, (history.fingerprint(), temperature, *names), work)


def sign_of(early: str, correlations: Floats, rivals: Sequence[str] = tuple(_STAND_INS)) -> int:
    """1 if a series behaves as the early one does, −1 if its negative does, and 0 if neither.

    A name is not enough, since a depth may count up or down and a label may be wrong. So the series'
    `lagged_correlations` are compared with those in the early record. Heat content must also be more like its
    early series than like any of the ``rivals``.
    """
    names, projections = load()[0], _early_correlations() @ correlations
    norms = np.linalg.norm(_early_correlations(), axis=1)
    cosines = projections / norms / max(float(np.linalg.norm(correlations)), 1e-12)
    similarity = dict(zip(names, cosines, strict=True))
    strength = abs(projections / norms**2)[names.index(early)]
    is_clear = abs(similarity[early]) >= MIN_SIMILARITY and strength >= MIN_STRENGTH
    if early in _STAND_INS:
        closest = max([early, *rivals], key=lambda name: abs(similarity[name]))
        return int(np.sign(similarity[early])) if is_clear and closest == early else 0
    if is_clear:
        return int(np.sign(similarity[early]))
    return 1 if similarity[early] > -MAX_OPPOSITION else 0


@cache
def _early_correlations() -> Floats:
    return _with_first_column(load()[1].values)


def _with_first_column(anomalies: Floats) -> Floats:
    """The lagged correlations of standardised ``(month, series)`` with the first, as ``(series, lag)``."""
    padded = np.pad(anomalies[:, 0], LAGS[-1], constant_values=np.nan)
    later = padded[np.arange(len(anomalies))[:, None] + LAGS[-1] + LAGS]
    counts = np.isfinite(anomalies).T.astype(float) @ np.isfinite(later)
    return np.nan_to_num(anomalies).T @ np.nan_to_num(later) / np.maximum(counts, 1)
