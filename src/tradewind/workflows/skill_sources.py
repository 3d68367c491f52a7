"""Measures how much of a model's skill each climate mode carries, and writes that as a page."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data import cf, destinations
from tradewind.data.history import Data, as_inputs
from tradewind.data.sources import flat
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.evaluate.hindcast import starts_between
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.splits import Scheme, as_scheme
from tradewind.evaluate.verify import Verification
from tradewind.explain.modes import WithoutModes
from tradewind.inputs import Inputs
from tradewind.models.registry import as_model
from tradewind.prepare.selection import choose_predictors, find_series
from tradewind.protocol import name_of
from tradewind.runtime.progress import Progress, tracked
from tradewind.timeline import When
from tradewind.workflows.hindcast import LEADS, hindcast, listed, resolve_target
from tradewind.workflows.verify import verification

EXPERIMENTS = ("uncoupled", "uninitialised")
FILES = ("index.html", "skill_sources.nc", "loss.csv", "loss_by_season.csv")
# The sign that makes the control's score less the experiment's a loss.
_SCORES = {"correlation": 1, "rmse": -1, "crps": -1}
_BREAKDOWNS = {
    "mean_loss": [],
    "loss": ["lead"],
    "loss_by_season": ["season", "lead"],
    "loss_by_start_month": ["start_month", "lead"],
}
_CONTROL = "control"

Modes = str | Sequence[str | Sequence[str]] | Mapping[str, str | Sequence[str]]


def skill_sources(
    model: Any,
    data: Data,
    target: str = "nino34",
    *,
    start: When,
    end: When | None = None,
    modes: Modes | None = None,
    experiments: str | Sequence[str] = EXPERIMENTS,
    scheme: str | Scheme = "causal",
    leads: int | Iterable[int] = LEADS,
    window: int = 3,
    members: int = 100,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Find where a model's skill comes from, by repeating its hindcast without each climate mode.

    The model is trained on all the series, as for `hindcast`. Each experiment uses the same fits and the same
    noise as that control, and is compared with it as by `compare`.

    Parameters
    ----------
    model
        ``"oscillator"`` or ``"reservoir"``, or an instance of either with other settings.
    data
        A dataset, or any source that `read` takes, or a list of those.
    target
        The name of the series to forecast.
    start, end
        The first and last starts. Without an ``end``, the starts run as far as the data allow.
    modes
        The series to take out, one at a time. A list among them is taken out together, and a dict names such
        groups. Without it, each series but the target is taken out in turn.
    experiments
        ``"uninitialised"`` removes a mode from the start: its past is set to climatology, and it then evolves
        with the other series. ``"uncoupled"`` also holds it there, so that it never acts on them.
    scheme
        What each fit may train on, as for `hindcast`.
    leads
        The whole months from a start to the first month of each target period.
    window
        The months in a target period.
    members
        The number of ensemble members in each forecast.
    level
        The confidence level of the intervals, between 0 and 1.
    resamples
        The number of bootstrap resamples. With none, the limits are NaN.
    seed
        The source of every random number.
    out
        A folder in which to write ``index.html``, ``skill_sources.nc``, ``loss.csv`` and
        ``loss_by_season.csv``.
    progress
        A function that wraps a sequence and a description to show progress, such as ``rich.progress.track``.

    Returns
    -------
    xarray.Dataset
        ``loss(experiment, mode, score, lead)`` is the fall in ``correlation``, or the rise in ``rmse`` or
        ``crps``, so it is positive where the mode helps. ``mean_loss`` is its mean over the leads, and
        ``loss_by_season`` and ``loss_by_start_month`` have one more axis. Each has the paired limits ``_low``
        and ``_high``, and a ``_p_value``. ``control_skill(score, lead)`` is the whole model's. The ensemble
        means are ``control_forecast(init, lead)`` and ``forecast(experiment, mode, init, lead)``.

    References
    ----------
    Zhao et al. (2024), doi:10.1038/s41586-024-07534-6, who run such experiments with the XRO model.

    Examples
    --------
    >>> import tradewind as tw
    >>> found = tw.skill_sources("oscillator", "sample", start="1995-01", end="2001-12", modes="wwv", leads=6)
    >>> bool(found.mean_loss.sel(experiment="uncoupled", score="rmse") > 0)
    True
    """
    chosen = list(dict.fromkeys(name.lower().replace("ized", "ised") for name in listed(experiments)))
    if not chosen or set(chosen) - set(EXPERIMENTS):
        raise InputError(
            f"The experiments are {' and '.join(EXPERIMENTS)}, not {', '.join(chosen) or 'none'}."
        )
    bootstrap, model, scheme = Bootstrap(level, resamples=resamples), as_model(model), as_scheme(scheme)
    destinations.check_folder(out, FILES, flat([data]))
    first = timeline.parse_month(start)
    inputs, notes = as_inputs(data, before=first)
    series = resolve_target(inputs, target, window)[1]
    inits = starts_between(inputs, series, first, None if end is None else timeline.parse_month(end))
    groups = _groups(modes, scheme.folds(inits)[-1].training(inputs), series)
    if "uncoupled" in chosen and any(series in names for names in groups.values()):
        raise InputError(f"{series} is the target, so it cannot be uncoupled. Ask only for uninitialised.")

    variants = {
        f"{mode} {experiment}": WithoutModes(model, names, uncoupled=experiment == "uncoupled")
        for experiment in chosen
        for mode, names in groups.items()
    }
    past = hindcast(
        {_CONTROL: WithoutModes(model)} | variants, inputs, target, start=start, end=end, scheme=scheme,
        leads=leads, window=window, members=members, seed=seed, progress=progress,
    )  # fmt: skip
    verified = verification(past, inputs)
    rows = [
        _losses(verified, name, bootstrap).assign(forecast=past["forecast"].sel(model=name, drop=True))
        for name in tracked(list(variants), "Scoring", progress)
    ]
    by_experiment = [rows[k : k + len(groups)] for k in range(0, len(rows), len(groups))]
    result = xr.concat([xr.concat(each, "mode") for each in by_experiment], "experiment")
    control = verified.skill(["lead"], Bootstrap(resamples=0), list(_SCORES)).sel(model=_CONTROL, drop=True)
    result["control_skill"] = control[list(_SCORES)].to_dataarray("score")
    result["control_forecast"] = past["forecast"].sel(model=_CONTROL, drop=True)
    result = result.drop_vars(["target", "valid_time"]).assign_coords(
        experiment=chosen, mode=list(groups), series=("mode", [", ".join(names) for names in groups.values()])
    )
    result.attrs = past.attrs | {"model": name_of(model), "target": verified.target, "level": level}
    result.attrs["notes"] = "\n".join(dict.fromkeys([*notes, *past.attrs["notes"].splitlines()]))
    if out is not None:
        _write(result, Path(out))
    return result


