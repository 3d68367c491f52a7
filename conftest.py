import os
import re
import socket
import sys
import tempfile
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import tradewind as tw
from tradewind.cli import main
from tradewind.data.remote import cache

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """The tests and their processes share compiled code, and leave the user's own cache alone."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ |= {"JAX_COMPILATION_CACHE_DIR": folder.name, "TRADEWIND_CACHE": folder.name}
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.3"


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRADEWIND_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("TRADEWIND_MIRROR", raising=False)
    monkeypatch.delenv("CDSAPI_KEY", raising=False)
    monkeypatch.setenv("CDSAPI_RC", str(tmp_path / "cdsapirc"))
    monkeypatch.setattr(cache, "PAUSES", (0, 0, 0))


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        assert host == "127.0.0.1", f"a test tried to reach {host}"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(scope="session")
def sample():
    return tw.read("sample")


@pytest.fixture(scope="session")
def real():
    folder = (
        Path(os.environ.get("TRADEWIND_TEST_DATA", Path(__file__).parents[1] / "shared/data")) / "indices"
    )
    if not folder.is_dir():
        pytest.skip(f"the providers' files are not in {folder}; set TRADEWIND_TEST_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def fields(real):
    return real.parent / "fields"


@pytest.fixture(scope="session")
def ersst(fields):
    return fields / "ersstv5_sst_2deg_185401-202012.nc"


@pytest.fixture
def resuming(tmp_path):
    with tw.resumable(tmp_path / "checkpoints"):
        yield


@pytest.fixture
def read_text(tmp_path):
    def read(text, name="table.txt", **options):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        return tw.read(path, **options)

    return read


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tradewind", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=printed.out, err=printed.err)

    return run


@pytest.fixture
def server():
    """A provider on the loopback. It gives the ``(status, body)`` in ``faults`` first, then ``files``.

    It lists its folders, and serves ranges while it ``takes_ranges``. ``sent`` has each body's size.
    """
    files, faults, requests, answers, sent = {}, defaultdict(list), [], [], []

    def usual_answer(path):
        inside = [name.removeprefix(path) for name in files if path.endswith("/") and name.startswith(path)]
        entries = sorted({"".join(name.partition("/")[:2]) for name in inside})
        links = "".join(
            f'<a href="{link}">{link}</a>\n' for link in ("?C=N;O=D", "/International/", *entries)
        )
        return (200, files[path]) if path in files else (200, links) if inside else (404, "")

    class Provider(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            status, body = faults[self.path].pop(0) if faults[self.path] else usual_answer(self.path)
            if status == "silent":
                self.rfile.read(1)  # until the client gives up
                return
            modified = str(hash(body))
            if self.headers["If-Modified-Since"] == modified:
                status, body = 304, ""
            body = body.encode() if isinstance(body, str) else body
            size, asked = len(body), re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            if asked and status == 200 and provider.takes_ranges:
                status, body = 206, body[int(asked[1]) : int(asked[2]) + 1]
            answers.append(status)
            sent.append(len(body))
            self.send_response(200 if status == "cut" else status)
            if status == 206:
                self.send_header("Content-Range", f"bytes {asked[1]}-{int(asked[1]) + len(body) - 1}/{size}")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Last-Modified", modified)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if status == "cut" else body)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    httpd = Server(("127.0.0.1", 0), Provider)
    threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()

    def stop():
        httpd.shutdown()
        httpd.server_close()

    url = f"http://127.0.0.1:{httpd.server_port}"
    provider = SimpleNamespace(url=url, files=files, faults=faults, stop=stop, takes_ranges=True)
    provider.requests, provider.answers, provider.sent = requests, answers, sent
    yield provider
    stop()
