"""The scikit-learn face: check the parameters and the input, then hand over."""
