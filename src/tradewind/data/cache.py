"""Downloads catalogue sources, and keeps every vintage of each."""

import datetime as dt
import hashlib
import os
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs
import xarray as xr

from tradewind import timeline
from tradewind.data.catalogue import Source, source_named
from tradewind.data.files import MAX_TABLE_BYTES, read_file
from tradewind.data.store import replacing
from tradewind.errors import InputError, UnavailableError

PAUSES = (0.0, 0.5, 2.0)  # seconds before each try
TIMEOUT = (10.0, 30.0)  # to connect, and between bytes
_STAMP = "%Y%m%dT%H%M%S%fZ"


@dataclass(frozen=True)
class Vintage:
    """One version of a provider's file. ``problem`` says why a cached copy stands in for a download."""

    source: Source
    path: Path
    first_seen: dt.datetime
    last_seen: dt.datetime
    problem: str = ""

    def read(self) -> dict[str, xr.DataArray]:
        arrays = read_file(self.path, shown_as=self.source.file)
        for array in arrays.values():
            array.attrs.update(credit=self.source.credit, downloaded=f"{self.last_seen:%Y-%m-%d}")
            if self.source.base_period:
                array.attrs["base_period"] = self.source.base_period
        return arrays

    @property
    def age(self) -> str:
        days = (dt.datetime.now(dt.UTC) - self.last_seen).days
        return f"{days} day{'s' * (days != 1)} old" if days else "less than a day old"


class _Absent(InputError):
    """A failure that another try cannot mend."""


def cache_folder() -> Path:
    return Path(os.environ.get("TRADEWIND_CACHE") or platformdirs.user_cache_dir("tradewind"))


def vintages(name: str, *, mirror: str | Path | None = None) -> list[Vintage]:
    """The cached versions of a catalogue source, oldest first."""
    source = source_named(name)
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
    source, kept = source_named(name), vintages(name, mirror=mirror)
    problem = ""
    for pause in PAUSES:
        time.sleep(pause)
        try:
            content = _first_found(source.addresses(str(mirror) if mirror else None))
            _check(content, source, kept[-1] if kept else None)
        except InputError as error:
            problem = str(error).rstrip(".")
            if isinstance(error, _Absent):
                break
        else:
            if kept and kept[-1].path.read_bytes() == content:
                kept[-1].path.touch()
            else:
                with replacing(_folder(source, mirror) / dt.datetime.now(dt.UTC).strftime(_STAMP)) as path:
                    path.write_bytes(content)
            return vintages(name, mirror=mirror)[-1]
    if not kept:
        raise UnavailableError(f"{source.name} could not be downloaded and is not cached: {problem}.")
    return replace(kept[-1], problem=problem)


def _folder(source: Source, mirror: str | Path | None) -> Path:
    """A mirror has a cache of its own, so its files never pass for the provider's."""
    if not mirror:
        return cache_folder() / "providers" / source.name
    place = str(mirror).rstrip("/") if _is_server(str(mirror)) else str(Path(mirror).resolve())
    return cache_folder() / f"mirror-{hashlib.sha256(place.encode()).hexdigest()[:12]}" / source.name


def _is_server(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def _first_found(addresses: list[str]) -> bytes:
    for address in addresses:
        if _is_server(address):
            if (content := _download(address)) is not None:
                return content
        elif Path(address).is_file():
            return Path(address).read_bytes()
    raise _Absent(f"{addresses[0]} was not found")


def _download(address: str) -> bytes | None:
    import requests

    try:
        with requests.get(address, timeout=TIMEOUT, stream=True) as response:
            if response.status_code == 404:
                return None
            if not response.ok:
                failure = (
                    InputError
                    if response.status_code in (408, 429) or response.status_code >= 500
                    else _Absent
                )
                raise failure(f"{address} answered {response.status_code} {response.reason}")
            content = bytearray()
            for chunk in response.iter_content(2**16):
                content += chunk
                if len(content) > MAX_TABLE_BYTES:
                    raise _Absent(f"{address} is larger than {MAX_TABLE_BYTES >> 20} MB")
            return bytes(content)
    except requests.RequestException as error:
        raise InputError(f"no whole answer came from {address} ({type(error).__name__})") from error


def _check(content: bytes, source: Source, previous: Vintage | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, source.file)
        path.write_bytes(content)
        try:
            arrays = read_file(path, shown_as=source.file)
        except InputError as error:
            raise InputError(f"the download was not a table of data ({str(error).split('. ')[0]})") from error
    if source.gives not in arrays:
        raise InputError(f"{source.file} came with {', '.join(arrays)} in place of {source.gives}")
    if previous:
        new, old = (_last_month(found[source.gives]) for found in (arrays, previous.read()))
        if new < old:
            raise InputError(
                f"{source.file} came cut short, ending in {timeline.iso(new)}, not {timeline.iso(old)}"
            )


def _last_month(array: xr.DataArray) -> int:
    return int(timeline.months_of(array.dropna("time")["time"].values)[-1])
