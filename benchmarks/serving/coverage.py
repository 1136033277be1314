"""How often the intervals hold the target, on a real table's test rows."""

import warnings

import numpy as np

import bosky
from benchmarks.datasets import RealTable

COVERAGE = 0.9
MOST_ROWS = 12_000


def measure_coverage(table: RealTable) -> list[dict]:
    warnings.filterwarnings("ignore", "X has")
    data = table.load()
    X, y = data.X_train[:MOST_ROWS], data.y_train[:MOST_ROWS]
    cut = len(y) * 3 // 4
    booster = bosky.BoskyRegressor(n_estimators=100, learning_rate=0.1).fit(X[:cut], y[:cut])
    forest = bosky.RandomForestRegressor(50, max_features=0.3, oob_score=True, random_state=0)
    models = {
        "calibrate": booster.model_.calibrate(X[cut:], y[cut:]),
        "validation": bosky.BoskyRegressor().fit(X, y).model_,
        "out-of-bag": forest.fit(X, y).model_,
    }
    records = []
    for source, model in models.items():
        if not model.calibrations:
            continue
        lower, upper = model.predict_interval(data.X_test, COVERAGE).T
        is_covered = (lower <= data.y_test) & (data.y_test <= upper)
        thirds = np.array_split(np.argsort(upper - lower, kind="stable"), 3)
        records.append(
            {
                "kind": "intervals",
                "source": source,
                "rows": len(lower),
                "coverage": float(is_covered.mean()),
                "coverages": [float(is_covered[rows].mean()) for rows in thirds],
                "widths": [float((upper - lower)[rows].mean()) for rows in thirds],
            }
        )
    return records
