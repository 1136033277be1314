import math
from datetime import datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from saved_files import read, read_after_training, read_column, save

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MANY = [str(number) for number in range(30)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "-2", ",5"], [1.5, -2, 0.5]),
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["12,34,567.5"], [1234567.5]),
        (["1 234,5", "1\u00a0234", "1'234"], [1234.5, 1234, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["$1,200.50", "-$3", "($4.00)", "5-", "\u22126"], [1200.5, -3, -4, -5, -6]),
        (["12,50 €", "3 EUR"], [12.5, 3]),
        (["12.5%", "7 %"], [0.125, 0.07]),
        (["+1", " 2 ", "1E3", "-inf"], [1, 2, 1000, -math.inf]),
        (["1,5E-3"], [0.0015]),
        (["1.5", "?", "N/A", "#DIV/0!", "-", "None", "", " null"], [1.5, *[None] * 7]),
        ([str(2**60), str(2**60 + 1), "n/a"], [2**60, 2**60 + 1, None]),
        (["TRUE", "false", ""], [True, False, None]),
        (["007", "12"], ["007", "12"]),
        (['=""007""', '=""012""'], ["007", "012"]),
        (["1" * 25, "2"], ["1" * 25, "2"]),
        (["05", "1.5"], [5, 1.5]),
        (["none", "unknown"], ["none", "unknown"]),
        (["0x10", "0x11"], ["0x10", "0x11"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["None", "some", "?", "-"], ["None", "some", None, "-"]),
        (["Oslo", "OSLO ", "Oslo", "new  York", "New York"], ["Oslo"] * 3 + ["New York"] * 2),
        (["8:05", "1:30:15 PM", "12:00 am"], [time(8, 5), time(13, 30, 15), time(0)]),
        (["36:00", "1 day, 2:00:00"], [timedelta(hours=36), timedelta(hours=26)]),
    ],
)
def test_cells_mean_what_people_mean(cells, expected, tmp_path):
    assert read_column(tmp_path, cells)[0] == expected


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-03-14", "2024/3/14", "14/03/2024", "3/14/2024", "14.3.2024", "14.03.24", "3/14/24"],
        *["14 Mar 2024", "14-MAR-24", "March 14, 2024", "Thursday, 14th March 2024", "14Mar2024"],
        *["2024-03-14T01:00:00+01:00", "2024-03-13 19:00:00.000-0500", "3/14/2024 12:00 AM"],
    ],
)
def test_dates(cell, tmp_path):
    assert read_column(tmp_path, [cell, "n/a"])[0] == [datetime(2024, 3, 14), None]


@given(
    st.lists(st.datetimes(datetime(1000, 1, 1)), min_size=1, max_size=5),
    st.sampled_from([("%d/%m/%Y", "dmy"), ("%m-%d-%Y", "mdy"), ("%d %B %Y", None)]),
)
def test_dates_come_back_as_python_wrote_them(tmp_path_factory, moments, style):
    cells = [moment.strftime(f"{style[0]} %I:%M:%S.%f %p") for moment in moments]
    assert read_column(tmp_path_factory.mktemp("dates"), cells, dates=style[1])[0] == moments


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5),
    st.sampled_from([",.0f", ",.2f", ",.3f", ".3f", ".4e"]),
    st.sampled_from(".,"),
)
def test_numbers_come_back_as_python_wrote_them(tmp_path_factory, numbers, style, mark):
    english = [format(number, style) for number in numbers]
    swap = str.maketrans(".,", ",." if mark == "," else ".,")
    cells = [cell.translate(swap) for cell in english]
    found, _ = read_column(tmp_path_factory.mktemp("numbers"), cells, decimal=mark)
    assert found == [float(cell.replace(",", "")) for cell in english]


@pytest.mark.parametrize(
    ("cells", "flag", "settled"),
    [
        (["1,234", "5"], "--decimal", {"decimal": ","}),
        (["1.234", "5"], "--decimal", {"decimal": "."}),
        (["03/04/2024", "05/04/2024"], "--dates", {"dates": "dmy"}),
        (["24-03-14"], "--dates", {"dates": "ymd"}),
        ([*MANY, "tbd"], "--missing 'tbd'", {"missing": ("TBD",)}),
        (["1,5", "2.5"], "--text 'x'", {"text": ("x",)}),
        (["13/01/2024", "01/13/2024"], "--text 'x'", {"text": ("x",)}),
        ([f"2024-02-{day:02}" for day in range(1, 31)], "2024-02-30", {"missing": ("2024-02-30",)}),
    ],
)
def test_doubt_names_the_column_and_the_flag(cells, flag, settled, tmp_path):
    with pytest.raises(ValueError, match=f"Column 'x'.*{flag}"):
        read_column(tmp_path, cells)
    assert read_column(tmp_path, cells, **settled)[1] == ""


