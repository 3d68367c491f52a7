"""Reads other centres' forecasts as guidance: one series of ensemble means for each model and index.

`files` reads what the user gives, and `live` the providers' servers. `names` and `overlap` make each model
count once. No climatology is removed here, because each start must learn it from earlier starts alone.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.files import Arrays
from tradewind.data.guidance import files, live
from tradewind.data.guidance.forecasts import Forecasts
from tradewind.data.guidance.overlap import each_model_once
from tradewind.errors import InputError
from tradewind.inputs import GUIDANCE

GuidanceSource: TypeAlias = str | Path | xr.Dataset | xr.DataArray
GuidanceSources: TypeAlias = GuidanceSource | Sequence[GuidanceSource]
NONE = "none"


def read_guidance(
    sources: GuidanceSources, mirror: str | Path | None, notes: list[str], start: int | None = None
) -> Arrays:
    """Read each source's forecasts as arrays of ``(time, lead)`` that `Inputs` takes as guidance.

    ``start`` is the month number from which one forecast is to be made. It chooses the issue that live
    sources fetch, and favours a source of a model that is up to date.
    """
    remarks: list[str] = []
    listed = sources if isinstance(sources, list | tuple) else [sources]
    found = [each for source in listed for each in _read(source, mirror, remarks, start)]
    arrays = {}
    for each in each_model_once(found, start, remarks):
        means = xr.DataArray(each.means, dims=("init", "lead"))
        origin = {"source": each.source, "sha256": each.sha256, "credit": each.credit}
        series = as_series(means, each.model, each.index, each.window)
        arrays[f"{each.model}: {each.index}"] = series.assign_attrs(origin)
    notes += dict.fromkeys(remarks)
    return arrays


def as_series(means: xr.DataArray, model: str, index: str, window: int) -> xr.DataArray:
    """Label one model's means, given by ``init`` in month numbers and ``lead``, as guidance."""
    means = (
        means.reindex(lead=np.arange(int(means["lead"].max()) + 1)).sortby("init").transpose("init", "lead")
    )
    coords = {"time": timeline.first_days(means["init"].values), "lead": means["lead"].values}
    return xr.DataArray(means.values, coords, attrs={GUIDANCE: model, "index": index, "period": window})


def _read(source: object, mirror: str | Path | None, notes: list[str], start: int | None) -> list[Forecasts]:
    if isinstance(source, xr.Dataset | xr.DataArray):
        return files.from_memory(source, notes)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A {type(source).__name__} is not a source of guidance. Give a file or an xarray object."
        )
    if isinstance(source, str) and source.lower() == NONE:
        return []
    if isinstance(source, str) and live.is_live_source(source):
        return live.from_provider(source, mirror, notes, start)
    return files.from_path(os.fspath(source), notes)
