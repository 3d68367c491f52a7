"""What a trained model remembers of each input, so that it can refuse data that it would misread."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.inputs import Inputs, Table
from tradewind.models.frame import Frame
from tradewind.prepare.selection import STALE_AFTER
from tradewind.timeline import Floats
from tradewind.units import temperature_scale

KEPT_MONTHS, MIN_COMPARED_MONTHS = 240, 24
# Over the same months, a revision stays inside these limits, and another unit, base or sign does not.
MAX_RATIO, MAX_SHIFT, MIN_CORRELATION = 1.5, 1.0, 0.5
MAX_RATIO_IN_OTHER_YEARS = 5.0


@dataclass(frozen=True)
class TrainingSeries:
    """One input in training. ``values`` are its latest, from the month ``first``; they may be none."""

    name: str
    units: str
    window: int
    mean: float
    deviation: float
    first: int
    values: Floats

    @classmethod
    def of(cls, history: Inputs, name: str) -> TrainingSeries:
        first = int(history.months_known(name)[-KEPT_MONTHS:][0])
        values, units = history.table([name], first).values[:, 0], str(history.attrs(name).get("units", ""))
        mean, deviation = float(np.nanmean(values)), float(np.nanstd(values))
        return cls(name, units, history.window(name), mean, deviation, first, values)

    @classmethod
    def of_frame(cls, frame: Frame, column: int) -> TrainingSeries:
        """All that a model's baseline tells, for one whose training data are not at hand."""
        cycle, scale = frame.baseline.cycle[:, column], frame.baseline.scale[column]
        deviation = float(np.hypot(cycle.std(), scale))
        return cls(
            frame.names[column], "", frame.windows[column], float(cycle.mean()), deviation, 0, np.empty(0)
        )

    def check(self, history: Inputs) -> None:
        """Raise `InputError` unless the history holds this series, up to date and as it was in training."""
        name = self.name
        if name not in history.indices or not len(known := history.months_known(name)):
            raise InputError(
                f"The model was trained with {name}, which these data lack. Give it with --data."
            )
        if known[-1] < history.end - 1 - STALE_AFTER:
            raise InputError(
                f"{name} stops in {timeline.in_words(known[-1])}, more than {STALE_AFTER} months before the "
                f"start, {timeline.iso(history.end)}. Give newer data, or train the model without it."
            )
        units = str(history.attrs(name).get("units", ""))
        if units and self.units and _spelling(units) != _spelling(self.units):
            raise InputError(f"{name} is in {units}, but the model learned it in {self.units}. Convert it.")
        if history.window(name) != self.window:
            raise InputError(
                f"{name} holds {history.window(name)}-month means, but the model learned {self.window}-month "
                "ones. Give those, or train the model again."
            )
        if difference := self._difference(history.table([name])):
            raise InputError(
                f"{name} is not what the model was trained on: {difference}. Check its units, its sign and "
                "whether it holds totals or anomalies; or train the model again on these data."
            )

    def _difference(self, table: Table) -> str:
        if not self.deviation:  # a constant has no scale
            return ""
        new = table.at(self.first + np.arange(len(self.values)))[:, 0]
        is_shared = np.isfinite(new + self.values)
        new, old = new[is_shared], self.values[is_shared]
        if len(new) >= MIN_COMPARED_MONTHS and old.std():
            if not 1 / MAX_RATIO < (ratio := new.std() / old.std()) < MAX_RATIO:
                return f"over the same months, it varies {ratio:.2g} times as much"
            if abs(new.mean() - old.mean()) > MAX_SHIFT * self.deviation:
                return f"over the same months, its mean is {new.mean():.3g} and not {old.mean():.3g}"
            if (correlation := np.corrcoef(new, old)[0, 1]) < MIN_CORRELATION:
                return f"over the same months, the two correlate at {correlation:.2f}"
        recent = table.values[np.isfinite(table.values)][-KEPT_MONTHS:]
        departures = np.abs(recent - self.mean) / self.deviation
        is_far = max(np.median(departures), departures[-1] / 2) > MAX_RATIO_IN_OTHER_YEARS
        is_flat = (
            len(recent) >= MIN_COMPARED_MONTHS and recent.std() < self.deviation / MAX_RATIO_IN_OTHER_YEARS
        )
        if is_far or is_flat:
            return (
                f"its values run from {recent.min():.3g} to {recent.max():.3g}, where those had a mean of "
                f"{self.mean:.3g} and a standard deviation of {self.deviation:.3g}"
            )
        return ""


def _spelling(units: str) -> str:
    """The same for ``m/s`` and ``m s-1``, and for anomalies in K and in °C."""
    if temperature_scale(units) in ("K", "degC"):
        return "K"
    return re.sub(r"(?<=[a-z])\W*-1\b|[\W_]", "", units.lower())
