"""The kernels that take rows down the trees, and the plans that they follow."""
