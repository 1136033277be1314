import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit

import bosky
from bosky import BoskyClassifier, BoskyRanker, BoskyRegressor


def make_shop(n_rows=3000, seed=0):
    """Sales follow a ratio, the weekday, and a shop's own effect."""
    random = np.random.default_rng(seed)
    shops = random.integers(300, size=n_rows)
    X = pd.DataFrame(
        {
            "staff": random.uniform(1, 9, n_rows),
            "area": random.uniform(2, 9, n_rows),
            "price": random.normal(size=n_rows),
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(1500, size=n_rows), "D"),
            "shop": [f"shop {shop}" for shop in shops],
        }
    )
    y = 2 * np.sin(5 * X["staff"] / X["area"]) + 2 * (X["day"].dt.day_of_week > 4) - X["price"]
    return X, (y + np.sin(shops) + random.normal(size=n_rows) / 2).to_numpy()


SHOP, TEST = make_shop(), make_shop(seed=1)


@pytest.fixture(scope="module")
def fitted():
    return BoskyRegressor().fit(*SHOP)


def error(estimator):
    return root_mean_squared_error(TEST[1], estimator.predict(TEST[0]))


def test_the_defaults_find_the_structure_and_say_so(fitted):
    assert error(fitted) < 0.7 * error(BoskyRegressor(effort=0).fit(*SHOP))
    derived = set(fitted.choices_["derived columns"])
    assert {"weekday(day)", "lookup(shop)"} <= derived
    assert derived & {"staff / area", "area / staff"}
    assert fitted.best_score_ == pytest.approx(error(fitted), rel=0.15)
    assert "weekday(day)" in str(fitted.describe())


def test_the_model_is_whole_and_speaks_of_the_users_columns(fitted, tmp_path):
    X, y = TEST
    fitted.save(tmp_path / "shop.bosky")
    model = bosky.load(tmp_path / "shop.bosky")
    np.testing.assert_array_equal(model.predict(X), fitted.predict(X))
    assert list(model.importance()) == list(X)
    contributions = model.shap_values(X[:50])
    assert contributions.shape == (50, 6)
    np.testing.assert_allclose(contributions.sum(axis=1), model.predict(X[:50]), atol=1e-9)
    low, high = model.predict_interval(X, coverage=0.9).T
    assert 0.87 < np.mean((low <= y) & (y <= high)) < 0.96


def test_threads_units_and_idle_rows_change_nothing(fitted):
    (X, y), expected = SHOP, fitted.predict(TEST[0])
    padded = pd.concat([X, TEST[0][:100]]), np.append(y, np.full(100, 1e6)), [1] * 3000 + [0] * 100
    np.testing.assert_array_equal(BoskyRegressor(n_jobs=3).fit(*padded).predict(TEST[0]), expected)
    scaled = BoskyRegressor(n_jobs=1).fit(X, y * 2.0**-40, np.full(3000, 2.0**-30))
    np.testing.assert_allclose(scaled.predict(TEST[0]) * 2.0**40, expected, atol=1e-9)


def test_dense_and_sparse_forms_give_one_model():
    random = np.random.default_rng(0)
    X = random.normal(size=(800, 40)) * (random.random((800, 40)) < np.geomspace(1, 0.01, 40))
    y = X[:, 0] * X[:, 1] + X[:, 9] + random.normal(size=800) / 3
    dense, csr = (BoskyRegressor(effort=1).fit(form(X), y) for form in (np.array, sparse.csr_array))
    assert dense.model_.derived
    np.testing.assert_array_equal(dense.predict(X), csr.predict(sparse.csr_array(X)))


@pytest.mark.parametrize("n_rows", [60, 1500])
def test_ids_and_noise_do_no_harm(n_rows):
    random, ratios = np.random.default_rng(0), []
    for _ in range(3):
        X = pd.DataFrame({"x": random.normal(size=n_rows + 3000)})
        y = np.sin(2 * X["x"]) + random.normal(size=len(X))
        noisy = X.assign(
            id=X.index.astype(str), noise=random.integers(200, size=len(X)).astype(str)
        )
        fits = [BoskyRegressor(effort=1).fit(one[:n_rows], y[:n_rows]) for one in (noisy, X)]
        errors = [
            root_mean_squared_error(y[n_rows:], one.predict(table[n_rows:]))
            for one, table in zip(fits, (noisy, X), strict=True)
        ]
        ratios.append(errors[0] / errors[1])
    assert np.mean(ratios) < 1.03


def test_pairs_of_categories_are_found():
    random = np.random.default_rng(0)
    codes = random.integers(40, size=(16_000, 3))
    y = random.normal(size=(40, 40))[codes[:, 0], codes[:, 1]] > 0
    found = BoskyClassifier(effort=1, categorical_features=[0, 1, 2]).fit(
        codes[:12_000], y[:12_000]
    )
    assert found.score(codes[12_000:], y[12_000:]) > 0.97


