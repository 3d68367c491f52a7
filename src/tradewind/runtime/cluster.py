"""Sends jobs to a ``dask.distributed`` cluster."""

import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from tradewind import extras
from tradewind.errors import InputError
from tradewind.runtime import worker

CONNECT_TIMEOUT = 10  # seconds


def connect(address: str) -> Any:
    """Connect a client, which is the active one until it is closed."""
    extras.require("cluster", "A Dask scheduler")
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_TIMEOUT)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one, and give it as tcp://HOST:PORT."
        ) from error


def active_client() -> Any:
    """Return any active client; or None inside a task, where waiting for others could stall the cluster."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    with suppress(ValueError):
        distributed.get_worker()
        return None
    with suppress(ValueError):
        return distributed.default_client()
    return None


def results(client: Any, payload: bytes, items: Sequence[Any], releases_gil: bool) -> Iterator[Any]:
    """Yield the results in order."""
    with _submitting(client, payload, releases_gil) as submit:
        for future in [submit(item, priority=-number) for number, item in enumerate(items)]:
            yield _taken(future)[1]


def followed_up(
    client: Any,
    payload: bytes,
    items: Sequence[Any],
    follow_up: Callable[[Any, Any], Any],
    releases_gil: bool,
) -> Iterator[Any]:
    """As `Executor.followed_up`. Second items go ahead of any first ones that are waiting."""
    with _submitting(client, payload, releases_gil) as submit:
        firsts = [submit(item, priority=-number) for number, item in enumerate(items)]
        seconds: deque[Any] = deque()
        for item, first in zip(items, firsts, strict=True):
            address, result = _taken(first)
            if (second := follow_up(item, result)) is not None:
                seconds.append(submit(second, priority=1, workers=[address], allow_other_workers=True))
            while seconds and seconds[0].done():
                yield _taken(seconds.popleft())[1]
        for future in seconds:
            yield _taken(future)[1]


@contextmanager
def _submitting(client: Any, payload: bytes, releases_gil: bool) -> Iterator[Callable[..., Any]]:
    """Give a function that submits one item, and release all the tasks at the end."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    futures = []

    def submit(*arguments: Any, **options: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            futures.append(client.submit(*arguments, pure=False, **options))
        return futures[-1]

    try:
        shared = submit(bytes, payload)  # as a task, since scattered data die with their worker
        # Dask would search the item itself for tasks, but does not look inside a partial function.
        yield lambda item, **options: submit(partial(_run, item, releases_gil), shared, **options)
    except KilledWorker as error:
        raise InputError("One job stopped several workers in turn. Give each worker more memory.") from error
    except (CancelledError, ClosedClientError) as error:
        raise InputError("The scheduler was lost. Restart it, and repeat the command to resume.") from error
    finally:
        for future in futures:
            future.release()


def _run(item: Any, releases_gil: bool, payload: bytes) -> tuple[str, Any]:
    """The worker's address, and the item's result."""
    from distributed import get_worker

    return get_worker().address, worker.run_payload(payload, item, releases_gil)


def _taken(future: Any) -> Any:
    result = future.result()
    future.release()
    return result
