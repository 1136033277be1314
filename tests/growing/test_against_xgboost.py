import json

import numpy as np
import pytest
import xgboost

from bosky import BoskyClassifier, BoskyRegressor

COMMON = {"n_estimators": 4, "learning_rate": 0.3, "max_depth": 4, "reg_lambda": 1.0, "n_jobs": 1}
CASES = {
    "plain": {},
    "penalties": {"gamma": 1.5, "reg_alpha": 0.7, "reg_lambda": 5.0},
    "limited step": {"max_delta_step": 1.5},
    "lossguide": {"grow_policy": "lossguide", "max_leaves": 13, "max_depth": 0},
    "depthwise leaves": {"max_leaves": 11},
}


def assert_same_node(ours, at, theirs, node, X):
    """Thresholds differ by convention, so they are compared by where the node's rows go."""
    assert ours.cover[at] == pytest.approx(theirs["sum_hessian"][node], rel=1e-4)
    left = theirs["left_children"][node]
    if left < 0:
        assert ours.feature[at] == -1
        assert ours.value[at, 0] == pytest.approx(theirs["split_conditions"][node], abs=1e-5)
        return
    assert ours.feature[at] == theirs["split_indices"][node]
    assert ours.gain[at] == pytest.approx(theirs["loss_changes"][node], rel=1e-3, abs=1e-3)
    assert ours.missing_left[at] == theirs["default_left"][node]
    x = X[:, ours.feature[at]]
    np.testing.assert_array_equal(x <= ours.threshold[at], x < theirs["split_conditions"][node])
    goes_left = np.where(np.isnan(x), ours.missing_left[at], x <= ours.threshold[at])
    assert_same_node(ours, ours.left[at], theirs, left, X[goes_left])
    assert_same_node(ours, ours.left[at] + 1, theirs, left + 1, X[~goes_left])


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("missing_share", [0.0, 0.15])
@pytest.mark.parametrize("n_classes", [None, 2, 3])
def test_trees_match(n_classes, missing_share, case):
    random = np.random.default_rng(0)
    X = random.integers(20, size=(2000, 5)).astype(float)
    X[random.random(X.shape) < missing_share] = np.nan
    filled = np.nan_to_num(X, nan=7) / 6
    y = np.sin(filled).sum(axis=1) + filled[:, 0] * filled[:, 1] / 4 + random.normal(size=2000)
    weights = random.uniform(0.5, 2, 2000)  # Uneven, so that no gains tie.
    kinds = BoskyRegressor, xgboost.XGBRegressor
    if n_classes:
        kinds, y = (BoskyClassifier, xgboost.XGBClassifier), y.argsort().argsort()
        y = y**2 * n_classes // 2000**2
    parameters = {**COMMON, "min_child_weight": 10.0, **CASES[case]}
    ours = kinds[0](**parameters, pruning="pre", unseen_missing="right").fit(X, y, weights)
    theirs = kinds[1](**parameters, tree_method="hist").fit(X, y, sample_weight=weights)

    saved = json.loads(theirs.get_booster().save_raw("json"))
    trees = saved["learner"]["gradient_booster"]["model"]["trees"]
    assert ours.model_.n_trees == len(trees)
    for i, tree in enumerate(trees):
        assert_same_node(ours.model_.forest.tree(i), 0, tree, 0, X)
    expected = theirs.predict(X, output_margin=True)
    np.testing.assert_allclose(ours.predict_margin(X), expected, atol=1e-4)


@pytest.mark.parametrize("gamma", [0.0, 12.0])
@pytest.mark.parametrize("is_binary", [False, True])
def test_exact_trees_match_on_unseen_rows_too(is_binary, gamma):
    random = np.random.default_rng(1)
    X, unseen = random.normal(size=(2, 1500, 5)).astype(np.float32)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + random.normal(size=1500) / 2
    weights = random.uniform(0.5, 2, 1500)
    kinds = BoskyRegressor, xgboost.XGBRegressor
    if is_binary:
        kinds, y = (BoskyClassifier, xgboost.XGBClassifier), y > 0
    parameters = {**COMMON, "min_child_weight": 10.0, "gamma": gamma, "tree_method": "exact"}
    ours, theirs = (kind(**parameters).fit(X, y, sample_weight=weights) for kind in kinds)
    expected = theirs.predict(unseen, output_margin=True)
    np.testing.assert_allclose(ours.predict_margin(unseen), expected, atol=1e-4)


@pytest.mark.parametrize(
    "extra",
    [
        {"monotone_constraints": "(1,0,-1,0,1)"},
        {"interaction_constraints": "[[0, 1], [1, 2, 3]]"},
        {"num_parallel_tree": 3},
        {"booster": "dart", "rate_drop": 1.0},
        {"booster": "dart", "rate_drop": 1.0, "normalize_type": "forest"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*dart:UserWarning")
def test_constraints_and_ensembles_match(extra):
    random = np.random.default_rng(2)
    X = random.integers(20, size=(2000, 5)).astype(float)
    y = np.sin(X / 4).sum(axis=1) + X[:, 0] * X[:, 1] / 90 + random.normal(size=2000)
    weights = random.uniform(0.5, 2, 2000)
    parameters = {**COMMON, "min_child_weight": 10.0, "gamma": 0.01, **extra}
    ours = BoskyRegressor(**parameters, pruning="pre").fit(X, y, weights)
    theirs = xgboost.XGBRegressor(**parameters).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)
