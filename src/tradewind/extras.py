"""The optional libraries, and the one message that asks for them."""

import subprocess
import sys
from importlib import import_module

from tradewind.errors import MissingExtraError

# For each extra in pyproject.toml: the modules that Tradewind imports, and the package that gives each.
EXTRAS = {
    "c3s": {"cdsapi": "cdsapi"},
    "chirps": {"h5netcdf": "h5netcdf", "h5py": "h5py"},
    "climpred": {"climpred": "climpred"},
    "cluster": {"distributed": "distributed"},
    "era5": {"cdsapi": "cdsapi"},
    "grib": {"cfgrib": "cfgrib", "eccodes": "eccodes"},
    "sklearn": {"sklearn": "scikit-learn"},
    "tune": {"optuna": "optuna"},
    "zarr": {"zarr": "zarr"},
}


def extra_with(module: str) -> str | None:
    """The extra that installs a module, if any does."""
    return next((extra for extra, modules in EXTRAS.items() if module in modules), None)


def require(extra: str, purpose: str) -> None:
    """Raise `MissingExtraError` unless the extra is installed. ``purpose`` is the subject of the message."""
    try:
        for module in EXTRAS[extra]:
            import_module(module)
    except ImportError as error:
        # Tradewind is not on PyPI, so the command names the packages themselves.
        command = subprocess.list2cmdline([sys.executable, "-m", "pip", "install", *EXTRAS[extra].values()])
        raise MissingExtraError(
            f"{purpose} needs the extra tradewind[{extra}]. Install it with `{command}`."
        ) from error
