"""Fields with no link between them, of the kinds on which odds and p-values could go wrong."""

import numpy as np
from scipy import ndimage, signal, special, stats

from tradewind.teleconnections import settings_file
from tradewind.teleconnections.cells import Cells
from tradewind.teleconnections.experiment import FieldExperiment
from tradewind.teleconnections.samples import SeasonalField

KINDS = ("white", "smooth", "red", "mixed memory", "trend", "gamma", "lognormal", "zeros and gaps")


def gaussian(random, years, cells, smoothing=0.0, memory=0.0):
    values = random.normal(size=(years + 30, cells))
    if smoothing:
        values = ndimage.gaussian_filter1d(values, smoothing, axis=1, mode="wrap")
    values = signal.lfilter([1], [1, -memory], values, axis=0)[30:]
    return values / values.std()


def pair(kind, random, years, cells=60):
    """A predictor and a predictand, as (year, cell). All but white noise is smooth in space."""
    smoothing, memory = 0 if kind == "white" else 3, 0.5 if kind == "red" else 0
    x, y = (gaussian(random, years, cells, smoothing, memory) for _ in range(2))
    if kind == "mixed memory":
        halves = [gaussian(random, years, cells // 2, smoothing, each) for each in (0, 0.6)]
        return gaussian(random, years, cells, smoothing, 0.5), np.hstack(halves)
    if kind == "trend":
        return (each + np.linspace(0, 3, years)[:, None] for each in (x, y))
    if kind == "gamma":
        return x, stats.gamma.ppf(special.ndtr(y), 0.8)
    if kind == "lognormal":
        return x, np.exp(1.2 * y)
    if kind == "zeros and gaps":
        return x, np.where(random.random(y.shape) < 0.05, np.nan, np.maximum(y + 0.85, 0) ** 2)
    return x, y


def experiment(x, y, **changes):
    given = {"predictor": {"season": "JJA"}, "predictand": {"season": "OND"}} | changes
    settings = settings_file.load(given)[0]

    def field(values, spec):
        places = np.full(values.shape[1], np.nan)
        cells = Cells(places, places, np.arange(len(places)).astype(str), np.ones(len(places), bool))
        return SeasonalField(spec, "noise", {}, cells, values)

    years = np.arange(2021 - len(x), 2021)
    return FieldExperiment(
        settings, years, (field(x, settings.predictors[0]),), field(y, settings.predictand)
    )
