import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bosky

SOLD, PRICE = "homes.csv --target sold --ignore price", "homes.csv --target price --ignore sold"
FEATURES = ["area", "town", "listed"]


def save_as_in_germany(frame, path):
    shouted = frame.assign(town=frame["town"].str.upper()).rename(columns=" {} ".format)
    table = shouted.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    Path(path).write_text(f"Häuser;;;;\n;;;;\n{table};;;;\n", "utf-8-sig", newline="\r\n")


def save_as_in_america(frame, path):
    styled = frame.assign(area=frame["area"].map("{:,.2f}".format)).rename(columns=str.title)
    styled.to_csv(path, date_format="%m/%d/%y", index=False, compression="gzip")


SAVERS = {
    "german.csv": save_as_in_germany,
    "american.csv.gz": save_as_in_america,
    "book.xlsx": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_however_a_table_is_saved_it_trains_and_predicts_alike(name, homes, train, run):
    SAVERS[name](homes, name)
    train(PRICE)
    clean = run("predict m.bosky homes.csv").out
    assert run(f"predict m.bosky {name}").out == clean
    train(PRICE.replace("homes.csv", name))
    assert run("predict m.bosky homes.csv").out == clean


def test_predictions_are_pythons_in_order_with_ids_and_shap_values(homes, train, run):
    homes.assign(ref=[f"{i:04}" for i in range(300)]).to_csv("homes.csv", index=False)
    train(f"{SOLD} --id ref")
    model, X = bosky.load("m.bosky"), homes[FEATURES]
    outcome = run("predict m.bosky homes.csv --shap")
    shap = [f"shap_{name}" for name in [*FEATURES, "bias"]]
    assert outcome.rows[0] == ["prediction", "probability_no", "probability_yes", *shap, "ref"]
    assert (outcome.frame["prediction"] == model.predict(X)).all()
    assert (outcome.frame.iloc[:, 1:3] == model.predict_proba(X)).all(axis=None)
    assert (outcome.frame[shap] == model.shap_values(X)).all(axis=None)
    assert [row[-1] for row in outcome.rows[1:3]] == ["0000", "0001"]


def test_a_model_from_python_reads_a_file_by_its_schema(homes, run):
    X = homes[FEATURES].assign(code=["007", "12"] * 150, is_new=homes["area"] > 900)
    y = homes["price"] + 500 * (X["code"] == "007")
    regressor = bosky.BoskyRegressor(5).fit(X, y)
    regressor.save("m.bosky")
    X.assign(y=y, code=X["code"].astype(int)).to_csv("later.csv", index=False)
    assert (run("predict m.bosky later.csv").frame["prediction"] == regressor.predict(X)).all()
    assert "--target" in run("evaluate m.bosky later.csv", status=2).err
    assert run("evaluate m.bosky later.csv --target y --json").json["rows"] == 300


def test_intervals_hold_their_share_of_new_rows(train, run):
    random = np.random.default_rng(0)
    x = random.random(6000)
    frame = pd.DataFrame({"x": x, "y": 5 * x + random.normal(0, x)})
    frame[:4000].to_csv("old.csv", index=False)
    frame[4000:].to_csv("new.csv", index=False)
    train("old.csv --target y")
    found, y = run("predict m.bosky new.csv --interval 0.8").frame, frame["y"][4000:].to_numpy()
    assert 0.74 < ((found["lower"] <= y) & (y <= found["upper"])).mean() < 0.86
    train("old.csv --target y --holdout 0")
    assert "held-out" in run("predict m.bosky new.csv --interval 0.8", status=2).err


def test_every_output_format_holds_the_same_table(homes, train, run, monkeypatch):
    monkeypatch.setattr("bosky.cli.predict._MAX_RESULT_CELLS", 70)
    train(SOLD)
    expected = run("predict m.bosky homes.csv").frame
    for name, read in {
        "p.csv.gz": pd.read_csv,
        "p.tsv": pd.read_table,
        "p.parquet": pd.read_parquet,
        "p.jsonl": lambda path: pd.read_json(path, lines=True),
    }.items():
        assert not run(f"predict m.bosky homes.csv --out {name}").out
        pd.testing.assert_frame_equal(read(name), expected)
    assert run("predict m.bosky homes.csv --json").out == Path("p.jsonl").read_text()


def test_text_cannot_become_a_formula(train, run):
    labels = ["=1+1", "@SUM(A1)", '-2+3,"x"', "-5", "plain"]
    frame = pd.DataFrame({"x": range(5), "+id": labels[::-1], "y": labels})
    pd.concat([frame] * 10).to_csv("t.csv", index=False)
    train("t.csv --target y --id +id")
    header, *rows = run("predict m.bosky t.csv").rows
    safe = ["'=1+1", "'@SUM(A1)", '\'-2+3,"x"', "-5", "plain"]
    assert [row[0] for row in rows[:5]] == safe == [row[-1] for row in rows[4::-1]]
    assert header[-1] == "'+id"
    first_line = run("predict m.bosky t.csv --json").out.partition("\n")[0]
    assert json.loads(first_line)["prediction"] == "=1+1"


def test_a_fault_far_down_keeps_the_earlier_output(homes, train, run, monkeypatch, tmp_path):
    monkeypatch.setattr("bosky.cli.predict._BATCH_BYTES", 1)
    train(SOLD)
    Path("long.csv").write_text("area,town,listed\n" + "1,Lima,\n" * 200_000 + "big,Lima,\n")
    Path("p.csv").write_text("earlier")
    assert "'big'" in run("predict m.bosky long.csv --out p.csv", status=2).err
    assert Path("p.csv").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 4


def test_a_broken_column_gets_one_warning(homes, train, run):
    train(PRICE)
    homes.assign(town="Atlantis").to_csv("later.csv", index=False)
    (line,) = run("predict m.bosky later.csv").err.splitlines()
    assert "'town'" in line


def test_standard_input(homes, train, run, monkeypatch):
    train(SOLD)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("homes.csv").read_bytes())))
    assert run("predict m.bosky -").out == run("predict m.bosky homes.csv").out


def test_libsvm_rows_may_be_narrower_than_in_training(train, run):
    Path("a.txt").write_text("1 1:1 9:1\n0 2:1\n" * 20)
    Path("b.txt").write_text("0 1:1\n0 2:1\n")
    train("a.txt")
    expected = bosky.load("m.bosky").predict(np.eye(10)[1:3])
    assert (run("predict m.bosky b.txt").frame["prediction"] == expected).all()


@pytest.mark.process
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_closed_pipe_ends_predict_quietly(encoding, homes, train):
    train(SOLD)
    rows = "1,Lima,2024-01-01\n" * 1_000_000
    Path("long.csv").write_text("area,town,listed\n" + rows, encoding)
    command = [sys.executable, "-m", "bosky", "predict", "m.bosky", "long.csv"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "--encoding", encoding], **pipes) as process:
        assert process.stdout.readline().startswith(b"prediction,")
        process.stdout.close()
        assert process.communicate()[1] == b""
