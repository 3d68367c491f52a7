"""The record of what made a result, and the writers of its text files."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from tradewind._version import __version__
from tradewind.errors import InputError
from tradewind.inputs import Inputs
from tradewind.runtime.checksums import checksum

FORMAT_VERSION = 2


def text_writer(text: str) -> Callable[[Path], object]:
    return lambda path: path.write_text(text, encoding="utf-8")


def write_csv(table: pd.DataFrame, path: Path, float_format: str | None = None) -> None:
    """Labels that a spreadsheet would run as formulas get a leading apostrophe."""

    def inert(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if is_formula else cell

    labels = {name: table[name].map(inert) for name in table.select_dtypes(exclude="number")}
    table.assign(**labels).rename(columns=inert).to_csv(path, index=False, float_format=float_format)


def stamp(settings: Mapping[str, Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes that record the version, the settings and each input's checksum."""
    return {
        "tradewind_version": __version__,
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(settings),
        "inputs": json.dumps(inputs),
    }


def origins(data: Inputs) -> dict[str, Any]:
    return {name: {key: data.attrs(name).get(key, "") for key in ("source", "sha256")} for name in data}


def provenance(data: Inputs, settings: Mapping[str, Any]) -> dict[str, Any]:
    return stamp(settings, origins(data))


def checksums(**sources: str | Path | xr.Dataset | xr.DataArray) -> dict[str, Any]:
    return {name: {"sha256": checksum(source)} for name, source in sources.items()}


def check_format(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, but this Tradewind reads up to {FORMAT_VERSION}. Upgrade it."
        )
