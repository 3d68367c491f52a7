"""What the two networks of fields share. JAX is imported only when a network is trained or run."""

from typing import Any, Literal

import numpy as np

from tradewind.models.field.protocol import TrainingSet
from tradewind.timeline import Floats

Loss = Literal["mse", "mae", "huber", "log_cosh"]
COUNT, LEARNING_RATE = (1, 10_000), (1e-30, 1)  # ranges for `check_ranges`


def train(network: Any, x: Floats, y: Floats, stops: np.ndarray, fold: TrainingSet, **schedule: Any) -> Any:
    """Train on the rows outside the mask ``stops``, and keep the weights that do best on those inside it."""
    import jax

    from tradewind.models.neural import config, training

    roles = np.pad(np.where(stops, config.VALIDATION, config.TRAINING), (0, fold.padded_size - len(x)))
    x, y = _padded(x, fold.padded_size), _padded(y, fold.padded_size)
    return training.train(network, x, y, roles, training.Schedule(**schedule), jax.random.key(fold.seed))[0]


def outputs(network: Any, x: Floats, padded_size: int | None = None) -> Floats:
    """Run a network. Padding the rows to one size saves compiling it again in each fold."""
    from tradewind.models.neural import training

    return np.asarray(training.outputs(network, _padded(x, padded_size or len(x))))[: len(x)]


def mean_gradient(network: Any, x: Floats, weights: Floats) -> Floats:
    """Return the mean gradient of a weighted sum of the outputs, on the line from zero to one sample."""
    from tradewind.models.neural import training

    return np.asarray(training.mean_gradient(network, x.astype(np.float32), weights.astype(np.float32)))


def _padded(values: Floats, rows: int) -> Floats:
    return np.pad(values, [(0, rows - len(values)), (0, 0)]).astype(np.float32)
