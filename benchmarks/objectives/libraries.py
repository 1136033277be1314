"""A fit in each library's words. Each returns a function from test rows to their margins."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.boosting.libraries import (
    Settings,
    make_lightgbm,
    make_scikit_learn,
    xgboost_parameters,
)
from benchmarks.objectives.cases import Rows
from benchmarks.objectives.tasks import Task

Margins = Callable[[Rows], np.ndarray]


def fit_bosky(task: Task, settings: Settings, rows: Rows, validation: Rows | None) -> Margins:
    import bosky

    parameters = xgboost_parameters(settings) | task.parameters
    kind = getattr(bosky, f"Bosky{task.kind}")
    estimator = kind(**parameters, objective=task.objective, eval_metric=task.metric)
    others: dict[str, Any] = {} if rows.qid is None else {"qid": rows.qid}
    if validation:
        others["eval_set"] = [validation[:2]]
        others |= {} if rows.qid is None else {"eval_qid": [validation.qid]}
    estimator.fit(rows.X, rows.y, base_margin=rows.offset, **others)
    return lambda test: estimator.predict_margin(test.X, base_margin=test.offset)


def fit_xgboost(task: Task, settings: Settings, rows: Rows, validation: Rows | None) -> Margins:
    import xgboost

    def convert(given: Rows, reference: Any = None) -> Any:
        labels = {"label": given.y}
        if task.objective == "survival:aft":
            labels = {"label_lower_bound": given.y[:, 0], "label_upper_bound": given.y[:, 1]}
        options = {"enable_categorical": True, "nthread": settings.threads, "ref": reference}
        return xgboost.QuantileDMatrix(
            given.X, **labels, qid=given.qid, base_margin=given.offset, **options
        )

    parameters = xgboost_parameters(settings) | task.parameters | {"objective": task.objective}
    parameters |= {"eval_metric": task.metric} if task.metric else {}
    parameters |= {"num_class": 3} if task.objective == "multi:softprob" else {}
    rounds, matrix = parameters.pop("n_estimators"), convert(rows)
    evals = [(convert(validation, matrix), "validation")] if validation else []
    booster = xgboost.train(parameters, matrix, rounds, evals=evals, verbose_eval=False)
    return lambda test: booster.inplace_predict(
        test.X, predict_type="margin", base_margin=test.offset
    )


def fit_lightgbm(task: Task, settings: Settings, rows: Rows, validation: Rows | None) -> Margins:
    import lightgbm

    def convert(given: Rows, reference: Any = None) -> Any:
        sizes = None if given.qid is None else np.unique(given.qid, return_counts=True)[1]
        return lightgbm.Dataset(
            given.X, given.y, group=sizes, init_score=given.offset, reference=reference
        )

    n_classes = 3 if task.lightgbm == "multiclass" else 0
    parameters = make_lightgbm(settings._replace(n_classes=n_classes), False).get_params()
    parameters |= {"objective": task.lightgbm, "num_class": n_classes or 1, "metric": task.metric}
    parameters |= {"alpha": task.parameters.get("quantile_alpha"), "eval_at": 32}
    parameters["lambdarank_truncation_level"] = 32
    rounds, matrix = parameters.pop("n_estimators"), convert(rows)
    parameters = {name: value for name, value in parameters.items() if value is not None}
    valid_sets = [convert(validation, matrix)] if validation else []
    callbacks = [lightgbm.record_evaluation({})]
    booster = lightgbm.train(parameters, matrix, rounds, valid_sets, callbacks=callbacks)
    return lambda test: (
        booster.predict(test.X, raw_score=True) + (0 if test.offset is None else test.offset)
    )


def fit_scikit_learn(task: Task, settings: Settings, rows: Rows, _: Rows | None) -> Margins:
    quantile = task.parameters.get("quantile_alpha")
    estimator = make_scikit_learn(settings).set_params(loss=task.scikit_learn, quantile=quantile)
    estimator.fit(rows.X, rows.y)
    link = np.log if task.scikit_learn in ("poisson", "gamma") else np.asarray
    return lambda test: link(estimator.predict(test.X))


FITTERS = {
    "bosky": fit_bosky,
    "xgboost": fit_xgboost,
    "lightgbm": fit_lightgbm,
    "scikit-learn": fit_scikit_learn,
}


def can_fit(library: str, task: Task, rows: Rows) -> bool:
    if library == "scikit-learn":  # It takes no offset.
        return task.scikit_learn is not None and rows.offset is None
    return library != "lightgbm" or task.lightgbm is not None
