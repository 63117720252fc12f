import csv
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from regselect.data import open_table
from regselect.data.sources.text import delimited
from regselect.errors import RegselectError

LATE = {
    "level": (["a", "b"] * 40, ["c"]),
    "missing value": (["1"] * 80, ["n.a."]),
    "decimal point": (["1", "2"] * 40, ["1.5"]),
    "decimal comma": (["1", "2"] * 40, ["1,5"]),
    "mark that settles the earlier cells": (["1.234"] * 80, ["1,5"]),
    "spaces before cells": (["1"] * 80, [" 2", " NA", " ", ' "3"']),
    "spaces before levels": (["a"] * 80, [" a", " NA", " ", ' "b"']),
    "currency": (["1"] * 80, ["$2"]),
    "first value": (["NA"] * 80, ["a", "b"]),
    "first boolean": ([""] * 80, ["true"]),
    "words after numbers": (["01"] * 30, ["a", "b"] * 40),
    "numbers after words": (["a", "b", "c"] * 40, ["01"] * 30),
    "commonest spelling": (["north"] * 30 + ["south"], ["North"] * 50),
    "third answer": (["true", "false"] * 40, ["maybe"]),
    "day after the twelfth": (["01/02/2020"] * 80, ["13/02/2020"]),
}


def two_columns(cells):
    return "n;x\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize("late", LATE)
def test_what_comes_last_is_read_as_in_one_chunk(request, read_text, late):
    text = two_columns(LATE[late][0] + LATE[late][1])
    whole = read_text(text)
    request.getfixturevalue("small_chunks")
    streamed = read_text(text)
    assert whole.attrs["n_chunks"] == 1 < streamed.attrs["n_chunks"]
    pd.testing.assert_frame_equal(streamed, whole, check_exact=True)


@pytest.mark.parametrize(
    ("early", "late", "message"),
    [
        ("1.5", "odd", "'odd' in line 82"),
        ("1", "1,234", "'1,234' in line 82"),
        ("AA", "aa", "'aa' in line 82"),
        ("US", "NA", "'NA' in line 82"),
        ("0.5", "5%", "'5%' in line 82"),
        ("1", "1;2", "line 82 has 3 fields"),
    ],
)
def test_a_late_fault_is_found(small_chunks, read_text, early, late, message):
    with pytest.raises(RegselectError, match=message):
        read_text(two_columns([early] * 80 + [late]))


def test_a_ragged_row_is_found_wherever_a_chunk_starts(small_chunks, read_text):
    for row in range(25, 50):
        with pytest.raises(RegselectError, match=f"line {row + 2} has 3 fields"):
            read_text(two_columns(["1.5"] * row + ["1;2"] + ["1.5"] * 9))


def test_a_new_level_needs_no_second_pass(small_chunks, write):
    chunks = list(open_table(write(two_columns(["a"] * 80 + ["b"]))).chunks(["x"]))
    assert chunks[-1].columns["x"][-1] == "b"


def test_a_folder_of_csv_files(read, write, tmp_path):
    write("y,g\n1.5,a\n", "parts/part.2.csv")
    write("g;y\nb;2,5\n", "parts/part.10.csv")
    write("y,g\n", "parts/part.0.csv")
    write("", "parts/_SUCCESS")
    assert read(tmp_path / "parts").to_dict("list") == {"y": [1.5, 2.5], "g": ["a", "b"]}
    write("y,g\nodd,a\n", "parts/part.11.csv")
    with pytest.raises(RegselectError, match=r"'odd' in 'part\.11\.csv', line 2"):
        read(tmp_path / "parts")
    write("y,h\n1,a\n", "parts/part.11.csv")
    with pytest.raises(RegselectError, match="'g' is in only one of"):
        read(tmp_path / "parts")


@pytest.mark.parametrize("partition_cols", [None, ["year", "g"]])
def test_parquet_in_batches_and_partitions(small_chunks, read, tmp_path, partition_cols):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"y": np.arange(40.0), "year": [2019] * 20 + [2020] * 20, "g": ["a"] * 39 + ["b c"]})
    frame.to_parquet(tmp_path / "data.parquet", partition_cols=partition_cols)
    streamed = read(tmp_path / "data.parquet")
    assert streamed.attrs["n_chunks"] > 2
    pd.testing.assert_frame_equal(streamed, read(frame))


