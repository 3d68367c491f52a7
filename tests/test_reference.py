"""Every public name is in the manual's reference, and its docstring describes each of its parameters."""

import inspect
import re
from pathlib import Path

import griffe

import tradewind as tw

PAGES = (Path(__file__).parents[1] / "docs/reference").glob("*.md")
ENTRY = re.compile(r"(?:^::: |heading: |`)(tradewind[\w.]+)", re.MULTILINE)
LISTED = {path for page in PAGES for path in ENTRY.findall(page.read_text(encoding="utf-8"))}


def public_names(module):
    """The path and the value of all that a module exports, and of all that its exported modules do."""
    own = [name for name, value in vars(module).items() if inspect.getmodule(value) is module]
    for name in getattr(module, "__all__", own):
        if name.startswith("_"):
            continue
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_names(value)
        else:
            yield f"{module.__name__}.{name}", value


def sections(value, *kinds):
    """The entries in those sections of the docstring."""
    parsed = griffe.Docstring(inspect.getdoc(value) or "").parse("numpy", warnings=False)
    return [entry for section in parsed if section.kind.value in kinds for entry in section.value]


def described(value):
    """The names under Parameters and Attributes. A class may leave some to its bases."""
    return {
        name.strip("* ")
        for owner in getattr(value, "__mro__", [value])
        for entry in sections(owner, "parameters", "other parameters", "attributes")
        for name in entry.name.split(",")
    }


def parameters(value):
    if inspect.isclass(value) and (issubclass(value, Exception) or getattr(value, "_is_protocol", False)):
        return set()
    return {
        name for name in inspect.signature(value).parameters if name != "self" and not name.startswith("_")
    }


PUBLIC = dict(public_names(tw))


def test_every_public_name_is_in_the_reference():
    assert {"tradewind.outlook", "tradewind.prepare.eofs", "tradewind.timeline.month_of"} <= PUBLIC.keys()
    listed = {path for path in PUBLIC if {path, path.rpartition(".")[0]} & LISTED}
    aliases = {path for path in PUBLIC if any(PUBLIC[path] is PUBLIC[other] for other in listed)}
    assert PUBLIC.keys() - listed - aliases == set()


def test_every_parameter_is_described():
    missing = [
        f"{path}: {', '.join(sorted(absent))}"
        for path, value in PUBLIC.items()
        if callable(value) and (absent := parameters(value) - described(value))
    ]
    assert not missing, "\n".join(missing)


def test_every_result_has_a_type_and_a_description():
    """Under Returns, a sentence that is not indented is shown as the type."""
    bare = [
        path
        for path, value in PUBLIC.items()
        if not all(entry.description for entry in sections(value, "returns"))
    ]
    assert not bare, "\n".join(bare)
