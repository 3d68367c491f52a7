"""The leaderboard's tables and figures, one section for each archive."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind.report import figures
from tradewind.report.sections import Panel, Section

LABELS = {
    "correlation": "Correlation",
    "rmse": "RMS error",
    "crps": "CRPS",
    "rpss": "Ranked probability skill",
}
MAX_LINES = 8
_REFERENCES = ("linear", "persistence", "climatology")


def ranked(board: xr.Dataset, archive: str) -> dict[str, Any]:
    """An archive's rows, best first: by RMS error, or by the skill of the odds where some give only those."""
    own = board.sel(archive=archive)
    own = own.isel(model=own["starts"].values > 0, lead=own["count"].any("model").values)
    theirs = own.isel(model=own["is_ours"].values == 0)
    scores = [score for score in LABELS if theirs[f"mean_{score}"].notnull().any()]
    key = "rmse" if "rmse" in scores else "rpss"
    own = own.isel(
        model=np.argsort(own[f"mean_{key}_difference"].values * (1 if key == "rmse" else -1), kind="stable")
    )
    is_minor = own["is_minor"].values.astype(bool)
    return {
        "name": archive,
        "scores": scores,
        "main": own.isel(model=~is_minor),
        "minor": own.isel(model=is_minor),
    }


def section(board: xr.Dataset, table: dict[str, Any]) -> Section:
    main, yardstick = table["main"], board.attrs["yardstick"]
    others = [name for name in main["model"].values.tolist() if name not in (yardstick, "climatology")]
    names = [yardstick, *sorted(others, key=_REFERENCES.__contains__)][:MAX_LINES]
    scores = [score for score in table["scores"] if main[score].notnull().any("lead").all()] or ["rpss"]
    panels = []
    for score in scores[:2]:
        lines = {name: main[score].sel(model=name).values for name in names}
        label = figures.with_units(LABELS[score], board.attrs["units"] * (score in ("rmse", "crps")))
        panels.append(
            Panel(
                f"{LABELS[score]} by lead",
                partial(figures.curves, main["lead"].values, lines, "Lead (months)", label),
                3.2,
            )
        )
    return Section(table["name"], main["notes"].item(), panels)
