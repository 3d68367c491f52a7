"""Many small dense networks that are trained together. JAX is imported only once they are used."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tradewind.models.neural.config import Plan
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats


@saveable("small-networks")
@dataclass(frozen=True)
class MlpEnsemble:
    """Trained networks. Each of the ``layers`` is ``(network, input + 1, output)``, with the biases last."""

    plan: Plan
    layers: tuple[Floats, ...]
    masks: tuple[np.ndarray, ...]

    def take(self, networks: np.ndarray) -> MlpEnsemble:
        return replace(
            self, layers=tuple(a[networks] for a in self.layers), masks=tuple(a[networks] for a in self.masks)
        )

    def __call__(self, x: Floats) -> Floats:
        """The outputs for rows of inputs, as ``(network, sample, output)``."""
        from tradewind.models.neural import mlp

        return mlp.outputs(self.plan, self.layers, self.masks, x)


def train_all(
    plan: Plan,
    x: Floats,
    y: Floats,
    roles: np.ndarray,
    masks: Sequence[np.ndarray],
    seed: int,
    sample_weight: Floats | float = 1.0,
) -> MlpEnsemble:
    """Train one network for each row of ``y`` and ``roles``, which are ``(network, sample)``. NaN is skipped.

    ``masks`` are ``(network, unit)``, and say which inputs and which units of each hidden layer exist.
    """
    from tradewind.models.neural import mlp

    masks = tuple(np.broadcast_to(mask, (len(y), np.shape(mask)[-1])).copy() for mask in masks)
    return MlpEnsemble(plan, mlp.train(plan, x, y, roles, masks, seed, sample_weight), masks)
