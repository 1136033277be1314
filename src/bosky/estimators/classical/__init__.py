"""The estimators that keep scikit-learn's names, parameters and defaults."""
