"""What runs on a worker, be it a thread, a local process or a machine of a cluster."""

import pickle
import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from threadpoolctl import threadpool_limits

from tradewind._version import __version__
from tradewind.errors import InputError

# A worker has one core's share, so the work that it runs must not start workers of its own.
is_worker: ContextVar[bool] = ContextVar("is_worker", default=False)
_one_at_a_time = threading.Lock()


class TransferError(InputError):
    """Work that cannot be taken to another process."""


def run(work: Callable[[Any], Any], item: Any) -> Any:
    token = is_worker.set(True)
    try:
        return work(item)
    finally:
        is_worker.reset(token)


def pack(work: Callable[[Any], Any]) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps((__version__, work))
    except Exception as error:
        raise TransferError(
            f"The job cannot be sent to the workers ({error}). Keep open files and locks out of the model."
        ) from error


def run_payload(payload: bytes, item: Any, releases_gil: bool) -> Any:
    """Run one item. Python code runs one at a time, since users' models may share state such as a seed."""
    if releases_gil:
        return run(_unpack(payload), item)
    with _one_at_a_time:
        return run(_unpack(payload), item)


@lru_cache(maxsize=1)
def _unpack(payload: bytes) -> Callable[[Any], Any]:
    """Load the work once for all the items of a job, so that it can remember what they share."""
    try:
        version, work = pickle.loads(payload)
    except Exception as error:
        raise TransferError(
            f"A worker could not load the job ({error}). Install the same packages and modules there."
        ) from error
    if version != __version__:
        raise TransferError(f"A worker has Tradewind {__version__}, not {version}. Install the same one.")
    threadpool_limits(1)
    return work
