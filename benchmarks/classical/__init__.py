"""Trees, forests, AdaBoost and Friedman's GBDT beside scikit-learn's, at equal settings."""

from benchmarks.classical.cases import list_cases
from benchmarks.classical.race import measure
from benchmarks.classical.summary import report

__all__ = ["list_cases", "measure", "report"]
