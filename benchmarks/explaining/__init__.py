"""SHAP values and other explanations beside those of XGBoost, on the very same trees."""

from benchmarks.explaining.cases import list_cases
from benchmarks.explaining.race import measure
from benchmarks.explaining.summary import report

__all__ = ["list_cases", "measure", "report"]
