"""Fits the Zebiak–Cane model's wind noise to users' fields."""

import re
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind.data import store
from tradewind.data.gridded import open_field
from tradewind.errors import InputError
from tradewind.zebiak_cane import atmosphere, noise_fit

_STRESS_UNITS = {r"n ?/? ?m\W*2|pa": 10.0, r"dyne?s? ?/? ?cm\W*2": 1.0}


def fit_noise(
    stress: str | Path | xr.DataArray,
    sst: str | Path | xr.DataArray,
    *,
    modes: int = 1,
    sst_modes: int = 5,
    out: str | Path | None = None,
) -> xr.Dataset:
    """Fit wind noise to fields of zonal stress and SST. Give the result, or its file, to `simulate`.

    The stress needs units of N m-2 or dyn cm-2. A zonal wind in m/s is turned into stress by the model's
    own bulk formula, with the meridional wind if the file holds it.
    """
    temperature = open_field(sst, "sst|ssta|tos|ts|sosstsst", "SST")
    noise, shares = noise_fit.fit(_zonal_stress(stress), temperature, modes=modes, sst_modes=sst_modes)
    result = noise.to_dataset().assign(variance_share=("mode", shares))
    result.attrs = store.stamp(
        {"modes": modes, "sst_modes": sst_modes}, store.checksums(stress=stress, sst=sst)
    )
    if out is not None:
        with store.replacing(Path(out)) as path:
            store.write_netcdf(result, path)
    return result


def _zonal_stress(source: str | Path | xr.DataArray) -> xr.DataArray:
    """In dyn/cm²."""
    zonal = open_field(source, r"tau_?[xu]|uflx|sozotaux|ewss|u|u10|uwnd|uas|u_wind", "zonal stress or wind")
    name, units = str(zonal.name), str(zonal.attrs.get("units", "")).lower()
    for pattern, factor in _STRESS_UNITS.items():
        if re.fullmatch(pattern, units):
            return factor * zonal
    if not (
        re.fullmatch(r"m ?/? ?s\W*1?", units) or (not units and re.match("u(?!flx)", name, re.IGNORECASE))
    ):
        raise InputError(f"The stress has the units {units!r}. Give it N m-2 or dyn cm-2, or m/s for a wind.")
    other = open_field(source, f"v{re.escape(name[1:])}", "meridional wind")
    return atmosphere.BULK * zonal * np.hypot(zonal, 0 if other.name == zonal.name else other)
