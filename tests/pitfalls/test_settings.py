"""What is asked for holds in the model, in its explanations and in its file."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from learners import BOOSTERS, on
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3))
Y = X[:, 0] + 2 * np.sin(3 * X[:, 0]) + X[:, 1] + RANDOM.normal(size=400)
KINDS = pd.Categorical(RANDOM.choice(list("abc"), 400))


@on()
def test_a_misspelt_parameter_is_named(learner):
    if learner.family == "XGB":  # XGBoost takes any name.
        expectation = pytest.warns(UserWarning, match="max_dept")
    else:
        expectation = pytest.raises((TypeError, ValueError), match="max_dept")
    with expectation:
        learner.fit(X, Y, max_dept=2)


@on("tree", "forest", "extra_trees", "gbdt")
def test_every_leaf_has_its_least_number_of_rows(learner):
    leaves = learner.fit(X, Y > 0, labels=True, min_samples_leaf=20).model.apply(X)
    assert min(np.unique(tree, return_counts=True)[1].min() for tree in leaves.T) >= 20


@on(*BOOSTERS)
@pytest.mark.parametrize(
    "loss",
    [
        {},
        {"objective": "reg:absoluteerror"},
        {"objective": "reg:quantileerror", "quantile_alpha": 0.8},
    ],
    ids=["squared", "absolute", "quantile"],
)
def test_a_rising_column_never_lowers_the_prediction(learner, loss):
    frame = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "kind": KINDS})
    learner.fit(frame, Y + KINDS.codes * X[:, 0] - X[:, 0], monotone_constraints=(1, 0, 0), **loss)
    swept = frame.iloc[np.arange(20).repeat(50)].assign(x=np.tile(np.linspace(-4, 4, 50), 20))
    steps = np.diff(learner.model.predict(swept).reshape(20, 50))
    assert steps.min() >= 0 < steps.max()


@on(*BOOSTERS)
def test_quantiles_never_cross(learner):
    learner.fit(X, Y, objective="reg:quantileerror", quantile_alpha=[0.1, 0.45, 0.5, 0.55, 0.9])
    assert (np.diff(learner.model.predict(3 * X)) >= 0).all()


@on(*BOOSTERS, "gbdt", but=["xgb"])  # Whose booster keeps the later rounds, as XGBoost's does.
def test_after_early_stopping_every_method_has_the_same_trees(learner):
    patience = "n_iter_no_change" if learner.family != "Bosky" else "early_stopping_rounds"
    found = learner.fit(X, Y, n_estimators=200, **{patience: 3}).predict(X)
    model = learner.model
    assert 1 < model.n_rounds < 100
    assert_allclose(model.shap_values(X).sum(axis=1), found, atol=1e-9)
    assert model.apply(X).shape[1] == model.n_trees


@on(but=["tree", "adaboost", "dask"])  # Two have no threads, and workers have tests of their own.
def test_threads_change_no_bit(learner, monkeypatch):
    monkeypatch.setattr("bosky.ensembles.boosting.plan.CELLS_PER_THREAD", 1)
    if "n_jobs" not in learner.make(False, {}).get_params():
        pytest.skip("takes no n_jobs")
    serial, *others = (learner.fit(X, Y, n_jobs=n).model.forest for n in (1, 2, 7))
    np.testing.assert_equal(others, [serial, serial])


@on(but=["scan", "dask", "cli"])  # Their models are those of `hist`.
def test_threads_can_share_an_estimator_from_its_first_call(learner):
    estimator = learner.fit(X, Y).estimator
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(estimator.predict, np.split(X, 40)))
    assert_array_equal(np.concatenate(found), estimator.predict(X))


@on(but=["cli"])
def test_a_fit_leaves_no_litter(learner, tmp_path):
    learner.fit(X, Y)
    assert not list(tmp_path.iterdir())


@on(but=["dask"])
@pytest.mark.process
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_after_a_fit_can_fit(learner, monkeypatch):
    monkeypatch.setattr("bosky.ensembles.boosting.plan.CELLS_PER_THREAD", 1)
    expected = learner.fit(X, Y).predict(X)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(learner.fit(X, Y).predict(X), expected)
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
