"""Dates, times of day and durations as people write them."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bosky.data.files.options import DATE_ORDERS
from bosky.data.values import Array

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = f"({'|'.join(_MONTHS)})[a-z]*\\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th|\.)?"
_CLOCK = (
    r"(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r"[ \x{202f}]?(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{4}|\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)[-/.] ?(?P<c>\d{4}|\d\d?)"
    rf"(?:(?:t|,? +){_CLOCK}{_ZONE})?$"
)
# Dates with a named month, or no day, are first put in the order year, month, day.
_REWRITES = [
    (rf"\b{_DAY}[-/ ]?{_MONTH}[-/, ]*(\d{{4}})\b", r"\3-\2-\1"),
    (rf"\b{_MONTH}[-/ ]{_DAY}[-/, ]+(\d{{4}})\b", r"\3-\1-\2"),
    (rf"\b{_DAY}[-/ ]{_MONTH}[-/ ](69|[7-9]\d)\b", r"19\3-\2-\1"),
    (rf"^{_DAY}[-/ ]{_MONTH}[-/ ](\d\d)\b", r"20\3-\2-\1"),
    (rf"^{_MONTH}[- ](\d{{4}})$", r"\2-\1-1"),
    *((f"-{month}-", f"-{number}-") for number, month in enumerate(_MONTHS, 1)),
]
_MICROSECONDS = 10**6
_DAY_SECONDS = 86_400
_PROBED_CELLS = 32


def has_nanoseconds(text: Any) -> bool:
    """They are cut off, since 64 bits of them span too few centuries."""
    return bool(pc.match_substring_regex(text, r":\d\d[.,]\d{6}0*[1-9]").true_count)


def read_iso_dates(text: Any) -> dict[str, Any]:
    """As `read_dates`, in a fraction of its time, if all the cells follow ISO 8601. Else {}."""
    try:
        # A cast goes on to the end, even if it fails.
        text[:_PROBED_CELLS].cast(pa.timestamp("us"))
        return dict.fromkeys(DATE_ORDERS, text.cast(pa.timestamp("us")))
    except pa.ArrowInvalid:
        return {}


def read_dates(text: Any) -> dict[str, Any]:
    """For each order of day, month and year, the cells as timestamps, or null if they are none."""
    text = pc.ascii_lower(text)
    if pc.any(pc.match_substring_regex(text, _MONTH)).as_py():
        for pattern, replacement in _REWRITES:
            text = pc.replace_substring_regex(text, pattern, replacement)
    parts = _Parts(text, _DATE)
    a, b, c = map(parts.number, "abc")
    clock, is_valid = _read_clock(parts)
    zone = 3600 * parts.number("zone_hour") + 60 * parts.number("zone_minute")
    is_valid &= clock <= _DAY_SECONDS * _MICROSECONDS
    clock -= np.where(parts.equals("sign", "-"), -zone, zone) * _MICROSECONDS

    starts_with_year, last = parts.length("a") == 4, parts.length("c")
    # 1.2.10 is a version.
    is_padded = (parts.length("a") == 2) & (parts.length("b") == 2)
    is_short = (last == 2) & (is_padded | ~parts.equals("mark", "."))
    found = {}
    for order in DATE_ORDERS:
        fits = is_short & is_padded if order == "ymd" else is_short | (last == 4)
        year, month, day = (
            np.where(starts_with_year, iso, (a, b, c)[order.index(letter)])
            for letter, iso in zip("ymd", (a, b, c))
        )
        # Two digits stand for 1969 to 2068, as in C and Python.
        year += np.where(starts_with_year | (last == 4), 0, np.where(year < 69, 2000, 1900))
        months = (12 * (year - 1970) + month - 1).astype("M8[M]")
        days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
        exists = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
        is_date = is_valid & exists & (fits | starts_with_year)
        found[order] = pa.array(days.astype("M8[us]") + clock.astype("m8[us]"), mask=~is_date)
    return found


def read_times(text: Any) -> dict[str, Any]:
    parts = _Parts(pc.ascii_lower(text), f"^{_CLOCK}$")
    clock, is_valid = _read_clock(parts)
    is_valid &= clock < _DAY_SECONDS * _MICROSECONDS
    return {"time": pa.array(clock, pa.time64("us"), mask=~is_valid)}


def read_durations(text: Any) -> dict[str, Any]:
    parts = _Parts(
        pc.ascii_lower(text), rf"^(?P<sign>-)?(?:(?P<days>\d{{1,6}}) days?,? )?{_CLOCK}$"
    )
    clock, is_valid = _read_clock(parts)
    clock += parts.number("days") * _DAY_SECONDS * _MICROSECONDS
    clock[parts.equals("sign", "-")] *= -1
    return {"duration": pa.array(clock, pa.duration("us"), mask=~is_valid)}


class _Parts:
    """What each named group of a pattern matched in each cell; "" if nothing."""

    def __init__(self, text: Any, pattern: str) -> None:
        self._groups = pc.extract_regex(text, pattern)
        self.matched: Array = _to_numpy(self._groups.is_valid())

    def text(self, name: str) -> Any:
        return pc.struct_field(self._groups, name).fill_null("")

    def number(self, name: str) -> Array:
        return _to_numpy(pc.utf8_lpad(self.text(name), 1, "0").cast(pa.int64()))

    def length(self, name: str) -> Array:
        return _to_numpy(pc.binary_length(self.text(name)))

    def equals(self, name: str, text: str) -> Array:
        return _to_numpy(pc.equal(self.text(name), text))


def _read_clock(parts: _Parts) -> tuple[Array, Array]:
    """Microseconds, and which cells are valid."""
    hour, has_half = parts.number("hour"), parts.length("half") > 0
    is_valid = parts.matched & ~(has_half & (hour > 12))
    hour = np.where(has_half, hour % 12 + 12 * parts.equals("half", "p"), hour)
    seconds = 3600 * hour + 60 * parts.number("minute") + parts.number("second")
    fraction = pc.utf8_slice_codeunits(pc.utf8_rpad(parts.text("fraction"), 6, "0"), 0, 6)
    return seconds * _MICROSECONDS + _to_numpy(fraction.cast(pa.int64())), is_valid


def _to_numpy(array: Any) -> Array:
    return np.asarray(array.to_numpy(zero_copy_only=False))
