"""The shape of a map network, which a saved model keeps. It needs no JAX."""

from dataclasses import dataclass

import numpy as np

MONTHS = 3  # of maps before a start


@dataclass(frozen=True)
class Design:
    """``shape`` is ``(channel, lat, lon)``. With attention it is MTL-NET, and without it Ham's network."""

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

    @property
    def padded(self) -> tuple[int, int]:
        """Two poolings need multiples of four."""
        return -(-self.shape[1] // 4) * 4, -(-self.shape[2] // 4) * 4

    def knots(self, spacing: float) -> np.ndarray:
        first, last = min(self.leads), max(self.leads)
        return np.linspace(first, last, int(np.ceil((last - first) / spacing)) + 1)

    def start_scale(self, name: str) -> float:
        import os

        return float(os.environ.get("SS", 0.5)) if name in ("dense", "lstm_input", "conv0") else 1.0
