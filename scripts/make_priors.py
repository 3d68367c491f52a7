"""Rebuild what the blend knows beforehand: ``python scripts/make_priors.py [ERSST_FILE]``.

The network learns from CMIP6 runs alone. The early record holds no observation after 1978. Both are from the
pythoncro package, and the early SST from ERSSTv5: the catalogue's, unless a file is given.
"""

import sys

import jax
import numpy as np
from make_sample import from_pythoncro

import tradewind as tw
from tradewind.models.index import early_record, prior
from tradewind.models.neural import training
from tradewind.models.neural.layers import perceptron

MODES = ["npmm", "spmm", "iob", "dmi", "siod", "tna", "atl3", "sasd", "nino3", "nino4", "nino12"]
NETWORKS, WIDTH = 4, 48
NOISE = (0.1, 0.2)  # on the inputs, since observations are rougher than a model's own state


def standardised(values, degree):
    """Of ``(month, series)``, less the annual cycle and a polynomial trend."""
    time = np.linspace(-1, 1, len(values))
    design = np.column_stack([np.eye(12)[np.arange(len(values)) % 12], np.vander(time, degree + 1)[:, :-1]])
    residuals = values - design @ np.linalg.lstsq(design, values)[0]
    return residuals / residuals.std(axis=0)


def make_network():
    runs, random, rows = from_pythoncro("CROdata_timeseries_CMIP6.nc"), np.random.default_rng(0), []
    starts = np.arange(prior.SPANS[-1], runs.sizes["time"] - prior.MONTHS_AHEAD)
    # Every sixth model is kept back, for the benchmarks to test on.
    for number, model in enumerate(k for k in range(runs.sizes["model"]) if k % 6 != 1):
        values = standardised(np.column_stack([runs[name].isel(model=model) for name in ("nino34", "Hm")]), 2)
        for has_heat in (True, True, False):
            past = values[starts[:, None] - 1 - np.arange(prior.SPANS[-1])]
            past = past + NOISE * random.normal(size=past.shape)
            x = prior.features(past[..., 0], past[..., 1] if has_heat else None, starts)
            rows.append(
                (x, values[starts[:, None] + np.arange(prior.MONTHS_AHEAD), 0], np.full(len(x), number))
            )
    x, y, models = (np.concatenate(part).astype(np.float32) for part in zip(*rows, strict=True))
    networks = []
    for k in range(NETWORKS):
        roles = np.where(models % 8 == k, training.VALIDATION, training.TRAINING)
        network = perceptron([x.shape[1], WIDTH, WIDTH, y.shape[1]], ["tanh"] * 2, random, he_normal=False)
        trained = training.train(
            network, x, y, roles, training.Schedule(0.002, 40, 4, 512, 0.1), jax.random.key(k)
        )[0]
        networks.append([np.vstack([layer.weights, layer.bias]) for layer in trained.dense])
    layers = {f"layer{k}": np.array(each, np.float16) for k, each in enumerate(zip(*networks, strict=True))}
    np.savez_compressed(prior.WEIGHTS, **layers)


def make_early_record(ersst):
    modes = tw.data.indices(tw.read(ersst, years="1958-1978", variables="sst"), base="1958-1978")
    depths = from_pythoncro("CROdata_timeseries_oras5.nc").sel(time=slice("1958", "1978"))
    series = {"nino34": modes["nino34"], "wwv": depths["Hm"], "wwv_w": depths["Hw"], **modes[MODES]}
    values = standardised(np.column_stack(list(series.values())), 1).astype(np.float16)
    np.savez_compressed(
        early_record.PATH, names=list(series), first=tw.timeline.month_of(1958), values=values
    )


if __name__ == "__main__":
    make_network()
    make_early_record(sys.argv[1] if sys.argv[1:] else "ersst-v5")
