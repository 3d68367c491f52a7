"""Turns ``--model``, ``--set`` and ``--pretrain`` into models."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Annotated, Any, get_args, get_type_hints

from typer import Option

from tradewind.cli.options import option
from tradewind.errors import InputError

MODEL_HELP = (
    "blend, oscillator, reservoir, extended, longest, prior, deep-ensemble, hybrid, eof-network, classifier, "
    "mtl-net, cnn, ridge, tropical-ridge, zebiak-cane, linear, damped-persistence, persistence, climatology "
    "or module:Class."
)
_ABSENT = object()
ModelName = Annotated[str, option("NAME", MODEL_HELP)]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A model's setting. May be repeated.")
]
Pretrain = Annotated[list[str] | None, option("SOURCE", "A run to pre-train networks on. May be repeated.")]


def configured(
    names: Sequence[str], settings: Sequence[str] | None, pretrain: Sequence[str] | None
) -> list[Any]:
    """The named models, each with those of the settings that it has."""
    from tradewind.data.sources import open_source
    from tradewind.models.registry import as_model

    models = [as_model(name) for name in names]
    for text in settings or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, as in members=5, not {text!r}.")
        models = _with_setting(
            models, [name.strip().lower().replace("-", "_")], _parsed(value), f"--set {text}"
        )
    if pretrain:
        for source in pretrain:
            open_source(source, None, [])  # so that a wrong name shows before any training
        models = _with_setting(models, ["pretrain", "network.pretrain"], tuple(pretrain), "--pretrain")
    return models


def _setting(model: Any, name: str) -> Any:
    from tradewind.evaluate.tuning import setting_of

    try:
        return reduce(setting_of, name.split("."), model)
    except AttributeError:
        return _ABSENT


def _with_setting(models: list[Any], names: Sequence[str], value: Any, given: str) -> list[Any]:
    """Each model with the first of those settings that it has."""
    from tradewind.evaluate.tuning import with_settings

    setting_names = [
        next((name for name in names if _setting(model, name) is not _ABSENT), None) for model in models
    ]
    if not any(setting_names):
        raise InputError(
            f"{given}: no model that was named has that setting. "
            "One inside a blend is named as in network.members."
        )
    changed = []
    for model, name in zip(models, setting_names, strict=True):
        try:
            changed.append(with_settings(model, {name: _as_setting(model, name, value)}) if name else model)
        except TypeError as error:
            raise InputError(f"{given} does not suit the model: {error}.") from error
    return changed


def _as_setting(model: Any, name: str, value: Any) -> Any:
    """The value as the type that the setting declares. Raises `TypeError` where it cannot be that."""
    from pydantic import PydanticUserError, TypeAdapter, ValidationError

    from tradewind.models.registry import as_model

    current, (path, _, attribute) = _setting(model, name), name.rpartition(".")
    if isinstance(current, tuple) and not isinstance(value, tuple):
        value = () if value is None else (value,)
    if isinstance(current, tuple) and current and hasattr(current[0], "fit"):
        return tuple(as_model(str(part)) for part in value)
    declared: Any = Any if current is None else type(current)
    with suppress(NameError):  # a user's annotation that only a type checker can resolve
        declared = get_type_hints(type(_setting(model, path) if path else model)).get(attribute, declared)
    if hasattr(current, "fit"):
        if value is None and type(None) in get_args(declared):
            return None
        raise TypeError(f"give one of its own settings, as in {name}.members=10")
    try:
        adapter = TypeAdapter(declared)
    except PydanticUserError:  # a type of the user's own
        return value
    for attempt in (value, (value,)):
        with suppress(ValidationError):
            return adapter.validate_python(attempt)
    raise TypeError(f"it takes a value like {current}" if current is not None else f"it takes {declared}")


def _parsed(text: str) -> Any:
    """Numbers, true, false, none or words; with commas between, a tuple of them."""
    if "," in text:
        return tuple(_parsed(part) for part in text.split(",") if part.strip())
    word = text.strip()
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return {"true": True, "false": False, "none": None}.get(word.lower(), word)
