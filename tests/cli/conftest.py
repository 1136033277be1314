import csv
import io
import json
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from bosky.cli.app import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def frame(self):
        return pd.read_csv(io.StringIO(self.out), float_precision="round_trip")

    @property
    def rows(self):
        return list(csv.reader(io.StringIO(self.out)))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and checks its status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        outcome = Outcome(main(shlex.split(line)), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def homes(run):
    """Saved as homes.csv. `price` and `sold` follow from the other columns, with noise."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": random.uniform(20, 3000, 300).round(2),
            "town": random.choice(["Lima", "Malmö", "Pune"], 300),
            "listed": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.permutation(300), "D"),
        }
    )
    worth = frame["area"] + 900 * (frame["town"] == "Lima") + 3 * frame["listed"].dt.day_of_year
    frame["price"] = (worth + random.normal(0, 300, 300)).round(1)
    frame["sold"] = np.where(worth + random.normal(0, 400, 300) > 2200, "no", "yes")
    frame.to_csv("homes.csv", index=False)
    return frame


@pytest.fixture
def train(run):
    """Trains a small booster into m.bosky."""

    def train(arguments, status=0):
        small = "--set n_estimators=10 --set learning_rate=0.3 --set max_depth=3"
        return run(f"train {arguments} --out m.bosky {small}", status)

    return train
