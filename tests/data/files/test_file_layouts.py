import datetime
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table
from saved_files import join, read, read_after_training, save

from bosky.data.files.opening import open_for_training
from bosky.data.files.options import Options, Roles

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLEAN = "size,town,y\n1.5,Malmö,1\n20,Oslo,0\n3.25,Oslo,1\n"
EXPECTED = {"size": [1.5, 20, 3.25], "town": ["Malmö", "Oslo", "Oslo"]}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
LAYOUTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "spaces": CLEAN.replace(",", " , "),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "dos end": CLEAN + "\x1a",
    "byte-order mark": "\ufeff" + CLEAN,
    "mark and quotes": '\ufeff"size"' + CLEAN[4:],
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Sales, by town\n\n" + CLEAN,
    "windows title": ("Sales\n\nin 2024\n\n" + CLEAN).replace("\n", "\r\n"),
    "padded title": "Sales;;\n;;\n" + SEMICOLONS,
    "title with a date": "Exported:,2024-01-31,\n" + CLEAN,
    "title of two lines": '"Sales\nin 2024",,\n' + CLEAN,
    "empty rows": "\n\n" + CLEAN.replace("1\n", "1\n\n,,\n  \n , ,\n,\n"),
    "separator after the header": CLEAN.replace("y\n", "y,\n"),
    "upper-case target": CLEAN.replace("y\n", " Y \n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_clean_table(layout, tmp_path):
    path = save(tmp_path, LAYOUTS[layout])
    assert read(path, "y")[0] == EXPECTED
    assert read_after_training(tmp_path, CLEAN, path) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_another_encoding_needs_its_flag(encoding, tmp_path):
    path = save(tmp_path, ("Title\r\n" + CLEAN).encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        read(path, "y")
    assert read(path, "y", encoding=encoding)[0] == EXPECTED


def test_a_bad_byte_far_down_names_the_flag(tmp_path):
    path = save(tmp_path, ("x,y\n" + "a,1\n" * 50_000 + "é,1\n").encode("cp1252"))
    with pytest.raises(ValueError, match="--encoding"):
        read(path, "y")


def test_skipped_rows_are_told_of(tmp_path):
    assert "Sales" in read(save(tmp_path, LAYOUTS["title"]), "y")[1]
    assert "empty rows" in read(save(tmp_path, LAYOUTS["empty rows"]), "y")[1]
    assert read(save(tmp_path, CLEAN), "y")[1] == ""


@pytest.mark.parametrize("target", ["last", "3", "column3"])
def test_a_file_without_a_header_keeps_its_first_row(target, tmp_path):
    columns, notes = read(save(tmp_path, CLEAN.partition("\n")[2]), target)
    assert list(columns.values()) == list(EXPECTED.values())
    assert "--header" in notes


def test_words_alone_can_lack_a_header(tmp_path):
    assert read(save(tmp_path, "a,p\nb,q\na,p\n"), "last")[0] == {"column1": ["a", "b", "a"]}


def test_a_cell_that_equals_the_target_makes_no_header(tmp_path):
    assert read(save(tmp_path, "5,6\n2,1\n"), "2")[0] == {"column1": [5, 2]}
    with pytest.raises(ValueError, match="no column 'Oslo'"):
        read(save(tmp_path, CLEAN), "Oslo")


def test_a_sparse_first_row_is_no_title(tmp_path):
    columns, _ = read(save(tmp_path, "7,,,,\n1,2,3,4,5\n1,2,3,4,5\n"), "last")
    assert columns["column1"] == [7, 1, 1]


def test_numbers_can_be_names(tmp_path):
    assert read(save(tmp_path, "2023,2024,y\n1,2,3\n"), "y")[0] == {"2023": [1], "2024": [2]}


def test_quotes_hold_separators_and_line_ends(tmp_path):
    text = 'x,z,y\n"a, b\nc","say ""hi""",1\n5" nail,a;b;c,0\n'
    assert read(save(tmp_path, text), "y")[0] == {
        "x": ["a, b\nc", '5" nail'],
        "z": ['say "hi"', "a;b;c"],
    }


def test_an_open_quote_does_not_swallow_rows_unnoticed(tmp_path):
    path = save(tmp_path, 'y\tx\n1\t"a\n0\tb\n1\tc\n')
    assert "--no-quotes" in read(path, "y")[1]
    assert read(path, "y", quotes=False)[0] == {"x": ['"a', "b", "c"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("x,y\n", "has no rows"),
        ("x,y", "has no rows"),
        ("x,y\n,\n", "has no rows"),
        ("x,x,y\n1,2,3\n", "duplicate column names: 'x'"),
        ("x,why\n1,2\n", "no column 'y'"),
        ("y\n1\n", "no column left"),
        (CLEAN + "1,Oslo\n", "1,Oslo"),
        (CLEAN + "1,5,Oslo,0\n", "1,5,Oslo,0"),
        ("x,y\nr1,1,2\nr2,3,4\n", "has 2 cells, but its rows have 3"),
        (gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        (b"PAR1\x15 and no more", "as Parquet"),
        (b"PK\x03\x04 and no more", "as a spreadsheet"),
        (bytes(range(256)), "--encoding"),
    ],
)
def test_a_bad_file_is_refused(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(save(tmp_path, content), "y")


def test_an_unknown_name_gets_the_nearest(tmp_path):
    with pytest.raises(ValueError, match="Did you mean 'size'"):
        read(save(tmp_path, CLEAN), "sise")


def test_a_pattern_reads_its_files_in_order_whatever_their_layout(tmp_path):
    save(tmp_path, "Y;X\n1;10\n", "part10.csv")
    save(tmp_path, "x,y\n2,1\n", "part2.csv")
    assert read(tmp_path / "part*.csv", "y")[0] == {"x": [2, 10]}


def test_a_workbook_reads_as_its_cells_show(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Empty"
    sheet = book.create_sheet("Sales")
    day = datetime.datetime(2024, 3, 4)
    for row in [
        [],
        [None, "Sales"],
        [None, "size", "typed", "code", "day", "y"],
        [None, 1.234, "1,5", "007", day, 1],
        [],
        [None, "n/a", "2,25", 12, day, 0],
    ]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    columns, notes = read(tmp_path / "book.xlsx", "y")
    columns.pop("column1", None)
    assert columns == {
        "size": [1.234, None],
        "typed": [1.5, 2.25],
        "code": ["007", "12"],
        "day": [day, day],
    }
    assert "--sheet" in notes
    with pytest.raises(ValueError, match="no sheet 'Costs'"):
        read(tmp_path / "book.xlsx", "y", sheet="Costs")


def test_parquet_keeps_its_types_in_training_and_takes_the_models_later(tmp_path):
    path = tmp_path / "table.parquet"
    pd.DataFrame({"code": [7, 12], "size": ["1.5", "NA"], "y": 1}, index=[5, 3]).to_parquet(path)
    assert read(path, "y", missing=("12",))[0] == {"code": [7, None], "size": ["1.5", "NA"]}
    later = read_after_training(tmp_path, "code,size,y\n007,2.5,1\n012,1,0\n", path)
    assert later == {"code": ["007", "012"], "size": [1.5, None]}


def test_rows_can_be_picked_from_parquet_that_holds_views(tmp_path):
    write_table(pa.table({"x": pa.array(["a", "b"], pa.string_view())}), tmp_path / "t.parquet")
    batch = open_for_training(tmp_path / "t.parquet", Roles(), Options()).read()
    assert batch.X.take([1]).to_pydict() == {"x": ["b"]}


def test_libsvm_has_the_same_width_and_queries_in_every_batch(tmp_path):
    path = save(tmp_path, "# Made up\n1 1:0.5\n0\n2 0:1 3:-2e1 # Last\n", "rows.txt")
    save(tmp_path, "2\n1\n", "rows.txt.query")
    expected = [[0, 0.5, 0, 0], [0, 0, 0, 0], [1, 0, 0, -20]]
    whole = open_for_training(path, Roles(), Options()).read()
    assert whole.X.toarray().tolist() == expected
    assert (whole.target.to_pylist(), whole.query.to_pylist()) == ([1, 0, 2], [0, 0, 1])
    batches = list(open_for_training(path, Roles(), Options()).batches(1))
    assert np.vstack([batch.X.toarray() for batch in batches]).tolist() == expected
    assert [batch.query.to_pylist() for batch in batches] == [[0], [0], [1]]


def test_batches_agree_with_one_read_though_only_the_last_row_settles_the_types(
    tmp_path, monkeypatch
):
    rows = "1/2/2024;1,234;7;;oslo;1\n" * 100_000 + "1/13/2024;1,5;007;2.5;Oslo;0\n"
    path = save(tmp_path, "day;size;code;late;town;y\n" + rows)
    whole, _ = read(path, "y")
    first = [datetime.datetime(2024, 1, 2), 1.234, "7", None, "oslo"]
    assert [values[0] for values in whole.values()] == first
    reader = open_for_training(path, Roles("y"), Options(), n_threads=2)
    assert len(list(reader.batches(1))) > 2
    assert join(reader.batches(1)) == whole
    monkeypatch.setattr("bosky.data.files.reader.BATCH_BYTES", 1)
    assert read(path, "y")[0] == whole
    assert read(path, "y", numbers=("code",))[0] == whole | {"code": [7] * 100_001}
    training = "day;size;code;late;town;y\n13/1/2024;1.5;7;1;oslo;1\n1/1/2024;2;007;1;oslo;1\n"
    assert read_after_training(tmp_path, training, path, n_bytes=1) == whole


def test_the_sheet_with_the_target_is_preferred(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    sheet = book.create_sheet("Sales")
    for row in ["x", "y"], [1, 2], [3, 4]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    columns, notes = read(tmp_path / "book.xlsx", "y")
    assert columns == {"x": [1, 3]}
    assert "'Sales'" in notes


@pytest.mark.parametrize(("first", "is_noted"), [("Oslo", True), ("Total", False)])
def test_a_row_of_totals_is_noted_unless_that_is_a_level(tmp_path, first, is_noted):
    _, notes = read(save(tmp_path, f"town,y\n{first},1\nLima,2\nTotal,3\n"), "y")
    assert ("last row says 'Total'" in notes) == is_noted
