"""Link strength through time, from daily or weekly fields or stations."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind.errors import InputError
from tradewind.precursors.series import link_strength
from tradewind.precursors.series.job import TEMPERATURES, Job, Sources
from tradewind.precursors.series.link_strength import Windows
from tradewind.precursors.series.nodes import Layout, Region
from tradewind.precursors.series.record import MEAN_SPIN_UP, Record
from tradewind.prepare import Box
from tradewind.prepare.series import Years
from tradewind.runtime.progress import Progress
from tradewind.timeline import Floats

PACIFIC, EQUATOR = Box(-30, 30, 120, 285), Box(-2, 2, 195, 280)
SOUTHERN_BASIN = (232.5, 277.5)  # the longitudes of the paper's two basin nodes at 7.5°S
MAX_LINKS = 250_000


def links(
    data: Sources,
    *,
    variable: str | None = None,
    box: Region = PACIFIC,
    spacing: float = 7.5,
    points: ArrayLike | None = None,
    own_nodes: bool = False,
    basin: Region | Sequence[str] | None = None,
    average: bool = True,
    anomalies: bool = False,
    window: int = 365,
    lags: int = 200,
    every: int = 10,
    scaling: str = "pearson",
    surrogate: bool = False,
    seed: int = 0,
    years: Years | None = None,
    out: str | Path | None = None,
    extend: bool = False,
    mirror: str | Path | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """The mean link strength S(t) between the El Niño basin and the other nodes, and the links' attributes.

    Nodes lie ``spacing`` degrees apart in ``box``, each the ``average`` of its cells or else the nearest; or
    at ``points`` (latitude, longitude); or at the data's ``own_nodes``, as stations always do. ``basin`` is a
    box, or the names of stations. ``window``, ``lags`` and ``every`` are in days. ``anomalies`` says that the
    values need no seasonal cycle removed. ``surrogate`` adds ``uncoupled_link_strength``.

    With ``extend``, only dates after those in the file ``out`` are computed.
    """
    if not (30 <= window <= 3650 and 1 <= lags <= 1000 and 1 <= every <= 365):
        raise InputError("In days, window must be 30 to 3650, lags 1 to 1000, and every 1 to 365.")
    layout = Layout.of(Box.of(box), spacing, points, own_nodes, spacing / 2 * average)
    settings = {"precursor": "links", **layout.described(), "basin": basin, "anomalies": anomalies}
    settings |= {"window": window, "lags": lags, "every": every, "scaling": scaling}
    job = Job(settings | {"surrogate": surrogate, "seed": seed}, out, extend, years, mirror)
    record = job.record(layout, job.open(data, variable, TEMPERATURES))
    is_basin = _basin(record, basin)
    windows = Windows(record.steps(window), record.steps(lags), record.steps(every), scaling)
    first = max(windows.span, 0 if anomalies else record.steps(365 * MEAN_SPIN_UP))
    record.check_length(first, "link strength")
    ends = job.wanted(record, np.arange(first - 1, len(record.values), windows.every))
    departures = record.values if anomalies else record.anomalies(MEAN_SPIN_UP)
    counted = record.counted(departures, ends, windows.length, windows.lags)
    values = record.filled(departures)[ends[0] + 1 - windows.span : ends[-1] + 1]

    means = link_strength.link_means(values, is_basin, counted, windows, progress)
    found = {
        name: column * (record.step if name.startswith("lag") else 1)
        for name, column in zip(link_strength.STATISTICS, means.T, strict=True)
    }
    if surrogate:
        found["uncoupled_link_strength"] = link_strength.uncoupled_strength(
            values, is_basin, counted, windows, seed, progress
        )
    meanings = link_strength.STATISTICS | {"uncoupled_link_strength": "S of surrogate nodes without coupling"}
    return job.finish(record.dates(ends), found, meanings)


def in_papers_basin(lat: Floats, lon: Floats) -> np.ndarray:
    return EQUATOR.holds(lat, lon) | ((lat == -7.5) & np.isin(lon % 360, SOUTHERN_BASIN))


def _basin(record: Record, basin: Region | Sequence[str] | None) -> np.ndarray:
    names = basin.split(",") if isinstance(basin, str) else [str(part) for part in basin or ()]
    if any(name in record.names.tolist() for name in names):
        if unknown := [str(name) for name in names if name not in record.names.tolist()]:
            raise InputError(
                f"The basin names {', '.join(unknown)}, which the data lack. Check the spelling."
            )
        is_basin = np.isin(record.names, names)
    elif basin is None:
        is_basin = in_papers_basin(record.lat, record.lon)
    else:
        is_basin = Box.of(",".join(names)).holds(record.lat, record.lon)
    if is_basin.all() or not is_basin.any():
        raise InputError(
            f"{'Every' if is_basin.any() else 'No'} node lies in the basin, and links need both sides. Give "
            "--basin as a box (south,north,west,east), or as the names of stations."
        )
    if (count := int(is_basin.sum() * (~is_basin).sum())) > MAX_LINKS:
        raise InputError(f"These nodes make {count:,} links, past the limit of {MAX_LINKS:,}. Choose fewer.")
    return is_basin
