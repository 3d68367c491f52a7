"""The forecasting methods. Each is an immutable description with a ``fit`` method.

Importing a class here registers it under its ``name``, as a model of its ``model_kind``. The order of these
lines is the order in which models are listed to the user.
"""

# isort: off
from tradewind.models.meta.blend import Blend as Blend
from tradewind.models.index.oscillator import Oscillator as Oscillator, Penalty as Penalty
from tradewind.models.index.reservoir import Reservoir as Reservoir
from tradewind.models.index.deep_ensemble import DeepEnsemble as DeepEnsemble
from tradewind.models.index.hybrid import Hybrid as Hybrid
from tradewind.models.index.deep_ensemble import EofNetwork as EofNetwork
from tradewind.models.classifier import Classifier as Classifier
from tradewind.models.meta.extended import Extended as Extended
from tradewind.models.meta.longest import Longest as Longest
from tradewind.models.meta.guided import Guided as Guided
from tradewind.models.index.prior import Prior as Prior
from tradewind.models.maps.convolutional import MtlNet as MtlNet, Cnn as Cnn
from tradewind.models.maps.ridge import TropicalRidge as TropicalRidge, Ridge as Ridge
from tradewind.models.dynamical.zebiak_cane import ZebiakCane as ZebiakCane
from tradewind.models.index.linear import Linear as Linear
from tradewind.models.references import DampedPersistence as DampedPersistence
from tradewind.models.references import Persistence as Persistence, Climatology as Climatology
from tradewind.models.index.scikit import Sklearn as Sklearn

from tradewind.models.field.network import FieldNetwork as FieldNetwork
from tradewind.models.field.paper import PaperNetwork as PaperNetwork
from tradewind.models.field.ridge import FieldRidge as FieldRidge
from tradewind.models.field.pcr import Pcr as Pcr
from tradewind.models.field.cca import Cca as Cca
from tradewind.models.field.protocol import TrainingSet as TrainingSet

from tradewind.precursors.forecast.model import Annual as Annual

from tradewind.models import registry as _registry

_CLASSES = {name: value for name, value in globals().items() if isinstance(value, type)}
MODELS = _registry.register("index", _CLASSES.values())
FIELD_MODELS = _registry.register("field", _CLASSES.values())
ANNUAL_MODELS = _registry.register("annual", _CLASSES.values())

__all__ = ["ANNUAL_MODELS", "FIELD_MODELS", "MODELS", *sorted(_CLASSES)]
