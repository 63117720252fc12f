import bz2
import gzip
import io
import lzma
import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from regselect.data import Schema, open_table
from regselect.errors import RegselectError
from regselect.limits import MAX_COLUMNS

CLEAN = "y,x,g\n1.5,10,a\n-2.25,2000,b\n3,,a\n4.5,40,c\n0.5,7,b\n"
HEADER, *ROWS = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def lines(*rows):
    return "\n".join(rows) + "\n"


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", " "),
    "aligned": lines(*("".join(f"{cell or 'NA':>8}" for cell in row.split(",")) for row in CLEAN.splitlines())),
    "decimal comma": EUROPEAN,
    "thousands points": EUROPEAN.replace("2000", "2.000"),
    "thousands commas": CLEAN.replace("2000", '"2,000"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "mark before a quote": '\ufeff"y"' + CLEAN[1:],
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Wages by firm\n\n" + CLEAN,
    "title with commas": "Wages, prices, 2020\n\n" + CLEAN,
    "title with semicolons below": "Wages, prices, 2020\n" + EUROPEAN,
    "title as wide as the table": "Wages, prices, 2020\n" + CLEAN,
    "commas above and below semicolons": "Wages, 2020\n" + EUROPEAN.replace("3;", "3,0;") + "Source: a, b\n",
    "padded title": "Wages,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,5\n" + CLEAN,
    "comments": "# made by a script, at noon, today\n" + CLEAN,
    "group names": "Outcome,Causes,\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "footnotes": CLEAN + "\nSource: the census, 2020\n* provisional\n",
    "padded footnotes": CLEAN + ",,\nAll figures in dollars,,\nSource:,census,\n",
    "empty rows": lines("", HEADER, "", *ROWS[:2], ",,", "   ", *ROWS[2:], ",,", ""),
    "empty columns": lines(*("," + row.replace(",", ",,", 1) for row in CLEAN.splitlines())),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "several trailing separators": CLEAN.replace("\n", ",,,\n"),
    "trailing on the header": lines(HEADER + ",", *ROWS),
    "trailing on the rows": lines(HEADER, *(row + "," for row in ROWS)),
    "trailing on one row": lines(HEADER, ROWS[0] + ",,", *ROWS[1:]),
    "trailing beside a remark": lines(HEADER, ROWS[0], ROWS[1] + ",,", "see the notes", *ROWS[2:]),
    "spaces around cells": CLEAN.replace(",", " , "),
    "quotes": lines(*(", ".join(f'"{cell}"' for cell in row.split(",")) for row in CLEAN.splitlines())),
    "pandas index": lines("," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "pandas index saved again": lines("Unnamed: 0," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "reset index": lines("index," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "write.csv": lines('"",' + HEADER, *(f'"car {n}",{row}' for n, row in enumerate(ROWS))),
    "write.table": lines(HEADER, *(f'"{n + 1}",{row}' for n, row in enumerate(ROWS))),
    "write.table with spaces": 'y x g\n"1" 1.5 10 a\n"2" -2.25 2000 b\n"3" 3 NA a\n"4" 4.5 40 c\n"5" 0.5 7 b\n',
}


@pytest.mark.parametrize("form", FORMS)
def test_everyday_forms_read_as_the_clean_file(read_text, form):
    expected = pd.DataFrame(
        {"y": [1.5, -2.25, 3, 4.5, 0.5], "x": [10, 2000, np.nan, 40, 7], "g": pd.Categorical(list("abacb"))}
    )
    pd.testing.assert_frame_equal(read_text(FORMS[form]), expected, check_column_type=False, check_exact=True)


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("write.csv", "row names"),
        ("reset index", "Left out 'index'"),
        ("decimal comma", "decimal comma"),
        ("padded title", "1 title row"),
        ("footnotes", "2 remarks"),
    ],
)
def test_notes_say_what_was_done(read_text, form, note):
    assert note in read_text(FORMS[form]).attrs["notes"]


@pytest.mark.parametrize("text", [CLEAN, FORMS["trailing separators"]])
def test_nothing_to_note(read_text, text):
    assert read_text(text).attrs["notes"] == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("3.5,1,2\n4,5,6\n", "no header"),
        ("y,x,y\n1,2,3\n", "repeats the name 'y', in columns 1 and 3.*drop="),
        (lines(HEADER, ROWS[0] + ",9", *ROWS[1:]), "line 2 has 4 fields.*sep="),
        (lines(HEADER, *ROWS, "1,2"), "line 7 has 2 fields"),
        (lines(HEADER, *ROWS[:2], "1,2", "1,2,a,b", *ROWS[2:]), "line 4 has 2 fields"),
        (lines(HEADER, *ROWS[:2], '"1,5",2', *ROWS[2:]), "line 4 has 2 fields"),
        (lines(HEADER, *(row + "," for row in ROWS), "1,2,5,a"), "line 7 has 4 fields"),
        ("y,x\n1,5,3\n2,5,4\n7,5,8\n", "line 2 has 3 fields"),
        ("name,y\na,1,2\nb,3,4\n", "line 2 has 3 fields"),
        (lines(HEADER, *ROWS[:2], "-0.75,2010,A", *ROWS[2:], "8,47,B"), "line 4 looks like a totals row"),
        (lines(HEADER, '1,2,"a', *ROWS), "quote on line 2"),
        (lines(HEADER, '1,2,"a', '3,4,"b', *ROWS), "quote on line 2"),
        (lines(HEADER, "kg,m,", *ROWS), "'y' has 'kg' in line 2.*units"),
        (lines(HEADER, *ROWS, "Total,2057,"), "'y' has 'Total' in line 7.*na='Total'"),
        (lines(HEADER, *ROWS, "7.25,2057,Total"), "line 7 looks like a totals row.*rows='2:6'.*na='Total'"),
        (lines(HEADER, "7.25,2057,All", *ROWS), "line 2 looks like a totals row.*rows='3:'"),
        (lines(HEADER, *ROWS, "1.45,514,Mean", "1.5,600,SD"), "line 7 looks like a totals row: it holds the means"),
        (lines(HEADER, *ROWS, "7.25,2057,"), "line 7 looks like a totals row"),
        (lines(HEADER, *ROWS, HEADER, *ROWS), "'y' has 'y' in line 7"),
        (CLEAN.replace("a", "ü").encode("cp1252"), "does not decode.*encoding="),
        (CLEAN.encode("utf-16"), "does not decode.*encoding="),
        (CLEAN.encode("utf-16-le"), "does not decode.*encoding="),
        ("a," * 2 * MAX_COLUMNS, "the limit is 20,000"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_ambiguous_files_get_a_message(read_text, text, message):
    with pytest.raises(RegselectError, match=message):
        read_text(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.replace(",", ":"), {"sep": ":"}),
        (CLEAN.replace(",", "\t"), {"sep": "tab"}),
        (lines(HEADER, *ROWS, "7.25,2057,Total"), {"na": "Total"}),
        (lines(HEADER, *ROWS, "Total,2057,"), {"rows": ":6"}),
        (lines(HEADER + ",z,z", *(row + ",1,2" for row in ROWS)), {"drop": "Z"}),
    ],
)
def test_options_settle_them(read_text, text, options):
    pd.testing.assert_frame_equal(read_text(text, **options), read_text(CLEAN))


