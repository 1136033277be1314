"""Fast tree models for tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bosky.ensembles.callbacks import Round
    from bosky.estimators.boosters import BoskyClassifier, BoskyRegressor
    from bosky.model.file import load
    from bosky.model.model import Model

__version__ = "0.1.0"
__all__ = ["BoskyClassifier", "BoskyRegressor", "Model", "Round", "load"]

# Names load on first use, so that serving a model imports no training code.
_HOMES = {
    "BoskyClassifier": "bosky.estimators.boosters",
    "BoskyRegressor": "bosky.estimators.boosters",
    "Model": "bosky.model.model",
    "Round": "bosky.ensembles.callbacks",
    "load": "bosky.model.file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bosky' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
