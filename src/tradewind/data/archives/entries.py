"""Past forecasts by anyone, in the one form in which they are scored."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.timeline import Floats

REAL_TIME, HINDCAST, UNSTATED = "real time", "hindcast", "not stated"
MAX_VALUES = 50_000_000


@dataclass(frozen=True)
class Entry:
    """One forecaster's past forecasts of one index.

    Attributes
    ----------
    name
        The forecaster's name.
    index
        The index that was forecast, or an empty string if the file does not say.
    issued
        Whether the forecasts were issued in `REAL_TIME`, are a `HINDCAST`, or that is `UNSTATED`.
    values
        The forecasts, in the form that `Verification` scores: any of ``forecast``, ``members`` and the
        probabilities ``below`` and ``above``, on ``init`` (in month numbers) and ``lead``.
    window
        The months that each forecast averages.
    is_minor
        Whether it is a single model of a larger ensemble, which may cover only some of its starts.
    is_dynamical
        False if the archive marks it as a statistical model or as a mean of models.
    credit
        Whom to credit, if the layout says.
    """

    name: str
    index: str
    issued: str
    values: xr.Dataset
    window: int = 3
    is_minor: bool = False
    is_dynamical: bool = True
    credit: str = ""

    @property
    def has_values(self) -> bool:
        """Whether any forecast is present."""
        return any(array.count() for array in self.values.values())

    def averaged_over(self, window: int) -> Entry:
        """The forecasts as means of ``window`` months. Only monthly values can be averaged."""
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
    """A file's forecasters, and notes that a reader of their scores should see."""

    entries: list[Entry]
    notes: list[str] = field(default_factory=list)


def values_from_rows(rows: pd.DataFrame) -> xr.Dataset:
    """An entry's values, from one row for each ``init``, ``lead`` and perhaps ``member``."""
    keys = [key for key in ("init", "lead", "member") if key in rows]
    if np.prod([float(rows[key].nunique()) for key in keys]) > MAX_VALUES:
        raise InputError(
            f"its starts, leads and members make more than {MAX_VALUES:,} values. Split the file."
        )
    if (is_repeat := rows.duplicated(keys)).any():
        init, lead = rows[is_repeat][["init", "lead"]].iloc[0]
        raise InputError(
            f"it has two forecasts from {timeline.iso(init)} at lead {lead}. Tell them apart in a column "
            "named model or member."
        )
    columns = [name for name in ("forecast", "below", "above") if name in rows and rows[name].notna().any()]
    values = rows.set_index(keys)[columns].sort_index().to_xarray()
    return values_from_members(values["forecast"]) if "member" in keys and columns else values


def values_from_members(members: xr.DataArray) -> xr.Dataset:
    """An entry's values: the mean of the members, and the members too if there are several."""
    members = members.drop_vars("member", errors="ignore")
    mean = xr.Dataset({"forecast": members.mean("member")})
    return mean.assign(members=members) if members.sizes["member"] > 1 else mean


def lead_of_season(inits: ArrayLike, seasons: Iterable[str]) -> Floats:
    """The lead, from −1 to 10, at which each start reaches a season such as DJF; NaN for any other name."""
    first_months = {timeline.season_name(month): month for month in range(12)}
    firsts = np.array([first_months.get(season.upper(), np.nan) for season in seasons])
    return timeline.month_in_year(firsts - np.asarray(inits) + 1) - 1
