"""New rows are read by the schema: their values depend neither on each other nor on the format."""

import io
import json
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from regselect.data import ColumnType, ReadOptions, Schema, open_table
from regselect.data.sources.text import delimited
from regselect.errors import RegselectError


@pytest.fixture
def fit(read):
    """The schema of some data, as it comes back from a saved file."""

    def fit(data, **options):
        read(table := open_table(data, ReadOptions(**options)))
        saved = Schema.from_dict(json.loads(json.dumps(table.schema.to_dict(), allow_nan=False)))
        assert saved == table.schema
        return saved

    return fit


def text(content):
    return io.StringIO(content)


def values(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_what_a_schema_holds(fit):
    schema = fit(text("y;share;day;g;cyl\n1,5;12%;31/01/2024;b;6\n2;3%;01/02/2024;a;4\n"), categorical="cyl", na="?")
    assert schema.only(["share", "day", "g", "cyl", "other"]).to_dict() == {
        "columns": {
            "share": {"kind": "number", "decimal": ",", "unit": "%", "percent": 100},
            "day": {"kind": "date", "dayfirst": True},
            "g": {"kind": "factor", "levels": ["a", "b"]},
            "cyl": {"kind": "factor", "levels": ["4", "6"], "codes": [4, 6]},
        },
        "na": ["?"],
        "sep": ";",
    }


def test_a_damaged_schema_is_refused_or_usable(fit, read):
    source = "x;day;g\n1,5%;31/01/2024;4\n2%;01/02/2024;a\n3%;01/02/2024;b\n"
    saved = json.dumps(fit(text(source), na="?").to_dict())
    junk = [None, True, -1, 1e400, 10**400, "", "x", [], [[]], [None], ["a", "a"], {}, {"kind": 1}]
    for path in [[], *([key] for key in ("columns", "na", "sep")), *(["columns", name] for name in ("x", "day", "g"))]:
        for key in [None, *ColumnType.__dataclass_fields__, "other"] if len(path) == 2 else [None]:
            for value in junk:
                root = place = {"root": json.loads(saved)}
                *steps, last = ["root", *path, *filter(None, [key])]
                for step in steps:
                    place = place[step]
                place[last] = value
                try:
                    schema = Schema.from_dict(root["root"])
                except (ValueError, TypeError, KeyError):
                    continue
                try:
                    assert len(read(text(source), schema=schema)) == 3
                except RegselectError:
                    continue


def test_the_order_of_days_and_months_is_kept(fit, read):
    schema = fit(text("day,x\n31/01/2024,1\n01/02/2024,2\n"))
    assert read(text("day\n01/02/2024\n02/02/2024\n03/02/2024\n"), schema=schema).day.dt.month.tolist() == [2, 2, 2]
    with pytest.raises(RegselectError, match=r"'02/13/2024' in line 3.*dayfirst=False"):
        read(text("day\n02/01/2024\n02/13/2024\n"), schema=schema)
    assert read(text("day\n02/01/2024\n"), schema=schema, dayfirst=False).day[0].month == 2
    with pytest.raises(RegselectError, match="dayfirst=True"):
        read(text("day\n01/02/2024\n"), schema=fit(text("day\n2024-01-31\n")))


def test_percentages_keep_their_scale(fit, read, write_sheet):
    book, saved = write_sheet([["x", "y"], [0.12, 1], [0.035, 2]], "0.0%"), "x,y\n12%,1\n3.5%,2\n"
    assert read(text(saved), schema=fit(book)).x.tolist() == [0.12, 0.035]
    assert read({"x": [12, "3.5 %"]}, schema=fit(text(saved))).x.tolist() == [12, 3.5]
    with pytest.raises(RegselectError, match=r"workbook holds 12% as 0\.12"):
        read(book, schema=fit(text(saved)))
    plain = write_sheet([["x", "y"], [12, 1]])
    assert read(plain, schema=fit(text(saved))).x.tolist() == [12]
    with pytest.raises(RegselectError, match="had no such sign"):
        read(text(saved), schema=fit(plain))
    with pytest.raises(RegselectError, match=r"were in '\$'"):
        read({"x": ["5 €"]}, schema=fit({"x": ["$5"]}))


@pytest.mark.parametrize(
    ("fitted", "new", "value"),
    [
        ("x;y\n1.234,5;1\n", "x;y\n2.620;1\n", 2620),
        ("x;y\n1.234,5;1\n", "x;y\n2,620;1\n", 2.62),
        ("x;y\n1.234,5;1\n", "x,y\n2.620,1\n", 2.62),
        ("x;y\n1.234,5;1\n", "x;y\n2.62;1\n", 2.62),
        ("x;y\n1.234,5;1\n", "x\n2,62\n", 2.62),
        ("x;y\n1.234,5;1\n", "x;y\n2.620;1.5\n", None),
        ("x;y\n4,5;1\n", "x;y\n2.620;1.5\n", 2.62),
        ("x;y\n4,5;1\n", "x;y\n2.620;1\n", None),
        ('x,y\n"1,234.5",1\n', 'x,y\n"2,620",1\n', 2620),
        ("x,y\n1.5,1\n", 'x,y\n"2,620","1,5"\n', 2.62),
        ("x,y\n1.5,1\n", 'x,y\n"2,620",1\n', None),
        ("x,y\n1.5,1\n", "x;y\n2,620;1,5\n", 2.62),
        ("x,y\n1.5,1\n", "x;y\n2,620;1\n", None),
    ],
)
def test_the_decimal_mark(fit, read, fitted, new, value):
    if value:
        assert read(text(new), ["x"], schema=fit(text(fitted))).x[0] == value
    else:
        with pytest.raises(RegselectError, match="decimal="):
            read(text(new), ["x"], schema=fit(text(fitted)))


def test_labelled_data_takes_codes_or_labels(fit, read, write_labelled):
    frame = pd.DataFrame({"g": [1, 0, 1], "score": [1, 4, 7]})
    path = write_labelled(frame, {"g": {0: "Home", 1: "Abroad"}, "score": {1: "never", 7: "always"}})
    schema = fit(path, numeric="score")
    assert (schema["g"].levels, schema["g"].codes) == (("Home", "Abroad"), (0, 1))
    expected = [["Abroad", 1], ["Home", 4], ["Abroad", 7]]
    for new in (path, frame, text(frame.to_csv()), text("g,score\nabroad,never\nHome,4\nAbroad,always\n")):
        assert values(read(new, schema=schema)) == expected
    assert read(path, ["g"], schema=fit(frame, categorical="g")).g.tolist() == ["1", "0", "1"]
    recoded = write_labelled(frame, {"g": {0: "Abroad", 1: "At sea"}})
    assert read(recoded, ["g"], schema=schema).g.tolist() == ["At sea", "Abroad", "At sea"]


def test_missing_marks_carry_over_and_the_layout_does_not(fit, read):
    schema = fit(text("note\nx:z\n1:2\n-9:3\n"), sep=":", header=2, rows="3:4", drop="z", na=-9)
    assert values(read(text("z,X\n1,-9\n,\n2,5\n"), ["x"], schema=schema)) == [[None], [None], [5]]


def test_new_rows_are_never_taken_for_totals_or_names(fit, read):
    schema = fit(text("g,h,x\na,u,1\nb,v,2\n"))
    assert len(read(text("x\n11.5\n12\n13\n14\n15\n65.5\n"), ["x"], schema=schema)) == 6
    assert values(read(text("New cases\n\ng,h\n\na,u\n"), ["g", "h"], schema=schema)) == [["a", "u"]]


def test_one_column_with_a_space_in_its_name(fit, read):
    assert values(read(text("unit price\n5\n"), schema=fit({"unit price": [1.0]}))) == [[5]]


def test_columns_as_typed(fit):
    table = open_table(text('id,x\n007,1.50\nNA,2\n,3\n"a, b",4\n'), schema=fit({"x": [1.0]}))
    (chunk,) = table.chunks(["x"], verbatim=["id", "x"])
    assert chunk.verbatim["id"].tolist() == ["007", "NA", "", "a, b"]
    assert (chunk.columns["x"][0], chunk.verbatim["x"][0]) == (1.5, "1.50")
    (chunk,) = open_table({"id": pd.array([2**60 + 1, None], "Int64")}).chunks([], verbatim=["id"])
    assert chunk.verbatim["id"].tolist() == [str(2**60 + 1), ""]


def test_standard_input_takes_flat_memory(fit, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1 << 15)
    schema, peaks = fit(text("x,g\n1.5,a\n")), []
    for n_rows in (20_000, 200_000):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x,g\n" + b"1.123456789,a\n" * n_rows)))
        tracemalloc.start()
        assert sum(map(len, open_table("-", schema=schema, threads=1).chunks(["x", "g"]))) == n_rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def random_frame(rng, n_rows=24):
    frame = pd.DataFrame(
        {
            "y": rng.normal(size=n_rows).round(2) + 0.0,
            "x": (rng.normal(size=n_rows) * 10.0 ** rng.integers(4)).round(rng.integers(5)),
            "g": rng.choice(["North", "South East", "626", "None"], n_rows),
            "cyl": rng.choice([4, 6, 10], n_rows),
            "flag": rng.random(n_rows) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n_rows), "D"),
        }
    )
    return frame.assign(x=frame.x.mask(rng.random(n_rows) < 0.2))


