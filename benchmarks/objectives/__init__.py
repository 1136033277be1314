"""Training time and test score under each objective, beside the peers that have it."""

from benchmarks.objectives.cases import list_cases
from benchmarks.objectives.race import measure
from benchmarks.objectives.summary import report

__all__ = ["list_cases", "measure", "report"]
