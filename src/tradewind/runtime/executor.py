"""Decides where independent jobs run: on a cluster, in threads, in processes, or one after another."""

import os
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from contextvars import copy_context
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Generic, TypeVar

from tradewind.runtime import cluster, turns, worker
from tradewind.runtime.progress import Progress, tracked

Item = TypeVar("Item")
Result = TypeVar("Result")
PROCESS_START = 4.0  # seconds that worker processes must save, to pay for their imports


def cores() -> int:
    """The number of cores that this process may use, which on a cluster is fewer than the machine has."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("TRADEWIND_CORES", "")
    return min(allowed, max(int(asked), 1)) if asked.isdecimal() else allowed


@dataclass(eq=False)
class Executor(Generic[Item, Result]):
    """Applies ``work`` to many items. The result must be the same wherever it runs.

    An active Dask client takes any ``picklable`` work. Otherwise, work that ``releases_gil`` runs in threads.
    Other work runs in local processes if they would save time, and else in this one. That choice rests on
    ``seconds``, the cost of one item as the caller declares it, so the same job always runs the same way.
    Threads whose work ``takes_turns`` run side by side only inside a `turns.long_call`.
    """

    work: Callable[[Item], Result]
    _: KW_ONLY
    releases_gil: bool
    picklable: bool = True
    seconds: float = 0
    takes_turns: bool = False
    _turn: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def map(self, items: Sequence[Item], label: str = "", progress: Progress | None = None) -> list[Result]:
        """Return the results in order, and show the progress under that label."""
        with closing(self.results(items)) as results:
            return [next(results) for _ in tracked(items, label, progress)]

    def results(self, items: Sequence[Item]) -> Generator[Result, None, None]:
        """Yield the results in order, each as soon as it is ready."""
        if len(items) < 2 or worker.is_worker.get():
            yield from map(self.work, items)
        elif self.picklable and (client := cluster.active_client()):
            yield from cluster.results(client, self._payload, items, self.releases_gil)
        elif self.releases_gil and cores() > 1:
            yield from self._in_threads(items)
        elif self.picklable and self.seconds * len(items) * (1 - 1 / cores()) > PROCESS_START:
            yield from self._in_processes(items)
        else:
            yield from map(self.work, items)

    def followed_up(
        self, items: Sequence[Item], follow_up: Callable[[Item, Result], Item | None]
    ) -> Generator[Result, None, None]:
        """Follow each item with a second, in the same process, and yield the results of those in order.

        ``follow_up`` is called here with each item and its result, in order. It gives the second item, or
        None. Local processes are not used, since none can be chosen for an item.
        """
        if len(items) > 1 and not worker.is_worker.get() and (client := cluster.active_client()):
            yield from cluster.followed_up(client, self._payload, items, follow_up, self.releases_gil)
            return
        with closing(replace(self, picklable=False).results(items)) as results:
            for item, result in zip(items, results, strict=True):
                if (second := follow_up(item, result)) is not None:
                    yield self._run(second)

    @cached_property
    def _payload(self) -> bytes:
        return worker.pack(self.work)

    def _run(self, item: Item) -> Result:
        with turns.in_turn(self._turn) if self.takes_turns else nullcontext():
            return worker.run(self.work, item)

    def _in_threads(self, items: Sequence[Item]) -> Iterator[Result]:
        # Of threads that take turns, one is mostly waiting for its own.
        pool, context = ThreadPoolExecutor(cores() + 1 if self.takes_turns else cores()), copy_context()
        try:
            yield from pool.map(lambda item: context.copy().run(self._run, item), items)
        finally:
            pool.shutdown(cancel_futures=True)

    def _in_processes(self, items: Sequence[Item]) -> Iterator[Result]:
        from joblib import Parallel, delayed

        pool = Parallel(cores(), backend="loky", return_as="generator", batch_size=1, max_nbytes=None)
        finished = 0
        try:
            payload = self._payload
            for result in pool(delayed(worker.run_payload)(payload, item, False) for item in items):
                finished += 1
                yield result
        except worker.TransferError as error:
            warnings.warn(f"Running on one core. {error}", stacklevel=1)
            self.picklable = False
            yield from map(self.work, items[finished:])


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], label: str = "", progress: Progress | None = None
) -> list[Result]:
    """Run compiled work on the cluster if there is one, and otherwise in threads."""
    return Executor(work, releases_gil=True).map(items, label, progress)


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], label: str = "", progress: Progress | None = None
) -> list[Result]:
    """Run compiled work that is too small to send to another machine."""
    return Executor(work, releases_gil=True, picklable=False).map(items, label, progress)