WRITERS = {
    "frame": None,
    "comma.csv": lambda frame, path: frame.to_csv(path, index=False),
    "german.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", date_format="%d/%m/%Y"),
    "us.tsv": lambda frame, path: frame.to_csv(path, sep="\t", date_format="%m/%d/%Y", na_rep="NA"),
    "data.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "data.parquet": lambda frame, path: frame.to_parquet(path),
    "data.dta": lambda frame, path: frame.to_stata(path, write_index=False),
}


@pytest.mark.parametrize("seed", range(2 * len(WRITERS)))
def test_values_depend_on_neither_batch_nor_format(small_chunks, fit, read, tmp_path, seed):
    """Whatever was fitted, any of its rows in any format get the values that they had, or a message with an option."""
    pytest.importorskip("pyarrow"), pytest.importorskip("openpyxl")
    rng = np.random.default_rng(seed)
    frame, fitted = random_frame(rng), list(WRITERS)[seed % len(WRITERS)]

    def saved(rows, form):
        return (WRITERS[form](rows, tmp_path / form) or tmp_path / form) if WRITERS[form] else rows

    schema = fit(saved(frame, fitted), categorical="cyl")
    expected = values(read(frame, categorical="cyl"))
    for form in WRITERS:
        for rows in (rng.integers(len(frame), size=1), rng.permutation(len(frame))[:10]):
            new = saved(frame.iloc[rows], form)
            try:
                found = read(new, schema=schema)
            except RegselectError as error:
                assert form != fitted and ("dayfirst=" in str(error) or "decimal=" in str(error))
                is_german = form == "german.csv"
                found = read(new, schema=schema, dayfirst=is_german, decimal="," if is_german else ".")
            found = values(found)
            if {fitted, form} == {"german.csv", "us.tsv"}:  # 01/02/2024 alone is read as in the fitting data
                found = [[*row[:-1], expected[at][-1]] for row, at in zip(found, rows, strict=True)]
            assert found == [expected[row] for row in rows]
