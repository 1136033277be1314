"""Changes to a table, its targets or its weights that must not change what is learnt."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import bosky
from bosky import BoskyClassifier, BoskyRegressor

random = np.random.default_rng(0)
X = random.normal(size=(1020, 3))
y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=1020)
CITY, SIZE = 'a "city" [é]', "age[y]:a"
FRAME = pd.DataFrame({CITY: random.choice(["Lima", "Oslo", "Pune", None], 1020), SIZE: X[:, 0]})
PRICES = y + 3 * (FRAME[CITY] == "Oslo") - 2 * FRAME[CITY].isna()


def learn(X, y, weights=None, **parameters):
    return BoskyRegressor(10, **parameters).fit(X, y, weights).predict(X)


@pytest.mark.parametrize("scale", [1e-6, 1e-10, 1e20, 1e-250, 1e250])
def test_predictions_scale_with_the_target(scale):
    np.testing.assert_allclose(learn(X, y * scale) / scale, learn(X, y), atol=1e-5)


def test_a_large_offset_in_the_target():
    np.testing.assert_allclose(learn(X, y + 1e9) - 1e9, learn(X, y), atol=1e-5)


@pytest.mark.parametrize("scale", [1 / 1020, 1e-8, 0.1, 1e-300, 1e307])
@pytest.mark.parametrize("weights", [np.ones(1020), random.uniform(0.5, 2, 1020)])
@pytest.mark.parametrize("max_bin", [8, 256])
def test_defaults_ignore_the_scale_of_the_weights(scale, weights, max_bin):
    scaled = learn(X, y, weights * scale, max_bin=max_bin)
    np.testing.assert_allclose(scaled, learn(X, y, weights, max_bin=max_bin), atol=1e-5)


@pytest.mark.parametrize("name", ["min_child_weight", "gamma", "reg_alpha", "reg_lambda"])
def test_a_penalty_that_stops_learning_warns(name):
    with pytest.warns(UserWarning, match=f"{name}=1.*1e-08"):
        learn(X, y, 1e-8, **{name: 1})


@pytest.mark.parametrize("kind", [BoskyClassifier, BoskyRegressor])
@pytest.mark.parametrize("has_eval_set", [False, True])
def test_a_row_of_weight_zero_is_absent(kind, has_eval_set, tmp_path):
    weights = np.arange(1020) % 4
    kept = weights > 0
    frame = FRAME.assign(**{CITY: FRAME[CITY].where(kept, "Ghost town")})
    targets = np.where(kept, PRICES > 0, 7)  # A level and a class that only those rows have.
    results = []
    for rows in slice(None), kept:
        pair, some = (frame[rows], targets[rows]), weights[rows]
        validation = {"eval_set": [pair], "sample_weight_eval_set": [some]} if has_eval_set else {}
        fitted = kind(8, subsample=0.8, early_stopping_rounds=2).fit(*pair, some, **validation)
        fitted.save(tmp_path / "model.bosky")
        saved = (tmp_path / "model.bosky").read_bytes()
        results.append((saved, fitted.evals_result_, fitted.best_score_))
    assert results[0] == results[1]


def test_a_whole_weight_is_a_repeated_row_under_explicit_penalties():
    counts, absolute = np.arange(1020) % 3 + 1, {"reg_lambda": 1, "min_child_weight": 20}
    repeated = learn(X.repeat(counts, axis=0), y.repeat(counts), **absolute)
    np.testing.assert_allclose(learn(X, y, counts, **absolute).repeat(counts), repeated, atol=1e-5)


@pytest.mark.parametrize(
    "classes", [[1, 2], [-1, 1], [False, True], ["no", "yes"], ["a", "b", "c"], ["only"]]
)
def test_labels_come_back_as_they_went_in(classes, tmp_path):
    codes = np.arange(30) % len(classes)
    labels = np.array(classes)[codes]
    BoskyClassifier().fit(codes[:, None], labels).save(tmp_path / "model.bosky")
    model = bosky.load(tmp_path / "model.bosky")
    assert model.predict(codes[:, None]).tolist() == labels.tolist()
    shares = model.predict_proba(codes[:, None])
    assert shares.shape == (30, len(classes))
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_defaults_learn_from_30_rows():
    labels = X[:, 0] > 0
    assert BoskyClassifier().fit(X[:30], labels[:30]).score(X, labels) > 0.85
    assert BoskyRegressor().fit(X[:30], X[:30, 0]).score(X, X[:, 0]) > 0.7


@pytest.mark.parametrize("repeats", [1, 8, 100])
def test_defaults_learn_a_balanced_xor(repeats):
    bits = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (repeats, 1))
    labels = bits[:, 0] ^ bits[:, 1]
    assert BoskyClassifier().fit(bits, labels).score(bits, labels) == 1


def test_one_row_or_a_constant_target():
    assert BoskyRegressor().fit([[1.0]], [0.1]).predict([[5.0]]) == 0.1
    assert (BoskyRegressor().fit(X, np.full(1020, 0.1)).predict(X) == 0.1).all()


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).with_columns(pl.col(CITY).cast(pl.Categorical)),
        pa.Table.from_pandas,
        lambda frame: pa.Table.from_pandas(frame.astype({CITY: "category"})),
        lambda frame: frame.astype({CITY: pd.CategoricalDtype(["Pune", "Rome", "Oslo", "Lima"])}),
    ],
)
def test_any_kind_of_frame_gives_the_same_model(convert):
    fitted = BoskyRegressor(10).fit(convert(FRAME), PRICES)
    np.testing.assert_array_equal(fitted.predict(FRAME), learn(FRAME, PRICES))


def test_an_eval_set_is_matched_by_name_and_level():
    other = FRAME[[SIZE, CITY]].astype({CITY: pd.CategoricalDtype(["Pune", "Oslo", "Lima"])})
    fitted = BoskyRegressor(3).fit(FRAME, PRICES, eval_set=[(FRAME, PRICES), (other, PRICES)])
    assert fitted.evals_result_["validation_0"] == fitted.evals_result_["validation_1"]


def test_integer_levels_are_values_and_not_codes():
    values = np.tile([10, 20, 30, 40], 10)
    frame = pd.DataFrame({"c": pd.Categorical(values)})
    fitted = BoskyRegressor(5).fit(frame, values % 20)
    np.testing.assert_array_equal(fitted.predict(values[:, None]), fitted.predict(frame))


def test_sparse_zeros_are_zeros_unless_called_missing():
    dense = np.where(np.abs(X) < 0.7, 0, X)
    np.testing.assert_array_equal(learn(sparse.csr_array(dense), y), learn(dense, y))
    holed = learn(np.where(dense == 0, np.nan, dense), y)
    np.testing.assert_array_equal(learn(sparse.csr_array(dense), y, missing=0), holed)
    np.testing.assert_array_equal(learn(np.where(dense == 0, -9, dense), y, missing=-9), holed)
    np.testing.assert_array_equal(learn(np.ma.masked_equal(dense, 0), y), holed)


def test_a_fit_leaves_its_arguments_alone():
    arguments = [X.copy(), y.copy(), np.abs(y), y / 2]
    BoskyRegressor(3, subsample=0.5).fit(*arguments[:3], base_margin=arguments[3])
    for given, original in zip(arguments, [X, y, np.abs(y), y / 2]):
        np.testing.assert_array_equal(given, original)
