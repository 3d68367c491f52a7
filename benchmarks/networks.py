"""A training step of MTL-NET beside that of the same network in PyTorch.

Neither side has the shortcut, since that is fitted by regression and taken out of the outcomes beforehand.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import compared, output

UNTRIMMED = {"MALLOC_MMAP_THRESHOLD_": str(2**31 - 1), "MALLOC_TRIM_THRESHOLD_": str(2**32)}
ROWS = 1024  # in each round of training


def cases():
    """Each has its label, design and batch: the default network on SST alone, and a large one."""
    from tradewind.models import MtlNet
    from tradewind.models.neural.architecture import Design

    def design(model, shape, tasks, leads):
        sizes = model.kernels, model.filters, model.width, model.dropout
        return Design(shape, True, tasks, leads, *sizes, True, True, model.task_filters, model.place_weights)

    default, large = MtlNet(), MtlNet(filters=32, width=32, task_filters=32, dropout=0.0)
    yield "the default, 16 × 3 × 1 × 8 × 72", design(default, (1, 8, 72), 4, tuple(range(19))), default.batch
    yield "32 filters, 64 × 3 × 4 × 24 × 72", design(large, (4, 24, 72), 1, (0,)), 64


def made_up(design):
    """A network with no weight at zero, so that every gradient counts, and rows to train it on."""
    from tradewind.models.neural import map_networks, training

    random = np.random.default_rng(0)
    network = map_networks.untrained(design, random)
    for values in network.weights.values():
        values += 0.01 * random.standard_normal(values.shape, "f4")
    maps = random.standard_normal((ROWS, 3, *design.shape), "f4")
    batch = map_networks.Batch(maps, random.integers(12, size=ROWS), random.choice(design.leads, ROWS))
    outcomes = random.standard_normal((ROWS, design.tasks, len(design.leads)), "f4")
    return network, training.Rows(batch, outcomes, np.full(ROWS, training.TRAINING))


def first(count, rows):
    import jax

    return jax.tree.map(lambda values: values[:count], rows)


def step(network, rows, batch):
    """CPU seconds, through the real training loop."""
    import jax

    from tradewind.models.neural import members, training
    from tradewind.runtime.checkpoints import Checkpoints

    schedule = training.Schedule(1e-3, 6, 6, batch, microbatch=members.microbatch_size(network.design, batch))
    validation, rows, stamps = first(schedule.microbatch, rows), jax.device_put(rows), []

    def rows_of(_):
        stamps.append(time.process_time())
        return rows

    training.train_in_rounds(network, rows_of, validation, schedule, jax.random.key(0), Checkpoints(), 0)
    return float(min(np.diff(stamps))) * batch / ROWS


def pytorch_step(network, rows, environment):
    """CPU seconds on one batch of rows. It fails unless PyTorch finds the same gradients as we do."""
    import equinox as eqx

    from tradewind.models.neural import map_networks

    def loss(network, rows):
        return ((network(rows.x, None) - rows.y) ** 2).mean()

    curves, seasons = map_networks.readout_bases(network.design, rows.x.start)
    given = {"maps": rows.x.maps, "outcomes": rows.y, "dropout": network.design.dropout}
    given |= {"conditions": map_networks.conditions(rows.x), "curves": curves, "seasons": seasons}
    given |= {f"w_{name}": values for name, values in network.weights.items()}
    ours = eqx.filter_jit(eqx.filter_grad(loss))(network, rows)
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "given.npz"), Path(folder, "gradients.npz")
        np.savez(files[0], **{name: np.asarray(values, "f4") for name, values in given.items()})
        script = Path(__file__).with_name("networks_pytorch.py")
        seconds = output([script, *files], os.environ["TORCH_PYTHON"], env=os.environ | environment)
        for name, theirs in np.load(files[1]).items():
            difference = np.linalg.norm(theirs.ravel() - np.ravel(ours.weights[name]))
            if difference > 1e-3 * np.linalg.norm(theirs):
                raise RuntimeError(f"PyTorch finds another gradient for {name}.")
    return float(seconds)


def run():
    for size, design, batch in cases():
        network, rows = made_up(design)
        job = "MTL-NET: a training step", size, step(network, rows, batch)
        if not os.environ.get("TORCH_PYTHON"):
            compared(*job, "", "")
            continue
        for label, environment in (("PyTorch", {}), ("PyTorch, with malloc tuned", UNTRIMMED)):
            compared(*job, label, pytorch_step(network, first(batch, rows), environment))
