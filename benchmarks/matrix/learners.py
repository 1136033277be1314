"""Each library's learner, with one way to fit it and to find its test loss."""

from typing import Any

from scipy import sparse
from sklearn import ensemble

import bosky
from benchmarks.boosting.libraries import Settings
from benchmarks.classical import libraries as classical
from benchmarks.classical.inputs import to_text_frame
from benchmarks.classical.race import squared_loss
from benchmarks.datasets import Dataset
from benchmarks.matrix.cases import BOOSTERS, FULL_GROWN, Case
from benchmarks.matrix.conversions import Conversions
from benchmarks.objectives import libraries as boosters
from benchmarks.objectives.cases import Rows

DEPTH = 6
SPARSE_DEPTH = 12  # With no bound, a level sheds a few rows, and scikit-learn takes minutes.


class Layer(boosters.XGBoost):
    module = "bosky.xgb"


class Quantised(boosters.LightGBM):
    is_quantised = True


class Classical:
    def __init__(self, library: str, case: Case, trees: int, threads: int) -> None:
        self.library, self.case = library, case
        self.settings = classical.Settings(case.learner, case.task.n_classes, trees, threads)

    def fit(self, rows: Rows) -> None:
        self.fitted = self._make(self.settings).fit(rows.X, rows.y)

    def _make(self, settings: classical.Settings) -> Any:
        if settings.learner == "bagging":
            module = bosky if self.library == "bosky" else ensemble
            kind = module.BaggingClassifier if settings.n_classes else module.BaggingRegressor
            tree = self._make(settings._replace(learner="tree"))
            return kind(tree, settings.trees, n_jobs=settings.threads, random_state=0)
        estimator = classical.make_estimator(self.library, settings)
        is_bounded = self.case.form == "sparse" and settings.learner in FULL_GROWN
        return estimator.set_params(max_depth=SPARSE_DEPTH) if is_bounded else estimator


class Learner:
    """`inner.fitted` is the library's own model. It takes tables that `read` has converted."""

    def __init__(self, library: str, case: Case, trees: int, threads: int) -> None:
        self.library, self.case, self.threads = library, case, threads
        self.is_native = library == "bosky" and case.interface != "xgb"
        if case.learner in BOOSTERS:
            kind = (boosters.BOOSTERS | {"lightgbm-quantised": Quantised})[library]
            kind = Layer if library == "bosky" and not self.is_native else kind
            self.inner = kind(case.task, Settings(0, DEPTH, None, threads, trees))
            self.conversions = Conversions(has_categories=case.learner != "exact")
        else:
            self.inner = Classical(library, case, trees, threads)
            has_gaps = library != "intelex" and case.learner not in ("adaboost", "gbdt")
            self.conversions = Conversions(has_categories=False, has_gaps=has_gaps)

    def read(self, X: Any, is_training: bool = False) -> Any:
        if self.is_native:
            return X
        if self.library == "ydf":
            return to_text_frame(X)
        return self.conversions.learn(X) if is_training else self.conversions.table(X)

    def fit(self, rows: Rows) -> None:
        self.inner.fit(rows._replace(X=self.read(rows.X, is_training=True)))

    def loss(self, test: Rows) -> float:
        test, task = test._replace(X=self.read(test.X)), self.case.task
        if self.case.learner in BOOSTERS:
            return float(task.loss(test, self.inner.margins(test).astype(float)))
        return squared_loss(self.inner.fitted, Dataset(None, test.X, None, test.y, task.n_classes))


def list_libraries(case: Case, rows: Rows) -> list[str]:
    """Those that have the learner and the objective, and take the table."""
    is_sparse = sparse.issparse(rows.X)
    if case.learner not in BOOSTERS:
        entrants = classical.ENTRANTS.get(case.learner, ["bosky", "scikit-learn"])
        return [one for one in entrants if not (is_sparse and one in classical.DENSE_ONLY)]
    if case.interface == "xgb" or case.learner in ("approx", "exact"):
        return ["bosky", "xgboost"]
    entrants = ["bosky", "xgboost", "lightgbm", "lightgbm-quantised"]
    entrants += [] if is_sparse else ["scikit-learn"]
    return [one for one in entrants if boosters.can_fit(one, case.task, rows)]
