"""Asks the Climate Data Store for the seasonal forecasts of SST of the Copernicus Climate Change Service."""

import datetime as dt
import json
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tradewind import timeline
from tradewind.data.remote import cds
from tradewind.data.remote.cache import with_retries
from tradewind.data.remote.download import PermanentError, download
from tradewind.data.remote.issues import Download, Request
from tradewind.errors import InputError, UnavailableError
from tradewind.prepare.ocean_indices import SST_BOXES
from tradewind.runtime import atomic
from tradewind.runtime.progress import reported

CREDIT = "the Copernicus Climate Change Service and its centres"
DATASET = "seasonal-monthly-single-levels"
# NCEP's and ECCC's models are left to NMME, which has them at longer leads.
SYSTEMS = ("ecmwf/51", "ukmo/610", "meteo_france/9", "dwd/22", "cmcc/4", "jma/4", "bom/2")
HINDCAST_YEARS = range(1993, 2017)
ECMWF_RELEASE_DAY, RELEASE_DAY = 6, 10
POLL_SECONDS = 5.0


class _Order(NamedTuple):
    """One request to the store: a system's forecasts from one calendar month of some years."""

    system: str
    starts: list[int]

    @property
    def file(self) -> str:
        """Its name in a mirror, such as ``c3s.ecmwf.51.1993-2016.10.nc``."""
        years = "-".join(dict.fromkeys(str(timeline.year_of(self.starts[k])) for k in (0, -1)))
        return f"c3s.{self.system.replace('/', '.')}.{years}.{timeline.calendar_month(self.starts[0]):02d}.nc"


def systems_named(text: str) -> Sequence[str]:
    """Read a list such as ``ecmwf/51,dwd/22``. An empty one means `SYSTEMS`."""
    systems = [word.strip().lower() for word in text.split(",")] if text else SYSTEMS
    if wrong := [system for system in systems if not re.fullmatch(r"[a-z_]+/\d+", system)]:
        raise InputError(f"{wrong[0]!r} is not a system of C3S. Write them as in c3s:ecmwf/51,dwd/22.")
    return systems


def downloads(systems: Sequence[str], request: Request) -> Iterator[Download]:
    """Fetch each system's issue and then its hindcasts, one request at a time, unless they are cached."""
    month = timeline.calendar_month(request.issue)
    hindcasts = [timeline.month_of(year, month) for year in HINDCAST_YEARS]
    with tempfile.TemporaryDirectory() as scratch:
        store, refused = _Store(request, Path(scratch, "download")), set()
        if waiting := store.waiting_order():
            yield from store.fetch(waiting)
            refused = set() if request.cached(waiting.system) & set(waiting.starts) else {waiting.system}
        for system in reported(systems, "Fetching C3S"):
            if system in refused or not _is_released(system, request.issue):
                continue
            if request.issue not in request.cached(system) and request.issue > hindcasts[-1]:
                yield from store.fetch(_Order(system, [request.issue]))
                if request.issue not in request.cached(system):
                    continue
            if not request.cached(system) & set(hindcasts):
                yield from store.fetch(_Order(system, hindcasts))


def _is_released(system: str, issue: int) -> bool:
    day = ECMWF_RELEASE_DAY if system.startswith("ecmwf") else RELEASE_DAY
    return issue < timeline.this_month() or dt.datetime.now(dt.UTC).day >= day


class _Store:
    """The account's place in the queue. A request that is left waiting is recorded for the next run."""

    def __init__(self, request: Request, path: Path) -> None:
        self.request, self.path, self.record = request, path, request.folder / "waiting"
        self.client: Any = None

    def waiting_order(self) -> _Order | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return _Order(*json.loads(self.record.read_text())["order"])
        return None

    def fetch(self, order: _Order) -> Iterator[Download]:
        """The order's file, or nothing if it is refused."""
        try:
            if self.request.mirror:
                self._from_mirror(order, str(self.request.mirror).rstrip("/"))
            else:
                self._from_store(order)
        except cds.TryLaterError as error:
            raise UnavailableError(str(error)) from error
        except PermanentError as error:
            self.record.unlink(missing_ok=True)
            self.request.failed(f"{order.system}: {error}")
        except InputError as error:
            raise UnavailableError(str(error)) from error
        else:
            yield Download(order.system, order.starts, self.path, order.file)

    def _from_mirror(self, order: _Order, mirror: str) -> None:
        addresses = [f"{mirror}/cds/{order.file}", f"{mirror}/{order.file}"]
        with_retries(lambda: download(addresses, self.path, "", is_field=True))

    def _from_store(self, order: _Order) -> None:
        if self.client is None:
            try:
                self.client = cds.client(
                    "C3S", wait_until_complete=False, timeout=5, retry_max=1, sleep_max=1
                )
            except PermanentError as error:
                raise UnavailableError(str(error)) from error
        with cds.refusals_explained("C3S"):
            if order == self.waiting_order():
                job = self.client.client.get_remote(json.loads(self.record.read_text())["id"])
            else:
                job = self.client.retrieve(DATASET, _selection(order))
                with atomic.replacing(self.record) as scratch:
                    scratch.write_text(json.dumps({"order": order, "id": job.request_id}))
            while time.monotonic() < self.request.deadline:
                if job.results_ready:
                    job.download(str(self.path))
                    self.record.unlink(missing_ok=True)
                    return
                time.sleep(POLL_SECONDS)
        raise UnavailableError(
            f"the request for {order.system} is still in the Climate Data Store's queue. The next run "
            "takes it up, and `tradewind data fetch c3s` waits for all of them"
        )


def _selection(order: _Order) -> dict[str, Any]:
    (centre, system), tropics = order.system.split("/"), SST_BOXES["tropics"]
    return {
        "originating_centre": centre,
        "system": system,
        "variable": ["sea_surface_temperature"],
        "product_type": ["monthly_mean"],
        "year": [str(timeline.year_of(start)) for start in order.starts],
        "month": [f"{timeline.calendar_month(order.starts[0]):02d}"],
        "leadtime_month": [str(lead) for lead in range(1, 7)],
        "area": [tropics.north, -180, tropics.south, 180],
        "data_format": "netcdf",
    }
