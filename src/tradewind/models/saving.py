"""Trained built-in models as files: plain arrays and a JSON description, with no pickle."""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tradewind._version import __version__
from tradewind.data import destinations
from tradewind.data.provenance import FORMAT_VERSION, check_format
from tradewind.errors import InputError
from tradewind.forecast import Fitted, Task
from tradewind.models import migrations
from tradewind.models.classifier import FittedClassifier
from tradewind.models.index.arima import Arima
from tradewind.models.index.deep_ensemble import FittedEnsemble
from tradewind.models.index.echo_state import EchoState
from tradewind.models.index.hybrid import FittedHybrid
from tradewind.models.index.linear import FittedLinear
from tradewind.models.index.oscillator import FittedOscillator
from tradewind.models.index.prior import FittedPrior
from tradewind.models.index.reservoir import FittedReservoir
from tradewind.models.maps.convolutional import FittedNetworks
from tradewind.models.maps.ridge import FittedRidge
from tradewind.models.meta.blend import FittedBlend
from tradewind.models.meta.extended import FittedExtended
from tradewind.models.meta.map_blend import FittedMapBlend
from tradewind.models.neural.architecture import Design
from tradewind.models.neural.config import Plan, Trained
from tradewind.models.preprocessing.features import Lagged, Patterns
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.models.preprocessing.indices import IndexPreprocessor
from tradewind.models.references import FittedClimatology, FittedDampedPersistence, FittedPersistence
from tradewind.models.trained import TrainedModel
from tradewind.models.training_series import TrainingSeries
from tradewind.prepare.baseline import Baseline
from tradewind.prepare.kalman import KalmanFilter
from tradewind.runtime import atomic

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
    "frame": IndexPreprocessor,
    "prior": FittedPrior,
    "linear": FittedLinear,
    "map-blend": FittedMapBlend,
    "map-frame": FieldPreprocessor,
    "networks": FittedNetworks,
    "oscillator": FittedOscillator,
    "persistence": FittedPersistence,
    "reservoir": FittedReservoir,
    "ridge": FittedRidge,
    "task": Task,
    "kalman-filter": KalmanFilter,
    "trained-model": TrainedModel,
    "training-series": TrainingSeries,
}


class UnsavableError(InputError):
    """A model that is not made of built-in parts."""


class OtherKindError(InputError):
    """A teleconnection where a model of indices was expected, or the reverse."""


def save_model(fitted: Fitted, path: str | Path, *, trained_before: int | None = None) -> None:
    """Write a trained built-in model to one ``.npz`` file.

    Parameters
    ----------
    fitted
        The result of `fit`, or of a built-in model's own ``fit`` method.
    path
        The file to write.
    trained_before
        For the second kind, the month at which its data ended, as ``12 * year + month - 1``. It lets
        `predict` put a field on the same base period.
    """
    if not hasattr(fitted, "predict"):
        raise InputError(
            f"This {type(fitted).__name__} has not been trained. Save the result of tradewind.fit."
        )
    check_destination(path)
    if not isinstance(fitted, TrainedModel):
        _describe(fitted, {}, _KINDS)  # which refuses a model that is not built in
        fitted = TrainedModel.without_data(fitted, trained_before)
    write_archive(fitted, path, _KINDS)


def check_destination(
    path: str | Path | None, inputs: Iterable[object] = (), mirror: str | None = None
) -> None:
    """A model replaces only an earlier model."""
    destinations.check_file(path, inputs, mirror)
    if (
        path is not None
        and Path(path).exists()
        and Path(path).stat().st_size
        and not zipfile.is_zipfile(path)
    ):
        raise InputError(f"{path} exists, and is not a saved model. Choose another name, ending in .npz.")


def write_archive(value: Any, path: str | Path, kinds: dict[str, type]) -> None:
    """``value`` is made of arrays, numbers, text, tuples and the dataclasses among ``kinds``."""
    arrays: dict[str, Any] = {}
    manifest = {"format_version": FORMAT_VERSION, "tradewind_version": __version__}
    manifest["model"] = _describe(value, arrays, kinds)
    with atomic.replacing(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, manifest=json.dumps(manifest), **arrays)


def load_model(path: str | Path) -> TrainedModel:
    """Read what `save_model` wrote. No code in the file can run.

    Parameters
    ----------
    path
        The model's ``.npz`` file.

    Returns
    -------
    The trained model. Its ``predict`` refuses inputs whose units, scale or age differ from those in training.
    """
    model, manifest = _read(path, _KINDS)
    if isinstance(model, TrainedModel):
        return model
    return TrainedModel.without_data(model, manifest.get("trained_before"))  # format 1


def read_archive(path: str | Path, kinds: dict[str, type]) -> Any:
    return _read(path, kinds)[0]


def _read(path: str | Path, kinds: dict[str, type]) -> tuple[Any, dict[str, Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB, which no model needs."
                )
        with np.load(path, allow_pickle=False) as arrays:
            manifest = json.loads(str(arrays["manifest"]))
            check_format(manifest["format_version"], Path(path))
            if manifest["model"]["kind"] not in kinds:
                raise OtherKindError(f"{path} holds another kind of model. `predict` takes every kind.")
            return _build(manifest["model"], arrays, kinds, manifest["format_version"]), manifest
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


def _build(value: Any, arrays: Any, kinds: dict[str, type], version: int) -> Any:
    if isinstance(value, list):
        return tuple(_build(item, arrays, kinds, version) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    fields = {name: _build(item, arrays, kinds, version) for name, item in value["fields"].items()}
    return kinds[value["kind"]](**migrations.upgraded(value["kind"], fields, version))
