"""Where the table is, and which rows are data."""

import io

import numpy as np
import pandas as pd
import pytest

import regselect as rs
from regselect.data import ReadOptions, open_table
from regselect.errors import RegselectError, on_command_line

TABLE = "y,x,z\n1.5,10,3\n2.5,20,1\n4,15,2\n3,12,7\n"
OTHER = "z,x,y\n9,8,7.5\n6,5,4\n3,2,1\n5,5,9\n"
BODY = TABLE.partition("\n")[2]


@pytest.mark.parametrize(
    "text",
    [
        "y x \na 1.5 10\nb 2.5 20\nc 4 15\n",
        "y x\n7 1.5 10\n12 2.5 20\n3 4 15\n",
        "y\tx\n7\t1.5\t10\n12\t2.5\t20\n3\t4\t15\n",
        "y x\n1.5\t10\n2.5\t20\n4\t15\n",
        "y\tx\n1.5 10\n2.5\t \t20\n 4\t15 \n",
        "y\tx\n1.5\t10\n2.5\t20\n4 15\n",
        "y x\r\n1.5 10 \r\n2.5 20 \r\n4 15 \r\n",
        "Table 1\ny\tx\n1.5\t10\n2.5\t20\n4\t15\n",
    ],
)
def test_white_space_is_read_as_read_table_does(read_text, text):
    assert read_text(text).to_dict("list") == {"y": [1.5, 2.5, 4], "x": [10, 20, 15]}


def test_cells_between_tabs_may_hold_spaces(read_text):
    assert read_text("home town\ty\nNew York\t1\nSan Jose\t2\n").y.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("These data, from a survey, show wages\nand prices, by year, for all firms\n" + TABLE, {"header": 3}),
        ("We asked, in May, of firms, shops, and farms\nwhat they paid, and why\n" + TABLE, {"header": 3}),
        ("y,x,z\nkg,m,s\n" + BODY, {"rows": "3:"}),
        ("y,x,z\nweight,height,time\nkg,m,s\n" + BODY, {"header": 1, "rows": "4:"}),
        ("effect,cause,cause\n" + TABLE, {"header": 2}),
        (TABLE + "\n" + OTHER, {"rows": "2:5"}),
        (TABLE + "\nSecond table below\na,b,c,d\n1,2,3,4\n", {"rows": ":5"}),
        (OTHER + "\n" + TABLE, {"header": 7}),
        (OTHER + TABLE, {"rows": "7:"}),
    ],
)
@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_more_than_one_table_needs_header_or_rows(read, write, write_sheet, text, options, form):
    def cell(text):
        return float(text) if text[:1].isdigit() else text or None

    path = write(text) if form == "csv" else write_sheet([[*map(cell, x.split(","))] for x in text.splitlines()])
    with pytest.raises(RegselectError, match=r"header=.*rows=|rows=.*header="):
        read(path, ["y", "x", "z"])
    pd.testing.assert_frame_equal(read(path, ["y", "x", "z"], **options), read(io.StringIO(TABLE)))


def test_long_prose_gets_the_advice_too(read_text):
    with pytest.raises(RegselectError, match=r"Unknown column 'y'.*header=.*rows="):
        read_text("We asked, and they answered\n" * 80 + TABLE, ["y"])


def test_a_narrow_table_above_is_no_title(read_text):
    with pytest.raises(RegselectError, match="rows of numbers above"):
        read_text("y,x\n1,2\n3,4\n5,6\n\na,b,c,y,x\n" + "1,2,3,4,5\n" * 9)


def test_header_and_rows_reach_past_the_sample(small_chunks, read_text):
    text = "prose, and more; prose\n" * 50 + "x;y\n" + "".join(f"{line};1,5\n" for line in range(52, 200))
    frame = read_text(text, header=51, rows="60:70, 150:152,198:")
    assert frame.x.tolist() == [*range(60, 71), 150, 151, 152, 198, 199]


@pytest.mark.parametrize(
    "options",
    [{"rows": "3"}, {"rows": "5:2"}, {"rows": "0:"}, {"rows": "2:4,3:"}, {"rows": "99:"}, {"rows": (2, 3)}]
    + [{"header": header} for header in (0, -1, 1.5, True, "1", [1, 2], 99)]
    + [{"dayfirst": "yes"}, {"numeric": "x", "categorical": "x"}],
    ids=str,
)
def test_a_bad_option_is_named(read_text, options):
    with pytest.raises(RegselectError, match=f"{next(iter(options))}="):
        read_text(TABLE, **options)


def test_a_frame_has_no_lines():
    with pytest.raises(RegselectError, match="rows= is for text files and workbooks"):
        open_table({"x": [1, 2]}, ReadOptions(rows="2:"))


