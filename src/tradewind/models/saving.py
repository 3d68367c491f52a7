"""Trained built-in models as files: plain arrays and a JSON description, with no pickle."""

import dataclasses
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from tradewind._version import __version__
from tradewind.data import store
from tradewind.errors import InputError
from tradewind.forecast import Fitted, Task
from tradewind.models.arima import Arima
from tradewind.models.attributes import Lagged, Patterns
from tradewind.models.blend import FittedBlend
from tradewind.models.classifier import FittedClassifier
from tradewind.models.convolutional import FittedNetworks
from tradewind.models.deep_ensemble import FittedEnsemble
from tradewind.models.echo_state import EchoState
from tradewind.models.extended import FittedExtended
from tradewind.models.frame import Frame
from tradewind.models.hybrid import FittedHybrid
from tradewind.models.linear import FittedLinear
from tradewind.models.map_blend import FittedMapBlend
from tradewind.models.map_frame import MapFrame
from tradewind.models.neural.design import Design
from tradewind.models.neural.plans import Plan, Trained
from tradewind.models.oscillator import FittedOscillator
from tradewind.models.prior import FittedPrior
from tradewind.models.references import FittedClimatology, FittedDampedPersistence, FittedPersistence
from tradewind.models.reservoir import FittedReservoir
from tradewind.models.ridge import FittedRidge
from tradewind.prepare.baseline import Baseline

MAX_UNPACKED_BYTES = 2**31
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    EOFError,
    MemoryError,
    zipfile.BadZipFile,
    zlib.error,
)

# Loading builds these and nothing else. The keys and the classes' fields are the file format.
_KINDS: dict[str, type] = {
    "arima": Arima,
    "baseline": Baseline,
    "classifier": FittedClassifier,
    "ensemble": FittedEnsemble,
    "hybrid": FittedHybrid,
    "lagged": Lagged,
    "patterns": Patterns,
    "plan": Plan,
    "small-networks": Trained,
    "blend": FittedBlend,
    "climatology": FittedClimatology,
    "damped-persistence": FittedDampedPersistence,
    "design": Design,
    "echo-state": EchoState,
    "extended": FittedExtended,
    "frame": Frame,
    "prior": FittedPrior,
    "linear": FittedLinear,
    "map-blend": FittedMapBlend,
    "map-frame": MapFrame,
    "networks": FittedNetworks,
    "oscillator": FittedOscillator,
    "persistence": FittedPersistence,
    "reservoir": FittedReservoir,
    "ridge": FittedRidge,
    "task": Task,
}


class UnsavableError(InputError):
    """A model that is not made of built-in parts."""


class OtherKindError(InputError):
    """A teleconnection where a model of indices was expected, or the reverse."""


def save_model(fitted: Fitted, path: str | Path, *, trained_before: int | None = None) -> None:
    """Write a trained built-in model to one ``.npz`` file.

    ``trained_before``, the month at which its data ended, lets `predict` put a field on the same base period.
    """
    if not hasattr(fitted, "predict"):
        raise InputError(
            f"This {type(fitted).__name__} has not been trained. Save the result of tradewind.fit."
        )
    write_archive(fitted, path, _KINDS, trained_before=trained_before)


def write_archive(value: Any, path: str | Path, kinds: dict[str, type], **facts: Any) -> None:
    """``value`` is made of arrays, numbers, text, tuples and the dataclasses among ``kinds``."""
    arrays: dict[str, Any] = {}
    manifest = {"format_version": store.FORMAT_VERSION, "tradewind_version": __version__, **facts}
    manifest["model"] = _describe(value, arrays, kinds)
    with store.replacing(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, manifest=json.dumps(manifest), **arrays)


def load_model(path: str | Path) -> Fitted:
    """Read what `save_model` wrote. No code in the file can run."""
    return read_archive(path, _KINDS)


def trained_before(path: str | Path) -> int | None:
    with np.load(path, allow_pickle=False) as arrays:
        return json.loads(str(arrays["manifest"])).get("trained_before")


def task_of(fitted: Any) -> Task:
    """Of a built-in model."""
    return getattr(fitted, "task", None) or (
        fitted.frame.task if hasattr(fitted, "frame") else task_of(fitted.parts[0])
    )


def read_archive(path: str | Path, kinds: dict[str, type]) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB, which no model needs."
                )
        with np.load(path, allow_pickle=False) as arrays:
            manifest = json.loads(str(arrays["manifest"]))
            store.check_format(manifest["format_version"], Path(path))
            if manifest["model"]["kind"] not in kinds:
                raise OtherKindError(f"{path} holds another kind of model. `predict` takes every kind.")
            return _build(manifest["model"], arrays, kinds)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is not a saved model ({error}). Give its .npz file.") from error


def _describe(value: Any, arrays: dict[str, Any], kinds: dict[str, type]) -> Any:
    if hasattr(value, "dtype") and not isinstance(value, float):
        key = f"array{len(arrays)}"
        arrays[key] = np.asarray(value)
        return {"array": key}
    if isinstance(value, tuple):
        return [_describe(item, arrays, kinds) for item in value]
    if isinstance(value, str | int | float | None):
        return value
    kind = next((name for name, cls in kinds.items() if type(value) is cls), None)
    if kind is None:
        raise UnsavableError(f"Only built-in models can be saved, and {type(value).__name__} is not one.")
    return {
        "kind": kind,
        "fields": {
            f.name: _describe(getattr(value, f.name), arrays, kinds) for f in dataclasses.fields(value)
        },
    }


def _build(value: Any, arrays: Any, kinds: dict[str, type]) -> Any:
    if isinstance(value, list):
        return tuple(_build(item, arrays, kinds) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    return kinds[value["kind"]](
        **{name: _build(item, arrays, kinds) for name, item in value["fields"].items()}
    )