def test_constraints_hold_through_derived_columns():
    (X, y), sweep = SHOP, TEST[0].iloc[np.repeat(np.arange(20), 50)]
    groups = [["staff", "area"], ["price", "day"]]
    model = BoskyRegressor(monotone_constraints={"price": -1}, interaction_constraints=groups)
    predict = model.fit(X, y).predict
    assert model.model_.derived
    falling = predict(sweep.assign(price=np.tile(np.linspace(-3, 3, 50), 20))).reshape(20, 50)
    assert np.diff(falling).max() <= 1e-12
    other = TEST[0]
    for group in *groups, ["shop"]:
        mixed = [one.assign(**two[group]) for one, two in [(X, other), (other, X)]]
        np.testing.assert_allclose(predict(X) + predict(other), sum(map(predict, mixed)), atol=1e-9)


def test_given_settings_are_obeyed():
    given = BoskyRegressor(max_depth=2, learning_rate=0.3, derived_columns=False).fit(*SHOP)
    assert not given.model_.derived
    settings = given.model_.details["settings"]
    assert (settings["max_depth"], settings["learning_rate"]) == (2, 0.3)
    assert np.diff(given.model_.forest.first_node).max() <= 7
    counted = BoskyRegressor(17, derived_columns=True).fit(*SHOP)
    assert counted.n_estimators_ == 17
    assert counted.model_.derived
    assert not BoskyRegressor(17).fit(*SHOP).choices_


@pytest.mark.parametrize("penalty", ["gamma", "min_child_weight", "reg_alpha", "reg_lambda"])
def test_the_linear_start_does_not_escape_a_penalty(penalty):
    X, y = make_shop(150)
    with pytest.warns(UserWarning, match="a constant"):
        fitted = BoskyRegressor(effort=1, **{penalty: 1e12}).fit(X, y)
    assert np.ptp(fitted.predict(X)) < 1e-3


def test_the_linear_start_does_not_overshoot_on_a_rare_class():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 1))
    y = random.random(3000) < 1 / (1 + np.exp(7 - 2.5 * X[:, 0]))
    fitted = BoskyClassifier(effort=1).fit(np.exp(X), y)
    start = fitted.model_.forest
    assert np.ptp(start.value[: start.first_node[1]]) < 10  # The full step spans over 20.


@pytest.mark.parametrize(("n_rows", "n_rounds"), [(6, 150), (60, 0)])
def test_a_number_of_rounds_is_obeyed_without_a_race(n_rows, n_rounds):
    assert BoskyRegressor(n_rounds, effort=1).fit(*make_shop(n_rows)).n_estimators_ == n_rounds


def test_a_lone_positive_row_leaves_nothing_to_judge_by():
    X, y = make_shop(100)
    fitted = BoskyClassifier(eval_metric="auc").fit(X, y == y.max())
    assert (fitted.n_estimators_, fitted.best_score_) == (100, None)


def test_ids_are_ignored_without_derived_columns():
    X, y = make_shop(150)
    X = X[["price"]].assign(id=np.arange(150).astype(str))
    fitted = BoskyRegressor(effort=1, derived_columns=False).fit(X, y)
    assert fitted.feature_importances_.tolist() == [1, 0]


def test_three_groups_are_enough():
    X, y = make_shop(90)
    assert BoskyRegressor(effort=1).fit(X, y, groups=np.arange(90) % 3).best_score_ > 0
    assert BoskyClassifier().fit(X[:4], [0, 1, 0, 1], groups=range(4)).n_estimators_
    with pytest.raises(ValueError, match="only one label"):
        BoskyRegressor().fit(X, y, groups=np.zeros(90))


def test_an_eval_set_judges_the_blend_and_callbacks_see_its_rounds():
    seen = []
    fitted = BoskyRegressor(callbacks=[seen.append]).fit(*SHOP, eval_set=TEST)
    history = fitted.evals_result_["validation_0"]["rmse"]
    assert fitted.best_score_ == min(history) == history[fitted.n_estimators_ - 1]
    assert error(fitted) == pytest.approx(fitted.best_score_)
    assert error(seen[40].to_model()) == pytest.approx(history[40])


def test_groups_and_time_order_keep_the_choices_honest():
    random = np.random.default_rng(0)
    groups = np.arange(1200) // 20
    X = random.normal(size=(60, 3))[groups] + random.normal(size=(1200, 3)) / 1000
    y = random.normal(size=60)[groups]
    assert BoskyRegressor(effort=1).fit(X, y).best_score_ < 0.4
    assert BoskyRegressor(effort=1).fit(X, y, groups=groups).best_score_ > 0.7
    for effort in 0, 1:
        assert BoskyRegressor(effort=effort, folds=TimeSeriesSplit(3)).fit(X, y).best_score_ > 0.7


def test_a_time_limit_ends_every_stage(monkeypatch):
    ticks = iter(range(10**6))
    for module in (
        "ensembles.boosting.loop",
        "ensembles.boosting.schedule",
        "ensembles.automatic.fit",
        "ensembles.automatic.race",
    ):
        monkeypatch.setattr(f"bosky.{module}.monotonic", lambda: next(ticks))
    monkeypatch.setattr("bosky.estimators.booster.parameters.monotonic", lambda: next(ticks))
    hurried = BoskyRegressor(time_limit=100).fit(*SHOP)
    assert next(ticks) < 110
    assert error(hurried) < 0.7 * TEST[1].std()
    assert BoskyRegressor(1000, time_limit=20).fit(*SHOP).n_estimators_ <= 21


