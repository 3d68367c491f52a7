"""A settings file can neither exhaust the machine nor run code."""

import pytest

import tradewind as tw
from tradewind.teleconnections import settings_file


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("generated") / "file.txt"


@pytest.mark.parametrize(
    "text",
    [
        "title: " + "[" * 5000 + "]" * 5000,
        "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(9)),
        "a0: &a0 {x: 1}\n" + "".join(f"a{k + 1}: &a{k + 1} {{<<: [*a{k}, *a{k}]}}\n" for k in range(40)),
        "a0: &a0 []\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}]\n" for k in range(100)),
        "title: &self [*self]",
    ],
    ids=["nesting", "aliases", "merges", "nesting by aliases", "a loop"],
)
def test_settings_past_the_limits_are_refused(path, text):
    path.write_text(text)
    with pytest.raises(tw.InputError, match="alias"):
        settings_file.load(path)


def test_aliases_in_measure_work_and_python_tags_run_nothing(path):
    witness = path.with_name("witness")
    path.write_text(
        "predictor: &pacific {season: DJF, box: [-5, 5, 190, 240]}\npredictand: {<<: *pacific, season: MAM}\n"
        f"years: !!python/object/apply:os.mkdir [{witness}]\n"
    )
    assert settings_file.load(path)[0].predictand.box == (-5, 5, 190, 240)
    assert not witness.exists()
