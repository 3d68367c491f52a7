"""An El Niño's onset and magnitude from the entropy of the year before it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tradewind.precursors.forecast.hindcast import AnnualHindcast
from tradewind.prepare.episodes import WARM
from tradewind.timeline import Floats

MIN_EVENTS = 3
EVENTS_TO_CHOOSE = 6  # with fewer, some setting always fits well by chance


class Line(NamedTuple):
    """One issue's regression of peak on entropy, and its forecast. ``error`` is one standard deviation."""

    setting: int
    events: np.ndarray
    slope: float
    intercept: float
    magnitude: float
    error: float

    @property
    def threshold(self) -> float:
        return (WARM - self.intercept) / self.slope


@dataclass(frozen=True)
class Regression:
    """Forecasts an onset where the line gives more than 0.5 K and no El Niño is under way.

    As in the paper, an event that the method missed is left out of later lines. Of several settings, each
    issue takes the one that correlates best with the events before it.
    """

    replay: AnnualHindcast

    def lines(self, entropy: Floats) -> list[Line | None]:
        """``entropy`` is ``(year, setting)``. An issue has no line without enough events, or a rising one."""
        lines: list[Line | None] = []
        was_missed = np.zeros(len(entropy), bool)
        for issue, peaks in enumerate(self.replay.known_peaks):
            events = np.flatnonzero(np.isfinite(peaks + entropy[:, 0]))
            line = _line(entropy, peaks, events, events[~was_missed[events]], issue)
            if line is not None:
                was_missed[issue] = not (line.magnitude > WARM and self.replay.is_quiet[issue])
            lines.append(line)
        return lines

    def signals(self, entropy: Floats) -> Floats:
        magnitudes = np.array([line.magnitude if line else np.nan for line in self.lines(entropy)])
        return np.where(
            np.isfinite(magnitudes + self.replay.newest), (magnitudes > WARM) & self.replay.is_quiet, np.nan
        )


def _line(entropy: Floats, peaks: Floats, events: np.ndarray, kept: np.ndarray, issue: int) -> Line | None:
    if len(kept) < MIN_EVENTS:
        return None
    setting = 0
    if len(events) >= EVENTS_TO_CHOOSE and entropy.shape[1] > 1:
        centred = entropy[events] - entropy[events].mean(axis=0)
        match = (peaks[events] @ centred) / np.sqrt((centred**2).sum(axis=0) + 1e-300)
        setting = int(np.argmax(np.where(np.isfinite(match + entropy[issue]), match, -np.inf)))
    x, y, now = entropy[kept, setting], peaks[kept], entropy[issue, setting]
    spread = ((x - x.mean()) ** 2).sum()
    if not (spread > 0 and (slope := (x - x.mean()) @ y / spread) > 0 and np.isfinite(now)):
        return None
    intercept = y.mean() - slope * x.mean()
    variance = ((y - intercept - slope * x) ** 2).sum() / (len(x) - 2)
    error = np.sqrt(variance * (1 + 1 / len(x) + (now - x.mean()) ** 2 / spread))
    return Line(setting, kept, slope, intercept, intercept + slope * now, error)
