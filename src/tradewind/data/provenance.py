"""The record that every result keeps of the version, settings and inputs that produced it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from tradewind._version import __version__
from tradewind.errors import InputError
from tradewind.inputs import Inputs
from tradewind.runtime.checksums import checksum

FORMAT_VERSION = 4


def provenance(settings: Mapping[str, Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that record the version, the settings and the `origins` of the inputs."""
    return {
        "tradewind_version": __version__,
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(settings),
        "inputs": json.dumps(origins(inputs)),
    }


def origins(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Each input's source, checksum and credit.

    An input is a file, a dataset, or the attributes of what was read.
    """
    found = {}
    for name in inputs:
        source = inputs.attrs(name) if isinstance(inputs, Inputs) else inputs[name]
        if isinstance(source, str | Path | xr.Dataset):
            found[name] = {"sha256": checksum(source)}
        else:
            found[name] = {key: source.get(key, "") for key in ("source", "sha256", "credit")}
    return found


def check_format(version: int, path: Path) -> None:
    """Refuse a file in a newer format than this version can read."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, but this Tradewind reads up to {FORMAT_VERSION}. Upgrade it."
        )
