"""The clusters of a correlation network through time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from tradewind.errors import InputError
from tradewind.precursors.series import clusters, nodes
from tradewind.precursors.series.job import TEMPERATURES, Job, Sources
from tradewind.precursors.series.nodes import GLOBE, Layout, Region
from tradewind.precursors.series.record import DEVIATION_SPIN_UP, MEAN_SPIN_UP
from tradewind.prepare import Box
from tradewind.prepare.series import Years
from tradewind.runtime.executor import in_threads
from tradewind.runtime.progress import Progress
from tradewind.timeline import Floats

SEA_LEVEL_BOX = Box(-20, 20, 140, 280)
SEA_LEVELS = ("ssh", "sshg", "zos", "sla", "adt", "sossheig", "thermocline")
TREND_PRIOR_YEARS = 10


def percolation(
    data: Sources,
    *,
    variable: str | None = None,
    box: Region = SEA_LEVEL_BOX,
    spacing: float | Sequence[float] = (1.5, 4.5),
    points: ArrayLike | None = None,
    own_nodes: bool = False,
    threshold: float = 0.9,
    skewness_threshold: float = 0.6,
    window: int = 364,
    sample: int = 7,
    every: int = 28,
    lags: int = 0,
    remove_cycle: bool = False,
    detrend: bool = True,
    globe: bool = False,
    monthly: bool = False,
    second: Sources | None = None,
    second_variable: str | None = None,
    years: Years | None = None,
    out: str | Path | None = None,
    extend: bool = False,
    mirror: str | Path | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Cluster fractions, the giant component, its largest jump and the zonal skewness of a network.

    The defaults are Nooteboom's: a ``sample`` every 7 days through the ``window``, the seasonal cycle kept,
    and a link wherever the correlation's size passes ``threshold``. ``globe`` is Meng's network in their
    place: even nodes over the globe, standardised daily anomalies, lags to 200 days, and one value a year.
    ``monthly`` admits monthly data. A ``second`` source, or a ``second_variable`` of the same one, adds the
    two fields' cross clustering and algebraic connectivity. The rest is as in `links`.
    """
    layout = Layout.of(Box.of(box), spacing, points, own_nodes)
    if globe:
        layout, detrend = Layout(GLOBE, nodes.even_globe()), False
        window, sample, every, lags = 365, 1, 365, 200
    if not (0 < min(threshold, skewness_threshold) <= max(threshold, skewness_threshold) < 1):
        raise InputError("A threshold is the size of a correlation, so it must lie between 0 and 1.")
    if not (1 <= sample <= window / 5 and window <= 3650 and 0 <= lags <= 1000 and 1 <= every <= 365):
        raise InputError("In days, window must be 5 samples to 3650, lags 0 to 1000, and every 1 to 365.")
    settings = {
        "precursor": "percolation",
        **layout.described(),
        "remove_cycle": remove_cycle,
        "detrend": detrend,
    }
    settings |= {"threshold": threshold, "skewness_threshold": skewness_threshold, "second": second_variable}
    settings |= {"window": window, "sample": sample, "every": every, "lags": lags}
    job = Job(settings, out, extend, years, mirror)
    fields = [job.open(data, variable, TEMPERATURES if globe else SEA_LEVELS + TEMPERATURES)]
    if second is not None or second_variable:
        fields.append(
            job.open(data if second is None else second, second_variable, ("u_wind", "uwnd", "tau_x"))
        )
    record = job.record(layout, *fields, may_be_monthly=monthly)
    stride = record.steps(sample)
    length, behind = (
        stride * round(days * record.year_length / 365 / record.step / stride) for days in (window, lags)
    )
    spin_up = DEVIATION_SPIN_UP if globe else MEAN_SPIN_UP if remove_cycle else 0
    first = max(length + behind, record.steps(365 * spin_up))
    record.check_length(first, "percolation")
    # Values 30 days apart would pass for monthly ones, and then fall twice into some months.
    looks_monthly = record.step * record.steps(every) == 30 != every and record.year_length == 365
    apart = record.steps(every) - looks_monthly
    ends = job.wanted(record, np.arange(first - 1, len(record.values), max(apart, 1)))
    values = record.anomalies(spin_up, standardise=globe) if spin_up else record.values
    counted = record.counted(values, ends, length, behind)
    slopes = (
        _slopes(values, ends, record.steps(365 * TREND_PRIOR_YEARS)) if detrend else np.zeros(counted.shape)
    )
    is_first = ~np.char.endswith(record.names.astype(str), ", second field")
    eastward, back = layout.box.eastward(record.lon), np.arange(stride - length - behind, 1, stride)

    def attributes(number: int) -> dict[str, float]:
        kept = counted[number]
        if (own := int((kept & is_first).sum())) < 2:
            return {}
        part = (values[ends[number] + back] - back[:, None] * slopes[number]).compress(kept, axis=1)
        if np.isnan(part).any():
            part = np.where(np.isnan(part), np.ma.masked_invalid(part).mean(axis=0).filled(0), part)
        weights = clusters.link_weights(part, behind // stride)
        found = clusters.attributes(
            weights[:own, :own], threshold, skewness_threshold, eastward[kept & is_first]
        )
        return found | clusters.joint_attributes(weights, own, threshold) if own < kept.sum() else found

    with threadpool_limits(1, "blas"):
        rows = in_threads(attributes, range(len(ends)), "Percolation", progress)
    names = list(clusters.STATISTICS)[: None if fields[1:] else -2]
    found = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
    return job.finish(record.dates(ends), found, clusters.STATISTICS)


def _slopes(values: Floats, ends: np.ndarray, prior: int) -> Floats:
    """Each node's trend per step up to each end, held back by ``prior`` steps' worth of no trend.

    Without that, the first El Niño of a short record would pass for a trend.
    """
    sums, slopes = np.zeros((5, values.shape[1])), []
    for start, stop in zip([0, *(ends[:-1] + 1)], ends + 1, strict=True):
        powers, is_seen = np.arange(start, stop) ** np.arange(3.0)[:, None], np.isfinite(values[start:stop])
        sums += np.vstack([powers @ is_seen, powers[:2] @ np.where(is_seen, values[start:stop], 0)])
        count, time, squares, total, moment = sums
        mean_time = time / np.maximum(count, 1)
        slopes.append((moment - mean_time * total) / (squares - mean_time * time + prior**3 / 12))
    return np.array(slopes)
