"""From a name, a class or a scikit-learn regressor to a model."""

import importlib
import sys
import traceback
from pathlib import Path
from typing import Any

import cloudpickle

from tradewind.errors import InputError
from tradewind.forecast import Model
from tradewind.models.classifier import Classifier
from tradewind.models.index.deep_ensemble import DeepEnsemble, EofNetwork
from tradewind.models.index.hybrid import Hybrid
from tradewind.models.index.linear import Linear
from tradewind.models.index.oscillator import Oscillator
from tradewind.models.index.prior import Prior
from tradewind.models.index.reservoir import Reservoir
from tradewind.models.index.scikit import Sklearn
from tradewind.models.maps.convolutional import Cnn, MtlNet
from tradewind.models.maps.ridge import Ridge, TropicalRidge
from tradewind.models.meta.blend import Blend
from tradewind.models.meta.extended import Extended
from tradewind.models.meta.longest import Longest
from tradewind.models.references import Climatology, DampedPersistence, Persistence

MODELS: dict[str, type[Model]] = {
    "blend": Blend,
    "oscillator": Oscillator,
    "reservoir": Reservoir,
    "deep-ensemble": DeepEnsemble,
    "hybrid": Hybrid,
    "eof-network": EofNetwork,
    "classifier": Classifier,
    "extended": Extended,
    "longest": Longest,
    "prior": Prior,
    "mtl-net": MtlNet,
    "cnn": Cnn,
    "tropical-ridge": TropicalRidge,
    "ridge": Ridge,
    "linear": Linear,
    "damped-persistence": DampedPersistence,
    "persistence": Persistence,
    "climatology": Climatology,
}
FIELD_MODELS: dict[str, type] = {}
REFERENCES = ("linear", "persistence", "climatology")


def as_model(model: Any) -> Model:
    """Accepts a built-in's name, ``"module:Class"``, a model or its class, or a regressor."""
    if isinstance(model, str):
        model = _imported(model) if ":" in model else _built_in(model)
    if isinstance(model, type):
        try:
            model = model()
        except TypeError as error:
            raise InputError(f"{model.__name__} needs settings ({error}). Name an instance of it.") from error
    if hasattr(model, "get_params") and hasattr(model, "predict"):
        return Sklearn(model)
    if not callable(getattr(model, "fit", None)):
        raise InputError(f"A {type(model).__name__} is not a model: it has no fit(history, task).")
    return model


def _built_in(name: str) -> type[Model]:
    key = name.lower().replace("_", "-")
    if key not in MODELS:
        raise InputError(f"{name!r} is not a model. Choose from {', '.join(MODELS)}, or give module:Class.")
    return MODELS[key]


def _imported(path: str) -> Any:
    module, _, attribute = path.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # a command, unlike a script, does not look beside the user
    try:
        found = importlib.import_module(module.removesuffix(".py"))
        if Path(found.__file__ or "/").parent == Path.cwd():
            cloudpickle.register_pickle_by_value(found)  # a cluster's workers do not have this file
        return getattr(found, attribute)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{path} could not be loaded ({error}). Run from the folder that holds it."
        ) from error
    except Exception as error:  # whatever the user's module does when it runs
        where = traceback.extract_tb(error.__traceback__)[-1]
        place = (
            ""
            if where.filename.startswith("<")
            else f" in line {where.lineno} of {Path(where.filename).name}"
        )
        raise InputError(f"{path} could not be loaded: {type(error).__name__}{place}: {error}.") from error
