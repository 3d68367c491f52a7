import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import tradewind as tw
from tradewind.prepare import regions


@given(
    st.integers(-180, 359),
    st.integers(10, 300),
    st.integers(-60, 40),
    st.sampled_from([-180, 0, 20]),
    st.booleans(),
    st.booleans(),
)
def test_a_box_holds_the_same_cells_in_any_convention(west, width, south, origin, is_southward, is_wrapped):
    lat, lon = np.arange(-87.5, 90, 5)[:: -1 if is_southward else 1], np.arange(2.5, 360, 5) + origin
    field = xr.DataArray(1000 * lat[:, None] + lon % 360, {"lat": lat, "lon": lon})
    east = (west + width + 180) % 360 - 180 if is_wrapped or west + width > 540 else west + width
    part = regions.cut(field, (south, south + 15, west, east))
    wanted = [x % 360 for x in np.arange(-177.5, 720, 5) if west <= x <= west + width]
    assert (part.lon % 360).values.tolist() == wanted
    assert (np.diff(part.lon) == 5).all()
    assert sorted(part.lat) == [y for y in sorted(lat) if south <= y <= south + 15]
    assert (part == 1000 * part.lat + part.lon % 360).all()
    assert tw.prepare.box_mean(field, (south, south + 15, west, east)) == pytest.approx(
        float(part.weighted(np.cos(np.radians(part.lat))).mean())
    )
