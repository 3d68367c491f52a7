"""Lays out memory for speed."""

from functools import cache

import numpy as np

LARGEST_REUSED = 31 * 2**20  # bytes; glibc always returns a larger block to the system


@cache
def reuse_freed_memory() -> None:
    """Let the allocator keep freed arrays of a few megabytes, which are otherwise paged in anew each time.

    glibc keeps blocks up to the size of the largest that it has freed, so freeing one large block is enough.
    """
    np.empty(LARGEST_REUSED, np.uint8)


def aligned_zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros that begin on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + 64, np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
