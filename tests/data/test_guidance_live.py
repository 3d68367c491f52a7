import os
from types import SimpleNamespace

import numpy as np
import pytest
import requests
from forecast_files import JUNE_2015, c3s_file, classic_bytes, cpc_file, cpc_name

import tradewind as tw
from tradewind import timeline
from tradewind.data.guidance import live, read_guidance
from tradewind.data.remote import c3s, era5, nmme
from tradewind.data.remote.download import PermanentError
from tradewind.workflows.guidance import outlook_guidance

CFS = "NCEP CFSv2: nino34"


@pytest.fixture(autouse=True)
def in_june_2015(monkeypatch):
    monkeypatch.setattr(timeline, "this_month", lambda: JUNE_2015)


def publish(files, issue, models=("CFSv2",), years=2, **options):
    """Put an issue on the server. A forecast's anomaly is a tenth of its year in the century."""
    folder = f"/cpc/{timeline.season_name(issue, 1).lower()}{timeline.year_of(issue)}ic"
    for model in models:
        for start in issue - 12 * np.arange(years):
            forecast = cpc_file(model, start, [timeline.year_of(start) % 100 / 10] * 3, **options)
            files[f"{folder}/{model}/{cpc_name(model, start)}"] = classic_bytes(forecast)
        files[f"{folder}/{model}/{cpc_name(model, issue, 'prate')}"] = b"rain"


def read(mirror, start=JUNE_2015, source="nmme"):
    notes = []
    return read_guidance(source, mirror, notes, start), " ".join(notes)


def starts_of(series):
    return [timeline.iso(start) for start in timeline.months_of(series.time.values)]


def fetched(server):
    return sorted({path.rpartition("/")[2] for path in server.requests if path.endswith(".nc")})


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_only_the_tropics_are_fetched_and_only_once(server, takes_ranges):
    server.takes_ranges = takes_ranges
    publish(server.files, JUNE_2015, step=1)
    found, notes = read(server.url)
    np.testing.assert_allclose(found[CFS], [[28.4] * 3, [28.5] * 3], atol=1e-3)
    np.testing.assert_allclose(found["NCEP CFSv2: dmi"], 27.5, atol=1e-3)
    share = sum(server.sent) / sum(map(len, server.files.values()))
    assert (notes, share) == ("", pytest.approx(41 / 181 if takes_ranges else 1, abs=0.01))
    server.requests.clear()
    assert read(server.url)[0][CFS].identical(found[CFS])
    assert not server.requests


def test_months_accumulate_and_hindcasts_are_not_fetched_again(server, monkeypatch):
    publish(server.files, JUNE_2015 - 1)
    assert starts_of(read(server.url)[0][CFS]) == ["2014-05", "2015-05"]  # June's is not out
    monkeypatch.setattr(timeline, "this_month", lambda: JUNE_2015 + 12)
    publish(server.files, JUNE_2015 + 11, years=3)
    server.requests.clear()
    assert starts_of(read(server.url, JUNE_2015 + 11)[0][CFS]) == ["2014-05", "2015-05", "2016-05"]
    assert fetched(server) == [cpc_name("CFSv2", JUNE_2015 + 11)]
    assert starts_of(read(server.url, JUNE_2015)[0][CFS]) == ["2014-05", "2015-05"]


