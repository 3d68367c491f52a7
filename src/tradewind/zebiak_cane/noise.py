"""Random zonal wind stress: fixed patterns, each with a first-order autoregressive amplitude."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tradewind.errors import InputError
from tradewind.zebiak_cane import grid


class Noise(NamedTuple):
    """Random zonal wind stress, as fixed patterns whose amplitudes follow first-order autoregressions.

    Attributes
    ----------
    patterns
        The stress at one standard deviation of each mode, in dyn/cm², as ``(mode, lon, lat)`` on the model's
        27 × 20 cells.
    persistence
        The correlation of each mode's amplitude from one ten-day step to the next.

    Examples
    --------
    >>> Noise.substitute().patterns.shape
    (1, 27, 20)
    """

    patterns: Any
    persistence: Any

    @classmethod
    def substitute(cls, persistence: float = 0.9, deviation: float = 0.015) -> Noise:
        """A Gaussian patch of noise in the east Pacific.

        This is a calibration, not an observation: the defaults were picked so that the model has the
        amplitudes and forecast skill reported by Guardamagna et al., who do not give their own noise.

        Parameters
        ----------
        persistence
            The correlation from one ten-day step to the next.
        deviation
            The standard deviation of the stress at the patch's centre, in dyn/cm².

        Returns
        -------
        Noise
            One mode, centred on the equator at 120°W.
        """
        shape = np.exp(-0.5 * ((grid.LON[:, None] - 240) / 25) ** 2 - 0.5 * (grid.LAT / 10) ** 2)
        return cls(deviation * shape[None], np.array([persistence]))

    @classmethod
    def load(cls, source: str | Path | xr.Dataset) -> Noise:
        """Open noise that was fitted or saved.

        Parameters
        ----------
        source
            A dataset from `tradewind.fit_noise` or `to_dataset`, or its netCDF file.

        Returns
        -------
        Noise
        """
        try:
            found = source if isinstance(source, xr.Dataset) else xr.load_dataset(source, engine="netcdf4")
            patterns = found["pattern"].sel(lon=grid.LON, lat=grid.LAT).transpose("mode", "lon", "lat")
            return cls(patterns.values, found["persistence"].values).checked()
        except (OSError, KeyError) as error:
            raise InputError(
                f"{source} is not wind noise ({error}). Make it with `tradewind noise`."
            ) from error

    def checked(self) -> Noise:
        """The noise as arrays. It is refused unless it is finite, stationary and on the model's grid."""
        patterns, persistence = np.asarray(self.patterns, float), np.asarray(self.persistence, float)
        fits = patterns.shape == (*persistence.shape, *grid.SHAPE) and persistence.ndim == 1
        if not (fits and np.isfinite(patterns).all() and np.all(np.abs(persistence) < 1)):
            raise InputError(
                "Wind noise needs finite (mode, 27, 20) patterns, and a persistence below 1 for each."
            )
        return Noise(patterns, persistence)

    def to_dataset(self) -> xr.Dataset:
        """The noise as a dataset of ``pattern(mode, lon, lat)`` and ``persistence(mode)``."""
        described = {"units": "dyn cm-2", "long_name": "zonal stress at one standard deviation"}
        variables = {
            "pattern": (("mode", "lon", "lat"), self.patterns, described),
            "persistence": ("mode", self.persistence, {"long_name": "autocorrelation over ten days"}),
        }
        return xr.Dataset(variables, grid.COORDS)
