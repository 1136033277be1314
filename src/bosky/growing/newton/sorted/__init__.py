"""The search that keeps the entries of a node in order of value, and scans them."""
