"""The whole live path, against a server on the loopback."""

import dataclasses
import datetime as dt
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from synthetic import cpc_monthly, globe, psl

import tradewind as tw
from tradewind.data import live
from tradewind.data.remote import cache, catalogue, download

RONI, DIPOLE = "/cpc/Rnino34.ascii.txt", "/psl/dmi.had.long.data"
ERROR_PAGE = "<html><body>We have moved. 2026 12 0.5</body></html>"


def through_last_month(series):
    series = series.to_series()[-240:]
    return series.set_axis(
        pd.date_range(end=tw.timeline.iso(tw.timeline.this_month() - 1), periods=240, freq="MS")
    )


@pytest.fixture
def provider(server, sample):
    server.files[RONI] = cpc_monthly(through_last_month(sample.nino34))
    server.files[DIPOLE] = psl(through_last_month(sample.dmi)[:-2], "DMI HadISST1.1")
    return server


def test_each_revision_is_kept_and_a_repeat_is_not(provider):
    first = tw.data.fetch("rnino34", mirror=provider.url)
    assert tw.data.fetch("rnino34", mirror=provider.url).path == first.path
    original = provider.files[RONI]
    provider.files[RONI] = original.replace("-0.", " 0.")
    tw.data.fetch("rnino34", mirror=provider.url)
    assert [v.path.read_text() for v in tw.data.vintages("rnino34", mirror=provider.url)] == [
        original,
        provider.files[RONI],
    ]
    assert tw.data.vintages("rnino34") == []

    first.path.rename(first.path.with_name("20260301T000000000000Z"))
    then, now = (tw.read(name, mirror=provider.url).rnino34 for name in ("rnino34@2026-03-01", "rnino34"))
    assert then.sum() < now.sum()
    with pytest.raises(tw.InputError, match="cached by 2026-02-28"):
        tw.read("rnino34@2026-02-28", mirror=provider.url)


@pytest.mark.parametrize("status", [500, 503, 429, "cut", "silent", 200])
def test_a_passing_fault_is_retried(provider, status, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT", (10, 0.5 if status == "silent" else 30))
    provider.faults[RONI] += [(status, ERROR_PAGE if status == 200 else provider.files[RONI])] * 2
    vintage = tw.data.fetch("rnino34", mirror=provider.url)
    assert (vintage.problem, vintage.path.read_text()) == ("", provider.files[RONI])
    assert provider.requests == [RONI] * 3


@pytest.mark.parametrize(
    ("status", "cause"), [(404, "not found"), (429, "429"), (503, "503"), ("cut", "no whole answer")]
)
def test_a_lasting_fault_falls_back_on_the_cache(provider, status, cause):
    good = tw.data.fetch("rnino34", mirror=provider.url)
    provider.faults[RONI] += [(status, provider.files[RONI])] * 3
    again = tw.data.fetch("rnino34", mirror=provider.url)
    assert (again.path, cause in again.problem) == (good.path, True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: ERROR_PAGE, "web page"),
        (lambda text: "This service has ended.", "not a table"),
        (lambda text: text[:2000], "cut short"),
        (lambda text: text.replace("ANOM", "SOI"), "in place of rnino34"),
    ],
)
def test_a_bad_download_never_replaces_a_good_copy(provider, spoil, cause):
    good = tw.data.fetch("rnino34", mirror=provider.url)
    provider.files[RONI] = spoil(provider.files[RONI])
    again = tw.data.fetch("rnino34", mirror=provider.url)
    assert again.path == good.path
    assert cause in again.problem


@pytest.mark.parametrize("has_checksum", [True, False])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "",
        lambda text: text + "2099   1   0.50\n",
        lambda text: text + f"{tw.timeline.this_month() // 12 - 1}   1   0.50\n",
    ],
    ids=["empty", "a year in the future", "a later year"],
)
def test_a_bad_cached_copy_never_blocks_a_good_download(provider, sample, spoil, has_checksum):
    provider.files[RONI] = good = cpc_monthly(sample.nino34.to_series()[:240])
    path = tw.data.fetch("rnino34", mirror=provider.url).path
    path.write_text(spoil(good))
    if not has_checksum:
        next(path.parent.glob(".*.sha256")).unlink()
    again = tw.data.fetch("rnino34", mirror=provider.url)
    assert (again.problem, again.path.read_text()) == ("", good)


def test_a_damaged_field_is_downloaded_again_though_it_has_not_changed(server, tmp_path):
    globe(1).to_netcdf(tmp_path / "sst.nc")
    server.files["/psl/noaa.ersst.v6/sst.mnmean.nc"] = good = (tmp_path / "sst.nc").read_bytes()
    tw.data.fetch("ersst-v6", mirror=server.url).path.write_bytes(good[:-1000] + bytes(1000))
    assert tw.data.fetch("ersst-v6", mirror=server.url).path.read_bytes() == good


