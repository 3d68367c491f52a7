"""Forecasts of SST in the providers' layouts, whose indices are known."""

import numpy as np
import xarray as xr

from tradewind import timeline

MONTHS_SINCE_1960 = {"units": "months since 1960-01-01 12:00:00"}
JUNE_2015 = timeline.month_of(2015, 6)


def sst_map(nino34, dipole=0.0, step=5):
    """Anomalies on CPC's grid, with latitude falling. Niño 3.4 and the western pole alone differ from 0.1."""
    lat, lon = np.arange(90, -91, -step, dtype="f4"), np.arange(0, 360, step, dtype="f4")
    grid = xr.DataArray(np.zeros((len(lat), len(lon))), {"lat": lat, "lon": lon})
    in_nino34 = (abs(grid.lat) <= 5) & (grid.lon >= 190) & (grid.lon <= 240)
    in_west = (abs(grid.lat) <= 10) & (grid.lon >= 50) & (grid.lon <= 70)
    return (0.1 + grid + in_nino34 * (nino34 - 0.1) + in_west * dipole).transpose(..., "lat", "lon")


def cpc_file(model, start, nino34, *, is_total=True, step=5, variable="tmpsfc"):
    """One of CPC's ensemble means, with ``nino34`` as the anomaly from 27 °C at each lead."""
    field = sst_map(xr.DataArray(np.array(nino34, float), dims="target"), 0.5, step) + 300.15 * is_total
    kind, first = "forecast" if is_total else "anomaly", start - timeline.month_of(1960)
    name = f"{model} {variable} {timeline.iso(start).replace('-', '')} ensemble mean {kind}"
    return xr.Dataset(
        {"fcst": field.astype("f4").assign_attrs(long_name=name, units="K")},
        {
            "target": ("target", np.float32(first + np.arange(len(nino34))), MONTHS_SINCE_1960),
            "initial_time": ("initial_time", np.float32([first]), MONTHS_SINCE_1960),
        },
    )


def classic_bytes(dataset):
    encoding = {name: {"_FillValue": None} for name in dataset.variables}
    return bytes(dataset.to_netcdf(engine="scipy", format="NETCDF3_CLASSIC", encoding=encoding))


def cpc_name(model, start, variable="tmpsfc"):
    return f"{model}.{variable}.{timeline.iso(start).replace('-', '')}.ENSMEAN.fcst.nc"


def c3s_file(starts, nino34, start_axis="forecast_reference_time"):
    """Two members of totals in K, for six months, as the Climate Data Store gives them."""
    members = xr.DataArray([-0.2, 0.2], dims="number")
    field = (
        (sst_map(nino34 + members, 0.5) + 300.15)
        .sel(lat=slice(20, -20))
        .rename(lat="latitude", lon="longitude")
    )
    field = field.assign_coords(longitude=(field.longitude + 180) % 360 - 180).sortby("longitude")
    axes = {start_axis: timeline.first_days(starts), "forecastMonth": np.arange(1, 7)}
    return field.expand_dims(axes).transpose("number", ...).assign_attrs(units="K").to_dataset(name="sst")
