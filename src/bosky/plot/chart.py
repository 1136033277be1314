"""A chart as plain data, which is drawn either by matplotlib or as SVG."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from bosky.model.explain.outputs import name_outputs
from bosky.model.parts import Parts
from bosky.model.text import plain, write_number

INK, MUTED, FAINT, GRID = "#1f2933", "#616e7c", "#9aa5b1", "#e8ebef"
BLUE, RED = "#2f6db5", "#d6455d"
SERIES = (BLUE, "#e08a1e", "#2a9d78", RED, "#8860c4", "#8a6b4f", "#3fb6d3", "#7b8794")
# Scales of colour, from low to high.
COLD_TO_HOT = (BLUE, "#9b6bb0", RED)
LIGHT_TO_DARK = ("#f3f7fc", "#8fb5e1", "#1d4f8c")

# Sizes are in pixels, at 96 to the inch.
FONT, LINE_HEIGHT = 12, 15
CHARACTER = 0.58 * FONT  # The mean width of one.
SCALE_WIDTH = 10


class Line(NamedTuple):
    x: Any
    y: Any
    colour: str = BLUE
    has_dots: bool = False
    is_guide: bool = False  # Thin and dashed.
    width: float = 2


class Band(NamedTuple):
    x: Any
    low: Any
    high: Any
    colour: str = BLUE


class Dots(NamedTuple):
    x: Any
    y: Any
    colours: Sequence[str]
    radius: float = 2.2
    opacity: float = 0.75


class Box(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float
    colour: str = BLUE
    outline: str = "none"


class Note(NamedTuple):
    """One line of text, centred on `y`. It stands a little off `x` unless it is centred on that."""

    x: float
    y: float
    text: str
    side: Literal[-1, 0, 1] = 1
    colour: str = MUTED


Mark = Line | Band | Dots | Box | Note


class Axis(NamedTuple):
    label: str
    low: float
    high: float  # May be below `low`, for an axis that runs the other way.
    ticks: dict[float, str] | None = None  # None leaves round numbers to be chosen.
    has_grid: bool = True


class Scale(NamedTuple):
    """The key to a scale of colour."""

    label: str
    low: str
    high: str
    colours: Sequence[str]


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    marks: list[Mark]
    width: float = 400  # Of the area between the axes.
    height: float = 240
    legend: Sequence[tuple[str, str]] = ()  # Text and colour.
    scale: Scale | None = None

    @property
    def is_diagram(self) -> bool:
        """Its text has to fit into its boxes, so it cannot be stretched."""
        return self.x.ticks == {} and self.y.ticks == {}

    @property
    def margins(self) -> tuple[float, float, float, float]:
        """The room around the axes for their text: left, right, top and bottom."""
        labels = ["0.0000"] if self.y.ticks is None else self.y.ticks.values()
        left = 12 + max(map(measure, labels), default=0) + 22 * bool(self.y.label)
        right = 24 + max((24 + measure(text) for text, _ in self.legend), default=0)
        if self.scale:
            right += SCALE_WIDTH + 24 + max(measure(self.scale.low), measure(self.scale.high))
        return left, right, 34, 8 + 20 * (self.x.ticks != {}) + 20 * bool(self.x.label)


def measure(text: str) -> float:
    """About how wide a text is. Capitals and digits are wide, and Chinese is wider still."""
    widths = (1.75 if c > "\u2e7f" else 1.15 if c.isupper() or c.isdigit() else 1 for c in text)
    return CHARACTER * sum(widths)


def shorten(name: object, most: int = 36) -> str:
    text = plain(name)
    return text if len(text) <= most else f"{text[: most - 11]}…{text[-10:]}"


def write_amount(number: float, digits: int = 3) -> str:
    """As in 0.25, 12.5k or 3.1M."""
    for unit, letter in (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if max(unit, 1e4) <= abs(number) < 1e15:
            return write_number(number / unit, digits) + letter
    return write_number(number + 0.0, digits)


def name_output(model: Parts, output: int) -> str:
    """Empty if there is no other. A bare "1" would not read as a class."""
    if model.classes is None and model.n_outputs == 1:
        return ""
    name = shorten(name_outputs(model)[output], 22)
    is_number = isinstance(model.classes, np.ndarray) and model.classes.dtype.kind in "biuf"
    return f"class {name}" if is_number else name


def span(label: str, *values: Any, before: float = 0.04, after: float = 0.04) -> Axis:
    """An axis for all these values, with shares of their range to spare at its ends."""
    numbers = np.hstack([np.ravel(own) for own in values]).astype(float)
    numbers = numbers[np.isfinite(numbers)]
    low, high = (float(numbers.min()), float(numbers.max())) if len(numbers) else (0.0, 0.0)
    if high - low <= 1e-12 * abs(high):  # One value, but for rounding.
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    return Axis(label, low - before * (high - low), high + after * (high - low))


def list_rows(names: Sequence[str], label: str = "") -> Axis:
    """An upright axis with the first name at the top, at 0."""
    return Axis(label, len(names) - 0.4, -0.6, dict(enumerate(names)), has_grid=False)


def shade(shares: Any, colours: Sequence[str]) -> list[str]:
    """The colours at these shares, from 0 to 1, of a scale. NaN is grey."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in colours])
    mixed = [np.interp(shares, np.linspace(0, 1, len(stops)), channel) for channel in stops.T]
    return [
        FAINT if np.isnan(red) else "#" + bytes(map(round, (red, green, blue))).hex()
        for red, green, blue in zip(*mixed)
    ]
