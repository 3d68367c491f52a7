"""How often each p-value passes noise at the 5% level, and the odds that a forecast with no skill gives.

python benchmarks/significance.py [others | kinds | schemes | models | extras | lengths] [TRIALS]
"""

import sys

import equinox as eqx
import jax
import noise
import numpy as np
import xarray as xr
from scipy import signal

from tradewind.evaluate import invoke
from tradewind.evaluate.scores import ContingencyTable
from tradewind.evaluate.significance import Bootstrap, surrogate_p_value
from tradewind.explain.composites import composite, strong_events
from tradewind.teleconnections import diagnostics, p_values, skill

LEVEL = 0.05
LINEAR = ["network", "ridge", "pcr", "cca"]
SMALL = {"layers": [16, 8], "epochs": 60, "learning_rate": 0.01, "batch": 8}


def teleconnection(label, kinds, trials, years=38, **settings):
    """Prints a row for each model. The trials take the kinds of noise in turn."""
    random, rows = np.random.default_rng(0), []
    for trial in range(trials):
        pair = noise.pair(kinds[trial % len(kinds)], random, years)
        experiment = noise.experiment(*pair, **{"scheme": "blocked", "models": LINEAR} | settings)
        hindcast = experiment.hindcast()
        local, field = p_values.of_skill(experiment, hindcast)
        window, means = [], hindcast.targets
        for forecast in means.forecast:
            running, level = diagnostics.running_correlation(
                forecast[:, 0], np.nan_to_num(means.observed[:, 0]), experiment.settings
            )
            window.append(np.any(running > level) if np.isfinite(level) else np.nan)
        scored = skill.scores(experiment, hindcast, (local, field))
        scores = scored.mean_rpss.values, scored.mean_rpss_with_trend.values
        odds = hindcast.odds.mean(axis=(2, 3)).T
        rows.append([field <= LEVEL, (local <= LEVEL).mean(axis=1), window, *odds, *scores])
    for model, row in zip(experiment.settings.models, 100 * np.mean(rows, axis=0).T, strict=True):
        print(
            f"| {label} | {model} | {trials} |", " | ".join(f"{value:.1f}" for value in row), "|", flush=True
        )


def kinds(trials=100):
    for kind in noise.KINDS:
        teleconnection(kind, [kind], trials)


def schemes(trials=96):
    for scheme in ("leave-one-out", "causal", {"name": "hold-out", "test": "2006-2020"}):
        teleconnection(scheme, noise.KINDS, trials, scheme=scheme)


def models(trials=96):
    for scheme in ("blocked", {"name": "hold-out", "test": "2006-2020"}):
        teleconnection(scheme, noise.KINDS, trials, models=["network", "paper"], paper=SMALL, scheme=scheme)


class Dense(eqx.Module):
    """A user's own architecture, which starts from random weights."""

    layer: eqx.nn.Linear

    def __call__(self, x, key):
        return jax.vmap(self.layer)(x)


def extras(trials=96):
    def own(inputs, outputs, key):
        return Dense(eqx.nn.Linear(inputs, outputs, key=key))

    teleconnection(
        "own architecture", noise.KINDS, trials, models=["paper"], paper=SMALL | {"architecture": own}
    )
    search = {"trials": 2, "space": {"learning_rate": [0.003, 0.03]}}
    teleconnection("search", noise.KINDS, trials, models=["paper"], paper=SMALL, search=search)
    for scheme in ("causal", "leave-one-out"):
        teleconnection(
            scheme, noise.KINDS, trials, 30, models=["network", "paper"], paper=SMALL, scheme=scheme
        )


def lengths(trials=96):
    teleconnection("22 years", noise.KINDS, trials, 22, scheme="leave-one-out")
    teleconnection("100 years", noise.KINDS, trials, 100)


def others(trials=2000):
    random = np.random.default_rng(0)

    def red(shape, memory):
        return signal.lfilter([1], [1, -memory], random.normal(size=(shape[0] + 100, *shape[1:])), axis=0)[
            100:
        ]

    for months in (120, 276, 480):
        for memory in (0, 0.8, 0.9):
            shared, first, second = (red((months, trials), memory) for _ in range(3))
            counts = Bootstrap().counts(np.arange(months))[1:] / months
            rmse = np.sqrt(counts @ (shared + first) ** 2) - np.sqrt(counts @ (shared + second) ** 2)
            rates = [
                np.mean(Bootstrap().p_value(d, np.full(trials, months)) <= LEVEL)
                for d in (rmse, counts @ first)
            ]
            print(f"compare, {months} months, memory {memory}: RMSE {rates[0]:.1%}, bias {rates[1]:.1%}")
    for share in (0.15, 0.3, 0.5):
        alarms, onsets = random.random((trials, 44)) < share, random.random((trials, 44)) < 0.2
        tables = [ContingencyTable.of(1.0 * a, 1.0 * o) for a, o in zip(alarms, onsets, strict=True)]
        tests = [(t.guessing_p(), t.guessing_p(t.events / t.cases), t.fisher_p()) for t in tables]
        rates = np.mean(np.array(tests) <= LEVEL, axis=0)
        print(
            "alarms in {:.0%} of years: guessing {:.1%}, the paper's {:.1%}, Fisher {:.1%}".format(
                share, *rates
            )
        )
    for name, shaped in (("red", lambda z: z), ("skewed", lambda z: np.exp(z / 2))):
        passed = []
        for trial in range(trials // 5):
            onsets = 1.0 * (random.random(44) < 0.25)

            def score(series, onsets=onsets):
                peaks = series.reshape(44, 12).max(axis=1)
                return ContingencyTable.of(1.0 * (peaks > np.quantile(peaks, 0.7)), onsets).peirce_score

            passed.append(surrogate_p_value(score, shaped(red((528,), 0.9)), trial) <= LEVEL)
        print(f"surrogates, {name}: {np.mean(passed):.1%}")
    years = np.arange(1983, 2021)
    for kind in noise.KINDS:
        rates = []
        for _ in range(trials // 10):
            x, y = noise.pair(kind, random, len(years))
            # The product composites anomalies from the trend.
            index, field = (
                each
                - np.polynomial.polynomial.polyval(
                    years, np.polynomial.polynomial.polyfit(years, np.nan_to_num(each), 1)
                ).T
                for each in (x[:, 0], y)
            )
            found = composite(
                xr.DataArray(field, {"year": years}, ("year", "cell"), "y"), strong_events(years, index)
            )
            rates.append((found.y_p <= LEVEL).sum() / found.y_p.count())
        print(f"composites, {kind}: {np.nanmean(rates):.1%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (others, kinds, schemes, models, extras, lengths)}
    print("| Case | Model | Trials | Field | Cells | Window | Below | Normal | Above | RPSS | With trend |")
    with invoke.fit_cache():
        for name in sys.argv[1:2] or parts:
            parts[name](*map(int, sys.argv[2:]))
