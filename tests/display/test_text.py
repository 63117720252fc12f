import io
import sys

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

import regselect as rs
from regselect.display import text
from regselect.display.cells import columns
from regselect.results.base import STD_ERROR, Grid

TRICKY = ["weight [kg]", "[bold]x[/bold]", ":smile:", "<b>x</b>&", "bell\a\x1b[31m", "two\nlines", "体重"]


def selection(names):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.standard_normal((100, len(names))), columns=names)
    return rs.select(x, x.to_numpy().sum(axis=1) + rng.standard_normal(100), criterion="all")


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_long_names_wrap_and_numbers_stay_whole():
    found = selection([f"{'a_very_long_name_' * (1 + i)}{i}" for i in range(8)])
    printed = str(found)
    assert max(map(cell_len, printed.splitlines())) <= 80
    assert "…" not in printed
    assert all(f"{model.score():.2f}"[:-1] in printed for model in found.models)


def test_names_are_neither_markup_nor_escape_codes():
    found = selection(TRICKY)
    for printed in str(found), str(found.best.summary()):
        assert all(name in printed for name in [*TRICKY[:4], r"bell\x07\x1b[31m", r"two\nlines", "体重"])
        assert "\x1b" not in printed
    assert "&lt;b&gt;x&lt;/b&gt;&amp;" in found._repr_html_()
    assert "<b>x" not in found._repr_html_()


def test_a_wide_table_is_split_into_panels():
    frame = pd.DataFrame(np.arange(24).reshape(2, 12) + 100.25).set_axis(pd.Index(["p", "q"], name="row"))
    lines = text.render([Grid(frame)]).splitlines()
    assert max(map(len, lines)) <= 80
    assert [float(cell) for line in lines if line.startswith("p") for cell in line.split()[1:]] == list(frame.loc["p"])


@pytest.mark.parametrize("seed", range(20))
def test_printed_numbers_keep_four_digits(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(6) * 10.0 ** (rng.integers(-14, 14) + rng.integers(0, 1 + seed, 6))
    [(_, cells, _)] = columns(Grid(pd.DataFrame({"x": values})))
    assert list(map(float, cells)) == pytest.approx(list(values), rel=6e-4, abs=0)


@pytest.mark.parametrize("seed", range(10))
def test_an_estimate_is_rounded_by_its_standard_error(seed):
    rng = np.random.default_rng(seed)
    errors = 10.0 ** rng.uniform(-14, 14, 8)
    frame = pd.DataFrame({"estimate": errors * rng.standard_normal(8) * 10 ** rng.uniform(0, 3, 8), STD_ERROR: errors})
    for name, cells, _ in columns(Grid(frame, alike=tuple(frame))):
        assert (abs(np.array(cells, dtype=float) - frame[name]) <= 5e-3 * errors).all()
        assert max(len(cell.strip()) for cell in cells) <= 15


def test_decimal_points_line_up():
    frame = pd.DataFrame({"estimate": [12345.678, -0.0123456, 3.0], STD_ERROR: [2345.6, 0.001, 0.5]})
    assert text.render([Grid(frame, alike=tuple(frame))]).splitlines()[2:] == [
        "12346         2346",
        "   -0.012346     0.001000",
        "    3.0000       0.5000",
    ]


def test_scores_that_differ_look_different():
    [(_, cells, _)] = columns(Grid(pd.DataFrame({"aic": [154.1194, 154.1196, 160.0]}), ranked=("aic",)))
    assert cells == ["154.119", "154.120", "160.000"]


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1251", "вес"), ("gbk", "体重"), ("cp1252", "größe"), ("ascii", "x")]
)
def test_printing_keeps_to_the_encoding_of_standard_output(monkeypatch, encoding, name):
    found = selection([name, "θ€"])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    print(found, found.best, found.best.summary(), flush=True)
    printed = sys.stdout.buffer.getvalue().decode(encoding)
    assert name in printed
    assert ("R²" if encoding == "cp1252" else "R2") in printed
