import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.__main__ import main
from benchmarks.isolation import RunFailed, measure_call, run_in_child

pytestmark = [
    pytest.mark.process,
    pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux"),
    pytest.mark.filterwarnings("ignore:This process .* is multi-threaded"),
]
MIB = 2**20


def test_peak_memory_counts_what_was_freed_since_and_not_what_came_before():
    def work():
        np.ones(200 * MIB, np.uint8)
        return measure_call(lambda: np.ones(50 * MIB, np.uint8).sum())

    _, peak_bytes = run_in_child(work)
    assert peak_bytes == pytest.approx(50 * MIB, rel=0.1)


def test_peak_memory_counts_reused_heap():
    def allocate():
        return [np.ones(MIB // 16, np.uint8) for _ in range(800)]

    def work():
        # The blocks that are kept stop the heap from shrinking by itself.
        _kept = allocate()[::-100]
        return measure_call(allocate)

    _, peak_bytes = run_in_child(work)
    assert peak_bytes == pytest.approx(50 * MIB, rel=0.15)


@pytest.mark.parametrize(
    ("work", "reason"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: os._exit(3), "status 3")]
)
def test_a_failed_child_says_why(work, reason):
    with pytest.raises(RunFailed, match=reason):
        run_in_child(work)


@pytest.mark.parametrize(
    "arguments",
    [["--cases", "absent*"], ["--data", "absent"], ["--threads", "0"], ["--json", "absent/a"]],
)
def test_bad_options_are_refused_before_any_work(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert arguments[1] in capsys.readouterr().err


def test_a_whole_run_on_a_table_that_one_peer_cannot_take(tmp_path):
    size = np.random.default_rng(0).normal(size=1200)
    towns = [f"town {row % 300}" for row in range(1200)]
    frame = pd.DataFrame({"size": size, "town": towns, "target": np.where(size > 0, "yes", "no")})
    frame.to_parquet(tmp_path / "towns.parquet")
    entry = {"name": "towns", "file": "towns.parquet", "task": "binary"}
    (tmp_path / "datasets.json").write_text(json.dumps([entry | {"categorical_columns": ["town"]}]))

    # A process of its own, because this one has run OpenMP.
    options = "--cases towns --threads 1 --repeats 2 --libraries bosky xgboost scikit-learn"
    command = [sys.executable, "-m", "benchmarks", *options.split()]
    command += ["--data", tmp_path, "--json", tmp_path / "out.json"]
    report = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)

    assert "scikit-learn failed on towns" in report
    assert "Speed-up under 100k rows" in report
    (record,) = json.loads((tmp_path / "out.json").read_text())["suites"]["boosting"]
    assert record["rows"] == 900
    for library in ["bosky", "xgboost"]:
        assert len(record["results"][library]["seconds"]) == 2
        assert record["results"][library]["loss"] < 0.1


def test_the_matrix_measures_every_job_of_a_case(tmp_path):
    options = "--cases matrix/500/array/hist/squared --threads 1 --repeats 1"
    command = [sys.executable, "-m", "benchmarks", *options.split(), "--json", tmp_path / "a.json"]
    command += ["--libraries", "bosky", "xgboost"]
    report = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    records = json.loads((tmp_path / "a.json").read_text())["suites"]["matrix"]
    jobs = ["fit", "predict", "one_row", "shap", "cv", "save", "load"]
    assert [record.get("job") for record in records] == jobs
    ours, theirs = (records[0]["results"][library]["loss"] for library in ("bosky", "xgboost"))
    assert ours == pytest.approx(theirs, rel=0.05)
    assert "7 cells" in report
