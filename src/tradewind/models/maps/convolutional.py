"""Convolutional forecasters: MTL-NET of Ling et al. (2022), and the network of Ham et al. (2019)."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tradewind import indices
from tradewind.errors import InputError, ShortRecordError
from tradewind.evaluate.calibration import seasonal_spread
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.neural.architecture import MONTHS, Design
from tradewind.models.neural.samples import Samples, on_disk
from tradewind.models.neural.shortcut import Shortcut, learn_shortcut
from tradewind.models.preprocessing.fields import DIPOLE_TASKS, FieldPreprocessor
from tradewind.models.preprocessing.indices import Batched
from tradewind.prepare.series import season_months
from tradewind.runtime.archive import saveable
from tradewind.runtime.checkpoints import Checkpoints
from tradewind.runtime.checks import check_choice, check_ranges
from tradewind.runtime.executor import in_threads, parallel_map
from tradewind.runtime.progress import reported
from tradewind.timeline import Floats, Months, month_in_year

BLOCKS = 5  # of the training years; each member stops early on one
PAPER_BOX, PAPER_SEASON = (-55, 60, 0, 360), "SON"  # of Ling et al.


@dataclass(frozen=True)
class Cnn:
    """The convolutional network of Ham et al., which forecasts one index from the last three months of maps.

    It has three convolutions and one hidden layer. Each member stops early on one fifth of the training
    years, and the spread comes from its errors there.

    Parameters
    ----------
    members
        The number of networks that are averaged.
    season
        None trains one network for every lead and start month. With a season such as ``"SON"``, each lead of
        that season has its own network, as in the papers, and other seasons are forecast as climatology.
    channels
        The fields that it sees, such as ``("sst", "heat")``. None means all that the data hold.
    box
        The region, as south, north, west and east in degrees. None means the whole map.
    pretrain
        Runs of climate models, or reconstructions, to learn from first. Each is a source or a list of
        sources.
    refit_every
        The years between trainings in a causal hindcast.
    kernels
        The size of each convolution, in cells of latitude and longitude.
    filters
        The number of filters in each convolution.
    width
        The number of hidden units.
    dropout
        The share of features that is dropped at each step of training.
    learning_rate, weight_decay
        The settings of the AdamW optimiser.
    batch
        The number of samples in each step.
    epochs, patience
        The most epochs, and the number without gain after which training stops.
    keep_trained
        Whether trained members stay in the cache, for a later job with the same data and settings to reuse.

    References
    ----------
    Ham et al. (2019).
    """

    name: ClassVar[str] = "cnn"
    needs_maps: ClassVar[bool] = True
    is_interpretable: ClassVar[bool] = True
    members: int = 10
    season: str | None = None
    channels: tuple[str, ...] | None = None
    box: tuple[float, ...] | None = (-20, 20, 0, 360)
    pretrain: tuple[Any, ...] = ()
    refit_every: int = 10
    kernels: tuple[tuple[int, ...], ...] = ((4, 8), (2, 4), (2, 4))
    filters: int = 8
    width: int = 32
    dropout: float = 0.25
    learning_rate: float = 0.002
    weight_decay: float = 0.1
    batch: int = 16
    epochs: int = 60
    patience: int = 8
    keep_trained: bool = False

    def __post_init__(self) -> None:
        runs = self.pretrain if isinstance(self.pretrain, list | tuple) else [self.pretrain]
        object.__setattr__(self, "pretrain", tuple(runs))
        if self.season is not None:
            season_months(self.season)
        check_ranges(self, members=(1, 200), filters=(1, 256), width=(1, 1024), dropout=(0, 0.95))
        check_ranges(self, batch=(1, 1024), epochs=(1, 100_000), patience=(1, 10_000))
        check_ranges(self, learning_rate=(1e-7, 1), weight_decay=(0, 100))
        if np.shape(self.kernels) != (3, 2) or not 1 <= np.min(self.kernels) <= np.max(self.kernels) <= 9:
            raise InputError("kernels are three pairs of sizes from 1 to 9, in latitude and longitude.")

    def manages_own_parallelism(self, history: Inputs, task: Task) -> bool:
        return True

    def _helpers(self) -> tuple[str, ...]:
        return ()

    def _design(self, preprocessor: FieldPreprocessor) -> Design:
        grid, tasks = (preprocessor.is_used.shape, preprocessor.wraps), len(preprocessor.series)
        kernels = tuple(map(tuple, self.kernels))
        return Design(*grid, tasks, preprocessor.task.leads, kernels, self.filters, self.width, self.dropout)

    def _task_weights(self, preprocessor: FieldPreprocessor) -> Floats:
        if len(preprocessor.series) > 1:
            raise InputError("cnn has a single task. Give it one target at a time, or use mtl-net.")
        return np.ones((1, len(preprocessor.task.leads)))

    def fit(self, history: Inputs, task: Task) -> FittedNetworks:
        from tradewind.models.neural.members import Member

        preprocessor, maps = FieldPreprocessor.learn(history, task, self._helpers(), self.channels, self.box)
        design, weights = self._design(preprocessor), self._task_weights(preprocessor)
        record = Samples.of(preprocessor, history, maps)
        first = None if self.season is None else _first_month(self.season, task)
        groups = _lead_groups(task, first)
        with tempfile.TemporaryDirectory() as scratch:
            runs = [
                on_disk(source, preprocessor, history, Path(scratch, f"{number}.npy"))
                for number, source in enumerate(reported(self.pretrain, "Reading runs"))
            ]
            unrelated = ("pretrain", "members", "refit_every", "keep_trained")
            settings = [getattr(self, each.name) for each in fields(self) if each.name not in unrelated]
            dependencies = [self.name, settings, task.seed, design, [run.checksum() for run in runs]]
            checkpoints_of = Checkpoints.lasting if self.keep_trained else Checkpoints.of
            checkpoints = checkpoints_of(dependencies), checkpoints_of(dependencies, record.checksum())
            if design.has_shortcut:
                prior, record, runs = learn_shortcut(record, runs, task.leads)

            def shortcut_of(block: int, columns: np.ndarray) -> Shortcut | None:
                """It learns from every season, but not from the years on which its network stops."""
                if not design.has_shortcut:
                    return None
                own_years = record.split(block, BLOCKS, task.horizon)[0]
                shortcut = Shortcut(prior.patterns, prior.readout[..., columns])
                refined = shortcut.refined([replace(own_years, outcomes=own_years.outcomes[..., columns])])
                return refined.faded([task.leads[column] for column in columns])

            def trained(job: tuple[int, int]) -> dict[str, np.ndarray]:
                group, number = job
                columns, member_design = groups[group], design if first is None else design.for_one_lead()

                def split(samples: Samples, block: int, blocks: int) -> tuple[Samples, Samples]:
                    rows = _is_in_season(samples.inits + task.leads[group], first)
                    return samples.where(rows, columns).split(block, blocks, task.horizon)

                stages = [split(run, 9, 10) for run in runs], split(record, number % BLOCKS, BLOCKS)
                if min(len(part.inits) for part in stages[1]) < 1:
                    raise ShortRecordError("The fields and target share too few years. Give longer records.")
                shortcut = shortcut_of(number % BLOCKS, columns)
                member = Member(self, member_design, weights[:, columns], (task.seed, *job), shortcut)
                return checkpoints[1].arrays(partial(member.train, *stages, *checkpoints), "trained", job)

            jobs = [(group, number) for group in range(len(groups)) for number in range(self.members)]
            results = parallel_map(trained, jobs, f"Training {self.name}", reported)

        count = len(task.targets)
        errors = np.full((len(record.inits), count, len(task.leads)), np.nan)
        for (group, _), result in zip(jobs, results, strict=True):
            cells = np.ix_(record.inits.searchsorted(result["inits"]), np.arange(count), groups[group])
            errors[cells] = result["errors"][:, :count]
        spread = seasonal_spread(errors, record.inits)
        if first is not None:
            is_in_season = _is_in_season(np.arange(12)[:, None, None] + np.array(task.leads), first)
            spread = np.where(is_in_season, spread, seasonal_spread(record.outcomes[:, :count], record.inits))
        vectors = np.array([result["weights"] for result in results]).reshape(len(groups), self.members, -1)
        return FittedNetworks(preprocessor, design, first, vectors, np.nan_to_num(spread, nan=1.0))


@dataclass(frozen=True)
class MtlNet(Cnn):
    """MTL-NET, a multi-task network with attention that forecasts the dipole from three months of maps.

    Each month's map passes through channel attention and convolutions. Each task then has a 3-D convolution,
    spatial attention, an LSTM and an output. Its other parameters are those of `Cnn`.

    Parameters
    ----------
    tasks
        The indices that it learns beside the target, wherever the data hold them.
    primary
        The task that counts most in the loss. None means the target.
    primary_weight
        Its weight in the loss, where another task has 1.
    enso_weight
        The weight of Niño 3.4 in the loss at the paper's leads 1 and 15. It is interpolated between them.
    task_filters
        The number of filters in each task's 3-D convolution.
    lstm
        Whether to use the LSTM. Otherwise a dense layer takes its place.
    shortcut
        Whether a linear path carries the tasks' present values, as read from the maps, to the first leads.
        Without it, a network that has only the observations to learn from falls short of persistence there.
    place_weights
        What each place has of its own in the spatial attention. A ``"gain"`` multiplies the strength of its
        features. A ``"bias"`` outgrows them, and leaves one map for all inputs. The paper has None.
    preset
        ``"paper"`` gives the paper's own domain and design: 55°S–60°N, a network for each lead of SON, no
        ``shortcut`` and no ``place_weights``. A ``season``, or a ``box`` other than the default, is kept.

    References
    ----------
    Ling et al. (2022).
    """

    name: ClassVar[str] = "mtl-net"
    kernels: tuple[tuple[int, ...], ...] = ((3, 3), (3, 3), (3, 3))
    width: int = 16
    tasks: tuple[str, ...] = DIPOLE_TASKS
    primary: str | None = None
    primary_weight: float = 5.0
    enso_weight: tuple[float, float] = (1.0, 4.0)
    task_filters: int = 4
    lstm: bool = True
    shortcut: bool = True
    place_weights: str | None = "gain"
    preset: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(self, task_filters=(1, 256), primary_weight=(1e-3, 1e3))
        if np.shape(self.enso_weight) != (2,):
            raise InputError("enso_weight is two numbers: the weights at the shortest and the longest lead.")
        if self.place_weights is not None:
            check_choice("place_weights", self.place_weights, ("gain", "bias"))
        if self.preset is not None:
            check_choice("preset", self.preset, ("paper",))

    def fit(self, history: Inputs, task: Task) -> FittedNetworks:
        if self.preset is None:
            return super().fit(history, task)
        box = PAPER_BOX if self.box == MtlNet.box else self.box
        season = self.season or PAPER_SEASON
        paper = replace(self, box=box, season=season, shortcut=False, place_weights=None, preset=None)
        return paper.fit(history, task)

    def _helpers(self) -> tuple[str, ...]:
        return tuple(self.tasks)

    def _design(self, preprocessor: FieldPreprocessor) -> Design:
        return replace(
            super()._design(preprocessor),
            has_attention=True,
            has_lstm=self.lstm,
            task_filters=self.task_filters,
            place_weights=self.place_weights,
            has_shortcut=self.shortcut,
        )

    def _task_weights(self, preprocessor: FieldPreprocessor) -> Floats:
        if self.primary is not None:
            check_choice("primary", self.primary, preprocessor.series)
        primary = [self.primary] if self.primary else preprocessor.task.targets
        ones = np.ones(len(preprocessor.task.leads))
        enso = np.interp(preprocessor.task.leads, (-1, 13), self.enso_weight)
        weights = dict.fromkeys(indices.ENSO_TEMPERATURES, enso)
        weights |= dict.fromkeys(primary, self.primary_weight * ones)
        return np.array([weights.get(name, ones) for name in preprocessor.series])


@saveable("networks")
@dataclass(frozen=True)
class FittedNetworks(Batched):
    """A trained `Cnn` or `MtlNet`.

    ``weights`` is ``(group, member, weight)``. There is one group for all leads if ``season`` is None.
    Otherwise there is one for each lead of the season that begins in that month of the year, counted from 0.
    """

    preprocessor: FieldPreprocessor
    design: Design
    season: int | None
    weights: Floats
    spread: Floats

    def covers(self, history: Inputs, inits: Months) -> np.ndarray:
        return self.preprocessor.has_maps_for(history, inits)[:, None]

    def networks(self, lead: int) -> list[Any]:
        """The members that forecast this lead."""
        from tradewind.models.neural.members import restored

        if self.season is None:
            return [restored(self.design, vector) for vector in self.weights[0]]
        design = self.design.for_one_lead()
        return [restored(design, vector) for vector in self.weights[self.design.leads.index(lead)]]

    def untrained(self, seed: int) -> FittedNetworks:
        """The networks as they were drawn from that seed, before training. They forecast the climatology."""
        from tradewind.models.neural.members import first_weights

        design = self.design if self.season is None else self.design.for_one_lead()
        vectors = [first_weights(design, (seed, *job)) for job in np.ndindex(self.weights.shape[:2])]
        return replace(self, weights=np.reshape(vectors, self.weights.shape))

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        from tradewind.models.neural.members import forecasts

        maps, task = self.preprocessor.latest(history, inits, MONTHS), self.preprocessor.task
        count = len(task.targets)
        anomalies = np.zeros((len(inits), count, len(task.leads)))
        for columns in _lead_groups(task, self.season):
            lead = task.leads[columns[0]]
            if len(rows := np.flatnonzero(_is_in_season(inits + lead, self.season))):
                run = partial(forecasts, maps=maps[rows], inits=inits[rows])
                mean = np.mean(in_threads(run, self.networks(lead)), axis=0)
                anomalies[np.ix_(rows, np.arange(count), columns)] = mean[:, :count]
        return self.preprocessor.forecast(history, inits, anomalies, self.spread)


def _is_in_season(first_months: Months, season: int | None) -> np.ndarray:
    """Which of the periods that begin in those months are forecast: all, or those of one season."""
    return (season is None) | (month_in_year(first_months) == season)


def _lead_groups(task: Task, season: int | None) -> np.ndarray:
    """The leads that share a network: all of them, or for one season each alone."""
    columns = np.arange(len(task.leads))
    return columns[None] if season is None else columns[:, None]


def _first_month(season: str, task: Task) -> int:
    months = season_months(season)
    if len(months) != task.window:
        raise InputError(f"{season} has {len(months)} months, but the periods forecast have {task.window}.")
    return months[0] - 1
