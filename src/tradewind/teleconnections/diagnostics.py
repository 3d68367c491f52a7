"""Where the first model's forecasts come from, and when they hold."""

import dataclasses

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import linear_sum_assignment

from tradewind import prepare
from tradewind.evaluate.significance import block_orders
from tradewind.teleconnections import folds, skill
from tradewind.teleconnections.experiment import Experiment, Hindcast
from tradewind.teleconnections.samples import Table
from tradewind.teleconnections.settings import Settings
from tradewind.timeline import Floats

EVENT = 0.5  # standard deviations of the forecast index
FILTER_YEARS = 7
PHASES = ["high", "low"]


def indices(experiment: Experiment, hindcast: Hindcast, targets: dict[str, Floats]) -> xr.Dataset:
    """Each target's forecast and observed mean, and how their correlation comes and goes."""
    settings, weights = experiment.settings, np.array(list(targets.values()))
    made = weights @ hindcast.forecast[0].T
    covered = np.maximum(weights @ np.isfinite(hindcast.observed).T, 1e-12)
    seen = weights @ np.nan_to_num(hindcast.observed).T / covered
    running = [_running(made_one, seen_one, settings) for made_one, seen_one in zip(made, seen, strict=True)]
    along = ("target", "year")
    variables = {
        "index_forecast": (along, made),
        "index_observed": (along, seen),
        "baseline": (along, hindcast.baseline),
        "running_correlation": (along, [values for values, _ in running]),
        "opportunity_level": ("target", [level for _, level in running]),
    }
    found = xr.Dataset(variables, {"target": list(targets), "year": hindcast.years})
    return found.assign(is_opportunity=found["running_correlation"] > found["opportunity_level"])


