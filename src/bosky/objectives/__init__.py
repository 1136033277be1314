"""Losses with their derivatives, and the metrics that score a model."""
