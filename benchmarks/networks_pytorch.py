"""MTL-NET in PyTorch, for `networks.py`. It needs nothing of Tradewind.

It takes the file of weights and rows that `networks.py` writes, saves its gradients in the second file, and
prints the CPU time of a training step.
"""

import sys
import time

import numpy as np
import torch
from torch.nn import functional

MONTHS, PLACE_SCALE = 3, 4.0


def convolved(images, weights, bias):
    wrapped = torch.cat([images[..., -1:], images, images[..., :1]], dim=-1)
    return functional.conv2d(wrapped, weights, bias.flatten(), padding=(1, 0))


def forecasts(w, given, dropout):
    maps, tasks = given["maps"], len(w["output"])
    rows = len(maps) // MONTHS
    context = torch.tanh(given["conditions"] @ w["context"] + w["context_bias"])
    squeezed = torch.relu(torch.stack([maps.mean((2, 3)), maps.amax((2, 3))]) @ w["squeeze"])
    excitation = (squeezed @ w["excite"]).sum(0).reshape(rows, MONTHS, -1)
    gates = 2 * torch.sigmoid(excitation + (context @ w["channel_context"] + w["channel_bias"])[:, None])
    features = maps * gates.reshape(len(maps), -1, 1, 1)
    for layer in (0, 1):
        features = torch.tanh(
            functional.max_pool2d(convolved(features, w[f"conv{layer}"], w[f"bias{layer}"]), 2)
        )
    features = torch.tanh(convolved(features, w["conv2"], w["bias2"]))

    by_month = features.permute(0, 2, 3, 1).reshape(rows, MONTHS, -1, features.shape[1]).permute(0, 3, 1, 2)
    own = torch.tanh(functional.conv2d(by_month, w["conv3d"], padding=(1, 0)))
    own = own.contiguous().unflatten(1, (tasks, -1))  # (row, task, filter, month, place)
    mix = (w["spatial"] + context @ w["spatial_context"]).reshape(rows, 2, tasks, 1, 1)
    energy = own.square().mean(2)
    gain = PLACE_SCALE * w["places"].reshape(tasks, 1, -1) * energy / (energy.mean(-1, keepdim=True) + 1e-3)
    spatial = 2 * torch.sigmoid(mix[:, 0] * own.mean(2) + mix[:, 1] * own.amax(2) + gain)
    attended = functional.dropout(own * spatial[:, :, None], dropout).permute(1, 3, 0, 2, 4)

    inputs = (attended.reshape(tasks, MONTHS * rows, -1) @ w["lstm_input"]).unflatten(1, (MONTHS, rows))
    hidden = cell = torch.zeros(tasks, rows, w["output"].shape[1])
    for month in (inputs + (context @ w["lstm_context"])[:, None]).unbind(1):
        input_gate, forget_gate, output_gate, candidate = month.baddbmm(hidden, w["lstm_hidden"]).chunk(4, -1)
        cell = torch.sigmoid(forget_gate + 1) * cell + torch.sigmoid(input_gate) * torch.tanh(candidate)
        hidden = torch.sigmoid(output_gate) * torch.tanh(cell)
    parts = torch.einsum("tbh,thkw->btkw", hidden, w["output"])
    return torch.einsum("btkw,lk,blw->btl", parts, given["curves"], given["seasons"])


def main(source, destination):
    torch.set_num_threads(1)
    given = {name: torch.from_numpy(values) for name, values in np.load(source).items()}
    w = {name.removeprefix("w_"): values for name, values in given.items() if name.startswith("w_")}
    w["conv3d"] = w["conv3d"].reshape(MONTHS, 1, -1, w["conv3d"].shape[1])
    kernels = [name for name in w if name.startswith("conv")]
    w |= {name: w[name].permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last) for name in kernels}
    given["maps"] = given["maps"].flatten(0, 1).contiguous(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW([values.requires_grad_() for values in w.values()], fused=True)

    def differentiate(dropout):
        optimiser.zero_grad()
        functional.mse_loss(forecasts(w, given, dropout), given["outcomes"]).backward()

    differentiate(0.0)
    gradients = {name: values.grad for name, values in w.items()}
    np.savez(destination, **gradients | {name: gradients[name].permute(2, 3, 1, 0) for name in kernels})
    times = []
    for _ in range(30):
        began = time.process_time()
        differentiate(float(given["dropout"]))
        optimiser.step()
        times.append(time.process_time() - began)
    print(min(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
