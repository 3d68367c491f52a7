"""Where results may go: never over an input, a user's own file, or an issued outlook."""

import glob
import hashlib
import json
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tradewind.data.archives.recognition import holds_forecasts
from tradewind.data.gridded.containers import gridded_files, is_zarr
from tradewind.data.remote.catalogue import CATALOGUE
from tradewind.errors import InputError
from tradewind.runtime import atomic
from tradewind.runtime.checksums import checksum, source_checksum

Summary = Mapping[str, Any]

PAGE = "index.html"
RAIN = "rain.nc"  # only in an outlook that was asked for rain
# Each kind of outlook by the file that holds its summary, and all its files.
OUTLOOKS = {"outlook.json": (PAGE, "forecast.nc", "outlook.json", RAIN), "annual.json": (PAGE, "annual.json")}
_VARYING_KEYS = ("made", "notes", "sources")  # what may differ between two runs of the same job
# The page ends with the checksums of what was written with it, so the folder needs no extra file.
_CHECKSUMS = re.compile(rb"\n<!-- checksums (\{[^\n]*\}) -->\n")


def check_file(out: str | Path | None, inputs: Iterable[object], mirror: str | Path | None = None) -> None:
    """Refuse to write one file over an input, over part of a result, or over a user's file beside one."""
    if out is None:
        return
    if (path := Path(out)).is_dir():
        raise InputError(f"{out} is a folder, but this result is one file. Give the file's name.")
    _check_not_read(path, inputs, mirror)
    if any(path.name in files and _summary(path.parent, name) for name, files in OUTLOOKS.items()):
        raise InputError(
            f"{out} belongs to an outlook, which only a new issue replaces. Choose another name."
        )
    recorded = _recorded_checksums(path.parent)
    if path.exists() and recorded and (path.name in recorded or not _is_our_export(path)):
        owner = "is one of them" if path.name in recorded else "was not written by Tradewind"
        raise InputError(f"{path.parent} holds results, and {path.name} {owner}. Choose another name.")


def is_in_result(path: Path) -> bool:
    """Whether a file was written with the page beside it."""
    return path.name in _recorded_checksums(path.parent)


def check_folder(
    folder: str | Path | None,
    names: Iterable[str],
    inputs: Iterable[object] = (),
    *,
    is_reissue: bool = False,
) -> None:
    """Refuse a folder in which writing the files ``names`` would lose something."""
    if folder is None:
        return
    folder, names, inputs = Path(folder), list(names), list(inputs)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but these results need a folder. Choose another name.")
    for name in names:
        _check_not_read(folder / name, inputs)
    for name in OUTLOOKS:
        summary = _summary(folder, name)
        if summary and (name not in names or (is_reissue and summary["status"] != "reissued")):
            raise _outlook_error(folder, summary)
    recorded = _recorded_checksums(folder)
    for name in names:
        if (folder / name).exists() and not _is_ours(folder / name, recorded):
            cause = "changed after Tradewind wrote it" if name in recorded else "not written by Tradewind"
            raise InputError(
                f"{folder / name} was {cause}, and this result would replace it. "
                "Move it, or choose another folder."
            )


def write_folder(
    folder: str | Path,
    page: str,
    writers: Mapping[str, Callable[[Path], object]],
    *,
    inputs: Iterable[object] = (),
    outlook: Summary | None = None,
    outdated: str = "",
) -> Path:
    """Write a page and its files, and only then let them replace the earlier ones. Returns the page's path.

    ``outlook`` is the summary, if the result is one; a different earlier issue then moves to ``earlier/``.
    Tradewind's earlier files whose names match the pattern ``outdated`` are deleted, unless they are inputs.
    """
    folder, inputs = Path(folder), list(inputs)
    is_reissue = outlook is not None and outlook["status"] == "reissued"
    check_folder(folder, [PAGE, *writers], inputs, is_reissue=is_reissue)
    recorded = _recorded_checksums(folder)
    stale = [
        path
        for path in folder.glob("*")
        if re.fullmatch(outdated, path.name) and path.name not in writers
        if (path.name in recorded or not recorded) and _is_ours(path, recorded) and not _is_read(path, inputs)
    ]
    checksums = {name: checksum for name, checksum in recorded.items() if folder / name not in stale}
    with ExitStack() as stack:
        page_scratch = stack.enter_context(atomic.replacing(folder / PAGE))
        for name, write in writers.items():
            scratch = stack.enter_context(atomic.replacing(folder / name))
            write(scratch)
            atomic.flush(scratch)
            checksums[name] = checksum(scratch)
        checksums[PAGE] = hashlib.sha256(content := page.encode(errors="replace")).hexdigest()
        page_scratch.write_bytes(content + f"\n<!-- checksums {json.dumps(checksums)} -->\n".encode())
        atomic.flush(page_scratch)
        for name in OUTLOOKS.keys() & writers.keys():
            _keep_earlier_issue(folder, name, outlook or {})
    for path in stale:
        path.unlink(missing_ok=True)
    return folder / PAGE


def default_folder(name: str, outlook: Summary) -> Path:
    """The folder ``name``; or for a reissue, ``reissued-name`` if ``name`` holds an issued outlook."""
    summaries = [summary for kind in OUTLOOKS if (summary := _summary(Path(name), kind))]
    if outlook["status"] == "reissued" and any(summary["status"] != "reissued" for summary in summaries):
        return Path(f"reissued-{name}")
    return Path(name)


