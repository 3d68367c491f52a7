"""Downloads catalogue sources, and keeps each version of a file that it sees, called a vintage."""

import datetime as dt
import filecmp
import hashlib
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.files import EVERYTHING, is_field, read_file
from tradewind.data.remote import era5
from tradewind.data.remote.catalogue import CDS, Source, source_named
from tradewind.data.remote.download import BusyError, PermanentError, download, is_server
from tradewind.data.selection import Selection
from tradewind.errors import InputError, MissingExtraError, UnavailableError
from tradewind.prepare.regions import Box
from tradewind.runtime.caches import cache_folder
from tradewind.runtime.checksums import source_checksum
from tradewind.timeline import Months

PAUSES = (0.0, 0.5, 2.0)  # seconds before each try
BUSY_PAUSES = (6.0, 30.0, 120.0, 300.0)  # the same, after PSL has refused a burst
FIELD_VINTAGES = 2  # a field is large, and is reissued every month
_TIMESTAMP = "%Y%m%dT%H%M%S%fZ"
_PSL_LOCK = threading.Lock()  # PSL is asked for one file at a time
Result = TypeVar("Result")


class BadFileError(InputError):
    """A file that is not what the catalogue promises."""


@dataclass(frozen=True)
class Vintage:
    """One cached version of a provider's file.

    Attributes
    ----------
    source : Source
        Its entry in the catalogue.
    path : pathlib.Path
        The file in the cache.
    first_seen, last_seen : datetime.datetime
        When this version was first downloaded, and when the provider last served it, in UTC.
    problem : str
        Why the download failed, if this copy stands in for one; otherwise empty.
    """

    source: Source
    path: Path
    first_seen: dt.datetime
    last_seen: dt.datetime
    problem: str = ""

    def read(self, selection: Selection = EVERYTHING) -> dict[str, xr.DataArray]:
        """Read the file.

        Parameters
        ----------
        selection
            The part of it to read.

        Returns
        -------
        dict of xarray.DataArray
            Its series and fields by name, each with the provider's credit and the date of the download.
        """
        arrays = read_file(self.path, self.source.name_given, self.source.file, selection)
        for array in arrays.values():
            array.attrs.update(credit=self.source.credit, downloaded=f"{self.last_seen:%Y-%m-%d}")
            if self.source.base_period:
                array.attrs["base_period"] = self.source.base_period
        return arrays

    @property
    def age(self) -> str:
        """The time since the provider last served this version, in words."""
        days = (dt.datetime.now(dt.UTC) - self.last_seen).days
        return {0: "less than a day old", 1: "1 day old"}.get(days, f"{days} days old")


def vintages(name: str, *, mirror: str | Path | None = None) -> list[Vintage]:
    """List the cached versions of a catalogue source. Nothing is downloaded.

    Parameters
    ----------
    name
        A name in the catalogue.
    mirror
        A server or a folder whose cached copies to list, in place of the provider's.

    Returns
    -------
    list of Vintage
        The oldest first. For a source with a file for each year, they are those of its latest cached year.
    """
    source = source_named(name)
    parts = source.yearly_files().values() if source.first_year else [source]
    return next(filter(None, (_vintages(part, mirror) for part in reversed(list(parts)))), [])


def _vintages(source: Source, mirror: str | Path | None) -> list[Vintage]:
    found = []
    for path in sorted(source_folder(source.name, mirror).glob("[0-9]*Z")):
        with suppress(ValueError, OSError):  # a stray file, or one that another run has just removed
            first_seen = dt.datetime.strptime(path.name, _TIMESTAMP).replace(tzinfo=dt.UTC)
            last_seen = dt.datetime.fromtimestamp(path.stat().st_mtime, dt.UTC)
            found.append(Vintage(source, path, first_seen, last_seen))
    return found


def fetch(name: str, *, mirror: str | Path | None = None) -> Vintage:
    """Download a catalogue source into the cache, or fall back on the newest cached copy.

    A download is kept only if it can be read, holds the promised index or field, and is no shorter than the
    last good copy. A cached copy that is damaged is ignored.

    Parameters
    ----------
    name
        A name in the catalogue.
    mirror
        A server or a folder to fetch from, in place of the provider.

    Returns
    -------
    Vintage
        The newest copy. If the download failed, its ``problem`` says why.

    Raises
    ------
    UnavailableError
        If the download failed and nothing is cached.
    """
    return fetch_files(name, mirror, EVERYTHING)[-1]


def fetch_files(name: str, mirror: str | Path | None, selection: Selection) -> list[Vintage]:
    """A source's only file, or its yearly files as far as they are published."""
    source = source_named(name)
    if source.needs_box:
        raise InputError(
            f"{source.name} is large, and is fetched only for a box. Give one, as in --box=-12,0,29,41: with "
            "--region for an outlook, or with box in a teleconnection's settings."
        )
    if not source.first_year:
        return [_fetch(source, mirror)]
    files, found = source.yearly_files(), list[Vintage]()
    years = np.array(list(files))
    for year in years[selection.rows(timeline.month_of(years))]:
        try:
            # Once the provider has failed, waiting for it again for each year would take minutes.
            cached = _newest_intact(files[year], mirror) if found and found[-1].problem else None
            found.append(
                replace(cached, problem=found[-1].problem) if cached else _fetch(files[year], mirror)
            )
        except UnavailableError:
            if not found or year < years[-1]:
                raise
    if not found:
        raise InputError(f"{source.name} runs from {years[0]} to {years[-1]}. Choose years among those.")
    return found


