import copy
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator
from xgb_tables import make_frame, make_table

import bosky
import bosky.ensembles.boosting.newton_booster as engine
import bosky.xgb as xgb
from bosky.xgb.core import XGBoostError
from tests.runtime.threads import helper_threads

X, Y = make_table()
SAMPLED = {"subsample": 0.7, "colsample_bynode": 0.6, "seed": 5, "max_depth": 3}


@pytest.fixture
def matrix():
    return xgb.DMatrix(X, Y)


@pytest.fixture
def binnings(monkeypatch):
    calls, bin_tables = [], engine.bin_tables
    monkeypatch.setattr(engine, "bin_tables", lambda *args: calls.append(1) or bin_tables(*args))
    return calls


def test_the_model_is_that_of_the_native_estimator(matrix):
    native = {"learning_rate": 0.3, "min_child_weight": 1, "reg_lambda": 1, "max_depth": 6}
    model = bosky.BoskyRegressor(10, unseen_missing="right", **native).fit(X, Y)
    booster = xgb.train({}, matrix)
    assert_allclose(booster.predict(matrix), model.predict(X), atol=1e-4)
    assert_allclose(booster.to_model().predict(X), booster.predict(matrix), atol=1e-6)


def test_the_model_reads_a_sparse_matrix_as_its_booster_does():
    rows = sparse.csr_matrix(np.where(X > 0, X, 0))
    matrix = xgb.DMatrix(rows, Y)
    booster = xgb.train({}, matrix)
    assert_allclose(booster.to_model().predict(rows), booster.predict(matrix), atol=1e-5)


def test_rounds_one_at_a_time_bin_once(matrix, binnings):
    other = xgb.DMatrix(*make_table(100, 1))
    booster = xgb.Booster(SAMPLED, [matrix, other])
    for i in range(6):
        booster.set_param("eta", 0.5 / (i + 1))
        booster.update(matrix, i)
        error = np.sqrt(np.mean((booster.copy().predict(other) - other.get_label()) ** 2))
        assert float(booster.eval(other).split(":")[1]) == pytest.approx(error, rel=1e-5)
    assert len(binnings) == 1


def test_a_matrix_that_is_scored_again_joins_training(matrix, binnings):
    booster, other = xgb.Booster(SAMPLED), xgb.DMatrix(X[:50], Y[:50])
    for i in range(8):
        booster.update(matrix, i)
        assert_allclose(booster.predict(other), booster.predict(xgb.DMatrix(X))[:50], atol=1e-5)
    assert len(binnings) == 2
    assert_allclose(booster.predict(other), xgb.train(SAMPLED, matrix, 8).predict(other), atol=1e-4)


def test_boost_fits_the_gradients_that_it_is_given(matrix, binnings):
    params = SAMPLED | {"base_score": 0}
    booster = xgb.Booster(params, [matrix])
    for i in range(5):
        errors = booster.predict(matrix, output_margin=True, training=True) - Y
        booster.boost(matrix, i, grad=errors, hess=np.ones(len(Y)))
    assert len(binnings) == 1
    assert_allclose(
        booster.predict(matrix), xgb.train(params, matrix, 5).predict(matrix), atol=1e-4
    )


def test_changes_between_rounds_take_effect(matrix):
    booster = xgb.Booster({"max_depth": 1, "eta": 1, "lambda": 0}, [matrix])
    booster.update(matrix, 0)
    booster.set_param("max_depth", 2)
    matrix.set_label(Y + 100)
    booster.update(matrix, 1)
    assert [dump.count("leaf") for dump in booster.get_dump()] == [2, 4]
    assert booster.predict(matrix).mean() == pytest.approx(Y.mean() + 100, abs=1e-3)


def test_a_failed_round_keeps_the_earlier_ones(matrix):
    def interrupted(margins, _):
        raise KeyboardInterrupt

    params = {"booster": "dart", "one_drop": True}
    booster = xgb.train(params, matrix, 3)
    before = booster.save_raw()
    with pytest.raises(KeyboardInterrupt):
        booster.update(matrix, 3, interrupted)
    with pytest.raises(XGBoostError, match="NaN"):
        booster.boost(matrix, 3, grad=Y * np.nan, hess=Y**2)
    assert booster.save_raw() == before
    booster.update(matrix, 3)
    assert_allclose(
        booster.predict(matrix), xgb.train(params, matrix, 4).predict(matrix), atol=1e-4
    )


