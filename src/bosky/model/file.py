"""Opening a saved model."""

import os
from dataclasses import replace
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any

from bosky.data.table import learn_table
from bosky.model.container import MAGIC
from bosky.model.formats.lightgbm_reader import is_lightgbm, read_lightgbm
from bosky.model.formats.xgboost_reader import is_xgboost, read_xgboost
from bosky.model.model import Model
from bosky.model.sections import decode_parts

_HEAD_BYTES = 4096


def load(path: str | os.PathLike[str], *, missing: float | None = None) -> Model:
    """Open a model saved by bosky, by XGBoost (JSON or UBJSON) or by LightGBM, whatever its name.

    `missing` is a number that marks missing cells, for a model that has none: XGBoost's files do
    not record the one that was used in training.

    No code in the file is run. A file that is damaged, is of another kind or needs a newer
    version of bosky raises a `ValueError` that names it.
    """
    marker = None if missing is None else learn_table([[0]], missing=missing).schema.missing
    with Path(path).open("rb", buffering=0) as stream:  # With a buffer, all would be copied twice.
        try:
            parts = _read_parts(stream if stream.seekable() else BytesIO(stream.read()))
            if marker is not None:
                if (own := parts["schema"].missing) == own != marker:
                    raise ValueError(f"it has a marker of its own, missing={own}")
                parts["schema"] = replace(parts["schema"], missing=marker)
            return Model(**parts)
        except (TypeError, ValueError) as error:  # A wrong type in a file is a bad file.
            raise ValueError(f"cannot load {os.fspath(path)}: {error}") from error


def _read_parts(stream: Any) -> dict[str, Any]:
    head = stream.read(_HEAD_BYTES)
    stream.seek(0)
    if is_xgboost(head):
        return read_xgboost(stream.read())
    if is_lightgbm(head):
        return read_lightgbm(stream.read())
    if head and not head.startswith(MAGIC[:1]):
        raise ValueError(
            "it is not a bosky model file, nor LightGBM's text, nor XGBoost's JSON or UBJSON"
        )
    with BufferedReader(stream) as buffered:  # Unlike `stream`, it fills a buffer of any size.
        return decode_parts(buffered)
