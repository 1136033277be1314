"""How a Booster is made, copied, sliced, saved and loaded."""

import copy
import operator
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from bosky.model.atomic import write_atomically
from bosky.model.formats.nodes import average_leaves
from bosky.model.formats.xgboost_reader import read_xgboost
from bosky.model.formats.xgboost_writer import write_xgboost
from bosky.model.model import Model
from bosky.xgb.booster_state import Given, State
from bosky.xgb.conventions import XGBoostError, reporting
from bosky.xgb.matrix import DMatrix
from bosky.xgb.models import take_rounds
from bosky.xgb.parameters import Parameters
from bosky.xgb.predictions import Trees
from bosky.xgb.saved_parameters import read_objective
from bosky.xgb.tables import rename

FileName = str | os.PathLike[str]

# A model file decides these, whatever was set before it was loaded.
_OF_THE_MODEL = ("base_score", "num_class", "num_parallel_tree", "objective")


class Stored(State):
    def __init__(
        self,
        params: Given | None = None,
        cache: Sequence[DMatrix] | None = None,
        model_file: "Stored | FileName | bytearray | None" = None,
    ) -> None:
        super().__init__()
        if isinstance(model_file, Stored):
            vars(self).update(vars(model_file.copy()))
        elif model_file is not None:
            self.load_model(model_file)
        for matrix in cache or ():
            self._adopt_features(matrix)
        self._watched = tuple(dict.fromkeys(cache or ()))
        self.set_param(params or {})

    def __getstate__(self) -> dict[str, Any]:
        state = {k: v for k, v in vars(self).items() if k not in ("_session", "_team", "_watched")}
        return state | {"_saved": self._trees.model if self._has_model else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _saved=state["_saved"] and Trees(state["_saved"]))

    def copy(self) -> Self:
        return copy.copy(self)

    def __copy__(self) -> Self:
        state, twin = self.__getstate__(), object.__new__(type(self))
        # A model never changes, so it is shared.
        twin.__setstate__(copy.deepcopy(state, {id(state["_saved"]): state["_saved"]}))
        return twin

    def __getitem__(self, rounds: Any) -> Self:
        """A booster of one round, or of a slice of the rounds."""
        part = self.copy()
        chosen = _read_slice(rounds, self.num_boosted_rounds())
        part._saved = Trees(take_rounds(self._trees.model, chosen))
        part.set_attr(best_iteration=None, best_score=None)
        return part

    def __iter__(self) -> Iterator[Self]:
        return (self[number] for number in range(self.num_boosted_rounds()))

    def to_model(self) -> Model:
        """All the rounds as a `bosky.Model`, to which absent sparse entries are missing too."""
        model = self._trees.model
        kept = {"attributes": self.attributes(), "feature_types": self.feature_types or []}
        return replace(
            model,
            forest=average_leaves(model.forest),
            schema=replace(rename(model.schema, self.feature_names), absent_is_missing=True),
            details=model.details | {"xgboost": model.details["xgboost"] | kept},
        )

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """The bytes of a model file, in "ubj" or "json"."""
        if raw_format not in ("ubj", "json"):
            raise XGBoostError(f"raw_format must be 'ubj' or 'json', not {raw_format!r}.")
        with reporting():
            return bytearray().join(write_xgboost(self.to_model(), binary=raw_format == "ubj"))

    def save_model(self, fname: FileName) -> None:
        """Write a file that XGBoost loads too: JSON if its name ends in .json, or else UBJSON."""
        path = Path(fname).expanduser()
        suffix = path.suffix.lower()
        if suffix not in (".json", ".ubj"):
            warnings.warn(f"Saving {path.name} as UBJSON. Name it .ubj or .json.", stacklevel=2)
        with reporting(OSError):
            write_atomically(path, [bytes(self.save_raw("json" if suffix == ".json" else "ubj"))])

    def load_model(self, fname: FileName | bytearray) -> None:
        """Take the model in a file, or in the bytes from `save_raw`."""
        path = None if isinstance(fname, bytearray) else Path(fname).expanduser()
        try:
            data = path.read_bytes() if path else bytes(fname)  # type: ignore[arg-type]
            model = Model(**read_xgboost(data, all_rounds=True))
            kept = model.details["xgboost"]
            own = read_objective(kept["objective"])
        except (OSError, TypeError, ValueError) as error:
            raise XGBoostError(f"cannot load {path or 'the model'}: {error}") from error
        n_parallel = max(model.trees_per_round * model.forest.width // model.n_outputs, 1)
        own.update(booster=kept["booster"], num_parallel_tree=n_parallel)
        others = {k: v for k, v in self._parameters.items() if k not in _OF_THE_MODEL}
        self._parameters, self._attributes = Parameters(others | own), dict(kept["attributes"])
        self._saved, self._session = Trees(model), None
        self.feature_names = list(model.schema.names) if model.schema.named else None
        self.feature_types = list(kept["feature_types"]) or None


def _read_slice(rounds: Any, n_rounds: int) -> range:
    if isinstance(rounds, tuple):
        raise ValueError("A Booster has only one dimension to slice.")
    if not isinstance(rounds, slice):
        rounds = slice(None) if rounds is ... else slice(operator.index(rounds), rounds + 1)
    start, stop = (0 if end in (None, ...) else end for end in (rounds.start, rounds.stop))
    step = 1 if rounds.step is None else rounds.step
    if start < 0 or step < 1 or (rounds.stop not in (None, ...) and stop < start):
        raise XGBoostError("Invalid slice: it needs stop >= start >= 0, and step >= 1.")
    if stop > n_rounds or start >= n_rounds:
        raise IndexError(f"The Booster has only {n_rounds} rounds.")
    if start == (stop or n_rounds):
        raise XGBoostError("Empty slice: a Booster needs at least one round.")
    return range(start, stop or n_rounds, step)
