"""XGBoost's interface, defaults and semantics on bosky's engine: `import bosky.xgb as xgb`.

The public modules have XGBoost's names. A `Booster` is built up in `booster_state`,
`booster_files`, `booster_training` and `core`. It trains in a `session` of the engine, to which
`translation` and `tables` bring XGBoost's parameters and features.
"""

from bosky.xgb import callback, collective
from bosky.xgb.config import config_context, get_config, set_config
from bosky.xgb.core import Booster, DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from bosky.xgb.plotting import plot_importance, plot_tree, to_graphviz
from bosky.xgb.saved_parameters import VERSION
from bosky.xgb.sklearn import (
    XGBClassifier,
    XGBModel,
    XGBRanker,
    XGBRegressor,
    XGBRFClassifier,
    XGBRFRegressor,
)
from bosky.xgb.training import cv, train

__version__ = ".".join(map(str, VERSION))  # Scripts read it to learn which interface they have.
__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "callback",
    "collective",
    "config_context",
    "cv",
    "get_config",
    "plot_importance",
    "plot_tree",
    "set_config",
    "to_graphviz",
    "train",
]
