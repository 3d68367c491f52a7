"""An El Niño's onset and magnitude from the entropy of the year before it."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.evaluate.scores import correlation
from tradewind.precursors.forecast.issues import Issues
from tradewind.prepare.climatology import Trend
from tradewind.prepare.episodes import WARM
from tradewind.timeline import Floats

MIN_EVENTS = 3
MIN_EVENTS_TO_CHOOSE = 6  # with fewer, some setting always fits well by chance


class MagnitudeForecast(NamedTuple):
    """One issue's forecast of the peak in K, by a line fitted to the El Niños after the years ``events``."""

    magnitude: float
    line: Trend
    events: np.ndarray
    setting: int


@dataclass(frozen=True)
class EntropyAlarm:
    """Raises an alarm when a regression on the entropy gives a peak above 0.5 K, in a quiet year.

    As in the paper, an event that the method missed is left out of later regressions. The methods take the
    entropy as ``(year, setting)``.
    """

    issues: Issues

    def values_of(self, series: xr.DataArray) -> Floats:
        """Return the entropy in the last month that each issue watches, as ``(year, setting)``."""
        months, wanted = timeline.months_of(series["time"].values), self.issues.watched_until - 1
        rows = months.searchsorted(wanted, side="right") - 1
        entropy = series.values.reshape(len(months), -1)[rows]
        return np.where((months[rows] == wanted)[:, None], entropy, np.nan)

    def signals(self, entropy: Floats) -> Floats:
        """Return 1 for each year with an alarm, 0 for one without, and NaN for one with no forecast."""
        magnitudes = np.array([each.magnitude if each else np.nan for each in self.forecasts(entropy)])
        has_alarm = (magnitudes > WARM) & self.issues.is_quiet
        return np.where(np.isfinite(magnitudes + self.issues.newest), has_alarm, np.nan)

    def forecasts(self, entropy: Floats) -> list[MagnitudeForecast | None]:
        """Return each issue's forecast, or None if it lacks an entropy, enough events or a rising line."""
        is_event = np.isfinite(self.issues.known_peaks + entropy[:, 0])

        @cache  # the events change only every few years
        def fit(setting: int, *events: int) -> Trend:
            return Trend.fit(self.issues.known_peaks[-1, events], entropy[events, setting])

        forecasts: list[MagnitudeForecast | None] = [None] * len(entropy)
        was_missed = np.zeros(len(entropy), bool)
        for issue, setting in enumerate(self._settings(entropy, is_event).tolist()):
            events = np.flatnonzero(is_event[issue] & ~was_missed)
            if len(events) < MIN_EVENTS or np.isnan(entropy[issue, setting]):
                continue
            if (line := fit(setting, *events.tolist())).slope > 0:
                magnitude = float(line.at(entropy[issue, setting]))
                forecasts[issue] = MagnitudeForecast(magnitude, line, events, setting)
                was_missed[issue] = not (magnitude > WARM and self.issues.is_quiet[issue])
        return forecasts

    def standard_error(self, entropy: Floats, forecast: MagnitudeForecast) -> float:
        """Return the standard error of prediction of the last issue's forecast, in K."""
        x, peaks = entropy[forecast.events, forecast.setting], self.issues.known_peaks[-1, forecast.events]
        variance = ((peaks - forecast.line.at(x)) ** 2).sum() / (len(x) - 2)
        leverage = (1 + (entropy[-1, forecast.setting] - x.mean()) ** 2 / x.var()) / len(x)
        return float(np.sqrt(variance * (1 + leverage)))

    def _settings(self, entropy: Floats, is_event: np.ndarray) -> np.ndarray:
        """Choose for each issue the setting that correlates best with the peaks that it knows."""
        skill = correlation(entropy, self.issues.known_peaks[-1, :, None], 1.0 * is_event, if_constant=0)
        has_gap = np.isnan(entropy) | (is_event @ np.isnan(entropy))
        best = np.where(has_gap, -np.inf, skill).argmax(axis=1)
        return np.where(is_event.sum(axis=1) >= MIN_EVENTS_TO_CHOOSE, best, 0)
