"""Schemes that decide what a model may train on for each start."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from tradewind.errors import InputError
from tradewind.inputs import Inputs
from tradewind.timeline import Months


class Fold(NamedTuple):
    training: Inputs
    inits: Months


def _in_years(inits: Months, years: int) -> list[Months]:
    block = (inits // 12 - inits[0] // 12) // years
    return np.split(inits, np.flatnonzero(np.diff(block)) + 1)


@dataclass(frozen=True)
class Causal:
    """Train on the past alone, anew each January or as seldom as the model asks."""

    name: ClassVar[str] = "causal"

    def folds(self, data: Inputs, inits: Months, horizon: int, refit_every: int) -> Iterator[Fold]:
        for block in _in_years(inits, refit_every):
            yield Fold(data.before(block[0]), block)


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

    def folds(self, data: Inputs, inits: Months, horizon: int, refit_every: int) -> Iterator[Fold]:
        for block in _in_years(inits, self.years):
            yield Fold(data.without(block[0] - self.gap, block[-1] + horizon + self.gap), block)


@dataclass(frozen=True)
class LeaveOneOut:
    """`Blocked`, one year of starts at a time."""

    name: ClassVar[str] = "leave-one-out"
    gap: int = 12

    def folds(self, data: Inputs, inits: Months, horizon: int, refit_every: int) -> Iterator[Fold]:
        return Blocked(1, self.gap).folds(data, inits, horizon, refit_every)


Scheme = Causal | Blocked | LeaveOneOut
SCHEMES: dict[str, type[Scheme]] = {scheme.name: scheme for scheme in (Causal, Blocked, LeaveOneOut)}


def as_scheme(scheme: str | Scheme) -> Scheme:
    if not isinstance(scheme, str):
        return scheme
    if scheme.lower() not in SCHEMES:
        raise InputError(f"{scheme!r} is not a scheme. Choose from {', '.join(SCHEMES)}.")
    return SCHEMES[scheme.lower()]()