def test_memory_is_flat_in_the_rows(monkeypatch, write):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1 << 15)
    peaks = []
    for n_rows in (30_000, 300_000):
        table = open_table(write("y,x,g\n" + "1.5,2.25,a\n" * n_rows))
        tracemalloc.start()
        assert sum(map(len, table.chunks(table.columns))) == n_rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def random_table(rng):
    """A frame, and its rows as text in a random dialect."""
    n_rows, decimal = rng.integers(5, 60), rng.choice([".", ","])
    marks = str.maketrans({".": decimal, ",": rng.choice(["", "." if decimal == "," else ",", "\u00a0", "'"])})
    frame, texts = {}, {}
    for number, kind in enumerate(["float", *rng.choice(["float", "int", "factor", "boolean"], rng.integers(1, 6))]):
        if kind == "factor":
            values = rng.choice(["North", "South, far", "None", 'the "West"', "Zürich; ZH"], n_rows).tolist()
            cells = values.copy()
            for row in range(n_rows):
                if values[:row].count(values[row]) > 2 and rng.random() < 0.1:
                    cells[row] = values[row].swapcase()
        elif kind == "boolean":
            values = rng.integers(2, size=n_rows).astype(float).tolist()
            cells = [str(rng.choice([str.upper, str.lower, str])(str(bool(value)))) for value in values]
        else:
            digits = 0 if kind == "int" else rng.choice([1, 2, 3, 6]) if number else 2
            values = (rng.normal(size=n_rows) * 10.0 ** rng.integers(7)).round(digits).tolist()
            form, minus = rng.choice(["{}", "{}", "{}%", "${}", "{} €"]), rng.choice(["-", "−"])
            cells = [form.format(f"{value:,.{digits}f}".translate(marks).replace("-", minus)) for value in values]
        for row in np.flatnonzero(rng.random(n_rows) < 0.1) if number else ():
            values[row], cells[row] = np.nan, rng.choice(["", "NA", "N/A", ".", "#N/A", "NULL"])
        frame[f"col {number}"] = pd.Categorical(values) if kind == "factor" else values
        texts[f"col {number}"] = cells
    return pd.DataFrame(frame), [list(texts), *map(list, zip(*texts.values(), strict=True))]


def random_file(rows, rng):
    def sometimes():
        return rng.random() < 0.3

    if sometimes():
        rows = [[f" {cell} " for cell in row] for row in rows]
    if sometimes():
        rows = [[str(number or ""), *row] for number, row in enumerate(rows)]
    if sometimes():
        rows = [[*row, ""] for row in rows]
    padding = [""] * (len(rows[0]) - 1) * sometimes()
    if sometimes():
        rows.insert(rng.integers(1, len(rows)), ["", *padding] if padding else [])
    if sometimes():
        rows = [["Table 1, by region", *padding], *[["", *padding]] * sometimes(), *rows]
    if sometimes():
        rows.append(["Source: a survey", *padding])
    out = io.StringIO()
    sep, end = rng.choice(list(",;\t|")), rng.choice(["\n", "\r\n", "\r"])
    quoting = csv.QUOTE_ALL if sometimes() else csv.QUOTE_MINIMAL
    csv.writer(out, delimiter=str(sep), lineterminator=str(end), quoting=quoting).writerows(rows)
    return "\ufeff" * sometimes() + out.getvalue()


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_in_a_random_dialect_reads_back(request, read_text, seed):
    rng = np.random.default_rng(seed)
    expected, rows = random_table(rng)
    if seed % 2:
        request.getfixturevalue("small_chunks")
    found = read_text(random_file(rows, rng))
    pd.testing.assert_frame_equal(found, expected, check_exact=True, check_column_type=False)


def test_no_file_of_a_folder_is_added_or_passed_over_in_silence(read, write, tmp_path):
    for number, name in enumerate(["parts/a.csv", "parts/part-00001", "elsewhere/c.csv"]):
        write(f"y,x\n{number},5\n", name)
    for name in ("a.csv.bak", "README", "_draft.csv", ".a.csv.crc", "_SUCCESS"):
        write("y,x\n9,9\n", f"parts/{name}")
    for name, target in (("linked", "elsewhere"), ("twice", "elsewhere"), ("loop", "parts")):
        (tmp_path / "parts" / name).symlink_to(tmp_path / target)
    frame = read(tmp_path / "parts")
    assert sorted(frame.y) == [0, 1, 2]
    assert "Passed over 'README', '_draft.csv', 'a.csv.bak'" in frame.attrs["notes"]
    write("{}", "parts/_delta_log/0.json")
    with pytest.raises(RegselectError, match="Delta Lake"):
        read(tmp_path / "parts")


def test_parquet_files_need_no_extension_in_a_folder(read, tmp_path):
    pytest.importorskip("pyarrow")
    for name in ("0.parquet", "000001_0"):
        pd.DataFrame({"y": [1.5]}).to_parquet(tmp_path / name)
    assert len(read(tmp_path)) == 2


def test_one_thread_means_one(small_chunks, monkeypatch, write):
    monkeypatch.setattr(delimited, "ThreadPoolExecutor", None)
    assert len(list(open_table(write(two_columns(["a"] * 80)), threads=1).chunks(["x"]))) > 2
