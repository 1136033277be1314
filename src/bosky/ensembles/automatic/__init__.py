"""The defaults: derived columns, a race between styles of tree, and a blend of the best."""
