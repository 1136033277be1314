"""Opening a saved model."""

import os
from pathlib import Path

from bosky.model.model import Model
from bosky.model.sections import decode_parts


def load(path: str | os.PathLike[str]) -> Model:
    """Open a file written by `Model.save`.

    No code in the file is run. A file that is damaged, is of another kind or needs a newer
    version of bosky raises a `ValueError` that names it.
    """
    with Path(path).open("rb") as stream:
        try:
            return Model(**decode_parts(stream))
        except (TypeError, ValueError) as error:  # A wrong type in a file is a bad file.
            raise ValueError(f"cannot load {os.fspath(path)}: {error}") from error
