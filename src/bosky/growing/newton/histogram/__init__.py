"""The search that sums the rows of a node by bin, and scans the bins."""
