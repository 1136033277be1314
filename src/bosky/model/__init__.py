"""Fitted models: their trees, their predictor and their file format."""
