"""The paper's reservoir and linear regressor, on the model's ten-day steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tradewind.explain.systems import DEPTH_WEIGHT, SST_WEIGHT
from tradewind.models.index.echo_state import EchoState
from tradewind.studies.reservoir.protocol import CNOP_LEADS, SKILL_LEADS, ReservoirProtocol
from tradewind.studies.reservoir.runs import first_step, monthly_means
from tradewind.timeline import Floats
from tradewind.zebiak_cane.grid import STEPS_PER_MONTH, STEPS_PER_YEAR

WARM_UP_STEPS = 180
SCALES = np.array([SST_WEIGHT, DEPTH_WEIGHT, DEPTH_WEIGHT, 1.0])
_LEAD_STEPS = STEPS_PER_MONTH * np.array(SKILL_LEADS)


@dataclass(frozen=True)
class SyntheticRecord:
    """One run's ``(step, series)``, which the forecasters see with or without the wind."""

    protocol: ReservoirProtocol
    values: Floats
    wind: bool

    @cached_property
    def inputs(self) -> Floats:
        """The sine of the time of year, and then the scaled series."""
        season = np.sin(2 * np.pi * (1.5 + np.arange(len(self.values))) / STEPS_PER_YEAR)
        scaled = self.values / SCALES
        return np.column_stack([season, scaled if self.wind else scaled[:, :3]])

    @property
    def validation_starts(self) -> np.ndarray:
        """Every fifth step, which visits all times of year. No forecast from these reaches the test years."""
        return _steps(self.protocol.validation, self.protocol.test)[: -_LEAD_STEPS[-1] : 5]

    @property
    def test_starts(self) -> np.ndarray:
        return _steps(self.protocol.test, self.protocol.end)

    def reservoir(self, settings: Mapping[str, Any], number: int, until: int) -> "DrivenReservoir":
        """The reservoir of that number, trained on the training years and driven on to the year ``until``."""
        random = np.random.default_rng([self.protocol.seed, number])
        shape = {name: value for name, value in settings.items() if name != "ridge"}
        network = EchoState.draw(random, self.inputs.shape[1], **shape)
        first, last = first_step(self.protocol.training), first_step(self.protocol.validation) - 1
        states = network.drive(self.inputs[first : first_step(until)])
        following = self.inputs[first + WARM_UP_STEPS + 1 : last + 1, 1:]
        network = network.trained(states[WARM_UP_STEPS : last - first], following, settings["ridge"])
        return DrivenReservoir(self, network, states, first)

    def observed(self) -> Floats:
        """Monthly Niño3 in K as ``(month of start, lead)``, like the forecasts of the test years."""
        return monthly_means(self.values[self.test_starts[:, None] + _LEAD_STEPS, 0])

    def linear_forecasts(self, lags: Sequence[int] = (0,)) -> Floats:
        """The test years' forecasts by least squares on the inputs so many steps back, for each lead."""

        def design(steps: np.ndarray) -> Floats:
            return np.column_stack([*(self.inputs[steps - lag] for lag in lags), np.ones(len(steps))])

        training = _steps(self.protocol.training, self.protocol.validation)[: -_LEAD_STEPS[-1]]
        outcomes = self.values[training[:, None] + _LEAD_STEPS, 0]
        weights = np.linalg.lstsq(design(training), outcomes, rcond=None)[0]
        return monthly_means(design(self.test_starts) @ weights)


@dataclass(frozen=True)
class DrivenReservoir:
    """A trained reservoir, with its state at each step of the record from ``first`` on."""

    record: SyntheticRecord
    network: EchoState
    states: Floats
    first: int

    def outputs(self, starts: np.ndarray) -> Floats:
        """The scaled series that it forecasts, as ``(lead, series, start)``."""
        season = self.record.inputs[starts + 1 + np.arange(_LEAD_STEPS[-1])[:, None], :1].swapaxes(1, 2)
        return self.network.forecast(self.states[starts - self.first], season)[_LEAD_STEPS - 1]

    def test_forecasts(self) -> Floats:
        """Monthly Niño3 in K as ``(month of start, lead)``."""
        return monthly_means(SST_WEIGHT * self.outputs(self.record.test_starts)[:, 0].T)

    def validation_errors(self) -> dict[str, Floats]:
        """The RMSE of Niño3 at each CNOP lead, and that of all series at 18 months."""
        starts = self.record.validation_starts
        observed = self.record.inputs[starts + _LEAD_STEPS[:, None], 1:].swapaxes(1, 2)
        # `scores.rmse` would skip the NaNs of a reservoir that blows up, and so could make it the best.
        squares = (self.outputs(starts) - observed) ** 2
        return {
            "nino3_error": np.sqrt(squares[np.array(CNOP_LEADS) - 1, 0].mean(axis=1)),
            "error": np.sqrt(squares[-1].mean()),
        }


@dataclass(frozen=True)
class ReservoirStart:
    """A reservoir at one step. A perturbation changes that step's input, not the memory or the wind."""

    reservoir: DrivenReservoir
    step: int
    variables = ("nino3", "h_east", "h_west")
    weights = tuple(SCALES[:3])

    def run(self, perturbations: Floats, months: int) -> Floats:
        """Monthly Niño3 in K after each perturbation, as ``(perturbation, month)``."""
        inputs = self.reservoir.record.inputs[self.step :][: STEPS_PER_MONTH * months + 1]
        perturbed = inputs[0, 1:] + np.pad(perturbations / SCALES[:3], ((0, 0), (0, inputs.shape[1] - 4)))
        state = self.reservoir.states[self.step - 1 - self.reservoir.first]
        nino3 = self.reservoir.network.forecast_from(state, perturbed, inputs[:, :1])[:, 0]
        return SST_WEIGHT * monthly_means(nino3).T.astype(float)


def _steps(first_year: int, end_year: int) -> np.ndarray:
    return np.arange(first_step(first_year), first_step(end_year))
