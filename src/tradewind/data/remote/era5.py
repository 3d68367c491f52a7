"""Asks the Copernicus Climate Data Store for a year of daily temperature."""

import re
from pathlib import Path

from tradewind import timeline
from tradewind.data.remote.download import PermanentError

FINAL = "final"
MONTHS_PRELIMINARY = 4  # ERA5's newest months may still be replaced


def retrieve(year: int, path: Path, since: str) -> str:
    """Write the year to ``path``, and return what to pass as ``since`` next time.

    The store cannot say whether a year has changed, and a request waits in a queue. So a year that was
    fetched once it was final is never asked for again.
    """
    if since == FINAL:
        return FINAL
    try:
        import cdsapi
    except ImportError as error:
        raise PermanentError("ERA5 needs cdsapi. Install it with: pip install cdsapi") from error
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
    try:
        client = cdsapi.Client(quiet=True, progress=False, retry_max=3, sleep_max=10)
        client.retrieve("reanalysis-era5-pressure-levels", request, str(path))
    except Exception as error:  # cdsapi raises plain Exceptions
        if re.search(r"queue|too many|temporarily", str(error), re.IGNORECASE):
            raise PermanentError(
                "the Climate Data Store's queue is full, which is routine. Run the same command again later"
            ) from error
        raise PermanentError(
            f"the Climate Data Store gave no file ({error}). Check the key in ~/.cdsapirc, and that you have "
            "accepted ERA5's licence"
        ) from error
    return FINAL if now >= timeline.month_of(year + 1) + MONTHS_PRELIMINARY else ""
