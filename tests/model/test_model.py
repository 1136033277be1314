import copy
import dataclasses
import pickle

import numpy as np
import pytest
from model_builders import make_model, make_schema, make_tree, random_model, random_rows, split
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from bosky.model.forest import Forest
from bosky.model.validation import HandedOver

pytestmark = pytest.mark.filterwarnings("error")

X = np.array([[0.0], [1.0]])


def test_regressor():
    model = make_model(make_tree(split(0, 0.5, -1.0, 2.0)), base_margin=[10.0])
    assert model.predict(X).tolist() == model.predict_margin(X).tolist() == [9, 12]
    assert repr(model) == "<bosky.Model regressor: trees=1, columns=1, outputs=1>"
    with pytest.raises(ValueError, match="regressor"):
        model.predict_proba(X)


def test_binary_classifier():
    tree = make_tree(split(0, 0.5, -1.0, 2.0))
    model = make_model(tree, link="logistic", classes=np.array(["no", "yes"]))
    assert model.predict(X).tolist() == ["no", "yes"]
    assert model.predict_margin(X).tolist() == [-1, 2]
    assert_allclose(model.predict_proba(X), special.expit([[1, -1], [-2, 2]]), rtol=1e-15)
    assert model.predict(X, base_margin=[1, -2]).tolist() == ["no", "no"]  # Ties.
    assert repr(model) == "<bosky.Model classifier: trees=1, columns=1, classes=2>"


def test_multiclass_classifier():
    trees = [make_tree(split(0, 0.5, 1.0 - k, float(k)), output=k) for k in range(3)] * 2
    model = make_model(
        *trees, link="softmax", classes=[-5, 7, 9], base_margin=np.zeros(3), trees_per_round=3
    )
    margins = [[2, 0, -2], [0, 2, 4]]
    assert (model.n_trees, model.n_rounds) == (6, 2)
    assert model.predict_margin(X).tolist() == margins
    assert_allclose(model.predict_proba(X), special.softmax(margins, axis=1), rtol=1e-15)
    assert model.predict(X).tolist() == [-5, 9]
    assert model.apply(X).tolist() == [[1] * 6, [2] * 6]


def test_a_single_class_is_certain():
    model = make_model(link="softmax", classes=["only"], base_margin=[-3.0])
    assert model.predict_proba(X).tolist() == [[1], [1]]
    assert model.predict(X).tolist() == ["only", "only"]


def test_weighted_trees_with_leaves_of_class_shares():
    first = make_tree(split(0, 0.5, [1.0, 0.0], [0.5, 0.5]), weight=0.75)
    second = make_tree([0.0, 1.0], weight=0.25)
    model = make_model(first, second, classes=[False, True], base_margin=np.zeros(2))
    assert model.predict_proba(X).tolist() == [[0.75, 0.25], [0.375, 0.625]]
    assert model.predict(X).tolist() == [False, True]


def test_links_keep_small_probabilities_and_survive_huge_margins():
    margins = np.array([-1e308, -1000, -700, -40, 0, 40, 700, 1000, 1e308])
    both = np.column_stack([-margins, margins])
    rows = np.zeros((len(margins), 1))
    binary = make_model(link="logistic", classes=[0, 1])
    assert_allclose(binary.predict_proba(rows, base_margin=margins), special.expit(both), 1e-14)
    softmax = make_model(link="softmax", classes=[0, 1], base_margin=np.zeros(2))
    assert_allclose(softmax.predict_proba(rows, base_margin=both / 2), special.expit(both), 1e-14)
    assert softmax.predict_proba(rows, base_margin=both)[-1].tolist() == [0, 1]


def test_a_base_margin_replaces_the_models_own_and_is_left_alone():
    model = make_model(make_tree(1.0), base_margin=[100.0])
    given = np.array([10.0, 20.0])
    assert model.predict(X, base_margin=given).tolist() == [11, 21]
    assert given.tolist() == [10, 20]
    with pytest.raises(ValueError, match="base_margin"):
        model.predict(X, base_margin=[1.0, 2.0, 3.0])


def test_importance():
    inner = split(2, 0.0, 1.0, 2.0, cover=4.0, gain=0.5)
    trees = [make_tree(split(0, 0.0, inner, 3.0, cover=10.0, gain=3.0)), make_tree(inner)]
    model = make_model(*trees, schema=make_schema(4))
    assert list(model.importance().items()) == [("x0", 3), ("x1", 0), ("x2", 1), ("x3", 0)]
    assert list(model.importance("cover").values()) == [10, 0, 8, 0]
    assert list(model.importance("splits").values()) == [1, 0, 2, 0]
    assert make_model().importance() == {"x0": 0}
    with pytest.raises(ValueError, match="kind.*'weight'"):
        model.importance("weight")


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_margin", "apply"])
def test_new_missing_values_give_one_warning_that_names_the_columns(method):
    # x1 had missing values in training, no tree uses x2, x3 is complete here and x4 has levels.
    trees = [make_tree(split(i, 0.5, 0.0, 1.0)) for i in (0, 1, 3)] * 40
    trees += [make_tree(split(4, {1}, 0.0, 1.0))]
    model = make_model(
        *trees,
        schema=make_schema(4, 1),
        complete_columns=[True, False, True, True, True],
        link="logistic",
        classes=[0, 1],
    )
    rows = np.zeros((5000, 5))
    rows[::2, 1] = rows[:, 2] = np.nan
    getattr(model, method)(rows, n_jobs=2)
    rows[0, 0], rows[-1, 4] = np.nan, 12345
    with pytest.warns(UserWarning, match="in training: 'x0', 'x4'\\.") as caught:
        getattr(model, method)(rows, n_jobs=2)
    assert [warning.filename for warning in caught] == [__file__]


def test_the_warning_stays_short_when_many_columns_are_missing():
    trees = [make_tree(split(i, 0.5, 0.0, 1.0)) for i in range(50)]
    model = make_model(*trees, schema=make_schema(50), complete_columns=np.ones(50, bool))
    with pytest.warns(UserWarning, match="'x9' and 40 more"):
        model.predict(np.full((1, 50), np.nan))


@pytest.mark.parametrize(
    "clone", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_model_and_its_copies_cannot_be_changed(clone):
    original, rows = random_model(0), random_rows(0, 50)
    expected = original.predict(rows)
    model = clone(original)
    assert_array_equal(model.predict(rows), expected)
    for array in (*model.forest, model.base_margin, model.complete_columns):
        assert not array.flags.writeable
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.link = "softmax"


def test_a_model_shares_no_memory_with_what_it_was_made_from():
    tree = make_tree(split(0, 0.5, 1.0, 2.0))
    model = make_model(forest=tree)
    tree.left[0] = 10**9
    assert model.predict(X).tolist() == [1, 2]


def test_only_a_forest_that_is_handed_over_is_not_copied():
    tree = make_tree(split(0, 0.5, 1.0, 2.0))
    tree.left.flags.writeable = False  # Its owner can undo this.
    assert not np.shares_memory(make_model(forest=tree).forest.left, tree.left)
    forest = make_model(forest=HandedOver(*tree)).forest
    assert np.shares_memory(forest.value, tree.value)
    assert type(forest) is Forest
    assert not tree.value.flags.writeable


def test_a_damaged_pickle_is_refused():
    pickled = pickle.dumps(make_model(make_tree(split(0, 0.5, 1.0, 2.0))))
    children = np.array([1, 0, 0], np.int32).tobytes()
    with pytest.raises(ValueError, match="child is out of range"):
        pickle.loads(pickled.replace(children, np.array([9, 0, 0], np.int32).tobytes()))
