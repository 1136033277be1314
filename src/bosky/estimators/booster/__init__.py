"""The `Bosky*` estimators and `bosky.cv`."""
