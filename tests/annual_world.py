"""A synthetic record for the tests of the year-ahead odds."""

import numpy as np
import pandas as pd
from synthetic import autoregression, monthly, rotation, weather

import tradewind as tw
from tradewind.prepare.episodes import Seasons


def seasons(data):
    return Seasons.of(tw.Inputs(tw.read(data)), "oni")


def make_world():
    """An ONI; a link strength that rises before most onsets; and an entropy that knows their peaks."""
    values = autoregression(rotation(50, 0.95), 840)[0]
    oni = monthly(oni=0.9 * values / values.std())
    years, random = np.arange(1950, 2020), np.random.default_rng(0)
    peaks = seasons(oni).peaks(years + 1)
    dates = pd.date_range("1950-01-01", "2019-12-31", freq="10D")
    is_warned = np.isin(dates.year, years[np.isfinite(peaks) & (random.random(70) < 0.8)]) & (dates.month > 9)
    links = pd.DataFrame({"link_strength": 2.5 + 0.5 * is_warned + 0.03 * weather(len(dates))}, dates)
    entropy = np.where(np.isfinite(peaks), 1.1 + 0.4 * peaks, 1.0) + 0.05 * random.normal(size=70)
    return oni, links, pd.DataFrame({"entropy": entropy}, pd.to_datetime([f"{year}-12-31" for year in years]))
