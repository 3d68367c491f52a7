"""Downloads catalogue sources, and keeps every vintage of each."""

import datetime as dt
import filecmp
import hashlib
import tempfile
import threading
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.data.files import EVERYTHING, is_field, read_file
from tradewind.data.remote import era5
from tradewind.data.remote.catalogue import CDS, Source, source_named
from tradewind.data.remote.download import AbsentError, BusyError, download, is_server
from tradewind.data.selection import Selection
from tradewind.errors import InputError, UnavailableError
from tradewind.runtime.caches import cache_folder
from tradewind.runtime.checksums import source_checksum
from tradewind.timeline import Months

PAUSES = (0.0, 0.5, 2.0)  # seconds before each try
BUSY_PAUSES = (6.0, 30.0, 120.0, 300.0)  # the same, after PSL has refused a burst
FIELD_VINTAGES = 2  # a field is large, and is reissued every month
_STAMP = "%Y%m%dT%H%M%S%fZ"
_TURNS = threading.Lock()  # PSL is asked for one file at a time


class UnsoundError(InputError):
    """A file that is not what the catalogue promises."""


@dataclass(frozen=True)
class Vintage:
    """One version of a provider's file. ``problem`` says why a cached copy stands in for a download."""

    source: Source
    path: Path
    first_seen: dt.datetime
    last_seen: dt.datetime
    problem: str = ""

    def read(self, selection: Selection = EVERYTHING) -> dict[str, xr.DataArray]:
        arrays = read_file(self.path, self.source.name_given, self.source.file, selection)
        for array in arrays.values():
            array.attrs.update(credit=self.source.credit, downloaded=f"{self.last_seen:%Y-%m-%d}")
            if self.source.base_period:
                array.attrs["base_period"] = self.source.base_period
        return arrays

    @property
    def age(self) -> str:
        days = (dt.datetime.now(dt.UTC) - self.last_seen).days
        return f"{days} day{'s' * (days != 1)} old" if days else "less than a day old"


def vintages(name: str, *, mirror: str | Path | None = None) -> list[Vintage]:
    """The cached versions of a catalogue source, or of its latest yearly file, oldest first."""
    source = source_named(name)
    parts = source.yearly_files().values() if source.first_year else [source]
    return next(filter(None, (_vintages(part, mirror) for part in reversed(list(parts)))), [])


def _vintages(source: Source, mirror: str | Path | None) -> list[Vintage]:
    found = []
    for path in sorted(_folder(source, mirror).glob("[0-9]*Z")):
        with suppress(ValueError, OSError):  # a stray file, or one that another run has just removed
            first_seen = dt.datetime.strptime(path.name, _STAMP).replace(tzinfo=dt.UTC)
            last_seen = dt.datetime.fromtimestamp(path.stat().st_mtime, dt.UTC)
            found.append(Vintage(source, path, first_seen, last_seen))
    return found


def fetch(name: str, *, mirror: str | Path | None = None) -> Vintage:
    """Download a catalogue source. If that fails, return the newest cached copy, marked as such.

    A download is kept only if it parses, holds the promised index, and is no shorter than the last
    good copy. A cached copy that is damaged counts for nothing. ``mirror`` is a server or folder to use in
    place of the provider.
    """
    return fetch_files(name, mirror, EVERYTHING)[-1]


def fetch_files(name: str, mirror: str | Path | None, selection: Selection) -> list[Vintage]:
    """A source's only file, or its yearly files as far as they are published."""
    source = source_named(name)
    if not source.first_year:
        return [_fetch(source, mirror)]
    files, found = source.yearly_files(), list[Vintage]()
    years = np.array(list(files))
    for year in years[selection.rows(12 * years)]:
        try:
            # Once the provider has failed, waiting for it again for each year would take minutes.
            kept = _newest_sound(files[year], mirror) if found and found[-1].problem else None
            found.append(replace(kept, problem=found[-1].problem) if kept else _fetch(files[year], mirror))
        except UnavailableError:
            if not found or year < years[-1]:
                raise
    if not found:
        raise InputError(f"{source.name} runs from {years[0]} to {years[-1]}. Choose years among those.")
    return found


