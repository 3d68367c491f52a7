"""An ensemble of echo-state networks that forecast in closed loop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from tradewind import timeline
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.index.echo_state import EchoState
from tradewind.models.index.noise import seasonal_noise
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor, complete_rows, unbroken
from tradewind.protocol import Propagator
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_positive, check_ranges
from tradewind.runtime.turns import long_call
from tradewind.timeline import Floats, Months, month_in_year

WARM_UP = 6  # months of states that training leaves out
RUN_UP = 120  # the fewest months through which a network is driven before a start
STACKED = 10  # networks that run in one call, which leaves other threads free for that long
_SEASONS = timeline.annual_cycle(np.arange(12)).astype(np.float32)


@dataclass(frozen=True)
class Reservoir:
    """An ensemble of leaky echo-state networks.

    Each network learns to predict every index one month ahead. It then feeds its predictions back, with the
    true season as an outside input. Members differ in their network, and in noise that resembles its
    residuals. The defaults suit a few decades of monthly observations.

    Parameters
    ----------
    networks
        The number of random networks.
    size
        The number of nodes in each.
    leak
        The share of a node's state that is replaced each month, above 0 and at most 1.
    density
        The share of the connections between nodes that exist.
    spectral_radius
        The largest eigenvalue of those connections, which sets how long the network remembers.
    input_scale
        The largest input weight of the target, the El Niño temperature and the heat content, per standard
        deviation.
    remote_scale
        The same for the other indices.
    season_scale
        The same for the cosine and sine of the season.
    bias_scale
        The largest bias of a node. The paper's network has none. It lets nodes form products, such as season
        times temperature.
    ridge
        The ridge penalty on the read-out, in units of squared standardised error.

    References
    ----------
    Guardamagna, Wieners and Dijkstra, Explaining the high skill of reservoir computing methods in El Niño
    prediction.
    """

    name: ClassVar[str] = "reservoir"
    fit_seconds: ClassVar[float] = 0.04
    networks: int = 10
    size: int = 128
    leak: float = 0.4
    density: float = 0.15
    spectral_radius: float = 0.8
    input_scale: float = 0.3
    remote_scale: float = 0.06
    season_scale: float = 1.0
    bias_scale: float = 1.0
    ridge: float = 2.0

    def __post_init__(self) -> None:
        check_ranges(self, networks=(1, 1000), size=(1, 5000), leak=(0, 1))
        check_positive(leak=self.leak, ridge=self.ridge)

    def fit(self, history: Inputs, task: Task) -> FittedReservoir:
        preprocessor = IndexPreprocessor.learn(history, task)
        observed, inputs = preprocessor.training(history)
        warm = unbroken(inputs.values, WARM_UP)[:-1]
        rows = complete_rows(np.where(warm, observed.values[1:, 0], np.nan), inputs.values[1:])
        count, persistence = len(preprocessor.names), preprocessor.baseline.autocorrelation
        change = (inputs.values[1:] - persistence * inputs.values[:-1])[rows].astype(np.float32)
        signal = _with_season(np.nan_to_num(inputs.values), inputs.months)
        stacks, residuals = [], []
        core = 0, preprocessor.temperature, preprocessor.heat
        for untrained in _untrained(self, tuple(k in core for k in range(count)), task.seed):
            states = untrained.drive(signal, np.flatnonzero(rows))
            stacks.append(stack := untrained.trained(states, change, self.ridge))
            with long_call():
                residuals.append(change - states @ stack.readout.mT)
            # The read-out learned departures from damped persistence, toward which the ridge shrinks it.
            stack.readout[..., -1 - count : -1] += np.diag(persistence)
        networks = tuple(network for stack in stacks for network in stack.unstacked())
        parameter_ratio = sum(float(network.parameters) for network in networks) / len(networks) / len(change)
        is_observed = np.isfinite(observed.values[1:][rows]).all(axis=1)
        months = inputs.months[1:][rows][is_observed]
        noise = seasonal_noise(np.concatenate(residuals)[:, is_observed], months, parameter_ratio)
        fitted = FittedReservoir(preprocessor, networks, noise)
        vars(fitted)["_stacks"] = stacks  # which are slow to lay out again
        return fitted


@saveable("reservoir")
@dataclass(frozen=True)
class FittedReservoir(Batched):
    preprocessor: IndexPreprocessor
    networks: tuple[EchoState, ...]
    noise: Floats

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        task, count = self.preprocessor.task, len(self.networks)
        pairs = -(-task.members // (2 * count))
        months = inits + np.arange(task.horizon)[:, None]
        shocks = self.preprocessor.shocks(inits, 2 * pairs * count, stream=1)
        with long_call():
            noise = self.noise.astype(np.float32)[month_in_year(months)] @ shocks
        season = np.repeat(_SEASONS[month_in_year(months)].swapaxes(1, 2), 2 * pairs, axis=2)
        # The members take the networks in turn. These are (network, step, series, init, member).
        paths = noise.reshape(*noise.shape[:3], 2 * pairs, count).transpose(4, 0, 2, 1, 3)
        starts = np.repeat(self.states(history, inits), 2 * pairs, axis=1)
        for first, stack in zip(range(0, count, STACKED), self._stacks, strict=True):
            own = paths[first : first + STACKED]
            runs = stack.forecast(starts[first : first + STACKED], season, own.reshape(*own.shape[:3], -1))
            own[:] = runs.reshape(own.shape)
        return self.preprocessor.ensemble(history, inits, noise)

    def propagator(self, history: Inputs) -> Propagator:
        earlier, now = self.states(history, history.end + np.arange(-1, 1)).swapaxes(0, 1)
        latest = now[:, -1 - len(self.preprocessor.names) : -1]

        def run(perturbations: Floats, months: int) -> Floats:
            season = timeline.annual_cycle(history.end + np.arange(-1, months))
            runs = zip(self.networks, earlier, latest, strict=True)
            paths = [network.forecast_from(state, u + perturbations, season) for network, state, u in runs]
            return np.mean(paths, axis=0)

        return run

    def holding_still(self, columns: Sequence[int]) -> FittedReservoir:
        is_held = np.isin(np.arange(len(self.preprocessor.names)), columns)[:, None]
        networks = (replace(each, readout=np.where(is_held, 0, each.readout)) for each in self.networks)
        return replace(self, networks=tuple(networks), noise=np.where(is_held, 0, self.noise))

    def states(self, history: Inputs, inits: Months) -> Floats:
        """The networks' states before each start, as ``(network, init, width)``.

        Each is driven from the opening of a fixed decade, so that it does not depend on the batch.
        """
        origins = (inits - RUN_UP) // RUN_UP * RUN_UP
        filled, blocks = self.preprocessor.filled(history, origins.min()), []
        for origin in np.unique(origins):
            starts = inits[origins == origin]
            months = np.arange(origin, starts[-1])
            signal = _with_season(filled.at(months), months)
            blocks.append(np.concatenate([each.drive(signal, starts - 1 - origin) for each in self._stacks]))
        return np.concatenate(blocks, axis=1)

    @cached_property
    def _stacks(self) -> list[EchoState]:
        return _stacked(self.networks)


def _stacked(networks: Sequence[EchoState]) -> list[EchoState]:
    return [
        EchoState.stacked(networks[first : first + STACKED]) for first in range(0, len(networks), STACKED)
    ]


def _with_season(anomalies: Floats, months: Months) -> Floats:
    return np.hstack([_SEASONS[month_in_year(months)], anomalies], dtype=np.float32)


@lru_cache(maxsize=16)
def _untrained(model: Reservoir, is_core: tuple[bool, ...], seed: int) -> list[EchoState]:
    """Draw the random networks. Every fold of a hindcast draws the same ones, so they are cached."""
    scales = np.append([model.season_scale] * 2, np.where(is_core, model.input_scale, model.remote_scale))
    networks = [
        EchoState.draw(
            np.random.default_rng([seed, number]),
            len(scales),
            size=model.size,
            density=model.density,
            spectral_radius=model.spectral_radius,
            input_scale=scales,
            leak=model.leak,
            bias_scale=model.bias_scale,
        )
        for number in range(model.networks)
    ]
    return _stacked(networks)
