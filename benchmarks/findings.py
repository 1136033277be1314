"""Repeat two findings of Chen and Guestrin (2016), and plot them."""

import argparse
from pathlib import Path
from statistics import median
from time import perf_counter
from unittest import mock

import numpy as np
from matplotlib.figure import Figure
from sklearn.preprocessing import OneHotEncoder

from benchmarks.datasets import Dataset, list_real_tables
from benchmarks.markdown import table
from bosky import BoskyClassifier, BoskyRegressor

CANDIDATES = [3, 5, 10, 20, 50, 100]
ONE_HOT_ROWS, ONE_HOT_ROUNDS = 10_000, 20
COLOURS = {"global": "#d1701c", "local": "#1f6fb2"}


def compare_proposals(data: Dataset) -> tuple[float, dict[str, list[float]]]:
    """The test loss of the exact search, and of each proposal at each number of candidates."""

    def loss(**parameters: object) -> float:
        estimator = BoskyRegressor(100, learning_rate=0.1, max_depth=8, **parameters)
        return data.loss(estimator.fit(data.X_train, data.y_train))

    return loss(tree_method="exact"), {
        proposal: [loss(tree_method="approx", proposal=proposal, max_bin=n) for n in CANDIDATES]
        for proposal in COLOURS
    }


def compare_scans(data: Dataset) -> tuple[tuple[int, int], dict[str, float]]:
    """The shape of a one-hot table, and seconds for an exact tree with and without its zeros."""
    X = OneHotEncoder(dtype=np.float32, min_frequency=2).fit_transform(data.X_train[:ONE_HOT_ROWS])
    y, dense = data.y_train[:ONE_HOT_ROWS], X.toarray(order="F")
    seconds: dict[str, list[float]] = {"Every cell": [], "Stored entries": []}
    predictions = []
    for _ in range(3):
        for times, form in zip(seconds.values(), (dense, X), strict=True):
            # No share is that large, so no value of a dense column is common enough to be skipped.
            with mock.patch("bosky.binning.ranks.MIN_DEFAULT_SHARE", 2.0):
                start = perf_counter()
                fitted = BoskyClassifier(ONE_HOT_ROUNDS, tree_method="exact", n_jobs=1).fit(form, y)
                times.append((perf_counter() - start) / ONE_HOT_ROUNDS)
            predictions.append(fitted.predict_margin(X))
    np.testing.assert_array_equal(predictions[0], predictions[1])
    return X.shape, {name: median(times) for name, times in seconds.items()}


def plot(exact: float, losses: dict[str, list[float]], seconds: dict[str, float]) -> Figure:
    figure = Figure(figsize=(8.5, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    for proposal, own in losses.items():
        left.semilogx(CANDIDATES, own, "o-", color=COLOURS[proposal], label=proposal)
    left.axhline(exact, color="0.4", linestyle="--", label="exact")
    left.set(title="Proposals", xlabel="Candidates for each column", ylabel="Test RMSE")
    left.set_xticks(CANDIDATES, map(str, CANDIDATES))
    left.legend(frameon=False)
    bars = right.bar(
        list(seconds), [1000 * own for own in seconds.values()], color=COLOURS.values()
    )
    right.bar_label(bars, fmt="%.1f")
    right.set(title="Exact search of one-hot data", ylabel="Milliseconds a tree", yscale="log")
    right.margins(y=0.15)
    for axes in left, right:
        axes.spines[["top", "right"]].set_visible(False)
        axes.minorticks_off()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.findings", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of real tables")
    parser.add_argument("--plot", type=Path, help="write the picture here")
    given = parser.parse_args()
    tables = list_real_tables(given.data)
    exact, losses = compare_proposals(tables["protein_casp"].load())
    rows = [[name, *(f"{loss / exact - 1:+.1%}" for loss in own)] for name, own in losses.items()]
    print(f"Test RMSE on protein_casp, against the exact search's {exact:.4f}:\n")
    print(table(["Candidates", *CANDIDATES], rows), end="\n\n")
    shape, seconds = compare_scans(tables["amazon_employee_access"].load())
    slow, fast = seconds.values()
    print(f"One-hot amazon_employee_access, {shape[0]:,} x {shape[1]:,}: {slow:.4f} s a tree over")
    print(f"every cell, and {fast:.4f} s over the stored entries: {slow / fast:.0f}x.")
    if given.plot:
        plot(exact, losses, seconds).savefig(given.plot, dpi=110)


if __name__ == "__main__":
    main()
