import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from regselect.data import ColumnType, ReadOptions, Schema, open_table
from regselect.errors import RegselectError
from regselect.limits import MAX_COLUMNS


@pytest.fixture
def mixed():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": rng.normal(size=30),
            "n": np.arange(30),
            "flag": rng.random(30) < 0.5,
            "g": ["a"] * 29 + ["late"],
            "text": [str(n) for n in range(29)] + ["2.5"],
        }
    )


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, None, 0], "Int64"),
        pd.array([1, None, 0], "Float32"),
        pd.array([True, None, False], "boolean"),
        pd.array(["1", None, "0"], "string"),
        np.array([1, None, 0.0], object),
        np.array([True, np.nan, False], object),
        np.array([Decimal(1), pd.NA, "0"], object),
        ["$1.00", "N/A", " 0 "],
        pd.to_timedelta(["24h", None, "0h"]),
    ],
    ids=repr,
)
def test_numbers_in_any_dtype(read, column):
    np.testing.assert_array_equal(read({"x": column}).x, np.array([1, np.nan, 0]), strict=True)


def test_levels_stay_as_typed(read):
    cells = ["AA", "aa", "NA", " aa", "None"]
    assert read({"g": cells}).g.tolist() == cells


def test_categories_keep_their_order(read):
    assert list(read({"g": pd.Categorical([3, 1, -9], [3, 1, -9])}, na=-9).g.cat.categories) == ["3", "1"]


def test_declared_and_known_levels(read):
    assert read({"g": [10.0, 9.0]}, categorical="g").g.tolist() == ["10", "9"]
    assert read({"g": pd.Categorical([10, 9])}, schema=Schema({"g": ColumnType("factor", ("9", "10"))})).g.tolist() == [
        "10",
        "9",
    ]


@pytest.mark.parametrize(
    "column",
    [
        ["2020-01-01"],
        [datetime.date(2020, 1, 1)],
        pd.to_datetime(["2020-01-01"]),
        pd.period_range("2020", periods=1, freq="Q"),
    ],
)
def test_dates(read, column):
    assert read({"when": column}).when.tolist() == [pd.Timestamp("2020-01-01")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"x": [1, 2, "n.d."]}, index=list("abc")), "'x' has 'n.d.' in row 'c'"),
        ({"x": ["1,234"]}, "decimal="),
        ({"x": [1, [2]]}, "nested"),
        ({"x": [1], "y": [1, 2]}, "one length"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "repeats the name '1'"),
        (pd.DataFrame(np.zeros((1, MAX_COLUMNS + 1))), "limit"),
        ([1, 2], "Cannot use a list"),
        (None, "Cannot use a NoneType"),
    ],
)
def test_bad_frames(read, data, message):
    with pytest.raises(RegselectError, match=message):
        read(data)


@pytest.mark.skipif(pd.__version__ < "3", reason="pandas copies on write only from version 3")
@pytest.mark.parametrize("columns", [["c", "a", "d"], ["d", "b", "c", "a", "n"], ["c", "g", "a"]])
def test_floats_are_not_copied(columns):
    frame = pd.DataFrame(np.ones((5, 4)), list("vwxyz"), list("abcd")).assign(g="level", n=1)
    (chunk,) = open_table(frame).chunks(columns)
    assert list(chunk.columns) == columns and chunk.index.equals(frame.index)
    assert all(np.shares_memory(chunk.columns[name], frame[name].to_numpy()) for name in "ac")


def test_later_edits_do_not_reach_the_table(read, mixed):
    table, before = open_table(mixed), mixed.y[0]
    mixed.loc[0, "y"] = 99
    assert read(table).y[0] == before


def test_polars_and_arrow(read, mixed):
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    for other in (pl.from_pandas(mixed), pl.from_pandas(mixed).lazy(), pa.table(mixed), mixed.to_records(False)):
        pd.testing.assert_frame_equal(read(other), read(mixed))
    ordered = pl.DataFrame({"g": pl.Series(["hi", "lo", None], dtype=pl.Enum(["lo", "mid", "hi"]))})
    assert list(read(ordered).g.cat.codes) == [2, 0, -1]


def test_dask_partitions_are_typed_alike(read, mixed):
    dd = pytest.importorskip("dask.dataframe")
    mixed["code"] = ["1"] * 10 + ["u", "v"] * 10  # the first partition alone looks numeric
    lazy = dd.from_pandas(mixed, npartitions=3)
    pd.testing.assert_frame_equal(read(lazy), read(mixed))
    table = open_table(lazy, ReadOptions(categorical="n"))
    parts = [part.compute().to_frame() for part in table.partitions(["y", "code", "text", "n"])]
    assert all(list(map(str, part.dtypes)) == ["float64", "category", "float64", "category"] for part in parts)
    assert parts[-1].text.iloc[-1] == 2.5
    assert open_table(mixed).partitions(["y"]) is None


def test_an_integer_beyond_floats_is_infinite(read):
    assert read(pd.DataFrame({"x": pd.Series([1, 10**400], dtype=object)})).x.tolist() == [1, np.inf]
    assert read({"x": [1, -(10**400)]}).x.tolist() == [1, -np.inf]


def test_columns_that_no_model_can_use_are_left_out(read, tmp_path):
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    columns = {"y": [1.0, 2.0], "tags": [None, [1, 2]], "record": [{"a": 1}, {"a": 2}]}
    pl.DataFrame(columns).write_parquet(path := tmp_path / "data.parquet")
    arrow = pa.table(columns)
    for data in (columns, arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype), pl.DataFrame(columns), path):
        frame = read(data)
        assert list(frame) == ["y"] and "Left out 'tags': it holds lists" in frame.attrs["notes"]
        with pytest.raises(RegselectError, match="'tags' holds lists"):
            read(data, ["tags"])
    assert "complex" in read({"y": [1.0], "z": [1j]}).attrs["notes"]
    assert read(pl.DataFrame({"n": pl.Series([1, None], dtype=pl.Int128)})).n.fillna(0).tolist() == [1, 0]


def test_arrow_dtypes(read, mixed):
    pa = pytest.importorskip("pyarrow")
    mixed["day"] = datetime.date(2024, 1, 31)
    backed = pa.table(mixed).to_pandas(types_mapper=pd.ArrowDtype)
    pd.testing.assert_frame_equal(read(backed), read(mixed), check_dtype=False)


def test_an_identifier_in_a_frame_may_be_short_but_a_word_makes_none(read):
    cells = [str(7 * n + 950) for n in range(30)]
    assert read({"id": [*cells, "4108S"]}, implied=["id"]).id.dtype == "category"
    with pytest.raises(RegselectError, match=r"'NONE'.*drop='id'"):
        read({"id": [*cells, "NONE"]}, implied=["id"])
