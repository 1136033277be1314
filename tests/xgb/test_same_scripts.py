"""The same scripts under both imports."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, csr_matrix
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GridSearchCV, KFold
from xgb_tables import both, make_frame, make_table

X, Y = make_table()
X_TEST, Y_TEST = make_table(300, 1)
SHALLOW = {"max_depth": 3, "min_child_weight": 5}


def as_is(y):
    return y


def to_binary(y):
    return y > 0


def to_classes(y):
    return np.digitize(y, [-2, 2])


def to_positive(y):
    return np.exp(y / 6)


def name_case(value):
    return getattr(value, "__name__", str(value))


def learn(xgb, params, labels=as_is, n_rounds=8, info=None, **options):
    dtrain, dtest = xgb.DMatrix(X, labels(Y), **info or {}), xgb.DMatrix(X_TEST, labels(Y_TEST))
    log = {}
    options = {"evals_result": log, "verbose_eval": False} | options
    evals = [(dtrain, "train"), (dtest, "test")]
    booster = xgb.train(SHALLOW | params, dtrain, n_rounds, evals=evals, **options)
    return booster.predict(dtrain), log, booster


def assert_same_logs(ours, theirs, rtol):
    assert [(data, *scores) for data, scores in ours.items()] == [
        (data, *scores) for data, scores in theirs.items()
    ]
    for data, by_metric in theirs.items():
        for metric, scores in by_metric.items():
            assert_allclose(ours[data][metric], scores, rtol=rtol, err_msg=metric)


@pytest.mark.parametrize(
    ("params", "labels"),
    [
        ({}, as_is),
        ({"eta": "0.1", "lambda": 30, "alpha": 4, "min_split_loss": 60, "base_score": 2}, as_is),
        ({"tree_method": "exact", "gamma": 80}, as_is),
        ({"grow_policy": "lossguide", "max_leaves": 5, "max_depth": 0}, as_is),
        ({"monotone_constraints": "(1,-1)"}, as_is),
        ({"interaction_constraints": "[[0, 1], [2, 3, 4]]", "num_parallel_tree": 2}, as_is),
        ({"eval_metric": ["mae", "mphe", "mape"]}, lambda y: np.c_[y, y**2]),
        ({"objective": "binary:logistic", "eval_metric": ["auc", "error@0.7", "rmse"]}, to_binary),
        ({"objective": "binary:logistic", "scale_pos_weight": 3, "base_score": 0.6}, to_binary),
        ({"eval_metric": ["logloss", "error", "aucpr"], "eta": 0.1}, to_binary),
        ({"objective": "multi:softprob", "num_class": 3}, to_classes),
        ({"num_class": 3, "eval_metric": ["merror", "auc"]}, to_classes),
        ({"objective": "reg:gamma", "eval_metric": ["gamma-deviance", "rmsle"]}, to_positive),
        ({"objective": "reg:tweedie", "tweedie_variance_power": 1.2}, to_positive),
        ({"objective": "count:poisson"}, to_positive),
        ({"eval_metric": ["poisson-nloglik", "gamma-nloglik"], "eta": 0.1}, to_positive),
    ],
    ids=name_case,
)
def test_the_same_trees_and_scores(params, labels):
    (ours, our_log, _), (theirs, their_log, _) = both(lambda xgb: learn(xgb, params, labels))
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert_allclose(ours, theirs, rtol=2e-3, atol=2e-3)
    assert_same_logs(our_log, their_log, rtol=0.03)


@pytest.mark.parametrize(
    ("params", "labels"),
    [
        ({"subsample": 0.7, "colsample_bynode": 0.8, "tree_method": "approx"}, as_is),
        ({"booster": "dart", "rate_drop": 0.05}, as_is),
        ({"objective": "reg:absoluteerror"}, as_is),
        ({"objective": "reg:quantileerror", "quantile_alpha": np.array([0.2, 0.8])}, as_is),
        ({"objective": "reg:pseudohubererror", "huber_slope": 4}, as_is),
        ({"objective": "reg:squaredlogerror"}, to_positive),
        ({"objective": "survival:cox"}, to_positive),
        ({"objective": "binary:hinge"}, to_binary),
    ],
    ids=name_case,
)
def test_no_worse_where_the_steps_differ(params, labels):
    ours, theirs = both(lambda xgb: learn(xgb, params, labels, n_rounds=40))
    assert ours[0].shape == theirs[0].shape
    ((metric, their_scores),) = theirs[1]["test"].items()
    assert ours[1]["test"][metric][-1] < 1.15 * their_scores[-1]


def test_weights_with_zeros_and_base_margins():
    random = np.random.default_rng(0)
    info = {"weight": random.integers(0, 3, len(X)), "base_margin": random.normal(size=len(X))}
    ours, theirs = both(lambda xgb: learn(xgb, {"base_score": 0}, info=info))
    assert_allclose(ours[0][info["weight"] > 0], theirs[0][info["weight"] > 0], atol=1e-3)
    assert_same_logs(ours[1], theirs[1], rtol=0.02)


def test_censored_times():
    def script(xgb):
        times = to_positive(Y)
        upper = np.where(times > 2, np.inf, times)
        matrix = xgb.DMatrix(X, label_lower_bound=times.clip(0, 2), label_upper_bound=upper)
        params = SHALLOW | {"objective": "survival:aft"}
        return xgb.train(params, matrix, 10).predict(matrix)

    assert_allclose(*both(script), rtol=2e-3)


def test_absent_entries_are_missing_and_stored_zeros_are_zeros():
    present = np.nonzero((X == X) & (X != 3))
    sparse = csr_array((X[present], present), X.shape)
    assert (sparse.data == 0).any()

    def script(xgb):
        booster = xgb.train(SHALLOW, xgb.DMatrix(sparse, Y), 8)
        forms = csr_matrix(sparse), sparse.tocsc(), np.where(X == 3, np.nan, X)
        results = [booster.predict(xgb.DMatrix(form)) for form in forms]
        results += [booster.inplace_predict(X, missing=3), booster.inplace_predict(forms[0])]
        assert (results == results[0]).all()
        return results[0]

    assert_allclose(*both(script), atol=1e-3)


def test_early_stopping_keeps_the_extra_rounds():
    def script(xgb):
        booster = learn(xgb, {"eta": 0.9}, n_rounds=200, early_stopping_rounds=3)[2]
        assert booster.num_boosted_rounds() == booster.best_iteration + 4
        return booster.best_iteration, booster.best_score

    assert_allclose(*both(script), rtol=0.02)


def test_log_lines(capsys):
    def script(xgb):
        learn(xgb, {"eval_metric": ["error"]}, to_binary, n_rounds=6, verbose_eval=4)
        xgb.cv(SHALLOW, xgb.DMatrix(X, to_binary(Y)), 2, metrics="error", verbose_eval=True)
        return capsys.readouterr().out

    ours, theirs = both(script)
    assert ours == theirs
    assert ours.count("\n") == 5


@pytest.mark.parametrize("n_classes", [1, 3])
def test_custom_objective_and_metric(n_classes):
    def script(xgb):
        calls = []

        def objective(margins, dtrain):
            calls.append((margins.shape, margins.dtype))
            labels = dtrain.get_label()
            goal = labels if n_classes == 1 else np.eye(3)[labels.astype(int)]
            return margins - goal, np.ones_like(margins)

        def metric(margins, matrix):
            return "size", np.abs(margins).mean()

        params = {"num_class": 3} if n_classes > 1 else {}
        result = learn(xgb, params, to_classes, obj=objective, custom_metric=metric)
        return result[2].inplace_predict(X, predict_type="margin"), result[1], calls

    ours, theirs = both(script)
    assert_allclose(ours[0], theirs[0], atol=1e-3)
    assert_same_logs(ours[1], theirs[1], rtol=0.02)
    assert ours[2] == theirs[2]


def test_a_schedule_of_learning_rates():
    def script(xgb):
        schedule = xgb.callback.LearningRateScheduler([0.9, 0, 0.5, 0.1])
        return learn(xgb, {}, n_rounds=4, callbacks=[schedule])[0]

    assert_allclose(*both(script), atol=1e-3)


def test_continued_training_from_either_library():
    firsts = both(lambda xgb: learn(xgb, {}, n_rounds=4)[2].save_raw())
    whole = both(lambda xgb: learn(xgb, {})[0])[1]
    for first in firsts:
        for result in both(lambda xgb, raw=first: learn(xgb, {}, n_rounds=4, xgb_model=raw)[0]):
            assert_allclose(result, whole, atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"nfold": 4, "seed": 3},
        {"stratified": True, "metrics": ["auc", "logloss"]},
        {"folds": KFold(2), "early_stopping_rounds": 2},
        {"shuffle": False, "fpreproc": lambda a, b, params: (a, b, params | {"eta": 0.1})},
    ],
    ids=lambda options: " ".join(options),
)
def test_cv(options):
    params = {"objective": "binary:logistic", "max_depth": 2, "eta": 1}
    ours, theirs = both(lambda xgb: xgb.cv(params, xgb.DMatrix(X, Y > 0), 12, **options))
    assert list(ours) == list(theirs)
    assert_allclose(ours, theirs, atol=0.01)


@pytest.mark.parametrize("objective", ["rank:ndcg", "rank:pairwise"])
def test_ranking(objective):
    def script(xgb):
        sizes, weights = np.full(30, 20), np.linspace(1, 2, 30)
        ranker = xgb.XGBRanker(objective=objective, n_estimators=25, max_depth=3)
        options = {"eval_set": [(X_TEST, to_classes(Y_TEST))], "eval_group": [sizes[:15]]}
        ranker.fit(X, to_classes(Y), group=sizes, sample_weight=weights, verbose=False, **options)
        matrix = xgb.DMatrix(X, to_classes(Y), qid=np.arange(len(X)) // 20)
        folds = xgb.cv({"objective": objective, "max_depth": 3}, matrix, 25)
        return ranker.evals_result()["validation_0"]["ndcg@32"][-1], *folds.iloc[-1]

    assert_allclose(*both(script), atol=0.015)


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("XGBRegressor", as_is),
        ("XGBClassifier", to_binary),
        ("XGBClassifier", to_classes),
        ("XGBClassifier", lambda y: np.c_[y > 0, y > 2]),
    ],
)
def test_estimators(kind, labels):
    def script(xgb):
        model = getattr(xgb, kind)(n_estimators=6, early_stopping_rounds=2, **SHALLOW)
        model.fit(X, labels(Y), eval_set=[(X_TEST, labels(Y_TEST))], verbose=False)
        results = [model.predict(X), model.feature_importances_, model.intercept_]
        results.append(model.predict(X, output_margin=True, iteration_range=(0, 2)))
        return results + ([model.predict_proba(X)] if hasattr(model, "classes_") else [])

    for ours, theirs in zip(*both(script), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert_allclose(ours, theirs, atol=2e-3)


def test_estimators_take_functions():
    def objective(labels, margins):
        return margins - labels, np.ones(len(labels))

    def script(xgb):
        model = xgb.XGBRegressor(objective=objective, eval_metric=mean_absolute_error, **SHALLOW)
        return model.set_params(n_estimators=5).fit(X, Y, eval_set=[(X, Y)], verbose=0)

    assert_same_logs(*(model.evals_result() for model in both(script)), rtol=1e-3)


@pytest.mark.filterwarnings("ignore:.*is deprecated")
@pytest.mark.parametrize(
    ("kind", "labels"), [("XGBRFRegressor", as_is), ("XGBRFClassifier", to_classes)]
)
def test_forests(kind, labels):
    def script(xgb):
        model = getattr(xgb, kind)(n_estimators=30).fit(X, labels(Y))
        return len(model.get_booster().get_dump()), model.score(X_TEST, labels(Y_TEST))

    assert_allclose(*both(script), atol=0.03)


def test_categories():
    frame, y = make_frame()
    reordered = frame.assign(town=frame.town.cat.reorder_categories([*"uvwxyz"]))

    def script(xgb):
        model = xgb.XGBRegressor(n_estimators=10, enable_categorical=True, **SHALLOW).fit(frame, y)
        assert (model.predict(reordered) == model.predict(frame)).all()
        return model.score(*make_frame(seed=1))

    assert_allclose(*both(script), atol=0.01)


def test_grid_search():
    def script(xgb):
        grid = {"max_depth": [1, 3], "eta": [0.05, 0.4]}
        search = GridSearchCV(xgb.XGBRegressor(n_estimators=10), grid, cv=2).fit(X, Y)
        return search.cv_results_["mean_test_score"]

    assert_allclose(*both(script), atol=0.01)


def test_optuna_with_pruning():
    optuna = pytest.importorskip("optuna")

    def script(xgb):
        class Pruning(xgb.callback.TrainingCallback):
            def after_iteration(self, model, epoch, evals_log):
                self.trial.report(evals_log["test"]["rmse"][-1], epoch)
                if self.trial.should_prune():
                    raise optuna.TrialPruned

        def objective(trial):
            pruning = Pruning()
            pruning.trial = trial
            params = {"eta": trial.suggest_float("eta", 0.01, 0.6)}
            return learn(xgb, params, callbacks=[pruning])[1]["test"]["rmse"][-1]

        pruner = optuna.pruners.ThresholdPruner(upper=2.8, n_warmup_steps=3)
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), pruner=pruner)
        study.optimize(objective, n_trials=8)
        return [trial.state.name for trial in study.trials], study.best_value

    ours, theirs = both(script)
    assert ours[0] == theirs[0]
    assert {*ours[0]} == {"COMPLETE", "PRUNED"}
    assert ours[1] == pytest.approx(theirs[1], rel=0.02)
