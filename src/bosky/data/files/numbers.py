"""Numbers as people write them: 1,234.5 and 1.234,5, with currencies, signs and percentages."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bosky.data.files.options import DECIMAL_MARKS

_SPACE = "[ \u00a0\u202f]"
_CURRENCY = rf"{_SPACE}*(?:(?:US|[ACR])?\p{{Sc}}|USD|EUR|GBP|CHF|kr\.?|zł){_SPACE}*"
# A decimal mark that no thousands separator could be: not 1 to 3 digits, the mark, and 3 more.
TELLING = re.compile(r"-?(?![1-9]\d{0,2}[.,]\d{3}$)\d*([.,])\d+")
_MAX_DIGITS = 19  # As in the largest int64.
_PROBED_CELLS = 32


def read_plain(text: Any) -> dict[str, Any]:
    """As `read_numbers`, in a fraction of its time, if all the cells are bare numbers. Else {}."""
    probe = [cell for cell in text[:_PROBED_CELLS].to_pylist() if cell]
    try:
        if telling := next(filter(None, map(TELLING.fullmatch, probe)), None):
            if telling[1] == ".":
                return {".": text.cast(pa.float64())}
            if not pc.any(pc.match_substring(text, ".")).as_py():
                return {",": pc.replace_substring(text, ",", ".").cast(pa.float64())}
        elif all(cell.lstrip("-").isdigit() for cell in probe):
            digits = pc.ascii_ltrim(text, "-")
            if pc.all(pc.ascii_is_decimal(digits)).as_py() and not find_code(digits):
                return dict.fromkeys(DECIMAL_MARKS, text.cast(pa.int64()))
    except pa.ArrowInvalid:
        pass
    return {}


def find_code(text: Any) -> str | None:
    """A string of digits that no one would write for a number, like 007."""
    length = pc.binary_length(text)
    is_padded = pc.and_(pc.starts_with(text, "0"), pc.greater(length, 1))
    suspects = text.filter(pc.or_(is_padded, pc.greater(length, _MAX_DIGITS)))
    codes = suspects.filter(pc.ascii_is_decimal(suspects))
    return codes[0].as_py() if len(codes) else None


def read_numbers(text: Any) -> dict[str, Any]:
    """For each decimal mark, the cells as numbers, with null for those that are none."""
    text = pc.replace_substring_regex(text, _CURRENCY, "", max_replacements=1)
    text = pc.replace_substring_regex(text, "^[\u2212\u2013]", "-")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")  # As in accounts.
    text = pc.replace_substring_regex(text, f"{_SPACE}?%$", "e-2")
    return {mark: _read_with(text, mark) for mark in DECIMAL_MARKS}


def read_booleans(text: Any) -> dict[str, Any]:
    position = pc.index_in(pc.ascii_lower(text), pa.array(["false", "true"]))
    return {"boolean": position.cast(pa.bool_())}


def _read_with(text: Any, mark: str) -> Any:
    group = f"[{',' if mark == '.' else '.'}'\u2019{_SPACE[1:]}"
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+{indian}"
    number = rf"(?i)^[-+]?((({whole})([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$"
    text = pc.if_else(pc.match_substring_regex(text, number), text, None)
    text = pc.replace_substring(pc.replace_substring_regex(text, rf"^\+|{group}", ""), mark, ".")
    if pc.all(pc.match_substring_regex(text, r"^-?\d+$")).as_py():
        try:
            return text.cast(pa.int64())  # Floats would round the largest.
        except pa.ArrowInvalid:
            pass
    return text.cast(pa.float64())
