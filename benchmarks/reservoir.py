"""One reservoir beside reservoirpy's, with the same weights."""

from functools import partial

import numpy as np
import peers
from scipy.signal import lfilter
from timing import compared, cpu

from tradewind.models.index.echo_state import EchoState

JOB = "Reservoir: training and forecasts", "391 nodes, 7,200 starts"


def run():
    """391 nodes; 300 years of ten-day steps to train on; 54 steps from each of 7200 starts."""
    random = np.random.default_rng(0)
    step = np.arange(18_060)
    noise = lfilter([1], [1, -1.94, 0.9424], random.normal(size=(len(step), 4)), axis=0)
    inputs = np.column_stack([np.sin(2 * np.pi * (0.5 + step / 3) / 12), 0.25 * noise / noise.std(axis=0)])
    settings = {
        "size": 391,
        "density": 0.1586,
        "spectral_radius": 0.8376,
        "input_scale": 0.7831,
        "leak": 0.5679,
    }
    network = EchoState.draw(random, 5, **settings)
    job = (network, inputs, np.arange(180, 10_800), np.arange(10_800, 18_000), 54, 0.0816)

    def train(network, inputs, rows, starts, steps, ridge):
        states = network.drive(inputs[: starts[-1] + 1])
        trained = network.trained(states[rows], inputs[rows + 1, 1:], ridge)
        seasons = inputs[starts + 1 + np.arange(steps)[:, None], :1].swapaxes(1, 2)
        return partial(trained.forecast, states[starts], seasons)

    training, forecast = cpu(partial(train, *job))
    forecasting, paths = cpu(forecast)
    theirs, their_paths = cpu(partial(peers.reservoirpy_workload, *job), 1)
    compared(*JOB, training + forecasting, "reservoirpy", theirs)
    print(f"  largest difference in any forecast: {np.abs(paths - their_paths).max():.1e}")
    their_training, their_forecast = cpu(partial(peers.reservoirpy_jax_workload, *job))
    theirs, their_paths = cpu(their_forecast)
    compared(*JOB, training + forecasting, "its JAX nodes, with compilation", their_training + theirs)
    compared("Its forecasts alone", JOB[1], forecasting, "its JAX nodes, compiled", theirs)
    print(f"  largest difference in any forecast: {np.abs(paths - their_paths).max():.1e}")
