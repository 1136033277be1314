"""The fit, the predictions and the attributes that forests and bagging share."""

import numbers
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from tqdm import tqdm

from bosky.ensembles.classical.bags import Bags, Draw
from bosky.estimators.checks import check_choice, check_flag, check_number, check_seed
from bosky.estimators.classical.base import LogProbabilityMixin
from bosky.estimators.classical.ensemble_base import MemberEnsemble
from bosky.estimators.classical.members import Members, Order, Origin
from bosky.estimators.classical.out_of_bag import calibrate_out_of_bag, score_out_of_bag
from bosky.estimators.classical.warm_start import check_continuation, read_as_before
from bosky.estimators.inputs import Training
from bosky.model.forest import LEAF
from bosky.runtime.arguments import check_integer
from bosky.runtime.team import count_threads

MAX_DRAWS = 2**31 - 1


class BaggedEstimator(MemberEnsemble):
    """Subclasses say what is bagged, how the rows are weighed and which columns a member gets."""

    _members: Members

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table. If that fails or is interrupted, an earlier model is kept.

        Args:
            sample_weight: With `bootstrap`, each row's chance of being drawn, and else its weight.
                A row of weight 0 is as good as absent.
        """
        kind, order, earlier = self._order(X, y, sample_weight)
        with count_members(len(order.numbers), self._is_verbose()) as on_member:
            members = kind(order._replace(on_member=on_member), earlier)
        self._complete(members, order)
        return self

    def _order(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Order, Members | None]:
        """The class of the members, those to add, and any that a warm start keeps."""
        n_members = check_integer("n_estimators", self.n_estimators, 1)
        votes_hard = (
            check_choice("voting", getattr(self, "voting", "soft"), ["soft", "hard"]) == "hard"
        )
        wants_score = self._wants_score()
        count_threads(self.n_jobs)  # Refuses a bad one before any work.
        base, kind = self._make_base()
        training = self._read_training(X, y, sample_weight, base)
        earlier = getattr(self, "_members_", None) if self._read_flag("warm_start") else None
        if earlier:
            check_continuation(earlier, kind, n_members, votes_hard)
            training = read_as_before(earlier, X, training, wants_score)

        bags = self._make_bags(training, earlier)
        origin = Origin(base, bags, training.n_given_rows, training.kept_rows)
        new = range(len(earlier.origins) if earlier else 0, n_members)
        order = Order(X, training, origin, new, votes_hard, self._balances_bags(), self.n_jobs)
        return kind, order, earlier

    def _complete(self, members: Members, order: Order) -> None:
        X, training = order.X, order.training
        fitted: dict[str, Any] = {"n_outputs_": training.target_columns.shape[1]}
        if n_classes := training.n_classes:
            fitted["n_classes_"] = n_classes if len(n_classes) > 1 else n_classes[0]
        if self._wants_score():
            scorer = self.oob_score if callable(self.oob_score) else None
            means = members.predict_out_of_bag(X, self.n_jobs)
            fitted |= score_out_of_bag(means, training, scorer)
            if training.classes is None and hasattr(members, "model"):
                members.model = calibrate_out_of_bag(members.model, means, training)
        self._keep_members(members, order.origin.base, **fitted)

    def predict(self, X: Any) -> NDArray[Any]:
        """The mean number or the winning label: (rows,), or (rows, outputs) for several outputs."""
        return self._members.predict(X, self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.int64]]:
        """A sparse (rows, nodes), with 1 at each node that a row passes; and where trees start."""
        leaves = self.apply(X)
        paths = [
            tree.tree_.trace(own) for tree, own in zip(self.estimators_, leaves.T, strict=True)
        ]
        return sparse.hstack(paths, format="csr"), self._model.forest.first_node.copy()

    @property
    def estimators_samples_(self) -> list[NDArray[np.int64]]:
        """The rows of each member's bag, with repeats. They are drawn again at each use."""
        return [origin.rows_of(number) for number, origin in enumerate(self._members.origins)]

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of a tree's gain, averaged over the trees that have a gain."""
        forest, shares = self._model.forest, np.zeros(len(self._model.schema))
        for tree in map(forest.tree, range(forest.n_trees)):
            if largest := tree.gain.max():  # The plain sum may overflow.
                gains = np.bincount(tree.feature - LEAF, tree.gain / largest, len(shares) + 1)[1:]
                shares += gains / gains.sum()
        return shares / (shares.sum() or 1.0)

    def _make_base(self) -> tuple[Any, Any]:
        """A new, unfitted estimator to bag, and the class of `Members` for it."""
        raise NotImplementedError

    def _read_training(self, X: Any, y: Any, sample_weight: Any, base: Any) -> Training:
        raise NotImplementedError

    def _draw_columns(self, n_columns: int) -> Draw:
        return Draw(n_columns, n_columns, with_replacement=False)

    def _balances_bags(self) -> bool:
        return False

    def _read_flag(self, name: str) -> bool:
        return check_flag(name, getattr(self, name))

    def _wants_score(self) -> bool:
        is_wanted = callable(self.oob_score) or self._read_flag("oob_score")
        if is_wanted and not self._read_flag("bootstrap"):
            raise ValueError("oob_score needs bootstrap=True.")
        return is_wanted

    def _is_verbose(self) -> bool:
        is_flag = isinstance(self.verbose, bool | np.bool_)
        return bool(self.verbose if is_flag else check_integer("verbose", self.verbose))

    def _make_bags(self, training: Training, earlier: Members | None) -> Bags:
        table, with_replacement = training.sample.table, self._read_flag("bootstrap")
        n_drawn = table.n_rows
        if self.max_samples is not None:
            most = MAX_DRAWS if with_replacement else table.n_rows
            n_drawn = count_draws("max_samples", self.max_samples, table.n_rows, most)
        # A generator would give another seed now than it gave the first members.
        keeps_seed = isinstance(self.random_state, np.random.RandomState | np.random.Generator)
        seed = (
            earlier.origins[-1].bags.seed
            if earlier and keeps_seed
            else check_seed(self.random_state)
        )
        rows = Draw(table.n_rows, n_drawn, with_replacement)
        return Bags(seed, rows, self._draw_columns(table.n_columns), training.sample.weights)


class BaggedClassifier(ClassifierMixin, LogProbabilityMixin, BaggedEstimator):
    def predict_proba(self, X: Any) -> Any:
        """The mean probability of each of `classes_`, or its share of the hard votes.

        The shape is (rows, classes). Several outputs give a list.
        """
        return self._members.predict_proba(X, self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags


def count_draws(name: str, value: Any, n_items: int, most: int) -> int:
    """A count as it is, or a float as a share of the items, rounded down but at least one."""
    if isinstance(value, numbers.Integral):
        return check_integer(name, value, 1, most)
    return max(1, int(check_number(name, value, 0, most / n_items, above=True) * n_items))


@contextmanager
def count_members(
    n_members: int, is_shown: bool, unit: str = " members"
) -> Iterator[Callable[[], object]]:
    """A function to call after each member."""
    if not is_shown:
        yield lambda: None
        return
    with tqdm(total=n_members, desc="Fitting", unit=unit) as bar:
        yield bar.update
