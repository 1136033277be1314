"""Units, weights and labels change only what they should."""

import numpy as np
import pandas as pd
import pytest
from learners import BOOSTERS, CommandLine, on
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 3))
Y = 2 * X[:, 0] + X[:, 1] * X[:, 2] + RANDOM.normal(size=300) / 4
WEIGHTS = RANDOM.uniform(0.5, 2, 300)


@on()
def test_predictions_scale_with_the_target(learner):
    expected = learner.fit(X, Y).predict(X)
    for scale in 2.0**-20, 2.0**-34, 2.0**66:
        assert_allclose(learner.fit(X, Y * scale).predict(X) / scale, expected, atol=1e-5)


@on(but=["xgb"])  # Whose labels are float32.
def test_a_large_offset_in_the_target_costs_no_accuracy(learner):
    """It rounds the residuals, which can tip a near-tie, so the trees need not be the same."""
    expected = learner.fit(X[:200], Y[:200]).predict(X[200:]) - Y[200:]
    found = learner.fit(X[:200], Y[:200] + 1e9).predict(X[200:]) - 1e9 - Y[200:]
    assert np.abs(found).mean() < 1.3 * np.abs(expected).mean()


@on()
@pytest.mark.parametrize("labels", [False, True])
def test_a_row_of_weight_zero_is_absent(learner, labels):
    kept = np.arange(300) % 4 > 0
    y = np.where(kept, (Y > 0) * 1 if labels else Y, 1)
    rows = np.where(kept[:, None], X, 100 * X)
    learner.fit(rows[kept], y[kept], WEIGHTS[kept], labels=labels)
    expected = learner.model.predict_margin(X)
    learner.fit(rows, y, WEIGHTS * kept, labels=labels)
    assert_array_equal(learner.model.predict_margin(X), expected)


@on(but=["xgb"])  # Whose default penalties are absolute.
def test_the_scale_of_the_weights_changes_nothing(learner):
    expected = learner.fit(X, Y, WEIGHTS).predict(X)
    assert np.corrcoef(expected, Y)[0, 1] > 0.8
    assert_allclose(learner.fit(X, Y, WEIGHTS * 2.0**-27).predict(X), expected, atol=1e-9)


@on(*BOOSTERS, but=["cli"])
def test_a_penalty_that_forbids_every_split_warns(learner):
    with pytest.warns(UserWarning, match="min_child_weight"):
        learner.fit(X, Y, WEIGHTS * 1e-8, min_child_weight=1)


@on()
@pytest.mark.parametrize(
    ("y", "weights"),
    [
        (np.append(Y[1:], np.inf), None),
        (Y, np.append(WEIGHTS[1:], -1)),
        (Y, np.append(WEIGHTS[1:], np.nan)),
        (Y, 0 * WEIGHTS),
    ],
    ids=["infinite target", "negative weight", "missing weight", "no weight"],
)
def test_bad_targets_and_weights_are_refused(learner, y, weights):
    with pytest.raises(ValueError, match="(?i)infinit|weight"):
        learner.fit(X, y, weights)


@on(but=["cli"])  # It leaves such rows out, and counts them.
@pytest.mark.parametrize("labels", [False, True])
def test_a_missing_target_is_refused(learner, labels):
    with pytest.raises(ValueError, match="(?i)nan"):
        learner.fit(X, np.append(Y[1:] > 0, np.nan), labels=labels)


@on(but=["xgb"])
@pytest.mark.parametrize("classes", [[1, 2], [-1, 1], ["b", "a", "é"], ["only"]], ids=str)
def test_labels_come_back_as_they_went_in(learner, classes):
    if len(classes) == 1 and isinstance(learner, CommandLine):
        pytest.skip("says that there is nothing to learn")
    codes = np.arange(60) * len(classes) // 60  # In order, so that a batch may lack a class.
    y, frame = np.array(classes)[codes], pd.DataFrame({"x": codes / 2})
    assert learner.fit(frame, y, labels=True).predict(frame).tolist() == y.tolist()
    shares = learner.model.predict_proba(frame)
    assert shares.shape == (60, len(classes))
    assert_array_equal(learner.model.classes[shares.argmax(axis=1)], y)


@on("xgb")
def test_labels_that_are_not_codes_are_refused_as_in_xgboost(learner):
    with pytest.raises(ValueError, match="classes"):
        learner.fit(X, 1 + (Y > 0), labels=True)


@on()
def test_30_rows_are_enough_to_learn_from(learner):
    y = (X[:, 0] > 0) * 1
    assert (learner.fit(X[:30], y[:30], labels=True).predict(X) == y).mean() > 0.8


@on(but=["adaboost", "xgb"])  # Stumps cannot, and XGBoost stops where a split gains nothing.
def test_a_balanced_xor_is_learnt(learner):
    bits = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (20, 1))
    y = bits[:, 0] ^ bits[:, 1]
    assert_array_equal(learner.fit(bits, y, labels=True).predict(bits), y)


@on(*BOOSTERS)
def test_large_counts_are_learnt_through_the_log_link(learner):
    means = np.where(X[:, 0] > 0, 3600, 2400)
    counts = np.random.default_rng(0).poisson(means)
    found = learner.fit(X, counts, objective="count:poisson").predict(X)
    assert_allclose(found, means, rtol=0.1)


@on(*BOOSTERS)
def test_one_huge_target_does_not_hide_the_others(learner):
    rows = np.random.default_rng(0).normal(size=(3000, 2)).round(1)
    y = np.sign(rows[:, 0])
    rows[0, 1], y[0] = 9, 1e4
    assert np.median(np.abs(learner.fit(rows, y).predict(rows) - y)) < 0.3
