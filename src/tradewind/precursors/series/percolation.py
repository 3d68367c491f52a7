"""The clusters of a correlation network through time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from tradewind.errors import InputError
from tradewind.precursors.series import clusters, nodes
from tradewind.precursors.series.builder import SECOND_FIELD, TEMPERATURES, SeriesBuilder, Sources
from tradewind.precursors.series.nodes import GLOBE, NodeLayout, Region
from tradewind.precursors.series.record import DEVIATION_SPIN_UP, MEAN_SPIN_UP
from tradewind.prepare import Box
from tradewind.prepare.series import Years
from tradewind.runtime.checks import check_range
from tradewind.runtime.executor import in_threads
from tradewind.runtime.progress import Progress
from tradewind.timeline import Floats

SEA_LEVEL_BOX = Box(-20, 20, 140, 280)
SEA_LEVELS = ("ssh", "sshg", "zos", "sla", "adt", "sossheig", "thermocline")
WINDS = ("u_wind", "uwnd", "tau_x")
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
    """Compute the cluster fractions and other attributes of a correlation network through time.

    Two nodes are linked where the size of their correlation passes a threshold. Small clusters grow more
    common before the network joins up, which is said to precede El Niño. The defaults are those of Nooteboom
    et al. Each value is dated at the end of its window, and uses no later data.

    Parameters
    ----------
    data
        Daily or weekly values on a grid or at stations: files, catalogue names or labelled arrays.
        Several sources are joined in time.
    variable
        The variable to take, where a source holds several.
    box
        The region of the nodes, as south, north, west and east in degrees.
    spacing
        The degrees between the nodes of the lattice: one number, or one each for latitude and longitude.
    points
        The latitude and longitude of each node in degrees, in place of the lattice.
    own_nodes
        Take the data's own points in the box as nodes, as is always done for stations.
    threshold
        The size of the correlation above which two nodes are linked.
    skewness_threshold
        The same, for the zonal skewness.
    window
        The days over which each correlation is taken.
    sample
        The days between the values used within a window.
    every
        The days between two values of the series.
    lags
        The longest lag, in days. A pair's weight is its largest correlation over the lags.
    remove_cycle
        Remove the seasonal cycle so far.
    detrend
        Remove each node's linear trend so far.
    globe
        Use the network of Meng et al. in place of the settings for nodes, windows and trends: even nodes
        over the globe, standardised daily anomalies, lags to 200 days, and one value a year.
    monthly
        Accept monthly data.
    second, second_variable
        The source and the variable of a second field, such as wind. The variable alone is sought in ``data``.
    years
        The years to read, such as ``"1979-2024"``.
    out
        A ``.csv`` or ``.nc`` file to write.
    extend
        Compute only the dates after those in ``out``, and add them to it.
    mirror
        A folder or URL that stands in for the providers of catalogued data.
    progress
        A function that wraps long loops, to show their progress.

    Returns
    -------
    xarray.Dataset
        Along ``time``: the shares of nodes in clusters of two to four, ``c2``, ``c3`` and ``c4``; the share
        in the largest, ``giant``; its ``largest_jump``; and the ``zonal_skewness`` of the degree. With a
        second field, also ``cross_clustering`` and the algebraic ``connectivity``.

    Raises
    ------
    InputError
        If the data are monthly or too short, a node is constant or outside the grid, or the series in ``out``
        was made from other settings or data.

    References
    ----------
    Nooteboom et al. (2018), "Using network theory and machine learning to predict El Niño",
    Earth Syst. Dynam. 9, 969.

    Meng et al. (2017), "Percolation framework to describe El Niño conditions", Chaos 27.

    Examples
    --------
    Two of these five stations move together, so they form the only cluster of two.

    >>> import numpy as np, pandas as pd, tradewind as tw
    >>> names, dates = ["0n170w", "0n155w", "0n140w", "0n125w"], pd.date_range("2001", periods=364)
    >>> levels = pd.DataFrame(np.random.default_rng(0).normal(size=(364, 4)), dates, names)
    >>> levels["0n110w"] = 2 * levels["0n125w"]
    >>> tw.precursors.percolation(levels).c2.item()
    0.4
    """
    layout = NodeLayout.of(Box.of(box), spacing, points, own_nodes)
    if globe:
        layout, detrend = NodeLayout(GLOBE, nodes.even_globe()), False
        window, sample, every, lags = 365, 1, 365, 200
    if not (0 < min(threshold, skewness_threshold) <= max(threshold, skewness_threshold) < 1):
        raise InputError("A threshold is the size of a correlation, so it must lie between 0 and 1.")
    check_range("window", window, 5, 3650, "days")
    check_range("sample", sample, 1, window // 5, "days, so that a window holds five values")
    check_range("lags", lags, 0, 1000, "days")
    check_range("every", every, 1, 365, "days")
    settings = {"precursor": "percolation", **layout.settings(), "remove_cycle": remove_cycle}
    settings |= {"detrend": detrend, "threshold": threshold, "skewness_threshold": skewness_threshold}
    settings |= {"second": second_variable, "window": window, "sample": sample, "every": every, "lags": lags}
    builder = SeriesBuilder(settings, out, extend, years, mirror)
    fields = [builder.open(data, variable, TEMPERATURES if globe else SEA_LEVELS + TEMPERATURES)]
    if second is not None or second_variable:
        fields.append(builder.open(data if second is None else second, second_variable, WINDS))
    record = builder.record(layout, *fields, may_be_monthly=monthly)
    stride = record.steps(sample)
    length, lag_steps = (
        stride * round(days * record.year_length / 365 / record.step / stride) for days in (window, lags)
    )
    spin_up = DEVIATION_SPIN_UP if globe else MEAN_SPIN_UP if remove_cycle else 0
    first = max(length + lag_steps, record.steps(365 * spin_up))
    record.check_length(first, "percolation")
    # Values 30 days apart would pass for monthly ones, and then fall twice into some months.
    looks_monthly = record.step * record.steps(every) == 30 != every and record.year_length == 365
    hop = record.steps(every) - 1 if looks_monthly else record.steps(every)
    ends = builder.new_ends(record, np.arange(first - 1, len(record.values), max(hop, 1)))
    values = record.anomalies(spin_up, standardise=globe) if spin_up else record.values
    is_usable = record.usable_nodes(values, ends, length, lag_steps)
    prior_steps = record.steps(365 * TREND_PRIOR_YEARS)
    slopes = _slopes(values, ends, prior_steps) if detrend else np.zeros(is_usable.shape)
    is_first = ~np.char.endswith(record.names.astype(str), SECOND_FIELD)
    eastward, offsets = layout.box.eastward(record.lon), np.arange(stride - length - lag_steps, 1, stride)

    def attributes(number: int) -> dict[str, float]:
        usable = is_usable[number]
        if (count := int((usable & is_first).sum())) < 2:
            return {}
        part = (values[ends[number] + offsets] - offsets[:, None] * slopes[number]).compress(usable, axis=1)
        if np.isnan(part).any():
            part = np.where(np.isnan(part), np.ma.masked_invalid(part).mean(axis=0).filled(0), part)
        weights = clusters.link_weights(part, lag_steps // stride)
        first_field = weights[:count, :count]
        row = clusters.attributes(first_field, threshold, skewness_threshold, eastward[usable & is_first])
        return row | clusters.joint_attributes(weights, count, threshold) if count < usable.sum() else row

    with threadpool_limits(1, "blas"):
        rows = in_threads(attributes, range(len(ends)), "Percolation", progress)
    long_names = clusters.STATISTICS | (clusters.JOINT_STATISTICS if len(fields) > 1 else {})
    series = {name: np.array([row.get(name, np.nan) for row in rows]) for name in long_names}
    return builder.finish(record.dates(ends), series, long_names)


def _slopes(values: Floats, ends: np.ndarray, prior: int) -> Floats:
    """Fit each node's trend per step up to each end, shrunk as if by ``prior`` steps without a trend.

    Without that, the first El Niño of a short record would pass for a trend.
    """
    sums, slopes = np.zeros((5, values.shape[1])), []
    for start, stop in zip([0, *(ends[:-1] + 1)], ends + 1, strict=True):
        powers, is_valid = np.arange(start, stop) ** np.arange(3.0)[:, None], np.isfinite(values[start:stop])
        sums += np.vstack([powers @ is_valid, powers[:2] @ np.where(is_valid, values[start:stop], 0)])
        count, time, squares, total, moment = sums
        mean_time = time / np.maximum(count, 1)
        slopes.append((moment - mean_time * total) / (squares - mean_time * time + prior**3 / 12))
    return np.array(slopes)