def test_levels_that_sound_like_totals(read_text):
    assert len(read_text(CLEAN.replace("b", "Average"))) == 5
    assert len(read_text(CLEAN.replace("c", "Total"), categorical="g")) == 5


@pytest.mark.parametrize("options", [{"sep": ";;"}, {"decimal": "x"}, {"encoding": "nope"}, {"drop": "nope"}])
def test_bad_options(read_text, options):
    with pytest.raises(RegselectError, match=r";;|'x'|nope"):
        read_text(CLEAN, **options)


def test_an_odd_cell_in_an_unused_column_is_no_error(read_text):
    assert read_text(CLEAN.replace("40", "forty"), ["y"]).shape == (5, 1)


def test_names_pass_through(read):
    names = ["second x", "a+b", "% done", "größe", "class", "1", "Intercept", "a`b", "x,y", "two\nlines", "NA"]
    frame = pd.DataFrame(np.eye(len(names)), columns=names)
    assert list(read(io.StringIO(frame.to_csv(index=False)))) == names


@pytest.mark.parametrize("header", ["country,1990,1991,1992", "0,1,2,3", "y,900.5,902.5,904.5"])
def test_numbers_in_order_can_be_names(read_text, header):
    assert list(read_text(f"{header}\n5,3,8,1\n2,9,4,7\n")) == header.split(",")


@pytest.mark.parametrize("text", ["# of kids,y\n1,2\n3,4\n", "# of kids\n1\n3\n"])
def test_a_name_may_look_like_a_comment(read_text, text):
    assert read_text(text)["# of kids"].tolist() == [1, 3]


def test_names_resolve_in_another_case_if_unambiguous(write):
    table = open_table(write("Wage,ab,AB\n1,2,3\n"))
    assert (table.resolve("WAGE"), table.resolve("ab")) == ("Wage", "ab")
    with pytest.raises(RegselectError, match="could be 'ab' or 'AB'"):
        table.resolve("Ab")
    with pytest.raises(RegselectError, match="Did you mean 'Wage'"):
        table.resolve("wag")


def test_one_column_keeps_its_missing_rows(read_text):
    np.testing.assert_array_equal(read_text('x\n1\n""\n\n3\n').x, [1, np.nan, np.nan, 3])
    assert read_text("home town\nNew York\nRome\nOslo\n")["home town"].tolist() == ["New York", "Rome", "Oslo"]