def test_a_reissue_comes_from_the_newest_folder_of_its_month(server, tmp_path):
    publish(server.files, JUNE_2015, years=3)
    assert starts_of(read(server.url, JUNE_2015 - 12)[0][CFS]) == ["2013-06", "2014-06"]
    assert cpc_name("CFSv2", JUNE_2015) not in fetched(server)
    for name, content in server.files.items():
        path = tmp_path / "mirror" / name.removeprefix("/cpc/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    assert len(read(tmp_path / "mirror")[0][CFS]) == 3


def test_a_late_model_and_a_bad_file_are_taken_up_later(server, tmp_path):
    publish(server.files, JUNE_2015)
    old, new = (f"/cpc/jun2015ic/CFSv2/{cpc_name('CFSv2', start)}" for start in (JUNE_2015 - 12, JUNE_2015))
    server.faults[old], server.faults[new] = [(200, "<html>Moved</html>")], [(503, ""), ("cut", "half")]
    found, notes = read(server.url)
    assert starts_of(found[CFS]) == ["2015-06"]
    assert notes.startswith("NMME could not be fetched in full") and old in notes
    assert starts_of(read(server.url)[0][CFS]) == ["2014-06", "2015-06"]
    publish(server.files, JUNE_2015, ["GEM5.2_NEMO", "NMME"], years=1)
    for marker in tmp_path.glob("cache/*/nmme/fetched-*"):
        os.utime(marker, (0, 0))
    assert {series.guidance_model for series in read(server.url)[0].values()} == {
        "NCEP CFSv2",
        "ECCC GEM5.2-NEMO",
    }
    next(tmp_path.glob("cache/*/nmme/CFSv2/06.json")).write_text("{")
    assert len(read(server.url)[0][CFS]) == 2


def test_files_that_differ_from_their_neighbours_are_judged_alone(server):
    publish(server.files, JUNE_2015, years=6)
    changes = {2011: {"is_total": False}, 2013: {"step": 2.5}}
    for year, options in changes.items():
        start = timeline.month_of(year, 6)
        forecast = cpc_file("CFSv2", start, [year % 100 / 10] * 3, **options)
        server.files[f"/cpc/jun2015ic/CFSv2/{cpc_name('CFSv2', start)}"] = classic_bytes(forecast)
    found, notes = read(server.url)
    assert starts_of(found[CFS]) == [f"{year}-06" for year in (2010, 2012, 2013, 2014, 2015)]
    assert found[CFS].values[:, 0] == pytest.approx([28.0, 28.2, 28.3, 28.4, 28.5], abs=1e-3)
    assert "201106" in notes and "more failures" not in notes


def test_without_the_server_one_note_says_why(server, sample, monkeypatch):
    monkeypatch.setattr(nmme, "TIMEOUT", (1, 0.05))
    history, notes = tw.Inputs(sample).before(JUNE_2015), []
    assert not outlook_guidance(history, "none", True, server.url, []).has_guidance
    assert not outlook_guidance(history, None, False, server.url, []).has_guidance
    assert not server.requests
    server.faults["/cpc/jun2015ic/"] = [("silent", "")]
    assert not outlook_guidance(history, None, True, server.url, notes).has_guidance
    assert len(server.requests) == len(notes) == 1
    assert "statistical alone. NMME could not be fetched: no whole answer" in notes[0]
    with pytest.raises(tw.InputError, match="no issue for June 2015"):
        read(server.url, None)


def test_an_outlook_follows_the_live_models_totals(server, sample, command):
    truth = sample.nino34.to_series()
    for start in JUNE_2015 - 12 * np.arange(8):
        forecast = cpc_file("CFSv2", start, truth[timeline.iso(start) :].iloc[:9] - np.arange(9) / 4)
        server.files[f"/jun2015ic/CFSv2/{cpc_name('CFSv2', start)}"] = classic_bytes(forecast)
    assert command("data", "fetch", "nmme", "--mirror", server.url).status == 0
    assert tw.data.listing(mirror=server.url).set_index("name").vintages["nmme"] == "2015-06"
    server.stop()
    options = {"as_of": "2015-06", "target": "nino34", "model": "oscillator", "mirror": server.url}
    short = sample[["nino34", "wwv"]].sel(time=slice("1997", None))
    issued = tw.outlook(short, guidance="nmme", **options)
    (model,) = issued.summary["indices"][0]["guidance"]["models"]
    assert model["mean"][5] == pytest.approx(truth["2015-11":"2016-01"].mean(), abs=0.25)


@pytest.fixture
def store(monkeypatch):
    """A mock of cdsapi. Jobs are ready while it ``is_ready``; a centre may have a ``refusal``."""
    store = SimpleNamespace(requests=[], is_ready=True, refusals={})

    class Job:
        def __init__(self, request_id):
            self.request_id, self.results_ready = request_id, store.is_ready

        def download(self, target):
            request = store.requests[int(self.request_id)]
            starts = [timeline.month_of(int(year), int(request["month"][0])) for year in request["year"]]
            c3s_file(starts, int(request["system"]) / 1000).to_netcdf(target)

    class Client:
        client = SimpleNamespace(get_remote=Job)

        def __init__(self, **options):
            pass

        def retrieve(self, name, request, target=None):
            if refusal := store.refusals.get(request.get("originating_centre")):
                raise refusal
            store.requests.append(request)
            return Job(str(len(store.requests) - 1))

    monkeypatch.setattr(pytest.importorskip("cdsapi"), "Client", Client)
    monkeypatch.setattr(c3s, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(timeline, "this_month", lambda: timeline.month_of(2026, 11))
    return store


def test_c3s_is_asked_once_at_a_time_and_never_blocks(store, monkeypatch):
    october, source = timeline.month_of(2026, 10), "c3s:ecmwf/51,jma/4,ukmo/610"
    store.is_ready, store.refusals = False, {"jma": Exception("required licences not accepted")}
    with monkeypatch.context() as impatient:
        impatient.setattr(live, "QUEUE_SECONDS", 0.02)
        for _ in range(2):
            found, notes = read(None, october, source)
            assert (found, len(store.requests)) == ({}, 1)
            assert "ecmwf/51 is still in the Climate Data Store's queue" in notes
    store.is_ready = True
    found, notes = read(None, october, source)
    asked = [(each["originating_centre"], each["year"][0], len(each["year"])) for each in store.requests]
    assert asked == [("ecmwf", "2026", 1), ("ecmwf", "1993", 24), ("ukmo", "2026", 1), ("ukmo", "1993", 24)]
    assert store.requests[0]["area"] == [20, -180, -20, 180]
    assert "jma/4" in notes and "accepted C3S's licence" in notes
    for name, total in (("ECMWF SEAS5", 27.051), ("UKMO system 610", 27.61)):
        np.testing.assert_allclose(found[f"{name}: nino34"], np.full((25, 6), total), atol=1e-3)
    store.refusals = {"jma": requests.ConnectionError()}
    found, notes = read(None, october, source)
    assert (len(found), len(store.requests), "no answer came" in notes) == (6, 4, True)


def test_c3s_is_a_default_only_with_a_key_and_a_mirror_replaces_it(store, server, monkeypatch):
    assert live.default_sources(None, []) == ["nmme"]
    monkeypatch.setenv("CDSAPI_KEY", "any")
    assert live.default_sources(None, []) == ["nmme", "c3s"]
    hindcasts = timeline.month_of(np.arange(1993, 2017), 6)
    server.files["/cds/c3s.dwd.22.1993-2016.06.nc"] = bytes(c3s_file(hindcasts, 1).to_netcdf(engine="scipy"))
    assert starts_of(read(server.url, JUNE_2015, "c3s:dwd/22")[0]["DWD GCFS2.2: dmi"])[-1] == "2015-06"
    assert not store.requests


def test_era5_is_asked_for_the_months_so_far_until_the_year_is_final(store, tmp_path):
    path = tmp_path / "era5.nc"
    assert [era5.retrieve(year, path, "") for year in (2026, 2025)] == ["", era5.FINAL]
    assert era5.retrieve(2025, path, era5.FINAL) == era5.FINAL
    assert [(each["year"], each["month"][-1]) for each in store.requests] == [
        (["2026"], "11"),
        (["2025"], "12"),
    ]
    for refusal, message in (("Too many queued requests", "routine"), ("403", "accepted ERA5's licence")):
        store.refusals[None] = Exception(refusal)
        with pytest.raises(PermanentError, match=message):
            era5.retrieve(2026, path, "")
