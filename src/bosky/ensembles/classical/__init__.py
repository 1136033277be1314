"""Bagging and AdaBoost."""
