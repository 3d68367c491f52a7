"""Clocks, and the rows of the table that they fill."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

rows = []
# A child inherits its parent's peak memory, so a small go-between starts it.
_GO_BETWEEN = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 // 10**6)
"""


def record(job, size, command=("", "", ""), python=("", ""), peer="", theirs=""):
    cells = [job, size, *command, *python, peer, theirs, theirs and theirs / python[1]]
    rows.append([_short(cell) if isinstance(cell, float) else str(cell) for cell in cells])
    print(" | ".join(rows[-1]), flush=True)


def compared(job, size, ours, peer, theirs):
    """A row for an inner loop, which has no command."""
    record(job, size, python=("", ours), peer=peer, theirs=theirs)


def cpu(job, repeats=3):
    """The best of a few runs, so that imports and compilation do not count, and the last result."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        result = job()
        times.append(time.process_time() - began)
    return min(times), result


def process(line, **options):
    """Wall seconds and peak megabytes."""
    seconds, memory = output(["-c", _GO_BETWEEN, *line], **options).split()
    return float(seconds), int(memory)


def output(arguments, python=sys.executable, **options):
    done = subprocess.run([python, *map(str, arguments)], capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


@contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    with threadpool_limits(1):
        yield
    os.sched_setaffinity(0, cores)


def _short(number):
    return f"{float(f'{number:.2g}'):,g}"
