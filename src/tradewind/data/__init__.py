"""Readers, the catalogue of live sources, its cache, and saved results."""

from tradewind.data import history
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
    "history",
    "indices",
    "listing",
    "maps",
    "read",
    "summary",
    "vintages",
    "write",
]
