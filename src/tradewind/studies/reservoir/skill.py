"""The paper's reservoir and linear regressor, on ten-day steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tradewind.explain.systems import DEPTH_WEIGHT, SST_WEIGHT
from tradewind.models.index.echo_state import EchoState
from tradewind.studies.reservoir.plan import CNOP_LEADS, SKILL_LEADS, Plan
from tradewind.studies.reservoir.runs import by_month, first_step
from tradewind.timeline import Floats
from tradewind.zebiak_cane.grid import STEPS_PER_MONTH, STEPS_PER_YEAR

WARM_UP = 180
SCALES = np.array([SST_WEIGHT, DEPTH_WEIGHT, DEPTH_WEIGHT, 1.0])
_LEAD_STEPS = STEPS_PER_MONTH * np.array(SKILL_LEADS)


@dataclass(frozen=True)
class Experiment:
    """One run's ``(step, series)``, with or without the wind."""

    plan: Plan
    values: Floats
    wind: bool

    @cached_property
    def inputs(self) -> Floats:
        """The season's sine, and then the scaled series."""
        season = np.sin(2 * np.pi * (1.5 + np.arange(len(self.values))) / STEPS_PER_YEAR)
        return np.column_stack([season, (self.values / SCALES)[:, : 3 + self.wind]])

    def starts(self, first_year: int, end_year: int) -> np.ndarray:
        return np.arange(first_step(first_year), first_step(end_year))

    @property
    def validation_starts(self) -> np.ndarray:
        """Every fifth step, which visits all phases of the year, ending before the test years can be seen."""
        return self.starts(self.plan.validation, self.plan.test)[: -_LEAD_STEPS[-1] : 5]

    def reservoir(self, settings: Mapping[str, Any], number: int, until: int) -> "Trained":
        """Trained on the training years, and driven on in one pass to the year ``until``."""
        plan, shape = self.plan, {name: value for name, value in settings.items() if name != "ridge"}
        network = EchoState.draw(np.random.default_rng([plan.seed, number]), self.inputs.shape[1], **shape)
        first, last = first_step(plan.training), first_step(plan.validation) - 1
        states = network.drive(self.inputs[first : first_step(until)])
        network = network.trained(
            states[WARM_UP : last - first], self.inputs[first + WARM_UP + 1 : last + 1, 1:], settings["ridge"]
        )
        return Trained(self, network, states, first)

    def truth(self) -> Floats:
        """Monthly Niño3 in K as ``(month of start, lead)``, like the forecasts of the test years."""
        return by_month(self.values[self.starts(self.plan.test, self.plan.end)[:, None] + _LEAD_STEPS, 0])

    def linear_forecasts(self) -> Floats:
        """A least-squares fit on the latest step alone, for each lead."""
        design = np.column_stack([self.inputs, np.ones(len(self.inputs))])
        training = self.starts(self.plan.training, self.plan.validation)[: -_LEAD_STEPS[-1]]
        weights = np.linalg.lstsq(
            design[training], self.values[training[:, None] + _LEAD_STEPS, 0], rcond=None
        )[0]
        return by_month(design[self.starts(self.plan.test, self.plan.end)] @ weights)


@dataclass(frozen=True)
class Trained:
    experiment: Experiment
    network: EchoState
    states: Floats
    first: int

    def paths(self, starts: np.ndarray) -> Floats:
        """The outputs at each lead, as ``(lead, output, start)``."""
        season = self.experiment.inputs[starts + 1 + np.arange(_LEAD_STEPS[-1])[:, None], :1].swapaxes(1, 2)
        return self.network.forecast(self.states[starts - self.first], season)[_LEAD_STEPS - 1]

    def test_forecasts(self) -> Floats:
        plan = self.experiment.plan
        return by_month(SST_WEIGHT * self.paths(self.experiment.starts(plan.test, plan.end))[:, 0].T)

    def validation_errors(self) -> dict[str, Floats]:
        """Niño3's RMSE at each CNOP lead, and that of all outputs at 18 months."""
        starts = self.experiment.validation_starts
        truth = self.experiment.inputs[starts + _LEAD_STEPS[:, None], 1:].swapaxes(1, 2)
        squares = (self.paths(starts) - truth) ** 2
        return {
            "nino3_error": np.sqrt(squares[np.array(CNOP_LEADS) - 1, 0].mean(axis=1)),
            "error": np.sqrt(squares[-1].mean()),
        }


@dataclass(frozen=True)
class ReservoirStart:
    """A trained reservoir at one step. A nudge changes that step's input, and not the memory or the wind."""

    trained: Trained
    step: int
    variables = ("nino3", "h_east", "h_west")
    weights = tuple(SCALES[:3])

    def run(self, nudges: Floats, months: int) -> Floats:
        inputs = self.trained.experiment.inputs[self.step :][: STEPS_PER_MONTH * months + 1]
        nudged = inputs[0, 1:] + np.pad(nudges / SCALES[:3], ((0, 0), (0, inputs.shape[1] - 4)))
        earlier = self.trained.states[self.step - 1 - self.trained.first]
        return SST_WEIGHT * by_month(
            self.trained.network.forecast_from(earlier, nudged, inputs[:, :1])[:, 0]
        ).T.astype(float)


def correlation(forecasts: Floats, truth: Floats) -> Floats:
    """Pearson's, by lead, with no climatology removed. Months are on the last axis but one."""
    f, o = forecasts - forecasts.mean(axis=-2, keepdims=True), truth - truth.mean(axis=0)
    return (f * o).mean(axis=-2) / (f.std(axis=-2) * o.std(axis=0))
