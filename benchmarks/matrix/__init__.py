"""Every learner, objective, job, interface and size beside its fastest peer, the worst first."""

from benchmarks.matrix.cases import list_cases
from benchmarks.matrix.race import measure
from benchmarks.matrix.summary import report

__all__ = ["list_cases", "measure", "report"]