def _fetch(source: Source, mirror: str | Path | None) -> Vintage:
    kept, problem, pauses = _newest_sound(source, mirror), "", iter(PAUSES)
    waits = iter(BUSY_PAUSES if source.is_rate_limited and not mirror else PAUSES[1:])
    pause = next(pauses, None)
    while pause is not None:
        time.sleep(pause)
        try:
            return _refreshed(source, mirror, kept)
        except (InputError, OSError) as error:
            problem = str(error).rstrip(".")
            if isinstance(error, AbsentError | OSError):
                break
            pause = next(waits if isinstance(error, BusyError) else pauses, None)
            if pause is not None and isinstance(error, BusyError):
                pause = max(pause, min(error.seconds, BUSY_PAUSES[-1]))
    if kept is None:
        raise UnavailableError(f"{source.name} could not be downloaded and is not cached: {problem}.")
    return replace(kept, problem=problem)


def _newest_sound(source: Source, mirror: str | Path | None) -> Vintage | None:
    for vintage in reversed(_vintages(source, mirror)):
        with suppress(InputError, OSError):
            record = _checksum_file(vintage.path)
            if not record.exists():
                _months_held(vintage.path, source)
            elif record.read_bytes() != source_checksum(vintage.path).encode():
                continue
            return vintage
    return None


def _checksum_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def _refreshed(source: Source, mirror: str | Path | None, kept: Vintage | None) -> Vintage:
    folder = _folder(source, mirror)
    folder.mkdir(parents=True, exist_ok=True)
    # The marker speaks of the newest copy, so it does not count when that one is damaged.
    marker, is_newest = (
        folder / "last-modified",
        kept is not None and kept.path == _vintages(source, mirror)[-1].path,
    )
    since = marker.read_text(errors="ignore") if source.is_field and is_newest and marker.exists() else ""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        path = Path(scratch, "download")
        if source.server == CDS and not mirror:
            modified = era5.retrieve(source.year, path, since)
        else:
            with _TURNS if source.is_rate_limited else nullcontext():
                addresses = source.addresses(str(mirror) if mirror else None)
                modified = download(addresses, path, since, is_field=source.is_field)
        if kept and is_newest and (not path.exists() or filecmp.cmp(path, kept.path, shallow=False)):
            kept.path.touch()
        else:
            _check(path, source, kept)
            place, checksum = folder / dt.datetime.now(dt.UTC).strftime(_STAMP), source_checksum(path)
            _checksum_file(place).write_text(checksum)
            path.replace(place)
    if source.is_field:
        marker.write_text(modified)
        for old in _vintages(source, mirror)[:-FIELD_VINTAGES]:
            old.path.unlink(missing_ok=True)
            _checksum_file(old.path).unlink(missing_ok=True)
    return _vintages(source, mirror)[-1]


def _folder(source: Source, mirror: str | Path | None) -> Path:
    """A mirror has a cache of its own, so its files never pass for the provider's."""
    if not mirror:
        return cache_folder() / "providers" / source.name
    place = str(mirror).rstrip("/") if is_server(str(mirror)) else str(Path(mirror).resolve())
    return cache_folder() / f"mirror-{hashlib.sha256(place.encode()).hexdigest()[:12]}" / source.name


def _check(path: Path, source: Source, previous: Vintage | None) -> None:
    new = _months_held(path, source)
    with suppress(UnsoundError):
        old = _months_held(previous.path, source) if previous else new
        # Last values that stand apart from the rest may have a mistyped year, so they prove nothing.
        gaps = np.flatnonzero(np.diff(old[-13:]) > 1)
        end = old[-13:][gaps[0]] if len(gaps) else old[-1]
        if new[-1] < end and len(new) < len(old):
            raise InputError(
                f"{source.file} came cut short, ending in {timeline.iso(new[-1])}, not {timeline.iso(end)}"
            )


def _months_held(path: Path, source: Source) -> Months:
    """The months for which a file has the promised index or field."""
    try:
        arrays = read_file(path, source.name_given, source.file, Selection(as_dated=source.is_daily))
    except InputError as error:
        kind = "field" if source.is_field else "table of data"
        raise UnsoundError(f"the download was not a {kind} ({str(error).split('. ')[0]})") from error
    if source.gives not in arrays:
        raise UnsoundError(f"{source.file} came with {', '.join(arrays)} in place of {source.gives}")
    array = arrays[source.gives]
    months = np.unique(
        timeline.months_of((array if is_field(array) else array.dropna("time"))["time"].values)
    )
    if not len(months) or months[-1] > timeline.this_month():
        raise UnsoundError(f"{source.file} came with no values, or with some dated in the future")
    return months
