"""Schemes of validation, which divide the starts into folds and say what each fold may train on.

Time is counted in the month numbers of `timeline`, whether there is a start every month or one a year.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.inputs import Inputs
from tradewind.timeline import Months


@dataclass(frozen=True)
class Fold:
    """The starts that share one fit, and the months that are withheld from that fit.

    Attributes
    ----------
    inits
        The starts to forecast from, in order.
    withheld_from
        The first month that may not train.
    withheld_until
        The first later month that may train again, or None if only the past trains.
    """

    inits: Months
    withheld_from: int
    withheld_until: int | None = None

    @property
    def is_up_to_date(self) -> bool:
        """Whether it trains on all the months before its first start, and on no others."""
        return self.withheld_until is None and self.withheld_from == self.inits[0]

    def may_train_on(self, months: Months) -> np.ndarray:
        """Return a mask of the months that are not withheld."""
        if self.withheld_until is None:
            return months < self.withheld_from
        return (months < self.withheld_from) | (months >= self.withheld_until)

    def training(self, data: Inputs) -> Inputs:
        """Return the data without the withheld months, which are NaN where later months follow."""
        if self.withheld_until is None:
            return data.before(self.withheld_from)
        return data.without(self.withheld_from, self.withheld_until)


class _WithGap:
    gap: int

    def __post_init__(self) -> None:
        if self.gap < 0:
            raise InputError(f"{self} needs a gap of zero months or more.")


@dataclass(frozen=True)
class Causal(_WithGap):
    """Train on the past alone, as a real forecaster must. This is the default for indices.

    The model is fitted again each January, or as seldom as its ``refit_every`` asks.

    Parameters
    ----------
    gap
        Months just before each fold's first start that do not train either.

    Examples
    --------
    >>> import tradewind as tw
    >>> tw.hindcast("persistence", "sample", start="2022-01", scheme=tw.Causal()).attrs["scheme"]
    'causal'
    """

    name: ClassVar[str] = "causal"
    gap: int = 0

    def folds(self, inits: Months, horizon: int = 1, refit_every: int = 1) -> list[Fold]:
        """Divide the starts into folds.

        Parameters
        ----------
        inits
            The starts, as month numbers in order.
        horizon
            The number of months that a forecast covers, counted from its start.
        refit_every
            The years between fits that the model asks for. Only this scheme heeds it.

        Returns
        -------
        list of Fold
            In the order of the starts, each of which is in one fold.
        """
        return [Fold(starts, starts[0] - self.gap) for starts in _in_years(inits, refit_every)]


@dataclass(frozen=True)
class Blocked(_WithGap):
    """Cross-validate in blocks of years.

    Each fold trains on everything but its starts, the months that they forecast, and a gap on each side.
    Later years then help to forecast earlier ones, so use this only for a record too short for `Causal`.

    Parameters
    ----------
    years
        Calendar years of starts in each block.
    gap
        Months on each side of a block that do not train.
    blocks
        A number of blocks of nearly equal size, in place of ``years``.
    """

    name: ClassVar[str] = "blocked"
    years: int = 5
    gap: int = 12
    blocks: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.years < 1 or (self.blocks is not None and self.blocks < 1):
            raise InputError(f"{self} needs at least one block, of at least one year.")

    def folds(self, inits: Months, horizon: int = 1, refit_every: int = 1) -> list[Fold]:
        """Divide the starts into folds. The parameters are those of `Causal.folds`."""
        if self.blocks is None:
            blocks = _in_years(inits, self.years)
        else:
            blocks = np.array_split(inits, min(self.blocks, len(inits)))
        return [Fold(starts, starts[0] - self.gap, starts[-1] + horizon + self.gap) for starts in blocks]


@dataclass(frozen=True)
class LeaveOneOut(_WithGap):
    """Cross-validate one calendar year of starts at a time. This is `Blocked` with blocks of a year.

    Parameters
    ----------
    gap
        Months that do not train, before the year's starts and after the months that they forecast.
    """

    name: ClassVar[str] = "leave-one-out"
    gap: int = 12

    def folds(self, inits: Months, horizon: int = 1, refit_every: int = 1) -> list[Fold]:
        """Divide the starts into folds. The parameters are those of `Causal.folds`."""
        return Blocked(1, self.gap).folds(inits, horizon)


@dataclass(frozen=True)
class HoldOut(_WithGap):
    """Train once, on the record before the first start, and forecast every start with that one fit.

    Parameters
    ----------
    gap
        Months beside the held-out period that do not train.
    use_later_years
        Whether the record after the held-out period trains too.
    """

    name: ClassVar[str] = "hold-out"
    gap: int = 0
    use_later_years: bool = False

    def folds(self, inits: Months, horizon: int = 1, refit_every: int = 1) -> list[Fold]:
        """Put all the starts in one fold. The parameters are those of `Causal.folds`."""
        if self.use_later_years:
            return Blocked(gap=self.gap, blocks=1).folds(inits, horizon)
        return [Fold(inits, inits[0] - self.gap)]


Scheme = Causal | Blocked | LeaveOneOut | HoldOut
SCHEMES: dict[str, type[Scheme]] = {scheme.name: scheme for scheme in (Causal, Blocked, LeaveOneOut, HoldOut)}


def as_scheme(scheme: str | Scheme) -> Scheme:
    """Return a scheme as it is, or the one of that name with its default settings."""
    if not isinstance(scheme, str):
        return scheme
    if scheme.lower() not in SCHEMES:
        raise InputError(f"{scheme!r} is not a scheme. Choose from {', '.join(SCHEMES)}.")
    return SCHEMES[scheme.lower()]()


def _in_years(inits: Months, years: int) -> list[Months]:
    """Split the starts into runs of that many calendar years."""
    block = (timeline.year_of(inits) - timeline.year_of(inits[0])) // years
    return np.split(inits, np.flatnonzero(np.diff(block)) + 1)
