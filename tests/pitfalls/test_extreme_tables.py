"""Tables at the ends of every scale. `make search` runs the large ones on every learner."""

import numpy as np
import pandas as pd
import pytest
from learners import on
from numpy.testing import assert_allclose
from scipy import sparse

QUICK = "hist", "tree"


@pytest.fixture
def large(request):
    if request.node.callspec.params["learner"] not in QUICK and not request.config.option.seeds:
        pytest.skip("left to the long search")


@on(but=["cli"])  # It says that there is nothing to learn.
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_one_row_is_its_own_prediction(learner):
    assert_allclose(learner.fit(np.ones((1, 2)), [2.5]).predict(np.eye(2)), 2.5)
    assert learner.fit(np.ones((1, 2)), [0], labels=True).predict(np.eye(2)).tolist() == [0, 0]


@on(but=["cli"])
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("value", [7.0, np.nan])
def test_a_table_that_tells_nothing_gives_the_mean(learner, value):
    found = learner.fit(np.full((200, 2), value), np.linspace(1, 3, 200)).predict(np.eye(2))
    assert found[0] == found[1] == pytest.approx(2, abs=0.1)


@on(but=["cli", "dask"])
@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("density", [1, 0.01])
def test_one_of_50_000_columns_is_found(learner, density):
    random = np.random.default_rng(0)
    X = random.random((100, 50_000), np.float32)
    X *= density >= X
    X[:, -1] = y = 1 + np.arange(100) % 2
    X = X if density == 1 else sparse.csr_array(X)
    assert_allclose(learner.fit(X, y).predict(X), y, atol=0.1)
    gains = learner.model.importance()
    assert max(gains, key=gains.get)[1:] == "49999"


@on(but=["adaboost"])  # Twelve stumps cannot tell so many apart.
@pytest.mark.usefixtures("large")
def test_1000_classes_are_learnt(learner):
    y = np.arange(4000) % 1000
    X = np.column_stack([y % 10, y // 10 % 10, y // 100]) * 1.0
    settings = {
        "XGB": {"min_child_weight": 0, "reg_lambda": 0.01},
        "GradientBoosting": {"learning_rate": 0.002, "max_depth": 6},  # Its steps have no bound.
    }.get(learner.family, {})
    found = learner.fit(X, y, labels=True, **settings).predict(X[:1000])
    assert (found == y[:1000]).mean() > 0.9


@on(but=["xgb"])  # Which takes 16,256 at most.
@pytest.mark.usefixtures("large")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_100_000_levels_do_not_hide_the_frequent_ones(learner):
    codes = np.append(np.arange(100_000), np.arange(20_000) % 2)
    frame = pd.DataFrame({"id": [f"level {code}" for code in codes]})
    y = np.where(codes < 2, 2.0 * codes - 1, 0)
    assert_allclose(learner.fit(frame, y).predict(frame[:3]), y[:3], atol=0.1)


@on("forest", "bagging", "adaboost", "gbdt")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_levels_of_one_row_do_not_hide_the_frequent_ones(learner):
    codes = np.append(np.arange(3000), np.arange(600) % 2)
    frame = pd.DataFrame({"id": [f"level {code}" for code in codes]})
    y = np.where(codes < 2, 2.0 * codes - 1, 0)
    noisy = y + np.random.default_rng(0).normal(size=len(y)) / 10
    assert_allclose(learner.fit(frame, noisy).predict(frame[:3]), y[:3], atol=0.2)
