"""Training time, memory and test loss of histogram boosters at equal settings."""

from benchmarks.boosting.cases import list_cases
from benchmarks.boosting.race import measure
from benchmarks.boosting.summary import report

__all__ = ["list_cases", "measure", "report"]
