"""The forecasting methods. Each is an immutable description with a ``fit`` method."""

from tradewind.models.blend import Blend
from tradewind.models.classifier import Classifier
from tradewind.models.convolutional import Cnn, MtlNet
from tradewind.models.deep_ensemble import DeepEnsemble, EofNetwork
from tradewind.models.extended import Extended
from tradewind.models.hybrid import Hybrid
from tradewind.models.linear import Linear
from tradewind.models.longest import Longest
from tradewind.models.oscillator import Oscillator, Penalty
from tradewind.models.prior import Prior
from tradewind.models.references import Climatology, DampedPersistence, Persistence
from tradewind.models.registry import MODELS
from tradewind.models.reservoir import Reservoir
from tradewind.models.ridge import Ridge, TropicalRidge
from tradewind.models.scikit import Sklearn

__all__ = [
    "MODELS", "Blend", "Classifier", "Climatology", "Cnn", "DampedPersistence", "DeepEnsemble", "EofNetwork",
    "Extended", "Hybrid", "Linear", "Longest", "MtlNet", "Oscillator", "Penalty", "Persistence", "Prior",
    "Reservoir", "Ridge", "Sklearn", "TropicalRidge",
]  # fmt: skip
