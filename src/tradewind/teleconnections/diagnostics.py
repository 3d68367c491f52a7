"""Diagnostics of the first model: its windows of opportunity, composites, attributions and modes."""

import dataclasses

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.cluster import vq
from scipy.optimize import linear_sum_assignment

from tradewind import prepare
from tradewind.evaluate.significance import block_orders
from tradewind.teleconnections import skill
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.hindcasts import FieldHindcast
from tradewind.teleconnections.samples import SeasonalField
from tradewind.teleconnections.settings import TeleconnectionSettings, is_among
from tradewind.teleconnections.trend import anomalies
from tradewind.timeline import Floats

EVENT_THRESHOLD = 0.5  # standard deviations of the forecast index
FILTER_YEARS = 7
SHUFFLES = 999
PHASES = ["high", "low"]


def indices(experiment: FieldExperiment, hindcast: FieldHindcast) -> xr.Dataset:
    """The forecast and observed mean of each target region, and their running correlation."""
    forecast, observed = hindcast.targets.forecast[0].T, np.nan_to_num(hindcast.targets.observed.T)
    running = [
        running_correlation(*pair, experiment.settings) for pair in zip(forecast, observed, strict=True)
    ]
    dims = ("target", "year")
    variables = {
        "index_forecast": (dims, forecast),
        "index_observed": (dims, observed),
        "baseline": (dims, hindcast.baseline),
        "running_correlation": (dims, [values for values, _ in running]),
        "opportunity_level": ("target", [level for _, level in running]),
    }
    result = xr.Dataset(variables, {"target": experiment.target_names, "year": hindcast.years})
    return result.assign(is_opportunity=result["running_correlation"] > result["opportunity_level"])


