"""Finds and reads the study's inputs, other than the record of SST that every experiment needs."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.archives import read_hindcasts
from tradewind.data.history import as_inputs
from tradewind.errors import InputError
from tradewind.models.preprocessing.fields import channels_of
from tradewind.studies.dipole.periods import FIRST_YEAR, LAST_YEAR
from tradewind.studies.request import StudyRequest

SST_FILES = "ersstv5*.nc"
# The other observed fields: their files' names, and the catalogue's sources for a study with no folder.
FIELDS = {
    "sst": (("HadISST*.nc", "*oisst*.nc"), "hadisst"),
    "heat": (("pottmp*.nc", "t300*.nc"), None),
    "ssh": (("godas*ssh*.nc",), "godas"),
    "u": (("uwnd*.nc", "*wind*.nc"), "ncep-u"),
    "v": (("vwnd*.nc", "*wind*.nc"), "ncep-v"),
    "slp": (("*slp*.nc",), "ncep-slp"),
}
ARCHIVES = ("cmip5", "cmip6")
SYSTEM_FOLDERS, SYSTEM_FILES = ("guidance", "hindcasts"), "*_fc_dmi.nc"
Products = dict[str, dict[str, xr.DataArray]]  # each channel's maps, by the name of their source


def names_of(*channels: str) -> str:
    """The names that those channels' files may have, for a claim that lacks them."""
    return " or ".join(dict.fromkeys(pattern for channel in channels for pattern in FIELDS[channel][0]))


def observed_fields(request: StudyRequest) -> Products:
    """Each channel's products as maps. The one with the most values in the test years comes first."""
    channels_by_source = defaultdict(list)
    for channel, (patterns, catalogued) in FIELDS.items():
        found = [source for pattern in patterns for source in request.sources(pattern, catalogued)]
        for source in dict.fromkeys(_all_years(each) for each in found if not _is_in_archive(each, request)):
            channels_by_source[source].append(channel)
    products: Products = defaultdict(dict)
    for source, maps in request.usable(channels_by_source, _maps):
        for channel in channels_by_source[source]:
            if channel in maps and _values_in_test_years(maps[channel]):
                products[channel][Path(source).name] = maps[channel]
    return {
        channel: dict(sorted(by_name.items(), key=lambda item: -_values_in_test_years(item[1])))
        for channel, by_name in products.items()
    }


def main_products(products: Products) -> dict[str, xr.DataArray]:
    """The first product of each channel other than SST. Sea level stands in for absent heat content."""
    left_out = {"sst", "ssh"} if "heat" in products else {"sst"}
    return {
        channel: next(iter(maps.values())) for channel, maps in products.items() if channel not in left_out
    }


def _all_years(source: str) -> str:
    """A file for one year, as in ``pottmp.1997.nc``, stands for all that are named like it."""
    return re.sub(r"\.\d{4}\.nc$", ".????.nc", source)


def _is_in_archive(source: str, request: StudyRequest) -> bool:
    folders = Path(source).relative_to(request.folder).parts if request.folder else ()
    return any(folder.lower() in ARCHIVES for folder in folders)


def _maps(source: str) -> dict[str, xr.DataArray]:
    return channels_of(as_inputs(source, with_maps=True)[0].before(timeline.month_of(LAST_YEAR + 2)))


def _values_in_test_years(maps: xr.DataArray) -> int:
    return int(np.isfinite(maps.sel(time=slice(str(FIRST_YEAR - 1), str(LAST_YEAR))).values).sum())


def archived_runs(request: StudyRequest) -> dict[str, tuple[str, ...]]:
    """The runs in each archive's folder. A run is a netCDF file, or a folder of them."""
    runs = defaultdict(list)
    for folder in map(Path, request.sources("[cC][mM][iI][pP][56]")):
        for run in sorted(folder.glob("*")):
            if run.suffix == ".nc" or any(run.glob("*.nc")):
                runs[folder.name.lower()].append(str(run))
    return {archive: tuple(sources) for archive, sources in runs.items()}


def dynamical_systems(request: StudyRequest, poles: tuple[str, ...]) -> dict[str, dict[str, xr.DataArray]]:
    """For the dipole and each pole, each system's monthly ensemble means as ``(init, lead)``."""
    in_folders = [file for file in request.sources("*.nc") if Path(file).parent.name in SYSTEM_FOLDERS]
    files = dict.fromkeys(request.sources(SYSTEM_FILES) + in_folders)
    systems: dict[str, dict[str, xr.DataArray]] = defaultdict(dict)
    for file, dipole in request.usable(files, lambda source: read_hindcasts(source, "dmi")):
        hindcasts = {"dmi": dipole}
        with suppress(InputError):  # most files hold the dipole alone
            hindcasts |= {pole: read_hindcasts(file, pole) for pole in poles}
        for index, members in hindcasts.items():
            # A file's only series, if it has no name, is read as whichever index is asked for.
            if index == "dmi" or not members.equals(dipole):
                for model in members["model"].values.tolist():
                    systems[index][model.removesuffix("_fc_dmi")] = members.sel(model=model).mean("member")
    return dict(systems)
