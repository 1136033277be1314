"""Fast tree models for tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bosky.data.streams.scan import scan
    from bosky.ensembles.callbacks import Checkpoint, Round
    from bosky.estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
    from bosky.estimators.bagging import BaggingClassifier, BaggingRegressor
    from bosky.estimators.boosters import BoskyClassifier, BoskyRegressor
    from bosky.estimators.cross_validation import cv
    from bosky.estimators.decision_trees import DecisionTreeClassifier, DecisionTreeRegressor
    from bosky.estimators.forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from bosky.estimators.gradient_boosting import (
        GradientBoostingClassifier,
        GradientBoostingRegressor,
    )
    from bosky.estimators.ranker import BoskyRanker
    from bosky.model.file import load
    from bosky.model.model import Model

__version__ = "0.1.0"
__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "BoskyClassifier",
    "BoskyRanker",
    "BoskyRegressor",
    "Checkpoint",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "Model",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Round",
    "cv",
    "load",
    "scan",
]

# Names load on first use, so that serving a model imports no training code.
_HOMES = {
    "AdaBoostClassifier": "bosky.estimators.adaboost",
    "AdaBoostRegressor": "bosky.estimators.adaboost",
    "BaggingClassifier": "bosky.estimators.bagging",
    "BaggingRegressor": "bosky.estimators.bagging",
    "BoskyClassifier": "bosky.estimators.boosters",
    "BoskyRanker": "bosky.estimators.ranker",
    "BoskyRegressor": "bosky.estimators.boosters",
    "Checkpoint": "bosky.ensembles.callbacks",
    "DecisionTreeClassifier": "bosky.estimators.decision_trees",
    "DecisionTreeRegressor": "bosky.estimators.decision_trees",
    "ExtraTreesClassifier": "bosky.estimators.forests",
    "ExtraTreesRegressor": "bosky.estimators.forests",
    "GradientBoostingClassifier": "bosky.estimators.gradient_boosting",
    "GradientBoostingRegressor": "bosky.estimators.gradient_boosting",
    "Model": "bosky.model.model",
    "RandomForestClassifier": "bosky.estimators.forests",
    "RandomForestRegressor": "bosky.estimators.forests",
    "Round": "bosky.ensembles.callbacks",
    "cv": "bosky.estimators.cross_validation",
    "load": "bosky.model.file",
    "scan": "bosky.data.streams.scan",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bosky' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
