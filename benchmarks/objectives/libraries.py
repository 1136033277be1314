"""A booster for any objective in each library's words, through its fastest interface."""

from importlib import import_module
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


class Booster:
    """`fit` leaves the library's own model in `fitted`, and `margins` asks that."""

    module: str
    fitted: Any

    def __init__(self, task: Task, settings: Settings) -> None:
        self.task, self.settings = task, settings._replace(n_classes=task.n_classes)
        self.library = import_module(self.module)


class Bosky(Booster):
    module = "bosky"

    def estimator(self) -> Any:
        task, kind = self.task, getattr(self.library, f"Bosky{self.task.kind}")
        parameters = xgboost_parameters(self.settings) | task.parameters
        return kind(**parameters, objective=task.objective, eval_metric=task.metric)

    def fit(self, rows: Rows, validation: Rows | None = None) -> None:
        others: dict[str, Any] = {} if rows.qid is None else {"qid": rows.qid}
        if validation:
            others["eval_set"] = [validation[:2]]
            others |= {} if rows.qid is None else {"eval_qid": [validation.qid]}
        self.fitted = self.estimator().fit(rows.X, rows.y, base_margin=rows.offset, **others)

    def margins(self, rows: Rows) -> np.ndarray:
        return self.fitted.predict_margin(rows.X, base_margin=rows.offset)


class XGBoost(Booster):
    module = "xgboost"

    def parameters(self) -> dict[str, Any]:
        task, parameters = self.task, xgboost_parameters(self.settings)
        del parameters["n_estimators"]
        parameters |= task.parameters | {"objective": task.objective}
        parameters |= {"eval_metric": task.metric} if task.metric else {}
        return parameters | ({"num_class": task.n_classes} if task.n_classes > 2 else {})

    def convert(self, rows: Rows, is_binned: bool, **options: Any) -> Any:
        labels = {"label": rows.y}
        if self.task.objective == "survival:aft":
            labels = {"label_lower_bound": rows.y[:, 0], "label_upper_bound": rows.y[:, 1]}
        options |= {"enable_categorical": True, "nthread": self.settings.threads}
        matrix = self.library.QuantileDMatrix if is_binned else self.library.DMatrix
        return matrix(rows.X, **labels, qid=rows.qid, base_margin=rows.offset, **options)

    def fit(self, rows: Rows, validation: Rows | None = None) -> None:
        matrix = self.convert(rows, is_binned="tree_method" not in self.task.parameters)
        evals = [(self.convert(validation, True, ref=matrix), "validation")] if validation else []
        self.fitted = self.library.train(
            self.parameters(), matrix, self.settings.rounds, evals=evals, verbose_eval=False
        )

    def margins(self, rows: Rows) -> np.ndarray:
        return self.fitted.inplace_predict(rows.X, predict_type="margin", base_margin=rows.offset)


class LightGBM(Booster):
    module, is_quantised = "lightgbm", False

    def parameters(self) -> dict[str, Any]:
        task, parameters = self.task, make_lightgbm(self.settings, self.is_quantised).get_params()
        del parameters["n_estimators"]
        parameters |= {"objective": task.lightgbm, "metric": task.metric}
        parameters |= {"num_class": task.n_classes} if task.n_classes > 2 else {}
        parameters |= {"alpha": task.parameters.get("quantile_alpha"), "eval_at": 32}
        parameters["lambdarank_truncation_level"] = 32
        return {name: value for name, value in parameters.items() if value is not None}

    def convert(self, rows: Rows, reference: Any = None) -> Any:
        sizes = None if rows.qid is None else np.unique(rows.qid, return_counts=True)[1]
        return self.library.Dataset(
            rows.X, rows.y, group=sizes, init_score=rows.offset, reference=reference
        )

    def fit(self, rows: Rows, validation: Rows | None = None) -> None:
        matrix, callbacks = self.convert(rows), [self.library.record_evaluation({})]
        valid_sets = [self.convert(validation, matrix)] if validation else []
        self.fitted = self.library.train(
            self.parameters(), matrix, self.settings.rounds, valid_sets, callbacks=callbacks
        )

    def margins(self, rows: Rows) -> np.ndarray:
        margins = self.fitted.predict(rows.X, raw_score=True)
        return margins if rows.offset is None else margins + rows.offset


class ScikitLearn(Booster):
    module = "sklearn"

    def fit(self, rows: Rows, validation: Rows | None = None) -> None:
        estimator = make_scikit_learn(self.settings).set_params(loss=self.task.scikit_learn)
        if "quantile_alpha" in self.task.parameters:
            estimator.set_params(quantile=self.task.parameters["quantile_alpha"])
        self.fitted = estimator.fit(rows.X, rows.y)

    def margins(self, rows: Rows) -> np.ndarray:
        if self.task.n_classes:
            return self.fitted.decision_function(rows.X)
        link = np.log if self.task.scikit_learn in ("poisson", "gamma") else np.asarray
        return link(self.fitted.predict(rows.X))


BOOSTERS = {"bosky": Bosky, "xgboost": XGBoost, "lightgbm": LightGBM, "scikit-learn": ScikitLearn}


def can_fit(library: str, task: Task, rows: Rows) -> bool:
    if library == "scikit-learn":  # It takes no offset.
        return task.scikit_learn is not None and rows.offset is None
    return not library.startswith("lightgbm") or task.lightgbm is not None
