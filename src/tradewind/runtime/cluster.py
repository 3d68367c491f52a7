"""Sends jobs to a ``dask.distributed`` cluster."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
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
    """Yield the results in order. The payload goes as a task, since scattered data die with their worker."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    futures = []
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(bytes, payload, pure=False)
            futures = [
                client.submit(worker.run_payload, shared, item, releases_gil, pure=False, priority=-number)
                for number, item in enumerate(items)
            ]
        for future in futures:
            yield future.result()
            future.release()
    except KilledWorker as error:
        raise InputError("One job stopped several workers in turn. Give each worker more memory.") from error
    except (CancelledError, ClosedClientError) as error:
        raise InputError("The scheduler was lost. Restart it, and repeat the command to resume.") from error
    finally:
        for future in futures:
            future.release()
