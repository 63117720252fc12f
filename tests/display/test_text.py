import io
import sys

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

import regselect as rs
from regselect.display import html, text
from regselect.display.cells import columns
from regselect.results.base import Grid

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
    assert all(f"{model.score():.4f}" in printed for model in found.models)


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


def test_the_output_says_how_it_was_scored_and_read():
    found = rs.select("mpg ~ wt + cyl", rs.datasets.mtcars(), categorical=["cyl"], variance="ml", convention="sas")
    for shown in " ".join(str(found).split()), html.render(found.outline()):
        assert all(part in shown for part in ("proven best", "32 rows", "Factors: cyl", "SAS", "maximum likelihood"))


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
