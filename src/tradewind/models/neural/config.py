"""How small networks are trained, and how their samples are split. It needs no JAX."""

from dataclasses import dataclass

import numpy as np

from tradewind.errors import ShortRecordError
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_positive, check_ranges
from tradewind.timeline import Floats, Months

UNUSED, TRAINING, VALIDATION = 0, 1, 2
LEVELS = (0.025, 0.16, 0.5, 0.84, 0.975)
ROWS_AT_A_TIME = 120  # samples are padded to a multiple of this, so that folds share their compiled code
Masks = tuple[np.ndarray, ...]  # which inputs exist, and then which units of each hidden layer


@saveable("plan")
@dataclass(frozen=True)
class MlpConfig:
    """How to train small networks. ``head`` is mean, gaussian, quantiles or class.

    The penalties ``l1`` and ``l2`` act on the first layer.
    """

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
        check_ranges(self, noise=(0, np.inf), dropout=(0, 0.999), l1=(0, np.inf), l2=(0, np.inf))
        check_ranges(self, epochs=(1, 100_000))
        check_positive(learning_rate=self.learning_rate)


def segment_roles(inits: Months, outcomes: Floats, segments: int, gaps: np.ndarray) -> np.ndarray:
    """Split the starts for early stopping, as roles of ``(lead, segment, start)``.

    Each run of starts in turn is for validation, and the rest beyond a gap are for training. ``outcomes`` is
    ``(lead, start)``, and ``gaps`` has the gap in months for each lead.
    """
    roles = np.zeros((len(outcomes), segments, len(inits)), int)
    for lead, (is_valid, gap) in enumerate(zip(np.isfinite(outcomes), gaps, strict=True)):
        for segment, validation in enumerate(np.array_split(inits[is_valid], segments)):
            first, last = validation.min(initial=2**40), validation.max(initial=0)
            is_training = is_valid & ((inits < first - gap) | (inits > last + gap))
            if len(validation) < 6 or is_training.sum() < 24:
                raise ShortRecordError(
                    f"The record is too short for {segments} segments at these leads. Give a longer one."
                )
            roles[lead, segment] = TRAINING * is_training + VALIDATION * np.isin(inits, validation)
    return roles
