"""What the user asked to measure."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path

# Every library that some suite measures, and the module that it needs.
MODULES = {
    "bosky": "bosky",
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "lightgbm-quantised": "lightgbm",
    "scikit-learn": "sklearn",
    "chimeraboost": "chimeraboost",
    "catboost": "catboost",
    "onnxruntime": "onnxruntime",
    "ydf": "ydf",
    "intelex": "sklearnex",
}


@dataclass(frozen=True)
class Options:
    data: Path | None
    cases: list[str]
    threads: list[int]
    libraries: list[str]
    repeats: int | None


def installed_libraries() -> list[str]:
    return [name for name, module in MODULES.items() if find_spec(module)]


def matches(pattern: str, suite: str, case: str) -> bool:
    return fnmatchcase(case, pattern) or fnmatchcase(f"{suite}/{case}", pattern)
