"""Trains and runs one member of an ensemble of map networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import jax
import numpy as np

from tradewind.models.neural import samples, training
from tradewind.models.neural.architecture import MONTHS, Design
from tradewind.models.neural.config import TRAINING
from tradewind.models.neural.map_networks import Batch, MapNetwork, untrained
from tradewind.models.neural.samples import Samples
from tradewind.models.neural.shortcut import Shortcut
from tradewind.models.neural.training import Rows, Schedule
from tradewind.runtime.caches import keep_compiled_code
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.timeline import Floats, Months, month_in_year

MAX_ROUND = 1024  # the most rows that are drawn at a time, and trained on before each check
ROWS_AT_ONCE = 32
FEATURES_IN_CACHE = 250_000  # outputs of the first convolution, which make a megabyte
FEWEST_ROWS = 4  # with fewer, reading the weights costs more than the cache saves
FINE_TUNING = 0.3  # of the learning rate
Split = tuple[Samples, Samples]


@dataclass(frozen=True)
class Member:
    """One network to train. ``settings`` is the model, and ``weights`` weigh the loss by ``(task, lead)``.

    A ``shortcut`` stays as it is, and the network learns what it leaves unexplained in the record.
    """

    settings: Any
    design: Design
    weights: Floats
    seed: tuple[int, ...]
    shortcut: Shortcut | None = None

    def train(
        self, runs: Sequence[Split], record: Split, pretrained: Checkpoints, tuned: Checkpoints
    ) -> dict[str, Any]:
        """Pre-train on any runs, and then train on the record. Returns the weights and validation errors."""
        network = untrained(replace(self.design, has_shortcut=False), np.random.default_rng(self.seed))
        if runs:
            network = self._stage(network, runs, 1.0, pretrained)
        validation = record[1]
        if self.shortcut is not None:
            record = self.shortcut.removed_from(record[0]), self.shortcut.removed_from(validation)
        network = self._stage(network, [record], FINE_TUNING if runs else 1.0, tuned)
        network = replace(network, design=self.design, shortcut=self.shortcut)
        outputs = forecasts(network, validation.stacks(np.arange(len(validation.inits))), validation.inits)
        return {"weights": _flat(network), "inits": validation.inits, "errors": outputs - validation.outcomes}

    def _stage(
        self, network: MapNetwork, splits: Sequence[Split], rate_factor: float, checkpoints: Checkpoints
    ) -> MapNetwork:
        training_parts, validation_parts = zip(*splits, strict=True)
        settings, leads = self.settings, self.design.leads
        count = sum(len(part.inits) for part in training_parts)
        # Few sizes, so that folds and members share their compiled code.
        size = max(MAX_ROUND if count > 256 else 256 if len(leads) > 1 else 128, settings.batch)
        rounds = min(max(round(count / size), 1), 16)
        microbatch = microbatch_size(self.design, settings.batch)
        schedule = Schedule(
            rate_factor * settings.learning_rate, settings.epochs * rounds, settings.patience * rounds,
            settings.batch, settings.weight_decay, microbatch=microbatch,
        )  # fmt: skip

        def rows(parts: Sequence[Samples], count: int, *stream: int) -> Rows:
            random = np.random.default_rng([*self.seed, len(splits), *stream])
            count -= count % microbatch
            x, y, sample_weight = samples.drawn(parts, count, leads, self.weights, random)
            return Rows(Batch(*x), y, np.full(len(y), TRAINING), sample_weight)

        validation = rows(validation_parts, size if rounds > 1 else size // 2 + microbatch, 0)
        rows_of = partial(rows, training_parts, size, 1)
        key = jax.random.key(np.random.default_rng(self.seed).integers(2**31))
        return training.train_in_rounds(network, rows_of, validation, schedule, key, checkpoints, self.seed)


def microbatch_size(design: Design, batch: int) -> int:
    """The divisor of a batch that is nearest to the number of rows whose features stay in the cache."""
    features = design.filters * np.prod(design.padded) * (MONTHS if design.has_attention else 1)
    ideal = np.clip(FEATURES_IN_CACHE / features, FEWEST_ROWS, ROWS_AT_ONCE)
    divisors = [rows for rows in range(1, batch + 1) if batch % rows == 0]
    return min(divisors, key=lambda rows: abs(np.log(rows / ideal)))


def restored(design: Design, vector: Floats) -> MapNetwork:
    keep_compiled_code()
    leaves, structure = _skeleton(design)
    parts = np.split(vector, np.cumsum([leaf.size for leaf in leaves])[:-1])
    weights = [part.reshape(leaf.shape) for part, leaf in zip(parts, leaves, strict=True)]
    return jax.tree.unflatten(structure, weights)


@cache
def _skeleton(design: Design) -> tuple[list[Any], Any]:
    return jax.tree.flatten(_drawn(design, (0,)))


def first_weights(design: Design, seed: tuple[int, ...]) -> Floats:
    """The weights from which the member with that seed starts, as `restored` takes them."""
    return _flat(_drawn(design, seed))


def _drawn(design: Design, seed: tuple[int, ...]) -> MapNetwork:
    network, tasks = untrained(design, np.random.default_rng(seed)), design.tasks
    if not design.has_shortcut:
        return network
    shapes = (np.prod(design.shape), tasks), (12, MONTHS * tasks, tasks, len(design.leads))
    return replace(network, shortcut=Shortcut(*(np.zeros(shape, np.float32) for shape in shapes)))


def _flat(network: MapNetwork) -> Floats:
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(network)])


def forecasts(network: MapNetwork, maps: Floats, inits: Months) -> Floats:
    """As ``(start, task, lead)``. Each lead is read from the pass that is focused on it."""
    leads = np.array(network.design.leads)
    start, lead = np.divmod(np.arange(len(inits) * len(leads)), len(leads))
    outputs = []
    for first in range(0, len(start), ROWS_AT_ONCE):
        rows = np.minimum(np.arange(first, first + ROWS_AT_ONCE), len(start) - 1)
        starts = start[rows]
        batch = Batch(maps[starts].astype(np.float32), month_in_year(inits[starts]), leads[lead[rows]])
        outputs.append(np.asarray(training.outputs(network, batch))[np.arange(ROWS_AT_ONCE), :, lead[rows]])
    return np.concatenate(outputs)[: len(start)].reshape(len(inits), len(leads), -1).swapaxes(1, 2)
