"""The loop over folds, which every kind of hindcast shares."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tradewind.evaluate.splits import Fold
from tradewind.runtime.checkpoints import Arrays, Checkpoints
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
        The axis of every array that runs along the starts.
    depends_on
        Everything besides the folds and Tradewind's own code that decides the result. If it is given, an
        interrupted run resumes from its finished folds. Leave it out for a user's code, which can change.
    releases_gil, picklable
        Whether the work may run in threads, and whether it may be sent to other processes.
    seconds
        The rough cost of one fold, which decides whether starting other processes would pay.

    Returns
    -------
    dict of numpy.ndarray
        Each array that every fold returned, joined in the order of the folds.
    """
    executor = Executor(forecast_fold, releases_gil=releases_gil, picklable=picklable, seconds=seconds)
    checkpoints = Checkpoints() if depends_on is None else Checkpoints.of(depends_on, folds)
    parts = checkpoints.map(executor, folds, description, progress)
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    # Each array leaves its parts as it is joined, so that a large result is not held twice.
    return {name: np.concatenate([part.pop(name) for part in parts], axis) for name in shared}
