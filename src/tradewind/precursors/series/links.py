"""Link strength through time, from daily or weekly fields or stations."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind.errors import InputError
from tradewind.precursors.series import link_strength
from tradewind.precursors.series.builder import TEMPERATURES, SeriesBuilder, Sources
from tradewind.precursors.series.link_strength import LagWindows
from tradewind.precursors.series.nodes import NodeLayout, Region
from tradewind.precursors.series.record import MEAN_SPIN_UP, NodeRecord
from tradewind.prepare import Box
from tradewind.prepare.series import Years
from tradewind.runtime.checks import check_range
from tradewind.runtime.progress import Progress
from tradewind.timeline import Floats

PACIFIC, EQUATOR = Box(-30, 30, 120, 285), Box(-2, 2, 195, 280)
SOUTHERN_BASIN = (232.5, 277.5)  # the longitudes of the paper's two basin nodes at 7.5°S
MAX_LINKS = 250_000
LONG_NAMES = link_strength.STATISTICS | {"uncoupled_link_strength": "S of surrogate nodes without coupling"}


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
    """Compute the mean link strength S(t) between the El Niño basin and the rest of the Pacific.

    A link joins a basin node to an outside node. Its strength is (max − mean) / standard deviation of the
    size of their correlation, over all lags. Each value is dated at the end of its window, and uses no
    later data.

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
        The degrees between the nodes of the lattice.
    points
        The latitude and longitude of each node in degrees, in place of the lattice.
    own_nodes
        Take the data's own points in the box as nodes, as is always done for stations.
    basin
        The basin's nodes, as a box or as the names of stations. None takes the paper's.
    average
        Make each node the mean of the cells around it, and not the nearest cell alone.
    anomalies
        Whether the values are anomalies already. If not, the seasonal cycle so far is removed.
    window
        The days over which each correlation is taken.
    lags
        The longest lag, in days.
    every
        The days between two values of the series.
    scaling
        ``"pearson"``, ``"covariance"``, or ``"azimuth"`` as in the Azimuth Project's replication.
    surrogate
        Also compute the series for nodes with the same autocorrelation and no coupling.
    seed
        The seed of the surrogates' random phases.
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
        ``link_strength(time)``, and the means over the links of ``positive_weight``, ``negative_weight``,
        ``lag_of_max`` and ``lag_of_min`` (in days), and ``max_``, ``min_``, ``mean_`` and
        ``sd_correlation``. With ``surrogate``, also ``uncoupled_link_strength``.

    Raises
    ------
    InputError
        If the data are monthly or too short, a node is constant or outside the grid, or the series in ``out``
        was made from other settings or data.

    References
    ----------
    Ludescher et al. (2013), "Improved El Niño forecasting by cooperativity detection", PNAS 110, 11742.

    Gozolchiani et al. (2011), "Emergence of El Niño as an autonomous component in the climate network",
    Phys. Rev. Lett. 107, 148501.

    Examples
    --------
    Stations that share their weather are linked more strongly than independent ones.

    >>> import numpy as np, pandas as pd, tradewind as tw
    >>> names, dates = ["0n155w", "0n140w", "8n155w", "8s140w"], pd.date_range("2001", periods=600)
    >>> noise = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)), dates, names)
    >>> independent = tw.precursors.links(noise, anomalies=True)
    >>> coupled = tw.precursors.links(noise.add(noise["0n155w"], axis=0), anomalies=True)
    >>> bool((coupled.link_strength > independent.link_strength).all())
    True
    """
    check_range("window", window, 30, 3650, "days")
    check_range("lags", lags, 1, 1000, "days")
    check_range("every", every, 1, 365, "days")
    layout = NodeLayout.of(Box.of(box), spacing, points, own_nodes, spacing / 2 if average else 0.0)
    settings = {"precursor": "links", **layout.settings(), "basin": basin, "anomalies": anomalies}
    settings |= {"window": window, "lags": lags, "every": every, "scaling": scaling}
    builder = SeriesBuilder(settings | {"surrogate": surrogate, "seed": seed}, out, extend, years, mirror)
    record = builder.record(layout, builder.open(data, variable, TEMPERATURES))
    is_basin = _basin(record, basin)
    windows = LagWindows(record.steps(window), record.steps(lags), record.steps(every), scaling)
    first = max(windows.span, 0 if anomalies else record.steps(365 * MEAN_SPIN_UP))
    record.check_length(first, "link strength")
    ends = builder.new_ends(record, np.arange(first - 1, len(record.values), windows.every))
    node_anomalies = record.values if anomalies else record.anomalies(MEAN_SPIN_UP)
    is_usable = record.usable_nodes(node_anomalies, ends, windows.length, windows.lags)
    values = record.filled(node_anomalies)[ends[0] + 1 - windows.span : ends[-1] + 1]

    means = link_strength.link_means(values, is_basin, is_usable, windows, progress)
    series = dict(zip(link_strength.STATISTICS, means.T, strict=True))
    series |= {name: series[name] * record.step for name in ("lag_of_max", "lag_of_min")}  # steps to days
    if surrogate:
        series["uncoupled_link_strength"] = link_strength.uncoupled_strength(
            values, is_basin, is_usable, windows, seed, progress
        )
    return builder.finish(record.dates(ends), series, LONG_NAMES)


def in_papers_basin(lat: Floats, lon: Floats) -> np.ndarray:
    """Return which points lie in the El Niño basin of Ludescher et al."""
    return EQUATOR.holds(lat, lon) | ((lat == -7.5) & np.isin(lon % 360, SOUTHERN_BASIN))


def _basin(record: NodeRecord, basin: Region | Sequence[str] | None) -> np.ndarray:
    """Return which nodes lie in the basin, which is a box, the names of stations, or the paper's."""
    names = basin.split(",") if isinstance(basin, str) else [str(part) for part in basin or ()]
    if any(name in record.names.tolist() for name in names):
        if unknown := ", ".join(name for name in names if name not in record.names.tolist()):
            raise InputError(f"The basin names {unknown}, which the data lack. Check the spelling.")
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
