"""Spreads independent jobs over the local cores, and lays out memory for their vector units."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")
# Wraps a sequence, under a description, to show how far a loop has come.
Progress = Callable[[Sequence[Any], str], Iterable[Any]]
_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


def cores() -> int:
    """Those that this process may use, which on a cluster are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def tracked(items: Sequence[Item], description: str, progress: Progress | None) -> Iterable[Item]:
    return progress(items, description) if progress else items


@contextmanager
def reporting(progress: Progress | None) -> Iterator[None]:
    """Inside, `reported` shows that progress. It reaches models, whose ``fit`` takes no such argument."""
    token = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(token)


def current_progress() -> Progress | None:
    return _progress.get()


def reported(items: Sequence[Item], description: str) -> Iterable[Item]:
    return tracked(items, description, _progress.get() if items else None)


def in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    description: str = "",
    progress: Progress | None = None,
) -> list[Result]:
    """The results in order. For work that runs compiled code, which lets go of Python's lock."""
    if len(items) == 1:
        return [work(items[0])]
    pool = ThreadPoolExecutor(cores())
    try:
        futures = [pool.submit(work, item) for item in items]
        return [future.result() for future in tracked(futures, description, progress)]
    finally:
        pool.shutdown(cancel_futures=True)


def aligned_zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros that begin on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + 64, np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
