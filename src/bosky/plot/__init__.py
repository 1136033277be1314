"""Plots of a model, which need matplotlib, and an HTML report, which does not."""

from bosky.plot.page import report
from bosky.plot.plots import (
    importance,
    learning_curve,
    partial_dependence,
    pruning_path,
    shap_summary,
    shap_waterfall,
    tree,
)

__all__ = [
    "importance",
    "learning_curve",
    "partial_dependence",
    "pruning_path",
    "report",
    "shap_summary",
    "shap_waterfall",
    "tree",
]
