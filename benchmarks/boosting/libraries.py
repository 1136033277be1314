"""The same booster in each library's words. Settings for categories stay at their defaults."""

from functools import partial
from typing import Any, NamedTuple

LEARNING_RATE = 0.1
L2_PENALTY = 1.0
MIN_CHILD_WEIGHT = 1.0


class Settings(NamedTuple):
    n_classes: int
    depth: int | None
    leaves: int | None
    threads: int
    rounds: int = 100


def xgboost_parameters(settings: Settings) -> dict[str, Any]:
    return {
        "n_estimators": settings.rounds,
        "learning_rate": LEARNING_RATE,
        "reg_lambda": L2_PENALTY,
        "min_child_weight": MIN_CHILD_WEIGHT,
        "max_depth": settings.depth or 0,
        "max_leaves": settings.leaves or 0,
        "grow_policy": "depthwise" if settings.depth else "lossguide",
        "max_bin": 256,
        "subsample": 1.0,
        "colsample_bytree": 1.0,
        "n_jobs": settings.threads,
        "random_state": 0,
    }


def make_bosky(settings: Settings) -> Any:
    from bosky import BoskyClassifier, BoskyRegressor

    estimator = BoskyClassifier if settings.n_classes else BoskyRegressor
    return estimator(**xgboost_parameters(settings))


def make_xgboost(settings: Settings) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    # With hist, these estimators build a QuantileDMatrix.
    estimator = XGBClassifier if settings.n_classes else XGBRegressor
    return estimator(**xgboost_parameters(settings), tree_method="hist", enable_categorical=True)


# XGBoost and bosky take 2p(1-p) as the softmax hessian. A library whose hessian is `scale` times
# that grows the same trees when its rate, penalty and least weight are all multiplied by `scale`.


def make_lightgbm(settings: Settings, quantised: bool) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    n_classes = settings.n_classes
    scale = n_classes / (n_classes - 1) / 2 if n_classes > 2 else 1
    return (LGBMClassifier if n_classes else LGBMRegressor)(
        n_estimators=settings.rounds,
        learning_rate=LEARNING_RATE * scale,
        reg_lambda=L2_PENALTY * scale,
        min_child_weight=MIN_CHILD_WEIGHT * scale,
        min_child_samples=0,
        max_depth=settings.depth or -1,
        num_leaves=settings.leaves or 2**settings.depth,
        max_bin=255,
        use_quantized_grad=quantised,
        n_jobs=settings.threads,
        random_state=0,
        verbose=-1,
    )


def make_scikit_learn(settings: Settings) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    n_classes = settings.n_classes
    scale = 1 / 2 if n_classes > 2 else 1
    # It has no least weight, so ask for the fewest rows that could reach it.
    largest_hessian = {0: 1, 2: 1 / 4}.get(n_classes, 1 / 2)
    return (HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor)(
        max_iter=settings.rounds,
        learning_rate=LEARNING_RATE * scale,
        l2_regularization=L2_PENALTY * scale,
        min_samples_leaf=round(MIN_CHILD_WEIGHT / largest_hessian),
        max_depth=settings.depth,
        max_leaf_nodes=settings.leaves,
        max_bins=255,
        early_stopping=False,
        random_state=0,
    )


MAKERS = {
    "bosky": make_bosky,
    "xgboost": make_xgboost,
    "lightgbm": partial(make_lightgbm, quantised=False),
    "lightgbm-quantised": partial(make_lightgbm, quantised=True),
    "scikit-learn": make_scikit_learn,
}