def test_psl_gets_one_request_at_a_time_and_long_pauses_when_it_refuses(monkeypatch):
    pauses, active, crowds = [], [], []

    def refuse(*_, **__):
        active.append(1)
        threading.Event().wait(0.01)
        crowds.append(len(active))
        active.pop()
        raise download.BusyError("429")

    monkeypatch.setattr(cache, "download", refuse)
    monkeypatch.setattr(cache.time, "sleep", pauses.append)
    with ThreadPoolExecutor(2) as pool:
        failures = [pool.submit(tw.data.fetch, name).exception for name in ("tna", "tsa")]
    assert all("429" in str(failure()) for failure in failures)
    assert (max(crowds), sorted(set(pauses))) == (1, [0, 6, 30, 120, 300])


def test_jmas_dipole_gets_its_name(server, sample):
    table = sample.dmi.to_series()[:30].round(2)
    rows = table.groupby([table.index.year, table.index.month]).first().unstack().fillna(99.9)
    server.files["/jma/DMI/anomaly"] = rows.set_axis(
        [name[:3] for name in tw.timeline.MONTH_NAMES], axis=1
    ).to_csv(sep=" ", index_label="")
    assert tw.read("dmi-jma", mirror=server.url).dmi.values.tolist() == table.tolist()


def test_the_live_outlook_then_the_cache_with_its_age(provider, command, tmp_path, monkeypatch):
    for name, source in catalogue.CATALOGUE.items():  # the default path, with the providers moved here
        folder = catalogue._PROVIDERS[source.server]
        monkeypatch.setitem(catalogue._PROVIDERS, f"{provider.url}/{folder[0]}", folder)
        monkeypatch.setitem(
            catalogue.CATALOGUE, name, dataclasses.replace(source, server=f"{provider.url}/{folder[0]}")
        )
    assert command("outlook", "--guidance", "none", "--out", tmp_path / "live").status == 0
    live = json.loads((tmp_path / "live/outlook.json").read_text())
    assert (live["status"], live["init"]) == ("current", f"{dt.datetime.now(dt.UTC):%Y-%m}")
    assert [index["name"] for index in live["indices"]] == ["roni", "dmi"]
    assert any("Dipole Mode Index is 2 months late" in note for note in live["notes"])
    assert "cached copies" not in (tmp_path / "live/index.html").read_text()

    provider.stop()
    os.utime(tw.data.vintages("rnino34")[0].path, (0, time.time() - 9.5 * 86400))
    assert "9 days old" in command("outlook", "--guidance", "none", "--out", tmp_path / "cached").err
    assert "Rnino34.ascii.txt, 9 days old" in (tmp_path / "cached/index.html").read_text()
    assert json.loads((tmp_path / "cached/outlook.json").read_text())["indices"] == live["indices"]
    assert command("data", "fetch", "rnino34").status == 2


def test_with_no_network_and_no_cache_it_stops_and_names_the_sample(server, command, tmp_path):
    server.stop()
    result = command("outlook", "--mirror", server.url, "--out", tmp_path / "out")
    assert result.status == 2
    assert "--data sample" in result.err
    assert not (tmp_path / "out").exists()


def test_a_folder_is_a_mirror(provider, tmp_path, command):
    (tmp_path / "Rnino34.ascii.txt").write_text(provider.files[RONI])
    assert command("data", "fetch", "rnino34", "--mirror", tmp_path).status == 0
    assert f"{dt.datetime.now(dt.UTC):%Y-%m-%d}" in command("data", "list", "--mirror", tmp_path).out


def test_the_frozen_source_is_not_a_default():
    assert not [s for s in catalogue.CATALOGUE.values() if s.default and s.file.startswith("ersst5")]


def test_the_providers_own_files_through_the_catalogue(real, server):
    copies = {"/pmel/wwv.dat": "pmel/wwv.2021-02.dat", "/cpc/wpac850": "cpc/wpac850.rebuilt"}
    copies |= {f"/{path.parent.name}/{path.name}": path for path in real.glob("*/*") if path.is_file()}
    server.files.update({address: (real / file).read_bytes() for address, file in copies.items()})
    then = tw.outlook(mirror=server.url, as_of="2015-04", model="linear").summary
    assert [index["name"] for index in then["indices"]] == ["roni", "nino34", "dmi"]
    assert {"wwv", "u850_w", "tna"} <= {row["name"] for row in then["sources"] if row["role"] == "predictor"}
    assert then["indices"][1]["source"] == "detrend.nino34.ascii.txt"
    assert live.read_live(mirror=server.url).nino34.source == "nina34.anom.data"
