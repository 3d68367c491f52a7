"""netCDF, GRIB and zipped files as their makers write them."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import tradewind as tw

STORED = Path(__file__).with_name("stored")
DAYS = "days since 2001-01-01"


def grid(times, attrs, name="sst", units="degC", axis="time"):
    """Four cells that hold 27 at the first step, 28 at the second, and so on."""
    values = 27.0 + np.arange(len(times))[:, None, None] % 5 + np.zeros((2, 2))
    coords = {
        axis: (axis, times, attrs),
        "Y": ("Y", [-2.5, 2.5], {"units": "degree_north"}),
        "X": ("X", [200.0, 220.0], {"units": "degree_east"}),
    }
    return xr.Dataset({name: ((axis, "Y", "X"), values, {"units": units})}, coords)


@pytest.fixture
def read(tmp_path):
    def read(dataset, **options):
        dataset.to_netcdf(tmp_path / "data.nc")
        return tw.read(tmp_path / "data.nc", **options)

    return read


def test_a_stored_run_stays_a_simulation_when_converted(tmp_path):
    tw.data.convert(STORED / "run-1.nc", tmp_path / "copy.nc")
    for path in (STORED / "run-1.nc", tmp_path / "copy.nc"):
        assert {array.attrs.get("simulated") for array in tw.read(path).values()} == {1}


@pytest.mark.parametrize(
    ("time", "attrs", "simulated"),
    [
        ({"units": DAYS, "calendar": "noleap"}, {}, 1),
        ({"units": DAYS}, {"experiment_id": "historical"}, 1),
        ({"units": DAYS}, {}, None),
        ({"units": DAYS, "calendar": "360_day"}, {"title": "NOAA ERSSTv5 (in situ only)"}, None),
        ({"units": "months since 1960-01-01", "calendar": "360_day"}, {}, None),
    ],
)
def test_only_a_models_output_is_marked_as_simulated(read, time, attrs, simulated):
    assert read(grid([15.0, 45.0], time).assign_attrs(attrs)).sst.attrs.get("simulated") == simulated
