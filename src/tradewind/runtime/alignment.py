"""Lays out memory for the processor's vector units."""

import numpy as np


def aligned_zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros that begin on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + 64, np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
