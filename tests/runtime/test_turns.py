import threading

import pytest

from tradewind.runtime import executor, turns
from tradewind.runtime.executor import Executor


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(executor, "cores", lambda: 2)


def test_threads_meet_in_long_calls_and_nowhere_else(monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE", 20)
    meeting, inside = threading.Barrier(2, timeout=20), []

    def work(item):
        with turns.long_call():
            meeting.wait()
        inside.append(item)
        threading.Event().wait(0.01)
        return inside.pop(), len(inside)

    assert Executor(work, releases_gil=True, takes_turns=True).map(range(4)) == [(k, 0) for k in range(4)]


def test_a_thread_that_waits_for_another_in_its_turn_does_not_block_it(monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE", 0.05)
    meeting = threading.Barrier(2, timeout=20)
    assert sorted(Executor(lambda _: meeting.wait(), releases_gil=True, takes_turns=True).map([0, 1])) == [
        0,
        1,
    ]


def test_an_error_in_a_long_call_gives_up_the_turn():
    def work(item):
        with turns.long_call():
            return 1 / item

    both = Executor(work, releases_gil=True, takes_turns=True)
    with pytest.raises(ZeroDivisionError):
        both.map([0, 1])
    assert both.map([1, 2]) == [1, 0.5]


def test_a_thread_keeps_its_turn_through_work_that_takes_turns_of_its_own(monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE", 20)
    inside = []

    def work(item):
        list(Executor(abs, releases_gil=True, takes_turns=True).followed_up([item], lambda one, _: one))
        inside.append(item)
        threading.Event().wait(0.01)
        return inside.pop(), len(inside)

    assert Executor(work, releases_gil=True, takes_turns=True).map(range(4)) == [(k, 0) for k in range(4)]
