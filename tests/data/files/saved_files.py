"""Writes small files, and reads them back as plain Python values."""

import warnings

import pyarrow as pa

from bosky.data.files.opening import open_for_model, open_for_training, record_reading
from bosky.data.files.options import Options, Roles
from bosky.data.table import learn_table


def save(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, target=None, **options):
    """Each feature's values, and the notes that came with them."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        batch = open_for_training(path, Roles(target), Options(**options)).read()
    return batch.X.to_pydict(), " ".join(str(note.message) for note in notes)


def read_column(folder, cells, separator=";", **options):
    text = "".join(f'"{cell}"{separator}a\n' for cell in ["x", *cells]).replace("a\n", "y\n", 1)
    columns, notes = read(save(folder, text), "y", **options)
    return columns["x"], notes


def read_after_training(folder, training, later, n_bytes=2**20, **options):
    """The file `later`, as a model that was trained on the file `training` reads it."""
    reader = open_for_training(save(folder, training, "training.csv"), Roles("y"), Options())
    schema = learn_table(reader.read().X).schema
    path = save(folder, later) if isinstance(later, str) else later
    trained = record_reading(reader, Options())
    reader = open_for_model(path, schema, None, trained, Roles(), Options(**options))
    return join(reader.batches(n_bytes))


def join(batches):
    tables = [batch.X for batch in batches]
    return pa.concat_tables(tables, promote_options="permissive").to_pydict()
