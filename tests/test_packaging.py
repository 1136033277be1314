"""The package works away from the checkout, however it was installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bosky

pytestmark = pytest.mark.process

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(requirement, target):
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, requirement)


def run_installed(target, *arguments):
    environment = os.environ | {"PYTHONPATH": str(target)}
    return run(sys.executable, *arguments, cwd=target.parent, env=environment)


def list_files(package):
    paths = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(package) for path in paths if path.is_file()}


def check_installation(target):
    assert (target / "bosky/py.typed").is_file()
    assert list_files(target / "bosky") == list_files(ROOT / "src/bosky")
    location = run_installed(target, "-c", "import bosky; print(bosky.__file__)")
    assert Path(location.strip()).is_relative_to(target)
    assert bosky.__version__ in run_installed(target, target / "bin/bosky", "--version")


@pytest.fixture
def project(tmp_path):
    """A copy of what a build reads, uncommitted changes included."""
    copy = tmp_path / "project"
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ["pyproject.toml", "README.md", "LICENSE", ".gitignore"]:
        shutil.copy(ROOT / name, copy)
    return copy


def test_a_wheel_runs_the_demo(project, tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", project)
    (wheel,) = project.glob("dist/*.whl")
    target = tmp_path / "installed"
    install(wheel, target)
    check_installation(target)
    assert "identical" in run_installed(target, target / "bin/bosky", "demo")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_url_installs_the_whole_package(project, tmp_path):
    settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"]
    git = ["git", *(word for setting in settings for word in ["-c", setting])]
    for command in [["init"], ["add", "."], ["commit", "--message", "Everything"]]:
        run(*git, *command, cwd=project)
    target = tmp_path / "installed"
    install(f"git+{project.as_uri()}", target)
    check_installation(target)
