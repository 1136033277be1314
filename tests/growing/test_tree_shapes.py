import numpy as np
import pytest

import bosky
from bosky import BoskyClassifier, BoskyRegressor

# One tree whose leaves are the means of their rows.
EXACT = {"n_estimators": 1, "learning_rate": 1.0, "reg_lambda": 0.0, "min_child_weight": 0.0}


def noise(n_rows, n_columns):
    random = np.random.default_rng(0)
    return random.normal(size=(n_rows, n_columns)), random.normal(size=n_rows)


def columns_by_depth(tree):
    level, found = np.array([0]), []
    while len(level := level[tree.feature[level] >= 0]):
        found.append(set(tree.feature[level].tolist()))
        level = np.concatenate([tree.left[level], tree.left[level] + 1])
    return found


def test_a_tree_of_many_thousand_nodes():
    X, y = noise(6000, 3)
    fitted = BoskyRegressor(**EXACT, max_depth=0).fit(X, y)
    assert len(fitted.model_.forest.feature) > 10_000
    leaves = fitted.apply(X)[:, 0]
    means = np.bincount(leaves, y)[leaves] / np.bincount(leaves)[leaves]
    np.testing.assert_allclose(fitted.predict(X), means, atol=1e-5)
    assert np.abs(means - y).mean() < 1e-3


def test_a_chain_of_depth_1499(tmp_path):
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2
    BoskyRegressor(**EXACT, max_depth=0, max_bin=2048).fit(X, y).save(tmp_path / "deep.bosky")
    model = bosky.load(tmp_path / "deep.bosky")
    assert len(columns_by_depth(model.forest)) > 1000
    np.testing.assert_allclose(model.predict(X), y, atol=1e-6)


@pytest.mark.filterwarnings("ignore:No tree has a split")
@pytest.mark.parametrize("pruning", ["pre", "post"])
@pytest.mark.parametrize(("gamma", "n_nodes"), [(4.0, 3), (4.001, 1)])
def test_gamma_is_compared_with_twice_the_loss_saved(pruning, gamma, n_nodes):
    # Four errors of 1 vanish, and the loss is half their squares.
    fitted = BoskyRegressor(**EXACT, gamma=gamma, pruning=pruning)
    fitted.fit([[0], [0], [1], [1]], [-1, -1, 1, 1])
    assert len(fitted.model_.forest.feature) == n_nodes


def test_only_post_pruning_finds_a_balanced_xor():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    y = X[:, 0] ^ X[:, 1]
    np.testing.assert_allclose(BoskyRegressor(**EXACT).fit(X, y).predict(X), y, atol=1e-6)
    assert (BoskyRegressor(**EXACT, pruning="pre").fit(X, y).predict(X) == 0.5).all()


@pytest.mark.parametrize("weight", [1.0, 0.1, 3.0])
def test_every_leaf_meets_min_child_weight_and_some_only_just(weight):
    X, y = noise(2000, 4)
    fitted = BoskyRegressor(3, max_depth=0, min_child_weight=20 * weight).fit(X, y, weight)
    for leaves in fitted.apply(X).T:
        assert np.unique(leaves, return_counts=True)[1].min() == 20


@pytest.mark.parametrize("weight", range(5, 12))
def test_a_whole_weight_equal_to_min_child_weight_is_enough(weight):
    fitted = BoskyRegressor(1, min_child_weight=weight)
    fitted.fit([[0], [1], [1]], [0, 1, 1], [weight, weight - 2, weight - 2])
    assert fitted.model_.forest.cover.tolist() == [3 * weight - 4, weight, 2 * weight - 4]


@pytest.mark.parametrize(
    ("parameters", "n_leaves"), [({}, 64), ({"max_leaves": 200}, 200), ({"max_depth": 2}, 4)]
)
def test_the_default_depth_gives_way_to_max_leaves(parameters, n_leaves):
    X, _ = noise(5000, 2)
    forest = BoskyRegressor(1, reg_lambda=0, **parameters).fit(X, X.sum(axis=1)).model_.forest
    assert np.count_nonzero(forest.feature < 0) == n_leaves


