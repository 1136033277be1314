"""Grows a tree from gradients and a binned matrix. `grower` shows the order of the steps."""