def running_correlation(
    forecast: Floats, observed: Floats, settings: TeleconnectionSettings
) -> tuple[Floats, float]:
    """The correlation in a centred window, and the level above which a window is a significant opportunity.

    The level is a high quantile of the best window's correlation when blocks of years are shuffled. Both
    series are shuffled alike, so the overall skill stays and only its timing is tested.
    """
    count, window = len(forecast), settings.running_years
    if count < window + 5:
        return np.full(count, np.nan), np.nan
    windows = sliding_window_view(block_orders(count, SHUFFLES, settings.seed), window, axis=1).T
    values = skill.acc(forecast[windows], observed[windows]).T
    padded = np.pad(values[0], (window // 2, (window - 1) // 2), constant_values=np.nan)
    return padded, float(np.quantile(values[1:].max(axis=1), 1 - settings.significance))


def high_and_low_years(series: xr.Dataset) -> xr.DataArray:
    """The years that are composited, as a mask of ``(target, phase, year)``, from the result of `indices`."""
    forecast = series["index_forecast"] - series["index_forecast"].mean("year")
    limit = EVENT_THRESHOLD * forecast.std("year")
    events = xr.concat(
        [forecast > limit, forecast < -limit], xr.DataArray(PHASES, dims="phase", name="phase")
    )
    return events.transpose("target", "phase", "year")


def maps(
    experiment: FieldExperiment, hindcast: FieldHindcast, series: xr.Dataset, others: list[SeasonalField]
) -> dict[str, xr.Dataset]:
    """Composites and regressions of each field on its own grid, with a predictor's attributions.

    ``series`` is the result of `indices`, and ``others`` are fields to describe that are not predictors.
    """
    years, axes = hindcast.years, {"target": series["target"].values}
    observed = series["index_observed"].values - series["index_observed"].values.mean(axis=1, keepdims=True)
    events = high_and_low_years(series).values
    periods = {
        f"{first}–{last}": is_among(years, (first, last)) for first, last in experiment.settings.periods or ()
    }

    def composites(table: SeasonalField, name: str, values: Floats) -> dict[str, xr.DataArray]:
        result = {name: table.cells.mapped(_mean_over(events, values), **axes, phase=PHASES)}
        if periods:
            each = [_mean_over(events & is_within, values) for is_within in periods.values()]
            result[f"{name}_by_period"] = table.cells.mapped(each, period=list(periods), **axes, phase=PHASES)
        return result

    def regression_and_composites(table: SeasonalField) -> xr.Dataset:
        has_values = np.isfinite(table.values).sum(axis=1) > 0
        values = anomalies(table.values, experiment.years, table.spec, has_values)[0]
        values = values[np.isin(experiment.years, years)]
        squares = np.maximum(observed**2 @ np.isfinite(values), 1e-30)
        slopes = observed @ np.nan_to_num(values) / squares * observed.std(axis=1, keepdims=True)
        return xr.Dataset(
            {"regression": table.cells.mapped(slopes, **axes), **composites(table, "composite", values)},
            attrs=_attrs(table),
        )

    predictand = dataclasses.replace(experiment.predictand, cells=experiment.cells)
    variables = composites(predictand, "forecast_composite", hindcast.forecast[0])
    variables |= composites(predictand, "composite", hindcast.observed)
    variables["events"] = xr.DataArray(events.sum(axis=2), axes | {"phase": PHASES})
    if periods:
        each = [skill.acc(hindcast.forecast[0][rows], hindcast.observed[rows]) for rows in periods.values()]
        variables["acc_by_period"] = predictand.cells.mapped(each, period=list(periods))
    fields = {"predictand": xr.Dataset(variables, attrs=_attrs(predictand))}

    ends = np.cumsum([table.values.shape[1] for table in experiment.predictors])
    attributions = np.split(hindcast.attribution, ends[:-1], axis=-1)
    for table, attribution in zip(experiment.predictors, attributions, strict=True):
        variables = {"attribution": table.cells.mapped(attribution, **axes, year=years)}
        variables |= composites(table, "attribution_composite", attribution)
        fields[table.name] = regression_and_composites(table).assign(variables)
    return fields | {table.name: regression_and_composites(table) for table in others}


def _mean_over(is_chosen: np.ndarray, values: Floats) -> Floats:
    """The mean of ``(year, cell)`` over each choice of years, or NaN where they have no value."""
    count = is_chosen.astype(float) @ np.isfinite(values)
    return is_chosen @ np.nan_to_num(values) / np.where(count > 0, count, np.nan)


def _attrs(table: SeasonalField) -> dict[str, str]:
    attrs = {"name": table.name, "season": table.spec.season_name, "units": str(table.attrs.get("units", ""))}
    return attrs | {"quantity": table.quantity}


def modes(experiment: FieldExperiment, hindcast: FieldHindcast) -> xr.Dataset:
    """The observed EOFs, each with the forecasts' most similar EOF, and clusters of years as regimes."""
    settings, cells = experiment.settings, experiment.cells
    area = cells.weights()
    tables = [
        table - table.mean(axis=0) for table in (np.nan_to_num(hindcast.observed), hindcast.forecast[0])
    ]
    count = min(settings.modes, *(int(np.linalg.matrix_rank(table)) for table in tables))
    if not count:
        return xr.Dataset()
    # `prepare.eofs` needs coordinates, although stations have equal weights.
    places = {} if cells.has_places else {"lat": ("station", cells.lat), "lon": ("station", cells.lon)}
    observed, forecast = (
        prepare.eofs(cells.mapped(table, year=hindcast.years).assign_coords(places), count).drop_vars(places)
        for table in tables
    )
    patterns = [each["pattern"].values[:, cells.used] for each in (observed, forecast)]
    units = [pattern / np.sqrt(pattern**2 @ area)[:, None] for pattern in patterns]
    pattern_correlation = (units[0] * area) @ units[1].T
    rows, partners = linear_sum_assignment(-np.abs(pattern_correlation))
    match = pattern_correlation[rows, partners]
    forecast = forecast.isel(mode=partners).assign_coords(mode=observed["mode"])
    signs = xr.DataArray(np.where(match < 0, -1, 1), dims="mode")
    forecast = forecast.assign(pattern=forecast["pattern"] * signs, component=forecast["component"] * signs)
    both = xr.concat(
        [observed, forecast], xr.DataArray(["observed", "forecast"], dims="source", name="source")
    )
    both["pattern_match"] = ("mode", np.abs(match))

    leading = both["component"].isel(mode=0, drop=True)
    if len(hindcast.years) > 2 * FILTER_YEARS and np.all(np.diff(hindcast.years) == 1):
        high_pass = prepare.butterworth(leading, FILTER_YEARS).values
        both["mode_running_correlation"] = (
            "year",
            running_correlation(high_pass[0], high_pass[1], settings)[0],
        )

    points = [(table * area) @ units[0].T for table in tables]
    regimes = min(settings.regimes, len(points[0]) // 2)
    centres = vq.kmeans(points[0], regimes, seed=settings.seed)[0]
    nearest = np.array([vq.vq(each, centres)[0] for each in points])
    rank = np.argsort(np.argsort(-np.bincount(nearest[0], minlength=len(centres)), kind="stable")) + 1
    labels = rank[nearest]
    names = np.arange(1, len(rank) + 1)
    both["regime_of_year"] = (("source", "year"), labels)
    both["regime_pattern"] = cells.mapped(
        [tables[0][labels[0] == name].mean(axis=0) for name in names], regime=names
    )
    return both
