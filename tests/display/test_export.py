import io
import json

import numpy as np
import pandas as pd
import pytest

from regselect.display import export


def test_json_is_strict():
    record = {"a": (np.nan, -np.inf, np.float32(1.5)), "b": {"c": np.int64(2), "d": np.True_}}
    assert json.loads(export.to_json(record)) == {"a": [None, None, 1.5], "b": {"c": 2, "d": True}}


def test_no_text_cell_starts_a_spreadsheet_formula():
    frame = pd.DataFrame({"=h": ["=1+1", " +x", "-y", "@z", "\t=w", "a=b", "-1+1", "-12"], "n": -0.1})
    cells = ["'=1+1", "' +x", "'-y", "'@z", r"\t=w", "a=b", "'-1+1", "-12"]
    assert export.to_csv(frame).decode().splitlines() == ["'=h,n", *(f"{cell},-0.1" for cell in cells)]


@pytest.mark.parametrize("seed", range(12))
def test_csv_reads_back_exactly(seed):
    rng = np.random.default_rng(seed)
    words = ["007", "größe 体重", "a-b", None, 'say "a, b"', " padded "][: 3 + seed % 4]
    numbers = rng.standard_normal(50) * 10.0 ** rng.integers(-300, 300, 50)
    numbers[rng.integers(50, size=3)] = [np.nan, -np.inf][seed % 2]
    frame = pd.DataFrame({"x": numbers, "id, name": rng.choice(words, 50), "k": rng.integers(-9, 2**62, 50)})
    frame = frame.astype({"id, name": "string"}).iloc[:, : 1 + seed % 3]
    written = b"".join(export.csv_parts([frame[:0], frame[:20], frame[20:]]))
    read = pd.read_csv(io.BytesIO(written), dtype="string")
    read["x"] = [float(cell) for cell in read["x"].fillna("nan")]
    pd.testing.assert_frame_equal(read.astype(frame.dtypes), frame, check_exact=True)


def test_a_line_break_in_a_cell_does_not_shift_the_rows():
    assert export.to_csv(pd.DataFrame({"id": ["a\nb", "c"], "x": [1.0, 2.0]})) == b"id,x\na\\nb,1.0\nc,2.0\n"
