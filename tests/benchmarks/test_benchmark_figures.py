"""The tables, settings and arithmetic behind the published figures."""

import numpy as np
import pytest

from benchmarks import boosting, startup
from benchmarks.boosting.libraries import MAKERS, Settings
from benchmarks.boosting.race import plan_repeats
from benchmarks.datasets import GeneratedTable
from benchmarks.options import installed_libraries


def record(case, rows, threads=1, loss=1.0, peak_bytes=100, **seconds):
    results = {
        name: {"seconds": times, "loss": 1.0, "peak_bytes": 100} for name, times in seconds.items()
    }
    results["bosky"] |= {"loss": loss, "peak_bytes": peak_bytes}
    shape = {"case": case, "rows": rows, "columns": 8, "threads": threads}
    return shape | {"results": results, "failures": {}}


def verdict(report, claim):
    (line,) = [line for line in report.splitlines() if claim in line]
    *_, measured, met = (cell.strip() for cell in line.strip("|").split("|"))
    return measured.split()[0], met == "yes"


def test_boosting_targets_are_judged_on_medians_and_the_fastest_peer():
    report = boosting.report(
        [
            record("tiny", 99_999, bosky=[2], xgboost=[1], peak_bytes=900),
            record("500k-x8", 500_000, bosky=[1, 1, 70], xgboost=[20], lightgbm=[7, 8, 9]),
            record("5M-x8", 5_000_000, bosky=[12], xgboost=[24], loss=1.01, peak_bytes=50),
            record("500k-x8", 500_000, threads=2, bosky=[2], xgboost=[1]),
        ]
    )
    assert verdict(report, "from 100k rows, threads=1: geometric") == ("4.00x", True)
    assert verdict(report, "from 100k rows, threads=1: worst") == ("2.00x", True)
    assert verdict(report, "from 100k rows, overall: geometric") == ("2.00x", False)
    assert verdict(report, "under 100k rows, threads=1: worst") == ("0.50x", False)
    assert verdict(report, "Test loss against") == ("+1.00%", False)
    assert verdict(report, "Memory against") == ("0.50x", True)
    assert verdict(report, "Time from 500k-x8") == ("12.0x", False)


def test_startup_is_judged_on_medians():
    seconds = {"bosky": [3, 4, 50], "xgboost": [2, 2, 2]}
    report = startup.report([{"case": "warm-script", "seconds": seconds}])
    assert verdict(report, "and predict") == ("2.00x", False)


@pytest.mark.parametrize(
    ("scale", "finalists", "runs"),
    [(0.5, ["bosky", "a", "b"], 5), (3, ["bosky", "a", "b"], 3), (60, ["bosky", "a"], 1)],
)
def test_costly_cases_are_repeated_less(scale, finalists, runs):
    seconds = {"bosky": 2 * scale, "a": scale, "b": 1.05 * scale, "c": 1.2 * scale}
    assert plan_repeats(seconds) == (finalists, runs)


def test_generated_columns_are_as_described():
    few, _ = GeneratedTable(0, 5, values="few").draw(2000, seed=0)
    assert [len(np.unique(column)) for column in few.T] == [2, 3, 5, 8, 16]
    assert few.dtype == np.float32
    holed, _ = GeneratedTable(0, 5, missing_share=0.2, frame=True).draw(2000, seed=0)
    assert holed.isna().to_numpy().mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(("depth", "leaves"), [(3, None), (None, 6)])
@pytest.mark.parametrize("library", ["bosky", "lightgbm", "scikit-learn"])
def test_equal_settings_give_the_loss_of_xgboost(library, depth, leaves, n_classes):
    if library not in installed_libraries():
        pytest.skip(f"needs {library}")
    data = GeneratedTable(3000, 5, n_classes, values="few").load()
    settings = Settings(n_classes, depth, leaves, threads=1, rounds=5)
    own, expected = (
        data.loss(MAKERS[name](settings).fit(data.X_train, data.y_train))
        for name in [library, "xgboost"]
    )
    assert own == pytest.approx(expected, rel=1e-3)
