"""Lets threads take turns at Python code, and run side by side only in long compiled calls.

NumPy lets go of the interpreter in nearly every operation, however small. Two threads that both do many
small ones hand it back and forth thousands of times a second, and lose more time than they gain.

Turns only save time. So a thread that has waited long goes on until its next long call, and none can block
another.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE = 1.0  # seconds
_this_thread = threading.local()


@contextmanager
def in_turn(turn: threading.Lock) -> Iterator[None]:
    """Wait until no other thread holds the ``turn``. A thread that already takes turns keeps to those."""
    if getattr(_this_thread, "turn", None):
        yield
        return
    _this_thread.turn = turn
    _take()
    try:
        yield
    finally:
        _give_up()
        _this_thread.turn = None


@contextmanager
def long_call() -> Iterator[None]:
    """Give up any turn during compiled work that releases the interpreter for a millisecond or so."""
    _give_up()
    yield
    _take()


def _take() -> None:
    _give_up()
    if (turn := getattr(_this_thread, "turn", None)) and turn.acquire(timeout=PATIENCE):
        _this_thread.held = turn


def _give_up() -> None:
    if held := vars(_this_thread).pop("held", None):
        held.release()
