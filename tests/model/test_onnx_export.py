"""ONNX Runtime predicts from our exports as we do."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from exchange import assert_close, make_frame, near_thresholds, to_classes
from hypothesis import given
from hypothesis import strategies as st
from model_builders import (
    make_chain,
    make_model,
    make_schema,
    make_tree,
    random_model,
    random_rows,
    split,
)
from numpy.testing import assert_array_equal

import bosky
from bosky.data.derived import ARITHMETIC, CALENDAR, Derived
from bosky.data.deriving import extend_table
from bosky.data.table import learn_table
from bosky.model.links import LINKS


def to_input(column, kind):
    """A column as the manual says to give it."""
    if kind == "tensor(string)":
        return column.astype(object).fillna("no such level").to_numpy()[:, None]
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "M":
        column = column.astype(column.cat.categories.dtype)
    if column.dtype.kind in "mM":
        spans = (column - np.zeros(1, column.dtype)[0]).to_numpy()
        column = pd.Series(spans / np.timedelta64(1, "s"))  # pandas 2 overflows at 292 years.
    return column.astype(np.int64 if kind == "tensor(int64)" else float).to_numpy()[:, None]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "m.onnx"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    def there(model, rows):
        model.export(path)
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path, options)
        inputs = session.get_inputs()
        if [one.name for one in inputs] == ["X"]:
            feed = {"X": np.asarray(rows, float)}
        else:
            feed = {one.name: to_input(rows[name], one.type) for one, name in zip(inputs, rows)}
        return dict(zip([one.name for one in session.get_outputs()], session.run(None, feed)))

    return there


def assert_agree(run, model, rows):
    found = run(model, rows)
    if model.classes is None:
        assert_close(found["prediction"], model.predict(rows), 1e-6)
    else:
        assert_close(found["probabilities"], model.predict_proba(rows), 1e-6)
        assert found["label"].tolist() == model.predict(rows).tolist()


@given(seed=st.integers(0, 9999), width=st.integers(1, 2), n_outputs=st.integers(2, 3))
def test_random_trees_route_every_float64_alike(run, seed, width, n_outputs):
    model = random_model(seed, max_depth=8, width=width, n_outputs=n_outputs)
    rows = random_rows(seed, 400)
    rows[:200, :3] = near_thresholds(model, seed, n_rows=200)[:, :3]
    rows[:20, 3] = [-0.0, 0.5, -1, 1e9] * 5
    assert_agree(run, model, rows)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(
    "family", ["Bosky", "DecisionTree", "RandomForest", "AdaBoost", "GradientBoosting"]
)
def test_every_learner_on_a_frame_with_unseen_levels(run, family, n_classes):
    frame, y = make_frame(n_rows=300)
    frame["day"] = pd.date_range("2024-01-04", periods=300, freq="s").where(y > -1)
    estimator = getattr(bosky, family + ("Classifier" if n_classes else "Regressor"))()
    if family not in ("Bosky", "DecisionTree"):
        estimator.set_params(n_estimators=5)
    estimator.fit(frame, np.array(["é", "b", "c"])[to_classes(y, n_classes)] if n_classes else y)
    frame["city"] = frame["city"].cat.rename_categories({"Oslo": "unseen"})
    assert_agree(run, estimator.model_, frame)


@pytest.mark.parametrize("link", sorted(LINKS.keys() - {"softmax", "median"}))
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_every_link_of_a_regressor(run, link, n_outputs):
    assert_agree(run, replace(random_model(1, n_outputs=n_outputs), link=link), random_rows(0, 200))


@pytest.mark.parametrize(
    ("link", "n_outputs", "classes"),
    [
        ("logistic", 1, [False, True]),
        ("step", 1, [-1.0, 1.0]),
        ("logistic", 3, np.array([5, 6, 7], np.uint8)),
        ("softmax", 3, np.array(["a", "b", "東京"], object)),
    ],
)
def test_every_link_of_a_classifier_and_its_labels(run, link, n_outputs, classes):
    model = replace(random_model(2, n_outputs=n_outputs), link=link, classes=np.array(classes))
    assert_agree(run, model, random_rows(0, 200))


@pytest.mark.parametrize(("link", "n_outputs"), [("logistic", 2), ("identity", 4)])
def test_several_targets_have_outputs_of_their_own(run, link, n_outputs):
    classes = [np.array(["a", "b"]), np.array([3, 4])]
    model = replace(random_model(3, n_outputs=n_outputs), link=link, classes=classes)
    rows = random_rows(0, 200)
    found, shares = run(model, rows), model.predict_proba(rows)
    for target in range(2):
        assert found[f"label_{target}"].tolist() == model.predict(rows)[:, target].tolist()
        expected = shares[:, target] if link == "logistic" else shares[target][:, 1]
        assert_close(found[f"probabilities_{target}"][:, 1], expected)


def test_sets_of_thousands_of_levels_one_below_another(run):
    random, rows = np.random.default_rng(0), pd.DataFrame({"id": list(map(str, range(5000)))})

    def grow(depth):
        codes = set(np.flatnonzero(random.random(5000) < 0.5).tolist())
        return split(0, codes, grow(depth - 1), grow(depth - 1)) if depth else random.normal()

    assert_agree(run, make_model(make_tree(grow(4)), schema=learn_table(rows).schema), rows)


def tell_apart(feature, values):
    """A tree that gives the rank of each value, and another for its neighbours and for NaN."""
    values = np.unique(values[values == values])
    cuts = np.unique(np.append(values, np.nextafter(values, -np.inf))).tolist()
    node = -1.0
    for rank, cut in enumerate(reversed(cuts)):
        node = split(feature, cut, float(rank), node)
    return make_tree(node)


@pytest.mark.parametrize(
    "derived",
    [
        *(Derived(operation, (0, 1)) for operation in ARITHMETIC),
        *(Derived(operation, (2,)) for operation in CALENDAR),
        Derived("lookup", (3,), default=2.0),
        Derived("lookup", (3, 4, 3), np.arange(0, 48, 2), np.arange(24) / 7, np.nan),
    ],
    ids=lambda derived: derived.operation,
)
def test_derived_columns_agree_in_every_bit(run, derived):
    random = np.random.default_rng(0)
    numbers = [0.0, -0.0, np.inf, np.nan, -999, *random.normal(size=5)]
    seconds = np.append(random.integers(-(10**10), 10**10, 298), [951782400, -(2**63)])
    rows = pd.DataFrame(
        {
            "a": random.choice(numbers, 300),
            "b": random.choice(numbers, 300),
            "when": seconds.view("M8[s]"),
            "text": random.choice(np.array(["x", "y", "z", None]), 300),
            "code": pd.Categorical(random.choice([0.5, 7, np.nan], 300)),
        }
    )
    table = learn_table(rows, missing=-999)
    values = extend_table(table, [derived])._memory[-1].reshape(-1)
    model = make_model(tell_apart(5, values), schema=table.schema, derived=(derived,))
    assert len(np.unique(model.predict(rows))) == len(np.unique(values))
    assert_array_equal(run(model, rows)["prediction"], model.predict(rows))


def test_every_kind_of_column_under_an_awkward_name(run):
    rows = pd.DataFrame(
        {
            "": [2**60, 2**60 + 1, 5],
            "prediction": pd.Categorical(
                pd.to_datetime(["2024-01-04", "2024-01-04 00:00:01.5", None], format="ISO8601")
            ),
            "age[y]:a": pd.to_timedelta([1, 2, None], unit="h"),
            "constant.9": pd.Categorical([True, False, None]),
            "größe": pd.Categorical([None] * 3),
        }
    )
    tests = {0}, {1}, 3600.0, 0.5, {0}
    trees = [make_tree(split(i, test, 0.0, 2.0**i)) for i, test in enumerate(tests)]
    model = make_model(*trees, schema=learn_table(rows, categorical_features=[""]).schema)
    assert_array_equal(run(model, rows)["prediction_"], model.predict(rows))


@pytest.mark.parametrize(("scale", "offset"), [(1e-60, 0), (1e60, 0), (1, 1e12)])
def test_the_scale_and_offset_of_the_target_cost_no_precision(run, scale, offset):
    model = make_model(make_tree(split(0, 0.5, offset + scale, offset + 3 * scale)))
    found = run(model, [[0], [1]])["prediction"]
    assert_close((found - offset) / scale, np.array([1.0, 3.0]))


def test_no_tree_one_leaf_a_chain_and_a_marker(run):
    rows = np.array([[0.0], [777.0], [1500.0], [np.nan], [-999]])
    schema = replace(make_schema(), missing=-999)
    for trees in [], [make_tree(0.25)], [make_chain(1500)]:
        assert_agree(run, make_model(*trees, schema=schema, base_margin=np.ones(1)), rows)


def test_refusals_give_the_reason(tmp_path, monkeypatch):
    model = make_model(schema=learn_table([[2**60], [2**60 + 1]]).schema)
    with pytest.raises(ValueError, match="m.onnx: the values of 'x0' are too large"):
        model.export(tmp_path / "m.onnx")
    monkeypatch.setattr("bosky.model.formats.onnx_graph.find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"bosky\[onnx\]"):
        make_model().export(tmp_path / "m.onnx")
    assert list(tmp_path.iterdir()) == []
