"""Fills the histograms of the features that share bytes: the members of bundles and books."""

import numpy as np
from numpy.typing import NDArray

from bosky.growing.newton.histogram.layout import Members
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import signed
from bosky.runtime.vectors import LANES


@kernel
def unpack_bundles(bundles: Members, tile: int, cells: NDArray[np.int64]) -> None:
    """Add the sum of each code to the bin that it stands for in each feature."""
    for bundle in range(bundles.first[tile], bundles.first[tile + 1]):
        cell, width = bundles.source[bundle], bundles.width[bundle]
        for first in range(bundles.first_target[bundle], bundles.first_target[bundle + 1], width):
            pair = cells[cell]
            if pair:
                for target in range(first, first + width):
                    cells[bundles.targets[target]] += pair
            cell += LANES


@kernel
def add_to_books(
    books: Members,
    tile: int,
    cells: NDArray[np.int64],
    row_bytes: NDArray[np.uint8],
    width: int,
    pairs: NDArray[np.int64],
) -> None:
    """Add each row to the one page that has its level."""
    for book in range(books.first[tile], books.first[tile + 1]):
        targets, byte = books.targets[books.first_target[book] :], books.source[book]
        for row in range(len(pairs)):
            page, bin = signed(row_bytes[byte]), signed(row_bytes[byte + 1])
            cells[targets[2 * page] + bin * LANES] += pairs[row]
            byte += width


@kernel
def complete_books(books: Members, tile: int, cells: NDArray[np.int64], total: int) -> None:
    """Give every page the missing values, and in its last bin the rows of the other pages."""
    for book in range(books.first[tile], books.first[tile + 1]):
        missing = cells[books.targets[books.first_target[book]]]
        for target in range(books.first_target[book], books.first_target[book + 1], 2):
            first, last, rest = books.targets[target], books.targets[target + 1], total
            cells[first] = missing
            for cell in range(first, last, LANES):
                rest -= cells[cell]
            cells[last] = rest
