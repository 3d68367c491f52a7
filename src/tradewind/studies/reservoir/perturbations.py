"""Perturbs Zebiak–Cane and the reservoirs from the same states."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tradewind.explain import search
from tradewind.studies.reservoir import protocol as paper
from tradewind.studies.reservoir.forecasters import DrivenReservoir, ReservoirStart
from tradewind.studies.reservoir.protocol import CNOP_LEADS, PERTURBATION_SIZE
from tradewind.timeline import Floats


def optima_of_each_model(reservoirs: list[list[DrivenReservoir]], state: Any) -> dict[str, Floats]:
    """From one state of Zebiak–Cane: its own optima, then each set-up's, with a reservoir for each lead."""
    by_model = [optima(state, CNOP_LEADS)]
    for best in reservoirs:
        starts = [ReservoirStart(reservoir, state.step) for reservoir in best]
        by_lead = [optima(start, [lead]) for start, lead in zip(starts, CNOP_LEADS, strict=True)]
        by_model.append(joined(np.concatenate, by_lead))
    return joined(np.stack, by_model)


def optima(system: Any, leads: Sequence[int]) -> dict[str, Floats]:
    """At each lead, the optimal ``point``, its ``growth``, and the growth of ``random`` ones."""
    points, growths, _ = zip(*search.batched(system, leads, PERTURBATION_SIZE), strict=True)
    random = search.random_growth(system, leads, PERTURBATION_SIZE, paper.RANDOM_PERTURBATIONS, system.step)
    return {"point": np.array(points), "growth": np.array(growths), "random": random}


def near_optima_of_each_model(reservoirs: list[DrivenReservoir], state: Any) -> dict[str, Floats]:
    """`near_optima` of Zebiak–Cane from one of its states, and then of each reservoir."""
    systems = [state, *(ReservoirStart(reservoir, state.step) for reservoir in reservoirs)]
    return joined(np.stack, [near_optima(system) for system in systems])


def near_optima(system: Any) -> dict[str, Floats]:
    """The largest ``growth`` at each lead among random directions, at an eighth of the cost of `optima`.

    ``forecast`` is Niño3 in the last month, without a perturbation and with the one that grows most.
    """
    directions = search.random_directions(np.random.default_rng(system.step), paper.SURVEY_DIRECTIONS, 3)
    points = PERTURBATION_SIZE * np.vstack([np.zeros(3), directions])
    paths = system.run(points * system.weights, CNOP_LEADS[-1])
    growth = np.array([search.distance(paths[:, :lead], paths[0, :lead]) for lead in CNOP_LEADS])
    return {"growth": growth.max(axis=1), "forecast": paths[[0, growth[-1].argmax()], -1]}


def joined(join: Any, parts: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    """The parts' arrays, stacked or concatenated name by name."""
    return {name: join([part[name] for part in parts]) for name in parts[0]}