def test_quotes_inside_cells(read_text):
    frame = read_text('y,pipe\n1,5" wide\n2,"a ""b"", c"\n3,"two\nlines"\n4,5" wide\n')
    assert frame["pipe"].tolist() == ['5" wide', 'a "b", c', "two lines", '5" wide']


def test_floats_are_exact(read, data_path):
    path = data_path("filip")
    exact = [list(map(float, line.split(","))) for line in path.read_text().splitlines()[1:]]
    np.testing.assert_array_equal(read(path), exact)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("GZ", gzip)])
def test_compressed(read, write, suffix, module):
    data = module.compress(EUROPEAN.encode())
    pd.testing.assert_frame_equal(read(write(data, f"data.csv.{suffix}")), read(write(CLEAN)))
    with pytest.raises(RegselectError, match="Cannot read"):
        read(write(data[:-12], f"cut.csv.{suffix}"))


def test_zip(read, write, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
    pd.testing.assert_frame_equal(read(tmp_path / "data.zip"), read(write(CLEAN)))


def test_standard_input_can_be_read_twice_and_pickled(monkeypatch, read, write):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(EUROPEAN.encode())))
    table = open_table("-")
    for again in (table, pickle.loads(pickle.dumps(table))):
        pd.testing.assert_frame_equal(read(again), read(write(CLEAN)))


def test_a_changed_or_missing_file_is_refused(read, write, tmp_path):
    table = open_table(write(CLEAN))
    write(CLEAN + ROWS[0])
    with pytest.raises(RegselectError, match="has changed"):
        read(table)
    with pytest.raises(RegselectError, match="No such file"):
        read(tmp_path / "absent.csv")


def test_text_has_no_say_in_the_decimal_mark(read_text):
    assert read_text('y,picks\n1.234,"1,2"\n3.100,all\n2.100,none\n').y.tolist() == [1.234, 3.1, 2.1]


GROUP = ["a,1,2", "b,3,5"] * 4


@pytest.mark.parametrize(
    "rows",
    [
        [*GROUP, "Total,16,28", *GROUP],
        ["World,16,28", *GROUP],
        [*["a,.01,.02", "b,.03,.05"] * 4, ",.16,.28"],
        ["men,11,22", "women,13,25", "Both,24,47"] * 3,
    ],
)
def test_totals_are_found_by_place_or_by_sum(read_text, rows):
    with pytest.raises(RegselectError, match="totals row"):
        read_text(lines("g,y,x", *rows))


@pytest.mark.parametrize("labels", ["Total Total Part Total Part Part Total", "BP Eni Total Shell OMV Galp MOL Repsol"])
def test_total_may_be_a_level_or_a_name(read_text, labels):
    rows = [f"{label},{n % 3 + 5},{n + 9}" for n, label in enumerate(labels.split())]
    assert read_text(lines("g,y,x", *rows)).g.tolist() == labels.split()


def test_a_starred_name_with_numbers_is_data(read_text):
    assert read_text("g,y,x\n*a,1,\nb,2,3\nc,4,5\n").y.tolist() == [1, 2, 4]


def test_new_rows_with_only_a_name_keep_their_place(read_text):
    frame = read_text("car,x\nFiat,1\nHonda Civic LX,\nSaab,3\n", schema=Schema())
    np.testing.assert_array_equal(frame.x, [1, np.nan, 3])


@pytest.mark.parametrize("cell", ["12 Main St, Apt 4\nSpringfield, IL", "a" * 200_000], ids=["address", "long"])
def test_large_cells(read_text, cell):
    assert read_text(f'y,x,t\n1,2,"{cell}"\n3,3,b\n').y.tolist() == [1, 3]


def test_r_marks_a_missing_code_by_its_lack_of_quotes(read_text):
    assert read_text('"y","state"\n1,"CA"\n2,NA\n3,"NY"\n').state.isna().tolist() == [False, True, False]


@pytest.mark.parametrize("text", [",,y,x\n1,0,5,2\n1,1,3,7\n", "index,y,x\n1,5,2\n0,3,7\n", "row.names,y,x\n1,5,2\n"])
def test_more_row_labels(read_text, text):
    assert list(read_text(text)) == ["y", "x"]


def test_decimals_like_those_below_are_no_names(read_text):
    with pytest.raises(RegselectError, match="no header"):
        read_text("5.1,3.5,1.4,a\n4.9,3.0,1.3,a\n6.2,3.6,4.5,b\n")


def test_sales_to_date_are_numbers(read_text):
    assert read_text("y,sales to date\n1,25000\n2,41000\n")["sales to date"].tolist() == [25000, 41000]


def test_what_is_no_readable_file(read, write):
    for data in ("", "a\0b", write(CLEAN, "data.tar"), io.TextIOWrapper(io.BytesIO(b"\xff"), "utf-8")):
        with pytest.raises(RegselectError, match=r"not a path|Cannot read"):
            read(data)
