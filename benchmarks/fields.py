"""Times `data indices` on a 10 GB file, which it writes to a temporary folder first."""

import tempfile
from pathlib import Path

import netCDF4
import numpy as np
from speed import command

MONTHS = 2424

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "sst.nc")
    with netCDF4.Dataset(path, "w") as file:
        axes = {
            "time": np.arange(MONTHS),
            "lat": np.arange(89.875, -90, -0.25),
            "lon": np.arange(-179.875, 180, 0.25),
        }
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
        file["time"].units = "months since 1820-01-01"
        sst, weather = (
            file.createVariable("sst", "f4", tuple(axes), fill_value=False),
            np.random.default_rng(0).random((720, 1440), np.float32),
        )
        sst.units = "K"
        for month in range(MONTHS):
            sst[month] = 300 + weather * np.float32(np.sin(month / 7))
    command(f"data indices, {path.stat().st_size / 1e9:.1f} GB", "data", "indices", path)