def test_the_command_line_gets_its_own_terms(read_text):
    with on_command_line(), pytest.raises(RegselectError, match=r"--rows 3:.*--header 2"):
        read_text("y,x,z\nkg,m,s\n" + BODY)


@pytest.fixture
def shops():
    rng = np.random.default_rng(0)
    names = [f"shop {n}" for n in range(30)]
    return pd.DataFrame({"shop": names, "sales": rng.normal(90, 20, 30).round(1), "staff": rng.integers(2, 20, 30)})


def row_of(label, numbers):
    return f"{label},{numbers['sales']:.2f},{numbers['staff']:.2f}\n"


@pytest.mark.parametrize("label", ["All shops", "Yhteensä", ""])
@pytest.mark.parametrize("footer", ["", "\nprovisional,,\nas of May,,\n"])
@pytest.mark.parametrize("summary", ["sum", "mean"])
def test_totals_are_known_by_their_numbers(request, read_text, shops, label, footer, summary):
    if label:
        request.getfixturevalue("small_chunks")
    text = shops.to_csv(index=False) + row_of(label, shops[["sales", "staff"]].agg(summary)) + footer
    with pytest.raises(RegselectError, match=rf"line 32 looks like a totals row: it holds the {summary}s.*rows='2:31'"):
        read_text(text, ["sales", "staff"])
    assert [len(read_text(text, ["sales", "staff"], rows=rows)) for rows in ("2:31", "2:32")] == [30, 31]


def test_totals_below_many_rows(small_chunks, monkeypatch, read_text, shops):
    monkeypatch.setattr("regselect.data.totals._HEAD", 8)
    with pytest.raises(RegselectError, match="line 32 looks like a totals row"):
        read_text(shops.to_csv(index=False) + row_of("", shops.sum()), ["sales"])


def test_subtotals_go_by_their_label(read_text, shops):
    groups = [shops[start : start + 5] for start in range(0, 30, 5)]
    text = "shop,sales,staff\n" + "".join(x.to_csv(index=False, header=False) + row_of("Zone", x.sum()) for x in groups)
    with pytest.raises(RegselectError, match=r"line 7 .*totals.*rows='2:6,8:12,14:18,20:24,26:30,32:36'.*na='Zone'"):
        read_text(text)
    assert read_text(text, ["sales"], na="Zone").sales.tolist() == shops.sales.tolist()


@pytest.mark.parametrize("formula", ["sales ~ staff", "sales ~ staff + surgery"])
def test_words_make_no_totals(write, shops, formula):
    shops["surgery"] = ["Subtotal gastrectomy", "Total"] * 15
    assert rs.select(formula, write(shops.to_csv(index=False))).n_obs == 30


def test_ordinary_data_has_no_totals(read_text):
    rng = np.random.default_rng(0)
    draws = [rng.poisson, lambda mean, size: rng.lognormal(mean, 1, size).round(1), lambda _, n: rng.normal(size=n)]
    tables = [draw(2, (n_rows, width)) for draw in draws for n_rows in (6, 15, 60) for width in (2, 3, 6)]
    design = [[a, b, 5 + a + b / 4] for a in (-1, 0, 1) for b in (-1, 0, 1)] + [[0, 0, 5]] * 4
    for table in [*tables, design, [[2**k, 3 * 2**k] for k in range(20)]]:
        assert len(read_text(pd.DataFrame(table).add_prefix("x").to_csv(index=False))) == len(table)


def test_an_unused_column_stops_nothing(read_text):
    assert read_text("y,x,note,note\n1,2,3,4\n5,6,seven,8\n", ["y", "x"]).shape == (2, 2)


def test_a_total_that_counts_rows_not_shown(read_text, shops):
    with pytest.raises(RegselectError, match="line 32 looks like a totals row"):
        read_text(shops.to_csv(index=False) + row_of("Total", 1.03 * shops[["sales", "staff"]].sum()))


@pytest.mark.parametrize("summaries", [["mean", "median", "std", "min", "max", "count"], ["sum", "mean", "std"]])
def test_following_the_advice_leaves_no_summary_in(read_text, shops, summaries):
    rows = shops[["sales", "staff"]].agg(summaries).iterrows()
    text, chosen = shops.to_csv(index=False) + "".join(row_of(*row) for row in rows), None
    with pytest.raises(RegselectError, match="totals row"):
        read_text(text, na=summaries[0])
    for _ in range(1 + ("sum" in summaries)):
        with pytest.raises(RegselectError, match="totals row") as refused:
            read_text(text, rows=chosen)
        chosen = str(refused.value).split("'")[1]
    assert len(read_text(text, rows=chosen)) == len(read_text(text, na=summaries)) == 30


def test_only_a_workbook_has_sheets(read_text):
    with pytest.raises(RegselectError, match="sheet= is for workbooks"):
        read_text(TABLE, sheet="Q2")
