"""Tables for the tests of forests and bagging."""

import numpy as np
import pandas as pd
from sklearn.base import is_classifier


def make_numbers(n_rows=200, seed=0):
    """X in float32, as scikit-learn's trees read it, and a noisy target."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 6)).astype(np.float32)
    return X, 2 * X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=n_rows) / 2


def make_frame(n_rows=300, seed=0):
    X, y = make_numbers(n_rows, seed)
    levels = np.random.default_rng(seed + 1).integers(12, size=n_rows)
    frame = pd.DataFrame(X).add_prefix("x").assign(town=[f"t{level}" for level in levels])
    frame.loc[::7, "x1"], frame.loc[::11, "town"] = np.nan, None
    return frame, y + 3 * (levels % 2) - 1.5


def target_for(estimator, y):
    if not is_classifier(estimator):
        return y
    return np.array(["low", "mid", "top"])[np.digitize(y, [-1, 1])]


def answer(fitted, X):
    return fitted.predict_proba(X) if is_classifier(fitted) else fitted.predict(X)


def saved_bytes(fitted, folder):
    fitted.save(folder / "model.bosky")
    return (folder / "model.bosky").read_bytes()
