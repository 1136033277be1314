"""Validation, early stopping, automatic rounds, callbacks and progress."""

import sys

import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_absolute_error, r2_score, root_mean_squared_error

import bosky
from bosky import BoskyClassifier, BoskyRegressor


def make_rows(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + random.normal(size=n_rows)


X, y = make_rows(300)
X_VALID, Y_VALID = VALID = make_rows(200, seed=1)


def scripted(*scores):
    remaining = iter(scores)
    return lambda *_: next(remaining)


@pytest.mark.filterwarnings("ignore:X has missing values")
@pytest.mark.parametrize("n_classes", [None, 2, 3])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"subsample": 0.5, "colsample_bynode": 0.5, "gamma": 1.0},
        {"grow_policy": "lossguide", "max_leaves": 40, "max_bin": 1000},
    ],
)
def test_training_sees_what_the_model_predicts(n_classes, parameters):
    random = np.random.default_rng(0)
    X, y = make_rows(73_000)
    X[:, 2] = random.zipf(1.1, len(X)) % 2500  # Pages of levels, some dropped and some unseen.
    y += X[:, 2] % 3
    X[::7, 1] = X[3000::5, 0] = np.nan
    X[3001::50, 3] = np.inf
    if n_classes:
        y = np.digitize(y, [0.5, 1.5][: n_classes - 1])
    seen = []

    def spy(_, predictions):
        seen.append(predictions)
        return 0.0

    kind = BoskyClassifier if n_classes else BoskyRegressor
    fitted = kind(3, eval_metric=spy, categorical_features=[2], **parameters)
    sets = [(X[3000:], y[3000:]), (X[:100], y[:100])]
    fitted.fit(X[:3000], y[:3000], eval_set=sets)
    fitted.fit(X[:3000], y[:3000])  # Now the metric gets the training rows.
    for rows, predictions in zip([X[3000:], X[:100], X[:3000]], seen[-3:], strict=True):
        expected = fitted.predict_proba(rows) if n_classes else fitted.predict(rows)
        np.testing.assert_allclose(predictions, expected[:, 1] if n_classes == 2 else expected)


def test_history_has_every_set_metric_and_round():
    weights = np.arange(200.0)
    fitted = BoskyRegressor(4, eval_metric=["mae", "rmse"])
    fitted.fit(X, y, eval_set=[(X, y), VALID], sample_weight_eval_set=[None, weights])
    for i in range(4):
        model = BoskyRegressor(i + 1).fit(X, y)
        mae = mean_absolute_error(y, model.predict(X))
        rmse = root_mean_squared_error(Y_VALID, model.predict(X_VALID), sample_weight=weights)
        assert fitted.evals_result_["validation_0"]["mae"][i] == pytest.approx(mae)
        assert fitted.evals_result_["validation_1"]["rmse"][i] == pytest.approx(rmse)
    assert (fitted.n_estimators_, fitted.best_score_, fitted.training_scores_) == (4, None, {})


@pytest.mark.parametrize("n_estimators", [0, 5, "auto"])
def test_without_eval_set_the_metrics_score_the_training_rows(n_estimators):
    weights = np.arange(300.0)
    fitted = BoskyRegressor(n_estimators, eval_metric=[r2_score, "mae"]).fit(X, y, weights)
    assert fitted.training_scores_ == pytest.approx(
        {
            "r2_score": r2_score(y, fitted.predict(X), sample_weight=weights),
            "mae": mean_absolute_error(y, fitted.predict(X), sample_weight=weights),
        }
    )
    assert fitted.evals_result_ == {}
    assert BoskyRegressor(1).fit(X, y).training_scores_ == {}


