"""Downloads only some latitudes of a classic netCDF file, by HTTP ranges."""

import io
import math
import struct
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from tradewind.data.remote.byte_ranges import PartialCopy
from tradewind.data.remote.download import PermanentError

HEAD_BYTES = 2**12  # enough for CPC's header, and often for its coordinates
MAX_BYTES = 2**28
_TYPES = {1: "i1", 2: "S1", 3: ">i2", 4: ">i4", 5: ">f4", 6: ">f8"}


class _Variable(NamedTuple):
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def download_band(address: str, path: Path, south: float, north: float, timeout: tuple[float, float]) -> None:
    """Write the file to ``path``, with zeros for the latitudes outside the band.

    The whole file is written if the server takes no ranges, or if the file has another layout.
    """
    with PartialCopy(address, path, timeout, MAX_BYTES) as copy:
        head = copy.fetch(0, HEAD_BYTES)
        try:
            variables = _variables(io.BytesIO(head))
            lat = variables["lat"]
        except (struct.error, LookupError, ValueError):
            if copy.size > len(head):
                copy.fetch(0, copy.size)
            return
        fields = [each for each in variables.values() if each.dims[-2:] == ("lat", "lon")]
        if max(each.offset + each.nbytes for each in variables.values()) > copy.size:
            raise PermanentError(f"{address} is cut short")
        for each in variables.values():
            if each not in fields and each.offset + each.nbytes > len(head):
                copy.fetch(each.offset, each.nbytes)
        copy.file.seek(lat.offset)
        latitudes = np.frombuffer(copy.file.read(lat.nbytes), lat.dtype)
        if not len(rows := np.flatnonzero((latitudes >= south) & (latitudes <= north))):
            raise PermanentError(f"{address} has no latitude from {south:g} to {north:g}")
        for field in fields:
            row_bytes = field.shape[-1] * field.dtype.itemsize
            for first in range(field.offset, field.offset + field.nbytes, len(latitudes) * row_bytes):
                copy.fetch(first + int(rows[0]) * row_bytes, int(rows[-1] - rows[0] + 1) * row_bytes)


def _variables(header: IO[bytes]) -> dict[str, _Variable]:
    """Where each variable lies in a classic file without records. The netCDF libraries do not tell."""

    def number(form: str = ">I") -> int:
        return struct.unpack(form, header.read(struct.calcsize(form)))[0]

    def padded(count: int) -> bytes:
        return header.read(-(-count // 4) * 4)[:count]

    def list_length() -> int:
        number()  # the kind of list
        return number()

    def skip_attributes() -> None:
        for _ in range(list_length()):
            padded(number())
            padded(np.dtype(_TYPES[number()]).itemsize * number())

    offset_form = {b"CDF\x01": ">I", b"CDF\x02": ">Q"}[header.read(4)]
    if number():
        raise ValueError("records interleave their variables")
    dims = [(padded(number()).decode(), number()) for _ in range(list_length())]
    skip_attributes()
    variables = {}
    for _ in range(list_length()):
        name, own = padded(number()).decode(), [dims[number()] for _ in range(number())]
        skip_attributes()
        dtype, _ = np.dtype(_TYPES[number()]), number()
        names, shape = tuple(dim for dim, _ in own), tuple(size for _, size in own)
        variables[name] = _Variable(names, shape, dtype, number(offset_form))
    return variables
