"""Lets threads take turns at Python code, and run side by side only in long compiled calls.

NumPy lets go of the interpreter in nearly every operation, however small. Two threads that both do many
small ones hand it back and forth thousands of times a second, and lose more time than they gain.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_turn, _this_thread = threading.Lock(), threading.local()


@contextmanager
def in_turn() -> Iterator[None]:
    """Wait until no other thread is having its turn. The code inside must not wait for one that needs it."""
    if getattr(_this_thread, "has_turn", False):
        yield
        return
    with _turn:
        _this_thread.has_turn = True
        try:
            yield
        finally:
            _this_thread.has_turn = False


@contextmanager
def long_call() -> Iterator[None]:
    """Give up any turn during compiled work that releases the interpreter for a millisecond or so."""
    if not getattr(_this_thread, "has_turn", False):
        yield
        return
    _this_thread.has_turn = False
    _turn.release()
    try:
        yield
    finally:
        _turn.acquire()
        _this_thread.has_turn = True
