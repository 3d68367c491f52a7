"""Finds wind and wind stress among users' fields, by their names and units."""

import re

import xarray as xr

from tradewind.data.files import Arrays
from tradewind.errors import InputError

ZONAL = r"tau_?[xu]|uflx|sozotaux|ewss|(avg_)?iews|u|ua|u10|uwnd|uas|u_wind|stress|series"
MERIDIONAL = r"tau_?[yv]|vflx|sometauy|nsss|(avg_)?inss|v|va|v10|vwnd|vas|v_wind"
# To dyn/cm², for units with nothing but their letters and digits.
_STRESS_UNITS = {"nm2": 10.0, "pa": 10.0, "dyncm2": 1.0, "dynecm2": 1.0, "dynescm2": 1.0}
_WIND_UNITS = "ms1?|met(er|re)s?(per)?s(ec(ond)?)?1?"


def matching(fields: Arrays, names: str) -> list[xr.DataArray]:
    """The fields whose names match that pattern."""
    return [field for name, field in fields.items() if re.fullmatch(names, name, re.IGNORECASE)]


def named(fields: Arrays, names: str, standard_name: str) -> xr.DataArray:
    """The first field whose name matches that pattern. It must be one map at each time."""
    if not (chosen := matching(fields, names)):
        raise InputError(
            f"No field is named like {standard_name}; there is {', '.join(fields) or 'none'}. "
            f"If a file's only field is the right one, give it as {standard_name}=FILE."
        )
    if chosen[0].ndim != 3 or "time" not in chosen[0].dims:
        raise InputError(f"{chosen[0].name} runs along {chosen[0].dims}. Give one level or member of it.")
    return chosen[0]


def stress_factor(field: xr.DataArray) -> float | None:
    """The factor that turns a stress into dyn/cm², or None for a wind in m/s."""
    name, units = str(field.name).lower(), str(field.attrs.get("units", ""))
    bare_units = re.sub(r"[\W_]", "", units.lower())
    if bare_units in _STRESS_UNITS:
        return _STRESS_UNITS[bare_units]
    if re.fullmatch(_WIND_UNITS, bare_units) or (not units and re.match("[uv](?!flx)", name)):
        return None
    raise InputError(f"{field.name} has the units {units!r}. Give it N m-2 or dyn cm-2, or m/s for a wind.")
