"""Prediction beside the peers: batches, sparse rows and single rows; and interval coverage."""

from benchmarks.serving.cases import list_cases
from benchmarks.serving.race import measure
from benchmarks.serving.summary import report

__all__ = ["list_cases", "measure", "report"]
