import datetime
import sys

import numpy as np
import pandas as pd
import pytest

from regselect.data import open_table
from regselect.errors import RegselectError

FRAME = pd.DataFrame({"y": [1.234, 2.5, np.nan, 4, 0.1], "n": [1, 2, 3, 5, 8], "g": ["a", "b", "a", None, "b"]})


@pytest.mark.parametrize(("suffix", "writer"), [("xlsx", "openpyxl"), ("ods", "odf")])
def test_workbooks(read, tmp_path, suffix, writer):
    pytest.importorskip(writer)
    path = tmp_path / f"book.{suffix}"
    with pd.ExcelWriter(path, engine=writer) as book:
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


SCALE = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7]})
ENDS = {1: "disagree", 7: "agree"}


@pytest.mark.parametrize("labels", [ENDS, {code: str(code) for code in range(2, 7)} | ENDS])
def test_a_scale_is_numbers_by_its_measure_or_by_numeric(read, write_labelled, labels):
    path = write_labelled(SCALE, {"x": labels})
    with pytest.raises(RegselectError, match=r"Pass numeric='x'"):
        read(path)
    assert read(path, numeric="x").x.tolist() == SCALE.x.tolist()
    if path.suffix == ".sav":
        assert (
            read(write_labelled(SCALE, {"x": labels}, variable_measure={"x": "scale"})).x.tolist() == SCALE.x.tolist()
        )
        assert read(write_labelled(SCALE, {"x": labels}, variable_measure={"x": "nominal"})).x[0] == "disagree"
        with pytest.raises(RegselectError, match="na='refused'"):
            read(write_labelled(SCALE.replace(7, 99), {"x": {99: "refused"}}, variable_measure={"x": "scale"}))


def test_numerals_as_labels(read, write_labelled):
    assert read(write_labelled(SCALE, {"x": {code: str(code) for code in range(1, 8)}})).x.dtype == float


def test_an_error_cell_is_refused_as_in_csv(read, write_sheet):
    rows = [["y", "x"], [1, 2], [3, "#DIV/0!"], [5, 6], [7, "#N/A"]]
    with pytest.raises(RegselectError, match="'#DIV/0!' in spreadsheet row 3"):
        read(write_sheet(rows))
    assert read(write_sheet(rows), na="#DIV/0!").x.isna().tolist() == [False, True, False, True]


@pytest.mark.parametrize(("suffix", "engine"), [("xlsx", "openpyxl"), ("ods", "odf")])
def test_merged_cells_all_have_the_label(read, tmp_path, suffix, engine):
    pytest.importorskip(engine)
    frame = pd.DataFrame({"g": list("aaabb"), "h": list("uuvuu"), "n": [5, 1, 2, 9, 3], "y": [1.5, 2, 3, 4, 7]})
    frame.set_index(["g", "h", "n"]).to_excel(
        path := tmp_path / f"book.{suffix}", engine=engine, startrow=2, startcol=1
    )
    pd.testing.assert_frame_equal(read(path), read(frame))


@pytest.mark.parametrize(
    ("suffix", "form", "stored", "value"),
    [
        ("xpt", "MONYY7.", 23407, pd.Timestamp("2024-02-01")),
        ("xpt", "YYQ6.", 23407, pd.Timestamp("2024-02-01")),
        ("xpt", "DATE9.", 23407, pd.Timestamp("2024-02-01")),
        ("xpt", "YEAR4.", 23407, 2024),
        ("sav", "MOYR8", 13926124800, pd.Timestamp("2024-02-01")),
        ("sav", "QYR8", 13926124800, pd.Timestamp("2024-02-01")),
        ("dta", "%tm", 769, pd.Timestamp("2024-02-01")),
        ("dta", "%ty", 2024, 2024),
    ],
)
def test_date_formats(read, tmp_path, suffix, form, stored, value):
    write = getattr(pytest.importorskip("pyreadstat"), f"write_{suffix.replace('xpt', 'xport')}")
    frame = pd.DataFrame({"t": [stored, np.nan], "y": [1.0, 2.0]})
    write(frame, path := tmp_path / f"data.{suffix}", variable_format={"t": form})
    assert read(path).t[0] == value and read(path).t.isna()[1]


def test_parquet_keeps_the_types_of_pandas(read, tmp_path):
    pytest.importorskip("pyarrow")
    periods = {freq: pd.PeriodIndex(["2024-02", None, "2025-03"], freq=freq) for freq in "MY"}
    frame = pd.DataFrame({**periods, "g": pd.Categorical([4, None, 8])})
    frame.to_parquet(path := tmp_path / "data.parquet")
    pd.testing.assert_frame_equal(read(path), read(frame))
    assert read(path).iloc[0].tolist() == [pd.Timestamp("2024-02-01"), 2024, "4"]


def test_a_transport_file_with_more_or_less_than_one_data_set(read, write, tmp_path):
    frame = pd.DataFrame(np.arange(120.0).reshape(40, 3) + 0.5, columns=list("abc"))
    pytest.importorskip("pyreadstat").write_xport(frame, tmp_path / "data.xpt")
    content = (tmp_path / "data.xpt").read_bytes()
    with pytest.raises(RegselectError, match="several data sets"):
        read(write(content + content[240:], "two.xpt"))
    for cut in (7, 24, 80, 160):
        with pytest.raises(RegselectError, match="Check that the file is whole"):
            read(write(content[:-cut], "cut.xpt"))


@pytest.mark.parametrize("labelled", [False, True])
def test_stata_with_bytes_after_its_end(read, write, tmp_path, labelled):
    FRAME.astype({"g": "category"} if labelled else {}).to_stata(path := tmp_path / "data.dta", version=114)
    pd.testing.assert_frame_equal(read(write(path.read_bytes() + b"\r\n", "more.dta")), read(path))


@pytest.mark.parametrize("suffix", ["sav", "por"])
def test_spss_takes_pythons_names_for_encodings(read, tmp_path, suffix):
    getattr(pytest.importorskip("pyreadstat"), f"write_{suffix}")(FRAME, path := tmp_path / f"data.{suffix}")
    assert read(path, encoding="latin-1").shape == FRAME.shape


@pytest.mark.parametrize("form", ["frame", "parquet", "dta"])
def test_the_precision_of_the_storage(read, tmp_path, form):
    pytest.importorskip("pyarrow")
    data = pd.DataFrame({"single": np.float32([1, 0.1]), "whole": np.float32([1990, 1991]), "full": [1, 0.1]})
    if form != "frame":
        getattr(data, "to_stata" if form == "dta" else "to_parquet")(data := tmp_path / f"data.{form}")
    read(table := open_table(data))
    assert [type_.precision for type_ in table.schema.values()] == [2.0**-23, 0, 0]
