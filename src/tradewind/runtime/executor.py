"""Decides where independent jobs run: on a cluster, in threads, in processes, or here."""

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from typing import Generic, TypeVar

from tradewind.runtime import cluster, worker
from tradewind.runtime.progress import Progress, tracked

Item = TypeVar("Item")
Result = TypeVar("Result")
PROCESS_START = 2.5  # seconds for a new process to import what it needs


def cores() -> int:
    """Those that this process may use, which on a cluster are fewer than the machine has."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("TRADEWIND_CORES", "")
    return min(allowed, max(int(asked), 1)) if asked.isdecimal() else allowed


class Executor(Generic[Item, Result]):
    """Does one kind of ``work``, which must give the same result wherever it runs.

    An active Dask client takes it. Otherwise compiled work, which lets go of Python's lock, runs in threads;
    and other work runs here until its pace shows that starting processes would pay.
    """

    def __init__(self, work: Callable[[Item], Result], *, releases_gil: bool, picklable: bool = True) -> None:
        self._work, self._releases_gil, self._picklable = work, releases_gil, picklable
        self._seconds: list[float] = []
        self._has_processes, self._cores_busy = False, 0.0

    def map(
        self, items: Sequence[Item], description: str = "", progress: Progress | None = None
    ) -> list[Result]:
        with closing(self.results(items)) as results:
            return [next(results) for _ in tracked(items, description, progress)]

    def results(self, items: Sequence[Item]) -> Generator[Result, None, None]:
        """In order, each as soon as it is there."""
        if len(items) < 2 or worker.is_working.get():
            yield from map(self._work, items)
        elif self._picklable and (client := cluster.active_client()):
            yield from cluster.results(client, self._payload, items, self._releases_gil)
        elif self._releases_gil:
            yield from self._in_threads(items)
        else:
            yield from self._here_or_in_processes(items)

    @cached_property
    def _payload(self) -> bytes:
        return worker.packed(self._work)

    def _in_threads(self, items: Sequence[Item]) -> Iterator[Result]:
        pool = ThreadPoolExecutor(cores())
        try:
            yield from pool.map(lambda item: worker.run(self._work, item), items)
        finally:
            pool.shutdown(cancel_futures=True)

    def _here_or_in_processes(self, items: Sequence[Item]) -> Iterator[Result]:
        done = 0
        while done < len(items):
            if self._picklable and (self._has_processes or self._processes_pay(len(items) - done)):
                try:
                    for result in self._in_processes(items[done:]):
                        done += 1
                        yield result
                except worker.TransferError:
                    self._picklable = False
                continue
            began, spent = time.perf_counter(), time.process_time()
            result = self._work(items[done])
            self._seconds.append(time.perf_counter() - began)
            self._cores_busy = (time.process_time() - spent) / max(self._seconds[-1], 1e-9)
            done += 1
            yield result

    def _processes_pay(self, left: int) -> bool:
        """The first job also imports, compiles and fills caches, as each new process would have to."""
        if len(self._seconds) < 2 or self._cores_busy > 1.4:
            return False
        alone = left * self._seconds[-1]
        return PROCESS_START + self._seconds[0] - self._seconds[-1] + alone / min(cores(), left) < 0.8 * alone

    def _in_processes(self, items: Sequence[Item]) -> Iterator[Result]:
        from joblib import Parallel, delayed

        payload, self._has_processes = self._payload, True
        pool = Parallel(cores(), backend="loky", return_as="generator", batch_size=1, max_nbytes=None)
        return pool(delayed(worker.run_packed)(payload, item, False) for item in items)


def parallel_map(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    description: str = "",
    progress: Progress | None = None,
) -> list[Result]:
    """Compiled work, on the cluster if there is one."""
    return Executor(work, releases_gil=True).map(items, description, progress)


def in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    description: str = "",
    progress: Progress | None = None,
) -> list[Result]:
    """Compiled work that is not worth sending to another machine."""
    return Executor(work, releases_gil=True, picklable=False).map(items, description, progress)
