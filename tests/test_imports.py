"""Modules import each other in the one form that the digest of the code cache follows.

After any other form, an edit to the imported module would leave stale machine code in use.
"""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from bosky.runtime.cache import _IMPORT

SOURCE = Path(__file__).parents[1] / "src"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): path
    for path in sorted(SOURCE.glob("bosky/**/*.py"))
    if path.name != "__init__.py"
}
CHECKED = [name for name in MODULES if not name.startswith("bosky.cli.")]
# These import a frame library, so they load on first use. They hold no compiled code.
READERS = ["from_arrow", "from_pandas", "from_polars"]


def find_unfollowed(source):
    """The lines with an import of ours that the digest would miss."""
    tree, lines = ast.parse(source), source.splitlines()
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            is_missed = any(map(is_ours, (alias.name for alias in node.names)))
        elif isinstance(node, ast.ImportFrom) and (node.level or is_ours(node.module)):
            is_seen = _IMPORT.match(lines[node.lineno - 1].encode()) and node.module in MODULES
            is_missed = not (is_seen or is_reader(node))
        else:
            continue
        if is_missed:
            found.append(lines[node.lineno - 1].strip())
    return found


def is_ours(module):
    return module.partition(".")[0] == "bosky"


def is_reader(node):
    names = {alias.name for alias in node.names}
    is_from_reader = node.module.removeprefix("bosky.data.") in READERS if node.module else False
    return is_from_reader or (node.module == "bosky.data" and names <= set(READERS))


def followed_from(module):
    return [name.decode() for name in _IMPORT.findall(MODULES[module].read_bytes())]


@pytest.mark.parametrize("module", CHECKED)
def test_the_digest_follows_every_import(module):
    assert find_unfollowed(MODULES[module].read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "source",
    [
        "import bosky.runtime.random",
        "import os, bosky",
        "from bosky import Model",
        "from bosky.runtime import random",
        "from .random import derive",
        "from . import random",
        "def f():\n    from bosky.runtime.random import derive",
        "if True:\n    from bosky.runtime.random import derive",
    ],
)
def test_other_forms_are_caught(source):
    assert len(find_unfollowed(source)) == 1


@pytest.mark.parametrize("reader", READERS)
def test_readers_that_load_late_hold_no_compiled_code(reader):
    source = MODULES[f"bosky.data.{reader}"].read_text(encoding="utf-8")
    assert "bosky.runtime" not in source
    assert "numba" not in source


def test_imports_have_no_cycle_for_the_digest_to_follow_for_ever():
    order = list(TopologicalSorter({name: followed_from(name) for name in CHECKED}).static_order())
    assert order.index("bosky.runtime.compiler") < order.index("bosky.model.routing.walk")
