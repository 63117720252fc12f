import re
from html import escape

import numpy as np
import pandas as pd
import pytest

import regselect as rs

CARS = rs.datasets.mtcars()
NAMES = ["[kg] 50% & $x_1$", r"\input{x}", "<b>a</b>", "α×β"]


@pytest.fixture(scope="module")
def odd():
    rng = np.random.default_rng(0)
    return rs.fit(pd.DataFrame(rng.standard_normal((30, 4)), columns=NAMES), rng.standard_normal(30))


def rows(table):
    return [re.split(r"\s{2,}", line.strip()) for line in table.splitlines()]


def test_models_side_by_side():
    table = rs.regression_table([rs.fit("mpg ~ wt", CARS), rs.fit("mpg ~ wt + hp | cyl", CARS[1:], vcov="hc1")])
    shown = rows(table)
    place = [row[0] for row in shown].index("wt")
    assert (shown[place][1], shown[place + 1][0]) == ("-5.344", "(0.559)")
    assert ["cyl effects", "no", "yes"] in shown
    assert ["Rows", "32", "31"] in shown
    assert next(row for row in shown if row[0] == "AIC")[1] == "166.03"
    assert "robust to unequal variances (HC1) in (2)" in " ".join(table.split())
    assert "search" not in table


def test_results_and_headings():
    found = rs.select("mpg ~ .", CARS, top=3)
    assert rows(rs.regression_table(found))[0] == ["(1)", "(2)", "(3)"]
    table = rs.regression_table({"Searched": found, "Named": rs.fit("mpg ~ wt", CARS)})
    assert rows(table)[0] == ["Searched", "Named"]
    assert "The terms in Searched were chosen by a search" in " ".join(table.split())


def test_names_stay_text_in_plain_text_and_html(odd, tmp_path):
    text, page = (rs.regression_table([odd], tmp_path / name).read_text("utf-8") for name in ("t.txt", "t.HTM"))
    assert all(name in text and f">{escape(name)}<" in page for name in NAMES)


def test_names_stay_text_in_latex(odd, tmp_path):
    lines = rs.regression_table([odd], tmp_path / "t.tex").read_text("utf-8").splitlines()
    assert {line.partition(" & ")[0] for line in lines} >= {
        r"{[}kg] 50\% \& \$x\_1\$",
        r"\textbackslash{}input\{x\}",
        r"\textless{}b\textgreater{}a\textless{}/b\textgreater{}",
    }


def test_names_stay_text_in_word(odd, tmp_path):
    docx = pytest.importorskip("docx")
    [table] = docx.Document(str(rs.regression_table([odd], tmp_path / "t.docx"))).tables
    assert set(NAMES) < {row.cells[0].text for row in table.rows}


def test_many_models_are_split_to_fit_a_page(tmp_path):
    latex = rs.regression_table(rs.select("mpg ~ .", CARS), tmp_path / "t.tex").read_text("utf-8")
    assert latex.count(r"\begin{tabular}") == 2
    assert re.findall(r"\((\d+)\)", latex) == [str(number) for number in range(1, 11)]


@pytest.mark.parametrize(
    ("models", "path", "message"),
    [([], None, "from 1 to"), ("mpg ~ wt", None, "not a str"), (None, None, "takes models"), (..., "t.xlsx", ".docx")],
)
def test_bad_input(odd, models, path, message):
    with pytest.raises(rs.RegselectError, match=message):
        rs.regression_table([odd] if models is ... else models, path)


def test_a_table_never_replaces_the_data(tmp_path):
    CARS.to_csv(path := tmp_path / "cars.txt", index=False)
    with pytest.raises(rs.RegselectError, match="also an input"):
        rs.regression_table([rs.fit("mpg ~ wt", path)], path)
