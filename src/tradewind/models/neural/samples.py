"""Training samples of map networks, drawn from a record in memory or from any number of runs on disk."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tradewind import timeline
from tradewind.data.history import as_inputs
from tradewind.errors import InputError
from tradewind.evaluate import scores
from tradewind.inputs import Inputs, Table
from tradewind.models.neural.architecture import MONTHS
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.prepare.selection import SHORTEST_RECORD
from tradewind.timeline import Floats, Months

FOCUS_WIDTH = 2.5  # months: a row also teaches the leads near the one that it is for
FREE_RUNNING = 0.5  # a run whose El Niños correlate with the real ones by more is a reconstruction


@dataclass(frozen=True)
class Samples:
    """One record's starts. ``maps`` may be mapped from disk; ``outcomes`` is ``(start, task, lead)``.

    ``series`` has each task's monthly value, and ``readings`` the same as a shortcut reads it from the maps.
    """

    maps: Table
    inits: Months
    outcomes: Floats
    series: Table
    readings: Table | None = None

    @classmethod
    def of(cls, preprocessor: FieldPreprocessor, record: Inputs, maps: Table) -> Self:
        inits = preprocessor.starts(record, maps, MONTHS)
        outcomes = preprocessor.outcomes(record, inits).astype(np.float32)
        return cls(maps, inits, outcomes, preprocessor.anomalies(record))

    def where(self, rows: np.ndarray, leads: Any = slice(None)) -> Self:
        return replace(self, inits=self.inits[rows], outcomes=self.outcomes[rows][..., leads])

    def split(self, block: int, blocks: int, gap: int) -> tuple[Self, Self]:
        """Split off one block of starts for validation, with ``gap`` months on each side."""
        validation = np.array_split(self.inits, blocks)[block]
        if not len(validation):
            return self, self.where(np.arange(0))
        is_training = (self.inits < validation[0] - gap) | (self.inits > validation[-1] + gap)
        return self.where(is_training), self.where(np.isin(self.inits, validation))

    def stacks(self, rows: np.ndarray) -> Floats:
        return self.maps.values[self.inits[rows, None] - self.maps.first + np.arange(-MONTHS, 0)]

    def present(self) -> Floats:
        """The readings before each start, as ``(start, month, task)``."""
        assert self.readings is not None
        return self.readings.at(self.inits[:, None] + np.arange(-MONTHS, 0))

    def checksum(self) -> str:
        known = self.inits.tobytes() + self.outcomes.tobytes()
        return hashlib.sha256(known + np.ascontiguousarray(self.maps.values).data).hexdigest()


def drawn(
    records: Sequence[Samples], count: int, leads: Sequence[int], weights: Floats, random: np.random.Generator
) -> tuple[tuple[Floats, Months, Months], Floats, Floats]:
    """Draw ``count`` rows of inputs, outcomes and sample weights. ``weights`` is ``(task, lead)``."""
    edges = np.cumsum([0, *(len(record.inits) for record in records)])
    chosen = np.sort(np.resize(random.permutation(edges[-1]), count))
    by_record = np.split(chosen, chosen.searchsorted(edges[1:-1]))
    parts = [(record, by_record[k] - edges[k]) for k, record in enumerate(records)]
    maps = np.concatenate([record.stacks(rows) for record, rows in parts], dtype=np.float32)
    starts = timeline.month_in_year(np.concatenate([record.inits[rows] for record, rows in parts]))
    outcomes = np.concatenate([record.outcomes[rows] for record, rows in parts])
    focus = np.asarray(leads)[random.permutation(count) % len(leads)]
    nearness = np.exp(-0.5 * ((focus[:, None] - np.asarray(leads)) / FOCUS_WIDTH) ** 2)
    nearness /= nearness.mean(axis=1, keepdims=True)
    sample_weight = np.isfinite(outcomes) * weights * nearness[:, None] / weights.mean()
    return (maps, starts, focus), np.nan_to_num(outcomes), sample_weight.astype(np.float32)


def on_disk(source: Any, preprocessor: FieldPreprocessor, history: Inputs, path: Path) -> Samples:
    """A run to pre-train on, with its maps moved to ``path``, so that only one run is ever in memory."""
    run = as_inputs(source, with_maps=True)[0]
    label = source if isinstance(source, str | Path) else "A run to pre-train on"
    if not (targets := [name for name in preprocessor.task.targets if name in run.indices]):
        raise InputError(f"{label} gives no {' or '.join(preprocessor.task.targets)}. Give its SST as well.")
    run = _without_the_future(run, history, targets[0])
    rescaled, maps = preprocessor.for_run(run)
    samples = Samples.of(rescaled, run, maps)
    if len(samples.inits) < SHORTEST_RECORD // 2:
        raise InputError(
            f"{label} has under {SHORTEST_RECORD // 24} years to learn from before "
            f"{timeline.iso(history.end)}, with maps of {' or '.join(preprocessor.channels)}. "
            "Give a longer run, or leave it out."
        )
    np.save(path, maps.values.astype(np.float16))
    return replace(samples, maps=Table(maps.first, np.load(path, mmap_mode="r")))


def _without_the_future(run: Inputs, history: Inputs, target: str) -> Inputs:
    """Cut from a run the years that the model may not see.

    A reconstruction knows the years being forecast, so only a run that is shown to be free-running keeps
    them.
    """
    name = "nino34" if "nino34" in run.indices and "nino34" in history.indices else target
    months = np.intersect1d(run.months_known(name), history.months_known(name))
    pair = np.array([each.table([name]).at(months)[:, 0] for each in (run, history)])
    yearly_changes = pair[:, 12:] - pair[:, :-12]
    is_free = len(months) >= SHORTEST_RECORD // 2 and scores.correlation(*yearly_changes) < FREE_RUNNING
    if is_free or run.months_known(name)[0] > timeline.this_month():
        return run
    known = history.months_known(target)
    for at in np.flatnonzero(np.diff(known) > 12):  # a held-out block
        run = run.without(known[at] + 1, known[at + 1])
    return run.before(min(known[-1] + 1, run.end))