@pytest.mark.parametrize("name", ["logloss", "mlogloss"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_either_name_of_the_log_loss_serves_any_number_of_classes(name, n_classes):
    labels = np.arange(300) % n_classes
    fitted = BoskyClassifier(2, eval_metric=name).fit(X, labels)
    assert fitted.training_scores_ == pytest.approx(
        {name: log_loss(labels, fitted.predict_proba(X))}
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_early_stopping_keeps_the_best_round_everywhere(n_classes, tmp_path):
    labels, valid_labels = (np.digitize(t, [0, 1][: n_classes - 1]) for t in (y, Y_VALID))
    fitted = BoskyClassifier(500, learning_rate=0.3, early_stopping_rounds=5)
    fitted.fit(X, labels, eval_set=(X_VALID, valid_labels))
    (history,) = fitted.evals_result_["validation_0"].values()
    assert fitted.n_estimators_ == np.argmin(history) + 1 == len(history) - 5
    assert fitted.best_score_ == min(history)

    fitted.save(tmp_path / "model.bosky")
    short = BoskyClassifier(fitted.n_estimators_, learning_rate=0.3).fit(X, labels)
    for model in fitted, fitted.model_, bosky.load(tmp_path / "model.bosky"):
        np.testing.assert_array_equal(model.predict_proba(X_VALID), short.predict_proba(X_VALID))
    assert log_loss(valid_labels, short.predict_proba(X_VALID)) == pytest.approx(min(history))


@pytest.mark.parametrize(
    ("scores", "best"),
    [([3, 2, 2, 2], 2), ([3, 4, 1, 5, 5], 3), ([np.inf, 9, 9, 9], 2), ([6, 5, 4, 3, 1, 2], 5)],
)
def test_only_a_strictly_better_score_renews_patience(scores, best):
    fitted = BoskyRegressor(6, early_stopping_rounds=2, eval_metric=scripted(*scores))
    assert fitted.fit(X, y, eval_set=VALID).n_estimators_ == best
    assert fitted.evals_result_["validation_0"]["<lambda>"] == scores


def test_the_last_metric_on_the_last_set_decides():
    fitted = BoskyRegressor(300, early_stopping_rounds=5, eval_metric=["mae", r2_score])
    fitted.fit(X, y, eval_set=[(X, y), VALID])
    assert fitted.n_estimators_ == np.argmax(fitted.evals_result_["validation_1"]["r2_score"]) + 1
    assert 5 < fitted.n_estimators_ < 100


def test_a_nan_metric_cannot_stop_training():
    fitted = BoskyClassifier(9, early_stopping_rounds=2, eval_metric="auc")
    with pytest.raises(ValueError, match="'auc' is NaN"):
        fitted.fit(X, y > 0, eval_set=(X_VALID, np.ones(200, bool)))


@pytest.mark.parametrize("n_rows", [300, 2500])
def test_automatic_rounds_are_near_the_best_and_use_all_rows(n_rows):
    (X, y), (X_test, y_test) = make_rows(n_rows), make_rows(3000, seed=1)
    fitted = BoskyRegressor(effort=0).fit(X, y)
    long = BoskyRegressor(200).fit(X, y, eval_set=(X_test, y_test))
    curve = long.evals_result_["validation_0"]["rmse"]
    assert curve[fitted.n_estimators_ - 1] < 1.02 * min(curve) < curve[-1]
    assert fitted.best_score_ == pytest.approx(min(curve), rel=0.15)
    fixed = BoskyRegressor(fitted.n_estimators_).fit(X, y)
    np.testing.assert_array_equal(fitted.predict(X_test), fixed.predict(X_test))


def test_automatic_rounds_follow_an_eval_set():
    fitted = BoskyRegressor(effort=0).fit(X, y, eval_set=VALID)
    assert len(fitted.evals_result_["validation_0"]["rmse"]) == fitted.n_estimators_ + 50


def test_early_stopping_without_an_eval_set_holds_rows_out():
    assert 3 < BoskyRegressor(500, early_stopping_rounds=5).fit(X, y).n_estimators_ < 100
    assert BoskyRegressor(3, early_stopping_rounds=5).fit(X, y).n_estimators_ == 3


def test_too_few_rows_to_validate_get_100_rounds():
    fitted = BoskyRegressor().fit(X[:9], y[:9])
    assert (fitted.n_estimators_, fitted.best_score_) == (100, None)


@pytest.mark.parametrize("metric", [None, "auc"])
@pytest.mark.parametrize("n_rows", [40, 2100])
def test_automatic_rounds_cope_with_a_rare_class(n_rows, metric):
    X, _ = make_rows(n_rows)
    labels = X[:, 0] >= np.sort(X[:, 0])[-2]
    shares = BoskyClassifier(eval_metric=metric).fit(X, labels).predict_proba(X)[:, 1]
    assert shares[labels].min() >= np.median(shares)


def test_a_callback_sees_each_round_and_can_stop():
    rounds = []
    callbacks = [lambda finished: finished.number == 3, rounds.append]
    fitted = BoskyRegressor(10, callbacks=callbacks).fit(X, y, eval_set=VALID)
    assert [finished.number for finished in rounds] == [1, 2, 3]
    assert fitted.n_estimators_ == 3
    for finished in rounds:
        score = root_mean_squared_error(Y_VALID, finished.to_model().predict(X_VALID))
        assert finished.scores == {"validation_0": {"rmse": pytest.approx(score)}}


@pytest.mark.parametrize(
    ("verbose", "numbers"), [(None, []), (0, []), (False, []), (True, [1, 2, 3, 4]), (2, [2, 4])]
)
def test_verbose_prints_scores(verbose, numbers, capsys):
    fitted = BoskyRegressor(4, verbose=verbose).fit(X, y, eval_set=VALID)
    history = fitted.evals_result_["validation_0"]["rmse"]
    lines = "".join(f"[{n}]\tvalidation_0-rmse: {history[n - 1]:.6g}\n" for n in numbers)
    assert capsys.readouterr() == (lines, "")


@pytest.mark.parametrize(
    ("is_terminal", "quiet_seconds", "verbose", "is_shown"),
    [(True, 0, None, True), (False, 0, None, False), (True, 1e6, None, False), (True, 0, 0, False)],
)
def test_progress_bar(is_terminal, quiet_seconds, verbose, is_shown, monkeypatch, capsys):
    monkeypatch.setattr("bosky.ensembles.progress.QUIET_SECONDS", quiet_seconds)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    BoskyRegressor(effort=0, verbose=verbose).fit(X, y)
    shown = capsys.readouterr().err
    assert ("Choosing the rounds" in shown) == ("Boosting" in shown) == is_shown


def test_base_margins_continue_another_model():
    labels, valid_labels = np.digitize(y, [0, 1]), np.digitize(Y_VALID, [0, 1])
    whole = BoskyClassifier(6).fit(X, labels, eval_set=(X_VALID, valid_labels))
    first = BoskyClassifier(3).fit(X, labels)
    start, valid_start = first.predict_margin(X), first.predict_margin(X_VALID)
    rest = BoskyClassifier(3).fit(
        X,
        labels,
        base_margin=start,
        eval_set=[(X_VALID, valid_labels)],
        base_margin_eval_set=[valid_start],
    )
    predicted = rest.predict_proba(X_VALID, base_margin=valid_start)
    np.testing.assert_array_equal(predicted, whole.predict_proba(X_VALID))
    history = whole.evals_result_["validation_0"]["mlogloss"]
    assert rest.evals_result_["validation_0"]["mlogloss"] == history[3:]
    np.testing.assert_allclose(rest.model_.base_margin, start.mean(axis=0))


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="diverged.*learning_rate"):
        BoskyRegressor(200, learning_rate=1e6).fit(X, y)
