import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import bosky
from bosky import DecisionTreeClassifier, DecisionTreeRegressor

BOTH = [DecisionTreeClassifier, DecisionTreeRegressor]


def make_data(n_rows=400, n_outputs=1, n_classes=0, missing=0.0):
    """Random weights leave no two splits with the same gain, unless they part the same rows."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 4)).astype(np.float32)
    y = np.exp(0.5 * X[:, :n_outputs] + 0.3 * X[:, 3:] + 0.5 * random.normal(size=(n_rows, 1)))
    if n_classes:
        y = np.minimum(y * n_classes // 2, n_classes - 1).astype(int)
    X[random.random(X.shape) < missing] = np.nan
    return X, y.squeeze(), random.uniform(0.5, 2, n_rows)


def by_rows(estimator, X):
    """A tree's nodes, each under the set of rows that pass it."""
    passes = estimator.decision_path(X).toarray().T
    return {rows.astype(bool).tobytes(): node for node, rows in enumerate(passes)}


def assert_same_tree(ours, theirs, X):
    found, expected = by_rows(ours, X), by_rows(theirs, X)
    assert found.keys() == expected.keys()
    order = [found[rows] for rows in expected]
    for name in "value", "impurity", "n_node_samples", "weighted_n_node_samples":
        np.testing.assert_allclose(
            getattr(ours.tree_, name)[order], getattr(theirs.tree_, name), atol=1e-9
        )
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    return order


@pytest.mark.filterwarnings("ignore:cv and groups have no effect")
@parametrize_with_checks([DecisionTreeClassifier(), DecisionTreeRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [
        ("gini", 2),
        ("gini", 4),
        ("entropy", 2),
        ("log_loss", 3),
        ("squared_error", 0),
        ("poisson", 0),
    ],
)
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 15},
        {"min_samples_leaf": 0.031, "min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.05},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01, "min_samples_leaf": 10},
    ],
    ids=str,
)
def test_trees_match_scikit_learn(limits, criterion, n_classes, n_outputs):
    X, y, weights = make_data(n_outputs=n_outputs, n_classes=n_classes)
    name = "DecisionTreeClassifier" if n_classes else "DecisionTreeRegressor"
    ours, theirs = (
        getattr(library, name)(criterion=criterion, random_state=0, **limits).fit(X, y, weights)
        for library in (bosky, sklearn.tree)
    )
    assert_same_tree(ours, theirs, X)
    assert ours.predict(X).shape == y.shape
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))


@pytest.mark.oracle("scikit-learn>=1.8")
def test_the_view_matches_scikit_learn():
    X, y, weights = make_data(n_classes=3, missing=0.1)
    ours = DecisionTreeClassifier(max_depth=3).fit(X, y, weights)
    theirs = sklearn.tree.DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y, weights)
    order = np.array(assert_same_tree(ours, theirs, X))
    for name in "feature", "threshold", "missing_go_to_left":
        is_split = theirs.tree_.feature >= 0 if name == "missing_go_to_left" else slice(None)
        found, expected = getattr(ours.tree_, name)[order], getattr(theirs.tree_, name)
        np.testing.assert_allclose(found[is_split], expected[is_split])
    for name in "children_left", "children_right":
        expected = np.append(order, -1)[getattr(theirs.tree_, name)]
        np.testing.assert_array_equal(getattr(ours.tree_, name)[order], expected)
    for name in "node_count", "n_features", "n_outputs", "n_classes", "max_n_classes":
        assert getattr(ours.tree_, name) == getattr(theirs.tree_, name)
    for name in "n_classes_", "n_outputs_", "max_features_", "feature_importances_":
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name))
    np.testing.assert_array_equal(ours.apply(X), order[theirs.apply(X)])
    with np.errstate(divide="ignore"):
        expected = theirs.predict_log_proba(X)
    np.testing.assert_allclose(ours.predict_log_proba(X), expected)


def test_the_methods_of_the_view_match_scikit_learn():
    X = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    kinds = DecisionTreeRegressor, sklearn.tree.DecisionTreeRegressor
    ours, theirs = (kind(min_samples_leaf=20).fit(X, X[:, 0] * X[:, 1]) for kind in kinds)
    for normalize in True, False:
        expected = theirs.tree_.compute_feature_importances(normalize)
        assert ours.tree_.compute_feature_importances(normalize) == pytest.approx(expected)
    depths = [fit.tree_.compute_node_depths()[fit.tree_.apply(X)] for fit in (ours, theirs)]
    np.testing.assert_array_equal(*depths)
    assert ours.is_categorical_ is None
    ours.set_params(categorical_features=[1]).fit(X > 0, X[:, 0])
    assert ours.is_categorical_.tolist() == [False, True, False]


def test_the_view_is_read_only_even_after_pickling():
    tree = pickle.loads(pickle.dumps(DecisionTreeRegressor().fit([[0], [1]], [0, 1]))).tree_
    for name in "value", "threshold", "impurity", "children_left":
        with pytest.raises(ValueError, match="read-only"):
            getattr(tree, name)[0] = 1
    with pytest.raises(AttributeError, match="read-only"):
        tree.threshold = None


@pytest.mark.parametrize(
    ("class_weight", "n_outputs"),
    [("balanced", 1), ({0: 3, 2: 0.5}, 1), ({1: 0}, 1), ("balanced", 2), ([{0: 2}, {1: 5}], 2)],
)
def test_class_weights_match_scikit_learn(class_weight, n_outputs):
    X, y, weights = make_data(n_outputs=n_outputs, n_classes=3)
    ours, theirs = (
        library.DecisionTreeClassifier(max_depth=2, class_weight=class_weight).fit(X, y, weights)
        for library in (bosky, sklearn.tree)
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_outputs_keep_their_own_labels(tmp_path):
    X = np.arange(6.0)[:, None]
    y = pd.DataFrame({"size": list("ssmmll"), "count": [7, 7, 7, 9, 9, 9]})
    fitted = DecisionTreeClassifier().fit(X, y)
    assert [labels.tolist() for labels in fitted.classes_] == [["l", "m", "s"], [7, 9]]
    assert fitted.n_classes_.tolist() == [3, 2]
    fitted.save(tmp_path / "tree.bosky")
    for model in fitted, bosky.load(tmp_path / "tree.bosky"):
        assert model.predict(X).tolist() == y.to_numpy().tolist()
        assert [shares[0].tolist() for shares in model.predict_proba(X)] == [[0, 0, 1], [1, 0]]


def test_the_gini_of_fifteen_animals():
    kinds = ["mammal"] * 5 + ["bird"] * 2 + ["reptile"] * 3 + ["fish"] * 3 + ["amphibian"] * 2
    X = pd.DataFrame({"blood": ["warm"] * 7 + ["cold"] * 8})
    fitted = DecisionTreeClassifier().fit(X, kinds)
    assert fitted.tree_.impurity[1:] == pytest.approx([20 / 49, 42 / 64])
    score = np.average(fitted.tree_.impurity[1:], weights=fitted.tree_.n_node_samples[1:])
    assert score == pytest.approx(0.540476, abs=1e-6)
    assert fitted.to_text().splitlines() == [
        "blood in {'warm'}: mammal (71.4%), weight 7",
        "blood not in {'warm'}: fish (37.5%), weight 8",
    ]


def test_the_best_cut_of_ten_points():
    y = [5.56, 5.70, 5.91, 6.40, 6.80, 7.05, 8.90, 8.70, 9.00, 9.05]
    tree = DecisionTreeRegressor(max_depth=1).fit(np.arange(1, 11)[:, None], y).tree_
    assert tree.threshold[0] == 6.5
    assert tree.value[1:, 0, 0] == pytest.approx([6.2367, 8.9125], abs=1e-4)
    assert tree.impurity[1:] @ tree.n_node_samples[1:] == pytest.approx(1.930, abs=1e-3)


def test_a_tree_1500_deep_fits_prunes_saves_and_prints(tmp_path):
    X, y = np.arange(1501.0)[:, None], np.arange(1501) % 2
    fitted = pickle.loads(pickle.dumps(DecisionTreeClassifier().fit(X, y)))
    assert fitted.get_depth() == 1500
    assert fitted.decision_path(X).sum(axis=1).max() == 1501
    fitted.save(tmp_path / "deep.bosky")
    model = bosky.load(tmp_path / "deep.bosky")
    np.testing.assert_array_equal(model.predict(X), y)
    lines = model.to_text().splitlines()
    assert len(lines) == 3000
    assert sum("[depth 1500]" in line for line in lines) == 2
    assert DecisionTreeClassifier(ccp_alpha="cv").fit(X, y).get_n_leaves() < 1501


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("alpha", [0.0, "cv"])
def test_a_row_of_weight_zero_is_absent(kind, alpha):
    X, y, weights = make_data(n_classes=3)
    weights[::4], y[0] = 0, 77
    kept = weights > 0
    estimator = kind(min_samples_leaf=0.02, ccp_alpha=alpha)
    expected = clone(estimator).fit(X[kept], y[kept], weights[kept])
    assert estimator.fit(X, y, weights).to_text() == expected.to_text()


@pytest.mark.parametrize(
    ("x_scale", "y_scale", "offset", "weight_scale"),
    [(1e-40, 1, 0, 1), (1, 1e-10, 0, 1), (1, 1e100, 0, 1), (1, 1, 1e9, 1), (1, 1, 0, 1e-200)],
)
def test_scales_change_nothing(x_scale, y_scale, offset, weight_scale):
    X, y, weights = make_data()
    estimator = DecisionTreeRegressor(ccp_alpha="cv", min_samples_leaf=5)
    expected = estimator.fit(X, y, weights).apply(X)
    assert len(set(expected)) > 2
    X = X.astype(float) * x_scale
    estimator.fit(X, y * y_scale + offset, weights * weight_scale)
    np.testing.assert_array_equal(estimator.apply(X), expected)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize(
    "values",
    [
        [-np.inf, 0, 1, np.inf, np.nan],
        [1.6e308, 1.7e308, -1.7e308],
        [1, 1 + 2**-52, 1 + 2**-51],
        2**60 + np.arange(4),
        1.7e9 + np.arange(4),
    ],
    ids=str,
)
def test_awkward_values_are_told_apart(values, splitter):
    X, y = np.array(values)[:, None], np.arange(len(values))
    assert (DecisionTreeClassifier(splitter=splitter).fit(X, y).predict(X) == y).all()


def test_splits_without_gain_learn_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("options", [{"splitter": "random"}, {"max_features": 1}])
def test_the_seed_decides_the_draws(options):
    X, y, _ = make_data()
    texts = [
        DecisionTreeRegressor(max_depth=3, random_state=seed, **options).fit(X, y).to_text()
        for seed in (None, 0, 1)
    ]
    assert texts[0] == texts[1] != texts[2]


@pytest.mark.parametrize("listed", [[0], [True, False], np.array([True, False])])
def test_columns_can_be_declared_categories(listed):
    X, y = [[1, 0], [2, 0], [3, 0]], [0, 1, 0]
    fitted = DecisionTreeClassifier(max_depth=1, categorical_features=listed).fit(X, y)
    assert fitted.predict(X).tolist() == y
    assert np.isnan(fitted.tree_.threshold[0])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"monotonic_cst": [1]}, ValueError, "does not support monotonic_cst"),
        ({"criterion": "poisson"}, ValueError, "criterion"),
        ({"splitter": "worst"}, ValueError, "splitter"),
        ({"max_depth": 0}, ValueError, "max_depth"),
        ({"ccp_alpha": -1}, ValueError, "ccp_alpha"),
        ({"ccp_alpha": "auto"}, ValueError, "ccp_alpha"),
        ({"ccp_alpha": "cv", "cv": 1}, ValueError, "cv must be"),
        ({"ccp_alpha": "cv", "cv": 2.5}, TypeError, "cv must be"),
        ({"ccp_alpha": "cv", "cv": []}, ValueError, "cv has no split"),
        ({"ccp_alpha": "cv", "cv": [([0], [9])]}, ValueError, "In cv: rows must be"),
        ({"class_weight": "even"}, ValueError, "class_weight"),
        ({"class_weight": [1, 2]}, TypeError, "class_weight"),
        ({"class_weight": [{}, {}]}, ValueError, "y has 1"),
        ({"class_weight": {"0": 2}}, ValueError, "has '0', which y does not"),
        ({"class_weight": {0: -1}}, ValueError, r"class_weight\[0\]"),
        ({"class_weight": {0: 0, 1: 0}}, ValueError, "every row"),
    ],
)
def test_a_bad_parameter_is_named_and_keeps_the_model(options, error, message):
    fitted = DecisionTreeClassifier().fit([[0], [1]], [5, 6])
    with pytest.raises(error, match=message):
        fitted.set_params(**options).fit([[0], [1]], [1, 0])
    assert fitted.predict([[0], [1]]).tolist() == [5, 6]


@pytest.mark.parametrize(
    ("criterion", "y", "message"),
    [
        ("poisson", [-1, 2], "negative"),
        ("poisson", [0, 0], "not positive"),
        ("absolute_error", [0, 1], "criterion"),
        ("squared_error", [[0, 1], [1, np.nan]], "NaN"),
        ("squared_error", [[0, 1]], "shape"),
    ],
)
def test_bad_targets_are_refused(criterion, y, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor(criterion=criterion).fit([[0], [1]], y)


@pytest.mark.parametrize("method", ["get_depth", "get_n_leaves", "to_text"])
def test_an_unfitted_tree_says_so(method):
    with pytest.raises(NotFittedError):
        getattr(DecisionTreeRegressor(), method)()
