"""Bagged members that are clones of any scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from bosky.data.matching import match_columns
from bosky.data.source import is_frame, read_source, to_array
from bosky.ensembles.classical.bags import Bag
from bosky.estimators.classical.ensemble_base import clone_with_seed
from bosky.estimators.classical.members import AskMember, Floats, Members, Order
from bosky.model.outputs import choose_labels


class ClonedMembers(Members):
    """Labels reach them as positions among the classes, and X in the container that it came in."""

    _fitted: list[Any]
    _columns: list[NDArray[np.int64] | None]

    def __init__(self, order: Order, earlier: "ClonedMembers | None") -> None:
        super().__init__(order, earlier)
        base, bags, targets = order.origin.base, order.origin.bags, order.training.sample.targets
        is_weighted = bags.weights is not None and np.ptp(bags.weights) > 0
        if is_weighted and not (bags.rows.with_replacement or _takes_weights(base)):
            raise ValueError(
                f"{type(base).__name__}.fit takes no sample_weight, so weights need bootstrap=True."
            )
        X = _take(self._align(order.X), order.origin.kept_rows, None)
        self._fitted = list(earlier._fitted) if earlier else []
        self._columns = list(earlier._columns) if earlier else []
        # Processes, since some of scikit-learn's solvers share a random state between threads.
        jobs = (delayed(_fit_clone)(base, X, targets, bags[number]) for number in order.numbers)
        for member, columns in Parallel(order.n_jobs, return_as="generator")(jobs):
            self._fitted.append(member)
            self._columns.append(columns)
            order.on_member()

    def _take_from(self, parts: Sequence[Self]) -> None:
        self._fitted = [member for part in parts for member in part._fitted]
        self._columns = [columns for part in parts for columns in part._columns]

    @property
    def estimators(self) -> list[Any]:
        return self._fitted

    def predict(self, X: Any, n_jobs: int | None) -> NDArray[Any]:
        means = self._average(X)
        if self.classes is not None:
            return choose_labels(means, self.classes)
        return means[:, 0] if self.width == 1 else means

    def predict_proba(self, X: Any, n_jobs: int | None) -> Any:
        return self._average(X)

    def decision_function(self, X: Any) -> Floats:
        X, pairs = self._align(X), zip(self._fitted, self._columns, strict=True)
        total = sum(member.decision_function(_take(X, None, columns)) for member, columns in pairs)
        return np.asarray(total / len(self._fitted))

    def _prepare_to_ask(self, X: Any, n_jobs: int | None) -> tuple[AskMember, int]:
        X = self._align(X)
        return lambda number, rows: self._ask(number, X, rows), 1

    def _average(self, X: Any) -> Floats:
        X, n_members = self._align(X), len(self._fitted)
        return np.asarray(sum(self._ask(i, X, None) for i in range(n_members)) / n_members)

    def _ask(self, number: int, X: Any, rows: NDArray[np.int64] | None) -> Floats:
        member, X = self._fitted[number], _take(X, rows, self._columns[number])
        if self.classes is None:
            return np.asarray(member.predict(X), np.float64).reshape(X.shape[0], self.width)
        shares = np.zeros((X.shape[0], self.width))
        if self.votes_hard or not hasattr(member, "predict_proba"):
            shares[np.arange(len(shares)), np.ravel(member.predict(X)).astype(np.int64)] = 1
        else:
            shares[:, member.classes_] = member.predict_proba(X)  # Its bag may lack a class.
        return shares

    def _align(self, X: Any) -> Any:
        """X with its columns in the order of training, in a container that can be indexed."""
        positions = match_columns(read_source(X), self.schema)
        if not is_frame(X):
            X = X.tocsr() if sparse.issparse(X) else to_array(X, "X")
        return X if (np.diff(positions) > 0).all() else _take(X, None, positions)


def _fit_clone(
    base: Any, X: Any, targets: NDArray[Any], bag: Bag
) -> tuple[Any, NDArray[np.int64] | None]:
    member = clone_with_seed(base, bag.seed)
    if bag.weights is not None and _takes_weights(member):
        member.fit(_take(X, None, bag.columns), targets, sample_weight=bag.weights)
    else:
        member.fit(_take(X, bag.rows, bag.columns), targets[bag.rows])
    return member, bag.columns


def _takes_weights(estimator: Any) -> bool:
    return bool(has_fit_parameter(estimator, "sample_weight"))


def _take(X: Any, rows: NDArray[np.int64] | None, columns: NDArray[np.int64] | None) -> Any:
    X = X if rows is None else _safe_indexing(X, rows)
    return X if columns is None else _safe_indexing(X, columns, axis=1)