@pytest.mark.parametrize("sizes", [(15, 15), (28, 1, 1), (2, 1), (300, 3, 2, 1)])
def test_tiny_tables_and_rare_classes(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = y[:, None] + np.random.default_rng(0).random((len(y), 2)) / 2
    fitted = BoskyClassifier().fit(X, y)
    assert fitted.predict_proba(X).shape == (len(y), len(sizes))
    assert fitted.score(X, y) >= 1 - 6 / sum(sizes) * (min(sizes) < 15)


def make_classes(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    shares = softmax(X @ np.random.default_rng(9).normal(size=(4, 5)), axis=1)
    return X, (random.random((n_rows, 1)) > shares.cumsum(axis=1)).sum(axis=1)


def test_vector_leaves_take_each_classes_newton_step():
    X, y = make_classes(500, 0)
    weights, start = np.random.default_rng(1).uniform(1, 2, 500), np.sin(X[:, [0, 1, 2, 3, 0]])
    options = {"learning_rate": 0.5, "reg_lambda": 2, "max_depth": 3}
    fitted = BoskyClassifier(1, multi_strategy="multi_output_tree", **options)
    leaves = fitted.fit(X, y, weights, base_margin=start).apply(X)
    p, same_leaf = softmax(start, axis=1), (leaves == leaves.T) * weights
    steps = same_leaf @ (np.eye(5)[y] - p) / (same_leaf @ (2 * p * (1 - p)) + 2)
    assert len(np.unique(leaves)) == 8
    np.testing.assert_allclose(
        fitted.predict_margin(X, base_margin=start), start + steps / 2, atol=1e-5
    )


def test_many_classes_beat_the_textbook_and_can_be_continued():
    (X, y), (X_test, y_test) = make_classes(2000, 0), make_classes(4000, 1)
    default, plain = (BoskyClassifier(effort=effort).fit(X, y) for effort in (None, 0))
    assert default.model_.forest.width == 5
    assert log_loss(y_test, default.predict_proba(X_test)) < log_loss(
        y_test, plain.predict_proba(X_test)
    )
    later = BoskyClassifier(3).fit(X, y, init_model=default)
    assert later.n_estimators_ == default.n_estimators_ + 3
    assert log_loss(y, later.predict_proba(X)) < log_loss(y, default.predict_proba(X))


def test_training_goes_on_from_derived_columns_with_new_levels(fitted):
    X, y = make_shop(500, seed=2)
    X.loc[:50, "shop"] = "new"
    np.testing.assert_array_equal(
        BoskyRegressor(0).fit(X, y, init_model=fitted).predict(X), fitted.predict(X)
    )
    assert BoskyRegressor(5).fit(X, y, init_model=fitted).score(X, y) > fitted.score(X, y)


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "count:poisson"},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.6]},
        {"objective": "reg:absoluteerror", "tree_method": "exact"},
        {"booster": "dart", "rate_drop": 0.02, "early_stopping_rounds": 5},
        {"num_parallel_tree": 2, "max_leaves": 9},
    ],
    ids=str,
)
def test_other_objectives_and_methods(parameters):
    (X, y), (X_test, y_test) = make_shop(1200), TEST
    predictions = BoskyRegressor(effort=1, **parameters).fit(X, np.exp(y / 4)).predict(X_test)
    assert np.corrcoef(predictions.reshape(3000, -1)[:, 0], y_test)[0, 1] > 0.8


def test_ranking():
    qid, grades = np.arange(3000) // 15, [np.digitize(y, [0, 2, 4]) for _, y in (SHOP, TEST)]
    ranker = BoskyRanker(effort=1).fit(SHOP[0], grades[0], qid=qid)
    assert ranker.score(TEST[0], grades[1], qid=qid) > 0.93


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"effort": 4}, {}, "effort must be from 0 to 3"),
        ({"effort": 0, "derived_columns": True}, {}, "needs an effort above 0"),
        ({"time_limit": 0}, {}, "time_limit must be above 0"),
        ({"n_estimators": 5, "folds": 3}, {}, "nothing is left to choose"),
        ({"folds": 3}, {"eval_set": TEST}, "eval_set does the judging"),
        ({"multi_strategy": "multi_output_tree"}, {}, "fewer than three classes"),
        ({"effort": 1}, {"init_model": "model.bosky"}, "effort must be None"),
    ],
)
def test_refusals(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        BoskyRegressor(**parameters).fit(*SHOP, **arguments)


def test_a_narrow_table_keeps_its_interactions():
    X, X_test = np.random.default_rng(0).normal(size=(2, 190, 3))
    fitted = BoskyRegressor(effort=1).fit(X, X[:, 0] * X[:, 1])
    assert fitted.score(X_test, X_test[:, 0] * X_test[:, 1]) > 0.7
