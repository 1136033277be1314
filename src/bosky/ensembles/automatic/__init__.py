"""The defaults: derived columns, a race between styles of tree, and a blend of the best.

`fit` lists the steps. `derivations` and `pairs` choose the columns to derive, and `designs` adds
them to a table. `race` runs `trials` of the `styles` on held-out `rows`, and weighs them. The
winners then train on all the rows as a `blend`, and `summary` records what was chosen.
"""
