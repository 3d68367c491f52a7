"""The shape of a map network, which a saved model keeps. It needs no JAX."""

from dataclasses import dataclass, replace

import numpy as np

from tradewind.runtime.archive import saveable

MONTHS = 3  # of maps before a start


@saveable("design")
@dataclass(frozen=True)
class Design:
    """``shape`` is ``(channel, lat, lon)``. With attention it is MTL-NET, and without it Ham's network.

    ``place_weights`` says what each place has of its own in the spatial attention: a ``"gain"``, a
    ``"bias"`` or None. The defaults of the last two fields are those of models saved before format 4.
    """

    shape: tuple[int, ...]
    wraps: bool
    tasks: int
    leads: tuple[int, ...]
    kernels: tuple[tuple[int, ...], ...]
    filters: int
    width: int
    dropout: float
    has_attention: bool = False
    has_lstm: bool = True
    task_filters: int = 0
    place_weights: str | None = "bias"
    has_shortcut: bool = False

    @property
    def padded(self) -> tuple[int, int]:
        """Two poolings need multiples of four."""
        return -(-self.shape[1] // 4) * 4, -(-self.shape[2] // 4) * 4

    def for_one_lead(self) -> "Design":
        """The design for any single lead. It is the same for all, so that they share their compiled code."""
        return replace(self, leads=(0,))

    def knots(self, spacing: float) -> np.ndarray:
        first, last = min(self.leads), max(self.leads)
        return np.linspace(first, last, int(np.ceil((last - first) / spacing)) + 1)
