"""Turns a file's bytes into text."""

import contextlib
import re

from tradewind.errors import InputError

# Spreadsheets save these. Rarer code pages would outscore them by chance, since a table has few letters.
_UTF = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_WINDOWS_PAGES = [f"cp{page}" for page in (874, 932, 949, 950, *range(1250, 1258))]
_LEGACY = [*_WINDOWS_PAGES, "gb18030", "euc_jp", "koi8_r"]
_WESTERN, _TIE = "cp1252", 0.01
_NUMBERS = re.compile(rb"[-\d.,;\t\r\n ]{8,}")


def decode(content: bytes) -> str:
    """The text of a file in any encoding, without its byte-order mark."""
    has_zero_bytes = b"\0" in content
    if not has_zero_bytes:
        with contextlib.suppress(UnicodeDecodeError):
            return content.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    matches = from_bytes(_NUMBERS.sub(b"\n", content), cp_isolation=_UTF if has_zero_bytes else _LEGACY)
    if (best := matches.best()) is None:
        raise InputError("it is not text, a workbook or netCDF. Save it as one of those.")
    # A lone "ñ" or "°" fits many code pages equally well, and the Western one is the likeliest.
    western = [match for match in matches if _WESTERN in match.could_be_from_charset]
    ties = (m for m in western if m.coherence > best.coherence - _TIE and m.chaos < best.chaos + _TIE)
    return content.decode(next(ties, best).encoding, errors="replace").removeprefix("\ufeff")
