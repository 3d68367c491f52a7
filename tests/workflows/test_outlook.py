import json
import re

import numpy as np
import pytest
import xarray as xr

import tradewind as tw
from tradewind.data import destinations

NOAA = ["cpc/Rnino34.ascii.txt", "psl/nina34.anom.data", "compiled/nino_ml.csv", "psl/dmi.had.long.data"]


@pytest.fixture(scope="module")
def issued(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outlook")
    tw.outlook(sample, out=folder)
    return folder


@pytest.fixture(scope="module")
def summary(issued):
    return json.loads((issued / "outlook.json").read_text(encoding="utf-8"))


def test_old_data_are_not_passed_off_as_current(issued, summary):
    assert (summary["status"], summary["init"]) == ("old", "2025-01")
    assert summary["headline"].startswith("Not current: the data end in December 2024.")
    assert "This is not a current outlook" in (issued / "index.html").read_text(encoding="utf-8")


def test_the_odds_are_those_of_the_saved_members(issued, summary):
    forecast = xr.load_dataset(issued / "forecast.nc")
    assert list(forecast.model.values[:3]) == ["blend", "oscillator", "reservoir"]
    for index, limit in zip(summary["indices"], (0.5, 0.4), strict=True):
        members = forecast.members.sel(target=index["name"], model="blend").squeeze("init")
        for season in index["seasons"]:
            values = members.sel(lead=season["lead"]).values
            assert season["odds"]["above"] == pytest.approx(np.mean(values >= limit))
            assert season["odds"]["below"] == pytest.approx(np.mean(values <= -limit))
            assert sum(season["odds"].values()) == pytest.approx(1)
            if index["name"] == "nino34":
                assert season["strengths"]["below"]["moderate"] == pytest.approx(
                    np.mean((values <= -1) & (values > -1.5))
                )
                assert sum(season["strengths"]["above"].values()) == pytest.approx(season["odds"]["above"])


def test_the_page_stands_alone_and_marks_leads_without_skill(issued, summary):
    page = (issued / "index.html").read_text(encoding="utf-8")
    assert not re.search(r"<script|(?:src|srcset|href)=\"(?!data:|#)|url\(", page)
    assert "trend over all of 1979–2024" in page
    seasons = summary["indices"][0]["seasons"]
    assert [seasons[0]["has_skill"], seasons[-1]["has_skill"]] == [True, False]
    assert 'Jul–Sep 2026 <span class="tag">no skill' in page
    assert "Jan–Mar 2025</th>" in page


def test_a_reissue_equals_the_outlook_from_the_data_of_the_time(sample):
    reissued = tw.outlook(sample, as_of="1997-05")
    then = tw.outlook(sample.sel(time=slice(None, "1997-04")))
    assert reissued.summary["indices"] == then.summary["indices"]
    assert reissued.summary["sources"] == then.summary["sources"]
    assert reissued.summary["indices"][0]["seasons"][0]["season"] == "MJJ 1997"


def test_series_that_end_in_different_months(sample):
    data = sample.sel(time=slice(None, "1999")).copy(deep=True)
    for name, first_missing in {"nino34": "1999-11", "wwv": "1999-09", "dmi": "1996-01"}.items():
        data[name].loc[first_missing:] = np.nan
    found = tw.outlook(data).summary
    assert (found["init"], [index["name"] for index in found["indices"]]) == ("1999-11", ["nino34"])
    notes = " ".join(found["notes"])
    assert "Warm water volume is 2 months late, so the model estimated it for September–October 1999" in notes
    assert "Dipole Mode Index is not forecast: its data stop in December 1995" in notes
    assert "Other series run to December 1999" in notes


def test_a_long_gap_before_the_start_is_refused(sample):
    data = sample.assign(nino34=sample.nino34.where(~sample.time.dt.year.isin([2013, 2014])))
    with pytest.raises(tw.InputError, match=r"no value from January 2013 .* --as-of 2013-01"):
        tw.outlook(data, as_of="2015-01")


def test_a_seasonal_headline_starts_after_its_window(sample):
    roni = sample.nino34.rolling(time=3, center=True).mean().sel(time=slice(None, "1999-06")).rename("roni")
    index = tw.outlook(roni).summary["indices"][0]
    assert (index["observed"][-1]["season"], index["seasons"][0]["season"]) == ("MJJ 1999", "ASO 1999")
    assert index["observed"][-1]["value"] == pytest.approx(roni[-1].item(), abs=1e-4)


def test_users_labels_stay_text(sample, tmp_path):
    label = "<script>$\\x{</script>"
    data = sample.sel(time=slice(None, "1996")).rename(tna=label)
    issued = tw.outlook(data, target=label, model="linear", out=tmp_path)
    assert "<script" not in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert issued.summary["indices"][0]["categories"]["above"] == "above normal"


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["nino34"], {"as_of": "2025-02"}, "--as-of 2025-01"),
        (["nino34"], {"as_of": "1990-01"}, "too short"),
        (["wwv"], {}, "no RONI, Niño 3.4, ONI or dipole"),
    ],
)
def test_impossible_outlooks_say_why(sample, names, options, message):
    with pytest.raises(tw.InputError, match=message):
        tw.outlook(sample[names], **options)


def test_a_base_period_may_not_reach_past_the_start(sample):
    data = tw.read(sample.nino34 + 27, base="1991-2020")
    with pytest.raises(tw.InputError, match="reaches past the start"):
        tw.outlook(data, as_of="2020-12")
    assert "overlaps the starts" in tw.hindcast("persistence", data, start="2020-12").notes


def test_data_edited_after_reading_are_still_checked(sample):
    with pytest.raises(tw.InputError, match="totals"):
        tw.outlook(sample[["nino34"]] + 27)
    coded = sample[["nino34"]].where(sample.time < sample.time[-1], -99.99)
    assert tw.outlook(coded, model="persistence").summary["init"] == "2024-12"


def test_an_issued_outlook_joins_a_hindcast_of_the_same_model(sample):
    issued = tw.outlook(sample[["nino34"]], as_of="2010-04", model="linear").forecast
    past = tw.hindcast("linear", sample[["nino34"]], start="2020-01", end="2020-12")
    assert (tw.verify([past, issued], sample, resamples=0)["count"] == 13).all()


def test_a_failed_write_leaves_the_earlier_result_whole(tmp_path):
    def full_disk(path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    destinations.write_folder(tmp_path, "earlier", {})
    earlier = (tmp_path / "index.html").read_text()
    with pytest.raises(tw.InputError, match="No space left"):
        destinations.write_folder(tmp_path, "new", {"forecast.nc": full_disk})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"index.html": earlier}


@pytest.mark.parametrize("as_of", ["2002-01", "2009-09", "2026-03"])
def test_the_providers_own_files(real, command, tmp_path, as_of):
    sources = [f"--data={real / file}" for file in NOAA]
    assert command("outlook", *sources, "--as-of", as_of, "--out", tmp_path).status == 0
    found = json.loads((tmp_path / "outlook.json").read_text(encoding="utf-8"))
    assert (found["init"], [index["name"] for index in found["indices"]]) == (
        as_of,
        ["roni", "nino34", "dmi"],
    )
    assert all(index["seasons"][0]["has_skill"] for index in found["indices"])
    assert any("long-wave radiation is 3 months late" in note for note in found["notes"]) == (
        as_of == "2009-09"
    )
