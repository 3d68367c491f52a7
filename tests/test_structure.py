"""Rules for the package as a whole."""

import ast
import graphlib
import subprocess
import sys
from collections import Counter
from pathlib import Path

import grimp

import tradewind as tw

IMPORT_EVERYTHING = """
import importlib, os, pkgutil, warnings
import jax, matplotlib, numpy, xarray

def settings():
    return dict(jax.config.values), dict(os.environ), numpy.geterr(), dict(xarray.get_options())

before = settings()
import tradewind
for module in pkgutil.walk_packages(tradewind.__path__, "tradewind."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
for old, new in zip(before, settings()):
    print({key: value for key, value in new.items() if old.get(key, value) != value})
"""


def test_importing_changes_no_global_setting(monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    run = subprocess.run(
        [sys.executable, "-c", IMPORT_EVERYTHING], capture_output=True, text=True, check=True
    )
    assert run.stdout.split() == ["{}"] * 4


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph("tradewind", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_no_two_public_classes_share_a_name():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in Path(tw.__file__).parent.rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []
