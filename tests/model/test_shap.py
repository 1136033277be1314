import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_builders import (
    make_chain,
    make_model,
    make_schema,
    make_tree,
    naive_walk,
    random_model,
    random_rows,
    split,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bosky
from bosky.data.derived import Derived
from bosky.model.explain import shapley

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 6))
Y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + RANDOM.normal(size=300) / 3
CLASSES = np.digitize(Y, [-0.5, 0.5])


def with_covers(model, seed):
    """Covers that do not add up, and some that are 0: only a child's share of its pair counts."""
    cover = np.random.default_rng(seed).choice([0, 1e-9, 1, 2, 7, 300], len(model.forest.cover))
    return replace(model, forest=model.forest._replace(cover=cover))


def goes_left(forest, node, x):
    words = forest.words[forest.first_word[node] : forest.first_word[node + 1]]
    if math.isnan(x):
        return forest.missing_left[node]
    if len(words):
        return int.from_bytes(words.tobytes(), "little") >> int(x) & 1
    return x <= forest.threshold[node]


def expect(model, row, known):
    """The margin if only the `known` columns are, and the others follow the cover."""
    forest, margin = model.forest, model.base_margin.copy()
    for tree, root in enumerate(forest.first_node[:-1]):
        waiting = [(root, forest.weight[tree])]
        for node, weight in waiting:
            feature, left = forest.feature[node], root + forest.left[node]
            if feature < 0:
                margin[forest.output[tree] :][: forest.width] += weight * forest.value[node]
            elif feature in known:
                waiting.append((left + (not goes_left(forest, node, row[feature])), weight))
            else:
                covers = forest.cover[left : left + 2]
                shares = covers / covers.sum() if covers.any() else [0.5, 0.5]
                waiting += [(left + side, weight * shares[side]) for side in (0, 1)]
    return margin


def brute_force(model, row):
    """Shapley values and interaction values, by their definitions."""
    n = len(row)
    subsets = [frozenset(s) for k in range(n + 1) for s in itertools.combinations(range(n), k)]
    worth = {known: expect(model, row, known) for known in subsets}
    values, pairs = np.zeros((model.n_outputs, n + 1)), np.zeros((model.n_outputs, n + 1, n + 1))
    for known, i in itertools.product(subsets, range(n)):
        if i in known:
            continue
        step = worth[known | {i}] - worth[known]
        values[:, i] += step / (n * math.comb(n - 1, len(known)))
        for j in set(range(n)) - known - {i}:
            synergy = worth[known | {i, j}] - worth[known | {j}] - step
            pairs[:, i, j] += synergy / (2 * (n - 1) * math.comb(n - 2, len(known)))
    values[:, n] = worth[frozenset()]
    pairs[:, range(n + 1), range(n + 1)] = values - pairs.sum(axis=2)
    return values, pairs


def one_hot_chain(depth, cover_of_leaf):
    """Split k sends the rows in which column k is set to a leaf."""
    node, cover = 100.0, 1.0
    for column in reversed(range(depth)):
        cover += cover_of_leaf
        node = split(column, 0.5, node, float(column * 37 % 101), cover=cover)
    tree = make_tree(node)
    tree = tree._replace(cover=np.where(tree.feature < 0, cover_of_leaf, tree.cover))
    return make_model(tree, schema=make_schema(depth))


@given(st.integers(0, 10**6), st.sampled_from([(1, 1), (1, 3), (2, 3), (3, 3)]))
def test_values_and_interactions_match_brute_force(seed, shape):
    model = with_covers(random_model(seed, 3, 7, *shape), seed)
    rows = random_rows(seed, 11)
    values = model.shap_values(rows).reshape(11, -1, 6)
    pairs = model.shap_interaction_values(rows).reshape(11, -1, 6, 6)
    for row in (0, 10):
        expected = brute_force(model, rows[row])
        assert_allclose(values[row], expected[0], atol=1e-12)
        assert_allclose(pairs[row], expected[1], atol=1e-12)
    assert_allclose(model.shap_values(rows[:2]).reshape(2, -1, 6), values[:2], atol=1e-12)
    assert_allclose(values.sum(axis=2), naive_walk(model, rows)[0], atol=1e-12)


