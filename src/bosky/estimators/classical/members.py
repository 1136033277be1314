"""What bagged members have in common, whether they are our trees or clones of any estimator."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Schema
from bosky.ensembles.classical.bags import Bags
from bosky.ensembles.classical.workers import run_in_order
from bosky.estimators.inputs import Training

Floats = NDArray[np.float64]
# From a member's number and row numbers to its numbers or class shares: (rows, outputs).
AskMember = Callable[[int, NDArray[np.int64]], Floats]


class Origin(NamedTuple):
    """What the members of one call of `fit` came from. A warm start adds another."""

    base: Any  # Not fitted.
    bags: Bags
    n_given_rows: int
    kept_rows: NDArray[np.int64] | None  # The given rows that the bags' rows stand for.

    def rows_of(self, number: int) -> NDArray[np.int64]:
        rows = self.bags[number].rows
        return rows if self.kept_rows is None else self.kept_rows[rows]


class Order(NamedTuple):
    """The members that a call of `fit` is to add."""

    X: Any
    training: Training
    origin: Origin
    numbers: range
    votes_hard: bool
    balances_bags: bool
    n_jobs: int | None
    on_member: Callable[[], object] = lambda: None


class Members(ABC):
    """Fitted members, which never change. A warm start makes a new object."""

    def __init__(self, order: Order, earlier: "Members | None") -> None:
        self.schema: Schema = order.training.sample.table.schema
        self.classes: Any = order.training.classes
        self.votes_hard = order.votes_hard
        self.origins: list[Origin] = [order.origin] * len(order.numbers)  # One for each member.
        self.origins[:0] = earlier.origins if earlier else []
        n_classes = order.training.n_classes
        self.width = sum(n_classes) if n_classes else order.training.target_columns.shape[1]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The members of all the parts, which have consecutive numbers."""
        joined = copy.copy(parts[-1])
        joined.origins = [origin for part in parts for origin in part.origins]
        joined._take_from(parts)
        return joined

    @abstractmethod
    def _take_from(self, parts: Sequence[Self]) -> None: ...

    @property
    @abstractmethod
    def estimators(self) -> list[Any]:
        """Each takes only the columns of its bag."""

    @abstractmethod
    def predict(self, X: Any, n_jobs: int | None) -> NDArray[Any]: ...

    @abstractmethod
    def predict_proba(self, X: Any, n_jobs: int | None) -> Any: ...

    @abstractmethod
    def _prepare_to_ask(self, X: Any, n_jobs: int | None) -> tuple[AskMember, int]:
        """A way to ask single members about rows of X, and how many threads may use it."""

    def predict_out_of_bag(self, X: Any, n_jobs: int | None) -> Floats:
        """For each training row, the mean of the members that never saw it, or else NaN."""
        ask, n_threads = self._prepare_to_ask(X, n_jobs)
        n_rows = self.origins[0].n_given_rows
        sums, counts = np.zeros((n_rows, self.width)), np.zeros((n_rows, 1))

        def ask_about_unseen(number: int, _: object) -> tuple[NDArray[np.int64], Floats]:
            is_unseen = np.ones(n_rows, np.bool_)
            is_unseen[self.origins[number].rows_of(number)] = False
            rows = np.flatnonzero(is_unseen)
            return rows, ask(number, rows) if len(rows) else np.empty((0, self.width))

        def add(answer: tuple[NDArray[np.int64], Floats]) -> None:
            rows, values = answer
            sums[rows] += values
            counts[rows] += 1

        run_in_order(ask_about_unseen, add, range(len(self.origins)), n_threads)
        with np.errstate(invalid="ignore"):
            return sums / counts
