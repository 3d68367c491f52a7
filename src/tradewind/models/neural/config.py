"""What describes a batch of small networks, and how their samples are shared out. It needs no JAX."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tradewind.errors import InputError, ShortRecordError
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats, Months

UNUSED, TRAINING, VALIDATION = 0, 1, 2
LEVELS = (0.025, 0.16, 0.5, 0.84, 0.975)
ROWS_AT_A_TIME = 120  # samples are padded to a multiple of this, so that folds share their compiled code


@saveable("plan")
@dataclass(frozen=True)
class Plan:
    """``head`` is mean, gaussian, quantiles or class. The penalties act on the first layer."""

    head: str = "mean"
    activation: str = "tanh"
    noise: float = 0.0
    dropout: float = 0.0
    l1: float = 0.0
    l2: float = 0.0
    learning_rate: float = 0.01
    epochs: int = 400
    patience: int = 30

    def __post_init__(self) -> None:
        if not (
            min(self.noise, self.l1, self.l2) >= 0
            and 0 <= self.dropout < 1
            and self.learning_rate > 0
            and 1 <= self.epochs <= 100_000
        ):
            raise InputError(
                "noise, l1 and l2 must not be negative, dropout under 1, and epochs from 1 to 100,000."
            )


@saveable("small-networks")
@dataclass(frozen=True)
class Trained:
    """``layers`` are ``(network, input + 1, output)``, with the biases last."""

    plan: Plan
    layers: tuple[Floats, ...]
    masks: tuple[np.ndarray, ...]

    def take(self, networks: np.ndarray) -> Trained:
        return replace(
            self, layers=tuple(a[networks] for a in self.layers), masks=tuple(a[networks] for a in self.masks)
        )

    def __call__(self, x: Floats) -> Floats:
        from tradewind.models.neural.mlp_ensemble import outputs

        return outputs(self, x)


def segment_roles(inits: Months, outcomes: Floats, segments: int, gaps: np.ndarray) -> np.ndarray:
    """As ``(lead, segment, start)``: each run of starts in turn decides when to stop, between gaps.

    ``outcomes`` is ``(lead, start)``, and ``gaps`` has the months for each lead.
    """
    roles = np.zeros((len(outcomes), segments, len(inits)), int)
    for lead, (is_due, gap) in enumerate(zip(np.isfinite(outcomes), gaps, strict=True)):
        for segment, held in enumerate(np.array_split(inits[is_due], segments)):
            is_clear = is_due & (
                (inits < held.min(initial=2**40) - gap) | (inits > held.max(initial=0) + gap)
            )
            if len(held) < 6 or is_clear.sum() < 24:
                raise ShortRecordError(
                    f"The record is too short for {segments} segments at these leads. Give a longer one."
                )
            roles[lead, segment] = TRAINING * is_clear + VALIDATION * np.isin(inits, held)
    return roles