def _check_not_read(out: Path, inputs: Iterable[object], mirror: str | Path | None = None) -> None:
    if _is_read(out, list(inputs), mirror):
        raise InputError(f"{out} is a file being read. Write to another name, so that nothing is lost.")


def _is_read(out: Path, inputs: Sequence[object], mirror: str | Path | None = None) -> bool:
    """Whether a file is one of the inputs.

    An input is a file, ``NAME=FILE``, a pattern, a folder, a catalogue name in a mirror, or data from `read`.
    """
    if not out.exists():
        return False
    arrays = [data for data in inputs if isinstance(data, xr.DataArray)]
    arrays += [array for data in inputs if isinstance(data, xr.Dataset) for array in data.values()]
    checksums = {array.attrs.get("sha256") for array in arrays if array.attrs.get("source") == out.name}
    if checksums and source_checksum(out) in checksums:
        return True
    for text in (os.fspath(source) for source in inputs if isinstance(source, str | os.PathLike)):
        names = [text.split("=", count)[-1] for count in range(3)]  # guidance may have two names
        if mirror and (source := CATALOGUE.get(text.lower())):
            names += [address.replace("{year}", "*") for address in source.addresses(str(mirror))]
        for path in (Path(os.path.expanduser(name)) for name in names if name):  # noqa: PTH111
            if path.is_dir():
                # A folder of guidance is read with its subfolders and its tables.
                is_inside = path.resolve() in out.resolve().parents
                if is_inside and out.is_file() and not _is_our_export(out) and holds_forecasts(out):
                    return True
                files = list(path.rglob("*")) if is_zarr(path) else gridded_files(path)
            else:
                files = [path] if path.exists() else list(map(Path, glob.glob(str(path))))  # noqa: PTH207
            if any(file.exists() and file.samefile(out) for file in files):
                return True
    return False


def _summary(folder: Path, name: str) -> Summary | None:
    """The summary of the outlook in a folder, if it holds one of that kind."""
    with suppress(OSError, ValueError, TypeError):
        summary = json.loads((folder / name).read_bytes())
        if {"init", "status", "tradewind_version"} <= set(summary):
            return summary
    issued = [folder / file for file in OUTLOOKS[name] if file.endswith(".nc") and _is_issued(folder / file)]
    return {"init": "unknown", "status": _attributes(issued[0])["status"]} if issued else None


def _is_issued(path: Path) -> bool:
    """Whether a netCDF file is part of an outlook."""
    return path.is_file() and {"status", "tradewind_version"} <= set(_attributes(path))


def _outlook_error(folder: Path, summary: Summary) -> InputError:
    return InputError(
        f"{folder} holds the outlook from {summary['init']}, which this result would replace. "
        "Choose another folder with --out."
    )


def _keep_earlier_issue(folder: Path, name: str, outlook: Summary) -> None:
    """Copy an issued outlook to ``earlier/`` before a different one replaces it, so it can be verified."""
    earlier = _summary(folder, name)
    if not earlier or earlier["status"] == "reissued":
        return
    ignored = dict.fromkeys(_VARYING_KEYS)
    if {**earlier, **ignored} == json.loads(json.dumps({**outlook, **ignored})):
        return
    if earlier["status"] == "current" != outlook["status"] and outlook["init"] < earlier["init"]:
        raise _outlook_error(folder, earlier)
    month = re.sub(r"[^\w-]", "", str(earlier["init"]))
    candidates = (folder / "earlier" / (month if k == 1 else f"{month}-{k}") for k in count(1))
    archive = next(archive for archive in candidates if not archive.exists())
    archive.mkdir(parents=True)
    for file in OUTLOOKS[name]:
        if _is_issued(folder / file) if file == RAIN else (folder / file).exists():
            shutil.copy2(folder / file, archive)


def _recorded_checksums(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, IndexError):
        return dict(json.loads(_CHECKSUMS.findall((folder / PAGE).read_bytes())[-1]))
    return {}


def _is_ours(path: Path, recorded: Mapping[str, str]) -> bool:
    """Whether Tradewind wrote a file: by its checksum or, if the page records none, by its content."""
    if not path.is_file():
        return False
    if path.name == PAGE and PAGE in recorded:
        return hashlib.sha256(_CHECKSUMS.sub(b"", path.read_bytes())).hexdigest() == recorded[PAGE]
    if path.name in recorded:
        return checksum(path) == recorded[path.name]
    if path.name == RAIN:  # a record of rain that `data convert` wrote may have that name too
        return _is_issued(path)
    if path.suffix == ".nc":
        return "tradewind_version" in _attributes(path)
    if path.suffix == ".npz":
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as arrays:
            return "tradewind_version" in str(arrays["manifest"])
    signatures = {
        ".html": rb"Made with Tradewind [\w.]+\.</p>\s*</footer>",
        ".json": rb'"tradewind_version": |"measured": [^\n]*\s*"verdict": ',
        ".csv": rb"\A[^\n]*rmse(_difference)?_low,[^\n]*coverage_80",
    }
    return path.suffix in signatures and bool(re.search(signatures[path.suffix], path.read_bytes()))


def _is_our_export(path: Path) -> bool:
    """As `_is_ours`, but also for tables from `predict` or a data command, by their first line."""
    with path.open("rb") as file:
        opening = file.read(20)
    return opening.startswith((b"xmlns:cpt", b"model,target,", b"time,", b"test,")) or _is_ours(path, {})


def _attributes(path: Path) -> Mapping[Any, Any]:
    with suppress(OSError, ValueError), xr.open_dataset(path, engine="netcdf4", decode_cf=False) as dataset:
        return dataset.attrs
    return {}
