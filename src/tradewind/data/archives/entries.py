"""Past forecasts by anyone, in the one form in which they are scored."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import xarray as xr

from tradewind import timeline
from tradewind.errors import InputError

REAL_TIME, HINDCAST, UNSTATED = "real time", "hindcast", "not stated"
MAX_VALUES = 50_000_000


@dataclass(frozen=True)
class Entry:
    """One forecaster. ``values`` has any of ``forecast``, ``members``, and the odds ``below`` and ``above``.

    They run along ``init``, in month numbers, and ``lead``. A minor entry is one model of a larger ensemble.
    """

    name: str
    index: str
    issued: str
    values: xr.Dataset
    window: int = 3
    is_minor: bool = False

    @property
    def is_filled(self) -> bool:
        return any(array.count() for array in self.values.values())

    def over(self, window: int) -> Entry:
        """As means of ``window`` months, which only monthly values can become."""
        if window == self.window:
            return self
        if self.window != 1 or "below" in self.values:
            raise InputError(
                f"{self.name} forecasts {self.window}-month periods, "
                f"and cannot be scored on {window}-month ones."
            )
        leads = self.values["lead"].values
        months = self.values.reindex(lead=np.arange(leads.min(), leads.max() + 1))
        means = sum((months.shift(lead=-step) for step in range(1, window)), start=months) / window
        return replace(self, values=means.dropna("lead", how="all"), window=window)


@dataclass(frozen=True)
class Archive:
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)


def gridded(rows: pd.DataFrame) -> xr.Dataset:
    """From rows with ``init``, ``lead`` and perhaps ``member``, each combination once."""
    keys = [key for key in ("init", "lead", "member") if key in rows]
    if np.prod([float(rows[key].nunique()) for key in keys]) > MAX_VALUES:
        raise InputError(
            f"its starts, leads and members make more than {MAX_VALUES:,} values. Split the file."
        )
    if (twice := rows.duplicated(keys)).any():
        init, lead = rows[twice][["init", "lead"]].iloc[0]
        raise InputError(
            f"it has two forecasts from {timeline.iso(init)} at lead {lead}. Tell them apart in a column "
            "named model or member."
        )
    held = [name for name in ("forecast", "below", "above") if name in rows and rows[name].notna().any()]
    values = rows.set_index(keys)[held].sort_index().to_xarray()
    return with_members(values["forecast"]) if "member" in keys and held else values


def with_members(members: xr.DataArray) -> xr.Dataset:
    members = members.drop_vars("member", errors="ignore")
    mean = xr.Dataset({"forecast": members.mean("member")})
    return mean.assign(members=members) if members.sizes["member"] > 1 else mean
