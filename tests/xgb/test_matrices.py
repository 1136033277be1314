from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import coo_array, csr_array
from xgb_tables import both, make_frame, make_table

import bosky.xgb as xgb
from bosky.xgb.core import XGBoostError

X, Y = make_table(200)
FRAME, FRAME_Y = make_frame(200)


def describe(matrix):
    cells = matrix.get_data()
    arrays = [cells.data, cells.indices, cells.indptr, matrix.get_label(), matrix.get_weight()]
    facts = [matrix.num_row(), matrix.num_col(), matrix.num_nonmissing()]
    facts += [matrix.feature_names, matrix.feature_types, matrix.get_group().tolist()]
    return facts + [array.tolist() for array in arrays]


@pytest.mark.parametrize(
    "data",
    [
        X,
        X.tolist(),
        np.asfortranarray(X, ">f4"),
        np.nan_to_num(X).astype(np.int8),
        coo_array(X),
        FRAME,
        FRAME.iloc[:, 0],
        pd.DataFrame(X).astype("Int32"),
        pd.DataFrame(X[:, :2], columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])),
        pa.table({"a": X[:, 0], "b": np.arange(200)}),
    ],
    ids=lambda data: type(data).__name__,
)
@pytest.mark.parametrize("missing", [None, -2])
def test_containers_are_read_as_by_xgboost(data, missing):
    options = {"missing": missing, "enable_categorical": True}
    same = data.astype("<f4") if getattr(data, "dtype", None) == ">f4" else data
    ours, theirs = both(
        lambda own: describe(own.DMatrix(data if own is xgb else same, Y, **options))
    )
    assert ours == theirs


def test_frames_of_any_library_give_one_model():
    expected = xgb.XGBRegressor(n_estimators=5).fit(FRAME, FRAME_Y)
    for frame in pa.table(FRAME), pl.from_pandas(FRAME.drop(columns="zip")).lazy():
        like = FRAME if isinstance(frame, pa.Table) else FRAME.drop(columns="zip")
        model = xgb.XGBRegressor(n_estimators=5).fit(frame, FRAME_Y)
        assert_array_equal(model.predict(frame), model.predict(like))
    assert_array_equal(expected.predict(pa.table(FRAME)), expected.predict(FRAME))


@pytest.mark.parametrize("form", [np.array, csr_array, pd.DataFrame])
def test_a_matrix_keeps_its_own_copy(form):
    data, labels = form(np.ones((3, 2), np.float32)), np.ones(3, np.float32)
    matrix = xgb.DMatrix(data, labels)
    (data.data if form is csr_array else data.iloc if form is pd.DataFrame else data)[:] = 5
    labels[:] = matrix.get_label()[:] = 5
    assert (matrix.get_data().data == 1).all()
    assert (matrix.get_label() == 1).all()


@pytest.mark.filterwarnings("ignore:.*Text file input")
@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("1 qid:1 1:0 3:2.5\n0 qid:1 2:1\n2 qid:4 1:7\n", "format=libsvm"),
        ("1 1:0 3:2.5\n0 2:1\n", "format=libsvm&indexing_mode=1"),
        ("1,2,3\n0,0,6.5\n", "format=csv&label_column=0"),
    ],
)
def test_text_files(tmp_path, text, query):
    (tmp_path / "rows").write_text(text)
    ours, theirs = both(lambda own: describe(own.DMatrix(f"{tmp_path / 'rows'}?{query}")))
    assert ours == theirs


def test_a_sparse_matrix_may_lack_the_last_columns():
    sparse = csr_array(np.nan_to_num(X))
    booster = xgb.train({}, xgb.DMatrix(sparse, Y), 3)
    padded = np.where(np.arange(5) < 3, sparse.toarray(), 0)
    assert_array_equal(
        booster.predict(xgb.DMatrix(sparse[:, :3])), booster.inplace_predict(padded, missing=0)
    )
    with pytest.raises(XGBoostError, match="expected: 5, got 3"):
        booster.predict(xgb.DMatrix(X[:, :3]))