def test_each_tree_learns_from_its_own_sample_of_rows():
    X, y = noise(10_000, 2)
    forest = BoskyRegressor(20, subsample=0.3).fit(X, y).model_.forest
    counts = forest.cover[forest.first_node[:-1]]
    assert np.abs(counts - 3000).max() < 5 * np.sqrt(10_000 * 0.3 * 0.7)
    assert len(set(counts)) > 10


def test_a_leaf_is_the_mean_of_its_sampled_rows():
    # Each target is a power of two, so a leaf's sum spells out which rows were drawn.
    X, y = np.arange(16)[:, None] // 8, 2.0 ** np.arange(16)
    forest = BoskyRegressor(**EXACT, subsample=0.5, base_score=0).fit(X, y).model_.forest
    root, left, right = (round(total) for total in forest.value[:, 0] * forest.cover)
    assert [total.bit_count() for total in (root, left, right)] == forest.cover.tolist()
    assert (left, right) == (root & 0xFF, root & 0xFF00)


def test_a_sample_of_no_rows_adds_nothing():
    X, y = noise(20, 2)
    fitted = BoskyRegressor(3, subsample=1e-9, reg_lambda=0).fit(X, y)
    np.testing.assert_allclose(fitted.predict(X), y.mean())


@pytest.mark.parametrize(
    ("parameters", "per_tree", "per_level"),
    [
        ({"colsample_bytree": 0.3}, 3, 3),
        ({"colsample_bytree": 0.01}, 1, 1),
        ({"colsample_bylevel": 0.2}, None, 2),
        ({"colsample_bytree": 0.4, "colsample_bylevel": 0.5, "colsample_bynode": 0.5}, 4, 2),
    ],
)
def test_column_samples_nest(parameters, per_tree, per_level):
    forest = BoskyRegressor(60, **parameters).fit(*noise(1000, 10)).model_.forest
    trees = [columns_by_depth(forest.tree(i)) for i in range(60)]
    widest = max(len(set().union(*tree)) for tree in trees)
    assert widest == per_tree if per_tree else widest > per_level
    assert max(len(level) for tree in trees for level in tree) == per_level
    assert set(forest.feature) == set(range(-1, 10))


def test_a_node_sees_the_best_column_as_often_as_its_share():
    X, _ = noise(300, 8)
    fitted = BoskyRegressor(400, learning_rate=1e-4, max_depth=1, colsample_bynode=0.25)
    forest = fitted.fit(X, X[:, 5]).model_.forest
    assert 65 < np.count_nonzero(forest.feature == 5) < 135


@pytest.mark.parametrize("seed", range(5))
def test_missingness_alone_gives_the_perfect_split(seed):
    random = np.random.default_rng(seed)
    y = random.permutation(8) % 2
    X = np.where(y, np.nan, random.normal(size=8))[:, None]
    assert BoskyClassifier(1, random_state=seed).fit(X, y).predict(X).tolist() == y.tolist()


@pytest.mark.parametrize(
    ("route", "cut", "expected"), [("heavier", 7, 0), ("heavier", 3, 1), ("right", 7, 1)]
)
def test_a_missing_value_first_seen_at_prediction(route, cut, expected):
    X = np.arange(10.0)[:, None]
    fitted = BoskyRegressor(**EXACT, unseen_missing=route).fit(X, 1.0 * (X[:, 0] >= cut))
    with pytest.warns(UserWarning, match="x0") as warned:
        assert fitted.predict([[np.nan]]) == pytest.approx([expected], abs=1e-6)
    assert len(warned) == 1


def test_one_huge_target_does_not_hide_the_rest():
    X = noise(3000, 3)[0].round(1)
    y = 1.0 * (X[:, 0] > 0)
    X[0, 1], y[0] = 99, 1e4
    predicted = BoskyRegressor(**EXACT).fit(X, y).predict(X)
    np.testing.assert_allclose(predicted, y, rtol=1e-6, atol=1e-5)
