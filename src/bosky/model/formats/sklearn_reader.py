"""Reads fitted scikit-learn estimators."""

from typing import Any

import numpy as np

from bosky.data.schema import Column, Schema
from bosky.data.table import learn_table
from bosky.model.forest import Forest
from bosky.model.formats.nodes import Floats, average_leaves
from bosky.model.formats.sklearn_trees import read_predictors, read_trees

Arguments = dict[str, Any]

_LINKS = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "HalfLogitLink": "logistic",
    "MultinomialLogit": "softmax",
}


def read_sklearn(estimator: Any) -> Arguments:
    """The arguments of `Model`."""
    from sklearn import ensemble, tree
    from sklearn.utils.validation import check_is_fitted

    readers = {
        (tree, "DecisionTree"): _read_forest,
        (ensemble, "RandomForest"): _read_forest,
        (ensemble, "ExtraTrees"): _read_forest,
        (ensemble, "Bagging"): _read_bagging,
        (ensemble, "AdaBoost"): _read_adaboost,
        (ensemble, "GradientBoosting"): _read_gradient_boosting,
        (ensemble, "HistGradientBoosting"): _read_histogram_boosting,
    }
    for (module, family), read in readers.items():
        kinds = getattr(module, f"{family}Classifier"), getattr(module, f"{family}Regressor")
        if isinstance(estimator, kinds):
            check_is_fitted(estimator)
            schema = _read_schema(estimator)
            classes = getattr(estimator, "classes_", None)
            # Whether a column had gaps in training is not recorded.
            common = {"schema": schema, "complete_columns": np.zeros(len(schema), np.bool_)}
            return common | {"classes": classes} | read(estimator, schema)
    raise TypeError(
        "from_sklearn takes scikit-learn's own decision trees, forests, bagging, AdaBoost and "
        f"gradient boosting, not {type(estimator).__module__}.{type(estimator).__name__}."
    )


def _read_schema(estimator: Any) -> Schema:
    given = getattr(estimator, "feature_names_in_", None)
    names = [f"x{i}" for i in range(estimator.n_features_in_)] if given is None else given.tolist()
    columns = list(map(Column, names))
    if getattr(estimator, "is_categorical_", None) is not None:
        encoder = estimator._preprocessor.transformers_[0][1]
        for position, known in zip(np.flatnonzero(estimator.is_categorical_), encoder.categories_):
            column = learn_table(known[:, None], categorical_features=[0]).schema.columns[0]
            # Both libraries sort levels. scikit-learn has NaN last, and None as a level before it.
            if len(column.levels) != sum(level == level for level in known):
                raise ValueError(
                    f"Column {names[position]!r} has None as a level, which bosky reads as "
                    "missing. Replace it with NaN before fitting."
                )
            columns[position] = column._replace(name=names[position])
    return Schema(tuple(columns), given is not None)


def _get_members(estimator: Any) -> list[Any]:
    from sklearn.tree import BaseDecisionTree

    for member in estimator.estimators_:
        if not isinstance(member, BaseDecisionTree):
            raise TypeError(f"The members must be decision trees, not {type(member).__name__}.")
        if getattr(member, "is_categorical_", None) is not None:
            raise ValueError("Members that encode categories of their own are not supported.")
    return list(estimator.estimators_)


def _read_values(tree: Any) -> Floats:
    """Each target's number, or its classes' shares, side by side."""
    is_class = np.arange(tree.max_n_classes) < tree.n_classes[:, None]
    return np.asarray(tree.value[:, is_class])


def _average(forest: Forest) -> Arguments:
    return {
        "forest": forest._replace(weight=forest.weight / forest.n_trees),
        "base_margin": np.zeros(forest.width),
        "link": "identity",
    }


def _read_forest(estimator: Any, schema: Schema) -> Arguments:
    trees = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    return _average(read_trees(trees, list(map(_read_values, trees)), schema))


def _read_bagging(estimator: Any, schema: Schema) -> Arguments:
    members, values = _get_members(estimator), []
    for member in members:
        own = _read_values(member.tree_)
        if hasattr(estimator, "classes_"):  # A member's sample may lack some.
            own = own @ np.eye(len(estimator.classes_))[member.classes_]
        values.append(own)
    trees = [member.tree_ for member in members]
    return _average(read_trees(trees, values, schema, estimator.estimators_features_))


def _read_adaboost(estimator: Any, schema: Schema) -> Arguments:
    trees = [member.tree_ for member in _get_members(estimator)]
    forest = read_trees(trees, list(map(_read_values, trees)), schema)
    says = estimator.estimator_weights_[: len(trees)]
    if not hasattr(estimator, "classes_"):
        forest = forest._replace(weight=says)
        return {"forest": forest, "base_margin": np.zeros(1), "link": "median"}
    # A vote is worth 1 to its class and -1 / (K - 1) to the others; the sum is divided by K - 1.
    others = max(forest.width - 1, 1)
    is_voted = forest.value.argmax(axis=1, keepdims=True) == np.arange(forest.width)
    votes = np.where(is_voted, 1, -1 / others) / others
    forest = forest._replace(weight=says / estimator.estimator_weights_.sum(), value=votes)
    return {"forest": forest, "base_margin": np.zeros(forest.width), "link": "softmax"}


def _read_gradient_boosting(estimator: Any, schema: Schema) -> Arguments:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    start = estimator.init_
    is_dummy = isinstance(start, DummyClassifier | DummyRegressor)
    if not (start == "zero" or (is_dummy and start.strategy != "stratified")):
        raise ValueError(f"init must give every row the same score, which {start!r} does not.")
    trees = [member.tree_ for member in estimator.estimators_.flat]
    values = [estimator.learning_rate * _read_values(tree) for tree in trees]
    forest = average_leaves(read_trees(trees, values, schema))  # Only leaves were refitted.
    base_margin = estimator._raw_predict_init(np.zeros((1, len(schema))))[0]
    return _boost(forest, base_margin, estimator._loss)


def _read_histogram_boosting(estimator: Any, schema: Schema) -> Arguments:
    forest = read_predictors([tree for trees in estimator._predictors for tree in trees], schema)
    return _boost(forest, estimator._baseline_prediction[0], estimator._loss)


def _boost(forest: Forest, base_margin: Floats, loss: Any) -> Arguments:
    name = type(loss.link).__name__
    if name not in _LINKS:
        raise ValueError(f"The link {name} is not supported.")
    scale = 2.0 if name == "HalfLogitLink" else 1.0
    output = np.arange(forest.n_trees, dtype=np.int32) % len(base_margin)
    return {
        "forest": forest._replace(output=output, weight=scale * forest.weight),
        "base_margin": scale * base_margin,
        "link": _LINKS[name],
        "trees_per_round": len(base_margin),
    }