def test_threads_change_nothing_and_do_not_outlive_train_or_cv():
    large = xgb.DMatrix(*make_table(24_000))
    booster = xgb.Booster(SAMPLED | {"nthread": 2}, [large])
    for i in range(3):
        booster.update(large, i)
        booster.eval(large)
    before = helper_threads()  # Those of `update` end by themselves, a little later.
    for nthread in 1, 2, 7:
        assert xgb.train(SAMPLED | {"nthread": nthread}, large, 3).save_raw() == booster.save_raw()
    xgb.cv(SAMPLED | {"nthread": 2}, large, 2)
    assert helper_threads() <= before


def test_concurrent_predictions(matrix):
    booster = xgb.train({}, matrix, 8)

    def predict(stop):
        return booster.inplace_predict(X, iteration_range=(0, stop))

    stops = [*range(1, 9)] * 5
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(predict, stops)), list(map(predict, stops)))


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "count:poisson"])
def test_copies_and_files_are_exact(tmp_path, objective):
    frame, y = make_frame()
    matrix = xgb.DMatrix(frame, y > 6)
    booster = xgb.train(SAMPLED | {"objective": objective}, matrix, 4)
    booster.set_attr(note="größe", gone=None)
    twins = [booster.copy(), copy.deepcopy(booster), pickle.loads(pickle.dumps(booster))]
    for name in "model.json", "model.ubj":
        booster.save_model(tmp_path / name)
        twins.append(xgb.Booster(SAMPLED, model_file=tmp_path / name))
    for twin in twins:
        assert twin.save_raw() == booster.save_raw()
        assert twin.attributes() == {"note": "größe"}
        assert_array_equal(twin.predict(matrix), booster.predict(matrix))
        twin.update(matrix, 4)
        twin.set_attr(note=None)
    assert len({bytes(twin.save_raw()) for twin in twins}) == 1
    assert (booster.num_boosted_rounds(), booster.attr("note")) == (4, "größe")


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:absoluteerror", "count:poisson"])
def test_five_rounds_and_five_from_a_file_are_ten(objective):
    matrix, params = xgb.DMatrix(X, np.exp(Y / 6)), SAMPLED | {"objective": objective}
    first = xgb.train(params, matrix, 5).save_raw()
    both = xgb.train(params, matrix, 5, xgb_model=first)
    assert both.save_raw() == xgb.train(params, matrix, 10).save_raw()


