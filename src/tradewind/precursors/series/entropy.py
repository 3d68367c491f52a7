"""The System Sample Entropy through time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind import timeline
from tradewind.evaluate.significance import phase_shifted
from tradewind.precursors.series.builder import TEMPERATURES, SeriesBuilder, Sources
from tradewind.precursors.series.nodes import NodeLayout, Region
from tradewind.precursors.series.record import DEVIATION_SPIN_UP, NodeRecord
from tradewind.precursors.series.sample_entropy import Pieces, entropies
from tradewind.prepare import Box
from tradewind.prepare.ocean_indices import SST_BOXES
from tradewind.prepare.series import Years
from tradewind.runtime.checks import check_positive
from tradewind.timeline import Floats

NINO34 = SST_BOXES["nino34"]
# The (m, p) and γ that a year-ahead outlook chooses among. The paper's own come first.
SHAPES, GAMMAS = ((30, 30), (60, 15), (60, 30), (30, 15)), (8, 6, 7, 9, 10, 11, 12)
LONG_NAMES = {
    "entropy": "System Sample Entropy",
    "uncoupled_entropy": "that of surrogate nodes without coupling",
}


def entropy(
    data: Sources,
    *,
    variable: str | None = None,
    box: Region = NINO34,
    spacing: float = 5.0,
    points: ArrayLike | None = None,
    own_nodes: bool = False,
    anomalies: bool = False,
    m: int = 30,
    p: int = 30,
    gamma: float = 8.0,
    length: int | None = None,
    surrogate: bool = False,
    seed: int = 0,
    years: Years | None = None,
    out: str | Path | None = None,
    extend: bool = False,
    mirror: str | Path | None = None,
) -> xr.Dataset:
    """Compute the System Sample Entropy of the year up to each month's end.

    The entropy is ln(B/A). B counts the pairs of ``m``-day pieces, from any nodes, that match, and A counts
    those that still match with ``p`` days more. December's value is the papers' yearly one. A high value is
    said to precede a strong El Niño.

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
    anomalies
        Whether the values are standardised anomalies already.
    m
        The days in a short piece.
    p
        The days that a long piece adds, and the days between the starts of two pieces.
    gamma
        The Euclidean distance within which two pieces match, in standard deviations.
    length
        The days from the start of each year's window that the pieces cover. None takes as many as fit.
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

    Returns
    -------
    xarray.Dataset
        ``entropy(time)``. With ``surrogate``, also ``uncoupled_entropy``.

    Raises
    ------
    InputError
        If the data are monthly or too short, a node is constant or outside the grid, or the series in ``out``
        was made from other settings or data.

    References
    ----------
    Ludescher et al. (2025), "Climate network and complexity approach predict neutral ENSO event for 2025",
    arXiv:2502.00643. It applies the method of Meng et al. (2020).

    Examples
    --------
    Daily noise is more disordered than its running mean.

    >>> import numpy as np, pandas as pd, tradewind as tw
    >>> names, dates = ["0n170w", "0n155w", "0n140w", "0n125w"], pd.date_range("2001", periods=365)
    >>> noise = pd.DataFrame(np.random.default_rng(0).normal(size=(365, 4)), dates, names)
    >>> rough = tw.precursors.entropy(noise, anomalies=True, gamma=9)
    >>> smooth = tw.precursors.entropy(noise.rolling(30, 1).mean(), anomalies=True, gamma=9)
    >>> rough.entropy.item() > smooth.entropy.item()
    True
    """
    check_positive(gamma=gamma)
    layout = inset_layout(Box.of(box), spacing, points, own_nodes)
    settings = {"precursor": "entropy", **layout.settings(), "anomalies": anomalies, "m": m, "p": p}
    settings |= {"gamma": gamma, "length": length, "surrogate": surrogate, "seed": seed}
    builder = SeriesBuilder(settings, out, extend, years, mirror)
    record = builder.record(layout, builder.open(data, variable, TEMPERATURES))
    pieces = Pieces.of(record, m, p, length)
    ends = builder.new_ends(record, month_ends(record, anomalies))
    values = _entropies(record, ends, anomalies, [pieces], [gamma], seed if surrogate else None)
    series = {name: column[:, 0] for name, column in values.items()}
    other_cause = ", or no long pieces match (raise gamma)"
    return builder.finish(_end_dates(record, ends), series, LONG_NAMES, other_cause)


def entropy_choices(field: xr.DataArray, calendar_month: int, seed: int) -> xr.Dataset:
    """Compute both entropies as ``(time, setting)``, at the end of that month (1–12) in each year."""
    record = SeriesBuilder({}).record(inset_layout(NINO34), field)
    ends = month_ends(record, anomalies=False)
    ends = ends[timeline.calendar_month(timeline.months_of(record.dates(ends))) == calendar_month]
    values = _entropies(record, ends, False, [Pieces.of(record, m, p) for m, p in SHAPES], GAMMAS, seed)
    settings = [f"m = {m}, p = {p}, γ = {gamma}" for m, p in SHAPES for gamma in GAMMAS]
    return xr.Dataset(
        {name: (("time", "setting"), table) for name, table in values.items()},
        {"time": _end_dates(record, ends), "setting": settings},
    )


def _entropies(
    record: NodeRecord,
    ends: np.ndarray,
    anomalies: bool,
    shapes: Sequence[Pieces],
    gammas: Sequence[float],
    seed: int | None,
) -> dict[str, Floats]:
    """Compute the entropy as ``(end, setting)``; and with a seed, that of uncoupled surrogate nodes too."""
    phases = np.random.default_rng(seed or 0).random((record.steps(365), len(record.names)))
    values = np.full((1 if seed is None else 2, len(ends), len(shapes) * len(gammas)), np.nan)
    for row, (year, is_usable) in enumerate(year_windows(record, ends, anomalies)):
        if is_usable.sum() > 1:
            systems = [year] if seed is None else [year, phase_shifted(year, phases[:, is_usable])]
            for table, system in zip(values, systems, strict=True):
                table[row] = np.ravel([entropies(system, pieces, gammas)[-1] for pieces in shapes])
    return dict(zip(LONG_NAMES, values, strict=False))


def inset_layout(
    box: Box, spacing: float = 5.0, points: ArrayLike | None = None, own: bool = False
) -> NodeLayout:
    """Lay out rows of nodes half a spacing inside the box, as the paper's two lie in Niño 3.4."""
    inset = min(spacing, box.north - box.south) / 2
    rows = box._replace(south=box.south + inset, north=box.north - inset)
    return NodeLayout.of(rows, spacing, points, own)._replace(box=box)


