"""Times every job, beside its peers in the same run, and rewrites the table in docs/speed.md.

Words on the command line pick some jobs, and only their rows are rewritten. The table is saved after each
job, so a run that fails or is interrupted keeps what it has finished. PyTorch is not among the pinned tools:
to time it too, name a Python that has it in TORCH_PYTHON.
"""

import json
import os
import re
import shutil
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from unittest import mock

import inputs
import speed_table
import timing
from jobs import JOBS

HERE = Path(__file__).resolve().parent
TRADEWIND = Path(sys.executable).with_name("tradewind")
ON_ALL_CORES = ("monthly", "zebiak_cane")
ON_ONE_CORE = ("reservoir", "precursors", "review", "networks")
RUN_AGAIN_UNDER = 20  # seconds; after a longer cold run, the function shows the time with warm caches
CALL_AGAIN_UNDER = 5  # seconds; in a longer call, the imports hardly count
LARGE_CALL_UNDER = 12  # seconds of the command, which a longer job's function would only repeat
CALLS = """
import time
began = time.perf_counter()
import tradewind as tw
{setup}
for run in (2, 3):
    {call}
    print('seconds', seconds := time.perf_counter() - began)
    if seconds > {again_under}:
        break
    began = time.perf_counter()
"""
# A peer's imports do not count. Nor does its warming up, which matters only in a short job.
PEER_SETUP = "import peers, xarray as xr; peers.load(); began = time.perf_counter()"
CLIENT_SETUP = "import os, distributed; client = distributed.Client(os.environ['TRADEWIND_SCHEDULER'])"
peer_times = {}


def time_job(job, folder):
    """The usual size runs first, with empty caches. The large size finds the code that it compiled."""
    with (
        tempfile.TemporaryDirectory() as cache,
        cluster(job.workers) if job.workers else nullcontext({}) as scheduler,
    ):
        caches = dict.fromkeys(["TRADEWIND_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"], cache)
        path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
        environment = os.environ | caches | scheduler | {"PYTHONPATH": path}
        for size, scale in zip(job.sizes, (1, 10), strict=False):
            (place := folder / str(scale)).mkdir(exist_ok=True)
            time_size(job, size, scale, {"cwd": place, "env": environment})


def time_size(job, size, scale, options):
    values = {
        "scale": scale,
        "first": 2025 - 23 * scale,
        "recent": 2025 - 2 * scale,
        "members": 32 * scale,
        "last": 20 + 3 * scale,
    }
    inputs.make_those_in(f"{job.command} {job.python}", options["cwd"], scale)
    out = options["cwd"] / "out"

    def run_command(run):
        shutil.rmtree(out, ignore_errors=True)
        return timing.process([TRADEWIND, *job.command.format(**values, run=run).split()], **options)

    def run_python(call, setup, again_under):
        code = CALLS.format(call=call.format(**values), setup=setup, again_under=again_under)
        printed = timing.output(["-c", code], **options)  # a peer may print words of its own
        return [float(seconds) for seconds in re.findall(r"^seconds (\S+)$", printed, re.MULTILINE)]

    cold, warm, python, peer = "", "", [], ()
    if job.command:
        if scale == 1:
            cold, memory = run_command(0)
        if scale > 1 or cold < RUN_AGAIN_UNDER:
            warm, memory = run_command(1)
    else:
        shutil.rmtree(out, ignore_errors=True)
        seconds, memory = timing.process(
            [sys.executable, "-c", f"import tradewind as tw; {job.python}"], **options
        )
        python = [seconds]
    if job.result:
        memory = f"{memory}, for a result of {(out / job.result).stat().st_size / 1e6:.0f}"
    if job.command and (scale == 1 or warm < LARGE_CALL_UNDER):
        again_under = 60 if job.workers or (job.peer and scale == 1) else CALL_AGAIN_UNDER
        python = run_python(job.python, CLIENT_SETUP if job.workers else "", again_under)
    if job.peer and scale == 1:
        if job.peer not in peer_times:
            peer_times[job.peer] = run_python(job.peer[1], PEER_SETUP, 10)[-1]
        peer = job.peer[0], peer_times[job.peer]
    timing.record(job.name, size, (cold, warm, memory), [*python, "", ""][:2], *peer)


@contextmanager
def cluster(workers):
    """Start a Dask cluster of one-thread workers on this machine, and yield the variable that names it."""
    from distributed import LocalCluster

    with mock.patch.dict(os.environ):  # Dask sets variables for its workers, which would slow later jobs
        local = LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
    with local:
        yield {"TRADEWIND_SCHEDULER": local.scheduler_address}


def time_module(module):
    """Run a module's own rows in a new process, since JAX sizes its threads when it starts."""
    with timing.one_core() if module in ON_ONE_CORE else nullcontext():
        code = f"import json, timing, {module} as m; m.run(); print(json.dumps(timing.rows))"
        *lines, found = timing.output(["-c", code], cwd=HERE).splitlines()
    print(*lines, sep="\n")
    timing.rows += json.loads(found)


def main(words):
    began, failed = time.perf_counter(), []
    with tempfile.TemporaryDirectory() as folder:
        commands = [(f"{job.name} {job.command}", partial(time_job, job, Path(folder))) for job in JOBS]
        monthly, *others = [(f"{name}.py", partial(time_module, name)) for name in ON_ALL_CORES + ON_ONE_CORE]
        parts = [monthly, *commands, *others]
        chosen = [part for part in parts if not words or any(word in part[0] for word in words)]
        for name, work in chosen:
            try:
                work()
            except Exception:
                traceback.print_exc()
                failed.append(name)
            finally:
                speed_table.update(timing.rows)
    print(f"That took {(time.perf_counter() - began) / 60:.1f} minutes.")
    if failed or not chosen:
        sys.exit(
            "\n".join(["These failed:", *failed]) if failed else "No job has any of those words in its name."
        )
    if not words:
        speed_table.write(timing.rows)  # which drops the rows of jobs that no longer exist


if __name__ == "__main__":
    main(sys.argv[1:])
