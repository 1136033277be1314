"""Small tables, and a way to run one script under both imports."""

import numpy as np
import pandas as pd
import xgboost

import bosky.xgb

LIBRARIES = bosky.xgb, xgboost
# The layer follows 3.4, which needs a newer Python than bosky does.
IS_OLDER = tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 4)


def both(script):
    """What the script returns with our import, and with XGBoost's."""
    with xgboost.config_context(nthread=1):
        return [script(xgb) for xgb in LIBRARIES]


def make_table(n_rows=600, seed=0):
    """Few-valued columns, so that both libraries have the same cuts to choose from."""
    random = np.random.default_rng(seed)
    X = random.integers(-6, 7, (n_rows, 5)).astype(float)
    y = X[:, 0] + 2 * np.sin(X[:, 1]) + X[:, 2] * X[:, 3] / 8 + random.normal(size=n_rows)
    X[random.random(X.shape) < 0.05] = np.nan
    return X, y


def make_frame(n_rows=500, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "höhe": random.normal(size=n_rows).round(1),
            'the "count"': random.integers(0, 5, n_rows),
            "flag": random.random(n_rows) < 0.5,
            "town": pd.Categorical(random.choice([*"uvwxyz"], n_rows), [*"zyxwvu"]),
            "zip": pd.Categorical(random.choice([10, 20, 30, 40, 50], n_rows)),
        }
    )
    y = frame.iloc[:, :3].astype(float) @ [1, 1, 3] + 4 * frame.town.isin([*"uwz"])
    return frame, (y + 2 * frame.zip.isin([20, 50]) + random.normal(size=n_rows)).to_numpy()
