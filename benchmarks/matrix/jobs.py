"""What each library does with a fitted model, in its fastest way."""

import copy
import pickle
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from scipy import sparse

import bosky
from benchmarks.matrix.cases import BOOSTERS
from benchmarks.matrix.learners import Learner
from benchmarks.objectives.cases import Rows

N_FOLDS = 3
FEW_ROWS = 1000  # scikit-learn predicts so many faster without its pool of threads.


class Jobs(NamedTuple):
    """None where a library lacks the job. Tables and rows come as the user has them."""

    predict: Callable[[Any], Any] | None = None
    one_row: Callable[[Any], Any] | None = None
    shap: Callable[[Any], Any] | None = None
    cv: Callable[[Rows], Any] | None = None
    save: Callable[[], Any] | None = None
    load: Callable[[Any], Any] | None = None  # And predict this row: some put off work until then.


def of_bosky(learner: Learner, path: Path) -> Jobs:
    fitted, case = learner.inner.fitted, learner.case
    method = "predict_proba" if case.task.kind == "Classifier" else "predict"
    for_row = method if case.form == "sparse" else f"{method}_one"

    def cv(rows: Rows) -> Any:
        queries = {} if rows.qid is None else {"qid": rows.qid}
        return bosky.cv(learner.inner.estimator(), rows.X, rows.y, N_FOLDS, **queries)

    return Jobs(
        predict=getattr(fitted, method),
        one_row=getattr(fitted, for_row),
        shap=None if fitted.model_.link == "median" else fitted.shap_values,
        cv=cv,
        save=lambda: fitted.save(path),
        load=lambda row: getattr(bosky.load(path), for_row)(row),
    )


def of_xgboost(learner: Learner, path: Path) -> Jobs:
    inner, read, read_row = learner.inner, learner.read, learner.conversions.row_reader()
    library, fitted = inner.library, inner.fitted
    alone = fitted.copy()
    alone.set_param("nthread", 1)

    def cv(rows: Rows) -> Any:
        matrix = inner.convert(rows._replace(X=read(rows.X)), is_binned=False)
        return library.cv(
            inner.parameters(), matrix, inner.settings.rounds, nfold=N_FOLDS, as_pandas=False
        )

    def shap(X: Any) -> Any:
        matrix = library.DMatrix(read(X), nthread=learner.threads, enable_categorical=True)
        return fitted.predict(matrix, pred_contribs=True)

    def predict_row(booster: Any, row: Any) -> Any:
        return booster.inplace_predict(read_row(row), validate_features=False)

    return Jobs(
        predict=lambda X: fitted.inplace_predict(read(X)),
        one_row=lambda row: predict_row(alone, row),
        shap=shap,
        cv=cv,
        save=lambda: fitted.save_model(path),
        load=lambda row: predict_row(library.Booster({"nthread": 1}, model_file=path), row),
    )


def of_lightgbm(learner: Learner, path: Path) -> Jobs:
    inner, read, read_row = learner.inner, learner.read, learner.conversions.row_reader()
    library, fitted, threads = inner.library, inner.fitted, learner.threads

    def cv(rows: Rows) -> Any:
        matrix = inner.convert(rows._replace(X=read(rows.X)))
        options = {"nfold": N_FOLDS, "stratified": False, "eval_train_metric": True}
        return library.cv(inner.parameters(), matrix, inner.settings.rounds, **options)

    if inner.is_quantised:  # Its trees are like the others.
        return Jobs(cv=cv)
    return Jobs(
        predict=lambda X: fitted.predict(read(X), num_threads=threads),
        one_row=lambda row: fitted.predict(read_row(row), num_threads=1),
        shap=lambda X: fitted.predict(read(X), pred_contrib=True, num_threads=threads),
        cv=cv,
        save=lambda: fitted.save_model(path),
        load=lambda row: library.Booster(model_file=path).predict(read_row(row), num_threads=1),
    )


def of_scikit_learn(learner: Learner, path: Path) -> Jobs:
    fitted, case, read = learner.inner.fitted, learner.case, learner.read
    method = "predict_proba" if case.task.n_classes else "predict"
    if learner.library == "ydf" or (case.learner in BOOSTERS and case.form == "frame"):
        return Jobs(lambda X: getattr(fitted, method)(read(X)))  # A row would need a frame too.
    alone, read_row = copy.copy(fitted), learner.conversions.row_reader()
    if hasattr(alone, "n_jobs"):
        alone.n_jobs = 1

    def save() -> None:
        with path.open("wb") as file:
            pickle.dump(alone, file, pickle.HIGHEST_PROTOCOL)

    def load(row: Any) -> Any:
        with path.open("rb") as file:
            return getattr(pickle.load(file), method)(read_row(row))

    return Jobs(
        predict=lambda X: getattr(fitted if X.shape[0] > FEW_ROWS else alone, method)(read(X)),
        one_row=lambda row: getattr(alone, method)(read_row(row)),
        shap=explain_with_shap(learner),
        save=save,
        load=load,
    )


def explain_with_shap(learner: Learner) -> Callable[[Any], Any] | None:
    case = learner.case
    is_refused = case.learner in ("adaboost", "bagging") or (
        case.learner == "gbdt" and case.task.n_classes > 2
    )
    if is_refused or case.learner in BOOSTERS or learner.library != "scikit-learn":
        return None
    if not find_spec("shap"):
        return None
    explainer = import_module("shap").TreeExplainer(learner.inner.fitted)
    return lambda X: explainer.shap_values(
        X.toarray() if sparse.issparse(X) else learner.read(X), check_additivity=False
    )


def list_jobs(learner: Learner, folder: Path) -> Jobs:
    library, path = learner.library, folder / learner.library
    if learner.is_native:
        jobs = of_bosky(learner, path)
    elif library in ("bosky", "xgboost"):
        jobs = of_xgboost(learner, path := path.with_suffix(".ubj"))
    else:
        jobs = (of_lightgbm if library.startswith("lightgbm") else of_scikit_learn)(learner, path)

    def save_anew() -> None:
        """Before it replaces a file, bosky waits for the disk, as no peer does."""
        path.unlink(missing_ok=True)
        jobs.save()

    return jobs._replace(save=jobs.save and save_anew)
