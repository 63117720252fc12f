import html
import itertools
import re
import time
from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import regselect as rs
from regselect.display import report
from regselect.results.base import Grid

NAME = "<script>$x_{$</script>"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rs.datasets.mtcars().rename(columns={"wt": NAME}).to_csv(folder / "cars.csv", index=False)
    found = rs.select("mpg ~ .", folder / "cars.csv", keep=[NAME], weights="carb", variance=30, top=5)
    return found, folder, found.report(folder / "cars.html").read_text(encoding="utf-8")


def test_the_page_is_self_contained_and_escaped(run):
    *_, page = run
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "<script" not in page
    assert html.escape(NAME) in page
    images = [ElementTree.fromstring(b64decode(image)) for image in re.findall(r'base64,([^"]*)"', page)]
    assert len(images) == 4
    assert NAME in "".join(images[0].itertext())


def test_the_page_has_every_part(run):
    *_, page = run
    parts = {"The data", "The chosen model", "The ranking", "What other criteria choose", "Plots", "To repeat this run"}
    assert parts <= set(re.findall("<h2>(.*?)</h2>", page))


def test_the_code_on_the_page_repeats_the_run(run):
    found, _, page = run
    code = html.unescape(re.search(r"<pre>import regselect as rs\s*(.*)</pre>", page, re.DOTALL)[1])
    assert eval(code).models == found.models


def test_a_report_never_replaces_its_data(run):
    found, folder, _ = run
    with pytest.raises(rs.RegselectError, match="also an input"):
        found.report(folder / "cars.csv")


def test_a_plot_that_cannot_be_drawn_is_left_out_with_the_reason(tmp_path):
    loaded = rs.load(rs.fit("mpg ~ wt", rs.datasets.mtcars()).save(tmp_path / "model.json"))
    assert "The plot of residuals needs the rows" in loaded.report(tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_page_does_not_depend_on_the_clock(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((80, 24))
    found = rs.select(x, x[:, :3].sum(axis=1) + rng.standard_normal(80))
    first, ticks = report.page(replace(found)), itertools.count(step=1000.0)
    for clock in "perf_counter", "monotonic":
        monkeypatch.setattr(time, clock, lambda: next(ticks))
    assert report.page(replace(found)) == first
    assert "among the best fits of each size" in first


def test_the_page_has_the_intervals_that_allow_for_the_search():
    found = rs.select("mpg ~ .", rs.datasets.mtcars())
    grids = [block for block in found.sections()[1]["The chosen model"] if isinstance(block, Grid)]
    assert grids[1].frame["lower 95%"].equals(found.inference()["lower"])


def test_criteria_choose_beyond_the_top_models():
    cars = rs.datasets.mtcars()
    _, grid = rs.select("mpg ~ .", cars, top=1).sections()[1]["What other criteria choose"]
    shown = {name: k for k, names in grid.frame[["k", "chosen by"]].to_numpy() for name in names.split(", ")}
    assert shown == {name: model.n_coefs for name, model in rs.select("mpg ~ .", cars, criterion="all").winners.items()}


def test_a_report_is_html_and_is_named_so(run):
    found, folder, _ = run
    with pytest.raises(rs.RegselectError, match=r"Name it 't\.html'"):
        found.report(folder / "t.docx")


def test_dollar_signs_in_the_response_are_not_mathematics(tmp_path):
    name = "Cost ($) as % of revenue ($)"
    cars = rs.datasets.mtcars().rename(columns={"mpg": name})
    page = rs.select(data=cars, response=name).report(tmp_path / "cars.html").read_text(encoding="utf-8")
    assert any(name in b64decode(image).decode() for image in re.findall(r'base64,([^"]*)"', page))


def test_a_table_too_wide_for_paper_is_split():
    formulas = [f"mpg ~ {term}" for term in ("wt", "hp", "qsec", "am", "cyl", "disp", "drat", "vs", "gear")]
    fragment = rs.compare(formulas, rs.datasets.mtcars())._repr_html_()
    headings = [re.findall(r">(model \d)</th>", head) for head in re.findall("<thead>.*?</thead>", fragment)]
    assert [name for head in headings for name in head] == [f"model {number}" for number in range(1, 10)]
    assert max(map(len, headings)) <= 7
