"""A training step of MTL-NET beside PyTorch's."""

import os
import time

from timing import compared, output

# Three 3 × 3 convolutions of 32 filters with attention and an LSTM; 3 × 4 × 24 × 72, in batches of 64.
PYTORCH = """
import time, torch
from torch import nn
torch.set_num_threads(1)
first, second, third = ([nn.Conv2d(channels, 32, 3, padding=1), nn.ReLU()] for channels in (4, 32, 32))
trunk = nn.Sequential(*first, nn.MaxPool2d(2), *second, nn.MaxPool2d(2), *third)
lstm, output = nn.LSTM(32 * 108, 32, batch_first=True), nn.Linear(32, 4)
channel = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 4))
across, spatial = nn.Conv3d(32, 32, (3, 1, 1), padding=(1, 0, 0)), nn.Conv3d(2, 1, 1)
whole = nn.ModuleList([trunk.to(memory_format=torch.channels_last), lstm, output, channel, across, spatial])
optimiser = torch.optim.Adam(whole.parameters(), fused=True)
x, y = torch.randn(192, 4, 24, 72).to(memory_format=torch.channels_last), torch.randn(64, 4)

def attended():
    gates = torch.sigmoid(channel(x.mean((2, 3))) + channel(x.amax((2, 3))))
    own = torch.tanh(across(trunk(x * gates[..., None, None]).reshape(64, 3, 32, 6, 18).transpose(1, 2)))
    return (own * torch.sigmoid(spatial(torch.stack([own.mean(1), own.amax(1)], 1)))).transpose(1, 2)

times = []
for _ in range(12):
    began = time.perf_counter()
    optimiser.zero_grad()
    ((output(lstm(attended().reshape(64, 3, -1))[0][:, -1]) - y) ** 2).mean().backward()
    optimiser.step()
    times.append(time.perf_counter() - began)
print(sorted(times)[6])
"""
UNTRIMMED = {"MALLOC_MMAP_THRESHOLD_": str(2**31 - 1), "MALLOC_TRIM_THRESHOLD_": str(2**32)}


def step():
    """MTL-NET of that size, with its attention and 3-D convolution on top, through the real training loop."""
    import jax
    import numpy as np

    from tradewind.models.neural import map_networks, members, training
    from tradewind.models.neural.architecture import Design
    from tradewind.runtime.checkpoints import Checkpoints

    random, steps = np.random.default_rng(0), 16
    design = Design((4, 24, 72), True, 1, (0,), ((3, 3),) * 3, 32, 32, 0.0, True, True, 32)
    maps, zeros = random.standard_normal((64 * steps, 3, 4, 24, 72), "f4"), np.zeros(64 * steps, int)
    rows = training.Rows(
        map_networks.Batch(maps, zeros, zeros), maps[:, :1, 0, 0, :1], zeros + training.TRAINING
    )
    schedule = training.Schedule(1e-3, 4, 4, 64, microbatch=members.microbatch_size(32, 64))
    watched, stamps = jax.tree.map(lambda values: values[: schedule.microbatch], rows), []
    rows = jax.device_put(rows)
    training.train_in_rounds(
        map_networks.untrained(design, random),
        lambda _: stamps.append(time.perf_counter()) or rows,
        watched,
        schedule,
        jax.random.key(0),
        Checkpoints(),
        0,
    )
    return float(min(np.diff(stamps)) / steps)


def run():
    job, ours = ("MTL-NET: a training step", "64 × 3 × 4 × 24 × 72"), step()
    if not (python := os.environ.get("TORCH_PYTHON")):
        return compared(*job, ours, "", "")
    for label, environment in (("PyTorch", {}), ("PyTorch, with malloc tuned", UNTRIMMED)):
        compared(*job, ours, label, float(output(["-c", PYTORCH], python, env=os.environ | environment)))
    return None
