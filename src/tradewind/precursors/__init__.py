"""Network and entropy precursors of El Niño, and the rules that turn them into a forecast."""

import lazy_loader

# The public names are listed in __init__.pyi. They load on first use, since their kernels need numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
