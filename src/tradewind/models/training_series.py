"""What a trained model remembers of each input, so that it can refuse data that it would misread."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tradewind import timeline, units
from tradewind.errors import InputError
from tradewind.inputs import Inputs, Table
from tradewind.models.preprocessing.indices import IndexPreprocessor
from tradewind.prepare.selection import STALE_AFTER
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats

KEPT_MONTHS, MANY_MONTHS, FEW_MONTHS = 240, 24, 6
# Over the same months, a revision stays inside these limits, and another unit, base or sign does not.
MAX_RATIO, MAX_SHIFT, MIN_CORRELATION = 1.5, 1.0, 0.5
# In other years, in standard deviations: the typical departure, and the least and most variation.
MAX_DEPARTURE, MIN_VARIATION, MAX_VARIATION = 5.0, 0.2, 2.5


@saveable("training-series")
@dataclass(frozen=True)
class TrainingSeries:
    """One input as it was in training. ``values`` are its latest, from the month ``first``, if known."""

    name: str
    units: str
    window: int
    mean: float
    deviation: float
    first: int
    values: Floats

    @classmethod
    def of(cls, history: Inputs, name: str) -> Self:
        first = int(history.months_known(name)[-KEPT_MONTHS:][0])
        values, unit = history.table([name], first).values[:, 0], str(history.attrs(name).get("units", ""))
        mean, deviation = float(np.nanmean(values)), float(np.nanstd(values))
        return cls(name, unit, history.window(name), mean, deviation, first, values)

    @classmethod
    def of_preprocessor(cls, preprocessor: IndexPreprocessor, column: int) -> Self:
        """Describe a series from a model's climatology, when its training data are not at hand."""
        cycle, scale = preprocessor.baseline.cycle[:, column], preprocessor.baseline.scale[column]
        name, window = preprocessor.names[column], preprocessor.windows[column]
        mean, deviation = float(cycle.mean()), float(np.hypot(cycle.std(), scale))
        return cls(name, "", window, mean, deviation, first=0, values=np.empty(0))

    def check(self, history: Inputs) -> None:
        """Raise `InputError` unless the history holds this series, up to date and as it was in training."""
        name = self.name
        if name not in history.indices or not len(known := history.months_known(name)):
            raise InputError(f"The model was trained with {name}, which these data lack. Add it with --data.")
        if known[-1] < history.end - 1 - STALE_AFTER:
            raise InputError(
                f"{name} stops in {timeline.in_words(known[-1])}, more than {STALE_AFTER} months before the "
                f"start, {timeline.iso(history.end)}. Give newer data, or train the model without it."
            )
        if units.differ(given := history.attrs(name).get("units", ""), self.units):
            raise InputError(f"{name} is in {given}, but the model learned it in {self.units}. Convert it.")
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
        shift = (new.mean() - old.mean()) / self.deviation if len(new) >= MANY_MONTHS else 0
        if len(new) >= FEW_MONTHS:
            # A few months vary little about their own mean, so they are compared about the long-term one.
            centres = (new.mean(), old.mean()) if len(new) >= MANY_MONTHS else (self.mean, self.mean)
            new, old = new - centres[0], old - centres[1]
            size, old_size = np.sqrt(np.mean(new**2)), np.sqrt(np.mean(old**2))
            if old_size > self.deviation / 2:
                if not 1 / MAX_RATIO < size / old_size < MAX_RATIO:
                    return f"over the same months, it varies {size / old_size:.2g} times as much"
                if (correlation := np.mean(new * old) / size / old_size) < MIN_CORRELATION:
                    return f"over the same months, the two correlate at {correlation:.2f}"
        if abs(shift) > MAX_SHIFT:
            return f"over the same months, its mean is {shift:+.2g} standard deviations away"
        recent = table.values[np.isfinite(table.values)][-KEPT_MONTHS:]
        departures, variation = np.abs(recent - self.mean) / self.deviation, recent.std() / self.deviation
        is_far = max(np.median(departures), departures[-1] / 2) > MAX_DEPARTURE or variation > MAX_VARIATION
        least_variation = MIN_VARIATION * min(len(recent) / MANY_MONTHS, 1) ** 2
        is_flat = len(recent) >= FEW_MONTHS and variation < least_variation
        if is_far or is_flat:
            return (
                f"its values run from {recent.min():.3g} to {recent.max():.3g}, where those had a mean of "
                f"{self.mean:.3g} and a standard deviation of {self.deviation:.3g}"
            )
        return ""
