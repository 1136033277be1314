"""What may be split, and how."""

from typing import NamedTuple

UNLIMITED = 2**40


class Limits(NamedTuple):
    """scikit-learn's settings for a tree, with fractions of rows and columns worked out."""

    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED  # With a limit, the splits that gain most come first.
    min_rows_to_split: int = 2
    min_rows_in_leaf: int = 1
    min_weight_share_in_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_columns: int = UNLIMITED  # Drawn at each node.
    cuts_at_random: bool = False
    discounts_levels: bool = False  # By what so many levels of a category would gain by chance.
