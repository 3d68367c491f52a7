"""Adds rain to an outlook: ``rain.nc``, and the numbers of the page's section on it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind import indices, timeline
from tradewind.data import sources
from tradewind.errors import InputError
from tradewind.evaluate.splits import Causal
from tradewind.evaluate.terciles import CATEGORIES, tercile_scores
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.prepare import Box
from tradewind.prepare.climatology import mean_with_gaps
from tradewind.report import rain_news
from tradewind.runtime.progress import Progress
from tradewind.teleconnections.impacts.drivers import Drivers
from tradewind.teleconnections.impacts.record import RainRecord, open_rain, source_of
from tradewind.teleconnections.impacts.season import ChainHindcast, FittedSeason, year_of_season
from tradewind.timeline import Floats
from tradewind.workflows.outlook.numbers import plain

LEADS = range(7)
SIMILAR_YEARS = 5
LEVEL = 0.9  # as for the indices: an interval that excludes zero is a one-sided test at 5%
CELLS_A_YEAR, MAX_REFIT_YEARS = 15_000, 5  # the track record of a larger grid is fitted less often
MAX_STATIONS_LISTED = 1000
_POOLED = ("mean_roc_area", "hit_rate", "false_alarm_rate", "bin_share", "stated_probability",
           "observed_frequency")  # fmt: skip
# The long name and units of each variable. None stands for the rain's own units.
_VARIABLES = {
    "probability": ("probability of each tercile", "percent"),
    "normal_tercile": ("terciles of the mean of the season's three months in the normal's years", None),
    "normal_mean": ("mean of the season's three months in the normal's years", None),
    "similar_anomaly": ("mean anomaly in the past years whose indices were most like the forecast", None),
    "is_dry": ("1 where the season is masked as dry, and 0 where it is forecast", "1"),
    "rpss": ("ranked probability skill score of the causal hindcast from forecast indices", "1"),
    "normal_first_year": ("year in which the normal's first season ends", "1"),
    "normal_last_year": ("year in which the normal's last season ends", "1"),
}


@dataclass(frozen=True)
class RainRequest:
    """The rain that an outlook was asked for, opened but not loaded."""

    field: xr.DataArray
    box: Box | None
    notes: list[str]

    @classmethod
    def of(
        cls, source: sources.Origin, region: Sequence[float] | str | None, mirror: str | Path | None
    ) -> RainRequest:
        """Refuse a source or a region that cannot be used."""
        box, notes = None if region is None else Box.of(region), list[str]()
        return cls(open_rain(source, box, mirror, notes), box, notes)

    def fit(self, history: Inputs, targets: Mapping[str, str]) -> RainOutlook:
        """Learn each season's response to the observed indices. ``targets`` gives each one's series."""
        drivers = _driving(targets)
        record = RainRecord.before(history.end, self.field, history, list(drivers.values()), LEADS)
        fitted = {lead: season.fit() for lead, season in record.seasons.items()}
        if not any(each.is_forecast.any() for each in fitted.values()):
            raise InputError(
                f"The rain in {source_of(self.field)} has nothing to forecast in "
                "these seasons: every place is dry, never varies or lacks values. Choose another region, or "
                "check the units."
            )
        return RainOutlook(self, history, drivers, record, fitted)


@dataclass(frozen=True)
class RainOutlook:
    """The rain's ``fitted`` seasons by lead, which wait for forecasts of the indices in ``drivers``."""

    request: RainRequest
    history: Inputs
    drivers: dict[str, str]
    record: RainRecord
    fitted: dict[int, FittedSeason]

    def issue(
        self,
        forecast: xr.Dataset,
        hindcasts: Mapping[str, xr.DataArray],
        seed: int,
        progress: Progress | None,
    ) -> tuple[xr.Dataset, dict[str, Any]]:
        """The contents of ``rain.nc`` and the summary, from the outlook's forecast and track records."""
        issued = forecast["members"].isel(model=0, init=0).sel(target=list(self.drivers))
        past = {series: hindcasts[label] for label, series in self.drivers.items()}
        maps, rows, tested = {}, {}, []
        for lead in progress(list(self.fitted), "Rain") if progress else self.fitted:
            drivers = Drivers.of(past, self.history, lead, seed)
            members = drivers.coupled(issued.sel(lead=lead).values, self.history.end)
            maps[lead], rows[lead], hindcast = self._season(drivers, members)
            if hindcast:
                tested.append(ChainHindcast(hindcast.years, *map(self._thinned, hindcast[1:])))
        dataset = self._dataset(maps)
        return dataset, self._summary(dataset, rows, tested, seed)

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the rain's record."""
        notes, cells = [*self.request.notes, *self.record.notes], self.record.cells
        if absent := [self._label(lead) for lead in LEADS if lead not in self.fitted]:
            notes.append(f"The rain’s record has too few years to forecast {', '.join(absent)}.")
        if cells.stations is not None and len(left_out := cells.labels[~cells.used]):
            names = ", ".join(left_out[:10]) + (" and others" if len(left_out) > 10 else "")
            notes.append(f"These stations lack rain in too many years to be forecast: {names}.")
        if all(np.isnan(season.millimetres_a_day) for season in self.record.seasons.values()):
            notes.append(
                "The rain is not given as totals in known units, such as mm, so no season is masked as dry."
            )
        return notes

    @property
    def _refit_every(self) -> int:
        return min(math.ceil(self.record.cells.used.sum() / CELLS_A_YEAR), MAX_REFIT_YEARS)

    def _thinned(self, values: Floats) -> Floats:
        """An even sample of a large grid's cells, which is enough for the scores that pool all leads."""
        return values[..., :: self._refit_every].copy()

    def _label(self, lead: int) -> str:
        return timeline.period_label(self.history.end + lead)

    def _season(
        self, drivers: Drivers, members: Floats
    ) -> tuple[dict[str, Floats], dict[str, Any], ChainHindcast | None]:
        """One lead's maps, its part of the summary, and its hindcast if there is one."""
        season, fitted = self.record.seasons[drivers.lead], self.fitted[drivers.lead]
        year, area = (
            int(year_of_season(np.array(self.history.end + drivers.lead))),
            self.record.cells.weights(),
        )
        odds, similar = fitted.odds(members, year), season.most_like(members.mean(axis=0), SIMILAR_YEARS)
        has_normal = np.where(fitted.is_forecast | fitted.is_dry, 1, np.nan)
        maps = {
            "probability": 100 * odds,
            "normal_tercile": fitted.normal.terciles * has_normal,
            "normal_mean": fitted.normal.mean * has_normal,
            "similar_anomaly": (mean_with_gaps(season.rain[similar]) - fitted.normal.mean) * has_normal,
            "is_dry": fitted.is_dry * has_normal,
            "rpss": np.full(len(area), np.nan),
        }
        row: dict[str, Any] = {
            "indices": dict(zip(self.drivers, plain(members.mean(axis=0)), strict=True)),
            "training_years": season.years[[0, -1]].tolist(),
            "normal": list(fitted.normal_period),
            "share_forecast": plain(area @ fitted.is_forecast),
            "share_dry": plain(area @ fitted.is_dry),
        }
        if not fitted.is_forecast.any():
            return maps, row, None
        weights = area * fitted.is_forecast / (area @ fitted.is_forecast)
        row |= self._region(drivers, members, year, weights, similar)
        row["share_leaning"] = {
            side: plain(weights @ ((odds[k] >= rain_news.LEAN) & (odds.argmax(axis=0) == k)))
            for k, side in enumerate(CATEGORIES)
        }
        if hindcast := season.hindcast(drivers, Causal(), self._refit_every):
            hindcast.category[:, ~fitted.is_forecast] = np.nan
            maps["rpss"], row["track_record"] = _skill(hindcast, area, drivers.seed)
        return maps, row, hindcast

    def _region(
        self, drivers: Drivers, members: Floats, year: int, weights: Floats, similar: np.ndarray
    ) -> dict[str, Any]:
        """The odds of the region's mean rain, their track record, and what fell in the similar years."""
        season = self.record.seasons[drivers.lead].area_mean(weights)
        fitted, hindcast = season.fit(), season.hindcast(drivers, Causal())
        if not fitted.is_forecast.all():
            return {}
        rain = season.rain[similar]
        percents = (
            100 * rain[:, 0] / fitted.normal.mean if self.record.is_amount else np.full(len(rain), np.nan)
        )
        events = [
            {
                "season": timeline.period_label(int(season.first_months[row])),
                "indices": dict(zip(self.drivers, plain(season.indices[row]), strict=True)),
                "percent_of_normal": plain(percent),
                "category": CATEGORIES[int(category)] if np.isfinite(category) else None,
            }
            for row, percent, category in zip(
                similar, percents, fitted.normal.category(rain)[:, 0], strict=True
            )
        ]
        return {
            "odds": dict(zip(CATEGORIES, plain(fitted.odds(members, year)[:, 0]), strict=True)),
            "share_of_trend": plain(fitted.response.share_of_trend(members, year).item()),
            "mean_track_record": hindcast and _skill(hindcast, np.ones(1), drivers.seed)[1],
            "similar": events,
        }

    def _dataset(self, maps: dict[int, dict[str, Floats]]) -> xr.Dataset:
        init, field, leads = self.history.end, self.request.field, list(maps)
        axes = {"probability": {"category": CATEGORIES}, "normal_tercile": {"tercile": ["lower", "upper"]}}
        variables = {
            name: self.record.cells.mapped(
                np.stack([each[name] for each in maps.values()], axis=-2), **axes.get(name, {}), lead=leads
            )
            for name in maps[leads[0]]
        }
        for k, name in enumerate(("normal_first_year", "normal_last_year")):
            variables[name] = xr.DataArray(
                [self.fitted[lead].normal_period[k] for lead in leads], {"lead": leads}
            )
        dataset = xr.Dataset(variables).reindex(lead=list(LEADS))
        for name, (long_name, units) in _VARIABLES.items():
            dataset[name].attrs = {"long_name": long_name, "units": units or field.attrs.get("units", "")}
        first_days = timeline.first_days(init + np.array(LEADS))
        return dataset.assign_coords(
            init=((), first_days[0], {"standard_name": "forecast_reference_time"}),
            lead=("lead", list(LEADS), {"standard_name": "forecast_period", "units": "months"}),
            valid_time=("lead", first_days, {"long_name": "first month of the target period"}),
            season=("lead", [self._label(lead) for lead in LEADS]),
        ).assign_attrs(
            title="Rain outlook from Tradewind",
            variable=str(field.name),
            quantity="rain",
            start=timeline.iso(init),
            window=Task.window,
            drivers=", ".join(self.drivers),
        )

    def _summary(
        self, dataset: xr.Dataset, rows: dict[int, dict[str, Any]], tested: list[ChainHindcast], seed: int
    ) -> dict[str, Any]:
        cells, field, box = self.record.cells, self.request.field, self.request.box
        blank: dict[str, Any] = dict.fromkeys(
            ("odds", "share_of_trend", "share_leaning", "track_record", "mean_track_record")
        ) | {"similar": []}
        seasons = [
            {"lead": lead, "season": self._label(lead), "first_month": timeline.iso(self.history.end + lead)}
            | blank
            | row
            for lead, row in rows.items()
        ]
        last = max(season.first_months[-1] for season in self.record.seasons.values()) + Task.window - 1
        summary = {
            "variable": str(field.name),
            **{key: str(field.attrs.get(key, "")) for key in ("source", "units", "credit")},
            "last_month": timeline.iso(last),
            "is_amount": self.record.is_amount,
            "region": box and list(box),
            "place": rain_news.place(
                box, None if cells.stations is None else cells.labels[cells.used].tolist()
            ),
            "drivers": {label: indices.title_of(label) for label in self.drivers},
            "seasons": seasons,
            "stations": _stations(dataset.sel(lead=list(rows))),
            "refit_every": self._refit_every,
            "pooled_scores": _pooled(tested, self._thinned(cells.weights()), seed) if tested else None,
        }
        return rain_news.in_words(summary) | summary


