"""Turns the user's tables, labels and weights into what kernels read.

A table travels `source` (any container) -> `values` (NumPy) -> `table` (schema and `cells`).
"""
