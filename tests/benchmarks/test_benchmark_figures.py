"""The tables, settings and arithmetic behind the published figures."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import boosting, classical, startup
from benchmarks.boosting.libraries import MAKERS, Settings
from benchmarks.boosting.race import plan_repeats
from benchmarks.classical import libraries as learners
from benchmarks.classical.inputs import prepare_input
from benchmarks.classical.race import squared_loss
from benchmarks.datasets import Dataset, GeneratedTable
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


def classical_record(learner, rows, **results):
    results = {
        name.replace("_", "-"): {"loss": 1.0} | result | {"seconds": [result["seconds"]]}
        for name, result in results.items()
    }
    shape = {"case": f"{rows}/{learner}", "rows": rows, "columns": 8, "threads": 1, "trees": 10}
    return shape | {"learner": learner, "results": results, "failures": {}}


def test_classical_targets_leave_small_tables_out_of_means_but_not_out_of_the_worst():
    report = classical.report(
        [
            classical_record("tree", rows, bosky={"seconds": 2}, scikit_learn={"seconds": seconds})
            for rows, seconds in [(500, 1), (10_000, 8), (100_000, 72)]
        ]
    )
    assert verdict(report, "Full tree from 10k rows") == ("12.00x", True)
    assert verdict(report, "Full tree at any size") == ("0.50x", False)


def test_classical_targets_compare_like_with_like():
    forest = classical_record(
        "forest",
        10_000,
        bosky={"seconds": 1, "predict_seconds": 1, "saved_bytes": 60},
        scikit_learn={"seconds": 6, "loss": 0.8, "predict_seconds": 4, "saved_bytes": 100},
        ydf={"seconds": 3},
        intelex={"seconds": 1, "loss": 1.1},
    )
    stopped_early = classical_record(
        "adaboost",
        10_000,
        bosky={"seconds": 1, "rounds": 5},
        scikit_learn={"seconds": 30, "rounds": 10},
    )
    pruning = classical_record("pruning", 500, bosky={"seconds": 2}, bosky_cv={"seconds": 26})
    report = classical.report([forest, stopped_early, pruning])
    assert verdict(report, "over rivals") == ("3.00x", True)
    assert verdict(report, "Random forest, test loss") == ("1.250x", False)
    assert verdict(report, "Forest prediction from") == ("4.00x", True)
    assert verdict(report, "against the pickle") == ("0.60x", False)
    assert verdict(report, "AdaBoost from") == ("15.00x", False)
    assert verdict(report, "in single fits") == ("13.00x", False)


@pytest.mark.parametrize(("learner", "gap"), [("forest", np.nan), ("adaboost", 1)])
def test_scikit_learn_gets_codes_and_only_the_gaps_that_it_takes(learner, gap):
    X = pd.DataFrame({"town": pd.Categorical(["b", None, "a", "b"]), "size": [1, 1, np.nan, 4]})
    estimator = learners.make_estimator("scikit-learn", learners.Settings(learner, 2, 5, 1))
    data = prepare_input("scikit-learn", estimator, Dataset(X, X[1:], None, None, 2))
    np.testing.assert_array_equal(data.X_test, [[gap, 1], [0, gap], [1, 4]])


@pytest.mark.parametrize("n_classes", [0, 2, 12])
@pytest.mark.parametrize("library", ["ydf", "intelex"])
def test_rival_forests_have_about_the_loss_of_scikit_learn(library, n_classes):
    if library not in installed_libraries():
        pytest.skip(f"needs {library}")
    X, y = GeneratedTable(0, 4, n_classes).draw(3000, seed=0)
    data = Dataset(X[:1000], X[1000:], y[:1000], y[1000:], n_classes)

    def loss(name):
        estimator = learners.make_estimator(name, learners.Settings("forest", n_classes, 30, 1))
        own = prepare_input(name, estimator, data)
        return squared_loss(estimator.fit(own.X_train, own.y_train), own)

    assert loss(library) == pytest.approx(loss("scikit-learn"), rel=0.03)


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
    thin, _ = GeneratedTable(0, 1000, values="sparse").draw(500, seed=0)
    assert thin.nnz / 500_000 == pytest.approx(0.011, abs=0.001)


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
