"""The two tests by which Meng et al. (2020) judge a setting of the System Sample Entropy."""

from pathlib import Path

import numpy as np
import xarray as xr

from tradewind.data import cf
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.precursors.series import nodes
from tradewind.precursors.series.builder import TEMPERATURES, SeriesBuilder, Sources
from tradewind.precursors.series.entropy import NINO34, inset_layout, month_ends, year_windows
from tradewind.precursors.series.nodes import GLOBE, NodeLayout, Region
from tradewind.precursors.series.sample_entropy import Pieces, entropies
from tradewind.prepare import Box, regions
from tradewind.prepare.series import Years
from tradewind.runtime import atomic
from tradewind.runtime.checks import check_range
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import Floats

TEST_NODES = 22


def entropy_tests(
    data: Sources,
    *,
    variable: str | None = None,
    box: Region = NINO34,
    anomalies: bool = False,
    m: int = 30,
    p: int = 30,
    spatial_trials: int = 1000,
    temporal_trials: int = 100,
    seed: int = 0,
    years: Years | None = None,
    out: str | Path | None = None,
    mirror: str | Path | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Score each setting of the entropy by how often it ranks the more disordered of two systems higher.

    The spatial test sets neighbouring nodes against nodes from anywhere in the field, which should span the
    globe. The temporal test adds noise to the nodes in ``box``.

    Parameters
    ----------
    data
        Daily or weekly values on a grid or at stations: files, catalogue names or labelled arrays.
        Several sources are joined in time.
    variable
        The variable to take, where a source holds several.
    box
        The region of the nodes, as south, north, west and east in degrees.
    anomalies
        Whether the values are standardised anomalies already.
    m
        The days in a short piece.
    p
        The days that a long piece adds, and the days between the starts of two pieces.
    spatial_trials, temporal_trials
        The number of trials of each test.
    seed
        The seed of the trials.
    years
        The years to read, such as ``"1979-2024"``.
    out
        A ``.csv`` or ``.nc`` file to write.
    mirror
        A folder or URL that stands in for the providers of catalogued data.
    progress
        A function that wraps long loops, to show their progress.

    Returns
    -------
    xarray.Dataset
        Shares of trials by ``(test, length, gamma)``, with the length in days. A trial is ``valid`` if both
        entropies are positive. ``success`` is a share of all trials, and ``success_if_valid`` of valid ones.

    References
    ----------
    Ludescher et al. (2025), "Climate network and complexity approach predict neutral ENSO event for 2025",
    arXiv:2502.00643. It applies the method of Meng et al. (2020).
    """
    check_range("spatial_trials", spatial_trials, 1, 100_000)
    check_range("temporal_trials", temporal_trials, 1, 100_000)
    builder = SeriesBuilder({"m": m, "p": p, "seed": seed}, out, years=years, mirror=mirror)
    field, gammas = builder.open(data, variable, TEMPERATURES), np.arange(1, 20)
    extent = Box(*(float(end(field[axis].values)) for axis in ("lat", "lon") for end in (np.min, np.max)))
    everywhere = NodeLayout(GLOBE, nodes.lattice(extent, 5) if regions.is_regular(field) else None)
    if not extent.width > 300:
        builder.notes.append("The data do not span the globe, so the spatial test has little contrast.")
    tests = {
        "spatial": (everywhere, _spatial_trial, spatial_trials),
        "temporal": (inset_layout(Box.of(box)), _temporal_trial, temporal_trials),
    }
    random, counts = np.random.default_rng(seed), []
    for name, (layout, trial, trials) in tests.items():
        record = builder.record(layout, field)
        pieces, ends = Pieces.of(record, m, p), month_ends(record, anomalies)
        windows = [pair for pair in year_windows(record, ends[::-12], anomalies) if pair[1].sum() > 1]
        if not windows:
            raise InputError(f"No year has two nodes with enough values for the {name} test. Give more data.")
        pairs = []
        for drawn in tracked(random.integers(len(windows), size=trials).tolist(), name, progress):
            year, is_usable = windows[drawn]
            systems = trial(year, record.lat[is_usable], record.lon[is_usable], random)
            pairs.append([entropies(system, pieces, gammas.tolist()) for system in systems])
        orderly, disordered = np.swapaxes(pairs, 0, 1)
        is_valid = (orderly > 0) & (disordered > 0)
        counts.append([is_valid.mean(axis=0), (is_valid & (disordered > orderly)).mean(axis=0)])
    valid, success = np.swapaxes(counts, 0, 1)
    success_if_valid = success / np.where(valid > 0, valid, np.nan)
    shares = {"success": success, "success_if_valid": success_if_valid, "valid": valid}
    lengths = record.step * (pieces.short + pieces.added * np.arange(1, pieces.per_node + 1))
    scores = xr.Dataset(
        {name: (("test", "length", "gamma"), values) for name, values in shares.items()},
        {"test": list(tests), "length": lengths, "gamma": gammas},
        builder.attributes(),
    )
    if out is not None:
        with atomic.replacing(Path(out)) as path:
            if Path(out).suffix.lower() == ".nc":
                cf.write_netcdf(scores, path)
            else:
                write_csv(scores.to_dataframe().reset_index(), path)
    return scores


def _spatial_trial(year: Floats, lat: Floats, lon: Floats, random: np.random.Generator) -> list[Floats]:
    """Draw series from neighbouring nodes, and from anywhere. The second system is the more disordered."""
    phi, lam, centre = np.radians(lat), np.radians(lon), random.integers(len(lat))
    across = np.cos(lam - lam[centre])
    nearness = np.sin(phi) * np.sin(phi[centre]) + np.cos(phi) * np.cos(phi[centre]) * across
    neighbours = np.argsort(-nearness, kind="stable")[:TEST_NODES]
    return [year[:, random.choice(neighbours, TEST_NODES)], year[:, random.choice(len(lat), TEST_NODES)]]


def _temporal_trial(year: Floats, lat: Floats, lon: Floats, random: np.random.Generator) -> list[Floats]:
    """Take the series as they are, and with one noise added to all. The second is the more disordered."""
    return [year, year + year.std(axis=0).mean() * random.uniform(-0.5, 0.5, (len(year), 1))]
