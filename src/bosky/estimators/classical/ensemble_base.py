"""What the ensembles of a base estimator share. Only those of bosky's trees have a `Model`."""

from typing import Any

from sklearn.base import clone
from sklearn.utils import get_tags

from bosky.estimators.classical.base import ClassicalEnsemble
from bosky.estimators.classical.decision_trees import DecisionTreeClassifier, DecisionTreeRegressor
from bosky.estimators.inputs import read_categorical
from bosky.model.model import Model


class MemberEnsemble(ClassicalEnsemble):
    """A fit leaves the base in `estimator_`, and in `_members_` something with `estimators`.

    That has a `model`, or else a `schema` and `classes`.
    """

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        estimators: list[Any] = self._members.estimators
        return estimators

    @property
    def _members(self) -> Any:
        self._check_fitted()
        return self._members_

    @property
    def _model(self) -> Model:
        self._check_fitted()
        if not hasattr(self, "model_"):
            raise AttributeError(
                f"This {type(self).__name__} of {type(self.estimator_).__name__} has no model_: "
                "only bosky's decision trees, with a number for ccp_alpha, make one. "
                "To save it, pickle it."
            )
        return self.model_

    def _check_fitted(self) -> None:
        if not hasattr(self, "_members_"):
            super()._check_fitted()

    def _keep_members(self, members: Any, base: Any, **attributes: Any) -> None:
        fitted = {"_members_": members, "estimator_": base, **attributes}
        if hasattr(members, "model"):
            self._keep(members.model, **fitted)
        else:
            self._keep_fit(members.schema, members.classes, **fitted)


def is_estimator(base: Any) -> bool:
    methods = "fit", "predict", "__sklearn_tags__"
    return not isinstance(base, type) and all(hasattr(base, name) for name in methods)


def is_plain_tree(base: Any) -> bool:
    """Whether members can share a sorted table. A subclass or cross-validation fits its own way."""
    is_tree = type(base) in (DecisionTreeClassifier, DecisionTreeRegressor)
    return is_tree and not isinstance(base.ccp_alpha, str)


def read_base(base: Any, wanted: str) -> Any:
    """A new, unfitted copy. `wanted` is "classifier" or "regressor"."""
    if not is_estimator(base):
        raise TypeError(f"estimator must be a scikit-learn estimator, not {base!r:.60}.")
    if get_tags(base).estimator_type not in (wanted, None):
        raise TypeError(f"estimator must be a {wanted}, which {type(base).__name__} is not.")
    return clone(base)


def clone_with_seed(base: Any, seed: int) -> Any:
    """Each `random_state` in the copy, as in the steps of a pipeline, gets a seed of its own."""
    names = sorted(name for name in base.get_params() if name.split("__")[-1] == "random_state")
    return clone(base).set_params(**{name: seed ^ i for i, name in enumerate(names)})


def choose_categorical(categorical_features: Any, base: Any) -> Any:
    """The ensemble's setting, or else that of its tree."""
    own = read_categorical(categorical_features)
    of_tree = read_categorical(base.categorical_features) if is_plain_tree(base) else None
    if _is_auto(own):
        return own if of_tree is None else of_tree
    if not _is_auto(of_tree):
        raise ValueError(
            "categorical_features is only for bosky's decision trees, with a number for "
            "ccp_alpha and no categorical_features of their own."
        )
    return own


def take_input_tags(tags: Any, base: Any) -> Any:
    """An ensemble takes the tables that its base takes."""
    if is_estimator(base):
        for name in "allow_nan", "sparse", "string":
            setattr(tags.input_tags, name, getattr(get_tags(base).input_tags, name))
    return tags


def _is_auto(categorical: Any) -> bool:
    return isinstance(categorical, str) and categorical == "auto"
