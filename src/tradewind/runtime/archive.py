"""Turns the dataclasses of a trained model into plain arrays and JSON, and back, with no pickle."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from tradewind.errors import InputError

Class = TypeVar("Class", bound=type)
Fields = dict[str, Any]

# Loading builds these classes and nothing else. Their kinds and their fields' names are the file format.
KINDS: dict[str, type] = {}
_RENAMED: dict[str, Mapping[str, str]] = {}


class UnsavableError(InputError):
    """A model that is not made of built-in parts."""


def saveable(kind: str, renamed: Mapping[str, str] | None = None) -> Callable[[Class], Class]:
    """Let a dataclass be saved under the name ``kind``. ``renamed`` maps fields' former names to today's."""

    def register(cls: Class) -> Class:
        KINDS[kind], _RENAMED[kind] = cls, renamed or {}
        return cls

    return register


def encode(value: Any, arrays: dict[str, Any]) -> Any:
    """Describe ``value`` in JSON's types, and add its arrays to ``arrays``."""
    if hasattr(value, "dtype") and not isinstance(value, float):
        key = f"array{len(arrays)}"
        arrays[key] = np.asarray(value)
        return {"array": key}
    if isinstance(value, tuple):
        return [encode(item, arrays) for item in value]
    if isinstance(value, str | int | float | None):
        return value
    kind = next((name for name, cls in KINDS.items() if type(value) is cls), None)
    if kind is None:
        raise UnsavableError(f"Only built-in models can be saved, and {type(value).__name__} is not one.")
    saved = [field.name for field in dataclasses.fields(value) if field.metadata.get("is_saved", True)]
    fields = {name: encode(getattr(value, name), arrays) for name in saved}
    return {"kind": kind, "fields": fields}


def decode(
    value: Any, arrays: Mapping[str, Any], upgrade: Callable[[str, Fields], tuple[str, Fields]]
) -> Any:
    """The inverse of `encode`. ``upgrade`` turns a stored kind and its fields into today's."""
    if isinstance(value, list):
        return tuple(decode(item, arrays, upgrade) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    stored = {name: decode(item, arrays, upgrade) for name, item in value["fields"].items()}
    kind, fields = upgrade(value["kind"], stored)
    return KINDS[kind](**{_RENAMED[kind].get(name, name): item for name, item in fields.items()})
