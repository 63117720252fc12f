import datetime
import sys

import numpy as np
import pandas as pd
import pytest

from regselect.errors import RegselectError

FRAME = pd.DataFrame({"y": [1.234, 2.5, np.nan, 4, 0.1], "n": [1, 2, 3, 5, 8], "g": ["a", "b", "a", None, "b"]})


@pytest.mark.parametrize(("suffix", "writer"), [("xlsx", "openpyxl"), ("ods", "odf")])
def test_workbooks(read, tmp_path, suffix, writer):
    pytest.importorskip(writer)
    path = tmp_path / f"book.{suffix}"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["Read me first"]]).to_excel(book, sheet_name="About", header=False, index=False)
        FRAME.to_excel(book, sheet_name="Data", startrow=3, startcol=1)
    frame = read(path)
    pd.testing.assert_frame_equal(frame, read(FRAME))
    assert "sheet 'Data'" in frame.attrs["notes"]


def test_sheets(read, tmp_path):
    pytest.importorskip("openpyxl")
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        FRAME.to_excel(book, sheet_name="Old", index=False)
        FRAME.head(2).to_excel(book, sheet_name="New", index=False)
    assert [len(read(path, sheet=sheet)) for sheet in ("Old", "new", 2, "1")] == [5, 2, 2, 5]
    with pytest.raises(RegselectError, match=r"'Old', 'New'.*sheet="):
        read(path)
    with pytest.raises(RegselectError, match="Did you mean 'New'"):
        read(path, sheet="News")


def test_a_sheet_as_people_keep_it(read, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    day = datetime.date(2020, 1, 1)
    rows = [["Table 1"], [], ["y", 2020, "day", "g", "ok"], [1.234, "1,5", day, "North", True], []]
    rows += [["2,5", "n/a", None, "north ", False], [3, 2, day, "South", True], [], ["Source: our own survey"]]
    for row in rows:
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    frame = read(path)
    np.testing.assert_array_equal(frame[["y", "2020", "ok"]], [[1.234, 1.5, 1], [2.5, np.nan, 0], [3, 2, 1]])
    assert (frame.day.dtype.kind, frame.g.tolist()) == ("M", ["North", "North", "South"])
    book.active["A6"] = "unknown"
    book.save(path)
    with pytest.raises(RegselectError, match="'unknown' in spreadsheet row 6"):
        read(path)


@pytest.mark.parametrize("index", [None, pd.Index([9, 3, 4, 1, 7]), pd.Index(list("vwxyz"), name="id")])
def test_parquet_leaves_out_the_pandas_index(read, tmp_path, index):
    pytest.importorskip("pyarrow")
    (FRAME if index is None else FRAME.set_axis(index)).to_parquet(tmp_path / "data.parquet")
    pd.testing.assert_frame_equal(read(tmp_path / "data.parquet"), read(FRAME))


@pytest.fixture(params=["dta", "sav"])
def write_labelled(request, tmp_path):
    readstat = pytest.importorskip("pyreadstat")

    def write(frame, labels, **more):
        path = tmp_path / f"data.{request.param}"
        getattr(readstat, f"write_{request.param}")(frame, path, variable_value_labels=labels, **more)
        return path

    return write


def test_labelled_categories_are_factors(read, write_labelled):
    frame = read(write_labelled(FRAME, {"n": {1: "low", 2: "10", 3: "other", 5: "other", 8: "high", 9: "unused"}}))
    assert list(frame.n.cat.categories) == ["low", "10", "other (3)", "other (5)", "high"]
    pd.testing.assert_frame_equal(frame[["y", "g"]], read(FRAME)[["y", "g"]])


def test_a_number_with_a_few_labels_is_ambiguous(read, write_labelled):
    path = write_labelled(FRAME, {"n": {8: "refused"}})
    with pytest.raises(RegselectError, match=r"'n' has labels on only some.*'refused' on 8. Pass numeric='n'"):
        read(path)
    for mark in ("refused", 8):
        np.testing.assert_array_equal(read(path, na=mark).n, [1, 2, 3, 5, np.nan])
    assert len(read(path, categorical="n").n.cat.categories) == 5


def test_statas_extended_missing_values(read, tmp_path):
    readstat = pytest.importorskip("pyreadstat")
    frame = pd.DataFrame({"x": [1.5, "a", 2.0]})
    labels = {"x": {"a": "refused"}}
    readstat.write_dta(frame, tmp_path / "a.dta", missing_user_values={"x": ["a"]}, variable_value_labels=labels)
    np.testing.assert_array_equal(read(tmp_path / "a.dta").x, [1.5, np.nan, 2])


def test_stata_as_pandas_writes_it(read, tmp_path):
    FRAME.to_stata(tmp_path / "data.dta")
    pd.testing.assert_frame_equal(read(tmp_path / "data.dta"), read(FRAME))


def test_sas(read, tmp_path):
    pytest.importorskip("pyreadstat").write_xport(FRAME, tmp_path / "data.xpt")
    pd.testing.assert_frame_equal(read(tmp_path / "data.xpt"), read(FRAME))


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "parquet", "dta", "sav", "sas7bdat", "zip", "rds"])
@pytest.mark.parametrize("content", ["", "y,x\n1,2\n"])
def test_a_file_that_is_not_what_it_says(read, write, suffix, content):
    with pytest.raises(RegselectError, match=r"Cannot read|needs the .* extra"):
        read(write(content, f"data.{suffix}"))


@pytest.mark.parametrize(
    ("suffix", "module", "extra"), [("parquet", "pyarrow.parquet", "parquet"), ("sav", "pyreadstat", "readstat")]
)
def test_a_missing_extra_says_how_to_install_it(read, write, monkeypatch, suffix, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(RegselectError, match=f"'{extra}' extra.*pip install {module.partition('.')[0]}"):
        read(write("", f"data.{suffix}"))
