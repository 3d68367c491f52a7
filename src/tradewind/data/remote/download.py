"""Copies one file from a provider, a mirror server or a mirror folder."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from tradewind.data.tabular.table_file import MAX_TABLE_BYTES
from tradewind.errors import InputError

if TYPE_CHECKING:
    from requests import Response, Session

MAX_FIELD_BYTES = 20 * 2**30
TIMEOUT = (10.0, 30.0)  # to connect, and between bytes
CHUNK_BYTES = 2**20


class PermanentError(InputError):
    """A failure that trying again would not cure."""


class SilentError(InputError):
    """A server that did not answer in time."""


class BusyError(InputError):
    """A server that wants fewer requests, and perhaps asks for a pause of so many ``seconds``."""

    seconds = 0


def is_server(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def download(addresses: list[str], path: Path, since: str, *, is_field: bool) -> str:
    """Write the first address that exists to ``path``, unpacked, and return when it was last modified.

    Nothing is written if the server says that the file is unchanged ``since`` that earlier answer.
    """
    limit = MAX_FIELD_BYTES if is_field else MAX_TABLE_BYTES
    for address in addresses:
        received = path.with_suffix(".gz") if address.endswith(".gz") else path
        if is_server(address):
            modified = _from_server(address, received, since, limit)
        elif Path(address).is_file():
            with Path(address).open("rb") as file:
                _write(iter(partial(file.read, CHUNK_BYTES), b""), received, limit, address)
            modified = ""
        else:
            continue
        if modified is None:
            continue
        if received != path and received.exists():
            try:
                with gzip.open(received) as packed:
                    _write(iter(partial(packed.read, CHUNK_BYTES), b""), path, limit, address)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"{address} could not be unpacked ({error})") from error
        return modified
    raise PermanentError(f"{addresses[0]} was not found")


@contextmanager
def answer(
    address: str, headers: dict[str, str], timeout: tuple[float, float], session: "Session | None" = None
) -> Iterator["Response | None"]:
    """A server's answer, whose body is still to be read; or None if it has no such file."""
    import requests

    try:
        with (session or requests).get(address, timeout=timeout, stream=True, headers=headers) as response:
            status = response.status_code
            if not response.ok and status != 404:
                refusal = f"{address} answered {status} {response.reason}"
                wait = response.headers.get("Retry-After", "")
                if status == 429 or wait.isdecimal():
                    busy = BusyError(refusal)
                    busy.seconds = int(wait) if wait.isdecimal() else 0
                    raise busy
                raise (InputError if status == 408 or status >= 500 else PermanentError)(refusal)
            yield response if response.ok else None
    except requests.RequestException as error:
        kind = SilentError if isinstance(error, requests.Timeout) else InputError
        raise kind(f"no whole answer came from {address} ({type(error).__name__})") from error


def write_chunks(chunks: Iterable[bytes], file: IO[bytes], limit: int, address: str) -> None:
    """Write a download as it comes, and stop if the file grows past ``limit`` bytes."""
    for chunk in chunks:
        file.write(chunk)
        if file.tell() > limit:
            raise PermanentError(f"{address} is larger than {limit >> 20} MB")


def _from_server(address: str, path: Path, since: str, limit: int) -> str | None:
    with answer(address, {"If-Modified-Since": since} if since else {}, TIMEOUT) as response:
        if response is None:
            return None
        if response.status_code == 304 and since:
            return since
        _write(response.iter_content(CHUNK_BYTES), path, limit, address)
        return response.headers.get("Last-Modified", "")


def _write(chunks: Iterable[bytes], path: Path, limit: int, address: str) -> None:
    with path.open("wb") as file:
        write_chunks(chunks, file, limit, address)
