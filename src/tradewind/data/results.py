"""Reads back saved hindcasts and outlooks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tradewind.data import files
from tradewind.data.gridded import containers
from tradewind.data.provenance import check_format
from tradewind.errors import InputError
from tradewind.forecast import batches, resample
from tradewind.indices import monthly_name
from tradewind.timeline import Floats

Forecasts = xr.Dataset | str | Path | Sequence[xr.Dataset | str | Path]
_AXES = ("model", "init", "lead")
_NEEDED = {"forecast", "members", "target", *_AXES}


def gather(forecasts: Forecasts, target: str | None = None) -> xr.Dataset:
    """One target's forecasts from any number of results, as ``(model, init, lead)``.

    The default target is the first result's first. Three months of Niño 3.4 stand in for the ONI.
    """
    sources: list[Any] = list(forecasts) if isinstance(forecasts, list | tuple) else [forecasts]
    if not sources:
        raise InputError("No forecasts were named. Give a hindcast, or an outlook's forecast.")
    parts: list[xr.Dataset] = []
    for source in sources:
        with _opened(source) as part:
            name = source if isinstance(source, str | Path) else f"This {type(source).__name__}"
            parts.append(_of_target(part, name, target, may_stand_in=not parts))
        target = str(parts[0]["target"].item())
    return parts[0] if len(parts) == 1 else _merged(_named_apart(parts, sources))


def _of_target(part: Any, name: object, target: str | None, may_stand_in: bool) -> xr.Dataset:
    """One result's forecasts of the target. Nothing else is read from its file."""
    if not (isinstance(part, xr.Dataset) and set(part.variables) >= _NEEDED and "window" in part.attrs):
        raise InputError(
            f"{name} is not a whole Tradewind result. Give a hindcast, or an outlook's forecast."
        )
    part = part[["forecast", "members"]].drop_vars("valid_time", errors="ignore")
    part.attrs = {"scheme": "causal", **part.attrs}
    targets = np.atleast_1d(part["target"].values).tolist()
    target = target or targets[0]
    if target not in targets and may_stand_in and int(part.attrs["window"]) == 3:
        target = next((each for each in targets if monthly_name(each) == monthly_name(target)), target)
    if target not in targets:
        raise InputError(f"{name} has no forecasts of {target}, only of {', '.join(targets)}.")
    part = part.isel(target=targets.index(target), missing_dims="ignore").compute()
    part = part.expand_dims([dim for dim in _AXES if dim not in part.dims])
    if "status" in part.attrs:  # of an outlook's models, only the first was issued
        return part.isel(model=[0]).assign_attrs(notes=part.attrs.get("caveats", ""))
    return part


def is_result(source: object) -> bool:
    """Whether a source is one of Tradewind's results, and not another centre's archive."""
    if not isinstance(source, str | Path):
        return True
    with files.blamed_on(str(source)):
        if not containers.is_netcdf(Path(source)):
            return False
        with containers.open_lazily(Path(source)) as dataset:
            return "tradewind_version" in dataset.attrs or set(dataset.variables) >= _NEEDED


@contextmanager
def _opened(source: Any) -> Iterator[Any]:
    if not isinstance(source, str | Path):
        yield source
        return
    times = xr.coders.CFDatetimeCoder(time_unit="s")
    try:
        with xr.open_dataset(source, engine="netcdf4", decode_timedelta=False, decode_times=times) as result:
            check_format(int(result.attrs.get("format_version", 0)), Path(source))
            yield result
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{source} could not be opened ({error}). Give a hindcast.nc or forecast.nc, or rank others' "
            "files with tradewind.leaderboard."
        ) from error


def _named_apart(parts: list[xr.Dataset], sources: list[Any]) -> list[xr.Dataset]:
    """Add each hindcast's label to the names under which hindcasts disagree, as with and without guidance."""
    hindcasts = [part["forecast"] for part in parts if "status" not in part.attrs]
    disputed = set()
    for first, second in combinations(hindcasts, 2):
        differs = (abs(first - second) > 0).any(["init", "lead"])
        disputed |= set(differs["model"].values[differs.values])
    for k, label in enumerate(_labels(sources)):
        if disputed and "status" not in parts[k].attrs:
            names = [f"{name} ({label})" if name in disputed else name for name in parts[k]["model"].values]
            parts[k] = parts[k].assign_coords(model=names)
    return parts


def _labels(sources: list[Any]) -> list[str]:
    """What tells the sources apart: the names of their files, or of their folders, or else their order."""
    paths = [Path(source).absolute() for source in sources if isinstance(source, str | Path)]
    for labels in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if len(set(labels)) == len(sources):
            return labels
    return [str(number) for number in range(1, len(sources) + 1)]


def _merged(parts: list[xr.Dataset]) -> xr.Dataset:
    for setting in ("window", "scheme"):
        if len(values := {str(part.attrs.get(setting)) for part in parts}) > 1:
            raise InputError(
                f"These forecasts differ in {setting} ({', '.join(sorted(values))}). Score them apart."
            )
    count = max(part.sizes["member"] for part in parts)
    labels = {dim: pd.unique(np.concatenate([part[dim].values for part in parts])) for dim in _AXES}
    merged = parts[0][["forecast"]].reindex(labels).sortby(["init", "lead"]).transpose(*_AXES).copy(deep=True)
    members = np.full((*merged["forecast"].shape, count), np.nan)
    while parts:  # each is let go as soon as it has been copied
        part = parts.pop(0).transpose(*_AXES, "member")
        models, inits, leads = (merged.indexes[dim].get_indexer(part.indexes[dim]) for dim in _AXES)
        for rows in batches(np.arange(len(inits)), len(models) * len(leads) * count):
            place = np.ix_(models, inits[rows], leads)
            _fill(merged["forecast"].values, place, part["forecast"].values[:, rows])
            _fill(members, place, resample(part["members"].values[:, rows], count))
    return merged.assign(members=((*_AXES, "member"), members))


def _fill(whole: Floats, place: tuple[np.ndarray, ...], values: Floats) -> None:
    earlier = whole[place]
    if np.any(np.abs(earlier - values) > 0):
        raise InputError(
            "Two results give different forecasts under one model name for the same start. Leave one out."
        )
    whole[place] = np.fmax(earlier, values)
