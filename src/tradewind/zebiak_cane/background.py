"""The prescribed annual cycle from which the model's anomalies are taken."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.zebiak_cane import grid, surface
from tradewind.zebiak_cane.compilation import row, stored

SHIPPED = Path(__file__).with_name("background.nc")
MONTHLY = ("sst", "u_wind", "v_wind", "wind_divergence", "u_current", "v_current", "upwelling")
PROFILES = ("thermocline_depth", "dT_dz")


class Background(NamedTuple):
    """The background at one of the year's 36 steps, or at all of them along a first axis.

    ``sst`` has one more cell on every side. ``warm_level`` and ``cold_level`` are where the mean thermocline
    lies on the two curves of subsurface temperature.
    """

    sst: Any
    evaporation: Any
    u_wind: Any
    v_wind: Any
    speed: Any
    divergence: Any
    advection: Any
    upwelling: Any
    depth: Any
    warm_level: Any
    cold_level: Any
    gradient: Any

    def at(self, step: Any) -> "Background":
        """The background of that step, from the table of all."""
        phase = stored(step % grid.STEPS_PER_YEAR)
        return jax.tree.map(lambda table: row(table, phase), self)


def load(source: str | Path | xr.Dataset | None = None) -> xr.Dataset:
    """Open and check a background. With no source it is the shipped one, made from COADS."""
    name = "The background" if isinstance(source, xr.Dataset) else str(source)
    if not isinstance(source, xr.Dataset):
        try:
            source = xr.load_dataset(source or SHIPPED, engine="netcdf4")
        except (OSError, ValueError) as error:
            raise InputError(f"{name} could not be opened ({error}). Give a netCDF background.") from error
    if absent := [variable for variable in MONTHLY + PROFILES if variable not in source]:
        raise InputError(f"{name} lacks {', '.join(absent)}. Lay it out like {SHIPPED}.")
    source = source[[*MONTHLY, *PROFILES]]
    axes = {"month": np.arange(1, 13), "lon": grid.ALL_LON, "lat": grid.ALL_LAT}
    if set(source.dims) == set(axes):
        source = source.assign_coords(lon=source["lon"] % 360).sortby(list(axes))
    for dim, expected in axes.items():
        has_size = source.sizes.get(dim) == len(expected)
        if not (has_size and (dim == "month" or np.allclose(source[dim], expected))):
            raise InputError(
                f"{name} needs {len(expected)} values of {dim}, from {expected[0]:g} to {expected[-1]:g}. "
                "Regrid it."
            )
    used = source.isel(lon=grid.WITH_RIM[0], lat=grid.WITH_RIM[1])
    if with_gaps := [str(variable) for variable, values in used.items() if not np.isfinite(values).all()]:
        raise InputError(
            f"{name} has missing values of {', '.join(with_gaps)} in the model's ocean. Fill them."
        )
    if not 10 < used["sst"].mean() < 40:
        raise InputError(f"{name} has a mean SST of {float(used['sst'].mean()):.0f}. Give it in °C.")
    return source


def at_step(monthly: np.ndarray, step: int) -> np.ndarray:
    """Interpolate mid-month values to a step."""
    month, third = divmod(step % grid.STEPS_PER_YEAR, grid.STEPS_PER_MONTH)
    # The 0.001 means nothing, but the original program has it.
    return monthly[month] + (third / 3 + 0.001) * (monthly[(month + 1) % 12] - monthly[month])


def tabulate(background: xr.Dataset) -> Background:
    """The background at each of the year's 36 steps, with the terms that depend on it alone."""
    region = background.isel(lon=grid.WITH_RIM[0], lat=grid.WITH_RIM[1]).transpose("month", "lon", "lat")
    monthly = np.stack([region[name].values for name in MONTHLY], axis=1).astype(float)[..., None]
    depth, gradient = (region[name].values.astype(float)[:, None, None] for name in PROFILES)
    steps = []
    for step in range(grid.STEPS_PER_YEAR):
        fields = at_step(monthly, step)
        sst, u_wind, v_wind, divergence, u_current, _, upwelling = fields[:, :, 1:-1]
        steps.append(
            Background(
                sst=np.pad(fields[0], ((1, 1), (0, 0), (0, 0)), mode="edge"),
                evaporation=np.exp(0.06 * (sst - 29.8)),
                u_wind=u_wind,
                v_wind=v_wind,
                speed=np.hypot(u_wind, v_wind),
                divergence=divergence,
                advection=np.array(surface.upwind_weights(u_current, fields[5])),
                upwelling=upwelling,
                depth=depth,
                warm_level=np.tanh(surface.WARM_SLOPE * depth),
                cold_level=np.tanh(surface.COLD_SLOPE * depth),
                gradient=gradient,
            )
        )
    return Background(*map(np.array, zip(*steps, strict=True)))
