"""Which years train and which test, and the anomalies that training years alone define."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tradewind.errors import InputError
from tradewind.runtime.archive import saveable
from tradewind.teleconnections.settings import Scheme, Seasonal
from tradewind.timeline import Floats

MIN_YEARS = 15
MIN_TESTED = 5


class Fold(NamedTuple):
    """Masks over the years. ``stopping`` is the part of ``train`` that is set aside to stop a network."""

    train: np.ndarray
    test: np.ndarray
    stopping: np.ndarray


def folds_of(years: np.ndarray, scheme: Scheme) -> list[Fold]:
    def among(period: tuple[int, int] | None, default: bool) -> np.ndarray:
        return (years >= period[0]) & (years <= period[1]) if period else np.full(len(years), default)

    stopping = among(scheme.validation, False)
    allowed, tested = among(scheme.train, True) | stopping, np.flatnonzero(among(scheme.test, True))
    if scheme.name == "causal" and not scheme.test:
        tested = tested[max(MIN_YEARS + scheme.gap, len(years) // 3) :]
    if len(tested) < MIN_TESTED:
        raise InputError(
            f"The data run from {years[0]} to {years[-1]}, which leaves {len(tested)} years to test. "
            f"{MIN_TESTED} are needed."
        )
    count = {"hold-out": 1, "blocked": min(scheme.blocks, len(tested))}.get(scheme.name, len(tested))
    folds = []
    for rows in np.array_split(tested, count):
        before, after = years < years[rows[0]] - scheme.gap, years > years[rows[-1]] + scheme.gap
        # A hold-out is a forecast too, unless later years are asked for.
        looks_ahead = scheme.name == "causal" or (
            scheme.name == "hold-out" and not scheme.train and before.sum() >= MIN_YEARS
        )
        train = allowed & (before if looks_ahead else before | after)
        if (train & ~stopping).sum() < MIN_YEARS:
            raise InputError(
                f"Only {(train & ~stopping).sum()} years are left to train for {years[rows[0]]}, "
                f"and {MIN_YEARS} are needed. Give a longer record, or test fewer years at once."
            )
        folds.append(Fold(train, np.isin(np.arange(len(years)), rows), stopping & train))
    return folds


def is_forward(splits: list[Fold]) -> bool:
    """Whether every fold trains on earlier years alone."""
    return all(np.flatnonzero(fold.train)[-1] < np.flatnonzero(fold.test)[0] for fold in splits)


@saveable("climate")
@dataclass(frozen=True)
class Climate:
    """Each cell's slow change and scale. ``level`` and ``slope`` carry it past the last training year."""

    level: Floats
    slope: Floats
    scale: Floats

    def at(self, years: np.ndarray) -> Floats:
        return self.level + years[:, None] * self.slope


def anomalies(values: Floats, years: np.ndarray, train: np.ndarray, spec: Seasonal) -> tuple[Floats, Climate]:
    """Of every year, against `trend`."""
    slow, climate = trend(values, years, train, spec)
    return values - slow, climate


def trend(values: Floats, years: np.ndarray, train: np.ndarray, spec: Seasonal) -> tuple[Floats, Climate]:
    """What the training years alone lead one to expect in every year."""
    known, seen = values[train], years[train]
    present = np.isfinite(known)
    mean = np.nansum(known, axis=0) / np.maximum(present.sum(axis=0), 1)
    known, slope = np.where(present, known, mean), np.zeros_like(mean)
    if spec.detrend == "moving":
        # The mean of the training years just before; the earliest years share the first full window.
        window = min(spec.window, len(seen))
        sums = np.cumsum(np.vstack([0 * mean, known]), axis=0)
        means = (sums[window:] - sums[:-window]) / window
        slow = means[np.maximum(seen.searchsorted(years) - window, 0)]
        offset = (known - slow[train]).mean(axis=0)
        slow, level = slow + offset, means[-1] + offset
    else:
        if spec.detrend == "linear":
            slope = (seen - seen.mean()) @ known / (len(seen) * seen.var())
        level = mean - seen.mean() * slope
        slow = level + years[:, None] * slope
    scale = (known - slow[train]).std(axis=0)
    # A cell that hardly varies, as under sea ice, would otherwise turn one odd year into a huge input.
    varies = scale > 1e-9 * np.abs(known).max()
    floor = 0.1 * np.median(scale[varies]) if varies.any() else 1
    return slow, Climate(level, slope, np.maximum(scale, floor))
