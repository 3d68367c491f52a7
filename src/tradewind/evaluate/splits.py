"""Schemes that decide what a model may train on for each start."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind.errors import InputError
from tradewind.inputs import Inputs
from tradewind.timeline import Months


def _in_years(inits: Months, years: int) -> list[Months]:
    block = (inits // 12 - inits[0] // 12) // years
    return np.split(inits, np.flatnonzero(np.diff(block)) + 1)


@dataclass(frozen=True)
class Causal:
    """Train on the past alone, anew each January or as seldom as the model asks."""

    name: ClassVar[str] = "causal"

    def folds(self, inits: Months, refit_every: int) -> list[Months]:
        return _in_years(inits, refit_every)

    def training(self, data: Inputs, fold: Months, horizon: int) -> Inputs:
        return data.before(fold[0])


@dataclass(frozen=True)
class Blocked:
    """Train on all but ``years`` of starts, the months they forecast, and ``gap`` months each side.

    Later years help to forecast earlier ones, so this is for records too short for `Causal`.
    """

    name: ClassVar[str] = "blocked"
    years: int = 5
    gap: int = 12

    def __post_init__(self) -> None:
        if self.years < 1 or self.gap < 0:
            raise InputError(f"{self} needs at least one year, and a gap of zero months or more.")

    def folds(self, inits: Months, refit_every: int) -> list[Months]:
        return _in_years(inits, self.years)

    def training(self, data: Inputs, fold: Months, horizon: int) -> Inputs:
        return data.without(fold[0] - self.gap, fold[-1] + horizon + self.gap)


@dataclass(frozen=True)
class LeaveOneOut:
    """`Blocked`, one year of starts at a time."""

    name: ClassVar[str] = "leave-one-out"
    gap: int = 12

    def folds(self, inits: Months, refit_every: int) -> list[Months]:
        return _in_years(inits, 1)

    def training(self, data: Inputs, fold: Months, horizon: int) -> Inputs:
        return Blocked(1, self.gap).training(data, fold, horizon)


Scheme = Causal | Blocked | LeaveOneOut
SCHEMES: dict[str, type[Scheme]] = {scheme.name: scheme for scheme in (Causal, Blocked, LeaveOneOut)}


def as_scheme(scheme: str | Scheme) -> Scheme:
    if not isinstance(scheme, str):
        return scheme
    if scheme.lower() not in SCHEMES:
        raise InputError(f"{scheme!r} is not a scheme. Choose from {', '.join(SCHEMES)}.")
    return SCHEMES[scheme.lower()]()