def _groups(modes: Modes | None, training: Inputs, target: str) -> dict[str, tuple[str, ...]]:
    """The series of each mode, by its label. The last fit must use them all."""
    used, refused = choose_predictors(training, [target])
    if modes is None:
        modes = used[1:]
    if isinstance(modes, Mapping):
        wanted = [(str(label), listed(names)) for label, names in modes.items()]
    else:
        wanted = [("", listed(names)) for names in ([modes] if isinstance(modes, str) else modes)]
    if not wanted or not all(names for _, names in wanted):
        raise InputError(
            f"There is no mode to take out. Give data with other series beside {target}, and name some."
        )
    groups = {}
    for label, names in wanted:
        series = tuple(dict.fromkeys(find_series(training, name) for name in names))
        if unused := [name for name in series if name in refused]:
            raise InputError(f"The model does not use {unused[0]}, as {refused[unused[0]]}. Leave it out.")
        groups[label or "+".join(series)] = series
    return groups


def _losses(verified: Verification, name: str, bootstrap: Bootstrap) -> xr.Dataset:
    """One experiment's loss of each score, in each breakdown."""
    signs = xr.DataArray(list(_SCORES.values()), {"score": list(_SCORES)})
    variables: dict[str, Any] = {}
    for key, by in _BREAKDOWNS.items():
        pair = verified.difference((_CONTROL, name), by, bootstrap, list(_SCORES))
        limits = signs * pair["low"], signs * pair["high"]
        variables |= {
            key: signs * pair["difference"],
            f"{key}_low": np.minimum(*limits),
            f"{key}_high": np.maximum(*limits),
            f"{key}_p_value": pair["p_value"],
        }
    return xr.Dataset(variables)


def _write(result: xr.Dataset, out: Path) -> None:
    from tradewind.report.pages.skill_sources import skill_sources_page

    def write_table(key: str, path: Path) -> None:
        columns = {key: "loss"} | {f"{key}_{name}": name for name in ("low", "high", "p_value")}
        table = result[list(columns)].to_dataframe(result[key].dims).rename(columns=columns)
        write_csv(table.reset_index(), path, "%.5g")

    writers = {f"{key}.csv": partial(write_table, key) for key in ("loss", "loss_by_season")}
    writers["skill_sources.nc"] = partial(cf.write_netcdf, result)
    destinations.write_folder(out, skill_sources_page(result), writers)
