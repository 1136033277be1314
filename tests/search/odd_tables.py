"""Random columns of every kind, with the values that go wrong most often."""

import numpy as np
import pandas as pd


def pick(random, options):
    return options[random.integers(len(options))]


def pick_some(random, choices, chance):
    """Some of these parameters, each with one of its values."""
    return {name: pick(random, own) for name, own in choices.items() if random.random() < chance}


def draw_column(random, n_rows, zero_share):
    numbers, counts = random.normal(size=n_rows), random.integers(-2, 4, n_rows).astype(float)
    odd = random.choice([-np.inf, np.inf, -0.0, 1.0, 1e308, 5e-324], n_rows)
    constant = np.full(n_rows, pick(random, [0.0, 7.0, np.nan]))
    column = pick(random, [numbers, numbers, numbers.round(1), counts, odd, constant])
    column[random.random(n_rows) < pick(random, [0, 0, 0.05, 0.9])] = np.nan
    column[random.random(n_rows) < zero_share] = 0
    return column


def draw_series(random, n_rows):
    if random.random() < 0.4:
        scale = pick(random, [1, 1, 1e-300])
        return pd.Series(draw_column(random, n_rows, pick(random, [0, 0, 0.9])) * scale)
    codes = pd.Series(random.integers(pick(random, [1, 2, 5, 40, 400, 10**6]), size=n_rows))
    text, start = "level " + codes.astype(str), pd.Timestamp("2024-01-04")
    kinds = [
        *[text, text, text.astype("category"), codes.astype("category")],
        *[(codes + 2**60).astype("Int64"), (codes % 2 > 0).astype("boolean")],
        start + pd.to_timedelta(codes, pick(random, ["ns", "s", "h"])),
        pd.to_timedelta(codes, "ms"),
    ]
    return pick(random, kinds).mask(random.random(n_rows) < pick(random, [0, 0, 0.1, 0.9, 1]))


def draw_frame(random, n_rows, n_columns):
    return pd.DataFrame({f"c{i}": draw_series(random, n_rows) for i in range(n_columns)})
