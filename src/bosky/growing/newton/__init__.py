"""Grows the trees of second-order boosting. One grower drives two searches for splits."""