def _driving(targets: Mapping[str, str]) -> dict[str, str]:
    """The first target that measures El Niño, by preference in the Niño 3.4 region; and the dipole."""
    pacific = [label for label in targets if label in indices.ENSO_TEMPERATURES]
    pacific.sort(key=lambda label: indices.events_of(label) is not indices.ENSO)
    if not (labels := [*pacific[:1], *(targets.keys() & {"dmi"})]):
        raise InputError(
            f"--rain needs a forecast of El Niño or the dipole, but this outlook is of {', '.join(targets)}. "
            "Add --target nino34."
        )
    return {label: targets[label] for label in labels}


def _skill(hindcast: ChainHindcast, area: Floats, seed: int) -> tuple[Floats, dict[str, Any] | None]:
    """Each cell's RPSS, and the scores of them all if any could be scored."""
    years, odds, category = hindcast
    scores = tercile_scores(odds, category, area, years, dims=(), level=LEVEL, seed=seed)
    if scores["mean_rpss"].isnull():
        return scores["rpss"].values, None
    return scores["rpss"].values, {
        "years": years[[0, -1]].tolist(),
        "count": len(years),
        **{name: plain(scores[f"mean_{name}"].item()) for name in ("rpss", "rpss_low", "rpss_high")},
        "roc_area": dict(zip(CATEGORIES, plain(scores["mean_roc_area"].values), strict=True)),
    }


def _pooled(hindcasts: list[ChainHindcast], area: Floats, seed: int) -> dict[str, Any]:
    """The ROC curves and the reliability of all leads together, with a row for each tercile."""
    years, odds, category = zip(*hindcasts, strict=True)
    joined = np.concatenate(odds, axis=1), np.concatenate(category)
    scores = tercile_scores(*joined, area, np.concatenate(years), dims=(), seed=seed)
    return {name: plain(scores[name].values) for name in _POOLED}


def _stations(dataset: xr.Dataset) -> list[dict[str, Any]]:
    """Each station's odds, with a row of three for each season."""
    if not 0 < dataset.sizes.get("station", 0) <= MAX_STATIONS_LISTED:
        return []
    names = dataset["station_name" if "station_name" in dataset.coords else "station"].values
    odds = dataset["probability"].transpose("station", "lead", "category").values / 100
    return [
        {"name": str(name), "odds": plain(own), "is_dry": (is_dry == 1).tolist()}
        for name, own, is_dry in zip(names, odds, dataset["is_dry"].values.T, strict=True)
    ]
