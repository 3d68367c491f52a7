"""The encoder–decoder of NN4CAST, or a user's own network in its place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from tradewind.errors import InputError
from tradewind.models.field import neural
from tradewind.models.field.calibration import UNCALIBRATED, Calibration
from tradewind.models.field.neural import COUNT, LEARNING_RATE, Loss
from tradewind.models.field.protocol import TrainingSet, rms
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_ranges
from tradewind.timeline import Floats

Activation = Literal["linear", "elu", "relu", "selu", "gelu", "swish", "sigmoid", "softplus", "tanh"]
# Given the numbers of inputs and outputs and a JAX key, it returns a network.
NetworkBuilder = Callable[[int, int, Any], Any]
MAX_LAYERS, MAX_WEIGHTS = 20, 100_000_000
_LAYER_OPTIONS = (
    "convolutions", "batch_norm", "he_normal", "dropout", "l1", "l2", "input_skip", "layer_skips",
)  # fmt: skip


@dataclass(frozen=True)
class PaperNetwork:
    """The dense encoder–decoder of NN4CAST, from the cells of the predictors to those of the predictand.

    It is stopped on the scheme's validation years, or else on a seeded tenth of the training years.

    Parameters
    ----------
    learning_rate
        Adam's step size.
    epochs
        The most passes over the training years.
    patience
        The epochs without a better validation loss after which training stops.
    loss
        ``"mse"``, ``"mae"``, ``"huber"`` or ``"log_cosh"``.
    batch
        The years in each step of training.
    layers
        The number of units in each hidden layer.
    activations
        The name of one activation, or one for each layer.
    convolutions
        The blocks of convolution and pooling before the dense layers. They need one predictor, on a grid.
    batch_norm
        Whether the hidden layers have batch normalisation.
    he_normal
        Whether the weights start from He's normal distribution, in place of Glorot's uniform one.
    dropout
        The share of the inputs that is dropped in training.
    l1, l2
        Penalties on the weights of the first dense layer.
    input_skip, layer_skips
        Whether a linear path leads from the input to the last hidden layer, and around each hidden layer.
    architecture
        A function of the numbers of inputs and outputs and a JAX key. It returns an Equinox module, which is
        trained in place of the encoder–decoder.

    References
    ----------
    Galván Fraile et al. (2026), who describe NN4CAST.
    """

    name: ClassVar[str] = "paper"
    model_kind: ClassVar[str] = "field"
    uses_validation_years: ClassVar[bool] = True
    learning_rate: float = 1e-4
    epochs: int = 2500
    patience: int = 75
    loss: Loss = "mse"
    batch: int = 32
    layers: tuple[int, ...] = (1024, 1024, 256, 64, 256)
    activations: Activation | tuple[Activation, ...] = "elu"
    convolutions: int = 0
    batch_norm: bool = True
    he_normal: bool = True
    dropout: float = 0.1
    l1: float = 0.0
    l2: float = 0.01
    input_skip: bool = False
    layer_skips: bool = False
    architecture: NetworkBuilder | None = None

    def __post_init__(self) -> None:
        check_ranges(self, learning_rate=LEARNING_RATE, epochs=COUNT, patience=COUNT, layers=COUNT)
        check_ranges(self, batch=(2, np.inf), convolutions=(0, 5))
        check_ranges(self, dropout=(0, 0.999), l1=(0, np.inf), l2=(0, np.inf))
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise InputError(f"Give 1 to {MAX_LAYERS} layers.")
        if not isinstance(self.activations, str) and len(self.activations) != len(self.layers):
            raise InputError("Give one activation, or one for each layer.")

    def fit(self, training: TrainingSet) -> FittedPaperNetwork:
        """Fit to one fold's `TrainingSet`."""
        random, years = np.random.default_rng(training.seed), len(training.x)
        network, stops = self._untrained(training, random), training.is_validation
        if not stops.any():
            stops = random.permutation(years) < max(years // 10, 3)
        schedule = {name: getattr(self, name) for name in ("learning_rate", "epochs", "patience", "loss")}
        batch = min(self.batch, int(np.sum(~stops)))
        network = neural.train(network, training.x, training.y, stops, training, batch=batch, **schedule)
        errors = (training.y - neural.outputs(network, training.x, training.padded_size))[stops]
        # So few years say little about one cell, so its variance is shrunk halfway to the field's mean.
        spread = np.sqrt((rms(errors) ** 2 + (errors**2).mean()) / 2)
        return FittedPaperNetwork(network, spread, Calibration.of(training.y[stops], errors))

    def _untrained(self, training: TrainingSet, random: np.random.Generator) -> Any:
        import jax

        from tradewind.models.neural.layers import perceptron

        sizes = [training.x.shape[1], *self.layers, training.y.shape[1]]
        if self.architecture:
            return self.architecture(sizes[0], sizes[-1], jax.random.key(training.seed))
        if self.convolutions and training.grid_index is None:
            raise InputError("Convolutions need one predictor, on a grid. Set convolutions to 0.")
        if np.dot(sizes[:-1], sizes[1:]) > MAX_WEIGHTS:
            raise InputError(
                f"This network has over {MAX_WEIGHTS:,} weights. Choose a coarser grid or smaller layers."
            )
        activations = np.broadcast_to(self.activations, len(self.layers)).tolist()
        options = {name: getattr(self, name) for name in _LAYER_OPTIONS}
        return perceptron(sizes, activations, random, places=training.grid_index, **options)


@saveable("on-cells")
@dataclass(frozen=True)
class FittedPaperNetwork:
    """A trained network from cells to cells."""

    network: Any
    spread: Floats
    calibration: Calibration = UNCALIBRATED

    def predict(self, x: Floats) -> Floats:
        return neural.outputs(self.network, x).astype(float)

    def attribute(self, x: Floats, weights: Floats) -> Floats:
        return x * neural.mean_gradient(self.network, x, weights)
