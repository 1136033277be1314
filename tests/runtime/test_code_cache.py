"""Machine code on disk, for a task whose kernel takes a constant from a third module."""

import importlib
import sys
from typing import Any, NamedTuple

import numba
import pytest

from bosky.runtime import cache, compiler
from bosky.runtime.team import Call

# The digest follows imports of any module whose name starts with "bosky".
SOURCES = {
    "bosky_probe_constant": "STEP = 1\n",
    "bosky_probe_helper": (
        "from bosky.runtime.compiler import kernel\n"
        "from bosky_probe_constant import STEP\n"
        "@kernel\n"
        "def advance(x):\n"
        "    return x + STEP\n"
    ),
    "bosky_probe_task": (
        "from bosky.runtime.compiler import task\n"
        "from bosky_probe_helper import advance\n"
        "@task\n"
        "def entry(index, worker, box):\n"
        "    return int(advance(box.item))\n"
    ),
}


class Box(NamedTuple):
    item: Any


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.n_compiled = 0
        for name, source in SOURCES.items():
            (folder / f"{name}.py").write_text(source)

    def note_compiling(self):
        self.n_compiled += 1

    def forget(self):
        for name in SOURCES:
            sys.modules.pop(name, None)
        cache.digest_sources.cache_clear()

    def load(self):
        """The task as a new process would find it."""
        self.forget()
        return importlib.import_module("bosky_probe_task").entry

    def run(self, item=10):
        """The task's result, and whether it had to be compiled."""
        entry, before = self.load(), self.n_compiled
        return Call(entry, Box(item))(), self.n_compiled > before

    def edit(self, name, old, new):
        (self.folder / f"{name}.py").write_text(SOURCES[name].replace(old, new))

    def stored(self):
        return sorted(self.folder.glob("cache/*/*"))


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    numba.config.reload_config()  # Or else compiling might, and undo the next line.
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(compiler, "_announce_compiling", project.note_compiling)
    yield project
    project.forget()


def test_code_is_compiled_once_for_each_layout(project):
    found = [project.run(item) for item in (10, 20, 30.0, 40.0, 50)]
    assert found == [(11, True), (21, False), (31, True), (41, False), (51, False)]
    assert [path.suffix for path in project.stored()] == [".code", ".code"]


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("bosky_probe_task", "box.item", "-box.item", -9),
        ("bosky_probe_helper", "+", "-", 9),
        ("bosky_probe_constant", "1", "2", 12),
    ],
)
def test_an_edit_at_any_distance_gives_new_code(project, module, old, new, expected):
    assert project.run() == (11, True)
    project.edit(module, old, new)
    assert project.run() == (expected, True)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK), (numba, "__version__", "0.1")],
)
def test_settings_are_part_of_the_key(project, monkeypatch, owner, name, value):
    function = project.load().function
    cache.Entry(function, "variant").write("code")
    assert cache.Entry(function, "variant").read() == "code"
    monkeypatch.setattr(owner, name, value)
    assert cache.Entry(function, "variant").read() is None


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
    ],
    ids=["empty", "half", "one bit"],
)
def test_a_damaged_file_is_a_miss_and_is_replaced(project, damage):
    project.run()
    (path,) = project.stored()
    path.write_bytes(damage(path.read_bytes()))
    assert [project.run(), project.run()] == [(11, True), (11, False)]


def test_with_no_folder_to_write_in_every_run_compiles(project, monkeypatch):
    # Files where the folders should be: permissions would not stop the superuser.
    for name in ("cache", "__pycache__", "home"):
        (project.folder / name).touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(project.folder / "home"))
    assert [project.run(), project.run()] == [(11, True), (11, True)]


def test_a_failed_write_leaves_no_draft(project):
    project.run()
    (path,) = project.stored()
    path.unlink()
    path.mkdir()
    assert project.run() == (11, True)
    assert project.stored() == [path]
