"""Fits the Zebiak–Cane model's wind noise to users' fields."""

from pathlib import Path

import numpy as np
import xarray as xr

from tradewind.data import cf, destinations
from tradewind.data.files import Arrays
from tradewind.data.provenance import provenance
from tradewind.data.sources import Origin, open_fields
from tradewind.prepare import regions, regrid
from tradewind.runtime import atomic
from tradewind.workflows.wind_fields import ZONAL, named, stress_factor
from tradewind.zebiak_cane import atmosphere, noise_fit

_SST = "sst|ssta|tos|ts|sosstsst|series"


def fit_noise(
    stress: Origin, sst: Origin, *, modes: int = 1, sst_modes: int = 5, out: str | Path | None = None
) -> xr.Dataset:
    """Fit the Zebiak–Cane model's wind noise: the part of the zonal stress that SST does not explain.

    The stress anomalies are regressed on the leading EOFs of SST. Each leading EOF of the residual then
    becomes a pattern of noise, with a first-order autoregression for its amplitude.

    Parameters
    ----------
    stress
        A monthly field of zonal stress in N m-2 or dyn cm-2, as for `read`. A zonal wind in m/s is turned
        into stress by the model's bulk formula, with the meridional wind if the same source holds it.
    sst
        A monthly field of SST that shares at least five years with the stress.
    modes
        The number of patterns of noise to keep.
    sst_modes
        The number of EOFs of SST to regress on.
    out
        A netCDF file to write the result to.

    Returns
    -------
    xarray.Dataset
        For each mode: its ``pattern``, the stress in dyn/cm² at one standard deviation; its ``persistence``
        over ten days; and its ``variance_share`` of the residual. Give it, or its file, to `simulate`.
    """
    destinations.check_file(out, (stress, sst))
    winds = open_fields(stress)
    zonal, temperature = named(winds, ZONAL, "taux"), named(open_fields(sst), _SST, "sst")
    in_dyn, described = _as_stress(zonal, winds)
    fields = [field if regions.is_regular(field) else regrid(field, 2) for field in (in_dyn, temperature)]
    noise, shares = noise_fit.fit(*fields, modes=modes, sst_modes=sst_modes)
    result = noise.to_dataset().assign(variance_share=("mode", shares))
    inputs = {"stress": {"sha256": zonal.attrs["sha256"]}, "sst": {"sha256": temperature.attrs["sha256"]}}
    result.attrs = provenance({"modes": modes, "sst_modes": sst_modes}, inputs)
    covered = np.mean(noise.patterns[0] != 0)
    result.attrs["notes"] = f"The stress is {described}. It covers {covered:.0%} of the model's cells."
    if out is not None:
        with atomic.replacing(Path(out)) as path:
            cf.write_netcdf(result, path)
    return result


def _as_stress(zonal: xr.DataArray, fields: Arrays) -> tuple[xr.DataArray, str]:
    """The zonal stress in dyn/cm², and a phrase that says where it came from."""
    name = str(zonal.name)
    if factor := stress_factor(zonal):
        return factor * zonal, name
    other = next((key for key in fields if key.lower() == f"v{name[1:].lower()}"), None)
    speed = np.hypot(zonal, fields[other] if other else 0)
    return atmosphere.BULK * zonal * speed, f"from the wind {name}, with {other or 'no meridional wind'}"
