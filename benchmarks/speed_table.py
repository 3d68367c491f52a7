"""Reads and rewrites the table in docs/speed.md."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs/speed.md"
COLUMNS = (
    "Job", "Size", "Command, cold", "Command, warm", "Memory (MB)", "Python, first", "Python, again",
    "Peer", "Peer's time", "Times faster",
)  # fmt: skip
TABLE = re.compile(r"^\| Job \| Size .*\n(\|.*\n)*", re.MULTILINE)


def read():
    lines = TABLE.search(PAGE.read_text()).group().splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def write(rows):
    text = "".join(f"| {' | '.join(row)} |\n" for row in (COLUMNS, ["---"] * len(COLUMNS), *rows))
    PAGE.write_text(TABLE.sub(lambda _: text, PAGE.read_text()))


def update(rows):
    """Put rows in place of those with their job and size. A new size goes below the job's others."""
    table = by_job(read())
    for job, sizes in by_job(rows).items():
        table[job] = table.get(job, {}) | sizes
    write([row for sizes in table.values() for own in sizes.values() for row in own])


def by_job(rows):
    """The rows of each job and size, of which there is one for each peer."""
    jobs = {}
    for row in rows:
        jobs.setdefault(row[0], {}).setdefault(row[1], []).append(row)
    return jobs
