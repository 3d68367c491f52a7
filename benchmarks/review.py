"""The review's small networks, beside the same members fitted one at a time in PyTorch."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import compared, cpu, output, record

import tradewind as tw
from tradewind.models import DeepEnsemble, Hybrid
from tradewind.models.neural.config import segment_roles

# The same inputs, sizes, noise, penalties, full-batch steps and early stopping.
PYTORCH = """
import copy, sys, time, numpy as np, torch
from torch import nn
torch.set_num_threads(1)
saved = np.load(sys.argv[1])
x = torch.tensor(saved["x"], dtype=torch.float32)

def loss(outputs, observed):
    spread = nn.functional.softplus(outputs[:, 1] + 0.5) + 1e-3
    return (spread.log() + 0.5 * ((observed - outputs[:, 0]) / spread) ** 2).mean()

def fit(y, role):
    net = nn.Sequential(nn.Linear(x.shape[1], 16), nn.ReLU(), nn.Dropout(0.1), nn.Linear(16, 2))
    nn.init.xavier_uniform_(net[0].weight)
    nn.init.xavier_uniform_(net[3].weight, 0.1)
    optimiser = torch.optim.Adam(net.parameters(), 0.01, fused=True)
    y = torch.tensor(y, dtype=torch.float32)
    (x_train, y_train), (x_valid, y_valid) = ((x[role == k], y[role == k]) for k in (1, 2))
    best_loss, epochs_without_gain = np.inf, 0
    for _ in range(400):
        optimiser.zero_grad()
        penalty = 0.01 * (net[0].weight.abs().sum() + net[0].weight.square().sum())
        (loss(net.train()(x_train + 0.2 * torch.randn_like(x_train)), y_train) + penalty).backward()
        optimiser.step()
        with torch.no_grad():
            validation_loss = loss(net.eval()(x_valid), y_valid).item()
        epochs_without_gain += 1
        if validation_loss < best_loss:
            best_loss, epochs_without_gain = validation_loss, 0
            best_weights = [p.detach().clone() for p in net.parameters()]
        if epochs_without_gain == 30:
            break

fit(saved["y"][0], saved["roles"][0, 0])
began = time.process_time()
for y, roles in zip(saved["y"], saved["roles"]):
    for role in roles:
        fit(y, role)
print(time.process_time() - began)
"""


def ensemble(size, history, task):
    ours, fitted = cpu(partial(DeepEnsemble().fit, history, task))
    inits = fitted.inputs.starts(history)
    y = fitted.inputs.preprocessor.outcomes(history, inits)[:, 0].T
    roles = segment_roles(inits, y, 5, np.array(task.leads) + task.window)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "samples.npz"), x=fitted.inputs.of(history, inits), y=y, roles=roles)
        python = os.environ.get("TORCH_PYTHON")
        peer = (
            ("PyTorch, one at a time", float(output(["-c", PYTORCH, path], python))) if python else ("", "")
        )
    compared("Deep ensemble: 95 members", size, ours, *peer)


def run():
    sample = tw.Inputs(tw.read("sample"))
    ensemble("23 years", sample.before(12 * 2002), tw.Task(("nino34",)))
    ensemble("46 years", sample, tw.Task(("nino34",)))
    search = partial(Hybrid().search, sample, tw.Task(("nino34",), (6,)))
    record("Hybrid: 84 architectures", "one lead", python=(cpu(search, 1)[0], cpu(search)[0]))
