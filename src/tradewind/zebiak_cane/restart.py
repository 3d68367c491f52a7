"""Saves an ensemble's state in a netCDF file, from which it can go on exactly as if unbroken."""

from pathlib import Path
from typing import Any

import jax
import netCDF4
import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.zebiak_cane import model
from tradewind.zebiak_cane.ensemble import Ensemble
from tradewind.zebiak_cane.noise import Noise
from tradewind.zebiak_cane.settings import Settings

_PATHS, _SHAPE = jax.tree.flatten_with_path(model.MEMBER_AXES)
# Files have the lagged ocean under the name "seen".
_NAMES = ["_".join(key.name for key in path).replace("lagged_ocean", "seen") for path, _ in _PATHS]
_LABEL = "label_"


def state_of(ensemble: Ensemble) -> dict[str, Any]:
    """The arrays of an ensemble's state and noise, by name."""
    arrays = dict(zip(_NAMES, jax.tree.leaves(ensemble.state), strict=True))
    return arrays | {"amplitudes": ensemble.amplitudes}


def restore(ensemble: Ensemble, arrays: Any) -> None:
    """Put an ensemble into the state that `state_of` gave."""
    state = jax.tree.unflatten(_SHAPE, [np.asarray(arrays[name]) for name in _NAMES])
    ensemble.set_state(state, np.asarray(arrays["amplitudes"]))


def save(ensemble: Ensemble, path: Path) -> None:
    """Add the state, with its background and noise, to a netCDF file as the group ``restart``."""
    arrays = state_of(ensemble) | {"settings": np.array(ensemble.settings), "streams": ensemble.streams}
    arrays |= {_LABEL + name: values for name, values in ensemble.labels.items()}
    variables = {name: ([f"axis_{n}_{k}" for k, n in enumerate(a.shape)], a) for name, a in arrays.items()}
    attrs = {"step": ensemble.step, "seed": ensemble.seed, "setting_names": " ".join(Settings._fields)}
    groups = {"restart": xr.Dataset(variables, attrs=attrs), "restart/background": ensemble.background}
    if ensemble.noise is not None:
        groups["restart/noise"] = ensemble.noise.to_dataset()
    for group, dataset in groups.items():
        packed = {name: {"zlib": True, "complevel": 1} for name in dataset if group == "restart/background"}
        dataset.drop_encoding().to_netcdf(path, "a", group=group, engine="netcdf4", encoding=packed)


def load(path: str | Path) -> Ensemble:
    """The ensemble as it stood at the end of a saved run."""

    def group(name: str) -> xr.Dataset:
        with netCDF4.Dataset(path) as file:
            # Earlier files have the background and noise beside the state, not inside it.
            location = name if name in file.groups else f"restart/{name}"
        return xr.load_dataset(path, group=location, engine="netcdf4")

    try:
        everything = group("restart")
        saved = everything[[*_NAMES, "amplitudes", "settings"]]
        amplitudes = saved["amplitudes"]
        ensemble = Ensemble(
            members=amplitudes.shape[1],
            noise=Noise.load(group("noise")) if len(amplitudes) else None,
            background=group("background"),
            float64=saved["sst"].dtype == np.float64,
            seed=int(saved.attrs["seed"]),
        )
    except (OSError, KeyError, RuntimeError) as error:
        raise InputError(
            f"{path} holds no saved state ({error}). Give a file from `tradewind simulate`."
        ) from error
    settings = dict(zip(saved.attrs["setting_names"].split(), saved["settings"].values, strict=True))
    ensemble.settings, ensemble.step = ensemble.settings._replace(**settings), int(saved.attrs["step"])
    if "streams" in everything:  # in earlier files, each member's stream is its number
        ensemble.streams = everything["streams"].values
    labels = [str(name) for name in everything if str(name).startswith(_LABEL)]
    ensemble.labels = {name.removeprefix(_LABEL): everything[name].values for name in labels}
    restore(ensemble, saved)
    return ensemble
