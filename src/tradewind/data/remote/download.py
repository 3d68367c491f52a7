"""Copies one file from a provider, a mirror server or a mirror folder."""

import gzip
import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from tradewind.data.tabular.table_file import MAX_TABLE_BYTES
from tradewind.errors import InputError

MAX_FIELD_BYTES = 20 * 2**30
TIMEOUT = (10.0, 30.0)  # to connect, and between bytes
_CHUNK_BYTES = 2**20


class PermanentError(InputError):
    """A failure that trying again would not cure."""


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
                _write(iter(partial(file.read, _CHUNK_BYTES), b""), received, limit, address)
            modified = ""
        else:
            continue
        if modified is None:
            continue
        if received != path and received.exists():
            try:
                with gzip.open(received) as packed:
                    _write(iter(partial(packed.read, _CHUNK_BYTES), b""), path, limit, address)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"{address} could not be unpacked ({error})") from error
        return modified
    raise PermanentError(f"{addresses[0]} was not found")


def _from_server(address: str, path: Path, since: str, limit: int) -> str | None:
    import requests

    headers = {"If-Modified-Since": since} if since else {}
    try:
        with requests.get(address, timeout=TIMEOUT, stream=True, headers=headers) as response:
            status = response.status_code
            if status == 404:
                return None
            if status == 304 and since:
                return since
            if not response.ok:
                answer = f"{address} answered {status} {response.reason}"
                wait = response.headers.get("Retry-After", "")
                if status == 429 or wait.isdecimal():
                    busy = BusyError(answer)
                    busy.seconds = int(wait) if wait.isdecimal() else 0
                    raise busy
                raise (InputError if status == 408 or status >= 500 else PermanentError)(answer)
            _write(response.iter_content(_CHUNK_BYTES), path, limit, address)
            return response.headers.get("Last-Modified", "")
    except requests.RequestException as error:
        raise InputError(f"no whole answer came from {address} ({type(error).__name__})") from error


def _write(chunks: Iterable[bytes], path: Path, limit: int, address: str) -> None:
    with path.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            if file.tell() > limit:
                raise PermanentError(f"{address} is larger than {limit >> 20} MB")
