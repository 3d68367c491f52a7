"""Readers, the catalogue of live sources, its cache, and saved results."""

from tradewind.data import history, store
from tradewind.data.cache import Vintage, fetch, vintages
from tradewind.data.catalogue import CATALOGUE, Source
from tradewind.data.sources import read
from tradewind.data.tables import convert, indices, listing, maps, summary, write

__all__ = [
    "CATALOGUE",
    "Source",
    "Vintage",
    "convert",
    "fetch",
    "history",
    "indices",
    "listing",
    "maps",
    "read",
    "store",
    "summary",
    "vintages",
    "write",
]
