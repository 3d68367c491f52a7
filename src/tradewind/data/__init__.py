"""Reads, lists, fetches, converts and writes data.

`read` is the way in. It hands each source to the reader of its kind: `tabular` for text tables and workbooks,
`gridded` for netCDF, Zarr, GRIB and CPT, and `remote` for the providers' files in the `CATALOGUE`. `history`
turns what was read into the inputs of models. On the way out, `cf` writes netCDF, and `destinations` refuses
to write over anything that would be lost.
"""

from tradewind.data.commands import convert, indices, listing, maps, summary, write
from tradewind.data.remote.cache import Vintage, fetch, vintages
from tradewind.data.remote.catalogue import CATALOGUE, Source
from tradewind.data.sources import read

__all__ = [
    "CATALOGUE",
    "Source",
    "Vintage",
    "convert",
    "fetch",
    "indices",
    "listing",
    "maps",
    "read",
    "summary",
    "vintages",
    "write",
]
