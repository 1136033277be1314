import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def table():
    """Names and levels that mean something to HTML or to matplotlib; a target; and classes."""
    random, n_rows = np.random.default_rng(0), 300
    X = pd.DataFrame(
        {
            r"$\nonsense{$": random.normal(size=n_rows),
            "<script>&amp;\x00": random.choice(["$^$", "<b>é", '"'], n_rows),
            "_day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n_rows), "D"),
            "gappy": np.where(random.random(n_rows) < 0.2, np.nan, random.random(n_rows)),
            "constant": 1,
        }
    )
    y = 3 * X.iloc[:, 0] + 2 * (X.iloc[:, 1] == "$^$") + np.arange(n_rows) / 100 + X.gappy.isna()
    return X, y.to_numpy(), np.array(["$_$", "<i>", "_c"])[np.digitize(y, [1, 4])]
