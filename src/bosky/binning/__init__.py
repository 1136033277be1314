"""From a table's cells to one byte each: cuts for numbers, pages of levels for categories."""
