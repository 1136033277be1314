"""The losses that only Friedman's boosting has, whose leaves come from a line search."""
