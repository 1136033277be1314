import subprocess
import sys

import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

import bosky
from bosky.cli.app import main


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"bosky {bosky.__version__}\n"


@pytest.mark.parametrize("arguments", [[], ["--help"]])
def test_help_names_the_commands(arguments, capsys):
    assert main(arguments) == 0
    assert "demo" in capsys.readouterr().out


@pytest.mark.process
@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_import_nothing_heavy(option):
    command = [sys.executable, "-X", "importtime", "-m", "bosky", option]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"numba", "numpy", "sklearn"}


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        (["dmeo"], "dmeo"),
        (["demo", "--fast"], "--fast"),
        (["demo", "--out"], "--out"),
        (["demo", "--out", "."], "--out"),
        (["demo", "--out", "absent/model.bosky"], "absent"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(arguments, culprit, capsys):
    assert main(arguments) == 2
    output = capsys.readouterr()
    (line,) = output.err.splitlines()
    assert culprit in line
    assert not output.out


def test_demo_beats_the_baseline_and_leaves_no_litter(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    lines = capsys.readouterr().out.splitlines()
    (accuracy, loss), (baseline_accuracy, baseline_loss) = (
        map(float, line.split()[-2:]) for line in lines if line.startswith(("bosky", "class"))
    )
    assert accuracy > 0.9 > baseline_accuracy
    assert loss < baseline_loss / 2
    assert "identical" in lines[-1]
    assert not list(tmp_path.iterdir())


def test_demo_keeps_the_model_when_asked(tmp_path):
    path = tmp_path / "kept.bosky"
    assert main(["demo", "--out", str(path)]) == 0
    table = load_breast_cancer()
    assert (bosky.load(path).predict(table.data) == table.target_names[table.target]).mean() > 0.9


@pytest.mark.process
def test_the_process_does_without_pandas(homes):
    homes["seen"] = homes["listed"] + pd.to_timedelta(homes.index + 1, "ns")
    homes.to_parquet("homes.parquet")
    for line in [
        "train homes.parquet --target price --out m --set n_estimators=5",
        "predict m homes.parquet --id seen --out p.jsonl",
        "report m homes.parquet --out m.html",
    ]:
        command = [sys.executable, "-X", "importtime", "-m", "bosky", *line.split()]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-500:]
        assert "pandas.core" not in done.stderr
    assert pd.read_json("p.jsonl", lines=True)["seen"].map(pd.Timestamp).equals(homes["seen"])


@pytest.mark.process
def test_warmup_leaves_nothing_to_compile_for_any_learner(homes):
    script = """
from bosky.cli.app import main
from bosky.cli.flags import Learner
from bosky.runtime.compiler import Task

assert main(["warmup"]) == 0
Task._load = lambda task, _: print("not ready:", task.function.__name__) or exit(1)
for learner in Learner:
    for target in ["price", "sold", "town"]:
        assert not main(f"train homes.csv --target {target} --out m --learner {learner}".split())
        assert not main("predict m homes.csv --out p.csv".split())
assert not main("train homes.csv --target price --out m".split())
assert not main("predict m homes.csv --out p.csv --shap --interval 0.9".split())
assert not main("train homes.csv --target area --out m --set objective=reg:gamma".split())
assert not main("train homes.csv --target sold --out m --ignore listed --set effort=0".split())
assert not main("export m m.json".split()) and not main("predict m.json homes.csv".split())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr[-2000:]
