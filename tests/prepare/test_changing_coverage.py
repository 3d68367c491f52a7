"""Means over cells that go missing must not jump, and must not look ahead."""

import numpy as np
import xarray as xr

import tradewind as tw
from tradewind.precursors.series import nodes
from tradewind.prepare import Box, maps


def fields():
    """A steep gradient under one shared anomaly; and the same with every other row lost in the last year."""
    lat, lon = np.arange(-9.0, 10), np.arange(180.0, 251)
    anomaly = np.random.default_rng(0).normal(size=(36, 1, 1))
    anomaly[24:] = (anomaly[:12] + anomaly[12:24]) / 2
    coords = {"time": xr.date_range("2001-01", periods=36, freq="MS"), "lat": lat, "lon": lon}
    whole = xr.DataArray(
        20 + lat[:, None] % 2 + 0 * lon + anomaly, coords, name="sst", attrs={"units": "degC"}
    )
    return whole, whole.where((whole.time.dt.year < 2003) | (whole.lat % 2 == 0))


def test_a_coarse_map_does_not_jump_when_its_cells_go_missing():
    whole, with_gaps = (maps.maps_of({"sst": field})["sst_map"] for field in fields())
    np.testing.assert_allclose(with_gaps, whole, atol=1e-5)


def test_a_node_does_not_jump_when_its_cells_go_missing():
    layout = nodes.NodeLayout.of(Box(-5, 5, 190, 240), 5, None, False, radius=2.5)
    whole, with_gaps = (nodes.at_nodes(field, layout, []) for field in fields())
    np.testing.assert_allclose(with_gaps, whole)


def test_indices_may_be_written_again_into_the_folder_of_their_fields(tmp_path):
    fields()[0].to_netcdf(tmp_path / "sst.nc")
    first, second = (tw.data.indices(tmp_path, out=tmp_path / "indices.nc") for _ in range(2))
    xr.testing.assert_equal(first, second)
    assert list(tw.read(tmp_path)) == ["sst"]
