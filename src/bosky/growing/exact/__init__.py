"""Grows a tree by trying every cut. `builder` is the way in, and `steps` the loop."""
