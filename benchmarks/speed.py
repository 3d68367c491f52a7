"""Times every job, beside its peers in the same run, and rewrites the table in docs/speed.md.

Words on the command line pick some jobs, which are then only printed. PyTorch is not among the pinned tools:
to time it too, name a Python that has it in TORCH_PYTHON.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import inputs
import timing
import zebiak_cane
from jobs import JOBS

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs/speed.md"
TWICE = """
import tempfile, time
began = time.perf_counter()
import tradewind as tw
{imports}
for _ in range({count}):
    {call}
    print(time.perf_counter() - began)
    began = time.perf_counter()
"""
INNER_LOOPS = ("reservoir", "precursors", "review", "networks")
peer_times = {}


def time_job(job, size, scale, folder):
    values = {"scale": scale, "first": 2025 - 23 * scale, "members": 32 * scale}
    command = job.command.format(**values)
    for name, make in inputs.MAKERS.items():
        is_needed = name in command or ("settings" in command and name == "sst.nc")
        if is_needed and not (folder / name).exists():
            make(folder / name, scale)
    with tempfile.TemporaryDirectory() as cache:
        caches = dict.fromkeys(["TRADEWIND_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"], cache)
        options = {"cwd": folder, "env": os.environ | caches | {"PYTHONPATH": str(HERE)}}

        def run_command():
            shutil.rmtree(folder / "out", ignore_errors=True)
            return timing.process([Path(sys.executable).with_name("tradewind"), *command.split()], **options)

        def run_python(call, imports="", count=2):
            code = TWICE.format(call=call.format(**values), imports=imports, count=count)
            return [float(line) for line in timing.output(["-c", code], **options).splitlines()[-count:]]

        cold, warm, python = run_command(), run_command(), run_python(job.python)
        # A peer's imports do not count. Nor does its warming up, which matters only in a short job.
        imports = "import peers, xarray as xr; peers.load(); began = time.perf_counter()"
        if job.peer and (job.peer, scale) not in peer_times:
            once = run_python(job.peer[1], imports, 1)[0]
            peer_times[job.peer, scale] = once if once > 10 else run_python(job.peer[1], imports)[1]
        peer = (job.peer[0], peer_times[job.peer, scale]) if job.peer else ()
    name = re.sub(r" --(?!model|full|noise|quick)[a-z-]+(=\S+| [^-]\S*)?| (?!forecasts)\S+\.\w+", "", command)
    timing.record(f"`{name}`", size, (cold[0], *warm), python, *peer)


def main(words):
    def is_wanted(name):
        return not words or any(word in name for word in words)

    with tempfile.TemporaryDirectory() as folder:
        for job in filter(lambda job: is_wanted(job.command), JOBS):
            for size, scale in zip(job.sizes, (1, 10), strict=False):
                Path(folder, str(scale)).mkdir(exist_ok=True)
                time_job(job, size, scale, Path(folder, str(scale)))
    if is_wanted("zebiak_cane.py"):
        zebiak_cane.run()
    for module in INNER_LOOPS:
        if is_wanted(module + ".py"):
            # In a new process, since JAX sizes its threads when it starts.
            with timing.one_core():
                code = f"import json, timing, {module} as m; m.run(); print(json.dumps(timing.rows))"
                *lines, found = timing.output(["-c", code], cwd=HERE).splitlines()
            print(*lines, sep="\n")
            timing.rows += json.loads(found)
    if not words:
        table = re.compile(r"^\| Job \| Size .*\n(\|.*\n)*", re.MULTILINE)
        PAGE.write_text(table.sub(lambda _: timing.table(), PAGE.read_text()))


if __name__ == "__main__":
    main(sys.argv[1:])
