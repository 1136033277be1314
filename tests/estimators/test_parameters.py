import numpy as np
import pytest

from bosky import BoskyClassifier, BoskyRanker, BoskyRegressor
from bosky.estimators.booster.objective_parameters import OBJECTIVES_OF

X = np.random.default_rng(0).normal(size=(60, 3))
y = (X[:, 0] > 0).astype(int)

BAD_VALUES = {
    "n_estimators": [-1, "many"],
    "learning_rate": [0, np.nan, np.inf],
    "max_depth": [-1],
    "max_leaves": [-1],
    "grow_policy": ["leafwise"],
    "min_child_weight": [-1],
    "gamma": [-1],
    "reg_lambda": [-1],
    "reg_alpha": [-1, -(2**1024)],
    "max_delta_step": [-1],
    "subsample": [0, 1.1],
    "colsample_bytree": [0, 2],
    "colsample_bylevel": [0, 2],
    "colsample_bynode": [0, 2],
    "max_bin": [1, 2**14 + 1],
    "tree_method": ["gpu_hist"],
    "pruning": ["none"],
    "unseen_missing": ["left"],
    "categorical_features": [[3], ["absent"]],
    "objective": ["reg:squarederror"],
    "base_score": [0, 1, np.nan],
    "scale_pos_weight": [0],
    "eval_metric": ["ndcg", ["auc", "auc"]],
    "early_stopping_rounds": [0],
    "n_jobs": [0],
    "random_state": [-1],
    "verbose": [-1],
}


@pytest.mark.parametrize(
    ("name", "value"),
    [(name, value) for name in BAD_VALUES for value in BAD_VALUES[name]],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        BoskyClassifier(**{name: value}).fit(X, y)


@pytest.mark.parametrize("name", sorted(BoskyClassifier().get_params().keys() - OBJECTIVES_OF))
def test_a_wrong_type_is_refused_by_name(name):
    with pytest.raises(TypeError, match=name):
        BoskyClassifier(**{name: object()}).fit(X, y)


@pytest.mark.parametrize("name", OBJECTIVES_OF)
def test_a_wrong_type_for_an_objective_is_refused_by_name(name):
    objective = OBJECTIVES_OF[name][0]
    kind, others = (BoskyRanker, {"qid": y}) if "rank:" in objective else (BoskyRegressor, {})
    with pytest.raises(TypeError, match=name):
        kind(objective=objective, **{name: object()}).fit(X, 1 + y, **others)


def test_a_misspelt_name_is_refused():
    with pytest.raises(TypeError, match="max_dept"):
        BoskyRegressor(max_dept=3)


@pytest.mark.parametrize("parameters", [{"objective": "binary:logistic"}, {"scale_pos_weight": 2}])
def test_settings_for_two_classes_are_refused_for_three(parameters):
    with pytest.raises(ValueError, match="two classes"):
        BoskyClassifier(**parameters).fit(X, np.arange(60) % 3)


def test_a_start_too_far_from_the_targets_is_refused():
    with pytest.raises(ValueError, match="base_score"):
        BoskyRegressor(1, base_score=1.7e308).fit(X, y)
    with pytest.raises(ValueError, match="base_margin"):
        BoskyRegressor(1).fit(X, y, base_margin=np.full(60, 1.7e308))


def test_numpy_scalars_serve_as_parameters(tmp_path):
    plain = BoskyRegressor(3, subsample=0.5, random_state=4).fit(X, y)
    other = BoskyRegressor(np.int64(3), subsample=np.float32(0.5), random_state=np.uint8(4))
    other.fit(X, y).save(tmp_path / "model.bosky")
    np.testing.assert_array_equal(other.predict(X), plain.predict(X))


@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.default_rng])
def test_a_generator_is_drawn_from(kind):
    def predict(random_state):
        return BoskyRegressor(3, subsample=0.5, random_state=random_state).fit(X, y).predict(X)

    shared = kind(0)
    assert (predict(shared) == predict(kind(0))).all()
    assert (predict(shared) != predict(kind(0))).any()
    assert (predict(None) == predict(0)).all()


def test_scale_pos_weight_is_a_weight_on_the_second_class():
    absolute = {"n_estimators": 5, "reg_lambda": 1, "min_child_weight": 1}
    scaled = BoskyClassifier(**absolute, scale_pos_weight=4).fit(X, y)
    weighted = BoskyClassifier(**absolute).fit(X, y, 1 + 3 * y)
    np.testing.assert_array_equal(scaled.predict_proba(X), weighted.predict_proba(X))


def test_softmax_can_be_asked_for_two_classes():
    fitted = BoskyClassifier(5, objective="multi:softprob").fit(X, y)
    assert fitted.model_.n_trees == 10
    assert fitted.score(X, y) == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"y": np.where(y, np.nan, 0)}, ValueError, "y contains NaN"),
        ({"y": y[1:]}, ValueError, "y must have shape"),
        ({"sample_weight": -y}, ValueError, "sample_weight must not be negative"),
        ({"sample_weight": 0 * y}, ValueError, "sample_weight is zero"),
        ({"base_margin": np.zeros((60, 2))}, ValueError, "base_margin must have shape"),
        ({"eval_set": X}, TypeError, "eval_set must be a pair"),
        ({"eval_set": (X[:, :2], y)}, ValueError, r"eval_set\[0\]"),
        ({"eval_set": (X[:0], y[:0])}, ValueError, r"eval_set\[0\]"),
        ({"eval_set": [(X, y), (X, y * np.nan)]}, ValueError, r"eval_set\[1\] contains NaN"),
        ({"eval_set": (X, y), "sample_weight_eval_set": [-y]}, ValueError, "negative"),
        ({"eval_set": (X, y), "sample_weight_eval_set": [0 * y]}, ValueError, "zero"),
        ({"eval_set": (X, y), "sample_weight_eval_set": y}, ValueError, "list of 1"),
        ({"sample_weight_eval_set": [y]}, ValueError, "sample_weight_eval_set"),
        ({"eval_set": (X, y), "base_margin": y}, ValueError, "base_margin_eval_set"),
    ],
)
@pytest.mark.parametrize("kind", [BoskyClassifier, BoskyRegressor])
def test_a_bad_argument_is_refused_and_the_old_model_kept(kind, arguments, error, message):
    fitted = kind(1).fit(X, y)
    model = fitted.model_
    with pytest.raises(error, match=message):
        fitted.fit(**{"X": X, "y": y, **arguments})
    assert fitted.model_ is model


def test_a_validation_label_must_occur_in_training():
    with pytest.raises(ValueError, match="labels that training did not: 2"):
        BoskyClassifier(1).fit(X, y, eval_set=(X, y + 1))


def test_censored_times_have_no_r_squared():
    rows, times = np.arange(20.0)[:, None], np.arange(1.0, 21)
    with pytest.raises(ValueError, match="means nothing under 'survival:cox'"):
        BoskyRegressor(1, objective="survival:cox").fit(rows, times).score(rows, times)
