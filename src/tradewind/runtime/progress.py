"""How long loops show their progress."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
# Wraps a sequence, under a label, to show how far a loop has come.
Progress = Callable[[Sequence[Any], str], Iterable[Any]]
_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


def tracked(items: Sequence[Item], label: str, progress: Progress | None) -> Iterable[Item]:
    """Iterate over the items, and show any progress under that label."""
    return progress(items, label) if progress else items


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


def reported(items: Sequence[Item], label: str) -> Iterable[Item]:
    """As `tracked`, with the progress that `reporting` has set."""
    return tracked(items, label, _progress.get() if items else None)
