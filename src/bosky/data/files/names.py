"""Finds the column that a name means, though its letter case or spacing may differ."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bosky.data.files.options import Roles
from bosky.data.schema import list_some


def fold(text: str) -> str:
    """The same for texts that differ only in letter case, spacing or how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def fold_name(name: str) -> str:
    return re.sub("[ _]", "", fold(name))


def numbered_name(position: int) -> str:
    """For a column with no name of its own."""
    return f"column{position + 1}"


class Names:
    """The names of a file's columns."""

    def __init__(self, names: Sequence[str], path: Path | str) -> None:
        self._names, self._path = names, path
        self._alike = defaultdict(list)
        for name in names:
            self._alike[fold_name(name)].append(name)

    def get(self, name: str) -> str | None:
        alike = self._alike.get(fold_name(name), [])
        return name if name in alike else alike[0] if len(alike) == 1 else None

    def find(self, name: str) -> str:
        """The column of this name or, failing that, of this position: from 1, "first" or "last"."""
        if (found := self.get(name)) is not None:
            return found
        count = len(self._names)
        position = int(name) if name.isdecimal() else {"first": 1, "last": count}.get(name, 0)
        if 1 <= position <= count:
            return self._names[position - 1]
        raise ValueError(f"{self._path} has no column {name!r}. {self._suggest(name)}")

    def find_all(self, names: Sequence[str], owner: str) -> list[str]:
        """A different column for each of the names, which are those of `owner`."""
        found = {name: own for name in names if (own := self.get(name)) is not None}
        exact = {name for name, own in found.items() if name == own}
        absent = [n for n in names if n not in found or (found[n] in exact and n not in exact)]
        if absent:
            raise ValueError(
                f"{self._path} lacks columns of {owner}: {list_some(absent)}. "
                + self._suggest(absent[0], taken=set(found.values()))
            )
        return list(found.values())

    def find_roles(self, roles: Roles) -> Roles:
        target, weight, query = (None if name is None else self.find(name) for name in roles[:3])
        ids, ignored = (tuple(map(self.find, names)) for names in (roles.ids, roles.ignored))
        return Roles(target, weight, query, ids, ignored)

    def _suggest(self, name: str, taken: set[str] | None = None) -> str:
        if len(self._names) == 1:
            return f"Its only column is {self._names[0]!r:.80}. Check --separator."
        free = {fold_name(own): own for own in self._names if own not in (taken or ())}
        if nearest := difflib.get_close_matches(fold_name(name), free, 1):
            return f"Did you mean {free[nearest[0]]!r}?"
        return f"Its columns are {list_some(self._names)}."