@pytest.mark.parametrize("data", [FRAME, csr_array(np.nan_to_num(X))], ids=["frame", "sparse"])
def test_binary_files_and_slices(tmp_path, data):
    matrix, path = xgb.DMatrix(data, Y, weight=np.abs(Y), group=[150, 50]), tmp_path / "rows"
    matrix.save_binary(path)
    loaded = xgb.DMatrix(path)
    assert describe(loaded) == describe(matrix)
    booster, rows = xgb.train({}, matrix, 3), [7, 3, 3]
    part = loaded.slice(rows, allow_groups=True)
    assert_array_equal(booster.predict(part), booster.predict(matrix)[rows])
    assert_array_equal(part.get_weight(), matrix.get_weight()[rows])
    whole = path.read_bytes()
    for damaged in whole[: len(whole) // 2], whole[:300] + bytes(500) + whole[800:], b"":
        path.write_bytes(damaged)
        with pytest.raises(XGBoostError):
            xgb.DMatrix(path)


@pytest.mark.parametrize("data", [FRAME, csr_array(np.nan_to_num(X))], ids=["frame", "sparse"])
def test_a_binary_file_with_a_wrong_byte_is_refused_or_harmless(tmp_path, data):
    matrix, path = xgb.DMatrix(data, Y).slice(range(5)), tmp_path / "rows"
    matrix.save_binary(path)
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for place, byte in zip(random.integers(len(whole), size=150), random.bytes(150)):
        path.write_bytes(whole[:place] + bytes([byte]) + whole[place + 1 :])
        with suppress(XGBoostError):
            assert describe(xgb.DMatrix(path)) == describe(matrix)


class Batches(xgb.DataIter):
    def __init__(self, data, labels, **options):
        super().__init__(**options)
        self.data, self.labels, self.start = data, labels, 0

    def next(self, input_data):
        if self.start >= len(self.labels):
            return False
        rows = slice(self.start, self.start + len(self.labels) // 3)
        input_data(data=self.data[rows], label=self.labels[rows], weight=self.labels[rows] ** 2)
        self.start = rows.stop
        return True

    def reset(self):
        self.start = 0


@pytest.mark.parametrize("kind", ["dense", "sparse", "frame"])
def test_batches_in_memory_and_on_disk_give_the_model_of_the_whole(tmp_path, kind):
    data, y = make_frame(9000) if kind == "frame" else make_table(9000)
    if kind == "sparse":
        data = csr_array((data[data < 2], np.nonzero(data < 2)), data.shape)
    matrices = [
        xgb.QuantileDMatrix(Batches(data, y)),
        xgb.ExtMemQuantileDMatrix(Batches(data, y), memory_limit="200KB"),
        xgb.DMatrix(Batches(data, y, cache_prefix=str(tmp_path / "cache"))),
    ]
    expected = xgb.train({}, xgb.DMatrix(data, y, weight=y**2), 3)
    for matrix in matrices:
        booster = xgb.train({}, matrix, 3)
        assert booster.save_raw() == expected.save_raw()
        assert_array_equal(booster.predict(matrix), expected.inplace_predict(data))
    assert not list(tmp_path.iterdir())


def test_max_bin_of_a_quantile_matrix():
    matrix = xgb.QuantileDMatrix(X, Y, max_bin=3)
    nodes = xgb.train({}, matrix, 5).trees_to_dataframe()
    starts, edges = matrix.get_quantile_cut()
    assert starts.tolist() == [0, 4, 8, 12, 16, 20]
    for i, own in enumerate(edges.reshape(5, 4)):
        assert {*own[1:3]} & {*nodes.Split[nodes.Feature == f"f{i}"]}
        assert {*own} >= {*nodes.Split[nodes.Feature == f"f{i}"]}
    with pytest.raises(XGBoostError, match="max_bin"):
        xgb.train({"max_bin": 16}, matrix)


@pytest.mark.parametrize(
    ("data", "info", "message"),
    [
        (X[:, 0], {}, "2 dimensions"),
        (X * np.inf, {}, "inf"),
        (np.full((2, 2), 1e60), {}, "too large"),
        (np.array([["a"]]), {}, "numbers"),
        (FRAME.astype({"town": str}), {}, "'town' holds text"),
        (FRAME, {"enable_categorical": False}, "enable_categorical"),
        (X, {"label": Y[1:]}, "199 rows"),
        (X, {"label": X[:, 0]}, "Label contains NaN"),
        (X, {"weight": Y}, "negative"),
        (X, {"group": [3, 4]}, "add up"),
        (X, {"qid": Y}, "non-decreasing"),
        (X, {"feature_names": [*"aabcd"]}, "duplicate"),
        (X, {"feature_names": [*"<abcd"]}, "without"),
        (X, {"feature_types": [*"qqqqz"]}, "feature_types"),
        (X, {"feature_weights": np.ones(5)}, "does not support feature_weights"),
        ("no such file?format=libsvm", {}, "no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(data, info, message):
    with np.errstate(invalid="ignore"), pytest.raises(ValueError, match=message):
        xgb.DMatrix(data, **info)


def test_categories_that_do_not_match_are_refused():
    booster = xgb.train({}, xgb.DMatrix(FRAME, FRAME_Y), 3)
    unused = FRAME.assign(town=FRAME.town.cat.add_categories("new"))
    assert_array_equal(booster.inplace_predict(unused), booster.inplace_predict(FRAME))
    for frame, message in [
        (FRAME.assign(town=FRAME.town.cat.rename_categories({"u": "new"})), "'town' has.*'new'"),
        (FRAME.astype({"zip": int}), "'zip' was categorical"),
        (FRAME.astype({"flag": "category"}), "'flag' was not categorical"),
        (FRAME.assign(town=0).to_numpy(float), "must be 0 to 4"),
        (FRAME.iloc[:, ::-1], "feature_names mismatch"),
    ]:
        with pytest.raises(ValueError, match=message):
            booster.inplace_predict(frame)


def test_the_categories_of_a_matrix_and_of_a_model():
    def script(own):
        matrix = own.DMatrix(FRAME, FRAME_Y, enable_categorical=True)
        booster = own.train({}, matrix, 1)
        again = own.DMatrix(FRAME, feature_types=booster.get_categories(), enable_categorical=True)
        assert own.DMatrix(X).get_categories().empty()
        return [
            [(name, levels and levels.to_pylist()) for name, levels in found.to_arrow()]
            for found in (x.get_categories(export_to_arrow=True) for x in (matrix, booster, again))
        ]

    ours, theirs = both(script)
    assert ours == theirs
