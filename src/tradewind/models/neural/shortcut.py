"""A linear path around a map network, which carries the present state of its tasks to the first leads.

A century of observations is too little for convolutions to learn where an index is measured: they overfit
the long leads, and training stops, before they can so much as persist it. So one ridge regression reads each
task's present value from the maps, and a second forecasts the next months from those values. The network
learns what is left.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tradewind import timeline
from tradewind.inputs import Table
from tradewind.models.neural.architecture import MONTHS
from tradewind.models.neural.samples import Samples
from tradewind.timeline import Floats

PATTERN_MONTHS = 600  # the latest months, from which the patterns are learned
PATTERN_PENALTIES = (0.003, 0.3, 30.0)  # in units of one map's sum of squares
PATTERN_BLOCKS = 10
MAPS_AT_ONCE = 1200
PENALTY = 100.0
# The prior size of each coefficient: by month, oldest first; and for a task's own latest value.
MONTH_SCALES, OWN_SCALE = np.array([0.3, 0.3, 1.0]), 3.0
SEASONS = np.column_stack([np.ones(12), timeline.annual_cycle(np.arange(12), 2)]) * (1, 0.7, 0.7, 0.35, 0.35)
FADING_LEADS = (1, 6)  # between these leads the shortcut gives way to the network


class Shortcut(NamedTuple):
    """``patterns`` is ``(cell, task)``, and ``readout`` is ``(start month, month and task, task, lead)``."""

    patterns: Any
    readout: Any

    def __call__(self, maps: Any, start: Any) -> Any:
        """Forecast ``(row, task, lead)`` from maps of ``(row, month, ...)`` and their start months."""
        return self.from_present(maps.reshape(len(maps), MONTHS, -1) @ self.patterns, start)

    def from_present(self, present: Any, start: Any) -> Any:
        return (present.reshape(-1, self.readout.shape[1], 1, 1) * self.readout[start]).sum(axis=1)

    def removed_from(self, samples: Samples) -> Samples:
        """The samples, with what the shortcut leaves unexplained as their outcomes."""
        explained = self.from_present(samples.present(), timeline.month_in_year(samples.inits))
        return replace(samples, outcomes=(samples.outcomes - explained).astype(np.float32))

    def refined(self, parts: Sequence[Samples]) -> "Shortcut":
        """Learn the read-out from those samples, with the present one as the prior."""
        change = _regression([self.removed_from(part) for part in parts]) if parts else 0
        return Shortcut(self.patterns, self.readout + change)

    def faded(self, leads: Sequence[int]) -> "Shortcut":
        shares = np.interp(leads, FADING_LEADS, (1, 0))
        return Shortcut(self.patterns, (shares * self.readout).astype(np.float32))


def learn_shortcut(
    record: Samples, runs: Sequence[Samples], leads: Sequence[int]
) -> tuple[Shortcut, Samples, list[Samples]]:
    """The record's patterns with the runs' read-out, the record with its readings, and what is left of runs.

    Each run is read with patterns of its own, so that pre-training does not depend on the record.
    """
    patterns, record = _with_readings(record)
    runs, tasks = [_with_readings(run)[1] for run in runs], patterns.shape[1]
    prior = Shortcut(patterns, np.zeros((12, MONTHS * tasks, tasks, len(leads)))).refined(runs)
    return prior, record, [prior.faded(leads).removed_from(run) for run in runs]


def _with_readings(record: Samples) -> tuple[Floats, Samples]:
    """Learn the patterns that give the tasks' series from a map, and read the record with them.

    A month that the patterns were learned from is read as if its block of years had been left out, so that
    the second regression trusts them no more than they deserve.
    """
    values, months, series = record.maps.values, record.maps.months, record.series
    is_known = np.isfinite(values[:, 0, 0, 0]) & np.isfinite(series.at(months)[:, 0])
    rows = np.flatnonzero(is_known)[-PATTERN_MONTHS:]
    x = values[rows].reshape(len(rows), values[0].size).astype(float)
    y = np.nan_to_num(series.at(months[rows]))
    gram, blocks = x @ x.T, np.array_split(np.arange(len(rows)), PATTERN_BLOCKS)
    duals, errors = np.zeros((2, len(PATTERN_PENALTIES), *y.shape))
    for k, penalty in enumerate(PATTERN_PENALTIES):
        inverse = np.linalg.inv(gram + np.diag(np.full(len(rows), penalty * np.trace(gram)) / len(rows)))
        duals[k] = inverse @ y
        for block in blocks:
            errors[k, block] = np.linalg.solve(inverse[np.ix_(block, block)], duals[k, block])
    best, tasks = (errors**2).sum(axis=1).argmin(axis=0), np.arange(y.shape[1])
    patterns = (duals[best, :, tasks] @ x).T.astype(np.float32)
    readings = _readings(record.maps, patterns)
    readings.values[rows] = y - errors[best, :, tasks].T
    return patterns, replace(record, readings=readings)


def _readings(maps: Table, patterns: Floats) -> Table:
    parts = (maps.values[k : k + MAPS_AT_ONCE] for k in range(0, len(maps.values), MAPS_AT_ONCE))
    values = [np.nan_to_num(part.reshape(len(part), -1)) @ patterns for part in parts]
    return Table(maps.first, np.concatenate(values))


def _regression(parts: Sequence[Samples]) -> Floats:
    """A read-out whose coefficients vary smoothly with the start month."""
    present = np.concatenate([part.present() for part in parts])
    outcomes = np.concatenate([part.outcomes for part in parts])
    seasons = SEASONS[timeline.month_in_year(np.concatenate([part.inits for part in parts]))]
    tasks, leads = outcomes.shape[1:]
    shape = (MONTHS * tasks, SEASONS.shape[1])
    x = (present.reshape(-1, shape[0], 1) * seasons[:, None]).reshape(-1, shape[0] * shape[1])
    readout = np.zeros((12, shape[0], tasks, leads))
    for task in range(tasks):
        scales = np.tile(MONTH_SCALES[:, None, None], (1, tasks, shape[1]))
        scales[-1, task, 0] = OWN_SCALE
        for lead in range(leads):
            is_known = np.isfinite(outcomes[:, task, lead])
            known = x[is_known]
            gram = known.T @ known + np.diag(PENALTY / scales.ravel() ** 2)
            weights = np.linalg.solve(gram, known.T @ outcomes[is_known, task, lead])
            readout[:, :, task, lead] = SEASONS @ weights.reshape(shape).T
    return readout
