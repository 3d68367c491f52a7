"""Forecasts of El Niño and the Indian Ocean Dipole that say how far to trust them."""

import lazy_loader

# The public names are listed in __init__.pyi. They load on first use, so that `tradewind --help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