def test_a_short_year_comes_first_if_the_flag_says_so(tmp_path):
    assert read_column(tmp_path, ["24/03/14"], dates="ymd")[0] == [datetime(2024, 3, 14)]
    assert read_column(tmp_path, ["24/03/14"])[0] == [datetime(2014, 3, 24)]


def test_other_columns_settle_a_doubt(tmp_path):
    text = "a;b;c;d;y\n1.234;2,5;03/04/2024;13/04/2024;1\n"
    columns, notes = read(save(tmp_path, text), "y")
    assert (columns["a"], columns["c"]) == ([1234], [datetime(2024, 4, 3)])
    assert "--decimal" in notes
    assert "--dates" in notes


def test_commas_between_cells_suggest_a_decimal_point(tmp_path):
    assert read_column(tmp_path, ["1.234"], ",") == ([1.234], "")
    values, notes = read_column(tmp_path, ["1,234"], ",")
    assert values == [1234]
    assert "--decimal" in notes


def test_a_few_numbers_among_words_are_categories_with_a_note(tmp_path):
    values, notes = read_column(tmp_path, ["1", "2", "3+"])
    assert values == ["1", "2", "3+"]
    assert "read as categories" in notes


def test_codes_are_announced_and_can_be_numbers(tmp_path):
    assert "--number 'x'" in read_column(tmp_path, ["08", "12"])[1]
    assert read_column(tmp_path, ["08", "12"], numbers=("x",)) == ([8, 12], "")


@pytest.mark.parametrize("style", ["{} kg", "{},5°C", "{}. März 2024"])
def test_amounts_and_dates_that_stay_text_are_announced(style, tmp_path):
    assert "Column 'x' is read as categories" in read_column(tmp_path, map(style.format, MANY))[1]


def test_a_missing_number_is_found_however_it_is_written(tmp_path):
    assert read_column(tmp_path, ["-999,0", "-999", "1"], missing=("-999",))[0] == [None, None, 1]


def test_a_lone_column_keeps_its_commas_and_its_missing_cells(tmp_path):
    later = read_after_training(tmp_path, "x,y\n1,1\n", 'x\n1,5\n""\n2,5\n')
    assert later == {"x": [1.5, None, 2.5]}


def test_text_is_taken_as_written(tmp_path):
    assert read_column(tmp_path, ["NA", "a", "A", ""], text=("x",))[0] == ["NA", "a", "A", None]


@pytest.mark.parametrize(
    ("training", "later", "expected"),
    [
        (["007", "012"], ["7", "12.0", "99"], ["007", "012", "99"]),
        (["7", "12"], ["007"], [7]),
        (["7", "007", "A"], ["7", "007", "07"], ["7", "007", "07"]),
        (["Oslo", "Lima"], [" OSLO", "?"], ["Oslo", None]),
        (["1,5"], ["1,234"], [1.234]),
        (["1,5"], ["2.5"], [2.5]),
        (["13/01/2024"], ["03/04/2024"], [datetime(2024, 4, 3)]),
        (["13/01/2024"], ["03/04/2024", "03/14/2024"], [datetime(2024, 3, d) for d in (4, 14)]),
        (["true", "false"], ["1", "0"], [1, 0]),
        (["1.5"], ["?"], [None]),
    ],
)
def test_training_decides_how_later_cells_are_read(training, later, expected, tmp_path):
    files = ("x;y\n" + "".join(f"{cell};1\n" for cell in cells) for cells in (training, later))
    assert read_after_training(tmp_path, *files)["x"] == expected


def test_a_decimal_comma_is_not_carried_over_to_a_file_of_another_country(tmp_path):
    assert read_after_training(tmp_path, "x;y\n1,5;1\n", "x,y\n1.234,1\n")["x"] == [1.234]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ("a,b\n1,tall\n", "Column 'b' should hold numbers.*'tall'"),
        ("a,bb\n1,2\n", "lacks columns of the model: 'b'. Did you mean 'bb'"),
        ("1,2,3,4\n", "has 4 columns, but the model has 2"),
    ],
)
def test_a_later_file_that_does_not_fit_is_refused(later, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_after_training(tmp_path, "a,b,y\n1,2,3\n", later)


@pytest.mark.parametrize("later", ["B ,extra,A\n2,x,1\n", "1,2\n", "0,1,2\n"])
def test_later_columns_are_found_by_name_or_else_by_position(later, tmp_path):
    assert read_after_training(tmp_path, "y,a,b\n1,2,3\n", later) == {"a": [1], "b": [2]}
