"""No study may write a verdict into its code. Each study's own tests show that each of its rules can fail."""

import ast
from pathlib import Path

import pytest

from tradewind import studies
from tradewind.studies import claims

VERDICT_NAMES = {
    name for name, value in vars(claims).items() if isinstance(value, str) and value in claims.VERDICTS
}
# The position and the name of the argument that decides each kind of claim.
DECIDING = {
    "Claim": (3, "verdict"),
    "_replace": (99, "verdict"),
    "judged": (3, "holds"),
    "arithmetic": (3, "holds"),
    "judged_effect": (2, "estimate"),
}


def is_fixed(node):
    if isinstance(node, ast.Tuple | ast.List):
        return all(map(is_fixed, node.elts))
    return isinstance(node, ast.Constant) or getattr(node, "id", None) in VERDICT_NAMES


def fixed_verdicts(node, is_conditional=False):
    """The lines whose verdict no measurement decides, and those that say "no data" without looking."""
    if isinstance(node, ast.Call):
        name = getattr(node.func, "id", getattr(node.func, "attr", ""))
        position, keyword = DECIDING.get(name, (99, ""))
        if node.args and isinstance(node.args[0], ast.Starred):  # the claim and the published value
            position -= 1
        deciding = node.args[position : position + 1]
        deciding += [each.value for each in node.keywords if each.arg in (keyword, "has_data")]
        if is_conditional:  # a study may find that it has too little to go on
            deciding = [each for each in deciding if getattr(each, "id", "") != "INCONCLUSIVE"]
        if any(map(is_fixed, deciding)) or (name == "no_data" and not is_conditional):
            yield node.lineno
    for child in ast.iter_child_nodes(node):
        yield from fixed_verdicts(child, is_conditional or isinstance(node, ast.If | ast.IfExp))


@pytest.mark.parametrize("study", studies.STUDIES)
def test_no_verdict_is_fixed_in_the_code(study):
    files = sorted(Path(studies.__file__).with_name(study).glob("*.py"))
    found = {file.name: list(fixed_verdicts(ast.parse(file.read_text(encoding="utf-8")))) for file in files}
    assert "verdicts.py" in found
    assert {name: lines for name, lines in found.items() if lines} == {}


@pytest.mark.parametrize(
    "code",
    [
        'ALWAYS = (no_data("It helps", "0.1"),)',
        'judged("It helps", "0.1", measured, True)',
        'judged("It helps", "0.1", measured, gain > 0, has_data=False)',
        'judged_effect("It helps", "0.1", (0.1, 0.05, 0.15), 0.1)',
        'Claim("It helps", "0.1", measured, REPRODUCED)',
        'claim._replace(verdict="inconclusive")',
    ],
)
def test_a_fixed_verdict_would_be_found(code):
    assert list(fixed_verdicts(ast.parse(code))) == [1]
