"""What a run can record, each declared once with its units."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tradewind.zebiak_cane import grid, surface
from tradewind.zebiak_cane.model import CoupledState


class Output(NamedTuple):
    """An index or a field that a run can record, and the function that reads it from a state."""

    units: str
    long_name: str
    read: Callable[[CoupledState], Any]


def _flow(state: CoupledState) -> surface.Flow:
    return surface.flow(state.tau_x, state.tau_y, state.lagged_ocean)


FIELDS = {
    "sst": Output("K", "SST anomaly", lambda s: s.sst),
    "thermocline": Output("m", "thermocline depth anomaly", lambda s: s.lagged_ocean.h),
    "u_wind": Output("m s-1", "zonal wind anomaly", lambda s: s.air.u),
    "v_wind": Output("m s-1", "meridional wind anomaly", lambda s: s.air.v),
    "tau_x": Output("dyn cm-2", "zonal stress anomaly, with kick or noise", lambda s: s.tau_x),
    "tau_y": Output("dyn cm-2", "meridional stress anomaly", lambda s: s.tau_y),
    "u_current": Output("cm s-1", "zonal surface current anomaly", lambda s: _flow(s).u),
    "v_current": Output("cm s-1", "meridional surface current anomaly", lambda s: _flow(s).v[:, 1:-1]),
    "upwelling": Output("1e-3 cm s-1", "upwelling anomaly at 50 m", lambda s: _flow(s).w),
}


def _index(field: str, cells: Any, where: str) -> Output:
    units, long_name, read = FIELDS[field]
    return Output(units, f"{long_name}, 5°S–5°N, {where}", lambda state: grid.mean_over(cells, read(state)))


INDICES = {
    "nino3": _index("sst", grid.NINO3, "208–264°E"),
    "nino34": _index("sst", grid.NINO34, "191–236°E"),
    "h_west": _index("thermocline", grid.WEST, "129–180°E"),
    "h_east": _index("thermocline", grid.EAST, "186–276°E"),
    "u_central": _index("u_wind", grid.CENTRAL, "146–186°E"),
}
OUTPUTS = INDICES | FIELDS
