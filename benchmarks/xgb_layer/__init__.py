"""The same scripts under `import bosky.xgb` and `import xgboost`, beside bosky's own estimators."""

from benchmarks.xgb_layer.race import list_cases, measure, report

__all__ = ["list_cases", "measure", "report"]
