"""Trained built-in models as files: plain arrays and a JSON description, with no pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tradewind._version import __version__
from tradewind.data import destinations
from tradewind.data.provenance import FORMAT_VERSION, check_format
from tradewind.errors import InputError
from tradewind.forecast import Fitted
from tradewind.models import migrations
from tradewind.models.trained import TrainedModel
from tradewind.runtime import archive, atomic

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
        archive.encode(fitted, {})  # which refuses a model that is not built in
        fitted = TrainedModel.without_data(fitted, trained_before)
    write_archive(fitted, path)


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


def write_archive(value: Any, path: str | Path) -> None:
    """``value`` is made of arrays, numbers, text, tuples and the dataclasses that are marked `saveable`."""
    arrays: dict[str, Any] = {}
    manifest = {"format_version": FORMAT_VERSION, "tradewind_version": __version__}
    manifest["model"] = archive.encode(value, arrays)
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
    model, manifest = _read(path)
    if isinstance(model, TrainedModel):
        return model
    if not hasattr(model, "predict"):
        raise OtherKindError(f"{path} holds another kind of model. `predict` takes every kind.")
    return TrainedModel.without_data(model, manifest.get("trained_before"))  # format 1


def read_archive(path: str | Path) -> Any:
    return _read(path)[0]


def _read(path: str | Path) -> tuple[Any, dict[str, Any]]:
    try:
        with zipfile.ZipFile(path) as zipped:
            if sum(part.file_size for part in zipped.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB, which no model needs."
                )
        with np.load(path, allow_pickle=False) as arrays:
            manifest = json.loads(str(arrays["manifest"]))
            check_format(manifest["format_version"], Path(path))
            if manifest["model"]["kind"] not in archive.KINDS:
                raise OtherKindError(f"{path} holds another kind of model. `predict` takes every kind.")
            upgrade = partial(migrations.upgraded, manifest["format_version"])
            return archive.decode(manifest["model"], arrays, upgrade), manifest
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is not a saved model ({error}). Give its .npz file.") from error
