"""Fetches the ensemble means of SST that CPC serves for the North American Multi-Model Ensemble."""

import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from tradewind import timeline
from tradewind.data.remote.cache import with_retries
from tradewind.data.remote.download import PermanentError, SilentError, answer, is_server
from tradewind.data.remote.issues import Download, Request
from tradewind.data.remote.latitude_band import download_band
from tradewind.errors import InputError, UnavailableError
from tradewind.prepare.ocean_indices import SST_BOXES
from tradewind.runtime.progress import reported

HOST, FOLDER = "https://ftp.cpc.ncep.noaa.gov", "International/nmme/netcdf"
CREDIT = "the North American Multi-Model Ensemble and its centres, from NOAA Climate Prediction Center"
# An issue that has all of these is complete. Any other model in its folder is used too.
MODELS = ("CFSv2", "CanESM5", "GEM5.2_NEMO", "NASA_GEOS5v2", "NCAR_CCSM4", "NCAR_CESM1")
CONNECTIONS = 4
TIMEOUT = (3.0, 5.0)  # short, since an outlook can do without guidance
MAX_FAILURES = 4  # files that got no answer, after which the server is left alone
_FILE = re.compile(r".+\.tmpsfc\.(\d{4})(\d\d)\.ENSMEAN\.fcst\.nc")


def downloads(request: Request) -> Iterator[Download]:
    """Fetch each model's files of an issue and of the same month in earlier years, unless they are cached."""
    folder, models = _issue_folder(request)
    wanted = []
    for model in models:
        matches = filter(None, map(_FILE.fullmatch, _listing(f"{folder}/{model}") or ()))
        files = {timeline.month_of(int(match[1]), int(match[2])): match[0] for match in matches}
        if request.issue in files:
            starts = set(range(request.issue, 0, -12)) & set(files) - request.cached(model)
            wanted += [(model, start, f"{folder}/{model}/{files[start]}") for start in sorted(starts)]
    with closing(_fetched(wanted, request.failed)) as fetched:
        yield from fetched


def _issue_folder(request: Request) -> tuple[str, list[str]]:
    """The folder that has the issue, and its models. The newest folder of a month has all earlier years."""
    roots = [f"{HOST}/{FOLDER}"]
    if request.mirror:
        mirror = str(request.mirror).rstrip("/")
        roots = [f"{mirror}{part}" for part in ("/cpc", "", "/nmme", f"/{FOLDER}", f"/cpc/{FOLDER}")]
    later = range(request.issue, timeline.this_month() + 1, 12)
    for issue in dict.fromkeys([request.issue, *later[::-1][:2]]):
        name = f"{timeline.season_name(issue, 1).lower()}{timeline.year_of(issue)}ic"
        for root in roots:
            if (entries := _listing(f"{root}/{name}")) is not None:
                is_model = re.compile(r"(?!NMME$)[A-Za-z][\w.-]*(?<!\.nc)(?<!\.txt)(?<!\.html)").fullmatch
                return f"{root}/{name}", list(filter(is_model, entries))
    return "", []


def _listing(folder: str) -> list[str] | None:
    """The names in a folder, or None if it does not exist."""
    if not is_server(folder):
        return sorted(path.name for path in Path(folder).iterdir()) if Path(folder).is_dir() else None

    def links() -> list[str] | None:
        try:
            with answer(f"{folder}/", {}, TIMEOUT) as response:
                return (
                    None
                    if response is None
                    else re.findall(r"""(?i)href=["']([^"'?#]+)["']""", response.text)
                )
        except SilentError as error:
            raise PermanentError(str(error)) from error

    try:
        found = with_retries(links, longest_pause=TIMEOUT[0])
    except InputError as error:
        raise UnavailableError(str(error)) from error
    if found is None:
        return None
    # A link that leads out of the folder, as to its parent, names nothing in it.
    own = folder.rpartition("/")[2]
    names = (unquote(link).removeprefix("./").rpartition(f"/{own}/")[2].rstrip("/") for link in found)
    return sorted({name for name in names if re.fullmatch(r"\w[\w.-]*", name)})


def _fetched(
    wanted: list[tuple[str, int, str]], failed: Callable[[str], None]
) -> Generator[Download, None, None]:
    """Download a few files at a time. They are read in this thread, as netCDF's library needs."""
    failures = 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CONNECTIONS) as pool:
        try:
            jobs = [
                pool.submit(_band, address, Path(scratch, str(k))) for k, (*_, address) in enumerate(wanted)
            ]
            for (model, start, address), job in reported(
                list(zip(wanted, jobs, strict=True)), "Fetching NMME"
            ):
                try:
                    yield Download(model, [start], job.result(), address)
                except (InputError, OSError) as error:
                    failures += not isinstance(error, PermanentError)
                    if failures >= MAX_FAILURES:
                        raise UnavailableError(str(error)) from error
                    failed(str(error))
        finally:
            pool.shutdown(cancel_futures=True)


def _band(address: str, path: Path) -> Path:
    if not is_server(address):
        return Path(address)
    tropics = SST_BOXES["tropics"]
    with_retries(
        partial(download_band, address, path, tropics.south, tropics.north, TIMEOUT), longest_pause=TIMEOUT[1]
    )
    return path
