"""A remote file that is downloaded by HTTP ranges, only as far as it is read."""

import io
import re
from pathlib import Path
from typing import Any

from tradewind.data.remote.download import CHUNK_BYTES, PermanentError, answer, write_chunks
from tradewind.errors import InputError

BLOCK_BYTES = 2**15  # the least that a reader's request fetches, since libraries make many small ones


class NotFoundError(PermanentError):
    """An address at which there is no file."""


class PartialCopy(io.RawIOBase):
    """A local file of the remote one's ``size``, which is filled in as far as it is fetched or read.

    All of it is fetched at once if the server takes no ranges. It may have up to ``limit`` bytes.
    """

    def __init__(self, address: str, path: Path, timeout: tuple[float, float], limit: int) -> None:
        import requests

        self.address, self.timeout, self.limit = address, timeout, limit
        self.session, self.file = requests.Session(), path.open("wb+")
        self.size, self.is_whole, self.position, self.blocks = 0, False, 0, set[int]()

    def fetch(self, first: int, count: int) -> bytes:
        """Copy ``count`` bytes from the position ``first``, and return them."""
        if not self.is_whole:
            self._request(first, count)
        self.file.seek(first)
        return self.file.read(count)

    def readinto(self, buffer: Any) -> int:
        count = max(min(len(buffer), self.size - self.position), 0)
        needed = range(self.position // BLOCK_BYTES, -(-(self.position + count) // BLOCK_BYTES))
        if count and (absent := [block for block in needed if block not in self.blocks]):
            self.fetch(absent[0] * BLOCK_BYTES, (absent[-1] + 1 - absent[0]) * BLOCK_BYTES)
            self.blocks.update(needed)
        self.file.seek(self.position)
        self.position += count
        return self.file.readinto(memoryview(buffer)[:count])

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.size}[whence]
        return self.position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self.file.close()
        self.session.close()
        super().close()

    def _request(self, first: int, count: int) -> None:
        headers = {"Range": f"bytes={first}-{first + count - 1}", "Accept-Encoding": "identity"}
        with answer(self.address, headers, self.timeout, self.session) as response:
            if response is None:
                raise NotFoundError(f"{self.address} was not found")
            self.is_whole = response.status_code != 206
            self.file.seek(0 if self.is_whole else first)
            write_chunks(response.iter_content(CHUNK_BYTES), self.file, self.limit, self.address)
            stated = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        if self.is_whole:
            self.size = self.file.tell()
        elif not stated or int(stated[1]) != first or self.size not in (0, int(stated[2])):
            raise InputError(f"{self.address} came with another range than was asked for")
        elif (size := int(stated[2])) > self.limit:
            raise PermanentError(f"{self.address} is larger than {self.limit >> 20} MB")
        elif self.file.tell() != min(first + count, size):
            raise InputError(f"no whole answer came from {self.address}")
        else:
            self.size = size
        self.file.truncate(self.size)
        self.file.flush()
