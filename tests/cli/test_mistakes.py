import sys
from pathlib import Path

import pytest

TRAIN = "train homes.csv --out m.bosky --target sold"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent.csv --target y --out m.bosky", "no file absent.csv"),
        ("train . --target y --out m.bosky", "is a folder"),
        ("train empty.csv --target y --out m.bosky", "empty.csv is empty"),
        ("train header.csv --target area --out m.bosky", "header.csv has no rows"),
        ("train homes.csv --target prize --out m.bosky", "Did you mean 'price'"),
        ("train homes.csv --out m.bosky", "--target"),
        ("train homes.csv --target listed --out m.bosky", "cannot be a target"),
        ("train homes.csv --target sold --out homes.csv", "also an input"),
        ("train homes.csv --target sold --out no/m.bosky", "no folder"),
        ("train short.csv --target town --out m.bosky", "always 'Lima'"),
        (f"{TRAIN} --task regression", "must hold numbers"),
        (f"{TRAIN} --ignore twon", "Did you mean 'town'"),
        (f"{TRAIN} --ignore sold", "is the target"),
        (f"{TRAIN} --weight town", "Column 'town' must hold numbers"),
        (f"{TRAIN} --set max_dept=3", "Did you mean max_depth"),
        (f"{TRAIN} --set max_depth", "KEY=VALUE"),
        (f"{TRAIN} --memory-limit lots", "512MB"),
        (f"{TRAIN} --learner svm", "--learner"),
        (f"{TRAIN} --encoding klingon", "--encoding"),
        (f"{TRAIN} --encoding base64", "--encoding"),
        (f"{TRAIN} --separator ab", "--separator"),
        (f"{TRAIN} --dates european", "--dates"),
        (f"{TRAIN} --sheet one", "--sheet"),
        ("predict absent.bosky homes.csv", "absent.bosky"),
        ("predict half.bosky homes.csv", "cannot load half.bosky"),
        ("predict homes.csv m.bosky", "cannot load homes.csv"),
        ("predict m.bosky short.csv", "lacks columns of the model: 'listed'"),
        ("predict m.bosky header.csv", "has no rows"),
        ("predict m.bosky homes.csv --id ref", "no column 'ref'"),
        ("predict m.bosky homes.csv --out m.bosky", "also an input"),
        ("predict m.bosky homes.csv --out p.xlsx", ".csv"),
        ("predict m.bosky homes.csv --text town", "are for training"),
        ("evaluate m.bosky homes.csv --target town", "labels that training did not"),
        ("describe half.bosky", "cannot load half.bosky"),
        ("export m.bosky m.docx", "m.docx"),
    ],
)
def test_a_mistake_is_one_line_and_status_2_and_harms_nothing(line, message, homes, train, run):
    train("homes.csv --target sold --ignore price --holdout 0")
    model = Path("m.bosky").read_bytes()
    Path("half.bosky").write_bytes(model[: len(model) // 2])
    Path("empty.csv").touch()
    Path("header.csv").write_text("area,town,listed\n")
    Path("short.csv").write_text("area,town\n1,Lima\n5,Lima\n")
    outcome = run(line, status=2)
    (said,) = outcome.err.splitlines()
    assert message in said
    assert not outcome.out
    assert Path("m.bosky").read_bytes() == model


def test_cells_cannot_steer_the_terminal(train):
    Path("t.csv").write_text("\x1b[2Jx,y\n" + "1,a\n2,b\n" * 20)
    outcome = train("t.csv --target y")
    assert "\x1b" not in outcome.out + outcome.err


def test_a_missing_extra_is_named(homes, train, run, monkeypatch):
    train("homes.csv --target sold")
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install" in run("export m.bosky m.onnx", status=2).err