@pytest.mark.parametrize("codes", [{0}, {31, 63}, {1, 64}, {255, 256}])
@pytest.mark.parametrize("missing_left", [False, True])
def test_every_code_takes_its_side_of_a_set(codes, missing_left):
    tree = make_tree(split(0, codes, 1.0, -1.0, missing_left))
    values = make_model(tree, schema=make_schema(0, 1)).shap_values(np.c_[[*range(300), np.nan]])
    assert set(np.flatnonzero(values[:, 0] > 0)) == codes | ({300} if missing_left else set())


def test_a_worked_example():
    both = make_tree(split(0, 0.5, split(1, 0.5, 0.0, 0.0), split(1, 0.5, 0.0, 80.0)))
    model = make_model(both, schema=make_schema(2))
    assert_allclose(model.shap_values([[1, 1], [0, 1]]), [[30, 30, 20], [-30, 10, 20]])
    assert_allclose(
        model.shap_interaction_values([[1, 1]])[0], [[20, 10, 0], [10, 20, 0], [0, 0, 20]]
    )


@pytest.mark.parametrize("depth", [30, 60, 100, 1499])
@pytest.mark.parametrize("cover_of_leaf", [1e-3, 1, 1e3])
def test_values_sum_to_the_margin_on_a_chain_of_one_hot_columns(depth, cover_of_leaf):
    model = one_hot_chain(depth, cover_of_leaf)
    rows = np.vstack([np.zeros(depth), np.eye(depth)[[0, depth // 2, -1]], np.ones(depth)])
    values = model.shap_values(rows)
    assert_allclose(values.sum(axis=1), model.predict(rows), rtol=0, atol=1e-9)
    assert_allclose(model.shap_values(rows[:2]), values[:2], rtol=0, atol=1e-9)
    if depth <= 100:
        assert_allclose(model.shap_interaction_values(rows).sum(axis=2), values, atol=1e-10)


@pytest.mark.parametrize("share", [Fraction(1, 1000), Fraction(1, 2), Fraction(99, 100)])
def test_values_at_depth_120_equal_those_from_fractions(share):
    """Only the last leaf is not 0, and the path to it keeps the same share at each split."""
    depth, node = 120, 1.0
    for column in range(depth):
        node = split(column, 0.5, node, 0.0)
    tree = make_tree(node)
    cover = np.where(np.arange(len(tree.cover)) % 2, float(share), float(1 - share))
    model = make_model(tree._replace(cover=cover), schema=make_schema(depth))
    values = model.shap_values(np.vstack([np.zeros(depth), np.eye(depth)[0]]))
    assert_allclose(values[0, :-1], float((1 - share**depth) / depth), rtol=1e-11)
    dissenter = -sum(share ** (depth - n_known) for n_known in range(depth)) / depth
    assert values[1, 0] == pytest.approx(float(dissenter), rel=1e-11, abs=1e-16)


def test_a_deep_tree_on_one_column():
    model, rows = make_model(make_chain(1499)), np.arange(0.0, 1500, 100)[:, None]
    assert_allclose(model.shap_values(rows).sum(axis=1), rows[:, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "y", "shape"),
    [
        (bosky.BoskyRegressor(n_estimators=8), Y, ()),
        (bosky.BoskyClassifier(), Y > 0, ()),
        (bosky.BoskyClassifier(n_estimators=4), CLASSES, (3,)),
        (bosky.DecisionTreeRegressor(), np.column_stack([Y, -Y * Y]), (2,)),
        (bosky.DecisionTreeClassifier(), np.column_stack([CLASSES, Y > 0]), (5,)),
        (bosky.RandomForestClassifier(5), CLASSES, (3,)),
        (bosky.BaggingRegressor(max_features=3), Y, ()),
        (bosky.AdaBoostClassifier(n_estimators=8), CLASSES, (3,)),
        (bosky.GradientBoostingClassifier(n_estimators=8), Y > 0, ()),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_learner_is_explained(estimator, y, shape):
    model = estimator.fit(X, y).model_
    values, pairs = model.shap_values(X), model.shap_interaction_values(X[:20])
    assert values.shape == (300, *shape, 7)
    assert_allclose(values.sum(axis=-1), model.predict_margin(X), atol=1e-12)
    assert_allclose(pairs.sum(axis=-1), values[:20], atol=1e-12)
    assert_allclose(pairs, pairs.swapaxes(-1, -2), atol=1e-15)


def test_a_median_of_trees_is_refused():
    model = bosky.AdaBoostRegressor(n_estimators=3).fit(X, Y).model_
    for explain in model.shap_values, model.shap_interaction_values, model.explain:
        with pytest.raises(ValueError, match="takes their median"):
            explain(X)


def test_values_equal_those_of_the_shap_package():
    import shap
    from sklearn.tree import DecisionTreeRegressor

    rows, options = X.astype(np.float32), {"min_samples_leaf": 12}
    peer = shap.TreeExplainer(DecisionTreeRegressor(**options).fit(rows, Y))
    model = bosky.DecisionTreeRegressor(**options).fit(rows, Y).model_
    assert_allclose(model.shap_values(rows)[:, :-1], peer.shap_values(rows), atol=1e-10)
    pairs = model.shap_interaction_values(rows)[:, :-1, :-1]
    assert_allclose(pairs, peer.shap_interaction_values(rows), atol=1e-10)


def test_a_derived_column_shares_its_credit_among_its_sources():
    tree = make_tree(split(3, 0.0, split(2, 0.0, 1.0, 5.0), split(0, 0.0, -3.0, 9.0)))
    model = make_model(tree, schema=make_schema(3), derived=(Derived("product", (0, 1)),))
    spelt_out = make_model(tree, schema=make_schema(4))
    rows, extended = X[:, :3], np.column_stack([X[:, :3], X[:, 0] * X[:, 1]])
    shares = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0.5, 0.5, 0, 0], [0, 0, 0, 1]])
    assert_allclose(model.shap_values(rows), spelt_out.shap_values(extended) @ shares)
    pairs = shares.T @ spelt_out.shap_interaction_values(extended) @ shares
    assert_allclose(model.shap_interaction_values(rows), pairs, atol=1e-14)
    assert_allclose(model.shap_values(rows).sum(axis=1), model.predict(rows))
    assert_allclose(model.shap_values(rows[:2]), model.shap_values(rows)[:2])
    assert model.importance("splits") == {"x0": 1.5, "x1": 0.5, "x2": 1}
    assert model.to_text().startswith("x0 * x1 <= 0")


def test_lookups_and_calendars_are_worked_out_as_for_predicting():
    days = pd.date_range("2024-01-01", periods=70)
    frame = pd.DataFrame({"day": days, "code": pd.Categorical(np.arange(70) % 3 * 10)})
    schema = bosky.DecisionTreeRegressor().fit(frame, np.arange(70)).model_.schema
    lookup = Derived("lookup", (1,), np.array([1, 3]), np.array([5.0, -5.0]))
    tree = make_tree(split(2, 4.5, split(3, 1.0, 1.0, 2.0), split(3, -1.0, 4.0, 8.0)))
    model = make_model(tree, schema=schema, derived=(Derived("weekday", (0,)), lookup))
    predictions = model.predict(frame)
    assert set(predictions) == {1, 2, 4, 8}
    assert_allclose(model.shap_values(frame).sum(axis=1), predictions)
    expected = [model.predict(frame.assign(code=code)).mean() for code in (0, 10, 20)]
    assert_allclose(model.partial_dependence(frame, "code").mean, expected)


def test_sparse_rows_and_reordered_frames_give_the_same():
    frame = pd.DataFrame(np.maximum(X, 0), columns=list("abcdef"))
    model = bosky.BoskyRegressor(n_estimators=5).fit(frame, Y).model_
    expected = model.shap_values(frame)
    assert_array_equal(model.shap_values(frame[list("fedcba")]), expected)
    assert_array_equal(model.shap_values(sparse.csr_array(frame.to_numpy())), expected)


def test_the_same_bits_for_any_threads_batches_and_callers(monkeypatch):
    monkeypatch.setattr(shapley, "_THREAD_WORK", 1)
    monkeypatch.setattr(shapley, "_TASK_WORK", 100)
    model, rows = with_covers(random_model(3, 20, n_outputs=2), 3), random_rows(3, 333)
    for explain in model.shap_values, model.shap_interaction_values:
        expected = explain(rows, n_jobs=1)
        assert_array_equal(explain(rows[200:205]), expected[200:205])
        with ThreadPoolExecutor(3) as pool:
            alone = np.concatenate(list(pool.map(explain, rows[:, None])))
        assert_allclose(alone, expected, atol=1e-13)
        with ThreadPoolExecutor(3) as pool:
            for found in [pool.submit(explain, rows, n_jobs=n) for n in (2, 3, 7)]:
                assert_array_equal(found.result(), expected)
    assert_allclose(model.shap_values(rows).sum(axis=2), model.predict_margin(rows), atol=1e-12)
    assert_array_equal(pickle.loads(pickle.dumps(model)).shap_values(rows), model.shap_values(rows))


def test_a_base_margin_goes_into_the_bias():
    model, start = bosky.BoskyRegressor(n_estimators=3).fit(X, Y).model_, X[:, 5]
    values = model.shap_values(X, base_margin=start)
    assert_array_equal(values[:, :-1], model.shap_values(X)[:, :-1])
    assert_allclose(values.sum(axis=1), model.predict_margin(X, base_margin=start), atol=1e-12)


def test_models_without_splits():
    assert make_model(base_margin=np.array([2.0])).shap_values([[1]]).tolist() == [[0, 2]]
    pairs = make_model(make_tree(3.0, weight=2)).shap_interaction_values([[1]])
    assert pairs.tolist() == [[[0, 0], [0, 6]]]


def test_what_is_too_large_is_refused_at_once():
    model = make_model(make_tree(split(0, 0.5, 1.0, 2.0)), schema=make_schema(5000))
    with pytest.raises(ValueError, match="Explain fewer rows"):
        model.shap_interaction_values(sparse.csr_array((1000, 5000)))
    stumps = [make_tree(split(column, 0.5, 1.0, 2.0)) for column in range(4097)]
    with pytest.raises(ValueError, match="at most 4,096 columns"):
        make_model(*stumps, schema=make_schema(4097)).shap_interaction_values(np.zeros((1, 4097)))


def test_an_explanation_for_the_shap_package():
    frame = pd.DataFrame({"size": X[:, 0], "town": np.where(X[:, 1] > 0, "Oslo", "Lund")})
    model = bosky.BoskyRegressor(n_estimators=3).fit(frame, Y).model_
    explanation = model.explain(frame)
    assert_array_equal(explanation[:, "town"].values, model.shap_values(frame)[:, 1])
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, model.predict(frame))
    assert explanation.display_data.tolist() == frame.to_numpy().tolist()

    model = bosky.BoskyClassifier(n_estimators=3).fit(X, np.array(["a", "b", "c"])[CLASSES]).model_
    explanation = model.explain(X)
    assert explanation.shape == (300, 6, 3)
    assert_array_equal(explanation[:, :, "b"].values, model.shap_values(X)[:, 1, :-1])
    assert_array_equal(explanation.data, X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize("missing", [np.nan, 1])
def test_a_few_rows_of_an_array_are_explained_as_in_a_batch(dtype, missing):
    X = np.random.default_rng(0).integers(0, 4, (60, 3)).astype(dtype)
    X[0], y = 1, X.sum(axis=1) % 3
    model = bosky.BoskyClassifier(n_estimators=3, missing=missing).fit(X, y).model_
    for n_rows in 1, 3:
        assert_allclose(model.shap_values(X[:n_rows]), model.shap_values(X)[:n_rows], atol=1e-12)
    if missing != 1:
        with pytest.warns(UserWarning, match="none in training: 'x1'"):
            model.shap_values(np.array([[0, np.nan, 0]]))


@pytest.mark.parametrize("max_depth", [2, 6, 30])
def test_rows_that_share_a_vector_with_their_points_are_explained_as_in_a_batch(max_depth):
    model = random_model(0, 5, max_depth, 2, 3, True)
    rows = random_rows(0, 40)
    for explain in model.shap_values, model.shap_interaction_values:
        expected = explain(rows)
        for n_rows in range(1, 18):
            assert_allclose(explain(rows[-n_rows:]), expected[-n_rows:], rtol=1e-9, atol=1e-11)
