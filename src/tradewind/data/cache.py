"""Downloads catalogue sources, and keeps every vintage of each."""

import datetime as dt
import filecmp
import hashlib
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.caches import cache_folder
from tradewind.data import era5
from tradewind.data.catalogue import CDS, Source, source_named
from tradewind.data.download import AbsentError, download, is_server
from tradewind.data.fields import Selection
from tradewind.data.files import EVERYTHING, is_field, read_file
from tradewind.errors import InputError, UnavailableError

PAUSES = (0.0, 0.5, 2.0)  # seconds before each try
FIELD_VINTAGES = 2  # a field is large, and is reissued every month
_STAMP = "%Y%m%dT%H%M%S%fZ"


@dataclass(frozen=True)
class Vintage:
    """One version of a provider's file. ``problem`` says why a cached copy stands in for a download."""

    source: Source
    path: Path
    first_seen: dt.datetime
    last_seen: dt.datetime
    problem: str = ""

    def read(self, selection: Selection = EVERYTHING) -> dict[str, xr.DataArray]:
        arrays = read_file(self.path, shown_as=self.source.file, selection=selection)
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
        first_seen = dt.datetime.strptime(path.name, _STAMP).replace(tzinfo=dt.UTC)
        found.append(
            Vintage(source, path, first_seen, dt.datetime.fromtimestamp(path.stat().st_mtime, dt.UTC))
        )
    return found


def fetch(name: str, *, mirror: str | Path | None = None) -> Vintage:
    """Download a catalogue source. If that fails, return the newest cached copy, marked as such.

    A download is kept only if it parses, holds the promised index, and is no shorter than the last
    good copy. ``mirror`` is a server or folder to use in place of the provider.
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
        kept = _vintages(files[year], mirror)
        try:
            # Once the provider has failed, waiting for it again for each year would take minutes.
            is_down = bool(found and found[-1].problem and kept)
            found.append(
                replace(kept[-1], problem=found[-1].problem) if is_down else _fetch(files[year], mirror)
            )
        except UnavailableError:
            if not found or year < years[-1]:
                raise
    if not found:
        raise InputError(f"{source.name} runs from {years[0]} to {years[-1]}. Choose years among those.")
    return found


def _fetch(source: Source, mirror: str | Path | None) -> Vintage:
    kept, problem = _vintages(source, mirror), ""
    for pause in PAUSES:
        time.sleep(pause)
        try:
            _refresh(source, mirror, kept)
        except (InputError, OSError) as error:
            problem = str(error).rstrip(".")
            if isinstance(error, AbsentError | OSError):
                break
        else:
            return _vintages(source, mirror)[-1]
    if not kept:
        raise UnavailableError(f"{source.name} could not be downloaded and is not cached: {problem}.")
    return replace(kept[-1], problem=problem)


def _refresh(source: Source, mirror: str | Path | None, kept: list[Vintage]) -> None:
    folder = _folder(source, mirror)
    folder.mkdir(parents=True, exist_ok=True)
    marker = folder / "last-modified"
    since = marker.read_text() if source.is_field and kept and marker.exists() else ""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        path = Path(scratch, "download")
        if source.server == CDS and not mirror:
            modified = era5.retrieve(source.year, path, since)
        else:
            addresses = source.addresses(str(mirror) if mirror else None)
            modified = download(addresses, path, since, is_field=source.is_field)
        if not path.exists() or (kept and filecmp.cmp(path, kept[-1].path, shallow=False)):
            kept[-1].path.touch()
        else:
            _check(path, source, kept[-1] if kept else None)
            path.replace(folder / dt.datetime.now(dt.UTC).strftime(_STAMP))
    if source.is_field:
        marker.write_text(modified)
        for old in _vintages(source, mirror)[:-FIELD_VINTAGES]:
            old.path.unlink()


def _folder(source: Source, mirror: str | Path | None) -> Path:
    """A mirror has a cache of its own, so its files never pass for the provider's."""
    if not mirror:
        return cache_folder() / "providers" / source.name
    place = str(mirror).rstrip("/") if is_server(str(mirror)) else str(Path(mirror).resolve())
    return cache_folder() / f"mirror-{hashlib.sha256(place.encode()).hexdigest()[:12]}" / source.name


def _check(path: Path, source: Source, previous: Vintage | None) -> None:
    whole = Selection(as_dated=source.is_daily)
    try:
        arrays = read_file(path, shown_as=source.file, selection=whole)
    except InputError as error:
        kind = "field" if source.is_field else "table of data"
        raise InputError(f"the download was not a {kind} ({str(error).split('. ')[0]})") from error
    if source.gives not in arrays:
        raise InputError(f"{source.file} came with {', '.join(arrays)} in place of {source.gives}")
    if previous:
        new, old = (_last_month(found[source.gives]) for found in (arrays, previous.read(whole)))
        if new < old:
            raise InputError(
                f"{source.file} came cut short, ending in {timeline.iso(new)}, not {timeline.iso(old)}"
            )


def _last_month(array: xr.DataArray) -> int:
    return int(timeline.months_of((array if is_field(array) else array.dropna("time"))["time"].values)[-1])
