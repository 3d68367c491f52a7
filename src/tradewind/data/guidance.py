"""Reads other centres' forecasts as guidance: one series of ensemble means for each model and index."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data.archives import read_archive
from tradewind.data.files import Arrays
from tradewind.data.sources import flat
from tradewind.errors import InputError
from tradewind.inputs import GUIDANCE
from tradewind.runtime.checksums import source_checksum

GuidanceSource: TypeAlias = str | Path | xr.Dataset | xr.DataArray
GuidanceSources: TypeAlias = GuidanceSource | Sequence[GuidanceSource]
INDICES = ("nino34", "rnino34", "dmi")


def read_guidance(sources: GuidanceSources, mirror: str | Path | None, notes: list[str]) -> Arrays:
    """Read each source's forecasts as arrays of ``(time, lead)`` that `Inputs` takes as guidance."""
    arrays = {}
    for source in flat([sources]):
        for index in INDICES:
            try:
                entries = read_archive(Path(str(source)), index).entries
            except InputError:
                continue
            for entry in entries:
                if "forecast" in entry.values and indices.monthly_name(entry.index or index) == index:
                    origin = {"source": Path(str(source)).name, "sha256": source_checksum(Path(str(source)))}
                    series = as_series(entry.values["forecast"], entry.name, index, entry.window)
                    arrays[f"{entry.name}: {index}"] = series.assign_attrs(origin)
    return arrays


def as_series(means: xr.DataArray, model: str, index: str, window: int) -> xr.DataArray:
    """Label one model's means, given by ``init`` in month numbers and ``lead``, as guidance."""
    means = (
        means.reindex(lead=np.arange(int(means["lead"].max()) + 1)).sortby("init").transpose("init", "lead")
    )
    coords = {"time": timeline.first_days(means["init"].values), "lead": means["lead"].values}
    return xr.DataArray(means.values, coords, attrs={GUIDANCE: model, "index": index, "period": window})
