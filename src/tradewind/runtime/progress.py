"""How long loops show their progress."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
# Wraps a sequence, under a description, to show how far a loop has come.
Progress = Callable[[Sequence[Any], str], Iterable[Any]]
_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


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
