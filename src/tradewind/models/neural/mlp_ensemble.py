"""Many small dense networks that are trained together. JAX is imported only once they are used."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tradewind.models.neural.config import Masks, MlpConfig
from tradewind.runtime.archive import saveable
from tradewind.timeline import Floats


@saveable("small-networks")
@dataclass(frozen=True)
class MlpEnsemble:
    """Trained networks. Each of the ``layers`` is ``(network, input + 1, output)``, with the biases last."""

    plan: MlpConfig
    layers: tuple[Floats, ...]
    masks: Masks

    def take(self, networks: np.ndarray) -> Self:
        """Keep the networks with those numbers."""
        layers = tuple(layer[networks] for layer in self.layers)
        return replace(self, layers=layers, masks=tuple(mask[networks] for mask in self.masks))

    def __call__(self, x: Floats) -> Floats:
        """The outputs for rows of inputs, as ``(network, sample, output)``."""
        from tradewind.models.neural import mlp

        return mlp.outputs(self.plan, self.layers, self.masks, x)


def train_all(
    plan: MlpConfig,
    x: Floats,
    y: Floats,
    roles: np.ndarray,
    masks: Masks,
    seed: int,
    sample_weight: Any = 1.0,
) -> MlpEnsemble:
    """Train many networks on the same ``(sample, input)``. Outcomes that are NaN are skipped.

    ``y``, ``roles`` and ``sample_weight`` are ``(..., sample)``, and each mask is ``(..., unit)``. Their
    leading axes, such as lead and member, are broadcast together and then flattened to number the networks.
    """
    from tradewind.models.neural import mlp

    arrays = (y, roles, np.broadcast_arrays(sample_weight, y)[0], *masks)
    shape = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
    flat = [np.broadcast_to(a, (*shape, a.shape[-1])).reshape(-1, a.shape[-1]).copy() for a in arrays]
    (y, roles, sample_weight), masks = flat[:3], tuple(flat[3:])
    return MlpEnsemble(plan, mlp.train(plan, x, y, roles, masks, seed, sample_weight), masks)
