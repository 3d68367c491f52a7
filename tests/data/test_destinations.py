"""No command replaces an input, a user's file or an issued outlook."""

import json
import re
import shutil
from pathlib import Path

import pytest

import tradewind as tw

QUICK = ["--model", "persistence"]
HINDCAST = ["hindcast", *QUICK, "--start", "2024-01"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def record(sample):
    """Twenty years of Niño 3.4, through last month."""
    months = range(tw.timeline.this_month() - 240, tw.timeline.this_month())
    return sample[["nino34"]].isel(time=slice(240)).assign_coords(time=tw.timeline.first_days(months))


@pytest.fixture(scope="module")
def issue(record):
    return tw.outlook(record, model="persistence")


@pytest.fixture
def issued(issue, record):
    tw.data.write(record, "current.csv")
    return issue.write(f"outlook-{issue.summary['init']}").parent


def test_a_reissue_goes_beside_the_issued_outlook(issued, command):
    before, reissue = (
        contents(issued),
        ["outlook", *QUICK, "--data", "current.csv", "--as-of", issued.name[-7:]],
    )
    refusal = command(*reissue, "--out", issued)
    assert (refusal.status, "holds the outlook" in refusal.err) == (2, True)
    assert [command(*reissue).status, command(*reissue).status] == [0, 0]
    assert json.loads(Path(f"reissued-{issued}/outlook.json").read_bytes())["status"] == "reissued"
    assert contents(issued) == before


@pytest.mark.parametrize(
    "arguments",
    [
        [*HINDCAST, "--data", "sample", "--out", "{}"],
        ["verify", "{}/forecast.nc", "--data", "current.csv", "--out", "{}"],
        ["annual", "--data", "sample", "--out", "{}"],
        ["study", "review", "--quick", "--out", "{}"],
        ["cnop", "--out", "{}"],
        ["simulate", "--years", "1", "--out", "{}/forecast.nc"],
        ["data", "convert", "sample", "{}/forecast.nc"],
        ["fit", *QUICK, "--data", "sample", "--out", "{}/outlook.json"],
        ["outlook", *QUICK, "--data", "sample", "--out", "{}"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_no_other_result_replaces_an_issued_outlook(issued, command, arguments):
    before = contents(issued)
    refusal = command(*(word.format(issued) for word in arguments))
    assert (refusal.status, "outlook" in refusal.err, contents(issued)) == (2, True, before)


def test_the_same_issue_is_written_again_and_a_different_one_is_kept(issued, issue, record):
    issue.write(issued)
    assert not (issued / "earlier").exists()
    before = contents(issued)
    tw.outlook(record + 0.1, model="persistence", out=issued)
    kept = contents(issued / "earlier" / issue.summary["init"])
    assert {path.name: content for path, content in kept.items()} == {
        path.name: content for path, content in before.items()
    }
    assert contents(issued)[issued / "outlook.json"] != before[issued / "outlook.json"]


@pytest.mark.parametrize("name", ["index.html", "skill.csv", "hindcast.nc"])
def test_a_users_own_file_stays(command, name):
    Path("out").mkdir()
    Path("out", name).write_text("model,lead,rmse\nmine,0,0.3\n")
    before, refusal = contents("out"), command(*HINDCAST, "--data", "sample", "--out", "out")
    assert (refusal.status, f"{name} was not written by Tradewind" in refusal.err) == (2, True)
    assert contents("out") == before


def test_the_same_job_runs_again_unless_a_file_was_edited(command):
    job = [*HINDCAST, "--data", "sample", "--out", "out"]
    assert command(*job).status == 0
    Path("out/notes.txt").write_text("mine")
    assert [command(*job).status, command("verify", "out/hindcast.nc", *job[-4:]).status] == [0, 0]
    page = Path("out/index.html")
    page.write_bytes(re.sub(rb"\n<!-- checksums .*\n", b"", page.read_bytes()))  # as in format 1
    assert (command(*job).status, Path("out/notes.txt").read_text()) == (0, "mine")
    for path in (page, Path("out/skill.csv")):
        written = path.read_bytes()
        path.write_bytes(b"My remark\n" + written)
        assert f"{path.name} was changed" in command(*job).err
        path.write_bytes(written)


def test_no_input_is_replaced(command, sample):
    tw.data.write(sample, "d/skill.csv")
    Path("link.csv").hardlink_to("d/skill.csv")
    Path("m").mkdir()
    shutil.copy("d/skill.csv", "m/sstoi.indices")
    before = contents(".")
    for arguments in (
        [*HINDCAST, "--data", "d/skill.csv", "--out", "d"],
        [*HINDCAST, "--data", "d/*.csv", "--out", "d/../d"],
        ["data", "convert", "link.csv", "d/skill.csv"],
        ["fit", *QUICK, "--data", "oisst", "--mirror", "m", "--out", "m/sstoi.indices"],
    ):
        assert "is a file being read" in command(*arguments).err
    with pytest.raises(tw.InputError, match="being read"):
        tw.fit("linear", "link.csv", out="link.csv")
    assert contents(".") == before


def test_data_that_were_read_still_protect_their_file(sample):
    tw.data.write(sample, "x.nc")
    with pytest.raises(tw.InputError, match="being read"):
        tw.data.convert(tw.read("x.nc"), "x.nc", years="2000-2001")


def test_one_file_goes_into_a_result_folder_only_where_it_replaces_nothing_else(command):
    assert command(*HINDCAST, "--data", "sample", "--out", "out").status == 0
    Path("out/notes.csv").write_text("mine")
    names = ["notes.csv", "hindcast.nc", "sample.csv", "sample.csv"]
    assert [command("data", "convert", "sample", f"out/{name}").status for name in names] == [2, 2, 0, 0]
