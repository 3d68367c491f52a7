"""Turns a name, a class or a scikit-learn regressor into a model. ``models/__init__.py`` lists the built-ins.

There are three kinds of model: of monthly indices ("index"), of seasonal fields ("field"), and of the
year-ahead odds ("annual").
"""

import importlib
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cloudpickle

from tradewind import extras
from tradewind.errors import InputError
from tradewind.models.index.scikit import Sklearn

REFERENCES = ("linear", "persistence", "climatology")
BUILT_IN: dict[str, dict[str, Any]] = {}  # classes, by kind and then by name
_KINDS = {  # what each forecasts, and its command
    "index": ("indices", "tradewind hindcast"),
    "field": ("fields", "tradewind teleconnect"),
    "annual": ("the year-ahead odds", "tradewind annual"),
}


def register(kind: str, classes: Iterable[Any]) -> dict[str, Any]:
    """Take the classes that have a name and are of this kind as its built-in models, and return them."""
    BUILT_IN[kind] = {
        each.name: each
        for each in classes
        if isinstance(getattr(each, "name", None), str) and each.name and kind_of(each) == kind
    }
    return BUILT_IN[kind]


def kind_of(model: Any, default: str = "index") -> str:
    """Return the kind that a model, or a trained one, declares as its ``model_kind``."""
    if (kind := getattr(model, "model_kind", default)) not in _KINDS:
        raise InputError(f"model_kind is {kind!r}. Choose from {', '.join(_KINDS)}.")
    return kind


def as_model(model: Any, kind: str | None = "index") -> Any:
    """Return a model of that kind, or of any kind if it is None.

    It may be given as a built-in's name, as ``"module:Class"``, as a model or its class, or as a regressor.
    """
    if isinstance(model, str):
        model = imported(model) if ":" in model else _built_in(model, kind)
    name = model.__name__ if isinstance(model, type) else type(model).__name__
    if not callable(getattr(model, "fit", None)):
        raise InputError(f"A {name} is not a model: it has no fit method.")
    if isinstance(model, type):
        try:
            model = model()
        except TypeError as error:
            raise InputError(f"{name} needs settings ({error}). Name an instance of it.") from error
    is_regressor = hasattr(model, "get_params") and hasattr(model, "predict")
    if kind and (own_kind := kind_of(model, "index" if is_regressor else kind)) != kind:
        raise InputError(
            f"{name} is not a model of {_KINDS[kind][0]}. It belongs to `{_KINDS[own_kind][1]}`."
        )
    return Sklearn(model) if is_regressor and kind_of(model) == "index" else model


def _built_in(name: str, kind: str | None) -> Any:
    """Where two kinds share a name, the kind that was asked for has it, or else the first."""
    key, wanted = name.lower().replace("_", "-"), [BUILT_IN[kind]] if kind else list(BUILT_IN.values())
    for models in (*wanted, *BUILT_IN.values()):
        if key in models:
            return models[key]
    choices = ", ".join(dict.fromkeys(choice for models in wanted for choice in models))
    raise InputError(f"{name!r} is not a model. Choose from {choices}, or give module:Class.")


def imported(path: str) -> Any:
    module, _, attribute = path.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # a command, unlike a script, does not look beside the user
    try:
        found = importlib.import_module(module.removesuffix(".py"))
        if Path(found.__file__ or "/").parent == Path.cwd():
            cloudpickle.register_pickle_by_value(found)  # a cluster's workers do not have this file
        return getattr(found, attribute)
    except (ImportError, AttributeError) as error:
        if extra := extras.extra_with((error.name or "").partition(".")[0]):
            extras.require(extra, path)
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