def month_ends(record: NodeRecord, anomalies: bool) -> np.ndarray:
    """Return the last step known by the end of each whole month, once there is a year to measure."""
    first = record.steps(365 * (1 if anomalies else DEVIATION_SPIN_UP))
    record.check_length(first, "the entropy")
    following = record.dates(np.array([-1]), steps_on=1)
    months = timeline.months_of(np.concatenate([record.dates(np.arange(len(record.values))), following]))
    ends = np.flatnonzero(np.diff(months))
    if not len(ends := ends[ends >= first - 1]):
        record.check_length(len(record.values) + record.steps(31), "the entropy at a month's end")
    return ends


def year_windows(record: NodeRecord, ends: np.ndarray, anomalies: bool) -> list[tuple[Floats, np.ndarray]]:
    """For each end, return the year of standardised anomalies at the usable nodes, and which those are."""
    node_anomalies = record.values if anomalies else record.anomalies(DEVIATION_SPIN_UP, standardise=True)
    year, values = record.steps(365), record.filled(node_anomalies)
    return [
        (values[end + 1 - year : end + 1, slice(None) if is_usable.all() else is_usable], is_usable)
        for end, is_usable in zip(ends, record.usable_nodes(node_anomalies, ends, year), strict=True)
    ]


def _end_dates(record: NodeRecord, ends: np.ndarray) -> np.ndarray:
    return timeline.last_days(timeline.months_of(record.dates(ends)))
