"""Sect. 3.1 of the review: the networks of Tangang et al., on EOFs of pressure or of wind."""

from dataclasses import asdict, fields
from itertools import product

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.inputs import Inputs
from tradewind.models import DeepEnsemble, EofNetwork
from tradewind.prepare.maps import map_name
from tradewind.report import Summary
from tradewind.studies.resampling import Resamples
from tradewind.studies.review.records import ReviewRecords, delayed, months_held, months_in
from tradewind.timeline import Floats, month_of

LEADS, LONG_LEADS = (0, 3, 6, 9, 12, 15), (9, 12, 15)
MIN_SHARED_YEARS = 25  # of pressure and wind; the last third of them are the test


def early(records: ReviewRecords) -> Summary:
    """The networks on EOFs of pressure, trained on 1952–1981 and tested on starts in 1982–1996."""
    found, index = records.spanning("slp", month_of(1951), month_of(1996, 11)), records.inputs("nino34")
    if found is None or index is None:
        return {}
    source, pressure = found
    data = Inputs({**index, map_name("slp"): pressure.sel(time=slice("1951", None))})
    task, inits = records.task(*LEADS), months_in(1982, 1996)
    observed, resamples, skill = task.observed(data, inits)[:, 0], Resamples.of_months(inits), {}
    models = {
        "extended EOFs": EofNetwork(**records.training),
        "no field": _on_indices(records),
        "EOFs": EofNetwork(extended=False, **records.training),
    }
    for name, model in models.items():
        fitted = model.fit(data.before(inits[0]), task)
        skill[name] = resamples.correlation(fitted.predict_many(data, inits).mean[:, 0], observed)
    members = fitted.networks(fitted.inputs.of(data, inits)).reshape(len(LEADS), -1, len(inits)).T
    each_alone = resamples.correlation(members, observed[:, None])
    skill["one network"] = each_alone.mean(axis=1)
    overall, year_ahead = {name: each.mean(axis=1) for name, each in skill.items()}, LEADS.index(12)
    # The second half of the networks differ from the first only in their random weights.
    first_seeds, other_seeds = (half.mean(axis=(1, 2)) for half in np.split(each_alone, 2, axis=1))
    return {
        "source": source,
        "correlation": {name: each[0] for name, each in skill.items()},
        "year_ahead": resamples.estimate((skill["EOFs"] + skill["extended EOFs"])[:, year_ahead] / 2),
        "own_history": resamples.estimate(skill["no field"][:, year_ahead]),
        "extended": resamples.estimate(overall["extended EOFs"] - overall["EOFs"]),
        "averaging": resamples.gain(
            overall["EOFs"], first_seeds, other_seeds, "Single networks with other random weights"
        ),
    }


def pressure_or_wind(records: ReviewRecords) -> Summary:
    """The same network and years, with each. Indices stand in where the fields share too few years."""
    if (index := records.inputs("nino34")) is None or (chosen := _pressure_and_wind(records)) is None:
        return {}
    sources, pressure, wind = chosen
    months, is_field = months_held(pressure), pressure.ndim > 1
    first_test = month_of(timeline.year_of(months[2 * len(months) // 3]))
    task, inits = records.task(*LEADS), np.arange(first_test, months[-1] + 1)
    observed, resamples = task.observed(index, inits)[:, 0], Resamples.of_months(inits)

    def skill_with(record: xr.DataArray) -> Floats:
        name = str(record.name)
        model = EofNetwork(extended=False, **records.training) if is_field else _on_indices(records, name)
        data = Inputs({**index, name: record})
        forecast = model.fit(data.before(first_test), task).predict_many(data, inits)
        return resamples.correlation(forecast.mean[:, 0], observed)

    skill = {
        "pressure": skill_with(pressure),
        "wind": skill_with(wind),
        "placebo": skill_with(delayed(pressure)),
    }
    real, baseline, placebo = (each[:, np.isin(LEADS, LONG_LEADS)].mean(axis=1) for each in skill.values())
    return {
        "sources": sources,
        "is_field": is_field,
        "years": [int(timeline.year_of(month)) for month in (months[0], first_test, months[-1])],
        "correlation": {name: each[0] for name, each in skill.items()},
        "gain": resamples.gain(real, baseline, placebo, "The pressure of seven years before"),
    }


def _pressure_and_wind(records: ReviewRecords) -> tuple[str, xr.DataArray, xr.DataArray] | None:
    """The pair of fields that share the most months with Niño 3.4, or else the indices, in those months."""
    of_fields = [
        (f"{one} and {other}", pressure, wind)
        for (one, pressure), (other, wind) in product(
            *(records.fields(each).items() for each in ("slp", "u"))
        )
    ]
    soi, trades = records.series["soi"], records.series["u850_w"]
    of_indices = [] if soi is None or trades is None else [("the SOI and a trade-wind index", soi, trades)]
    for pairs in (of_fields, of_indices):
        shared = {
            names: _in_shared_months(one, other, records.series["nino34"]) for names, one, other in pairs
        }
        longest = max(shared, key=lambda names: len(shared[names][0]), default=None)
        if longest and len(shared[longest][0]) >= 12 * MIN_SHARED_YEARS:
            return longest, shared[longest][0], shared[longest][1]
    return None


def _in_shared_months(*records: xr.DataArray | None) -> tuple[xr.DataArray, ...]:
    present = [each.dropna("time", how="all") for each in records if each is not None]
    return xr.align(*present, exclude=["lat", "lon"])


def _on_indices(records: ReviewRecords, *predictors: str) -> DeepEnsemble:
    """The early networks' design, on a year of Niño 3.4 and of any other indices."""
    design = asdict(EofNetwork(predictors=predictors, **records.training))
    return DeepEnsemble(**{each.name: design[each.name] for each in fields(DeepEnsemble)})
