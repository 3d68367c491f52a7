"""Asks the Copernicus Climate Data Store for a year of daily temperature."""

from pathlib import Path

from tradewind import timeline
from tradewind.data.remote import cds

FINAL = "final"
MONTHS_PRELIMINARY = 4  # ERA5's newest months may still be replaced


def retrieve(year: int, path: Path, since: str) -> str:
    """Write the year to ``path``, and return what to pass as ``since`` next time.

    The store cannot say whether a year has changed, and a request waits in a queue. So a year that was
    fetched once it was final is never asked for again.
    """
    if since == FINAL:
        return FINAL
    now = timeline.this_month()
    request = {
        "product_type": ["reanalysis"],
        "variable": ["temperature"],
        "pressure_level": ["1000"],
        "year": [str(year)],
        "month": [f"{month:02d}" for month in range(1, 13) if timeline.month_of(year, month) <= now],
        "day": [f"{day:02d}" for day in range(1, 32)],
        "time": ["00:00"],
        "grid": [2.5, 2.5],
        "data_format": "netcdf",
        "download_format": "unarchived",
    }
    client = cds.client("ERA5", retry_max=3, sleep_max=10)
    with cds.refusals_explained("ERA5"):
        client.retrieve("reanalysis-era5-pressure-levels", request, str(path))
    return FINAL if now >= timeline.month_of(year + 1) + MONTHS_PRELIMINARY else ""
