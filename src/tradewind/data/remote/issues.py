"""What a provider of dynamical models' forecasts is asked for, and what it gives."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Request(NamedTuple):
    """One month's issue, with the same month's hindcasts.

    ``cached`` gives the starts that are already at hand for a model, and ``failed`` takes the reason for
    which a file was skipped. ``folder`` is the provider's own in the cache. Nothing waits in a queue after
    the ``deadline``, which is a time on the monotonic clock.
    """

    issue: int
    mirror: str | Path | None
    cached: Callable[[str], set[int]]
    failed: Callable[[str], None]
    folder: Path
    deadline: float


class Download(NamedTuple):
    """A file with one model's forecasts from some ``starts``. It lasts until the next is asked for."""

    model: str
    starts: list[int]
    path: Path
    shown_as: str
