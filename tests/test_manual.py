"""The examples in the README and the manual work."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import manual_files
import pytest
import typer

from tradewind.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
TUTORIAL, PAGES["tutorial.md, next steps"] = PAGES["tutorial.md"].split("## Next steps")

# A command that matches one of these patterns is only parsed.
NEEDS_A_PROVIDER = [
    "--rain gpcp",
    "--data chirps.nc",
    r"outlook$",
    "--mirror",
    "godas",
    "era5-daily",
    "ersst-v5",
    r"\.yaml --out",
]
TAKES_TOO_LONG = ["study", "mtl-net", "interpret", "--full-field", "--years 500", "noisy.nc"]
REPEATS_THE_TUTORIAL = ["outlook --data sample"]

# A pattern in what each Python example prints. Those for Zebiak–Cane are loose, since it is chaotic.
PRINTS = {
    "README.md-0": r"reservoir +0\.9\d+ +0\.[67].*La Niña is under way",
    "annual.md-0": r"For November 2025–January 2026: El Niño 39%, neutral 34%, La Niña 27%",
    "data.md-0": r"nino34 +1979-01 +2024-12",
    "evaluation.md-0": r"oscillator +0\.68.*difference +-0\.05",
    "fields.md-0": r"\[\[1\. +0\.9",
    "from-pycpt.md-0": r"^$",
    "leaderboard.md-0": r"blend +0\.7.*neutral +1\.179",
    "models.md-0": r"leak +ridge +size +error\n0 .*\n4 ",
    "models.md-1": r"2025-01-01.*forecast +\(target, init, lead\)[^\n]* -0\.7",
    "networks.md-0": r"ridge +0\.[89]",
    "operations.md-0": r"'init': 61, 'lead': 19",
    "outlook.md-0": r"El Niño is under way.*'above': 0\.9",
    "own-model.md-0": r"mine +0\.41.*difference +0\.1",
    "own-model.md-1": r"mix +0\.7\d+\nblend +0\.5",
    "own-model.md-2": r"no look-ahead",
    "perturbations.md-0": r"nino34 +wwv.*\[0\.1\d+ 0\.4\d+\]",
    "perturbations.md-1": r"3 +0\.\d+\n9 +0\.\d+",
    "precursors.md-0": r"'init': 133, 'lead': 19",
    "skill-sources.md-0": r"uncoupled +wwv +0\.\d+ +0\.\d+.*uninitialised +wwv +0\.",
    "teleconnections.md-0": r"network +0\.[89]\d+ +0\.00",
    "tutorial.md-0": r"at about \+2\.2 °C.*very strong one 61%.*blend +0\.28 +0\.52 +0\.47",
    "verification.md-0": r"0\.47[78]",
    "zebiak-cane.md-0": r"drag +ocean_damping +nino3.*3 +0\.9 +30\.0 +\d",
    "zebiak-cane.md-1": r"After 3 months, the error is 1?\d%.*After 36 months, the error is \d{2,3}%",
    "zebiak-cane.md-2": r"peaks at [0-2]\.[1-9] K",
}


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def examples(language, pages):
    return {
        f"{name}-{number}": block
        for name in sorted(pages)
        for number, block in enumerate(blocks(PAGES[name], language))
    }


def commands(text):
    """The arguments of each ``tradewind`` command in the text."""
    return [
        shlex.split(line, comments=True)[1:] for line in text.splitlines() if line.startswith("tradewind ")
    ]


def is_run(arguments):
    return not re.search(
        "|".join(NEEDS_A_PROVIDER + TAKES_TOO_LONG + REPEATS_THE_TUTORIAL), " ".join(arguments)
    )


def with_folders_expanded(arguments):
    """As a shell expands ``outlook-*/forecast.nc``."""
    return [path for word in arguments for path in (Path().glob(word) if "*/" in word else [word])]


PYTHON = examples("python", PAGES)
SHELL = examples("sh", PAGES.keys() - {"tutorial.md", "rain-tutorial.md"})
RUNNABLE = {name: lines for name, block in SHELL.items() if (lines := list(filter(is_run, commands(block))))}


@pytest.fixture(scope="module")
def made_up_files(tmp_path_factory, sample):
    folder = tmp_path_factory.mktemp("manual")
    manual_files.write_all(folder, sample)
    return folder


@pytest.mark.parametrize("name", PYTHON)
def test_a_python_example_prints_its_result(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(PYTHON[name], {})
    printed = capsys.readouterr().out
    assert re.search(PRINTS[name], printed, re.DOTALL), printed
    assert not re.search(r"\bnan\b", printed, re.IGNORECASE)


def test_the_example_model_is_checked_and_ranked(capsys):
    runpy.run_path(str(ROOT / "examples/own_model.py"), run_name="__main__")
    assert re.search(r"no look-ahead.*analogues +0\.\d\d", capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize(
    ("name", "page"), [("own_model.py", "own-model.md"), ("east-africa.yaml", "teleconnections.md")]
)
def test_a_quoted_example_is_the_file_itself(name, page):
    assert (ROOT / "examples" / name).read_text(encoding="utf-8") in PAGES[page]


def test_the_tutorial_prints_what_it_shows(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = [command(*arguments) for arguments in commands(TUTORIAL)]
    assert [result.status for result in results] == [0, 0, 0, 0]
    printed = "".join(result.out for result in results)
    for shown in blocks(TUTORIAL, "text"):
        assert shown in printed


@pytest.mark.parametrize("lines", RUNNABLE.values(), ids=RUNNABLE)
def test_a_shell_example_runs(lines, command, made_up_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made_up_files, tmp_path / "work"))
    monkeypatch.setenv("TRADEWIND_MIRROR", str(made_up_files / "mirror"))
    monkeypatch.setattr(sys, "path", list(sys.path))  # --model module:Class adds the current folder
    for arguments in lines:
        result = command(*with_folders_expanded(arguments))
        assert result.status == 0, f"tradewind {shlex.join(arguments)}\n{result.err}"
        for written in re.findall(r"^Wrote ([^,\s]+)", result.out, re.MULTILINE):
            assert Path(written).stat().st_size


def parse(arguments):
    """Find the command and parse its options, without running it."""
    found = typer.main.get_command(app)
    while hasattr(found, "commands"):
        found, arguments = found.commands[arguments[0]], arguments[1:]
    with found.make_context("tradewind", arguments) as context:
        return context.params


def test_the_commands_that_are_not_run_can_be_parsed():
    unrun = [arguments for block in SHELL.values() for arguments in commands(block) if not is_run(arguments)]
    assert all(map(parse, unrun))
    with pytest.raises(Exception, match="No such option"):
        parse(["study", "reservoir", "--out", "study", "--fast"])
