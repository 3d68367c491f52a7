"""The peers, called as their own documentation shows."""

import importlib
import warnings

import numpy as np
import xarray as xr

import tradewind as tw

XRO_NAMES = {"nino34": "Nino34", "wwv": "WWV", "dmi": "IOD"}


def xro_hindcast(data, start="2002-01", members=100, target="nino34"):
    """XRO refitted each January, as a Tradewind hindcast. With one member it runs without noise."""
    from XRO import XRO

    warnings.simplefilter("ignore")  # it prints thousands, which would also count toward its time
    data = data.rename({ours: theirs for ours, theirs in XRO_NAMES.items() if ours in data})
    data = data.assign_coords(
        time=data.time.astype("datetime64[ns]" if len(data.time) < 4000 else "datetime64[s]")
    )
    months = tw.timeline.months_of(data.time.values)
    inits = np.arange(tw.timeline.parse_month(start), months[-1] + 1)
    model, paths = XRO(ncycle=12, ac_order=2), []
    for year in np.unique(inits // 12):
        fitted = model.fit_matrix(
            data.isel(time=months < 12 * year), maskb=["IOD"] if "IOD" in data else [], maskNT=["T2", "TH"]
        )
        latest = data.isel(time=np.isin(months + 1, inits[inits // 12 == year]))
        noise = {"noise_type": "red", "seed": int(year)} if members > 1 else {"noise_type": "zero"}
        run = model.reforecast(fit_ds=fitted, init_ds=latest, n_month=21, ncopy=members, **noise)
        run = run[XRO_NAMES[target]]
        run = run if "member" in run.dims else run.expand_dims("member")
        paths.append(run.transpose("lead", "init", "member").values[1:])
    seasons = tw.timeline.period_means(np.concatenate(paths, axis=1), 3, 1).swapaxes(0, 1)
    forecast = tw.Task((target,)).forecast(inits, members=seasons[:, None])
    return (
        xr.concat([forecast.to_dataset()], "model").assign_coords(model=["xro"]).assign_attrs(scheme="causal")
    )


def reservoirpy_workload(network, inputs, train, starts, steps, ridge):
    """Train, drive the test years once, then close the loop from each start, with the same weights."""
    from reservoirpy.nodes import Reservoir, Ridge
    from scipy.sparse import csr_array

    size = len(network.weights)
    weights = network.weights.astype(float)
    reservoir = Reservoir(W=csr_array(weights[:, :size]), Win=weights[:, size:-1], lr=network.leak, bias=0.0)
    states = reservoir.run(inputs[: starts[-1] + 1])
    readout = Ridge(ridge=ridge).fit(states[train], inputs[train + 1, 1:])
    paths = np.empty((steps, inputs.shape[1] - 1, len(starts)))
    for run, start in enumerate(starts):
        reservoir.state = {"out": states[start]}
        state = states[start]
        for step in range(steps):
            paths[step, :, run] = readout.step(state)
            state = reservoir.step(np.concatenate([inputs[start + 1 + step, :1], paths[step, :, run]]))
    return paths


def reservoirpy_jax_workload(network, inputs, train, starts, steps, ridge):
    """The same on its JAX nodes, in single precision, with the starts under vmap: its fastest form."""
    import jax
    import jax.numpy as jnp
    from reservoirpy.jax.nodes import Reservoir, Ridge

    size = len(network.weights)
    weights, inputs = jnp.asarray(network.weights), jnp.asarray(inputs, jnp.float32)
    reservoir = Reservoir(
        W=weights[:, :size], Win=weights[:, size:-1], lr=network.leak, bias=0.0, dtype=jnp.float32
    )
    states = reservoir.run(inputs[: starts[-1] + 1])
    readout = Ridge(ridge=ridge).fit(states[train], inputs[train + 1, 1:])

    def advance(state, season):
        output = readout._step(None, state["out"])["out"]
        return reservoir._step(state, jnp.concatenate([season, output])), output

    def run(state, seasons):
        return jax.lax.scan(advance, {"out": state}, seasons)[1]

    seasons = inputs[starts[:, None] + 1 + np.arange(steps), :1]
    batch = jax.jit(jax.vmap(run)).lower(states[starts], seasons).compile()
    return lambda: np.asarray(batch(states[starts], seasons)).transpose(1, 2, 0)


def pyunicorn_c2(values):
    from pyunicorn.climate import ClimateNetwork
    from pyunicorn.core import GeoGrid

    grid = GeoGrid(
        np.arange(52), np.repeat(np.arange(27.0), 32), np.tile(np.arange(32.0), 27), silence_level=3
    )
    networks = (
        ClimateNetwork(grid, np.abs(np.corrcoef(values[end - 52 : end].T)), threshold=0.9, silence_level=3)
        for end in range(52, len(values) + 1, 4)
    )
    return [2 * network.graph.connected_components().sizes().count(2) / 864 for network in networks]


def climpred_scores(hindcast, data):
    """Three of the fifteen scores, for the one model, without references or intervals."""
    ensemble = tw.to_climpred(hindcast, data)
    options = {"alignment": "maximize", "dim": "init", "comparison": "e2o"}
    members = options | {"dim": ["init", "member"], "comparison": "m2o"}
    return [
        *(ensemble.verify(metric=name, **options) for name in ("acc", "rmse")),
        ensemble.verify(metric="crps", **members),
    ]


def xarray_indices(path):
    """Each standard box's anomaly, all in one pass."""
    from tradewind.prepare.ocean_indices import SST_BOXES

    sst = xr.open_dataset(path, decode_times=False, chunks={"time": 12}).sst
    means = {}
    for name, (south, north, west, east) in SST_BOXES.items():
        rows = sst.sel(lat=slice(north, south))
        box = rows.isel(lon=(sst.lon - west) % 360 <= ((east - west) % 360 or 360))
        means[name] = box.weighted(np.cos(np.radians(box.lat))).mean(["lat", "lon"])
    series = xr.Dataset(means).compute().assign_coords(month=sst.time % 12)
    return series.groupby("month") - series.groupby("month").mean()


def load():
    for name in ("XRO", "climpred", "pyunicorn.climate", "dask.array", "tradewind.workflows.verify"):
        importlib.import_module(name)
