"""The forecasting methods. Each is an immutable description with a ``fit`` method."""

from tradewind.models.classifier import Classifier
from tradewind.models.index.deep_ensemble import DeepEnsemble, EofNetwork
from tradewind.models.index.hybrid import Hybrid
from tradewind.models.index.linear import Linear
from tradewind.models.index.oscillator import Oscillator, Penalty
from tradewind.models.index.prior import Prior
from tradewind.models.index.reservoir import Reservoir
from tradewind.models.index.scikit import Sklearn
from tradewind.models.maps.convolutional import Cnn, MtlNet
from tradewind.models.maps.ridge import Ridge, TropicalRidge
from tradewind.models.meta.blend import Blend
from tradewind.models.meta.extended import Extended
from tradewind.models.meta.longest import Longest
from tradewind.models.references import Climatology, DampedPersistence, Persistence
from tradewind.models.registry import MODELS

__all__ = [
    "MODELS", "Blend", "Classifier", "Climatology", "Cnn", "DampedPersistence", "DeepEnsemble", "EofNetwork",
    "Extended", "Hybrid", "Linear", "Longest", "MtlNet", "Oscillator", "Penalty", "Persistence", "Prior",
    "Reservoir", "Ridge", "Sklearn", "TropicalRidge",
]  # fmt: skip
