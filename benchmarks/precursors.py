"""The precursors beside their peers."""

import contextlib
import io
from functools import partial

import inputs
import numpy as np
import peers
from scipy import fft
from timing import compared, cpu

import tradewind as tw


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


def run():
    air = inputs.air(75)
    with contextlib.redirect_stdout(io.StringIO()):
        from pyunicorn.funcnet import CouplingAnalysis

    ours, series = cpu(partial(tw.precursors.links, air))
    window, count = air.values.reshape(len(air), -1)[:565], series.sizes["time"]
    is_basin = np.isin(np.arange(207), [*range(102, 114), 130, 136])
    theirs, strength = cpu(partial(strength_by_fft, window, is_basin), 20)
    compared("Link strength", "75 years", ours, "NumPy's FFT, scaled from one window", theirs * count)
    print(
        f"  difference: {strength - tw.precursors.links(air[:565], anomalies=True).link_strength.item():.1e}"
    )
    analysis = CouplingAnalysis(window, silence_level=3)
    theirs, _ = cpu(partial(analysis.cross_correlation, tau_max=200, lag_mode="all"), 1)
    compared("Link strength", "75 years", ours, "pyunicorn, scaled from one window", theirs * count)

    nino = inputs.field("t", air.time.values, [-2.5, 2.5], np.arange(190, 241, 5.0), 0.8)
    ours, series = cpu(partial(tw.precursors.entropy, nino))
    theirs, _ = cpu(partial(entropy_by_loops, nino.values.reshape(-1, 22)[:365]))
    compared("Entropy", "1,000 windows", 1000 * ours / series.sizes["time"], "plain loops", 1000 * theirs)

    sea = inputs.sea_level(35)
    ours, series = cpu(partial(tw.precursors.percolation, sea, detrend=False))
    theirs, c2 = cpu(partial(peers.pyunicorn_c2, sea.values.reshape(len(sea), -1)), 2)
    compared("c2 and five other attributes", "864 nodes, 35 years", ours, "pyunicorn, c2 alone", theirs)
    print(f"  largest difference: {np.abs(series.c2.values - c2).max():.1e}")
