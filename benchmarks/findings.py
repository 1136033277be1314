"""Repeat two findings of Chen and Guestrin (2016), and plot them."""

import argparse
from pathlib import Path
from time import process_time
from unittest import mock

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import root_mean_squared_error
from sklearn.preprocessing import OneHotEncoder

from benchmarks.datasets import Dataset, list_real_tables
from benchmarks.markdown import table
from bosky import BoskyClassifier, BoskyRegressor

CANDIDATES = [3, 5, 10, 20, 50, 100]
ONE_HOT_ROWS, ONE_HOT_ROUNDS = 10_000, 6
COLOURS = {"global": "#d1701c", "local": "#1f6fb2"}
PARTS = ["Training", "Test"]
Errors = dict[str, np.ndarray]  # By method: (candidates, parts), or for the exact search (parts,).


def compare_proposals(data: Dataset) -> Errors:
    """The training error too, since a coarse search might win the test by overfitting less."""

    def errors(**parameters: object) -> list[float]:
        estimator = BoskyRegressor(100, learning_rate=0.1, max_depth=8, **parameters)
        fitted = estimator.fit(data.X_train, data.y_train)
        training = root_mean_squared_error(data.y_train, fitted.predict(data.X_train))
        return [training, data.loss(fitted)]

    return {"exact": np.array(errors(tree_method="exact"))} | {
        name: np.array([errors(tree_method="approx", proposal=name, max_bin=n) for n in CANDIDATES])
        for name in COLOURS
    }


def compare_scans(data: Dataset) -> tuple[tuple[int, int], dict[str, float]]:
    """The shape of a one-hot table, and seconds for an exact tree with and without its zeros."""
    X = OneHotEncoder(dtype=np.float32, min_frequency=2).fit_transform(data.X_train[:ONE_HOT_ROWS])
    y, seconds, predictions = data.y_train[:ONE_HOT_ROWS], {}, []
    for name, form in {"Every cell": X.toarray(order="F"), "Stored entries": X}.items():
        # Timing from the end of one round to that of the next leaves out sorting and compiling.
        ends: list[float] = []
        estimator = BoskyClassifier(ONE_HOT_ROUNDS, tree_method="exact", n_jobs=1)
        estimator.set_params(callbacks=[lambda _, ends=ends: ends.append(process_time())])
        # No share is that large, so no value of a dense column is common enough to be skipped.
        with mock.patch("bosky.binning.ranks.MIN_DEFAULT_SHARE", 2.0):
            predictions.append(estimator.fit(form, y).predict_margin(X))
        seconds[name] = float(np.median(np.diff(ends)))
    np.testing.assert_array_equal(*predictions)
    return X.shape, seconds


def plot(errors: Errors, seconds: dict[str, float]) -> Figure:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    *lines, right = figure.subplots(1, 3)
    for part, axes in enumerate(lines):
        for name, colour in COLOURS.items():
            axes.semilogx(CANDIDATES, errors[name][:, part], "o-", color=colour, label=name)
        axes.axhline(errors["exact"][part], color="0.4", linestyle="--", label="exact")
        axes.set(title=f"{PARTS[part]} error", xlabel="Candidates for each column", ylabel="RMSE")
        axes.set_xticks(CANDIDATES, map(str, CANDIDATES))
        axes.legend(frameon=False)
    bars = right.bar(list(seconds), [1000 * own for own in seconds.values()], color="0.55")
    right.bar_label(bars, fmt="{:,.1f}")
    right.set(title="Exact search of one-hot data", ylabel="Milliseconds a tree")
    right.margins(y=0.1)
    for axes in *lines, right:
        axes.spines[["top", "right"]].set_visible(False)
        axes.minorticks_off()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.findings", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of real tables")
    parser.add_argument("--plot", type=Path, help="write the picture here")
    given = parser.parse_args()
    tables = list_real_tables(given.data)
    errors = compare_proposals(tables["protein_casp"].load())
    rows = [
        [f"{title}, {name}", *(f"{own / exact - 1:+.1%}" for own in errors[name][:, part])]
        for part, (title, exact) in enumerate(zip(PARTS, errors["exact"], strict=True))
        for name in COLOURS
    ]
    print("RMSE on protein_casp, against the exact search's", end=" ")
    print("{:.3f} in training and {:.3f} in the test:\n".format(*errors["exact"]))
    print(table(["Candidates", *CANDIDATES], rows), end="\n\n", flush=True)
    shape, seconds = compare_scans(tables["amazon_employee_access"].load())
    slow, fast = seconds.values()
    print(f"One-hot amazon_employee_access, {shape[0]:,} x {shape[1]:,}: {slow:.4f} s a tree over")
    print(f"every cell, and {fast:.4f} s over the stored entries: {slow / fast:.0f}x.")
    if given.plot:
        plot(errors, seconds).savefig(given.plot, dpi=100)


if __name__ == "__main__":
    main()
