"""Which learner meets which objective, interface and size, and with how many trees."""

from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np

from benchmarks.matrix.tables import N_SIGNALS, draw_table
from benchmarks.objectives import tasks
from benchmarks.objectives.cases import Rows
from benchmarks.objectives.tasks import CLASSIFIER, QUERY_ROWS, Task
from benchmarks.options import Options

SIZES = {"500": 500, "50k": 50_000, "2M": 2_000_000}
FORMS = ("array", "frame", "sparse")
BOOSTERS = ("hist", "approx", "exact", "ranker")
FULL_GROWN = ("tree", "forest", "extra-trees", "bagging")
TEST_ROWS = 10_000

# Trees or rounds, and rows to explain, at each of the SIZES. The slowest peer sets them.
TREES = {
    "hist": (100, 30, 6),
    "approx": (100, 10, 2),
    "exact": (100, 10, 2),
    "ranker": (100, 30, 6),
    "tree": (1, 1, 1),
    "forest": (100, 6, 2),
    "extra-trees": (100, 6, 2),
    "bagging": (10, 2, 2),
    "adaboost": (50, 10, 2),
    "gbdt": (100, 6, 2),
}
EXPLAINED_ROWS, EXPLAINED_ROWS_IF_FULL_GROWN = (100, 500, 5_000), (8, 8, 2)

COMMON_TASKS = {
    "squared": Task("reg:squarederror", tasks.noisy, tasks.RMSE, "l2", "squared_error"),
    "logistic": Task(
        "binary:logistic", tasks.label, tasks.log_loss, "binary", "log_loss", **CLASSIFIER
    ),
    "softmax": Task(
        "multi:softprob", tasks.classes, tasks.softmax_loss, "multiclass", "log_loss", **CLASSIFIER
    ),
}
N_CLASSES = {"logistic": 2, "softmax": N_SIGNALS}
TASKS = COMMON_TASKS | {name: task for name, task in tasks.TASKS.items() if not task.validates}
RANKINGS = ("ndcg", "pairwise", "map")


@dataclass(frozen=True)
class Case:
    learner: str
    objective: str
    interface: str  # One of the FORMS, for the estimators.
    form: str
    size: str

    @property
    def task(self) -> Task:
        task = replace(TASKS[self.objective], n_classes=N_CLASSES.get(self.objective, 0))
        method = {"tree_method": self.learner} if self.learner in ("approx", "exact") else {}
        return replace(task, parameters=task.parameters | method)

    @property
    def trees(self) -> int:
        """Fewer rounds where each grows a tree for every class."""
        trees = self._by_size(TREES[self.learner])
        is_many = self.objective == "softmax" and self.learner in (*BOOSTERS, "gbdt")
        return max(1, trees // 4) if is_many else trees

    @property
    def explained_rows(self) -> int:
        is_deep = self.learner in FULL_GROWN
        return self._by_size(EXPLAINED_ROWS_IF_FULL_GROWN if is_deep else EXPLAINED_ROWS)

    def load(self) -> tuple[Rows, Rows]:
        return self._draw(SIZES[self.size]), self._draw(TEST_ROWS)

    def _draw(self, n_rows: int) -> Rows:
        # With a gap in an array, the fastest peers of the classical learners could not take part.
        has_gaps = self.learner in BOOSTERS or self.form == "frame"
        X, signals = draw_table(self.form, SIZES[self.size], has_gaps, n_rows)
        signals = 2 * signals if self.objective == "softmax" else signals[:, :3]
        qid = np.arange(n_rows) // QUERY_ROWS if self.learner == "ranker" else None
        return Rows(X, self.task.draw(signals, np.random.default_rng(n_rows + 1)), qid)

    def _by_size(self, figures: tuple[int, ...]) -> int:
        return figures[list(SIZES).index(self.size)]


def list_cases(options: Options) -> dict[str, Case]:
    """Forms and objectives take turns, so that each meets every learner and every size."""
    cases = []
    for step, size in enumerate(SIZES):
        for turn, learner in enumerate(TREES, start=step):
            objectives = RANKINGS if learner == "ranker" else tuple(COMMON_TASKS)
            for place, form in enumerate(FORMS):
                objective = objectives[(turn + place) % 3]
                if size != "2M" or learner == "hist" or form == LARGEST_FORM[learner]:
                    cases.append(Case(learner, objective, form, form, size))
            if learner in BOOSTERS and (size != "2M" or learner == "hist"):
                cases.append(Case(learner, objectives[turn % 3], "xgb", FORMS[turn % 3 - 1], size))
        others = [name for name in TASKS if name not in (*COMMON_TASKS, *RANKINGS)]
        for turn, objective in enumerate(others, start=step):
            cases.append(Case("hist", objective, FORMS[turn % 3], FORMS[turn % 3], size))
        cases.append(Case("hist", "logistic", "command-line", "frame", size))
        cases.append(Case("hist", "logistic", "out-of-core", "array", size))
        if find_spec("distributed"):
            cases.append(Case("hist", "logistic", "dask", "array", size))
    cases.sort(key=lambda case: (SIZES[case.size], case.form, case.learner not in BOOSTERS))
    named = {f"{one.size}/{one.interface}/{one.learner}/{one.objective}": one for one in cases}
    return named if "bosky" in options.libraries else {}


# scikit-learn takes minutes for a full tree on two million sparse rows.
LARGEST_FORM = {
    "approx": "sparse",
    "exact": "array",
    "ranker": "frame",
    "tree": "array",
    "forest": "frame",
    "extra-trees": "array",
    "bagging": "frame",
    "adaboost": "sparse",
    "gbdt": "array",
}
