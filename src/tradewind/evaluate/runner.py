"""The loop over folds, which every kind of hindcast shares."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from tradewind.evaluate.splits import Fold
from tradewind.runtime.checkpoints import Arrays, Checkpoints, Compute
from tradewind.runtime.executor import Executor
from tradewind.runtime.progress import Progress


def run_folds(
    forecast_fold: Callable[[Fold], Arrays],
    folds: Sequence[Fold],
    description: str = "Folds",
    progress: Progress | None = None,
    *,
    axis: int = 0,
    depends_on: Any = None,
    releases_gil: bool = False,
    picklable: bool = True,
    seconds: float = 0,
    schedule: Compute | None = None,
) -> Arrays:
    """Train and forecast in every fold, in parallel where that pays, and join the results.

    Parameters
    ----------
    forecast_fold
        Trains on what a fold allows, and returns named arrays for the fold's starts.
    folds
        From a scheme's ``folds``.
    description, progress
        The label of the progress bar, and the function that shows it.
    axis
        The axis along the starts, which every array of numbers has. Texts may come in any number.
    depends_on
        Everything besides the folds and Tradewind's own code that decides the result. If it is given, an
        interrupted run resumes from its finished folds. Leave it out for a user's code, which can change.
    releases_gil, picklable
        Whether the work may run in threads, and whether it may be sent to other processes.
    seconds
        The rough cost of one fold, which decides whether starting other processes would pay.
    schedule
        Yields the results of the folds that it is given, in order, if they need more than ``forecast_fold``.

    Returns
    -------
    dict of numpy.ndarray
        Each array that every fold returned, joined in the order of the folds.
    """
    executor = Executor(forecast_fold, releases_gil=releases_gil, picklable=picklable, seconds=seconds)
    checkpoints = Checkpoints() if depends_on is None else Checkpoints.of(depends_on, folds)
    with closing(checkpoints.results(schedule or executor.results, folds, description, progress)) as parts:
        return join(parts, [len(fold.inits) for fold in folds], axis)


def join(parts: Iterable[Arrays], sizes: Sequence[int], axis: int) -> Arrays:
    """Join the arrays that every part has. Each is moved as it arrives, so that none is held twice."""
    if len(sizes) == 1:
        (only,) = parts
        return only
    joined: Arrays = {}
    for part, size, end in zip(parts, sizes, np.cumsum(sizes), strict=True):
        if end == size:
            joined = {name: _room_for(values, sum(sizes), axis) for name, values in part.items()}
        joined = {name: whole for name, whole in joined.items() if name in part}
        for name, whole in joined.items():
            if whole.dtype.kind == "U":
                joined[name] = np.append(whole, part[name])
            else:
                place = whole.swapaxes(0, axis)[end - size : end].swapaxes(0, axis)
                place[...] = part[name]
                part[name] = place  # the part may still be waiting for its checkpoint
    return joined


def _room_for(values: np.ndarray, starts: int, axis: int) -> np.ndarray:
    if values.dtype.kind == "U":
        return values[:0]
    shape = list(values.shape)
    shape[axis] = starts
    return np.empty(shape, values.dtype)