def _fetch(source: Source, mirror: str | Path | None) -> Vintage:
    cached, is_rate_limited = _newest_intact(source, mirror), source.is_rate_limited and not mirror
    try:
        return with_retries(lambda: _refreshed(source, mirror, cached), is_rate_limited=is_rate_limited)
    except (InputError, OSError) as error:
        problem = str(error).rstrip(".")
    if cached is None:
        raise UnavailableError(f"{source.name} could not be downloaded and is not cached: {problem}.")
    return replace(cached, problem=problem)


def with_retries(
    attempt: Callable[[], Result], *, is_rate_limited: bool = False, longest_pause: float = BUSY_PAUSES[-1]
) -> Result:
    """Try a download again after each of the `PAUSES`, unless its failure is permanent.

    A server that asks for a longer pause gets it, up to ``longest_pause`` seconds.
    """
    pauses, busy_pauses = iter(PAUSES[1:]), iter(BUSY_PAUSES if is_rate_limited else PAUSES[1:])
    time.sleep(PAUSES[0])
    while True:
        try:
            return attempt()
        except (PermanentError, MissingExtraError):
            raise
        except InputError as error:
            pause = next(busy_pauses if isinstance(error, BusyError) else pauses, None)
            if pause is None:
                raise
            if isinstance(error, BusyError):
                pause = max(pause, min(error.seconds, longest_pause))
            time.sleep(pause)


def _newest_intact(source: Source, mirror: str | Path | None) -> Vintage | None:
    for vintage in reversed(_vintages(source, mirror)):
        with suppress(InputError, OSError):
            record = _checksum_file(vintage.path)
            if not record.exists():
                _months_with_values(vintage.path, source)
            elif record.read_bytes() != source_checksum(vintage.path).encode():
                continue
            return vintage
    return None


def _checksum_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def _refreshed(source: Source, mirror: str | Path | None, cached: Vintage | None) -> Vintage:
    folder = source_folder(source.name, mirror)
    folder.mkdir(parents=True, exist_ok=True)
    # The saved date is that of the newest copy, so it cannot be used if that copy is damaged.
    modified_file = folder / "last-modified"
    is_newest = cached is not None and cached.path == _vintages(source, mirror)[-1].path
    can_skip = source.is_field and is_newest and modified_file.exists()
    since = modified_file.read_text(errors="ignore") if can_skip else ""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        path = Path(scratch, "download")
        if source.server == CDS and not mirror:
            modified = era5.retrieve(source.year, path, since)
        else:
            with _PSL_LOCK if source.is_rate_limited else nullcontext():
                addresses = source.addresses(str(mirror) if mirror else None)
                modified = download(addresses, path, since, is_field=source.is_field)
        if cached and is_newest and (not path.exists() or filecmp.cmp(path, cached.path, shallow=False)):
            cached.path.touch()
        else:
            _check(path, source, cached)
            target, checksum = folder / dt.datetime.now(dt.UTC).strftime(_TIMESTAMP), source_checksum(path)
            _checksum_file(target).write_text(checksum)
            path.replace(target)
    if source.is_field:
        modified_file.write_text(modified)
        for old in _vintages(source, mirror)[:-FIELD_VINTAGES]:
            old.path.unlink(missing_ok=True)
            _checksum_file(old.path).unlink(missing_ok=True)
    return _vintages(source, mirror)[-1]


def source_folder(name: str, mirror: str | Path | None) -> Path:
    """Where a source is cached. A mirror has its own cache, so its files never pass for the provider's."""
    if not mirror:
        return cache_folder() / "providers" / name
    address = str(mirror).rstrip("/") if is_server(str(mirror)) else str(Path(mirror).resolve())
    return cache_folder() / f"mirror-{hashlib.sha256(address.encode()).hexdigest()[:12]}" / name


def box_folder(name: str, mirror: str | Path | None, box: Box) -> Path:
    """Where the part of a source that lies in a box is cached."""
    return source_folder(name, mirror) / "box_{:g}_{:g}_{:g}_{:g}".format(*box)


def _check(path: Path, source: Source, previous: Vintage | None) -> None:
    new = _months_with_values(path, source)
    with suppress(BadFileError):
        old = _months_with_values(previous.path, source) if previous else new
        # Last values that stand apart from the rest may have a mistyped year, so they prove nothing.
        gaps = np.flatnonzero(np.diff(old[-13:]) > 1)
        end = old[-13:][gaps[0]] if len(gaps) else old[-1]
        if new[-1] < end and len(new) < len(old):
            raise InputError(
                f"{source.file} came cut short, ending in {timeline.iso(new[-1])}, not {timeline.iso(end)}"
            )


def _months_with_values(path: Path, source: Source) -> Months:
    """The months for which a file has the promised index or field."""
    try:
        arrays = read_file(path, source.name_given, source.file, Selection(as_dated=source.is_daily))
    except InputError as error:
        kind = "field" if source.is_field else "table of data"
        raise BadFileError(f"the download was not a {kind} ({str(error).split('. ')[0]})") from error
    if source.gives not in arrays:
        raise BadFileError(f"{source.file} came with {', '.join(arrays)} in place of {source.gives}")
    array = arrays[source.gives]
    times = (array if is_field(array) else array.dropna("time"))["time"].values
    months = np.unique(timeline.months_of(times))
    if not len(months) or months[-1] > timeline.this_month():
        raise BadFileError(f"{source.file} came with no values, or with some dated in the future")
    return months
