"""What all the studies share."""

import json

import pytest

import tradewind as tw
from tradewind.studies.request import StudyRequest


def test_a_study_writes_its_claims_and_says_why_a_file_is_not_used(tmp_path):
    (tmp_path / "ersstv5.nc").write_text("This is no netCDF file.")
    claims = tw.study("Teleconnections", tmp_path / "out", data=tmp_path)
    written = json.loads((tmp_path / "out/claims.json").read_text(encoding="utf-8"))
    assert written == [claim._asdict() for claim in claims]
    assert {(claim["measured"], claim["verdict"]) for claim in written} == {("", "no data")}
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert f"0 reproduced, 0 not reproduced, 0 inconclusive, 0 arithmetic only, {len(claims)} no data" in page
    assert page.count("ersstv5.nc is not used") == 1


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nino", {}, "'nino' is not a study. Choose from reservoir"),
        ("review", {"data": "nowhere"}, "nowhere is not a folder"),
        ("review", {"search": 5}, "no settings to search"),
    ],
)
def test_a_mistaken_request_is_refused(name, options, message, tmp_path):
    with pytest.raises(tw.InputError, match=message):
        tw.study(name, tmp_path / "out", **options)


def test_inputs_come_from_the_folder_or_else_from_the_catalogue(tmp_path):
    (tmp_path / "deep").mkdir()
    for name in ("deep/oni_b.txt", "deep/oni_a.txt", "other.txt"):
        (tmp_path / name).touch()
    request = StudyRequest(tmp_path)
    first, second = request.sources("oni*", "oni")
    assert (first, second) == (str(tmp_path / "deep/oni_a.txt"), str(tmp_path / "deep/oni_b.txt"))
    assert request.sources("wwv*", "wwv") == []
    assert StudyRequest().sources("oni*", "oni") == ["oni"]

    def use(source):
        if source == first:
            raise tw.InputError(f"{source}: it is empty.")
        return source

    assert request.load(use, "oni*") == second
    assert request.notes == ["oni_a.txt is not used: it is empty."]
    assert request.load(use, "oni_a*") is None