def _running(made: Floats, seen: Floats, settings: Settings) -> tuple[Floats, float]:
    """Centred; and the level that the best window seldom passes when runs of the same years are shuffled."""
    count, window = len(made), settings.running_years
    if count < window + 5:
        return np.full(count, np.nan), np.nan
    orders = block_orders(count, 999, settings.seed)
    first, second = (
        sliding_window_view(series[orders], window, axis=1).reshape(-1, window).T for series in (made, seen)
    )
    values = skill.acc(first, second).reshape(len(orders), -1)
    padded = np.pad(values[0], (window // 2, (window - 1) // 2), constant_values=np.nan)
    return padded, float(np.quantile(values[1:].max(axis=1), 1 - settings.significance))


def maps(
    experiment: Experiment, hindcast: Hindcast, found: xr.Dataset, others: list[Table]
) -> dict[str, xr.Dataset]:
    """For each field, on its own grid: composites and regressions, and for a predictor its attributions."""
    years, axes = hindcast.years, {"target": found["target"].values}
    made, seen = (
        found[name].values - found[name].values.mean(axis=1, keepdims=True)
        for name in ("index_forecast", "index_observed")
    )
    limit = EVENT * made.std(axis=1, keepdims=True)
    events = np.stack([made > limit, made < -limit], axis=1)
    periods = {
        f"{first}–{last}": (years >= first) & (years <= last)
        for first, last in experiment.settings.periods or ()
    }

    def composites(table: Table, name: str, values: Floats) -> dict[str, xr.DataArray]:
        def mean(chosen: np.ndarray) -> Floats:
            count = chosen.astype(float) @ np.isfinite(values)
            return chosen @ np.nan_to_num(values) / np.where(count > 0, count, np.nan)

        result = {name: table.cells.mapped(mean(events), **axes, phase=PHASES)}
        if periods:
            each = [mean(events & is_within) for is_within in periods.values()]
            result[f"{name}_by_period"] = table.cells.mapped(each, period=list(periods), **axes, phase=PHASES)
        return result

    def described(table: Table) -> xr.Dataset:
        has_values = np.isfinite(table.values).sum(axis=1) > 0
        values = folds.anomalies(table.values, experiment.years, has_values, table.spec)[0]
        values = values[np.isin(experiment.years, years)]
        squares = np.maximum(seen**2 @ np.isfinite(values), 1e-30)
        slopes = seen @ np.nan_to_num(values) / squares * seen.std(axis=1, keepdims=True)
        return xr.Dataset(
            {"regression": table.cells.mapped(slopes, **axes), **composites(table, "composite", values)},
            attrs=_about(table),
        )

    predictand, result, first = dataclasses.replace(experiment.predictand, cells=experiment.cells), {}, 0
    for table in experiment.predictors:
        parts = hindcast.attribution[..., first : (first := first + table.values.shape[1])]
        own = {
            "attribution": table.cells.mapped(parts, **axes, year=years),
            **composites(table, "attribution_composite", parts),
        }
        result[table.name] = described(table).assign(own)
    result |= {table.name: described(table) for table in others}
    own = composites(predictand, "forecast_composite", hindcast.forecast[0])
    own |= composites(predictand, "composite", hindcast.observed)
    own["events"] = xr.DataArray(events.sum(axis=2), axes | {"phase": PHASES})
    if periods:
        each = [skill.acc(hindcast.forecast[0][rows], hindcast.observed[rows]) for rows in periods.values()]
        own["acc_by_period"] = predictand.cells.mapped(each, period=list(periods))
    return {"predictand": xr.Dataset(own, attrs=_about(predictand)), **result}


def _about(table: Table) -> dict[str, str]:
    about = {"name": table.name, "season": table.spec.season_name, "units": str(table.attrs.get("units", ""))}
    return about | {"quantity": "rain" if table.is_rain else "other"}


def modes(experiment: Experiment, hindcast: Hindcast) -> xr.Dataset:
    """EOFs of the observations, each with the forecasts' most similar one; and regimes in their space."""
    from sklearn.cluster import KMeans

    settings, cells = experiment.settings, experiment.cells
    area = cells.weights()
    tables = [
        table - table.mean(axis=0) for table in (np.nan_to_num(hindcast.observed), hindcast.forecast[0])
    ]
    count = min(settings.modes, *(int(np.linalg.matrix_rank(table)) for table in tables))
    if not count:
        return xr.Dataset()
    # EOFs ask for places, though stations count equally wherever they are.
    places = {} if cells.has_places else {"lat": ("station", cells.lat), "lon": ("station", cells.lon)}
    seen, made = (
        prepare.eofs(cells.mapped(table, year=hindcast.years).assign_coords(places), count).drop_vars(places)
        for table in tables
    )
    patterns = [found["pattern"].values[:, cells.used] for found in (seen, made)]
    units = [pattern / np.sqrt(pattern**2 @ area)[:, None] for pattern in patterns]
    likeness = (units[0] * area) @ units[1].T
    rows, partners = linear_sum_assignment(-np.abs(likeness))
    made = made.isel(mode=partners).assign_coords(mode=seen["mode"])
    signs = xr.DataArray(np.where(likeness[rows, partners] < 0, -1, 1), dims="mode")
    made = made.assign(pattern=made["pattern"] * signs, component=made["component"] * signs)
    both = xr.concat([seen, made], xr.DataArray(["observed", "forecast"], dims="source", name="source"))
    both["pattern_match"] = ("mode", np.abs(likeness[rows, partners]))

    leading = both["component"].isel(mode=0, drop=True)
    if len(hindcast.years) > 2 * FILTER_YEARS and np.all(np.diff(hindcast.years) == 1):
        fast = prepare.butterworth(leading, FILTER_YEARS).values
        both["mode_running_correlation"] = "year", _running(fast[0], fast[1], settings)[0]

    points = [(table * area) @ units[0].T for table in tables]
    regimes = min(settings.regimes, len(points[0]) // 2)
    clusters = KMeans(regimes, n_init=10, random_state=settings.seed).fit(points[0])
    rank = np.argsort(np.argsort(-np.bincount(clusters.labels_), kind="stable")) + 1
    labels = rank[[clusters.predict(each) for each in points]]
    names = np.arange(1, len(rank) + 1)
    both["regime_of_year"] = (("source", "year"), labels)
    both["regime_pattern"] = cells.mapped(
        [tables[0][labels[0] == name].mean(axis=0) for name in names], regime=names
    )
    return both
