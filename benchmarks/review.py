"""The review's small networks, beside the same members fitted one at a time in PyTorch.

PyTorch is not among the pinned tools. Give the Python of an environment that has it as the argument.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from speed import command, compared, cpu

import tradewind as tw
from tradewind.models import DeepEnsemble, Hybrid
from tradewind.models.neural.plans import segment_roles

# The same inputs, sizes, noise, penalties, full-batch steps and early stopping.
PYTORCH = """
import copy, sys, time, numpy as np, torch
from torch import nn
torch.set_num_threads(1)
saved = np.load(sys.argv[1])
x = torch.tensor(saved["x"], dtype=torch.float32)

def loss(made, seen):
    spread = nn.functional.softplus(made[:, 1] + 0.5) + 1e-3
    return (spread.log() + 0.5 * ((seen - made[:, 0]) / spread) ** 2).mean()

def fit(y, role):
    net = nn.Sequential(nn.Linear(x.shape[1], 16), nn.ReLU(), nn.Dropout(0.1), nn.Linear(16, 2))
    nn.init.xavier_uniform_(net[0].weight)
    nn.init.xavier_uniform_(net[3].weight, 0.1)
    optimiser = torch.optim.Adam(net.parameters(), 0.01, fused=True)
    (a, b), (c, d) = ((x[role == k], torch.tensor(y[role == k], dtype=torch.float32)) for k in (1, 2))
    least, waited = np.inf, 0
    for _ in range(400):
        optimiser.zero_grad()
        penalty = 0.01 * (net[0].weight.abs().sum() + net[0].weight.square().sum())
        (loss(net.train()(a + 0.2 * torch.randn_like(a)), b) + penalty).backward()
        optimiser.step()
        with torch.no_grad():
            now = loss(net.eval()(c), d).item()
        waited += 1
        if now < least:
            least, waited, best = now, 0, [p.detach().clone() for p in net.parameters()]
        if waited == 30:
            break

fit(saved["y"][0], saved["roles"][0, 0])
began = time.process_time()
for y, roles in zip(saved["y"], saved["roles"]):
    for role in roles:
        fit(y, role)
print(time.process_time() - began)
"""


def ensemble(label, history, task):
    ours, fitted = cpu(partial(DeepEnsemble().fit, history, task))
    inits = fitted.inputs.starts(history)
    y = fitted.inputs.frame.outcomes(history, inits)[:, 0].T
    roles = segment_roles(inits, y, 5, np.array(task.leads) + task.window)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "samples.npz"), x=fitted.inputs.of(history, inits), y=y, roles=roles)
        for python in sys.argv[1:]:
            compared(label, ours, "PyTorch", float(subprocess.check_output([python, "-c", PYTORCH, path])))
    if not sys.argv[1:]:
        print(f"{label}: {ours:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for model in ("deep-ensemble", "hybrid"):
            command(
                f"fit {model}, 19 leads",
                "fit",
                "--data=sample",
                "--model",
                model,
                "--out",
                Path(folder, "m.npz"),
            )
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    sample = tw.Inputs(tw.read("sample"))
    ensemble("deep ensemble, 95 members, 23 years", sample.before(12 * 2002), tw.Task(("nino34",)))
    ensemble("deep ensemble, 95 members, 46 years", sample, tw.Task(("nino34",)))
    search = partial(Hybrid().search, sample, tw.Task(("nino34",), (6,)))
    print(f"84 architectures, one lead: {cpu(search, 1)[0]:.2f} s at first, then {cpu(search)[0]:.2f} s")
