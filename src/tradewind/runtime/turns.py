"""Lets threads take turns at Python code, and run side by side only in long compiled calls.

NumPy lets go of the interpreter in nearly every operation, however small. Two threads that both do many
small ones hand it back and forth thousands of times a second, and lose more time than they gain.

Turns only save time. So a thread that has waited long goes on without them, and none can block another.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE = 1.0  # seconds
_this_thread = threading.local()


@contextmanager
def in_turn(turn: threading.Lock) -> Iterator[None]:
    """Wait until no other thread holds the ``turn``."""
    _take(turn)
    try:
        yield
    finally:
        _give_up()


@contextmanager
def long_call() -> Iterator[None]:
    """Give up any turn during compiled work that releases the interpreter for a millisecond or so."""
    turn = _give_up()
    yield
    if turn:
        _take(turn)


def _take(turn: threading.Lock) -> None:
    _give_up()
    if turn.acquire(timeout=PATIENCE):
        _this_thread.turn = turn


def _give_up() -> threading.Lock | None:
    if turn := vars(_this_thread).pop("turn", None):
        turn.release()
    return turn
