"""Fetches the ensemble means that CPC serves for the North American Multi-Model Ensemble."""

import re
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from tradewind import timeline
from tradewind.data.remote.cache import with_retries
from tradewind.data.remote.catalogue import CPC_NMME
from tradewind.data.remote.download import PermanentError, SilentError, answer, is_server
from tradewind.data.remote.issues import Download, Request
from tradewind.data.remote.latitude_band import download_band
from tradewind.errors import InputError, UnavailableError
from tradewind.prepare.ocean_indices import SST_BOXES
from tradewind.prepare.regions import Box
from tradewind.runtime.progress import reported

HOST, FOLDER = CPC_NMME, "International/nmme/netcdf"
CREDIT = "the North American Multi-Model Ensemble and its centres, from NOAA Climate Prediction Center"
# An issue that has all of these is complete. Any other model in its folder is used too.
MODELS = ("CFSv2", "CanESM5", "GEM5.2_NEMO", "NASA_GEOS5v2", "NCAR_CCSM4", "NCAR_CESM1")
CONNECTIONS = 4
TIMEOUT = (3.0, 5.0)  # short, since an outlook can do without guidance
MAX_FAILURES = 4  # files that got no answer, after which the server is left alone


def issues(mirror: str | Path | None) -> list[int]:
    """The months whose folders the provider lists; or if it lists none, the last twelve and this one."""
    now = timeline.this_month()
    months = {_folder_name(month): month for month in range(timeline.month_of(2011), now + 1)}
    listed = ([months[name] for name in _listing(root) or () if name in months] for root in _roots(mirror))
    return next(filter(None, listed), list(range(now - 12, now + 1)))


def downloads(
    request: Request, variable: str = "tmpsfc", box: Box = SST_BOXES["tropics"], only: Sequence[str] = ()
) -> Iterator[Download]:
    """Fetch each model's files of an issue and of the same month in earlier years, unless they are cached.

    They hold the latitudes of the ``box``. ``only`` names the models in lower case, if not all are wanted.
    """
    folder, models = _issue_folder(request)
    pattern, wanted = re.compile(rf".+\.{variable}\.(\d{{4}})(\d\d)\.ENSMEAN\.fcst\.nc"), []
    for model in [model for model in models if not only or model.lower() in only]:
        matches = filter(None, map(pattern.fullmatch, _listing(f"{folder}/{model}") or ()))
        files = {timeline.month_of(int(match[1]), int(match[2])): match[0] for match in matches}
        if request.issue in files:
            starts = set(range(request.issue, 0, -12)) & set(files) - request.cached(model)
            wanted += [(model, start, f"{folder}/{model}/{files[start]}") for start in sorted(starts)]
    with closing(_fetched(wanted, box, request.failed)) as fetched:
        yield from fetched


def _roots(mirror: str | Path | None) -> list[str]:
    if not mirror:
        return [f"{HOST}/{FOLDER}"]
    return [
        f"{str(mirror).rstrip('/')}{part}" for part in ("/cpc", "", "/nmme", f"/{FOLDER}", f"/cpc/{FOLDER}")
    ]


def _folder_name(issue: int) -> str:
    return f"{timeline.season_name(issue, 1).lower()}{timeline.year_of(issue)}ic"


def _issue_folder(request: Request) -> tuple[str, list[str]]:
    """The folder that has the issue, and its models. The newest folder of a month has all earlier years."""
    later = range(request.issue, timeline.this_month() + 1, 12)
    for issue in dict.fromkeys([request.issue, *later[::-1][:2]]):
        name = _folder_name(issue)
        for root in _roots(request.mirror):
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
    wanted: list[tuple[str, int, str]], box: Box, failed: Callable[[str], None]
) -> Generator[Download, None, None]:
    """Download a few files at a time. They are read in this thread, as netCDF's library needs."""
    failures = 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CONNECTIONS) as pool:
        try:
            jobs = [
                pool.submit(_band, address, Path(scratch, str(k)), box)
                for k, (*_, address) in enumerate(wanted)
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


def _band(address: str, path: Path, box: Box) -> Path:
    if not is_server(address):
        return Path(address)
    with_retries(
        partial(download_band, address, path, box.south, box.north, TIMEOUT), longest_pause=TIMEOUT[1]
    )
    return path
