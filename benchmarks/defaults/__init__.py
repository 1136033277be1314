"""Every library at its defaults on the real tables: who is most accurate, and how fast."""

from benchmarks.defaults.race import list_cases, measure
from benchmarks.defaults.summary import report

__all__ = ["list_cases", "measure", "report"]
