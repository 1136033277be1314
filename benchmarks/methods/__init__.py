"""The booster's other ways to train, each beside the peers that have it."""

from benchmarks.methods.cases import list_cases
from benchmarks.methods.race import measure, report

__all__ = ["list_cases", "measure", "report"]
