"""Verify and compare hindcasts and saved results, beside the reference models."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from tradewind import extras, indices, timeline, units
from tradewind.data.archives.amounts import holds_amounts
from tradewind.data.archives.terciles import holds_terciles
from tradewind.data.history import Data, as_inputs
from tradewind.data.results import Forecasts, gather
from tradewind.errors import InputError, ShortRecordError
from tradewind.evaluate.ensembles import summarise
from tradewind.evaluate.hindcast import run_summarised
from tradewind.evaluate.significance import Bootstrap
from tradewind.evaluate.splits import SCHEMES
from tradewind.evaluate.verify import Verification, aligned, limits_of, summarised
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.registry import REFERENCES, as_model
from tradewind.prepare.series import Years
from tradewind.timeline import Floats
from tradewind.workflows.hindcast import listed, resolve_target

MAX_SCALE_RATIO = 5  # between the forecasts' variation and the truth's


def verify(
    forecasts: Forecasts,
    data: Data,
    *,
    by: str | Sequence[str] = "lead",
    target: str | None = None,
    level: float = 0.95,
    block: int = 24,
    resamples: int = 1000,
    normal: Years | None = None,
) -> xr.Dataset:
    """Score hindcasts or issued outlooks against the observations, beside the reference models.

    The references ``linear``, ``persistence`` and ``climatology`` are run under the forecasts' own scheme,
    and all the models are scored on the starts and leads that they share.

    Tercile forecasts of a field, such as rain, are scored against equal odds, on the seasons and places that
    they share. ``by``, ``block`` and ``resamples`` do not apply to them.

    Parameters
    ----------
    forecasts
        A result of `hindcast`, an outlook's forecast, the path of either's netCDF file, or a list of these.
        Tercile forecasts are those of `teleconnect` and `predict`, an outlook's rain, or CPT's files.
    data
        The observations: anything that `read` takes or returns, in the units of the forecasts.
    by
        How to group the forecasts: any of ``lead``, ``start_month``, ``season`` (of the target period) and
        ``decade`` (of the start). What is left out is pooled.
    target
        The series to score. By default, a dataset with several targets has all of them scored. For
        tercile forecasts, the variable of the observations.
    level
        The confidence level of the intervals, between 0 and 1.
    block
        The length of the bootstrap's blocks of consecutive starts, in months. Errors that last for years
        need a longer one. A group with fewer than three blocks gets no interval.
    resamples
        The number of bootstrap resamples. With none, the limits are NaN.
    normal
        For tercile forecasts, the years of the observations that give the terciles, as in ``"1991-2020"``. By
        default the forecast's own terciles or normal are used, if it states them.

    Returns
    -------
    xarray.Dataset
        Each score as ``(model, *by)``. The mean has ``correlation``, ``rmse``, ``mae``, ``bias`` and
        ``nrmse``. The members have ``crps``, ``crpss``, ``coverage_50``, ``coverage_80`` and ``coverage_95``.
        The three categories have ``rps``, ``rpss``, ``bss_above``, ``bss_below`` and ``reliability``. Skill
        scores are against ``climatology``, and errors are in the target's units. Each score ``x`` has the
        limits ``x_low`` and ``x_high``, and ``count`` is the number of forecasts behind it.

        Tercile forecasts get ``mean_rpss``, ``mean_roc_area``, ``hit_share``, the maps ``rpss`` and
        ``roc_area``, the ROC curves and the reliability table, and each season's ``observed_category``.
        CPT's amounts get the maps ``msss``, ``correlation``, ``rmse`` and ``bias``, and their means.

    Raises
    ------
    InputError
        If the data cover none of the target periods, or seem to be totals or in other units.

    References
    ----------
    Leads are those of Barnston et al. (2012), and ``nrmse`` is that of Dijkstra et al. (2019).

    Examples
    --------
    >>> import tradewind as tw
    >>> data = tw.read("sample")
    >>> past = tw.hindcast("persistence", data, start="2015-01", leads=[0, 6])
    >>> skill = tw.verify(past, data)
    >>> skill["correlation"].sel(model="persistence").values.round(2).tolist()
    [0.9, 0.19]
    """
    if is_of_fields(forecasts, normal):
        from tradewind.workflows.verify_fields.scoring import verify_fields

        return verify_fields(forecasts, data, variable=target, normal=normal, level=level)
    bootstrap = Bootstrap(level, block, resamples)
    if isinstance(forecasts, xr.Dataset) and "target" in forecasts.dims and target is None:
        names = forecasts["target"].values
        each = [verification(forecasts, data, name).skill(listed(by), bootstrap) for name in names]
        return xr.concat(each, "target", data_vars="all", coords="minimal", join="outer")
    return verification(forecasts, data, target).skill(listed(by), bootstrap)


def compare(
    forecasts: Forecasts,
    data: Data,
    first: str,
    second: str,
    *,
    by: str | Sequence[str] = (),
    target: str | None = None,
    level: float = 0.95,
    block: int = 24,
    resamples: int = 1000,
) -> xr.Dataset:
    """Test whether two models differ in skill, by resampling both on the same blocks of starts.

    Parameters
    ----------
    forecasts
        A result of `hindcast`, an outlook's forecast, the path of either's netCDF file, or a list of these.
    data
        The observations: anything that `read` takes or returns, in the units of the forecasts.
    first, second
        The names of the two models. Either may be a reference, which need not be among the forecasts.
    by
        The groupings, as in `verify`. Without ``lead``, scores are taken at each lead and then averaged.
    target
        The series to score, where the forecasts have several. The default is the first.
    level
        The confidence level of the intervals, between 0 and 1.
    block
        The length of the bootstrap's blocks of consecutive starts, in months. Errors that last for years
        need a longer one. A group with fewer than three blocks gets no interval.
    resamples
        The number of bootstrap resamples. With none, the limits are NaN.

    Returns
    -------
    xarray.Dataset
        As ``(score, *by)``, for every score of `verify`: the first model's ``difference`` from the second,
        its limits ``low`` and ``high``, and a two-sided ``p_value``.

    Raises
    ------
    InputError
        If either name is neither a model of the forecasts nor a reference.

    Examples
    --------
    >>> import tradewind as tw
    >>> data = tw.read("sample")
    >>> past = tw.hindcast("persistence", data, start="2015-01", leads=[0])
    >>> test = tw.compare(past, data, "persistence", "climatology").sel(score="rmse")
    >>> bool(test["high"] < 0)
    True
    """
    verified = verification(forecasts, data, target)
    return verified.difference((first, second), listed(by), Bootstrap(level, block, resamples))


def reliability(forecasts: Forecasts, data: Data, *, target: str | None = None) -> xr.Dataset:
    """Tabulate forecast probabilities against how often the event occurred, for a reliability diagram.

    All leads are pooled. The events are the two outer categories, such as La Niña and El Niño.

    Parameters
    ----------
    forecasts
        A result of `hindcast`, an outlook's forecast, the path of either's netCDF file, or a list of these.
    data
        The observations: anything that `read` takes or returns, in the units of the forecasts.
    target
        The series to score, where the forecasts have several. The default is the first.

    Returns
    -------
    xarray.Dataset
        As ``(model, event, bin)``, in five equal bins of probability: the mean probability
        ``forecast_odds`` and the frequency ``observed_share``, both from 0 to 1, and the ``count`` of
        forecasts. The two are equal for a reliable model.

    Examples
    --------
    >>> import tradewind as tw
    >>> data = tw.read("sample")
    >>> past = tw.hindcast("persistence", data, start="2015-01", leads=[0])
    >>> table = tw.reliability(past, data).sel(model="persistence", event="above")
    >>> table["observed_share"].values.round(2).tolist()
    [0.03, 0.08, 0.38, 0.82, 0.9]
    """
    return verification(forecasts, data, target).reliability()


def to_climpred(forecasts: Forecasts, data: Data, *, target: str | None = None) -> Any:
    """Hand hindcasts and their observations to climpred. This needs no network.

    Each observation stands at the first month of its target period, where climpred looks for it. As a
    result climpred's own persistence reference would see the future, so use the one from `verify`.

    Parameters
    ----------
    forecasts
        A result of `hindcast`, an outlook's forecast, the path of either's netCDF file, or a list of these.
    data
        The observations: anything that `read` takes or returns, in the units of the forecasts.
    target
        The series to hand over, where the forecasts have several. The default is the first.

    Returns
    -------
    climpred.HindcastEnsemble
        The members of each model, with the observations attached. With ``alignment="maximize"``, its
        correlation, RMSE, MAE and CRPS equal those of `verify`.

    Raises
    ------
    ImportError
        If climpred is not installed.
    """
    extras.require("climpred", "to_climpred")
    from climpred import HindcastEnsemble, utils

    past = gather(forecasts, target)
    inputs = _inputs_on_same_base(data, past)
    name, window = str(past["target"].item()), int(past.attrs["window"])
    series = _observed_series(inputs, name, window)
    months = np.arange(inputs.months_known(series)[0] - window + 1, inputs.end)
    truth = Task((series,), (0,), window).observed(inputs, months)[:, 0, 0]
    observed = xr.Dataset({name: ("time", truth)}, {"time": timeline.first_days(months)}).dropna("time")
    members = past["members"].drop_vars("target").to_dataset(name=name)
    members = members.assign_coords(member=np.arange(past.sizes["member"]))
    # climpred's constructor always downloads CF's table of standard names, only to add descriptions. So the
    # ensemble is built as climpred's own methods build theirs, after the constructor's two steps that matter.
    initialized = utils.add_time_from_init_lead(utils.convert_time_index(members, "init", "init"))
    datasets = {"initialized": initialized, "uninitialized": {}, "observations": {}}
    return HindcastEnsemble._construct_direct(datasets, kind="hindcast").add_observations(observed)


def is_of_fields(forecasts: Any, normal: Years | None) -> bool:
    """Whether any of the forecasts is of a field, as terciles or as amounts. Only those take a ``normal``."""
    given = forecasts if isinstance(forecasts, list | tuple) else [forecasts]
    if any(holds_terciles(each) or holds_amounts(each) for each in given):
        return True
    if normal:
        raise InputError(
            "A normal gives the terciles of a field, but these forecasts have none. Leave it out."
        )
    return False


def verification(forecasts: Forecasts, data: Data, target: str | None = None) -> Verification:
    """Join forecasts with the observations, and with the references where the record is long enough."""
    index = indices.index_named(target or "")
    past = gather(forecasts, index.name if index else target)
    inputs = _inputs_on_same_base(data, past)
    name, inits = str(past["target"].item()), timeline.months_of(past["init"].values)
    leads, window = tuple(past["lead"].values.tolist()), int(past.attrs["window"])
    task = Task((resolve_target(inputs, name, window)[1],), leads, window, members=past.sizes["member"])
    name = index.name if index else name
    series = _observed_series(inputs, name, window)
    truth = dataclasses.replace(task, targets=(series,)).observed(inputs, inits)[:, 0]
    _check_truth(past.isel(model=0), inputs, series, truth)
    coords = {"init": inits, "lead": past["lead"].values}
    observed = xr.DataArray(truth, coords, ("init", "lead"), name, past.attrs)
    by_month = past.reset_coords(drop=True).assign_coords(coords)
    models = {str(model): by_month.sel(model=model, drop=True) for model in past["model"].values}
    try:
        models |= _references(models, observed, inputs, task)
    except ShortRecordError as error:
        observed = _with_note(observed, f"There are no references. {error}")
    has_start = past["forecast"].notnull().any("lead")
    if unshared := int((has_start.any("model") & ~has_start.all("model")).sum()):
        note = f"{unshared} starts are left out, because not every model forecast from them."
        observed = _with_note(observed, note)
    return Verification(models, observed)


def _references(
    models: dict[str, xr.Dataset], observed: xr.DataArray, inputs: Inputs, task: Task
) -> dict[str, xr.Dataset]:
    """The reference models, summarised. Those that ``models`` lack are run under the same scheme."""
    options = json.loads(observed.attrs.get("settings", "{}")).get("scheme", {})
    inits = observed["init"].values.copy()

    def reference(name: str, limits: Floats | None) -> xr.Dataset:
        if name in models:
            return summarised(aligned(models[name], observed), observed, task.members, limits)

        def summary(forecast: Forecast) -> dict[str, Floats]:
            assert forecast.members is not None
            rows = np.isin(inits, forecast.inits)
            edges = None if limits is None else limits[:, rows]
            found = summarise(
                forecast.members[:, 0], observed.values[rows], str(observed.name), task.members, edges
            )
            return {key: values[None] for key, values in (found | {"forecast": forecast.mean[:, 0]}).items()}

        scheme = SCHEMES[observed.attrs["scheme"]](**options)
        arrays = run_summarised(as_model(name), inputs, task, inits, scheme, summary)
        variables = {key: (observed.dims, values[0]) for key, values in arrays.items()}
        return xr.Dataset(variables, observed.coords, {"member_count": task.members})

    climatology = reference("climatology", None)
    limits = limits_of(observed, climatology)
    return {name: climatology if name == "climatology" else reference(name, limits) for name in REFERENCES}


def _check_truth(past: xr.Dataset, data: Inputs, series: str, truth: Floats) -> None:
    """Refuse observations that seem to be totals, or in other units than the forecasts."""
    attrs, members = data.attrs(series), past["members"].transpose("init", "lead", "member").values
    members = members[..., :: max(members.shape[-1] // Task.members, 1)]  # enough for their mean and spread
    if units.differ(attrs.get("units", ""), past["forecast"].attrs.get("units", "")):
        raise InputError(
            f"{series} is in {attrs['units']}, but the forecasts are in {past['forecast'].attrs['units']}. "
            "Give data in the forecasts' units."
        )
    is_paired = np.isfinite(truth) & np.isfinite(members).any(axis=-1)
    is_same_file = (attrs.get("sha256") or "none") in past.attrs.get("inputs", "")
    if is_same_file or not is_paired.any():
        return
    values = members[is_paired[..., None] & np.isfinite(members)]
    forecast_mean, forecast_std = values.mean(), values.std()
    observed_std = np.nanstd(data.table([series]).values)
    is_offset = np.median(np.abs(truth[is_paired] - forecast_mean)) > MAX_SCALE_RATIO * forecast_std
    is_too_steady = len(data.months_known(series)) >= 24 and MAX_SCALE_RATIO * observed_std < forecast_std
    if forecast_std > 0 and (is_offset or is_too_steady):
        raise InputError(
            f"{series} is around {np.mean(truth[is_paired]):.3g} and varies by {observed_std:.2g}, but the "
            f"forecasts are around {forecast_mean:.3g} and vary by {forecast_std:.2g}. One may be totals, or "
            "in other units. Give data like those that the forecasts were made from."
        )


def _inputs_on_same_base(data: Data, past: xr.Dataset) -> Inputs:
    """The data, with any indices from fields taken on the base period that the forecasts had."""
    start = past.attrs.get("base_before") or past["init"].values.min()
    return as_inputs(data, before=timeline.parse_month(start))[0]


def _with_note(observed: xr.DataArray, note: str) -> xr.DataArray:
    return observed.assign_attrs(notes=f"{observed.attrs.get('notes', '')}\n{note}".strip())


def _observed_series(data: Inputs, name: str, window: int) -> str:
    """An index is scored against its own values where the data hold them, however it was forecast."""
    return name if name in data else resolve_target(data, name, window)[1]
