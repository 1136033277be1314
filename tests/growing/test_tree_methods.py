import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from bosky import BoskyClassifier, BoskyRegressor

METHODS = {
    "hist": {},
    "exact": {"tree_method": "exact"},
    "global": {"tree_method": "approx", "max_bin": 16},
    "local": {"tree_method": "approx", "proposal": "local", "max_bin": 16},
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def make_dense(n_rows=2000, n_columns=5, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_columns))
    y = np.sin(3 * X[:, 0]) + X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=n_rows) / 2
    return X, y


def make_sparse(n_rows, seed=0):
    """Columns from nearly empty to full: flags, counts and signed measurements, with gaps."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 60))
    X[:, ::3], X[:, 1::3] = 1, (3 * X[:, 1::3]).round()
    X[:, ::4][random.random((n_rows, 15)) < 0.05] = np.nan
    X[random.random(X.shape) > np.geomspace(0.002, 0.6, 60)] = 0
    y = np.nan_to_num(X, nan=2) @ random.normal(size=60) + random.normal(size=n_rows)
    return X, y > 0


def assert_same_trees(one, other):
    for name, array in one.model_.forest._asdict().items():
        np.testing.assert_array_equal(array, getattr(other.model_.forest, name), name)


@each_method
@pytest.mark.parametrize("missing", [np.nan, 0.0])
@pytest.mark.parametrize("n_rows", [900, 40_000])
def test_dense_and_sparse_forms_give_one_model(method, missing, n_rows):
    X, y = make_sparse(n_rows)
    weights = np.random.default_rng(0).integers(3, size=n_rows)
    dense, csr, csc = (
        BoskyClassifier(3, missing=missing, subsample=0.8, **method).fit(form(X), y, weights)
        for form in (np.asarray, sparse.csr_array, sparse.csc_matrix)
    )
    assert_same_trees(dense, csr)
    assert_same_trees(dense, csc)


@pytest.mark.parametrize("max_bin", [8, 256])
@pytest.mark.parametrize("missing", [np.nan, 0.0])
def test_every_store_of_columns_finds_the_same_splits(monkeypatch, max_bin, missing):
    X, y = make_sparse(4000)
    estimator = BoskyClassifier(5, max_bin=max_bin, missing=missing, colsample_bytree=0.9)
    fits = []
    for least_listed, bins_per_entry in [(10**9, 0), (1, 0), (1, 10**9)]:
        monkeypatch.setattr("bosky.binning.matrix.MIN_LISTED_COLUMNS", least_listed)
        monkeypatch.setattr("bosky.growing.newton.grower.BINS_PER_ENTRY", bins_per_entry)
        fits.append(BoskyClassifier(**estimator.get_params()).fit(sparse.csr_array(X), y))
    assert_same_trees(fits[0], fits[1])
    assert_same_trees(fits[0], fits[2])


@each_method
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_that_only_follow_reach_the_leaves_that_the_model_gives(method, form):
    (X, y), (X_valid, y_valid) = make_sparse(5000), make_sparse(700, seed=1)
    fitted = BoskyClassifier(4, max_depth=9, min_child_weight=0, subsample=0.6, **method)
    fitted.fit(sparse.csr_array(X), y, eval_set=[(form(X_valid), y_valid), (form(X), y)])
    for name, rows, labels in [("validation_0", X_valid, y_valid), ("validation_1", X, y)]:
        margins = fitted.model_.predict_margin(sparse.csr_array(rows))
        expected = np.logaddexp(0, np.where(labels, -margins, margins)).mean()
        assert fitted.evals_result_[name]["logloss"][-1] == pytest.approx(expected, rel=1e-6)


@each_method
def test_threads_change_nothing(method):
    X, y = make_sparse(9000)
    shares = {"subsample": 0.7, "colsample_bytree": 0.8, "colsample_bynode": 0.7, "max_leaves": 40}
    one, several = (
        BoskyClassifier(3, n_jobs=n_jobs, **shares, **method).fit(sparse.csc_array(X), y)
        for n_jobs in (1, 5)
    )
    assert_same_trees(one, several)


@each_method
def test_a_wide_sparse_table_is_never_made_dense(method):
    random = np.random.default_rng(0)
    n_rows, n_columns = 60_000, 20_000
    columns = (n_columns * random.random(3 * n_rows) ** 3).astype(int)
    entries = random.random(3 * n_rows), (np.arange(3 * n_rows) // 3, columns)
    X = sparse.csr_array(entries, shape=(n_rows, n_columns))
    y = X[:, [0]].toarray().ravel() > 0.5
    BoskyClassifier(1, **method).fit(X[:2000], y[:2000])  # Compiling takes memory too.
    tracemalloc.start()
    fitted = BoskyClassifier(8, learning_rate=1.0, early_stopping_rounds=2, n_jobs=1, **method)
    fitted.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n_rows * n_columns / 8
    assert fitted.score(X[:5000], y[:5000]) > 0.995


def thresholds_by_tree(fitted):
    forest = fitted.model_.forest
    trees = map(forest.tree, range(forest.n_trees))
    return [np.unique(tree.threshold[tree.feature == 0]) for tree in trees]


def test_global_proposals_are_quantiles_of_each_trees_hessian():
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    start = np.where(x > 0, 4.0, 0.0)
    options = {"tree_method": "approx", "max_bin": 8, "min_child_weight": 0, "learning_rate": 1.0}
    y = random.random(4000) < 0.5
    fitted = BoskyClassifier(2, **options).fit(x[:, None], y, base_margin=start)
    first = BoskyClassifier(1, **options).fit(x[:, None], y, base_margin=start)
    margins = start, first.predict_margin(x[:, None], base_margin=start)
    for cuts, margin in zip(thresholds_by_tree(fitted), margins, strict=True):
        hessians = 1 / (2 + 2 * np.cosh(margin))
        ranks = np.array([hessians[x <= cut].sum() for cut in cuts]) / hessians.sum()
        assert 4 <= len(ranks) <= 7
        np.testing.assert_allclose(ranks * 8, np.round(ranks * 8), atol=0.02)


def test_local_proposals_refine_each_node():
    x = np.random.default_rng(0).random(4096)
    options = {"tree_method": "approx", "proposal": "local", "max_bin": 2, "max_depth": 3}
    (cuts,) = thresholds_by_tree(BoskyRegressor(1, reg_lambda=0, **options).fit(x[:, None], x))
    assert [np.count_nonzero(x <= cut) for cut in cuts] == list(range(512, 4096, 512))


@each_method
@pytest.mark.parametrize("policy", [{}, {"max_leaves": 25, "grow_policy": "lossguide"}])
def test_monotone_constraints_hold_beside_categories_and_gaps(method, policy):
    X, y = make_dense()
    frame = pd.DataFrame(X, columns=list("abcde")).assign(e=np.where(X[:, 4] > 0, "up", "down"))
    frame.loc[::7, "a"] = np.nan
    constrained = BoskyClassifier(
        15, monotone_constraints={"a": 1, "b": -1}, subsample=0.7, gamma=0.5, **policy, **method
    ).fit(frame, y > 0)
    sweep = frame.iloc[np.repeat(np.arange(40), 100)]
    for name, direction in [("a", 1), ("b", -1)]:
        margins = constrained.predict_margin(
            sweep.assign(**{name: np.tile(np.linspace(-3, 3, 100), 40)})
        )
        steps = direction * np.diff(margins.reshape(40, 100))
        assert steps.min() >= 0
        assert steps.max() > 0


@each_method
def test_interaction_constraints_make_a_model_additive(method):
    X, y = make_dense()
    fitted = BoskyClassifier(10, interaction_constraints=[["x0", "x1"], [2, 3]], **method)
    margin, other = fitted.fit(X, y > 0).predict_margin, X[::-1]
    mixed = [np.hstack([left[:, :2], right[:, 2:]]) for left, right in [(X, other), (other, X)]]
    np.testing.assert_allclose(margin(X) + margin(other), sum(map(margin, mixed)), atol=1e-12)


@each_method
def test_a_split_worth_minus_two_survives_above_one_worth_ten_only_under_post_pruning(method):
    # With gamma = 6, the root gains 4 and so is worth -2, and the split below it 16 - 6 = +10.
    X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]).repeat(2, axis=0)
    high = np.sqrt(2) / 2
    y = np.array([-high - 2, -high + 2, high + 1, high - 1]).repeat(2)
    options = {"learning_rate": 1.0, "reg_lambda": 0, "gamma": 6, "min_child_weight": 0, **method}
    post = BoskyRegressor(1, **options).fit(X, y).model_.forest
    np.testing.assert_allclose(post.gain[post.feature >= 0] - 6, [-2, 10], rtol=1e-5)
    with pytest.warns(UserWarning, match="No tree has a split"):
        BoskyRegressor(1, pruning="pre", **options).fit(X, y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"proposal": "local"}, "is for tree_method='approx'"),
        ({"tree_method": "exact", "max_bin": 64}, "max_bin has no effect"),
        ({"rate_drop": 0.1}, "rate_drop has no effect"),
        ({"monotone_constraints": [1]}, "X has 2 columns, and it has 1"),
        ({"monotone_constraints": [2, 0]}, "has 2 for 'size'"),
        ({"monotone_constraints": {"town": 1}}, "a category has no order"),
        ({"monotone_constraints": {"sise": 1}}, "'sise', but X has no such column"),
        ({"monotone_constraints": {"size": 1, 0: -1}}, "names a column twice"),
        ({"monotone_constraints": {1, 0}}, "a set has no order"),
        ({"monotone_constraints": "rising"}, "monotone_constraints must"),
        ({"interaction_constraints": [[0, 2]]}, "has 2, but X has 2 columns"),
        ({"interaction_constraints": ["size", "town"]}, "in place of a list"),
    ],
)
def test_refusals(parameters, message):
    frame = pd.DataFrame({"size": [1.0, 2.0], "town": ["a", "b"]})
    with pytest.raises((TypeError, ValueError), match=message):
        BoskyRegressor(1, **parameters).fit(frame, [0, 1])


@pytest.mark.parametrize(
    ("given", "directions"), [(pd.Series({"b": 1, "a": 0}), [0, 1]), ("()", []), ([], [])]
)
def test_a_series_of_directions_goes_by_name_and_a_list_may_be_empty(given, directions):
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [1.0, 2.0]})
    model = BoskyRegressor(1, monotone_constraints=given).fit(frame, [0, 1]).model_
    assert list(model.details["settings"]["monotone_constraints"]) == directions


@each_method
@pytest.mark.parametrize("n_rows", [40, 4000])
@pytest.mark.parametrize("direction", [1, -1])
def test_training_and_prediction_agree_where_gaps_defy_a_constraint(method, n_rows, direction):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    X[::3, 1] = np.nan
    y = direction * np.where(np.isnan(X[:, 1]), -5.0, 5.0)
    fitted = BoskyRegressor(2, learning_rate=1, monotone_constraints=[0, direction], **method)
    fitted.fit(X, y, eval_set=[(X, y)])
    in_training = fitted.evals_result_["validation_0"]["rmse"][-1]
    assert np.sqrt(np.mean((fitted.predict(X) - y) ** 2)) == pytest.approx(in_training)
