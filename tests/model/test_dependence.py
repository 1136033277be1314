"""Partial dependence and the importances that take rows, against changing the table by hand."""

import numpy as np
import pandas as pd
import pytest
from model_builders import make_model, make_schema, make_tree, split
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import inspection
from sklearn.metrics import log_loss

import bosky
from bosky.data.derived import Derived
from bosky.model.explain import importance

RANDOM = np.random.default_rng(0)
N = 400
FRAME = pd.DataFrame(
    {
        "size": RANDOM.normal(size=N),
        "town": RANDOM.choice(["Oslo", "Lund", "Riga"], N, p=[0.6, 0.1, 0.3]),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(5, size=N), "D"),
        "id": 2**60 + RANDOM.integers(4, size=N),
        "constant": 1.0,
    }
)
Y = (3 * FRAME["size"] + (FRAME.town == "Oslo") + FRAME.day.dt.day / 3 + FRAME.id % 4).to_numpy()
LABELS = np.array(["low", "mid", "top"])[np.digitize(Y, [2, 5])]


@pytest.fixture(scope="module")
def model():
    return bosky.BoskyRegressor(n_estimators=20, learning_rate=0.3).fit(FRAME, Y).model_


@pytest.mark.parametrize("column", FRAME.columns)
def test_dependence_is_the_mean_prediction_with_the_column_set(model, column):
    found = model.partial_dependence(FRAME, column, grid=7)
    assert found.column == column
    assert len(found.grid) == min(7, FRAME[column].nunique())
    assert FRAME[column].isin(found.grid).any()
    expected = [model.predict(FRAME.assign(**{column: x})).mean() for x in found.grid]
    assert_allclose(found.mean, expected)
    assert_array_equal(model.partial_dependence(FRAME, column, grid=found.grid).mean, found.mean)


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (bosky.BoskyClassifier(n_estimators=5), LABELS),
        (bosky.BoskyClassifier(n_estimators=5), Y > 3),
        (bosky.RandomForestClassifier(3), LABELS),
        (bosky.AdaBoostRegressor(n_estimators=5), Y),
    ],
)
@pytest.mark.oracle("scikit-learn>=1.7")
def test_dependence_equals_scikit_learns(estimator, y):
    X, grid, weights = FRAME[["size", "constant"]], [-1.0, 0.0, 0.5], np.arange(N) % 3
    options = {"custom_values": {"size": grid}, "sample_weight": weights, "method": "brute"}
    expected = inspection.partial_dependence(estimator.fit(X, y), X, ["size"], **options).average
    found = estimator.partial_dependence(X, 0, grid=grid, sample_weight=weights)
    assert_allclose(found.mean, expected.T.squeeze())


def test_dependence_on_two_columns_and_on_a_missing_value(model):
    found = model.partial_dependence(FRAME, ("town", "size"), grid=(2, [0.0, 1.0, np.nan]))
    assert found.column == ("town", "size")
    assert found.grid[0].tolist() == ["Oslo", "Riga"]
    with pytest.warns(UserWarning, match="'size'"):
        expected = model.predict(FRAME.assign(town="Riga", size=np.nan)).mean()
    assert found.mean.shape == (2, 3)
    assert found.mean[1, 2] == pytest.approx(expected)


def test_a_grid_leaves_out_outliers_and_covers_a_column_of_mostly_zeros():
    model = make_model(make_tree(split(0, 0.5, 1.0, 2.0)))
    X = np.append(np.arange(999.0), [1e9, np.inf])[:, None]
    assert 900 < model.partial_dependence(X, 0).grid.max() < 1000
    X = np.append(np.zeros(20_000), np.arange(100.0))[:, None]
    assert len(model.partial_dependence(X, 0, grid=20).grid) > 10


def test_derived_columns_follow_their_sources():
    tree = make_tree(split(2, 0.0, -1.0, 1.0))
    model = make_model(tree, schema=make_schema(2), derived=(Derived("difference", (0, 1)),))
    X = np.array([[0.0, 1], [5, 2], [0, 3], [5, 4]])
    assert model.partial_dependence(X, 0, grid=[0, 2.5, 9]).mean.tolist() == [-1, 0, 1]
    assert model.importance("permutation", X, model.predict(X))["x0"] > 0


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
def test_sparse_rows_give_the_same(form):
    X = RANDOM.normal(size=(N, 30)) * (RANDOM.random((N, 30)) < 0.1)
    y = X[:, :3].sum(axis=1)
    model = bosky.BoskyRegressor(n_estimators=5).fit(X, y).model_
    assert_array_equal(*(model.partial_dependence(rows, 1).mean for rows in (form(X), X)))
    assert model.importance("permutation", form(X), y) == model.importance("permutation", X, y)
    assert model.importance("shap", form(X)) == model.importance("shap", X)


@pytest.mark.parametrize(
    ("column", "grid", "error", "message"),
    [
        ("sise", 5, ValueError, "no column 'sise'"),
        (5, 5, ValueError, "no column 5"),
        (0.5, 5, TypeError, "name or position"),
        (("size", 0), 5, ValueError, "two different"),
        (("size", "town"), [1, 2, 3], ValueError, "a pair with a grid each"),
        ("size", 1, ValueError, "grid must be from 2 to"),
        ("size", [], ValueError, "list of values"),
        ("size", ["a"], TypeError, "'size' holds text"),
        ("town", ["Oslo", "Rome"], ValueError, "no level 'Rome'"),
    ],
)
def test_bad_columns_and_grids_are_refused(model, column, grid, error, message):
    with pytest.raises(error, match=message):
        model.partial_dependence(FRAME, column, grid=grid)


def test_shap_importance_is_the_mean_absolute_value(monkeypatch):
    monkeypatch.setattr(importance, "_CHUNK_VALUES", 1000)
    model, weights = bosky.BoskyClassifier(n_estimators=3).fit(FRAME, LABELS).model_, Y**2
    expected = np.average(np.abs(model.shap_values(FRAME)).mean(axis=1), 0, weights)[:-1]
    assert_allclose(list(model.importance("shap", FRAME, sample_weight=weights).values()), expected)


def test_permutation_importance_approaches_the_mean_over_all_pairs_of_rows(model):
    found = model.importance("permutation", FRAME, Y, n_repeats=30)
    error = np.mean((model.predict(FRAME) - Y) ** 2)
    for column in "town", "id":
        shares = FRAME[column].value_counts(normalize=True).items()
        shuffled = sum(
            share * np.mean((model.predict(FRAME.assign(**{column: value})) - Y) ** 2)
            for value, share in shares
        )
        assert found[column] == pytest.approx(shuffled - error, rel=0.05)
    assert found["constant"] == 0
    assert found == model.importance("permutation", FRAME, Y, n_repeats=30, n_jobs=2)
    assert found != model.importance("permutation", FRAME, Y, n_repeats=30, random_state=1)


def test_a_row_of_weight_zero_is_as_good_as_absent(model):
    kept = np.arange(N) % 4 > 0
    weighted = model.importance("permutation", FRAME, Y, sample_weight=1e-8 * kept)
    assert weighted == pytest.approx(model.importance("permutation", FRAME[kept], Y[kept]))
    weighted = model.partial_dependence(FRAME, "size", sample_weight=kept)
    assert_allclose(weighted.mean, model.partial_dependence(FRAME[kept], "size").mean)


@pytest.mark.parametrize("y", [LABELS, Y > 3, np.column_stack([Y > 3, Y > 6])])
def test_classifiers_are_scored_by_their_probabilities(y):
    def brier(y, shares):
        if isinstance(shares, list):
            return np.mean([brier(own, part) for own, part in zip(y.T, shares)])
        return np.mean((shares - (y[:, None] == np.unique(y))) ** 2)

    estimator = bosky.RandomForestClassifier(5).fit(FRAME, y)
    found = estimator.importance("permutation", FRAME, y)
    assert found == pytest.approx(estimator.importance("permutation", FRAME, y, loss=brier))
    assert max(found, key=found.get) == "size"


def test_a_loss_of_scikit_learns_gets_the_weights():
    model, y = bosky.BoskyClassifier(n_estimators=5).fit(FRAME, Y > 3), Y > 3
    plain = model.importance("permutation", FRAME, y, loss=log_loss)
    weighted = model.importance("permutation", FRAME, y, loss=log_loss, sample_weight=1.0 + y)
    assert 0 < plain["size"] != weighted["size"]


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("gain", {"X": FRAME}, "does not use X"),
        ("shap", {}, "give X"),
        ("shap", {"X": FRAME, "n_repeats": 2}, "does not use n_repeats"),
        ("permutation", {"X": FRAME}, "y is needed"),
        ("permutation", {"X": FRAME, "loss": log_loss}, "y is needed"),
        ("permutation", {"X": FRAME, "y": Y[1:]}, "y must have shape"),
        ("permutation", {"X": FRAME, "y": Y, "n_repeats": 0}, "from 1 to"),
        ("shap", {"X": FRAME[:0]}, "0 sample"),
    ],
)
def test_arguments_take_effect_or_are_refused(model, kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.importance(kind, **arguments)


def test_a_ranker_needs_a_loss():
    model = make_model(make_tree(split(0, 0.5, 1.0, 2.0)), details={"objective": "rank:ndcg"})
    with pytest.raises(ValueError, match="give a function as loss"):
        model.importance("permutation", [[0], [1]], [0, 1])


def test_a_broken_batch_is_explained_with_one_warning(model):
    with pytest.warns(UserWarning, match="'town'") as caught:
        model.shap_values(FRAME.assign(town=FRAME.town.str.upper()))
    assert [warning.filename for warning in caught] == [__file__]