def test_a_damaged_file_leaves_the_model(matrix):
    booster = xgb.train({}, matrix, 2)
    raw = booster.save_raw()
    for damaged in raw[: len(raw) // 2], bytearray(), "no such file":
        with pytest.raises(XGBoostError, match="cannot load"):
            booster.load_model(damaged)
    assert booster.save_raw() == raw


def test_an_estimator_reloads_with_its_best_round(tmp_path):
    labels, path = np.digitize(Y, [-2, 2]), tmp_path / "model.json"
    model = xgb.XGBClassifier(early_stopping_rounds=3, objective="multi:softmax")
    model.fit(X[:300], labels[:300], eval_set=[(X[300:], labels[300:])], verbose=False)
    model.save_model(path)
    loaded = xgb.XGBClassifier()
    loaded.load_model(path)
    best = model.get_booster()[: model.best_iteration + 1]
    assert best.num_boosted_rounds() == model.get_booster().num_boosted_rounds() - 3
    assert_array_equal(loaded.predict(X), best.inplace_predict(X))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(bosky.load(path).predict(X), model.predict(X))
    longer = xgb.XGBClassifier(n_estimators=2).fit(X, labels, xgb_model=model)
    assert_array_equal(longer.predict_proba(X), longer.get_booster().inplace_predict(X))
    with pytest.raises(TypeError, match="classifier"):
        xgb.XGBRegressor().load_model(path)
    with pytest.raises(ValueError, match="Invalid classes"):
        loaded.fit(X, labels + 1)
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_callbacks(matrix, tmp_path):
    stopping = xgb.callback.EarlyStopping(rounds=2, save_best=True, min_delta=0.1)
    callbacks = [xgb.callback.TrainingCheckPoint(tmp_path, interval=2), stopping]
    options = {"evals": [(matrix, "rows")], "callbacks": callbacks, "verbose_eval": False}
    first, again = (xgb.train({}, matrix, 99, **options) for _ in range(2))
    assert first.save_raw() == again.save_raw()
    assert first.num_boosted_rounds() == first.best_iteration + 1 < 20
    saved = xgb.Booster(model_file=tmp_path / "model_2.ubj")
    assert_array_equal(saved.predict(matrix), first[:3].predict(matrix))

    class Impatient(xgb.callback.TrainingCallback):
        def before_iteration(self, model, epoch, evals_log):
            return epoch == 2

    assert xgb.train({}, matrix, callbacks=[Impatient()]).num_boosted_rounds() == 2
    with pytest.raises(ValueError, match="NaN"):
        xgb.train({}, matrix, custom_metric=lambda *_: ("lost", np.nan), **options)


def test_tiny_labels_are_learnt():
    predictions = xgb.train({}, xgb.DMatrix(X, Y * 1e-10)).inplace_predict(X)
    assert np.corrcoef(predictions, Y)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"booster": "gblinear"}, "does not support booster='gblinear'"),
        ({"device": "cuda"}, "does not support device='cuda'"),
        ({"tree_method": "gpu_hist"}, "does not support tree_method='gpu_hist'"),
        ({"process_type": "update"}, "does not support process_type"),
        ({"updater": "refresh"}, "does not support updater"),
        ({"multi_strategy": "multi_output_tree"}, "does not support multi_strategy"),
        ({"sampling_method": "gradient_based"}, "does not support sampling_method"),
        ({"objective": "reg:best"}, "reg:best"),
        ({"objective": "multi:softmax"}, "needs num_class"),
        ({"num_class": 3}, "label must be in"),
        ({"objective": "binary:logistic"}, "label must be in"),
        ({"eval_metric": "ams@0.1"}, "ams"),
        ({"eval_metric": "mlogloss"}, "does not fit"),
        ({"max_depth": 2.5}, "max_depth"),
        ({"eta": -1}, "learning_rate"),
        ({"subsample": 2}, "subsample"),
        ({"base_score": [1, 2]}, "base_score"),
        ({"monotone_constraints": {"age": 1}}, "'age'"),
    ],
    ids=str,
)
def test_refusals(matrix, params, message):
    with pytest.raises(XGBoostError, match=message):
        xgb.train(params, matrix, 1, evals=[(matrix, "rows")])


def test_unused_parameters_are_named_unless_silenced(matrix, recwarn):
    params = {"max_dept": 3, "huber_slope": 2, "max_cat_to_onehot": 1}
    with xgb.config_context(verbosity=0):
        xgb.train(params, matrix, 2)
    assert (xgb.get_config()["verbosity"], len(recwarn)) == (1, 0)
    xgb.train(params, matrix, 2)
    (warning,) = recwarn
    assert "huber_slope, max_cat_to_onehot, max_dept" in str(warning.message)


def test_keywords_by_position(matrix):
    with pytest.warns(FutureWarning, match="evals"):
        booster = xgb.train({}, matrix, 99, [(matrix, "rows")], None, True, 1, verbose_eval=False)
    assert booster.num_boosted_rounds() == 2


def test_scikit_learn_checks():
    reasons = {"check_regressor_multioutput": "XGBoost predicts in float32"}
    check_estimator(xgb.XGBRegressor(n_estimators=10), expected_failed_checks=reasons, on_skip=None)


def test_plots_show_names_as_text():
    matplotlib = pytest.importorskip("matplotlib")
    matplotlib.use("Agg")
    names = ["$\\frac$", '&lt;"', "c", "d", "e"]
    booster = xgb.train({}, xgb.DMatrix(X, Y, feature_names=names), 2)
    axes = xgb.plot_importance(booster, importance_type="total_gain", max_num_features=2)
    axes.figure.canvas.draw()
    assert [label.get_text() for label in axes.get_yticklabels()] == names[1::-1]
    assert 'label="&amp;lt;\\"<' in booster.get_dump(dump_format="dot")[0]


def test_codes_far_above_any_that_a_split_lists(tmp_path):
    codes = np.random.default_rng(0).integers(1000, size=(8000, 1)).astype(float)
    codes[::50] = np.nan
    y = (codes[:, 0] < 100) + 2.0 * np.isnan(codes[:, 0])
    matrix = xgb.DMatrix(codes, y, feature_types=["c"])
    booster = xgb.train({"eta": 1, "lambda": 0}, matrix, 3)
    assert_allclose(booster.predict(matrix), y, atol=1e-4)
    booster.save_model(tmp_path / "codes.json")
    bosky.load(tmp_path / "codes.json").save(tmp_path / "codes.bosky")
    model = bosky.load(tmp_path / "codes.bosky")
    assert_allclose(model.predict(codes), y, atol=1e-4)
    assert_allclose(model.shap_values(codes[:60]).sum(axis=1), y[:60], atol=1e-4)
    assert_allclose([model.predict_one(row) for row in codes[:60]], y[:60], atol=1e-4)


