"""Reads back saved hindcasts and outlooks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind.data import files
from tradewind.data.gridded import containers
from tradewind.data.provenance import check_format
from tradewind.errors import InputError
from tradewind.forecast import resample
from tradewind.indices import monthly_name

Forecasts = xr.Dataset | str | Path | Sequence[xr.Dataset | str | Path]
_NEEDED = {"forecast", "members", "model", "init", "lead", "target"}


def gather(forecasts: Forecasts, target: str | None = None) -> xr.Dataset:
    """One target's forecasts from any number of results, as ``(model, init, lead)``.

    The default target is the first result's first. Three months of Niño 3.4 stand in for the ONI.
    """
    sources: list[Any] = list(forecasts) if isinstance(forecasts, list | tuple) else [forecasts]
    if not sources:
        raise InputError("No forecasts were named. Give a hindcast, or an outlook's forecast.")
    parts: list[xr.Dataset] = []
    for source in sources:
        part = _load(Path(source)) if isinstance(source, str | Path) else source
        name = source if isinstance(source, str | Path) else f"This {type(source).__name__}"
        if not (isinstance(part, xr.Dataset) and set(part.variables) >= _NEEDED and "window" in part.attrs):
            raise InputError(
                f"{name} is not a whole Tradewind result. Give a hindcast, or an outlook's forecast."
            )
        part = part[["forecast", "members"]].drop_vars("valid_time", errors="ignore")
        part.attrs = {"scheme": "causal", **part.attrs}
        part = part.expand_dims([dim for dim in ("target", "model", "init", "lead") if dim not in part.dims])
        target = target or str(part["target"].values[0])
        if target not in part["target"].values and int(part.attrs["window"]) == 3:
            alike = [name for name in part["target"].values if monthly_name(name) == monthly_name(target)]
            target = str(alike[0]) if alike and not parts else target
        if target not in part["target"].values:
            raise InputError(
                f"{name} has no forecasts of {target}, only of {', '.join(part['target'].values)}."
            )
        if "status" in part.attrs:  # of an outlook's models, only the first was issued
            part = part.isel(model=[0]).assign_attrs(notes=part.attrs.get("caveats", ""))
        parts.append(part.sel(target=target))
    return parts[0] if len(parts) == 1 else _merged(parts)


def is_result(source: object) -> bool:
    """Whether a source is one of Tradewind's results, and not another centre's archive."""
    if not isinstance(source, str | Path):
        return True
    with files.blamed_on(str(source)):
        if not containers.is_netcdf(Path(source)):
            return False
        with containers.open_lazily(Path(source)) as dataset:
            return "tradewind_version" in dataset.attrs or set(dataset.variables) >= _NEEDED


def _load(path: Path) -> xr.Dataset:
    try:
        times = xr.coders.CFDatetimeCoder(time_unit="s")
        result = xr.load_dataset(path, engine="netcdf4", decode_timedelta=False, decode_times=times)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path} could not be opened ({error}). Give a hindcast.nc or forecast.nc, or rank others' "
            "files with tradewind.leaderboard."
        ) from error
    check_format(int(result.attrs.get("format_version", 0)), path)
    return result


def _merged(parts: list[xr.Dataset]) -> xr.Dataset:
    for setting in ("window", "scheme"):
        if len(values := {str(part.attrs.get(setting)) for part in parts}) > 1:
            raise InputError(
                f"These forecasts differ in {setting} ({', '.join(sorted(values))}). Score them apart."
            )
    count = max(part.sizes["member"] for part in parts)
    order = list(dict.fromkeys(np.concatenate([part["model"].values for part in parts])))
    for k, part in enumerate(parts):
        members = part["members"].transpose(..., "member")
        parts[k] = part.drop_vars("members").assign(members=(members.dims, resample(members.values, count)))
    try:
        return xr.merge(parts, join="outer", compat="no_conflicts", combine_attrs="override").sel(model=order)
    except xr.MergeError as error:
        raise InputError(
            "Two results give different forecasts under one model name for the same start. Leave one out, or "
            "name the models apart."
        ) from error
