"""The fit, the predictions and the attributes that forests and bagging share."""

import copy
import numbers
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from tqdm import tqdm

from bosky.data.table import read_table
from bosky.ensembles.bags import Bags, Draw
from bosky.estimators.base import TreeEstimator
from bosky.estimators.checks import check_choice, check_integer, check_number, check_seed
from bosky.estimators.inputs import Training
from bosky.estimators.members import Members, Order, Origin
from bosky.estimators.out_of_bag import score_out_of_bag
from bosky.estimators.tree_members import TreeMembers
from bosky.model.forest import LEAF
from bosky.model.model import Model
from bosky.model.outputs import classes_by_output
from bosky.runtime.team import count_threads

MAX_DRAWS = 2**31 - 1


class BaggedEstimator(TreeEstimator):
    """Subclasses say what is bagged, how the rows are weighed and which columns a member gets."""

    _members_: Members

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table. If that fails or is interrupted, an earlier model is kept.

        Args:
            sample_weight: With `bootstrap`, each row's chance of being drawn, and else its weight.
                A row of weight 0 is as good as absent.
        """
        n_members = check_integer("n_estimators", self.n_estimators, 1)
        votes_hard = (
            check_choice("voting", getattr(self, "voting", "soft"), ["soft", "hard"]) == "hard"
        )
        wants_score, is_verbose = self._wants_score(), self._is_verbose()
        count_threads(self.n_jobs)  # Refuses a bad one before any work.
        base, kind = self._make_base()
        training = self._read_training(X, y, sample_weight, base)
        earlier = getattr(self, "_members_", None) if self._read_flag("warm_start") else None
        if earlier:
            _check_continuation(earlier, kind, n_members, votes_hard)
            training = _read_as_before(earlier, X, training, wants_score)

        bags = self._make_bags(training, earlier)
        origin = Origin(base, bags, training.n_given_rows, training.kept_rows)
        new = range(len(earlier.origins) if earlier else 0, n_members)
        with _count_members(len(new), is_verbose) as on_member:
            balances = self._balances_bags()
            order = Order(X, training, origin, new, votes_hard, balances, self.n_jobs, on_member)
            members = kind(order, earlier)

        fitted = {"_members_": members, "estimator_": base}
        fitted["n_outputs_"] = training.target_columns.shape[1]
        if n_classes := training.n_classes:
            fitted["n_classes_"] = n_classes if len(n_classes) > 1 else n_classes[0]
        if wants_score:
            scorer = self.oob_score if callable(self.oob_score) else None
            fitted |= score_out_of_bag(members.predict_out_of_bag(X, self.n_jobs), training, scorer)
        if isinstance(members, TreeMembers):
            self._keep(members.model, **fitted)
        else:
            self._keep_without_model(members.schema, members.classes, **fitted)
        return self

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
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        return self._members.estimators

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

    def __len__(self) -> int:
        return len(self._members.origins)

    def __getitem__(self, index: int | slice) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def _make_base(self) -> tuple[Any, Any]:
        """A new, unfitted estimator to bag, and the class of `Members` for it."""
        raise NotImplementedError

    def _read_training(self, X: Any, y: Any, sample_weight: Any, base: Any) -> Training:
        raise NotImplementedError

    def _draw_columns(self, n_columns: int) -> Draw:
        return Draw(n_columns, n_columns, with_replacement=False)

    def _balances_bags(self) -> bool:
        return False

    @property
    def _members(self) -> Members:
        if not hasattr(self, "_members_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._members_

    @property
    def _model(self) -> Model:
        if not isinstance(members := self._members, TreeMembers):
            raise AttributeError(
                f"This {type(self).__name__} of {type(self.estimator_).__name__} has no model_: "
                "only bosky's decision trees, with a number for ccp_alpha, make one."
            )
        return members.model

    def _keep_without_model(self, schema: Any, classes: Any, **attributes: Any) -> None:
        fitted = {"n_features_in_": len(schema), **attributes}
        if schema.named:
            fitted["feature_names_in_"] = np.array(schema.names, dtype=object)
        if classes is not None:
            fitted["classes_"] = copy.deepcopy(classes)
        others = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = others | fitted

    def _store(self, parameters: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in parameters.items() if name != "self"})

    def _read_flag(self, name: str) -> bool:
        if not isinstance(value := getattr(self, name), bool | np.bool_):
            raise TypeError(f"{name} must be True or False, not {value!r}.")
        return bool(value)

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


class BaggedClassifier(ClassifierMixin, BaggedEstimator):
    def predict_proba(self, X: Any) -> Any:
        """The mean probability of each of `classes_`, or its share of the hard votes.

        The shape is (rows, classes). Several outputs give a list.
        """
        return self._members.predict_proba(X, self.n_jobs)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`: -inf for a class that gets no share."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output
        return tags


def count_draws(name: str, value: Any, n_items: int, most: int) -> int:
    """A count as it is, or a float as a share of the items, rounded down but at least one."""
    if isinstance(value, numbers.Integral):
        return check_integer(name, value, 1, most)
    return max(1, int(check_number(name, value, 0, most / n_items, above=True) * n_items))


def _check_continuation(earlier: Members, kind: Any, n_members: int, votes_hard: bool) -> None:
    n_earlier = len(earlier.origins)
    if n_members < n_earlier:
        raise ValueError(
            f"n_estimators={n_members} is below the {n_earlier} that warm_start keeps."
        )
    if votes_hard != earlier.votes_hard:
        raise ValueError("warm_start cannot change voting.")
    if kind is not type(earlier):
        raise ValueError("warm_start cannot mix bosky's decision trees with another estimator.")
    if n_members == n_earlier:
        warnings.warn("warm_start adds nothing unless n_estimators has risen.", stacklevel=3)


def _read_as_before(earlier: Members, X: Any, training: Training, wants_score: bool) -> Training:
    """New members must number the columns, levels and classes as the earlier ones do."""
    if training.classes is None:
        if (n_outputs := training.target_columns.shape[1]) != earlier.width:
            raise ValueError(f"warm_start needs {earlier.width} outputs, but y has {n_outputs}.")
    else:
        old, new = (
            [c.tolist() for c in classes_by_output(it.classes)] for it in (earlier, training)
        )
        if old != new:
            raise ValueError(f"warm_start needs the classes {old!s:.100}, but y has {new!s:.100}.")
    if wants_score and any(it.n_given_rows != training.n_given_rows for it in earlier.origins):
        raise ValueError("oob_score needs the same rows in every fit that warm_start keeps.")
    if training.sample.table.schema == earlier.schema:
        return training
    table = read_table(X, earlier.schema)
    table = table if training.kept_rows is None else table.take(training.kept_rows)
    return training._replace(sample=training.sample._replace(table=table))


@contextmanager
def _count_members(n_members: int, is_shown: bool) -> Iterator[Callable[[], object]]:
    """A function to call after each member."""
    if not is_shown:
        yield lambda: None
        return
    with tqdm(total=n_members, desc="Fitting", unit=" members") as bar:
        yield bar.update
