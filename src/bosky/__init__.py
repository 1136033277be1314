"""Fast tree models for tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bosky.data.streams.scan import scan
    from bosky.ensembles.boosting.callbacks import Checkpoint, Round
    from bosky.estimators.booster.boosters import BoskyClassifier, BoskyRegressor
    from bosky.estimators.booster.cross_validation import cv
    from bosky.estimators.booster.ranker import BoskyRanker
    from bosky.estimators.classical.adaboost import AdaBoostClassifier, AdaBoostRegressor
    from bosky.estimators.classical.bagging import BaggingClassifier, BaggingRegressor
    from bosky.estimators.classical.decision_trees import (
        DecisionTreeClassifier,
        DecisionTreeRegressor,
    )
    from bosky.estimators.classical.forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from bosky.estimators.classical.gradient_boosting import (
        GradientBoostingClassifier,
        GradientBoostingRegressor,
    )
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
    "AdaBoostClassifier": "bosky.estimators.classical.adaboost",
    "AdaBoostRegressor": "bosky.estimators.classical.adaboost",
    "BaggingClassifier": "bosky.estimators.classical.bagging",
    "BaggingRegressor": "bosky.estimators.classical.bagging",
    "BoskyClassifier": "bosky.estimators.booster.boosters",
    "BoskyRanker": "bosky.estimators.booster.ranker",
    "BoskyRegressor": "bosky.estimators.booster.boosters",
    "Checkpoint": "bosky.ensembles.boosting.callbacks",
    "DecisionTreeClassifier": "bosky.estimators.classical.decision_trees",
    "DecisionTreeRegressor": "bosky.estimators.classical.decision_trees",
    "ExtraTreesClassifier": "bosky.estimators.classical.forests",
    "ExtraTreesRegressor": "bosky.estimators.classical.forests",
    "GradientBoostingClassifier": "bosky.estimators.classical.gradient_boosting",
    "GradientBoostingRegressor": "bosky.estimators.classical.gradient_boosting",
    "Model": "bosky.model.model",
    "RandomForestClassifier": "bosky.estimators.classical.forests",
    "RandomForestRegressor": "bosky.estimators.classical.forests",
    "Round": "bosky.ensembles.boosting.callbacks",
    "cv": "bosky.estimators.booster.cross_validation",
    "load": "bosky.model.file",
    "scan": "bosky.data.streams.scan",
}


def __getattr__(name: str) -> Any:
    if name in ("dask", "plot", "xgb"):
        return import_module(f"bosky.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'bosky' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
