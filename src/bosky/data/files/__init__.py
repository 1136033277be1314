"""Reads tables from files, as people save them.

A `Source` (`delimited`, `workbook`, `parquet`) yields a file's cells as they stand. A `TextColumn`
settles what its text means, and `reader` puts the columns together into batches. LIBSVM files,
which have neither names nor types, go their own way in `libsvm`. `opening` is the way in.
"""
