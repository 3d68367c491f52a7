"""The precursors beside their peers. Python jobs are CPU seconds on one core."""

import contextlib
import io
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import fft, signal
from speed import command, compared, cpu
from threadpoolctl import threadpool_limits

import tradewind as tw


def field(name, time, lat, lon, memory):
    noise = np.random.default_rng(0).normal(size=(len(time), len(lat), len(lon))).astype("f4")
    values = signal.lfilter([1], [1, -memory], noise, axis=0).astype("f4")
    return xr.DataArray(values, {"time": time, "lat": lat, "lon": lon}, name=name)


def strength_by_fft(values, is_basin):
    """One window of 565 days, in single precision."""
    windows = np.lib.stride_tricks.sliding_window_view(values, 365, axis=0)
    latest = (windows[-1] - windows[-1].mean(-1, keepdims=True)) / windows[-1].std(-1, keepdims=True)
    whole, recent, spread = fft.rfft(values.T, 576), fft.rfft(latest, 576).conj(), 365 * windows.std(-1).T
    halves = [
        fft.irfft(whole[side][:, None] * recent[~side], 576)[..., :201] / spread[side][:, None]
        for side in (is_basin, ~is_basin)
    ]
    size = np.abs(np.concatenate([halves[0], halves[1].swapaxes(0, 1)[..., :-1]], axis=-1))
    return ((size.max(-1) - size.mean(-1)) / size.std(-1)).mean()


def entropy_by_loops(year):
    """The definition, pair by pair."""
    pieces = [
        (year[start : start + 60, node], year[:, node].std())
        for node in range(22)
        for start in range(0, 330, 30)
    ]
    short = long = 0
    for number, (one, spread) in enumerate(pieces):
        for other, other_spread in pieces[:number]:
            if np.linalg.norm(one[:30] - other[:30]) < (tolerance := 8 * max(spread, other_spread)):
                short, long = short + 1, long + (np.linalg.norm(one - other) < tolerance)
    return np.log(short / long)


def c2_by_pyunicorn(values):
    from pyunicorn.climate import ClimateNetwork
    from pyunicorn.core import GeoGrid

    grid = GeoGrid(
        np.arange(52), np.repeat(np.arange(27.0), 32), np.tile(np.arange(32.0), 27), silence_level=3
    )
    networks = (
        ClimateNetwork(grid, np.abs(np.corrcoef(values[end - 52 : end].T)), threshold=0.9, silence_level=3)
        for end in range(52, len(values) + 1, 4)
    )
    return [2 * network.graph.connected_components().sizes().count(2) / 864 for network in networks]


def in_python(air, sea):
    with contextlib.redirect_stdout(io.StringIO()):
        from pyunicorn.funcnet import CouplingAnalysis

    ours, series = cpu(partial(tw.precursors.links, air))
    window, count = air.values.reshape(len(air), -1)[:565], series.sizes["time"]
    is_basin = np.isin(np.arange(207), [*range(102, 114), 130, 136])
    theirs, strength = cpu(partial(strength_by_fft, window, is_basin), 20)
    compared(f"S(t), {count} windows", ours, "NumPy's FFT, scaled from one window,", theirs * count)
    print(
        f"  difference: {strength - tw.precursors.links(air[:565], anomalies=True).link_strength.item():.1e}"
    )
    analysis = CouplingAnalysis(window, silence_level=3)
    theirs, _ = cpu(partial(analysis.cross_correlation, tau_max=200, lag_mode="all"), 1)
    compared("the same", ours, "pyunicorn, scaled from one window,", theirs * count)

    nino = field("t", air.time.values, [-2.5, 2.5], np.arange(190, 241, 5.0), 0.8)
    ours, series = cpu(partial(tw.precursors.entropy, nino))
    theirs, _ = cpu(partial(entropy_by_loops, nino.values.reshape(-1, 22)[:365]))
    compared("entropy, 1000 windows", 1000 * ours / series.sizes["time"], "plain loops", 1000 * theirs)

    ours, series = cpu(partial(tw.precursors.percolation, sea, detrend=False))
    theirs, c2 = cpu(partial(c2_by_pyunicorn, sea.values.reshape(len(sea), -1)), 2)
    compared(f"percolation, {len(c2)} windows", ours, "pyunicorn's c2", theirs)
    print(f"  largest difference: {np.abs(series.c2.values - c2).max():.1e}")


def commands(air, sea):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        air.to_netcdf(folder / "nodes.nc")
        sea.to_netcdf(folder / "sea.nc")
        days = pd.date_range("1950", "2024-12-31")
        one = field("air", days[:366], np.arange(90, -91, -2.5), np.arange(0, 360, 2.5), 0.8)
        for year, time in days.groupby(days.year).items():
            part = one.roll(lon=year)[: len(time)].assign_coords(time=time)
            part.to_netcdf(folder / f"air.sig995.{year}.nc")
        years, saved = folder / "air.sig995.*.nc", ["--out", folder / "links.nc"]
        command("links, 75 years at the nodes", "precursors", "links", "--data", folder / "nodes.nc", *saved)
        command(
            "links, 75 global files", "precursors", "links", "--data", years, "--years", "1950-2023", *saved
        )
        command(
            "links, extended",
            "precursors",
            "links",
            "--data",
            folder / "air.sig995.2024.nc",
            "--extend",
            *saved,
        )
        command(
            "entropy, 75 global files",
            "precursors",
            "entropy",
            "--data",
            years,
            "--out",
            folder / "entropy.nc",
        )
        command(
            "percolation", "precursors", "percolation", "--data", folder / "sea.nc", "--out", folder / "c2.nc"
        )
        series = [f"--data={folder / file}" for file in ("links.nc", "entropy.nc")]
        command("annual, ready series", "annual", "--data", "sample", *series, "--out", folder)
        command("annual, raw files", "annual", "--data", "sample", "--data", years, "--out", folder)


if __name__ == "__main__":
    daily = field(
        "air", pd.date_range("1950", "2024-12-31"), np.arange(30, -31, -7.5), np.arange(120, 286, 7.5), 0.8
    )
    weeks = pd.date_range("1979-01-03", periods=1820, freq="7D")
    weekly = field("ssh", weeks, 20 - 1.5 * np.arange(27), 140 + 4.5 * np.arange(32), 0.97)
    commands(daily, weekly)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        in_python(daily, weekly)
