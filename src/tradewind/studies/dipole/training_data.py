"""The experiments on what the network learns from: two archives of runs, the winds, and other products."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.explain.protocols import Interpretable
from tradewind.inputs import Inputs
from tradewind.models import Cnn
from tradewind.models.neural.architecture import MONTHS
from tradewind.prepare.maps import map_name
from tradewind.protocol import Fitted
from tradewind.studies.claims import Placebo
from tradewind.studies.dipole.comparison import Comparison, mean_with_interval
from tradewind.studies.dipole.periods import LEAD_OFFSET, PAPER_LEADS, YEARS, in_season, son_inits
from tradewind.timeline import Floats

WINDS = ("u", "v")
LATE_LEADS = range(8, 16)
TRAINING_YEARS, TEST_YEARS = 15, 10  # the fewest
SHARED_YEARS = TRAINING_YEARS + TEST_YEARS + 2  # the longest lead takes up two more
SPIN_UP = 36  # months of another product from which its first anomalies are taken


def second_archive(
    models: Comparison, network: Cnn, first: Sequence[str], second: Sequence[str]
) -> tuple[Floats, Placebo]:
    """What pre-training on both archives gains over the first. The placebo adds steps, but no runs."""
    repeated = np.resize(first, len(second)).tolist()
    runs = {
        "both archives": (*first, *second),
        "one archive": first,
        "CMIP5 given twice": (*first, *repeated),
    }
    for name, sources in runs.items():
        models.add_trained_once(name, replace(network, pretrain=tuple(sources)))
    both, one, placebo = runs
    return models.gain_by_adding(both, one, placebo, in_season("SON", models.inits))


def on_shared_months(models: Comparison, fields: Mapping[str, xr.DataArray]) -> Comparison:
    """A comparison on the months that SST and those fields share.

    Where the fields begin late, the test years begin later than the paper's, after 15 years of training.
    """
    maps = {"sst_map": models.data["sst_map"]} | {map_name(name): field for name, field in fields.items()}
    months = [timeline.months_of(field["time"].values) for field in maps.values()]
    first, last = max(each[0] for each in months), min(each[-1] for each in months)
    inits = models.inits[(models.inits >= first + 12 * TRAINING_YEARS) & (models.inits <= last + 1)]
    if len(inits) < 12 * (TEST_YEARS + 2):
        raise InputError(
            f"its months and the other fields’ must overlap for {SHARED_YEARS} years, of "
            f"which {TEST_YEARS + 2} lie in {YEARS[0]}–{YEARS[-1]}. Give longer records."
        )
    cut = {name: field.sel(time=slice(timeline.iso(first), None)) for name, field in maps.items()}
    data = Inputs({name: models.data[name] for name in models.data.indices} | cut)
    return Comparison.of_anomalies(data, models.target, inits, models.seed)


def winds(models: Comparison, network: Cnn, channels: Sequence[str]) -> tuple[Fitted, dict[str, Any]]:
    """The network with all those channels, and what the winds among them add beyond lead 7."""
    network, placebo = replace(network, channels=tuple(channels)), "Winds of shuffled years"
    fitted, _ = models.add_trained_once("with winds", network)
    for name, changed in (
        ("without winds", xr.zeros_like),
        (placebo, partial(_years_shuffled, seed=models.seed)),
    ):
        maps = {map_name(wind): changed(models.data[map_name(wind)]) for wind in WINDS}
        other = replace(models, data=Inputs({**models.data, **maps}))
        models.forecasts[name] = other.add_trained_once(name, network)[1][:, 0]
    son = in_season("SON", models.inits)
    return fitted, {
        "gain": models.gain_by_adding("with winds", "without winds", placebo, son, LATE_LEADS),
        "skill": models.skill(son),
        "first_year": int(timeline.year_of(models.inits[son[:, 0]][0])),
    }


def _years_shuffled(field: xr.DataArray, seed: int) -> xr.DataArray:
    """Whole years change places, so that the seasons and the months' sequence stay as they were."""
    order, years = np.arange(len(field)), len(field) // 12
    order[: 12 * years] = np.random.default_rng(seed).permutation(order[: 12 * years].reshape(-1, 12)).ravel()
    return field.copy(data=field.values[order])


def channel_attention(fitted: Interpretable, models: Comparison) -> xr.DataArray:
    """Each member's mean weights over the test years' SON, as ``(lead, member, channel)``."""
    from tradewind.explain.attention import attention_of_members

    son, weights = in_season("SON", models.inits), []
    years = timeline.year_of(models.inits[son[:, 0]])
    for lead in PAPER_LEADS.tolist():
        inits = son_inits(years, lead)
        maps = fitted.preprocessor.latest(models.data, inits, MONTHS)
        weights.append(attention_of_members(fitted, maps, inits, lead - LEAD_OFFSET)[0].mean(axis=1))
    coords = {"lead": PAPER_LEADS, "channel": list(fitted.preprocessor.channels)}
    return xr.DataArray(np.array(weights), coords, ("lead", "member", "channel"))


def channel_preferences(weights: xr.DataArray) -> dict[str, Floats]:
    """How much more weight each channel has than the others where the paper says so, over the members."""
    channels = weights["channel"].values.tolist()
    heat = [name for name in channels if name in ("heat", "ssh")]

    def preference(favoured: Sequence[str], leads: Sequence[int]) -> Floats:
        at_leads, favoured = weights.sel(lead=list(leads)).mean("lead"), list(favoured)
        own, others = at_leads.sel(channel=favoured), at_leads.drop_sel(channel=favoured)
        return (own.mean("channel") - others.mean("channel")).values

    by_member = {
        "SST at lead 1": preference(["sst"], [1]),
        "winds at leads 2–3": preference(WINDS, [2, 3]),
        "heat at leads 8–15, beyond leads 1–3": preference(heat, LATE_LEADS) - preference(heat, [1, 2, 3]),
    }
    return {words: mean_with_interval(values) for words, values in by_member.items()}


def other_products(models: Comparison, fitted: Fitted, others: Mapping[str, xr.DataArray]) -> dict[str, Any]:
    """What a trained network gains when other products replace its channels, where they have values.

    Both sets of maps are cut to the same months, so that their anomalies have the same base.
    """
    months = [timeline.months_of(field["time"].values) for field in others.values()]
    first, last = max(each[0] for each in months), min(each[-1] for each in months)
    own = {
        name: models.data[name].sel(time=slice(timeline.iso(first), None)) for name in map(map_name, others)
    }
    swapped = {
        name: field.assign_coords(lon=field["lon"] % 360).reindex_like(own[name]).fillna(own[name])
        for name, field in zip(own, others.values(), strict=True)
    }
    is_covered = (models.inits >= first + SPIN_UP) & (models.inits <= last + 1)
    is_scored = in_season("SON", models.inits) & is_covered[:, None]
    if is_scored.sum(axis=0).min() < TEST_YEARS:
        raise InputError(f"it covers under {TEST_YEARS} of the test years. Give a longer record.")
    pair = replace(models, forecasts={})
    for name, maps in (("its own maps", own), ("the other product", swapped)):
        pair.forecasts[name] = np.full(is_scored.shape, np.nan)
        forecast = invoke.predict(fitted, Inputs({**models.data, **maps}), models.inits[is_covered])
        pair.forecasts[name][is_covered] = forecast.mean[:, 0]
    return {"skill": pair.skill(is_scored), "gain": pair.gain("the other product", "its own maps", is_scored)}