def test_continuing_again_and_again_adds_no_codes():
    codes, booster = np.arange(200.0)[:, None] % 5, None
    matrix = xgb.DMatrix(codes, codes[:, 0] % 2, feature_types=["c"])
    for _ in range(12):
        booster = xgb.train({}, matrix, 1, xgb_model=booster)
    assert len(booster.to_model().schema.columns[0].levels) <= 255


def test_a_number_cannot_go_on_as_a_category():
    numbers = 10.0 * (np.arange(90)[:, None] % 3)
    booster = xgb.train({}, xgb.DMatrix(numbers, numbers[:, 0]), 2)
    with pytest.raises(XGBoostError, match="was not categorical"):
        xgb.train(
            {}, xgb.DMatrix(numbers, numbers[:, 0], feature_types=["c"]), 1, xgb_model=booster
        )


def test_refused_predictions_leave_training_as_it_was(matrix):
    booster, wide = xgb.Booster({}, [matrix]), xgb.DMatrix(np.hstack([X, X]))
    booster.update(matrix, 0)
    for _ in range(2):
        with pytest.raises(ValueError):
            booster.predict(wide)
    booster.update(matrix, 1)
    assert booster.num_boosted_rounds() == 2


def test_weights_too_small_for_any_split_are_warned_of():
    tiny = xgb.DMatrix(X, Y, weight=np.full(len(Y), 1e-8))
    with pytest.warns(UserWarning, match="No tree has a split.*min_child_weight=1.*1e-08"):
        xgb.train({}, tiny, 2)
    with warnings.catch_warnings(action="error"):
        xgb.train({"verbosity": 0}, tiny, 2)
        xgb.train({"min_child_weight": 0, "lambda": 0}, tiny, 2)


@pytest.mark.parametrize("levels", [None, [*"abcdef"], range(60, 0, -10)])
def test_a_few_rows_with_categories_get_what_they_get_in_a_large_batch(levels):
    random = np.random.default_rng(0)
    codes = random.integers(6, size=(6000, 2)).astype(float)
    codes[::7, 0] = np.nan
    labels = (np.nan_to_num(codes[:, 0]) + codes[:, 1]) % 3
    data, types = codes, ["c", "q"]
    if levels:
        kinds = pd.Categorical.from_codes(np.nan_to_num(codes[:, 0], nan=-1).astype(int), levels)
        data, types = pd.DataFrame({"kind": kinds, "size": codes[:, 1]}), None
    matrix = xgb.DMatrix(data, labels, feature_types=types)
    booster = xgb.train({"objective": "multi:softprob", "num_class": 3}, matrix, 3)
    whole = booster.inplace_predict(data)
    assert_array_equal(whole.argmax(axis=1), labels)
    for rows in data[:1], codes[:1], data[:40], codes[:40]:
        assert_array_equal(booster.inplace_predict(rows), whole[: len(rows)])


@pytest.mark.parametrize("n_rows", [0, 1, 40, 3000])
@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_sparse_matrix_is_read_in_place_as_a_dmatrix_reads_it(form, n_rows):
    random = np.random.default_rng(0)
    rows = sparse.random(3000, 6, 0.5, "csr", random_state=0)
    rows.data = random.choice([-1, 0, 1, np.nan], rows.nnz)
    dense = np.where(rows.astype(bool).toarray(), rows.toarray(), np.nan)
    dense[tuple(own[rows.data == 0] for own in (rows.tocoo().row, rows.tocoo().col))] = 0
    booster = xgb.train({}, xgb.DMatrix(dense, np.nan_to_num(dense, nan=5).sum(axis=1)), 5)
    part, expected = rows[:n_rows].asformat(form), booster.inplace_predict(dense)[:n_rows]
    assert_array_equal(booster.inplace_predict(part), expected)
    assert_array_equal(booster.predict(xgb.DMatrix(part)), expected)


def test_a_damaged_sparse_matrix_is_refused_in_place(matrix):
    rows = sparse.csr_matrix(np.nan_to_num(X[:3]))
    rows.indices[-1] = 10**6
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        xgb.train({}, matrix, 2).inplace_predict(rows)
