"""The review's first two sections: ENSO's pattern, its persistence, and the forecasts in IRI's plume."""

from typing import Any

import numpy as np

from tradewind import prepare, timeline
from tradewind.evaluate.scores import correlation
from tradewind.forecast import Task
from tradewind.report import Summary
from tradewind.studies.resampling import Gain, Resamples
from tradewind.studies.review.records import TROPICAL_PACIFIC, ReviewRecords, mid_season, months_in
from tradewind.timeline import Floats, month_of

LAGS, PLUME_LEADS = np.arange(13), tuple(range(9))
SEASONS = {"winter": [11, 0, 1], "spring": [2, 3, 4], "summer": [5, 6, 7], "autumn": [8, 9, 10]}
MIN_ISSUES = 60  # of a model in the plume at one lead
REGROUPINGS = 20
WINTER_FROM_JUNE = 5  # the lead of NDJ


def pattern(records: ReviewRecords) -> Summary:
    """Fig. 1: the first EOF of the tropical Pacific's SST in 1950–2010, and Niño 3.4."""
    if (found := records.spanning("sst", month_of(1950), month_of(2010, 12))) is None:
        return {}
    source, sst = found
    sst = sst.sel(time=slice("1950", "2010"), lat=slice(TROPICAL_PACIFIC.south, TROPICAL_PACIFIC.north))
    sst = sst.isel(lon=TROPICAL_PACIFIC.holds(np.zeros(1), sst["lon"].values))
    eof = prepare.eofs(prepare.anomalies(sst, (1950, 2010)), 1)["pattern"].isel(mode=0)
    peak = eof.isel(abs(eof).argmax(...))
    return {
        "source": source,
        "eof": eof,
        "peak": (float(peak["lat"]), float(peak["lon"]) % 360),
        "nino34": records.series["nino34"],
    }


def june_issues(records: ReviewRecords) -> Summary:
    """Fig. 2: the plume of June 2015, and what that of June 2014 said of the winter."""
    if records.plume is None or (data := records.inputs("nino34")) is None:
        return {}
    inits = np.array([month_of(2014, 6), month_of(2015, 6)])
    issued = {entry.name: records.issued(entry.name, inits, PLUME_LEADS) for entry in records.plume.entries}
    models = np.array([issued[entry.name][1] for entry in records.plume.entries if entry.is_minor])
    winter = models[:, WINTER_FROM_JUNE]
    if not np.isfinite(winter).any():
        return {}
    observed = records.task(*PLUME_LEADS).observed(data, inits)[:, 0]
    return {
        "years": mid_season(inits[1], np.array(PLUME_LEADS)),
        "models": models,
        "means": {entry.name: issued[entry.name][1] for entry in records.plume.entries if not entry.is_minor},
        "members": records.cfs_members(int(inits[1])),
        "observed": observed[1],
        "winter_2015": winter[np.isfinite(winter)],
        "winter_2014": [
            records.issued(name, inits[:1], [WINTER_FROM_JUNE]).item() for name in ("IRI mean", "NCEP CFSv2")
        ],
    }


def barrier(records: ReviewRecords) -> Summary:
    """Fig. 3B: the ONI's correlation with itself, as ``(centre month of the first season, lag)``."""
    if (data := records.inputs("oni")) is None:
        return {}
    centres, resamples = months_in(1980, 2018).reshape(-1, 12), Resamples.of_years(np.arange(1980, 2019))
    later = data.table(["oni"]).at(centres[..., None] + 1 + LAGS)[..., 0]
    by_lag = resamples.correlation(later[..., :1], later)
    by_month = (by_lag > 0.5).cumprod(axis=-1).sum(axis=-1) - 1
    winter, spring, summer, autumn = lasting = [by_month[:, each].mean(axis=1) for each in SEASONS.values()]
    margins = (
        np.min([winter, summer, autumn], axis=0) - spring,
        summer - np.max([winter, spring, autumn], axis=0),
    )
    return {
        "correlation": by_lag[0],
        "months_lasting": {name: each[0] for name, each in zip(SEASONS, lasting, strict=True)},
        "margins": [resamples.estimate(each) for each in margins],
    }


def plume(records: ReviewRecords) -> Summary:
    """Fig. 3A: the skill of IRI's plume as Barnston et al. (2012) scored it, on the seasons to JFM 2011."""
    if (data := records.inputs("oni", "nino34")) is None or records.plume is None:
        return {}
    inits = months_in(2002, 2011)[1:]
    observed, resamples = Task(("oni",), PLUME_LEADS).observed(data, inits)[:, 0], Resamples.of_months(inits)
    observed[timeline.period_starts(inits, PLUME_LEADS) > month_of(2011)] = np.nan

    def skill(forecast: Floats) -> Floats:
        is_enough = np.isfinite(forecast + observed).sum(axis=0) >= MIN_ISSUES
        return np.where(is_enough, resamples.correlation(forecast, observed), np.nan)

    issued = {entry.name: records.issued(entry.name, inits, PLUME_LEADS) for entry in records.plume.entries}
    entries = [
        each for each in records.plume.entries if each.is_minor and np.isfinite(issued[each.name]).any()
    ]
    models = {each.name: skill(issued[each.name]) for each in entries}
    models = {name: values for name, values in models.items() if np.isfinite(values[0]).any()}
    if not models:
        return {}
    late = np.ma.masked_invalid(list(models.values()))[..., 7:].mean(axis=(0, 2)).filled(np.nan)
    start_month, at_lead_4 = timeline.calendar_month(inits), (issued["IRI mean"][:, 4], observed[:, 4])
    after, before = (
        resamples.correlation(*at_lead_4, np.isin(start_month, months))
        for months in ([6, 7, 8, 9], [1, 2, 3, 4])
    )
    is_dynamical = np.array([each.is_dynamical for each in entries])
    return {
        "models": {name: values[0] for name, values in models.items()},
        "means": {
            each.name: skill(issued[each.name])[0] for each in records.plume.entries if not each.is_minor
        },
        "persistence": correlation(data.table(["nino34"]).at(inits - 1), observed),
        "beyond_lead_6": resamples.estimate(late),
        "after_spring": resamples.estimate(after - before),
        "dynamical": _gain_of_group(
            [issued[each.name] for each in entries], is_dynamical, observed, resamples
        ),
    }


def _gain_of_group(
    forecasts: list[Floats], is_in_group: np.ndarray, observed: Floats, resamples: Resamples
) -> Gain:
    """The mean of a group's forecasts against that of the rest. A larger group gains by averaging alone."""
    issued, random = np.ma.masked_invalid(forecasts), np.random.default_rng(0)

    def gain(group: np.ndarray) -> Any:
        means = (issued[rows].mean(axis=0).filled(np.nan) for rows in (group, ~group))
        return np.subtract(*(resamples.correlation(mean, observed).mean(axis=1) for mean in means))

    placebo = np.mean([gain(random.permutation(is_in_group)) for _ in range(REGROUPINGS)], axis=0)
    name = "The same models, dealt at random into groups of those sizes"
    return resamples.gain(gain(is_in_group), np.zeros(1), placebo, name)
