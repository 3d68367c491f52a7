"""Trained built-in models as files: plain arrays and a JSON description, with no pickle."""

import json
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tradewind._version import __version__
from tradewind.data import destinations
from tradewind.data.provenance import FORMAT_VERSION, check_format
from tradewind.errors import InputError
from tradewind.models import migrations
from tradewind.models.registry import kind_of
from tradewind.models.trained import TrainedModel
from tradewind.runtime import archive, atomic

MAX_UNPACKED_BYTES = 2**31


def save_model(fitted: Any, path: str | Path, *, trained_before: int | None = None) -> None:
    """Write a trained built-in model to one ``.npz`` file.

    Parameters
    ----------
    fitted
        The result of `fit`, the ``trained`` model of a `Teleconnection`, or the result of an index model's
        own ``fit`` method.
    path
        The file to write.
    trained_before
        For the last of these, the month at which its data ended, as from `timeline.parse_month`. It lets
        `predict` put a field on the same base period.

    Raises
    ------
    InputError
        If the model is untrained or not built in, or if ``path`` holds something other than a model.

    Examples
    --------
    >>> import tempfile, tradewind as tw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tw.save_model(tw.fit("climatology", "sample"), f"{folder}/model.npz")
    ...     tw.load_model(f"{folder}/model.npz").task.targets
    ('nino34',)
    """
    if not hasattr(fitted, "predict"):
        raise InputError(
            f"This {type(fitted).__name__} has not been trained. Save the result of tradewind.fit."
        )
    check_destination(path)
    archive.encode(fitted, {})  # which refuses a model that is not built in
    arrays: dict[str, Any] = {}
    manifest = {"format_version": FORMAT_VERSION, "tradewind_version": __version__}
    manifest["model"] = archive.encode(_with_its_inputs(fitted, trained_before), arrays)
    with atomic.replacing(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, manifest=json.dumps(manifest), **arrays)


def load_model(path: str | Path) -> Any:
    """Read a model that `save_model`, `fit` or `teleconnect` wrote. No code in the file can run.

    Parameters
    ----------
    path
        The model's ``.npz`` file.

    Returns
    -------
    TrainedModel or TrainedTeleconnection
        Its ``predict`` method refuses inputs whose units, scale or age differ from those in training.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or comes from a later version of Tradewind.
    """
    try:
        with zipfile.ZipFile(path) as zipped:
            if sum(part.file_size for part in zipped.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB, which no model needs."
                )
        with np.load(path, allow_pickle=False) as arrays:
            manifest = json.loads(text := str(arrays["manifest"]))
            check_format(manifest["format_version"], Path(path))
            # Importing a class lets it be loaded. These are slow to import, so other files do without them.
            if '"kind": "teleconnection"' in text:
                import tradewind.teleconnections.trained
            if '"kind": "layer"' in text:
                import tradewind.models.neural.layers  # noqa: F401
            model = archive.decode(
                manifest["model"], arrays, partial(migrations.upgraded, manifest["format_version"])
            )
        return _with_its_inputs(model, manifest.get("trained_before"))  # format 1 kept no record of them
    except InputError:
        raise
    except Exception as error:  # a damaged file can fail in any of zipfile, NumPy, JSON or a model's class
        raise InputError(f"{path} is not a saved model ({error}). Give its .npz file.") from error


def is_saveable(fitted: Any) -> bool:
    """Return whether a trained model is made of built-in parts alone."""
    try:
        archive.encode(fitted, {})
    except archive.UnsavableError:
        return False
    return True


def check_destination(
    path: str | Path | None, inputs: Iterable[object] = (), mirror: str | Path | None = None
) -> None:
    """Refuse a path that is an input, or that holds anything but an earlier model."""
    destinations.check_file(path, inputs, mirror)
    if path and Path(path).exists() and Path(path).stat().st_size and not zipfile.is_zipfile(path):
        raise InputError(f"{path} exists, and is not a saved model. Choose another name, ending in .npz.")


def _with_its_inputs(fitted: Any, trained_before: int | None) -> Any:
    """Give the bare result of an index model's ``fit`` a record of the inputs that it needs."""
    if isinstance(fitted, TrainedModel) or kind_of(fitted) != "index":
        return fitted
    return TrainedModel.without_data(fitted, trained_before)
